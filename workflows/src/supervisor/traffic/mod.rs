//! Runs traffic control for each map: it feeds the planner with where robots are and want to go, and tells them its orders.

mod pilot;
mod simulate;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, ElementId, Entity, MapVersionId, RobotId, SimSessionId,
    map::{Graph, Route},
    robot::Robot,
    sim::{Measurement, SimStatus},
    task::Task,
    traffic::{
        LOOK_AHEAD_METERS, Traffic,
        incident::{Resolve, TrafficIncident},
    },
};
use retrace_eventlog::now;

use super::Supervisor;
use crate::{Result, traffic::TEACH_LOCK_METERS, unit::Unit};
use pilot::{Act, Pilot};

/// A robot must stop this long after its last grant. So a new leader need only wait for the old one's to run out.
const GRANT_LIFETIME: TimeDelta = TimeDelta::seconds(2);
/// The time after that for a robot to brake, and to say where it stands.
const SETTLING: TimeDelta = TimeDelta::seconds(2);

/// Simulated robots share a floor only with those of their own session.
type FloorKey = (MapVersionId, Option<SimSessionId>);

struct Floor {
    traffic: Traffic,
    pilots: BTreeMap<RobotId, Pilot>,
    /// What the planner was last told is closed: the map's sequence, and the held nodes and paths.
    closed: (i64, BTreeSet<ElementId>),
    /// For a simulation: what is still to be added to its report.
    unreported: Measurement,
}

pub(super) struct Control {
    floors: HashMap<FloorKey, Floor>,
    started: DateTime,
    ticked: DateTime,
    /// No grant is given before this.
    quiet_until: DateTime,
}

impl Control {
    /// `inherited` says that an earlier leader may have given grants.
    pub(super) fn new(inherited: bool) -> Self {
        let started = now();
        Self {
            floors: HashMap::new(),
            started,
            ticked: started,
            quiet_until: if inherited { started + GRANT_LIFETIME + SETTLING } else { started },
        }
    }
}

