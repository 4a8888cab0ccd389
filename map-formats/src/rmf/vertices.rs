//! The vertices that lanes end at become nodes, and those that robots are sent to also get a point.

use std::collections::BTreeSet;

use retrace_domain::{
    Refusal,
    map::{Element, Node, Point, PointType},
};

use super::{BuildingReader, Floor, document::Vertex};

/// The parameters that stay in the metadata.
const KEPT_PARAMS: [&str; 3] = ["pickup_dispenser", "dropoff_ingestor", "dock_name"];

impl BuildingReader {
    pub(super) fn add_vertices(&mut self, floor: &Floor<'_>) -> Result<(), Refusal> {
        for index in ends_of_lanes(floor) {
            if let Some(vertex) = floor.source.vertices.get(index) {
                self.add_vertex(floor, index, vertex)?;
            }
        }
        Ok(())
    }

    fn add_vertex(
        &mut self,
        floor: &Floor<'_>,
        index: usize,
        vertex: &Vertex,
    ) -> Result<(), Refusal> {
        let pointer = floor.pointer("vertices", index);
        let key = floor.node_key(index);
        let name = if vertex.name.is_empty() {
            &key
        } else {
            &vertex.name
        };
        let spot = floor.placement.spot_of(vertex.position);

        let mut shafts = self.shafts.iter();
        let is_dead_end_of_lift = shafts.any(|shaft| shaft.is_out_of_service_at(&key));
        if is_dead_end_of_lift {
            let warning = "A node in the shaft of a lift that takes no robot there is inactive";
            self.builder.warn(warning, name);
        }

        let node = Node {
            is_active: !is_dead_end_of_lift,
            is_parking: vertex.params.is_set("is_parking_spot"),
            level: Some(floor.name.to_owned()),
            ..Node::new(name, spot.x, spot.y)
        };
        let node_id = self.builder.add_node(&pointer, &key, node)?;
        self.join_mutex_group(&vertex.params, node_id);
        if vertex.params.is_set("is_passthrough_point") {
            self.passed_through.push(node_id);
        }

        let is_in_lift = self.shafts.iter().any(|shaft| shaft.contains(&key));
        if !is_in_lift && let Some(point_type) = type_of_point(vertex) {
            let point = Point {
                attached_node_id: Some(node_id),
                metadata: vertex.params.metadata(&KEPT_PARAMS),
                ..Point::new(name, point_type, spot)
            };
            self.builder.add(&pointer, Element::Point(point));
        }
        Ok(())
    }
}

/// The indexes of those vertices.
pub(super) fn ends_of_lanes(floor: &Floor<'_>) -> BTreeSet<usize> {
    let lanes = floor.source.lanes.iter();
    lanes.flat_map(|lane| [lane.start, lane.end]).collect()
}

/// Open-RMF sends robots to any vertex that has a name.
fn type_of_point(vertex: &Vertex) -> Option<PointType> {
    let params = &vertex.params;
    let handles_loads =
        params.text("pickup_dispenser").is_some() || params.text("dropoff_ingestor").is_some();
    let is_destination = !vertex.name.is_empty() && !params.is_set("is_parking_spot");

    if params.is_set("is_charger") {
        Some(PointType::Charge)
    } else if handles_loads || is_destination {
        Some(PointType::PickDrop)
    } else {
        None
    }
}
