//! Nothing waits in silence: the one true cause for which a task that a robot has stands still.

use chrono::TimeDelta;

use super::progress::Progress;
use crate::{
    Entity, Reason,
    control::{Decision, Inputs, traffic::Wait},
    robot::{Robot, Unfitness},
    task::{Command, Hindrance, ROBOT_PAUSED, Task, TaskStatus, TaskType},
    traffic::incident::{self, TrafficIncident},
};

/// A shorter stop is part of ordinary work, and not worth an event.
const NOTICEABLE: TimeDelta = TimeDelta::seconds(5);
/// A robot that gives no sign of progress for this long, beyond what its step takes, is said not to make any.
const UNEXPLAINED: TimeDelta = TimeDelta::seconds(10);
/// A battery may take this long to rise by what its robot reports.
const BETWEEN_CHARGE_READINGS: TimeDelta = TimeDelta::minutes(10);
/// After this much longer, a person should have a look.
const STUCK: TimeDelta = TimeDelta::seconds(60);
/// A robot that says it is idle and has not mentioned its task for this long may have lost it.
const UNMENTIONED: TimeDelta = TimeDelta::seconds(10);

/// How a task that a robot has is getting on.
pub(super) struct Finding<'a> {
    pub(super) robot: &'a Robot,
    pub(super) task: &'a Task,
    /// What its waiting reason should be.
    reason: Option<Reason>,
    /// Traffic control has no way for it, and none will come by itself.
    pub(super) is_blocked: bool,
    /// It has stood still for long, for no cause that has an alert of its own.
    pub(super) is_stuck: bool,
}

impl<'a> Finding<'a> {
    pub(super) fn of(
        inputs: &'a Inputs,
        robot: &'a Robot,
        task: &'a Task,
        progress: &Progress,
    ) -> Self {
        let wait = inputs.traffic.wait_of(&robot.robot_id);
        // A new traffic controller has yet to find out who is still blocked.
        let may_still_be_blocked =
            !inputs.traffic.knows(&robot.robot_id) || wait.is_some_and(|wait| wait.has_no_way);
        let was_blocked = task.hindrance() == Some(Hindrance::TrafficBlocked);
        let is_blocked =
            wait.is_some_and(|wait| wait.is_blocked) || (was_blocked && may_still_be_blocked);

        let mut finding = Self {
            robot,
            task,
            reason: None,
            is_blocked,
            is_stuck: false,
        };
        finding.reason = finding.find_reason(inputs, progress);
        finding.is_stuck = task.status == TaskStatus::Running
            && finding.reason.is_some()
            && progress
                .has_stood_unexcused_for(inputs, STUCK + time_for_step(inputs, task, progress));
        finding
    }

    fn find_reason(&self, inputs: &Inputs, progress: &Progress) -> Option<Reason> {
        let Self { robot, task, .. } = *self;
        if let Some(doubt) = self.doubt(inputs, progress) {
            return Some(doubt);
        }
        if !robot.connected {
            return Some(Hindrance::RobotOffline.because("the robot is offline"));
        }
        let stands_still = progress.has_stood_for(inputs, NOTICEABLE);
        let is_held_back = inputs.condition(robot).immobility().is_some()
            || inputs.fleet.is_duplicate(&robot.robot_id);
        let robots_own = task
            .waiting_reason
            .clone()
            .filter(|_| task.is_held_up_by_its_robot());
        if task.status == TaskStatus::Paused {
            return robots_own;
        }
        if stands_still && is_held_back {
            // The robot knows best why it has stopped, but "paused" is only what follows from its mode.
            return robots_own
                .filter(|reason| reason.code != ROBOT_PAUSED)
                .or_else(|| self.robots_condition(inputs));
        }
        if robots_own.is_some() {
            return robots_own;
        }
        if self.is_blocked {
            let wait = inputs.traffic.wait_of(&robot.robot_id);
            let reason = wait.map(|wait| {
                Hindrance::TrafficBlocked
                    .because(format!("it has no way on from node \"{}\"", wait.node_name))
            });
            return reason.or_else(|| task.waiting_reason.clone());
        }
        if !stands_still {
            return None;
        }
        self.why_it_stands(inputs, progress)
    }

    fn why_it_stands(&self, inputs: &Inputs, progress: &Progress) -> Option<Reason> {
        let Self { robot, task, .. } = *self;
        if task.status == TaskStatus::Assigned {
            return Some(
                Hindrance::AwaitingRobot.because("the robot has not yet said that it has the task"),
            );
        }
        if let Some(wait) = inputs.traffic.wait_of(&robot.robot_id) {
            return Some(Hindrance::TrafficWait.because(what_it_waits_for(wait)));
        }
        if inputs.condition(robot).unfitness() == Some(Unfitness::SafetyStopped) {
            return Some(
                Hindrance::RobotSafetyStopped.because("the robot is held by a safety stop"),
            );
        }
        let patience = UNEXPLAINED + time_for_step(inputs, task, progress);
        if progress.has_stood_unexcused_for(inputs, patience) {
            return Some(
                Hindrance::NoProgress.because("the robot makes no progress, and gives no reason"),
            );
        }
        if task.hindrance() == Some(Hindrance::TrafficWait) {
            return task.waiting_reason.clone();
        }
        let was_held_up = progress.has_stood_for(inputs, patience);
        was_held_up.then(|| {
            Hindrance::AwaitingRobot.because("the robot may go on again, and has yet to move")
        })
    }

