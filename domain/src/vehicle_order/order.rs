//! One order, as far as it has been released.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{OrderAction, OrderNode};
use crate::{
    DateTime, OrderId, TaskId,
    map::{Constraints, Segment, Spot, line_length},
};

/// What one message adds to an order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub base: Vec<OrderNode>,
    pub horizon: Vec<OrderNode>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewOrder {
    pub order_id: OrderId,
    pub task_id: TaskId,
    /// The index of the first of the task's steps that it carries out.
    pub step_index: usize,
    /// The vehicle's own name for its map.
    pub map_id: String,
    /// What to do at the goal.
    pub action: Option<OrderAction>,
    /// Its base begins with the node at which the vehicle stands.
    pub release: Release,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub order_id: OrderId,
    pub task_id: TaskId,
    pub step_index: usize,
    pub map_id: String,
    pub action: Option<OrderAction>,

    pub update_id: u32,
    /// From a node that the vehicle has passed to the last that is released. It is never empty.
    base: Vec<OrderNode>,
    /// That of the node with which the last update begins.
    update_begins_at: u32,
    pub horizon: Vec<OrderNode>,
    /// The base ends at the goal, so no update will follow.
    pub reaches_goal: bool,

    pub issued_at: DateTime,
    pub updated_at: DateTime,
    /// When the vehicle was first known to have it.
    pub accepted_at: Option<DateTime>,
    /// The fleet has paused the vehicle, and so has to let it go again.
    pub is_paused: bool,
    pub withdrawn_at: Option<DateTime>,
    pub has_ended: bool,
}

impl Order {
    pub(super) fn issued(new: NewOrder, at: DateTime) -> Self {
        Self {
            order_id: new.order_id,
            task_id: new.task_id,
            step_index: new.step_index,
            map_id: new.map_id,
            action: new.action,
            update_id: 0,
            update_begins_at: 0,
            reaches_goal: new.release.reaches_goal(),
            base: new.release.base,
            horizon: new.release.horizon,
            issued_at: at,
            updated_at: at,
            accepted_at: None,
            is_paused: false,
            withdrawn_at: None,
            has_ended: false,
        }
    }

    pub(super) fn extend(&mut self, passed_sequence_id: u32, release: Release, at: DateTime) {
        self.update_id += 1;
        self.update_begins_at = self.end_of_base().sequence_id;
        self.reaches_goal = release.reaches_goal();

        let first_kept = passed_sequence_id.min(self.update_begins_at);
        self.base.retain(|node| node.sequence_id >= first_kept);
        self.base.extend(release.base);
        self.horizon = release.horizon;

        self.updated_at = at;
        self.accepted_at.get_or_insert(at);
    }

    /// Whether the vehicle is meant to go on with it.
    pub fn is_live(&self) -> bool {
        !self.has_ended && self.withdrawn_at.is_none()
    }

    /// The node at which the vehicle stops, unless an update comes.
    pub fn end_of_base(&self) -> &OrderNode {
        self.base.last().expect("an order begins with a node")
    }

    /// The released nodes of its last message.
    pub fn base_of_update(&self) -> impl Iterator<Item = &OrderNode> {
        let nodes = self.base.iter();
        nodes.filter(|node| node.sequence_id >= self.update_begins_at)
    }

    /// Every place that its base leads through, in order.
    pub fn line_of_base(&self) -> Vec<Spot> {
        let edges = self.base.windows(2);
        let mut line: Vec<Spot> = edges.flat_map(|pair| pair[1].line_from(&pair[0])).collect();
        line.dedup();
        line
    }

    /// The released way from a node on.
    pub(crate) fn segments_after(&self, sequence_id: u32) -> Vec<Segment> {
        let mut segments = Vec::new();
        for pair in self.base.windows(2) {
            let (from, to) = (&pair[0], &pair[1]);
            if to.sequence_id <= sequence_id {
                continue;
            }
            let checkpoints = to.line_from(from);
            segments.push(Segment {
                length_meters: line_length(&checkpoints),
                checkpoints,
                ..Segment::off_paths(from.spot, to.spot, &Constraints::default())
            });
        }
        segments
    }

    /// That of the instant action which cancels it. The vehicle's answer names it.
    pub fn cancellation_id(&self) -> String {
        Uuid::new_v5(&self.order_id.0, b"cancelOrder").to_string()
    }
}

impl Release {
    fn reaches_goal(&self) -> bool {
        self.base.last().is_some_and(|node| node.is_goal)
    }
}
