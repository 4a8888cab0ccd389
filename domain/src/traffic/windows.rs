//! The times at which each resource is taken by the plans so far.
//!
//! A robot holds a position from when it starts towards it until it has reached the next. What it
//! has been granted it holds from the beginning of time, and where its plan ends it holds for ever.
//!
//! Windows follow from an agent's steps, so an agent must be unbooked before those change, and
//! booked again after.

use rustc_hash::FxHashMap;

use super::{
    HANDOVER_SECONDS,
    agent::{Agent, AgentIndex},
    ground::Ground,
    layout::Resource,
    needs::Needs,
};

/// The end of a window that stays open.
pub(super) const FOREVER: f64 = f64::INFINITY;
/// The start of a window that is open already.
const ALWAYS: f64 = f64::NEG_INFINITY;

/// A time for which one robot holds a resource.
#[derive(Debug, Clone, Copy)]
pub(super) struct Window {
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) owner: AgentIndex,
}

#[derive(Default)]
pub(super) struct Windows {
    /// Each list is in the order of the starts.
    by_resource: FxHashMap<Resource, Vec<Window>>,
}

impl Window {
    /// Comes after all others, so that the time after the last real window is a gap like those
    /// before it.
    pub(super) const END_OF_TIME: Self = Self {
        start: FOREVER,
        end: FOREVER,
        owner: AgentIndex::MAX,
    };

    fn overlaps(&self, start: f64, end: f64) -> bool {
        self.start < end && start < self.end
    }
}

impl Windows {
    /// The robot holds the end of its plan until `gone_at`.
    pub(super) fn book(&mut self, ground: &Ground, robot: AgentIndex, agent: &Agent, gone_at: f64) {
        for (resource, window) in windows_of(ground, robot, agent, gone_at) {
            let windows = self.by_resource.entry(resource).or_default();
            let index = windows.partition_point(|other| other.start < window.start);
            windows.insert(index, window);
        }
    }

    pub(super) fn unbook(&mut self, ground: &Ground, robot: AgentIndex, agent: &Agent) {
        for (resource, _) in windows_of(ground, robot, agent, FOREVER) {
            let windows = self.by_resource.entry(resource).or_default();
            windows.retain(|window| window.owner != robot);
        }
    }

    pub(super) fn on(&self, resource: Resource) -> &[Window] {
        self.by_resource.get(&resource).map_or(&[], Vec::as_slice)
    }

    /// The robots that stay on a resource for good.
    pub(super) fn parked_on(&self, resource: Resource) -> impl Iterator<Item = AgentIndex> {
        self.on(resource)
            .iter()
            .filter(|window| window.end == FOREVER)
            .map(|window| window.owner)
    }

    pub(super) fn is_parked_at_node(&self, node: usize) -> bool {
        self.parked_on(Resource::Node(node)).next().is_some()
    }

    /// When the last window on a resource ends.
    pub(super) fn free_for_good_at(&self, resource: Resource) -> f64 {
        self.on(resource)
            .iter()
            .map(|window| window.end)
            .fold(ALWAYS, f64::max)
    }
}

/// The first time from `earliest` on at which none of the windows is in the way for so many
/// seconds.
pub(super) fn first_gap(taken: &[Window], earliest: f64, seconds: f64) -> f64 {
    let mut start = earliest;
    while let Some(clash) = taken
        .iter()
        .find(|window| window.overlaps(start, start + seconds))
    {
        start = clash.end;
    }
    start
}

fn windows_of(
    ground: &Ground,
    owner: AgentIndex,
    agent: &Agent,
    gone_at: f64,
) -> Vec<(Resource, Window)> {
    let window = |start, end| Window { start, end, owner };
    let end_of_step = |index: usize| match agent.steps.get(index) {
        // A halted robot may never finish it.
        Some(_) if agent.halted => FOREVER,
        Some(step) => step.arrive + HANDOVER_SECONDS,
        None => gone_at,
    };

    let needs = Needs::of(ground, agent);
    let mut windows = Vec::new();
    for resource in agent
        .positions()
        .flat_map(|position| needs.standing(position))
    {
        windows.push((resource, window(ALWAYS, end_of_step(0))));
    }
    for (index, step) in agent.steps.iter().enumerate() {
        let start = if index < agent.reserved {
            ALWAYS
        } else {
            agent.committed_at(index)
        };
        for resource in needs.passing(&step.leg) {
            windows.push((resource, window(start, end_of_step(index))));
        }
        for resource in needs.standing(&step.leg.end(&ground.graph)) {
            windows.push((resource, window(start, end_of_step(index + 1))));
        }
    }
    windows
}
