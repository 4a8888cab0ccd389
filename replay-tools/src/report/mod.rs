//! The reports and a task's timeline, for the API and for the command line alike.

mod table;

use chrono::TimeDelta;
use chrono_tz::Tz;
use futures::future::BoxFuture;
use retrace_domain::{
    DateTime, Entity, MapVersionId, Refusal, Stamped, TaskId,
    activity::RobotActivity,
    alert::Alert,
    map::{MapHeader, MapName},
    report::{
        Entry, FaultReport, Frame, GroupBy, Period, ReportKind, Sheet, ThroughputReport, Timeline,
        TimelineBuilder, UtilisationReport, WaitingReport,
    },
    robot::Robot,
    task::Task,
};
use retrace_eventlog::{EventFilter, now};
use retrace_projections::{Query, ReportFilter, Scope};
use serde::{Serialize, de::IgnoredAny};

use crate::{History, Result};

/// A robot's first activity is noted within this long, by any version that notes them.
const TIME_TO_FIRST_NOTE: TimeDelta = TimeDelta::seconds(60);
/// Events are stamped by the clocks of several nodes, which may differ.
const STAMP_LEAD: TimeDelta = TimeDelta::hours(1);

/// What is left out has a default: all of time and all maps, in the report's usual rows.
pub struct ReportRequest {
    pub kind: ReportKind,
    pub from: Option<DateTime>,
    pub to: Option<DateTime>,
    /// The name of a map, or the id of one of its versions.
    pub map: Option<String>,
    pub group_by: Option<GroupBy>,
    pub time_zone: Tz,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Report {
    Throughput(ThroughputReport),
    Utilisation(UtilisationReport),
    Waiting(WaitingReport),
    Faults(FaultReport),
}

impl History {
    pub fn report<'a>(
        &'a self,
        scope: &'a Scope,
        request: &'a ReportRequest,
    ) -> BoxFuture<'a, Result<Report>> {
        Box::pin(async move {
            let now = now();
            let mut sheet = self.empty_sheet(request, now).await?;
            let filter = ReportFilter {
                maps: self.versions_of(request.map.as_deref()).await?,
                robots: scope.robots().map(<[String]>::to_vec),
            };
            let robots = self.real_robots(scope, filter.maps.as_deref()).await?;
            let unknown_spans = self.note_unrecorded_time(&mut sheet, &robots, now).await?;

            let views = &self.views;
            match request.kind {
                ReportKind::Throughput => views.add_to_sheet::<Task>(&mut sheet, &filter).await?,
                ReportKind::Waiting => {
                    views
                        .add_activities_to_sheet(&mut sheet, &filter, now)
                        .await?
                }
                ReportKind::Utilisation => {
                    views
                        .add_activities_to_sheet(&mut sheet, &filter, now)
                        .await?;
                    unknown_spans.iter().for_each(|span| sheet.add_entry(span));
                }
                ReportKind::Faults => {
                    views.add_to_sheet::<Task>(&mut sheet, &filter).await?;
                    views
                        .add_to_sheet::<Alert>(&mut sheet, &for_alerts(filter, &robots))
                        .await?;
                }
            }

            sheet.name_places(views.element_names(&sheet.place_ids()).await?);
            Ok(match request.kind {
                ReportKind::Throughput => Report::Throughput(sheet.into()),
                ReportKind::Utilisation => Report::Utilisation(sheet.into()),
                ReportKind::Waiting => Report::Waiting(sheet.into()),
                ReportKind::Faults => Report::Faults(sheet.into()),
            })
        })
    }

    /// A task that the scope may not see does not exist.
    pub fn timeline<'a>(
        &'a self,
        scope: &'a Scope,
        task_id: TaskId,
    ) -> BoxFuture<'a, Result<Timeline>> {
        Box::pin(async move {
            let mut builder = TimelineBuilder::default();
            let ids = [task_id.to_string()];
            let mut tasks = self
                .replay(&ids, i64::MAX, |task: &Task| builder.follow(task))
                .await?;
            let Some(task) = tasks.pop().filter(|task| scope.admits(task)) else {
                return Err(Refusal::not_found(Task::TYPE, task_id).into());
            };

            let now = now();
            let waits = self.views.waits_of(task_id, now).await?;
            Ok(builder.finish(&task, &waits, now))
        })
    }

    async fn empty_sheet(&self, request: &ReportRequest, now: DateTime) -> Result<Sheet> {
        let began_at = self
            .time_of_first(EventFilter::default())
            .await?
            .unwrap_or(now);
        let to = request.to.unwrap_or(now.max(request.from.unwrap_or(now)));
        let frame = Frame {
            period: Period {
                from: request.from.unwrap_or(began_at.min(to)),
                to,
            },
            group_by: request.group_by.unwrap_or(request.kind.usual_grouping()),
            time_zone: request.time_zone,
        };
        let recorded = Period {
            from: began_at - STAMP_LEAD,
            to: now + STAMP_LEAD,
        };
        Ok(Sheet::new(frame, recorded)?)
    }

    async fn time_of_first(&self, filter: EventFilter) -> Result<Option<DateTime>> {
        let Some(first) = self.log.events(&filter, 1).await?.pop() else {
            return Ok(None);
        };
        let stamped = serde_json::from_str::<Stamped<IgnoredAny>>(&first.payload);
        Ok(Some(
            stamped.map_or(first.recorded_at, |stamped| stamped.at),
        ))
    }

    /// All versions of the map that a name or an id stands for.
    async fn versions_of(&self, map: Option<&str>) -> Result<Option<Vec<MapVersionId>>> {
        let Some(map) = map else {
            return Ok(None);
        };
        let mut headers = self.views.entities::<MapHeader>(Query::default()).await?;
        let by_id = headers
            .iter()
            .find(|header| map.parse() == Ok(header.map_version_id));
        let name = MapName::new(by_id.map_or(map.trim(), |header| &header.name));

        headers.retain(|header| MapName::new(&header.name) == name);
        if headers.is_empty() {
            let detail = format!("there is no map \"{map}\"");
            return Err(Refusal::invalid("/map", "map_not_found", detail).into());
        }
        Ok(Some(
            headers.iter().map(|header| header.map_version_id).collect(),
        ))
    }

    /// Those that are on the map now, or were when they were retired.
    async fn real_robots(
        &self,
        scope: &Scope,
        maps: Option<&[MapVersionId]>,
    ) -> Result<Vec<Robot>> {
        let real = Query::within(scope).with("simulated", [false]);
        let mut robots = self.views.entities::<Robot>(real).await?;
        if let Some(maps) = maps {
            robots.retain(|robot| robot.map().is_some_and(|map| maps.contains(&map)));
        }
        Ok(robots)
    }

    /// Tells the sheet if robots were at work before any activity was noted, and returns those spans.
    async fn note_unrecorded_time(
        &self,
        sheet: &mut Sheet,
        robots: &[Robot],
        now: DateTime,
    ) -> Result<Vec<Entry>> {
        let first_note = self
            .time_of_first(EventFilter::of_type(RobotActivity::TYPE, 0))
            .await?;
        let recorded_since = first_note.unwrap_or(now);

        let mut spans = Vec::new();
        for robot in robots {
            if robot.created_at + TIME_TO_FIRST_NOTE < recorded_since {
                let to = robot
                    .retired_at
                    .map_or(recorded_since, |at| at.min(recorded_since));
                let from = robot.created_at;
                spans.push(Entry::unknown(robot.robot_id.clone(), Period { from, to }));
                sheet.note_recorded_since(recorded_since);
            }
        }
        Ok(spans)
    }
}

/// An alert is on no map, so those of a map are those of its robots.
fn for_alerts(filter: ReportFilter, robots: &[Robot]) -> ReportFilter {
    if filter.maps.is_none() {
        return filter;
    }
    ReportFilter {
        maps: None,
        robots: Some(
            robots
                .iter()
                .map(|robot| robot.robot_id.to_string())
                .collect(),
        ),
    }
}
