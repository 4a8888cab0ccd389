//! One robot, as a state machine that is stepped with a given time.
//!
//! This file has its state and how it starts. Two things drive it from then on: `control_loop` runs
//! once a tick, and `commands` takes what the backend sends. The other submodules serve those two.

mod commands;
mod condition;
mod control_loop;
mod instant_actions;
mod motors;
mod navigation;
mod orders;
mod settings;
mod steps;
mod tasks;
mod teach;
mod traffic;

use std::{collections::VecDeque, mem};

use chrono::{DateTime, Utc};
use retrace_contracts::mission::{CamSide, Pose};

use crate::{
    command::CommandResult,
    config::{Config, Fault},
    drive::Drive,
    failure::{Failure, FailureCode},
    grant::Grants,
    localization::Localization,
    memory::Memory,
    mode::Mode,
    motor::{PerActuator, PerMotor},
    notice::Notice,
    order::OrderBook,
    ordering::OrderGuard,
    outgoing::Outgoing,
    plc::{Inputs, Plc},
    safety::Safety,
    servo::Servo,
    settings::Settings,
    task::{Outcome, Replay, Run},
};
use condition::Condition;

/// Writes a notice as the messages of one dialect. It is called as soon as the notice is given, so
/// that they show the robot as it is at that moment.
pub(crate) type Encoder = fn(&Runtime, Notice) -> Vec<Outgoing>;

/// A robot. Give it messages with [`receive`](Self::receive) and time with [`step`](Self::step),
/// and publish what [`take_outgoing`](Self::take_outgoing) returns.
pub struct Runtime {
    pub(crate) config: Config,
    pub(crate) settings: Settings,
    pub(crate) memory: Memory,
    /// The memory has changed since it was last written to the state file.
    pub(crate) needs_saving: bool,

    /// The seconds that it has been stepped through.
    pub(crate) uptime_seconds: f64,
    /// The time of day that it was last told.
    pub(crate) now: DateTime<Utc>,

    // What it senses.
    pub(crate) plc: Plc,
    /// The last inputs that the PLC gave. They stay while it is out of reach.
    pub(crate) inputs: Inputs,
    pub(crate) safety: Safety,
    pub(crate) localization: Localization,

    // What it moves.
    pub(crate) drive: Drive,
    pub(crate) servos: PerActuator<Servo>,
    pub(crate) cam_side: CamSide,
    /// The uptime until which the PLC is told to reset each motor's error.
    reset_until_seconds: PerMotor<Option<f64>>,

    // What it works on.
    pub(crate) mode: Mode,
    pub(crate) teach_session_id: Option<String>,
    pub(crate) replay: Option<Replay>,
    pub(crate) run: Option<Run>,
    /// A task whose pause has overtaken its assignment.
    early_pause_task_id: Option<String>,
    grants: Grants,
    /// In the dialect `vda5050`, these take the place of runs and grants.
    pub(crate) orders: OrderBook,

    // What it has heard and said.
    order_guard: OrderGuard,
    /// Recent commands, the newest first, so that a repeat is answered and not obeyed.
    answered: VecDeque<AnsweredCommand>,
    /// As of the end of the last tick.
    pub(crate) condition: Condition,
    encoder: Encoder,
    outbox: Vec<Outgoing>,
}

struct AnsweredCommand {
    command_id: String,
    result: CommandResult,
}

impl Runtime {
    /// Switches a robot on. It announces itself, and fails any task that it was running before.
    pub(crate) fn start(
        config: Config,
        memory: Memory,
        encoder: Encoder,
        now: DateTime<Utc>,
    ) -> Self {
        let mut robot = Self {
            settings: config.factory_settings().with(memory.applied.clone()),
            memory,
            needs_saving: false,
            uptime_seconds: 0.0,
            now,
            plc: Plc::new(&config),
            inputs: Inputs::default(),
            safety: Safety::default(),
            localization: Localization::at(config.start_pose),
            drive: Drive::default(),
            servos: PerActuator::default(),
            cam_side: CamSide::Center,
            reset_until_seconds: PerMotor::default(),
            mode: Mode::Idle,
            teach_session_id: None,
            replay: None,
            run: None,
            early_pause_task_id: None,
            grants: Grants::default(),
            orders: OrderBook::default(),
            order_guard: OrderGuard::new(),
            answered: VecDeque::new(),
            condition: Condition::default(),
            encoder,
            outbox: Vec::new(),
            config,
        };
        robot.update_motor_limits();

        // The announcement tells of the first reading, so its alarms are not sent as well.
        robot.sense(0.0);
        robot.condition = robot.current_condition();
        robot.outbox.clear();

        robot.announce();
        robot.fail_interrupted_tasks();
        robot
    }

    fn fail_interrupted_tasks(&mut self) {
        for task_id in self.memory.running_task_ids() {
            let failure = Failure::new(
                FailureCode::RobotRestarted,
                "the robot restarted during the task",
            );
            self.end_task(task_id, Outcome::Failed(failure));
        }
    }

    /// The same robot after it was switched off, and on again at some pose. Without `keeps_memory`
    /// it has lost its state file.
    pub fn restarted(&self, start_pose: Pose, keeps_memory: bool, now: DateTime<Utc>) -> Self {
        let config = Config {
            start_pose,
            ..self.config.clone()
        };
        let memory = if keeps_memory {
            self.memory.clone()
        } else {
            Memory::default()
        };
        Self::start(config, memory, self.encoder, now)
    }

    /// Says who it is and what it does, as after connecting.
    pub fn announce(&mut self) {
        self.notify(Notice::Identity);
        self.notify(Notice::Settings);
        self.notify(Notice::StatusChanged);
        self.notify(Notice::Positions);
        self.notify(Notice::Telemetry);
        self.notify(Notice::Progress);
    }

    pub(crate) fn notify(&mut self, notice: Notice) {
        let messages = (self.encoder)(self, notice);
        self.outbox.extend(messages);
    }

    /// What it has to publish, in order.
    pub fn take_outgoing(&mut self) -> Vec<Outgoing> {
        mem::take(&mut self.outbox)
    }
}

// The controls of a simulated robot. They act on the mock PLC.
impl Runtime {
    /// Starts or ends a fault.
    pub fn inject(&mut self, fault: Fault, active: bool) {
        if active {
            self.plc.mock.raise_fault(fault);
        } else {
            self.plc.mock.clear_fault(fault);
        }
    }

    pub fn link_is_lost(&self) -> bool {
        self.plc.mock.has_fault(Fault::LostLink)
    }

    /// Turns the switch on a vehicle, which no message can.
    pub fn switch_to_manual(&mut self, is_manual: bool) {
        self.mode = if is_manual { Mode::Manual } else { Mode::Idle };
    }

    /// The id of the action by which a vehicle has picked its load, if it has one.
    pub fn load_picked_by(&self) -> Option<&str> {
        self.memory.load_picked_by.as_deref()
    }

    /// Takes a vehicle's load off by hand.
    pub fn unload(&mut self) {
        self.memory.load_picked_by = None;
        self.notify(Notice::StatusChanged);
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
}
