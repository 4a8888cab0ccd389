//! Knows whether Postgres is there and takes writes, so that nobody has to wait out a timeout to
//! learn that it does not.

use std::time::Duration;

use sqlx::{Connection, PgConnection, PgPool, postgres::PgConnectOptions};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::{
    connection::is_read_only,
    error::{OPERATOR_INTERVENTION, is_in_class},
};

const PING_INTERVAL: Duration = Duration::from_millis(200);
/// How long a ping or an attempt to connect may take.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default, PartialEq)]
enum Health {
    #[default]
    Writable,
    ReadOnly,
    Unreachable,
}

#[derive(Clone, Default)]
pub(crate) struct HealthMonitor {
    health: watch::Sender<Health>,
    /// When Postgres was last found to be read-only.
    read_only_at: watch::Sender<Option<Instant>>,
}

impl HealthMonitor {
    /// Watches until the pool closes. It has a connection of its own, because a pool that is merely
    /// busy is no outage.
    pub(crate) fn start(&self, connection: PgConnection, pool: PgPool) {
        tokio::spawn(self.clone().run(connection, pool));
    }

    pub(crate) fn is_unreachable(&self) -> bool {
        *self.health.borrow() == Health::Unreachable
    }

    pub(crate) fn is_writable(&self) -> bool {
        *self.health.borrow() == Health::Writable
    }

    /// Whether Postgres takes writes, and did not at some time within this span. A session of that
    /// age may stay read-only for good, or may still be with the standby after a failover.
    pub(crate) fn was_read_only_within(&self, span: Duration) -> bool {
        let read_only_at = *self.read_only_at.borrow();
        self.is_writable() && read_only_at.is_some_and(|at| at.elapsed() <= span)
    }

    /// Returns once Postgres is away.
    pub(crate) async fn until_unreachable(&self) {
        let mut changes = self.health.subscribe();
        // It can't fail, because `self` holds the sender.
        let _ = changes
            .wait_for(|health| *health == Health::Unreachable)
            .await;
    }

    pub(crate) fn record_read_only(&self) {
        self.record(Health::ReadOnly);
    }

    /// Only a new session can show that Postgres takes writes again.
    async fn run(self, first_connection: PgConnection, pool: PgPool) {
        let mut connection = Some(first_connection);
        while !pool.is_closed() {
            sleep(PING_INTERVAL).await;
            if self.is_writable()
                && let Some(connection) = &mut connection
                && still_takes_writes(connection).await
            {
                continue;
            }

            if let Some(old) = connection.take() {
                let _ = timeout(PING_INTERVAL, old.close()).await;
            }
            match connect_anew(&pool.connect_options()).await {
                _ if pool.is_closed() => return,
                Ok((new, health)) => {
                    connection = Some(new);
                    self.record(health);
                }
                Err(error) if means_outage(&error) => self.record(Health::Unreachable),
                Err(_) if self.is_unreachable() => self.record(Health::Writable),
                Err(_) => {}
            }
        }
    }

    fn record(&self, health: Health) {
        let was_read_only = *self.health.borrow() == Health::ReadOnly;
        if was_read_only || health == Health::ReadOnly {
            self.read_only_at.send_replace(Some(Instant::now()));
        }

        let has_changed = self.health.send_if_modified(|known| {
            let differs = *known != health;
            *known = health;
            differs
        });
        if has_changed {
            match health {
                Health::Writable => tracing::warn!("Postgres is back"),
                Health::ReadOnly => tracing::warn!("Postgres is read-only"),
                Health::Unreachable => tracing::warn!("Postgres is away"),
            }
        }
    }
}

async fn still_takes_writes(connection: &mut PgConnection) -> bool {
    let answer = timeout(ANSWER_TIMEOUT, is_read_only(connection)).await;
    matches!(answer, Ok(Ok(false)))
}

async fn connect_anew(options: &PgConnectOptions) -> sqlx::Result<(PgConnection, Health)> {
    let attempt = async {
        let mut connection = PgConnection::connect_with(options).await?;
        let health = if is_read_only(&mut connection).await? {
            Health::ReadOnly
        } else {
            Health::Writable
        };
        Ok((connection, health))
    };
    match timeout(ANSWER_TIMEOUT, attempt).await {
        Ok(outcome) => outcome,
        Err(elapsed) => Err(sqlx::Error::Io(elapsed.into())),
    }
}

/// Unless it is starting or stopping, a server that refuses one more connection still serves the
/// others.
fn means_outage(connect_error: &sqlx::Error) -> bool {
    match connect_error {
        sqlx::Error::Database(refusal) => is_in_class(refusal.as_ref(), OPERATOR_INTERVENTION),
        _ => true,
    }
}
