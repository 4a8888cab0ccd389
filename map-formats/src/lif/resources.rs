//! Zones and devices, which LIF does not have. They are in the extension of the whole file, and
//! refer to nodes, edges and stations by the ids that those have there.

use std::collections::HashMap;

use retrace_domain::{
    ElementId, Refusal,
    map::{Device, Element, MapVersion, Zone},
};
use serde::{Deserialize, Serialize};

use super::{extension::EXTENSION_KEY, levels::Levels, unparsed::Fields};
use crate::builder::LayoutBuilder;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Resources {
    zones: Vec<WithMembers<Zone>>,
    devices: Vec<WithMembers<Device>>,
}

/// A zone or a device, whose own lists of ids are empty.
#[derive(Serialize, Deserialize)]
struct WithMembers<T> {
    #[serde(flatten)]
    element: T,
    #[serde(default = "Vec::new")]
    members: Vec<Member>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Member {
    #[serde(rename = "nodeId")]
    Node(String),
    #[serde(rename = "edgeId")]
    Edge(String),
    #[serde(rename = "stationId")]
    Station(String),
}

impl Resources {
    /// `lif_ids` has the id that each element has in the file.
    pub(super) fn of(map: &MapVersion, lif_ids: &HashMap<ElementId, String>) -> Self {
        let member = |id: ElementId| {
            let lif_id = lif_ids.get(&id)?.clone();
            Some(if map.node(id).is_some() {
                Member::Node(lif_id)
            } else if map.path(id).is_some() {
                Member::Edge(lif_id)
            } else {
                Member::Station(lif_id)
            })
        };

        let mut resources = Self::default();
        for (_, element) in map.elements() {
            if let Element::Zone(zone) = element {
                let mut element = zone.clone();
                let members = element.element_ids.drain(..).filter_map(member).collect();
                resources.zones.push(WithMembers { element, members });
            }
        }
        for device in map.devices() {
            let mut element = device.clone();
            let ids = element.path_ids.drain(..).chain(element.point_id.take());
            let members = ids.filter_map(member).collect();
            resources.devices.push(WithMembers { element, members });
        }
        resources
    }

    pub(super) fn is_empty(&self) -> bool {
        self.zones.is_empty() && self.devices.is_empty()
    }

    pub(super) fn read(file: &Fields<'_>, builder: &mut LayoutBuilder) -> Result<Self, Refusal> {
        let Some(extension) = file.get(EXTENSION_KEY) else {
            return Ok(Self::default());
        };
        let resources = builder.faults.read("/retrace", extension.parse()?);
        Ok(resources.unwrap_or_default())
    }

    /// `id_of` finds the element that a member has become, if that part of the file was read.
    pub(super) fn add_to(
        self,
        builder: &mut LayoutBuilder,
        levels: &Levels,
        id_of: impl Fn(&LayoutBuilder, &Member) -> Option<ElementId>,
    ) {
        let warning = "A zone or a device has lost what is not on this map";
        for WithMembers {
            element: mut zone,
            members,
        } in self.zones
        {
            zone.element_ids = members
                .iter()
                .filter_map(|member| id_of(builder, member))
                .collect();
            let mut level_names = levels.all.iter().map(|level| &level.name);
            let has_level = zone.level.as_ref().is_none_or(|own| {
                level_names.any(|name| name.to_lowercase() == own.trim().to_lowercase())
            });
            if !has_level || zone.element_ids.len() < members.len() {
                builder.warn(warning, &zone.name);
            }
            if has_level && !(zone.polygon.is_empty() && zone.element_ids.is_empty()) {
                builder.add("/retrace/zones", Element::Zone(zone));
            }
        }

        for WithMembers {
            element: mut device,
            members,
        } in self.devices
        {
            for member in &members {
                match (member, id_of(builder, member)) {
                    (_, None) => builder.warn(warning, &device.name),
                    (Member::Station(_), id) => device.point_id = id,
                    (Member::Edge(_) | Member::Node(_), Some(id)) => device.path_ids.push(id),
                }
            }
            builder.add("/retrace/devices", Element::Device(device));
        }
    }
}
