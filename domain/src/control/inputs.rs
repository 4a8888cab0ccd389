//! All that a controller decides by, as of one moment.

use std::cell::Cell;

use chrono::TimeDelta;

use super::{
    Abilities, Adapters, Decision, Observation, Observations, TrafficReport, Transaction,
    WorkingSet,
};
use crate::{
    DateTime, IdSource, Refusal, Stamp, UserId,
    robot::{Condition, Robot},
};

/// How long the backend waits for a robot, and what it asks of one.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// A motion command also expires after it.
    pub ack_timeout: TimeDelta,
    /// Of silence, before a robot is offline.
    pub robot_timeout: TimeDelta,
    pub task_pickup_timeout: TimeDelta,
    pub robot_lost_timeout: TimeDelta,
    /// Without progress, beyond the mission's own action time.
    pub task_stall_timeout: TimeDelta,
    pub task_lifetime: TimeDelta,
    /// A robot that is farther from every path gets no work that drives.
    pub max_join_meters: f64,
    /// The most that the broker takes in one message.
    pub max_message_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            ack_timeout: TimeDelta::seconds(5),
            robot_timeout: TimeDelta::seconds(10),
            task_pickup_timeout: TimeDelta::seconds(30),
            robot_lost_timeout: TimeDelta::minutes(5),
            task_stall_timeout: TimeDelta::minutes(30),
            task_lifetime: TimeDelta::hours(24),
            max_join_meters: 5.0,
            max_message_bytes: 1 << 20,
        }
    }
}

/// The stretch of time in which every robot message has been stored and reacted to. Only silence within it counts
/// against a robot, so neither downtime nor a backlog makes one look lost.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Watched {
    pub since: DateTime,
    pub until: DateTime,
}

/// What is watched up to this long ago counts as up to date.
const CURRENT: TimeDelta = TimeDelta::seconds(3);

pub struct Inputs {
    pub now: DateTime,
    pub fleet: WorkingSet,
    pub observations: Observations,
    pub traffic: TrafficReport,
    pub watched: Option<Watched>,
    pub settings: Settings,
    adapters: Adapters,
    next_seed: Cell<u64>,
}

impl Inputs {
    /// Ids are made from `seed`, which must be random. Nothing is observed or watched until that is set.
    pub fn new(
        fleet: WorkingSet,
        settings: Settings,
        adapters: Adapters,
        now: DateTime,
        seed: u64,
    ) -> Self {
        Self {
            now,
            fleet,
            observations: Observations::default(),
            traffic: TrafficReport::default(),
            watched: None,
            settings,
            adapters,
            next_seed: Cell::new(seed),
        }
    }

    pub(super) fn id_source(&self) -> IdSource {
        const SEEDS_PER_SOURCE: u64 = 1 << 16;
        let seed = self.next_seed.get();
        self.next_seed.set(seed.wrapping_add(SEEDS_PER_SOURCE));
        IdSource::new(seed)
    }

    /// Begins a transaction of a user, or with none, of the backend.
    pub fn begin(&self, by: Option<UserId>) -> Transaction {
        Transaction::new(
            self.fleet.clone(),
            self.settings,
            self.adapters,
            Stamp { at: self.now, by },
            self.id_source(),
        )
    }

    /// What the steps decide, if anything. A refusal means that the world has moved on, and decides nothing.
    pub(super) fn decide(
        &self,
        steps: impl FnOnce(&mut Transaction) -> Result<(), Refusal>,
    ) -> Option<Decision> {
        let mut transaction = self.begin(None);
        steps(&mut transaction).ok()?;
        Some(transaction.finish()).filter(|decision| !decision.is_empty())
    }

    pub(super) fn adapter(&self, robot: &Robot) -> &'static dyn super::Adapter {
        (self.adapters)(robot)
    }

    pub(super) fn abilities(&self, robot: &Robot) -> Abilities {
        self.adapter(robot).abilities()
    }

    pub(super) fn observation(&self, robot: &Robot) -> &Observation {
        self.observations.of(&robot.robot_id)
    }

    pub(super) fn condition<'a>(&'a self, robot: &'a Robot) -> Condition<'a> {
        Condition {
            robot,
            state: &self.observation(robot).state,
        }
    }

    /// Whether more than `limit` has passed since `start`, counting only the time that was watched.
    pub(super) fn has_outlasted(&self, start: DateTime, limit: TimeDelta) -> bool {
        self.watched
            .is_some_and(|watched| watched.until - start.max(watched.since) > limit)
    }

    /// Whether it is known who is online, and in what state.
    pub fn is_current(&self) -> bool {
        self.watched
            .is_some_and(|watched| self.now - watched.until < CURRENT)
    }
}
