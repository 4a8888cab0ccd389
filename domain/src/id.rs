//! Identifiers, each its own type.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        pub struct $name(pub Uuid);

        impl From<Uuid> for $name {
            fn from(id: Uuid) -> Self { Self(id) }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { self.0.fmt(f) }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> { text.parse().map(Self) }
        }
    )*};
}

ids!(
    AlertId,
    ExecutionId,
    MapVersionId,
    MissionId,
    MissionVersionId,
    ElementId,
    HoldId,
    IncidentId,
    SimSessionId,
    ReplaySessionId,
    RouteId,
    TaskId,
    TeachPointId,
    TeachSessionId,
    UserId
);

impl ElementId {
    /// Stands for a path or a node in a segment that lies off the paths.
    pub const OFF_PATHS: Self = Self(Uuid::nil());
}

/// Makes version 7 UUIDs from a seed, so that the domain needs no randomness and a simulation repeats itself.
#[derive(Debug, Clone)]
pub struct IdSource {
    seed: u64,
    issued: u64,
}

impl IdSource {
    /// The seed must be random, or at least never used again.
    pub fn new(seed: u64) -> Self {
        Self { seed, issued: 0 }
    }

    pub fn next<T: From<Uuid>>(&mut self, now: crate::DateTime) -> T {
        // The count comes first, so that the ids of one millisecond are in order. The version takes its upper bits.
        let mut tail = [0; 10];
        tail[..2].copy_from_slice(&(self.issued as u16).to_be_bytes());
        tail[2..].copy_from_slice(&self.seed.wrapping_add(self.issued >> 12).to_be_bytes());
        self.issued += 1;
        uuid::Builder::from_unix_timestamp_millis(now.timestamp_millis() as u64, &tail)
            .into_uuid()
            .into()
    }
}

/// 1 to 64 of `A-Z a-z 0-9 _ -`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(pattern = "^[A-Za-z0-9_-]{1,64}$")]
pub struct RobotId(String);

impl RobotId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::borrow::Borrow<str> for RobotId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for RobotId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        if (1..=64).contains(&id.len()) && id.bytes().all(allowed) {
            Ok(Self(id))
        } else {
            Err("a robot id is 1 to 64 of A-Z, a-z, 0-9, _ and -")
        }
    }
}

impl FromStr for RobotId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        id.to_owned().try_into()
    }
}

impl fmt::Display for RobotId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
