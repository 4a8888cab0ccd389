//! Sends what was stored for robots. Motion commands and durable messages have a lane each.
//!
//! A lane follows the facts from its own checkpoint. Whether it saves that checkpoint before or
//! after it sends decides what a crash does: a motion command is lost, a durable message repeated.

use async_nats::jetstream::response::Response;
use retrace_eventlog::{Append, Checkpoint, Fact, Facts, Follower, Lease, Log, now};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::{Link, Result, dialect, nats, publish::Published, restart_on_failure};

pub(crate) const MOTION: &str = "outbox:motion";
pub(crate) const DURABLE: &str = "outbox:durable";
pub const CHECKPOINTS: [&str; 2] = [MOTION, DURABLE];

const BATCH_SIZE: usize = 500;
/// A checkpoint that has passed only other lanes' facts is saved once it is this far behind.
const MAX_UNSAVED_FACTS: i64 = 5000;

impl Link {
    /// Sends each motion command at most once. Never returns.
    pub(crate) async fn send_motion(&self, lease: &Lease) {
        restart_on_failure(MOTION, || self.run_motion_lane(lease)).await;
    }

    /// Sends each durable message at least once. Never returns.
    pub(crate) async fn send_durable(&self, lease: &Lease) {
        restart_on_failure(DURABLE, || self.run_durable_lane(lease)).await;
    }

    /// Fails while NATS is away. The client would hold the message until it has reconnected, and
    /// then send it late.
    pub(crate) async fn publish(&self, subject: String, body: Vec<u8>) -> Result<()> {
        self.require_connected()?;
        self.connection
            .client
            .publish(subject, body.into())
            .await
            .map_err(nats)
    }

    async fn run_motion_lane(&self, lease: &Lease) -> Result<()> {
        let mut reader = LaneReader::open(&self.log, lease, Lane::Motion).await?;
        loop {
            let commands = reader.wait_for_facts().await?;
            self.require_connected()?;

            // The checkpoint moves first, because a jog that is sent twice moves a robot twice.
            reader.save_checkpoint().await?;
            for command in commands {
                let is_in_time = command.expires_at.is_some_and(|expiry| now() < expiry);
                if is_in_time {
                    self.publish_unless_stopped(command).await?;
                }
            }
        }
    }

    async fn run_durable_lane(&self, lease: &Lease) -> Result<()> {
        let mut reader = LaneReader::open(&self.log, lease, Lane::Durable).await?;
        loop {
            let facts = reader.wait_for_facts().await?;
            self.require_connected()?;

            let mut refusals = Vec::new();
            for (index, fact) in facts.iter().enumerate() {
                if dialect::ends_task(fact) {
                    self.withdraw_assignment(fact).await?;
                }
                if !fact.outgoing || assigns_ended_task(fact, &facts[index..]) {
                    continue;
                }
                if let Published::Refused(cause) = self.connection.publish_durably(fact).await? {
                    tracing::error!(cause, "a message for a robot was not sent");
                    refusals.push(dialect::undelivered(fact, cause));
                }
            }
            // The checkpoint moves only after JetStream has the messages, so that none is lost.
            reader.save_checkpoint_with(refusals).await?;
        }
    }

    /// Takes an ended task's assignment out of its stream, so that a returning robot never starts
    /// it.
    async fn withdraw_assignment(&self, task_end: &Fact) -> Result<()> {
        let Some(subject) = dialect::assignment_subject(task_end) else {
            return Ok(());
        };
        let jetstream = &self.connection.jetstream;
        let stream_name = jetstream.stream_by_subject(&subject).await.map_err(nats)?;
        let stream = jetstream
            .get_stream_no_info(&stream_name)
            .await
            .map_err(nats)?;

        // Copies go one at a time. On NATS 2.9, a purge by subject makes the stream's consumers
        // skip other messages.
        while let Ok(last) = stream.get_last_raw_message_by_subject(&subject).await {
            if !mentions_task_of(task_end, &last.payload) {
                break;
            }
            let deletion = json!({"seq": last.sequence, "no_erase": true});
            let response: Response<IgnoredAny> = jetstream
                .request(format!("STREAM.MSG.DELETE.{stream_name}"), &deletion)
                .await
                .map_err(nats)?;
            if let Response::Err { error } = response {
                tracing::warn!(%error, subject, "could not withdraw an assignment");
                break;
            }
        }
        Ok(())
    }
}

/// Whether the fact assigns a task that ends in the rest of its batch.
fn assigns_ended_task(fact: &Fact, rest_of_batch: &[Fact]) -> bool {
    fact.kind == dialect::ASSIGN
        && rest_of_batch
            .iter()
            .any(|later| later.about == fact.about && dialect::ends_task(later))
}

/// Whether a message has the id of the task that the fact is about.
fn mentions_task_of(fact: &Fact, payload: &[u8]) -> bool {
    let Some(task_id) = &fact.about else {
        return false;
    };
    String::from_utf8_lossy(payload).contains(task_id)
}

#[derive(Clone, Copy)]
enum Lane {
    Motion,
    Durable,
}

impl Lane {
    /// What its facts and its checkpoint are stored under.
    fn name(self) -> &'static str {
        match self {
            Self::Motion => MOTION,
            Self::Durable => DURABLE,
        }
    }

    fn acts_on(self, fact: &Fact) -> bool {
        let is_in_lane = fact.lane.as_deref() == Some(self.name());
        match self {
            Self::Motion => is_in_lane,
            Self::Durable => is_in_lane || dialect::ends_task(fact),
        }
    }
}

/// Reads the facts that one lane acts on, and saves how far it has read.
struct LaneReader<'a> {
    log: &'a Log,
    lease: &'a Lease,
    lane: Lane,
    checkpoint: Checkpoint,
    follower: Follower<Facts>,
}

impl<'a> LaneReader<'a> {
    async fn open(log: &'a Log, lease: &'a Lease, lane: Lane) -> Result<Self> {
        let checkpoint = Checkpoint::load(log, lane.name()).await?;
        let follower = Follower::facts(log, checkpoint.position());
        Ok(Self {
            log,
            lease,
            lane,
            checkpoint,
            follower,
        })
    }

    /// Returns at least one fact.
    async fn wait_for_facts(&mut self) -> Result<Vec<Fact>> {
        loop {
            let mut facts = self.follower.next_batch(BATCH_SIZE).await?;
            let is_drained = facts.len() < BATCH_SIZE / 2;
            facts.retain(|fact| self.lane.acts_on(fact));
            if !facts.is_empty() {
                return Ok(facts);
            }

            let unsaved_facts = self.follower.position() - self.checkpoint.position();
            if unsaved_facts > MAX_UNSAVED_FACTS {
                self.save_checkpoint().await?;
            }
            if is_drained {
                self.follower.wait().await;
            }
        }
    }

    /// Moves the checkpoint past all that was read. It fails if this node no longer leads.
    async fn save_checkpoint(&mut self) -> Result<()> {
        self.save_checkpoint_with(Vec::new()).await
    }

    /// Stores these facts in the same commit.
    async fn save_checkpoint_with(&mut self, facts: Vec<Fact>) -> Result<()> {
        let position = self.follower.position();
        let append = Append {
            facts,
            checkpoints: vec![self.lease.fence(), self.checkpoint.update_to(position)],
            ..Append::default()
        };
        self.log.append(append).await?;
        self.checkpoint.mark_saved(position);
        Ok(())
    }
}
