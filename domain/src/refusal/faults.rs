//! Validation that goes on after the first fault, so that a request learns of all of them at once.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Refusal, RefusalKind};
use crate::MissionId;

const MAX_NAME_CHARS: usize = 200;
const MAX_FAULTS: usize = 1000;

/// Gathers the faults of a request. Run every check, and then end with [`Faults::into_result`].
///
/// Each `pointer` is a JSON pointer to the part of the request that is checked.
#[derive(Debug, Default)]
pub struct Faults {
    /// Becomes the code of the refusal.
    first_code: Option<&'static str>,
    list: Vec<Fault>,
}

// One thing that is wrong with a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fault {
    /// A JSON pointer into the request, or into the mission.
    pub pointer: String,
    pub code: String,
    pub detail: String,
    /// The way through nested missions to the step at fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Hop>,
    // `value` and `limit` are given where a number is out of range.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<f64>,
}

/// A step of one version of a mission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hop {
    pub mission_id: MissionId,
    pub name: String,
    pub version: u32,
    // Absent where a path ends at the version as a whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_id: Option<String>,
}

impl Faults {
    /// Adds a fault, and returns it so that the caller can fill in more.
    pub fn add(
        &mut self,
        pointer: &str,
        code: &'static str,
        detail: impl Into<String>,
    ) -> &mut Fault {
        let fault = Fault {
            pointer: pointer.to_owned(),
            code: code.to_owned(),
            detail: detail.into(),
            path: Vec::new(),
            value: None,
            limit: None,
        };
        self.push(code, fault)
    }

    /// Once the list is full, each new fault replaces the last.
    fn push(&mut self, code: &'static str, fault: Fault) -> &mut Fault {
        self.first_code.get_or_insert(code);
        self.list.truncate(MAX_FAULTS - 1);

        let index = self.list.len();
        self.list.push(fault);
        &mut self.list[index]
    }

    /// Adds the fault that `what` is `value`, which is on the wrong side of `limit`.
    pub fn add_over_limit(
        &mut self,
        pointer: &str,
        code: &'static str,
        what: &str,
        value: f64,
        limit: f64,
    ) -> &mut Fault {
        let side = if value < limit { "below" } else { "above" };
        let detail = format!("{what} is {value}, {side} the limit of {limit}");

        let fault = self.add(pointer, code, detail);
        fault.value = Some(value);
        fault.limit = Some(limit);
        fault
    }

    /// Checks that a number, if there is one, lies in `range`.
    pub fn check_range(
        &mut self,
        pointer: &str,
        value: impl Into<Option<f64>>,
        range: RangeInclusive<f64>,
    ) {
        if let Some(value) = value.into() {
            self.check_number(pointer, value, range);
        }
    }

    fn check_number(&mut self, pointer: &str, value: f64, range: RangeInclusive<f64>) {
        if range.contains(&value) {
            return;
        }
        let field = pointer.rsplit('/').next().unwrap_or(pointer);
        let nearest_limit = value.clamp(*range.start(), *range.end());
        self.add_over_limit(pointer, "out_of_range", field, value, nearest_limit);
    }

    /// Checks a name, and returns it without the space around it.
    pub fn check_name(&mut self, pointer: &str, name: &str) -> String {
        let name = name.trim();
        if name.is_empty() || name.chars().any(char::is_control) {
            let detail = "must not be empty or hold control characters";
            self.add(pointer, "invalid_value", detail);
        }
        self.check_length(pointer, name.chars().count(), MAX_NAME_CHARS);
        name.to_owned()
    }

    /// Checks the length of a text or a list.
    pub fn check_length(&mut self, pointer: &str, length: usize, limit: usize) {
        if length > limit {
            self.add_over_limit(
                pointer,
                "too_long",
                "the length",
                length as f64,
                limit as f64,
            );
        }
    }

    /// Takes over the faults of the part of the request that is at `pointer`.
    pub fn absorb(&mut self, pointer: &str, refusal: Refusal) {
        for mut fault in refusal.faults {
            fault.pointer.insert_str(0, pointer);
            self.push(refusal.code, fault);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn into_list(self) -> Vec<Fault> {
        self.list
    }

    /// Returns `value`, unless there were faults.
    pub fn into_result<T>(self, value: T) -> Result<T, Refusal> {
        self.require_none()?;
        Ok(value)
    }

    /// Refuses the request as invalid if there were faults.
    pub fn require_none(self) -> Result<(), Refusal> {
        if self.is_empty() {
            Ok(())
        } else {
            Err(self.refusal(RefusalKind::Invalid))
        }
    }

    /// The refusal takes the code of the first fault.
    pub fn refusal(self, kind: RefusalKind) -> Refusal {
        Refusal {
            kind,
            code: self.first_code.unwrap_or("invalid_value"),
            detail: self.summary(),
            faults: self.list,
        }
    }

    /// Tells the first fault, and how many more there are.
    fn summary(&self) -> String {
        let Some((first, others)) = self.list.split_first() else {
            return String::new();
        };

        let mut summary = if first.pointer.is_empty() {
            first.detail.clone()
        } else {
            format!("{}: {}", first.pointer, first.detail)
        };
        if !others.is_empty() {
            summary += &format!(" (and {} more)", others.len());
        }
        summary
    }
}
