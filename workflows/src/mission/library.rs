//! Loads all that a version of a mission refers to, so that the domain can expand and check it with
//! no I/O.

use futures::future::try_join_all;
use retrace_domain::{
    Claim, TeachPointId,
    mission::{Library, MAX_DEPTH, Mission, Version, all_steps},
    teach::TeachSession,
};

use crate::{Result, command::UnitOfWork, map::map_name};

/// What does not exist is left out, and the domain reports it where it is needed.
pub(crate) async fn load_library(
    unit: &UnitOfWork,
    mission: &Mission,
    version: &Version,
) -> Result<Library> {
    let mut library = Library::default();
    library.missions.insert(mission.mission_id, mission.clone());

    add_nested_missions(&mut library, unit, version).await?;
    add_teach_points(&mut library, unit, version).await?;
    add_session_maps(&mut library, unit, version).await?;
    Ok(library)
}

/// Each round loads one level of nesting.
async fn add_nested_missions(
    library: &mut Library,
    unit: &UnitOfWork,
    version: &Version,
) -> Result<()> {
    for _ in 0..MAX_DEPTH {
        let (_, missing_ids) = library.reach(version);
        if missing_ids.is_empty() {
            break;
        }
        let loading = try_join_all(missing_ids.iter().map(|id| unit.peek::<Mission>(id)));
        let found = loading.await?;
        for mission in found.into_iter().flatten() {
            library.missions.insert(mission.mission_id, mission);
        }
    }
    Ok(())
}

/// A point brings the others of its session with it, so each session is loaded once.
async fn add_teach_points(
    library: &mut Library,
    unit: &UnitOfWork,
    version: &Version,
) -> Result<()> {
    let steps = all_steps(&version.steps).into_iter();
    let point_ids: Vec<TeachPointId> = steps.filter_map(|found| found.step.teach_point()).collect();
    for point_id in point_ids {
        if library.teach_points.contains_key(&point_id) {
            continue;
        }
        if let Some(session) = session_with_point(unit, point_id).await? {
            add_points_of_session(library, unit, session).await?;
        }
    }
    Ok(())
}

/// The session in which a point was recorded, if the caller may see it.
async fn session_with_point(
    unit: &UnitOfWork,
    point_id: TeachPointId,
) -> Result<Option<TeachSession>> {
    let owner = unit.claim_owner(Claim::TeachPoint(point_id)).await?;
    let Some(session_id) = owner.and_then(|owner| owner.parse().ok()) else {
        return Ok(None);
    };
    unit.find(&session_id).await
}

async fn add_points_of_session(
    library: &mut Library,
    unit: &UnitOfWork,
    session: TeachSession,
) -> Result<()> {
    let map = map_name(unit, session.map_version_id).await?;
    for (point, _capture) in session.points {
        let point_id = point.teach_point_id;
        library.teach_points.insert(point_id, point.snapshot);
        if let Some(map) = &map {
            library.teach_point_maps.insert(point_id, map.clone());
        }
    }
    Ok(())
}

/// Finds the map that a version was taught on, where the version does not say so itself.
async fn add_session_maps(
    library: &mut Library,
    unit: &UnitOfWork,
    version: &Version,
) -> Result<()> {
    for session_id in library.sessions_with_unknown_maps(version) {
        let Some(session) = unit.peek::<TeachSession>(&session_id).await? else {
            continue;
        };
        if let Some(map) = map_name(unit, session.map_version_id).await? {
            library.session_maps.insert(session_id, map);
        }
    }
    Ok(())
}
