//! Finds the map that a version belongs to, and the version of it that is in use. Versions of one
//! map share its name.

use retrace_domain::{
    Claim, MapVersionId,
    map::{MapStatus, MapVersion},
    robot::Robot,
};

use crate::{Result, command::UnitOfWork};

/// The active version of the map that a published version belongs to. With none, and for a draft,
/// it is that version.
pub(crate) async fn version_in_use(unit: &UnitOfWork, id: MapVersionId) -> Result<MapVersion> {
    let map = unit.get::<MapVersion>(&id).await?;
    if map.header.is_active || map.header.status == MapStatus::Draft {
        return Ok(map);
    }
    match active_version_id(unit, &map.header.name).await? {
        Some(active_id) => unit.get(&active_id).await,
        None => Ok(map),
    }
}

/// The version that a robot drives on, if it is on a map that is published here.
pub(crate) async fn map_of_robot(unit: &UnitOfWork, robot: &Robot) -> Result<Option<MapVersion>> {
    let Some(id) = robot.map() else {
        return Ok(None);
    };
    let named = unit.peek::<MapVersion>(&id).await?;
    if named.is_none_or(|named| named.header.status == MapStatus::Draft) {
        return Ok(None);
    }
    Ok(Some(version_in_use(unit, id).await?))
}

/// The active version of each map.
pub(crate) async fn active_maps(unit: &UnitOfWork) -> Result<Vec<MapVersion>> {
    let key_prefix = Claim::ActiveMap(String::new()).key();
    let mut maps = Vec::new();
    for owner in unit.log.claim_owners(&key_prefix).await? {
        if let Ok(id) = owner.parse() {
            maps.push(unit.get::<MapVersion>(&id).await?);
        }
    }
    Ok(maps)
}

pub(crate) async fn active_version_id(
    unit: &UnitOfWork,
    map_name: &str,
) -> Result<Option<MapVersionId>> {
    let owner = unit.claim_owner(Claim::ActiveMap(map_name.into())).await?;
    Ok(owner.and_then(|owner| owner.parse().ok()))
}

/// The name of a version's map, if there is such a version.
pub(crate) async fn map_name(
    unit: &UnitOfWork,
    id: Option<MapVersionId>,
) -> Result<Option<String>> {
    let Some(id) = id else {
        return Ok(None);
    };
    let map = unit.peek::<MapVersion>(&id).await?;
    Ok(map.map(|map| map.header.name))
}
