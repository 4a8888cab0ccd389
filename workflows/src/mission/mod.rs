//! Missions: creating them, editing their drafts, and archiving them. The other use cases have a
//! file each.

mod bundle;
mod library;
mod plan_cache;
mod review;
mod usage;

use std::sync::Arc;

use retrace_domain::{
    Faults, MissionId,
    mission::{Command, Details, Event, Mission, Pin, Plan, Version, read_steps},
};
use retrace_eventlog::Log;
use retrace_projections::Views;
use serde_json::Value;

use crate::{Context, Result, Versioned, command::UnitOfWork, new_id};

pub use bundle::ImportReport;
pub(crate) use library::load_library;
pub(crate) use plan_cache::PlanCache;
pub use usage::Usage;

/// Changes to a mission's details. `None` leaves a field as it is, and `Some(None)` clears it.
#[derive(Clone)]
pub struct MissionUpdate {
    pub name: Option<String>,
    pub description: Option<Option<String>>,
    pub metadata: Option<Option<Value>>,
}

impl MissionUpdate {
    fn applied_to(self, old: Details) -> Details {
        Details {
            name: self.name.unwrap_or(old.name),
            description: self.description.unwrap_or(old.description),
            metadata: self.metadata.unwrap_or(old.metadata),
        }
    }
}

#[derive(Clone)]
pub struct Missions {
    pub(crate) log: Log,
    pub(crate) views: Views,
    pub(crate) plans: Arc<PlanCache>,
}

impl Missions {
    /// The flat steps of a published version.
    pub async fn plan(&self, pin: Pin) -> Result<Plan> {
        let unit = UnitOfWork::unscoped(&self.log);
        self.plans.get(&unit, pin).await
    }

    /// The steps come as JSON, so that one refusal can name all that is wrong with them and with
    /// the details.
    pub async fn create(
        &self,
        context: &Context,
        details: Details,
        steps: Vec<Value>,
    ) -> Result<Versioned<Mission>> {
        let mut faults = Faults::default();
        let details = details.checked(&mut faults);
        let steps = read_steps(steps, &mut faults);
        faults.require_none()?;

        let mission_id = new_id();
        let created = &Event::MissionCreated {
            mission_id,
            details,
            version_id: new_id(),
            steps: steps.into(),
            taught_in: None,
        };
        context
            .run(&self.log, |unit| async move {
                unit.create(&mission_id, created.clone()).await
            })
            .await
    }

    pub async fn update(
        &self,
        context: &Context,
        id: MissionId,
        update: &MissionUpdate,
    ) -> Result<Versioned<Mission>> {
        context
            .run(&self.log, |unit| async move {
                let mission = unit.get::<Mission>(&id).await?;
                let details = update.clone().applied_to(mission.details);
                unit.execute(&id, Command::Describe(details)).await
            })
            .await
    }

    /// Sets the draft's steps, and opens the next version if there is no draft.
    pub async fn set_draft(
        &self,
        context: &Context,
        id: MissionId,
        steps: Vec<Value>,
    ) -> Result<Versioned<Mission>> {
        let mut faults = Faults::default();
        let steps = read_steps(steps, &mut faults);
        faults.require_none()?;

        let set_draft = || Command::SetDraft {
            id: new_id(),
            steps: steps.clone(),
        };
        context.execute(&self.log, &id, &set_draft).await
    }

    /// Opens a draft as a copy of the version with the number `from`.
    pub async fn open_draft(
        &self,
        context: &Context,
        id: MissionId,
        from: Option<u32>,
    ) -> Result<Versioned<Mission>> {
        let open_draft = || Command::OpenDraft { id: new_id(), from };
        context.execute(&self.log, &id, &open_draft).await
    }

    pub async fn discard_draft(
        &self,
        context: &Context,
        id: MissionId,
    ) -> Result<Versioned<Mission>> {
        context
            .execute(&self.log, &id, &|| Command::DiscardDraft)
            .await
    }

    pub async fn archive(&self, context: &Context, id: MissionId) -> Result<Versioned<Mission>> {
        context.execute(&self.log, &id, &|| Command::Archive).await
    }

    pub async fn restore(&self, context: &Context, id: MissionId) -> Result<Versioned<Mission>> {
        context.execute(&self.log, &id, &|| Command::Restore).await
    }
}

/// The version that a request means if it names none: the published one, or else the newest.
pub(crate) fn default_version(mission: &Mission) -> &Version {
    mission.published().unwrap_or(mission.newest())
}
