//! What changed between two versions, step by step.
//!
//! Steps are matched by id. As few as possible count as moved: those outside a longest sequence of
//! steps that have kept their order. A step that another holds is compared on its own.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Parameter, Version, WrittenStep, all_steps, written::FoundStep};
use crate::UnknownWord;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub from_version: u32,
    pub to_version: u32,
    // The removed steps first, and then the others in their new order.
    pub changes: Vec<StepChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameter_changes: Vec<ParameterChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ParameterChange {
    pub name: String,
    pub change: StepChangeKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Parameter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Parameter>,
}

// An added step has no `from_index` and no `before`. A removed one has no `to_index` and no
// `after`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepChange {
    pub step_id: String,
    pub change: StepChangeKind,
    /// The step that holds it. Its indexes count within that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_step_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_index: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_index: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<WrittenStep>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<WrittenStep>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum StepChangeKind {
    Added,
    Removed,
    // Its content differs, whether or not it has moved too.
    Changed,
    Moved,
}

pub fn diff(from: &Version, to: &Version) -> Diff {
    Diff {
        from_version: from.version,
        to_version: to.version,
        changes: step_changes(&all_steps(&from.steps), &all_steps(&to.steps)),
        parameter_changes: parameter_changes(from, to),
    }
}

fn step_changes(from: &[FoundStep<'_>], to: &[FoundStep<'_>]) -> Vec<StepChange> {
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    for (place, found) in from.iter().enumerate() {
        unmatched.insert(&found.step.step_id, place);
    }

    // For each step of `to`, the place that it had among all steps of `from`.
    let mut former_places = Vec::new();
    for found in to {
        former_places.push(unmatched.remove(found.step.step_id.as_str()));
    }
    let matched: Vec<usize> = former_places.iter().flatten().copied().collect();
    let kept_in_order = longest_increasing_subsequence(&matched);

    let mut changes = Vec::new();
    for before in from {
        if unmatched.contains_key(before.step.step_id.as_str()) {
            changes.push(StepChange::removed(before));
        }
    }
    for (after, former_place) in to.iter().zip(former_places) {
        let before = former_place.map(|place| &from[place]);
        let has_kept_its_order = former_place.is_some_and(|place| kept_in_order.contains(&place));
        let change = match before {
            None => StepChangeKind::Added,
            Some(before) if before.step.emptied() != after.step.emptied() => {
                StepChangeKind::Changed
            }
            Some(before) if before.holder != after.holder || !has_kept_its_order => {
                StepChangeKind::Moved
            }
            Some(_) => continue,
        };
        changes.push(StepChange {
            step_id: after.step.step_id.clone(),
            change,
            parent_step_id: parent_of(after),
            from_index: before.map(|before| before.index),
            to_index: Some(after.index),
            before: before.map(|before| before.step.clone()),
            after: Some(after.step.clone()),
        });
    }
    changes
}

impl StepChange {
    fn removed(before: &FoundStep<'_>) -> Self {
        Self {
            step_id: before.step.step_id.clone(),
            change: StepChangeKind::Removed,
            parent_step_id: parent_of(before),
            from_index: Some(before.index),
            to_index: None,
            before: Some(before.step.clone()),
            after: None,
        }
    }
}

fn parent_of(found: &FoundStep<'_>) -> Option<String> {
    let (step_id, _field) = found.holder?;
    Some(step_id.to_owned())
}

fn parameter_changes(from: &Version, to: &Version) -> Vec<ParameterChange> {
    let declared = from.parameters.iter().chain(&to.parameters);
    let names: BTreeSet<&str> = declared.map(|parameter| parameter.name.as_str()).collect();

    let mut changes = Vec::new();
    for name in names {
        let before = from.parameter(name);
        let after = to.parameter(name);
        let change = match (before, after) {
            (None, _) => StepChangeKind::Added,
            (_, None) => StepChangeKind::Removed,
            _ if before != after => StepChangeKind::Changed,
            _ => continue,
        };
        changes.push(ParameterChange {
            name: name.to_owned(),
            change,
            before: before.cloned(),
            after: after.cloned(),
        });
    }
    changes
}

fn longest_increasing_subsequence(numbers: &[usize]) -> Vec<usize> {
    // `best[length]` is the subsequence of that length, so far, that ends on the lowest number.
    let mut best: Vec<Vec<usize>> = vec![Vec::new()];
    for &number in numbers {
        let can_be_extended =
            |sequence: &Vec<usize>| sequence.last().is_none_or(|&last| last < number);
        let length = best.partition_point(can_be_extended);

        let mut extended = best[length - 1].clone();
        extended.push(number);
        if length == best.len() {
            best.push(extended);
        } else {
            best[length] = extended;
        }
    }
    best.pop().unwrap_or_default()
}
