//! Recording where the robot is, from a state that is known to be fresh.

use std::time::Duration;

use chrono::TimeDelta;
use retrace_domain::{
    Faults, Refusal, TeachSessionId,
    robot::{Reading, Report, Robot, RobotCommand},
    teach::*,
};
use retrace_eventlog::{Fact, FactFilter, now};
use tokio::time::sleep;

use super::recording_robot;
use crate::{
    Context, Error, Fleet, Result, Versioned, duration, new_id, robot::Sent,
    unit_of_work::UnitOfWork,
};

/// A state that is older than this says too little of where the robot is now.
const FRESH: TimeDelta = TimeDelta::seconds(2);
const MAX_SETTLE_MS: f64 = 10_000.0;

impl Fleet {
    /// The robot's state now: asked for where the robot can be asked, else from what it has just reported.
    pub(super) async fn observe(
        &self,
        context: &Context,
        id: TeachSessionId,
    ) -> Result<(Robot, Reading)> {
        let (robot, sent) = context
            .preparatory()
            .run(&self.log, |unit| async move {
                let robot = recording_robot(&unit, id).await?;
                let can_be_asked = retrace_robot_link::adapter_for(&robot)
                    .abilities()
                    .answers_snapshot_requests;
                let sent = if can_be_asked {
                    Some(
                        self.issue(&unit, &robot, &RobotCommand::RequestSnapshot, None)
                            .await?,
                    )
                } else {
                    None
                };
                Ok((robot, sent))
            })
            .await?;
        let answered = match &sent {
            Some(sent) => match self.answer(sent).await?.1 {
                Report::State(reading) => Some(reading),
                _ => None,
            },
            None => None,
        };
        let asked_at = now();
        if answered
            .as_ref()
            .is_none_or(|reading| reading.pose.is_none())
        {
            self.link.settle(duration(FRESH)).await?;
        }
        let mut known = self.views.state(&robot, None).await?;
        let state_at = known
            .mode
            .as_ref()
            .map(|(at, _)| *at)
            .max(known.hoist_mm.as_ref().map(|(at, _)| *at));
        let is_stale = |at: Option<_>| at.is_none_or(|at| asked_at - at > FRESH);
        if answered.is_none() && is_stale(state_at) {
            return Err(Refusal::conflict(
                "state_stale",
                "the robot has reported no state in the last 2 s",
            )
            .into());
        }
        if let Some(reading) = answered {
            // Axes that the answer leaves out are unknown, not as they once were.
            (
                known.hoist_mm,
                known.telescope_mm,
                known.rotate_deg,
                known.grip_mm,
            ) = (None, None, None, None);
            known.observe(known.at.unwrap_or(asked_at).max(asked_at), reading);
        }
        if is_stale(known.pose.map(|(at, _)| at)) {
            return Err(Refusal::conflict(
                "pose_stale",
                "the robot has reported no pose in the last 2 s",
            )
            .into());
        }
        Ok((robot, known.reading()))
    }

    pub async fn record_point(
        &self,
        context: &Context,
        id: TeachSessionId,
        label: Option<&str>,
        command: Option<&str>,
    ) -> Result<Versioned<(TeachPoint, Option<Capture>)>> {
        if let Some(earlier) = context.replay(&self.log).await? {
            return Ok(earlier);
        }
        let (robot, state) = &self.observe(context, id).await?;
        context
            .run(&self.log, |unit| async move {
                let capture = command.map(|correlation_id| Capture {
                    correlation_id: correlation_id.into(),
                    settled_state: state.clone(),
                });
                let record = Command::Record {
                    id: new_id(),
                    label: label.map(str::to_owned),
                    snapshot: state.snapshot(robot.capabilities()),
                    capture,
                };
                let Versioned {
                    value: mut session,
                    sequence,
                } = unit.execute::<TeachSession>(&id, record).await?;
                Ok(Versioned {
                    value: session
                        .points
                        .pop()
                        .ok_or_else(|| Error::Broken("no point was recorded".into()))?,
                    sequence,
                })
            })
            .await
    }

    /// Records the state in which a command leaves the robot, `settle_ms` after its ack.
    pub async fn capture_step(
        &self,
        context: &Context,
        id: TeachSessionId,
        name: &str,
        command: &str,
        settle_ms: u32,
    ) -> Result<Versioned<(TeachPoint, Option<Capture>)>> {
        if let Some(earlier) = context.replay(&self.log).await? {
            return Ok(earlier);
        }
        let mut faults = Faults::default();
        faults.within("/settleMs", f64::from(settle_ms), 0.0..=MAX_SETTLE_MS);
        faults.name("/stepName", name);
        faults.or(())?;
        let robot_id = recording_robot(&UnitOfWork::new(&self.log, context), id)
            .await?
            .robot_id;
        let filter = FactFilter {
            mentioning: vec![command.into()],
            robots: Some(vec![robot_id.to_string()]),
            outgoing: Some(true),
            ..FactFilter::default()
        };
        let mut found = None;
        // A client may send the command and the capture side by side.
        for _ in 0..10 {
            found = self.log.facts(&filter, 1000).await?.pop();
            if found.is_some() {
                break;
            }
            sleep(Duration::from_millis(50)).await;
        }
        let Some(Fact {
            message_id: Some(message_id),
            received_at: at,
            ..
        }) = found
        else {
            return Err(Refusal::invalid(
                "/commandCorrelationId",
                "command_not_found",
                "the session's robot was sent no command with this id",
            )
            .into());
        };
        self.answer(&Sent {
            robot_id,
            message_id,
            correlation_id: command.into(),
            at,
            wants_state: false,
        })
        .await?;
        sleep(Duration::from_millis(settle_ms.into())).await;
        self.record_point(context, id, Some(name), Some(command))
            .await
    }
}
