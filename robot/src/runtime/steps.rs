//! Carries out the steps of a run, a tick at a time.
//!
//! A step first gives the motors their goals. It is done when they have come to rest and its time
//! is up, provided that the robot is then in the state that the step expects.

use retrace_contracts::mission::{Step, StepPayload};

use super::Runtime;
use crate::{
    command::Goal,
    failure::{Failure, FailureCode},
    notice::Notice,
    step::{StepKind, verify},
    task::{Outcome, Phase},
    tick::TICK_SECONDS,
};

/// A charge step ends at this level.
const CHARGED_PCT: f64 = 99.0;

enum StepStatus {
    Running,
    Done,
}

impl Runtime {
    pub(super) fn advance_run(&mut self) {
        if self.run.is_some() && self.safety.battery_flat {
            self.fail_run(Failure::new(
                FailureCode::BatteryFlat,
                "the battery is flat",
            ));
            return;
        }
        if self.is_run_held() || self.safety.forced_stop().is_some() {
            return;
        }

        let Some(run) = &mut self.run else { return };
        let Some(step) = run.current_step().cloned() else {
            self.finish_run(Outcome::Done);
            return;
        };
        run.step_seconds += TICK_SECONDS;

        let phase = run.phase;
        let step_seconds = run.step_seconds;
        match self.advance_step(&step, phase, step_seconds) {
            Ok(StepStatus::Running) => {}
            Ok(StepStatus::Done) => self.go_to_next_step(),
            Err(failure) => self.fail_run(failure),
        }
    }

    fn go_to_next_step(&mut self) {
        let Some(run) = &mut self.run else { return };
        run.go_to_next_step();

        if run.current_step().is_some() {
            self.notify(Notice::Progress);
        } else {
            self.finish_run(Outcome::Done);
        }
    }

    fn advance_step(
        &mut self,
        step: &Step,
        phase: Phase,
        step_seconds: f64,
    ) -> Result<StepStatus, Failure> {
        let Some(kind) = StepKind::of(step) else {
            let message = format!("there is no step of type {}", step.r#type);
            return Err(Failure::new(FailureCode::UnsupportedStep, message));
        };
        if let Some(motor) = kind.motor() {
            self.require_working(motor)?;
        }

        let phase = self.next_phase(kind, &step.payload, phase)?;
        if let Some(run) = &mut self.run {
            run.phase = phase;
        }

        let is_charging = kind == StepKind::Charge && self.inputs.battery_pct < CHARGED_PCT;
        let has_time_left = step_seconds < minimum_seconds(step);
        if phase != Phase::Completing || is_charging || has_time_left || self.is_moving() {
            return Ok(StepStatus::Running);
        }

        self.verify_step(step)?;
        Ok(StepStatus::Done)
    }

    /// Gives the motors whatever goals are due in this phase.
    fn next_phase(
        &mut self,
        kind: StepKind,
        payload: &StepPayload,
        phase: Phase,
    ) -> Result<Phase, Failure> {
        if phase == Phase::Completing {
            return Ok(phase);
        }

        match kind {
            StepKind::Move => return self.advance_move(payload, phase),
            StepKind::Actuate(actuator) => {
                let goal = actuator_goal(payload)?;
                self.actuate(actuator, goal)?;
            }
            StepKind::Cam | StepKind::Wait | StepKind::Assert | StepKind::Charge => {}
        }
        if let Some(side) = payload.cam_side {
            self.cam_side = side;
        }
        Ok(Phase::Completing)
    }

    /// Checks what an assert step expects, and the verification that any step may have.
    fn verify_step(&self, step: &Step) -> Result<(), Failure> {
        let pose = self.localization.pose;
        let positions = &self.inputs.positions;

        if let Some(expected) = &step.payload.expected {
            let tolerance = step.payload.tolerance.clone().unwrap_or_default();
            verify(expected, &tolerance, pose, positions)?;
        }
        if let Some(verification) = &step.verification {
            verify(
                &verification.expected,
                &verification.tolerance,
                pose,
                positions,
            )?;
        }
        Ok(())
    }
}

fn actuator_goal(payload: &StepPayload) -> Result<Goal, Failure> {
    if let Some(target) = payload.target_mm.or(payload.target_deg) {
        return Ok(Goal::Target(target));
    }
    match payload.state {
        Some(state) => Ok(Goal::Grip(state)),
        None => Err(Failure::new(FailureCode::InvalidStep, "it has no target")),
    }
}

fn minimum_seconds(step: &Step) -> f64 {
    let required_seconds = step.required_time_seconds.unwrap_or(0.0);
    let wait_seconds = step.payload.seconds.unwrap_or(0.0);
    required_seconds.max(wait_seconds)
}
