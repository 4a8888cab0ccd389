//! A schedule: an order that is placed again and again, by the clock of a time zone.
//!
//! Each event names the next time, and the task of a time commits with the event that moves past
//! it. So no restart fires a time twice.

use chrono::SubsecRound;
use chrono_tz::Tz;
use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule},
};
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, VariantNames};
use utoipa::ToSchema;

use crate::{
    Audience, DateTime, Entity, Faults, Reason, Refusal, ScheduleId, Stamp, TaskId, UserId,
    task::Order,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    pub schedule_id: ScheduleId,
    pub definition: Definition,
    /// Absent once it is deleted, or has no time left.
    pub next_at: Option<DateTime>,
    pub last_fired_at: Option<DateTime>,
    pub last_task_id: Option<TaskId>,
    /// Why its last time made no task.
    pub last_error: Option<Reason>,
    /// Its tasks are ordered in this user's name.
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub deleted_at: Option<DateTime>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = NewSchedule)]
pub struct Definition {
    pub name: String,
    /// Minute, hour, day, month and weekday, such as `30 2 * * MON-FRI`.
    pub cron: String,
    /// Such as `Europe/Berlin`.
    pub time_zone: String,
    pub task: Order,
}

pub enum Command {
    /// Its time has come, and has made this task.
    Fire(TaskId),
    /// Its time has come, and makes no task.
    Skip(Reason),
    Delete,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
#[serde(rename_all_fields = "camelCase")]
#[allow(clippy::large_enum_variant, reason = "few exist at a time")]
pub enum Event {
    ScheduleCreated {
        schedule_id: ScheduleId,
        definition: Definition,
        next_at: DateTime,
    },
    ScheduleFired {
        task_id: TaskId,
        next_at: Option<DateTime>,
    },
    ScheduleSkipped {
        reason: Reason,
        next_at: Option<DateTime>,
    },
    ScheduleDeleted {},
}

impl Definition {
    fn parsed_cron(&self) -> Result<Cron, Refusal> {
        // With this rule, only a time with no wildcard is kept to once when the clocks change.
        let parser = CronParser::builder()
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .build();
        let parsed = parser.parse(&self.cron);
        parsed.map_err(|error| Refusal::invalid("/cron", "invalid_value", error.to_string()))
    }

    fn zone(&self) -> Result<Tz, Refusal> {
        Tz::from_str_insensitive(self.time_zone.trim()).map_err(|_| {
            let detail = "expected the name of a time zone, such as Europe/Berlin";
            Refusal::invalid("/timeZone", "invalid_value", detail)
        })
    }

    fn first_time_after(&self, moment: DateTime) -> Result<DateTime, Refusal> {
        let local = moment.trunc_subsecs(0).with_timezone(&self.zone()?);
        match self.parsed_cron()?.find_next_occurrence(&local, false) {
            Ok(next) => Ok(next.to_utc()),
            Err(_) => Err(Refusal::invalid(
                "/cron",
                "invalid_value",
                "that time never comes",
            )),
        }
    }

    /// Refuses what can hold for one task only.
    fn check(&self) -> Result<(), Refusal> {
        let mut faults = Faults::default();
        faults.check_name("/name", &self.name);
        faults.check_name("/cron", &self.cron);

        let order = &self.task;
        let fields = [
            ("externalId", order.external_id.is_some()),
            ("notBefore", order.not_before.is_some()),
            ("deadlineAt", order.deadline_at.is_some()),
            ("after", order.after.is_some()),
        ];
        for (field, is_given) in fields {
            if is_given {
                let detail = format!("the task of a schedule takes no `{field}`");
                faults.add(&format!("/task/{field}"), "unknown_field", detail);
            }
        }
        faults.require_none()
    }
}

impl Schedule {
    /// Checks a new schedule, and returns its first event.
    pub fn create(
        schedule_id: ScheduleId,
        definition: Definition,
        now: DateTime,
    ) -> Result<Event, Refusal> {
        definition.check()?;
        Ok(Event::ScheduleCreated {
            schedule_id,
            next_at: definition.first_time_after(now)?,
            definition,
        })
    }

