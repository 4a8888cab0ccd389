//! Driving and stopping a robot by hand during a teach session.

use retrace_domain::{
    MissionId, Refusal,
    mission::Arguments,
    robot::{Axis, Pose, RobotCommand, TeachMode},
    user::Role,
};
use retrace_workflows::{
    robot::CommandAck,
    teach::{Control, Replay},
};
use serde::Deserialize;
use strum::{EnumString, VariantNames};
use utoipa::ToSchema;

use crate::http::{Call, Reply, Result, Routes};

const DEFAULT_JOG_MS: u32 = 250;

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .post("/teach/sessions/{id}/control", Role::Operator, control)
        .operation("controlTeachSession", "Drive or stop the robot")
        .vital();
}

async fn control(call: Call, mut body: TeachControl) -> Result<Reply<CommandAck>> {
    let expiry = call.optional_body_time("/expiresAt", body.expires_at.as_deref());
    let control = body.take_control()?;
    // A stop is never refused for what comes with it.
    let expires_at = if matches!(control, Control::Stop) {
        expiry.unwrap_or(None)
    } else {
        body.require_no_other_fields()?;
        expiry?
    };

    let teaching = &call.fleet().teaching;
    let ack = teaching
        .control(&call.context, call.id()?, &control, expires_at)
        .await?;
    call.notes().audit.robot_id = Some(ack.robot_id.clone());
    Ok(Reply::new(ack))
}

/// `setMode` takes `mode`. `jog` takes `axis`, `direction`, `speed` and `durationMs`. `goToPose`
/// takes `x`, `y` and `headingRad`. `replayMission` takes `missionId`, `missionVersion` and
/// `arguments`. `requestSnapshot` and `stop` take nothing.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TeachControl {
    action: String,
    mode: Option<TeachMode>,
    axis: Option<Axis>,
    direction: Option<i8>,
    speed: Option<f64>,
    duration_ms: Option<u32>,
    x: Option<f64>,
    y: Option<f64>,
    heading_rad: Option<f64>,
    mission_id: Option<MissionId>,
    mission_version: Option<u32>,
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    arguments: Option<Arguments>,
    /// By the server's clock, which answers show in `Retrace-Time`. Motion is not started after it.
    /// A stop is obeyed however late, and voids all motion that expires no later than it.
    expires_at: Option<String>,
}

#[derive(EnumString, VariantNames)]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
enum Action {
    SetMode,
    Jog,
    GoToPose,
    RequestSnapshot,
    Stop,
    ReplayMission,
}

impl TeachControl {
    /// Takes out the fields that the action uses, so that any that remain are not for it.
    fn take_control(&mut self) -> Result<Control, Refusal> {
        let Ok(action) = self.action.parse() else {
            let detail = format!("expected one of {}", Action::VARIANTS.join(", "));
            return Err(Refusal::invalid("/action", "invalid_value", detail));
        };
        let control = match action {
            Action::SetMode => Control::SetMode(required(self.mode.take(), "mode")?),
            Action::Jog => Control::Drive(RobotCommand::Jog {
                axis: required(self.axis.take(), "axis")?,
                direction: required(self.direction.take(), "direction")?,
                speed: required(self.speed.take(), "speed")?,
                duration_ms: self.duration_ms.take().unwrap_or(DEFAULT_JOG_MS),
            }),
            Action::GoToPose => Control::Drive(RobotCommand::GoToPose(Pose {
                x: required(self.x.take(), "x")?,
                y: required(self.y.take(), "y")?,
                heading_rad: self.heading_rad.take().unwrap_or(0.0),
            })),
            Action::RequestSnapshot => Control::Snapshot,
            Action::Stop => Control::Stop,
            Action::ReplayMission => Control::Replay(Replay {
                mission_id: required(self.mission_id.take(), "missionId")?,
                version: self.mission_version.take(),
                arguments: self.arguments.take().unwrap_or_default(),
            }),
        };
        Ok(control)
    }

    fn require_no_other_fields(&self) -> Result<(), Refusal> {
        refuse_if_given("arguments", self.arguments.as_ref())?;
        refuse_if_given("axis", self.axis)?;
        refuse_if_given("direction", self.direction)?;
        refuse_if_given("durationMs", self.duration_ms)?;
        refuse_if_given("headingRad", self.heading_rad)?;
        refuse_if_given("missionId", self.mission_id)?;
        refuse_if_given("missionVersion", self.mission_version)?;
        refuse_if_given("mode", self.mode)?;
        refuse_if_given("speed", self.speed)?;
        refuse_if_given("x", self.x)?;
        refuse_if_given("y", self.y)
    }
}

fn required<T>(value: Option<T>, field: &str) -> Result<T, Refusal> {
    value.ok_or_else(|| {
        let detail = format!("this action needs `{field}`");
        Refusal::invalid(&format!("/{field}"), "missing_field", detail)
    })
}

fn refuse_if_given<T>(field: &str, value: Option<T>) -> Result<(), Refusal> {
    if value.is_none() {
        return Ok(());
    }
    let pointer = format!("/{field}");
    let detail = format!("this action takes no `{field}`");
    Err(Refusal::invalid(&pointer, "unknown_field", detail))
}
