//! A task: one piece of work for one robot, from the queue to its end.

mod hindrance;
mod parameters;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    Claim, DateTime, Entity, ExecutionId, Hop, MapVersionId, MissionId, Reason, Refusal, RobotId,
    RouteId, Stamp, TaskId, UnknownWord, UserId, mission::Plan, robot::TaskUpdate,
};

pub use hindrance::Hindrance;
pub use parameters::TaskParameters;

/// A report that stays within a step is an event only if it moves progress or the ETA this far.
const PROGRESS_STEP: f64 = 0.05;
const ETA_STEP: TimeDelta = TimeDelta::seconds(2);
/// The code of the waiting reason of a task whose robot says that it has paused.
pub const ROBOT_PAUSED: &str = "robot_paused";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TaskStatus {
    Queued,
    Assigned,
    Running,
    Paused,
    Completed,
    Failed,
    #[strum(to_string = "CANCELED", serialize = "CANCELLED")]
    Canceled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TaskType {
    GoToPoint,
    PickDrop,
    Charge,
    RunMission,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum AssignmentMode {
    Auto,
    Manual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum TaskAction {
    Pause,
    Resume,
    Cancel,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewTask {
    pub task_id: TaskId,
    pub task_type: TaskType,
    pub parameters: TaskParameters,
    pub priority: i32,
    pub robot_id: Option<RobotId>,
    pub map_version_id: Option<MapVersionId>,
    pub execution_id: Option<ExecutionId>,
    pub correlation_id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CurrentStep {
    pub step_id: String,
    /// Among the flat steps, from 0.
    pub index: usize,
    /// The way to it through nested missions.
    pub path: Vec<Hop>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Task {
    pub task_id: TaskId,
    pub task_type: TaskType,
    pub parameters: TaskParameters,
    /// Higher goes first.
    pub priority: i32,
    pub status: TaskStatus,
    pub assignment_mode: AssignmentMode,
    pub robot_id: Option<RobotId>,
    pub map_version_id: Option<MapVersionId>,
    pub mission_id: Option<MissionId>,
    pub execution_id: Option<ExecutionId>,
    pub current_route_id: Option<RouteId>,
    /// The move that this route is for.
    pub routed_step_id: Option<String>,
    /// When the robot reaches the end of that route, or when it says that it will be done.
    pub eta: Option<DateTime>,
    pub current_step: Option<CurrentStep>,
    pub progress: f64,
    /// Why it is queued, or why its robot is held up.
    pub waiting_reason: Option<Reason>,
    pub error_code: Option<String>,
    pub error_message: Option<String>,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub assigned_at: Option<DateTime>,
    pub started_at: Option<DateTime>,
    /// When the robot of a `CHARGE` task reached its charger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub charging_since: Option<DateTime>,
    #[serde(skip)]
    pub resumption: Resumption,
    pub finished_at: Option<DateTime>,
    pub updated_at: DateTime,
    pub correlation_id: String,
}

/// Whether the robot has heard that its task was resumed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Resumption {
    /// The task was never resumed, or the robot has said since that it runs.
    #[default]
    Settled,
    Awaited,
    /// The robot seems to move, but that may be old news from before it paused.
    Presumed,
}

pub enum Command {
    Wait(Reason),
    StopWaiting,
    /// Another version of its map has been activated.
    MoveTo(MapVersionId),
    StartCharging,
    Assign {
        robot_id: RobotId,
        map_version_id: Option<MapVersionId>,
    },
    Route {
        route_id: RouteId,
        step_id: Option<String>,
        eta: DateTime,
    },
    Estimate(DateTime),
    /// What `robot_id` says of the task. `plan` tells which step it means.
    Report {
        robot_id: RobotId,
        update: TaskUpdate,
        plan: Option<Plan>,
    },
    Control(TaskAction),
    Fail(Reason),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    TaskCreated(NewTask),
    TaskHeldUp(Reason),
    HoldUpEnded {},
    TaskMoved {
        map_version_id: MapVersionId,
    },
    ChargingStarted {},
    TaskAssigned {
        robot_id: RobotId,
        map_version_id: Option<MapVersionId>,
    },
    TaskRouted {
        route_id: RouteId,
        step_id: Option<String>,
        eta: DateTime,
    },
    EtaRevised {
        eta: DateTime,
    },
    TaskStarted {},
    TaskProgressed {
        step: Option<CurrentStep>,
        progress: f64,
        eta: Option<DateTime>,
    },
    TaskPaused {},
    TaskResumed {},
    TaskCompleted {},
    TaskFailed(Reason),
    TaskCanceled {},
}

impl Task {
    /// Traffic control gave it, to move an idle robot aside.
    pub fn makes_way(&self) -> bool {
        self.task_type == TaskType::GoToPoint && self.created_by.is_none()
    }

    pub fn is_open(&self) -> bool {
        self.finished_at.is_none()
    }

    /// Whether a robot has it now.
    pub fn is_active(&self) -> bool {
        self.is_open() && self.assigned_at.is_some()
    }

    /// It was resumed, and its robot has not shown since that it carries on.
    pub fn awaits_resumption(&self) -> bool {
        self.resumption == Resumption::Awaited
    }

    fn hold_up(&self, reason: Reason) -> Option<Event> {
        (self.waiting_reason.as_ref() != Some(&reason)).then_some(Event::TaskHeldUp(reason))
    }

    fn report(&self, update: TaskUpdate, plan: Option<Plan>, now: DateTime) -> Vec<Event> {
        let started = self.started_at.is_none()
            && !matches!(update, TaskUpdate::Failed(_) | TaskUpdate::Canceled);
        let event = match update {
            TaskUpdate::Running {
                step_id,
                progress,
                eta_seconds,
            } => self.progress(step_id, progress, eta_seconds, plan, now),
            TaskUpdate::Paused if self.status == TaskStatus::Paused => None,
            TaskUpdate::Paused => self.hold_up(Reason::new(ROBOT_PAUSED, "the robot has paused")),
            TaskUpdate::Delayed(reason) => self.hold_up(reason),
            TaskUpdate::Failed(reason) => Some(Event::TaskFailed(reason)),
            TaskUpdate::Canceled => Some(Event::TaskCanceled {}),
            TaskUpdate::Done => Some(Event::TaskCompleted {}),
        };
        let is_confirmed = event.is_none() && self.hindrance() == Some(Hindrance::TaskUnconfirmed);
        let event = event.or(is_confirmed.then_some(Event::HoldUpEnded {}));
        started
            .then_some(Event::TaskStarted {})
            .into_iter()
            .chain(event)
            .collect()
    }

    fn progress(
        &self,
        step_id: Option<String>,
        progress: Option<f64>,
        eta_seconds: Option<f64>,
        plan: Option<Plan>,
        now: DateTime,
    ) -> Option<Event> {
        let named = plan.zip(step_id).and_then(|(plan, step_id)| {
            let index = plan
                .steps
                .iter()
                .position(|flat| flat.step.step_id == step_id)?;
            Some((
                CurrentStep {
                    step_id,
                    index,
                    path: plan.steps[index].path.clone(),
                },
                index as f64 / plan.steps.len() as f64,
            ))
        });
        let index = |step: Option<&CurrentStep>| step.map(|step| step.index);
        let (step, by_step) = named.unzip();
        if step.is_some() && index(step.as_ref()) < index(self.current_step.as_ref()) {
            return None;
        }
        let progress = match progress {
            Some(reported) => self.share_of(reported),
            None => by_step.unwrap_or(0.0).max(self.progress),
        };
        let eta = eta_seconds.map(|seconds| {
            now + TimeDelta::milliseconds((seconds.clamp(0.0, 1e7) * 1000.0) as i64)
        });
        let news = index(step.as_ref()) > index(self.current_step.as_ref())
            || (progress - self.progress).abs() >= PROGRESS_STEP
            || eta.is_some_and(|eta| self.eta.is_none_or(|known| (eta - known).abs() >= ETA_STEP))
            || self.is_held_up_by_its_robot()
            || self.resumption != Resumption::Settled;
        news.then_some(Event::TaskProgressed {
            step,
            progress,
            eta,
        })
    }

    /// Progress is a share, but some robots report a percentage. A value over 1 is one for sure, and corrects what was
    /// misread before. A bare 1 early in a task is one too.
    fn share_of(&self, reported: f64) -> f64 {
        if reported > 1.0 {
            (reported / 100.0).min(1.0)
        } else if reported == 1.0 && self.progress < 0.5 {
            self.progress.max(0.01)
        } else {
            reported.max(self.progress)
        }
    }

    /// Its waiting reason, if the backend found that.
    pub fn hindrance(&self) -> Option<Hindrance> {
        self.waiting_reason.as_ref()?.code.parse().ok()
    }

    /// Its waiting reason is one that its robot gave, and so ends with the robot's next report.
    pub fn is_held_up_by_its_robot(&self) -> bool {
        self.waiting_reason.is_some() && self.hindrance().is_none()
    }

    fn finish(&mut self, status: TaskStatus, at: DateTime) {
        (self.status, self.finished_at, self.waiting_reason, self.eta) =
            (status, Some(at), None, None);
    }
}

impl Entity for Task {
    const TYPE: &'static str = "Task";
    const CONFINED: bool = true;
    type Id = TaskId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, Stamp { at, by }: Stamp) -> Option<Self> {
        let Event::TaskCreated(NewTask {
            task_id,
            task_type,
            parameters,
            priority,
            robot_id,
            map_version_id,
            execution_id,
            correlation_id,
        }) = event
        else {
            return None;
        };
        Some(Self {
            assignment_mode: if robot_id.is_some() {
                AssignmentMode::Manual
            } else {
                AssignmentMode::Auto
            },
            mission_id: parameters.mission_id,
            task_id,
            task_type,
            parameters,
            priority,
            robot_id,
            map_version_id,
            execution_id,
            correlation_id,
            status: TaskStatus::Queued,
            current_route_id: None,
            routed_step_id: None,
            eta: None,
            current_step: None,
            progress: 0.0,
            waiting_reason: None,
            error_code: None,
            error_message: None,
            created_by: by,
            created_at: at,
            assigned_at: None,
            started_at: None,
            charging_since: None,
            resumption: Resumption::Settled,
            finished_at: None,
            updated_at: at,
        })
    }

    fn decide(&self, command: Command, now: DateTime) -> Result<Vec<Event>, Refusal> {
        use TaskStatus::*;
        let event = match command {
            Command::Control(action) => match (action, self.status) {
                (TaskAction::Pause, Assigned | Running) => Some(Event::TaskPaused {}),
                (TaskAction::Resume, Paused) => Some(Event::TaskResumed {}),
                (TaskAction::Cancel, Queued | Assigned | Running | Paused) => {
                    Some(Event::TaskCanceled {})
                }
                (TaskAction::Pause, Paused)
                | (TaskAction::Resume, Assigned | Running)
                | (TaskAction::Cancel, Canceled) => None,
                (_, status @ (Queued | Completed | Failed | Canceled)) => {
                    return Err(Refusal::conflict(
                        "wrong_state",
                        format!("can't {action} a task that is {status}"),
                    ));
                }
            },
            // An end is final.
            _ if !self.is_open() => None,
            Command::Wait(reason) => self.hold_up(reason),
            Command::StopWaiting => self
                .waiting_reason
                .is_some()
                .then_some(Event::HoldUpEnded {}),
            Command::MoveTo(map_version_id) => (self.map_version_id != Some(map_version_id))
                .then_some(Event::TaskMoved { map_version_id }),
            Command::StartCharging => self
                .charging_since
                .is_none()
                .then_some(Event::ChargingStarted {}),
            Command::Assign {
                robot_id,
                map_version_id,
            } => (self.status == Queued).then_some(Event::TaskAssigned {
                robot_id,
                map_version_id,
            }),
            Command::Route {
                route_id,
                step_id,
                eta,
            } => Some(Event::TaskRouted {
                route_id,
                step_id,
                eta,
            }),
            Command::Estimate(eta) => self
                .eta
                .is_none_or(|known| (eta - known).abs() >= ETA_STEP)
                .then_some(Event::EtaRevised { eta }),
            Command::Report {
                robot_id,
                update,
                plan,
            } if self.is_active() && self.robot_id.as_ref() == Some(&robot_id) => {
                return Ok(self.report(update, plan, now));
            }
            Command::Report { .. } => None,
            Command::Fail(reason) => Some(Event::TaskFailed(reason)),
        };
        Ok(Vec::from_iter(event))
    }

    fn evolve(&mut self, event: Event, Stamp { at, .. }: Stamp) {
        self.updated_at = at;
        match event {
            Event::TaskCreated(_) => {}
            Event::TaskHeldUp(reason) => {
                if reason.code == ROBOT_PAUSED && self.resumption == Resumption::Presumed {
                    self.resumption = Resumption::Awaited;
                }
                self.waiting_reason = Some(reason);
            }
            Event::HoldUpEnded {} => self.waiting_reason = None,
            Event::TaskMoved { map_version_id } => self.map_version_id = Some(map_version_id),
            Event::ChargingStarted {} => self.charging_since = Some(at),
            Event::TaskRouted {
                route_id,
                step_id,
                eta,
            } => {
                (self.current_route_id, self.routed_step_id, self.eta) =
                    (Some(route_id), step_id, Some(eta))
            }
            Event::EtaRevised { eta } => {
                self.eta = Some(eta);
                if self.resumption == Resumption::Awaited {
                    self.resumption = Resumption::Presumed;
                }
            }
            Event::TaskAssigned {
                robot_id,
                map_version_id,
            } => {
                self.map_version_id = map_version_id;
                (
                    self.status,
                    self.robot_id,
                    self.assigned_at,
                    self.waiting_reason,
                ) = (TaskStatus::Assigned, Some(robot_id), Some(at), None);
            }
            Event::TaskStarted {} => {
                self.started_at = Some(at);
                if self.status == TaskStatus::Assigned {
                    self.status = TaskStatus::Running;
                }
            }
            Event::TaskProgressed {
                step,
                progress,
                eta,
            } => {
                self.resumption = Resumption::Settled;
                (
                    self.current_step,
                    self.progress,
                    self.eta,
                    self.waiting_reason,
                ) = (
                    step.or(self.current_step.take()),
                    progress,
                    eta.or(self.eta),
                    None,
                );
            }
            Event::TaskPaused {} => self.status = TaskStatus::Paused,
            Event::TaskResumed {} => {
                self.resumption = Resumption::Awaited;
                self.status = if self.started_at.is_some() {
                    TaskStatus::Running
                } else {
                    TaskStatus::Assigned
                }
            }
            Event::TaskCompleted {} => {
                self.finish(TaskStatus::Completed, at);
                self.progress = 1.0;
            }
            Event::TaskFailed(Reason { code, message }) => {
                self.finish(TaskStatus::Failed, at);
                (self.error_code, self.error_message) = (Some(code), Some(message));
            }
            Event::TaskCanceled {} => self.finish(TaskStatus::Canceled, at),
        }
    }

    fn id(&self) -> TaskId {
        self.task_id
    }

    fn claims(&self) -> Vec<Claim> {
        Vec::from_iter(
            self.robot_id
                .clone()
                .filter(|_| self.is_active())
                .map(Claim::Robot),
        )
    }

    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (self.robot_id.as_ref(), self.created_by)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::entity::testing::*;

    fn assigned() -> Task {
        let new = NewTask {
            task_id: id(1),
            task_type: TaskType::RunMission,
            parameters: TaskParameters::default(),
            priority: 0,
            robot_id: None,
            map_version_id: None,
            execution_id: None,
            correlation_id: String::new(),
        };
        given(
            Event::TaskCreated(new),
            [Command::Assign {
                robot_id: "r1".parse().unwrap(),
                map_version_id: None,
            }],
        )
    }

    fn report(robot: &str, update: TaskUpdate) -> Command {
        Command::Report {
            robot_id: robot.parse().unwrap(),
            update,
            plan: None,
        }
    }

    #[test]
    fn an_end_is_final_and_frees_the_robot() {
        let mut task = assigned();
        assert_eq!(task.claims().len(), 1);
        when(&mut task, Command::Control(TaskAction::Cancel)).unwrap();
        assert_eq!(when(&mut task, report("r1", TaskUpdate::Done)), Ok(vec![]));
        assert_eq!(
            when(&mut task, Command::Control(TaskAction::Resume)),
            Err("wrong_state".into())
        );
        assert_eq!((task.status, task.claims()), (TaskStatus::Canceled, vec![]));
    }

    #[test]
    fn a_resumption_is_awaited_until_the_robot_says_that_it_runs() {
        let mut task = assigned();
        let running = || {
            report(
                "r1",
                TaskUpdate::Running {
                    step_id: None,
                    progress: None,
                    eta_seconds: None,
                },
            )
        };
        when(&mut task, running()).unwrap();
        when(&mut task, Command::Control(TaskAction::Pause)).unwrap();
        when(&mut task, Command::Control(TaskAction::Resume)).unwrap();

        when(&mut task, report("r1", TaskUpdate::Paused)).unwrap();
        assert!(task.awaits_resumption());
        when(&mut task, running()).unwrap();
        assert!(!task.awaits_resumption());
    }

    #[test]
    fn a_robot_that_seemed_to_move_and_then_says_that_it_is_paused_has_missed_its_resumption() {
        let mut task = assigned();
        when(&mut task, Command::Control(TaskAction::Pause)).unwrap();
        when(&mut task, Command::Control(TaskAction::Resume)).unwrap();
        when(&mut task, Command::Estimate(DateTime::UNIX_EPOCH)).unwrap();
        assert!(!task.awaits_resumption());

        when(&mut task, report("r1", TaskUpdate::Paused)).unwrap();

        assert!(task.awaits_resumption());
    }

    #[test]
    fn only_its_own_robot_can_report_on_a_task() {
        assert_eq!(
            when(&mut assigned(), report("r2", TaskUpdate::Done)),
            Ok(vec![])
        );
        assert_eq!(
            when(&mut assigned(), report("r1", TaskUpdate::Done)),
            Ok(vec!["TaskStarted".into(), "TaskCompleted".into()])
        );
    }

    #[test]
    fn a_percentage_that_starts_at_one_does_not_stick_at_the_top() {
        let mut task = assigned();
        for (reported, at_most) in [(1.0, 0.01), (0.5, 0.5), (10.0, 0.1), (60.0, 0.6)] {
            let update = TaskUpdate::Running {
                step_id: None,
                progress: Some(reported),
                eta_seconds: None,
            };
            when(&mut task, report("r1", update)).unwrap();
            assert!(
                task.progress <= at_most,
                "{reported} gave {}",
                task.progress
            );
        }
        assert_eq!(task.progress, 0.6);
    }

    #[test]
    fn a_report_without_progress_leaves_the_cause_that_the_backend_found() {
        let mut task = assigned();
        let running = || {
            report(
                "r1",
                TaskUpdate::Running {
                    step_id: None,
                    progress: None,
                    eta_seconds: None,
                },
            )
        };
        when(&mut task, running()).unwrap();
        when(
            &mut task,
            Command::Wait(Hindrance::TrafficBlocked.because("")),
        )
        .unwrap();
        assert_eq!(when(&mut task, running()), Ok(vec![]));
        when(
            &mut task,
            Command::Wait(Hindrance::TaskUnconfirmed.because("")),
        )
        .unwrap();
        assert_eq!(when(&mut task, running()), Ok(vec!["HoldUpEnded".into()]));
    }

    #[test]
    fn a_report_in_flight_does_not_resume_a_paused_task() {
        let mut task = assigned();
        when(&mut task, Command::Control(TaskAction::Pause)).unwrap();
        when(
            &mut task,
            report(
                "r1",
                TaskUpdate::Running {
                    step_id: None,
                    progress: Some(0.5),
                    eta_seconds: None,
                },
            ),
        )
        .unwrap();
        assert_eq!((task.status, task.progress), (TaskStatus::Paused, 0.5));
    }
}
