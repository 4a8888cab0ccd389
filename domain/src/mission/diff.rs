//! What changed between two versions, step by step.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Step, Version};
use crate::UnknownWord;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum StepChangeKind {
    Added,
    Removed,
    Changed,
    Moved,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Diff {
    pub from_version: u32,
    pub to_version: u32,
    pub changes: Vec<StepChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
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

/// Steps are matched by id. As few as possible count as moved: those outside a longest run that kept its order.
pub fn diff(from: &Version, to: &Version) -> Diff {
    let mut old: HashMap<&str, usize> = from
        .steps
        .iter()
        .enumerate()
        .map(|(index, step)| (step.step_id.as_str(), index))
        .collect();
    let sources: Vec<Option<usize>> = to
        .steps
        .iter()
        .map(|step| old.remove(step.step_id.as_str()))
        .collect();
    let in_order = longest_rising(&sources.iter().copied().flatten().collect::<Vec<_>>());
    let change =
        |change, step: &Step, from_index: Option<usize>, to_index: Option<usize>| StepChange {
            step_id: step.step_id.clone(),
            change,
            from_index,
            to_index,
            before: from_index.map(|index| from.steps[index].clone()),
            after: to_index.map(|index| to.steps[index].clone()),
        };
    let removed = from
        .steps
        .iter()
        .enumerate()
        .filter(|(_, step)| old.contains_key(step.step_id.as_str()))
        .map(|(index, step)| change(StepChangeKind::Removed, step, Some(index), None));
    let others = to
        .steps
        .iter()
        .zip(sources)
        .enumerate()
        .filter_map(|(index, (step, source))| {
            let kind = match source {
                None => StepChangeKind::Added,
                Some(source) if from.steps[source] != *step => StepChangeKind::Changed,
                Some(source) if !in_order.contains(&source) => StepChangeKind::Moved,
                Some(_) => return None,
            };
            Some(change(kind, step, source, Some(index)))
        });
    Diff {
        from_version: from.version,
        to_version: to.version,
        changes: removed.chain(others).collect(),
    }
}

fn longest_rising(numbers: &[usize]) -> Vec<usize> {
    // The run at index N is the one of length N that ends lowest.
    let mut runs: Vec<Vec<usize>> = vec![Vec::new()];
    for &number in numbers {
        let length = runs.partition_point(|run| run.last().is_none_or(|&last| last < number));
        let run = [runs[length - 1].as_slice(), &[number]].concat();
        if length == runs.len() {
            runs.push(run)
        } else {
            runs[length] = run
        }
    }
    runs.pop().unwrap_or_default()
}
