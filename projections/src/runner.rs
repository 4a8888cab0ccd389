//! Keeps the live tables up with the logs.

use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use tokio::time::sleep;

use crate::{
    Error, Result, Views,
    projection::{Projection, Schema},
    projector::Progress,
};

const RETRY_DELAY: Duration = Duration::from_secs(1);
/// A short pause lets events gather, so that load makes batches larger and not more frequent.
const PAUSE_BETWEEN_BATCHES: Duration = Duration::from_millis(5);

impl Views {
    /// Runs every projection, each on its own, and any rebuild that is due. Never returns.
    pub fn run(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            tokio::join!(self.run_listed(), self.run_own_read_models());
        })
    }

    /// Brings every projection up to where the log ends now, for a command that may be run while no
    /// node serves.
    pub fn catch_up(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            for projection in self.projections.iter() {
                self.rebuild_if_due(projection.spec().name).await?;
                let mut live = self.projector(projection.as_ref(), Schema::Live);
                // One that has stopped fails only the queries that need it.
                match live.advance_to_head(0).await {
                    Ok(()) | Err(Error::Stopped(..)) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        })
    }

    pub(crate) async fn run_listed(&self) {
        let mut followers = Vec::new();
        for projection in self.projections.iter() {
            followers.push(self.follow(projection.as_ref()));
        }
        tokio::join!(join_all(followers), self.run_due_rebuilds());
    }

    async fn follow(&self, projection: &dyn Projection) {
        let name = projection.spec().name;
        let mut live = self.projector(projection, Schema::Live);
        let mut last_warning = String::new();
        loop {
            match live.advance().await {
                Ok(Progress::Advanced) => sleep(PAUSE_BETWEEN_BATCHES).await,
                Ok(Progress::Idle) => live.wait().await,
                Err(error) => {
                    // An error that stays is logged once, and not at each retry.
                    let warning = error.to_string();
                    if warning != last_warning {
                        tracing::warn!(projection = name, %error, "cannot advance");
                        last_warning = warning;
                    }
                    sleep(RETRY_DELAY).await;
                }
            }
        }
    }
}
