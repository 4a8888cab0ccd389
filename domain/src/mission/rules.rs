//! What follows from each command to a mission.
//!
//! An archived mission can't be edited. It can only be restored, or take an imported version.

use std::{collections::HashSet, sync::Arc};

use super::{
    Derived, Details, Event, Imported, MAX_STEPS, Mission, Parameter, ParameterType, STATION,
    WrittenStep, all_steps, free_step_id,
};
use crate::{Fault, Faults, MissionVersionId, Refusal, TeachSessionId};

pub(super) fn describe(mission: &Mission, details: Details) -> Result<Vec<Event>, Refusal> {
    mission.require_active()?;

    let mut faults = Faults::default();
    let details = details.checked(&mut faults);
    faults.require_none()?;

    if details == mission.details {
        return Ok(Vec::new());
    }
    Ok(vec![Event::MissionDescribed(details)])
}

pub(super) fn set_draft(
    mission: &Mission,
    version_id: MissionVersionId,
    parameters: Option<Vec<Parameter>>,
    steps: Vec<WrittenStep>,
) -> Result<Vec<Event>, Refusal> {
    mission.require_active()?;
    let edit = Event::DraftEdited {
        parameters: parameters.unwrap_or_else(|| mission.newest().parameters.clone()),
        steps: steps.into(),
        taught_in: None,
    };
    Ok(edit_draft(mission, version_id, edit))
}

/// The taught steps get new ids, because theirs may be in use in the mission.
pub(super) fn add_taught(
    mission: &Mission,
    version_id: MissionVersionId,
    taught_steps: Vec<WrittenStep>,
    session: TeachSessionId,
    is_relative: bool,
) -> Result<Vec<Event>, Refusal> {
    mission.require_active()?;
    let newest = mission.newest();

    let mut steps = newest.steps.to_vec();
    let found = all_steps(&newest.steps).into_iter();
    let mut taken_ids: HashSet<String> = found.map(|found| found.step.step_id.clone()).collect();
    for mut step in taught_steps {
        step.step_id = free_step_id(&mut taken_ids, steps.len() + 1);
        steps.push(step);
    }

    let mut faults = Faults::default();
    faults.check_length("/steps", taken_ids.len(), MAX_STEPS);

    let mut parameters = newest.parameters.clone();
    match newest.parameter(STATION) {
        None if is_relative => parameters.push(Parameter::station()),
        Some(station) if is_relative && station.r#type != ParameterType::Point => {
            let detail = format!("the mission's `{STATION}` is a {}", station.r#type);
            faults.add("/relativeTo", "wrong_type", detail);
        }
        Some(_) | None => {}
    }

    let edit = Event::DraftEdited {
        parameters,
        steps: steps.into(),
        taught_in: Some(session),
    };
    faults.into_result(edit_draft(mission, version_id, edit))
}

/// If there is no draft to edit, it opens one with `version_id` first.
fn edit_draft(mission: &Mission, version_id: MissionVersionId, edit: Event) -> Vec<Event> {
    if mission.draft().is_some() {
        return vec![edit];
    }
    let newest = mission.newest().version;
    let opened = Event::DraftOpened {
        version_id,
        version: newest + 1,
        from: newest,
    };
    vec![opened, edit]
}

pub(super) fn open_draft(
    mission: &Mission,
    version_id: MissionVersionId,
    from: Option<u32>,
) -> Result<Vec<Event>, Refusal> {
    mission.require_active()?;
    if mission.draft().is_some() {
        let detail = "the mission already has a draft";
        return Err(Refusal::conflict("draft_open", detail));
    }

    let newest = mission.newest().version;
    let source = mission.version(from.unwrap_or(newest))?;
    Ok(vec![Event::DraftOpened {
        version_id,
        version: newest + 1,
        from: source.version,
    }])
}

pub(super) fn discard_draft(mission: &Mission) -> Result<Vec<Event>, Refusal> {
    let version = mission.require_draft()?.version;
    if mission.published().is_none() {
        let detail = "the draft is the mission's only version; archive the mission instead";
        return Err(Refusal::conflict("only_version", detail));
    }
    Ok(vec![Event::DraftDiscarded { version }])
}

pub(super) fn publish(
    mission: &Mission,
    steps: Arc<[WrittenStep]>,
    derived: Derived,
    taught_on: Option<String>,
    warnings: Vec<Fault>,
) -> Result<Vec<Event>, Refusal> {
    let version = mission.require_draft()?.version;
    Ok(vec![Event::VersionPublished {
        version,
        steps,
        derived,
        taught_on,
        warnings,
    }])
}

/// Importing a version that is already here changes nothing.
pub(super) fn import(mission: &Mission, imported: Imported) -> Result<Vec<Event>, Refusal> {
    if let Some(detail) = version_clash(mission, &imported) {
        return Err(Refusal::conflict("version_clash", detail));
    }
    if mission.versions.contains_key(&imported.version) {
        return Ok(Vec::new());
    }
    Ok(vec![Event::VersionImported(imported)])
}

/// Says why an imported version can't stand beside the mission's own, if it can't.
pub(super) fn version_clash(mission: &Mission, imported: &Imported) -> Option<String> {
    let name = &mission.details.name;
    let number = imported.version;

    if let Some(own) = mission.versions.get(&number)
        && own.is_released()
    {
        if *own.steps == *imported.steps && own.parameters == imported.parameters {
            return None;
        }
        return Some(format!("\"{name}\" v{number} exists here with other steps"));
    }

    // A draft must remain the last version.
    let draft = mission.draft()?.version;
    if draft > number {
        return None;
    }
    Some(format!("\"{name}\" has v{draft} open as a draft here"))
}

pub(super) fn archive(mission: &Mission) -> Vec<Event> {
    match mission.archived_at {
        Some(_) => Vec::new(),
        None => vec![Event::MissionArchived {}],
    }
}

pub(super) fn restore(mission: &Mission) -> Vec<Event> {
    match mission.archived_at {
        Some(_) => vec![Event::MissionRestored {}],
        None => Vec::new(),
    }
}
