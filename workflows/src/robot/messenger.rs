//! The one way to send a robot a command and wait for its answer.
//!
//! A command is stored with the request's unit of work, and an outbox sends it once that has
//! committed. The answer is read from the log, so any node can wait for it, also after a restart.

use std::sync::Arc;

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, IdSource, Refusal, RefusalKind, RobotId,
    control::{Message, SendContext},
    robot::{Command, Mode, Reading, Report, Robot, RobotCommand},
    vehicle_order::ActionStatus,
};
use retrace_eventlog::{FACTS, Fact, FactFilter, Log, now};
use retrace_projections::Views;
use retrace_robot_link::{Link, adapter_for};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use utoipa::ToSchema;

use crate::{
    Result,
    command::{ControlRules, UnitOfWork},
    to_duration,
};

/// The most replies to one message that are looked at.
const MAX_REPLIES: usize = 100;
/// NATS stamps a reply by its own clock, which may be this far behind ours.
const CLOCK_TOLERANCE: TimeDelta = TimeDelta::seconds(1);

/// `status` is always `ACK`: a refusal is a 502.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandAck {
    pub robot_id: RobotId,
    pub correlation_id: String,
    pub status: String,
    pub reason: Option<String>,
    pub timestamp: DateTime,
}

impl CommandAck {
    pub(crate) fn new(robot_id: RobotId, correlation_id: String, timestamp: DateTime) -> Self {
        Self {
            robot_id,
            correlation_id,
            status: "ACK".into(),
            reason: None,
            timestamp,
        }
    }
}

/// A command that is stored, and on its way. Receipts store it under these field names.
#[derive(Serialize, Deserialize)]
pub(crate) struct SentCommand {
    pub(crate) robot_id: RobotId,
    pub(crate) message_id: String,
    /// Of the request that sent it.
    pub(crate) correlation_id: String,
    pub(crate) at: DateTime,
    /// The answer is the robot's state, not an ack.
    pub(crate) wants_state: bool,
    /// The robot sends no acks, and lists the command in its later states.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_answered_in_state: bool,
}

impl SentCommand {
    /// For a message that is sent now, and is answered by an ack.
    pub(crate) fn new(robot: &Robot, message: &Message, correlation_id: String) -> Self {
        Self {
            robot_id: message.robot_id.clone(),
            message_id: message.message_id.clone(),
            correlation_id,
            at: now(),
            wants_state: false,
            is_answered_in_state: robot.vehicle().is_some(),
        }
    }
}

impl SentCommand {
    fn possible_replies(&self) -> FactFilter {
        let from_robots = FactFilter {
            outgoing: Some(false),
            ..FactFilter::default()
        };
        if !self.is_answered_in_state {
            return FactFilter {
                correlation_ids: vec![self.message_id.clone()],
                ..from_robots
            };
        }
        FactFilter {
            robots: Some(vec![self.robot_id.to_string()]),
            after_time: Some((self.at - CLOCK_TOLERANCE, 0)),
            ..from_robots
        }
    }

    /// A state that lists the command counts as its ack, or as the state that it asked for.
    fn interpret(&self, report: Report) -> Option<Report> {
        if !self.is_answered_in_state {
            return Some(report);
        }
        let Report::State(reading) = &report else {
            return None;
        };
        let action = reading.order.as_ref()?.action(&self.message_id)?;
        let refusal = match action.status {
            ActionStatus::Waiting => return None,
            _ if self.wants_state => return Some(report),
            ActionStatus::Running | ActionStatus::Finished => None,
            ActionStatus::Failed => Some(action.cause.clone().unwrap_or("no reason given".into())),
        };
        Some(Report::Ack {
            command_id: self.message_id.clone(),
            refusal,
        })
    }
}

/// A robot's answer to a command that it did not refuse.
pub(crate) struct Answer {
    received_at: DateTime,
    /// Present if the command asked for the robot's state.
    pub(crate) state: Option<Reading>,
}

pub(crate) struct Messenger {
    pub(crate) log: Log,
    pub(crate) views: Views,
    pub(crate) link: Link,
    pub(crate) rules: Arc<ControlRules>,
}

impl Messenger {
    /// Checks a command against the robot, and adds it to the unit for sending.
    pub(crate) async fn send(
        &self,
        unit: &UnitOfWork,
        robot: &Robot,
        command: &RobotCommand,
        expires_at: Option<DateTime>,
    ) -> Result<SentCommand> {
        robot.require_in_fleet()?;
        if robot.identity.is_none() {
            robot.require_online()?;
        }
        let requested_at = unit.requested_at();
        let message = self.encode(robot, command, requested_at, expires_at)?;
        self.require_permitted(robot, command).await?;
        self.link.require_connected()?;

        // A stop wins over motion that was asked for before it, even a stop that commits during
        // this attempt.
        if command.is_manual_motion() {
            robot.require_no_stop_since(requested_at, expires_at)?;
            unit.rely_on::<Robot>(&robot.robot_id).await?;
        }
        if is_pause(command) {
            let stop = Command::Stop { expires_at: None };
            unit.execute::<Robot>(&robot.robot_id, stop).await?;
        }

        let mut sent = SentCommand::new(robot, &message, unit.correlation_id());
        sent.wants_state = matches!(command, RobotCommand::RequestSnapshot);
        unit.send(message);
        Ok(sent)
    }

