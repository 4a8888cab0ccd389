//! The deadlines of robots, replays and tasks.

use chrono::TimeDelta;

use super::progress::Progress;
use crate::{
    DateTime, Reason,
    control::{Decision, Inputs},
    replay::{self, ReplaySession},
    robot::{self, Robot, Service},
    task::{Task, TaskStatus},
};

/// How long a robot that may have lost its task has to mention it.
const TIME_TO_CONFIRM: TimeDelta = TimeDelta::seconds(35);
/// A simulated robot would do so at once.
const TIME_TO_CONFIRM_IN_SIMULATION: TimeDelta = TimeDelta::seconds(3);
const EXPIRIES_PER_TICK: usize = 200;

/// A timeout as reasons state it, such as "30 s".
pub(super) fn format_timeout(timeout: TimeDelta) -> String {
    format!("{} s", timeout.as_seconds_f64())
}

pub(super) fn mark_silent_robots_offline(inputs: &Inputs) -> Vec<Decision> {
    let mut decisions = Vec::new();
    for robot in inputs.fleet.all::<Robot>().filter(|robot| robot.connected) {
        let observation = inputs.observation(robot);
        let silent_since = observation.heard_at.unwrap_or(robot.since);
        let limit = inputs.abilities(robot).usual_silence + inputs.settings.robot_timeout;
        if !observation.has_left() && !inputs.has_outlasted(silent_since, limit) {
            continue;
        }

        let mut last_state = observation.state.clone();
        last_state.at = last_state.at.max(observation.heard_at);
        let command = robot::Command::GoOffline(last_state);
        decisions.extend(inputs.execute::<Robot>(&robot.robot_id, command));
    }
    decisions
}

/// Completes the replays that have played to their end.
pub(super) fn complete_replays(inputs: &Inputs) -> Vec<Decision> {
    let mut decisions = Vec::new();
    for session in inputs.fleet.all::<ReplaySession>() {
        if session.cursor_at(inputs.now) == session.to_time {
            let id = &session.replay_session_id;
            decisions.extend(inputs.execute::<ReplaySession>(id, replay::Command::Complete));
        }
    }
    decisions
}

/// Fails the tasks that have outlived the task lifetime, which counts from `notBefore` if they
/// have one.
pub(super) fn expire_tasks(inputs: &Inputs) -> Vec<Decision> {
    let lifetime = inputs.settings.task_lifetime;
    let mut decisions = Vec::new();
    let is_too_old = |since: DateTime| inputs.now - since > lifetime;
    // Ids rise with time, so after the first young task all are younger still.
    let old_tasks = inputs
        .fleet
        .all::<Task>()
        .take_while(|task| is_too_old(task.created_at));
    let expired =
        old_tasks.filter(|task| !task.is_held() && task.terms.not_before.is_none_or(is_too_old));
    for task in expired.take(EXPIRIES_PER_TICK) {
        let message = format!("it did not end within {}", format_timeout(lifetime));
        decisions.extend(inputs.fail_task(task, Reason::new("task_expired", message)));
    }
    decisions
}

/// Why a robot can't go on with any work, if it can't.
pub(in crate::control) fn reason_robot_is_gone(inputs: &Inputs, robot: &Robot) -> Option<Reason> {
    reason_robot_is_withdrawn(robot).or_else(|| reason_robot_is_lost(inputs, robot))
}

fn reason_robot_is_withdrawn(robot: &Robot) -> Option<Reason> {
    if robot.service == Service::OutOfService {
        let message = "its robot was taken out of service";
        return Some(Reason::new("robot_out_of_service", message));
    }
    if robot.is_off_floor {
        let message = "its robot was taken off the floor";
        return Some(Reason::new("robot_removed", message));
    }
    None
}

fn reason_robot_is_lost(inputs: &Inputs, robot: &Robot) -> Option<Reason> {
    let timeout = inputs.settings.robot_lost_timeout;
    if robot.connected || !inputs.has_outlasted(robot.since, timeout) {
        return None;
    }
    let message = format!("the robot has been offline for {}", format_timeout(timeout));
    Some(Reason::new("robot_lost", message))
}

/// Why an active task must end now, if it must.
pub(super) fn reason_to_fail(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    progress: &Progress,
) -> Option<Reason> {
    let settings = &inputs.settings;
    if let Some(reason) = reason_robot_is_withdrawn(robot) {
        return Some(reason);
    }
    if task.is_held() {
        return None;
    }
    if is_pickup_overdue(inputs, task) {
        let timeout = format_timeout(settings.task_pickup_timeout);
        let message = format!("the robot did not take it up within {timeout}");
        return Some(Reason::new("robot_no_response", message));
    }
    if let Some(reason) = reason_robot_is_lost(inputs, robot) {
        return Some(reason);
    }
    if is_confirmation_overdue(inputs, robot, progress) {
        let message = "the robot has restarted or gone idle, and no longer has the task";
        return Some(Reason::new("robot_restarted", message));
    }
    if has_stalled(inputs, task, progress) {
        let timeout = format_timeout(settings.task_stall_timeout);
        let message = format!("the robot made no progress for {timeout}");
        return Some(Reason::new("task_stalled", message));
    }
    None
}

fn is_pickup_overdue(inputs: &Inputs, task: &Task) -> bool {
    let Some(assigned_at) = task.assigned_at else {
        return false;
    };
    task.started_at.is_none()
        && inputs.has_outlasted(assigned_at, inputs.settings.task_pickup_timeout)
}

/// Whether a robot that may have lost its task has for too long neither mentioned it nor moved.
fn is_confirmation_overdue(inputs: &Inputs, robot: &Robot, progress: &Progress) -> bool {
    let Some(unconfirmed_since) = progress.unconfirmed_since else {
        return false;
    };
    let limit = match robot.simulation {
        Some(_) => TIME_TO_CONFIRM_IN_SIMULATION,
        None => TIME_TO_CONFIRM,
    };
    inputs.has_outlasted(unconfirmed_since.max(progress.made_at), limit)
}

fn has_stalled(inputs: &Inputs, task: &Task, progress: &Progress) -> bool {
    let limit = inputs.settings.task_stall_timeout;
    if task.status != TaskStatus::Running || !progress.has_stood_for(inputs, limit) {
        return false;
    }

    // A mission's own waits don't count as a stall.
    let action_seconds = match inputs.fleet.plan_of(task) {
        Ok(plan) => plan.action_seconds(),
        Err(_) => 0.0,
    };
    progress.has_stood_for(inputs, limit + TimeDelta::seconds(action_seconds as i64))
}
