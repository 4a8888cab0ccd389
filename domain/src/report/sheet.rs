//! Sorts entries and ready tallies into the rows of one report.

use std::collections::{BTreeMap, HashMap};

use chrono::{TimeDelta, Timelike};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use super::{Entry, Period, Tally};
use crate::{DateTime, ElementId, Refusal, RobotId, UnknownWord};

/// A year has fewer hours.
const MAX_PERIODS: usize = 10_000;
/// The hours and days of every time zone begin at a multiple of this.
const ZONE_STEP: TimeDelta = TimeDelta::minutes(15);

#[derive(Debug, Clone, Copy, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum ReportKind {
    Throughput,
    Utilisation,
    Waiting,
    Faults,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum GroupBy {
    Hour,
    Day,
    Robot,
    Point,
}

/// What a report covers, and what its rows are.
#[derive(Debug, Clone, Copy)]
pub struct Frame {
    pub period: Period,
    pub group_by: GroupBy,
    pub time_zone: Tz,
}

pub struct Sheet {
    frame: Frame,
    /// Those of the rows, in order. If the rows are not times, it is only the whole.
    periods: Vec<Period>,
    tallies: BTreeMap<RowKey, Tally>,
    place_names: HashMap<ElementId, String>,
    recorded_since: Option<DateTime>,
}

/// It has only the field that the report is grouped by.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    period: usize,
    robot_id: Option<RobotId>,
    place_id: Option<ElementId>,
}

/// What every report begins with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ReportHeading)]
pub(super) struct Heading {
    from: DateTime,
    to: DateTime,
    group_by: GroupBy,
    time_zone: String,
    /// Present if part of the period was recorded by a version that noted less.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unknown: Option<Unknown>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ReportUnknown)]
struct Unknown {
    until: DateTime,
    what: String,
}

/// What a row is about. One with no `key` has what concerns no robot, or no place.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ReportGroup)]
pub(super) struct Group {
    /// The local day or hour, the robot's id, or the name of the point or node.
    key: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    from: Option<DateTime>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    to: Option<DateTime>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    point_id: Option<ElementId>,
}

/// A sheet, with its sums made.
pub(super) struct Summed {
    pub(super) heading: Heading,
    pub(super) total: Tally,
    pub(super) rows: Vec<(Group, Tally)>,
}

impl ReportKind {
    pub fn usual_grouping(self) -> GroupBy {
        match self {
            Self::Throughput | Self::Faults => GroupBy::Day,
            Self::Utilisation => GroupBy::Robot,
            Self::Waiting => GroupBy::Point,
        }
    }
}

impl Frame {
    pub fn in_utc(period: Period, group_by: GroupBy) -> Self {
        Self {
            period,
            group_by,
            time_zone: Tz::UTC,
        }
    }

    /// The local hours or days that lie in a part of the frame.
    fn periods_within(self, part: Period) -> Result<Vec<Period>, Refusal> {
        let mut periods = Vec::new();
        let mut from = part.from;
        while from < part.to {
            if periods.len() == MAX_PERIODS {
                let detail = format!("a report has at most {MAX_PERIODS} hours or days");
                return Err(Refusal::invalid("/groupBy", "limit_exceeded", detail));
            }
            let to = self
                .start_of_next_row(from)
                .map_or(part.to, |next| next.min(part.to));
            periods.push(Period { from, to });
            from = to;
        }
        Ok(periods)
    }

    /// It goes by the local clock, so a day may have 23 or 25 hours.
    fn start_of_next_row(self, time: DateTime) -> Option<DateTime> {
        let local = time.with_timezone(&self.time_zone);
        let seconds_into_hour = local.num_seconds_from_midnight() % 3600;
        match self.group_by {
            GroupBy::Hour => {
                let start = time.with_nanosecond(0)? - TimeDelta::seconds(seconds_into_hour.into());
                Some(start + TimeDelta::hours(1))
            }
            GroupBy::Day => {
                // Where the clocks go forward at midnight, the day begins later.
                let midnight = local.date_naive().succ_opt()?.and_hms_opt(0, 0, 0)?;
                let mut tries = (0..=96).map(|steps| midnight + ZONE_STEP * steps);
                let start =
                    tries.find_map(|tried| tried.and_local_timezone(self.time_zone).earliest());
                Some(start?.to_utc())
            }
            GroupBy::Robot | GroupBy::Point => None,
        }
    }
}

impl Sheet {
    /// `recorded` is the time in which anything can have happened. No row lies outside it.
    pub fn new(frame: Frame, recorded: Period) -> Result<Self, Refusal> {
        if frame.period.from > frame.period.to {
            return Err(Refusal::invalid(
                "/to",
                "invalid_value",
                "must not be before from",
            ));
        }
        let covered = Period {
            from: frame.period.from.max(recorded.from),
            to: frame.period.to.min(recorded.to),
        };
        Ok(Self {
            frame,
            periods: frame.periods_within(covered)?,
            tallies: BTreeMap::new(),
            place_names: HashMap::new(),
            recorded_since: None,
        })
    }

