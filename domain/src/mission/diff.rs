//! What changed between two versions, step by step.

use std::collections::HashMap;

use super::{Step, Version};

words! {
    pub enum StepChangeKind as "UPPERCASE" { Added, Removed, Changed, Moved }
}

records! {
    pub struct Diff { from_version: u32, to_version: u32, changes: Vec<StepChange> }
    pub struct StepChange { step_id: String, change: StepChangeKind, from_index?: usize, to_index?: usize, before?: Step, after?: Step }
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
