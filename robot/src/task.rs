//! Runs the steps of a task, or of a mission that is replayed while teaching.

use std::collections::VecDeque;

use retrace_contracts::mission::{
    Expected, Pose, RouteSegment, Step, StepPayload, TaskAction, Tolerance,
};
use serde::{Deserialize, Serialize};

use crate::{
    Runtime,
    command::Goal,
    dialect::Notice,
    drive::{Waypoint, wrap},
    plc::Actuator,
};

const FULL_BATTERY_PCT: f64 = 99.0;
/// It asks again for a route this often.
const ASK_AGAIN_SECONDS: f64 = 5.0;

const REMEMBERED_ROUTES: usize = 32;
/// Farther than this from its route, a robot goes to where that begins.
const ON_ROUTE_METERS: f64 = 0.35;
/// Where a route passes one place twice, the earlier pass counts unless the later is this much nearer.
const TIE_METERS: f64 = 0.02;

type Failure = (&'static str, String);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Done,
    Canceled,
    Failed { code: String, message: String },
}

pub(crate) struct Assignment {
    pub(crate) task_id: String,
    pub(crate) steps: Vec<Step>,
    /// With a map, its moves follow routes.
    pub(crate) map_version_id: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct Route {
    pub(crate) id: String,
    pub(crate) segments: Vec<RouteSegment>,
    /// It can only take the place of another route. Otherwise it is the first for a move.
    pub(crate) replaces: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Phase {
    Begin,
    AwaitRoute { asked_at: f64 },
    FollowRoute,
    Act,
}

pub(crate) struct Run {
    pub(crate) task_id: Option<String>,
    pub(crate) steps: Vec<Step>,
    pub(crate) index: usize,
    pub(crate) map_version_id: Option<String>,
    pub(crate) paused: bool,
    pub(crate) route: Option<Route>,
    next_route: Option<Route>,
    /// The routes that it has followed, the newest first. One that comes again is a late copy.
    followed: VecDeque<String>,
    phase: Phase,
    /// Time in this step, without pauses and forced stops.
    seconds: f64,
}

impl Run {
    pub(crate) fn new(
        task_id: Option<String>,
        steps: Vec<Step>,
        map_version_id: Option<String>,
    ) -> Self {
        Self {
            task_id,
            steps,
            index: 0,
            map_version_id,
            paused: false,
            route: None,
            next_route: None,
            followed: VecDeque::new(),
            phase: Phase::Begin,
            seconds: 0.0,
        }
    }

    pub(crate) fn step(&self) -> Option<&Step> {
        self.steps.get(self.index)
    }

    pub(crate) fn is_charging(&self) -> bool {
        self.step()
            .is_some_and(|step| Kind::of(step) == Some(Kind::Charge))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Move,
    Actuate(Actuator),
    Cam,
    Wait,
    Assert,
    Charge,
}

impl Kind {
    /// Reads the spellings of both dialects.
    fn of(step: &Step) -> Option<Self> {
        let name = if step.r#type.eq_ignore_ascii_case("actuate") {
            step.payload.axis.as_ref()?
        } else {
            &step.r#type
        };
        let plain = [
            ("moveToPoint", Self::Move),
            ("navigate", Self::Move),
            ("cam", Self::Cam),
            ("camToggle", Self::Cam),
            ("wait", Self::Wait),
            ("assert", Self::Assert),
            ("charge", Self::Charge),
        ];
        plain
            .into_iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, kind)| kind)
            .or(Actuator::named(name).map(Self::Actuate))
    }
}

/// The index of the first waypoint that lies ahead of a robot on them.
fn next_waypoint(points: &[Waypoint], pose: Pose) -> usize {
    let distance_to = |piece: &[Waypoint]| {
        let dx = piece[1].x - piece[0].x;
        let dy = piece[1].y - piece[0].y;
        let along = (pose.x - piece[0].x) * dx + (pose.y - piece[0].y) * dy;
        let share = (along / (dx * dx + dy * dy).max(1e-12)).clamp(0.0, 1.0);
        (piece[0].x + share * dx - pose.x).hypot(piece[0].y + share * dy - pose.y)
    };
    let nearest = points.windows(2).map(distance_to).fold(f64::MAX, f64::min);
    let piece = points
        .windows(2)
        .position(|piece| distance_to(piece) <= nearest + TIE_METERS);
    piece
        .filter(|_| nearest <= ON_ROUTE_METERS)
        .map_or(0, |index| index + 1)
}

