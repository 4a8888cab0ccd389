//! Manual commands. Each is answered with the robot's ack.
//!
//! Besides its own fields, each request may repeat the robot's id, and bring a correlation id and
//! the client's time.

use retrace_domain::{
    DateTime, Faults, Refusal, RobotId, TeachSessionId,
    robot::{Actuator, Axis, CamSide, GripState, Mode, RobotCommand},
    user::Role,
    vehicle_order::InstantAction,
};
use retrace_workflows::robot::CommandAck;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::http::{Call, Reply, Result, Routes};

pub(super) fn add_routes(routes: &mut Routes) {
    routes
        .post("/robots/{id}/commands/grip", Role::Operator, grip)
        .operation("commandGrip", "Open or close the grip");
    routes
        .post("/robots/{id}/commands/hoist", Role::Operator, hoist)
        .operation("commandHoist", "Move the hoist by a delta or to a target");
    routes
        .post("/robots/{id}/commands/telescope", Role::Operator, telescope)
        .operation(
            "commandTelescope",
            "Move the telescope by a delta or to a target",
        );
    routes
        .post("/robots/{id}/commands/rotate", Role::Operator, rotate)
        .operation("commandRotate", "Move the rotate by a delta or to a target");
    routes
        .post(
            "/robots/{id}/commands/cam-toggle",
            Role::Operator,
            toggle_cam,
        )
        .operation("commandCamToggle", "Turn the camera");
    routes
        .post("/robots/{id}/commands/mode", Role::Operator, set_mode)
        .operation("commandMode", "Set the mode");
    routes
        .post(
            "/robots/{id}/commands/reset-motor-error",
            Role::Operator,
            reset_motor,
        )
        .operation("commandResetMotorError", "Clear a motor's error");
    routes
        .post("/robots/{id}/commands/action", Role::Operator, act)
        .operation("commandAction", "Send a VDA 5050 vehicle an instant action");
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct GripCommand {
    robot_id: Option<RobotId>,
    correlation_id: Option<String>,
    #[expect(dead_code, reason = "the server's own clock counts")]
    requested_at: Option<DateTime>,
    state: GripState,
}

async fn grip(call: Call, body: GripCommand) -> Result<Reply<CommandAck>> {
    let command = RobotCommand::Grip(body.state);
    send(call, command, body.robot_id, body.correlation_id).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AxisCommand {
    robot_id: Option<RobotId>,
    correlation_id: Option<String>,
    #[expect(dead_code, reason = "the server's own clock counts")]
    requested_at: Option<DateTime>,
    delta: Option<f64>,
    target: Option<f64>,
}

async fn hoist(call: Call, body: AxisCommand) -> Result<Reply<CommandAck>> {
    actuate(call, Actuator::Hoist, body).await
}

async fn telescope(call: Call, body: AxisCommand) -> Result<Reply<CommandAck>> {
    actuate(call, Actuator::Telescope, body).await
}

async fn rotate(call: Call, body: AxisCommand) -> Result<Reply<CommandAck>> {
    actuate(call, Actuator::Rotate, body).await
}

async fn actuate(call: Call, actuator: Actuator, body: AxisCommand) -> Result<Reply<CommandAck>> {
    let Some(value) = body.delta.xor(body.target) else {
        let detail = "give either delta or target";
        return Err(Refusal::invalid("/target", "invalid_value", detail).into());
    };
    let command = RobotCommand::Actuate {
        actuator,
        relative: body.delta.is_some(),
        value,
    };
    send(call, command, body.robot_id, body.correlation_id).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CamToggleCommand {
    robot_id: Option<RobotId>,
    correlation_id: Option<String>,
    #[expect(dead_code, reason = "the server's own clock counts")]
    requested_at: Option<DateTime>,
    cam_side: CamSide,
}

async fn toggle_cam(call: Call, body: CamToggleCommand) -> Result<Reply<CommandAck>> {
    let command = RobotCommand::ToggleCam(body.cam_side);
    send(call, command, body.robot_id, body.correlation_id).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ModeCommand {
    robot_id: Option<RobotId>,
    correlation_id: Option<String>,
    #[expect(dead_code, reason = "the server's own clock counts")]
    requested_at: Option<DateTime>,
    mode: Mode,
    teach_enabled: Option<bool>,
    teach_session_id: Option<TeachSessionId>,
}

async fn set_mode(call: Call, body: ModeCommand) -> Result<Reply<CommandAck>> {
    let command = RobotCommand::SetMode {
        mode: body.mode,
        teach_enabled: body.teach_enabled,
        teach_session_id: body.teach_session_id,
    };
    send(call, command, body.robot_id, body.correlation_id).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ResetMotorCommand {
    robot_id: Option<RobotId>,
    correlation_id: Option<String>,
    #[expect(dead_code, reason = "the server's own clock counts")]
    requested_at: Option<DateTime>,
    motor: Axis,
}

async fn reset_motor(call: Call, body: ResetMotorCommand) -> Result<Reply<CommandAck>> {
    let command = RobotCommand::ResetMotor(body.motor);
    send(call, command, body.robot_id, body.correlation_id).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ActionCommand {
    robot_id: Option<RobotId>,
    correlation_id: Option<String>,
    #[expect(dead_code, reason = "the server's own clock counts")]
    requested_at: Option<DateTime>,
    action_type: String,
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    parameters: Option<Map<String, Value>>,
}

async fn act(call: Call, body: ActionCommand) -> Result<Reply<CommandAck>> {
    let mut faults = Faults::default();
    let action = InstantAction::Other {
        action_type: faults.check_name("/actionType", &body.action_type),
        parameters: body.parameters.unwrap_or_default(),
    };
    faults.require_none()?;
    send(
        call,
        RobotCommand::Instant(action),
        body.robot_id,
        body.correlation_id,
    )
    .await
}

async fn send(
    mut call: Call,
    command: RobotCommand,
    robot_in_body: Option<RobotId>,
    correlation_id: Option<String>,
) -> Result<Reply<CommandAck>> {
    let robot_id: RobotId = call.id()?;
    let mut faults = Faults::default();
    if robot_in_body.is_some_and(|named| named != robot_id) {
        let detail = "is not the robot that the path names";
        faults.add("/robotId", "invalid_value", detail);
    }
    let correlation_id = correlation_id.map(|given| faults.check_name("/correlationId", &given));
    faults.require_none()?;

    // A correlation id in the body takes the place of one in the header.
    if let Some(correlation_id) = correlation_id {
        call.notes().audit.correlation_id = correlation_id.clone();
        call.context.correlation_id = correlation_id;
    }
    let robots = &call.fleet().robots;
    let ack = robots.command(&call.context, &robot_id, &command).await?;
    Ok(Reply::new(ack))
}
