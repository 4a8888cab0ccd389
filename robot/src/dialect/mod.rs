//! Between the runtime and the wire, in either dialect.

mod classic;
mod v1;

use chrono::{DateTime, Utc};
use retrace_contracts::{
    Dialect, Subject,
    mission::{Pose, Step, StepPayload},
};

use crate::{Runtime, command::Command, plc::Actuator, task::Outcome, teach::Teach};

const REMEMBERED_COMMANDS: usize = 64;

#[derive(Debug, Clone)]
pub struct Outgoing {
    pub subject: String,
    pub body: Vec<u8>,
    /// A fact has an id, and is held until NATS has it. Telemetry may be dropped.
    pub fact_id: Option<String>,
}

/// What the runtime has to say. Each dialect reads the details from its state.
pub(crate) enum Notice {
    Identity,
    Settings,
    Status {
        changed: bool,
    },
    Telemetry,
    /// `answers` is the correlation id of a request for a snapshot.
    Axes {
        answers: Option<String>,
    },
    Alarm {
        severity: &'static str,
        code: &'static str,
    },
    Ack {
        command_id: String,
        for_settings: bool,
        outcome: Result<(), String>,
    },
    /// How the run stands, if there is one.
    Progress,
    Ended(String, Outcome),
    RouteWanted,
}

/// Whether a command is acknowledged, and where.
#[derive(Clone, Copy, PartialEq)]
enum Receipt {
    None,
    Command,
    Settings,
}

struct Incoming {
    id: String,
    sent_at: Option<DateTime<Utc>>,
    expires_at: Option<DateTime<Utc>>,
    receipt: Receipt,
    /// `None` asks for a snapshot.
    command: Option<Result<Command, String>>,
}

/// Sensors have no more digits than this, and fewer compress better.
fn rounded(value: f64, digits: i32) -> f64 {
    (value * 10_f64.powi(digits)).round() / 10_f64.powi(digits) + 0.0
}

fn plain_step(id: &str, r#type: &str, payload: StepPayload) -> Step {
    Step {
        step_id: id.into(),
        r#type: r#type.into(),
        payload,
        ..Step::default()
    }
}

impl Runtime {
    /// The subjects that the backend speaks to it on.
    pub fn subjects(&self) -> Vec<String> {
        let kinds: &[&str] = match self.config.dialect {
            Dialect::V1 => &[
                "cmd",
                "teach.control",
                "settings.apply",
                "settings.reset",
                "task.assign",
                "task.cancel",
                "task.control",
                "route.response",
                "traffic.control",
            ],
            Dialect::Classic => &[
                "cmd.*",
                "cfg.*",
                "task.assign",
                "task.control",
                "route.assign",
                "route.update",
                "traffic.schedule",
            ],
        };
        kinds.iter().map(|kind| self.subject(kind)).collect()
    }

    fn subject(&self, kind: &str) -> String {
        Subject {
            dialect: self.config.dialect,
            kind,
            robot_id: &self.config.robot_id,
        }
        .to_string()
    }

    pub fn receive(&mut self, subject: &str, body: &[u8], now: DateTime<Utc>) {
        self.now = now;
        let Some(Subject { dialect, kind, .. }) = Subject::parse(subject) else {
            return;
        };
        let read = match dialect {
            Dialect::V1 => self.read_v1(kind, body),
            Dialect::Classic => self.read_classic(kind, body),
        };
        let Incoming {
            id,
            sent_at,
            expires_at,
            receipt,
            command,
        } = match read {
            Ok(incoming) => incoming,
            Err(error) => return tracing::warn!(%error, subject, "a message was not understood"),
        };
        // It is never too late to halt.
        let is_halt = matches!(command, Some(Ok(Command::Teach(Teach::Halt))));
        if expires_at.is_some_and(|expiry| now > expiry) && !is_halt {
            return tracing::debug!(subject, "an expired command was ignored");
        }
        let Some(command) = command else {
            return self.notify(Notice::Axes { answers: Some(id) });
        };
        let earlier = self
            .answered
            .iter()
            .find(|(known, _)| *known == id && !id.is_empty())
            .map(|(_, outcome)| outcome.clone());
        let outcome = earlier.unwrap_or_else(|| {
            let command = command?;
            self.ordering.admit(&command, sent_at)?;
            self.obey(command)
        });
        if receipt != Receipt::None {
            self.answered.push_front((id.clone(), outcome.clone()));
            self.answered.truncate(REMEMBERED_COMMANDS);
            self.notify(Notice::Ack {
                command_id: id,
                for_settings: receipt == Receipt::Settings,
                outcome,
            });
        }
    }

    pub(crate) fn notify(&mut self, notice: Notice) {
        match self.config.dialect {
            Dialect::V1 => self.say_v1(notice),
            Dialect::Classic => self.say_classic(notice),
        }
    }

    fn publish<E: serde::Serialize>(
        &mut self,
        kind: &str,
        is_fact: bool,
        envelope: impl FnOnce(String) -> E,
    ) {
        let id = uuid::Uuid::now_v7().to_string();
        let body = serde_json::to_vec(&envelope(id.clone())).unwrap_or_default();
        self.outbox.push(Outgoing {
            subject: self.subject(kind),
            body,
            fact_id: is_fact.then_some(id),
        });
    }

    fn reported_pose(&self) -> Pose {
        let Pose { x, y, heading_rad } = self.localization.pose;
        Pose {
            x: rounded(x, 4),
            y: rounded(y, 4),
            heading_rad: rounded(heading_rad, 4),
        }
    }

    fn reported_position(&self, actuator: Actuator) -> Option<f64> {
        self.has(actuator)
            .then(|| rounded(self.inputs.positions[actuator as usize], 0))
    }

    /// The segment of its route that it is on.
    fn segment(&self) -> Option<(&crate::task::Route, usize)> {
        let route = self.run.as_ref()?.route.as_ref()?;
        Some((
            route,
            self.drive
                .waypoints
                .front()
                .and_then(|next| next.segment)
                .or(route.segments.len().checked_sub(1))?,
        ))
    }
}
