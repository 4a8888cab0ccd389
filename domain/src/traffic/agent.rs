//! One robot as the planner sees it: where it is, where it wants to go, and the steps that take it there.

use std::collections::VecDeque;

use super::{
    CLEARANCE_METERS, DRIFT_METERS,
    leg::{Leg, Position},
};
use crate::{
    RobotId,
    map::{AT_NODE_METERS, Constraints, Graph, Place, Spot},
};

/// A robot that is farther than this from all that it was granted has left its way.
const STRAYED_METERS: f64 = CLEARANCE_METERS / 2.0;
/// Where a grant passes one place twice, the earlier pass counts unless the later is this much nearer.
const TIE_METERS: f64 = 0.05;

/// What a robot is to do.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Intent {
    /// With none, it stays, or makes way for others.
    pub goal: Option<Place>,
    pub constraints: Constraints,
    /// It is at work or out of reach, so it can't be moved at all.
    pub pinned: bool,
}

/// A robot has a goal, and no plan reaches it.
#[derive(Debug, Clone)]
pub struct NoWay {
    pub since: f64,
    /// Who stands in the way. If nobody does, the way is closed.
    pub blockers: Vec<RobotId>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Goal {
    pub(super) node: usize,
    /// An exact place to go on to from there.
    pub(super) beyond: Option<Spot>,
}

#[derive(Debug, Clone)]
pub(super) struct Step {
    pub(super) leg: Leg,
    pub(super) depart: f64,
    pub(super) arrive: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Agent {
    pub(super) id: RobotId,
    /// Its last reported pose.
    pub(super) body: Spot,
    /// Where its first step begins.
    pub(super) position: Position,
    /// Where it is, if that is beside all that it was granted.
    pub(super) strayed_to: Option<Position>,
    pub(super) steps: VecDeque<Step>,
    /// How many steps it has finished in all, and how much of the next.
    pub(super) finished: usize,
    pub(super) share: f64,
    /// How many steps it has been granted. It holds those until it has passed them, or is placed anew.
    pub(super) reserved: usize,
    /// How many of those it may drive now. An obstacle cuts this back.
    pub(super) permitted: usize,
    /// How many steps it can be granted at most, because it knows only so many.
    pub(super) grantable: usize,
    pub(super) intent: Intent,
    pub(super) goal: Option<Goal>,
    /// It is being stopped, and may yet be anywhere on what it has reserved.
    pub(super) halted: bool,
    pub(super) moved_at: f64,
    pub(super) obstructed_since: Option<f64>,
    pub(super) retry_at: f64,
    pub(super) no_way: Option<NoWay>,
}

impl Goal {
    pub(super) fn at(graph: &Graph, place: Place) -> Option<Self> {
        let node = graph.node_of(place).ok()?;
        let spot = graph.spot_of(place).ok()?;
        let is_beyond = spot.distance(graph.network.nodes[node].spot) > AT_NODE_METERS;
        Some(Self {
            node,
            beyond: is_beyond.then_some(spot),
        })
    }

    pub(super) fn is_at(self, graph: &Graph, position: &Position) -> bool {
        match self.beyond {
            Some(spot) => position.spot(graph).distance(spot) <= AT_NODE_METERS,
            None => position.node() == Some(self.node),
        }
    }
}

impl Agent {
    pub(super) fn new(id: RobotId, graph: &Graph, body: Spot, now: f64) -> Self {
        Self {
            id,
            body,
            position: Position::at(graph, body),
            strayed_to: None,
            steps: VecDeque::new(),
            finished: 0,
            share: 0.0,
            reserved: 0,
            permitted: 0,
            grantable: usize::MAX,
            intent: Intent::default(),
            goal: None,
            halted: false,
            moved_at: now,
            obstructed_since: None,
            retry_at: now,
            no_way: None,
        }
    }

