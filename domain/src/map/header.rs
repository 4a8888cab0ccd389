//! A map version without its elements: its name, its status and how large it is.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{ElementKind, Event, MapVersion};
use crate::{DateTime, Entity, Fault, MapVersionId, Refusal, Stamp, UnknownWord, UserId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum MapStatus {
    Draft,
    Published,
}

/// All but the elements. It follows the same events, so a list of maps costs nothing for their
/// size.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MapHeader {
    pub map_version_id: MapVersionId,
    pub name: String,
    pub version: u32,
    pub status: MapStatus,
    pub is_active: bool,
    pub change_summary: Option<String>,
    pub derived_from_map_version_id: Option<MapVersionId>,
    /// Those with which its draft was opened.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Fault>,
    pub node_count: usize,
    pub path_count: usize,
    pub point_count: usize,
    pub qr_anchor_count: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub level_count: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub zone_count: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub device_count: usize,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub published_at: Option<DateTime>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl MapHeader {
    pub fn require_published(&self) -> Result<(), Refusal> {
        match self.status {
            MapStatus::Published => Ok(()),
            MapStatus::Draft => Err(Refusal::conflict(
                "map_not_published",
                "the map is still a draft",
            )),
        }
    }

    pub(super) fn require_draft(&self) -> Result<(), Refusal> {
        match self.status {
            MapStatus::Draft => Ok(()),
            MapStatus::Published => Err(Refusal::conflict(
                "map_published",
                "a published map does not change; clone it",
            )),
        }
    }

    /// Only borrows the event, so that a [`MapVersion`] can go on to take the elements out of it.
    pub(super) fn apply(&mut self, event: &Event, at: DateTime) {
        match event {
            Event::MapCreated(_) | Event::ElementChanged { .. } => {}
            Event::ElementsAdded { elements } => {
                for (_, element) in elements {
                    *self.count_mut(element.kind()) += 1;
                }
            }
            Event::ElementRemoved { kind, .. } => *self.count_mut(*kind) -= 1,
            Event::MapPublished { change_summary } => {
                self.status = MapStatus::Published;
                self.published_at = Some(at);
                if change_summary.is_some() {
                    self.change_summary = change_summary.clone();
                }
            }
            Event::MapActivated {} => self.is_active = true,
            Event::MapDeactivated {} => self.is_active = false,
        }
    }

    fn count_mut(&mut self, kind: ElementKind) -> &mut usize {
        match kind {
            ElementKind::Node => &mut self.node_count,
            ElementKind::Path => &mut self.path_count,
            ElementKind::Point => &mut self.point_count,
            ElementKind::Anchor => &mut self.qr_anchor_count,
            ElementKind::Level => &mut self.level_count,
            ElementKind::Zone => &mut self.zone_count,
            ElementKind::Device => &mut self.device_count,
        }
    }
}

impl Entity for MapHeader {
    const TYPE: &'static str = MapVersion::TYPE;
    type Id = MapVersionId;
    type Command = Infallible;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::MapCreated(new) = event else {
            return None;
        };
        Some(Self {
            map_version_id: new.map_version_id,
            name: new.name,
            version: new.version,
            status: MapStatus::Draft,
            is_active: false,
            change_summary: new.change_summary,
            derived_from_map_version_id: new.derived_from,
            warnings: new.warnings,
            node_count: 0,
            path_count: 0,
            point_count: 0,
            qr_anchor_count: 0,
            level_count: 0,
            zone_count: 0,
            device_count: 0,
            created_by: stamp.by,
            created_at: stamp.at,
            published_at: None,
        })
    }

    fn decide(&self, command: Infallible, _: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {}
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.apply(&event, stamp.at);
    }

    fn id(&self) -> MapVersionId {
        self.map_version_id
    }
}
