//! What follows from the commands of users and controllers.
//!
//! A command that asks for what is already so gives no events, so it is safe to repeat.

use chrono::TimeDelta;

use super::{Event, Task, TaskAction, TaskStatus};
use crate::{DateTime, MapVersionId, Reason, Refusal, RobotId};

/// A smaller change of the ETA is not worth an event.
const MIN_ETA_CHANGE: TimeDelta = TimeDelta::seconds(2);

pub(super) fn pause(task: &Task) -> Result<Vec<Event>, Refusal> {
    match task.status {
        TaskStatus::Assigned | TaskStatus::Running => Ok(vec![Event::TaskPaused {}]),
        TaskStatus::Paused => Ok(Vec::new()),
        TaskStatus::Queued | TaskStatus::Completed | TaskStatus::Failed | TaskStatus::Canceled => {
            Err(wrong_state(task, TaskAction::Pause))
        }
    }
}

pub(super) fn resume(task: &Task) -> Result<Vec<Event>, Refusal> {
    if task.is_held() {
        let detail = "the task is held after a restore, and an Admin must release it";
        return Err(Refusal::conflict("task_held", detail));
    }
    match task.status {
        TaskStatus::Paused => Ok(vec![Event::TaskResumed {}]),
        TaskStatus::Assigned | TaskStatus::Running => Ok(Vec::new()),
        TaskStatus::Queued | TaskStatus::Completed | TaskStatus::Failed | TaskStatus::Canceled => {
            Err(wrong_state(task, TaskAction::Resume))
        }
    }
}

pub(super) fn cancel(task: &Task) -> Result<Vec<Event>, Refusal> {
    match task.status {
        TaskStatus::Queued | TaskStatus::Assigned | TaskStatus::Running | TaskStatus::Paused => {
            Ok(vec![Event::TaskCanceled {}])
        }
        TaskStatus::Canceled => Ok(Vec::new()),
        TaskStatus::Completed | TaskStatus::Failed => Err(wrong_state(task, TaskAction::Cancel)),
    }
}

pub(super) fn hold(task: &Task) -> Vec<Event> {
    if task.is_held() {
        return Vec::new();
    }
    let mut events = vec![Event::TaskHeld {}];
    if matches!(task.status, TaskStatus::Assigned | TaskStatus::Running) {
        events.push(Event::TaskPaused {});
    }
    events
}

/// A task that a person had paused before the backup stays paused.
pub(super) fn release(task: &Task) -> Vec<Event> {
    let Some(hold) = task.hold else {
        return Vec::new();
    };
    let mut events = Vec::new();
    if task.status == TaskStatus::Paused && !hold.was_paused {
        events.push(Event::TaskResumed {});
    }
    events.push(Event::TaskReleased {});
    events
}

fn wrong_state(task: &Task, action: TaskAction) -> Refusal {
    let detail = format!("can't {action} a task that is {}", task.status);
    Refusal::conflict("wrong_state", detail)
}

pub(super) fn assign(
    task: &Task,
    robot_id: RobotId,
    map_version_id: Option<MapVersionId>,
) -> Vec<Event> {
    if task.status != TaskStatus::Queued {
        return Vec::new();
    }
    vec![Event::TaskAssigned {
        robot_id,
        map_version_id,
    }]
}

pub(super) fn hold_up(task: &Task, reason: Reason) -> Vec<Event> {
    if task.waiting_reason.as_ref() == Some(&reason) {
        return Vec::new();
    }
    vec![Event::TaskHeldUp(reason)]
}

pub(super) fn end_hold_up(task: &Task) -> Vec<Event> {
    if task.waiting_reason.is_none() {
        return Vec::new();
    }
    vec![Event::HoldUpEnded {}]
}

pub(super) fn move_to(task: &Task, map_version_id: MapVersionId) -> Vec<Event> {
    if task.map_version_id == Some(map_version_id) {
        return Vec::new();
    }
    vec![Event::TaskMoved { map_version_id }]
}

pub(super) fn start_charging(task: &Task) -> Vec<Event> {
    if task.charging_since.is_some() {
        return Vec::new();
    }
    vec![Event::ChargingStarted {}]
}

pub(super) fn revise_eta(task: &Task, eta: DateTime) -> Vec<Event> {
    if !is_new_eta(task, eta) {
        return Vec::new();
    }
    vec![Event::EtaRevised { eta }]
}

/// Whether `eta` is the task's first, or far enough from the one that it has to be recorded.
pub(super) fn is_new_eta(task: &Task, eta: DateTime) -> bool {
    task.eta
        .is_none_or(|known| (eta - known).abs() >= MIN_ETA_CHANGE)
}
