//! The `classic` dialect.

use retrace_contracts::{
    DecodeError,
    classic::*,
    mission::{ActuateMode, GripState, Step, StepPayload},
    v1,
};

use super::{Incoming, Notice, Receipt, plain_step, rounded};
use crate::{
    Runtime,
    command::{Command, Goal},
    plc::Actuator,
    task::{Assignment, Outcome, Route},
    traffic::{Grant, Reach},
};

/// How long picking or dropping takes a robot with no grip.
const HANDLING_SECONDS: f64 = 1.0;

fn actuate(actuator: Actuator, Actuate { mode, value }: Actuate) -> Command {
    Command::Actuate(
        actuator,
        if mode == ActuateMode::Delta {
            Goal::Delta(value)
        } else {
            Goal::Target(value)
        },
    )
}

fn word(value: impl std::fmt::Debug) -> Option<String> {
    Some(format!("{value:?}").to_uppercase())
}

impl Runtime {
    fn steps_of(&self, task_type: &str, parameters: TaskParameters) -> Vec<Step> {
        let go = |id: &str, point_id| {
            plain_step(
                id,
                "NAVIGATE",
                StepPayload {
                    point_id,
                    ..StepPayload::default()
                },
            )
        };
        let handle = |id: &str, state| match self.has(Actuator::Grip) {
            true => plain_step(
                id,
                "grip",
                StepPayload {
                    state: Some(state),
                    ..StepPayload::default()
                },
            ),
            false => plain_step(
                id,
                "WAIT",
                StepPayload {
                    seconds: Some(HANDLING_SECONDS),
                    ..StepPayload::default()
                },
            ),
        };
        match task_type.to_ascii_uppercase().as_str() {
            "GO_TO_POINT" => vec![go("move", parameters.point_id)],
            "CHARGE" => vec![
                go("move", parameters.point_id),
                plain_step("charge", "charge", StepPayload::default()),
            ],
            "PICK_DROP" => vec![
                go("to-pick", parameters.from_point_id),
                handle("pick", GripState::Close),
                go("to-drop", parameters.to_point_id),
                handle("drop", GripState::Open),
            ],
            other => parameters
                .steps
                .unwrap_or_else(|| vec![plain_step("task", other, StepPayload::default())]),
        }
    }

    pub(super) fn read_classic(&self, kind: &str, body: &[u8]) -> Result<Incoming, DecodeError> {
        let Envelope {
            correlation_id,
            timestamp: sent_at,
            expires_at,
            payload,
            ..
        } = ToRobot::decode(kind, body)?;
        let receipt = if kind.starts_with("cmd.") || kind.starts_with("cfg.") {
            Receipt::Command
        } else {
            Receipt::None
        };
        let command = match payload {
            ToRobot::Grip(grip) => Ok(Command::Actuate(Actuator::Grip, Goal::Grip(grip.action))),
            ToRobot::Hoist(command) => Ok(actuate(Actuator::Hoist, command)),
            ToRobot::Telescope(command) => Ok(actuate(Actuator::Telescope, command)),
            ToRobot::Rotate(command) => Ok(actuate(Actuator::Rotate, command)),
            ToRobot::CamToggle(toggle) => Ok(Command::ToggleCam(toggle.cam_side)),
            ToRobot::Mode(set) => Ok(Command::SetMode(
                set.mode,
                set.teach_enabled
                    .map(|enabled| (enabled, set.teach_session_id)),
            )),
            ToRobot::TaskAssign(task) => Ok(Command::Assign(Assignment {
                steps: self.steps_of(&task.task_type, task.parameters),
                task_id: task.task_id,
                map_version_id: task.map_version_id,
            })),
            ToRobot::TaskControl(control) => {
                Ok(Command::ControlTask(control.task_id, control.action))
            }
            ToRobot::RouteAssign(route) => Ok(Command::Route(Ok(Route {
                id: route.route_id,
                segments: route.segments,
                replaces: false,
            }))),
            ToRobot::RouteUpdate(route) => Ok(Command::Route(Ok(Route {
                id: route.route_id,
                segments: route.segments,
                replaces: true,
            }))),
            ToRobot::MotionLimits(limits) => {
                let drive = v1::MoveLimits {
                    speed_limit_mps: Some(limits.max_drive_speed),
                    accel_limit_mps2: Some(limits.max_acceleration),
                    decel_limit_mps2: Some(limits.max_deceleration),
                };
                Ok(Command::ApplySettings(v1::Settings {
                    limits: Some(v1::Limits {
                        r#move: Some(drive),
                        ..v1::Limits::default()
                    }),
                    ..v1::Settings::default()
                }))
            }
            ToRobot::RuntimeMode(config) => Ok(Command::SetRuntimeMode(config.runtime_mode)),
            ToRobot::Features(flags) => Ok(Command::EnableTelescope(flags.telescope_enabled)),
            ToRobot::TrafficSchedule(TrafficSchedule {
                generated_at,
                horizon_ms,
                points,
                route_id,
                granted_segments,
                ..
            }) => {
                let after =
                    |ms: i64| generated_at + chrono::TimeDelta::milliseconds(ms.clamp(0, 60_000));
                let speeds = || {
                    Reach::Speeds(
                        points
                            .iter()
                            .map(|point| (after(point.t_ms), point.target_vel))
                            .collect(),
                    )
                };
                Ok(Command::Grant(Grant {
                    route_id,
                    reach: granted_segments.map_or_else(speeds, Reach::Segments),
                    expires_at: after(horizon_ms),
                }))
            }
        };
        Ok(Incoming {
            id: correlation_id,
            sent_at,
            expires_at,
            receipt,
            command: Some(command),
        })
    }

