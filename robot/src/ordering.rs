//! Messages reach a robot by different ways, and one may overtake another. Where that matters, the
//! time at which the backend was asked decides, not the time of arrival.

use chrono::{DateTime, TimeDelta, Utc};
use retrace_contracts::mission::TaskAction;

use crate::{
    command::{Command, CommandResult, TeachCommand},
    mode::Mode,
};

/// What is older than the last of its kind by more than this comes from a backend whose clock was
/// set back.
const LONGEST_OVERTAKING: TimeDelta = TimeDelta::minutes(10);
/// A robot with no route gets nowhere, so a clock that was set back must not keep it from one for
/// long.
const LONGEST_ROUTE_OVERTAKING: TimeDelta = TimeDelta::seconds(30);
/// A grant lapses sooner than this anyway.
const LONGEST_GRANT_OVERTAKING: TimeDelta = TimeDelta::seconds(5);

/// Refuses motion that was asked for before a stop, and whatever a newer message has replaced.
pub(crate) struct OrderGuard {
    stop: Newest,
    pause_or_resume: Newest,
    route: Newest,
    grant: Newest,
}

impl OrderGuard {
    pub(crate) fn new() -> Self {
        Self {
            stop: Newest::new(LONGEST_OVERTAKING),
            pause_or_resume: Newest::new(LONGEST_OVERTAKING),
            route: Newest::new(LONGEST_ROUTE_OVERTAKING),
            grant: Newest::new(LONGEST_GRANT_OVERTAKING),
        }
    }

    pub(crate) fn admit(&mut self, command: &Command, sent_at: DateTime<Utc>) -> CommandResult {
        match command {
            // A stop is obeyed in any order.
            Command::Teach(TeachCommand::Halt | TeachCommand::Stop { .. })
            | Command::SetMode {
                mode: Mode::Paused, ..
            } => {
                self.stop.record(sent_at);
                Ok(())
            }

            Command::Teach(
                TeachCommand::Jog(_) | TeachCommand::GoTo(_) | TeachCommand::Replay(_),
            )
            | Command::Actuate { .. } => {
                if self.stop.has_overtaken(sent_at) {
                    return Err("the robot was stopped after this motion was asked for".into());
                }
                Ok(())
            }

            Command::ControlTask { action, .. } => match action {
                TaskAction::Pause | TaskAction::Resume => self.pause_or_resume.admit(sent_at),
                TaskAction::Cancel => Ok(()),
            },
            Command::Route(_) | Command::NoRoute { .. } => self.route.admit(sent_at),
            Command::Grant(_) => self.grant.admit(sent_at),

            Command::Teach(TeachCommand::Start { .. })
            | Command::SetMode { .. }
            | Command::ToggleCam(_)
            | Command::ResetMotorError(_)
            | Command::ApplySettings(_)
            | Command::ResetSettings(_)
            | Command::SetRuntimeMode(_)
            | Command::SetFeatures { .. }
            | Command::AssignTask(_) => Ok(()),
        }
    }
}

/// When the newest message of one kind was sent.
struct Newest {
    sent_at: Option<DateTime<Utc>>,
    longest_overtaking: TimeDelta,
}

impl Newest {
    fn new(longest_overtaking: TimeDelta) -> Self {
        Self {
            sent_at: None,
            longest_overtaking,
        }
    }

    fn has_overtaken(&self, sent_at: DateTime<Utc>) -> bool {
        self.sent_at
            .is_some_and(|newest| sent_at < newest && newest - sent_at < self.longest_overtaking)
    }

    fn record(&mut self, sent_at: DateTime<Utc>) {
        if !self.has_overtaken(sent_at) {
            self.sent_at = Some(sent_at);
        }
    }

    /// Lets a message through unless a newer one has come.
    fn admit(&mut self, sent_at: DateTime<Utc>) -> CommandResult {
        if self.has_overtaken(sent_at) {
            return Err("a newer message has replaced it".into());
        }
        self.sent_at = Some(sent_at);
        Ok(())
    }
}
