//! Subjects: `robots.<kind>.<robotId>` in `v1`, and `robot.<robotId>.<kind>` in `classic`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{classic, v1};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    V1,
    Classic,
}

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
        match subject.split_once('.')? {
            ("robots", rest) => rest.rsplit_once('.').map(|(kind, robot_id)| Self {
                dialect: Dialect::V1,
                kind,
                robot_id,
            }),
            ("robot", rest) => rest.split_once('.').map(|(robot_id, kind)| Self {
                dialect: Dialect::Classic,
                kind,
                robot_id,
            }),
            _ => None,
        }
    }

    /// The JSON Schema of the messages on this subject, unless several types share it.
    pub fn schema(self) -> Option<schemars::Schema> {
        self.dialect
            .schemas()
            .into_iter()
            .find_map(|(message_type, schema)| (message_type == self.kind).then_some(schema))
    }
}

impl Dialect {
    /// The JSON Schema of each message of both directions, by message type.
    pub fn schemas(self) -> Vec<(&'static str, schemars::Schema)> {
        match self {
            Self::V1 => [v1::FromRobot::schemas(), v1::ToRobot::schemas()].concat(),
            Self::Classic => [classic::FromRobot::schemas(), classic::ToRobot::schemas()].concat(),
        }
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dialect {
            Dialect::V1 => write!(f, "robots.{}.{}", self.kind, self.robot_id),
            Dialect::Classic => write!(f, "robot.{}.{}", self.robot_id, self.kind),
        }
    }
}

/// Whether `id` is 1 to 64 of `A-Z a-z 0-9 _ -`, and so is safe in a subject.
pub fn is_robot_id(id: &str) -> bool {
    (1..=64).contains(&id.len())
        && id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
