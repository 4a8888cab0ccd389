//! Writes orders and instant actions, in the version that their vehicle speaks.

use retrace_domain::{
    Refusal,
    control::{Delivery, Message, SendContext},
    robot::{Mode, RobotCommand, wrapped_rad},
    vehicle_order::{InstantAction, Order, OrderNode, Vehicle, VehicleOrders},
};
use retrace_vda5050::{self as wire, BridgedSubject, Header, Kind, Passage, Version};
use serde::Serialize;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::address_of;

/// A vehicle takes an order if it is this close to its first node.
const START_DEVIATION_METERS: f64 = 0.5;

pub(super) fn encode(
    command: &RobotCommand,
    context: &mut SendContext<'_>,
) -> Result<Vec<Message>, Refusal> {
    let Some(vehicle) = context.robot.vehicle() else {
        return Err(Refusal::unsupported("known topic"));
    };
    let writer = Writer {
        vehicle,
        version: Version::parse(&vehicle.version).unwrap_or(Version::V2_1),
    };
    if let RobotCommand::Order(orders) = command {
        return Ok(vec![writer.order_message(orders, context)]);
    }
    let action = instant_action_for(command)?;
    let message = action.map(|action| writer.instant_message(&action, context));
    Ok(message.into_iter().collect())
}

/// `None` if the vehicle needs no message for this command.
fn instant_action_for(command: &RobotCommand) -> Result<Option<InstantAction>, Refusal> {
    let action = match command {
        RobotCommand::Instant(action) => action.clone(),
        RobotCommand::StartTeaching(_)
        | RobotCommand::StopTeaching(_)
        | RobotCommand::RequestSnapshot => InstantAction::RequestState,
        RobotCommand::Halt => InstantAction::Pause,
        RobotCommand::SetMode {
            mode,
            teach_enabled,
            ..
        } => match mode {
            _ if *teach_enabled == Some(true) => return Err(Refusal::unsupported("teach mode")),
            Mode::Paused => InstantAction::Pause,
            Mode::Auto | Mode::Idle => InstantAction::Resume,
            Mode::Manual => return Err(Refusal::unsupported("command to go into manual mode")),
        },

        // Orders take the place of all these.
        RobotCommand::Assign(..)
        | RobotCommand::ControlTask(..)
        | RobotCommand::AnswerRoute { .. }
        | RobotCommand::AssignRoute(_)
        | RobotCommand::UpdateRoute(_)
        | RobotCommand::Grant(_)
        | RobotCommand::ListAnchors(..)
        | RobotCommand::Order(_) => return Ok(None),

        RobotCommand::ApplySettings(_) | RobotCommand::ResetSettings(_) => {
            return Err(Refusal::unsupported("settings"));
        }
        RobotCommand::SetTeachMode(..)
        | RobotCommand::Jog { .. }
        | RobotCommand::GoToPose(_)
        | RobotCommand::Replay(_)
        | RobotCommand::Actuate { .. }
        | RobotCommand::Grip(_)
        | RobotCommand::ToggleCam(_)
        | RobotCommand::ResetMotor(_) => return Err(Refusal::unsupported("remote control")),
    };
    Ok(Some(action))
}

struct Writer<'a> {
    vehicle: &'a Vehicle,
    version: Version,
}

/// What differs between the two kinds of message, besides their content.
struct Label {
    kind: Kind,
    header_id: u32,
    /// That of the order or of the action.
    id: String,
    about: Option<String>,
}

