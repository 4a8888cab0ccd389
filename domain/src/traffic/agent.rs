//! One robot as the planner sees it: where it is, where it wants to go, and the steps that take it
//! there.
//!
//! Its steps are counted from the one that it is on, and `permitted <= reserved <= steps.len()`
//! always holds.

use std::{collections::VecDeque, sync::Arc};

use super::{
    CLEARANCE_METERS, DRIFT_METERS, berths::Berths, crowd::Guide, ground::Size, leg::Leg,
    position::Position,
};
use crate::{
    RobotId,
    map::{AT_NODE_METERS, Constraints, Graph, Place, Spot},
};

/// A robot that is farther than this from all that it was granted has left its way.
const STRAYED_METERS: f64 = CLEARANCE_METERS / 2.0;
/// Where a grant passes one place twice, the earlier pass counts unless the later is this much
/// nearer.
const TIE_METERS: f64 = 0.05;
/// A robot has moved on only if it has driven more than this share of its step.
const MIN_PROGRESS_SHARE: f64 = 0.001;

/// The place of a robot in the planner's list of agents. It holds until a robot is added or
/// removed.
pub(super) type AgentIndex = usize;

/// What a robot is to do.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Intent {
    /// With none, it stays, or makes way for others.
    pub goal: Option<Place>,
    pub constraints: Constraints,
    /// It is at work or out of reach, so it can't be moved at all.
    pub pinned: bool,
    /// What it needs in order to stop. Its grant reaches that much farther.
    pub braking_meters: f64,
    /// Of the disc that it sweeps when it turns. None is taken to be less than half the clearance.
    pub radius_meters: f64,
    /// It knows the map's nodes, and can be sent to no place between them.
    pub is_line_guided: bool,
}

/// A robot has a goal, and no plan reaches it.
#[derive(Debug, Clone)]
pub struct NoWay {
    /// When planning first failed, in seconds on the planner's clock.
    pub since: f64,
    /// Who stands in the way. If nobody does, the way is closed.
    pub blockers: Vec<RobotId>,
}

/// The goal of an intent, on the graph.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Goal {
    pub(super) node: usize,
    /// An exact place to go on to from the node.
    pub(super) exact_spot: Option<Spot>,
}

/// A leg, with when it is planned to be driven.
#[derive(Debug, Clone)]
pub(super) struct Step {
    pub(super) leg: Leg,
    pub(super) depart: f64,
    pub(super) arrive: f64,
    /// It is in one [run](super::runs) with the step before.
    pub(super) follows_with_no_stop: bool,
    /// It may be [revised](super::crowd) until it is granted.
    pub(super) is_tentative: bool,
}

#[derive(Debug)]
pub(super) struct Agent {
    pub(super) id: RobotId,
    /// Where it last reported to be.
    pub(super) pose: Spot,
    /// Where its first step begins.
    pub(super) position: Position,
    /// The edge by which it has come there, and has to turn from.
    pub(super) came_by: Option<usize>,
    /// When it came there, or last got another goal.
    pub(super) standing_since: f64,
    /// Where it is, if that is beside all that it was granted.
    pub(super) strayed_to: Option<Position>,

    /// Its plan.
    pub(super) steps: VecDeque<Step>,
    /// How many steps it has finished in all.
    pub(super) finished: usize,
    /// How much of its first step it has driven, from 0 to 1.
    pub(super) share_driven: f64,
    /// How many steps it has been granted. It holds those until it has passed them, or is placed
    /// anew.
    pub(super) reserved: usize,
    /// How many of those it may drive now. An obstacle cuts this back.
    pub(super) permitted: usize,
    /// How many steps it can be granted at most, because it knows only so many.
    pub(super) grantable: usize,
    /// How many steps it can be granted at most, because devices are ready only for so many.
    pub(super) passable: usize,

    pub(super) size: Size,
    pub(super) berths: Berths,
    pub(super) intent: Intent,
    pub(super) goal: Option<Goal>,
    /// It has one only on its way through a crowd.
    pub(super) guide: Option<Arc<Guide>>,
    /// It is being stopped, and may yet be anywhere on what it has reserved.
    pub(super) halted: bool,
    /// When it last made progress, or had no grant to make any on.
    pub(super) moved_at: f64,
    /// Since when another robot has stood on its grant.
    pub(super) obstructed_since: Option<f64>,
    /// It is not planned before this time.
    pub(super) retry_at: f64,
    pub(super) no_way: Option<NoWay>,
    /// Another robot that needs a resource of its first step before it.
    pub(super) goes_after: Option<RobotId>,
}

