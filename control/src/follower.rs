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
use retrace_eventlog::{Event, EventFilter, Log, now};
use retrace_workflows::Fleet;

use crate::{Result, recovery::track, term::Term};

const BATCH: usize = 1000;
const TIDY_INTERVAL: TimeDelta = TimeDelta::seconds(5);

pub(crate) async fn follow_the_log(term: Arc<Term>) -> Result<()> {
    let mut news = term.fleet.log.subscribe(&FOLLOWED_TYPES);
    let mut snapshot = term.snapshot.borrow().clone();
    let mut tidied_at = now();
    loop {
        snapshot.confirmed_at = now();
        let head = term.fleet.log.head().await?.event_position;
        for graph in term.take_built_graphs() {
            snapshot.fleet.add_graph(graph.value, graph.sequence);
        }
        if head > snapshot.position {
            let aggregate_types = FOLLOWED_TYPES.map(String::from).into();
            let events = EventFilter {
                after: snapshot.position,
                until: Some(head),
                aggregate_types,
                ..EventFilter::default()
            };
            apply_events(&term.fleet, &mut snapshot.fleet, events).await?;
            snapshot.position = head;
        }
        if now() - tidied_at > TIDY_INTERVAL {
            snapshot.fleet.forget_what_has_ended(now());
            snapshot
                .fleet
                .keep_only_graphs(&snapshot.fleet.wanted_graphs());
            tidied_at = now();
        }
        // The head is the end of a commit, so no controller sees half of one.
        term.snapshot.send_replace(snapshot.clone());
        tokio::select! {
            () = news.wait() => {}
            () = term.follower_wanted.notified() => {}
        }
    }
}

pub(crate) async fn apply_events(
    fleet: &Fleet,
    set: &mut WorkingSet,
    filter: EventFilter,
) -> Result<()> {
    let mut filter = EventFilter {
        except_event_type: Some(MapSummary::IGNORED_EVENT.into()),
        ..filter
    };
    let mut has_new_runs = false;
    loop {
        let events = fleet.log.events(&filter, BATCH).await?;
        for event in &events {
            apply(&fleet.log, set, event).await?;
            has_new_runs |= event.aggregate_type == Execution::TYPE && event.sequence == 1;
        }
        match events.last().filter(|_| events.len() == BATCH) {
            Some(last) => filter.after = last.position,
            None if has_new_runs => return add_missing_plans(fleet, set).await,
            None => return Ok(()),
        }
    }
}

async fn apply(log: &Log, set: &mut WorkingSet, event: &Event) -> Result<()> {
    let payload = log.current_payload(&event.event_type, &event.event_version, &event.payload)?;
    match set.apply(
        &event.aggregate_type,
        &event.aggregate_id,
        event.sequence,
        &payload,
    ) {
        Ok(Applied::Yes) => {}
        Ok(Applied::AggregateMissing) => track_again(log, set, event).await?,
        // One aggregate that can't be read must not stop the whole fleet.
        Err(error) => {
            tracing::error!(%error, position = event.position, "fleet control can't read an event")
        }
    }
    if event.aggregate_type == Alert::TYPE && event.sequence == 1 {
        announce_alert(set, &event.aggregate_id);
    }
    Ok(())
}

/// Loads an aggregate that had left memory, and has changed again.
async fn track_again(log: &Log, set: &mut WorkingSet, event: &Event) -> Result<()> {
    let ids = vec![event.aggregate_id.clone()];
    match event.aggregate_type.as_str() {
        Robot::TYPE => track::<Robot>(log, set, ids).await,
        Task::TYPE => track::<Task>(log, set, ids).await,
        Execution::TYPE => track::<Execution>(log, set, ids).await,
        TeachSession::TYPE => track::<TeachSession>(log, set, ids).await,
        ReplaySession::TYPE => track::<ReplaySession>(log, set, ids).await,
        SimSession::TYPE => track::<SimSession>(log, set, ids).await,
        TrafficHold::TYPE => track::<TrafficHold>(log, set, ids).await,
        TrafficIncident::TYPE => track::<TrafficIncident>(log, set, ids).await,
        Alert::TYPE => track::<Alert>(log, set, ids).await,
        // Users and maps never leave, and a route never changes.
        _ => Ok(()),
    }
}

pub(crate) async fn add_missing_plans(fleet: &Fleet, set: &mut WorkingSet) -> Result<()> {
    for pin in set.missing_plans() {
        match fleet.missions.plan(pin).await {
            Ok(plan) => set.add_plan(pin, plan),
            Err(error @ retrace_workflows::Error::Unavailable { .. }) => return Err(error.into()),
            Err(error) => {
                tracing::error!(%error, mission = %pin.mission_id, "a mission that a task runs can't be expanded")
            }
        }
    }
    Ok(())
}

/// Each alert is a log line and a metric too.
fn announce_alert(set: &WorkingSet, id: &str) {
    let Some(alert) = id.parse().ok().and_then(|id| set.get::<Alert>(&id)) else {
        return;
    };
    let kind = alert.cause.kind.to_string();
    let robot = alert.cause.robot_id.as_ref().map(ToString::to_string);
    let task = alert.cause.task_id.map(|id| id.to_string());
    tracing::warn!(alert = id, kind, robot, task, "{}", alert.message);
    metrics::counter!("retrace_alerts_total", "kind" => kind).increment(1);
}
