//! What follows from each command to a mission.
//!
//! An archived mission can't be edited. It can only be restored, or take an imported version.

use std::{collections::HashSet, sync::Arc};

use super::{Derived, Details, Event, Imported, MAX_STEPS, Mission, Step, free_step_id};
use crate::{Faults, MissionVersionId, Refusal, TeachSessionId};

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
    steps: Vec<Step>,
) -> Result<Vec<Event>, Refusal> {
    mission.require_active()?;
    Ok(edit_draft(mission, version_id, steps, None))
}

/// The taught steps get new ids, because theirs may be in use in the mission.
pub(super) fn add_taught(
    mission: &Mission,
    version_id: MissionVersionId,
    taught_steps: Vec<Step>,
    session: TeachSessionId,
) -> Result<Vec<Event>, Refusal> {
    mission.require_active()?;

    let mut steps = mission.newest().steps.to_vec();
    let mut taken_ids: HashSet<String> = steps.iter().map(|step| step.step_id.clone()).collect();
    for mut step in taught_steps {
        step.step_id = free_step_id(&mut taken_ids, steps.len() + 1);
        steps.push(step);
    }

    let mut faults = Faults::default();
    faults.check_length("/steps", steps.len(), MAX_STEPS);
    faults.require_none()?;

    Ok(edit_draft(mission, version_id, steps, Some(session)))
}

/// Replaces the draft's steps. If there is no draft, it opens one with `version_id` first.
fn edit_draft(
    mission: &Mission,
    version_id: MissionVersionId,
    steps: Vec<Step>,
    taught_in: Option<TeachSessionId>,
) -> Vec<Event> {
    let mut events = Vec::new();
    if mission.draft().is_none() {
        let newest = mission.newest().version;
        events.push(Event::DraftOpened {
            version_id,
            version: newest + 1,
            from: newest,
        });
    }
    events.push(Event::DraftEdited {
        steps: steps.into(),
        taught_in,
    });
    events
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
    steps: Arc<[Step]>,
    derived: Derived,
    taught_on: Option<String>,
) -> Result<Vec<Event>, Refusal> {
    let version = mission.require_draft()?.version;
    Ok(vec![Event::VersionPublished {
        version,
        steps,
        derived,
        taught_on,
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
        if *own.steps == *imported.steps {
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
