//! A hold: no robot is let onto a node or a path, or into a zone, between two times.

use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;

use crate::{
    DateTime, ElementId, Entity, Faults, HoldId, MapVersionId, Refusal, Stamp, UserId,
    map::{ElementKind, MapVersion},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrafficHold {
    pub hold_id: HoldId,
    pub map_version_id: MapVersionId,
    pub node_id: Option<ElementId>,
    pub path_id: Option<ElementId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone_id: Option<ElementId>,
    pub reason: String,
    pub start_time: DateTime,
    /// Without it, the hold lasts until it is released.
    pub end_time: Option<DateTime>,
    pub created_by: Option<UserId>,
    pub released_at: Option<DateTime>,
}

pub enum Command {
    Release,
    /// Another version of its map has been activated.
    MoveTo(MapVersionId),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    HoldPlaced(TrafficHold),
    HoldReleased {},
    HoldMoved { map_version_id: MapVersionId },
}

impl TrafficHold {
    /// Checks a new hold against its map, and returns the event that places it.
    pub fn place(self, map: &MapVersion) -> Result<Event, Refusal> {
        let mut faults = Faults::default();
        let reason = faults.check_name("/reason", &self.reason);

        let targets = [
            ("/nodeId", ElementKind::Node, self.node_id),
            ("/pathId", ElementKind::Path, self.path_id),
            ("/zoneId", ElementKind::Zone, self.zone_id),
        ];
        if targets.iter().filter(|(_, _, id)| id.is_some()).count() != 1 {
            faults.add(
                "/nodeId",
                "invalid_value",
                "give either nodeId or pathId, or zoneId",
            );
        }
        for (pointer, kind, id) in targets {
            if let Some(Err(missing)) = id.map(|id| map.element(kind, id)) {
                faults.add(pointer, "invalid_value", missing.detail);
            }
        }

        if self.end_time.is_some_and(|end| end <= self.start_time) {
            faults.add("/endTime", "invalid_value", "must be after startTime");
        }
        faults.into_result(Event::HoldPlaced(Self { reason, ..self }))
    }

    pub fn is_over(&self, now: DateTime) -> bool {
        self.released_at.is_some() || self.end_time.is_some_and(|end| end <= now)
    }

    pub fn element_id(&self) -> Option<ElementId> {
        self.node_id.or(self.path_id).or(self.zone_id)
    }

    /// What it closes at a time.
    pub fn closes(&self, now: DateTime) -> Option<ElementId> {
        if now < self.start_time || self.is_over(now) {
            return None;
        }
        self.element_id()
    }
}

impl Entity for TrafficHold {
    const TYPE: &'static str = "TrafficHold";
    type Id = HoldId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, _: Stamp) -> Option<Self> {
        match event {
            Event::HoldPlaced(hold) => Some(hold),
            Event::HoldReleased {} | Event::HoldMoved { .. } => None,
        }
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        let events = match command {
            Command::Release if self.released_at.is_some() => Vec::new(),
            Command::Release => vec![Event::HoldReleased {}],
            Command::MoveTo(map_version_id) if map_version_id == self.map_version_id => Vec::new(),
            Command::MoveTo(map_version_id) => vec![Event::HoldMoved { map_version_id }],
        };
        Ok(events)
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        match event {
            Event::HoldPlaced(_) => {}
            Event::HoldReleased {} => self.released_at = Some(stamp.at),
            Event::HoldMoved { map_version_id } => self.map_version_id = map_version_id,
        }
    }

    fn id(&self) -> HoldId {
        self.hold_id
    }
}
