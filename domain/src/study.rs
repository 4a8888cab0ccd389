//! A study: the same orders, run in the fleet simulator on fleets of several sizes.

use std::{collections::BTreeMap, ops::RangeInclusive};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    DateTime, Entity, Faults, MapVersionId, Reason, Refusal, Stamp, StudyId, UnknownWord, UserId,
    map::MapVersion,
    mission::{Pin, Plan},
    policy::Policy,
    report::{FaultReport, Period, ThroughputReport, UtilisationReport, WaitingReport},
    task::{TaskParameters, TaskType},
};

pub const MAX_ORDERS: usize = 100_000;
const MAX_FLEETS: usize = 10;
const ROBOTS_RANGE: RangeInclusive<f64> = 1.0..=500.0;
const HOURS_RANGE: RangeInclusive<f64> = 0.001..=168.0;
/// Over all its fleets. One takes about 2 s of a core.
const MAX_ROBOT_HOURS: f64 = 5000.0;
const SECONDS_PER_HOUR: f64 = 3600.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Study {
    pub study_id: StudyId,
    pub question: Question,
    pub status: StudyStatus,
    /// From 0 to 1.
    pub progress: f64,
    pub results: Vec<FleetResult>,
    pub error: Option<Reason>,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub finished_at: Option<DateTime>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = StudyRequest)]
pub struct Question {
    pub map_version_id: MapVersionId,
    /// The size of each fleet.
    pub robots: Vec<u32>,
    #[serde(default)]
    #[schema(default = 0)]
    pub seed: u64,
    pub orders: Orders,
}

/// `perHour` and `hours` make up transports. `from` and `to` replay the orders that came in then.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
#[schema(as = StudyOrders)]
pub struct Orders {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_hour: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hours: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<DateTime>,
}

/// How one fleet has done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = StudyResult)]
pub struct FleetResult {
    pub robots: u32,
    /// How many it was given.
    pub orders: usize,
    /// Those that were still open at the end.
    pub unfinished_orders: usize,
    /// The real orders that can't be replayed on this map.
    pub skipped_orders: usize,
    pub throughput: ThroughputReport,
    pub utilisation: UtilisationReport,
    pub waiting: WaitingReport,
    pub faults: FaultReport,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum StudyStatus {
    Queued,
    Running,
    Completed,
    Failed,
    Canceled,
}

/// All that the simulator needs for a study, so that it reads nothing else.
pub struct Setup {
    pub map: MapVersion,
    pub policy: Policy,
    pub fleet_sizes: Vec<u32>,
    pub seed: u64,
    pub period: Period,
    pub demand: Demand,
}

pub enum Demand {
    /// Transports between random places, at random times.
    PerHour(f64),
    Replay(Replay),
}

#[derive(Default)]
pub struct Replay {
    /// In order of time.
    pub orders: Vec<ReplayedOrder>,
    pub plans: BTreeMap<Pin, Plan>,
    pub skipped: usize,
}

#[derive(Clone)]
pub struct ReplayedOrder {
    pub at: DateTime,
    pub task_type: TaskType,
    pub parameters: TaskParameters,
    pub priority: i32,
    pub deadline_at: Option<DateTime>,
    /// If it named its robot: which one that was of those that any order named.
    pub robot_number: Option<usize>,
}

#[derive(Clone)]
pub enum Command {
    Progress(f64),
    Complete(Vec<FleetResult>),
    Fail(Reason),
    Cancel,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    StudyRequested {
        study_id: StudyId,
        question: Question,
    },
    StudyProgressed {
        progress: f64,
    },
    StudyCompleted {
        results: Vec<FleetResult>,
    },
    StudyFailed(Reason),
    StudyCanceled {},
}

impl Question {
    pub fn check(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        faults.check_length("/robots", self.robots.len(), MAX_FLEETS);
        if self.robots.is_empty() {
            faults.add(
                "/robots",
                "invalid_value",
                "give the size of at least one fleet",
            );
        }
        for &size in &self.robots {
            faults.check_range("/robots", f64::from(size), ROBOTS_RANGE);
        }

        let hours = self.period()?.length().as_seconds_f64() / SECONDS_PER_HOUR;
        faults.check_range("/orders/hours", hours, HOURS_RANGE);
        faults.check_range(
            "/orders/perHour",
            self.orders.per_hour,
            0.001..=MAX_ORDERS as f64 / hours,
        );
        let robot_hours = hours * self.robots.iter().copied().map(f64::from).sum::<f64>();
        if robot_hours > MAX_ROBOT_HOURS {
            let what = "the number of robots times the hours";
            faults.add_over_limit(
                "/robots",
                "limit_exceeded",
                what,
                robot_hours,
                MAX_ROBOT_HOURS,
            );
        }
        faults.require_none()
    }

