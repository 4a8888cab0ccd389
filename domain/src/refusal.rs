//! Why a command is refused.

use std::{fmt::Display, ops::RangeInclusive};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_path_to_error::Segment;
use utoipa::ToSchema;

use crate::MissionId;

const MAX_NAME: usize = 200;
const MAX_FAULTS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefusalKind {
    Invalid,
    NotFound,
    Conflict,
    Stale,
    RobotRefused,
    RobotSilent,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub kind: RefusalKind,
    pub code: &'static str,
    pub detail: String,
    pub faults: Vec<Fault>,
}

impl Refusal {
    pub fn new(kind: RefusalKind, code: &'static str, detail: impl Into<String>) -> Self {
        Self {
            kind,
            code,
            detail: detail.into(),
            faults: Vec::new(),
        }
    }

    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(RefusalKind::Conflict, code, detail)
    }

    pub fn not_found(what: &str, id: impl Display) -> Self {
        Self::new(
            RefusalKind::NotFound,
            "not_found",
            format!("there is no {what} {id}"),
        )
    }

    pub fn invalid(pointer: &str, code: &'static str, detail: impl Into<String>) -> Self {
        let mut faults = Faults::default();
        faults.add(pointer, code, detail);
        faults.refusal(RefusalKind::Invalid)
    }

    pub fn overtaken_by_stop() -> Self {
        Self::conflict(
            "stopped",
            "the robot was stopped after this motion was asked for",
        )
    }

    pub fn unsupported(what: &str) -> Self {
        Self::invalid(
            "",
            "unsupported_by_robot",
            format!("this robot's protocol has no {what}"),
        )
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Fault {
    /// A JSON pointer into the request, or into the mission.
    pub pointer: String,
    pub code: String,
    pub detail: String,
    /// The way through nested missions to the step at fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Hop>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<f64>,
}

/// A step of one version of a mission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Hop {
    pub mission_id: MissionId,
    pub name: String,
    pub version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_id: Option<String>,
}

/// Why something ended badly, or waits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Reason {
    pub code: String,
    pub message: String,
}

impl Reason {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            message: message.into(),
        }
    }
}

impl From<Refusal> for Reason {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.code, refusal.detail)
    }
}

/// Gathers every fault of a request, so that they are reported at once.
#[derive(Debug, Default)]
pub struct Faults {
    first_code: Option<&'static str>,
    list: Vec<Fault>,
}

impl Faults {
    pub fn add(
        &mut self,
        pointer: &str,
        code: &'static str,
        detail: impl Into<String>,
    ) -> &mut Fault {
        self.first_code.get_or_insert(code);
        self.list.truncate(MAX_FAULTS - 1);
        let fault = Fault {
            pointer: pointer.to_owned(),
            code: code.into(),
            detail: detail.into(),
            path: Vec::new(),
            value: None,
            limit: None,
        };
        self.list.push(fault);
        let last = self.list.len() - 1;
        &mut self.list[last]
    }

    pub fn beyond(
        &mut self,
        pointer: &str,
        code: &'static str,
        what: &str,
        value: f64,
        limit: f64,
    ) -> &mut Fault {
        let side = if value < limit { "below" } else { "above" };
        let fault = self.add(
            pointer,
            code,
            format!("{what} is {value}, {side} the limit of {limit}"),
        );
        (fault.value, fault.limit) = (Some(value), Some(limit));
        fault
    }

    pub fn within(
        &mut self,
        pointer: &str,
        value: impl Into<Option<f64>>,
        range: RangeInclusive<f64>,
    ) {
        if let Some(value) = value.into().filter(|value| !range.contains(value)) {
            let field = pointer.rsplit('/').next().unwrap_or(pointer);
            self.beyond(
                pointer,
                "out_of_range",
                field,
                value,
                value.clamp(*range.start(), *range.end()),
            );
        }
    }

    /// Checks a name, and returns it without the space around it.
    pub fn name(&mut self, pointer: &str, name: &str) -> String {
        let name = name.trim();
        if name.is_empty() || name.chars().any(char::is_control) {
            self.add(
                pointer,
                "invalid_value",
                "must not be empty or hold control characters",
            );
        }
        self.at_most(pointer, name.chars().count(), MAX_NAME);
        name.to_owned()
    }

    pub fn at_most(&mut self, pointer: &str, length: usize, limit: usize) {
        if length > limit {
            self.beyond(
                pointer,
                "too_long",
                "the length",
                length as f64,
                limit as f64,
            );
        }
    }

    /// Reads `value` as a `T`, and names every unknown field and the first other misfit.
    pub fn read<T: DeserializeOwned>(&mut self, pointer: &str, mut value: Value) -> Option<T> {
        let escape = |key: &str| format!("/{}", key.replace('~', "~0").replace('/', "~1"));
        for _ in 0..20 {
            let error = match serde_path_to_error::deserialize(&value) {
                Ok(read) => return Some(read),
                Err(error) => error,
            };
            let inner: String = error
                .path()
                .iter()
                .map(|segment| match segment {
                    Segment::Seq { index } => format!("/{index}"),
                    Segment::Map { key } | Segment::Enum { variant: key } => escape(key),
                    Segment::Unknown => String::new(),
                })
                .collect();
            let detail = error.inner().to_string();
            if let Some(field) = detail
                .strip_prefix("missing field `")
                .and_then(|rest| rest.strip_suffix('`'))
            {
                self.add(
                    &format!("{pointer}{inner}/{field}"),
                    "missing_field",
                    &detail,
                );
                return None;
            }
            let unknown = detail.starts_with("unknown field");
            self.add(
                &format!("{pointer}{inner}"),
                if unknown {
                    "unknown_field"
                } else {
                    "invalid_value"
                },
                detail,
            );
            let (Some(Segment::Map { key }), true) = (error.path().iter().next_back(), unknown)
            else {
                return None;
            };
            value
                .pointer_mut(inner.rsplit_once('/')?.0)?
                .as_object_mut()?
                .remove(key)?;
        }
        None
    }

    /// Takes over the faults of a part of the request.
    pub fn absorb(&mut self, pointer: &str, refusal: Refusal) {
        for fault in refusal.faults {
            *self.add("", refusal.code, "") = Fault {
                pointer: format!("{pointer}{}", fault.pointer),
                ..fault
            };
        }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn into_list(self) -> Vec<Fault> {
        self.list
    }

    /// `value`, unless there were faults.
    pub fn or<T>(self, value: T) -> Result<T, Refusal> {
        if self.is_empty() {
            Ok(value)
        } else {
            Err(self.refusal(RefusalKind::Invalid))
        }
    }

    /// The refusal takes the code of the first fault.
    pub fn refusal(self, kind: RefusalKind) -> Refusal {
        let mut detail = match self.list.first() {
            Some(first) if !first.pointer.is_empty() => {
                format!("{}: {}", first.pointer, first.detail)
            }
            first => first.map(|first| first.detail.clone()).unwrap_or_default(),
        };
        if self.list.len() > 1 {
            detail += &format!(" (and {} more)", self.list.len() - 1);
        }
        Refusal {
            kind,
            code: self.first_code.unwrap_or("invalid_value"),
            detail,
            faults: self.list,
        }
    }
}
