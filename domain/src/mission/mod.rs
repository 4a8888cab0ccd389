//! A mission: a name, and numbered versions of its steps. A version never changes once it is
//! published.
//!
//! This file leads each command to its rule in `rules`, and applies the events. Beside the
//! aggregate:
//!
//! - `written` has the steps of a version, with open parts from `template` that `parameter`s fill.
//!   `step_input` and `payload` read them from what people write.
//! - A step may call another mission. A `library` holds all that a version reaches, and `review`
//!   checks a draft against it, through `nesting` and `typing`.
//! - [`crate::program`] turns a version and its arguments into `plan`s of plain `step`s.
//! - `fit` checks a plan against a robot, and `moves` tells where it drives. `dry_run` follows a
//!   robot through a whole program, by `prediction`, `estimator` and `drive_time`.
//! - `diff` compares two versions. `bundle` and `unpack` carry missions from one site to another.

mod bundle;
mod condition;
mod diff;
mod drive_time;
mod dry_run;
mod estimator;
mod events;
mod fit;
mod frame;
mod library;
mod moves;
pub(crate) mod nesting;
mod outline;
pub(crate) mod parameter;
pub(crate) mod payload;
pub(crate) mod plan;
mod prediction;
mod review;
mod rules;
mod state;
mod step;
mod step_input;
mod step_schema;
pub(crate) mod template;
#[cfg(test)]
pub(crate) mod tests;
mod typing;
mod unpack;
mod written;

pub use bundle::{Bundle, BundledMission, BundledVersion};
pub use condition::{Circumstances, Comparison, Condition, Operand, RobotValue};
pub use diff::{Diff, diff};
pub use dry_run::{DryRun, Trial};
pub use events::{Command, Event, Imported};
pub use frame::{Frame, Offset};
pub use library::{Library, MAX_DEPTH};
pub use moves::PlannedMove;
pub use outline::{ListedStep, Outline};
pub use parameter::{Arguments, Parameter, ParameterType, STATION, check_parameters};
pub use plan::{FlatStep, Plan};
pub use review::Review;
pub use state::{Derived, Details, Mission, MissionStatus, Version, VersionStatus};
pub use step::{
    Action, Cam, Expected, ExpectedPose, Move, Pin, Step, Target, Tolerance, Verification, Wait,
};
pub(crate) use step::{MAX_STEPS, free_step_id};
pub use step_input::{StepInput, read_steps};
pub use template::Template;
pub use written::{
    Call, CustomAction, If, Repeat, SignalWait, StepBody, Try, WrittenStep, all_steps,
};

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
                parameters,
                steps,
                taught_in,
            } => {
                let mut first = Version::draft(version_id, 1, steps, stamp);
                first.parameters = parameters;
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
            Command::SetDraft {
                id,
                parameters,
                steps,
            } => rules::set_draft(self, id, parameters, steps),
            Command::AddTaught {
                id,
                steps,
                session,
                is_relative,
            } => rules::add_taught(self, id, steps, session, is_relative),
            Command::OpenDraft { id, from } => rules::open_draft(self, id, from),
            Command::DiscardDraft => rules::discard_draft(self),
            Command::Publish {
                steps,
                derived,
                taught_on,
                warnings,
            } => rules::publish(self, steps, derived, taught_on, warnings),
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
            Event::DraftEdited {
                parameters,
                steps,
                taught_in,
            } => {
                if let Some(draft) = self.versions.values_mut().next_back() {
                    draft.steps = steps;
                    draft.parameters = parameters;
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
                warnings,
            } => {
                if let Some(draft) = self.versions.get_mut(&version) {
                    draft.steps = steps;
                    draft.derived = Some(derived);
                    draft.taught_on = taught_on;
                    draft.warnings = warnings;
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