    /// Made-up orders begin with the year 2000, so that no answer depends on when it was asked for.
    pub fn period(&self) -> Result<Period, Refusal> {
        const UNTIL_2000: TimeDelta = TimeDelta::days(10_957);
        match self.orders {
            Orders {
                per_hour: Some(_),
                hours: Some(hours),
                from: None,
                to: None,
            } => {
                let mut faults = Faults::default();
                faults.check_range("/orders/hours", hours, HOURS_RANGE);
                faults.require_none()?;
                let from = DateTime::UNIX_EPOCH + UNTIL_2000;
                let to = from + TimeDelta::seconds((hours * SECONDS_PER_HOUR).ceil() as i64);
                Ok(Period { from, to })
            }
            Orders {
                per_hour: None,
                hours: None,
                from: Some(from),
                to: Some(to),
            } if from < to => Ok(Period { from, to }),
            _ => {
                let detail = "give perHour and hours, or else from and a later to";
                Err(Refusal::invalid("/orders", "invalid_value", detail))
            }
        }
    }
}

impl Study {
    pub fn is_open(&self) -> bool {
        self.finished_at.is_none()
    }

    fn finish(&mut self, status: StudyStatus, at: DateTime) {
        self.status = status;
        self.finished_at = Some(at);
    }
}

impl Entity for Study {
    const TYPE: &'static str = "Study";
    /// Its results are about all orders, so a user who is limited to some robots sees none.
    const CONFINED: bool = true;
    type Id = StudyId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::StudyRequested { study_id, question } = event else {
            return None;
        };
        Some(Self {
            study_id,
            question,
            status: StudyStatus::Queued,
            progress: 0.0,
            results: Vec::new(),
            error: None,
            created_by: stamp.by,
            created_at: stamp.at,
            finished_at: None,
        })
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        Ok(match command {
            Command::Cancel if !self.is_open() && self.status != StudyStatus::Canceled => {
                return Err(Refusal::conflict("wrong_state", "the study has ended"));
            }
            _ if !self.is_open() => Vec::new(),
            Command::Progress(progress) => vec![Event::StudyProgressed { progress }],
            Command::Complete(results) => vec![Event::StudyCompleted { results }],
            Command::Fail(reason) => vec![Event::StudyFailed(reason)],
            Command::Cancel => vec![Event::StudyCanceled {}],
        })
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        match event {
            Event::StudyRequested { .. } => {}
            Event::StudyProgressed { progress } => {
                self.status = StudyStatus::Running;
                self.progress = progress;
            }
            Event::StudyCompleted { results } => {
                self.finish(StudyStatus::Completed, stamp.at);
                self.progress = 1.0;
                self.results = results;
            }
            Event::StudyFailed(reason) => {
                self.finish(StudyStatus::Failed, stamp.at);
                self.error = Some(reason);
            }
            Event::StudyCanceled {} => self.finish(StudyStatus::Canceled, stamp.at),
        }
    }

    fn id(&self) -> StudyId {
        self.study_id
    }
}
