//! What the backend can ask of a robot, in no dialect.

use retrace_contracts::{
    mission::{CamSide, GripState, Pose, RuntimeMode, TaskAction},
    v1::{self, ResetType},
};

use crate::{
    grant::Grant,
    mode::Mode,
    motor::{Actuator, Motor},
    route::Route,
    task::Assignment,
};

/// Whether a command was obeyed. The error is the reason that the backend is given for a refusal.
pub(crate) type CommandResult = Result<(), String>;

#[allow(clippy::large_enum_variant)]
pub(crate) enum Command {
    Teach(TeachCommand),
    SetMode {
        mode: Mode,
        session: SessionChange,
    },
    Actuate {
        actuator: Actuator,
        goal: Goal,
    },
    ToggleCam(CamSide),
    ResetMotorError(Motor),

    ApplySettings(v1::Settings),
    ResetSettings(ResetType),
    SetRuntimeMode(RuntimeMode),
    SetFeatures {
        telescope_enabled: bool,
    },

    AssignTask(Assignment),
    ControlTask {
        task_id: String,
        action: TaskAction,
    },
    Route(Route),
    /// The backend has found no route for the current move.
    NoRoute {
        reason: String,
    },
    Grant(Grant),
}

pub(crate) enum TeachCommand {
    Start { session_id: String },
    Stop { session_id: String },
    Jog(Jog),
    GoTo(Pose),
    Halt,
    Replay(v1::Mission),
}

/// What a change of mode does to the teach session. This is how `classic` starts and ends one.
pub(crate) enum SessionChange {
    Keep,
    Start { session_id: String },
    End,
}

/// Where an actuator is to go.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    Target(f64),
    /// A signed distance from where it is, or from where it is already going.
    Delta(f64),
    /// One end of its travel.
    Grip(GripState),
}

/// Moves one axis at a steady speed for a short time.
pub(crate) struct Jog {
    pub(crate) axis: JogAxis,
    /// Signed, and in the unit of the axis's speed limit. For `Turn`, in degrees a second.
    pub(crate) speed: f64,
    pub(crate) seconds: f64,
}

#[derive(Clone, Copy)]
pub(crate) enum JogAxis {
    /// The body, forward or back.
    Move,
    /// The body, on the spot.
    Turn,
    Actuator(Actuator),
}

impl JogAxis {
    pub(crate) fn motor(self) -> Motor {
        match self {
            Self::Move | Self::Turn => Motor::Drive,
            Self::Actuator(actuator) => Motor::Actuator(actuator),
        }
    }
}
