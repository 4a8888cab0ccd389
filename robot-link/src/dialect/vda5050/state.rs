//! Reads a vehicle's `state`.

use std::sync::Arc;

use retrace_domain::{
    robot::{MotionState, Pose, Reading, ReportedMode, ReportedStatus, SafetyStopReason},
    vehicle_order::{ActionReport, ActionStatus, Cargo, OrderStatus, Rejection, Sent},
};
use retrace_vda5050::{ActionState, Error, Header, Position, State, Velocity};

use super::word;
use crate::dialect::text::{clean, clean_optional};

/// The types of error by which the versions refuse an order, as [`word`] spells them.
const REJECTION_TYPES: [&str; 15] = [
    "ordererror",
    "orderupdateerror",
    "norouteerror",
    "validationerror",
    "validationfailure",
    "unsupportedparameter",
    "invalidorderaction",
    "outdatedorderupdate",
    "sameorderupdateid",
    "orderupdatefollowingcancel",
    "otherorderactive",
    "startnodeoutofrange",
    "noroutetotarget",
    "mobilerobotnotavailable",
    "unknownmapid",
];
/// Of a longer list, the newest are kept.
const MAX_REJECTIONS: usize = 8;

pub(super) fn read(mut state: State, header: &Header) -> Reading {
    let battery = state.battery_state.take().or(state.power_supply.take());
    let battery = battery.unwrap_or_default();
    let position = state.agv_position.take();
    let position = position.or(state.mobile_robot_position.take());
    let mut motion = read_motion(position, state.velocity);
    if word(&state.operating_mode) == "startup" {
        motion.pose = None;
    }

    let safety = &state.safety_state;
    let estop = safety.e_stop.as_ref();
    let estop = estop.or(safety.active_emergency_stop.as_ref());
    let faults = state
        .errors
        .iter()
        .filter(|error| !is_rejection(error, &state));
    let worst = faults.max_by_key(|error| Severity::of(error));

    Reading {
        mode: Some(read_mode(&state)),
        status: Some(read_health(&state, worst)),
        motion_state: Some(if state.driving {
            MotionState::Moving
        } else {
            MotionState::Stopped
        }),
        linear_mps: if state.driving {
            motion.linear_mps
        } else {
            Some(0.0)
        },
        estop: Some(estop.is_some_and(|kind| !matches!(word(kind).as_str(), "none" | ""))),
        safety_stop_reason: Some(if safety.field_violation {
            SafetyStopReason::SafetyStop
        } else {
            SafetyStopReason::NotStopped
        }),
        error_code: Some(worst.map_or_else(String::new, |error| clean(&error.error_type))),
        error_message: Some(worst.map_or_else(String::new, words_of)),
        battery_pct: battery.battery_charge.or(battery.state_of_charge),
        voltage: battery.battery_voltage,
        order: Some(Arc::new(read_order_status(
            &state,
            header,
            battery.charging,
        ))),
        ..motion
    }
}

/// A position that is not initialized says nothing but that.
pub(super) fn read_motion(position: Option<Position>, velocity: Option<Velocity>) -> Reading {
    let mut reading = Reading {
        linear_mps: velocity.map(|velocity| velocity.vx.hypot(velocity.vy)),
        angular_rps: velocity.map(|velocity| velocity.omega),
        ..Reading::default()
    };
    let Some(position) = position else {
        return reading;
    };

    let is_localized = position.position_initialized.or(position.localized) != Some(false);
    reading.localized = Some(is_localized);
    if is_localized {
        reading.pose = Some(Pose {
            x: position.x,
            y: position.y,
            heading_rad: position.theta,
        });
        reading.localization_confidence = position.localization_score;
        reading.map_id = clean_optional(position.map_id);
    }
    reading
}

