//! Editing, publishing and activating maps.

use retrace_domain::{
    Claim, ElementId, Fault, Faults, MapVersionId,
    map::*,
    robot::{self, Registration, Robot},
};
use retrace_eventlog::Log;
use retrace_projections::Query;

use crate::{Context, Fleet, Result, Versioned, new_id, unit::Unit};

fn header(map: Versioned<MapVersion>) -> Versioned<MapHeader> {
    Versioned { value: map.value.header, sequence: map.sequence }
}

impl Unit {
    /// Opens the next version of the map with that name.
    async fn open_map(
        &self,
        name: &str,
        change_summary: Option<&str>,
        derived_from: Option<MapVersionId>,
        elements: Vec<(ElementId, Element)>,
    ) -> Result<Versioned<MapHeader>> {
        let (mut faults, map_version_id) = (Faults::default(), new_id());
        let name = faults.name("/name", name);
        let version = self.log.claim_owners(&Claim::MapVersion(name.clone(), None).key()).await?.len() as u32 + 1;
        let new = faults.or(NewMap {
            map_version_id,
            name,
            version,
            change_summary: change_summary.map(str::to_owned),
            derived_from,
        })?;
        self.create::<MapVersion>(&map_version_id, Event::MapCreated(new)).await?;
        self.execute(&map_version_id, Command::Add(elements)).await.map(header)
    }
}

/// Needs only the log, so that a map can be imported while nothing else runs.
pub async fn create_map(
    log: &Log,
    context: &Context,
    name: &str,
    change_summary: Option<&str>,
    elements: &[(ElementId, Element)],
) -> Result<Versioned<MapHeader>> {
    context.run(log, |unit| async move { unit.open_map(name, change_summary, None, elements.to_vec()).await }).await
}

impl Fleet {
    /// Elements keep their ids, so missions and tasks that name a point work on the copy too.
    pub async fn clone_map(
        &self,
        context: &Context,
        id: MapVersionId,
        name: Option<&str>,
        change_summary: Option<&str>,
    ) -> Result<Versioned<MapHeader>> {
        context
            .run(&self.log, |unit| async move {
                let source = unit.get::<MapVersion>(&id).await?;
                let elements = source.elements().map(|(id, element)| (*id, element.clone())).collect();
                unit.open_map(name.unwrap_or(&source.header.name), change_summary, Some(id), elements).await
            })
            .await
    }

    /// Runs a command on one element. `show` makes the answer from the map as it then stands, and the element's id.
    pub async fn edit_map<T>(
        &self,
        context: &Context,
        id: MapVersionId,
        element: Option<ElementId>,
        command: &(impl Fn(ElementId) -> Command + Sync),
        show: &(impl Fn(&MapVersion, ElementId) -> Result<T> + Sync),
    ) -> Result<Versioned<T>>
    where
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        let element = element.unwrap_or_else(new_id);
        context
            .run(&self.log, |unit| async move {
                let map = unit.execute::<MapVersion>(&id, command(element)).await?;
                Ok(Versioned { value: show(&map.value, element)?, sequence: map.sequence })
            })
            .await
    }

    /// Also gives the warnings.
    pub async fn publish_map(
        &self,
        context: &Context,
        id: MapVersionId,
        change_summary: Option<&str>,
    ) -> Result<(Versioned<MapHeader>, Vec<Fault>)> {
        context
            .run(&self.log, |unit| async move {
                let map = unit
                    .execute::<MapVersion>(&id, Command::Publish { change_summary: change_summary.map(str::to_owned) })
                    .await?;
                let warnings = Graph::new(map.value.clone()).stranded_points();
                Ok((header(map), warnings))
            })
            .await
    }

    /// It takes the place of the active version of the same name, and that version's robots move to it.
    pub async fn activate_map(&self, context: &Context, id: MapVersionId) -> Result<Versioned<MapHeader>> {
        context
            .run(&self.log, |unit| async move {
                let name = unit.get::<MapVersion>(&id).await?.header.name;
                let before = unit
                    .log
                    .claim_owner(&Claim::ActiveMap(name).key())
                    .await?
                    .and_then(|owner| owner.parse().ok())
                    .filter(|before| *before != id);
                if let Some(before) = before {
                    unit.execute::<MapVersion>(&before, Command::SetActive(false)).await?;
                    for row in
                        self.views.all::<Robot>(Query::within(&context.scope).with("mapVersionId", [before])).await?
                    {
                        let Robot { robot_id, registration, .. } = unit.get(&row.entity.robot_id).await?;
                        unit.execute::<Robot>(
                            &robot_id,
                            robot::Command::Register(Registration { map_version_id: Some(id), ..registration }),
                        )
                        .await?;
                    }
                }
                unit.execute(&id, Command::SetActive(true)).await.map(header)
            })
            .await
    }
}