    pub fn is_due(&self, now: DateTime) -> bool {
        self.next_at.is_some_and(|next_at| next_at <= now)
    }
}

impl Entity for Schedule {
    const TYPE: &'static str = "Schedule";
    const CONFINED: bool = true;
    type Id = ScheduleId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
        let Event::ScheduleCreated {
            schedule_id,
            definition,
            next_at,
        } = event
        else {
            return None;
        };
        Some(Self {
            schedule_id,
            definition,
            next_at: Some(next_at),
            last_fired_at: None,
            last_task_id: None,
            last_error: None,
            created_by: stamp.by,
            created_at: stamp.at,
            deleted_at: None,
        })
    }

    fn decide(&self, command: Command, now: DateTime) -> Result<Vec<Event>, Refusal> {
        // Counted from now, so that all the times which an outage has passed make one task.
        let next_at = self.definition.first_time_after(now).ok();
        match command {
            Command::Delete if self.deleted_at.is_some() => Ok(Vec::new()),
            Command::Delete => Ok(vec![Event::ScheduleDeleted {}]),
            Command::Fire(_) | Command::Skip(_) if !self.is_due(now) => {
                Err(Refusal::conflict("not_due", "its time has not come"))
            }
            Command::Fire(task_id) => Ok(vec![Event::ScheduleFired { task_id, next_at }]),
            Command::Skip(reason) => Ok(vec![Event::ScheduleSkipped { reason, next_at }]),
        }
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        match event {
            Event::ScheduleCreated { .. } => {}
            Event::ScheduleFired { task_id, next_at } => {
                self.next_at = next_at;
                self.last_fired_at = Some(stamp.at);
                self.last_task_id = Some(task_id);
                self.last_error = None;
            }
            Event::ScheduleSkipped { reason, next_at } => {
                self.next_at = next_at;
                self.last_error = Some(reason);
            }
            Event::ScheduleDeleted {} => {
                self.next_at = None;
                self.deleted_at = Some(stamp.at);
            }
        }
    }

    fn id(&self) -> ScheduleId {
        self.schedule_id
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: self.definition.task.robot_id.as_ref(),
            owner: self.created_by,
        }
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::{
        entity::testing::id,
        task::{TaskParameters, TaskType},
    };

    /// Asks a schedule every 50 s whether it is due, and returns the times that it has fired for.
    fn times_fired(cron: &str, from: &str, hours: i64) -> Vec<String> {
        let began_at: DateTime = from.parse().unwrap();
        let definition = Definition {
            name: "Nightly".into(),
            cron: cron.into(),
            time_zone: "europe/berlin".into(),
            task: Order::new(TaskType::Custom, TaskParameters::default()),
        };
        let mut stamp = Stamp {
            at: began_at,
            by: None,
        };
        let created = Schedule::create(id(1), definition, began_at).unwrap();
        let mut schedule = Schedule::begin(created, stamp).unwrap();

        let mut times = Vec::new();
        while stamp.at < began_at + TimeDelta::hours(hours) {
            stamp.at += TimeDelta::milliseconds(50_001);
            for event in schedule
                .decide(Command::Fire(id(2)), stamp.at)
                .unwrap_or_default()
            {
                times.push(schedule.next_at.unwrap().format("%d %H:%M").to_string());
                schedule.evolve(event, stamp);
            }
        }
        times
    }

    #[test]
    fn a_time_that_the_clocks_skip_fires_once_when_they_have() {
        let in_utc = times_fired("30 2 * * *", "2027-03-27T00:00:00Z", 72);

        assert_eq!(in_utc, ["27 01:30", "28 01:00", "29 00:30"]);
    }

    #[test]
    fn a_time_that_the_clocks_repeat_fires_once() {
        let in_utc = times_fired("30 2 * * *", "2027-10-30T00:00:00Z", 72);

        assert_eq!(in_utc, ["30 00:30", "31 00:30", "01 01:30"]);
    }

    #[test]
    fn an_hourly_schedule_keeps_its_pace_through_the_repeated_hour() {
        let in_utc = times_fired("15 * * * *", "2027-10-30T23:00:00Z", 4);

        assert_eq!(in_utc, ["30 23:15", "31 00:15", "31 01:15", "31 02:15"]);
    }
}
