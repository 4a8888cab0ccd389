//! One controller for each robot: what its reports mean for its task, and what it has to be told.
//!
//! All that must survive a restart is in the decisions. A controller remembers only what it would soon find out again.

mod arrival;
mod navigation;
mod reactions;
mod reminders;

use imbl::OrdMap;

use super::{Decision, Inputs, Origin};
use crate::{
    DateTime, MapVersionId, RobotId, TaskId,
    robot::{Report, Robot},
};
use arrival::ArrivalCheck;
use reminders::Reminders;

/// A robot's message, as it is in the log.
#[derive(Debug, Clone)]
pub struct Fact {
    pub position: i64,
    pub robot_id: RobotId,
    pub received_at: DateTime,
    /// What an answer to it has to echo.
    pub correlation_id: String,
    pub report: Report,
}

impl Fact {
    /// The task that it is about. That may have ended, and left the working set.
    pub fn task_id(&self) -> Option<TaskId> {
        match &self.report {
            Report::Task { task_id, .. } => task_id.parse().ok(),
            Report::Identity(..)
            | Report::State(_)
            | Report::Settings(_)
            | Report::Ack { .. }
            | Report::Alarm(_)
            | Report::RouteRequest(_) => None,
        }
    }

    /// A request does, and so does the report of a step, from a robot that can't ask.
    pub fn may_need_a_route(&self) -> bool {
        matches!(self.report, Report::RouteRequest(_) | Report::Task { .. })
    }

    /// The map version that it asks for a route on. No robot need be on that.
    pub fn map_asked_about(&self) -> Option<MapVersionId> {
        let Report::RouteRequest(ask) = &self.report else {
            return None;
        };
        ask.map_version_id
    }
}

#[derive(Debug, Clone, Default)]
struct VehicleController {
    /// Each is settled within seconds, but a robot may end its next task sooner than that.
    arrival_checks: Vec<ArrivalCheck>,
    reminders: Reminders,
    estimated_at: Option<DateTime>,
}

/// A copy costs next to nothing, so a batch of facts that fails to commit can be tried again from the state before it.
#[derive(Debug, Clone, Default)]
pub struct Vehicles {
    controllers: OrdMap<RobotId, VehicleController>,
}

impl Vehicles {
    /// The effects of some facts. They are to commit together with the checkpoint that passes those facts.
    pub fn react(&mut self, inputs: &Inputs, facts: &[Fact]) -> Decision {
        let mut transaction = inputs.begin(None);
        for fact in facts {
            transaction.origin = Origin {
                fact: Some((fact.robot_id.clone(), fact.position)),
                correlation_id: Some(fact.correlation_id.clone()),
            };
            let controller = self.controllers.entry(fact.robot_id.clone()).or_default();
            // Whatever a robot says, the next message is still read.
            let _ = controller.react(&mut transaction, inputs, fact);
        }
        transaction.finish()
    }

    /// What follows from the time that has passed, and from where robots are. Each decision stands by itself.
    pub fn tick(&mut self, inputs: &Inputs) -> Vec<Decision> {
        let gone: Vec<RobotId> = self
            .controllers
            .keys()
            .filter(|id| inputs.fleet.get::<Robot>(id).is_none())
            .cloned()
            .collect();
        for id in gone {
            self.controllers.remove(&id);
        }
        let mut decisions = Vec::new();
        for robot in inputs.fleet.all::<Robot>() {
            let controller = self.controllers.entry(robot.robot_id.clone()).or_default();
            decisions.extend(controller.tick(inputs, robot));
        }
        decisions
    }
}

impl VehicleController {
    fn tick(&mut self, inputs: &Inputs, robot: &Robot) -> Option<Decision> {
        if !robot.connected {
            let heard_at = inputs.observation(robot).heard_at?;
            let is_back =
                robot.identity.is_some() && inputs.now - heard_at < inputs.settings.robot_timeout;
            return is_back.then(|| {
                inputs.decide(|transaction| reactions::welcome(transaction, &robot.robot_id))
            })?;
        }
        let task = inputs.fleet.last_task_of(&robot.robot_id)?;
        inputs.decide(|transaction| {
            self.check_arrival(transaction, inputs, robot)?;
            self.reminders.remind(transaction, inputs, robot, task)?;
            if task.is_active() {
                self.navigate(transaction, inputs, robot, task)
            } else {
                Ok(())
            }
        })
    }
}
