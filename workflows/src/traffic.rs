//! Traffic holds, which close a node, a path or a zone for a time.

use retrace_domain::{
    DateTime, ElementId, HoldId, MapVersionId,
    map::MapVersion,
    traffic::hold::{Command, TrafficHold},
};
use retrace_eventlog::Log;

use crate::{Context, Result, Versioned, command::UnitOfWork, map::version_in_use, new_id};

/// What to close, which is a node, a path or a zone, and for how long.
pub struct HoldRequest {
    pub map_version_id: MapVersionId,
    pub node_id: Option<ElementId>,
    pub path_id: Option<ElementId>,
    pub zone_id: Option<ElementId>,
    pub reason: String,
    /// The default is now.
    pub start_time: Option<DateTime>,
    /// With none, the hold lasts until it is released.
    pub end_time: Option<DateTime>,
}

#[derive(Clone)]
pub struct Traffic {
    pub(crate) log: Log,
}

impl Traffic {
    /// The hold goes on the version in use of the map that the request names.
    pub async fn place_hold(
        &self,
        context: &Context,
        request: &HoldRequest,
    ) -> Result<Versioned<TrafficHold>> {
        context.run(&self.log, |unit| place(unit, request)).await
    }

    pub async fn release_hold(
        &self,
        context: &Context,
        id: HoldId,
    ) -> Result<Versioned<TrafficHold>> {
        context.execute(&self.log, &id, &|| Command::Release).await
    }
}

async fn place(unit: UnitOfWork, request: &HoldRequest) -> Result<Versioned<TrafficHold>> {
    let map = version_in_use(&unit, request.map_version_id).await?;
    let map_version_id = map.header.map_version_id;
    // An activation in the meantime has to see this hold, or this has to see the activation.
    unit.rely_on::<MapVersion>(&map_version_id).await?;

    let hold_id = new_id();
    let hold = TrafficHold {
        hold_id,
        map_version_id,
        node_id: request.node_id,
        path_id: request.path_id,
        zone_id: request.zone_id,
        reason: request.reason.clone(),
        start_time: request.start_time.unwrap_or(unit.now),
        end_time: request.end_time,
        created_by: unit.context.user,
        released_at: None,
    };
    let placed = hold.place(&map)?;
    unit.create(&hold_id, placed).await
}
