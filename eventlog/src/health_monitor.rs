//! Knows whether Postgres is there, so that nobody has to wait out a timeout to learn that it is
//! not.

use std::time::Duration;

use sqlx::{Connection, PgConnection, PgPool};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::error::{OPERATOR_INTERVENTION, is_in_class};

const PING_INTERVAL: Duration = Duration::from_millis(200);
/// How long a ping or an attempt to connect may take.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct HealthMonitor {
    is_unreachable: watch::Sender<bool>,
}

impl HealthMonitor {
    /// Runs until the pool closes. It has a connection of its own, because a pool that is merely
    /// busy is no outage.
    pub(crate) fn start(connection: PgConnection, pool: PgPool) -> Self {
        let monitor = Self {
            is_unreachable: watch::Sender::new(false),
        };
        tokio::spawn(monitor.clone().run(connection, pool));
        monitor
    }

    pub(crate) fn is_unreachable(&self) -> bool {
        *self.is_unreachable.borrow()
    }

    /// Returns once Postgres is away.
    pub(crate) async fn until_unreachable(&self) {
        let mut changes = self.is_unreachable.subscribe();
        // It can't fail, because `self` holds the sender.
        let _ = changes.wait_for(|is_unreachable| *is_unreachable).await;
    }

    async fn run(self, first_connection: PgConnection, pool: PgPool) {
        let mut connection = Some(first_connection);
        while !pool.is_closed() {
            sleep(PING_INTERVAL).await;
            if let Some(connection) = &mut connection
                && answers_ping(connection).await
            {
                continue;
            }

            let attempt = connect(&pool).await;
            let is_unreachable = attempt.as_ref().is_err_and(means_outage);
            connection = attempt.ok();
            self.record(is_unreachable);
        }
    }

    /// Only this monitor's task writes, so nothing can come between the check and the change.
    fn record(&self, is_unreachable: bool) {
        if is_unreachable == self.is_unreachable() {
            return;
        }
        self.is_unreachable.send_replace(is_unreachable);
        tracing::warn!(
            "Postgres is {}",
            if is_unreachable { "away" } else { "back" }
        );
    }
}

async fn answers_ping(connection: &mut PgConnection) -> bool {
    let answer = timeout(ANSWER_TIMEOUT, connection.ping()).await;
    matches!(answer, Ok(Ok(())))
}

async fn connect(pool: &PgPool) -> sqlx::Result<PgConnection> {
    let options = pool.connect_options();
    match timeout(ANSWER_TIMEOUT, PgConnection::connect_with(&options)).await {
        Ok(attempt) => attempt,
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
