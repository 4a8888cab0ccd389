//! Lanes become paths. Each belongs to the *graph* of one fleet, which becomes a vehicle type.

use retrace_domain::{
    ElementId,
    map::{Element, Path},
};

use super::{BuildingReader, Floor, document::Edge};
use crate::builder::AddedNode;

pub(super) struct AddedLane {
    pub(super) id: ElementId,
    pub(super) ends: [AddedNode; 2],
}

impl BuildingReader {
    pub(super) fn add_lanes(&mut self, floor: &Floor<'_>) -> Vec<AddedLane> {
        let lanes = floor.source.lanes.iter().enumerate();
        lanes
            .filter_map(|(index, lane)| self.add_lane(floor, index, lane))
            .collect()
    }

    fn add_lane(&mut self, floor: &Floor<'_>, index: usize, lane: &Edge) -> Option<AddedLane> {
        let pointer = floor.pointer("lanes", index);
        let name = format!("{}-lane-{index}", floor.name);

        let from = self.end_of_lane(&pointer, floor, lane.start)?;
        let to = self.end_of_lane(&pointer, floor, lane.end)?;
        if from.id == to.id {
            let warning = "A lane from a vertex to itself was left out";
            self.builder.warn(warning, &name);
            return None;
        }
        if lane.params.text("orientation").is_some() {
            let warning = "The way that a robot must face on a lane is only kept in its metadata";
            self.builder.warn(warning, &name);
        }

        let graph = lane.params.text("graph_idx").unwrap_or("0".into());
        let path = Path {
            two_way: lane.params.is_set("bidirectional"),
            speed_limit: self.speed_limit_of(&pointer, lane),
            vehicle_types: vec![format!("graph_{graph}")],
            allows_untyped: true,
            metadata: lane.params.metadata(&["orientation"]),
            ..Path::new(name, from.id, to.id)
        };
        let id = self.builder.add(&pointer, Element::Path(path));
        self.join_mutex_group(&lane.params, id);
        Some(AddedLane {
            id,
            ends: [from, to],
        })
    }

    fn end_of_lane(
        &mut self,
        pointer: &str,
        floor: &Floor<'_>,
        vertex: usize,
    ) -> Option<AddedNode> {
        let node = self.builder.node(&floor.node_key(vertex));
        if node.is_none() {
            self.note_missing_vertex(pointer, vertex);
        }
        node
    }

    pub(super) fn note_missing_vertex(&mut self, pointer: &str, vertex: usize) {
        let detail = format!("the level has no vertex {vertex}");
        self.builder
            .faults
            .add(pointer, "dangling_reference", detail);
    }

    /// The file writes 0 for none.
    fn speed_limit_of(&mut self, pointer: &str, lane: &Edge) -> Option<f64> {
        let text = lane.params.text("speed_limit")?;
        let pointer = format!("{pointer}/speed_limit");
        let limit_mps = self.builder.parse_number(&pointer, Some(&text));
        (limit_mps > 0.0).then_some(limit_mps)
    }
}
