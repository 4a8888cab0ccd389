//! Follows both logs, and turns each row into what the hub's clients are told. It does so once for all of them.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use retrace_domain::{
    Entity, ReplaySessionId, RobotId, Root, TeachSessionId, UserId,
    alert::Alert,
    execution::Execution,
    mission::Mission,
    replay::{self, ReplaySession},
    robot::{Reading, Report, Robot},
    task::Task,
    teach::{self, TeachSession},
    user::User,
};
use retrace_eventlog::{Event, EventFilter, FACTS, Fact, Head, Log};
use retrace_projections::StoredAlarm;

use super::wire::Heading;
use crate::{App, http::Result, resource::Resource, robot::view::RobotSession};

const BATCH: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Group {
    Fleet,
    Missions,
    Robot(RobotId),
    Teach(TeachSessionId),
    Replay(ReplaySessionId),
}

pub(super) enum Change {
    /// `position` is in the facts for a robot's group, and else in the events. `audience` is `None` if all may see it.
    Frame {
        group: Group,
        position: i64,
        audience: Option<(Option<RobotId>, Option<UserId>)>,
        text: String,
    },
    State {
        robot: RobotId,
        position: i64,
        heading: Heading,
        reading: Box<Reading>,
    },
    Replay {
        session: ReplaySession,
        position: i64,
        moved: bool,
    },
    /// This user's access may have changed, or with no user, that of anybody who is limited to sites.
    Access(Option<UserId>),
}

pub(crate) async fn relay(app: Arc<App>, mut read: Head) {
    let topics: Vec<&str> = retrace_replay_tools::AGGREGATE_TYPES
        .iter()
        .map(|(name, _)| *name)
        .chain([FACTS])
        .collect();
    let mut news = app.fleet.log.subscribe(&topics);
    loop {
        match advance(&app, &mut read).await {
            Ok(true) => {}
            Ok(false) => news.wait().await,
            Err(_) => tokio::time::sleep(Duration::from_millis(500)).await,
        }
        // Lets rows gather under load, and spares an idle hub a query for each commit.
        tokio::time::sleep(Duration::from_millis(
            if app.hub.changes.receiver_count() == 0 {
                100
            } else {
                5
            },
        ))
        .await;
    }
}

/// Says whether there is more to read.
async fn advance(app: &App, read: &mut Head) -> Result<bool> {
    let (log, head) = (&app.fleet.log, app.fleet.log.head().await?);
    // Whoever joins after this check takes a snapshot that is newer than this head.
    if app.hub.changes.receiver_count() == 0 {
        *read = head;
        return Ok(false);
    }
    let tell = |change| drop(app.hub.changes.send(Arc::new(change)));
    if read.event_position < head.event_position {
        let events = log
            .events(
                &EventFilter {
                    after: read.event_position,
                    ..EventFilter::default()
                },
                BATCH,
            )
            .await?;
        let pending: Vec<_> = events.iter().map(|event| changes_of(app, event)).collect();
        let changes: Vec<Vec<Change>> = stream::iter(pending).buffered(32).try_collect().await?;
        changes.into_iter().flatten().for_each(tell);
        read.event_position = events
            .last()
            .map_or(read.event_position, |event| event.position);
    }
    if read.fact_position < head.fact_position {
        for fact in log.facts_after(read.fact_position, BATCH).await? {
            read.fact_position = fact.position;
            change_of(app, fact).into_iter().for_each(tell);
        }
    }
    Ok(read.event_position < head.event_position || read.fact_position < head.fact_position)
}

/// The aggregate just after the event. One that can't be read is left out, so that the others still flow.
async fn after<E: Entity>(log: &Log, event: &Event) -> Result<Option<E>> {
    let loaded = match log.load::<Root<E>>(&event.aggregate_id).await {
        Ok(latest) if latest.sequence != event.sequence => {
            log.load_at(&event.aggregate_id, event.position).await
        }
        other => other,
    };
    match loaded {
        Err(error) if !error.is_transient() => Ok(None),
        loaded => Ok(loaded?.aggregate.0),
    }
}

