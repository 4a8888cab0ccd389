//! Gets a state of a session's robot that is known to be fresh.

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, Refusal, TeachSessionId,
    robot::{Reading, Robot, RobotCommand, RobotState},
};
use retrace_eventlog::now;
use retrace_robot_link::adapter_for;

use super::{Teaching, recording_robot};
use crate::{Context, Error, Result, command::UnitOfWork, robot::SentCommand, to_duration};

/// A state that is older than this says too little of where the robot is now.
const MAX_AGE: TimeDelta = TimeDelta::seconds(2);

pub(super) struct Observation {
    pub(super) robot: Robot,
    pub(super) state: Reading,
}

impl Teaching {
    /// The robot's state now: asked for where the robot can be asked, else from what it has just
    /// reported.
    pub(super) async fn observe(
        &self,
        context: &Context,
        id: TeachSessionId,
    ) -> Result<Observation> {
        let (robot, request) = context
            .without_idempotency()
            .run(&self.log, |unit| self.request_state(unit, id))
            .await?;
        let answer = match &request {
            Some(request) => self.state_in_answer_to(request).await?,
            None => None,
        };
        let observed_at = now();

        // The pose has to come from the robot's reports then, and the latest may not be stored yet.
        let has_pose = answer.as_ref().is_some_and(|answer| answer.pose.is_some());
        if !has_pose {
            self.link.wait_for_ingestion(to_duration(MAX_AGE)).await?;
        }
        let reported = self.views.state(&robot, None).await?;

        let state = fresh_state(reported, answer, observed_at)?;
        Ok(Observation { robot, state })
    }

    /// A vehicle need not answer while a person drives it. Its last pose then has to do.
    async fn state_in_answer_to(&self, request: &SentCommand) -> Result<Option<Reading>> {
        match self.messenger.wait_for_answer(request).await {
            Ok(answer) => Ok(answer.state),
            Err(Error::Refused(_)) if request.is_answered_in_state => Ok(Some(Reading::default())),
            Err(error) => Err(error),
        }
    }

    /// Gives the session's robot, and the request for its state if it answers such requests.
    async fn request_state(
        &self,
        unit: UnitOfWork,
        id: TeachSessionId,
    ) -> Result<(Robot, Option<SentCommand>)> {
        let robot = recording_robot(&unit, id).await?;
        if !adapter_for(&robot).abilities().answers_snapshot_requests {
            return Ok((robot, None));
        }
        let request = self
            .messenger
            .send(&unit, &robot, &RobotCommand::RequestSnapshot, None)
            .await?;
        Ok((robot, Some(request)))
    }
}

/// Lays the robot's answer, if there is one, over what it has reported. It refuses a result that is
/// too old.
fn fresh_state(
    mut state: RobotState,
    answer: Option<Reading>,
    observed_at: DateTime,
) -> Result<Reading, Refusal> {
    let is_fresh = |at: Option<DateTime>| at.is_some_and(|at| observed_at - at <= MAX_AGE);

    if let Some(answer) = answer {
        overlay_answer(&mut state, answer, observed_at);
    } else if !is_fresh(reported_at(&state.mode)) && !is_fresh(reported_at(&state.hoist_mm)) {
        let detail = "the robot has reported no state in the last 2 s";
        return Err(Refusal::conflict("state_stale", detail));
    }

    if !is_fresh(reported_at(&state.pose)) {
        let detail = "the robot has reported no pose in the last 2 s";
        return Err(Refusal::conflict("pose_stale", detail));
    }
    Ok(state.reading())
}

fn overlay_answer(state: &mut RobotState, answer: Reading, observed_at: DateTime) {
    // Axes that the answer leaves out are unknown, not as they once were.
    state.hoist_mm = None;
    state.telescope_mm = None;
    state.rotate_deg = None;
    state.grip_mm = None;

    // The newer value of a field wins, so the answer is dated no earlier than any report.
    let answered_at = state.at.unwrap_or(observed_at).max(observed_at);
    state.observe(answered_at, answer);
}

/// When a field of a robot's state was last reported.
fn reported_at<T>(field: &Option<(DateTime, T)>) -> Option<DateTime> {
    field.as_ref().map(|(at, _value)| *at)
}
