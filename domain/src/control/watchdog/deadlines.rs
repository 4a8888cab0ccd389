//! The end of every wait. Only silence that we would have heard counts against a robot.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::progress::Progress;
use crate::{
    DateTime, Reason, Refusal, TeachSessionId,
    control::{Decision, Inputs, Transaction},
    replay::{self, ReplaySession},
    robot::{self, Robot, RobotCommand, Service},
    task::{Task, TaskStatus},
    teach::{Ask, Awaited, TeachSession},
};

/// How long a robot that may have lost its task has to mention it. A simulated one would do so at once.
const TIME_TO_CONFIRM: TimeDelta = TimeDelta::seconds(35);
const TIME_TO_CONFIRM_IN_SIMULATION: TimeDelta = TimeDelta::seconds(3);
/// How often a robot that is online and silent is told to leave teach mode, each time that it connects.
const RELEASE_ATTEMPTS: u32 = 3;
const EXPIRIES_PER_TICK: usize = 200;

fn in_words(span: TimeDelta) -> String {
    format!("{} s", span.as_seconds_f64())
}

pub(super) fn mark_silent_robots_offline(inputs: &Inputs) -> Vec<Decision> {
    let mut decisions = Vec::new();
    for robot in inputs.fleet.all::<Robot>().filter(|robot| robot.connected) {
        let observation = inputs.observation(robot);
        if !inputs.has_outlasted(
            observation.heard_at.unwrap_or(robot.since),
            inputs.settings.robot_timeout,
        ) {
            continue;
        }
        let mut last_state = observation.state.clone();
        last_state.at = last_state.at.max(observation.heard_at);
        let go_offline = robot::Command::GoOffline(last_state);
        decisions.extend(inputs.decide(|transaction| {
            transaction
                .execute::<Robot>(&robot.robot_id, go_offline)
                .map(drop)
        }));
    }
    decisions
}

pub(super) fn complete_replays(inputs: &Inputs) -> Vec<Decision> {
    let ended = inputs
        .fleet
        .all::<ReplaySession>()
        .filter(|replay| replay.cursor_at(inputs.now) == replay.to_time);
    let complete = |replay: &ReplaySession| {
        let id = replay.replay_session_id;
        inputs.decide(|transaction| {
            transaction
                .execute::<ReplaySession>(&id, replay::Command::Complete)
                .map(drop)
        })
    };
    ended.filter_map(complete).collect()
}

/// Ids rise with time, so the tasks that are too old come first.
pub(super) fn expire_tasks(inputs: &Inputs) -> Vec<Decision> {
    let lifetime = inputs.settings.task_lifetime;
    let too_old = inputs
        .fleet
        .all::<Task>()
        .take_while(|task| inputs.now - task.created_at > lifetime);
    let expire = |task: &Task| {
        let reason = Reason::new(
            "task_expired",
            format!("it did not end within {}", in_words(lifetime)),
        );
        inputs.decide(|transaction| transaction.fail_task(task.task_id, reason))
    };
    too_old.take(EXPIRIES_PER_TICK).filter_map(expire).collect()
}

/// Why a task that a robot has must end now.
pub(super) fn overdue(
    inputs: &Inputs,
    robot: &Robot,
    task: &Task,
    progress: &Progress,
) -> Option<Reason> {
    if robot.service == Service::OutOfService {
        return Some(Reason::new(
            "robot_out_of_service",
            "its robot was taken out of service",
        ));
    }
    if robot.is_off_floor {
        return Some(Reason::new(
            "robot_removed",
            "its robot was taken off the floor",
        ));
    }
    let settings = &inputs.settings;
    let not_taken_up_since = task.assigned_at.filter(|_| task.started_at.is_none());
    if not_taken_up_since
        .is_some_and(|since| inputs.has_outlasted(since, settings.task_pickup_timeout))
    {
        let message = format!(
            "the robot did not take it up within {}",
            in_words(settings.task_pickup_timeout)
        );
        return Some(Reason::new("robot_no_response", message));
    }
    if !robot.connected && inputs.has_outlasted(robot.since, settings.robot_lost_timeout) {
        let message = format!(
            "the robot has been offline for {}",
            in_words(settings.robot_lost_timeout)
        );
        return Some(Reason::new("robot_lost", message));
    }
    let time_to_confirm = if robot.simulation.is_some() {
        TIME_TO_CONFIRM_IN_SIMULATION
    } else {
        TIME_TO_CONFIRM
    };
    if progress
        .doubted_since
        .is_some_and(|since| inputs.has_outlasted(since.max(progress.made_at), time_to_confirm))
    {
        return Some(Reason::new(
            "robot_restarted",
            "the robot has restarted or gone idle, and no longer has the task",
        ));
    }
    if task.status == TaskStatus::Running && has_stalled(inputs, task, progress) {
        let message = format!(
            "the robot made no progress for {}",
            in_words(settings.task_stall_timeout)
        );
        return Some(Reason::new("task_stalled", message));
    }
    None
}

