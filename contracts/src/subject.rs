//! Subjects: `robots.<kind>.<robotId>` in `v1`, and `robot.<robotId>.<kind>` in `classic`.

use std::fmt;

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use crate::{MapAnchors, classic, schema::inlining_generator, v1};

const MAX_ROBOT_ID_BYTES: usize = 64;

// The set of subjects and messages that a robot speaks. One fleet may mix both.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    V1,
    Classic,
}

impl Dialect {
    /// The JSON Schema of each message of both directions, by message type.
    pub fn schemas(self) -> Vec<(&'static str, Schema)> {
        let (mut schemas, anchors) = match self {
            Self::V1 => (
                [v1::FromRobot::schemas(), v1::ToRobot::schemas()].concat(),
                inlining_generator().into_root_schema_for::<v1::Envelope<MapAnchors>>(),
            ),
            Self::Classic => (
                [classic::FromRobot::schemas(), classic::ToRobot::schemas()].concat(),
                inlining_generator().into_root_schema_for::<classic::Envelope<MapAnchors>>(),
            ),
        };
        schemas.push((MapAnchors::kind(self), anchors));
        schemas
    }
}

/// The parts of a NATS subject. `Display` joins them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Subject<'a> {
    pub dialect: Dialect,
    /// May hold dots, as in `task.assign`.
    pub kind: &'a str,
    pub robot_id: &'a str,
}

impl<'a> Subject<'a> {
    /// Splits a subject. It does not check the kind or the id.
    pub fn parse(subject: &'a str) -> Option<Self> {
        let (prefix, rest) = subject.split_once('.')?;
        match prefix {
            "robots" => {
                let (kind, robot_id) = rest.rsplit_once('.')?;
                Some(Self {
                    dialect: Dialect::V1,
                    kind,
                    robot_id,
                })
            }
            "robot" => {
                let (robot_id, kind) = rest.split_once('.')?;
                Some(Self {
                    dialect: Dialect::Classic,
                    kind,
                    robot_id,
                })
            }
            _ => None,
        }
    }

    /// The JSON Schema of the messages on this subject, unless several types share it.
    pub fn schema(self) -> Option<Schema> {
        for (message_type, schema) in self.dialect.schemas() {
            if message_type == self.kind {
                return Some(schema);
            }
        }
        None
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dialect {
            Dialect::V1 => write!(formatter, "robots.{}.{}", self.kind, self.robot_id),
            Dialect::Classic => write!(formatter, "robot.{}.{}", self.robot_id, self.kind),
        }
    }
}

/// Whether `id` is 1 to 64 of `A-Z a-z 0-9 _ -`, and so is safe in a subject.
pub fn is_robot_id(id: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
    (1..=MAX_ROBOT_ID_BYTES).contains(&id.len()) && id.bytes().all(is_allowed)
}