impl Supervisor<'_> {
    pub(super) async fn control_traffic(&self, control: &mut Control) -> Result<()> {
        let (reader, now) = (Unit::new(&self.fleet.log, &self.context()), now());
        let elapsed = (now - std::mem::replace(&mut control.ticked, now)).as_seconds_f64();
        let tasks: HashMap<&RobotId, &Task> = self
            .tasks
            .iter()
            .filter(|task| task.is_active())
            .filter_map(|task| Some((task.robot_id.as_ref()?, task)))
            .collect();
        let mut members: HashMap<FloorKey, Vec<&Robot>> = HashMap::new();
        for robot in self
            .robots
            .iter()
            .filter(|robot| robot.simulation.is_none_or(|session| self.sims.get(&session.to_string()).is_some()))
        {
            let map = tasks.get(&robot.robot_id).and_then(|task| task.map_version_id).or(robot.map());
            map.into_iter().for_each(|map| members.entry((map, robot.simulation)).or_default().push(robot));
        }
        control.floors.retain(|key, _| members.contains_key(key));
        let mut stuck = BTreeSet::new();
        for (key @ (map, simulation), robots) in members {
            let Some(current) = reader.published_map(map).await? else { continue };
            let graph = self.fleet.graph(&reader, map).await?;
            let floor = control.floors.entry(key).or_insert_with(|| Floor {
                traffic: Traffic::new(graph.clone()),
                pilots: BTreeMap::new(),
                closed: Default::default(),
                unreported: Measurement::default(),
            });
            self.enrol(floor, &robots).await?;
            let mut held = self.held(&reader, key, floor, &graph, &tasks).await?;
            if now < control.quiet_until {
                continue;
            }
            let sim = simulation.and_then(|id| self.sims.get(&id.to_string()));
            let paused = sim.is_some_and(|sim| sim.status == SimStatus::Paused);
            if floor.closed.0 != current || floor.closed.1 != held {
                floor.traffic.close(&graph, &held);
                floor.closed = (current, std::mem::take(&mut held));
            }
            for robot in &robots {
                let (Some(pilot), task) = (floor.pilots.get_mut(&robot.robot_id), tasks.get(&robot.robot_id).copied())
                else {
                    continue;
                };
                if let Some(id) = task.and_then(|task| task.current_route_id).filter(|id| pilot.is_new(*id)) {
                    pilot.adopt(reader.get::<Route>(&id).await?);
                }
                pilot.sense(&mut floor.traffic, robot, task, paused || self.teaching(&robot.robot_id));
            }
            floor.traffic.tick((now - control.started).as_seconds_f64());
            let anyone_stuck =
                floor.pilots.keys().any(|id| floor.traffic.orders(id).is_some_and(|orders| orders.stuck.is_some()));
            let mut acts = Vec::new();
            for robot in &robots {
                let (Some(pilot), task) = (floor.pilots.get_mut(&robot.robot_id), tasks.get(&robot.robot_id).copied())
                else {
                    continue;
                };
                acts.extend(
                    pilot
                        .steer(&floor.traffic, &graph, task, anyone_stuck, reader.stamp())
                        .into_iter()
                        .map(|act| (*robot, task, act)),
                );
                stuck.extend(pilot.is_blocked.then_some(&robot.robot_id));
            }
            self.carry_out(map, acts, paused).await?;
            if let Some(sim) = sim {
                self.simulate(&reader, sim, floor, &graph.map, &tasks, elapsed).await?;
            }
        }
        // A new leader has yet to find out who is still blocked.
        let knows_all = now - control.quiet_until > pilot::PATIENCE * 2;
        let moves = |robot| {
            control.floors.values().any(|floor| floor.traffic.orders(robot).is_some_and(|orders| orders.granted > 0))
        };
        let over = self.incidents.iter().filter(|TrafficIncident { robot_id, .. }| {
            !stuck.contains(robot_id) && (knows_all || moves(robot_id) || !tasks.contains_key(robot_id))
        });
        self.each(over.map(Entity::id).collect(), |unit, id| async move {
            unit.execute::<TrafficIncident>(&id, Resolve).await.map(drop)
        })
        .await
    }

    fn teaching(&self, robot: &RobotId) -> bool {
        self.sessions.iter().any(|session| session.robot_id == *robot && session.holds_robot())
    }

    async fn enrol(&self, floor: &mut Floor, robots: &[&Robot]) -> Result<()> {
        let ids: BTreeSet<&RobotId> = robots.iter().map(|robot| &robot.robot_id).collect();
        floor.pilots.retain(|id, _| {
            ids.contains(id) || {
                floor.traffic.remove(id);
                false
            }
        });
        let new: Vec<&Robot> =
            robots.iter().copied().filter(|robot| !floor.pilots.contains_key(&robot.robot_id)).collect();
        if !new.is_empty() {
            for (robot, known) in new.iter().zip(self.fleet.views.states(&new, None).await?) {
                floor.pilots.insert(robot.id(), Pilot::new(robot.id(), known, self.fleet.link.watch(&robot.robot_id)));
            }
        }
        floor.pilots.values_mut().for_each(Pilot::listen);
        Ok(())
    }

    /// What holds and teach sessions close, and wherever a robot may be that has been silent since before we led.
    async fn held(
        &self,
        reader: &Unit,
        (map, simulation): FloorKey,
        floor: &Floor,
        graph: &Graph,
        tasks: &HashMap<&RobotId, &Task>,
    ) -> Result<BTreeSet<ElementId>> {
        let mut held: BTreeSet<ElementId> = self
            .holds
            .iter()
            .filter(|hold| hold.map_version_id == map && simulation.is_none())
            .filter_map(|hold| hold.closes(reader.now))
            .collect();
        for (id, pilot) in &floor.pilots {
            let Some(spot) = pilot.spot() else { continue };
            if self.teaching(id) {
                held.extend(graph.around(spot, TEACH_LOCK_METERS));
            }
            if let Some(route) =
                tasks.get(id).and_then(|task| task.current_route_id).filter(|_| !pilot.has_been_heard())
            {
                let (route, mut ahead) = (reader.get::<Route>(&route).await?, 0.0);
                let from = route.progress(spot).map_or(0, |(index, _)| index);
                // Its last grant may have been given just after its last pose.
                held.extend(
                    route
                        .segments
                        .iter()
                        .skip(from)
                        .enumerate()
                        .take_while(|(nth, segment)| {
                            let within = ahead < 2.0 * LOOK_AHEAD_METERS;
                            ahead += if *nth == 0 { 0.0 } else { segment.length_meters };
                            within
                        })
                        .map(|(_, segment)| segment.to_node_id),
                );
            }
        }
        Ok(held)
    }

    async fn carry_out(&self, map: MapVersionId, acts: Vec<(&Robot, Option<&Task>, Act)>, paused: bool) -> Result<()> {
        let (grants, others): (Vec<_>, Vec<_>) = acts.into_iter().partition(|(.., act)| matches!(act, Act::Grant(_)));
        self.each(others, |unit, (robot, task, act)| async move {
            let is_raised = self.incidents.iter().any(|incident| incident.robot_id == robot.robot_id);
            act.commit(self.fleet, &unit, map, robot, task, is_raised).await
        })
        .await?;
        // A node that was paused past its lease must not grant what it decided before.
        for (robot, _, act) in grants.into_iter().filter(|_| !paused && self.lease.is_held()) {
            let Act::Grant(grant) = act else { continue };
            let sender = retrace_robot_link::Sender { lifetime: GRANT_LIFETIME, ..self.fleet.sender(robot) };
            for message in sender.messages(&retrace_domain::robot::Order::Grant(grant))? {
                let _ = self.fleet.link.send_live(message.fact).await;
            }
        }
        Ok(())
    }
}
