//! What a robot has to tell the backend, in no dialect.

use crate::{command::CommandResult, safety::Alarm, task::Outcome};

/// Most notices only name their topic. The dialect reads the details from the robot's state.
pub(crate) enum Notice {
    Identity,
    Settings,
    StatusChanged,
    /// The periodic report of a status that has not changed.
    Heartbeat,
    Telemetry,
    /// Where the actuators are, and how a replay stands.
    Positions,
    /// The same as `Positions`, in answer to a request.
    Snapshot {
        correlation_id: String,
    },
    Alarm(Alarm),
    Ack {
        command_id: String,
        kind: AckKind,
        result: CommandResult,
    },
    /// How the run stands, if there is one.
    Progress,
    TaskEnded {
        task_id: String,
        outcome: Outcome,
    },
    RouteWanted,
}

/// What an ack answers. `v1` has a subject for each.
#[derive(Clone, Copy)]
pub(crate) enum AckKind {
    Command,
    Settings,
}
