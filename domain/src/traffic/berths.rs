//! Shares out the room in zones that have a capacity, or a single direction.
//!
//! Such a zone is as many *slots* as it takes robots, each a resource like any other. A robot's
//! *berth* in a zone is its slot there, and the edge by which it comes in. It is chosen before the
//! robot is planned, so the search need not know of the choice.
//!
//! Robots that are found in a zone that is full get slots beyond its capacity, so that they can
//! leave. Nobody comes in until they have.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    agent::{Agent, AgentIndex},
    layout::Resource,
    scene::{Scene, Target},
};
use crate::map::{Graph, Seconds, ZoneIndex};

/// Those of one robot. In a zone where it has none, it would take the first slot.
#[derive(Debug, Default)]
pub(super) struct Berths(BTreeMap<ZoneIndex, Berth>);

#[derive(Debug, Default)]
struct Berth {
    slot: u32,
    /// With none, it shares a zone of a single direction with nobody.
    entry_edge: Option<usize>,
    /// It stands in the zone, or has been granted a way in.
    is_inside: bool,
    /// The slots that have to be empty for it to come in.
    awaited: Vec<Resource>,
}

impl Berths {
    pub(super) fn slot_in(&self, zone: ZoneIndex) -> Resource {
        Resource::Slot(zone, self.0.get(&zone).map_or(0, |berth| berth.slot))
    }

    /// A robot that is inside already awaits nobody, unless it leaves and comes in again.
    pub(super) fn awaited_in(&self, zone: ZoneIndex, is_entering: bool) -> &[Resource] {
        match self.0.get(&zone) {
            Some(berth) if is_entering || !berth.is_inside => &berth.awaited,
            Some(_) | None => &[],
        }
    }

    /// Whether an edge would take the robot into a zone by another way than it has chosen.
    pub(super) fn rule_out(&self, graph: &Graph, edge: usize) -> bool {
        let network = &graph.network;
        let mut zones = network.building.zones_of_edge(edge).iter();
        zones.any(|&zone| {
            let chosen = self.0.get(&zone).and_then(|berth| berth.entry_edge);
            chosen.is_some_and(|chosen| chosen != edge) && network.enters(edge, zone)
        })
    }

    /// From now on the robot may come into any zone by any way, but only alone.
    pub(super) fn forget_entries(&mut self) {
        for berth in self.0.values_mut() {
            berth.entry_edge = None;
        }
    }
}

/// Brings all berths in line with where robots are, and with what they have planned.
pub(super) fn settle(graph: &Graph, agents: &mut [Agent]) {
    if graph.network.building.zones.is_empty() {
        return;
    }

    let mut staying = Vec::new();
    let mut arriving = Vec::new();
    for (robot, agent) in agents.iter_mut().enumerate() {
        let inside = zones_in_use(graph, agent, agent.reserved);
        let used = zones_in_use(graph, agent, agent.steps.len());
        agent.berths.0.retain(|zone, _| used.contains(zone));
        for zone in used {
            let berth = agent.berths.0.entry(zone).or_default();
            match (berth.is_inside, inside.contains(&zone)) {
                (true, true) => staying.push((robot, zone)),
                (false, true) => arriving.push((robot, zone)),
                (_, false) => {}
            }
            berth.is_inside = inside.contains(&zone);
        }
    }

    staying.extend(arriving);
    give_distinct_slots(graph, agents, &staying);
    for robot in 0..agents.len() {
        find_awaited_slots(graph, agents, robot);
    }
}

/// The limited zones in which a robot stands, or which its first so many steps lead through.
fn zones_in_use(graph: &Graph, agent: &Agent, step_count: usize) -> BTreeSet<ZoneIndex> {
    let mut zones = BTreeSet::new();
    for position in agent.positions() {
        zones.extend(position.zones(graph));
    }
    for step in agent.steps.iter().take(step_count) {
        zones.extend(step.leg.zones(graph));
        zones.extend(step.leg.end(graph).zones(graph));
    }
    let rules = &graph.network.building.zones;
    zones.retain(|&zone: &ZoneIndex| rules[zone].is_limited());
    zones
}

fn capacity_of(graph: &Graph, zone: ZoneIndex) -> usize {
    let rules = &graph.network.building.zones[zone];
    rules.capacity.unwrap_or(usize::MAX)
}

