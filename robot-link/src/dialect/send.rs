//! Turns an order into the messages that carry it to one robot.

use chrono::TimeDelta;
use retrace_contracts::{Dialect, Subject, classic as wire_classic, v1 as wire_v1};
use retrace_domain::{
    DateTime, Refusal,
    robot::{Order, Robot, Settings},
    task::TaskAction,
};
use retrace_eventlog::Fact;
use uuid::Uuid;

use super::{classic, v1};
use crate::outbox::{DURABLE, MOTION};

pub struct Sender<'a> {
    pub robot: &'a Robot,
    pub now: DateTime,
    /// How long a motion command may be obeyed.
    pub lifetime: TimeDelta,
    /// The id of the earlier message that this one repeats.
    pub repeats: Option<&'a str>,
}

/// A message that is ready to be stored, and then sent.
#[derive(Debug, Clone)]
pub struct Outgoing {
    /// The robot's answer carries it.
    pub message_id: String,
    pub fact: Fact,
    /// What the robot has taken on once it acknowledges this.
    pub settings: Option<Settings>,
}

fn answered(order: &Order) -> Option<&str> {
    if let Order::AnswerRoute { answers, .. } = order { answers.as_deref() } else { None }
}

impl Sender<'_> {
    fn is_classic(&self) -> bool {
        self.robot.identity.as_ref().is_some_and(|identity| identity.dialect == classic::NAME)
    }

    /// Whether teach mode is asked for in a message of its own, after the start.
    pub fn sets_teach_mode_apart(&self) -> bool {
        !self.is_classic()
    }

    /// Otherwise it must be sent its routes unasked.
    pub fn asks_for_routes(&self) -> bool {
        !self.is_classic()
    }

    /// Most orders make one message. One that the robot needs none for makes none.
    pub fn messages(&self, order: &Order) -> Result<Vec<Outgoing>, Refusal> {
        if let Order::Grant(grant) = order {
            return Ok(vec![match self.is_classic() {
                true => self.classic(order, &wire_classic::ToRobot::TrafficSchedule(self.traffic_schedule(grant))),
                false => self.v1(order, &wire_v1::ToRobot::TrafficControl(self.traffic_control(grant))),
            }]);
        }
        if !self.is_classic() {
            let settings = if let Order::ApplySettings(settings) = order { Some((**settings).clone()) } else { None };
            return Ok(v1::encode(order)?
                .iter()
                .map(|payload| Outgoing { settings: settings.clone(), ..self.v1(order, payload) })
                .collect());
        }
        if let Order::ApplySettings(settings) = order {
            let messages = classic::encode_settings(settings, &self.robot.reported)?.into_iter();
            return Ok(messages
                .map(|(payload, part)| Outgoing { settings: Some(part), ..self.classic(order, &payload) })
                .collect());
        }
        Ok(classic::encode(order)?.iter().map(|payload| self.classic(order, payload)).collect())
    }

    fn v1(&self, order: &Order, payload: &wire_v1::ToRobot) -> Outgoing {
        self.seal(order, Dialect::V1, payload.kind(), |id, expires_at| {
            serde_json::to_vec(&wire_v1::Envelope {
                schema_version: 1,
                r#type: payload.message_type().into(),
                robot_id: self.robot.robot_id.to_string(),
                message_id: id.into(),
                ts: Some(self.now),
                correlation_id: Some(answered(order).unwrap_or(id).into()),
                expires_at,
                payload,
            })
        })
    }

    fn classic(&self, order: &Order, payload: &wire_classic::ToRobot) -> Outgoing {
        self.seal(order, Dialect::Classic, payload.kind(), |id, expires_at| {
            serde_json::to_vec(&wire_classic::Envelope {
                robot_id: self.robot.robot_id.to_string(),
                correlation_id: id.into(),
                timestamp: Some(self.now),
                source: "backend".into(),
                expires_at,
                payload,
            })
        })
    }

    fn seal(
        &self,
        order: &Order,
        dialect: Dialect,
        kind: &str,
        body: impl FnOnce(&str, Option<DateTime>) -> serde_json::Result<Vec<u8>>,
    ) -> Outgoing {
        let is_motion = ["cmd", "teach", "traffic"].iter().any(|prefix| kind.starts_with(prefix));
        let expires_at = is_motion.then(|| self.now + self.lifetime);
        let about = match order {
            Order::StartTeaching(id) | Order::StopTeaching(id) | Order::SetTeachMode(_, id) => Some(id.0),
            Order::Assign(task, _) => Some(task.task_id.0),
            Order::ControlTask(id, _) => Some(id.0),
            Order::AnswerRoute { route: Ok(route), .. } | Order::AssignRoute(route) | Order::UpdateRoute(route) => {
                route.task_id.map(|id| id.0)
            }
            _ => None,
        };
        // A task is assigned and cancelled once, however often it has to be said.
        let message_id = match order {
            Order::Assign(..) | Order::ControlTask(_, TaskAction::Cancel) => {
                Uuid::new_v5(&about.unwrap_or_default(), kind.as_bytes())
            }
            _ => Uuid::now_v7(),
        };
        let message_id = self.repeats.map_or_else(|| message_id.to_string(), str::to_owned);
        let robot_id = self.robot.robot_id.as_str();
        let fact = Fact {
            robot_id: robot_id.into(),
            subject: Subject { dialect, kind, robot_id }.to_string(),
            kind: kind.into(),
            outgoing: true,
            lane: Some(if is_motion { MOTION } else { DURABLE }.into()),
            message_id: Some(message_id.clone()),
            correlation_id: Some(answered(order).unwrap_or(&message_id).into()),
            about: about.map(|id| id.to_string()),
            received_at: self.now,
            expires_at,
            body: body(&message_id, expires_at).expect("wire types are JSON"),
            ..Fact::default()
        };
        Outgoing { message_id, fact, settings: None }
    }
}
