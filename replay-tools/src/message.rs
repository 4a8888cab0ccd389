//! A robot's messages, with facts and telemetry merged in order.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use retrace_domain::DateTime;
use retrace_eventlog::{Fact, FactFilter, Sample, StoredSample};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{History, Result};

/// Telemetry of the same microsecond comes after the facts.
const TELEMETRY: i64 = 1 << 62;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schema(as = MessageDirection)]
pub enum Direction {
    In,
    Out,
}

/// A place in a robot's messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor(DateTime, i64);

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.0.timestamp_micros(), self.1)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(micros, ordinal): (&str, &str)| {
            Some(Self(
                DateTime::from_timestamp_micros(micros.parse::<u64>().ok()?.try_into().ok()?)?,
                ordinal.parse::<i64>().ok()?.max(0),
            ))
        };
        text.split_once('_')
            .and_then(read)
            .ok_or("not a cursor of this list")
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RobotMessage)]
pub struct Message {
    /// When NATS received it, or when we stored it for sending.
    pub timestamp: DateTime,
    pub robot_id: String,
    pub direction: Direction,
    pub kind: String,
    pub subject: String,
    /// In the log of facts. Telemetry has none.
    pub position: Option<i64>,
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    /// What the robot's own clock said.
    pub robot_time: Option<DateTime>,
    /// The robot had sent it before, so it took no effect.
    pub repeated: bool,
    /// Why it is a dead letter.
    pub reason: Option<String>,
    /// The whole message, if it is JSON.
    pub payload: Option<Value>,
    /// Its bytes, if it is not.
    pub payload_base64: Option<String>,
    #[serde(skip)]
    pub cursor: Cursor,
    #[serde(skip)]
    pub body: Vec<u8>,
}

impl From<Fact> for Message {
    fn from(fact: Fact) -> Self {
        let payload = serde_json::from_slice(
            fact.body
                .strip_prefix(b"\xEF\xBB\xBF")
                .unwrap_or(&fact.body),
        )
        .ok();
        Self {
            timestamp: fact.received_at,
            robot_id: fact.robot_id,
            direction: if fact.outgoing {
                Direction::Out
            } else {
                Direction::In
            },
            kind: fact.kind,
            subject: fact.subject,
            position: Some(fact.position),
            message_id: fact.message_id,
            correlation_id: fact.correlation_id,
            robot_time: fact.robot_time,
            repeated: fact.repeated,
            reason: fact.fault,
            payload_base64: payload
                .is_none()
                .then(|| BASE64_STANDARD.encode(&fact.body)),
            payload,
            cursor: Cursor(fact.received_at, fact.position),
            body: fact.body,
        }
    }
}

/// The kind and direction of telemetry, which are not stored beside it.
fn describe(sample: &Sample) -> (&str, bool) {
    let kind =
        retrace_contracts::Subject::parse(&sample.subject).map_or("", |subject| subject.kind);
    (
        kind,
        retrace_contracts::v1::ToRobot::KINDS.contains(&kind)
            || retrace_contracts::classic::ToRobot::KINDS.contains(&kind),
    )
}

impl From<StoredSample> for Message {
    fn from(StoredSample { ordinal, sample }: StoredSample) -> Self {
        let (kind, outgoing) = describe(&sample);
        let kind = kind.to_owned();
        let Sample {
            robot_id,
            subject,
            received_at,
            body,
        } = sample;
        let message = Self::from(Fact {
            robot_id,
            subject,
            kind,
            outgoing,
            received_at,
            body,
            ..Fact::default()
        });
        let field = |name: &str| {
            message
                .payload
                .as_ref()?
                .as_object()?
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))?
                .1
                .as_str()
                .map(str::to_owned)
        };
        Self {
            message_id: field("messageId"),
            correlation_id: field("correlationId"),
            robot_time: field("ts")
                .or_else(|| field("timestamp"))
                .and_then(|time| time.parse().ok()),
            position: None,
            cursor: Cursor(received_at, TELEMETRY + ordinal),
            ..message
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct MessageQuery {
    pub robot_id: String,
    pub from: Option<DateTime>,
    pub to: Option<DateTime>,
    pub after: Option<Cursor>,
    /// Empty means all.
    pub kinds: Vec<String>,
    pub direction: Option<Direction>,
    /// On the wire, or of the request that sent a command. It then also finds the answers.
    pub correlation_id: Option<String>,
}

impl History {
    pub async fn messages(&self, query: &MessageQuery, limit: usize) -> Result<Vec<Message>> {
        let Cursor(time, ordinal) = Cursor(query.from.unwrap_or(DateTime::UNIX_EPOCH), 0)
            .max(query.after.unwrap_or(Cursor(DateTime::MIN_UTC, 0)));
        let (to, outgoing) = (
            query.to.unwrap_or_else(retrace_eventlog::now),
            query.direction.map(|direction| direction == Direction::Out),
        );
        let mut filter = FactFilter {
            robots: Some(vec![query.robot_id.clone()]),
            mentioning: Vec::from_iter(query.correlation_id.clone()),
            ..FactFilter::default()
        };
        if query.correlation_id.is_some() {
            let commands = self
                .log
                .facts(
                    &FactFilter {
                        outgoing: Some(true),
                        ..filter.clone()
                    },
                    1000,
                )
                .await?;
            filter
                .mentioning
                .extend(commands.into_iter().filter_map(|fact| fact.message_id));
        }
        let filter = FactFilter {
            after_time: Some((time, ordinal)),
            to: Some(to),
            kinds: query.kinds.clone(),
            outgoing,
            ..filter
        };
        let mut messages: Vec<Message> = self
            .log
            .facts(&filter, limit)
            .await?
            .into_iter()
            .map(Into::into)
            .collect();

        let to = messages.get(limit - 1).map_or(to, |last| last.timestamp);
        let wanted = |sample: &Sample| {
            let (kind, is_ours) = describe(sample);
            (query.kinds.is_empty() || query.kinds.iter().any(|wanted| wanted == kind))
                && outgoing.is_none_or(|outgoing| outgoing == is_ours)
                && query.correlation_id.as_ref().is_none_or(|id| {
                    String::from_utf8_lossy(&sample.body)
                        .contains(&Value::from(id.as_str()).to_string())
                })
        };
        messages.extend(
            self.log
                .samples(
                    &query.robot_id,
                    (time, ordinal - TELEMETRY),
                    to,
                    limit,
                    wanted,
                )
                .await?
                .into_iter()
                .map(Message::from),
        );
        messages.sort_by_key(|message| message.cursor);
        messages.truncate(limit);
        Ok(messages)
    }
}
