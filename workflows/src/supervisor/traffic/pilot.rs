//! Stands between one robot and the planner: it keeps the robot's route equal to its plan, and renews its grant.

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, ElementId, Entity, MapVersionId, Reason, RobotId, RouteId, Stamp,
    map::{Constraints, Graph, Place, Route, Spot},
    robot::{Grant, Known, Order, Robot},
    task::{Command, Task, TaskStatus},
    traffic::{
        Orders, Traffic,
        incident::{self, TrafficIncident},
    },
};
use retrace_robot_link::Feed;

use super::{GRANT_LIFETIME, SETTLING};
use crate::{Fleet, Result, new_id, unit::Unit};

/// A robot that has had no way for this long is an incident.
pub(super) const PATIENCE: TimeDelta = TimeDelta::seconds(10);
const RENEWAL: TimeDelta = TimeDelta::milliseconds(500);
/// A route is sent again, and a robot asked again to make way, after this long.
const REPEAT: TimeDelta = TimeDelta::seconds(3);
const MOVED_METERS: f64 = 0.15;

#[derive(Clone)]
pub(super) enum Act {
    Grant(Grant),
    Reroute(Box<Route>),
    RepeatRoute(Box<Route>),
    MakeWay(ElementId),
    Blocked { by: Vec<RobotId>, node_id: ElementId, node_name: String },
    Fail(Reason),
}

pub(super) struct Pilot {
    id: RobotId,
    known: Known,
    feed: Feed,
    /// Where the planner last had it at rest.
    rested_at: Option<Spot>,
    /// The route that the robot has, and how many segments it had driven when that began, once it follows the plan.
    route: Option<(Route, Option<usize>)>,
    newest_route: Option<RouteId>,
    granted: Option<(DateTime, RouteId, usize)>,
    sent_at: DateTime,
    asked_at: DateTime,
    stuck_since: Option<DateTime>,
    pub(super) is_blocked: bool,
}

impl Pilot {
    pub(super) fn new(id: RobotId, known: Known, feed: Feed) -> Self {
        let never = DateTime::UNIX_EPOCH;
        Self {
            id,
            known,
            feed,
            rested_at: None,
            route: None,
            newest_route: None,
            granted: None,
            sent_at: never,
            asked_at: never,
            stuck_since: None,
            is_blocked: false,
        }
    }

    pub(super) fn listen(&mut self) {
        if self.feed.has_changed().unwrap_or(false) {
            self.known.merge(self.feed.borrow_and_update().clone());
        }
    }

    pub(super) fn has_been_heard(&self) -> bool {
        self.feed.borrow().pose.is_some()
    }

    pub(super) fn spot(&self) -> Option<Spot> {
        self.known.pose.map(|(_, pose)| pose.into())
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.route.is_some()
    }

    /// Ids rise with time, so a task's stale view of its route is not taken for a new one.
    pub(super) fn is_new(&self, id: RouteId) -> bool {
        self.newest_route < Some(id)
    }

    pub(super) fn adopt(&mut self, route: Route) {
        (self.newest_route, self.sent_at, self.route) =
            (Some(route.route_id), route.estimated_start_time, Some((route, None)));
    }

