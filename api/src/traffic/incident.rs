//! Incidents: robots that traffic control has no way for. Only the controllers change them.

use retrace_domain::{
    DateTime, ElementId, IncidentId, MapVersionId, RobotId, traffic::incident::TrafficIncident,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::resource::Resource;

impl Resource for TrafficIncident {
    const PATH: &'static str = "/traffic/incidents";
    type View = IncidentView;
}

/// It names several robots, so only users with access to all robots see it.
#[derive(PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TrafficIncident)]
pub(crate) struct IncidentView {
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

impl From<TrafficIncident> for IncidentView {
    fn from(incident: TrafficIncident) -> Self {
        Self {
            incident_id: incident.incident_id,
            map_version_id: incident.map_version_id,
            robot_id: incident.robot_id,
            blocked_by: incident.blocked_by,
            node_id: incident.node_id,
            node_name: incident.node_name,
            raised_at: incident.raised_at,
            resolved_at: incident.resolved_at,
        }
    }
}
