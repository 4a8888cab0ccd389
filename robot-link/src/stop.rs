//! A stop wins. It is sent at once, ahead of the log, and no motion that was asked for before it may follow it out.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use chrono::TimeDelta;
use retrace_domain::DateTime;
use retrace_eventlog::{Append, Fact, FactFilter, now};

use crate::{Link, Result, dialect};

/// How long a stop that was sent keeps trying to be stored, and how many may at once.
const STORE_PATIENCE: Duration = Duration::from_secs(3600);
static UNSTORED_STOPS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(10_000);
/// Longer than any motion command lives.
const REMEMBERED_FOR: TimeDelta = TimeDelta::minutes(10);
const REMEMBERED_VOIDED: usize = 1000;
const RECENT_FACTS: usize = 1000;

/// The stops that this node has sent.
#[derive(Default)]
pub(crate) struct Stops {
    last_by_robot: HashMap<String, DateTime>,
    /// The ids of the last commands that a stop kept from being sent.
    voided: VecDeque<String>,
}

impl Link {
    /// Sends a stop at once and stores it afterwards, so that it gets through while Postgres is away.
    pub async fn send_stop(&self, fact: Fact) -> Result<()> {
        {
            let mut stops = self.stops.lock().await;
            stops
                .last_by_robot
                .retain(|_, at| now() - *at < REMEMBERED_FOR);
            stops.last_by_robot.insert(fact.robot_id.clone(), now());
            self.publish(fact.subject.clone(), fact.body.clone())
                .await?;
        }
        let storing = tokio::spawn(self.clone().store_sent(fact));
        let _ = tokio::time::timeout(crate::RETRY, storing).await;
        Ok(())
    }

    async fn store_sent(self, fact: Fact) {
        let fact = Fact { lane: None, ..fact };
        let permit = UNSTORED_STOPS.try_acquire();
        let started = std::time::Instant::now();
        while let Err(error) = self
            .log
            .append(Append {
                facts: vec![fact.clone()],
                ..Append::default()
            })
            .await
        {
            if permit.is_err() || started.elapsed() > STORE_PATIENCE {
                return tracing::error!(%error, subject = fact.subject, "a stop was sent and not stored");
            }
            tokio::time::sleep(crate::RETRY).await;
        }
    }

    /// The lock is held while it is published, so that no stop comes between the check and the sending.
    pub(crate) async fn publish_unless_stopped(&self, fact: Fact) -> Result<()> {
        let mut stops = self.stops.lock().await;
        let is_overtaken = stops
            .last_by_robot
            .get(&fact.robot_id)
            .is_some_and(|&stopped_at| fact.received_at <= stopped_at);
        if is_overtaken && dialect::is_manual_motion(&fact) {
            stops.voided.push_front(fact.message_id.unwrap_or_default());
            stops.voided.truncate(REMEMBERED_VOIDED);
            return Ok(());
        }
        self.publish(fact.subject, fact.body).await
    }

    pub async fn was_voided_by_stop(&self, message_id: &str) -> bool {
        self.stops
            .lock()
            .await
            .voided
            .iter()
            .any(|voided| voided == message_id)
    }

    /// Whether the log has motion for a robot since some time that may reach it after a stop: it had not answered that
    /// when the stop was sent. Another node's outbox knows nothing of this node's stops.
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
        let recent = self.log.facts(&filter, RECENT_FACTS).await?;
        let answers = || {
            recent
                .iter()
                .filter(|fact| !fact.outgoing && fact.received_at < stopped_at)
        };
        let is_answered =
            |command: &Fact| answers().any(|answer| answer.correlation_id == command.message_id);
        let mut motion = recent
            .iter()
            .filter(|fact| fact.outgoing && dialect::is_manual_motion(fact));
        let stops = self.stops.lock().await;
        let is_voided = |command: &Fact| {
            command
                .message_id
                .as_ref()
                .is_some_and(|id| stops.voided.contains(id))
        };
        Ok(recent.len() == RECENT_FACTS
            || motion.any(|command| !is_answered(command) && !is_voided(command)))
    }
}
