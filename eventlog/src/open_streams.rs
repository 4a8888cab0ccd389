//! Finds what is still going on from the events alone, with no read model and without reading all of history.

use crate::{Log, Result};

impl Log {
    /// The ids of the aggregates of a type whose last event is none of `closing_events`.
    ///
    /// A checkpoint keeps the position before which every stream was closed, so the next call begins there.
    pub async fn open_streams(
        &self,
        aggregate_type: &str,
        closing_events: &[&str],
    ) -> Result<Vec<String>> {
        let checkpoint = format!("open:{aggregate_type}");
        let head = self.head().await?.event_position;
        let open: Vec<(String, i64)> = sqlx::query_as(include_str!("sql/open_streams.sql"))
            .bind(aggregate_type)
            .bind(self.checkpoint(&checkpoint).await?)
            .bind(closing_events)
            .persistent(false)
            .fetch_all(&self.pool)
            .await?;
        let all_closed_until = open
            .iter()
            .map(|(_, last_position)| last_position - 1)
            .fold(head, i64::min);
        sqlx::query("INSERT INTO checkpoints VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET position = $2")
            .bind(&checkpoint)
            .bind(all_closed_until)
            .execute(&self.pool)
            .await?;
        Ok(open.into_iter().map(|(id, _)| id).collect())
    }

    /// The ids of the last few tasks that each of these robots was assigned, by some position. The oldest comes first.
    pub async fn last_assignments(
        &self,
        robots: &[String],
        each: i64,
        until: i64,
    ) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(include_str!("sql/last_assignments.sql"));
        Ok(query
            .bind(robots)
            .bind(each)
            .bind(until)
            .fetch_all(&self.pool)
            .await?)
    }
}
