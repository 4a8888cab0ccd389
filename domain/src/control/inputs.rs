//! All that a controller decides by, as of one moment.

use std::cell::Cell;

use chrono::TimeDelta;

use super::{
    Abilities, Adapter, Adapters, Decision, Observation, Observations, Tracked, TrafficReport,
    Transaction, WorkingSet,
};
use crate::{
    DateTime, IdSource, Reason, Refusal, Stamp, UserId,
    map::Spot,
    robot::{Condition, Robot},
    task::Task,
};

/// Robots' messages are up to date if they have been watched until less than this long ago.
const MAX_WATCH_LAG: TimeDelta = TimeDelta::seconds(3);
/// The seeds of two sources of ids are this far apart.
const SEEDS_PER_SOURCE: u64 = 1 << 16;

/// How long the backend waits for a robot, and what it asks of one.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// How long a robot has to acknowledge a command. A motion command also expires after this.
    pub ack_timeout: TimeDelta,
    /// A robot that has been silent for this long is offline.
    pub robot_timeout: TimeDelta,
    /// How long a robot has to take up a task that it was assigned.
    pub task_pickup_timeout: TimeDelta,
    /// A task fails when its robot has been offline for this long.
    pub robot_lost_timeout: TimeDelta,
    /// A task fails when it makes no progress for this long, beyond its mission's own action time.
    pub task_stall_timeout: TimeDelta,
    /// A task fails when it has not ended this long after it was created.
    pub task_lifetime: TimeDelta,
    /// A teach session fails when nobody has touched it for this long.
    pub teach_idle_timeout: TimeDelta,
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
            teach_idle_timeout: TimeDelta::minutes(10),
            max_join_meters: 5.0,
            max_message_bytes: 1 << 20,
        }
    }
}

impl Settings {
    /// Driving is noted in a teach session no more often than this, so that a jog is no event.
    pub fn teach_touch_interval(&self) -> TimeDelta {
        self.teach_idle_timeout / 10
    }
}

/// The stretch of time in which every robot message has been stored and reacted to. Only silence
/// within it counts against a robot, so neither downtime nor a backlog makes one look lost.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WatchedSpan {
    pub since: DateTime,
    pub until: DateTime,
}

pub struct Inputs {
    pub now: DateTime,
    pub fleet: WorkingSet,
    pub observations: Observations,
    pub traffic: TrafficReport,
    pub watched: Option<WatchedSpan>,
    pub settings: Settings,
    adapters: Adapters,
    next_seed: Cell<u64>,
}

impl Inputs {
    /// Ids are made from `seed`, which must be random. The observations, the traffic report and
    /// the watched time start out empty.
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

    /// Each call takes the next seed, so the order of calls decides which ids are made.
    pub(super) fn id_source(&self) -> IdSource {
        let seed = self.next_seed.get();
        self.next_seed.set(seed.wrapping_add(SEEDS_PER_SOURCE));
        IdSource::new(seed)
    }

    /// Begins a transaction of a user, or with none, of the backend.
    pub fn begin(&self, by: Option<UserId>) -> Transaction {
        let fleet = self.fleet.clone();
        let stamp = Stamp { at: self.now, by };
        Transaction::new(fleet, self.settings, self.adapters, stamp, self.id_source())
    }

    /// Runs some steps in a transaction of the backend, and returns what they decide, if anything.
    /// A refusal means that things have changed meanwhile, and decides nothing.
    pub(super) fn decide<T>(
        &self,
        steps: impl FnOnce(&mut Transaction) -> Result<T, Refusal>,
    ) -> Option<Decision> {
        let mut transaction = self.begin(None);
        steps(&mut transaction).ok()?;

        let decision = transaction.finish();
        if decision.is_empty() {
            return None;
        }
        Some(decision)
    }

    /// The decision that runs one command on one aggregate.
    pub(super) fn execute<E: Tracked>(&self, id: &E::Id, command: E::Command) -> Option<Decision> {
        self.decide(|transaction| transaction.execute::<E>(id, command))
    }

    /// The decision that fails a task.
    pub(super) fn fail_task(&self, task: &Task, reason: Reason) -> Option<Decision> {
        self.decide(|transaction| transaction.fail_task(task.task_id, reason))
    }

    pub(super) fn adapter(&self, robot: &Robot) -> &'static dyn Adapter {
        (self.adapters)(robot)
    }

    pub(super) fn abilities(&self, robot: &Robot) -> Abilities {
        self.adapter(robot).abilities()
    }

    pub(super) fn observation(&self, robot: &Robot) -> &Observation {
        self.observations.of(&robot.robot_id)
    }

    /// Where a robot last reported to be, by its pose or else by a landmark, on its level.
    pub(super) fn spot_of(&self, robot: &Robot) -> Option<Spot> {
        let observation = self.observation(robot);
        let spot = observation.spot().or_else(|| {
            let graph = self.fleet.graph_in_use(robot, robot.map()?)?;
            graph.spot_by_landmark(&observation.state)
        })?;
        Some(spot.at_elevation(robot.elevation_meters()))
    }

    pub(super) fn condition<'a>(&'a self, robot: &'a Robot) -> Condition<'a> {
        Condition {
            robot,
            state: &self.observation(robot).state,
        }
    }

    /// Whether something has happened, and less than `span` ago.
    pub(super) fn is_recent(&self, happened_at: Option<DateTime>, span: TimeDelta) -> bool {
        happened_at.is_some_and(|at| self.now - at < span)
    }

    /// Whether it is too soon to repeat what is done once in each `interval`. A clock that was set
    /// back does not put that off until it has caught up.
    pub(super) fn is_too_soon(&self, last_done_at: Option<DateTime>, interval: TimeDelta) -> bool {
        last_done_at.is_some_and(|at| (self.now - at).abs() < interval)
    }

    /// Whether more than `limit` has passed since `start`, counting only the time that was watched.
    pub(super) fn has_outlasted(&self, start: DateTime, limit: TimeDelta) -> bool {
        let Some(watched) = self.watched else {
            return false;
        };
        // The watch goes by the clock of NATS, which may be ahead of the one that gave `start`.
        let until = watched.until.min(self.now);
        until - start.max(watched.since) > limit
    }

    /// Whether it is known who is online, and in what state.
    pub fn is_current(&self) -> bool {
        let watched_until = self.watched.map(|watched| watched.until);
        self.is_recent(watched_until, MAX_WATCH_LAG)
    }
}
