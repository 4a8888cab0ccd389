//! The registry, manual commands, settings, and the one way to wait for a robot.

use retrace_domain::{DateTime, Entity, Refusal, RefusalKind, RobotId, robot::*};
use retrace_eventlog::{FACTS, Fact, FactFilter, now};
use retrace_robot_link::{Outgoing, Sender};

use crate::{Context, Fleet, Result, Versioned, duration, unit::Unit};

retrace_domain::records! {
    /// `status` is always `ACK`: a refusal is a 502.
    pub struct CommandAck { robot_id: RobotId, correlation_id: String, status: String, reason: Option<String>, timestamp: DateTime }
}

impl CommandAck {
    pub(crate) fn new(robot_id: RobotId, correlation_id: String, timestamp: DateTime) -> Self {
        Self { robot_id, correlation_id, status: "ACK".into(), reason: None, timestamp }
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

impl Fleet {
    pub(crate) fn sender<'a>(&self, robot: &'a Robot) -> Sender<'a> {
        Sender { robot, now: now(), lifetime: self.timing.ack, repeats: None }
    }

    /// The message for an order that always takes exactly one.
    pub(crate) fn message(&self, robot: &Robot, order: &Order) -> Result<Outgoing> {
        Ok(self.sender(robot).messages(order)?.pop().ok_or_else(|| Refusal::unsupported("such command"))?)
    }

    /// Sends an earlier message again under its id.
    pub(crate) fn repeat(&self, unit: &Unit, robot: &Robot, order: &Order, message_id: &str) {
        let messages = Sender { repeats: Some(message_id), ..self.sender(robot) }.messages(order);
        messages.into_iter().flatten().for_each(|message| unit.send(message.fact));
    }

    /// Checks an order against the robot, and stores it for sending.
    pub(crate) async fn issue(&self, unit: &Unit, robot: &Robot, order: &Order) -> Result<Sent> {
        if robot.identity.is_none() {
            robot.require_online()?;
        }
        let message = self.message(robot, order)?;
        let state = if matches!(order, Order::Actuate { relative: true, .. }) {
            self.views.state(robot, None).await?.reading()
        } else {
            Reading::default()
        };
        robot.permit(order, &state)?;
        self.link.require_connected()?;
        unit.send(message.fact);
        Ok(Sent {
            robot_id: robot.id(),
            message_id: message.message_id,
            correlation_id: unit.correlation_id(),
            at: unit.now,
            wants_state: matches!(order, Order::RequestSnapshot),
        })
    }

    /// Waits for the robot's answer to a message. It reads the log, so any node can, also after a restart.
    pub(crate) async fn answer(&self, sent: &Sent) -> Result<(Fact, Report)> {
        let filter = FactFilter {
            correlation_ids: vec![sent.message_id.clone()],
            outgoing: Some(false),
            ..FactFilter::default()
        };
        let (mut news, deadline) = (self.log.subscribe(&[FACTS]), sent.at + self.timing.ack);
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
                    Some(Report::Ack { refusal: Some(reason), .. }) => {
                        return Err(Refusal::new(RefusalKind::RobotRefused, "robot_refused", reason).into());
                    }
                    Some(report @ Report::Ack { .. }) if !sent.wants_state => return Ok((fact, report)),
                    Some(report @ Report::State(_)) if sent.wants_state => state = state.or(Some((fact, report))),
                    _ => {}
                }
            }
            if let Some(state) = state {
                return Ok(state);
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
        Ok(CommandAck::new(sent.robot_id, sent.correlation_id, fact.received_at))
    }

    pub async fn command_robot(&self, context: &Context, id: &RobotId, order: &Order) -> Result<CommandAck> {
        let sent = context
            .run(&self.log, |unit| async move {
                let robot = unit.get(id).await?;
                self.issue(&unit, &robot, order).await
            })
            .await?;
        self.acknowledgement(sent).await
    }

    pub async fn register_robot(
        &self,
        context: &Context,
        id: &RobotId,
        registration: &Registration,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| async move {
                if !context.scope.admits_robot(id.as_str()) {
                    return Err(Refusal::invalid("/robotId", "invalid_value", "that id is outside your access").into());
                }
                if unit.peek::<Robot>(id).await?.is_some() {
                    return Err(Refusal::conflict("already_exists", format!("robot {id} is registered")).into());
                }
                unit.create(id, Robot::register(id.clone(), registration.clone())?).await
            })
            .await
    }

    pub async fn update_robot(
        &self,
        context: &Context,
        id: &RobotId,
        change: &(impl Fn(Registration) -> Registration + Sync),
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| async move {
                let registration = unit.get::<Robot>(id).await?.registration;
                unit.execute(id, Command::Register(change(registration))).await
            })
            .await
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
                let robot = unit.get::<Robot>(id).await?;
                // What the robot has refused is not tried again with every later change.
                let base = if robot.rejection.is_some() {
                    Settings { limits: None, motors: None, io_config: None, ..robot.desired.clone() }
                } else {
                    robot.desired.clone()
                };
                self.desire(&unit, &robot, base.overlaid(changes)).await
            })
            .await
    }

    pub(crate) async fn desire(&self, unit: &Unit, robot: &Robot, settings: Settings) -> Result<Versioned<Robot>> {
        let outgoing = self.sender(robot).messages(&Order::ApplySettings(Box::new(settings.clone())))?;
        let messages = outgoing
            .iter()
            .map(|message| Pending {
                message_id: message.message_id.clone(),
                settings: message.settings.clone(),
                reset: None,
            })
            .collect();
        let changed = unit.execute(&robot.robot_id, Command::Desire { settings, messages }).await?;
        outgoing.into_iter().for_each(|message| unit.send(message.fact));
        Ok(changed)
    }

    pub async fn reset_settings(
        &self,
        context: &Context,
        id: &RobotId,
        reset_type: ResetType,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| async move {
                let Outgoing { message_id, fact, .. } =
                    self.message(&unit.get(id).await?, &Order::ResetSettings(reset_type))?;
                let changed = unit.execute(id, Command::Reset { reset_type, message_id }).await?;
                unit.send(fact);
                Ok(changed)
            })
            .await
    }

    pub(crate) fn repeat_settings(&self, unit: &Unit, robot: &Robot) {
        for Pending { message_id, settings, reset } in &robot.pending {
            let order = reset.map_or_else(
                || Order::ApplySettings(Box::new(settings.clone().unwrap_or_default())),
                Order::ResetSettings,
            );
            self.repeat(unit, robot, &order, message_id);
        }
    }
}
