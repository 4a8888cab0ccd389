//! What vehicles have to share in a plant model. Its *blocks* become zones, and the *peripherals*
//! that its paths operate become doors.

use retrace_domain::{
    ElementId,
    map::{Device, DeviceKind, Element, Zone},
};

use super::{
    ModelReader,
    xml::{Tag, children, metadata_of, name_of},
};

impl ModelReader<'_> {
    pub(super) fn note_member(&mut self, name: &str, id: ElementId) {
        self.members.entry(name.to_owned()).or_default().push(id);
    }

    pub(super) fn note_peripherals(&mut self, path: Tag<'_>, path_id: ElementId) {
        for operation in children(path, "peripheralOperation") {
            let location = operation.attribute("locationName").unwrap_or_default();
            let paths = self
                .paths_by_peripheral
                .entry(location.trim().to_owned())
                .or_default();
            if !paths.contains(&path_id) {
                paths.push(path_id);
            }
        }
    }

    pub(super) fn add_peripherals(&mut self) {
        for (name, path_ids) in std::mem::take(&mut self.paths_by_peripheral) {
            let pointer = format!("/location/{name}");
            let door = Device::new(name, DeviceKind::Door, path_ids);
            self.builder.add(&pointer, Element::Device(door));
        }
    }

    pub(super) fn add_block(&mut self, tag: Tag<'_>) {
        let name = name_of(tag);
        let pointer = format!("/block/{name}");

        let mut element_ids = Vec::new();
        for member in children(tag, "member").map(name_of) {
            match self.members.get(member) {
                Some(ids) => element_ids.extend(ids),
                None => {
                    let detail = format!("there is no point, path or location \"{member}\"");
                    self.builder
                        .faults
                        .add(&pointer, "dangling_reference", detail);
                }
            }
        }
        if element_ids.is_empty() {
            self.builder
                .warn("A block with no members was left out", name);
            return;
        }

        let block_type = tag.attribute("type").unwrap_or_default();
        let single_direction = block_type.eq_ignore_ascii_case("SAME_DIRECTION_ONLY");
        let zone = Zone {
            name: name.to_owned(),
            element_ids,
            capacity: (!single_direction).then_some(1),
            single_direction,
            metadata: metadata_of(tag),
            ..Zone::default()
        };
        self.builder.add(&pointer, Element::Zone(zone));
    }
}
