//! Lets one node at a time hold a job, and fences out the node that held it before.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use crate::{Append, CheckpointUpdate, Log, Result};

const TERM: Duration = Duration::from_secs(4);
const RENEWAL: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Lease {
    log: Log,
    name: &'static str,
    epoch: i64,
    until: tokio::sync::watch::Sender<Instant>,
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
            sleep(RENEWAL).await;
        }
    }

    async fn try_lease(&self, name: &'static str) -> Result<Option<Lease>> {
        let until = tokio::sync::watch::Sender::new(Instant::now() + TERM);
        let taken = sqlx::query(include_str!("sql/take_lease.sql"))
            .bind(name)
            .bind(self.notifier.node)
            .bind(TERM.as_secs_f64())
            .execute(&self.pool)
            .await?;
        if taken.rows_affected() == 0 {
            return Ok(None);
        }
        let from = self.checkpoint(name).await?;
        let checkpoints = vec![CheckpointUpdate {
            name: name.to_owned(),
            from,
            to: from + 1,
        }];
        self.append(Append {
            checkpoints,
            ..Append::default()
        })
        .await?;
        Ok(Some(Lease {
            log: self.clone(),
            name,
            epoch: from + 1,
            until,
        }))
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
        Instant::now() < *self.until.borrow()
    }

    /// Renews the lease, and returns once it is lost.
    pub async fn keep(&self) {
        while self.is_held() {
            let until = *self.until.borrow();
            sleep(RENEWAL).await;
            let asked = Instant::now();
            let renewal = sqlx::query(
                "UPDATE leases SET until = now() + $3 * interval '1 second'
                  WHERE name = $1 AND holder = $2 AND (SELECT position FROM checkpoints WHERE name = $1) = $4",
            )
            .bind(self.name)
            .bind(self.log.notifier.node)
            .bind(TERM.as_secs_f64())
            .bind(self.epoch)
            .execute(&self.log.pool);
            match timeout_at(until, renewal).await {
                Ok(Ok(renewed)) if renewed.rows_affected() == 0 => return,
                Ok(Ok(_)) => self.until.send_modify(|until| *until = asked + TERM),
                Ok(Err(_)) | Err(_) => {}
            }
        }
    }
}
