//! Why a task took as long as it did: phases that cover its life with no gap.
//!
//! The task's own events give the phases. The waits of its robot are then laid over those, because
//! they are shorter than what a task notes, and say for whom.

use serde::Serialize;
use utoipa::ToSchema;

use super::Entry;
use crate::{
    DateTime, ElementId, RobotId, TaskId,
    task::{Task, TaskStatus},
};

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TaskTimeline)]
pub struct Timeline {
    task_id: TaskId,
    /// The last phase of an open task lasts until now.
    pub phases: Vec<Phase>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TaskPhase)]
pub struct Phase {
    from: DateTime,
    to: DateTime,
    #[serde(flatten)]
    standing: Standing,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TaskStanding)]
struct Standing {
    kind: PhaseKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
    /// The code of a waiting reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// The ids of robots, or the name of a device.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocked_by: Vec<String>,
    /// Where its robot waited.
    #[serde(skip_serializing_if = "Option::is_none")]
    node_id: Option<ElementId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schema(as = TaskPhaseKind)]
enum PhaseKind {
    Queued,
    Assigned,
    Working,
    Waiting,
    Charging,
    Paused,
}

#[derive(Default)]
pub struct TimelineBuilder {
    /// How the task stood from each time on, in order.
    changes: Vec<(DateTime, Standing)>,
}

impl TimelineBuilder {
    /// Takes the task after each of its events.
    pub fn follow(&mut self, task: &Task) {
        let standing = Standing::of(task);
        let last = self.changes.last();
        if task.is_open() && last.is_none_or(|(_, last)| *last != standing) {
            // Two nodes may have stamped its events, by clocks that differ.
            let from = last.map_or(task.updated_at, |(from, _)| task.updated_at.max(*from));
            self.changes.push((from, standing));
        }
    }

    /// `waits` are those of its robots, in order.
    pub fn finish(self, task: &Task, waits: &[Entry], now: DateTime) -> Timeline {
        let end = task.finished_at.unwrap_or(now).max(task.created_at);
        let mut times: Vec<DateTime> = self.changes.iter().map(|(from, _)| *from).collect();
        times.extend(waits.iter().flat_map(|wait| [wait.at, wait.until()]));
        times.retain(|time| (task.created_at..end).contains(time));
        times.extend([task.created_at, end]);
        times.sort_unstable();
        times.dedup();

        let mut phases: Vec<Phase> = Vec::new();
        for (index, &from) in times.iter().enumerate() {
            // A task that has ended as soon as it began still has one phase.
            let Some(to) = times
                .get(index + 1)
                .copied()
                .or((index == 0).then_some(from))
            else {
                break;
            };
            let standing = self.standing_at(from, waits);
            match phases.last_mut() {
                Some(last) if last.standing == standing => last.to = to,
                Some(_) | None => phases.push(Phase { from, to, standing }),
            }
        }
        Timeline {
            task_id: task.task_id,
            phases,
        }
    }

    fn standing_at(&self, time: DateTime, waits: &[Entry]) -> Standing {
        let begun = self.changes.partition_point(|(from, _)| *from <= time);
        let (_, own) = &self.changes[begun.saturating_sub(1)];

        let next = waits.partition_point(|wait| wait.until() <= time);
        let current = waits.get(next).filter(|wait| wait.at <= time);
        let wait = current.and_then(|entry| entry.span()?.wait.as_ref());
        match (own.kind, wait) {
            (PhaseKind::Queued | PhaseKind::Paused, _) | (_, None) => own.clone(),
            (_, Some(wait)) => Standing {
                kind: PhaseKind::Waiting,
                robot_id: own.robot_id.clone(),
                reason: Some(wait.cause.clone()),
                blocked_by: wait.blocked_by.clone(),
                node_id: wait.node_id,
            },
        }
    }
}

impl Standing {
    fn of(task: &Task) -> Self {
        let kind = match task.status {
            TaskStatus::Queued => PhaseKind::Queued,
            TaskStatus::Paused => PhaseKind::Paused,
            _ if task.waiting_reason.is_some() => PhaseKind::Waiting,
            TaskStatus::Assigned => PhaseKind::Assigned,
            _ if task.charging_since.is_some() => PhaseKind::Charging,
            _ => PhaseKind::Working,
        };
        Self {
            kind,
            robot_id: task.robot_id.clone().filter(|_| task.is_active()),
            reason: task
                .waiting_reason
                .as_ref()
                .map(|reason| reason.code.clone()),
            blocked_by: Vec::new(),
            node_id: None,
        }
    }
}