impl Runtime {
    pub(crate) fn take_task(
        &mut self,
        Assignment {
            task_id,
            steps,
            map_version_id,
        }: Assignment,
    ) {
        // A repeated assignment is answered again, and not run again.
        if let Some((_, outcome)) = self
            .memory
            .tasks
            .iter()
            .find(|(known, _)| *known == task_id)
        {
            return self.notify(
                outcome
                    .clone()
                    .map_or(Notice::Progress, |outcome| Notice::Ended(task_id, outcome)),
            );
        }
        if let Some((code, message)) = self.why_no_work() {
            return self.end(
                task_id,
                Outcome::Failed {
                    code: code.into(),
                    message,
                },
            );
        }
        // The backend gives a robot one task at a time, so it has ended the one before.
        self.finish(Outcome::Canceled);
        self.halt();
        self.memory.note_task(&task_id, None);
        let paused = self.paused_ahead.take().is_some_and(|id| id == task_id);
        self.run = Some(Run {
            paused,
            ..Run::new(Some(task_id), steps, map_version_id)
        });
        self.unsaved = true;
        if self.mode != "PAUSED" {
            self.mode = "AUTO";
        }
        self.notify(Notice::Progress);
    }

    fn why_no_work(&self) -> Option<Failure> {
        if self.session.is_some() {
            return Some(("robot_teaching", "the robot is in teach mode".into()));
        }
        (self.mode == "MANUAL")
            .then(|| ("robot_in_manual_mode", "the robot is in manual mode".into()))
    }

    pub(crate) fn control_task(&mut self, id: &str, action: TaskAction) {
        match (
            self.run
                .as_mut()
                .filter(|run| run.task_id.as_deref() == Some(id)),
            action,
        ) {
            (Some(_), TaskAction::Cancel) => self.finish(Outcome::Canceled),
            (Some(run), _) => {
                run.paused = action == TaskAction::Pause;
                self.notify(Notice::Progress);
            }
            // Should its assignment still come, it is not started.
            (None, TaskAction::Cancel)
                if self.memory.tasks.iter().all(|(known, _)| known != id) =>
            {
                self.memory.note_task(id, Some(Outcome::Canceled))
            }
            (None, TaskAction::Cancel) => {}
            (None, TaskAction::Pause) => self.paused_ahead = Some(id.to_owned()),
            (None, TaskAction::Resume) => self.paused_ahead = None,
        }
    }

    pub(crate) fn take_route(&mut self, route: Result<Route, String>) {
        let Some(run) = &mut self.run else { return };
        match route {
            Err(reason) => self.fail(("no_route", reason.trim_start_matches("no_route: ").into())),
            Ok(route) if run.followed.contains(&route.id) => {}
            Ok(route) if route.replaces && run.phase == Phase::FollowRoute => self.follow(route),
            // A replacement that comes too late must not be taken for the route of the next move.
            Ok(route) if route.replaces && run.next_route.is_none() => {}
            Ok(route) => run.next_route = Some(route),
        }
    }

    /// Joins the route where it is nearest, because the robot may have moved on since it was planned.
    fn follow(&mut self, route: Route) {
        let (Some(run), pose) = (&mut self.run, self.localization.pose) else {
            return;
        };
        let own_limit = run
            .step()
            .and_then(|step| step.payload.speed_mps)
            .unwrap_or(f64::MAX);
        let points: Vec<Waypoint> = route
            .segments
            .iter()
            .enumerate()
            .flat_map(|(index, segment)| {
                let speed_limit = segment.speed_limit_mps.unwrap_or(f64::MAX).min(own_limit);
                segment.points.iter().map(move |point| Waypoint {
                    x: point.x,
                    y: point.y,
                    speed_limit,
                    segment: Some(index),
                })
            })
            .collect();
        self.drive.halt();
        self.drive
            .waypoints
            .extend(&points[next_waypoint(&points, pose)..]);
        run.followed.push_front(route.id.clone());
        run.followed.truncate(REMEMBERED_ROUTES);
        run.next_route.take_if(|next| next.id == route.id);
        run.phase = Phase::FollowRoute;
        run.route = Some(route);
    }