    /// Tells the planner where the robot is, and what it wants.
    pub(super) fn sense(&mut self, traffic: &mut Traffic, robot: &Robot, task: Option<&Task>, is_held: bool) {
        let Some((seen_at, spot)) = self.known.pose.map(|(at, pose)| (at, Spot::from(pose))) else { return };
        self.route.take_if(|(route, _)| route.task_id != task.map(Entity::id));
        traffic.observe(&self.id, spot);
        let orders = traffic.orders(&self.id);
        // Only a pose from after its grant ran out says for sure that it goes no farther.
        let has_stopped = self.granted.is_none_or(|(at, ..)| seen_at - at > GRANT_LIFETIME + SETTLING);
        let displaced = self.rested_at.is_none_or(|rested| rested.distance(spot) > MOVED_METERS);
        let abandoned = has_stopped && self.granted.is_some();
        if orders.as_ref().is_none_or(|orders| {
            abandoned || (displaced && (orders.granted == 0 || has_stopped) && !self.is_under_way())
        }) {
            traffic.place(&self.id, spot);
            (self.rested_at, self.granted) = (Some(spot), None);
        }
        self.route.take_if(|(route, _)| {
            traffic.orders(&self.id).is_some_and(|orders| orders.at == route.goal_node_id && orders.planned.is_empty())
        });
        let unfit = !robot.connected
            || self.known.status.as_ref().is_some_and(|(_, status)| matches!(status.as_str(), "ERROR" | "OFFLINE"))
            || self.known.mode.as_ref().is_some_and(|(_, mode)| matches!(mode.as_str(), "MANUAL" | "TEACH" | "PAUSED"))
            || self.known.estop.is_some_and(|(_, pressed)| pressed);
        let pinned = is_held
            || unfit
            || task.is_some_and(|task| {
                task.status == TaskStatus::Paused
                    || (self.route.is_none() && !(task.makes_way() && task.current_route_id.is_none()))
            });
        let idle = Constraints { max_speed_mps: robot.settings().drive().speed, ..Constraints::default() };
        let goal = self.route.as_ref().map(|(route, _)| (route.goal_node_id, &route.constraints)).filter(|_| !pinned);
        traffic.direct(
            &self.id,
            goal.map(|(node, _)| node),
            goal.map_or(&idle, |(_, constraints)| constraints),
            pinned,
        );
    }

    pub(super) fn steer(
        &mut self,
        traffic: &Traffic,
        graph: &Graph,
        task: Option<&Task>,
        anyone_stuck: bool,
        stamp: Stamp,
    ) -> Vec<Act> {
        let (Some(orders), now) = (traffic.orders(&self.id), stamp.at) else { return Vec::new() };
        self.stuck_since = orders.stuck.as_ref().map(|_| self.stuck_since.unwrap_or(now));
        self.is_blocked = self.stuck_since.is_some_and(|since| now - since > PATIENCE);
        let end = orders.planned.last().map_or(orders.at, |(_, node)| *node);
        let Some((route, base)) = &self.route else {
            // One that was stopped on a path stays there, unless it is in somebody's way.
            let has_to_move = !orders.planned.is_empty() && !orders.pinned && (!orders.stalled || anyone_stuck);
            let asks = task.is_none() && has_to_move && self.granted.is_none() && now - self.asked_at > REPEAT;
            if asks {
                self.asked_at = now;
            }
            return Vec::from_iter(asks.then_some(Act::MakeWay(end)));
        };
        let mut acts = Vec::new();
        let ahead = route.segments.get(orders.done - base.unwrap_or(orders.done)..).unwrap_or_default();
        let follows_plan = ahead.len() >= orders.planned.len()
            && ahead.iter().zip(&orders.planned).all(|(segment, step)| (segment.path_id, segment.to_node_id) == *step)
            && (end != route.goal_node_id || ahead.len() == orders.planned.len())
            && ahead[orders.planned.len()..].iter().all(|segment| graph.is_open(segment));
        if follows_plan {
            let has_it =
                self.known.route_id.as_ref().is_none_or(|(_, reported)| *reported == route.route_id.to_string());
            if !has_it && now - self.sent_at > REPEAT {
                acts.push(Act::RepeatRoute(Box::new(route.clone())));
                self.sent_at = now;
            }
            self.route = Some((route.clone(), base.or(Some(orders.done))));
        } else {
            // A route always leads to the goal, even where the plan as yet only leads aside.
            match graph.plan(
                new_id(),
                traffic.segments(&self.id, usize::MAX),
                Place::Element(end),
                Place::Element(route.goal_node_id),
                route.constraints.clone(),
                stamp,
            ) {
                Ok(planned) => {
                    let planned = Route { robot_id: Some(self.id.clone()), task_id: route.task_id, ..planned };
                    acts.push(Act::Reroute(Box::new(planned.clone())));
                    (self.newest_route, self.sent_at, self.route) =
                        (Some(planned.route_id), now, Some((planned, Some(orders.done))));
                }
                Err(refusal) => return vec![Act::Fail(refusal.into())],
            }
        }
        if let Some((_, by)) = orders.stuck.clone().filter(|_| self.is_blocked) {
            acts.push(Act::Blocked {
                by,
                node_id: orders.at,
                node_name: graph.map.node(orders.at).map(|node| node.name.clone()).unwrap_or_default(),
            });
        }
        acts.extend(self.grant(traffic, &orders, now).map(Act::Grant));
        acts
    }

