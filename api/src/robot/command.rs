//! Manual commands. Each answers with the robot's ack.

use retrace_domain::{
    DateTime, Faults, Refusal, RobotId, TeachSessionId, records,
    robot::{Actuator, Axis, CamSide, GripState, Mode, Order},
    user::Role::Operator,
};
use retrace_workflows::robot::CommandAck;

use crate::http::{Call, Reply, Result, Routes};

/// Each request may repeat the robot's id, and bring a correlation id and the client's time.
macro_rules! requests {
    ($(struct $name:ident { $($fields:tt)* })*) => {$(
        records! { struct $name { robot_id?: RobotId, correlation_id?: String, requested_at?: DateTime, $($fields)* } }

        impl $name {
            async fn send(self, call: Call, order: Order) -> Result<Reply<CommandAck>> { send(call, self.robot_id, self.correlation_id, order).await }
        }
    )*};
}

requests! {
    struct GripCommand { state: GripState }
    struct AxisCommand { delta?: f64, target?: f64 }
    struct CamToggleCommand { cam_side: CamSide }
    struct ModeCommand { mode: Mode, teach_enabled?: bool, teach_session_id?: TeachSessionId }
    struct ResetMotorCommand { motor: Axis }
}

pub(super) fn routes(routes: &mut Routes) {
    let line = |command: &str, rest: &str| format!("POST /robots/{{id}}/commands/{command} {rest}");
    routes.json(
        Operator,
        &line("grip", "commandGrip Open or close the grip"),
        |call, request @ GripCommand { state, .. }| request.send(call, Order::Grip(state)),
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
            request.send(call, Order::ToggleCam(cam_side))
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
                Order::SetMode {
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
            request.send(call, Order::ResetMotor(motor))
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
    let order = Order::Actuate {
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
    order: Order,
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
