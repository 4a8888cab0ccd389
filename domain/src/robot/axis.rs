//! The parts of a robot that move.

use serde::Serialize;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumIter, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::UnknownWord;

/// `turn` is the body on the spot, and `rotate` is the actuator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Axis {
    Move,
    Turn,
    Hoist,
    Telescope,
    Rotate,
    Grip,
}

// The axes that handle a load, as opposed to those that move the body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr, EnumIter)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Actuator {
    Hoist,
    Telescope,
    Rotate,
    Grip,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum GripState {
    #[strum(to_string = "OPEN", serialize = "OPENED")]
    Open,
    #[strum(to_string = "CLOSE", serialize = "CLOSED")]
    Close,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum CamSide {
    Left,
    Right,
    Center,
}

impl Axis {
    /// `None` for the axes that move the body.
    pub fn actuator(self) -> Option<Actuator> {
        match self {
            Self::Move | Self::Turn => None,
            Self::Hoist => Some(Actuator::Hoist),
            Self::Telescope => Some(Actuator::Telescope),
            Self::Rotate => Some(Actuator::Rotate),
            Self::Grip => Some(Actuator::Grip),
        }
    }
}

impl Actuator {
    /// The field of a step's payload that holds this actuator's target.
    pub fn target_field(self) -> &'static str {
        match self {
            Self::Rotate => "targetDeg",
            Self::Hoist | Self::Telescope | Self::Grip => "targetMm",
        }
    }
}
