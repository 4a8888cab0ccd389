//! The life of a task on a robot: how it is assigned, paused, canceled and ended.

use retrace_contracts::mission::TaskAction;

use super::Runtime;
use crate::{
    failure::{Failure, FailureCode},
    memory::TaskRecord,
    mode::Mode,
    notice::Notice,
    task::{Assignment, Outcome, Run},
};

impl Runtime {
    /// The task that it is running. A replay is not one.
    pub(crate) fn task_id(&self) -> Option<&str> {
        self.run.as_ref()?.task_id.as_deref()
    }

    pub(super) fn has_task(&self) -> bool {
        self.task_id().is_some()
    }

    /// Whether the run is paused, or is a task that the mode holds.
    pub(crate) fn is_run_held(&self) -> bool {
        let Some(run) = &self.run else {
            return false;
        };
        run.paused || (run.is_task() && self.mode.holds_tasks())
    }

    /// A repeated assignment is answered again, and not run again.
    pub(super) fn assign_task(&mut self, assignment: Assignment) {
        let task_id = assignment.task_id.clone();
        match self.memory.task(&task_id) {
            TaskRecord::Running => self.notify(Notice::Progress),
            TaskRecord::Ended(outcome) => self.notify(Notice::TaskEnded { task_id, outcome }),
            TaskRecord::Unknown => match self.require_ready_for_task() {
                Ok(()) => self.start_task(assignment),
                Err(failure) => self.end_task(task_id, Outcome::Failed(failure)),
            },
        }
    }

    fn require_ready_for_task(&self) -> Result<(), Failure> {
        if self.is_teaching() {
            return Err(Failure::new(
                FailureCode::RobotTeaching,
                "the robot is in teach mode",
            ));
        }
        if self.mode == Mode::Manual {
            return Err(Failure::new(
                FailureCode::RobotInManualMode,
                "the robot is in manual mode",
            ));
        }
        Ok(())
    }

    fn start_task(&mut self, assignment: Assignment) {
        // The backend gives a robot one task at a time, so it has ended the one before.
        self.finish_run(Outcome::Canceled);
        self.halt();

        self.memory.record_start(&assignment.task_id);
        self.needs_saving = true;

        let mut run = Run::of_task(assignment);
        let early_pause_task_id = self.early_pause_task_id.take();
        run.paused = early_pause_task_id == run.task_id;
        self.run = Some(run);

        if self.mode != Mode::Paused {
            self.mode = Mode::Auto;
        }
        self.notify(Notice::Progress);
    }

    pub(super) fn control_task(&mut self, task_id: String, action: TaskAction) {
        if self.task_id() == Some(task_id.as_str()) {
            self.control_current_task(action);
        } else {
            self.control_other_task(task_id, action);
        }
    }

    fn control_current_task(&mut self, action: TaskAction) {
        let Some(run) = &mut self.run else { return };
        match action {
            TaskAction::Cancel => self.finish_run(Outcome::Canceled),
            TaskAction::Pause | TaskAction::Resume => {
                run.paused = action == TaskAction::Pause;
                self.notify(Notice::Progress);
            }
        }
    }

    /// The action may have overtaken the task's assignment, so it is kept for when that comes.
    fn control_other_task(&mut self, task_id: String, action: TaskAction) {
        match action {
            TaskAction::Cancel => {
                if matches!(self.memory.task(&task_id), TaskRecord::Unknown) {
                    self.memory.record_end(&task_id, Outcome::Canceled);
                    self.needs_saving = true;
                }
            }
            TaskAction::Pause => self.early_pause_task_id = Some(task_id),
            TaskAction::Resume => self.early_pause_task_id = None,
        }
    }

    /// Ends the run, if there is one, with a failure that names its step.
    pub(super) fn fail_run(&mut self, mut failure: Failure) {
        if let Some(step) = self.run.as_ref().and_then(Run::current_step) {
            failure.message = format!("step {}: {}", step.step_id, failure.message);
        }
        self.finish_run(Outcome::Failed(failure));
    }

    /// Ends the run, if there is one, and stops the motors.
    pub(super) fn finish_run(&mut self, outcome: Outcome) {
        let Some(run) = self.run.take() else { return };
        self.halt();

        match run.task_id {
            Some(task_id) => {
                if self.mode == Mode::Auto {
                    self.mode = Mode::Idle;
                }
                self.notify(Notice::Positions);
                self.end_task(task_id, outcome);
            }
            None => {
                if let Some(replay) = &mut self.replay {
                    replay.outcome = Some(outcome);
                }
                self.notify(Notice::Positions);
            }
        }
    }

    /// Remembers and reports the outcome of a task.
    pub(super) fn end_task(&mut self, task_id: String, outcome: Outcome) {
        self.memory.record_end(&task_id, outcome.clone());
        self.needs_saving = true;
        self.notify(Notice::TaskEnded { task_id, outcome });
    }
}
