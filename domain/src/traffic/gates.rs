//! Holds grants back at devices that are not ready, and at a change of level. It also says which
//! robots need which device, and how soon.
//!
//! A gate only delays a step, and never changes its place in the order. The robot that is first in
//! that order is the first to need the device, so serving demands by their times can't deadlock.

use std::collections::BTreeMap;

use super::agent::Agent;
use crate::{
    RobotId,
    map::{AT_NODE_METERS, DeviceIndex, Graph, Guard, change_of_level},
};

/// What a device is ready for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Opening {
    /// Where a lift stands.
    pub(crate) elevation_meters: Option<f64>,
    /// The only robot that may come to work at a station.
    pub(crate) robot_id: Option<RobotId>,
}

/// One robot's need of one device.
#[derive(Debug, Clone)]
pub(crate) struct Demand {
    pub(crate) robot_id: RobotId,
    /// Where a lift has to be for it.
    pub(crate) elevation_meters: Option<f64>,
    pub(crate) urgency: Urgency,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Urgency {
    /// It may be in the doorway, so the device must not close.
    InTheWay,
    /// It stands in the cabin, and the level that it goes to is free for it.
    Riding,
    /// It stands in the cabin, or at the station.
    Inside,
    /// Its plan comes to the device in so many seconds.
    DueIn(f64),
}

#[derive(Debug, Default)]
pub(super) struct Gates {
    pub(super) openings: BTreeMap<DeviceIndex, Opening>,
    /// No real device has a part in this floor, so each counts as ready for all.
    pub(super) are_imagined: bool,
}

/// How far the gates let a robot go on what it has reserved.
pub(super) struct Permission {
    pub(super) steps: usize,
    /// A device that was ready for the next step is no longer.
    pub(super) is_withdrawn: bool,
}

impl Gates {
    /// How many of a robot's steps can be reserved.
    pub(super) fn reservable_steps(&self, graph: &Graph, agent: &Agent) -> usize {
        let mut is_only_riding = true;
        for (index, step) in agent.steps.iter().enumerate() {
            let is_ride = step.leg.is_ride(graph);
            is_only_riding &= is_ride;
            let can_be_reserved = if is_ride {
                // It is granted to the lift, once the robot stands in the cabin.
                is_only_riding
            } else if step.leg.begins_by_changing_level(graph) {
                index == 0 && self.are_open_for(graph, agent, index)
            } else {
                step.leg.line(graph)[0].is_level_with(agent.pose)
                    && self.are_open_for(graph, agent, index)
            };
            if index >= agent.reserved && !can_be_reserved {
                return index;
            }
        }
        usize::MAX
    }

    pub(super) fn permission(&self, graph: &Graph, agent: &Agent) -> Permission {
        for (index, step) in agent.reserved_steps().enumerate() {
            let line = step.leg.line(graph);
            let first_to_drive = usize::from(step.leg.begins_by_changing_level(graph));
            let is_on_its_level = line[first_to_drive].is_level_with(agent.pose);
            if !is_on_its_level || !self.are_open_for(graph, agent, index) {
                return Permission {
                    steps: index,
                    is_withdrawn: is_on_its_level,
                };
            }
        }
        Permission {
            steps: agent.reserved,
            is_withdrawn: false,
        }
    }

    /// The first device that is not ready for a robot's next step.
    pub(super) fn awaited_by(&self, graph: &Graph, agent: &Agent) -> Option<DeviceIndex> {
        if agent.steps.is_empty() {
            return None;
        }
        let mut steps = agent.run_from(0);
        steps.find_map(|index| self.first_closed(graph, agent, index))
    }

    fn are_open_for(&self, graph: &Graph, agent: &Agent, index: usize) -> bool {
        self.first_closed(graph, agent, index).is_none()
    }