/// A mission's own waits don't count as a stall.
fn has_stalled(inputs: &Inputs, task: &Task, progress: &Progress) -> bool {
    let limit = inputs.settings.task_stall_timeout;
    let action_time = || {
        let seconds = inputs
            .fleet
            .plan_of(task)
            .map_or(0.0, |plan| plan.derived().estimated_action_time_seconds);
        TimeDelta::seconds(seconds as i64)
    };
    progress.has_stood_for(inputs, limit) && progress.has_stood_for(inputs, limit + action_time())
}

struct Reminded {
    count: u32,
    last_at: Option<DateTime>,
}

/// For each failed session, how often its robot has been told to leave teach mode.
#[derive(Default)]
pub(super) struct ReleaseReminders {
    by_session: BTreeMap<TeachSessionId, Reminded>,
}

impl ReleaseReminders {
    pub(super) fn watch_sessions(&mut self, inputs: &Inputs) -> Vec<Decision> {
        self.by_session
            .retain(|id, _| inputs.fleet.get::<TeachSession>(id).is_some());
        let watch = |session| inputs.decide(|transaction| self.watch(transaction, inputs, session));
        inputs
            .fleet
            .all::<TeachSession>()
            .filter_map(watch)
            .collect()
    }

    fn watch(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        session: &TeachSession,
    ) -> Result<(), Refusal> {
        let id = session.teach_session_id;
        // A retired robot is asked nothing more.
        let Some(robot) = inputs.fleet.get::<Robot>(&session.robot_id) else {
            return transaction.confirm_session(id);
        };
        let limit = inputs.settings.ack_timeout;
        match &session.awaited {
            Some(awaited) if awaited.ask == Ask::Release => {
                self.release(transaction, inputs, session, robot, awaited)
            }
            _ if !robot.connected => {
                transaction.fail_session(id, Reason::new("robot_offline", "the robot went offline"))
            }
            Some(awaited) if inputs.has_outlasted(awaited.since, limit) => {
                let what = if awaited.ask == Ask::Stop {
                    "stop"
                } else {
                    "start"
                };
                let message = format!(
                    "the robot did not acknowledge the {what} within {}",
                    in_words(limit)
                );
                transaction.fail_session(id, Reason::new("robot_no_response", message))
            }
            Some(_) | None => Ok(()),
        }
    }

    fn release(
        &mut self,
        transaction: &mut Transaction,
        inputs: &Inputs,
        session: &TeachSession,
        robot: &Robot,
        awaited: &Awaited,
    ) -> Result<(), Refusal> {
        let id = session.teach_session_id;
        let has_been_taught_since = robot
            .last_teaching
            .is_some_and(|span| Some(span.until) > session.finished_at);
        if has_been_taught_since || inputs.fleet.is_in_teach_session(&robot.robot_id) {
            return transaction.confirm_session(id);
        }
        let reminded = self.by_session.entry(id).or_insert(Reminded {
            count: 0,
            last_at: Some(awaited.since),
        });
        if !robot.connected {
            *reminded = Reminded {
                count: 0,
                last_at: None,
            };
            return Ok(());
        }
        let is_due = reminded
            .last_at
            .is_none_or(|at| inputs.now - at >= inputs.settings.ack_timeout);
        if !is_due
            || reminded.count >= RELEASE_ATTEMPTS
            || inputs.fleet.active_task_of(&robot.robot_id).is_some()
        {
            return Ok(());
        }
        *reminded = Reminded {
            count: reminded.count + 1,
            last_at: Some(inputs.now),
        };
        transaction.continuing(&session.correlation_id);
        transaction.rely_on::<TeachSession>(&id)?;
        transaction.tell_again(
            robot,
            &RobotCommand::StopTeaching(id),
            Some(&awaited.message_id),
        )
    }
}
