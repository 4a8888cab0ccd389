//! Manual commands. Each answers with the robot's ack.

use retrace_domain::{
    DateTime, Faults, Refusal, RobotId, TeachSessionId,
    robot::{Actuator, Axis, CamSide, GripState, Mode, RobotCommand},
    user::Role::Operator,
};
use retrace_workflows::robot::CommandAck;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::{Call, Reply, Result, Routes};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct GripCommand {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    correlation_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    requested_at: Option<DateTime>,
    state: GripState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AxisCommand {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    correlation_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    requested_at: Option<DateTime>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delta: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    target: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CamToggleCommand {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    correlation_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    requested_at: Option<DateTime>,
    cam_side: CamSide,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ModeCommand {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    correlation_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    requested_at: Option<DateTime>,
    mode: Mode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    teach_enabled: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    teach_session_id: Option<TeachSessionId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ResetMotorCommand {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    correlation_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    requested_at: Option<DateTime>,
    motor: Axis,
}

impl GripCommand {
    async fn send(self, call: Call, order: RobotCommand) -> Result<Reply<CommandAck>> {
        send(call, self.robot_id, self.correlation_id, order).await
    }
}

impl AxisCommand {
    async fn send(self, call: Call, order: RobotCommand) -> Result<Reply<CommandAck>> {
        send(call, self.robot_id, self.correlation_id, order).await
    }
}

impl CamToggleCommand {
    async fn send(self, call: Call, order: RobotCommand) -> Result<Reply<CommandAck>> {
        send(call, self.robot_id, self.correlation_id, order).await
    }
}

impl ModeCommand {
    async fn send(self, call: Call, order: RobotCommand) -> Result<Reply<CommandAck>> {
        send(call, self.robot_id, self.correlation_id, order).await
    }
}

impl ResetMotorCommand {
    async fn send(self, call: Call, order: RobotCommand) -> Result<Reply<CommandAck>> {
        send(call, self.robot_id, self.correlation_id, order).await
    }
}

pub(super) fn routes(routes: &mut Routes) {
    let line = |command: &str, rest: &str| format!("POST /robots/{{id}}/commands/{command} {rest}");
    routes.json(
        Operator,
        &line("grip", "commandGrip Open or close the grip"),
        |call, request @ GripCommand { state, .. }| request.send(call, RobotCommand::Grip(state)),
    );
    for actuator in [Actuator::Hoist, Actuator::Telescope, Actuator::Rotate] {
        routes.json(
            Operator,
            &line(
                &actuator.to_string(),
                &format!("command{actuator:?} Move the {actuator} by a delta or to a target"),
            ),
            move |call, request| actuate(call, actuator, request),
        );
    }
    routes.json(
        Operator,
        &line("cam-toggle", "commandCamToggle Turn the camera"),
        |call, request @ CamToggleCommand { cam_side, .. }| {
            request.send(call, RobotCommand::ToggleCam(cam_side))
        },
    );
    routes.json(
        Operator,
        &line("mode", "commandMode Set the mode"),
        |call,
         request @ ModeCommand {
             mode,
             teach_enabled,
             teach_session_id,
             ..
         }| {
            request.send(
                call,
                RobotCommand::SetMode {
                    mode,
                    teach_enabled,
                    teach_session_id,
                },
            )
        },
    );
    routes.json(
        Operator,
        &line(
            "reset-motor-error",
            "commandResetMotorError Clear a motor's error",
        ),
        |call, request @ ResetMotorCommand { motor, .. }| {
            request.send(call, RobotCommand::ResetMotor(motor))
        },
    );
}

async fn actuate(
    call: Call,
    actuator: Actuator,
    request: AxisCommand,
) -> Result<Reply<CommandAck>> {
    let value = request.delta.xor(request.target).ok_or_else(|| {
        Refusal::invalid("/target", "invalid_value", "give either delta or target")
    })?;
    let order = RobotCommand::Actuate {
        actuator,
        relative: request.delta.is_some(),
        value,
    };
    request.send(call, order).await
}

async fn send(
    mut call: Call,
    named: Option<RobotId>,
    correlation_id: Option<String>,
    order: RobotCommand,
) -> Result<Reply<CommandAck>> {
    let (id, mut faults): (RobotId, _) = (call.id()?, Faults::default());
    if named.is_some_and(|named| named != id) {
        faults.add(
            "/robotId",
            "invalid_value",
            "is not the robot that the path names",
        );
    }
    let correlation_id = correlation_id.map(|given| faults.name("/correlationId", &given));
    if let Some(correlation_id) = faults.or(correlation_id)? {
        call.note(|notes| notes.audit.correlation_id.clone_from(&correlation_id));
        call.context.correlation_id = correlation_id;
    }
    Ok(Reply::new(
        call.fleet()
            .command_robot(&call.context, &id, &order)
            .await?,
    ))
}
