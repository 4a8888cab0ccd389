//! One robot, as a state machine that is stepped with a given time.

use std::collections::VecDeque;

use chrono::{DateTime, Utc};
use retrace_contracts::{
    mission::{CamSide, Pose},
    v1,
};

use crate::{
    Config, ConfigError, Fault, Outgoing,
    dialect::Notice,
    drive::Drive,
    localization::Localization,
    ordering::Ordering,
    plc::{Actuator, Inputs, Outputs, Router},
    safety::Safety,
    servo::{Aim, Limits, Servo},
    settings::{Memory, Settings},
    task::{Outcome, Run},
};

pub const TICK_SECONDS: f64 = 0.02;
const HEARTBEAT_SECONDS: f64 = 1.0;
/// While teaching, moving axes are reported this often.
const AXES_SECONDS: f64 = 0.2;

/// What, when it changes, is published at once.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Condition {
    safety: Safety,
    mode: &'static str,
    teaching: bool,
    on_mock: bool,
    cam_side: CamSide,
    /// For the drive and then each actuator.
    pub(crate) running: [bool; 5],
}

pub struct Runtime {
    pub(crate) config: Config,
    pub(crate) settings: Settings,
    pub(crate) memory: Memory,
    pub(crate) unsaved: bool,
    pub(crate) plc: Router,
    pub(crate) inputs: Inputs,
    pub(crate) safety: Safety,
    pub(crate) localization: Localization,
    pub(crate) drive: Drive,
    pub(crate) servos: [Servo; 4],
    /// Until when each motor's error is being reset.
    pub(crate) resetting: [f64; 5],
    pub(crate) cam_side: CamSide,
    pub(crate) mode: &'static str,
    pub(crate) session: Option<String>,
    pub(crate) replay: Option<v1::ReplayState>,
    pub(crate) run: Option<Run>,
    /// A task whose pause has overtaken its assignment.
    pub(crate) paused_ahead: Option<String>,
    pub(crate) ordering: Ordering,
    pub(crate) grants: Vec<crate::traffic::Grant>,
    /// Seconds that it has been stepped through, and the time of day that it was last told.
    pub(crate) clock: f64,
    pub(crate) now: DateTime<Utc>,
    pub(crate) condition: Condition,
    /// Recent commands and their answers, so that a repeat is answered and not obeyed.
    pub(crate) answered: VecDeque<(String, Result<(), String>)>,
    pub(crate) outbox: Vec<Outgoing>,
}

impl Runtime {
    pub fn new(config: Config, now: DateTime<Utc>) -> Result<Self, ConfigError> {
        let memory = config
            .state_file
            .as_deref()
            .map(Memory::load)
            .transpose()?
            .unwrap_or_default();
        Ok(Self::start(config, memory, now))
    }

    /// The same robot after it was switched off, and on again at some pose. Without `keeps_memory` it has lost its state file.
    pub fn restarted(&self, start_pose: Pose, keeps_memory: bool, now: DateTime<Utc>) -> Self {
        let memory = if keeps_memory {
            self.memory.clone()
        } else {
            Memory::default()
        };
        Self::start(
            Config {
                start_pose,
                ..self.config.clone()
            },
            memory,
            now,
        )
    }

    fn start(config: Config, mut memory: Memory, now: DateTime<Utc>) -> Self {
        let outcome = Outcome::Failed {
            code: "robot_restarted".into(),
            message: "the robot restarted during the task".into(),
        };
        let interrupted: Vec<String> = memory
            .tasks
            .iter()
            .filter(|(_, outcome)| outcome.is_none())
            .map(|(id, _)| id.clone())
            .collect();
        interrupted
            .iter()
            .for_each(|id| memory.note_task(id, Some(outcome.clone())));
        let settings = Settings::factory(&config).with(memory.applied.clone());
        let mut this = Self {
            plc: Router::new(&config),
            localization: Localization::at(config.start_pose),
            settings: settings.clone(),
            unsaved: !interrupted.is_empty(),
            inputs: Inputs::default(),
            safety: Safety::default(),
            drive: Drive::default(),
            servos: Default::default(),
            resetting: [-1.0; 5],
            cam_side: CamSide::Center,
            mode: "IDLE",
            session: None,
            replay: None,
            run: None,
            paused_ahead: None,
            ordering: Ordering::default(),
            grants: Vec::new(),
            clock: 0.0,
            condition: Condition::default(),
            answered: VecDeque::new(),
            outbox: Vec::new(),
            config,
            memory,
            now,
        };
        this.adopt(settings);
        this.sense(0.0);
        this.condition = this.current_condition();
        this.outbox.clear();
        this.announce();
        interrupted
            .into_iter()
            .for_each(|id| this.notify(Notice::Ended(id, outcome.clone())));
        this
    }

    pub(crate) fn adopt(&mut self, settings: Settings) {
        let lag_seconds = self.config.plc.lag_seconds();
        self.drive.limits = Limits {
            lag_seconds,
            ..settings.drive()
        };
        for actuator in Actuator::ALL {
            self.servos[actuator as usize].limits = Limits {
                lag_seconds,
                ..settings.actuator(actuator)
            };
        }
        self.settings = settings;
    }

    /// Says who it is and what it does, as after connecting.
    pub fn announce(&mut self) {
        [
            Notice::Identity,
            Notice::Settings,
            Notice::Status { changed: true },
            Notice::Axes { answers: None },
            Notice::Telemetry,
            Notice::Progress,
        ]
        .into_iter()
        .for_each(|notice| self.notify(notice));
    }

