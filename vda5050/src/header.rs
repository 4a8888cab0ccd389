//! What every message begins with.

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

use crate::Address;

/// The versions that differ in what we write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V2_0,
    V2_1,
    V3_0,
}

impl Version {
    /// Reads a version such as `2.1.0`. A later minor version counts as the last that we know.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim().trim_start_matches(['v', 'V']).split('.');
        match (numbers.next()?, numbers.next()) {
            ("2", Some("0") | None) => Some(Self::V2_0),
            ("2", Some(_)) => Some(Self::V2_1),
            ("3", _) => Some(Self::V3_0),
            _ => None,
        }
    }

    pub fn number(self) -> &'static str {
        match self {
            Self::V2_0 => "2.0.0",
            Self::V2_1 => "2.1.0",
            Self::V3_0 => "3.0.0",
        }
    }

    /// The second level of its topics.
    pub fn topic_level(self) -> &'static str {
        match self {
            Self::V2_0 | Self::V2_1 => "v2",
            Self::V3_0 => "v3",
        }
    }

    /// The first level of its topics, unless a site has chosen another.
    pub fn usual_interface(self) -> &'static str {
        match self {
            Self::V2_0 | Self::V2_1 => "uagv",
            Self::V3_0 => "vda5050",
        }
    }

    /// The value for a field that only the versions 2 have.
    pub fn until_v2<T>(self, value: T) -> Option<T> {
        (self < Self::V3_0).then_some(value)
    }

    /// The value for a field that came with version 3.
    pub fn since_v3<T>(self, value: T) -> Option<T> {
        (self >= Self::V3_0).then_some(value)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Header {
    pub header_id: i64,
    pub timestamp: String,
    pub version: String,
    pub manufacturer: String,
    pub serial_number: String,
}

impl Header {
    pub fn new(address: &Address, version: &str, header_id: u32, now: DateTime<Utc>) -> Self {
        Self {
            header_id: header_id.into(),
            timestamp: now.to_rfc3339_opts(SecondsFormat::Millis, true),
            version: version.to_owned(),
            manufacturer: address.manufacturer.clone(),
            serial_number: address.serial_number.clone(),
        }
    }

    /// `None` if the timestamp can't be read, which is no reason to refuse its message.
    pub fn time(&self) -> Option<DateTime<Utc>> {
        let time = DateTime::parse_from_rfc3339(&self.timestamp).ok()?;
        Some(time.to_utc())
    }
}

/// A message as it is written. To read one, read its header and its content apart.
#[derive(Serialize)]
pub struct Message<T> {
    #[serde(flatten)]
    pub header: Header,
    #[serde(flatten)]
    pub content: T,
}

impl<T: Serialize> Message<T> {
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("wire types are JSON")
    }
}