    /// The message for a command that always takes exactly one. Its time to live counts from when
    /// it was asked for.
    pub(crate) fn encode(
        &self,
        robot: &Robot,
        command: &RobotCommand,
        requested_at: DateTime,
        expires_at: Option<DateTime>,
    ) -> Result<Message> {
        let mut lifetime = self.rules.ack_timeout();
        if let Some(expires_at) = expires_at {
            lifetime = lifetime.min(expires_at - requested_at);
        }
        if requested_at + lifetime <= now() {
            let detail = "the command has expired, and was not sent";
            return Err(Refusal::conflict("command_expired", detail).into());
        }

        let mut ids = IdSource::new(rand::random());
        let mut context = SendContext {
            robot,
            now: requested_at,
            lifetime,
            repeats: None,
            ids: &mut ids,
        };
        let mut messages = adapter_for(robot).encode(command, &mut context)?;
        let Some(message) = messages.pop() else {
            return Err(Refusal::unsupported("such command").into());
        };

        self.rules.current_settings().require_sendable(&message)?;
        Ok(message)
    }

    pub(crate) async fn wait_for_ack(&self, sent: SentCommand) -> Result<CommandAck> {
        let answer = self.wait_for_answer(&sent).await?;
        Ok(CommandAck::new(
            sent.robot_id,
            sent.correlation_id,
            answer.received_at,
        ))
    }

    /// Fails if the robot refuses the command, if a stop overtakes it, or if no answer comes in
    /// time.
    pub(crate) async fn wait_for_answer(&self, sent: &SentCommand) -> Result<Answer> {
        let replies_to_it = sent.possible_replies();
        let mut new_facts = self.log.subscribe(&[FACTS]);
        let deadline = sent.at + self.rules.ack_timeout();

        loop {
            let replies = self.log.facts(&replies_to_it, MAX_REPLIES).await?;
            if let Some(answer) = find_answer(sent, replies)? {
                return Ok(answer);
            }
            if self.link.was_voided_by_stop(&sent.message_id).await {
                return Err(Refusal::overtaken_by_stop().into());
            }
            if now() >= deadline {
                let detail = "the robot did not answer in time; it may still have acted";
                return Err(robot_silent(detail).into());
            }

            // When the time runs out, the next round takes a last look.
            let time_left = to_duration(deadline - now());
            let _ = timeout(time_left, new_facts.wait()).await;
        }
    }

    /// Only a relative move is checked against where the robot's axes now stand.
    async fn require_permitted(&self, robot: &Robot, command: &RobotCommand) -> Result<()> {
        let is_relative = matches!(command, RobotCommand::Actuate { relative: true, .. });
        let state = if is_relative {
            self.views.state(robot, None).await?.reading()
        } else {
            Reading::default()
        };
        robot.permit(command, &state)?;
        Ok(())
    }
}

/// A pause counts as a stop.
fn is_pause(command: &RobotCommand) -> bool {
    matches!(
        command,
        RobotCommand::SetMode {
            mode: Mode::Paused,
            ..
        }
    )
}

/// The first ack decides, unless the command asked for the state. Then any refusal does, or else
/// the first state.
fn find_answer(sent: &SentCommand, replies: Vec<Fact>) -> Result<Option<Answer>, Refusal> {
    let mut first_state = None;
    for reply in replies {
        if !reply.takes_effect() || reply.robot_id != sent.robot_id.as_str() {
            continue;
        }
        let report = retrace_robot_link::read(&reply.subject, &reply.body);
        let Some(report) = report.and_then(|report| sent.interpret(report)) else {
            continue;
        };

        if let Report::Ack { refusal, .. } = report {
            if let Some(reason) = refusal {
                return Err(robot_refused(reason));
            }
            if !sent.wants_state {
                return Ok(Some(Answer {
                    received_at: reply.received_at,
                    state: None,
                }));
            }
        } else if let Report::State(reading) = report
            && sent.wants_state
            && first_state.is_none()
        {
            first_state = Some(Answer {
                received_at: reply.received_at,
                state: Some(reading),
            });
        }
    }
    Ok(first_state)
}

pub(crate) fn robot_refused(reason: String) -> Refusal {
    Refusal::new(RefusalKind::RobotRefused, "robot_refused", reason)
}

pub(crate) fn robot_silent(detail: &str) -> Refusal {
    Refusal::new(RefusalKind::RobotSilent, "robot_no_response", detail)
}