    /// Forgets its steps, and has it stand at a spot.
    pub(super) fn settle_at(&mut self, graph: &Graph, body: Spot) {
        self.body = body;
        self.position = Position::at(graph, body);
        self.strayed_to = None;
        self.steps.clear();
        self.share = 0.0;
        self.reserved = 0;
        self.permitted = 0;
        self.halted = false;
    }

    /// Where it stands once it has driven all its steps.
    pub(super) fn final_position(&self, graph: &Graph) -> Position {
        self.steps
            .back()
            .map_or_else(|| self.position.clone(), |step| step.leg.end(graph))
    }

    pub(super) fn plan_reaches_goal(&self, graph: &Graph) -> bool {
        self.goal
            .is_some_and(|goal| goal.is_at(graph, &self.final_position(graph)))
    }

    pub(super) fn can_make_way(&self, graph: &Graph) -> bool {
        !self.intent.pinned && !self.halted && !self.plan_reaches_goal(graph)
    }

    pub(super) fn reserved_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().take(self.reserved)
    }

    /// Takes back the steps that it was not yet granted.
    pub(super) fn drop_plan(&mut self) {
        self.steps.truncate(self.reserved);
    }

    pub(super) fn halt(&mut self) {
        self.drop_plan();
        self.permitted = 0;
        self.halted = self.reserved > 0;
    }

    /// How far it is from where it was last seen to the end of its first `count` steps.
    pub(super) fn meters_through(&self, graph: &Graph, count: usize) -> f64 {
        let whole: f64 = self
            .steps
            .iter()
            .take(count)
            .map(|step| step.leg.meters(graph))
            .sum();
        let driven = self
            .steps
            .front()
            .map_or(0.0, |first| first.leg.meters(graph) * self.share);
        (whole - driven).max(0.0)
    }

    /// Takes in a pose. What the robot has left behind is free again.
    pub(super) fn observe(&mut self, graph: &Graph, body: Spot, now: f64) {
        self.body = body;
        if self.reserved == 0 {
            self.follow_drift(graph);
            return;
        }
        let Some((index, share)) = self.place_on_grant(graph) else {
            self.strayed_to = Some(Position::off_node(graph, body));
            self.halt();
            return;
        };
        self.strayed_to = None;
        let has_arrived =
            body.distance(self.steps[index].leg.end(graph).spot(graph)) <= AT_NODE_METERS;
        if has_arrived {
            self.pass(graph, index + 1, 0.0, now);
        } else if index > 0 || share > self.share + 0.001 {
            self.pass(graph, index, share, now);
        }
    }

    /// A robot that moves with no grant takes the space that it is in.
    fn follow_drift(&mut self, graph: &Graph) {
        let tolerance = if self.position.node().is_some() {
            AT_NODE_METERS
        } else {
            DRIFT_METERS
        };
        if self.body.distance(self.position.spot(graph)) > tolerance {
            self.settle_at(graph, self.body);
        }
    }

    /// The reserved step that the robot is on, and how much of it lies behind.
    fn place_on_grant(&self, graph: &Graph) -> Option<(usize, f64)> {
        let projections: Vec<_> = self
            .reserved_steps()
            .map(|step| self.body.project(step.leg.line(graph)))
            .collect();
        let nearest = projections
            .iter()
            .map(|projection| projection.distance)
            .fold(f64::MAX, f64::min);
        if nearest >= STRAYED_METERS {
            return None;
        }
        let index = projections
            .iter()
            .position(|projection| projection.distance <= nearest + TIE_METERS)?;
        Some((index, projections[index].share))
    }

    fn pass(&mut self, graph: &Graph, steps: usize, share: f64, now: f64) {
        for step in self.steps.drain(..steps) {
            self.position = step.leg.end(graph);
        }
        self.finished += steps;
        self.share = share;
        self.reserved -= steps;
        self.permitted = self.permitted.saturating_sub(steps);
        self.moved_at = now;
        // At the end of all that it was granted, it can go no farther.
        if self.reserved == 0 {
            self.halted = false;
        }
    }
}
