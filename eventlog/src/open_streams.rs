//! Finds what is still going on from the events alone, with no read model and without reading all
//! of history.

use crate::{Log, Result};

#[derive(sqlx::FromRow)]
struct OpenStream {
    aggregate_id: String,
    last_position: i64,
}

impl Log {
    /// The ids of the aggregates of a type whose last event is none of `closing_events`.
    ///
    /// A checkpoint keeps the position before which every stream was closed, so the next call
    /// begins there.
    pub async fn open_streams(
        &self,
        aggregate_type: &str,
        closing_events: &[&str],
    ) -> Result<Vec<String>> {
        let checkpoint_name = format!("open:{aggregate_type}");
        let head = self.head().await?;
        let start = self.checkpoint(&checkpoint_name).await?;
        let streams: Vec<OpenStream> = sqlx::query_as(include_str!("sql/open_streams.sql"))
            .bind(aggregate_type)
            .bind(start)
            .bind(closing_events)
            .bind(i64::MAX)
            .persistent(false)
            .fetch_all(&self.pool)
            .await?;

        let mut all_closed_until = head.event_position;
        for stream in &streams {
            all_closed_until = all_closed_until.min(stream.last_position - 1);
        }
        sqlx::query(
            "INSERT INTO checkpoints VALUES ($1, $2)
                 ON CONFLICT (name) DO UPDATE SET position = $2",
        )
        .bind(&checkpoint_name)
        .bind(all_closed_until)
        .execute(&self.pool)
        .await?;

        let ids = streams.into_iter().map(|stream| stream.aggregate_id);
        Ok(ids.collect())
    }

    /// The same at a past position. It looks at every aggregate of the type that had begun by then.
    pub async fn open_streams_at(
        &self,
        aggregate_type: &str,
        closing_events: &[&str],
        position: i64,
    ) -> Result<Vec<String>> {
        let streams: Vec<OpenStream> = sqlx::query_as(include_str!("sql/open_streams.sql"))
            .bind(aggregate_type)
            .bind(0_i64)
            .bind(closing_events)
            .bind(position)
            .persistent(false)
            .fetch_all(&self.pool)
            .await?;
        Ok(streams
            .into_iter()
            .map(|stream| stream.aggregate_id)
            .collect())
    }

    /// The ids of the last few tasks that each of these robots was assigned, by some position. The
    /// oldest comes first.
    pub async fn last_assignments(
        &self,
        robots: &[String],
        per_robot: i64,
        until: i64,
    ) -> Result<Vec<String>> {
        let task_ids = sqlx::query_scalar(include_str!("sql/last_assignments.sql"))
            .bind(robots)
            .bind(per_robot)
            .bind(until)
            .fetch_all(&self.pool)
            .await?;
        Ok(task_ids)
    }
}
