//! The parameters that a version of a mission declares, and the values that they accept.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{Fault, Faults, UnknownWord};

/// The parameter that a taught mission is relative to, and that a transport sets.
pub const STATION: &str = "station";

const MAX_PARAMETERS: usize = 100;
const MAX_NAME_CHARS: usize = 64;
/// Of an argument, a signal's value and a text in a condition.
pub(crate) const MAX_TEXT_CHARS: usize = 1000;

/// Values by the names of their parameters.
pub type Arguments = BTreeMap<String, Value>;

/// One with no `default` needs an argument. `min` and `max` are for a `NUMBER`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MissionParameter)]
pub struct Parameter {
    pub name: String,
    pub r#type: ParameterType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum ParameterType {
    Number,
    Text,
    Boolean,
    // The name or the id of a map's point.
    Point,
}

impl ParameterType {
    pub(crate) fn accepts(self, value: &Value) -> bool {
        match self {
            Self::Number => value.is_number(),
            Self::Text | Self::Point => value.is_string(),
            Self::Boolean => value.is_boolean(),
        }
    }

    /// `None` for what is no single value.
    pub(crate) fn of(value: &Value) -> Option<Self> {
        [Self::Number, Self::Text, Self::Boolean]
            .into_iter()
            .find(|parameter_type| parameter_type.accepts(value))
    }
}

impl Parameter {
    pub fn station() -> Self {
        Self {
            name: STATION.to_owned(),
            r#type: ParameterType::Point,
            default: None,
            min: None,
            max: None,
        }
    }

    /// Adds a fault if it does not accept the value, and returns that so the caller can add a path.
    pub(crate) fn check_value<'a>(
        &self,
        value: &Value,
        pointer: &str,
        faults: &'a mut Faults,
    ) -> Option<&'a mut Fault> {
        let name = &self.name;
        if !self.r#type.accepts(value) {
            let detail = format!("`{name}` takes a {}, and was given {value}", self.r#type);
            return Some(faults.add(pointer, "wrong_type", detail));
        }
        if let Some(text) = value.as_str()
            && text.chars().count() > MAX_TEXT_CHARS
        {
            let detail = format!("`{name}` takes at most {MAX_TEXT_CHARS} characters");
            return Some(faults.add(pointer, "too_long", detail));
        }

        let number = value.as_f64()?;
        let limit = self.limit_passed_by(number)?;
        Some(faults.add_over_limit(pointer, "out_of_range", &format!("`{name}`"), number, limit))
    }

    pub(super) fn limit_passed_by(&self, number: f64) -> Option<f64> {
        let below = self.min.filter(|&min| number < min);
        let above = self.max.filter(|&max| number > max);
        below.or(above)
    }

    fn check(&self, pointer: &str, faults: &mut Faults) {
        // A dot leads from a point to a key of its metadata.
        let is_allowed = |character: char| character.is_alphanumeric() || "_-".contains(character);
        let length = self.name.chars().count();
        if !(1..=MAX_NAME_CHARS).contains(&length) || !self.name.chars().all(is_allowed) {
            let detail = "a parameter's name is 1 to 64 letters, digits, dashes or underscores";
            faults.add(&format!("{pointer}/name"), "invalid_value", detail);
        }

        let has_range = self.min.is_some() || self.max.is_some();
        if has_range && self.r#type != ParameterType::Number {
            faults.add(pointer, "invalid_value", "only a NUMBER has a min or a max");
        }
        if let Some((min, max)) = self.min.zip(self.max)
            && min > max
        {
            faults.add(&format!("{pointer}/min"), "invalid_value", "is above max");
        }
        if let Some(default) = &self.default {
            self.check_value(default, &format!("{pointer}/default"), faults);
        }
    }
}

/// Checks the declarations at `/parameters`.
pub fn check_parameters(parameters: &[Parameter], faults: &mut Faults) {
    faults.check_length("/parameters", parameters.len(), MAX_PARAMETERS);

    let mut names = HashSet::new();
    for (index, parameter) in parameters.iter().enumerate() {
        let pointer = format!("/parameters/{index}");
        parameter.check(&pointer, faults);

        let is_new = names.insert(&parameter.name);
        if !is_new {
            let detail = format!("another parameter is named `{}`", parameter.name);
            faults.add(&format!("{pointer}/name"), "duplicate_parameter", detail);
        }
    }
}

/// Splits `shelf.heightMm` into a parameter's name and a key of its metadata.
pub(crate) fn split_reference(reference: &str) -> (&str, Option<&str>) {
    match reference.split_once('.') {
        Some((name, key)) => (name, Some(key)),
        None => (reference, None),
    }
}
