//! A door, a lift or a station as a map has it. What it is asked is in [`crate::device`].

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Element, ElementKind, MapVersion};
use crate::{ElementId, Faults, UnknownWord};

const MAX_PATHS: usize = 1000;
const MAX_WAIT_SECONDS: f64 = 3600.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum DeviceKind {
    Door,
    Lift,
    Station,
}

/// No robot is let through it, or into it, until it says that it is ready.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MapDevice)]
pub struct Device {
    /// It is spoken to by this, on whichever map.
    pub name: String,
    pub kind: DeviceKind,
    /// The paths that it guards. Those of a lift lead from its cabin on one level to its cabin on
    /// another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path_ids: Vec<ElementId>,
    /// The point that it guards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub point_id: Option<ElementId>,
    /// How long it usually takes to get ready. The default is 15 for a lift, and otherwise 4.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_wait_seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
}

impl DeviceKind {
    fn usual_wait_seconds(self) -> f64 {
        match self {
            Self::Door | Self::Station => 4.0,
            Self::Lift => 15.0,
        }
    }
}

impl Device {
    pub fn new(name: impl Into<String>, kind: DeviceKind, path_ids: Vec<ElementId>) -> Self {
        Self {
            name: name.into(),
            kind,
            path_ids,
            point_id: None,
            expected_wait_seconds: None,
            metadata: None,
        }
    }

    pub fn wait_seconds(&self) -> f64 {
        self.expected_wait_seconds
            .unwrap_or(self.kind.usual_wait_seconds())
    }

    pub(super) fn check(&self, faults: &mut Faults) {
        if faults.check_name("/name", &self.name) != self.name {
            faults.add("/name", "invalid_value", "must have no space around it");
        }
        faults.check_length("/pathIds", self.path_ids.len(), MAX_PATHS);
        let wait_seconds = self.expected_wait_seconds;
        faults.check_range("/expectedWaitSeconds", wait_seconds, 0.0..=MAX_WAIT_SECONDS);
        if self.kind == DeviceKind::Lift && self.point_id.is_some() {
            faults.add("/pointId", "invalid_value", "a lift guards only paths");
        }
    }
}

impl MapVersion {
    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        let elements = self.of_kind(ElementKind::Device).values();
        elements.filter_map(|element| match element {
            Element::Device(device) => Some(device),
            _ => None,
        })
    }
}