    fn end(&mut self, task_id: String, outcome: Outcome) {
        self.memory.note_task(&task_id, Some(outcome.clone()));
        self.unsaved = true;
        self.notify(Notice::Ended(task_id, outcome));
    }

    pub(crate) fn finish(&mut self, outcome: Outcome) {
        let Some(run) = self.run.take() else { return };
        self.halt();
        if let Some(replay) = self.replay.as_mut().filter(|_| run.task_id.is_none()) {
            replay.status = match outcome {
                Outcome::Done => "DONE",
                Outcome::Canceled => "CANCELED",
                Outcome::Failed { .. } => "FAILED",
            }
            .into();
        }
        if run.task_id.is_some() && self.mode == "AUTO" {
            self.mode = "IDLE";
        }
        self.notify(Notice::Axes { answers: None });
        if let Some(task_id) = run.task_id {
            self.end(task_id, outcome);
        }
    }

    pub(crate) fn fail(&mut self, (code, reason): Failure) {
        let step = self
            .run
            .as_ref()
            .and_then(Run::step)
            .map(|step| format!("step {}: ", step.step_id))
            .unwrap_or_default();
        self.finish(Outcome::Failed {
            code: code.into(),
            message: step + &reason,
        });
    }

    pub(crate) fn is_held(&self) -> bool {
        self.run.as_ref().is_some_and(|run| {
            run.paused || (matches!(self.mode, "PAUSED" | "MANUAL") && run.task_id.is_some())
        })
    }

    pub(crate) fn advance_run(&mut self, dt: f64) {
        if self.run.is_some() && self.safety.battery_flat {
            return self.fail(("battery_flat", "the battery is flat".into()));
        }
        if self.is_held() || self.safety.forced_stop().is_some() {
            return;
        }
        let Some(run) = &mut self.run else { return };
        let Some(step) = run.step().cloned() else {
            return self.finish(Outcome::Done);
        };
        run.seconds += dt;
        let (phase, seconds) = (run.phase, run.seconds);
        match self.advance_step(&step, phase, seconds) {
            Ok(false) => {}
            Ok(true) => {
                let Some(run) = &mut self.run else { return };
                (run.index, run.phase, run.seconds, run.route) =
                    (run.index + 1, Phase::Begin, 0.0, None);
                if run.step().is_some() {
                    self.notify(Notice::Progress)
                } else {
                    self.finish(Outcome::Done)
                }
            }
            Err(failure) => self.fail(failure),
        }
    }

