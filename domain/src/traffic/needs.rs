//! What one robot needs of the floor in order to stand and to drive, given its size and its berths.
//!
//! It *holds* some resources, which others then have to wait for. Others it only *awaits*: nobody
//! may hold them meanwhile, but several robots can await the same one. Whenever one robot awaits
//! what another holds, that one also awaits something that the first holds.

use super::{
    agent::Agent,
    berths::Berths,
    ground::{Ground, Size},
    layout::{Resource, edges_blocked_from, passed_on_line},
    leg::Leg,
    position::Position,
};
use crate::map::{Graph, ZoneIndex};

#[derive(Clone, Copy)]
pub(super) struct Needs<'a> {
    ground: &'a Ground,
    graph: &'a Graph,
    size: Size,
    berths: &'a Berths,
}

impl<'a> Needs<'a> {
    pub(super) fn of(ground: &'a Ground, agent: &'a Agent) -> Self {
        Self {
            ground,
            graph: &ground.graph,
            size: agent.size,
            berths: &agent.berths,
        }
    }

    /// What it holds while it stands somewhere.
    pub(super) fn standing(self, position: &Position) -> impl Iterator<Item = Resource> {
        position
            .resources()
            .chain(self.more_when_standing(position))
    }

    /// What it holds while it drives a leg, besides the positions at both ends.
    pub(super) fn passing(self, leg: &'a Leg) -> impl Iterator<Item = Resource> {
        leg.passed(self.graph).chain(self.more_when_passing(leg))
    }

    /// What it takes when it starts along a leg.
    pub(super) fn taking(self, leg: &'a Leg) -> impl Iterator<Item = Resource> {
        let end_node = leg.end(self.graph).node();
        let more_at_end = match end_node {
            Some(node) => self.more_when_standing(&Position::Node(node)),
            None => Vec::new(),
        };
        self.passing(leg)
            .chain(end_node.map(Resource::Node))
            .chain(more_at_end)
    }

    /// What must be free before it may start along a leg.
    pub(super) fn requiring(self, leg: &'a Leg) -> impl Iterator<Item = Resource> {
        self.taking(leg).chain(self.awaited_on(leg))
    }

    /// What no other robot may hold while it drives a leg, although it does not hold that itself.
    pub(super) fn awaited_on(self, leg: &Leg) -> Vec<Resource> {
        if self.ground.is_plain() {
            return Vec::new();
        }
        let mut awaited = match leg.edge() {
            Some(edge) => self.ground.too_near_to_edge(edge, self.size),
            None => Vec::new(),
        };
        for &zone in leg.zones(self.graph) {
            awaited.extend(self.berths.awaited_in(zone, leg.enters(self.graph, zone)));
        }
        awaited
    }

    /// What no other robot may hold while it stands at a node, besides the node.
    pub(super) fn kept_free_at(self, node: usize) -> Vec<Resource> {
        if self.ground.is_plain() {
            return Vec::new();
        }
        let mut resources = self.more_when_standing(&Position::Node(node));
        resources.extend(self.ground.too_near_to_node(node, self.size));
        for &zone in self.graph.network.building.zones_of_node(node) {
            resources.extend(self.berths.awaited_in(zone, false));
        }
        resources
    }

    fn more_when_standing(self, position: &Position) -> Vec<Resource> {
        if self.ground.is_plain() {
            return Vec::new();
        }
        let mut resources = self.slots_in(position.zones(self.graph));
        match position.node() {
            Some(node) if self.is_large() => resources.push(Resource::WideNode(node, self.size)),
            Some(_) => {}
            None => {
                let spot = position.spot(self.graph);
                for other in self.ground.sizes_needing_room_from(self.size) {
                    let extra_meters = self.size.extra_gap_meters(other);
                    let blocked = edges_blocked_from(&self.graph.network, spot, extra_meters);
                    let roadside = |edge| Resource::roadside_for(edge, other);
                    resources.extend(blocked.into_iter().map(roadside));
                }
            }
        }
        resources
    }

    fn more_when_passing(self, leg: &Leg) -> Vec<Resource> {
        if self.ground.is_plain() {
            return Vec::new();
        }
        let mut resources = self.slots_in(leg.zones(self.graph));
        match leg.edge() {
            Some(edge) if self.is_large() => {
                resources.push(Resource::WidePassage(edge, self.size));
                resources.push(Resource::WideRoadside(edge, self.size));
            }
            Some(_) => {}
            None => {
                let line = leg.line(self.graph);
                for other in self.ground.sizes_needing_room_from(self.size) {
                    let extra_meters = self.size.extra_gap_meters(other);
                    resources.extend(passed_on_line(
                        &self.graph.network,
                        line,
                        other,
                        extra_meters,
                    ));
                }
            }
        }
        resources
    }

    fn slots_in(self, zones: &[ZoneIndex]) -> Vec<Resource> {
        let rules = &self.graph.network.building.zones;
        let limited = zones.iter().filter(|&&zone| rules[zone].is_limited());
        limited.map(|&zone| self.berths.slot_in(zone)).collect()
    }

    fn is_large(self) -> bool {
        self.size != Size::DEFAULT
    }
}
