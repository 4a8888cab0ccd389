//! Traffic control for one floor: who may move where.
//!
//! The [`Planner`] has a *plan* for each robot, and the robot drives a *route*, which is in the
//! log. This controller stands between the two. Each tick has five phases:
//!
//! 1. `sensing` tells the planner where each robot is and where it wants to go.
//! 2. The planner plans, and reserves the next steps of each plan.
//! 3. `steering` gives a robot a new route where its plan parts from its route.
//! 4. `grant` tells it how far along its route it may drive. Where grants are permanent, `release`
//!    does so with an order, and `base` sees that all of that stays reserved.
//! 5. `devices` asks doors and lifts for what the plans need, and `levels` follows robots that ride.
//!
//! **Inputs:** the floor's graph, holds, tasks and routes, and what robots and devices report.
//!
//! **Outputs:** grants, decisions about routes and tasks, and a [`TrafficReport`].
//!
//! **Invariant:** a robot is granted only steps that its plan shares with every route that it may
//! be following. So grants wait for no commit: while a new route is on its way into the log, the
//! robot is granted what the old and the new one share.

mod base;
mod course;
mod devices;
mod grant;
mod guidance;
mod levels;
mod release;
mod report;
mod sensing;
mod steering;
mod takeover;

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use super::{Decision, Floor, FloorKey, GrantTerm, Inputs, Message};
use crate::{
    DateTime, ElementId, RobotId,
    map::Graph,
    robot::Robot,
    sim::{SimSession, SimStatus},
    traffic::{CLEARANCE_METERS, Planner, TEACH_LOCK_METERS},
};
use devices::Devices;
use guidance::Guidance;
pub use report::TrafficReport;
pub(super) use report::Wait;

/// A robot must stop this long after its last grant.
pub const GRANT_LIFETIME: TimeDelta = TimeDelta::seconds(2);
/// The time after that for a robot to brake, and to say where it stands.
const SETTLING_TIME: TimeDelta = TimeDelta::seconds(2);

/// What one tick of traffic control has decided.
#[derive(Default)]
pub struct TrafficOutput {
    /// To be sent at once, and never later.
    pub grants: Vec<Message>,
    /// Each commits independently of the others, and nothing need wait for that.
    pub decisions: Vec<Decision>,
    pub report: TrafficReport,
}

pub struct TrafficController {
    key: FloorKey,
    /// Until then, another controller may have given grants on this floor.
    took_over_at: DateTime,
    /// `None` until the floor's graph has been built.
    planner: Option<Planner>,
    guidances: Guidances,
    /// `None` on a floor that only imagines its devices, and so never moves a real one.
    devices: Option<Devices>,
}

/// One for each robot that the planner has.
type Guidances = BTreeMap<RobotId, Guidance>;

impl TrafficController {
    pub fn new(key: FloorKey, took_over_at: DateTime) -> Self {
        Self {
            devices: key.simulation.is_none().then(Devices::default),
            key,
            took_over_at,
            planner: None,
            guidances: Guidances::new(),
        }
    }

    /// The same controller for a floor whose devices are all ready at once, as a simulation's are.
    pub fn imagining_devices(self) -> Self {
        Self {
            devices: None,
            ..self
        }
    }

