//! Keeps the live tables up with the logs, and makes reads wait for them.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::{sleep, timeout};

use crate::{
    Error, Result, Views,
    projection::{LIVE, Projection, Spec},
};

const MAX_LAG: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(1);
/// A short rest between batches lets events gather, so that load makes batches larger and not more frequent.
const GATHER: Duration = Duration::from_millis(5);

impl Views {
    /// Runs every projection, each on its own, and any rebuild that is due. Never returns.
    pub async fn run(&self) {
        let live = join_all(
            self.projections
                .iter()
                .map(|projection| self.follow(&**projection)),
        );
        tokio::join!(live, self.tend_rebuilds());
    }

    async fn follow(&self, projection: &dyn Projection) {
        let spec = projection.spec();
        let (mut news, mut complaint) = (self.log.subscribe(&[spec.source]), String::new());
        loop {
            match self.advance(projection, LIVE).await {
                Ok(true) => sleep(GATHER).await,
                Ok(false) => news.wait().await,
                Err(error) => {
                    if std::mem::replace(&mut complaint, error.to_string()) != complaint {
                        tracing::warn!(projection = spec.name, %error, "cannot advance");
                    }
                    sleep(RETRY).await;
                }
            }
        }
    }

    /// Whether every read model would answer now.
    pub async fn are_fresh(&self) -> bool {
        join_all(
            self.projections
                .iter()
                .map(|projection| self.fresh(projection.spec())),
        )
        .await
        .iter()
        .all(Result::is_ok)
    }

    /// Returns once the projection has everything that was committed before the call.
    pub(crate) async fn fresh(&self, spec: Spec) -> Result<()> {
        let wait = async {
            let mut news = self.log.subscribe(&[&spec.topic()]);
            let sql = format!(
                "SELECT (SELECT s.position FROM {} ORDER BY s.position DESC LIMIT 1), p.version FROM projections p WHERE schema = 'read' AND name = $1",
                spec.unread()
            );
            let (target, version): (Option<i64>, i32) = sqlx::query_as(&sql)
                .bind(spec.name)
                .fetch_one(self.log.pool())
                .await?;
            if target.is_none() && version == spec.version {
                return Ok(());
            }
            loop {
                news.wait().await;
                if self
                    .checkpoint(spec, LIVE)
                    .await?
                    .is_some_and(|(position, version)| {
                        Some(position) >= target && version == spec.version
                    })
                {
                    return Ok(());
                }
            }
        };
        timeout(MAX_LAG, wait)
            .await
            .unwrap_or(Err(Error::Behind(spec.name)))
    }
}
