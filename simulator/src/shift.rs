//! The orders of a site at work, and the people who look after its loads.

use chrono::TimeDelta;
use rand::{RngExt, seq::IndexedRandom};
use retrace_domain::{
    DateTime, Reason,
    alert::{Alert, AlertKind},
    map::MapName,
    policy::{Charging, MapPolicy, Parking, Policy},
    robot::{self, Robot},
    task::{Command, Event, NewTask, Task, TaskParameters, TaskType},
};

use crate::{robot::index_of, world::World};

const POLICY: Policy = Policy {
    charging: Some(Charging {
        critical_percent: 20.0,
        idle_below_percent: 80.0,
        resume_percent: 50.0,
    }),
    parking: Some(Parking {
        after_idle_seconds: 10.0,
    }),
};
/// A full queue has this many orders for each robot.
const QUEUED_PER_ROBOT: usize = 2;

const BURST_INTERVAL: TimeDelta = TimeDelta::seconds(120);
/// A burst has from one to this many orders for each robot.
const MAX_BURST_PER_ROBOT: usize = 3;
const DEADLINE_CHANCE: f64 = 0.3;
const SECONDS_TO_DEADLINE: std::ops::Range<i64> = 60..300;

/// A person takes a stranded load off this long after its alert.
const TIME_TO_UNLOAD: TimeDelta = TimeDelta::seconds(5);

impl World<'_> {
    pub(crate) fn set_policy(&mut self) {
        let map = MapName::new(&self.site.first_graph().map.header.name);
        self.request(|transaction| transaction.create::<MapPolicy>(MapPolicy::set(map, POLICY)?));
    }

    pub(crate) fn keep_the_queue_full(&mut self) {
        let queued = self
            .log
            .fleet
            .all::<Task>()
            .filter(|task| !task.is_active());
        if queued.count() < QUEUED_PER_ROBOT * self.robots.len() {
            self.order_between_stations(None);
        }
    }

    pub(crate) fn order_in_bursts(&mut self) {
        if self.now < self.next_burst_at {
            return;
        }
        self.next_burst_at = self.now + BURST_INTERVAL;

        let robot_count = self.robots.len();
        for _ in 0..self
            .order_random
            .random_range(robot_count..=MAX_BURST_PER_ROBOT * robot_count)
        {
            let time_allowed =
                TimeDelta::seconds(self.order_random.random_range(SECONDS_TO_DEADLINE));
            let has_deadline = self.order_random.random_bool(DEADLINE_CHANCE);
            self.order_between_stations(has_deadline.then(|| self.now + time_allowed));
        }
    }

    fn order_between_stations(&mut self, deadline_at: Option<DateTime>) {
        let mut ends = self
            .site
            .work_points
            .sample(&mut self.order_random, 2)
            .copied();
        let parameters = TaskParameters {
            from_point_id: ends.next(),
            to_point_id: ends.next(),
            ..TaskParameters::default()
        };
        let map_version_id = Some(self.site.first_version());

        self.request(|transaction| {
            let task_id = transaction.new_id();
            transaction.create::<Task>(Event::TaskCreated(NewTask {
                map_version_id,
                deadline_at,
                ..NewTask::new(task_id, TaskType::PickDrop, parameters, task_id.to_string())
            }))?;
            transaction.change_task(task_id, Command::Wait(Reason::dispatching()))
        });
    }

    /// People know of a stranded load only from its alert.
    pub(crate) fn unload_stranded_robots(&mut self) {
        let is_due = |alert: &&Alert| {
            alert.cause.kind == AlertKind::LoadStranded
                && self.now - alert.raised_at > TIME_TO_UNLOAD
        };
        let due = self.log.fleet.all::<Alert>().find(is_due);
        let robot_id = due.and_then(|alert| alert.cause.robot_id.clone());
        if let Some(robot_id) = robot_id {
            if let Some(robot) = index_of(&self.robots, &robot_id)
                && self.robots[robot].runtime.load_picked_by().is_some()
            {
                self.robots[robot].runtime.unload();
            }
            self.request(|transaction| {
                transaction.execute::<Robot>(&robot_id, robot::Command::RemoveLoad)
            });
        }
    }

    pub(crate) fn has_loaded_robots(&self) -> bool {
        self.log
            .fleet
            .all::<Robot>()
            .any(|robot| robot.load.is_some())
    }
}
