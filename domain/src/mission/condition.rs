//! The condition of an `if` step.

use std::{cmp::Ordering, collections::BTreeMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::ParameterType;
use crate::{Reason, UnknownWord};

/// An operand is a value, `{"param": name}`, `{"signal": name}`, or `{"robot": name}` with
/// `batteryPct`, `hasLoad` or `lastQrCode`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = StepCondition)]
pub struct Condition {
    #[schema(value_type = Value)]
    pub left: Operand,
    pub op: Comparison,
    #[schema(value_type = Value)]
    pub right: Operand,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Operand {
    Parameter { param: String },
    Signal { signal: String },
    Robot { robot: RobotValue },
    Value(Value),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RobotValue {
    BatteryPct,
    HasLoad,
    LastQrCode,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// All that a condition can ask about, as it stands when a run comes to it.
#[derive(Debug, Clone, Default)]
pub struct Circumstances {
    pub signals: BTreeMap<String, Value>,
    pub battery_pct: Option<f64>,
    pub has_load: bool,
    pub last_qr_code: Option<String>,
}

impl Condition {
    /// A signal that has not come and a code that was never scanned equal nothing. What can't be
    /// decided is a failure, because a guess would move a robot.
    pub(crate) fn holds(&self, circumstances: &Circumstances) -> Result<bool, Reason> {
        let left = self.left.value(circumstances)?;
        let right = self.right.value(circumstances)?;
        let order = match left.as_f64().zip(right.as_f64()) {
            Some((left, right)) => left.partial_cmp(&right),
            None => None,
        };
        let are_equal = left == right || order == Some(Ordering::Equal);

        match (self.op, order) {
            (Comparison::Eq, _) => Ok(are_equal),
            (Comparison::Ne, _) => Ok(!are_equal),
            (Comparison::Lt, Some(order)) => Ok(order.is_lt()),
            (Comparison::Le, Some(order)) => Ok(order.is_le()),
            (Comparison::Gt, Some(order)) => Ok(order.is_gt()),
            (Comparison::Ge, Some(order)) => Ok(order.is_ge()),
            (op, None) => Err(undecidable(format!(
                "{op} compares numbers, and got {left} and {right}"
            ))),
        }
    }

    /// Whether it is the same for every run with these arguments.
    pub(crate) fn is_constant(&self) -> bool {
        matches!(
            (&self.left, &self.right),
            (Operand::Value(_), Operand::Value(_))
        )
    }

    pub(crate) fn signal_names(&self) -> impl Iterator<Item = &str> {
        [&self.left, &self.right]
            .into_iter()
            .filter_map(|operand| match operand {
                Operand::Signal { signal } => Some(signal.as_str()),
                Operand::Parameter { .. } | Operand::Robot { .. } | Operand::Value(_) => None,
            })
    }
}

impl Operand {
    fn value(&self, circumstances: &Circumstances) -> Result<Value, Reason> {
        match self {
            Self::Value(value) => Ok(value.clone()),
            Self::Signal { signal } => Ok(json!(circumstances.signals.get(signal))),
            Self::Robot { robot } => robot.value(circumstances),
            Self::Parameter { param } => Err(undecidable(format!("`{param}` has no value"))),
        }
    }
}

impl RobotValue {
    pub(super) fn value_type(self) -> ParameterType {
        match self {
            Self::BatteryPct => ParameterType::Number,
            Self::HasLoad => ParameterType::Boolean,
            Self::LastQrCode => ParameterType::Text,
        }
    }

    fn value(self, circumstances: &Circumstances) -> Result<Value, Reason> {
        match self {
            Self::BatteryPct => match circumstances.battery_pct {
                Some(percent) => Ok(json!(percent)),
                None => Err(undecidable("the robot has not reported its battery")),
            },
            Self::HasLoad => Ok(json!(circumstances.has_load)),
            Self::LastQrCode => Ok(json!(circumstances.last_qr_code)),
        }
    }
}

impl Comparison {
    pub(super) fn needs_numbers(self) -> bool {
        !matches!(self, Self::Eq | Self::Ne)
    }
}

fn undecidable(message: impl Into<String>) -> Reason {
    Reason::new("condition_undecidable", message)
}
