//! Opens the next version of a map as a draft: empty, from a file, or as a copy.

use retrace_domain::{
    Claim, ElementId, Faults, MapVersionId,
    map::{Command, Element, Event, MapHeader, MapVersion, NewMap},
};
use retrace_eventlog::Log;

use super::{Maps, header_of};
use crate::{Context, Result, Versioned, command::UnitOfWork, new_id};

#[derive(Clone)]
pub struct NewDraft {
    /// If a map has this name, the draft becomes its next version.
    pub name: String,
    pub change_summary: Option<String>,
    pub elements: Vec<(ElementId, Element)>,
}

pub struct CopyOptions {
    /// The default is the name of the source.
    pub name: Option<String>,
    pub change_summary: Option<String>,
}

/// Needs only the log, so that a map can be imported while nothing else runs.
pub async fn create_map(
    log: &Log,
    context: &Context,
    draft: &NewDraft,
) -> Result<Versioned<MapHeader>> {
    context
        .run(log, |unit| open_draft(unit, draft.clone(), None))
        .await
}

impl Maps {
    pub async fn create(
        &self,
        context: &Context,
        draft: &NewDraft,
    ) -> Result<Versioned<MapHeader>> {
        create_map(&self.log, context, draft).await
    }

    /// Elements keep their ids, so missions and tasks that name a point work on the copy too.
    pub async fn copy(
        &self,
        context: &Context,
        source_id: MapVersionId,
        options: &CopyOptions,
    ) -> Result<Versioned<MapHeader>> {
        context
            .run(&self.log, |unit| open_copy(unit, source_id, options))
            .await
    }
}

async fn open_copy(
    unit: UnitOfWork,
    source_id: MapVersionId,
    options: &CopyOptions,
) -> Result<Versioned<MapHeader>> {
    let source = unit.get::<MapVersion>(&source_id).await?;
    let elements = source
        .elements()
        .map(|(id, element)| (*id, element.clone()))
        .collect();
    let draft = NewDraft {
        name: options.name.clone().unwrap_or(source.header.name),
        change_summary: options.change_summary.clone(),
        elements,
    };
    open_draft(unit, draft, Some(source_id)).await
}

async fn open_draft(
    unit: UnitOfWork,
    draft: NewDraft,
    derived_from: Option<MapVersionId>,
) -> Result<Versioned<MapHeader>> {
    let id = new_id();
    let mut faults = Faults::default();
    let name = faults.check_name("/name", &draft.name);
    let version = next_version_number(&unit.log, &name).await?;
    faults.require_none()?;

    let created = Event::MapCreated(NewMap {
        map_version_id: id,
        name,
        version,
        change_summary: draft.change_summary,
        derived_from,
    });
    unit.create::<MapVersion>(&id, created).await?;
    let map = unit.execute(&id, Command::Add(draft.elements)).await?;
    Ok(header_of(map))
}

/// Each version claims its number, so of two drafts that are given the same one, only the first
/// commits.
async fn next_version_number(log: &Log, map_name: &str) -> Result<u32> {
    let key_prefix = Claim::MapVersion(map_name.into(), None).key();
    let versions = log.claim_owners(&key_prefix).await?;
    Ok(versions.len() as u32 + 1)
}
