//! Why a task stands still although a robot has it.

use strum::{Display, EnumString};

use crate::Reason;

/// The code of the waiting reason of a task whose robot says that it has paused.
pub const ROBOT_PAUSED: &str = "robot_paused";

/// The causes that the backend finds. A robot may give others of its own.
///
/// Each is stored as the code of the task's waiting reason.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum WaitCause {
    RobotOffline,
    RobotEstopped,
    RobotFaulted,
    RobotInManualMode,
    RobotInPausedMode,
    RobotSafetyStopped,
    RobotNotLocalized,
    DuplicateRobot,
    /// The robot has yet to say that it has the task, or to move after it was held up.
    AwaitingRobot,
    /// The robot has restarted or says that it is idle, and has not mentioned the task since.
    TaskUnconfirmed,
    /// Other robots go first.
    TrafficWait,
    /// A door, a lift or a station is not ready yet.
    DeviceWait,
    /// There is no way, and none will come by itself.
    TrafficBlocked,
    /// The robot may go on, does not, and gives no reason.
    NoProgress,
    /// A run is at a `waitForSignal` step.
    WaitingForSignal,
    /// It may have been done since the backup was made.
    HeldAfterRestore,
}

impl Reason {
    /// Why a task waits that the dispatcher has yet to look at.
    pub fn dispatching() -> Self {
        Self::new("dispatching", "it is about to be given to a robot")
    }
}

impl WaitCause {
    /// The waiting reason with this cause as its code.
    pub fn because(self, message: impl Into<String>) -> Reason {
        Reason::new(&self.to_string(), message)
    }
}