    pub fn inject(&mut self, fault: Fault, active: bool) {
        self.plc.mock.inject(fault, active);
    }

    pub fn link_is_lost(&self) -> bool {
        self.plc.mock.has(Fault::LostLink)
    }

    /// Where the mock really is.
    pub fn true_pose(&self) -> Pose {
        self.plc.mock.true_pose
    }

    /// Moves the mock from outside, as a person who pushes it would.
    pub fn push_to(&mut self, pose: Pose) {
        self.plc.mock.true_pose = pose;
        self.localization.pose = pose;
    }

    /// What it has to publish.
    pub fn take_outgoing(&mut self) -> Vec<Outgoing> {
        std::mem::take(&mut self.outbox)
    }

    /// Moves on by one tick.
    pub fn step(&mut self, now: DateTime<Utc>) {
        let (dt, before) = (TICK_SECONDS, self.clock);
        (self.now, self.clock) = (now, before + dt);
        for scheduled in &self.config.faults {
            let edges = [
                (Some(scheduled.after_seconds), true),
                (
                    scheduled
                        .for_seconds
                        .map(|lasting| scheduled.after_seconds + lasting),
                    false,
                ),
            ];
            for (_, active) in edges
                .into_iter()
                .filter(|(at, _)| at.is_some_and(|at| (before..self.clock).contains(&at)))
            {
                self.plc.mock.inject(scheduled.fault, active);
            }
        }
        self.sense(dt);
        self.advance_run(dt);
        self.act(dt);

        let (condition, clock) = (self.current_condition(), self.clock);
        let was = std::mem::replace(&mut self.condition, condition);
        let every = |seconds: f64| (before / seconds).floor() != (clock / seconds).floor();
        let settled = (1..5).any(|motor| was.running[motor] && !condition.running[motor]);
        let teaching_axes =
            self.session.is_some() && condition.running[1..].contains(&true) && every(AXES_SECONDS);
        if settled || teaching_axes {
            self.notify(Notice::Axes { answers: None });
        }
        if every(1.0 / self.config.telemetry_hz) || (was.running[0] && !condition.running[0]) {
            self.notify(Notice::Telemetry);
        }
        if was != condition || every(HEARTBEAT_SECONDS) {
            self.notify(Notice::Status {
                changed: was != condition,
            });
        }
    }

    fn current_condition(&self) -> Condition {
        let [hoist, telescope, rotate, grip] = self.servos.map(|servo| servo.speed != 0.0);
        let driving = self.drive.linear_mps != 0.0 || self.drive.angular_rps != 0.0;
        Condition {
            safety: self.safety,
            mode: self.mode,
            teaching: self.session.is_some(),
            on_mock: self.plc.on_mock,
            cam_side: self.cam_side,
            running: [driving, hoist, telescope, rotate, grip],
        }
    }

    fn sense(&mut self, dt: f64) {
        let outputs = Outputs {
            linear_mps: self.drive.linear_mps,
            angular_rps: self.drive.angular_rps,
            actuator_speeds: self.servos.map(|servo| servo.speed),
            reset_errors: self.resetting.map(|until| self.clock <= until),
            charge: self.run.as_ref().is_some_and(Run::is_charging),
        };
        let was_on_mock = self.plc.on_mock;
        let inputs = self.plc.exchange(&outputs, dt);
        if was_on_mock != self.plc.on_mock || inputs.is_none() {
            // Work that began on the real robot can't be finished on the mock, nor the other way round.
            self.localization.rebase();
            self.fail(("plc_changed", "the PLC was lost, or came back".into()));
            self.halt();
        }
        if let Some(inputs) = inputs {
            self.localization.update(&inputs, &self.config.qr_anchors);
            self.inputs = inputs;
        }
        let safety = Safety::assess(
            inputs.as_ref(),
            &self.config.lidar,
            self.is_held_by_traffic(),
        );
        let before = std::mem::replace(&mut self.safety, safety);
        safety
            .alarms_since(&before)
            .for_each(|(severity, code)| self.notify(Notice::Alarm { severity, code }));
        if safety.forced_stop() != before.forced_stop() {
            self.notify(Notice::Progress);
        }
    }

    fn act(&mut self, dt: f64) {
        let (forced, held) = (self.safety.forced_stop().is_some(), self.is_held());
        // A task carries on after a forced stop. Motion by hand does not.
        if forced && self.run.is_none() {
            self.halt();
        }
        self.drive
            .step(self.localization.pose, held, self.allowance(), dt);
        if forced || self.safety.motor_errors[0] != 0 {
            (self.drive.linear_mps, self.drive.angular_rps) = (0.0, 0.0);
        }
        if self.safety.motor_errors[0] != 0 {
            self.drive.halt();
        }
        for (index, servo) in self.servos.iter_mut().enumerate() {
            let broken = self.safety.motor_errors[index + 1] != 0;
            if broken {
                servo.aim = Aim::Rest;
            }
            servo.step(self.inputs.positions[index], held, dt);
            if forced || broken {
                servo.speed = 0.0;
            }
        }
    }

    pub(crate) fn is_moving(&self) -> bool {
        self.drive.is_busy() || self.servos.iter().any(Servo::is_busy)
    }

    pub(crate) fn halt(&mut self) {
        self.drive.halt();
        self.servos
            .iter_mut()
            .for_each(|servo| servo.aim = Aim::Rest);
    }
}