    pub fn group_by(&self) -> GroupBy {
        self.frame.group_by
    }

    pub fn periods(&self) -> &[Period] {
        &self.periods
    }

    /// Takes in as much of an entry as lies in the frame.
    pub fn add_entry(&mut self, entry: &Entry) {
        let first = self.index_of_period(entry.at);
        for index in first..self.periods.len() {
            let Some(part) = entry.within(self.periods[index]) else {
                return;
            };
            self.row(index, part.robot_id.as_ref(), part.place_id)
                .add(&part);
        }
    }

    /// Takes in a tally of a time from `start` on that lies within one of the periods.
    pub fn add_tally(
        &mut self,
        start: DateTime,
        robot_id: Option<&RobotId>,
        place_id: Option<ElementId>,
        tally: &Tally,
    ) {
        let index = self.index_of_period(start);
        self.row(index, robot_id, place_id).merge(tally);
    }

    fn index_of_period(&self, time: DateTime) -> usize {
        self.periods.partition_point(|period| period.to <= time)
    }

    fn row(
        &mut self,
        period: usize,
        robot_id: Option<&RobotId>,
        place_id: Option<ElementId>,
    ) -> &mut Tally {
        let mut key = RowKey::default();
        match self.frame.group_by {
            GroupBy::Hour | GroupBy::Day => key.period = period,
            GroupBy::Robot => key.robot_id = robot_id.cloned(),
            GroupBy::Point => key.place_id = place_id,
        }
        self.tallies.entry(key).or_default()
    }

    /// The points and nodes that have a row.
    pub fn place_ids(&self) -> Vec<ElementId> {
        self.tallies.keys().filter_map(|key| key.place_id).collect()
    }

    pub fn name_places(&mut self, names: HashMap<ElementId, String>) {
        self.place_names = names;
    }

    /// Says that no activities, waits or alerts were recorded before a time.
    pub fn note_recorded_since(&mut self, time: DateTime) {
        self.recorded_since = Some(time).filter(|&time| self.frame.period.from < time);
    }

    /// `lacking` says what this report can't tell of the time before all was recorded.
    pub(super) fn sum_up(mut self, lacking: &str) -> Summed {
        let mut total = Tally::default();
        let mut rows = Vec::new();
        for (key, tally) in std::mem::take(&mut self.tallies) {
            total.merge(&tally);
            rows.push((self.group_of(key), tally));
        }
        let heading = Heading {
            from: self.frame.period.from,
            to: self.frame.period.to,
            group_by: self.frame.group_by,
            time_zone: self.frame.time_zone.to_string(),
            unknown: self.recorded_since.map(|until| Unknown {
                until,
                what: lacking.to_owned(),
            }),
        };
        Summed {
            heading,
            total,
            rows,
        }
    }

    fn group_of(&self, key: RowKey) -> Group {
        let of_time = |format: &str| {
            let Period { from, to } = self.periods[key.period];
            Group {
                key: Some(
                    from.with_timezone(&self.frame.time_zone)
                        .format(format)
                        .to_string(),
                ),
                from: Some(from),
                to: Some(to),
                ..Group::default()
            }
        };
        let name_of = |id: ElementId| match self.place_names.get(&id) {
            Some(name) if !name.is_empty() => name.clone(),
            Some(_) | None => id.to_string(),
        };
        match self.frame.group_by {
            GroupBy::Hour => of_time("%FT%H:00%:z"),
            GroupBy::Day => of_time("%F"),
            GroupBy::Robot => Group {
                key: key.robot_id.as_ref().map(RobotId::to_string),
                robot_id: key.robot_id,
                ..Group::default()
            },
            GroupBy::Point => Group {
                key: key.place_id.map(name_of),
                point_id: key.place_id,
                ..Group::default()
            },
        }
    }
}