    /// Grants wait for planning. So once `is_time_up`, the rest of that is left to the next tick.
    pub fn tick(
        &mut self,
        inputs: &Inputs,
        floor: &Floor,
        is_time_up: &dyn Fn() -> bool,
    ) -> TrafficOutput {
        // While the graph of a newly activated version is being built, robots keep to the old one.
        let previous_graph = self.planner.as_ref().map(Planner::graph);
        let Some(graph) = inputs
            .fleet
            .graph(floor.version)
            .or(previous_graph)
            .cloned()
        else {
            return TrafficOutput::default();
        };
        let robots: Vec<&Robot> = floor
            .robots
            .iter()
            .filter_map(|id| inputs.fleet.get(id))
            .collect();
        let closed = self.closed_elements(inputs, floor, &graph, &robots);
        let is_floor_paused = self.is_paused(inputs);

        let planner = self
            .planner
            .get_or_insert_with(|| Planner::new(graph.clone()));
        planner.update(&graph, closed);
        remove_departed_robots(planner, &mut self.guidances, floor);
        let device_faults = match &mut self.devices {
            Some(devices) => devices.observe(planner, inputs, &self.key.map),
            None => {
                planner.imagine_devices();
                BTreeMap::new()
            }
        };

        for robot in &robots {
            let Some(spot) = inputs.spot_of(robot) else {
                continue;
            };
            let level = levels::level_on(&graph, inputs, robot, spot);
            let spot =
                spot.at_elevation(level.as_ref().map_or(0.0, |level| level.elevation_meters));
            let guidance = self
                .guidances
                .entry(robot.robot_id.clone())
                .or_insert_with(|| {
                    Guidance::enrol(planner, inputs, robot, spot, self.took_over_at)
                });
            guidance.observe_level(level);
            guidance.observe_pose(planner, inputs, robot, spot);
            guidance.update_intent(planner, inputs, robot, spot, is_floor_paused);
        }
        if takeover::must_wait(&self.guidances, self.took_over_at, inputs.now) {
            return TrafficOutput::default();
        }

        // The planner's clock starts at the takeover.
        let seconds = (inputs.now - self.took_over_at).as_seconds_f64();
        planner.plan(seconds, is_time_up);
        for guidance in self.guidances.values() {
            guidance.limit_grant(planner);
        }
        planner.grant();

        let mut output = TrafficOutput::default();
        for robot in &robots {
            let Some(guidance) = self.guidances.get_mut(&robot.robot_id) else {
                continue;
            };
            let decisions = &mut output.decisions;
            decisions.extend(guidance.record_level(planner, inputs, robot));
            decisions.extend(guidance.steer(planner, inputs, robot));
            match inputs.abilities(robot).grants {
                GrantTerm::Lapsing => {
                    let grants = guidance.renew_grants(planner, inputs, robot);
                    output.grants.extend(grants);
                }
                GrantTerm::Permanent => {
                    let decision = guidance.release(planner, inputs, robot);
                    output.decisions.extend(decision);
                }
            }
        }
        if let Some(devices) = &mut self.devices {
            output
                .decisions
                .extend(devices.ask(planner, inputs, &self.key.map));
        }
        output.report =
            TrafficReport::of_floor(planner, inputs, &self.guidances, self.took_over_at);
        output.report.device_faults = device_faults.into();
        output
    }

    /// Whether the floor is that of a simulation session which is paused.
    fn is_paused(&self, inputs: &Inputs) -> bool {
        let Some(session_id) = self.key.simulation else {
            return false;
        };
        let session = inputs.fleet.get::<SimSession>(&session_id);
        session.is_some_and(|session| session.status == SimStatus::Paused)
    }

    /// The nodes, paths and zones that holds and teach sessions close.
    fn closed_elements(
        &self,
        inputs: &Inputs,
        floor: &Floor,
        graph: &Graph,
        robots: &[&Robot],
    ) -> BTreeSet<ElementId> {
        let fleet = &inputs.fleet;
        let mut closed = fleet.held_elements(&self.key, floor, graph, inputs.now);
        for robot in robots {
            if fleet.is_in_teach_session(&robot.robot_id)
                && let Some(spot) = inputs.spot_of(robot)
            {
                let beyond_default = robot.radius_meters(robot.lading()) - CLEARANCE_METERS / 2.0;
                closed
                    .extend(graph.nodes_around(spot, TEACH_LOCK_METERS + beyond_default.max(0.0)));
            }
        }
        closed
    }
}

fn remove_departed_robots(planner: &mut Planner, guidances: &mut Guidances, floor: &Floor) {
    guidances.retain(|id, _| {
        let is_on_floor = floor.robots.binary_search(id).is_ok();
        if !is_on_floor {
            planner.remove(id);
        }
        is_on_floor
    });
}
