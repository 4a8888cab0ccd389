//! Wakes followers when a topic has news, on this node and on others, with polling behind it.
//!
//! The notifier counts how often each topic was notified, and a subscription waits for the counts
//! of its topics to rise. Other nodes are told by a Postgres `NOTIFY`, whose payload is the
//! sender's node id and then the topics, joined by spaces.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use sqlx::{PgConnection, PgPool, postgres::PgListener};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use uuid::Uuid;

use crate::{Log, Result};

/// The topic of new facts. An event's topic is its aggregate type.
pub const FACTS: &str = "facts";
/// The topic of new telemetry.
pub const TELEMETRY: &str = "telemetry";

/// The Postgres channel, which the SQL function `append_group` names too.
const CHANNEL: &str = "retrace";
/// The longest that a lost notification can delay a follower.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// How often each topic has been notified.
type TopicCounts = HashMap<String, u64>;

#[derive(Clone)]
pub(crate) struct Notifier {
    node_id: i64,
    counts: watch::Sender<TopicCounts>,
}

impl Notifier {
    /// Listens to the other nodes until the pool closes.
    pub(crate) async fn start(pool: PgPool) -> Result<Self> {
        let (_, random_bits) = Uuid::now_v7().as_u64_pair();
        let notifier = Self {
            node_id: random_bits as i64,
            counts: watch::Sender::default(),
        };
        let listener = notifier.connect(&pool).await?;
        tokio::spawn(notifier.clone().run(pool, listener));
        Ok(notifier)
    }

    /// Names this node in notifications and in leases.
    pub(crate) fn node_id(&self) -> i64 {
        self.node_id
    }

    /// Whether any other process has the log open.
    pub(crate) async fn sees_other_nodes(&self, pool: &PgPool) -> Result<bool> {
        // Postgres shows the key of an advisory lock in two halves.
        let sees_others = sqlx::query_scalar(
            "SELECT EXISTS (
                 SELECT FROM pg_locks
                  WHERE locktype = 'advisory' AND mode = 'ShareLock'
                    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                    AND (classid::bigint << 32 | objid::bigint) <> $1)",
        )
        .bind(self.node_id)
        .fetch_one(pool)
        .await?;
        Ok(sees_others)
    }

    /// The `NOTIFY` payload that tells other nodes of these topics, if there are any.
    pub(crate) fn payload_for(&self, topics: &BTreeSet<&str>) -> Option<String> {
        if topics.is_empty() {
            return None;
        }
        let mut payload = self.node_id.to_string();
        for topic in topics {
            payload.push(' ');
            payload.push_str(topic);
        }
        Some(payload)
    }

    /// Wakes this node's subscribers to the topics.
    pub(crate) fn wake<'a>(&self, topics: impl IntoIterator<Item = &'a str>) {
        self.counts.send_modify(|counts| {
            for topic in topics {
                *counts.entry(topic.to_owned()).or_default() += 1;
            }
        });
    }

    async fn connect(&self, pool: &PgPool) -> Result<PgListener> {
        let mut listener = PgListener::connect_with(pool).await?;
        listener.eager_reconnect(false);
        listener.listen(CHANNEL).await?;
        // While this lock is held, other nodes know that this one lives.
        sqlx::query("SELECT pg_advisory_lock_shared($1)")
            .bind(self.node_id)
            .execute(&mut listener)
            .await?;
        Ok(listener)
    }

    async fn run(self, pool: PgPool, first_listener: PgListener) {
        let mut listener = Some(first_listener);
        while !pool.is_closed() {
            if let Some(listener) = &mut listener {
                self.relay_until_disconnected(listener).await;
            }
            sleep(POLL_INTERVAL).await;
            // A listener that failed is not used again: it would reconnect by itself, without the
            // lock.
            listener = self.connect(&pool).await.ok();
        }
    }

    async fn relay_until_disconnected(&self, listener: &mut PgListener) {
        let own_id = self.node_id.to_string();
        while let Ok(Some(notification)) = listener.try_recv().await {
            let mut words = notification.payload().split(' ');
            let sender = words.next();
            // This node's writer has already woken its subscribers.
            if sender != Some(&own_id) {
                self.wake(words);
            }
        }
    }
}

/// Subscribe before reading, then `wait` between reads: news that came in the meantime ends the
/// wait at once.
pub struct Subscription {
    topics: Vec<String>,
    /// The total count of the topics when the last wait ended.
    seen: u64,
    counts: watch::Receiver<TopicCounts>,
}

impl Subscription {
    /// Returns when there may be something new to read.
    pub async fn wait(&mut self) {
        let has_news = |counts: &TopicCounts| total_count(&self.topics, counts) > self.seen;
        // The timeout is the poll, so it is no failure.
        let _ = timeout(POLL_INTERVAL, self.counts.wait_for(has_news)).await;
        self.seen = total_count(&self.topics, &self.counts.borrow());
    }
}

fn total_count(topics: &[String], counts: &TopicCounts) -> u64 {
    topics.iter().filter_map(|topic| counts.get(topic)).sum()
}

impl Log {
    pub fn subscribe(&self, topics: &[&str]) -> Subscription {
        let topics: Vec<String> = topics.iter().map(|&topic| topic.to_owned()).collect();
        let counts = self.notifier.counts.subscribe();
        let seen = total_count(&topics, &counts.borrow());
        Subscription {
            topics,
            seen,
            counts,
        }
    }

    /// Wakes the topic's subscribers on every node, this one too, when the connection's transaction
    /// commits.
    pub async fn announce(connection: &mut PgConnection, topic: &str) -> Result<()> {
        // `all` stands in for the sender, so that no node takes the notification for its own.
        sqlx::query("SELECT pg_notify($1, 'all ' || $2)")
            .bind(CHANNEL)
            .bind(topic)
            .execute(connection)
            .await?;
        Ok(())
    }
}