/// How far along its grant a robot is.
struct Progress {
    /// How many steps lie wholly behind it.
    steps: usize,
    /// How much of the next step lies behind it.
    share: f64,
}

impl Goal {
    /// There is none if the graph has no node that serves the place.
    pub(super) fn at(graph: &Graph, place: Place) -> Option<Self> {
        let node = graph.node_of(place).ok()?;
        let spot = graph.spot_of(place).ok()?;
        let is_off_node = spot.distance(graph.network.nodes[node].spot) > AT_NODE_METERS;
        Some(Self {
            node,
            exact_spot: is_off_node.then_some(spot),
        })
    }

    fn is_at(self, graph: &Graph, position: &Position) -> bool {
        match self.exact_spot {
            Some(spot) => position.spot(graph).distance(spot) <= AT_NODE_METERS,
            None => position.node() == Some(self.node),
        }
    }
}

impl Step {
    pub(super) fn new(leg: Leg, depart: f64, arrive: f64) -> Self {
        Self {
            leg,
            depart,
            arrive,
            follows_with_no_stop: false,
            is_tentative: false,
        }
    }
}

impl Agent {
    pub(super) fn new(id: RobotId, graph: &Graph, pose: Spot, now: f64) -> Self {
        Self {
            id,
            pose,
            position: Position::at(graph, pose),
            came_by: None,
            standing_since: now,
            strayed_to: None,
            steps: VecDeque::new(),
            finished: 0,
            share_driven: 0.0,
            reserved: 0,
            permitted: 0,
            grantable: usize::MAX,
            passable: usize::MAX,
            size: Size::DEFAULT,
            berths: Berths::default(),
            intent: Intent::default(),
            goal: None,
            guide: None,
            halted: false,
            moved_at: now,
            obstructed_since: None,
            retry_at: now,
            no_way: None,
            goes_after: None,
        }
    }

    /// Where one of its steps begins.
    pub(super) fn position_before(&self, graph: &Graph, index: usize) -> Position {
        match index.checked_sub(1) {
            Some(previous) => self.steps[previous].leg.end(graph),
            None => self.position.clone(),
        }
    }

    /// Where it stands once it has driven all its steps.
    pub(super) fn final_position(&self, graph: &Graph) -> Position {
        match self.steps.back() {
            Some(last) => last.leg.end(graph),
            None => self.position.clone(),
        }
    }

    /// The edge that it has to turn from at the end of its plan.
    pub(super) fn final_edge(&self) -> Option<usize> {
        match self.steps.back() {
            Some(last) => last.leg.edge(),
            None => self.came_by,
        }
    }

    /// Where it takes up room, apart from its steps.
    pub(super) fn positions(&self) -> impl Iterator<Item = &Position> {
        std::iter::once(&self.position).chain(&self.strayed_to)
    }