    fn send_classic(&mut self, payload: FromRobot, is_fact: bool, answers: Option<String>) {
        let (robot_id, timestamp) = (self.config.robot_id.clone(), Some(self.now));
        self.publish(payload.kind(), is_fact, |id| Envelope {
            robot_id,
            correlation_id: answers.unwrap_or(id),
            timestamp,
            source: "robot".into(),
            expires_at: None,
            payload,
        });
    }

    pub(super) fn say_classic(&mut self, notice: Notice) {
        let task = |task_id, status: &str, detail| {
            FromRobot::TaskEvent(TaskEvent {
                task_id,
                status: status.into(),
                detail,
            })
        };
        let fact = match notice {
            Notice::Identity => {
                let v1::Capabilities {
                    has_hoist,
                    has_telescope,
                    has_rotate,
                    has_grip,
                } = self.config.capabilities;
                FromRobot::Hello(Hello {
                    software_version: Some(env!("CARGO_PKG_VERSION").into()),
                    runtime_mode: Some(self.memory.runtime_mode),
                    capabilities: Capabilities {
                        supports_cam_toggle: true,
                        supports_radar: true,
                        supports_qr_reader: true,
                        supports_hoist: has_hoist,
                        supports_telescope: has_telescope,
                        supports_grip: has_grip,
                        supports_rotate: has_rotate,
                    },
                    feature_flags: Some(FeatureFlags {
                        telescope_enabled: has_telescope && !self.memory.telescope_disabled,
                    }),
                })
            }
            Notice::Status { changed: false } => return self.heartbeat_classic(),
            Notice::Status { changed: true } | Notice::Axes { .. } => {
                let changed_fields = [
                    "mode",
                    "motionState",
                    "safetyStopReason",
                    "teachEnabled",
                    "teachSessionId",
                    "currentLinearVel",
                    "targetLinearVel",
                    "actuators",
                ];
                FromRobot::StateEvent(StateEvent {
                    changed_fields: changed_fields.map(Into::into).into(),
                    state: self.state_classic(),
                })
            }
            Notice::Telemetry => return self.telemetry_classic(),
            Notice::Alarm { severity, code } => FromRobot::Log(LogEvent {
                level: if severity == "WARNING" {
                    "WARN"
                } else {
                    "ERROR"
                }
                .into(),
                message: code.into(),
                detail: None,
            }),
            Notice::Ack {
                command_id,
                outcome,
                ..
            } => {
                let ack = CommandAck {
                    correlation_id: Some(command_id.clone()),
                    status: if outcome.is_ok() {
                        AckStatus::Ack
                    } else {
                        AckStatus::Nak
                    },
                    reason: outcome.err(),
                };
                return self.send_classic(FromRobot::CommandAck(ack), true, Some(command_id));
            }
            // It can't ask for a route, so it says again which step it is at.
            Notice::Progress | Notice::RouteWanted => {
                let Some((run, task_id)) = self
                    .run
                    .as_ref()
                    .and_then(|run| Some((run, run.task_id.clone()?)))
                else {
                    return;
                };
                task(
                    task_id,
                    if self.is_held() { "PAUSED" } else { "RUNNING" },
                    run.step().map(|step| step.step_id.clone()),
                )
            }
            Notice::Ended(id, Outcome::Done) => task(id, "COMPLETED", None),
            Notice::Ended(id, Outcome::Canceled) => task(id, "CANCELED", None),
            Notice::Ended(id, Outcome::Failed { code, message }) => {
                task(id, "FAILED", Some(format!("{code}: {message}")))
            }
            Notice::Settings => return,
        };
        self.send_classic(fact, true, None);
    }

