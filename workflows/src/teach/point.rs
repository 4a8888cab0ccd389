//! Recording where the robot is as a point of the session, now or once it has carried out a
//! command.

use std::time::Duration;

use retrace_domain::{
    Faults, Refusal, RobotId, TeachPointId, TeachSessionId,
    teach::{Capture, Command, TeachPoint, TeachSession},
};
use retrace_eventlog::{Fact, FactFilter};
use tokio::time::sleep;

use super::{Teaching, observe::Observation, recording_robot};
use crate::{Context, Error, Result, Versioned, command::UnitOfWork, new_id, robot::SentCommand};

const MAX_SETTLE_MS: f64 = 10_000.0;
/// How often, and how far apart, the log is searched for the command that a capture names.
const SEARCH_ATTEMPTS: u32 = 10;
const SEARCH_INTERVAL: Duration = Duration::from_millis(50);
/// The most messages under one correlation id that a search reads.
const MAX_MESSAGES: usize = 1000;

/// Asks for the state in which a command leaves the robot.
pub struct StepCapture {
    pub step_name: String,
    pub command_correlation_id: String,
    /// How long after the command's ack the state is taken.
    pub settle_ms: u32,
}

impl StepCapture {
    fn check(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        faults.check_range("/settleMs", f64::from(self.settle_ms), 0.0..=MAX_SETTLE_MS);
        faults.check_name("/stepName", &self.step_name);
        faults.require_none()
    }
}

/// A recorded point as receipts store it, with the sequence of its session.
type StoredPoint = Versioned<(TeachPoint, Option<Capture>)>;

/// What a request says of the point that it records.
#[derive(Clone, Copy)]
struct PointRequest<'a> {
    session_id: TeachSessionId,
    label: Option<&'a str>,
    /// Of the command that brought the robot there, if the point is a captured step.
    command_correlation_id: Option<&'a str>,
}

impl Teaching {
    /// The sequence in the result is the session's.
    pub async fn record_point(
        &self,
        context: &Context,
        id: TeachSessionId,
        label: Option<&str>,
    ) -> Result<Versioned<TeachPoint>> {
        let request = PointRequest {
            session_id: id,
            label,
            command_correlation_id: None,
        };
        self.observe_and_record(context, request).await
    }

    /// Waits for the ack of a command, lets the robot settle, and records a point.
    pub async fn capture_step(
        &self,
        context: &Context,
        id: TeachSessionId,
        capture: &StepCapture,
    ) -> Result<Versioned<TeachPoint>> {
        if let Some(earlier) = context.earlier_result(&self.log).await? {
            return Ok(without_capture(earlier));
        }
        capture.check()?;

        let unit = UnitOfWork::new(&self.log, context);
        let robot_id = recording_robot(&unit, id).await?.robot_id;
        let correlation_id = capture.command_correlation_id.as_str();
        let command = self.find_command(robot_id, correlation_id).await?;
        self.messenger.wait_for_answer(&command).await?;
        sleep(Duration::from_millis(capture.settle_ms.into())).await;

        let request = PointRequest {
            session_id: id,
            label: Some(&capture.step_name),
            command_correlation_id: Some(correlation_id),
        };
        self.observe_and_record(context, request).await
    }

    pub async fn rename_point(
        &self,
        context: &Context,
        id: TeachSessionId,
        point_id: TeachPointId,
        label: Option<&str>,
    ) -> Result<Versioned<TeachSession>> {
        let rename = || Command::RenamePoint {
            id: point_id,
            label: label.map(str::to_owned),
        };
        self.edit_points(context, id, &rename).await
    }

    /// Puts the robot's state now in place of the one that a point has.
    pub async fn record_point_again(
        &self,
        context: &Context,
        id: TeachSessionId,
        point_id: TeachPointId,
    ) -> Result<Versioned<TeachSession>> {
        if let Some(earlier) = context.earlier_result(&self.log).await? {
            return Ok(earlier);
        }
        let Observation { robot, state } = self.observe(context, id).await?;
        let record_again = || Command::RecordAgain {
            id: point_id,
            state: state.clone(),
            snapshot: state.snapshot_of(&robot),
        };
        self.edit_points(context, id, &record_again).await
    }

