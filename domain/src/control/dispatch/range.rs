//! Whether a robot has the charge to finish a task and then reach a charger, by its own drain.

use std::{collections::BTreeMap, sync::Arc};

use super::eligibility::TaskMap;
use crate::{
    RobotId, TaskId,
    control::Inputs,
    map::{Constraints, Graph, Origin, Place, PointType, Search, SearchDirection, Spot},
    mission::Plan,
    robot::Robot,
    task::{Task, TaskType},
};

/// A drain counts as measured once this much has been used, because many robots report whole
/// percents.
const MIN_MEASURED_PCT: f64 = 2.0;
/// When this much has been used, what was measured so far gets half its weight.
const MAX_MEASURED_PCT: f64 = 40.0;
/// A robot that has come farther between two looks was carried, or has found itself anew.
const MAX_STRIDE_METERS: f64 = 5.0;
/// Traffic makes a way longer than the quickest.
const DETOUR_FACTOR: f64 = 1.5;

/// What one robot has used while it worked.
#[derive(Default)]
struct Drain {
    meters: f64,
    used_pct: f64,
    last_seen: Option<(Spot, f64)>,
}

impl Drain {
    fn add(&mut self, seen: Option<(Spot, f64)>) {
        if let Some(((earlier_spot, earlier_pct), (spot, pct))) = self.last_seen.zip(seen)
            && spot.distance(earlier_spot) < MAX_STRIDE_METERS
        {
            self.meters += spot.distance(earlier_spot);
            self.used_pct += earlier_pct - pct;
        }
        if self.used_pct > MAX_MEASURED_PCT {
            self.meters /= 2.0;
            self.used_pct /= 2.0;
        }
        self.used_pct = self.used_pct.max(0.0);
        self.last_seen = seen;
    }

    fn pct_per_meter(&self) -> Option<f64> {
        let is_measured = self.used_pct >= MIN_MEASURED_PCT && self.meters > MAX_STRIDE_METERS;
        is_measured.then(|| self.used_pct / self.meters)
    }
}

/// From a task's first place through its others to the nearest charger.
struct TaskLength {
    graph: Arc<Graph>,
    meters: f64,
}

#[derive(Default)]
pub(super) struct Range {
    drains: BTreeMap<RobotId, Drain>,
    lengths: BTreeMap<TaskId, TaskLength>,
}

impl Range {
    pub(super) fn measure(&mut self, inputs: &Inputs) {
        let fleet = &inputs.fleet;
        self.drains.retain(|id, _| fleet.get::<Robot>(id).is_some());
        self.lengths.retain(|id, _| fleet.get::<Task>(id).is_some());

        for robot in fleet.all::<Robot>() {
            let work = fleet.work_of(&robot.robot_id);
            let is_working = work.is_some_and(|task| task.task_type != TaskType::Charge);
            let seen = inputs
                .spot_of(robot)
                .zip(inputs.condition(robot).battery_pct());
            let drain = self.drains.entry(robot.robot_id.clone()).or_default();
            drain.add(seen.filter(|_| is_working));
        }
    }

    /// How far a robot can drive before it is down to its reserve. `None` is no known limit.
    pub(super) fn meters_left(&self, inputs: &Inputs, robot: &Robot) -> Option<f64> {
        let charging = inputs.fleet.policy_for(robot).charging?;
        let pct_per_meter = self.drains.get(&robot.robot_id)?.pct_per_meter()?;
        let usable_pct = inputs.condition(robot).battery_pct()? - charging.reserve_percent();
        Some(usable_pct / pct_per_meter / DETOUR_FACTOR)
    }

    /// `searched_nodes` grows by the work that this takes.
    pub(super) fn task_meters(
        &mut self,
        task: &Task,
        plan: &Plan,
        map: &TaskMap,
        searched_nodes: &mut usize,
    ) -> f64 {
        let graph = &map.graph;
        if let Some(known) = self.lengths.get(&task.task_id)
            && Arc::ptr_eq(&known.graph, graph)
        {
            return known.meters;
        }

        let goals = plan.moves().filter_map(|planned| {
            graph
                .node_of(planned.goal_on(&graph.map, graph.ground_elevation()))
                .ok()
        });
        let nodes: Vec<usize> = goals.collect();
        let mut meters = nodes.last().map_or(0.0, |&last| {
            meters_to_nearest(graph, last, &chargers(graph))
        });
        let mut legs: BTreeMap<&[usize], f64> = BTreeMap::new();
        for leg in nodes.windows(2) {
            meters += *legs
                .entry(leg)
                .or_insert_with(|| meters_to_nearest(graph, leg[0], &leg[1..]));
        }
        *searched_nodes += (legs.len() + 1) * graph.network.nodes.len();

        let graph = graph.clone();
        self.lengths
            .insert(task.task_id, TaskLength { graph, meters });
        meters
    }
}

fn chargers(graph: &Graph) -> Vec<usize> {
    let points = graph
        .map
        .points()
        .filter(|(_, point)| point.r#type == PointType::Charge);
    points
        .filter_map(|(id, _)| graph.node_of(Place::Element(id)).ok())
        .collect()
}

/// It is 0 if no goal can be reached, which is not a matter of charge.
fn meters_to_nearest(graph: &Graph, start: usize, goals: &[usize]) -> f64 {
    let search = Search {
        origins: vec![Origin::at(start)],
        goal: goals.first().copied().filter(|_| goals.len() == 1),
        direction: SearchDirection::Forward,
        constraints: &Constraints::default(),
    };
    let times = graph.search(&search, |edge| graph.is_edge_open(edge));
    let reached = goals.iter().filter(|&&goal| times.to(goal).is_some());
    let lengths = reached.map(|&goal| graph.meters_to(&times, goal));
    lengths.min_by(f64::total_cmp).unwrap_or(0.0)
}
