//! The groups that one client has joined: a snapshot on joining, then every later change.

use std::{collections::HashMap, sync::Arc};

use retrace_domain::{
    DateTime, Refusal, RobotId,
    robot::{Robot, RobotState},
    teach::TeachSession,
};
use retrace_projections::Listed;
use retrace_workflows::Feed;
use serde_json::Value;

use super::{
    fleet_snapshot::{FleetSnapshot, FleetSnapshots},
    playback::Playback,
    relay::{Change, Group},
    wire::Heading,
};
use crate::{
    App,
    audit::Entry,
    auth::Principal,
    http::{Problem, Result},
    robot::view::{FleetSummary, RobotStateView, RobotTelemetry},
    teach::SessionView,
};

const MAX_GROUPS: usize = 2000;

struct Watched {
    robot: Robot,
    known: RobotState,
    feed: Feed,
}

pub(super) struct Groups {
    app: Arc<App>,
    pub(super) principal: Principal,
    /// Frames that wait to be sent.
    pub(super) outbox: Vec<String>,
    /// Each group with the position that its snapshot covers.
    joined: HashMap<Group, i64>,
    robots: HashMap<RobotId, Watched>,
    playbacks: HashMap<Group, Playback>,
    /// The last that the fleet group was sent.
    fleet_snapshot: Option<Arc<FleetSnapshot>>,
}

impl Groups {
    pub(super) fn new(app: Arc<App>, principal: Principal) -> Self {
        Self {
            app,
            principal,
            outbox: Vec::new(),
            joined: HashMap::new(),
            robots: HashMap::new(),
            playbacks: HashMap::new(),
            fleet_snapshot: None,
        }
    }

    pub(super) async fn invoke(&mut self, method: &str, arguments: &[Value]) -> Result<()> {
        let (name, id) = (
            method.to_ascii_lowercase(),
            arguments
                .first()
                .and_then(Value::as_str)
                .unwrap_or_default(),
        );
        let group = match name.strip_prefix("join").or(name.strip_prefix("leave")) {
            Some("fleet") => Some(Group::Fleet),
            Some("missions") => Some(Group::Missions),
            Some("robot") => id.parse().ok().map(Group::Robot),
            Some("teachsession") => id.parse().ok().map(Group::Teach),
            Some("replay") => id.parse().ok().map(Group::Replay),
            _ => return Err(Problem::malformed("there is no such method")),
        };
        let group = group.ok_or_else(|| Problem::malformed("the argument must be an id"))?;
        if name.starts_with("leave") {
            self.leave(&group);
            return Ok(());
        }
        let outcome = self.join(group.clone()).await;
        let mut entry = Entry::hub(
            method,
            Some(id).filter(|_| !matches!(group, Group::Fleet | Group::Missions)),
        );
        entry.by(&self.principal.user);
        if let Group::Robot(robot) = group {
            entry.robot_id = Some(robot);
        }
        self.app
            .auditor
            .record(&self.app.fleet.log, entry, outcome.as_ref().err())
            .await;
        outcome
    }

    fn leave(&mut self, group: &Group) {
        self.joined.remove(group);
        self.playbacks.remove(group);
        if let Group::Robot(robot) = group {
            self.robots.remove(robot);
        }
        if *group == Group::Fleet {
            self.fleet_snapshot = None;
        }
    }

    async fn find<E: Listed>(&self, id: &E::Id) -> Result<E> {
        Ok(self
            .app
            .fleet
            .views
            .get::<E>(&self.principal.scope, id)
            .await?
            .ok_or_else(|| Refusal::not_found(E::TYPE, id))?
            .entity)
    }

    /// Changes queue up meanwhile. The snapshot has all up to the head, and those after it follow.
    async fn join(&mut self, group: Group) -> Result<()> {
        if self.joined.len() >= MAX_GROUPS {
            return Err(Problem::malformed(format!(
                "a connection may join {MAX_GROUPS} groups"
            )));
        }
        let (app, head) = (self.app.clone(), self.app.fleet.log.head().await?);
        let position = if matches!(group, Group::Robot(_)) {
            head.fact_position
        } else {
            head.event_position
        };
        let heading =
            |robot: Option<&RobotId>| Heading::now(robot.map(ToString::to_string), Some(position));
        match &group {
            Group::Missions => {}
            Group::Fleet => {
                let fleet_snapshot = FleetSnapshot::of(&app, &self.principal.scope).await?;
                self.outbox
                    .push(heading(None).frame("fleet.summary.snapshot", &fleet_snapshot.summary));
                self.outbox.extend(
                    fleet_snapshot
                        .traffic
                        .iter()
                        .map(|overview| heading(None).frame("traffic.overview.snapshot", overview)),
                );
                self.fleet_snapshot = Some(fleet_snapshot);
            }
            Group::Robot(id) => {
                let robot: Robot = self.find(id).await?;
                let feed = app.fleet.link.watch(id);
                let mut known = app.fleet.views.state(&robot, None).await?;
                known.merge(feed.borrow().clone());
                self.outbox.push(
                    heading(Some(id))
                        .frame("robot.state.snapshot", &RobotStateView::of(&robot, &known)),
                );
                self.outbox.push(heading(Some(id)).frame(
                    "robot.telemetry.snapshot",
                    &RobotTelemetry::of(&robot, &known),
                ));
                self.robots
                    .insert(id.clone(), Watched { robot, known, feed });
            }
            Group::Teach(id) => {
                let session: TeachSession = self.find(id).await?;
                self.outbox.push(heading(Some(&session.robot_id)).frame(
                    "teach.session.snapshot",
                    &SessionView::from(session.clone()),
                ));
            }
            Group::Replay(id) => drop(
                self.playbacks
                    .insert(group.clone(), Playback::new(self.find(id).await?)),
            ),
        }
        self.joined.insert(group, position);
        Ok(())
    }

