//! Makes a query wait for its projection, so that a client reads its own writes on any node.

use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use tokio::time::timeout;

use crate::{
    Error, Result, Views,
    projection::{Schema, Spec},
    projector::Checkpoint,
};

/// A query fails if its projection takes longer than this to catch up.
const MAX_WAIT: Duration = Duration::from_secs(2);

/// What the live tables still lack.
#[derive(sqlx::FromRow)]
struct Backlog {
    /// The position of the source's last row, unless that has been applied.
    last_unread: Option<i64>,
    version: i32,
}

impl Views {
    /// Whether every read model would answer now.
    pub fn are_fresh(&self) -> BoxFuture<'_, bool> {
        Box::pin(async move {
            let mut waits = Vec::new();
            for projection in self.projections.iter() {
                waits.push(self.until_fresh(projection.spec()));
            }
            let outcomes = join_all(waits).await;
            outcomes.iter().all(Result::is_ok)
        })
    }

    /// Returns once the projection has everything that was committed before the call.
    pub(crate) async fn until_fresh(&self, spec: Spec) -> Result<()> {
        match timeout(MAX_WAIT, self.wait_for_backlog(spec)).await {
            Ok(outcome) => outcome,
            Err(_) => Err(Error::Behind(spec.name)),
        }
    }

    /// Tables of another version are never fresh: a rebuild has to replace them first.
    async fn wait_for_backlog(&self, spec: Spec) -> Result<()> {
        let mut advances = self.log.subscribe(&[&spec.topic()]);
        let backlog = self.backlog(spec).await?;
        if backlog.last_unread.is_none() && backlog.version == spec.version {
            return Ok(());
        }

        let target = backlog.last_unread.unwrap_or(0);
        loop {
            advances.wait().await;
            if let Some(checkpoint) = Checkpoint::read(&self.log, spec.name, Schema::Live).await?
                && checkpoint.position >= target
                && checkpoint.version == spec.version
            {
                return Ok(());
            }
        }
    }

    async fn backlog(&self, spec: Spec) -> Result<Backlog> {
        let last_unread = spec.source.last_unread_sql();
        let sql = format!(
            "SELECT ({last_unread}) AS last_unread, version
               FROM projections
              WHERE schema = 'read' AND name = $1"
        );
        let backlog = sqlx::query_as(&sql)
            .bind(spec.name)
            .fetch_one(self.log.pool())
            .await?;
        Ok(backlog)
    }
}
