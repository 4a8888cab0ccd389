//! Keeps the working set up with the log.

use std::sync::Arc;

use chrono::TimeDelta;
use retrace_domain::{
    Entity,
    alert::Alert,
    control::{Applied, FOLLOWED_TYPES, WorkingSet},
    execution::Execution,
    map::MapSummary,
    replay::ReplaySession,
    robot::Robot,
    sim::SimSession,
    task::Task,
    teach::TeachSession,
    traffic::{hold::TrafficHold, incident::TrafficIncident},
};
use retrace_eventlog::{Event, EventFilter, Events, Follower, Log, now};
use retrace_workflows::Fleet;

use crate::{error::Result, load::track, term::Term};

const BATCH_SIZE: usize = 1000;
const EVICTION_INTERVAL: TimeDelta = TimeDelta::seconds(5);

pub(crate) async fn run(term: Arc<Term>) -> Result<()> {
    let log = &term.fleet.log;
    let mut snapshot = term.snapshot.borrow().clone();
    let mut follower = follow(log, &FOLLOWED_TYPES, snapshot.position);
    let mut evicted_at = now();

    loop {
        snapshot.confirmed_at = now();
        let head = log.head().await?.event_position;
        for graph in term.take_built_graphs() {
            snapshot.working_set.add_graph(graph.value, graph.sequence);
        }

        // The head is the end of a commit, so no controller sees half of one.
        if head > snapshot.position {
            apply_events_until(&term.fleet, &mut snapshot.working_set, &mut follower, head).await?;
            snapshot.position = head;
        }

        if now() - evicted_at > EVICTION_INTERVAL {
            evict_unused(&mut snapshot.working_set);
            evicted_at = now();
        }

        term.snapshot.send_replace(snapshot.clone());
        tokio::select! {
            () = follower.wait() => {}
            () = term.wake_follower.notified() => {}
        }
    }
}

/// Follows the events of these aggregate types, but for the one that the working set ignores.
pub(crate) fn follow(log: &Log, aggregate_types: &[&str], after: i64) -> Follower<Events> {
    let filter = EventFilter {
        after,
        aggregate_types: aggregate_types.iter().map(ToString::to_string).collect(),
        except_event_type: Some(MapSummary::IGNORED_EVENT.into()),
        ..EventFilter::default()
    };
    Follower::events(log, aggregate_types, filter)
}

/// Applies the follower's events up to `position`, and leaves the follower there.
pub(crate) async fn apply_events_until(
    fleet: &Fleet,
    working_set: &mut WorkingSet,
    follower: &mut Follower<Events>,
    position: i64,
) -> Result<()> {
    follower.stop_at(position);
    let mut has_new_programs = false;
    let mut has_new_tasks = false;
    loop {
        let events = follower.next_batch(BATCH_SIZE).await?;
        for event in &events {
            apply_event(&fleet.log, working_set, event).await?;
            has_new_tasks |= is_creation_of(Task::TYPE, event);
            if is_creation_of(Execution::TYPE, event) || has_a_recipe(working_set, event) {
                has_new_programs = true;
            }
        }
        if events.len() < BATCH_SIZE {
            break;
        }
    }
    follower.move_to(position);

    if has_new_programs {
        add_missing_plans(fleet, working_set).await?;
    }
    if has_new_tasks {
        track_missing_predecessors(&fleet.log, working_set).await?;
    }
    Ok(())
}

/// Loads the tasks that had ended before another was ordered to come after them.
pub(crate) async fn track_missing_predecessors(
    log: &Log,
    working_set: &mut WorkingSet,
) -> Result<()> {
    let missing = working_set.missing_predecessors();
    track::<Task>(
        log,
        working_set,
        missing.iter().map(ToString::to_string).collect(),
    )
    .await
}

fn has_a_recipe(working_set: &WorkingSet, event: &Event) -> bool {
    if !is_creation_of(Task::TYPE, event) {
        return false;
    }
    let task = event
        .aggregate_id
        .parse()
        .ok()
        .and_then(|id| working_set.get::<Task>(&id));
    task.is_some_and(|task| task.recipe.is_some())
}

