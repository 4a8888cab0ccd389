//! A stop wins. It is sent at once, ahead of the log, and no motion that was asked for before it
//! may follow it out.
//!
//! Stops and motion commands are both published under one lock, so that no stop comes between the
//! check of a command and its sending.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use retrace_domain::DateTime;
use retrace_eventlog::{Append, Fact, FactFilter, now};
use tokio::{
    sync::Semaphore,
    time::{sleep, timeout},
};

use crate::{Link, Result, dialect};

/// How long the sender of a stop waits for it to be stored. Storing goes on in the background.
const STORE_WAIT: Duration = Duration::from_millis(500);
const STORE_RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// How long a stop that was sent keeps trying to be stored.
const STORE_TIMEOUT: Duration = Duration::from_secs(3600);
/// How many stops may keep trying at once. Any more get one attempt.
static STORE_RETRY_PERMITS: Semaphore = Semaphore::const_new(10_000);

/// How long a stop is remembered, which is longer than any motion command lives.
const STOP_MEMORY: TimeDelta = TimeDelta::minutes(10);
const MAX_VOIDED_IDS: usize = 1000;
/// The most facts that are searched for motion in flight.
const MAX_RECENT_FACTS: usize = 1000;

/// The stops that this node has sent.
#[derive(Default)]
pub(crate) struct Stops {
    last_by_robot: HashMap<String, DateTime>,
    /// The ids of the last commands that a stop kept from being sent, newest first.
    voided_ids: VecDeque<String>,
}

impl Stops {
    fn record_stop(&mut self, robot_id: &str) {
        self.last_by_robot
            .retain(|_, stopped_at| now() - *stopped_at < STOP_MEMORY);
        self.last_by_robot.insert(robot_id.to_owned(), now());
    }

    /// Whether the robot was stopped after this command was asked for.
    fn has_overtaken(&self, command: &Fact) -> bool {
        let last_stop = self.last_by_robot.get(&command.robot_id);
        last_stop.is_some_and(|&stopped_at| command.received_at <= stopped_at)
    }

    fn record_voided(&mut self, message_id: String) {
        self.voided_ids.push_front(message_id);
        self.voided_ids.truncate(MAX_VOIDED_IDS);
    }

    fn has_voided(&self, message_id: &str) -> bool {
        self.voided_ids.iter().any(|voided| voided == message_id)
    }
}

impl Link {
    /// Sends a stop at once and stores it afterwards, so that it gets through while Postgres is
    /// away.
    pub async fn send_stop(&self, fact: Fact) -> Result<()> {
        self.publish_stop(&fact).await?;

        let storing = tokio::spawn(self.clone().store_sent_stop(fact));
        let _ = timeout(STORE_WAIT, storing).await;
        Ok(())
    }

    async fn publish_stop(&self, stop: &Fact) -> Result<()> {
        let mut stops = self.stops.lock().await;
        stops.record_stop(&stop.robot_id);
        self.publish(stop.subject.clone(), stop.body.clone()).await
    }

    async fn store_sent_stop(self, mut stop: Fact) {
        // Without a lane, no outbox sends it again.
        stop.lane = None;

        let retry_permit = STORE_RETRY_PERMITS.try_acquire();
        let started_at = Instant::now();
        loop {
            let append = Append {
                facts: vec![stop.clone()],
                ..Append::default()
            };
            let Err(error) = self.log.append(append).await else {
                return;
            };
            if retry_permit.is_err() || started_at.elapsed() > STORE_TIMEOUT {
                tracing::error!(%error, subject = stop.subject, "a stop was sent and not stored");
                return;
            }
            sleep(STORE_RETRY_INTERVAL).await;
        }
    }

    /// Publishes a command of the motion lane, unless it is manual motion that a stop has
    /// overtaken.
    pub(crate) async fn publish_unless_stopped(&self, command: Fact) -> Result<()> {
        let mut stops = self.stops.lock().await;
        if stops.has_overtaken(&command) && dialect::is_manual_motion(&command) {
            stops.record_voided(command.message_id.unwrap_or_default());
            return Ok(());
        }
        self.publish(command.subject, command.body).await
    }

    /// Whether a stop on this node kept a command from being sent.
    pub async fn was_voided_by_stop(&self, message_id: &str) -> bool {
        let stops = self.stops.lock().await;
        stops.has_voided(message_id)
    }

    /// Whether the log has motion for a robot since some time that may reach it after a stop: it
    /// had not answered that when the stop was sent. Another node's outbox knows nothing of this
    /// node's stops.
    pub async fn has_motion_in_flight(
        &self,
        robot: &str,
        since: DateTime,
        stopped_at: DateTime,
    ) -> Result<bool> {
        let filter = FactFilter {
            robots: Some(vec![robot.into()]),
            after_time: Some((since, 0)),
            ..FactFilter::default()
        };
        let recent = self.log.facts(&filter, MAX_RECENT_FACTS).await?;
        let stops = self.stops.lock().await;

        // There may be more facts than were read, and motion among them.
        if recent.len() == MAX_RECENT_FACTS {
            return Ok(true);
        }

        let motion_commands = recent
            .iter()
            .filter(|fact| fact.outgoing && dialect::is_manual_motion(fact));
        for command in motion_commands {
            let was_voided = command
                .message_id
                .as_ref()
                .is_some_and(|id| stops.has_voided(id));
            if !was_voided && !was_answered_before(command, stopped_at, &recent) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn was_answered_before(command: &Fact, time: DateTime, facts: &[Fact]) -> bool {
    facts.iter().any(|fact| {
        !fact.outgoing && fact.received_at < time && fact.correlation_id == command.message_id
    })
}
