//! Identifiers. Each is a type of its own, so that one can't be passed for another.

use std::{borrow::Borrow, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::DateTime;

pub(crate) const MAX_ROBOT_ID_BYTES: usize = 64;

/// Defines a newtype around a [`Uuid`] that is printed, parsed and serialized as that UUID is.
macro_rules! uuid_newtype {
    ($name:ident) => {
        #[derive(
            Debug,
            Clone,
            Copy,
            PartialEq,
            Eq,
            PartialOrd,
            Ord,
            Hash,
            Serialize,
            Deserialize,
            ToSchema,
        )]
        pub struct $name(pub Uuid);

        impl From<Uuid> for $name {
            fn from(id: Uuid) -> Self {
                Self(id)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

uuid_newtype!(AlertId);
uuid_newtype!(DeviceRequestId);
uuid_newtype!(ElementId);
uuid_newtype!(ExecutionId);
uuid_newtype!(HoldId);
uuid_newtype!(IncidentId);
uuid_newtype!(KeyId);
uuid_newtype!(MapVersionId);
uuid_newtype!(MissionId);
uuid_newtype!(MissionVersionId);
uuid_newtype!(OrderId);
uuid_newtype!(PolicyId);
uuid_newtype!(ReplaySessionId);
uuid_newtype!(RouteId);
uuid_newtype!(ScheduleId);
uuid_newtype!(SimSessionId);
uuid_newtype!(StudyId);
uuid_newtype!(TaskId);
uuid_newtype!(TeachPointId);
uuid_newtype!(TeachSessionId);
uuid_newtype!(UserId);
uuid_newtype!(WebhookId);

impl ElementId {
    /// Stands for a path or a node in a segment that lies off the paths.
    pub const OFF_PATHS: Self = Self(Uuid::nil());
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

impl Borrow<str> for RobotId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for RobotId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        if (1..=MAX_ROBOT_ID_BYTES).contains(&id.len()) && id.bytes().all(is_allowed) {
            Ok(Self(id))
        } else {
            Err("a robot id is 1 to 64 of A-Z, a-z, 0-9, _ and -")
        }
    }
}

impl FromStr for RobotId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        Self::try_from(id.to_owned())
    }
}

impl fmt::Display for RobotId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Makes version 7 UUIDs from a seed, so that the domain needs no randomness and a simulation
/// repeats itself.
#[derive(Debug, Clone)]
pub struct IdSource {
    seed: u64,
    /// How many ids it has made.
    issued: u64,
}

impl IdSource {
    /// The counter has 16 bits in the UUID, of which the version overwrites the upper four.
    const COUNTER_BITS: u32 = 12;

    /// The seed must be random, or at least never used again.
    pub fn new(seed: u64) -> Self {
        Self { seed, issued: 0 }
    }

    pub fn next<T: From<Uuid>>(&mut self, now: DateTime) -> T {
        T::from(self.next_uuid(now))
    }

    fn next_uuid(&mut self, now: DateTime) -> Uuid {
        let counter = self.issued as u16;
        let counter_overflows = self.issued >> Self::COUNTER_BITS;
        let unique = self.seed.wrapping_add(counter_overflows);
        self.issued += 1;

        // The counter comes first, so that the ids of one millisecond are in order.
        let mut tail = [0; 10];
        tail[..2].copy_from_slice(&counter.to_be_bytes());
        tail[2..].copy_from_slice(&unique.to_be_bytes());

        let unix_millis = now.timestamp_millis() as u64;
        uuid::Builder::from_unix_timestamp_millis(unix_millis, &tail).into_uuid()
    }
}
