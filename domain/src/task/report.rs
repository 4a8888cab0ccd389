//! What follows from a robot's report on its task.
//!
//! Robots report often, and their reports can come late. So a report becomes an event only if it
//! tells something new, and never takes the task back to an earlier step.

use chrono::TimeDelta;

use super::{CurrentStep, Event, ROBOT_PAUSED, Resumption, Task, TaskStatus, WaitCause, rules};
use crate::{DateTime, Reason, RobotId, mission::Plan, robot::TaskUpdate};

/// Within a step, a smaller change of progress is not worth an event.
const MIN_PROGRESS_CHANGE: f64 = 0.05;
/// Keeps a robot's estimate from overflowing a date.
const MAX_ETA_SECONDS: f64 = 1e7;
/// Below this progress, a reported 1 is taken to mean 1% and not the whole task.
const EARLY_PROGRESS: f64 = 0.5;
const ONE_PERCENT: f64 = 0.01;

/// The events for what `robot_id` says of the task. Only the robot that has the task is heard.
pub(super) fn accept(
    task: &Task,
    robot_id: &RobotId,
    update: TaskUpdate,
    plan: Option<&Plan>,
    now: DateTime,
) -> Vec<Event> {
    if !task.is_active() || task.robot_id.as_ref() != Some(robot_id) {
        return Vec::new();
    }

    let gives_up = matches!(update, TaskUpdate::Failed(_) | TaskUpdate::Canceled);
    let mut events = events_for_update(task, update, plan, now);

    // Even a report with nothing new shows that the robot still has the task.
    if events.is_empty() && task.wait_cause() == Some(WaitCause::TaskUnconfirmed) {
        events.push(Event::HoldUpEnded {});
    }
    if task.started_at.is_none() && !gives_up {
        events.insert(0, Event::TaskStarted {});
    }
    events
}

fn events_for_update(
    task: &Task,
    update: TaskUpdate,
    plan: Option<&Plan>,
    now: DateTime,
) -> Vec<Event> {
    match update {
        TaskUpdate::Running {
            step_id,
            progress,
            eta_seconds,
        } => {
            let report = ProgressReport {
                step: find_step(plan, step_id),
                progress,
                eta: eta_seconds.map(|seconds| eta_after(seconds, now)),
            };
            record_progress(task, report)
        }
        TaskUpdate::Paused if task.status == TaskStatus::Paused => Vec::new(),
        TaskUpdate::Paused => {
            rules::hold_up(task, Reason::new(ROBOT_PAUSED, "the robot has paused"))
        }
        TaskUpdate::Delayed(reason) => rules::hold_up(task, reason),
        TaskUpdate::Failed(reason) => vec![Event::TaskFailed(reason)],
        TaskUpdate::Canceled => vec![Event::TaskCanceled {}],
        TaskUpdate::Done => vec![Event::TaskCompleted {}],
    }
}

/// What a running robot has said. It may leave out any part.
struct ProgressReport {
    step: Option<ReportedStep>,
    /// As the robot gave it: a share or a percentage.
    progress: Option<f64>,
    eta: Option<DateTime>,
}

/// A step that a robot has named, and that its plan has.
struct ReportedStep {
    step: CurrentStep,
    /// The share of the plan's steps that come before it.
    share_before: f64,
}

fn find_step(plan: Option<&Plan>, step_id: Option<String>) -> Option<ReportedStep> {
    let steps = &plan?.steps;
    let step_id = step_id?;
    let index = steps.iter().position(|flat| flat.step.step_id == step_id)?;

    Some(ReportedStep {
        step: CurrentStep {
            step_id,
            index,
            path: steps[index].path.clone(),
        },
        share_before: index as f64 / steps.len() as f64,
    })
}

fn eta_after(seconds: f64, now: DateTime) -> DateTime {
    let milliseconds = seconds.clamp(0.0, MAX_ETA_SECONDS) * 1000.0;
    now + TimeDelta::milliseconds(milliseconds as i64)
}

fn record_progress(task: &Task, report: ProgressReport) -> Vec<Event> {
    let share_by_step = report.step.as_ref().map_or(0.0, |step| step.share_before);
    let step = report.step.map(|reported| reported.step);
    let is_later_step = match (&step, &task.current_step) {
        // The report is older than one that has been recorded.
        (Some(reported), Some(current)) if reported.index < current.index => return Vec::new(),
        (Some(reported), Some(current)) => reported.index > current.index,
        (Some(_), None) => true,
        (None, _) => false,
    };

    let progress = match report.progress {
        Some(reported) => progress_as_share(reported, task.progress),
        None => share_by_step.max(task.progress),
    };

    let is_news = is_later_step
        || (progress - task.progress).abs() >= MIN_PROGRESS_CHANGE
        || report.eta.is_some_and(|eta| rules::is_new_eta(task, eta))
        || task.is_held_up_by_its_robot()
        || task.resumption != Resumption::Settled;
    if !is_news {
        return Vec::new();
    }
    vec![Event::TaskProgressed {
        step,
        progress,
        eta: report.eta,
    }]
}

/// Progress is a share, but some robots report a percentage. A value over 1 is one for sure, and
/// corrects what was misread before. A bare 1 early in a task is one too.
fn progress_as_share(reported: f64, so_far: f64) -> f64 {
    if reported > 1.0 {
        (reported / 100.0).min(1.0)
    } else if reported == 1.0 && so_far < EARLY_PROGRESS {
        so_far.max(ONE_PERCENT)
    } else {
        reported.max(so_far)
    }
}
