//! Named positions that move in the same commit as an append.

use futures::future::BoxFuture;

use crate::{Log, Result};

/// Moves a checkpoint, and fails the append unless it stood at `from`.
#[derive(Debug, Clone)]
pub struct CheckpointUpdate {
    pub name: String,
    pub from: i64,
    pub to: i64,
}

impl Log {
    /// Moves a checkpoint forward, with no append. It never moves back.
    pub async fn advance_checkpoint(&self, name: &str, position: i64) -> Result<()> {
        sqlx::query(
            "INSERT INTO checkpoints (name, position) VALUES ($1, $2)
                 ON CONFLICT (name) DO UPDATE SET position = greatest(checkpoints.position, $2)",
        )
        .bind(name)
        .bind(position)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Where a checkpoint stands. One that was never moved is at 0.
    pub fn checkpoint<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<i64>> {
        Box::pin(async move {
            let position = sqlx::query_scalar("SELECT position FROM checkpoints WHERE name = $1")
                .bind(name)
                .fetch_optional(&self.pool)
                .await?;
            Ok(position.unwrap_or(0))
        })
    }
}
