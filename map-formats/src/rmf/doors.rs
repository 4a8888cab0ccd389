//! A door is a line between two vertices, and guards the lanes that cross it.

use std::collections::BTreeSet;

use geo::{Intersects, Line};
use retrace_domain::{
    ElementId,
    map::{Device, DeviceKind, Element, Spot},
    traffic::CLEARANCE_METERS,
};
use serde_json::json;

use super::{BuildingReader, Floor, document::Edge, lanes::AddedLane};

/// A robot that stands this close to a door is in the doorway.
const DOORWAY_METERS: f64 = CLEARANCE_METERS / 2.0;

impl BuildingReader {
    pub(super) fn add_doors(&mut self, floor: &Floor<'_>, lanes: &[AddedLane]) {
        for (index, door) in floor.source.doors.iter().enumerate() {
            let pointer = floor.pointer("doors", index);
            let Some(ends) = self.ends_of_door(&pointer, floor, door) else {
                continue;
            };

            let doorway = nodes_in_doorway(ends, lanes);
            let is_guarded = |lane: &&AddedLane| {
                crosses(lane, ends) || lane.ends.iter().any(|end| doorway.contains(&end.id))
            };
            let path_ids = lanes
                .iter()
                .filter(is_guarded)
                .map(|lane| lane.id)
                .collect();
            self.passed_through.extend(doorway);

            let substitute = format!("{}-door-{index}", floor.name);
            let name = self.claim_device_name(door.params.text("name"), substitute);
            let device = Device {
                metadata: Some(json!({"rmf": {"level": floor.name, "ends": ends}})),
                ..Device::new(name, DeviceKind::Door, path_ids)
            };
            self.builder.add(&pointer, Element::Device(device));
        }
    }

    fn ends_of_door(&mut self, pointer: &str, floor: &Floor<'_>, door: &Edge) -> Option<[Spot; 2]> {
        let mut spot_of = |vertex| {
            let spot = floor.spot_of(vertex);
            if spot.is_none() {
                self.note_missing_vertex(pointer, vertex);
            }
            spot
        };
        Some([spot_of(door.start)?, spot_of(door.end)?])
    }
}

fn nodes_in_doorway(door: [Spot; 2], lanes: &[AddedLane]) -> BTreeSet<ElementId> {
    let nodes = lanes.iter().flat_map(|lane| lane.ends);
    nodes
        .filter(|node| node.spot.project(&door).distance < DOORWAY_METERS)
        .map(|node| node.id)
        .collect()
}

fn crosses(lane: &AddedLane, door: [Spot; 2]) -> bool {
    let line = |[start, end]: [Spot; 2]| Line::new((start.x, start.y), (end.x, end.y));
    line(lane.ends.map(|end| end.spot)).intersects(&line(door))
}
