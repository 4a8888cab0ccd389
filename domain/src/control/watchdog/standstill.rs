//! Finds the one cause for which an active task stands still, and makes it the waiting reason.

use chrono::TimeDelta;

use super::progress::Progress;
use crate::{
    Reason,
    control::{Decision, Inputs, traffic::Wait},
    robot::{Robot, Unfitness},
    task::{Command, ROBOT_PAUSED, Task, TaskStatus, TaskType, WaitCause},
    vehicle_order::ActionStatus,
};

/// A shorter stop is part of ordinary work, and not worth an event.
const NOTICEABLE_STOP: TimeDelta = TimeDelta::seconds(5);
/// A robot that shows no progress for this long, beyond what its step takes, is said to make none.
const NO_PROGRESS_AFTER: TimeDelta = TimeDelta::seconds(10);
/// After this long beyond what its step takes, a person should have a look.
const STUCK_AFTER: TimeDelta = TimeDelta::seconds(60);
/// A battery may take this long to rise by enough for its robot to report that.
const TIME_BETWEEN_CHARGE_READINGS: TimeDelta = TimeDelta::minutes(10);
/// An edge or an action of a vehicle may take this long.
const TIME_FOR_AN_ORDER_STEP: TimeDelta = TimeDelta::minutes(2);
/// A robot that says it is idle and has not mentioned its task for this long may have lost it.
const UNCONFIRMED_AFTER: TimeDelta = TimeDelta::seconds(10);

/// Whether an active task is held up, and by what.
pub(super) struct Diagnosis<'a> {
    pub(super) robot: &'a Robot,
    pub(super) task: &'a Task,
    /// What its waiting reason should be.
    pub(super) reason: Option<Reason>,
    /// Traffic control has no way for it, and none will come by itself.
    pub(super) is_blocked: bool,
    /// It has stood still for long, for no cause that has an alert of its own.
    pub(super) is_stuck: bool,
}

impl<'a> Diagnosis<'a> {
    pub(super) fn of(
        inputs: &Inputs,
        robot: &'a Robot,
        task: &'a Task,
        progress: &Progress,
    ) -> Self {
        let active_task = ActiveTask {
            inputs,
            robot,
            task,
            progress,
        };
        let reason = active_task.waiting_reason();
        Self {
            robot,
            task,
            is_blocked: active_task.is_blocked(),
            is_stuck: reason.is_some() && active_task.has_stood_too_long(),
            reason,
        }
    }

    pub(super) fn update_waiting_reason(&self, inputs: &Inputs) -> Option<Decision> {
        if self.reason == self.task.waiting_reason {
            return None;
        }
        let command = match &self.reason {
            Some(reason) => Command::Wait(reason.clone()),
            None => Command::StopWaiting,
        };
        inputs.decide(|transaction| transaction.change_task(self.task.task_id, command))
    }
}

/// A task that a robot has, with all that a diagnosis goes by.
struct ActiveTask<'a> {
    inputs: &'a Inputs,
    robot: &'a Robot,
    task: &'a Task,
    progress: &'a Progress,
}

