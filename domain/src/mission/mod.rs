//! A mission: a name, and numbered versions of its steps. A version never changes once it is
//! published.
//!
//! This file leads each command to its rule in `rules`, and applies the events. Beside the
//! aggregate:
//!
//! - `step` has the types of steps, and `step_input` reads them from what people write.
//! - A step may call another mission. A `library` holds all that a version reaches, `review` checks
//!   a draft against it, and `nesting` and `plan` flatten a version into one list of steps.
//! - `fit` checks a plan against a robot, `dry_run` times it, and `moves` tells where it drives.
//! - `diff` compares two versions. `bundle` and `unpack` carry missions from one site to another.

mod bundle;
mod diff;
mod dry_run;
mod events;
mod fit;
mod library;
mod moves;
mod nesting;
mod plan;
mod review;
mod rules;
mod state;
mod step;
mod step_input;
mod step_schema;
#[cfg(test)]
mod tests;
mod unpack;

pub use bundle::{Bundle, BundledMission, BundledVersion};
pub use diff::{Diff, diff};
pub use dry_run::DryRun;
pub use events::{Command, Event, Imported};
pub use library::{Library, MAX_DEPTH};
pub use moves::PlannedMove;
pub use plan::{FlatStep, Plan};
pub use state::{Derived, Details, Mission, MissionStatus, Version, VersionStatus};
pub use step::{
    Action, Cam, Expected, ExpectedPose, Move, Pin, Step, Target, Tolerance, Verification, Wait,
};
pub(crate) use step::{MAX_STEPS, free_step_id};
pub use step_input::{StepInput, read_steps};

use crate::{Claim, DateTime, Entity, MissionId, Refusal, Stamp};

impl Entity for Mission {
    const TYPE: &'static str = "Mission";
    type Id = MissionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        match event {
            Event::MissionCreated {
                mission_id,
                details,
                version_id,
                steps,
                taught_in,
            } => {
                let mut first = Version::draft(version_id, 1, steps, stamp);
                first.taught_in = taught_in;

                let mut mission = Self::without_versions(mission_id, details, stamp);
                mission.versions.insert(first.version, first);
                Some(mission)
            }
            Event::MissionImported {
                mission_id,
                details,
                version,
            } => {
                let mut mission = Self::without_versions(mission_id, details, stamp);
                mission.add_imported(version, stamp);
                Some(mission)
            }
            Event::MissionDescribed(_)
            | Event::DraftOpened { .. }
            | Event::DraftEdited { .. }
            | Event::DraftDiscarded { .. }
            | Event::VersionPublished { .. }
            | Event::VersionImported(_)
            | Event::MissionArchived {}
            | Event::MissionRestored {} => None,
        }
    }

    fn decide(&self, command: Command, _now: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Describe(details) => rules::describe(self, details),
            Command::SetDraft { id, steps } => rules::set_draft(self, id, steps),
            Command::AddTaught { id, steps, session } => {
                rules::add_taught(self, id, steps, session)
            }
            Command::OpenDraft { id, from } => rules::open_draft(self, id, from),
            Command::DiscardDraft => rules::discard_draft(self),
            Command::Publish {
                steps,
                derived,
                taught_on,
            } => rules::publish(self, steps, derived, taught_on),
            Command::Import(imported) => rules::import(self, imported),
            Command::Archive => Ok(rules::archive(self)),
            Command::Restore => Ok(rules::restore(self)),
        }
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.updated_at = stamp.at;
        match event {
            Event::MissionCreated { .. } | Event::MissionImported { .. } => {}
            Event::MissionDescribed(details) => self.details = details,
            Event::DraftOpened {
                version_id,
                version,
                from,
            } => {
                let source = self.versions.get(&from).unwrap_or(self.newest());
                let draft = source.copy_as_draft(version_id, version, stamp);
                self.versions.insert(version, draft);
            }
            Event::DraftEdited { steps, taught_in } => {
                if let Some(draft) = self.versions.values_mut().next_back() {
                    draft.steps = steps;
                    draft.taught_in = taught_in.or(draft.taught_in);
                }
            }
            Event::DraftDiscarded { version } => {
                self.versions.remove(&version);
            }
            Event::VersionPublished {
                version,
                steps,
                derived,
                taught_on,
            } => {
                if let Some(draft) = self.versions.get_mut(&version) {
                    draft.steps = steps;
                    draft.derived = Some(derived);
                    draft.taught_on = taught_on;
                    draft.published_at = Some(stamp.at);
                }
                self.update_version_statuses();
            }
            Event::VersionImported(imported) => self.add_imported(imported, stamp),
            Event::MissionArchived {} => self.archived_at = Some(stamp.at),
            Event::MissionRestored {} => self.archived_at = None,
        }
    }

    fn id(&self) -> MissionId {
        self.mission_id
    }

    fn claims(&self) -> Vec<Claim> {
        vec![Claim::MissionName(self.details.name.clone())]
    }
}
