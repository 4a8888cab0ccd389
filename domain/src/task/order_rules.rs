//! What follows from a task's terms: when it is ready, who may try it next, and what may change.

use super::{AssignmentMode, Event, Stage, Task};
use crate::{DateTime, Refusal, RobotId, Stamp};

/// These failures are not the robot's, so another would fare no better.
const FAILURES_OF_THE_TASK: [&str; 3] = ["task_expired", "map_changed", "imported"];

/// `None` leaves a value as it is.
#[derive(Debug, Clone, Copy)]
pub struct Urgency {
    pub priority: Option<i32>,
    pub deadline_at: Option<Option<DateTime>>,
}

pub(super) fn change_urgency(task: &Task, urgency: Urgency) -> Result<Vec<Event>, Refusal> {
    if !task.is_open() {
        let detail = format!("can't change a task that is {}", task.status);
        return Err(Refusal::conflict("wrong_state", detail));
    }
    let priority = urgency.priority.unwrap_or(task.priority);
    let deadline_at = urgency.deadline_at.unwrap_or(task.deadline_at);
    if priority == task.priority && deadline_at == task.deadline_at {
        return Ok(Vec::new());
    }
    Ok(vec![Event::UrgencyChanged {
        priority,
        deadline_at,
    }])
}

pub(super) fn keep_robot(task: &Task, robot_id: Option<RobotId>) -> Vec<Event> {
    if !task.is_deferred || task.robot_id == robot_id {
        return Vec::new();
    }
    vec![Event::RobotKept { robot_id }]
}

pub(super) fn make_ready(task: &Task) -> Vec<Event> {
    if !task.is_deferred {
        return Vec::new();
    }
    vec![Event::TaskReady {}]
}

/// Adds what follows from the events for the task as an order: a failure may become another
/// attempt, and progress may show that the load has been picked.
pub(super) fn follow_up(task: &Task, events: Vec<Event>, now: DateTime) -> Vec<Event> {
    if task.part_of.is_some() || events.is_empty() {
        return events;
    }
    let awaits_pick = task.picks() && task.picked_at.is_none();
    let mut has_picked = false;
    let mut followed_up = Vec::new();
    for event in events {
        let shows_pick = awaits_pick && !has_picked && shows_load_on_robot(task, &event, now);
        if shows_pick {
            has_picked = true;
            followed_up.push(Event::TaskPicked {});
        }
        followed_up.push(match event {
            Event::TaskFailed(reason) if may_try_again(task, &reason.code) => {
                Event::TaskRequeued(reason)
            }
            other => other,
        });
    }
    followed_up
}

fn shows_load_on_robot(task: &Task, event: &Event, now: DateTime) -> bool {
    let mut after = task.clone();
    after.apply(event.clone(), Stamp { at: now, by: None });
    after.stage() == Stage::Carrying
}

fn may_try_again(task: &Task, failure_code: &str) -> bool {
    let has_attempts_left = task.attempt() < task.terms.max_attempts.unwrap_or(1);
    has_attempts_left
        && task.is_active()
        && task.assignment_mode == AssignmentMode::Auto
        && task.stage() == Stage::BeforePick
        && !FAILURES_OF_THE_TASK.contains(&failure_code)
}