impl ActiveTask<'_> {
    /// The causes are tried in their order of precedence.
    fn waiting_reason(&self) -> Option<Reason> {
        // These end in the task itself: with its release, or when its robot mentions it.
        if self.task.is_held() || self.task.wait_cause() == Some(WaitCause::TaskUnconfirmed) {
            return self.task.waiting_reason.clone();
        }
        if self.may_be_lost() {
            let message = "the robot says that it is idle, and does not mention the task";
            return Some(WaitCause::TaskUnconfirmed.because(message));
        }
        if !self.robot.connected {
            return Some(WaitCause::RobotOffline.because("the robot is offline"));
        }

        let given_by_robot = self.reason_given_by_robot();
        if self.task.status == TaskStatus::Paused {
            return given_by_robot;
        }

        let stands_still = self.progress.has_stood_for(self.inputs, NOTICEABLE_STOP);
        if stands_still && let Some(immobility) = self.reason_for_immobility() {
            // The robot knows best why it has stopped, but "paused" only follows from its mode.
            return match given_by_robot {
                Some(reason) if reason.code != ROBOT_PAUSED => Some(reason),
                Some(_) | None => Some(immobility),
            };
        }
        if given_by_robot.is_some() {
            return given_by_robot;
        }
        if self.is_blocked() {
            return self.reason_for_blockage();
        }
        if stands_still {
            return self.reason_for_standstill();
        }
        None
    }

    /// Whether the robot says that it is idle, and has long neither moved nor mentioned the task.
    fn may_be_lost(&self) -> bool {
        let inputs = self.inputs;
        let last_mention = inputs.observation(self.robot).task_mentioned_at;
        let Some(mentioned_at) = last_mention.or(self.task.started_at) else {
            return false;
        };
        let said_idle_at = inputs.condition(self.robot).said_idle_at();

        self.task.status == TaskStatus::Running
            && self.robot.connected
            && said_idle_at.is_some_and(|at| at > mentioned_at)
            && inputs.has_outlasted(mentioned_at, UNCONFIRMED_AFTER)
            && self.progress.has_stood_for(inputs, UNCONFIRMED_AFTER)
    }

    fn reason_given_by_robot(&self) -> Option<Reason> {
        if self.task.is_held_up_by_its_robot() {
            self.task.waiting_reason.clone()
        } else {
            None
        }
    }

    /// Why the fleet must not drive the robot, if it must not.
    fn reason_for_immobility(&self) -> Option<Reason> {
        if self.inputs.fleet.is_duplicate(&self.robot.robot_id) {
            return Some(WaitCause::DuplicateRobot.because("two robots have its robot's id"));
        }
        let cause = self.inputs.condition(self.robot).immobility()?;
        Some(wait_cause_for(cause).because(cause.reason().message))
    }

    fn traffic_wait(&self) -> Option<&Wait> {
        self.inputs.traffic.wait_of(&self.robot.robot_id)
    }

    fn is_blocked(&self) -> bool {
        let was_blocked = self.task.wait_cause() == Some(WaitCause::TrafficBlocked);
        // A new traffic controller has yet to find out who is still blocked.
        match self.traffic_wait() {
            Some(wait) => wait.is_blocked || (was_blocked && wait.has_no_way),
            None => was_blocked && !self.inputs.traffic.knows(&self.robot.robot_id),
        }
    }

    fn reason_for_blockage(&self) -> Option<Reason> {
        let Some(wait) = self.traffic_wait() else {
            return self.task.waiting_reason.clone();
        };
        let message = format!("it has no way on from node \"{}\"", wait.node_name);
        Some(WaitCause::TrafficBlocked.because(message))
    }

    /// Why a robot stands still that may be driven, is not blocked, and gives no reason itself.
    fn reason_for_standstill(&self) -> Option<Reason> {
        let inputs = self.inputs;
        if self.task.status == TaskStatus::Assigned {
            let message = "the robot has not yet said that it has the task";
            return Some(WaitCause::AwaitingRobot.because(message));
        }
        if let Some(wait) = self.traffic_wait() {
            return Some(reason_for_wait(wait));
        }
        if inputs.condition(self.robot).unfitness() == Some(Unfitness::SafetyStopped) {
            let message = "the robot is held by a safety stop";
            return Some(WaitCause::RobotSafetyStopped.because(message));
        }

        let limit = NO_PROGRESS_AFTER + self.time_for_step();
        if self.progress.has_stood_unexcused_for(inputs, limit) {
            let message = "the robot makes no progress, and gives no reason";
            return Some(WaitCause::NoProgress.because(message));
        }
        if let Some(WaitCause::TrafficWait | WaitCause::DeviceWait) = self.task.wait_cause() {
            return self.task.waiting_reason.clone();
        }
        if self.progress.has_stood_for(inputs, limit) {
            let message = "the robot may go on again, and has yet to move";
            return Some(WaitCause::AwaitingRobot.because(message));
        }
        None
    }

    fn has_stood_too_long(&self) -> bool {
        if self.task.status != TaskStatus::Running {
            return false;
        }
        let limit = STUCK_AFTER + self.time_for_step();
        self.progress.has_stood_unexcused_for(self.inputs, limit)
    }

    /// How long the current step may take with no visible progress, by its plan or by its robot.
    fn time_for_step(&self) -> TimeDelta {
        if self.is_busy_with_an_order() {
            return self.planned_time_for_step().max(TIME_FOR_AN_ORDER_STEP);
        }
        let action_ends_at = self.inputs.condition(self.robot).action_ends_at();
        let reported = action_ends_at.map(|ends_at| ends_at - self.progress.made_at);
        self.planned_time_for_step()
            .max(reported.unwrap_or_default())
    }

    /// A vehicle need not report anything while it drives an edge or runs an action.
    fn is_busy_with_an_order(&self) -> bool {
        let order = self.inputs.fleet.open_order_of(&self.robot.robot_id);
        let condition = self.inputs.condition(self.robot);
        let Some((order, (_, status))) = order.zip(condition.order_status()) else {
            return false;
        };
        let action = order.action_in(status);
        status.is_driving || action.is_some_and(|action| action.status == ActionStatus::Running)
    }

    fn planned_time_for_step(&self) -> TimeDelta {
        let task = self.task;
        let is_charging = task.charging_since.is_some() || self.progress.has_battery_risen;
        if task.task_type == TaskType::Charge && is_charging {
            return TIME_BETWEEN_CHARGE_READINGS;
        }

        let Ok(plan) = self.inputs.fleet.plan_of(task) else {
            return TimeDelta::zero();
        };
        let current_step = task.current_step.as_ref();
        let seconds = match current_step.and_then(|step| plan.steps.get(step.index)) {
            Some(planned) => planned.step.required_time_seconds.unwrap_or(0.0),
            None => plan.action_seconds(),
        };
        TimeDelta::seconds(seconds.ceil() as i64)
    }
}

/// An unfitness that has no wait cause of its own counts as a fault.
fn wait_cause_for(cause: Unfitness) -> WaitCause {
    match cause {
        Unfitness::Estopped => WaitCause::RobotEstopped,
        Unfitness::ManualMode | Unfitness::TeachMode => WaitCause::RobotInManualMode,
        Unfitness::PausedMode => WaitCause::RobotInPausedMode,
        Unfitness::NotLocalized => WaitCause::RobotNotLocalized,
        Unfitness::Faulted
        | Unfitness::Offline
        | Unfitness::OutOfService
        | Unfitness::Draining
        | Unfitness::Busy
        | Unfitness::Duplicate
        | Unfitness::SafetyStopped
        | Unfitness::MockPlc
        | Unfitness::BatteryLow
        | Unfitness::Warning
        | Unfitness::OnNoMap
        | Unfitness::Loaded
        | Unfitness::Kept
        | Unfitness::FarFromPaths => WaitCause::RobotFaulted,
    }
}

fn reason_for_wait(wait: &Wait) -> Reason {
    let node = &wait.node_name;
    if let Some(device) = &wait.device_name {
        WaitCause::DeviceWait.because(format!("it waits at node \"{node}\" for \"{device}\""))
    } else if wait.has_no_way && wait.blockers.is_empty() {
        WaitCause::TrafficWait.because(format!(
            "it waits at node \"{node}\" for a closed way to open"
        ))
    } else {
        WaitCause::TrafficWait.because(format!("it waits at node \"{node}\" for other robots"))
    }
}
