//! Orders tasks, to keep the fleet at work.

use chrono::TimeDelta;
use rand::{RngExt, seq::IndexedRandom};
use retrace_domain::{
    ElementId, Reason, RobotId,
    mission::Pin,
    robot::Robot,
    task::{Command, Event, NewTask, Task, TaskParameters, TaskType},
};

use crate::{Workload, chance::choose_weighted, world::World};

/// In a run with faults, a move ends at one of the first so many stations, so that robots keep
/// meeting.
const NEARBY_STATIONS: usize = 400;
/// The chance of a new order in each tick in which there are fewer open orders than robots.
const ORDER_CHANCE: f64 = 0.2;
/// The share of orders that name their robot. The dispatcher chooses for the others.
const NAMED_ROBOT_CHANCE: f64 = 0.3;
const GIVE_UP_AFTER: TimeDelta = TimeDelta::minutes(10);

#[derive(Clone, Copy)]
enum OrderKind {
    Transport,
    GoToPoint,
    Mission,
    /// It must never be given to a robot.
    MissionTaughtElsewhere,
}

/// How often each kind is ordered in a run with faults, relative to the others.
const ORDER_WEIGHTS: &[(OrderKind, i32)] = &[
    (OrderKind::Transport, 10),
    (OrderKind::GoToPoint, 4),
    (OrderKind::Mission, 5),
    (OrderKind::MissionTaughtElsewhere, 1),
];

impl World<'_> {
    pub(crate) fn place_orders(&mut self) {
        match self.scenario.workload {
            Workload::Anywhere if self.scenario.has_faults => self.order_a_mix(),
            Workload::Anywhere => self.order_a_transport_for_each_robot(),
            Workload::Shift { .. } => self.keep_the_queue_full(),
            Workload::Bursts => self.order_in_bursts(),
            Workload::Given { .. } => {}
            Workload::Transports { .. } => self.order_the_next_transport(),
        }
    }

    /// Whether all transports have been ordered, or the fleet has long ended none.
    pub(crate) fn has_run_its_course(&self) -> bool {
        let Workload::Transports { count } = self.scenario.workload else {
            return false;
        };
        self.transports_ordered >= count || self.now - self.last_ordered_at > GIVE_UP_AFTER
    }

    /// There is always one more open than there are robots.
    fn order_the_next_transport(&mut self) {
        if self.checker.open_orders() > self.robots.len() || !self.is_database_up() {
            return;
        }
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
        self.order(TaskType::PickDrop, parameters, None);
        self.transports_ordered += 1;
        self.last_ordered_at = self.now;
    }

    /// Every robot has one transport waiting behind the one that it is at.
    fn order_a_transport_for_each_robot(&mut self) {
        for robot_id in self.robots_with_no_queued_task() {
            let parameters = self.random_transport(self.site.stations.len());
            self.order(TaskType::PickDrop, parameters, Some(robot_id));
        }
    }

    fn robots_with_no_queued_task(&self) -> Vec<RobotId> {
        let queued = self
            .log
            .fleet
            .all::<Task>()
            .filter(|task| !task.is_active());
        let with_queued_task: Vec<&RobotId> =
            queued.filter_map(|task| task.robot_id.as_ref()).collect();
        self.robots
            .iter()
            .map(|robot| &robot.id)
            .filter(|id| !with_queued_task.contains(id))
            .cloned()
            .collect()
    }

    /// Orders not quite enough work for all, so that some robots stand idle in the way.
    fn order_a_mix(&mut self) {
        if self.checker.open_orders() >= self.robots.len() {
            return;
        }
        if !self.order_random.random_bool(ORDER_CHANCE) {
            return;
        }

        let candidate = self.random_robot_id();
        let names_its_robot = self.order_random.random_bool(NAMED_ROBOT_CHANCE);
        let robot_id = if names_its_robot { candidate } else { None };

        match choose_weighted(&mut self.order_random, ORDER_WEIGHTS) {
            OrderKind::Transport => {
                let parameters = self.random_transport(NEARBY_STATIONS);
                self.order(TaskType::PickDrop, parameters, robot_id);
            }
            OrderKind::GoToPoint => {
                let parameters = TaskParameters {
                    point_id: Some(self.random_station(NEARBY_STATIONS)),
                    ..TaskParameters::default()
                };
                self.order(TaskType::GoToPoint, parameters, robot_id);
            }
            OrderKind::Mission => {
                if let Some(mission) = self.site.taught_here.choose(&mut self.order_random) {
                    self.order_mission(mission.pin, robot_id);
                }
            }
            OrderKind::MissionTaughtElsewhere => {
                let robot_id = self.random_robot_id();
                self.order_mission(self.site.taught_elsewhere.pin, robot_id);
            }
        }
    }

    fn random_robot_id(&mut self) -> Option<RobotId> {
        let robot = self.robots.choose(&mut self.order_random)?;
        Some(robot.id.clone())
    }

    /// One of the first so many stations, as the map lists them.
    fn random_station(&mut self, among: usize) -> ElementId {
        let stations = &self.site.stations;
        let count = among.min(stations.len());
        stations[self.order_random.random_range(0..count)]
    }

    fn random_transport(&mut self, among: usize) -> TaskParameters {
        let from_point_id = Some(self.random_station(among));
        let to_point_id = Some(self.random_station(among));
        TaskParameters {
            from_point_id,
            to_point_id,
            ..TaskParameters::default()
        }
    }

    fn order_mission(&mut self, pin: Pin, robot_id: Option<RobotId>) {
        let parameters = TaskParameters {
            mission_id: Some(pin.mission_id),
            version: Some(pin.version),
            ..TaskParameters::default()
        };
        self.order(TaskType::RunMission, parameters, robot_id);
    }

    /// Queues a task, unless it names a robot that is not yet registered.
    fn order(
        &mut self,
        task_type: TaskType,
        parameters: TaskParameters,
        robot_id: Option<RobotId>,
    ) {
        if let Some(id) = &robot_id
            && self.log.fleet.get::<Robot>(id).is_none()
        {
            return;
        }
        // A task that names a map always names the first version, whichever is active.
        let map_version_id = if task_type == TaskType::RunMission {
            None
        } else {
            Some(self.site.first_version())
        };

        self.request(|transaction| {
            let task_id = transaction.new_id();
            transaction.create::<Task>(Event::TaskCreated(NewTask {
                robot_id,
                map_version_id,
                ..NewTask::new(task_id, task_type, parameters, task_id.to_string())
            }))?;
            transaction.change_task(task_id, Command::Wait(Reason::dispatching()))
        });
    }
}