/// A mode that we don't know takes no orders.
fn read_mode(state: &State) -> ReportedMode {
    match word(&state.operating_mode).as_str() {
        "automatic" | "semiautomatic" if state.paused == Some(true) => ReportedMode::Paused,
        "automatic" | "semiautomatic" => ReportedMode::Auto,
        "teachin" => ReportedMode::Teach,
        _ => ReportedMode::Manual,
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Severity {
    /// The vehicle is ready to work all the same.
    Notice,
    Warning,
    Fault,
}

impl Severity {
    fn of(error: &Error) -> Self {
        match word(&error.error_level).as_str() {
            "fatal" | "critical" => Self::Fault,
            "urgent" => Self::Warning,
            _ => Self::Notice,
        }
    }
}

fn read_health(state: &State, worst: Option<&Error>) -> ReportedStatus {
    let is_held = state.paused == Some(true) || state.safety_state.field_violation;
    match worst.map(Severity::of) {
        Some(Severity::Fault) => ReportedStatus::Error,
        _ if is_held => ReportedStatus::Paused,
        Some(Severity::Warning) => ReportedStatus::Warning,
        Some(Severity::Notice) | None => ReportedStatus::Running,
    }
}

fn read_order_status(state: &State, header: &Header, is_charging: bool) -> OrderStatus {
    let released = state.node_states.iter().filter(|node| node.released);
    let rejections = state
        .errors
        .iter()
        .filter(|error| is_rejection(error, state));
    let mut rejections: Vec<Rejection> = rejections.map(read_rejection).collect();
    rejections.drain(..rejections.len().saturating_sub(MAX_REJECTIONS));

    OrderStatus {
        sent: Sent {
            at: header.time(),
            number: header.header_id,
        },
        order_id: clean(&state.order_id),
        update_id: state.order_update_id,
        last_node_id: clean(&state.last_node_id),
        last_sequence_id: state.last_node_sequence_id,
        nodes_left: state.node_states.len(),
        next_sequence_id: released.clone().map(|node| node.sequence_id.max(0)).min(),
        released_nodes_left: released.count(),
        is_driving: state.driving,
        is_paused: state.paused == Some(true),
        is_charging,
        cargo: match state.loads.as_deref() {
            None => Cargo::Unknown,
            Some([]) => Cargo::Empty,
            Some([load, ..]) => Cargo::Loaded {
                load_id: clean_optional(load.load_id.clone()).filter(|id| !id.is_empty()),
            },
        },
        actions: read_actions(state),
        rejections,
        kept_instant_actions: state.instant_action_states.as_ref().map_or(0, Vec::len),
    }
}

/// Some vehicles refuse an action with an error alone, and never list it.
fn read_actions(state: &State) -> Vec<ActionReport> {
    let instant = state.instant_action_states.iter().flatten();
    let listed = state.action_states.iter().chain(instant);
    let mut actions: Vec<ActionReport> = listed.map(read_action).collect();

    for error in state
        .errors
        .iter()
        .filter(|error| !is_rejection(error, state))
    {
        let Some(action_id) = error.reference("actionId") else {
            continue;
        };
        match actions.iter_mut().rfind(|one| one.action_id == action_id) {
            Some(action) if action.status == ActionStatus::Failed => {
                action.cause = Some(words_of(error));
            }
            Some(_) => {}
            None => actions.push(ActionReport {
                action_id: clean(&action_id),
                status: ActionStatus::Failed,
                cause: Some(words_of(error)),
            }),
        }
    }
    actions
}

fn read_action(action: &ActionState) -> ActionReport {
    let status = match word(&action.action_status).as_str() {
        "waiting" => ActionStatus::Waiting,
        "finished" => ActionStatus::Finished,
        "failed" | "retriable" => ActionStatus::Failed,
        _ => ActionStatus::Running,
    };
    let result = action.result_description.as_ref();
    let result = result.or(action.action_result.as_ref());
    let cause = result.filter(|_| status == ActionStatus::Failed);
    ActionReport {
        action_id: clean(&action.action_id),
        status,
        cause: cause.map(|cause| clean(cause)),
    }
}

/// An error of a maker's own type refuses an order if it names one that the vehicle does not have.
fn is_rejection(error: &Error, state: &State) -> bool {
    let topic = error.reference("topic");
    if topic.is_some_and(|topic| topic.ends_with("instantActions")) {
        return false;
    }
    if REJECTION_TYPES.contains(&word(&error.error_type).as_str()) {
        return true;
    }
    let Some(order_id) = error.reference("orderId") else {
        return false;
    };
    let is_of_a_later_update = update_id_in(error).is_some_and(|id| id > state.order_update_id);
    let is_of_another_order = order_id != state.order_id || is_of_a_later_update;
    is_of_another_order && word(&error.error_level) != "fatal"
}

fn read_rejection(error: &Error) -> Rejection {
    Rejection {
        order_id: clean_optional(error.reference("orderId")),
        update_id: update_id_in(error),
        words: words_of(error),
    }
}

fn update_id_in(error: &Error) -> Option<i64> {
    error.reference("orderUpdateId")?.parse().ok()
}

fn words_of(error: &Error) -> String {
    clean(&match &error.error_description {
        Some(description) => format!("{}: {description}", error.error_type),
        None => error.error_type.clone(),
    })
}
