//! Lets a task into the queue once its time has come and its predecessors have completed.

use crate::{
    Reason, Refusal, RobotId,
    control::{Decision, Inputs, Transaction},
    task::{Command, Task, TaskStatus},
};

const DECISIONS_PER_TICK: usize = 500;

pub(super) fn review(inputs: &Inputs) -> Vec<Decision> {
    let tasks = inputs.fleet.deferred_tasks().filter(|task| !task.is_held());
    let changes = tasks.filter_map(|task| Some((task, change_for(inputs, task)?)));
    changes
        .take(DECISIONS_PER_TICK)
        .filter_map(|(task, change)| inputs.decide(|transaction| change.make(transaction, task)))
        .collect()
}

enum Change {
    Fail(Reason),
    Update {
        kept_robot: Option<RobotId>,
        /// With none, it is ready.
        waits_for: Option<Reason>,
    },
}

fn change_for(inputs: &Inputs, task: &Task) -> Option<Change> {
    let ids = task.terms.after.iter();
    let predecessors: Vec<&Task> = ids
        .map(|&id| inputs.fleet.predecessor(id))
        .collect::<Option<_>>()?;

    let has_fallen_through =
        |task: &Task| matches!(task.status, TaskStatus::Failed | TaskStatus::Canceled);
    if let Some(unfinished) = predecessors.iter().find(|task| has_fallen_through(task)) {
        let message = format!(
            "task {}, which it comes after, is {}",
            unfinished.task_id, unfinished.status
        );
        return Some(Change::Fail(Reason::new("predecessor_failed", message)));
    }

    let kept_robot = robot_to_keep(task, &predecessors);
    let is_waiting_for_tasks = predecessors.iter().any(|task| task.is_open());
    let waits_for = task.terms.reason_to_wait(is_waiting_for_tasks, inputs.now);
    let is_unchanged =
        waits_for.is_some() && waits_for == task.waiting_reason && kept_robot == task.robot_id;
    (!is_unchanged).then_some(Change::Update {
        kept_robot,
        waits_for,
    })
}

/// No robot is kept while a predecessor is queued, because that may need the very same one.
fn robot_to_keep(task: &Task, predecessors: &[&Task]) -> Option<RobotId> {
    if !task.terms.same_robot {
        return task.robot_id.clone();
    }
    if predecessors
        .iter()
        .any(|task| task.status == TaskStatus::Queued)
    {
        return None;
    }
    predecessors.last()?.robot_id.clone()
}

impl Change {
    fn make(self, transaction: &mut Transaction, task: &Task) -> Result<(), Refusal> {
        let id = task.task_id;
        match self {
            Self::Fail(reason) => transaction.fail_task(id, reason),
            Self::Update {
                kept_robot,
                waits_for,
            } => {
                transaction.change_task(id, Command::KeepRobot(kept_robot))?;
                transaction.change_task(id, waits_for.map_or(Command::MakeReady, Command::Wait))?;
                Ok(())
            }
        }
    }
}
