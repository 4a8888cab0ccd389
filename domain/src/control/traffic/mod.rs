//! Traffic control for one floor: it feeds the planner with where robots are and want to go, keeps each robot's route
//! equal to its plan, and renews the grants.
//!
//! Grants wait for no commit. While a new route is on its way into the log, its robot is granted what the two share.

mod grant;
mod guidance;
mod report;

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use super::{Decision, Floor, FloorKey, Inputs, Message};
use crate::{
    DateTime, ElementId, RobotId,
    map::Graph,
    robot::Robot,
    sim::{SimSession, SimStatus},
    traffic::{Planner, TEACH_LOCK_METERS},
};
use guidance::Guidance;
pub use report::TrafficReport;
pub(super) use report::Wait;

/// A robot must stop this long after its last grant.
pub const GRANT_LIFETIME: TimeDelta = TimeDelta::seconds(2);
/// The time after that for a robot to brake, and to say where it stands.
const SETTLING: TimeDelta = TimeDelta::seconds(2);

#[derive(Default)]
pub struct TrafficOutput {
    /// To be sent at once, and never later.
    pub grants: Vec<Message>,
    /// Each stands by itself, and nothing need wait for it to commit.
    pub decisions: Vec<Decision>,
    pub report: TrafficReport,
}

pub struct TrafficController {
    key: FloorKey,
    /// Until then, another controller may have given grants on this floor.
    took_over_at: DateTime,
    planner: Option<Planner>,
    guidances: BTreeMap<RobotId, Guidance>,
}

impl TrafficController {
    pub fn new(key: FloorKey, took_over_at: DateTime) -> Self {
        Self {
            key,
            took_over_at,
            planner: None,
            guidances: BTreeMap::new(),
        }
    }

    pub fn tick(&mut self, inputs: &Inputs, floor: &Floor) -> TrafficOutput {
        let mut output = TrafficOutput::default();
        // While the graph of a newly activated version is being built, robots carry on on the one before.
        let current_graph = self.planner.as_ref().map(Planner::graph);
        let Some(graph) = inputs.fleet.graph(floor.version).or(current_graph).cloned() else {
            return output;
        };
        let robots: Vec<&Robot> = floor
            .robots
            .iter()
            .filter_map(|id| inputs.fleet.get(id))
            .collect();
        let closed = self.closed_elements(inputs, floor, &graph, &robots);
        let is_paused = self.is_paused(inputs);

        let planner = self
            .planner
            .get_or_insert_with(|| Planner::new(graph.clone()));
        planner.update(&graph, closed);
        self.guidances.retain(|id, _| {
            let is_member = floor.robots.binary_search(id).is_ok();
            if !is_member {
                planner.remove(id);
            }
            is_member
        });
        for robot in &robots {
            let Some(spot) = inputs.observation(robot).spot() else {
                continue;
            };
            let enrol = || Guidance::enrol(planner, inputs, robot, spot, self.took_over_at);
            let guidance = self
                .guidances
                .entry(robot.robot_id.clone())
                .or_insert_with(enrol);
            guidance.sense(planner, inputs, robot, spot, is_paused);
        }
        // The grants of an earlier controller have to run out before it is known where everybody will stand.
        let is_quiet_time = inputs.now < self.took_over_at + GRANT_LIFETIME + SETTLING;
        if is_quiet_time
            && self
                .guidances
                .values()
                .any(Guidance::may_drive_on_an_inherited_grant)
        {
            return output;
        }

        planner.plan((inputs.now - self.took_over_at).as_seconds_f64());
        for guidance in self.guidances.values() {
            guidance.limit_grant(planner);
        }
        planner.grant();
        for robot in &robots {
            if let Some(guidance) = self.guidances.get_mut(&robot.robot_id) {
                output
                    .decisions
                    .extend(guidance.steer(planner, inputs, robot));
                output
                    .grants
                    .extend(guidance.renew_grants(planner, inputs, robot));
            }
        }
        output.report =
            TrafficReport::of_floor(planner, inputs, &self.guidances, self.took_over_at);
        output
    }

    fn is_paused(&self, inputs: &Inputs) -> bool {
        let session = self
            .key
            .simulation
            .and_then(|id| inputs.fleet.get::<SimSession>(&id));
        session.is_some_and(|session| session.status == SimStatus::Paused)
    }

    /// What holds and teach sessions close.
    fn closed_elements(
        &self,
        inputs: &Inputs,
        floor: &Floor,
        graph: &Graph,
        robots: &[&Robot],
    ) -> BTreeSet<ElementId> {
        let mut closed = inputs
            .fleet
            .held_elements(&self.key, floor, graph, inputs.now);
        for robot in robots
            .iter()
            .filter(|robot| inputs.fleet.is_in_teach_session(&robot.robot_id))
        {
            let spot = inputs.observation(robot).spot();
            closed.extend(
                spot.into_iter()
                    .flat_map(|spot| graph.around(spot, TEACH_LOCK_METERS)),
            );
        }
        closed
    }
}
