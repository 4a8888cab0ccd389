//! Stops the robot of a session, whatever else is down.
//!
//! This is the one command that is sent first and stored after, so that Postgres can't delay it. It
//! is obeyed however late it comes.

use retrace_domain::{
    DateTime, Entity, Refusal, TeachSessionId,
    control::Message,
    robot::{Command, Robot, RobotCommand},
    teach::TeachSession,
};
use retrace_eventlog::{Fact, now};
use retrace_robot_link::fact_of;

use super::Teaching;
use crate::{
    Context, Error, Result,
    command::recall,
    robot::{CommandAck, SentCommand},
};

impl Teaching {
    pub(super) async fn halt(
        &self,
        context: &Context,
        id: TeachSessionId,
        expires_at: Option<DateTime>,
    ) -> Result<CommandAck> {
        let robot = self.recall_robot(context, id).await?;

        let message = self.halt_message(&robot)?;
        let sent = SentCommand::new(&robot, &message, context.correlation_id.clone());
        let fact = Fact {
            request_id: Some(sent.correlation_id.clone()),
            about: Some(id.to_string()),
            ..fact_of(message)
        };
        self.link.send_stop(fact).await?;

        self.void_earlier_motion(context, &sent, expires_at)
            .await
            .map_err(say_that_stop_was_sent)?;
        self.messenger
            .wait_for_ack(sent)
            .await
            .map_err(say_that_stop_was_sent)
    }

    /// The robot that a session holds, from this node's cache if Postgres is slow.
    async fn recall_robot(&self, context: &Context, id: TeachSessionId) -> Result<Robot> {
        let session = recall::<TeachSession>(&self.log, &id).await?;
        let Some(session) = session.filter(|session| context.scope.admits(session)) else {
            return Err(Refusal::not_found(TeachSession::TYPE, id).into());
        };
        if !session.holds_robot() {
            session.require_recording()?;
        }

        let Some(robot) = recall::<Robot>(&self.log, &session.robot_id).await? else {
            return Err(Refusal::not_found(Robot::TYPE, &session.robot_id).into());
        };
        Ok(robot)
    }

    fn halt_message(&self, robot: &Robot) -> Result<Message> {
        self.messenger
            .encode(robot, &RobotCommand::Halt, now(), None)
    }

    /// Records the stop, so that no node takes motion that was asked for before it. What was taken
    /// already, and may still be on its way, is followed by a second stop.
    async fn void_earlier_motion(
        &self,
        context: &Context,
        stop: &SentCommand,
        expires_at: Option<DateTime>,
    ) -> Result<()> {
        let context = context.without_idempotency().without_if_match();
        let record_stop = || Command::Stop { expires_at };
        let robot = context
            .execute::<Robot>(&self.log, &stop.robot_id, &record_stop)
            .await?
            .value;

        // Older motion has expired.
        let since = stop.at - self.rules.ack_timeout();
        let has_motion_in_flight = self
            .link
            .has_motion_in_flight(robot.robot_id.as_str(), since, stop.at)
            .await?;
        if !has_motion_in_flight {
            return Ok(());
        }

        let second_stop = &self.halt_message(&robot)?;
        context
            .run(&self.log, |unit| async move {
                unit.send(second_stop.clone());
                Ok(())
            })
            .await
    }
}

/// An operator must not take an outage for a stop that never left.
fn say_that_stop_was_sent(error: Error) -> Error {
    match error {
        Error::Unavailable { code, .. } => Error::unavailable(
            code,
            "the stop was sent, but its answer can't be read while the database is away",
        ),
        Error::Refused(_) | Error::Broken(_) => error,
    }
}
