//! What a robot knows of its VDA 5050 order, and whether it takes the next message for it.

use std::{cell::Cell, collections::VecDeque};

use retrace_contracts::mission::Point;
use retrace_vda5050::{Action, Edge, Node, Order};

use crate::geometry::distance;

/// It takes an order whose first node is this near, unless that node says otherwise.
const USUAL_DEVIATION_METERS: f64 = 0.1;
pub(crate) const NODE_ACTIONS: [&str; 4] = ["pick", "drop", "startCharging", "stopCharging"];
/// Of the instant actions that have ended, it keeps so many.
const MAX_INSTANT_ACTIONS: usize = 32;

/// A node that has not been passed, with the edge that leads to it.
pub(crate) struct Stop {
    pub(crate) edge: Edge,
    pub(crate) node: Node,
    /// The drive has its waypoints.
    pub(crate) is_handed_to_drive: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    Waiting,
    Running,
    Finished,
    Failed,
}

pub(crate) struct TrackedAction {
    pub(crate) action: Action,
    /// That of its node. An instant action has none.
    pub(crate) sequence_id: Option<u32>,
    pub(crate) progress: Progress,
    pub(crate) running_seconds: f64,
    pub(crate) failure: Option<String>,
}

impl TrackedAction {
    pub(crate) fn new(action: Action, sequence_id: Option<u32>) -> Self {
        Self {
            action,
            sequence_id,
            progress: Progress::Waiting,
            running_seconds: 0.0,
            failure: None,
        }
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.progress, Progress::Finished | Progress::Failed)
    }

    pub(crate) fn end(&mut self, outcome: Result<(), String>) {
        self.progress = match outcome {
            Ok(()) => Progress::Finished,
            Err(_) => Progress::Failed,
        };
        self.failure = outcome.err();
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RejectionKind {
    Invalid,
    NotAvailable,
    UnknownAction,
    UnknownMap,
    OtherOrderActive,
    StartOutOfRange,
    BadUpdate,
}

pub(crate) struct Rejection {
    pub(crate) kind: RejectionKind,
    pub(crate) description: String,
    /// The order's id and the update's, if the message could be read.
    pub(crate) order: Option<(String, u32)>,
}

#[derive(Default)]
pub(crate) struct OrderBook {
    pub(crate) order_id: String,
    pub(crate) update_id: u32,
    pub(crate) last_node_id: String,
    pub(crate) last_sequence_id: u32,
    pub(crate) stops: VecDeque<Stop>,
    pub(crate) actions: Vec<TrackedAction>,
    pub(crate) instant_actions: Vec<TrackedAction>,
    pub(crate) rejection: Option<Rejection>,
    /// The order was given up, and takes no update.
    pub(crate) is_closed: bool,
    pub(crate) is_paused: bool,
    pub(crate) is_charging: bool,
    pub(crate) header_ids: HeaderIds,
}

/// The last `headerId` on each topic.
#[derive(Default)]
pub(crate) struct HeaderIds {
    pub(crate) state: Cell<u32>,
    pub(crate) visualization: Cell<u32>,
    pub(crate) connection: Cell<u32>,
    pub(crate) factsheet: Cell<u32>,
}

type Refusal = (RejectionKind, String);

impl OrderBook {
    pub(crate) fn is_active(&self) -> bool {
        !self.stops.is_empty() || self.actions.iter().any(|action| !action.has_ended())
    }

    pub(crate) fn has(&self, order: &Order) -> bool {
        order.order_id == self.order_id && order.order_update_id == self.update_id
    }

    /// Takes a new order or an update, for a robot at a position on a map.
    pub(crate) fn take(&mut self, order: Order, here: Point, map_id: &str) -> Result<(), Refusal> {
        let first = check(&order, map_id)?.clone();
        if order.order_id == self.order_id {
            self.require_continuation(&order, &first)?;
            self.drop_horizon();
        } else {
            self.require_fit_to_begin(&first, here)?;
            self.actions.clear();
            self.instant_actions.retain(|action| !action.has_ended());
            self.track_actions_of(&first);
            self.pass(&first);
        }

        for (edge, node) in order.edges.into_iter().zip(order.nodes.into_iter().skip(1)) {
            self.track_actions_of(&node);
            self.stops.push_back(Stop {
                edge,
                node,
                is_handed_to_drive: false,
            });
        }
        self.order_id = order.order_id;
        self.update_id = order.order_update_id;
        self.is_closed = false;
        self.rejection = None;
        Ok(())
    }

    fn require_fit_to_begin(&self, first: &Node, here: Point) -> Result<(), Refusal> {
        if self.is_active() {
            let reason = "it has not finished its order";
            return Err((RejectionKind::OtherOrderActive, reason.into()));
        }
        let Some(position) = &first.node_position else {
            return Ok(());
        };
        let meters = distance(here, position_of_node(first).unwrap_or(here));
        let allowed_meters = position.allowed_meters().unwrap_or(0.0);
        if meters > allowed_meters.max(USUAL_DEVIATION_METERS) {
            let reason = format!("it is {meters:.2} m from the first node");
            return Err((RejectionKind::StartOutOfRange, reason));
        }
        Ok(())
    }

    fn require_continuation(&self, update: &Order, first: &Node) -> Result<(), Refusal> {
        let last_released = self.stops.iter().rfind(|stop| stop.node.released);
        let end_of_base = match last_released {
            Some(stop) => (&stop.node.node_id, stop.node.sequence_id),
            None => (&self.last_node_id, self.last_sequence_id),
        };
        let reason = if self.is_closed {
            "the order was cancelled"
        } else if update.order_update_id < self.update_id {
            "it has a later update"
        } else if (&first.node_id, first.sequence_id) != end_of_base {
            "the update does not begin at the end of the base"
        } else {
            return Ok(());
        };
        Err((RejectionKind::BadUpdate, reason.into()))
    }

    fn drop_horizon(&mut self) {
        self.stops.retain(|stop| stop.node.released);
        let last_stop = self.stops.back().map(|stop| stop.node.sequence_id);
        let end_of_base = last_stop.unwrap_or(self.last_sequence_id);
        self.actions
            .retain(|action| action.sequence_id <= Some(end_of_base));
    }

    fn track_actions_of(&mut self, node: &Node) {
        for action in node.actions.iter().cloned() {
            let tracked = TrackedAction::new(action, Some(node.sequence_id));
            self.actions.push(tracked);
        }
    }

    pub(crate) fn pass(&mut self, node: &Node) {
        self.last_node_id.clone_from(&node.node_id);
        self.last_sequence_id = node.sequence_id;
    }

    /// The index of the action that has to end before the robot drives on.
    pub(crate) fn due_action(&self) -> Option<usize> {
        self.actions.iter().position(|action| {
            !action.has_ended() && action.sequence_id <= Some(self.last_sequence_id)
        })
    }

    /// Gives the order up. Its id stays.
    pub(crate) fn close(&mut self, reason: &str) {
        self.stops.clear();
        for action in self.actions.iter_mut().filter(|action| !action.has_ended()) {
            action.end(Err(reason.to_owned()));
        }
        self.is_closed = true;
    }

    pub(crate) fn note_instant_action(&mut self, tracked: TrackedAction) {
        if self.instant_actions.len() >= MAX_INSTANT_ACTIONS
            && let Some(oldest) = self
                .instant_actions
                .iter()
                .position(TrackedAction::has_ended)
        {
            self.instant_actions.remove(oldest);
        }
        self.instant_actions.push(tracked);
    }
}

pub(crate) fn position_of_node(node: &Node) -> Option<Point> {
    let position = node.node_position.as_ref()?;
    Some(Point {
        x: position.x,
        y: position.y,
    })
}

/// Returns the first node of an order that this robot can carry out.
fn check<'a>(order: &'a Order, map_id: &str) -> Result<&'a Node, Refusal> {
    let invalid = |reason: &str| Err((RejectionKind::Invalid, reason.to_owned()));
    let Some(first) = order.nodes.first().filter(|first| first.released) else {
        return invalid("it has no released node");
    };
    if order.edges.len() + 1 != order.nodes.len() {
        return invalid("it must have one edge less than nodes");
    }

    for (edge, ends) in order.edges.iter().zip(order.nodes.windows(2)) {
        let numbers = [ends[0].sequence_id, edge.sequence_id, ends[1].sequence_id];
        if !numbers.is_sorted_by(|one, next| one.checked_add(1) == Some(*next)) {
            return invalid("its sequenceIds have a gap");
        }
        if edge.released != (ends[0].released && ends[1].released)
            || !ends[0].released && ends[1].released
        {
            return invalid("its base and its horizon are mixed");
        }
        if ends[1].node_position.is_none() {
            return invalid("it needs the position of every node");
        }
        let is_curved = edge.trajectory.iter().any(|curve| !curve.is_polyline());
        if is_curved || !edge.actions.is_empty() {
            return invalid("it takes no actions on edges, and only trajectories of degree 1");
        }
    }

    for node in &order.nodes {
        let mut actions = node.actions.iter();
        if let Some(unknown) = actions.find(|one| !NODE_ACTIONS.contains(&&*one.action_type)) {
            let reason = format!("it has no action {}", unknown.action_type);
            return Err((RejectionKind::UnknownAction, reason));
        }
        if let Some(position) = node.node_position.as_ref().filter(|at| at.map_id != map_id) {
            let reason = format!("it is not on the map {}", position.map_id);
            return Err((RejectionKind::UnknownMap, reason));
        }
    }
    Ok(first)
}
