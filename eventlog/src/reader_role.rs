//! A role of Postgres for SQL tools, which can read the history and the read models and nothing
//! else.

use sqlx::Executor;

use crate::{Log, Result};

impl Log {
    /// Fails if there is a role of that name.
    pub async fn create_reader_role(&self, name: &str, password: &str) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        // Statements that define a role take no parameters, so Postgres quotes the values itself.
        let script: String =
            sqlx::query_scalar("SELECT format($1, $2::text, $3::text, current_database())")
                .bind(include_str!("sql/reader_role.sql"))
                .bind(name)
                .bind(password)
                .fetch_one(&mut *transaction)
                .await?;
        transaction.execute(script.as_str()).await?;
        Ok(transaction.commit().await?)
    }
}
