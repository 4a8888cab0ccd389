//! The groups that one client has joined. It gets a snapshot on joining, and then every later
//! change.
//!
//! A snapshot holds everything up to the head of the log at that moment. Changes queue up while it
//! is made, so only those after that position are passed on.

use std::{collections::HashMap, sync::Arc};

use retrace_domain::{
    DateTime, Refusal, RobotId, TeachSessionId,
    robot::{Reading, Robot, RobotState},
    teach::TeachSession,
};
use retrace_projections::Listed;
use retrace_workflows::Feed;
use serde_json::Value;

use super::{
    change::{Audience, Change},
    close_reason::CloseReason,
    fleet_snapshot::{FleetSnapshot, FleetSnapshots},
    group::{Group, HubMethod, id_argument},
    playback::Playback,
    protocol::Envelope,
};
use crate::{
    App,
    audit::AuditEntry,
    auth::{Principal, Urgency},
    http::{Problem, Result},
    robot::{RobotStateView, RobotTelemetry},
    teach::SessionView,
};

const MAX_GROUPS: usize = 2000;

pub(super) struct Subscriptions {
    app: Arc<App>,
    pub(super) principal: Principal,
    /// Frames that wait to be sent.
    pub(super) outbox: Vec<String>,
    /// Each group that is joined, with the position that its snapshot covers.
    joined: HashMap<Group, i64>,
    robots: HashMap<RobotId, WatchedRobot>,
    playbacks: HashMap<Group, Playback>,
    /// The last that was sent, while the fleet group is joined.
    fleet_snapshot: Option<Arc<FleetSnapshot>>,
}

struct WatchedRobot {
    robot: Robot,
    state: RobotState,
    /// Its telemetry straight from NATS, which may be ahead of the log.
    live_feed: Feed,
}

impl Subscriptions {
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

    /// Runs a hub method. Each attempt to join is audited.
    pub(super) async fn invoke(&mut self, method: &str, arguments: &[Value]) -> Result<()> {
        match HubMethod::read(method, arguments)? {
            HubMethod::Ping => Ok(()),
            HubMethod::Leave(group) => {
                self.leave(&group);
                Ok(())
            }
            HubMethod::Join(group) => {
                let outcome = self.join(&group).await;
                let entry = self.audit_entry(method, group, id_argument(arguments));
                self.app.auditor.record(entry, outcome.as_ref().err()).await;
                outcome
            }
        }
    }

    fn audit_entry(&self, method: &str, group: Group, given_id: &str) -> AuditEntry {
        let mut entry = AuditEntry::of_hub_method(method);
        entry.set_actor(&self.principal.user);
        match group {
            Group::Fleet | Group::Missions => {}
            Group::Teach(_) | Group::Replay(_) => entry.target_id = Some(given_id.to_owned()),
            Group::Robot(robot_id) => {
                entry.target_id = Some(given_id.to_owned());
                entry.robot_id = Some(robot_id);
            }
        }
        entry
    }

    fn leave(&mut self, group: &Group) {
        self.joined.remove(group);
        match group {
            Group::Missions | Group::Teach(_) => {}
            Group::Fleet => self.fleet_snapshot = None,
            Group::Robot(id) => {
                self.robots.remove(id);
            }
            Group::Replay(_) => {
                self.playbacks.remove(group);
            }
        }
    }

    async fn join(&mut self, group: &Group) -> Result<()> {
        if self.joined.len() >= MAX_GROUPS {
            let detail = format!("a connection may join {MAX_GROUPS} groups");
            return Err(Problem::malformed(detail));
        }
        let head = self.app.fleet.log.head().await?;
        let position = match group {
            Group::Robot(_) => head.fact_position,
            Group::Fleet | Group::Missions | Group::Teach(_) | Group::Replay(_) => {
                head.event_position
            }
        };

        match group {
            Group::Missions => {}
            Group::Fleet => self.join_fleet(position).await?,
            Group::Robot(id) => self.join_robot(id, position).await?,
            Group::Teach(id) => self.join_teach_session(id, position).await?,
            Group::Replay(id) => {
                let session = self.find(id).await?;
                self.playbacks.insert(group.clone(), Playback::new(session));
            }
        }
        self.joined.insert(group.clone(), position);
        Ok(())
    }

    async fn join_fleet(&mut self, position: i64) -> Result<()> {
        let snapshot = FleetSnapshot::take(&self.app.fleet, &self.principal.scope).await?;
        let envelope = Envelope::now().at_position(position);
        let summary = envelope.frame("fleet.summary.snapshot", &snapshot.summary);
        self.outbox.push(summary);
        for overview in &snapshot.traffic {
            let traffic = envelope.frame("traffic.overview.snapshot", overview);
            self.outbox.push(traffic);
        }
        self.fleet_snapshot = Some(snapshot);
        Ok(())
    }

    async fn join_robot(&mut self, id: &RobotId, position: i64) -> Result<()> {
        let robot: Robot = self.find(id).await?;
        let live_feed = self.app.fleet.link.watch(&robot);
        let mut state = self.app.fleet.views.state(&robot, None).await?;
        state.merge(live_feed.borrow().clone());

        let envelope = Envelope::now().about(id).at_position(position);
        let state_view = RobotStateView::of(&robot, &state);
        let telemetry = RobotTelemetry::of(&robot, &state);
        self.outbox.extend([
            envelope.frame("robot.state.snapshot", &state_view),
            envelope.frame("robot.telemetry.snapshot", &telemetry),
        ]);

        let watched = WatchedRobot {
            robot,
            state,
            live_feed,
        };
        self.robots.insert(id.clone(), watched);
        Ok(())
    }