    fn grant(&mut self, traffic: &Traffic, orders: &Orders, now: DateTime) -> Option<Grant> {
        let (route, base) = self.route.as_ref()?;
        let (route_id, segments) = (route.route_id, orders.done - (*base)? + orders.granted);
        if self.granted.is_some_and(|(at, route, count)| (route, count) == (route_id, segments) && now - at < RENEWAL) {
            return None;
        }
        self.granted = Some((now, route_id, segments));
        let granted = traffic.segments(&self.id, orders.granted);
        let speed_mps = granted.iter().map(|segment| segment.speed_mps).reduce(f64::min).unwrap_or(0.0);
        // It has driven on since its last pose.
        let unseen = self
            .known
            .pose
            .zip(self.known.linear_mps)
            .map_or(0.0, |((at, _), (_, speed))| (now - at).as_seconds_f64() * speed.abs());
        Some(Grant {
            route_id,
            segments,
            speed_mps,
            enter: granted.last().map(|last| (last.path_id, last.to_node_id)),
            hold_at: granted.last().map_or(orders.at, |last| last.to_node_id),
            meters: (orders.granted_meters - unseen).max(0.0),
            is_last: segments == route.segments.len(),
        })
    }
}

impl Act {
    pub(super) async fn commit(
        self,
        fleet: &Fleet,
        unit: &Unit,
        map_version_id: MapVersionId,
        robot: &Robot,
        task: Option<&Task>,
        is_raised: bool,
    ) -> Result<()> {
        let task = match (&self, task) {
            (Self::MakeWay(node), _) => return fleet.order_errand(unit, robot, map_version_id, [*node]).await,
            (_, Some(seen)) => unit.get::<Task>(&seen.task_id).await?,
            (_, None) => return Ok(()),
        };
        unit.continuing(&task.correlation_id);
        match self {
            _ if !task.is_active() => {}
            Self::Reroute(route) => {
                fleet
                    .give_route(unit, robot, Some((&task, task.routed_step_id.clone())), *route, Order::UpdateRoute)
                    .await?
            }
            Self::RepeatRoute(route) => fleet.tell(unit, &task, &Order::UpdateRoute(route)).await?,
            Self::Fail(reason) => drop(fleet.step_task(unit, task.task_id, Command::Fail(reason)).await?),
            Self::Blocked { by, node_id, node_name } if !is_raised => {
                fleet
                    .step_task(
                        unit,
                        task.task_id,
                        Command::Wait(Reason::new(
                            "traffic_blocked",
                            format!("it has no way on from node \"{node_name}\""),
                        )),
                    )
                    .await?;
                let incident = TrafficIncident {
                    incident_id: new_id(),
                    map_version_id,
                    robot_id: robot.id(),
                    blocked_by: by,
                    node_id,
                    node_name,
                    raised_at: unit.now,
                    resolved_at: None,
                };
                unit.create::<TrafficIncident>(&incident.id(), incident::Event::IncidentRaised(incident.clone()))
                    .await?;
            }
            Self::Blocked { .. } | Self::Grant(_) | Self::MakeWay(_) => {}
        }
        Ok(())
    }
}
