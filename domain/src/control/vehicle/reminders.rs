//! Says again what a robot shows no sign of having heard: an assignment, a pause, a resumption or a cancellation.

use chrono::TimeDelta;

use crate::{
    DateTime, Refusal, TaskId,
    control::{Inputs, Transaction},
    robot::{Robot, RobotCommand},
    task::{Task, TaskAction, TaskStatus},
};

/// An assignment is repeated this often within the time that the robot has to take it up.
const ASSIGNMENT_REMINDERS: i32 = 2;
const CONTROL_REMINDERS: i32 = 5;
/// Longer than a robot takes to brake.
const CONTROL_INTERVAL: TimeDelta = TimeDelta::seconds(2);

/// The robot's last task, as it stood at the last tick. A robot that comes back online is reminded afresh.
#[derive(Debug, Clone, PartialEq)]
struct Subject {
    task_id: TaskId,
    status: TaskStatus,
    online_since: DateTime,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Reminders {
    subject: Option<Subject>,
    /// Since the subject last changed.
    sent: i32,
    last_said_at: Option<DateTime>,
}

impl Reminders {
    pub(super) fn remind(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
    ) -> Result<(), Refusal> {
        self.follow(robot, task);
        let is_moving = inputs.condition(robot).is_moving();
        let action = match task.status {
            TaskStatus::Assigned if !task.awaits_resumption() => {
                let interval = inputs.settings.task_pickup_timeout / (ASSIGNMENT_REMINDERS + 1);
                let is_due = self.is_due(inputs.now, interval, ASSIGNMENT_REMINDERS);
                return if is_due {
                    transaction.send_assignment(task)
                } else {
                    Ok(())
                };
            }
            TaskStatus::Assigned | TaskStatus::Running
                if task.awaits_resumption() && !is_moving =>
            {
                TaskAction::Resume
            }
            TaskStatus::Paused if is_moving => TaskAction::Pause,
            TaskStatus::Canceled | TaskStatus::Failed
                if is_moving && has_just_ended(task, inputs.now) =>
            {
                TaskAction::Cancel
            }
            TaskStatus::Queued
            | TaskStatus::Assigned
            | TaskStatus::Running
            | TaskStatus::Paused
            | TaskStatus::Completed
            | TaskStatus::Failed
            | TaskStatus::Canceled => return Ok(()),
        };
        if self.is_due(inputs.now, CONTROL_INTERVAL, CONTROL_REMINDERS) {
            transaction.tell_robot_of(task, &RobotCommand::ControlTask(task.task_id, action))?;
        }
        Ok(())
    }

    fn follow(&mut self, robot: &Robot, task: &Task) {
        let subject = Some(Subject {
            task_id: task.task_id,
            status: task.status,
            online_since: robot.since,
        });
        if self.subject == subject {
            return;
        }
        self.subject = subject;
        self.sent = 0;
        self.last_said_at = Some(task.updated_at);
    }

    fn is_due(&mut self, now: DateTime, interval: TimeDelta, at_most: i32) -> bool {
        if self.sent >= at_most || self.last_said_at.is_some_and(|at| now - at < interval) {
            return false;
        }
        self.sent += 1;
        self.last_said_at = Some(now);
        true
    }
}

/// Later on, a robot that moves is more likely driven by hand than still on its task.
fn has_just_ended(task: &Task, now: DateTime) -> bool {
    task.finished_at
        .is_some_and(|at| now - at <= CONTROL_INTERVAL * (CONTROL_REMINDERS + 1))
}