    pub async fn remove_point(
        &self,
        context: &Context,
        id: TeachSessionId,
        point_id: TeachPointId,
    ) -> Result<Versioned<TeachSession>> {
        self.edit_points(context, id, &|| Command::RemovePoint(point_id))
            .await
    }

    async fn edit_points(
        &self,
        context: &Context,
        id: TeachSessionId,
        command: &(dyn Fn() -> Command + Sync),
    ) -> Result<Versioned<TeachSession>> {
        context
            .run(&self.log, |unit| async move {
                unit.get::<TeachSession>(&id)
                    .await?
                    .require_owner(context.user)?;
                unit.execute(&id, command()).await
            })
            .await
    }

    async fn observe_and_record(
        &self,
        context: &Context,
        request: PointRequest<'_>,
    ) -> Result<Versioned<TeachPoint>> {
        // A retry must not ask the robot again.
        if let Some(earlier) = context.earlier_result(&self.log).await? {
            return Ok(without_capture(earlier));
        }

        let observation = self.observe(context, request.session_id).await?;
        let stored = context
            .run(&self.log, |unit| record(unit, request, &observation))
            .await?;
        Ok(without_capture(stored))
    }

    async fn find_command(&self, robot_id: RobotId, correlation_id: &str) -> Result<SentCommand> {
        let message = self.find_message(&robot_id, correlation_id).await?;
        let Some(Fact {
            message_id: Some(message_id),
            received_at,
            ..
        }) = message
        else {
            let detail = "the session's robot was sent no command with this id";
            let refusal = Refusal::invalid("/commandCorrelationId", "command_not_found", detail);
            return Err(refusal.into());
        };

        Ok(SentCommand {
            robot_id,
            message_id,
            correlation_id: correlation_id.into(),
            at: received_at,
            wants_state: false,
            is_answered_in_state: false,
        })
    }

    /// The last message to a robot that mentions an id. A client may send the command and the
    /// capture side by side, so this waits a moment for it.
    async fn find_message(&self, robot_id: &RobotId, correlation_id: &str) -> Result<Option<Fact>> {
        let filter = FactFilter {
            mentioning: vec![correlation_id.into()],
            robots: Some(vec![robot_id.to_string()]),
            outgoing: Some(true),
            ..FactFilter::default()
        };
        for _ in 0..SEARCH_ATTEMPTS {
            let mut messages = self.log.facts(&filter, MAX_MESSAGES).await?;
            if let Some(last) = messages.pop() {
                return Ok(Some(last));
            }
            sleep(SEARCH_INTERVAL).await;
        }
        Ok(None)
    }
}

async fn record(
    unit: UnitOfWork,
    request: PointRequest<'_>,
    observation: &Observation,
) -> Result<StoredPoint> {
    let Observation { robot, state } = observation;
    let capture = request
        .command_correlation_id
        .map(|correlation_id| Capture {
            correlation_id: correlation_id.into(),
            settled_state: state.clone(),
        });
    let command = Command::Record {
        id: new_id(),
        label: request.label.map(str::to_owned),
        snapshot: state.snapshot_of(robot),
        capture,
    };
    let mut session = unit
        .execute::<TeachSession>(&request.session_id, command)
        .await?;

    let Some(recorded) = session.value.points.pop() else {
        return Err(Error::Broken("no point was recorded".into()));
    };
    Ok(Versioned {
        value: recorded,
        sequence: session.sequence,
    })
}

fn without_capture(stored: StoredPoint) -> Versioned<TeachPoint> {
    let (point, _capture) = stored.value;
    Versioned {
        value: point,
        sequence: stored.sequence,
    }
}
