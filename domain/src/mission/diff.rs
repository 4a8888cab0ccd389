//! What changed between two versions, step by step.
//!
//! Steps are matched by id. As few as possible count as moved: those outside a longest sequence of
//! steps that have kept their order.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Step, Version};
use crate::UnknownWord;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub from_version: u32,
    pub to_version: u32,
    // The removed steps first, and then the others in their new order.
    pub changes: Vec<StepChange>,
}

// An added step has no `from_index` and no `before`. A removed one has no `to_index` and no
// `after`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepChange {
    pub step_id: String,
    pub change: StepChangeKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_index: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_index: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Step>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Step>,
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
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    for (index, step) in from.steps.iter().enumerate() {
        unmatched.insert(&step.step_id, index);
    }

    // For each step of `to`, the index that it had in `from`.
    let mut from_indexes = Vec::new();
    for step in to.steps.iter() {
        from_indexes.push(unmatched.remove(step.step_id.as_str()));
    }
    let matched: Vec<usize> = from_indexes.iter().flatten().copied().collect();
    let kept_in_order = longest_increasing_subsequence(&matched);

    let mut changes = Vec::new();
    for (index, step) in from.steps.iter().enumerate() {
        if unmatched.contains_key(step.step_id.as_str()) {
            changes.push(StepChange::removed(index, step));
        }
    }
    for (to_index, step) in to.steps.iter().enumerate() {
        let from_index = from_indexes[to_index];
        let change = match from_index {
            None => StepChangeKind::Added,
            Some(index) if from.steps[index] != *step => StepChangeKind::Changed,
            Some(index) if !kept_in_order.contains(&index) => StepChangeKind::Moved,
            Some(_) => continue,
        };
        changes.push(StepChange {
            step_id: step.step_id.clone(),
            change,
            from_index,
            to_index: Some(to_index),
            before: from_index.map(|index| from.steps[index].clone()),
            after: Some(step.clone()),
        });
    }

    Diff {
        from_version: from.version,
        to_version: to.version,
        changes,
    }
}

impl StepChange {
    fn removed(from_index: usize, step: &Step) -> Self {
        Self {
            step_id: step.step_id.clone(),
            change: StepChangeKind::Removed,
            from_index: Some(from_index),
            to_index: None,
            before: Some(step.clone()),
            after: None,
        }
    }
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
