//! Opens the next version of a map as a draft: empty, from a file, or as a copy.

use retrace_domain::{
    Claim, ElementId, Fault, Faults, MapVersionId, Refusal, UnknownWord,
    map::{Command, Element, Event, MapHeader, MapName, MapVersion, NewMap},
};
use retrace_eventlog::Log;
use serde::Deserialize;
use strum::{EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Maps, header_of};
use crate::{Context, Result, Versioned, command::UnitOfWork, new_id};

#[derive(Clone)]
pub struct NewDraft {
    pub name: String,
    pub if_name_taken: IfNameTaken,
    pub change_summary: Option<String>,
    pub elements: Vec<(ElementId, Element)>,
    /// They are kept with the version.
    pub warnings: Vec<Fault>,
}

/// What becomes of a draft whose name is that of another map.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, EnumString, VariantNames, ToSchema)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum IfNameTaken {
    // It becomes the next version of that map, with a warning.
    #[default]
    Warn,
    NewVersion,
    Refuse,
}

pub struct CopyOptions {
    /// The default is the name of the source.
    pub name: Option<String>,
    /// It applies to the name of a map other than the source.
    pub if_name_taken: IfNameTaken,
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
    let name = options.name.as_ref().unwrap_or(&source.header.name);
    let is_same_map = MapName::new(name.trim()) == MapName::new(&source.header.name);
    let draft = NewDraft {
        name: name.clone(),
        if_name_taken: if is_same_map {
            IfNameTaken::NewVersion
        } else {
            options.if_name_taken
        },
        warnings: Vec::new(),
        change_summary: options.change_summary.clone(),
        elements,
    };
    open_draft(unit, draft, Some(source_id)).await
}

pub(super) async fn open_draft(
    unit: UnitOfWork,
    draft: NewDraft,
    derived_from: Option<MapVersionId>,
) -> Result<Versioned<MapHeader>> {
    let id = new_id();
    let mut faults = Faults::default();
    let name = faults.check_name("/name", &draft.name);
    let version = next_version_number(&unit.log, &name).await?;
    faults.require_none()?;

    let mut warnings = draft.warnings;
    if version > 1 {
        warnings.extend(judge_taken_name(&name, version, draft.if_name_taken)?);
    }

    let created = Event::MapCreated(NewMap {
        map_version_id: id,
        name,
        version,
        change_summary: draft.change_summary,
        derived_from,
        warnings,
    });
    unit.create::<MapVersion>(&id, created).await?;
    let map = unit.execute(&id, Command::Add(draft.elements)).await?;
    Ok(header_of(map))
}

/// Returns the warning that is called for, if any.
fn judge_taken_name(name: &str, version: u32, if_name_taken: IfNameTaken) -> Result<Vec<Fault>> {
    let mut warnings = Faults::default();
    match if_name_taken {
        IfNameTaken::NewVersion => {}
        IfNameTaken::Warn => {
            let detail = format!(
                "A map named \"{name}\" exists, so this draft is its version {version}. Give \
                 another name to make a map of its own."
            );
            warnings.add("/name", "new_version", detail);
        }
        IfNameTaken::Refuse => {
            let detail = format!("a map named \"{name}\" exists");
            return Err(Refusal::conflict("name_taken", detail).into());
        }
    }
    Ok(warnings.into_list())
}

/// Each version claims its number, so of two drafts that are given the same one, only the first
/// commits.
async fn next_version_number(log: &Log, map_name: &str) -> Result<u32> {
    let key_prefix = Claim::MapVersion(map_name.into(), None).key();
    let versions = log.claim_owners(&key_prefix).await?;
    Ok(versions.len() as u32 + 1)
}
