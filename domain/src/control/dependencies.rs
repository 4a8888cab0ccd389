//! The working set's index of the tasks that wait for a time or for other tasks.

use std::{collections::BTreeSet, sync::Arc};

use imbl::{OrdMap, OrdSet};

use super::WorkingSet;
use crate::{
    RobotId, TaskId,
    task::{Task, TaskStatus},
};

#[derive(Debug, Clone, Default)]
pub(super) struct Dependencies {
    deferred: OrdSet<TaskId>,
    /// Each task that a deferred one waits for, with its last state once it has ended.
    predecessors: OrdMap<TaskId, Option<Arc<Task>>>,
    /// The queued tasks that each robot is kept for.
    kept_robots: OrdMap<RobotId, OrdSet<TaskId>>,
}

impl Dependencies {
    pub(super) fn index(&mut self, earlier: Option<&Task>, task: &Arc<Task>) {
        if task.is_deferred {
            self.deferred.insert(task.task_id);
            for &id in &task.terms.after {
                self.predecessors.entry(id).or_insert(None);
            }
        } else {
            self.deferred.remove(&task.task_id);
        }
        if !task.is_open() && self.predecessors.contains_key(&task.task_id) {
            self.predecessors.insert(task.task_id, Some(task.clone()));
        }

        if let Some(robot) = earlier.and_then(robot_kept_by)
            && let Some(tasks) = self.kept_robots.get_mut(robot)
        {
            tasks.remove(&task.task_id);
        }
        if let Some(robot) = robot_kept_by(task) {
            let tasks = self.kept_robots.entry(robot.clone()).or_default();
            tasks.insert(task.task_id);
        }
    }
}

fn robot_kept_by(task: &Task) -> Option<&RobotId> {
    let keeps_one = task.terms.same_robot && task.status == TaskStatus::Queued;
    task.robot_id.as_ref().filter(|_| keeps_one)
}

impl WorkingSet {
    pub(super) fn deferred_tasks(&self) -> impl Iterator<Item = &Task> {
        self.dependencies
            .deferred
            .iter()
            .filter_map(|id| self.get(id))
    }

    /// `None` until whoever keeps the working set has tracked it.
    pub(super) fn predecessor(&self, id: TaskId) -> Option<&Task> {
        let ended = self.dependencies.predecessors.get(&id);
        self.get(&id).or(ended.and_then(Option::as_deref))
    }

    /// The predecessors that had ended and left memory before anything waited for them.
    pub fn missing_predecessors(&self) -> Vec<TaskId> {
        let awaited = self.dependencies.predecessors.keys().copied();
        awaited
            .filter(|&id| self.predecessor(id).is_none())
            .collect()
    }

    /// Whether a robot may take only a task that follows its last.
    pub(super) fn is_kept(&self, robot: &RobotId) -> bool {
        let tasks = self.dependencies.kept_robots.get(robot);
        tasks.is_some_and(|tasks| !tasks.is_empty())
    }

    pub(super) fn forget_unawaited_predecessors(&mut self) {
        let lists = self.deferred_tasks().map(|task| &task.terms.after);
        let awaited: BTreeSet<TaskId> = lists.flatten().copied().collect();
        let known: BTreeSet<TaskId> = self.dependencies.predecessors.keys().copied().collect();
        for unawaited in known.difference(&awaited) {
            self.dependencies.predecessors.remove(unawaited);
        }
    }
}
