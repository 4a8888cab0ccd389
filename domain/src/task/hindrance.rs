//! The causes that the backend finds when a task that a robot has stands still. A robot may give others of its own.

use crate::Reason;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Hindrance {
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
    /// There is no way, and none will come by itself.
    TrafficBlocked,
    /// The robot may go on, does not, and gives no reason.
    NoProgress,
}

impl Hindrance {
    pub fn because(self, message: impl Into<String>) -> Reason {
        Reason::new(&self.to_string(), message)
    }
}
