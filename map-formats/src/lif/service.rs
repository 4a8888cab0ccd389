//! Which node each point is served from. LIF wants every station to name one.

use std::collections::{HashMap, HashSet};

use retrace_domain::{
    ElementId,
    map::{Element, ElementKind, MapVersion, PointType},
};
use rstar::{RTree, primitives::GeomWithData};

type PlacedNode = GeomWithData<[f64; 3], ElementId>;

#[derive(Default)]
pub(super) struct Service {
    node_by_point: HashMap<ElementId, ElementId>,
    /// Each node, with each type of point that it serves.
    offers: HashSet<(ElementId, PointType)>,
}

impl Service {
    /// A point is served from its attached node, or else from the nearest that is active.
    pub(super) fn on(map: &MapVersion) -> Self {
        let active_nodes = active_nodes(map);
        let mut service = Self::default();
        for (&point_id, element) in map.of_kind(ElementKind::Point) {
            let Element::Point(point) = element else {
                continue;
            };
            let nearest = || {
                let placed = active_nodes.nearest_neighbor(map.spot_of_point(point).coordinates());
                placed.map(|node| node.data)
            };
            if let Some(node_id) = point.attached_node_id.or_else(nearest) {
                service.node_by_point.insert(point_id, node_id);
                service.offers.insert((node_id, point.r#type));
            }
        }
        service
    }

    pub(super) fn node_of(&self, point_id: ElementId) -> Option<ElementId> {
        self.node_by_point.get(&point_id).copied()
    }

    pub(super) fn offers(&self, node_id: ElementId, point_type: PointType) -> bool {
        self.offers.contains(&(node_id, point_type))
    }
}

fn active_nodes(map: &MapVersion) -> RTree<PlacedNode> {
    let mut placed = Vec::new();
    for (&id, element) in map.of_kind(ElementKind::Node) {
        if let Element::Node(node) = element
            && node.is_active
        {
            placed.push(PlacedNode::new(map.spot_of_node(node).coordinates(), id));
        }
    }
    RTree::bulk_load(placed)
}
