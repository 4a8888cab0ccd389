//! What fleet control knows of every map version, at no cost for its size.

use std::{convert::Infallible, fmt};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Event, MapHeader, MapStatus, MapVersion};
use crate::{DateTime, Entity, MapVersionId, Refusal, Stamp};

/// The name that all versions of one map share. Letter case does not count.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
pub struct MapName(String);

impl MapName {
    pub fn new(name: &str) -> Self {
        Self(name.to_lowercase())
    }
}

impl fmt::Display for MapName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Which map a version belongs to, and whether robots may drive on it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MapSummary {
    pub map_version_id: MapVersionId,
    pub name: MapName,
    pub version: u32,
    pub is_published: bool,
    pub is_active: bool,
}

impl MapSummary {
    /// The events of this type hold the bulk of a map, and a summary is right without them.
    pub const IGNORED_EVENT: &str = "ElementsAdded";
}

impl From<&MapHeader> for MapSummary {
    fn from(header: &MapHeader) -> Self {
        Self {
            map_version_id: header.map_version_id,
            name: MapName::new(&header.name),
            version: header.version,
            is_published: header.status == MapStatus::Published,
            is_active: header.is_active,
        }
    }
}

impl Entity for MapSummary {
    const TYPE: &'static str = MapVersion::TYPE;
    type Id = MapVersionId;
    type Command = Infallible;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let header = MapHeader::begin(event, stamp)?;
        Some(Self::from(&header))
    }

    fn decide(&self, command: Infallible, _: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {}
    }

    fn evolve(&mut self, event: Event, _: Stamp) {
        match event {
            Event::MapPublished { .. } => self.is_published = true,
            Event::MapActivated {} => self.is_active = true,
            Event::MapDeactivated {} => self.is_active = false,
            Event::MapCreated(_)
            | Event::ElementsAdded { .. }
            | Event::ElementChanged { .. }
            | Event::ElementRemoved { .. } => {}
        }
    }

    fn id(&self) -> MapVersionId {
        self.map_version_id
    }
}
