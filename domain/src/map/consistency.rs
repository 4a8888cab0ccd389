//! The rules that hold between the elements of a map.
//!
//! Those about levels and names hold after every edit. The others hold once a map is published.

use std::collections::HashSet;

use super::{Device, DeviceKind, Element, ElementKind, Level, MapVersion, element::is_same_name};
use crate::{ElementId, Faults, Refusal};

/// Two levels that are nearer to each other than this have the same elevation.
const SAME_ELEVATION_METERS: f64 = 0.01;

impl MapVersion {
    /// Checks elements that are added, or that replace those with the same ids.
    pub(super) fn check_newcomers(&self, newcomers: &[(ElementId, Element)], faults: &mut Faults) {
        let mut levels: Vec<&Level> = Vec::new();
        for element in self.of_kind_with(ElementKind::Level, newcomers) {
            if let Element::Level(level) = element {
                check_level_is_new(level, &levels, faults);
                levels.push(level);
            }
        }

        for name in newcomers.iter().filter_map(|(_, element)| element.level()) {
            if !levels.iter().any(|level| is_same_name(&level.name, name)) {
                faults.add(
                    "/level",
                    "unknown_level",
                    format!("the map has no level \"{name}\""),
                );
            }
        }

        let mut device_names = HashSet::new();
        for device in self.of_kind_with(ElementKind::Device, newcomers) {
            if !device_names.insert(device.name().to_lowercase()) {
                let detail = format!("two devices are named \"{}\"", device.name());
                faults.add("/name", "duplicate_name", detail);
            }
        }
    }

    /// The elements of one kind as they would be with the newcomers.
    fn of_kind_with<'a>(
        &'a self,
        kind: ElementKind,
        newcomers: &'a [(ElementId, Element)],
    ) -> Vec<&'a Element> {
        let mut new = newcomers.iter().collect::<Vec<_>>();
        new.retain(|(_, element)| element.kind() == kind);
        let is_replaced = |id: &ElementId| new.iter().any(|(new_id, _)| new_id == id);

        let kept = self.of_kind(kind).iter().filter(|(id, _)| !is_replaced(id));
        let kept = kept.map(|(_, element)| element);
        kept.chain(new.iter().map(|(_, element)| element)).collect()
    }

    /// A level can't be removed or renamed while something is on it.
    pub(super) fn require_level_unused(&self, level: &Level) -> Result<(), Refusal> {
        let is_on_it = |element: &&Element| {
            element
                .level()
                .is_some_and(|name| is_same_name(&level.name, name))
        };
        let Some(element) = self.elements().map(|(_, element)| element).find(is_on_it) else {
            return Ok(());
        };
        let detail = format!(
            "{} \"{}\" is on the level \"{}\"",
            element.kind(),
            element.name(),
            level.name
        );
        Err(Refusal::conflict("level_in_use", detail))
    }

    pub(super) fn check_for_publishing(&self, faults: &mut Faults) {
        if self.header.node_count == 0 {
            faults.add("/nodes", "map_empty", "a map needs a node");
        }
        for (&id, element) in self.elements() {
            self.check_references(id, element, faults);
        }

        let mut cabins = HashSet::new();
        for (id, element) in self.of_kind(ElementKind::Device) {
            if let Element::Device(device) = element
                && let Some(flaw) = self.flaw_of_lift(device, &mut cabins)
            {
                let detail = format!("lift \"{}\" {flaw}", device.name);
                faults.add(&format!("/devices/{id}/pathIds"), "invalid_lift", detail);
            }
        }
    }

    fn check_references(&self, id: ElementId, element: &Element, faults: &mut Faults) {
        let kind = element.kind();
        let name = element.name();
        for reference in element.references() {
            let is_of_kind = |&kind: &ElementKind| self.of_kind(kind).contains_key(&reference.id);
            if reference.kinds.iter().any(is_of_kind) {
                continue;
            }
            let pointer = format!("/{kind}s/{id}/{}", reference.field);
            let kinds: Vec<String> = reference.kinds.iter().map(ToString::to_string).collect();
            let detail = format!(
                "{kind} \"{name}\" refers to {} {}, which is not on the map",
                kinds.join(" or "),
                reference.id
            );
            faults.add(&pointer, "dangling_reference", detail);
        }
    }

    /// `cabins` are the nodes of the lifts so far, and get those of this one.
    fn flaw_of_lift(&self, device: &Device, cabins: &mut HashSet<ElementId>) -> Option<&str> {
        if device.kind != DeviceKind::Lift {
            return None;
        }
        let mut own_cabins = HashSet::new();
        for path in device.path_ids.iter().filter_map(|&id| self.path(id)) {
            let from = self.node(path.from_node_id)?;
            let to = self.node(path.to_node_id)?;
            if self.spot_of_node(from).is_level_with(self.spot_of_node(to)) {
                continue;
            }
            if from.level.is_none() || to.level.is_none() {
                return Some("stops at a node with no level, and so can't be called there");
            }
            own_cabins.extend([path.from_node_id, path.to_node_id]);
        }

        if own_cabins.is_empty() && !device.path_ids.is_empty() {
            return Some("has no path from one level to another");
        }
        if !cabins.is_disjoint(&own_cabins) {
            return Some("has its cabin at a node of another lift");
        }
        cabins.extend(own_cabins);
        None
    }
}

fn check_level_is_new(level: &Level, others: &[&Level], faults: &mut Faults) {
    for other in others {
        if is_same_name(&other.name, &level.name) {
            let detail = format!("two levels are named \"{}\"", level.name);
            faults.add("/name", "duplicate_name", detail);
        } else if (other.elevation_meters - level.elevation_meters).abs() < SAME_ELEVATION_METERS {
            let detail = format!(
                "the levels \"{}\" and \"{}\" have the same elevation",
                other.name, level.name
            );
            faults.add("/elevationMeters", "levels_coincide", detail);
        }
    }
}
