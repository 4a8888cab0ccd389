//! An incident: a robot has waited long for a way, and traffic control can't make one.

use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;

use crate::{DateTime, ElementId, Entity, IncidentId, MapVersionId, Refusal, RobotId, Stamp};

/// It names several robots, so only users with access to all robots see it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrafficIncident {
    pub incident_id: IncidentId,
    pub map_version_id: MapVersionId,
    pub robot_id: RobotId,
    /// Who stands in its way. If nobody does, a hold closes it.
    pub blocked_by: Vec<RobotId>,
    /// Where it waits.
    pub node_id: ElementId,
    pub node_name: String,
    pub raised_at: DateTime,
    pub resolved_at: Option<DateTime>,
}

/// The only command of an incident.
pub struct Resolve;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    IncidentRaised(TrafficIncident),
    IncidentResolved {},
}

impl Entity for TrafficIncident {
    const TYPE: &'static str = "TrafficIncident";
    const CONFINED: bool = true;
    type Id = IncidentId;
    type Command = Resolve;
    type Event = Event;

    fn begin(event: Event, _: Stamp) -> Option<Self> {
        match event {
            Event::IncidentRaised(incident) => Some(incident),
            Event::IncidentResolved {} => None,
        }
    }

    fn decide(&self, _: Resolve, _: DateTime) -> Result<Vec<Event>, Refusal> {
        if self.resolved_at.is_some() {
            return Ok(Vec::new());
        }
        Ok(vec![Event::IncidentResolved {}])
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        match event {
            Event::IncidentRaised(_) => {}
            Event::IncidentResolved {} => self.resolved_at = Some(stamp.at),
        }
    }

    fn id(&self) -> IncidentId {
        self.incident_id
    }
}