    /// A doubt lasts until the robot mentions its task, which ends it in the task itself.
    fn doubt(&self, inputs: &Inputs, progress: &Progress) -> Option<Reason> {
        let Self { robot, task, .. } = *self;
        if task.hindrance() == Some(Hindrance::TaskUnconfirmed) {
            return task.waiting_reason.clone();
        }
        let mentioned_at = inputs
            .observation(robot)
            .task_mentioned_at
            .or(task.started_at)?;
        let says_it_is_idle = inputs
            .condition(robot)
            .said_idle_at()
            .is_some_and(|at| at > mentioned_at);
        let has_gone_quiet = inputs.has_outlasted(mentioned_at, UNMENTIONED)
            && progress.has_stood_for(inputs, UNMENTIONED);
        let is_doubtful = task.status == TaskStatus::Running
            && robot.connected
            && says_it_is_idle
            && has_gone_quiet;
        is_doubtful.then(|| {
            Hindrance::TaskUnconfirmed
                .because("the robot says that it is idle, and does not mention the task")
        })
    }

    fn robots_condition(&self, inputs: &Inputs) -> Option<Reason> {
        if inputs.fleet.is_duplicate(&self.robot.robot_id) {
            return Some(Hindrance::DuplicateRobot.because("two robots have its robot's id"));
        }
        let cause = inputs.condition(self.robot).immobility()?;
        let hindrance = match cause {
            Unfitness::Estopped => Hindrance::RobotEstopped,
            Unfitness::ManualMode | Unfitness::TeachMode => Hindrance::RobotInManualMode,
            Unfitness::PausedMode => Hindrance::RobotInPausedMode,
            Unfitness::NotLocalized => Hindrance::RobotNotLocalized,
            _ => Hindrance::RobotFaulted,
        };
        Some(hindrance.because(cause.reason().message))
    }

    pub(super) fn reason(&self) -> Option<&Reason> {
        self.reason.as_ref()
    }

    pub(super) fn state_reason(&self, inputs: &Inputs) -> Option<Decision> {
        if self.reason == self.task.waiting_reason {
            return None;
        }
        let command = self
            .reason
            .clone()
            .map_or(Command::StopWaiting, Command::Wait);
        inputs.decide(|transaction| {
            transaction
                .change_task(self.task.task_id, command)
                .map(drop)
        })
    }
}

fn what_it_waits_for(wait: &Wait) -> String {
    let node = &wait.node_name;
    if wait.has_no_way && wait.blockers.is_empty() {
        format!("it waits at node \"{node}\" for a closed way to open")
    } else {
        format!("it waits at node \"{node}\" for other robots")
    }
}

/// How long the current step may take with nothing to see.
fn time_for_step(inputs: &Inputs, task: &Task, progress: &Progress) -> TimeDelta {
    if task.task_type == TaskType::Charge
        && (task.charging_since.is_some() || progress.has_battery_risen)
    {
        return BETWEEN_CHARGE_READINGS;
    }
    let Ok(plan) = inputs.fleet.plan_of(task) else {
        return TimeDelta::zero();
    };
    let seconds = match task
        .current_step
        .as_ref()
        .and_then(|step| plan.steps.get(step.index))
    {
        Some(flat) => flat.step.required_time_seconds.unwrap_or(0.0),
        None => plan.derived().estimated_action_time_seconds,
    };
    TimeDelta::seconds(seconds.ceil() as i64)
}

/// Each blocked robot has one open incident, and no other has any.
pub(super) fn keep_incidents(inputs: &Inputs, findings: &[Finding<'_>]) -> Vec<Decision> {
    let blocked: Vec<&Finding<'_>> = findings
        .iter()
        .filter(|finding| finding.is_blocked)
        .collect();
    let open: Vec<&TrafficIncident> = inputs.fleet.all().collect();
    let mut decisions = Vec::new();
    for incident in open.iter().filter(|incident| {
        blocked
            .iter()
            .all(|finding| finding.robot.robot_id != incident.robot_id)
    }) {
        let id = incident.id();
        decisions.extend(inputs.decide(|transaction| {
            transaction
                .execute::<TrafficIncident>(&id, incident::Resolve)
                .map(drop)
        }));
    }
    for Finding { robot, task, .. } in blocked {
        let is_raised = open
            .iter()
            .any(|incident| incident.robot_id == robot.robot_id);
        let Some(wait) = inputs
            .traffic
            .wait_of(&robot.robot_id)
            .filter(|_| !is_raised)
        else {
            continue;
        };
        decisions.extend(inputs.decide(|transaction| {
            let incident = TrafficIncident {
                incident_id: transaction.new_id(),
                map_version_id: wait.map_version_id,
                robot_id: robot.id(),
                blocked_by: wait.blockers.clone(),
                node_id: wait.node_id,
                node_name: wait.node_name.clone(),
                raised_at: inputs.now,
                resolved_at: None,
            };
            transaction.continuing(&task.correlation_id);
            transaction
                .create::<TrafficIncident>(incident::Event::IncidentRaised(incident))
                .map(drop)
        }));
    }
    decisions
}