    /// Whether it has nothing to do, and stands where others or a device need it gone.
    pub(super) fn is_left_in_the_way(&self, graph: &Graph) -> bool {
        let is_in_the_way = match self.position.node() {
            Some(node) => !graph.network.is_place_to_stay(node),
            None => !self.position.guards().is_empty(),
        };
        is_in_the_way && self.goal.is_none() && self.steps.is_empty() && self.can_make_way(graph)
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

    /// How far it is from where it was last seen to the end of its first `count` steps.
    pub(super) fn meters_through(&self, graph: &Graph, count: usize) -> f64 {
        let steps = self.steps.iter().take(count);
        let total: f64 = steps.map(|step| step.leg.meters(graph)).sum();
        let driven = match self.steps.front() {
            Some(first) => first.leg.meters(graph) * self.share_driven,
            None => 0.0,
        };
        (total - driven).max(0.0)
    }

    /// Forgets its steps, and has it stand at a spot.
    pub(super) fn settle_at(&mut self, graph: &Graph, pose: Spot) {
        self.pose = pose;
        self.position = Position::at(graph, pose);
        self.came_by = None;
        self.strayed_to = None;
        self.steps.clear();
        self.share_driven = 0.0;
        self.reserved = 0;
        self.permitted = 0;
        self.halted = false;
    }

    /// Takes back the steps that it was not yet granted.
    pub(super) fn drop_plan(&mut self) {
        self.steps.truncate(self.reserved);
    }

    /// Lets it drive no farther. It keeps what it has reserved, because it may not stop at once.
    pub(super) fn halt(&mut self) {
        self.drop_plan();
        self.permitted = 0;
        self.halted = self.reserved > 0;
    }

    /// Takes in a pose. What the robot has left behind is free again.
    pub(super) fn observe(&mut self, graph: &Graph, pose: Spot, now: f64) {
        self.pose = pose;
        if self.reserved == 0 {
            self.follow_drift(graph);
            return;
        }

        let Some(progress) = self.progress_on_grant(graph) else {
            self.strayed_to = Some(Position::off_node(graph, pose));
            self.halt();
            return;
        };
        self.strayed_to = None;

        let has_moved_on =
            progress.steps > 0 || progress.share > self.share_driven + MIN_PROGRESS_SHARE;
        if has_moved_on {
            self.advance(graph, progress, now);
        }
    }

    /// A robot that moves with no grant takes the space that it is in.
    fn follow_drift(&mut self, graph: &Graph) {
        let tolerance = match self.position {
            Position::Node(_) => AT_NODE_METERS,
            Position::OffNode(_) => DRIFT_METERS,
        };
        if self.pose.distance(self.position.spot(graph)) > tolerance {
            self.settle_at(graph, self.pose);
        }
    }

    /// There is none if the robot has strayed from its grant.
    fn progress_on_grant(&self, graph: &Graph) -> Option<Progress> {
        let projections: Vec<_> = self
            .reserved_steps()
            .map(|step| self.pose.project(step.leg.line(graph)))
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
        let end_of_step = self.steps[index].leg.end(graph).spot(graph);
        if self.pose.distance(end_of_step) <= AT_NODE_METERS {
            return Some(Progress {
                steps: index + 1,
                share: 0.0,
            });
        }
        Some(Progress {
            steps: index,
            share: projections[index].share,
        })
    }

    fn advance(&mut self, graph: &Graph, progress: Progress, now: f64) {
        for step in self.steps.drain(..progress.steps) {
            self.position = step.leg.end(graph);
            self.came_by = step.leg.edge();
            self.standing_since = now;
        }
        self.finished += progress.steps;
        self.share_driven = progress.share;
        self.reserved -= progress.steps;
        self.permitted = self.permitted.saturating_sub(progress.steps);
        self.moved_at = now;

        // At the end of all that it was granted, it can go no farther.
        if self.reserved == 0 {
            self.halted = false;
        }
    }

    /// Moves it to another version of the map. It keeps the space that it was granted, and its plan
    /// as far as the new version has the same paths. Where a granted path has changed, it is
    /// halted.
    pub(super) fn carry_over(&mut self, old: &Graph, new: &Graph) {
        match self.carry_over_steps(old, new) {
            Some(first_changed) if first_changed < self.reserved => self.halt(),
            Some(_) => self.drop_plan(),
            None => {}
        }

        self.position = Position::at(new, self.position.spot(old));
        self.came_by = None;
        self.guide = None;
        self.berths = Berths::default();
        self.passable = usize::MAX;
        if self.strayed_to.is_some() {
            self.strayed_to = Some(Position::off_node(new, self.pose));
        }
        if self.goal.is_some() {
            self.goal = self.intent.goal.and_then(|place| Goal::at(new, place));
        }
    }

    /// Returns the index of the first step whose edge the new version lacks.
    fn carry_over_steps(&mut self, old: &Graph, new: &Graph) -> Option<usize> {
        let mut first_changed = None;
        for (index, step) in self.steps.iter_mut().enumerate() {
            let segment = step.leg.segment(old, &self.intent.constraints);
            let leg = Leg::along(new, segment);
            let has_lost_its_edge = step.leg.is_edge() && !leg.is_edge();
            if has_lost_its_edge && first_changed.is_none() {
                first_changed = Some(index);
            }
            step.leg = leg;
        }
        first_changed
    }
}
