//! A message from the backend, once a dialect has decoded it.

use chrono::{DateTime, Utc};

use crate::{
    command::{Command, SessionChange, TeachCommand},
    mode::Mode,
    notice::AckKind,
};

pub(super) struct Incoming {
    /// What the ack names, and a repeat is known by. It may be empty.
    pub(super) id: String,
    pub(super) sent_at: Option<DateTime<Utc>>,
    pub(super) expires_at: Option<DateTime<Utc>>,
    /// Tasks, routes and grants get no ack.
    pub(super) ack: Option<AckKind>,
    pub(super) request: Request,
}

impl Incoming {
    pub(super) fn has_expired(&self, now: DateTime<Utc>) -> bool {
        // It is never too late to halt.
        if let Request::Command(Command::Teach(TeachCommand::Halt)) = self.request {
            return false;
        }
        self.expires_at.is_some_and(|expiry| now > expiry)
    }
}

#[allow(clippy::large_enum_variant)]
pub(super) enum Request {
    Command(Command),
    /// The message is well formed, but makes no sense as a command. It is refused.
    Invalid {
        reason: String,
    },
    /// The backend asks where the robot and its actuators are.
    Snapshot {
        correlation_id: String,
    },
}

impl Request {
    pub(super) fn set_mode(name: &str, session: SessionChange) -> Self {
        match Mode::parse(name) {
            Ok(mode) => Self::Command(Command::SetMode { mode, session }),
            Err(reason) => Self::Invalid { reason },
        }
    }
}

impl From<Command> for Request {
    fn from(command: Command) -> Self {
        Self::Command(command)
    }
}

impl From<TeachCommand> for Request {
    fn from(command: TeachCommand) -> Self {
        Self::Command(Command::Teach(command))
    }
}