    async fn join_teach_session(&mut self, id: &TeachSessionId, position: i64) -> Result<()> {
        let session: TeachSession = self.find(id).await?;
        let envelope = Envelope::now()
            .about(&session.robot_id)
            .at_position(position);
        let frame = envelope.frame("teach.session.snapshot", &SessionView::from(session));
        self.outbox.push(frame);
        Ok(())
    }

    /// One that the client may not see does not exist.
    async fn find<E: Listed>(&self, id: &E::Id) -> Result<E> {
        let views = &self.app.fleet.views;
        match views.get::<E>(&self.principal.scope, id).await? {
            Some(row) => Ok(row.entity),
            None => Err(Refusal::not_found(E::TYPE, id).into()),
        }
    }

    /// Passes a change on, if it concerns this client.
    pub(super) async fn apply(&mut self, change: &Change) -> Result<(), CloseReason> {
        match change {
            Change::Frame {
                group,
                position,
                audience,
                text,
            } => {
                if self.is_news(group, *position) && self.is_among(audience) {
                    self.outbox.push(text.clone());
                }
            }
            Change::RobotState {
                robot_id,
                position,
                envelope,
                reading,
            } => {
                let is_news = self.is_news(&Group::Robot(robot_id.clone()), *position);
                if is_news && let Some(watched) = self.robots.get_mut(robot_id) {
                    self.outbox.push(watched.state_event(envelope, reading));
                }
            }
            Change::Replay {
                session,
                position,
                was_moved,
            } => {
                let group = Group::Replay(session.replay_session_id);
                let is_news = self.is_news(&group, *position);
                if is_news && let Some(playback) = self.playbacks.get_mut(&group) {
                    playback.follow(session.clone(), *was_moved);
                }
            }
            Change::User(user_id) => {
                if *user_id == self.principal.user.user_id {
                    self.recheck_access().await?;
                }
            }
            Change::RobotSites => {
                if self.principal.user.access.allowed_site_ids.is_some() {
                    self.recheck_access().await?;
                }
            }
        }
        Ok(())
    }

    /// Whether the group is joined, and its snapshot was made before this position.
    fn is_news(&self, group: &Group, position: i64) -> bool {
        let covered = self.joined.get(group);
        covered.is_some_and(|&covered| position > covered)
    }

    fn is_among(&self, audience: &Audience) -> bool {
        match audience {
            Audience::Everybody => true,
            Audience::Confined { robot_id, user_id } => {
                self.principal
                    .scope
                    .admits_audience(retrace_domain::Audience {
                        robot_id: robot_id.as_ref(),
                        owner: *user_id,
                    })
            }
        }
    }

    /// Gaining access needs no new connection. Losing any ends this one.
    async fn recheck_access(&mut self) -> Result<(), CloseReason> {
        let before = &self.principal;
        let lookup = self.app.principal_of(before.claims, Urgency::Ordinary);
        let after = lookup.await.map_err(|_| CloseReason::TokenVoid)?;

        let keeps_robots = match before.scope.robots() {
            Some(robots) => robots.iter().all(|robot| after.scope.admits_robot(robot)),
            None => after.scope.robots().is_none(),
        };
        // Roles are ordered, and the last is the highest.
        let keeps_role = after.user.roles.last() >= before.user.roles.last();
        if !keeps_robots || !keeps_role {
            return Err(CloseReason::AccessChanged);
        }
        self.principal = after;
        Ok(())
    }

    /// Sends what is pushed by the clock, and not change by change.
    pub(super) async fn push_latest(&mut self) {
        for watched in self.robots.values_mut() {
            self.outbox.extend(watched.telemetry_update());
        }
        for playback in self.playbacks.values_mut() {
            // What fails here is tried again at the next tick.
            let _ = playback.advance(&self.app.history, &mut self.outbox).await;
        }
        self.push_fleet_changes();
    }

    fn push_fleet_changes(&mut self) {
        let Some(sent) = &mut self.fleet_snapshot else {
            return;
        };
        let Some(recent) = FleetSnapshots::recent(&self.app, &self.principal.scope) else {
            return;
        };
        if recent.begun_at <= sent.begun_at {
            return;
        }

        let envelope = Envelope::now();
        if recent.summary.has_changed_since(&sent.summary) {
            let frame = envelope.frame("fleet.summary.updated", &recent.summary);
            self.outbox.push(frame);
        }
        for overview in &recent.traffic {
            if !sent.traffic.contains(overview) {
                let frame = envelope.frame("traffic.overview.updated", overview);
                self.outbox.push(frame);
            }
        }
        *sent = recent;
    }
}

impl WatchedRobot {
    /// The frame for a state report in the log.
    fn state_event(&mut self, envelope: &Envelope, reading: &Reading) -> String {
        self.state.observe(envelope.timestamp, reading.clone());

        // The live feed may have newer values. This report is shown as it was all the same, so
        // it is laid over them as if it were the newest of all.
        let mut shown = self.state.clone();
        shown.observe(DateTime::MAX_UTC, reading.clone());
        shown.at = Some(envelope.timestamp);
        let view = RobotStateView::of(&self.robot, &shown);
        envelope.frame("robot.state.event", &view)
    }

    /// A frame, if the live feed has brought anything since the last.
    fn telemetry_update(&mut self) -> Option<String> {
        if !self.live_feed.has_changed().unwrap_or(false) {
            return None;
        }
        self.state.merge(self.live_feed.borrow_and_update().clone());
        let envelope = Envelope::now().about(&self.robot.robot_id);
        let telemetry = RobotTelemetry::of(&self.robot, &self.state);
        Some(envelope.frame("robot.telemetry.updated", &telemetry))
    }
}
