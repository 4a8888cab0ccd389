//! Reads a new leader's working set from the log. No read model has a part in it.

use retrace_domain::{
    Entity,
    activity::RobotActivity,
    alert::Alert,
    control::{Tracked, WorkingSet},
    device::DeviceRequests,
    execution::Execution,
    map::{MapSummary, Route},
    policy::MapPolicy,
    replay::ReplaySession,
    robot::{Report, Robot, RobotState},
    schedule::Schedule,
    sim::SimSession,
    task::Task,
    teach::TeachSession,
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::User,
    vehicle_order::VehicleOrders,
    webhook::Webhook,
};
use retrace_eventlog::{Log, now};
use retrace_robot_link::device;
use retrace_workflows::Fleet;

use crate::{
    error::Result,
    follower::{add_missing_plans, apply_events_until, follow, track_missing_predecessors},
    load::{load_all, track},
    term::Snapshot,
};

/// A robot's last task may have no route yet, while the robot still stands where the one before
/// left it.
const LAST_TASKS_PER_ROBOT: i64 = 2;

/// Aggregates may be read as they stand after the snapshot's position. The follower passes over
/// the events that they already have.
pub(crate) async fn recover(fleet: &Fleet) -> Result<Snapshot> {
    let log = &fleet.log;
    let position = log.head().await?.event_position;

    let mut working_set = WorkingSet::default();
    track_open::<Robot>(log, &mut working_set).await?;
    track_last_tasks_and_routes(log, &mut working_set, position).await?;
    track_open::<Task>(log, &mut working_set).await?;
    track_open::<Execution>(log, &mut working_set).await?;
    track_open::<TeachSession>(log, &mut working_set).await?;
    track_open::<ReplaySession>(log, &mut working_set).await?;
    track_open::<SimSession>(log, &mut working_set).await?;
    track_open::<TrafficHold>(log, &mut working_set).await?;
    track_open::<TrafficIncident>(log, &mut working_set).await?;
    track_open::<Alert>(log, &mut working_set).await?;
    track_open::<User>(log, &mut working_set).await?;
    track_open::<MapPolicy>(log, &mut working_set).await?;
    track_open::<Schedule>(log, &mut working_set).await?;
    track_open::<Webhook>(log, &mut working_set).await?;
    track_open::<VehicleOrders>(log, &mut working_set).await?;
    track_open::<DeviceRequests>(log, &mut working_set).await?;
    track_open::<RobotActivity>(log, &mut working_set).await?;
    track_missing_predecessors(log, &mut working_set).await?;

    let mut map_events = follow(log, &[MapSummary::TYPE], 0);
    apply_events_until(fleet, &mut working_set, &mut map_events, position).await?;
    add_missing_plans(fleet, &mut working_set).await?;
    restore_robot_states(fleet, &working_set).await?;
    restore_device_states(fleet, &working_set).await?;

    Ok(Snapshot {
        working_set,
        position,
        confirmed_at: now(),
    })
}

/// Tracks every aggregate of a type that has not ended.
async fn track_open<E: Tracked>(log: &Log, working_set: &mut WorkingSet) -> Result<()> {
    let ids = log.open_streams(E::TYPE, E::CLOSING_EVENTS).await?;
    track::<E>(log, working_set, ids).await
}

async fn track_last_tasks_and_routes(
    log: &Log,
    working_set: &mut WorkingSet,
    position: i64,
) -> Result<()> {
    let task_ids = log
        .last_assignments(&robot_ids(working_set), LAST_TASKS_PER_ROBOT, position)
        .await?;
    let tasks = load_all::<Task>(log, task_ids).await?;

    let mut route_ids = Vec::new();
    for task in tasks {
        if let Some(route_id) = task.value.current_route_id {
            route_ids.push(route_id.to_string());
        }
        working_set.track(task.value, task.sequence);
    }
    track::<Route>(log, working_set, route_ids).await
}

/// Restores what each robot said last, for those that do not say it again.
async fn restore_robot_states(fleet: &Fleet, working_set: &WorkingSet) -> Result<()> {
    let samples = fleet.log.latest_samples(&robot_ids(working_set)).await?;

    let mut observations = fleet.link.presence().observations();
    for robot in working_set.all::<Robot>() {
        observations.recall(&robot.robot_id, robot.last_state.clone());
    }

    for sample in samples {
        let report = retrace_robot_link::read(&sample.subject, &sample.body);
        let Some(Report::State(reading)) = report else {
            continue;
        };
        let Ok(robot_id) = sample.robot_id.parse() else {
            continue;
        };
        let mut state = RobotState::default();
        state.observe(sample.received_at, reading);
        observations.recall(&robot_id, state);
    }
    Ok(())
}

/// A device that has done what it was asked need not be asked again by each new leader.
async fn restore_device_states(fleet: &Fleet, working_set: &WorkingSet) -> Result<()> {
    let names: Vec<String> = working_set
        .all::<DeviceRequests>()
        .map(Entity::id)
        .collect();
    for sample in device::last_states(&fleet.log, &names).await? {
        device::recall_device(&sample, &mut fleet.link.presence().observations());
    }
    Ok(())
}

fn robot_ids(working_set: &WorkingSet) -> Vec<String> {
    working_set
        .all::<Robot>()
        .map(|robot| robot.robot_id.to_string())
        .collect()
}
