//! What each event does to a task.

use super::{
    CurrentStep, Event, Hold, Phase, ROBOT_PAUSED, Resumption, Run, Task, TaskStatus, WaitCause,
};
use crate::{Reason, Stamp};

impl Task {
    pub(super) fn apply(&mut self, event: Event, stamp: Stamp) {
        self.updated_at = stamp.at;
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
            Event::ChargingStarted {} => self.charging_since = Some(stamp.at),
            Event::TaskAssigned {
                robot_id,
                map_version_id,
            } => {
                self.status = TaskStatus::Assigned;
                self.robot_id = Some(robot_id);
                self.map_version_id = map_version_id;
                self.assigned_at = Some(stamp.at);
                self.waiting_reason = None;
            }
            Event::TaskRouted {
                route_id,
                step_id,
                eta,
            } => {
                self.current_route_id = Some(route_id);
                self.routed_step_id = step_id;
                self.eta = Some(eta);
            }
            Event::EtaRevised { eta } => {
                self.eta = Some(eta);
                if self.resumption == Resumption::Awaited {
                    self.resumption = Resumption::Presumed;
                }
            }
            Event::TaskStarted {} => {
                self.started_at = Some(stamp.at);
                // A task that was paused before its robot's first report stays paused.
                if self.status == TaskStatus::Assigned {
                    self.status = TaskStatus::Running;
                }
            }
            Event::TaskProgressed {
                step,
                progress,
                eta,
            } => {
                if let Some(step) = step {
                    self.change_run(|run| run.note_step_reached(step.index));
                    self.current_step = Some(step);
                }
                if eta.is_some() {
                    self.eta = eta;
                }
                self.progress = progress;
                self.waiting_reason = None;
                self.resumption = Resumption::Settled;
            }
            Event::TaskPaused {} => self.status = TaskStatus::Paused,
            Event::TaskResumed {} => {
                self.change_run(|run| run.restart_wait(stamp.at));
                self.resumption = Resumption::Awaited;
                self.status = match self.started_at {
                    Some(_) => TaskStatus::Running,
                    None => TaskStatus::Assigned,
                };
            }
            Event::TaskCompleted {} => {
                self.finish(TaskStatus::Completed, stamp.at);
                self.progress = 1.0;
            }
            Event::TaskFailed(reason) => {
                self.finish(TaskStatus::Failed, stamp.at);
                self.error_code = Some(reason.code);
                self.error_message = Some(reason.message);
            }
            Event::TaskCanceled {} => self.finish(TaskStatus::Canceled, stamp.at),
            Event::TaskHeld {} => {
                let was_paused = self.status == TaskStatus::Paused;
                self.hold = Some(Hold { was_paused });
            }
            Event::TaskReleased {} => {
                self.hold = None;
                self.waiting_reason = None;
                // Its robot may never have got it, and has the whole time again to take it up.
                if self.is_active() && self.started_at.is_none() {
                    self.assigned_at = Some(stamp.at);
                    self.resumption = Resumption::Settled;
                }
            }

            Event::UrgencyChanged {
                priority,
                deadline_at,
            } => {
                if deadline_at != self.deadline_at {
                    self.deadline_changed_at = Some(stamp.at);
                }
                self.priority = priority;
                self.deadline_at = deadline_at;
            }
            Event::RobotKept { robot_id } => self.robot_id = robot_id,
            Event::TaskReady {} => {
                self.is_deferred = false;
                self.waiting_reason = Some(Reason::dispatching());
            }
            Event::TaskPicked {} => self.picked_at = Some(stamp.at),
            Event::TaskRequeued(failure) => {
                self.requeue();
                let message = format!("its last robot failed with {}", failure.code);
                self.waiting_reason = Some(Reason::new("requeued", message));
            }

            Event::RecipeAdapted(recipe) => self.recipe = Some(recipe),
            Event::StretchSent {
                position,
                task_id,
                step,
                ..
            } => {
                self.change_run(|run| run.note_stretch_sent(position, task_id, step.index));
                self.go_to_step(step);
            }
            Event::StretchCompleted {} => self.change_run(|run| run.phase = Phase::Succeeded),
            Event::StepFailed(reason) => self.change_run(|run| run.phase = Phase::Failed(reason)),
            Event::SignalAwaited { position, step } => {
                let phase = Phase::AwaitingSignal { since: stamp.at };
                self.change_run(|run| run.move_to(position, phase));
                self.go_to_step(step);
            }
            Event::SignalReceived(signal) => {
                self.change_run(|run| run.pending_signals.push(signal))
            }
            Event::SignalTaken { name } => self.change_run(|run| run.take_signal(&name)),
            Event::GripNoted { is_closed } => {
                self.change_run(|run| run.has_closed_grip = Some(is_closed))
            }
            Event::RunAbandoned { resume_at, step } => {
                self.change_run(|run| run.move_to(resume_at, Phase::NotBegun));
                self.go_to_step(step);
            }
        }

        if self.is_held() {
            let message = "it was open in a restored backup, and waits for an Admin to release it";
            self.waiting_reason = Some(WaitCause::HeldAfterRestore.because(message));
        }
    }

    fn change_run(&mut self, change: impl FnOnce(&mut Run)) {
        if let Some(run) = &mut self.run {
            change(run);
        }
    }

    /// The backend has taken a run to a step.
    fn go_to_step(&mut self, step: CurrentStep) {
        if let Some(run) = &self.run {
            self.progress = self.progress.max(run.share_before(step.index));
        }
        self.current_step = Some(step);
        self.waiting_reason = None;
    }
}