/// Expands the missions that tasks run, where the working set has no plan or program for them yet.
pub(crate) async fn add_missing_plans(fleet: &Fleet, working_set: &mut WorkingSet) -> Result<()> {
    for pin in working_set.missing_plans() {
        if let Some(plan) = unless_broken(fleet.missions.plan(pin).await)? {
            working_set.add_plan(pin, plan);
        }
    }
    for (task_id, recipe) in working_set.missing_programs() {
        if let Some(program) = unless_broken(fleet.missions.program(&recipe).await)? {
            working_set.add_program(task_id, program);
        }
    }
    Ok(())
}

/// One mission that can't be expanded must not stop the whole fleet.
fn unless_broken<T>(expanded: retrace_workflows::Result<T>) -> Result<Option<T>> {
    match expanded {
        Ok(steps) => Ok(Some(steps)),
        Err(error @ retrace_workflows::Error::Unavailable { .. }) => Err(error.into()),
        Err(error) => {
            tracing::error!(%error, "a mission that a task runs can't be expanded");
            Ok(None)
        }
    }
}

async fn apply_event(log: &Log, working_set: &mut WorkingSet, event: &Event) -> Result<()> {
    let payload = log.current_payload(&event.event_type, &event.event_version, &event.payload)?;
    let applied = working_set.apply(
        &event.aggregate_type,
        &event.aggregate_id,
        event.sequence,
        &payload,
    );
    match applied {
        Ok(Applied::Yes) => {}
        Ok(Applied::AggregateMissing) => track_again(log, working_set, event).await?,
        // One aggregate that can't be read must not stop the whole fleet.
        Err(error) => {
            tracing::error!(%error, position = event.position, "fleet control can't read an event");
        }
    }

    if is_creation_of(Alert::TYPE, event) {
        announce_alert(working_set, &event.aggregate_id);
    }
    Ok(())
}

fn is_creation_of(aggregate_type: &str, event: &Event) -> bool {
    event.aggregate_type == aggregate_type && event.sequence == 1
}

/// Loads an aggregate that had left memory, and has changed again.
async fn track_again(log: &Log, working_set: &mut WorkingSet, event: &Event) -> Result<()> {
    let ids = vec![event.aggregate_id.clone()];
    match event.aggregate_type.as_str() {
        Robot::TYPE => track::<Robot>(log, working_set, ids).await,
        Task::TYPE => track::<Task>(log, working_set, ids).await,
        Execution::TYPE => track::<Execution>(log, working_set, ids).await,
        TeachSession::TYPE => track::<TeachSession>(log, working_set, ids).await,
        ReplaySession::TYPE => track::<ReplaySession>(log, working_set, ids).await,
        SimSession::TYPE => track::<SimSession>(log, working_set, ids).await,
        TrafficHold::TYPE => track::<TrafficHold>(log, working_set, ids).await,
        TrafficIncident::TYPE => track::<TrafficIncident>(log, working_set, ids).await,
        Alert::TYPE => track::<Alert>(log, working_set, ids).await,
        // The others never leave, or never change once they have.
        _ => Ok(()),
    }
}

/// Each alert is a log line and a metric too.
fn announce_alert(working_set: &WorkingSet, id: &str) {
    let Ok(alert_id) = id.parse() else {
        return;
    };
    let Some(alert) = working_set.get::<Alert>(&alert_id) else {
        return;
    };

    let kind = alert.cause.kind.to_string();
    let robot = alert.cause.robot_id.as_ref().map(ToString::to_string);
    let task = alert.cause.task_id.as_ref().map(ToString::to_string);
    tracing::warn!(alert = id, kind, robot, task, "{}", alert.message);
    metrics::counter!("retrace_alerts_total", "kind" => kind).increment(1);
}

fn evict_unused(working_set: &mut WorkingSet) {
    working_set.forget_what_has_ended(now());
    let wanted_graphs = working_set.wanted_graphs();
    working_set.keep_only_graphs(&wanted_graphs);
}
