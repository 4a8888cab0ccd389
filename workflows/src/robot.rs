//! The registry, manual commands, settings, and the one way to wait for a robot.

use retrace_domain::{
    DateTime, IdSource, Refusal, RefusalKind, RobotId,
    control::{Message, Sending, WorkingSet},
    robot::*,
};
use retrace_eventlog::{FACTS, Fact, FactFilter, now};
use retrace_robot_link::adapter_for;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Context, Fleet, Result, Versioned, duration, unit_of_work::UnitOfWork};

/// `status` is always `ACK`: a refusal is a 502.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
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

/// A command that is stored, and on its way.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Sent {
    pub(crate) robot_id: RobotId,
    pub(crate) message_id: String,
    pub(crate) correlation_id: String,
    pub(crate) at: DateTime,
    /// The answer is the robot's state, not an ack.
    pub(crate) wants_state: bool,
}

impl Sent {
    pub(crate) fn of(message: &Message, correlation_id: String) -> Self {
        Self {
            robot_id: message.robot_id.clone(),
            message_id: message.message_id.clone(),
            correlation_id,
            at: now(),
            wants_state: false,
        }
    }
}

/// What may be changed of a robot at once.
pub struct RobotUpdate<'a> {
    pub registration: &'a (dyn Fn(Registration) -> Registration + Sync),
    pub service: Option<Service>,
}

impl Fleet {
    /// The message for an order that always takes exactly one. Its time to live counts from when it was asked for.
    pub(crate) fn message(
        &self,
        robot: &Robot,
        order: &RobotCommand,
        asked_at: DateTime,
        expires_at: Option<DateTime>,
    ) -> Result<Message> {
        let longest = self.settings.ack_timeout;
        let lifetime = expires_at.map_or(longest, |expiry| longest.min(expiry - asked_at));
        if asked_at + lifetime <= now() {
            return Err(Refusal::conflict(
                "command_expired",
                "the command has expired, and was not sent",
            )
            .into());
        }
        let ids = &mut IdSource::new(rand::random());
        let mut sending = Sending {
            robot,
            now: asked_at,
            lifetime,
            repeats: None,
            ids,
        };
        let message = adapter_for(robot).encode(order, &mut sending)?.pop();
        let message = message.ok_or_else(|| Refusal::unsupported("such command"))?;
        self.settings().require_sendable(&message)?;
        Ok(message)
    }

    /// Checks an order against the robot, and stores it for sending.
    pub(crate) async fn issue(
        &self,
        unit: &UnitOfWork,
        robot: &Robot,
        order: &RobotCommand,
        expires_at: Option<DateTime>,
    ) -> Result<Sent> {
        robot.require_in_fleet()?;
        if robot.identity.is_none() {
            robot.require_online()?;
        }
        let asked_at = unit.asked_at();
        let message = self.message(robot, order, asked_at, expires_at)?;
        let state = match order {
            RobotCommand::Actuate { relative: true, .. } => {
                self.views.state(robot, None).await?.reading()
            }
            _ => Reading::default(),
        };
        robot.permit(order, &state)?;
        self.link.require_connected()?;
        if order.is_manual_motion() {
            robot.require_no_stop_since(asked_at, expires_at)?;
            unit.rely_on::<Robot>(&robot.robot_id).await?;
        }
        if let RobotCommand::SetMode {
            mode: Mode::Paused, ..
        } = order
        {
            unit.execute::<Robot>(&robot.robot_id, Command::Stop { expires_at: None })
                .await?;
        }
        let sent = Sent {
            wants_state: matches!(order, RobotCommand::RequestSnapshot),
            ..Sent::of(&message, unit.correlation_id())
        };
        unit.send(message);
        Ok(sent)
    }

