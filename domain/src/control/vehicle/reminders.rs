//! Repeats what a robot shows no sign of having heard: an assignment, a pause, a resumption or a
//! cancellation.

use chrono::TimeDelta;

use crate::{
    DateTime, Refusal, TaskId,
    control::{Inputs, Transaction},
    robot::{Robot, RobotCommand},
    task::{Task, TaskAction, TaskStatus},
};

/// An assignment is repeated this often within the time that the robot has to take it up.
const ASSIGNMENT_REMINDERS: i32 = 2;
/// A pause, a resumption or a cancellation is repeated this often.
const CONTROL_REMINDERS: i32 = 5;
/// The time between those, which is longer than a robot takes to brake.
const CONTROL_INTERVAL: TimeDelta = TimeDelta::seconds(2);

/// What reminders are about. When any of it changes, they are counted afresh.
#[derive(Debug, Clone, PartialEq)]
struct Subject {
    task_id: TaskId,
    status: TaskStatus,
    online_since: DateTime,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Reminders {
    /// As of the last tick.
    subject: Option<Subject>,
    /// How many have been sent about that.
    sent: i32,
    last_sent_at: Option<DateTime>,
}

impl Reminders {
    /// `task` is the robot's last, and may have ended.
    pub(super) fn remind(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        robot: &Robot,
        task: &Task,
    ) -> Result<(), Refusal> {
        self.reset_if_subject_changed(robot, task);

        if task.status == TaskStatus::Assigned && !task.awaits_resumption() {
            let interval = inputs.settings.task_pickup_timeout / (ASSIGNMENT_REMINDERS + 1);
            if self.is_due(inputs, interval, ASSIGNMENT_REMINDERS) {
                self.count_one(inputs.now);
                transaction.send_assignment(task)?;
            }
        } else if let Some(action) = unheeded_action(inputs, robot, task)
            && self.is_due(inputs, CONTROL_INTERVAL, CONTROL_REMINDERS)
        {
            self.count_one(inputs.now);
            transaction.tell_robot_of(task, &RobotCommand::ControlTask(task.task_id, action))?;
        }
        Ok(())
    }

    fn reset_if_subject_changed(&mut self, robot: &Robot, task: &Task) {
        let subject = Subject {
            task_id: task.task_id,
            status: task.status,
            online_since: robot.since,
        };
        if self.subject.as_ref() != Some(&subject) {
            self.subject = Some(subject);
            self.sent = 0;
            self.last_sent_at = Some(task.updated_at);
        }
    }

    fn is_due(&self, inputs: &Inputs, interval: TimeDelta, limit: i32) -> bool {
        self.sent < limit && !inputs.is_too_soon(self.last_sent_at, interval)
    }

    fn count_one(&mut self, now: DateTime) {
        self.sent += 1;
        self.last_sent_at = Some(now);
    }
}

/// The action that the robot seems to have missed, going by whether it moves.
fn unheeded_action(inputs: &Inputs, robot: &Robot, task: &Task) -> Option<TaskAction> {
    let is_moving = inputs.condition(robot).is_moving();
    match task.status {
        TaskStatus::Assigned | TaskStatus::Running => {
            (!is_moving && task.awaits_resumption()).then_some(TaskAction::Resume)
        }
        TaskStatus::Paused => is_moving.then_some(TaskAction::Pause),
        TaskStatus::Canceled | TaskStatus::Failed => {
            (is_moving && has_just_ended(task, inputs.now)).then_some(TaskAction::Cancel)
        }
        TaskStatus::Queued | TaskStatus::Completed => None,
    }
}

/// Later on, a robot that moves is more likely driven by hand than still on its task.
fn has_just_ended(task: &Task, now: DateTime) -> bool {
    let time_for_reminders = CONTROL_INTERVAL * (CONTROL_REMINDERS + 1);
    task.finished_at
        .is_some_and(|at| now - at <= time_for_reminders)
}

/// Tells the robot again to stop, if its task is paused, canceled or has failed.
pub(super) fn repeat_pause_or_cancel(
    transaction: &mut Transaction,
    task: &Task,
) -> Result<(), Refusal> {
    let action = match task.status {
        TaskStatus::Canceled | TaskStatus::Failed => TaskAction::Cancel,
        TaskStatus::Paused => TaskAction::Pause,
        TaskStatus::Queued | TaskStatus::Assigned | TaskStatus::Running | TaskStatus::Completed => {
            return Ok(());
        }
    };
    transaction.tell_robot_of(task, &RobotCommand::ControlTask(task.task_id, action))
}
