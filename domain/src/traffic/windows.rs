//! The times at which each resource is taken by the plans so far.

use rustc_hash::FxHashMap;

use super::{agent::Agent, layout::Resource, leg::Position};
use crate::map::Graph;

pub(super) const FOREVER: f64 = f64::INFINITY;

#[derive(Debug, Clone, Copy)]
pub(super) struct Window {
    pub(super) start: f64,
    pub(super) end: f64,
    owner: usize,
}

#[derive(Default)]
pub(super) struct Windows {
    /// Each list is in the order of the starts.
    by_resource: FxHashMap<Resource, Vec<Window>>,
}

/// A robot holds a position from when it starts towards it until it has reached the next.
fn windows_of(graph: &Graph, who: usize, agent: &Agent) -> Vec<(Resource, Window)> {
    let arrival = |index: usize| match agent.steps.get(index) {
        Some(step) if !agent.halted => step.arrive,
        Some(_) | None => FOREVER,
    };
    let mut windows = Vec::new();
    let mut hold = |resource, start, end| {
        windows.push((
            resource,
            Window {
                start,
                end,
                owner: who,
            },
        ))
    };
    for resource in agent
        .position
        .resources()
        .chain(agent.strayed_to.iter().flat_map(Position::resources))
    {
        hold(resource, -FOREVER, arrival(0));
    }
    for (index, step) in agent.steps.iter().enumerate() {
        let start = if index < agent.reserved {
            -FOREVER
        } else {
            step.depart
        };
        for resource in step.leg.passed(graph) {
            hold(resource, start, arrival(index));
        }
        for resource in step.leg.end(graph).resources() {
            hold(resource, start, arrival(index + 1));
        }
    }
    windows
}

impl Windows {
    pub(super) fn book(&mut self, graph: &Graph, who: usize, agent: &Agent) {
        for (resource, window) in windows_of(graph, who, agent) {
            let windows = self.by_resource.entry(resource).or_default();
            let place = windows.partition_point(|other| other.start < window.start);
            windows.insert(place, window);
        }
    }

    pub(super) fn unbook(&mut self, graph: &Graph, who: usize, agent: &Agent) {
        for (resource, _) in windows_of(graph, who, agent) {
            self.by_resource
                .entry(resource)
                .or_default()
                .retain(|window| window.owner != who);
        }
    }

    pub(super) fn on(&self, resource: Resource) -> &[Window] {
        self.by_resource.get(&resource).map_or(&[], Vec::as_slice)
    }

    /// Who stays on a resource for good.
    pub(super) fn parked_on(&self, resource: Resource) -> impl Iterator<Item = usize> {
        self.on(resource)
            .iter()
            .filter(|window| window.end == FOREVER)
            .map(|window| window.owner)
    }

    pub(super) fn is_parked_on(&self, resource: Resource) -> bool {
        self.parked_on(resource).next().is_some()
    }

    /// When the last window on a resource ends.
    pub(super) fn free_for_good_at(&self, resource: Resource) -> f64 {
        self.on(resource)
            .iter()
            .map(|window| window.end)
            .fold(-FOREVER, f64::max)
    }
}

/// The first time from `earliest` on at which none of the windows is in the way for so many seconds.
pub(super) fn first_gap(taken: &[Window], earliest: f64, seconds: f64) -> f64 {
    let mut start = earliest;
    while let Some(clash) = taken
        .iter()
        .find(|window| window.start < start + seconds && start < window.end)
    {
        start = clash.end;
    }
    start
}