fn framed<E: Entity>(
    event: &Event,
    entity: &E,
    group: Group,
    topic: &str,
    payload: &impl serde::Serialize,
) -> Change {
    let (metadata, (robot, user)) = (event.metadata().unwrap_or_default(), entity.audience());
    let heading = Heading {
        timestamp: event.recorded_at,
        correlation_id: Some(metadata.correlation_id),
        robot_id: metadata.robot_id,
        position: Some(event.position),
    };
    Change::Frame {
        group,
        position: event.position,
        audience: E::CONFINED.then(|| (robot.cloned(), user)),
        text: heading.frame(topic, payload),
    }
}

async fn viewed<E: Resource>(
    log: &Log,
    event: &Event,
    group: Group,
    topic: &str,
) -> Result<Vec<Change>> {
    Ok(Vec::from_iter(after::<E>(log, event).await?.map(
        |entity| framed(event, &entity, group, topic, &E::View::from(entity.clone())),
    )))
}

async fn changes_of(app: &App, event: &Event) -> Result<Vec<Change>> {
    let log = &app.fleet.log;
    Ok(match event.aggregate_type.as_str() {
        Mission::TYPE => {
            viewed::<Mission>(log, event, Group::Missions, "teach.mission.updated").await?
        }
        Execution::TYPE => {
            viewed::<Execution>(log, event, Group::Missions, "teach.execution.updated").await?
        }
        Task::TYPE => viewed::<Task>(log, event, Group::Fleet, "task.status.changed").await?,
        Alert::TYPE => viewed::<Alert>(log, event, Group::Fleet, "alert.changed").await?,
        User::TYPE => vec![Change::Access(event.aggregate_id.parse().ok())],
        Robot::TYPE => {
            let Some(robot) = after::<Robot>(log, event).await? else {
                return Ok(Vec::new());
            };
            let mut known = robot.last_state.clone();
            known.at = if robot.connected {
                Some(event.recorded_at)
            } else {
                known.at
            };
            let moved = (event.event_type.contains("Regist")
                || event.event_type == "RobotReinstated")
                .then_some(Change::Access(None));
            moved
                .into_iter()
                .chain([framed(
                    event,
                    &robot,
                    Group::Fleet,
                    "robot.session.updated",
                    &RobotSession::new(&robot, &known),
                )])
                .collect()
        }
        TeachSession::TYPE => {
            let Some(session) = after::<TeachSession>(log, event).await? else {
                return Ok(Vec::new());
            };
            let (group, is_point) = (
                Group::Teach(session.id()),
                matches!(
                    log.decode::<Root<TeachSession>>(event)?.change,
                    teach::Event::PointRecorded { capture: None, .. }
                ),
            );
            let point = session
                .points
                .last()
                .filter(|_| is_point)
                .map(|(point, _)| {
                    framed(event, &session, group.clone(), "teach.point.created", point)
                });
            point
                .into_iter()
                .chain([framed(
                    event,
                    &session,
                    group,
                    "teach.session.updated",
                    &crate::teach::SessionView::from(session.clone()),
                )])
                .collect()
        }
        ReplaySession::TYPE => {
            let Some(session) = after::<ReplaySession>(log, event).await? else {
                return Ok(Vec::new());
            };
            let moved = matches!(
                log.decode::<Root<ReplaySession>>(event)?.change,
                replay::Event::ReplayMoved { .. }
            );
            vec![Change::Replay {
                session,
                position: event.position,
                moved,
            }]
        }
        _ => Vec::new(),
    })
}

fn change_of(app: &App, fact: Fact) -> Option<Change> {
    let report = app.fleet.views.reader()(&fact.subject, &fact.body).filter(|_| fact.is_news())?;
    let (robot, position): (RobotId, _) = (fact.robot_id.parse().ok()?, fact.position);
    let heading = Heading {
        timestamp: fact.received_at,
        correlation_id: fact.correlation_id,
        robot_id: Some(fact.robot_id.clone()),
        position: Some(position),
    };
    match report {
        Report::State(reading) => Some(Change::State {
            robot,
            position,
            heading,
            reading: Box::new(reading),
        }),
        Report::Alarm(alarm) => {
            let text = heading.frame(
                "robot.alarm.event",
                &StoredAlarm::new(position, fact.robot_id, fact.received_at, alarm),
            );
            Some(Change::Frame {
                group: Group::Robot(robot),
                position,
                audience: None,
                text,
            })
        }
        _ => None,
    }
}
