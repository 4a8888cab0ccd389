//! The fleet in a few numbers. Simulated robots, their tasks and their alarms don't count.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use retrace_domain::{
    DateTime,
    robot::Robot,
    task::{Task, TaskStatus},
    user::Role,
};
use retrace_projections::Query;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    http::{Call, Param, Reply, Result, Routes},
    robot::UNKNOWN_MODE,
    vantage::Vantage,
};

/// The alarms of this long are counted.
const ALARM_WINDOW: TimeDelta = TimeDelta::hours(24);
const OFFLINE: &str = "OFFLINE";

pub(crate) fn add_routes(routes: &mut Routes) {
    routes
        .get("/fleet/summary", Role::Viewer, get_summary)
        .operation("getFleetSummary", "Robots by mode, tasks and incidents")
        .takes(&[Param::AS_OF]);
}

async fn get_summary(call: Call) -> Result<Reply<FleetSummary>> {
    let vantage = Vantage::of(&call).await?;
    let summary = FleetSummary::of(&vantage, &vantage.robots().await?).await?;
    Ok(Reply::new(summary))
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FleetSummary {
    updated_at: DateTime,
    robot_count: usize,
    online_count: usize,
    /// A robot that is not connected counts as `OFFLINE`.
    robot_counts_by_mode: BTreeMap<String, usize>,
    /// Tasks that a robot has.
    active_task_count: i64,
    queued_task_count: i64,
    /// Alarms of the last 24 hours.
    incident_count_by_severity: BTreeMap<String, i64>,
}

impl FleetSummary {
    pub(crate) async fn of(vantage: &Vantage<'_>, robots: &[Robot]) -> Result<Self> {
        let (live, simulated): (Vec<&Robot>, Vec<&Robot>) =
            robots.iter().partition(|robot| robot.simulation.is_none());
        let (online, offline): (Vec<&Robot>, Vec<&Robot>) =
            live.iter().partition(|robot| robot.connected);

        let robot_counts_by_mode = count_by_mode(vantage, &online, offline.len()).await?;
        let active_task_count = count_active_tasks(vantage, &simulated).await?;
        let queued = Query::within(vantage.scope).with("status", [TaskStatus::Queued]);
        let queued_task_count = vantage.count_open::<Task>(queued).await?;
        let live_ids: Vec<String> = live
            .iter()
            .map(|robot| robot.robot_id.to_string())
            .collect();
        let time = vantage.time();
        let views = &vantage.fleet.views;
        let alarm_counts = views
            .alarm_counts(&live_ids, time - ALARM_WINDOW, time)
            .await?;

        Ok(Self {
            updated_at: time,
            robot_count: live.len(),
            online_count: online.len(),
            robot_counts_by_mode,
            active_task_count,
            queued_task_count,
            incident_count_by_severity: alarm_counts,
        })
    }

    /// Whether the two differ in more than their time.
    pub(crate) fn has_changed_since(&self, earlier: &Self) -> bool {
        let earlier_but_now = Self {
            updated_at: self.updated_at,
            ..earlier.clone()
        };
        *self != earlier_but_now
    }
}

async fn count_by_mode(
    vantage: &Vantage<'_>,
    online: &[&Robot],
    offline_count: usize,
) -> Result<BTreeMap<String, usize>> {
    let mut counts = BTreeMap::new();
    for state in vantage.states(online).await? {
        let mode = match state.mode {
            Some((_, mode)) => mode.to_string(),
            None => UNKNOWN_MODE.to_owned(),
        };
        *counts.entry(mode).or_default() += 1;
    }
    if offline_count > 0 {
        *counts.entry(OFFLINE.to_owned()).or_default() += offline_count;
    }
    Ok(counts)
}

async fn count_active_tasks(vantage: &Vantage<'_>, simulated: &[&Robot]) -> Result<i64> {
    let active = Query::within(vantage.scope).with("status", TaskStatus::ACTIVE);
    let mut tasks = vantage.open::<Task>(active).await?;
    let is_simulated = |task: &Task| {
        let has_the_task = |robot: &&Robot| task.robot_id.as_ref() == Some(&robot.robot_id);
        simulated.iter().any(has_the_task)
    };
    tasks.retain(|task| !is_simulated(task));
    Ok(tasks.len() as i64)
}
