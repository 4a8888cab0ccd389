//! Reads a new leader's working set from the log. No read model has a part in it.

use futures::{StreamExt, TryStreamExt, stream};
use retrace_domain::{
    Entity, Root,
    alert::Alert,
    control::{Tracked, WorkingSet},
    execution::Execution,
    map::{MapSummary, Route},
    replay::ReplaySession,
    robot::{Report, Robot, RobotState},
    sim::SimSession,
    task::Task,
    teach::TeachSession,
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::User,
};
use retrace_eventlog::{EventFilter, Log, now};
use retrace_workflows::{Fleet, Versioned};

use crate::{Result, follower, term::Snapshot};

const CONCURRENT_LOADS: usize = 256;
/// A robot's last task may have no route yet, while the robot still stands where the one before left it.
const TASKS_PER_ROBOT: i64 = 2;

/// Aggregates may be read as they stand after `position`. The follower passes over the events that they already have.
pub(crate) async fn recover(fleet: &Fleet) -> Result<Snapshot> {
    let log = &fleet.log;
    let position = log.head().await?.event_position;
    let mut set = WorkingSet::default();
    track_open::<Robot>(log, &mut set).await?;
    track_last_work(log, &mut set, position).await?;
    track_open::<Task>(log, &mut set).await?;
    track_open::<Execution>(log, &mut set).await?;
    track_open::<TeachSession>(log, &mut set).await?;
    track_open::<ReplaySession>(log, &mut set).await?;
    track_open::<SimSession>(log, &mut set).await?;
    track_open::<TrafficHold>(log, &mut set).await?;
    track_open::<TrafficIncident>(log, &mut set).await?;
    track_open::<Alert>(log, &mut set).await?;
    track_open::<User>(log, &mut set).await?;
    let map_events = EventFilter {
        until: Some(position),
        ..EventFilter::of_type(MapSummary::TYPE, 0)
    };
    follower::apply_events(fleet, &mut set, map_events).await?;
    follower::add_missing_plans(fleet, &mut set).await?;
    recall_states(fleet, &set).await?;
    Ok(Snapshot {
        fleet: set,
        position,
        confirmed_at: now(),
    })
}

pub(crate) async fn load<E: Entity>(log: &Log, id: String) -> Result<Option<Versioned<E>>> {
    let loaded = log.load::<Root<E>>(&id).await?;
    Ok(loaded.aggregate.into_entity().map(|value| Versioned {
        value,
        sequence: loaded.sequence,
    }))
}

/// In the order of the ids.
pub(crate) async fn load_all<E: Entity>(log: &Log, ids: Vec<String>) -> Result<Vec<Versioned<E>>> {
    let loads = stream::iter(ids)
        .map(|id| load::<E>(log, id))
        .buffered(CONCURRENT_LOADS);
    let loaded: Vec<Option<Versioned<E>>> = loads.try_collect().await?;
    Ok(loaded.into_iter().flatten().collect())
}

pub(crate) async fn track<E: Tracked>(
    log: &Log,
    set: &mut WorkingSet,
    ids: Vec<String>,
) -> Result<()> {
    for Versioned { value, sequence } in load_all::<E>(log, ids).await? {
        set.track(value, sequence);
    }
    Ok(())
}

async fn track_open<E: Tracked>(log: &Log, set: &mut WorkingSet) -> Result<()> {
    track::<E>(
        log,
        set,
        log.open_streams(E::TYPE, E::CLOSING_EVENTS).await?,
    )
    .await
}

fn robot_ids(set: &WorkingSet) -> Vec<String> {
    set.all::<Robot>()
        .map(|robot| robot.robot_id.to_string())
        .collect()
}

async fn track_last_work(log: &Log, set: &mut WorkingSet, position: i64) -> Result<()> {
    let task_ids = log
        .last_assignments(&robot_ids(set), TASKS_PER_ROBOT, position)
        .await?;
    let mut route_ids = Vec::new();
    for Versioned {
        value: task,
        sequence,
    } in load_all::<Task>(log, task_ids).await?
    {
        route_ids.extend(task.current_route_id.map(|id| id.to_string()));
        set.track(task, sequence);
    }
    track::<Route>(log, set, route_ids).await
}

/// What each robot said last, for those that do not say it again.
async fn recall_states(fleet: &Fleet, set: &WorkingSet) -> Result<()> {
    let samples = fleet.log.latest_samples(&robot_ids(set)).await?;
    let mut observations = fleet.link.presence().observations();
    for robot in set.all::<Robot>() {
        observations.recall(&robot.robot_id, robot.last_state.clone());
    }
    for sample in samples {
        let Some(Report::State(reading)) = retrace_robot_link::read(&sample.subject, &sample.body)
        else {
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
