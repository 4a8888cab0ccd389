//! The groups that a client can join, and the hub methods by which it does.

use retrace_domain::{ReplaySessionId, RobotId, TeachSessionId};
use serde_json::Value;

use crate::http::{Problem, Result};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Group {
    Fleet,
    Missions,
    Robot(RobotId),
    Teach(TeachSessionId),
    Replay(ReplaySessionId),
}

pub(super) enum HubMethod {
    Join(Group),
    Leave(Group),
    /// Its answer shows a client that the link is alive, sooner than a timeout would.
    Ping,
}

impl HubMethod {
    /// Reads a call such as `JoinRobot("r1")` or `LeaveFleet()`, in any letter case.
    pub(super) fn read(name: &str, arguments: &[Value]) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let id = id_argument(arguments);
        if let Some(kind) = name.strip_prefix("join") {
            Ok(Self::Join(Group::read(kind, id)?))
        } else if let Some(kind) = name.strip_prefix("leave") {
            Ok(Self::Leave(Group::read(kind, id)?))
        } else if name == "ping" {
            Ok(Self::Ping)
        } else {
            Err(no_such_method())
        }
    }
}

/// The first argument, or an empty text if there is none.
pub(super) fn id_argument(arguments: &[Value]) -> &str {
    let first = arguments.first().and_then(Value::as_str);
    first.unwrap_or_default()
}

impl Group {
    fn read(kind: &str, id: &str) -> Result<Self> {
        let group = match kind {
            "fleet" => Some(Self::Fleet),
            "missions" => Some(Self::Missions),
            "robot" => id.parse().ok().map(Self::Robot),
            "teachsession" => id.parse().ok().map(Self::Teach),
            "replay" => id.parse().ok().map(Self::Replay),
            _ => return Err(no_such_method()),
        };
        group.ok_or_else(|| Problem::malformed("the argument must be an id"))
    }
}

fn no_such_method() -> Problem {
    Problem::malformed("there is no such method")
}
