//! The graph that robots drive on, with the room that their sizes take on it.
//!
//! A robot may turn on the spot wherever it is, so it takes up the disc that its footprint sweeps.
//! The [`Layout`](super::Layout) keeps robots of the default size apart. What any other pair of
//! sizes needs beyond that is worked out here, when it is first asked for.

use std::{cell::RefCell, collections::BTreeSet, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    CLEARANCE_METERS, PLANNED_GAP_METERS,
    layout::{Resource, edges_approaching, passed_on_line},
};
use crate::map::Graph;

/// Radii are rounded up to a multiple of this, so that a fleet has few sizes.
const SIZE_STEP_METERS: f64 = 0.05;
/// The caches start anew when one has this many entries.
const MAX_CACHED: usize = 100_000;

/// The radius of a robot, in steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Size(u16);

impl Size {
    /// No robot is taken to be smaller.
    pub(super) const DEFAULT: Self = Self((CLEARANCE_METERS / 2.0 / SIZE_STEP_METERS + 0.5) as u16);

    pub(super) fn with_radius(meters: f64) -> Self {
        Self((meters / SIZE_STEP_METERS).ceil() as u16).max(Self::DEFAULT)
    }

    /// How much farther apart two robots must stay than two of the default size.
    pub(super) fn extra_gap_meters(self, other: Self) -> f64 {
        f64::from(self.0 + other.0 - 2 * Self::DEFAULT.0) * SIZE_STEP_METERS
    }
}

impl Default for Size {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// By the index of an edge or a node, and the size of the robot there.
type Cache = RefCell<FxHashMap<(usize, Size), Vec<Resource>>>;

#[derive(Debug)]
pub(super) struct Ground {
    pub(super) graph: Arc<Graph>,
    /// Those of the robots on it, but for the default one.
    large_sizes: BTreeSet<Size>,
    beside_edges: Cache,
    beside_nodes: Cache,
}

impl Ground {
    pub(super) fn new(graph: Arc<Graph>) -> Self {
        Self {
            graph,
            large_sizes: BTreeSet::new(),
            beside_edges: Cache::default(),
            beside_nodes: Cache::default(),
        }
    }

    pub(super) fn set_sizes(&mut self, sizes: impl Iterator<Item = Size>) {
        let large_sizes: BTreeSet<Size> = sizes.filter(|&size| size != Size::DEFAULT).collect();
        if large_sizes != self.large_sizes {
            self.large_sizes = large_sizes;
            self.beside_edges.get_mut().clear();
            self.beside_nodes.get_mut().clear();
        }
    }

    /// Whether the layout alone says all that robots need.
    pub(super) fn is_plain(&self) -> bool {
        self.large_sizes.is_empty() && self.graph.network.building.zones.is_empty()
    }

    /// The sizes from which the layout does not keep a robot of this size far enough.
    pub(super) fn sizes_needing_room_from(&self, own: Size) -> impl Iterator<Item = Size> {
        let default = (own != Size::DEFAULT).then_some(Size::DEFAULT);
        self.large_sizes.iter().copied().chain(default)
    }

    /// What shows that a robot stands or drives too near to an edge for one of this size on it.
    pub(super) fn too_near_to_edge(&self, edge: usize, own: Size) -> Vec<Resource> {
        let network = &self.graph.network;
        let line = &network.edges[edge].line;
        self.cached(&self.beside_edges, edge, own, |other| {
            Vec::from_iter(passed_on_line(
                network,
                line,
                other,
                own.extra_gap_meters(other),
            ))
        })
    }

    /// What shows that a robot drives too near to a node for one of this size at it.
    pub(super) fn too_near_to_node(&self, node: usize, own: Size) -> Vec<Resource> {
        let network = &self.graph.network;
        self.cached(&self.beside_nodes, node, own, |other| {
            let gap_meters = PLANNED_GAP_METERS + own.extra_gap_meters(other);
            let edges = edges_approaching(network, network.nodes[node].spot, gap_meters);
            let passage = |edge| Resource::passage_for(edge, other);
            edges.into_iter().map(passage).collect()
        })
    }

    fn cached(
        &self,
        cache: &Cache,
        index: usize,
        own: Size,
        for_other_size: impl Fn(Size) -> Vec<Resource>,
    ) -> Vec<Resource> {
        if self.large_sizes.is_empty() {
            return Vec::new();
        }
        let mut cache = cache.borrow_mut();
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        let others = self.sizes_needing_room_from(own);
        let resources = cache
            .entry((index, own))
            .or_insert_with(|| others.flat_map(for_other_size).collect());
        resources.clone()
    }
}
