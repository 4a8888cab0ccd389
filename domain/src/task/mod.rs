//! A task: one piece of work for one robot, from the queue to its end.
//!
//! A task goes from `QUEUED` through `ASSIGNED` and `RUNNING` to `COMPLETED`. It can be paused
//! while a robot has it, and can fail or be canceled at any time before its end. An end is final.
//!
//! This file leads each command to its rule, and `evolution` applies the events. The rules for what
//! a robot reports are in `report`, those of a `run` in `run_rules`, those of its terms in
//! `order_rules`, and the others in `rules`.

mod built_in_plan;
mod events;
mod evolution;
mod order;
mod order_rules;
mod parameters;
mod report;
mod rules;
mod run;
mod run_rules;
mod state;
#[cfg(test)]
mod tests;
mod transport;
mod wait_cause;

pub(crate) use built_in_plan::TransportEnd;
pub use events::{Command, Event, NewTask, TaskAction};
pub use order::{Order, Terms};
pub use order_rules::Urgency;
pub use parameters::{TaskParameters, TaskType};
pub use run::{PartOf, Phase, Run, Signal};
pub use state::{AssignmentMode, CurrentStep, Hold, Resumption, Task, TaskOrigin, TaskStatus};
pub use transport::Stage;
pub use wait_cause::{ROBOT_PAUSED, WaitCause};

use crate::{Audience, Claim, DateTime, Entity, Refusal, Stamp, TaskId};

impl Entity for Task {
    const TYPE: &'static str = "Task";
    const CONFINED: bool = true;
    type Id = TaskId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::TaskCreated(new) = event else {
            return None;
        };
        Some(Self::queued(new, stamp))
    }

    fn decide(&self, command: Command, now: DateTime) -> Result<Vec<Event>, Refusal> {
        let events = match command {
            Command::Control(TaskAction::Pause) => rules::pause(self)?,
            Command::Control(TaskAction::Resume) => rules::resume(self)?,
            Command::Control(TaskAction::Cancel) => rules::cancel(self)?,
            Command::Signal(signal) => run_rules::receive_signal(self, signal)?,
            Command::ChangeUrgency(urgency) => order_rules::change_urgency(self, urgency)?,

            // An end is final. The commands below come from controllers and robots, which may not
            // have heard of it yet, so they are ignored and not refused.
            _ if !self.is_open() => Vec::new(),

            Command::Hold => rules::hold(self),
            Command::Release => rules::release(self),
            Command::Wait(_) | Command::StopWaiting | Command::Assign { .. } if self.is_held() => {
                Vec::new()
            }

            Command::Wait(reason) => rules::hold_up(self, reason),
            Command::StopWaiting => rules::end_hold_up(self),
            Command::MoveTo(map_version_id) => rules::move_to(self, map_version_id),
            Command::StartCharging => rules::start_charging(self),
            Command::Assign {
                robot_id,
                map_version_id,
            } => rules::assign(self, robot_id, map_version_id),
            Command::Route {
                route_id,
                step_id,
                eta,
            } => vec![Event::TaskRouted {
                route_id,
                step_id,
                eta,
            }],
            Command::Estimate(eta) => rules::revise_eta(self, eta),
            Command::Report {
                robot_id,
                update,
                plan,
            } => report::accept(self, &robot_id, update, plan.as_ref(), now),
            Command::KeepRobot(robot_id) => order_rules::keep_robot(self, robot_id),
            Command::MakeReady => order_rules::make_ready(self),
            Command::Fail(reason) => vec![Event::TaskFailed(reason)],
            Command::Follow(stretch) => run_rules::follow(self, &stretch),
            Command::Record(event) => run_rules::record(self, *event),
        };
        Ok(order_rules::follow_up(self, events, now))
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.apply(event, stamp);
    }

    fn id(&self) -> TaskId {
        self.task_id
    }

    fn claims(&self) -> Vec<Claim> {
        let mut claims = Vec::new();
        // A stretch's robot is held by its run.
        if self.is_active() && self.part_of.is_none() {
            claims.extend(self.robot_id.clone().map(Claim::Robot));
        }
        claims.extend(self.terms.external_id.clone().map(Claim::ExternalId));
        claims.extend(self.terms.retry_of.map(Claim::RetryOf));
        claims
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: self.robot_id.as_ref(),
            owner: self.created_by,
        }
    }
}