    fn awaits(&self, group: &Group, position: i64) -> bool {
        self.joined
            .get(group)
            .is_some_and(|covered| position > *covered)
    }

    pub(super) async fn apply(&mut self, change: &Change) -> Result<(), &'static str> {
        match change {
            Change::Frame {
                group,
                position,
                audience,
                text,
            } => {
                let allowed = audience.as_ref().is_none_or(|(robot, user)| {
                    self.principal.scope.reaches((robot.as_ref(), *user))
                });
                if allowed && self.awaits(group, *position) {
                    self.outbox.push(text.clone());
                }
            }
            Change::State {
                robot,
                position,
                heading,
                reading,
            } => {
                let awaited = self.awaits(&Group::Robot(robot.clone()), *position);
                if let Some(watched) = self.robots.get_mut(robot).filter(|_| awaited) {
                    watched
                        .known
                        .observe(heading.timestamp, (**reading).clone());
                    // The live feed may be ahead of the log. This change is shown as it was all the same.
                    let mut shown = watched.known.clone();
                    shown.observe(DateTime::MAX_UTC, (**reading).clone());
                    shown.at = Some(heading.timestamp);
                    self.outbox.push(heading.frame(
                        "robot.state.event",
                        &RobotStateView::of(&watched.robot, &shown),
                    ));
                }
            }
            Change::Replay {
                session,
                position,
                moved,
            } => {
                let group = Group::Replay(session.replay_session_id);
                let awaited = self.awaits(&group, *position);
                if let Some(playback) = self.playbacks.get_mut(&group).filter(|_| awaited) {
                    playback.follow(session.clone(), *moved);
                }
            }
            Change::Access(Some(user)) if *user != self.principal.user.user_id => {}
            Change::Access(None) if self.principal.user.access.allowed_site_ids.is_none() => {}
            Change::Access(_) => self.recheck().await?,
        }
        Ok(())
    }

    /// Gaining access needs no new connection. Losing any ends this one.
    async fn recheck(&mut self) -> Result<(), &'static str> {
        let (old, new) = (
            &self.principal,
            self.app
                .authorise(self.principal.claims, false)
                .await
                .map_err(|_| "the token is no longer valid")?,
        );
        let keeps_robots = old
            .scope
            .robots()
            .map_or(new.scope.robots().is_none(), |robots| {
                robots.iter().all(|robot| new.scope.admits_robot(robot))
            });
        if !keeps_robots || new.user.roles.last() < old.user.roles.last() {
            return Err("the user's access has changed");
        }
        self.principal = new;
        Ok(())
    }

    /// Sends what is latest-wins. Whatever fails here is simply tried at the next tick.
    pub(super) async fn tick(&mut self) {
        for watched in self
            .robots
            .values_mut()
            .filter(|watched| watched.feed.has_changed().unwrap_or(false))
        {
            watched
                .known
                .merge(watched.feed.borrow_and_update().clone());
            let heading = Heading::now(Some(watched.robot.robot_id.to_string()), None);
            self.outbox.push(heading.frame(
                "robot.telemetry.updated",
                &RobotTelemetry::of(&watched.robot, &watched.known),
            ));
        }
        for playback in self.playbacks.values_mut() {
            let _ = playback.advance(&self.app.history, &mut self.outbox).await;
        }
        if let Some(sent) = &mut self.fleet_snapshot
            && let Some(fleet_snapshot) = FleetSnapshots::recent(&self.app, &self.principal.scope)
            && fleet_snapshot.begun > sent.begun
        {
            let (heading, summary) = (Heading::now(None, None), &fleet_snapshot.summary);
            if *summary
                != (FleetSummary {
                    updated_at: summary.updated_at,
                    ..sent.summary.clone()
                })
            {
                self.outbox
                    .push(heading.frame("fleet.summary.updated", summary));
            }
            let changed = fleet_snapshot
                .traffic
                .iter()
                .filter(|overview| !sent.traffic.contains(overview));
            self.outbox.extend(
                changed.map(|overview| heading.frame("traffic.overview.updated", overview)),
            );
            *sent = fleet_snapshot;
        }
    }
}
