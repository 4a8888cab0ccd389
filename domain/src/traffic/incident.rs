//! An incident: a robot has waited long for a way, and traffic control can't make one.

use crate::{DateTime, ElementId, Entity, IncidentId, MapVersionId, Refusal, RobotId, Stamp};

records! {
    /// It names several robots, so only users with access to all robots see it.
    pub struct TrafficIncident {
        incident_id: IncidentId,
        map_version_id: MapVersionId,
        robot_id: RobotId,
        /// Who stands in its way. If nobody does, a hold closes it.
        blocked_by: Vec<RobotId>,
        /// Where it waits.
        node_id: ElementId,
        node_name: String,
        raised_at: DateTime,
        resolved_at: Option<DateTime>,
    }
}

pub struct Resolve;

events! {
    pub enum Event { IncidentRaised(TrafficIncident), IncidentResolved {} }
}

impl Entity for TrafficIncident {
    const TYPE: &'static str = "TrafficIncident";
    const CONFINED: bool = true;
    type Id = IncidentId;
    type Command = Resolve;
    type Event = Event;

    fn begin(event: Event, _: Stamp) -> Option<Self> {
        if let Event::IncidentRaised(incident) = event {
            Some(incident)
        } else {
            None
        }
    }

    fn decide(&self, Resolve: Resolve, _: DateTime) -> Result<Vec<Event>, Refusal> {
        Ok(Vec::from_iter(
            self.resolved_at
                .is_none()
                .then_some(Event::IncidentResolved {}),
        ))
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
