//! The interface to a robot's dialect. No controller asks which dialect a robot speaks.

use chrono::TimeDelta;

use crate::{
    DateTime, IdSource, Refusal, RobotId,
    robot::{Report, Robot, RobotCommand, Settings},
};

/// Translates between one dialect and the domain.
pub trait Adapter: Sync {
    fn abilities(&self) -> Abilities;

    /// Reads a robot's message of some kind. An error says why it is a dead letter.
    fn decode(&self, kind: &str, body: &[u8]) -> Result<Received, String>;

    /// Most commands make one message. One that the robot has no need of makes none.
    fn encode(
        &self,
        command: &RobotCommand,
        context: &mut SendContext<'_>,
    ) -> Result<Vec<Message>, Refusal>;
}

/// Finds the adapter for a robot.
pub type Adapters = fn(&Robot) -> &'static dyn Adapter;

/// The differences between dialects that the controllers have to allow for.
#[derive(Debug, Clone, Copy)]
pub struct Abilities {
    /// Otherwise it must be sent its routes unasked.
    pub asks_for_routes: bool,
    /// Teach mode is asked for in a message of its own, after the start of a session.
    pub sets_teach_mode_apart: bool,
    /// Otherwise it reports its state all the time.
    pub answers_snapshot_requests: bool,
    pub takes_custom_tasks: bool,
    pub grants: GrantTerm,
    /// How long it may say nothing while all is well.
    pub usual_silence: TimeDelta,
}

/// How long a grant holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GrantTerm {
    /// The robot stops by itself unless its grant is renewed.
    Lapsing,
    /// What was granted stays the robot's until it has passed it. Such a robot takes
    /// [orders](crate::vehicle_order).
    Permanent,
}

/// A robot's message, decoded from its dialect.
#[derive(Debug, Clone)]
pub struct Received {
    /// The robot that the envelope names. Empty if it names none.
    pub robot_id: String,
    /// Empty if the message can't be told from a repeat.
    pub message_id: String,
    pub correlation_id: Option<String>,
    /// When it was made, by the robot's clock.
    pub robot_time: Option<DateTime>,
    pub report: Report,
}

/// To whom and when a command is sent.
pub struct SendContext<'a> {
    pub robot: &'a Robot,
    pub now: DateTime,
    /// How long a motion command may be obeyed.
    pub lifetime: TimeDelta,
    /// The id of the earlier message that this one repeats.
    pub repeats: Option<&'a str>,
    pub ids: &'a mut IdSource,
}

/// The guarantee with which a message is delivered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// At most once, and never after it has expired.
    Motion,
    /// At least once.
    Durable,
}

/// A message for a robot, as it goes over the wire.
#[derive(Debug, Clone)]
pub struct Message {
    pub robot_id: RobotId,
    pub subject: String,
    pub kind: &'static str,
    /// The robot's answer carries it.
    pub message_id: String,
    pub correlation_id: String,
    /// The task or session that it concerns.
    pub about: Option<String>,
    pub delivery: Delivery,
    pub sent_at: DateTime,
    pub expires_at: Option<DateTime>,
    pub body: Vec<u8>,
    /// What the robot has taken on once it acknowledges this.
    pub settings: Option<Settings>,
}
