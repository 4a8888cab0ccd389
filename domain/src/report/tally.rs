//! The sum of any number of entries.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Entry,
    durations::Durations,
    entry::{Author, Occurrence, Span, TaskEnd},
};
use crate::{DateTime, alert::AlertKind, robot::Activity, task::TaskStatus};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Tally {
    #[serde(skip_serializing_if = "is_empty")]
    pub(super) tasks: TaskTally,
    #[serde(skip_serializing_if = "is_empty")]
    pub(super) time: TimeTally,
    #[serde(skip_serializing_if = "is_empty")]
    pub(super) waits: WaitTally,
    /// By the error code of an order.
    #[serde(skip_serializing_if = "is_empty")]
    pub(super) failures: BTreeMap<String, FaultTally>,
    #[serde(skip_serializing_if = "is_empty")]
    pub(super) alerts: BTreeMap<AlertKind, FaultTally>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TaskTally {
    pub(super) orders: Ends,
    pub(super) own: Ends,
    pub(super) simulated: Ends,
    // These are of the orders that were completed.
    pub(super) late: u64,
    pub(super) queue_times: Durations,
    pub(super) lead_times: Durations,
}

/// How many tasks have ended in each way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = TaskEnds)]
pub(super) struct Ends {
    completed: u64,
    failed: u64,
    canceled: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TimeTally {
    pub(super) micros_by_activity: BTreeMap<Activity, i64>,
    pub(super) unknown_micros: i64,
    pub(super) empty_mm: i64,
    pub(super) loaded_mm: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WaitTally {
    pub(super) count: u64,
    pub(super) micros_by_cause: BTreeMap<String, i64>,
    pub(super) micros_by_blocker: BTreeMap<String, i64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FaultTally {
    pub(super) count: u64,
    pub(super) first_at: Option<DateTime>,
    pub(super) last_at: Option<DateTime>,
    pub(super) resolved: u64,
    /// How long those were open, together.
    pub(super) open_ms: i64,
}

pub(super) fn is_empty<T: Default + PartialEq>(part: &T) -> bool {
    *part == T::default()
}

impl Tally {
    pub fn add(&mut self, entry: &Entry) {
        let one_more = FaultTally {
            count: 1,
            first_at: Some(entry.at),
            last_at: Some(entry.at),
            ..FaultTally::default()
        };
        match &entry.occurrence {
            Occurrence::TaskEnded(end) => {
                self.tasks.add(end);
                if let Some(code) = end
                    .error_code
                    .clone()
                    .filter(|_| end.author == Author::Caller)
                {
                    self.failures.entry(code).or_default().merge(&one_more);
                }
            }
            Occurrence::Span(span) => {
                let micros = (span.until - entry.at).num_microseconds().unwrap_or(0);
                self.time.add(span, micros);
                self.waits.add(span, micros);
            }
            Occurrence::AlertRaised { kind } => {
                self.alerts.entry(*kind).or_default().merge(&one_more)
            }
            Occurrence::AlertResolved { kind, open_ms } => {
                let of_kind = self.alerts.entry(*kind).or_default();
                of_kind.resolved += 1;
                of_kind.open_ms += open_ms;
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.tasks.merge(&other.tasks);
        self.time.merge(&other.time);
        self.waits.merge(&other.waits);
        for (code, faults) in &other.failures {
            self.failures.entry(code.clone()).or_default().merge(faults);
        }
        for (&kind, faults) in &other.alerts {
            self.alerts.entry(kind).or_default().merge(faults);
        }
    }
}

impl TaskTally {
    fn add(&mut self, end: &TaskEnd) {
        match end.author {
            Author::Caller => self.orders.add(end.status),
            Author::Fleet => self.own.add(end.status),
            Author::Simulation => self.simulated.add(end.status),
        }
        if end.author != Author::Caller || end.status != TaskStatus::Completed {
            return;
        }
        if end.is_late {
            self.late += 1;
        }
        self.queue_times.add(end.queue_ms);
        self.lead_times.add(end.lead_ms);
    }

    fn merge(&mut self, other: &Self) {
        self.orders.merge(other.orders);
        self.own.merge(other.own);
        self.simulated.merge(other.simulated);
        self.late += other.late;
        self.queue_times.merge(&other.queue_times);
        self.lead_times.merge(&other.lead_times);
    }
}

impl Ends {
    fn add(&mut self, status: TaskStatus) {
        match status {
            TaskStatus::Completed => self.completed += 1,
            TaskStatus::Failed => self.failed += 1,
            TaskStatus::Canceled => self.canceled += 1,
            TaskStatus::Queued
            | TaskStatus::Assigned
            | TaskStatus::Running
            | TaskStatus::Paused => {}
        }
    }

    fn merge(&mut self, other: Self) {
        self.completed += other.completed;
        self.failed += other.failed;
        self.canceled += other.canceled;
    }
}

impl TimeTally {
    fn add(&mut self, span: &Span, micros: i64) {
        match span.activity {
            Some(activity) => *self.micros_by_activity.entry(activity).or_default() += micros,
            None => self.unknown_micros += micros,
        }
        self.empty_mm += span.driven.empty_mm;
        self.loaded_mm += span.driven.loaded_mm;
    }

    fn merge(&mut self, other: &Self) {
        add_each(&mut self.micros_by_activity, &other.micros_by_activity);
        self.unknown_micros += other.unknown_micros;
        self.empty_mm += other.empty_mm;
        self.loaded_mm += other.loaded_mm;
    }
}

impl WaitTally {
    fn add(&mut self, span: &Span, micros: i64) {
        let Some(wait) = &span.wait else {
            return;
        };
        if span.begins_wait {
            self.count += 1;
        }
        *self.micros_by_cause.entry(wait.cause.clone()).or_default() += micros;
        for blocker in &wait.blocked_by {
            *self.micros_by_blocker.entry(blocker.clone()).or_default() += micros;
        }
    }

    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        add_each(&mut self.micros_by_cause, &other.micros_by_cause);
        add_each(&mut self.micros_by_blocker, &other.micros_by_blocker);
    }
}

impl FaultTally {
    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.first_at = self.first_at.into_iter().chain(other.first_at).min();
        self.last_at = self.last_at.max(other.last_at);
        self.resolved += other.resolved;
        self.open_ms += other.open_ms;
    }
}

fn add_each<Key: Ord + Clone>(sums: &mut BTreeMap<Key, i64>, more: &BTreeMap<Key, i64>) {
    for (key, amount) in more {
        *sums.entry(key.clone()).or_default() += amount;
    }
}
