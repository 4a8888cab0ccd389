//! Sends what was stored for robots. Motion commands and durable messages have a lane each.

use async_nats::jetstream::{message::PublishMessage, response::Response};
use retrace_eventlog::{Append, CheckpointUpdate, FACTS, Fact, Lease, now};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{Link, Result, dialect, nats, restart_on_failure};

pub(crate) const MOTION: &str = "outbox:motion";
pub(crate) const DURABLE: &str = "outbox:durable";
pub const CHECKPOINTS: [&str; 2] = [MOTION, DURABLE];

const BATCH: usize = 500;
/// A checkpoint that has passed only other facts is saved this rarely.
const IDLE_SAVE: i64 = 5000;

/// A lane's place in the facts.
struct Cursor<'a> {
    link: &'a Link,
    lease: &'a Lease,
    lane: &'static str,
    saved: i64,
    read: i64,
    news: retrace_eventlog::Subscription,
}

impl<'a> Cursor<'a> {
    async fn open(link: &'a Link, lease: &'a Lease, lane: &'static str) -> Result<Self> {
        let saved = link.log.checkpoint(lane).await?;
        Ok(Self {
            link,
            lease,
            lane,
            saved,
            read: saved,
            news: link.log.subscribe(&[FACTS]),
        })
    }

    /// Waits for facts that `wanted` accepts.
    async fn next(&mut self, wanted: impl Fn(&Fact) -> bool) -> Result<Vec<Fact>> {
        loop {
            let mut facts = self.link.log.facts_after(self.read, BATCH).await?;
            let drained = facts.len() < BATCH / 2;
            self.read = facts.last().map_or(self.read, |fact| fact.position);
            facts.retain(&wanted);
            if !facts.is_empty() {
                return Ok(facts);
            }
            if self.read - self.saved > IDLE_SAVE {
                self.save().await?;
            }
            if drained {
                self.news.wait().await;
            }
        }
    }

    async fn save(&mut self) -> Result<()> {
        let checkpoints = vec![
            self.lease.fence(),
            CheckpointUpdate {
                name: self.lane.into(),
                from: self.saved,
                to: self.read,
            },
        ];
        self.link
            .log
            .append(Append {
                checkpoints,
                ..Append::default()
            })
            .await?;
        self.saved = self.read;
        Ok(())
    }
}

impl Link {
    /// At most once: the checkpoint moves first, because a jog that is sent twice moves a robot twice.
    pub(crate) async fn send_motion(&self, lease: &Lease) {
        restart_on_failure::<crate::Error, _>(MOTION, || async {
            let mut cursor = Cursor::open(self, lease, MOTION).await?;
            loop {
                let facts = cursor
                    .next(|fact| fact.lane.as_deref() == Some(MOTION))
                    .await?;
                self.require_connected()?;
                cursor.save().await?;
                for fact in facts
                    .into_iter()
                    .filter(|fact| fact.expires_at.is_some_and(|expiry| now() < expiry))
                {
                    self.publish_unless_stopped(fact).await?;
                }
            }
        })
        .await;
    }

    /// The client would hold a message until it has reconnected, and then send it late.
    pub(crate) async fn publish(&self, subject: String, body: Vec<u8>) -> Result<()> {
        self.require_connected()?;
        self.client
            .publish(subject, body.into())
            .await
            .map_err(nats)
    }

    /// At least once: the checkpoint moves after JetStream has the message.
    pub(crate) async fn send_durable(&self, lease: &Lease) {
        restart_on_failure::<crate::Error, _>(DURABLE, || async {
            let mut cursor = Cursor::open(self, lease, DURABLE).await?;
            loop {
                let facts = cursor
                    .next(|fact| fact.lane.as_deref() == Some(DURABLE) || dialect::ends_task(fact))
                    .await?;
                self.require_connected()?;
                for (index, fact) in facts.iter().enumerate() {
                    let ended = || {
                        facts[index..]
                            .iter()
                            .any(|later| later.about == fact.about && dialect::ends_task(later))
                    };
                    if dialect::ends_task(fact) {
                        self.withdraw(fact).await?;
                    }
                    if fact.outgoing && !(fact.kind == dialect::ASSIGN && ended()) {
                        self.deliver(fact).await?;
                    }
                }
                cursor.save().await?;
            }
        })
        .await;
    }

    async fn deliver(&self, fact: &Fact) -> Result<()> {
        if fact.body.len() + 200 > self.client.server_info().max_payload {
            tracing::error!(
                subject = fact.subject,
                "a message is larger than NATS allows, and was not sent"
            );
            return Ok(());
        }
        // The position tells a deliberate repeat, which must reach the stream, from a retry of this send.
        let id = format!(
            "{}:{}",
            fact.message_id.as_deref().unwrap_or_default(),
            fact.position
        );
        let message = PublishMessage::build()
            .payload(fact.body.clone().into())
            .message_id(id);
        self.jetstream
            .send_publish(fact.subject.clone(), message)
            .await
            .map_err(nats)?
            .await
            .map_err(nats)?;
        Ok(())
    }

    /// Takes an ended task's assignment out of its stream, so that a returning robot never starts it.
    async fn withdraw(&self, end: &Fact) -> Result<()> {
        let Some(subject) = dialect::assignment_subject(end) else {
            return Ok(());
        };
        let name = self
            .jetstream
            .stream_by_subject(&subject)
            .await
            .map_err(nats)?;
        let stream = self
            .jetstream
            .get_stream_no_info(&name)
            .await
            .map_err(nats)?;
        // One copy at a time: on NATS 2.9, a purge by subject makes the stream's consumers skip other messages.
        while let Ok(last) = stream.get_last_raw_message_by_subject(&subject).await
            && end
                .about
                .as_ref()
                .is_some_and(|task| String::from_utf8_lossy(&last.payload).contains(task))
        {
            let deletion = json!({"seq": last.sequence, "no_erase": true});
            let answer = self
                .jetstream
                .request(format!("STREAM.MSG.DELETE.{name}"), &deletion)
                .await
                .map_err(nats)?;
            if let Response::<IgnoredAny>::Err { error } = answer {
                tracing::warn!(%error, subject, "could not withdraw an assignment");
                break;
            }
        }
        Ok(())
    }
}
