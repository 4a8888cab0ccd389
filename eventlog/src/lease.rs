//! Lets one node at a time hold a job, and fences out the node that held it before.
//!
//! Each taking of a lease raises its epoch, which is kept as the checkpoint of the same name. The
//! holder's appends require the checkpoint to be at its own epoch, so those of an earlier holder
//! fail, however late they come.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout_at},
};

use crate::{Append, CheckpointUpdate, Log, Result};

/// How long a lease lasts if it is not renewed.
const TERM: Duration = Duration::from_secs(4);
/// How often a holder renews its lease, and how often another node asks for it.
const RENEWAL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Lease {
    log: Log,
    name: &'static str,
    epoch: i64,
    /// Counted from before the request, so it is never later than in the database. Clones share it.
    expires_at: watch::Sender<Instant>,
}

enum Renewal {
    Renewed,
    Lost,
}

impl Log {
    /// Waits until this node holds the lease.
    pub async fn lease(&self, name: &'static str) -> Lease {
        loop {
            match self.try_lease(name).await {
                Ok(Some(lease)) => return lease,
                Ok(None) => {}
                Err(error) => tracing::debug!(%error, name, "could not ask for the lease"),
            }
            sleep(RENEWAL_INTERVAL).await;
        }
    }

    /// Whether some node holds the lease, or did until less than `grace` ago.
    pub async fn is_leased(&self, name: &str, grace: Duration) -> Result<bool> {
        let is_leased = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM leases
                             WHERE name = $1 AND until > now() - $2 * interval '1 second')",
        )
        .bind(name)
        .bind(grace.as_secs_f64())
        .fetch_one(&self.pool)
        .await?;
        Ok(is_leased)
    }

    async fn try_lease(&self, name: &'static str) -> Result<Option<Lease>> {
        let expires_at = Instant::now() + TERM;
        let taken = sqlx::query(include_str!("sql/take_lease.sql"))
            .bind(name)
            .bind(self.notifier.node_id())
            .bind(TERM.as_secs_f64())
            .execute(&self.pool)
            .await?;
        if taken.rows_affected() == 0 {
            return Ok(None);
        }

        let epoch = self.begin_epoch(name).await?;
        Ok(Some(Lease {
            log: self.clone(),
            name,
            epoch,
            expires_at: watch::Sender::new(expires_at),
        }))
    }

    /// Raises a lease's epoch, which fences out the last holder, and returns the new one.
    async fn begin_epoch(&self, name: &str) -> Result<i64> {
        let last_epoch = self.checkpoint(name).await?;
        let epoch = last_epoch + 1;
        let update = CheckpointUpdate {
            name: name.to_owned(),
            from: last_epoch,
            to: epoch,
        };
        let append = Append {
            checkpoints: vec![update],
            ..Append::default()
        };
        self.append(append).await?;
        Ok(epoch)
    }
}

impl Lease {
    /// An append with this in it fails once another node has taken over.
    pub fn fence(&self) -> CheckpointUpdate {
        CheckpointUpdate {
            name: self.name.to_owned(),
            from: self.epoch,
            to: self.epoch,
        }
    }

    /// For what is sent without an append, and so without the fence.
    pub fn is_held(&self) -> bool {
        Instant::now() < *self.expires_at.borrow()
    }

    /// Renews the lease, and returns once it is lost.
    pub async fn keep(&self) {
        while self.is_held() {
            let expires_at = *self.expires_at.borrow();
            sleep(RENEWAL_INTERVAL).await;

            let asked_at = Instant::now();
            match timeout_at(expires_at, self.renew()).await {
                Ok(Ok(Renewal::Renewed)) => {
                    self.expires_at.send_replace(asked_at + TERM);
                }
                Ok(Ok(Renewal::Lost)) => return,
                // Without an answer, the lease lasts for the rest of its term.
                Ok(Err(_)) | Err(_) => {}
            }
        }
    }

    async fn renew(&self) -> Result<Renewal> {
        let renewed = sqlx::query(
            "UPDATE leases
                SET until = now() + $3 * interval '1 second'
              WHERE name = $1
                AND holder = $2
                AND (SELECT position FROM checkpoints WHERE name = $1) = $4",
        )
        .bind(self.name)
        .bind(self.log.notifier.node_id())
        .bind(TERM.as_secs_f64())
        .bind(self.epoch)
        .execute(&self.log.pool)
        .await?;
        if renewed.rows_affected() == 0 {
            Ok(Renewal::Lost)
        } else {
            Ok(Renewal::Renewed)
        }
    }
}