    fn motion_state(&self) -> Option<String> {
        Some(
            if self.condition.running[0] {
                "MOVING"
            } else {
                "STOPPED"
            }
            .into(),
        )
    }

    fn state_classic(&self) -> State {
        let [hoist_position, telescope_position, rotate_position, grip] =
            Actuator::ALL.map(|actuator| self.reported_position(actuator));
        let travel = self.servos[Actuator::Grip as usize].limits;
        let grip_state = grip.and_then(|width| {
            word(if width > travel.min.midpoint(travel.max) {
                GripState::Open
            } else {
                GripState::Close
            })
        });
        State {
            robot_id: Some(self.config.robot_id.clone()),
            timestamp: Some(self.now.to_rfc3339()),
            runtime_mode: if self.plc.on_mock {
                Some("SIM".into())
            } else {
                word(self.memory.runtime_mode)
            },
            mode: Some(
                if matches!(self.safety.status(), "ERROR" | "OFFLINE") {
                    "ERROR"
                } else {
                    self.mode
                }
                .into(),
            ),
            motion_state: self.motion_state(),
            current_linear_vel: Some(rounded(self.drive.linear_mps, 3)),
            target_linear_vel: Some(rounded(self.drive.wanted_mps, 3)),
            cam_side: word(self.cam_side),
            safety_stop_reason: Some(self.safety.stop_reason().unwrap_or("NONE").into()),
            battery_pct: Some(rounded(self.inputs.battery_pct, 1)),
            last_qr_code: self.localization.last_code.map(|code| code.to_string()),
            teach_enabled: Some(self.session.is_some()),
            teach_session_id: self.session.clone(),
            actuators: Some(Actuators {
                hoist_position,
                telescope_position,
                grip_state,
                rotate_position,
            }),
            ..State::default()
        }
    }

    fn heartbeat_classic(&mut self) {
        let names = ["MOVE", "HOIST", "TELESCOPE", "ROTATE", "GRIP"]
            .into_iter()
            .zip(self.safety.motor_errors);
        let motor_faults = Some(
            names
                .filter(|(_, code)| *code != 0)
                .map(|(name, _)| name.into())
                .collect(),
        );
        for report in [
            FromRobot::Heartbeat(Heartbeat {
                uptime_ms: (self.clock * 1000.0) as i64,
                last_error: self.plc.last_error.clone(),
            }),
            FromRobot::StateSnapshot(self.state_classic()),
            FromRobot::Battery(Battery {
                battery_pct: rounded(self.inputs.battery_pct, 1),
                voltage: None,
            }),
            FromRobot::Health(Health {
                temperature: None,
                motor_faults,
                last_error: self.plc.last_error.clone(),
            }),
            FromRobot::Radar(Radar {
                obstacle_detected: self.safety.obstacle_detected,
                distance: self.config.lidar.nearest(&self.inputs),
            }),
        ] {
            self.send_classic(report, false, None);
        }
    }

    fn telemetry_classic(&mut self) {
        let pose = self.reported_pose();
        let motion = Motion {
            current_linear_vel: rounded(self.drive.linear_mps, 3),
            target_linear_vel: Some(rounded(self.drive.wanted_mps, 3)),
            motion_state: self.motion_state(),
        };
        let progress = self.segment().map(|(route, index)| {
            let ahead = self
                .drive
                .waypoints
                .iter()
                .take_while(|point| point.segment == Some(index));
            let (_, left) = ahead.fold(((pose.x, pose.y), 0.0), |((x, y), sum), point| {
                ((point.x, point.y), sum + (point.x - x).hypot(point.y - y))
            });
            RouteProgress {
                route_id: route.id.clone(),
                segment_index: index as i64,
                distance_along: rounded((route.segments[index].length_meters - left).max(0.0), 3),
                eta: None,
            }
        });
        let reports = [
            FromRobot::Pose(Pose {
                x: pose.x,
                y: pose.y,
                heading: Some(pose.heading_rad),
            }),
            FromRobot::Motion(motion),
        ];
        reports
            .into_iter()
            .chain(progress.map(FromRobot::RouteProgress))
            .for_each(|report| self.send_classic(report, false, None));
    }
}