/// Of two occupants that have the same slot, the earlier in the list keeps it.
fn give_distinct_slots(graph: &Graph, agents: &mut [Agent], occupants: &[(AgentIndex, ZoneIndex)]) {
    let mut taken = BTreeSet::new();
    let mut displaced = Vec::new();
    for &(robot, zone) in occupants {
        let slot = agents[robot].berths.0[&zone].slot;
        let is_within_capacity = (slot as usize) < capacity_of(graph, zone);
        if !is_within_capacity || !taken.insert((zone, slot)) {
            displaced.push((robot, zone));
        }
    }

    for (robot, zone) in displaced {
        let mut slot = 0;
        while !taken.insert((zone, slot)) {
            slot += 1;
        }
        agents[robot].berths.0.entry(zone).or_default().slot = slot;
    }
}

fn find_awaited_slots(graph: &Graph, agents: &mut [Agent], robot: AgentIndex) {
    let mut berths = std::mem::take(&mut agents[robot].berths);
    for (&zone, own) in &mut berths.0 {
        let is_single_direction = graph.network.building.zones[zone].is_single_direction;
        let is_surplus = |berth: &Berth| berth.slot as usize >= capacity_of(graph, zone);
        let comes_another_way =
            |other: &Berth| own.entry_edge.is_none() || other.entry_edge != own.entry_edge;

        let others = agents.iter().filter_map(|agent| agent.berths.0.get(&zone));
        let rivals = others.filter(|other| {
            is_surplus(own)
                || is_surplus(other)
                || (is_single_direction && comes_another_way(other))
        });
        let slots: BTreeSet<u32> = rivals.map(|rival| rival.slot).collect();
        own.awaited = slots
            .into_iter()
            .map(|slot| Resource::Slot(zone, slot))
            .collect();
    }
    agents[robot].berths = berths;
}

impl Scene<'_> {
    /// Gives a robot a berth in each zone that it may come to, and does not use yet. Its own
    /// windows must not be booked.
    pub(super) fn choose_berths(&mut self, robot: AgentIndex, target: &Target) {
        let graph = self.graph;
        if graph.network.building.zones.is_empty() {
            return;
        }
        let agent = &self.agents[robot];
        let in_use = zones_in_use(graph, agent, agent.steps.len());
        let entries = self.entries_on_the_way(robot, target);

        let mut zones: BTreeSet<ZoneIndex> = entries.keys().copied().collect();
        zones.extend(self.agents.iter().flat_map(|agent| agent.berths.0.keys()));
        for &zone in zones.difference(&in_use) {
            let berth = Berth {
                slot: self.soonest_free_slot(zone),
                entry_edge: entries.get(&zone).copied().flatten(),
                ..Berth::default()
            };
            self.agents[robot].berths.0.insert(zone, berth);
        }
        find_awaited_slots(graph, self.agents, robot);
    }

    /// One that a robot will never leave comes last.
    fn soonest_free_slot(&self, zone: ZoneIndex) -> u32 {
        let count = capacity_of(self.graph, zone).min(self.agents.len());
        let rank = |&slot: &u32| {
            let slot = Resource::Slot(zone, slot);
            let mut parked = self.windows.parked_on(slot);
            let is_lost = parked.any(|other| !self.can_make_way(other));
            (is_lost, Seconds(self.windows.free_for_good_at(slot)))
        };
        (0..count as u32).min_by_key(rank).unwrap_or(0)
    }

    /// The edge by which the robot's quickest way enters each zone of a single direction, unless it
    /// enters by several. A robot that has had no way is left free to try any.
    fn entries_on_the_way(
        &self,
        robot: AgentIndex,
        target: &Target,
    ) -> BTreeMap<ZoneIndex, Option<usize>> {
        let mut entries = BTreeMap::new();
        let Target::Goal { times_to_goal, .. } = target else {
            return entries;
        };
        if self.agents[robot].no_way.is_some() {
            return entries;
        }

        let network = &self.graph.network;
        let start = self.final_position(robot);
        let mut node = start
            .node()
            .or_else(|| network.nearest_node(start.spot(self.graph)));
        while let Some(edge) = node.and_then(|node| times_to_goal.edge_into(node)) {
            for &zone in network.building.zones_of_edge(edge) {
                if network.building.zones[zone].is_single_direction && network.enters(edge, zone) {
                    entries
                        .entry(zone)
                        .and_modify(|entry| *entry = None)
                        .or_insert(Some(edge));
                }
            }
            node = Some(network.edges[edge].to);
        }
        entries
    }
}
