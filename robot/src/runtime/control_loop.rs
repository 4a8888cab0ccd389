//! One tick of a robot: it reads the PLC, advances its run, sets its speeds, and reports.

use chrono::{DateTime, Utc};

use super::{Runtime, condition::Condition};
use crate::{
    drive::Velocity,
    failure::{Failure, FailureCode},
    motor::{Actuator, PerMotor},
    notice::Notice,
    plc::{Inputs, Outputs},
    safety::{Alarm, Safety},
    servo::{Motion, Setpoint},
    task::Run,
    tick::{TICK_SECONDS, Tick},
};

const HEARTBEAT_SECONDS: f64 = 1.0;
/// While teaching, the positions of moving actuators are reported this often.
const TEACH_POSITIONS_SECONDS: f64 = 0.2;

impl Runtime {
    /// Moves on by one tick.
    pub fn step(&mut self, now: DateTime<Utc>) {
        let tick = Tick::starting_at(self.uptime_seconds);
        self.now = now;
        self.uptime_seconds = tick.end;

        self.apply_scheduled_faults(tick);
        self.sense(TICK_SECONDS);
        self.advance_run();
        self.advance_order();
        self.set_speeds();
        self.report(tick);
    }

    fn apply_scheduled_faults(&mut self, tick: Tick) {
        for scheduled in &self.config.faults {
            if tick.contains(scheduled.after_seconds) {
                self.plc.mock.raise_fault(scheduled.fault);
            }
            if let Some(for_seconds) = scheduled.for_seconds
                && tick.contains(scheduled.after_seconds + for_seconds)
            {
                self.plc.mock.clear_fault(scheduled.fault);
            }
        }
    }

    /// Gives the PLC the speeds of the last tick, and takes in what it reads.
    pub(super) fn sense(&mut self, elapsed_seconds: f64) {
        let was_on_mock = self.plc.on_mock;
        let outputs = self.outputs();
        let inputs = self.plc.exchange(&outputs, elapsed_seconds);

        if inputs.is_none() || self.plc.on_mock != was_on_mock {
            // Work that began on the real robot can't be finished on the mock, nor the other way
            // round.
            self.localization.restart_odometry();
            self.fail_run(Failure::new(
                FailureCode::PlcChanged,
                "the PLC was lost, or came back",
            ));
            if self.orders.is_active() {
                self.drop_order("the PLC was lost, or came back");
            }
            self.halt();
        }
        if let Some(inputs) = inputs {
            self.localization.update(&inputs, &self.config.qr_anchors);
            self.inputs = inputs;
        }
        self.update_safety(inputs.as_ref());
    }

    fn outputs(&self) -> Outputs {
        let is_resetting =
            |until: &Option<f64>| until.is_some_and(|until| self.uptime_seconds <= until);
        Outputs {
            linear_mps: self.drive.velocity.linear_mps,
            angular_rps: self.drive.velocity.angular_rps,
            actuator_speeds: self.servos.map(|servo| servo.speed),
            reset_errors: self.reset_until_seconds.map(is_resetting),
            charge: self.orders.is_charging || self.run.as_ref().is_some_and(Run::is_charging),
        }
    }

    fn update_safety(&mut self, inputs: Option<&Inputs>) {
        let before = self.safety;
        match inputs {
            Some(inputs) => {
                self.safety = Safety::from_inputs(inputs, &self.config.lidar);
                self.safety.traffic_hold = self.is_held_by_traffic();
            }
            None => self.safety = Safety::without_plc(),
        }
        if self.safety == before {
            return;
        }

        for alarm in Alarm::ALL {
            if self.safety.raises(alarm) && !before.raises(alarm) {
                self.notify(Notice::Alarm(alarm));
            }
        }
        if self.safety.forced_stop() != before.forced_stop() {
            self.notify(Notice::Progress);
        }
    }

    fn set_speeds(&mut self) {
        let motion = if self.is_run_held() || self.orders.is_paused {
            Motion::Held
        } else {
            Motion::Allowed
        };
        let is_forced_to_stop = self.safety.forced_stop().is_some();

        // A task carries on after a forced stop. Motion by hand does not.
        if is_forced_to_stop && self.run.is_none() && !self.orders.is_active() {
            self.halt();
        }

        self.step_drive(motion);
        for actuator in Actuator::ALL {
            self.step_servo(actuator, motion);
        }

        if is_forced_to_stop {
            self.drive.velocity = Velocity::ZERO;
            for actuator in Actuator::ALL {
                self.servos[actuator].speed = 0.0;
            }
        }
    }

    fn step_drive(&mut self, motion: Motion) {
        let allowance = self.allowance();
        self.drive
            .step(self.localization.pose, motion, allowance, TICK_SECONDS);

        if self.safety.motor_errors.drive.is_some() {
            self.drive.velocity = Velocity::ZERO;
            self.drive.halt();
        }
    }

    fn step_servo(&mut self, actuator: Actuator, motion: Motion) {
        let servo = &mut self.servos[actuator];
        if self.safety.motor_errors.actuators[actuator].is_some() {
            servo.setpoint = Setpoint::Rest;
            servo.speed = 0.0;
        } else {
            servo.step(self.inputs.positions[actuator], motion, TICK_SECONDS);
        }
    }

    /// Gives the notices that are due, and those for what has changed in this tick.
    fn report(&mut self, tick: Tick) {
        let before = self.condition;
        let after = self.current_condition();
        self.condition = after;

        let actuator_stopped = Actuator::ALL.into_iter().any(|actuator| {
            before.running.actuators[actuator] && !after.running.actuators[actuator]
        });
        let actuator_is_taught =
            after.is_teaching && after.running.actuators.any(|&running| running);
        if actuator_stopped || (actuator_is_taught && tick.is_due(TEACH_POSITIONS_SECONDS)) {
            self.notify(Notice::Positions);
        }

        let drive_stopped = before.running.drive && !after.running.drive;
        if drive_stopped || tick.is_due(1.0 / self.config.telemetry_hz) {
            self.notify(Notice::Telemetry);
        }

        if after != before {
            self.notify(Notice::StatusChanged);
        } else if tick.is_due(HEARTBEAT_SECONDS) {
            self.notify(Notice::Heartbeat);
        }
    }

    pub(super) fn current_condition(&self) -> Condition {
        Condition {
            safety: self.safety,
            mode: self.mode,
            is_teaching: self.is_teaching(),
            on_mock: self.plc.on_mock,
            cam_side: self.cam_side,
            running: PerMotor {
                drive: !self.drive.velocity.is_zero(),
                actuators: self.servos.map(|servo| servo.speed != 0.0),
            },
        }
    }
}
