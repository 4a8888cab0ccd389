//! Editing and publishing maps.

use retrace_domain::{Claim, ElementId, Fault, Faults, MapVersionId, map::*};
use retrace_eventlog::Log;

use crate::{Context, Error, Fleet, Result, Versioned, new_id, unit_of_work::UnitOfWork};

fn header(map: Versioned<MapVersion>) -> Versioned<MapHeader> {
    Versioned {
        value: map.value.header,
        sequence: map.sequence,
    }
}

impl UnitOfWork {
    pub(crate) async fn active_version(&self, name: &str) -> Result<Option<MapVersionId>> {
        let owner = self
            .log
            .claim_owner(&Claim::ActiveMap(name.into()).key())
            .await?;
        Ok(owner.and_then(|owner| owner.parse().ok()))
    }

    /// The active version of the map that a published version belongs to. With none, it is that version.
    pub(crate) async fn version_in_use(&self, named: MapVersionId) -> Result<MapVersion> {
        let map = self.get::<MapVersion>(&named).await?;
        if map.header.is_active || map.header.status == MapStatus::Draft {
            return Ok(map);
        }
        match self.active_version(&map.header.name).await? {
            Some(active) => self.get(&active).await,
            None => Ok(map),
        }
    }

    /// The name of a version's map, if there is such a version.
    pub(crate) async fn map_name(&self, id: Option<MapVersionId>) -> Result<Option<String>> {
        let Some(id) = id else { return Ok(None) };
        Ok(self
            .peek::<MapVersion>(&id)
            .await?
            .map(|map| map.header.name))
    }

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
        let version = self
            .log
            .claim_owners(&Claim::MapVersion(name.clone(), None).key())
            .await?
            .len() as u32
            + 1;
        let new = faults.or(NewMap {
            map_version_id,
            name,
            version,
            change_summary: change_summary.map(str::to_owned),
            derived_from,
        })?;
        self.create::<MapVersion>(&map_version_id, Event::MapCreated(new))
            .await?;
        self.execute(&map_version_id, Command::Add(elements))
            .await
            .map(header)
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
    context
        .run(log, |unit| async move {
            unit.open_map(name, change_summary, None, elements.to_vec())
                .await
        })
        .await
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
                let elements = source
                    .elements()
                    .map(|(id, element)| (*id, element.clone()))
                    .collect();
                unit.open_map(
                    name.unwrap_or(&source.header.name),
                    change_summary,
                    Some(id),
                    elements,
                )
                .await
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
                Ok(Versioned {
                    value: show(&map.value, element)?,
                    sequence: map.sequence,
                })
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
                    .execute::<MapVersion>(
                        &id,
                        Command::Publish {
                            change_summary: change_summary.map(str::to_owned),
                        },
                    )
                    .await?;
                let published = map.value.clone();
                let review =
                    tokio::task::spawn_blocking(|| Graph::new(published).stranded_points());
                let warnings = review
                    .await
                    .map_err(|error| Error::Broken(error.to_string()))?;
                Ok((header(map), warnings))
            })
            .await
    }

    /// Closing or opening something on a version that has been replaced does the same on the active one.
    pub async fn set_maintenance<T>(
        &self,
        context: &Context,
        id: MapVersionId,
        kind: ElementKind,
        element: ElementId,
        is_closed: bool,
        show: &(impl Fn(&MapVersion) -> Result<T> + Sync),
    ) -> Result<Versioned<T>>
    where
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        context
            .run(&self.log, |unit| async move {
                let command = Command::SetMaintenance(kind, element, is_closed);
                let Versioned {
                    value: named,
                    sequence,
                } = unit.execute::<MapVersion>(&id, command.clone()).await?;
                let in_use = unit.version_in_use(id).await?;
                let is_replaced = in_use.header.version > named.header.version;
                if is_replaced && in_use.element(kind, element).is_ok() {
                    unit.execute::<MapVersion>(&in_use.header.map_version_id, command)
                        .await?;
                }
                Ok(Versioned {
                    value: show(&named)?,
                    sequence,
                })
            })
            .await
    }
}
