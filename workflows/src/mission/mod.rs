//! Missions: creating them, editing their drafts, and archiving them. The other use cases have a
//! file each.

mod bundle;
mod dry_run;
mod library;
mod plan_cache;
mod review;
mod usage;

use std::sync::Arc;

use retrace_domain::{
    Faults, MissionId,
    mission::{
        Command, Details, Event, Mission, Parameter, Pin, Plan, Version, check_parameters,
        read_steps,
    },
    program::{LoadedProgram, Recipe},
};
use retrace_eventlog::Log;
use retrace_projections::Views;
use serde_json::Value;

use crate::{Context, Result, Versioned, command::UnitOfWork, map::GraphCache, new_id};

pub use bundle::ImportReport;
pub use dry_run::DryRunRequest;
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
    pub(crate) graphs: Arc<GraphCache>,
}

impl Missions {
    /// The flat steps of a published version.
    pub async fn plan(&self, pin: Pin) -> Result<Plan> {
        let unit = UnitOfWork::unscoped(&self.log);
        self.plans.plan(&unit, pin).await
    }

    pub async fn program(&self, recipe: &Arc<Recipe>) -> Result<Arc<LoadedProgram>> {
        let unit = UnitOfWork::unscoped(&self.log);
        self.plans.program(&unit, recipe).await
    }

    /// The steps come as JSON, so that one refusal can name all that is wrong with them and with
    /// the details.
    pub async fn create(
        &self,
        context: &Context,
        details: Details,
        parameters: Vec<Parameter>,
        steps: Vec<Value>,
    ) -> Result<Versioned<Mission>> {
        let mut faults = Faults::default();
        let details = details.checked(&mut faults);
        check_parameters(&parameters, &mut faults);
        let steps = read_steps(steps, &mut faults);
        faults.require_none()?;

        let mission_id = new_id();
        let created = &Event::MissionCreated {
            mission_id,
            details,
            version_id: new_id(),
            parameters,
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

    /// Sets the draft's steps, and opens the next version if there is no draft. With no
    /// `parameters`, it keeps those that it has.
    pub async fn set_draft(
        &self,
        context: &Context,
        id: MissionId,
        parameters: Option<Vec<Parameter>>,
        steps: Vec<Value>,
    ) -> Result<Versioned<Mission>> {
        let mut faults = Faults::default();
        check_parameters(parameters.as_deref().unwrap_or_default(), &mut faults);
        let steps = read_steps(steps, &mut faults);
        faults.require_none()?;

        let set_draft = || Command::SetDraft {
            id: new_id(),
            parameters: parameters.clone(),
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
