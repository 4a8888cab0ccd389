//! Secrets, such as password hashes and the token key, which are kept outside the logs.

use crate::{Log, Result};

impl Log {
    pub async fn secret(&self, name: &str) -> Result<Option<String>> {
        let value = sqlx::query_scalar("SELECT value FROM secrets WHERE name = $1")
            .bind(name)
            .fetch_optional(&self.pool)
            .await?;
        Ok(value)
    }

    /// The secret of that name, which is `proposal` if no node has set one before.
    pub async fn agree_on_secret(&self, name: &str, proposal: &str) -> Result<String> {
        // The update changes nothing. It is there because `DO NOTHING` would return no row.
        let value = sqlx::query_scalar(
            "INSERT INTO secrets VALUES ($1, $2)
                 ON CONFLICT (name) DO UPDATE SET name = $1
             RETURNING value",
        )
        .bind(name)
        .bind(proposal)
        .fetch_one(&self.pool)
        .await?;
        Ok(value)
    }
}