impl Writer<'_> {
    fn order_message(&self, orders: &VehicleOrders, context: &SendContext<'_>) -> Message {
        let order = &orders.last;
        let label = Label {
            kind: Kind::Order,
            header_id: orders.messages_sent,
            id: order.order_id.to_string(),
            about: Some(order.task_id.to_string()),
        };
        self.message(label, self.order(order), context)
    }

    fn order(&self, order: &Order) -> wire::Order {
        let base = order.base_of_update().map(|node| (node, true));
        let horizon = order.horizon.iter().map(|node| (node, false));

        let mut nodes = Vec::new();
        let mut edges = Vec::new();
        let mut previous = None;
        for (node, is_released) in base.chain(horizon) {
            edges.extend(previous.and_then(|previous| self.edge(previous, node, is_released)));
            nodes.push(self.node(order, node, is_released));
            previous = Some(node);
        }
        wire::Order {
            order_id: order.order_id.to_string(),
            order_update_id: order.update_id,
            nodes,
            edges,
        }
    }

    fn node(&self, order: &Order, node: &OrderNode, released: bool) -> wire::Node {
        let mut position = wire::NodePosition {
            x: node.spot.x,
            y: node.spot.y,
            theta: node.heading_rad.map(wrapped_rad),
            map_id: order.map_id.clone(),
            ..wire::NodePosition::default()
        };
        if node.sequence_id == 0 {
            position.allow_deviation(self.version, START_DEVIATION_METERS);
        }

        let action = order.action.iter().filter(|_| node.is_goal);
        let actions = action.map(|action| wire::Action {
            action_type: self.spelling_of(&action.action_type).to_owned(),
            action_id: action.action_id.clone(),
            blocking_type: "HARD".into(),
            action_parameters: parameter_list(&action.parameters),
        });
        wire::Node {
            node_id: node.name.clone(),
            sequence_id: node.sequence_id,
            released,
            node_position: Some(position),
            actions: actions.collect(),
        }
    }

    fn edge(&self, from: &OrderNode, to: &OrderNode, released: bool) -> Option<wire::Edge> {
        let edge = to.edge.as_ref()?;
        let trajectory = edge.has_trajectory.then(|| {
            let line = to.line_from(from).into_iter();
            let points = line.map(|spot| wire::ControlPoint {
                x: spot.x,
                y: spot.y,
            });
            wire::Trajectory::through(points.collect())
        });
        Some(wire::Edge {
            edge_id: edge.name.clone(),
            sequence_id: from.sequence_id + 1,
            released,
            trajectory,
            actions: Vec::new(),
            start_node_id: self.version.until_v2(from.name.clone()),
            end_node_id: self.version.until_v2(to.name.clone()),
            max_speed: self.version.until_v2(edge.max_speed_mps).flatten(),
            maximum_speed: self.version.since_v3(edge.max_speed_mps).flatten(),
        })
    }

    fn instant_message(&self, action: &InstantAction, context: &mut SendContext<'_>) -> Message {
        let action_id = match context.repeats {
            Some(repeated_id) => repeated_id.to_owned(),
            None => context.ids.next::<Uuid>(context.now).to_string(),
        };
        let written = wire::Action {
            action_type: self.type_of(action).to_owned(),
            action_id: action_id.clone(),
            // Version 3.0 allows no other, and a stop must never wait behind another action.
            blocking_type: "NONE".into(),
            action_parameters: self.parameters_of(action),
        };
        // Any node may send one, and none may wait for a counter. The clock rises too.
        let header_id = context.now.timestamp_millis() % i64::from(i32::MAX);
        let label = Label {
            kind: Kind::InstantActions,
            header_id: header_id as u32,
            id: action_id,
            about: None,
        };
        let content = wire::InstantActions::new(self.version, vec![written]);
        self.message(label, content, context)
    }

    fn type_of<'a>(&self, action: &'a InstantAction) -> &'a str {
        match action {
            InstantAction::Pause => "startPause",
            InstantAction::Resume => "stopPause",
            InstantAction::CancelOrder(_) => "cancelOrder",
            InstantAction::StopCharging => "stopCharging",
            InstantAction::RequestState => "stateRequest",
            InstantAction::RequestFactsheet => "factsheetRequest",
            InstantAction::ForgetEnded => "clearInstantActions",
            InstantAction::Other { action_type, .. } => self.spelling_of(action_type),
        }
    }

    /// Version 3.0 has renamed one action, and a caller need not know which version it speaks to.
    fn spelling_of<'a>(&self, action_type: &'a str) -> &'a str {
        match (action_type, self.version) {
            ("initPosition", Version::V3_0) => "initializePosition",
            ("initializePosition", Version::V2_0 | Version::V2_1) => "initPosition",
            _ => action_type,
        }
    }

    fn parameters_of(&self, action: &InstantAction) -> Vec<wire::ActionParameter> {
        if let InstantAction::Other { parameters, .. } = action {
            return parameter_list(parameters);
        }
        let InstantAction::CancelOrder(Some(order_id)) = action else {
            return Vec::new();
        };
        let parameter = wire::ActionParameter {
            key: "orderId".into(),
            value: order_id.to_string().into(),
        };
        self.version.since_v3(parameter).into_iter().collect()
    }

    /// Nothing is ever delivered late. What is still wanted is said again.
    fn message(&self, label: Label, content: impl Serialize, context: &SendContext<'_>) -> Message {
        let address = address_of(self.vehicle);
        let header = Header::new(
            &address,
            &self.vehicle.version,
            label.header_id,
            context.now,
        );
        let subject = BridgedSubject {
            passage: Passage::Out,
            topic: address.topic(label.kind),
        };
        Message {
            robot_id: context.robot.robot_id.clone(),
            subject: subject.to_string(),
            kind: label.kind.name(),
            message_id: label.id.clone(),
            correlation_id: label.id,
            about: label.about,
            delivery: Delivery::Motion,
            sent_at: context.now,
            expires_at: Some(context.now + context.lifetime),
            body: wire::Message { header, content }.to_json(),
            settings: None,
        }
    }
}

/// The standard has no null, so such a parameter is left out.
fn parameter_list(parameters: &Map<String, Value>) -> Vec<wire::ActionParameter> {
    let given = parameters.iter().filter(|(_, value)| !value.is_null());
    let list = given.map(|(key, value)| wire::ActionParameter {
        key: key.clone(),
        value: value.clone(),
    });
    list.collect()
}
