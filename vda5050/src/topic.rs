//! Topics: `<interface>/<major version>/<manufacturer>/<serial number>/<kind>`.

use std::fmt;

use strum::{EnumString, IntoStaticStr};

/// The levels of a topic that say whose it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub interface: String,
    /// Such as `v2`.
    pub major_version: String,
    pub manufacturer: String,
    pub serial_number: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum Kind {
    Order,
    InstantActions,
    State,
    Visualization,
    Connection,
    Factsheet,
}

impl Kind {
    pub const FROM_VEHICLE: [Self; 4] = [
        Self::Connection,
        Self::State,
        Self::Visualization,
        Self::Factsheet,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Topic {
    pub address: Address,
    pub kind: Kind,
}

impl Address {
    pub fn topic(&self, kind: Kind) -> Topic {
        Topic {
            address: self.clone(),
            kind,
        }
    }
}

impl Topic {
    pub fn parse(topic: &str) -> Option<Self> {
        Self::from_levels(topic.split('/').map(str::to_owned).collect())
    }

    pub(crate) fn from_levels(levels: Vec<String>) -> Option<Self> {
        let [interface, major_version, manufacturer, serial_number, kind] =
            levels.try_into().ok()?;
        let address = Address {
            interface,
            major_version,
            manufacturer,
            serial_number,
        };
        let kind = kind.parse().ok()?;
        Some(Self { address, kind })
    }

    pub(crate) fn levels(&self) -> [&str; 5] {
        [
            &self.address.interface,
            &self.address.major_version,
            &self.address.manufacturer,
            &self.address.serial_number,
            self.kind.name(),
        ]
    }

    /// Whether a text can be one level of a topic that is published to.
    pub fn is_level(text: &str) -> bool {
        let is_special = |letter: char| letter.is_control() || "/+#$".contains(letter);
        !text.is_empty() && !text.contains(is_special)
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.levels().join("/"))
    }
}
