//! Keeps the fleet at work.

use rand::{RngExt, seq::IndexedRandom};
use retrace_domain::{
    ElementId, Reason, RobotId,
    mission::Pin,
    task::{Command, Event, NewTask, Task, TaskParameters, TaskType},
};

use crate::world::World;

/// In a run with faults, a move ends at one of so many stations near the last, so that robots keep meeting.
const NEARBY_STATIONS: usize = 400;

impl World<'_> {
    pub(crate) fn place_orders(&mut self) {
        if self.scenario.has_faults {
            self.order_a_mix()
        } else {
            self.order_a_transport_for_each_robot()
        }
    }

    /// Every robot has one transport waiting behind the one that it is at.
    fn order_a_transport_for_each_robot(&mut self) {
        let queued = self
            .log
            .fleet
            .all::<Task>()
            .filter(|task| !task.is_active());
        let provided: Vec<&RobotId> = queued.filter_map(|task| task.robot_id.as_ref()).collect();
        let lacking: Vec<RobotId> = self
            .bodies
            .iter()
            .map(|body| body.id.clone())
            .filter(|id| !provided.contains(&id))
            .collect();
        for robot in lacking {
            let parameters = self.transport(self.site.stations.len());
            self.order(TaskType::PickDrop, parameters, Some(robot));
        }
    }

    /// Not quite enough work for all, so that some robots stand idle in the way.
    fn order_a_mix(&mut self) {
        if self.checker.open_orders() >= self.bodies.len() || !self.order_random.random_bool(0.2) {
            return;
        }
        let robot = self
            .bodies
            .choose(&mut self.order_random)
            .map(|body| body.id.clone());
        let robot = robot.filter(|_| self.order_random.random_bool(0.3));
        match self.order_random.random_range(0..20) {
            0..10 => {
                let parameters = self.transport(NEARBY_STATIONS);
                self.order(TaskType::PickDrop, parameters, robot);
            }
            10..14 => {
                let point_id = Some(self.station(NEARBY_STATIONS));
                self.order(
                    TaskType::GoToPoint,
                    TaskParameters {
                        point_id,
                        ..TaskParameters::default()
                    },
                    robot,
                );
            }
            14..19 => {
                let Some((pin, _)) = self.site.taught_here.choose(&mut self.order_random) else {
                    return;
                };
                self.order(TaskType::RunMission, running(*pin), robot);
            }
            _ => {
                let robot = self
                    .bodies
                    .choose(&mut self.order_random)
                    .map(|body| body.id.clone());
                self.order(
                    TaskType::RunMission,
                    running(self.site.taught_elsewhere.0),
                    robot,
                );
            }
        }
    }

    /// One of the first so many, as the map lists them.
    pub(crate) fn station(&mut self, among: usize) -> ElementId {
        let stations = &self.site.stations;
        stations[self.order_random.random_range(0..among.min(stations.len()))].0
    }

    fn transport(&mut self, among: usize) -> TaskParameters {
        let from_point_id = Some(self.station(among));
        let to_point_id = Some(self.station(among));
        TaskParameters {
            from_point_id,
            to_point_id,
            ..TaskParameters::default()
        }
    }

    /// It always names the first version of the map, whichever is active.
    fn order(
        &mut self,
        task_type: TaskType,
        parameters: TaskParameters,
        robot_id: Option<RobotId>,
    ) {
        let map_version_id =
            Some(self.site.first_version()).filter(|_| task_type != TaskType::RunMission);
        let is_known = |id| {
            self.log
                .fleet
                .get::<retrace_domain::robot::Robot>(id)
                .is_some()
        };
        if !robot_id.as_ref().is_none_or(is_known) {
            return;
        }
        self.request(|transaction| {
            let task_id = transaction.new_id();
            transaction.create::<Task>(Event::TaskCreated(NewTask {
                task_id,
                task_type,
                parameters,
                priority: 0,
                robot_id,
                map_version_id,
                execution_id: None,
                correlation_id: task_id.to_string(),
            }))?;
            transaction.change_task(
                task_id,
                Command::Wait(Reason::new(
                    "dispatching",
                    "it is about to be given to a robot",
                )),
            )
        });
    }
}

fn running(pin: Pin) -> TaskParameters {
    TaskParameters {
        mission_id: Some(pin.mission_id),
        version: Some(pin.version),
        ..TaskParameters::default()
    }
}
