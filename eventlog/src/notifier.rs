//! Wakes followers when a topic has news, on this node and on others, with polling behind it.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use sqlx::{PgConnection, PgPool, postgres::PgListener};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::{Log, Result};

/// The topic of new facts. An event's topic is its aggregate type.
pub const FACTS: &str = "facts";
pub const TELEMETRY: &str = "telemetry";

const CHANNEL: &str = "retrace";
/// The longest that a lost notification can delay a follower.
const POLL: Duration = Duration::from_millis(500);

type Rings = HashMap<String, u64>;

#[derive(Clone)]
pub(crate) struct Notifier {
    pub(crate) node: i64,
    rings: watch::Sender<Rings>,
}

impl Notifier {
    pub(crate) async fn listen(pool: PgPool) -> Result<Self> {
        let notifier = Self {
            node: uuid::Uuid::now_v7().as_u64_pair().1 as i64,
            rings: watch::Sender::default(),
        };
        let listener = notifier.connect(&pool).await?;
        tokio::spawn(notifier.clone().relay(pool, listener));
        Ok(notifier)
    }

    async fn connect(&self, pool: &PgPool) -> Result<PgListener> {
        let mut listener = PgListener::connect_with(pool).await?;
        listener.eager_reconnect(false);
        listener.listen(CHANNEL).await?;
        // While this lock is held, other nodes know that this one lives.
        sqlx::query("SELECT pg_advisory_lock_shared($1)")
            .bind(self.node)
            .execute(&mut listener)
            .await?;
        Ok(listener)
    }

    async fn relay(self, pool: PgPool, first: PgListener) {
        let (own, mut connected) = (self.node.to_string(), Some(first));
        while !pool.is_closed() {
            // A listener that failed is not used again: it would reconnect by itself, without the lock.
            while let Some(listener) = &mut connected
                && let Ok(Some(notice)) = listener.try_recv().await
            {
                let mut words = notice.payload().split(' ');
                if words.next() != Some(&own) {
                    self.ring(words);
                }
            }
            sleep(POLL).await;
            connected = self.connect(&pool).await.ok();
        }
    }

    pub(crate) fn notice(&self, topics: &BTreeSet<&str>) -> Option<String> {
        (!topics.is_empty()).then(|| {
            topics
                .iter()
                .fold(self.node.to_string(), |text, topic| text + " " + topic)
        })
    }

    pub(crate) fn ring<'a>(&self, topics: impl IntoIterator<Item = &'a str>) {
        self.rings.send_modify(|rings| {
            topics
                .into_iter()
                .for_each(|topic| *rings.entry(topic.to_owned()).or_default() += 1)
        });
    }
}

/// Subscribe before reading, then `wait` between reads: news that came in the meantime ends the wait at once.
pub struct Subscription {
    topics: Vec<String>,
    seen: u64,
    rings: watch::Receiver<Rings>,
}

impl Subscription {
    fn count(topics: &[String], rings: &Rings) -> u64 {
        topics.iter().filter_map(|topic| rings.get(topic)).sum()
    }

    /// Returns when there may be something new to read.
    pub async fn wait(&mut self) {
        let _ = timeout(
            POLL,
            self.rings
                .wait_for(|rings| Self::count(&self.topics, rings) > self.seen),
        )
        .await;
        self.seen = Self::count(&self.topics, &self.rings.borrow());
    }
}

impl Log {
    pub fn subscribe(&self, topics: &[&str]) -> Subscription {
        let topics: Vec<String> = topics.iter().map(|&topic| topic.to_owned()).collect();
        let rings = self.notifier.rings.subscribe();
        let seen = Subscription::count(&topics, &rings.borrow());
        Subscription {
            topics,
            seen,
            rings,
        }
    }

    /// Wakes the topic's subscribers on every node, this one too, when the connection's transaction commits.
    pub async fn announce(connection: &mut PgConnection, topic: &str) -> Result<()> {
        sqlx::query("SELECT pg_notify($1, 'all ' || $2)")
            .bind(CHANNEL)
            .bind(topic)
            .execute(connection)
            .await?;
        Ok(())
    }
}
