//! Writes a robot's `state` and its `visualization`.

use retrace_vda5050::{
    ActionState, Battery, EdgeState, Error, ErrorReference, Load, NodeState, Position, SafetyState,
    State, Velocity, Version, Visualization,
};

use crate::{
    geometry::wrap_angle,
    mode::Mode,
    order::{Progress, Rejection, RejectionKind, TrackedAction},
    runtime::Runtime,
    safety::{Alarm, StopReason},
};

pub(super) fn write(robot: &Runtime) -> State {
    let version = robot.config.vda5050.version();
    let orders = &robot.orders;
    let action_state = |tracked: &TrackedAction| write_action(tracked, version);
    let mut action_states: Vec<ActionState> = orders.actions.iter().map(action_state).collect();
    let instant_states: Vec<ActionState> =
        orders.instant_actions.iter().map(action_state).collect();
    if version < Version::V3_0 {
        action_states.extend(instant_states.clone());
    }
    let operating_mode = match robot.mode {
        Mode::Manual => "MANUAL",
        Mode::Idle | Mode::Auto | Mode::Teach | Mode::Paused => "AUTOMATIC",
    };
    let load = robot.memory.load_picked_by.iter().map(|_| Load::default());

    State {
        operating_mode: operating_mode.into(),
        order_id: orders.order_id.clone(),
        order_update_id: orders.update_id.into(),
        last_node_id: orders.last_node_id.clone(),
        last_node_sequence_id: orders.last_sequence_id.into(),
        node_states: write_nodes(robot),
        edge_states: write_edges(robot),
        action_states,
        instant_action_states: version.since_v3(instant_states),
        driving: !robot.drive.velocity.is_zero(),
        paused: Some(orders.is_paused),
        errors: write_errors(robot, version),
        safety_state: write_safety(robot, version),
        velocity: Some(write_velocity(robot)),
        loads: Some(load.collect()),
        agv_position: version.until_v2(write_position(robot, version)),
        mobile_robot_position: version.since_v3(write_position(robot, version)),
        battery_state: version.until_v2(write_battery(robot, version)),
        power_supply: version.since_v3(write_battery(robot, version)),
    }
}

pub(super) fn write_visualization(robot: &Runtime) -> Visualization {
    let version = robot.config.vda5050.version();
    let last_state_id = robot.orders.header_ids.state.get();
    Visualization {
        velocity: Some(write_velocity(robot)),
        agv_position: version.until_v2(write_position(robot, version)),
        mobile_robot_position: version.since_v3(write_position(robot, version)),
        reference_state_header_id: version.since_v3(last_state_id.into()),
    }
}

fn write_nodes(robot: &Runtime) -> Vec<NodeState> {
    let nodes = robot.orders.stops.iter().map(|stop| NodeState {
        node_id: stop.node.node_id.clone(),
        sequence_id: stop.node.sequence_id.into(),
        released: stop.node.released,
    });
    nodes.collect()
}

fn write_edges(robot: &Runtime) -> Vec<EdgeState> {
    let edges = robot.orders.stops.iter().map(|stop| EdgeState {
        edge_id: stop.edge.edge_id.clone(),
        sequence_id: stop.edge.sequence_id.into(),
        released: stop.edge.released,
    });
    edges.collect()
}

fn write_action(tracked: &TrackedAction, version: Version) -> ActionState {
    let status = match tracked.progress {
        Progress::Waiting => "WAITING",
        Progress::Running => "RUNNING",
        Progress::Finished => "FINISHED",
        Progress::Failed => "FAILED",
    };
    ActionState {
        action_id: tracked.action.action_id.clone(),
        action_type: Some(tracked.action.action_type.clone()),
        action_status: status.into(),
        result_description: version.until_v2(tracked.failure.clone()).flatten(),
        action_result: version.since_v3(tracked.failure.clone()).flatten(),
    }
}

fn write_position(robot: &Runtime, version: Version) -> Position {
    let pose = robot.localization.pose;
    Position {
        x: pose.x,
        y: pose.y,
        theta: wrap_angle(pose.heading_rad),
        map_id: Some(robot.config.vda5050.map_id.clone()),
        localization_score: None,
        position_initialized: version.until_v2(true),
        localized: version.since_v3(true),
    }
}

fn write_velocity(robot: &Runtime) -> Velocity {
    Velocity {
        vx: robot.drive.velocity.linear_mps,
        vy: 0.0,
        omega: robot.drive.velocity.angular_rps,
    }
}

fn write_battery(robot: &Runtime, version: Version) -> Battery {
    let pct = robot.inputs.battery_pct.clamp(0.0, 100.0);
    Battery {
        charging: robot.orders.is_charging,
        battery_voltage: None,
        battery_charge: version.until_v2(pct),
        state_of_charge: version.since_v3(pct),
    }
}

fn write_safety(robot: &Runtime, version: Version) -> SafetyState {
    let estop = if robot.safety.estop { "MANUAL" } else { "NONE" };
    SafetyState {
        field_violation: robot.safety.forced_stop() == Some(StopReason::Obstacle),
        e_stop: version.until_v2(estop.into()),
        active_emergency_stop: version.since_v3(estop.into()),
    }
}

fn write_errors(robot: &Runtime, version: Version) -> Vec<Error> {
    let faults = [
        (Alarm::PlcOffline, "plcOffline"),
        (Alarm::LidarFault, "lidarFault"),
        (Alarm::BatteryFlat, "batteryFlat"),
        (Alarm::MotorError, "motorError"),
    ];
    let raised = faults
        .iter()
        .filter(|(alarm, _)| robot.safety.raises(*alarm));
    let errors = raised.map(|(_, error_type)| Error {
        error_type: (*error_type).into(),
        error_level: "FATAL".into(),
        ..Error::default()
    });
    let rejection = robot.orders.rejection.iter();
    let rejection = rejection.map(|rejection| write_rejection(rejection, version));
    errors.chain(rejection).collect()
}

fn write_rejection(rejection: &Rejection, version: Version) -> Error {
    let (until_v2, since_v3) = match rejection.kind {
        RejectionKind::Invalid => ("validationError", "VALIDATION_FAILURE"),
        RejectionKind::NotAvailable => ("orderError", "MOBILE_ROBOT_NOT_AVAILABLE"),
        RejectionKind::UnknownAction => ("orderError", "INVALID_ORDER_ACTION"),
        RejectionKind::UnknownMap => ("orderError", "UNKNOWN_MAP_ID"),
        RejectionKind::OtherOrderActive => ("orderError", "OTHER_ORDER_ACTIVE"),
        RejectionKind::StartOutOfRange => ("noRouteError", "START_NODE_OUT_OF_RANGE"),
        RejectionKind::BadUpdate => ("orderUpdateError", "OUTDATED_ORDER_UPDATE"),
    };
    let reference = |key: &str, value: String| ErrorReference {
        reference_key: key.into(),
        reference_value: value.into(),
    };
    let error_references = match &rejection.order {
        Some((order_id, update_id)) => vec![
            reference("orderId", order_id.clone()),
            reference("orderUpdateId", update_id.to_string()),
        ],
        None => Vec::new(),
    };
    Error {
        error_type: version.until_v2(until_v2).unwrap_or(since_v3).into(),
        error_level: "WARNING".into(),
        error_description: Some(rejection.description.clone()),
        error_references,
    }
}