    /// Says whether the step is done.
    fn advance_step(&mut self, step: &Step, phase: Phase, seconds: f64) -> Result<bool, Failure> {
        let (kind, payload) = (
            Kind::of(step).ok_or_else(|| {
                (
                    "unsupported_step",
                    format!("there is no step of type {}", step.r#type),
                )
            })?,
            &step.payload,
        );
        match kind {
            Kind::Move => self.require_motor(None)?,
            Kind::Actuate(actuator) => self.require_motor(Some(actuator))?,
            Kind::Cam | Kind::Wait | Kind::Assert | Kind::Charge => {}
        }
        if phase != Phase::Act {
            let next = if kind == Kind::Move {
                self.approach(payload, phase)?
            } else {
                self.begin(kind, payload).map(|()| Phase::Act)?
            };
            if let Some(run) = &mut self.run {
                run.phase = next;
            }
            if next != Phase::Act {
                return Ok(false);
            }
        }
        let charging = kind == Kind::Charge && self.inputs.battery_pct < FULL_BATTERY_PCT;
        if charging
            || self.is_moving()
            || seconds
                < step
                    .required_time_seconds
                    .unwrap_or(0.0)
                    .max(payload.seconds.unwrap_or(0.0))
        {
            return Ok(false);
        }
        if let Some(expected) = &payload.expected {
            self.verify(expected, &payload.tolerance.clone().unwrap_or_default())?;
        }
        if let Some(verification) = &step.verification {
            self.verify(&verification.expected, &verification.tolerance)?;
        }
        Ok(true)
    }

    fn begin(&mut self, kind: Kind, payload: &StepPayload) -> Result<(), Failure> {
        if let Kind::Actuate(actuator) = kind {
            let goal = payload
                .target_mm
                .or(payload.target_deg)
                .map(Goal::Target)
                .or(payload.state.map(Goal::Grip));
            self.actuate(
                actuator,
                goal.ok_or(("invalid_step", "it has no target".to_owned()))?,
            )?;
        }
        self.cam_side = payload.cam_side.unwrap_or(self.cam_side);
        Ok(())
    }

    /// On a map, a move follows a route to its goal. With no map, it is a straight line.
    fn approach(&mut self, to: &StepPayload, phase: Phase) -> Result<Phase, Failure> {
        let Some(run) = &mut self.run else {
            return Ok(phase);
        };
        if run.map_version_id.is_some() && phase != Phase::FollowRoute {
            if let Some(route) = run.next_route.take() {
                self.follow(route);
                return Ok(Phase::FollowRoute);
            }
            if matches!(phase, Phase::AwaitRoute { asked_at } if self.clock - asked_at < ASK_AGAIN_SECONDS)
                || self.drive.is_busy()
            {
                return Ok(phase);
            }
            self.notify(Notice::RouteWanted);
            return Ok(Phase::AwaitRoute {
                asked_at: self.clock,
            });
        }
        if phase == Phase::FollowRoute && self.drive.is_busy() {
            return Ok(phase);
        }
        let pose = self.localization.pose;
        match to.x.zip(to.y) {
            // That route was for another move or task, and nobody keeps the rest of the way clear.
            Some((x, y))
                if phase == Phase::FollowRoute
                    && (x - pose.x).hypot(y - pose.y) > ON_ROUTE_METERS =>
            {
                run.route = None;
                return Ok(Phase::Begin);
            }
            Some((x, y)) => self.drive.go_to(x, y, to.heading_rad, to.speed_mps),
            None if phase == Phase::FollowRoute => self.drive.heading_rad = to.heading_rad,
            None => {
                return Err((
                    "invalid_step",
                    "it names a point, and the task has no map".into(),
                ));
            }
        }
        Ok(Phase::Act)
    }

    fn verify(&self, expected: &Expected, tolerance: &Tolerance) -> Result<(), Failure> {
        let (pose, [hoist, telescope, rotate, grip], mm) = (
            self.localization.pose,
            self.inputs.positions,
            tolerance.mm.unwrap_or(5.0),
        );
        let errors = [
            (
                "position",
                expected
                    .pose
                    .as_ref()
                    .map(|wanted| (wanted.x - pose.x).hypot(wanted.y - pose.y)),
                tolerance.meters.unwrap_or(0.05),
            ),
            (
                "heading",
                expected
                    .pose
                    .as_ref()
                    .and_then(|wanted| wanted.heading_rad)
                    .map(|wanted| wrap(wanted - pose.heading_rad)),
                tolerance.rad.unwrap_or(0.05),
            ),
            ("hoist", expected.hoist_mm.map(|wanted| wanted - hoist), mm),
            (
                "telescope",
                expected.telescope_mm.map(|wanted| wanted - telescope),
                mm,
            ),
            (
                "rotate",
                expected.rotate_deg.map(|wanted| wanted - rotate),
                tolerance.deg.unwrap_or(2.0),
            ),
            ("grip", expected.grip_mm.map(|wanted| wanted - grip), mm),
        ];
        match errors.into_iter().find_map(|(what, error, limit)| {
            Some((
                what,
                error.filter(|error| error.abs() > limit)?.abs(),
                limit,
            ))
        }) {
            Some((what, error, limit)) => Err((
                "verification_failed",
                format!("the {what} is off by {error:.3}, and may be by {limit}"),
            )),
            None => Ok(()),
        }
    }
}
