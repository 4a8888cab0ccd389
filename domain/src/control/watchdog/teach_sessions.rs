//! Fails a teach session whose robot does not answer or whose operator has left, and then gets that
//! robot out of teach mode.

use std::collections::BTreeMap;

use super::deadlines::format_timeout;
use crate::{
    DateTime, Reason, Refusal, TeachSessionId,
    control::{Decision, Inputs, Transaction},
    robot::{Robot, RobotCommand},
    teach::{Ask, Awaited, TeachSession},
};

/// How often a robot that does not answer is told to leave teach mode, each time that it connects.
const MAX_RELEASE_ATTEMPTS: u32 = 3;

/// How often the robot of a failed session has been told again to leave teach mode.
#[derive(Default)]
struct ReleaseAttempts {
    count: u32,
    last_at: Option<DateTime>,
}

#[derive(Default)]
pub(super) struct SessionWatch {
    release_attempts: BTreeMap<TeachSessionId, ReleaseAttempts>,
    /// When the robot of each session last moved. Somebody may be driving it from its own controls.
    moved_at: BTreeMap<TeachSessionId, DateTime>,
}

impl SessionWatch {
    pub(super) fn tick(&mut self, inputs: &Inputs) -> Vec<Decision> {
        self.release_attempts
            .retain(|id, _| inputs.fleet.get::<TeachSession>(id).is_some());
        self.moved_at
            .retain(|id, _| inputs.fleet.get::<TeachSession>(id).is_some());

        let mut decisions = Vec::new();
        for session in inputs.fleet.all::<TeachSession>() {
            decisions.extend(inputs.decide(|transaction| self.check(transaction, inputs, session)));
        }
        decisions
    }

    fn check(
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
        if let Some(awaited) = &session.awaited
            && awaited.ask == Ask::Release
        {
            return self.repeat_release(transaction, inputs, session, robot, awaited);
        }

        if inputs.condition(robot).is_moving() {
            self.moved_at.insert(id, inputs.now);
        }
        match reason_to_fail(inputs, session, robot)
            .or_else(|| self.reason_if_idle(inputs, session))
        {
            Some(reason) => transaction.fail_session(id, reason),
            None => Ok(()),
        }
    }

    fn reason_if_idle(&self, inputs: &Inputs, session: &TeachSession) -> Option<Reason> {
        let timeout = inputs.settings.teach_idle_timeout;
        let touched_by = session.last_touched_at() + inputs.settings.teach_touch_interval();
        let moved_at = self.moved_at.get(&session.teach_session_id);
        let idle_since = moved_at.map_or(touched_by, |&moved_at| moved_at.max(touched_by));
        if !inputs.has_outlasted(idle_since, timeout) {
            return None;
        }
        let message = format!(
            "nobody has touched the session for {}",
            format_timeout(timeout)
        );
        Some(Reason::new("teach_idle", message))
    }

    /// Tells the robot of a failed session again to leave teach mode, if that is due.
    fn repeat_release(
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

        let attempts = self.release_attempts.entry(id).or_insert(ReleaseAttempts {
            count: 0,
            last_at: Some(awaited.since),
        });
        if !robot.connected {
            *attempts = ReleaseAttempts::default();
            return Ok(());
        }
        if inputs.is_too_soon(attempts.last_at, inputs.settings.ack_timeout)
            || attempts.count >= MAX_RELEASE_ATTEMPTS
            || inputs.fleet.active_task_of(&robot.robot_id).is_some()
        {
            return Ok(());
        }
        attempts.count += 1;
        attempts.last_at = Some(inputs.now);

        transaction.correlate_with(&session.correlation_id);
        transaction.rely_on::<TeachSession>(&id)?;
        transaction.tell_again(robot, &RobotCommand::StopTeaching(id), &awaited.message_id)
    }
}

fn reason_to_fail(inputs: &Inputs, session: &TeachSession, robot: &Robot) -> Option<Reason> {
    if !robot.connected {
        return Some(Reason::new("robot_offline", "the robot went offline"));
    }
    let awaited = session.awaited.as_ref()?;
    if !inputs.has_outlasted(awaited.since, inputs.settings.ack_timeout) {
        return None;
    }

    let request = if awaited.ask == Ask::Stop {
        "stop"
    } else {
        "start"
    };
    let timeout = format_timeout(inputs.settings.ack_timeout);
    let message = format!("the robot did not acknowledge the {request} within {timeout}");
    Some(Reason::new("robot_no_response", message))
}