    fn first_closed(&self, graph: &Graph, agent: &Agent, index: usize) -> Option<DeviceIndex> {
        if self.are_imagined {
            return None;
        }
        for guard in agent.steps[index].leg.guards(graph) {
            let opening = self.openings.get(&guard.device);
            if opening.is_none_or(|opening| opening.elevation_meters != guard.elevation_meters) {
                return Some(guard.device);
            }
        }

        let is_for_robot = |opening: &Opening| opening.robot_id.iter().all(|id| *id == agent.id);
        let mut stations = agent.stations_reached_by(graph, index).iter().copied();
        stations.find(|station| !self.openings.get(station).is_some_and(is_for_robot))
    }
}

impl Agent {
    /// The devices at its goal, if this is the step by which it gets to that node.
    fn stations_reached_by<'a>(&self, graph: &'a Graph, index: usize) -> &'a [DeviceIndex] {
        let Some(goal) = self.goal else {
            return &[];
        };
        let ends_at_goal = self.steps[index].leg.end(graph).node() == Some(goal.node);
        let mut later_steps = self.steps.iter().skip(index + 1);
        if ends_at_goal && later_steps.all(|step| !step.leg.is_edge()) {
            graph.network.building.stations_at(goal.node)
        } else {
            &[]
        }
    }

    /// The elevation that it has come to, if it stands where its first step changes level.
    pub(super) fn next_elevation(&self, graph: &Graph) -> Option<f64> {
        let first = self.reserved_steps().next()?;
        let (from, to) = change_of_level(first.leg.line(graph))?;
        (self.pose.distance(from) <= AT_NODE_METERS && !self.halted).then_some(to.z)
    }

    /// The lift in whose cabin it stands, with no grant to leave that.
    pub(super) fn lift_around(&self, graph: &Graph) -> Option<DeviceIndex> {
        let lift = graph.network.building.lift_at(self.position.node()?)?;
        let only_rides = self.reserved_steps().all(|step| step.leg.is_ride(graph));
        let is_at_node = self.pose.distance(self.position.spot(graph)) <= AT_NODE_METERS;
        (only_rides && is_at_node).then_some(lift)
    }

    /// All that it needs of devices, now and farther on.
    pub(super) fn demands(&self, graph: &Graph, now: f64) -> Vec<(DeviceIndex, Demand)> {
        let mut needs: Vec<(Guard, Urgency)> = Vec::new();
        for position in self.positions() {
            let guards = position.guards().iter();
            needs.extend(guards.map(|&guard| (guard, Urgency::InTheWay)));
        }
        needs.extend(
            self.devices_around(graph)
                .map(|guard| (guard, Urgency::Inside)),
        );

        for (index, step) in self.steps.iter().enumerate() {
            let Some(urgency) = self.urgency_of_step(graph, index, now) else {
                continue;
            };
            let stations = self.stations_reached_by(graph, index).iter();
            let guards = step.leg.guards(graph).iter().copied();
            let guards = guards.chain(stations.map(|&station| Guard::in_place(station)));
            needs.extend(guards.map(|guard| (guard, urgency)));
        }

        let demand = |(guard, urgency): (Guard, Urgency)| {
            let demand = Demand {
                robot_id: self.id.clone(),
                elevation_meters: guard.elevation_meters,
                urgency,
            };
            (guard.device, demand)
        };
        needs.into_iter().map(demand).collect()
    }

    /// The lift and the stations of the node that it stands at, or beside.
    fn devices_around(&self, graph: &Graph) -> impl Iterator<Item = Guard> {
        let network = &graph.network;
        let spot = self.position.spot(graph);
        let node = self.position.node().or_else(|| network.nearest_node(spot));
        let lift = self
            .position
            .node()
            .and_then(|node| network.building.lift_at(node));
        let stations = node.map_or(&[][..], |node| network.building.stations_at(node));
        let devices = stations.iter().copied().chain(lift);
        devices.map(Guard::in_place)
    }

    /// A lift is not called for a ride that is not yet granted, nor to a level that it only passes.
    fn urgency_of_step(&self, graph: &Graph, index: usize, now: f64) -> Option<Urgency> {
        let leg = &self.steps[index].leg;
        let is_reserved = index < self.reserved;
        if !leg.is_ride(graph) {
            return Some(if is_reserved {
                Urgency::InTheWay
            } else {
                Urgency::DueIn(self.committed_at(index) - now)
            });
        }

        let has_arrived = leg.end(graph).spot(graph).is_level_with(self.pose);
        let ends_the_ride = index + 1 == self.reserved && self.lift_around(graph).is_some();
        match is_reserved {
            true if has_arrived => Some(Urgency::InTheWay),
            true if ends_the_ride && !self.halted => Some(Urgency::Riding),
            true | false => None,
        }
    }
}
