//! What the events of tasks, alerts and robots' activities come to in the reports.

use serde::{Deserialize, Serialize};

use super::{Grain, Period};
use crate::{
    DateTime, ElementId, Entity, MapVersionId, RobotId, TaskId,
    activity::{Note, Odometer, RobotActivity, Wait},
    alert::{Alert, AlertKind},
    robot::Activity,
    task::{Task, TaskStatus},
};

/// One thing that has happened, at a moment or over a span.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub at: DateTime,
    pub map_version_id: Option<MapVersionId>,
    pub robot_id: Option<RobotId>,
    /// Where a task ended, or where a robot waited.
    pub place_id: Option<ElementId>,
    pub(super) occurrence: Occurrence,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Occurrence {
    TaskEnded(TaskEnd),
    Span(Span),
    AlertRaised {
        kind: AlertKind,
    },
    /// It counts at the time at which the alert was raised.
    AlertResolved {
        kind: AlertKind,
        open_ms: i64,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TaskEnd {
    pub(super) author: Author,
    pub(super) status: TaskStatus,
    pub(super) is_late: bool,
    pub(super) queue_ms: i64,
    pub(super) lead_ms: i64,
    pub(super) error_code: Option<String>,
}

/// Who wanted a task.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Author {
    Caller,
    Fleet,
    Simulation,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Span {
    pub(super) until: DateTime,
    /// With none, it is not known.
    pub(super) activity: Option<Activity>,
    pub(super) driven: Odometer,
    pub(super) wait: Option<Wait>,
    pub(super) begins_wait: bool,
}

/// An aggregate whose events count in the reports.
pub trait Reported: Entity {
    /// What one event adds. There is no state `before` the first.
    fn entries(before: Option<&Self>, after: &Self) -> Vec<Entry>;

    /// Whether no later event can add anything.
    fn is_settled(&self) -> bool;

    /// What has begun and has no entry yet, as far as it has come.
    fn running_entry(&self, _now: DateTime) -> Option<Entry> {
        None
    }
}

impl Entry {
    /// A span in which nothing is known of a robot.
    pub fn unknown(robot_id: RobotId, period: Period) -> Self {
        Self {
            at: period.from,
            map_version_id: None,
            robot_id: Some(robot_id),
            place_id: None,
            occurrence: Occurrence::Span(Span {
                until: period.to,
                activity: None,
                driven: Odometer::default(),
                wait: None,
                begins_wait: false,
            }),
        }
    }

    /// The task whose robot waits.
    pub fn waiting_task(&self) -> Option<TaskId> {
        Some(self.span()?.wait.as_ref()?.task_id)
    }

    pub(super) fn span(&self) -> Option<&Span> {
        match &self.occurrence {
            Occurrence::Span(span) => Some(span),
            Occurrence::TaskEnded(_)
            | Occurrence::AlertRaised { .. }
            | Occurrence::AlertResolved { .. } => None,
        }
    }

    pub(super) fn until(&self) -> DateTime {
        self.span().map_or(self.at, |span| span.until)
    }

    /// The part of it that lies in a period. A robot is taken to drive evenly over a span.
    pub fn within(&self, period: Period) -> Option<Self> {
        let Some(span) = self.span() else {
            return (period.from..period.to)
                .contains(&self.at)
                .then(|| self.clone());
        };
        let from = self.at.max(period.from);
        let until = span.until.min(period.to);
        if from >= until {
            return None;
        }

        let length_seconds = (span.until - self.at).as_seconds_f64();
        let part_of = |mm: i64| {
            let by = |time: DateTime| {
                (mm as f64 * (time - self.at).as_seconds_f64() / length_seconds).round() as i64
            };
            by(until) - by(from)
        };
        let part = Span {
            until,
            driven: Odometer {
                empty_mm: part_of(span.driven.empty_mm),
                loaded_mm: part_of(span.driven.loaded_mm),
            },
            begins_wait: span.begins_wait && from == self.at,
            ..span.clone()
        };
        Some(Self {
            at: from,
            occurrence: Occurrence::Span(part),
            ..self.clone()
        })
    }

    /// Its parts, each of which lies within one hour of UTC.
    pub fn by_hour(&self) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut from = Grain::Hour.floor(self.at);
        while from <= self.until() {
            let to = Grain::Hour.after(from);
            parts.extend(self.within(Period { from, to }));
            from = to;
        }
        parts
    }
}

impl Reported for Task {
    /// A stretch of a run counts only as part of that.
    fn entries(_: Option<&Self>, task: &Self) -> Vec<Entry> {
        let Some(finished_at) = task.finished_at.filter(|_| task.part_of.is_none()) else {
            return Vec::new();
        };
        let author = if task.is_simulated() {
            Author::Simulation
        } else if task.origin().is_some() {
            Author::Fleet
        } else {
            Author::Caller
        };
        let ms_until = |time: DateTime| (time - task.created_at).num_milliseconds();
        let end = TaskEnd {
            author,
            status: task.status,
            is_late: task
                .deadline_at
                .is_some_and(|deadline_at| finished_at > deadline_at),
            queue_ms: ms_until(task.assigned_at.unwrap_or(finished_at)),
            lead_ms: ms_until(finished_at),
            error_code: task.error_code.clone(),
        };
        vec![Entry {
            at: finished_at,
            map_version_id: task.map_version_id,
            robot_id: task.robot_id.clone(),
            place_id: task.parameters.to_point_id.or(task.parameters.point_id),
            occurrence: Occurrence::TaskEnded(end),
        }]
    }

    fn is_settled(&self) -> bool {
        !self.is_open()
    }
}

impl Reported for Alert {
    fn entries(before: Option<&Self>, alert: &Self) -> Vec<Entry> {
        let kind = alert.cause.kind;
        let occurrence = match (before, alert.resolved_at) {
            (None, _) => Occurrence::AlertRaised { kind },
            (Some(_), None) => return Vec::new(),
            (Some(_), Some(resolved_at)) => Occurrence::AlertResolved {
                kind,
                open_ms: (resolved_at - alert.raised_at).num_milliseconds(),
            },
        };
        vec![Entry {
            at: alert.raised_at,
            map_version_id: None,
            robot_id: alert.cause.robot_id.clone(),
            place_id: None,
            occurrence,
        }]
    }

    fn is_settled(&self) -> bool {
        !self.is_open()
    }
}

impl Reported for RobotActivity {
    fn entries(before: Option<&Self>, after: &Self) -> Vec<Entry> {
        let Some(before) = before else {
            return Vec::new();
        };
        let Note {
            since,
            odometer,
            unknown_since,
            ..
        } = after.last;
        let driven = Odometer {
            empty_mm: odometer.empty_mm - before.last.odometer.empty_mm,
            loaded_mm: odometer.loaded_mm - before.last.odometer.loaded_mm,
        };

        let mut entries = Vec::from_iter(before.span_until(unknown_since.unwrap_or(since), driven));
        if let Some(from) = unknown_since {
            entries.push(Entry {
                map_version_id: before.last.doing.map_version_id,
                ..Entry::unknown(before.id(), Period { from, to: since })
            });
        }
        entries
    }

    fn is_settled(&self) -> bool {
        false
    }

    fn running_entry(&self, now: DateTime) -> Option<Entry> {
        self.span_until(now, Odometer::default())
    }
}

impl RobotActivity {
    /// That of its last note, unless the robot is retired.
    fn span_until(&self, until: DateTime, driven: Odometer) -> Option<Entry> {
        let doing = &self.last.doing;
        let span = Span {
            until,
            activity: Some(doing.activity?),
            driven,
            wait: doing.wait.clone(),
            begins_wait: self.begins_wait,
        };
        Some(Entry {
            at: self.last.since,
            map_version_id: doing.map_version_id,
            robot_id: Some(self.id()),
            place_id: doing.wait.as_ref().and_then(|wait| wait.node_id),
            occurrence: Occurrence::Span(span),
        })
    }
}
