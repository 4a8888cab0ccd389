//! Knows whether Postgres is there, so that nobody has to wait out a timeout to learn that it is not.

use std::time::Duration;

use sqlx::{Connection, PgConnection, PgPool};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

const BEAT: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct HealthMonitor {
    away: watch::Sender<bool>,
}

impl HealthMonitor {
    /// It has a connection of its own, because a pool that is merely busy is no outage.
    pub(crate) fn start(connection: PgConnection, pool: &PgPool) -> Self {
        let health_monitor = Self {
            away: watch::Sender::new(false),
        };
        tokio::spawn(health_monitor.clone().feel(Some(connection), pool.clone()));
        health_monitor
    }

    async fn feel(self, mut connection: Option<PgConnection>, pool: PgPool) {
        while !pool.is_closed() {
            sleep(BEAT).await;
            if let Some(open) = &mut connection
                && matches!(timeout(PATIENCE, open.ping()).await, Ok(Ok(())))
            {
                continue;
            }
            let attempt = timeout(
                PATIENCE,
                PgConnection::connect_with(&pool.connect_options()),
            )
            .await;
            let away = match &attempt {
                Ok(Ok(_)) => false,
                // Unless it is starting or stopping, a server that refuses one more connection still serves the others.
                Ok(Err(sqlx::Error::Database(refusal))) => {
                    refusal.code().is_some_and(|code| code.starts_with("57"))
                }
                Ok(Err(_)) | Err(_) => true,
            };
            connection = attempt.ok().and_then(Result::ok);
            if self
                .away
                .send_if_modified(|was| std::mem::replace(was, away) != away)
            {
                tracing::warn!("Postgres is {}", if away { "away" } else { "back" });
            }
        }
    }

    pub(crate) fn is_away(&self) -> bool {
        *self.away.borrow()
    }

    /// Returns once Postgres is away.
    pub(crate) async fn stopped(&self) {
        let _ = self.away.subscribe().wait_for(|away| *away).await;
    }
}
