//! One controller for each robot: what its reports mean for its task, and what it has to be told.
//!
//! A controller reacts to each of its robot's messages in the order of the log (`reactions`). On
//! each tick it also checks what follows from the time and from the robot's pose (`navigation`,
//! `arrival` and `reminders`). A robot that takes orders knows no tasks, so `orders` leads it
//! through each, step by step.
//!
//! **Inputs:** [`Fact`]s, the robot's task and its latest state.
//!
//! **Outputs:** decisions with events of robots, tasks and sessions, and with messages for robots.
//!
//! **Invariant:** all that must survive a restart is in the decisions. A controller remembers only
//! what it would soon find out again.

mod anchors;
mod arrival;
mod connection;
mod navigation;
mod orders;
mod reactions;
mod reminders;
mod routing;

use imbl::OrdMap;

use super::{Decision, GrantTerm, Inputs, Origin};
use crate::{
    DateTime, MapVersionId, RobotId, TaskId,
    robot::{Report, Robot},
    vehicle_order::Vehicle,
};
use anchors::AnchorDelivery;
use arrival::ArrivalChecks;
use orders::OrderMemory;
use reminders::Reminders;

/// A robot's message, as it is in the log.
#[derive(Debug, Clone)]
pub struct Fact {
    /// Where it is in the log.
    pub position: i64,
    pub robot_id: RobotId,
    pub received_at: DateTime,
    /// What an answer to it has to echo.
    pub correlation_id: String,
    pub report: Report,
    /// Each message of a vehicle says who it is from.
    pub sender: Option<Vehicle>,
}

impl Fact {
    /// The task that it is about. That may have ended, and left the working set.
    pub fn task_id(&self) -> Option<TaskId> {
        let Report::Task { task_id, .. } = &self.report else {
            return None;
        };
        task_id.parse().ok()
    }

    /// Whether reacting to it may take planning a route. That is so for a request, and for the
    /// report of a step, because some robots can't ask.
    pub fn may_need_a_route(&self) -> bool {
        matches!(self.report, Report::RouteRequest(_) | Report::Task { .. })
    }

    /// The map version that it asks for a route on. No robot need be on that.
    pub fn map_asked_about(&self) -> Option<MapVersionId> {
        let Report::RouteRequest(request) = &self.report else {
            return None;
        };
        request.map_version_id
    }
}

/// The controllers of all robots. A copy costs next to nothing, so a batch of facts that fails to
/// commit can be tried again from the state before it.
#[derive(Debug, Clone, Default)]
pub struct Vehicles {
    controllers: OrdMap<RobotId, VehicleController>,
}

impl Vehicles {
    /// The effects of some facts. They are to commit together with the checkpoint that passes them.
    pub fn react(&mut self, inputs: &Inputs, facts: &[Fact]) -> Decision {
        let mut transaction = inputs.begin(None);
        for fact in facts {
            transaction.origin = Origin {
                fact: Some((fact.robot_id.clone(), fact.position)),
                correlation_id: Some(fact.correlation_id.clone()),
            };
            let controller = self.controller_of(&fact.robot_id);
            // A fact that is refused must not keep the next one from being read.
            let _ = controller.react(&mut transaction, inputs, fact);
        }
        transaction.finish()
    }

    /// What follows from the time that has passed, and from where robots are. Each decision commits
    /// independently.
    pub fn tick(&mut self, inputs: &Inputs) -> Vec<Decision> {
        self.forget_retired_robots(inputs);

        let mut decisions = Vec::new();
        for robot in inputs.fleet.all::<Robot>() {
            let controller = self.controller_of(&robot.robot_id);
            decisions.extend(controller.tick(inputs, robot));
        }
        decisions
    }

    fn controller_of(&mut self, robot: &RobotId) -> &mut VehicleController {
        self.controllers.entry(robot.clone()).or_default()
    }

    fn forget_retired_robots(&mut self, inputs: &Inputs) {
        let retired: Vec<RobotId> = self
            .controllers
            .keys()
            .filter(|id| inputs.fleet.get::<Robot>(id).is_none())
            .cloned()
            .collect();
        for id in retired {
            self.controllers.remove(&id);
        }
    }
}

#[derive(Debug, Clone, Default)]
struct VehicleController {
    arrival_checks: ArrivalChecks,
    reminders: Reminders,
    anchors: AnchorDelivery,
    orders: OrderMemory,
    /// When the robot's time of arrival was last estimated.
    estimated_at: Option<DateTime>,
}

impl VehicleController {
    fn tick(&mut self, inputs: &Inputs, robot: &Robot) -> Option<Decision> {
        if inputs.abilities(robot).grants == GrantTerm::Permanent {
            return self.tick_with_orders(inputs, robot);
        }
        if !robot.connected {
            return connection::mark_online_if_heard(inputs, robot);
        }

        if let Some(decision) = self.anchors.tick(inputs, robot) {
            return Some(decision);
        }

        let task = inputs.fleet.last_task_of(&robot.robot_id)?;
        inputs.decide(|transaction| {
            self.arrival_checks.settle(transaction, inputs, robot)?;
            self.reminders.remind(transaction, inputs, robot, task)?;
            if task.is_active() {
                self.navigate(transaction, inputs, robot, task)?;
            }
            Ok(())
        })
    }
}