    /// Waits for the robot's answer to a message. It reads the log, so any node can, also after a restart.
    pub(crate) async fn answer(&self, sent: &Sent) -> Result<(Fact, Report)> {
        let filter = FactFilter {
            correlation_ids: vec![sent.message_id.clone()],
            outgoing: Some(false),
            ..FactFilter::default()
        };
        let (mut news, deadline) = (
            self.log.subscribe(&[FACTS]),
            sent.at + self.settings.ack_timeout,
        );
        let mut state = None;
        loop {
            for fact in self
                .log
                .facts(&filter, 100)
                .await?
                .into_iter()
                .filter(|fact| fact.is_news() && fact.robot_id == sent.robot_id.as_str())
            {
                match retrace_robot_link::read(&fact.subject, &fact.body) {
                    Some(Report::Ack {
                        refusal: Some(reason),
                        ..
                    }) => {
                        return Err(Refusal::new(
                            RefusalKind::RobotRefused,
                            "robot_refused",
                            reason,
                        )
                        .into());
                    }
                    Some(report @ Report::Ack { .. }) if !sent.wants_state => {
                        return Ok((fact, report));
                    }
                    Some(report @ Report::State(_)) if sent.wants_state => {
                        state = state.or(Some((fact, report)))
                    }
                    _ => {}
                }
            }
            if let Some(state) = state {
                return Ok(state);
            }
            if self.link.was_voided_by_stop(&sent.message_id).await {
                return Err(Refusal::overtaken_by_stop().into());
            }
            if now() >= deadline {
                return Err(Refusal::new(
                    RefusalKind::RobotSilent,
                    "robot_no_response",
                    "the robot did not answer in time; it may still have acted",
                )
                .into());
            }
            let _ = tokio::time::timeout(duration(deadline - now()), news.wait()).await;
        }
    }

    pub(crate) async fn acknowledgement(&self, sent: Sent) -> Result<CommandAck> {
        let (fact, _) = self.answer(&sent).await?;
        Ok(CommandAck::new(
            sent.robot_id,
            sent.correlation_id,
            fact.received_at,
        ))
    }

    pub async fn command_robot(
        &self,
        context: &Context,
        id: &RobotId,
        order: &RobotCommand,
    ) -> Result<CommandAck> {
        let sent = context
            .run(&self.log, |unit| async move {
                let robot = unit.get(id).await?;
                self.issue(&unit, &robot, order, None).await
            })
            .await?;
        self.acknowledgement(sent).await
    }

    /// The id of a retired robot can be registered again, and keeps its history.
    pub async fn register_robot(
        &self,
        context: &Context,
        id: &RobotId,
        registration: &Registration,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| async move {
                if !context.scope.admits_robot(id.as_str()) {
                    return Err(Refusal::invalid(
                        "/robotId",
                        "invalid_value",
                        "that id is outside your access",
                    )
                    .into());
                }
                if unit.peek::<Robot>(id).await?.is_some() {
                    return unit
                        .execute(id, Command::Reinstate(registration.clone()))
                        .await;
                }
                unit.create(id, Robot::register(id.clone(), registration.clone())?)
                    .await
            })
            .await
    }

    pub async fn update_robot(
        &self,
        context: &Context,
        id: &RobotId,
        update: &RobotUpdate<'_>,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| async move {
                let registration = (update.registration)(unit.get::<Robot>(id).await?.registration);
                if let Some(service) = update.service {
                    unit.execute::<Robot>(id, Command::SetService(service))
                        .await?;
                }
                unit.execute(id, Command::Register(registration)).await
            })
            .await
    }

    /// A silent robot was carried away, and its space is free.
    pub async fn remove_from_floor(
        &self,
        context: &Context,
        id: &RobotId,
    ) -> Result<Versioned<Robot>> {
        self.execute(context, id, || Command::RemoveFromFloor).await
    }

    pub async fn retire_robot(&self, context: &Context, id: &RobotId) -> Result<Versioned<Robot>> {
        self.execute(context, id, || Command::Retire).await
    }

    /// Lays `changes` over what is desired, and sends the result. An offline robot gets it when it returns.
    pub async fn desire_settings(
        &self,
        context: &Context,
        id: &RobotId,
        changes: &Settings,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| async move {
                let mut fleet = WorkingSet::default();
                let robot = unit.gather::<Robot>(&mut fleet, id).await?;
                // What the robot has refused is not tried again with every later change.
                let base = if robot.rejection.is_some() {
                    Settings {
                        limits: None,
                        motors: None,
                        io_config: None,
                        ..robot.desired.clone()
                    }
                } else {
                    robot.desired.clone()
                };
                self.decide(&unit, fleet, |transaction| {
                    transaction.desire_settings(id, base.overlaid(changes))
                })?
                .get(id)
            })
            .await
    }

    pub async fn reset_settings(
        &self,
        context: &Context,
        id: &RobotId,
        reset_type: ResetType,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| async move {
                let mut fleet = WorkingSet::default();
                unit.gather::<Robot>(&mut fleet, id).await?;
                self.decide(&unit, fleet, |transaction| {
                    transaction.reset_settings(id, reset_type)
                })?
                .get(id)
            })
            .await
    }
}
