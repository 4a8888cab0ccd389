//! The `v1` dialect.

use retrace_contracts::{
    DecodeError,
    mission::{ActuateMode, StepPayload, TaskAction},
    v1::*,
};

use super::{Incoming, Notice, Receipt, plain_step, rounded};
use crate::{
    Runtime,
    command::{Command, Goal},
    plc::Actuator,
    task::{Assignment, Outcome, Route},
    teach::Teach,
    traffic::{Grant, Reach},
};

const MOTORS: [&str; 5] = ["MOVE", "HOIST", "TELESCOPE", "ROTATE", "GRIP"];

fn actuator(axis: Axis) -> Option<Actuator> {
    Actuator::named(&format!("{axis:?}"))
}

fn assignment(assign: TaskAssign) -> Assignment {
    let mut steps = assign
        .mission
        .map(|mission| mission.steps)
        .unwrap_or_default();
    if let Some(MoveToPoint {
        destination:
            Destination {
                point_id,
                node_id,
                x,
                y,
            },
        ..
    }) = assign.move_to_point.clone().filter(|_| steps.is_empty())
    {
        steps.push(plain_step(
            "move",
            "moveToPoint",
            StepPayload {
                point_id: point_id.or(node_id),
                x,
                y,
                ..StepPayload::default()
            },
        ));
    }
    if assign.charge == Some(true) {
        steps.push(plain_step("charge", "charge", StepPayload::default()));
    }
    if steps.is_empty() {
        steps.push(plain_step(
            "task",
            &assign.task_type,
            StepPayload::default(),
        ));
    }
    Assignment {
        task_id: assign.task_id,
        steps,
        map_version_id: assign
            .map_version_id
            .or(assign.move_to_point.map(|to| to.map_version_id)),
    }
}

impl Runtime {
    pub(super) fn read_v1(&self, kind: &str, body: &[u8]) -> Result<Incoming, DecodeError> {
        let Envelope {
            message_id,
            correlation_id,
            ts: sent_at,
            expires_at,
            payload,
            ..
        } = ToRobot::decode(kind, body)?;
        let receipt = match kind {
            "cmd" | "teach.control" => Receipt::Command,
            "settings.apply" | "settings.reset" => Receipt::Settings,
            _ => Receipt::None,
        };
        let teach = |command| Ok(Command::Teach(command));
        let command = match payload {
            ToRobot::RequestSnapshot(_) => {
                return Ok(Incoming {
                    id: correlation_id.unwrap_or(message_id),
                    sent_at,
                    expires_at,
                    receipt,
                    command: None,
                });
            }
            ToRobot::TeachStart(session) => teach(Teach::Start(session.session_id)),
            ToRobot::TeachStop(session) => teach(Teach::Stop(session.session_id)),
            ToRobot::TeachSetMode(set) | ToRobot::SetMode(set) => {
                Ok(Command::SetMode(set.mode, None))
            }
            ToRobot::Jog(Jog {
                axis,
                direction,
                speed,
                duration_ms,
            }) => teach(Teach::Jog {
                motor: actuator(axis),
                turn: axis == Axis::Turn,
                speed: speed * f64::from(direction.signum()),
                seconds: f64::from(duration_ms) / 1000.0,
            }),
            ToRobot::GoToPose(pose) => teach(Teach::GoTo(pose)),
            ToRobot::Halt(_) => teach(Teach::Halt),
            ToRobot::ReplayMission(replay) => teach(Teach::Replay(replay.mission)),
            ToRobot::ResetMotorError(reset) => Ok(Command::ResetMotor(actuator(reset.motor))),
            ToRobot::Actuate(Actuate {
                axis,
                mode,
                value,
                state,
            }) => {
                let goal = value
                    .map(if mode == Some(ActuateMode::Delta) {
                        Goal::Delta
                    } else {
                        Goal::Target
                    })
                    .or(state.map(Goal::Grip));
                actuator(axis)
                    .zip(goal)
                    .map(|(actuator, goal)| Command::Actuate(actuator, goal))
                    .ok_or_else(|| "it needs an actuator, and a value or a state".into())
            }
            ToRobot::SettingsApply(settings) => Ok(Command::ApplySettings(settings)),
            ToRobot::SettingsReset(reset) => Ok(Command::ResetSettings(reset.reset_type)),
            ToRobot::TaskAssign(assign) => Ok(Command::Assign(assignment(assign))),
            ToRobot::TaskCancel(task) => Ok(Command::ControlTask(task.task_id, TaskAction::Cancel)),
            ToRobot::TaskControl(control) => {
                Ok(Command::ControlTask(control.task_id, control.action))
            }
            ToRobot::RouteResponse(response)
                if response.task_id != self.run.as_ref().and_then(|run| run.task_id.clone()) =>
            {
                Err("it is for another task".into())
            }
            ToRobot::RouteResponse(response) => {
                let replaces =
                    correlation_id.is_some() && correlation_id != self.route_request_id();
                let route = Route {
                    id: response.route_id,
                    segments: response.segments,
                    replaces,
                };
                Ok(Command::Route(response.error.map_or(Ok(route), Err)))
            }
            ToRobot::TrafficControl(control) => Ok(Command::Grant(Grant {
                route_id: control.route_id,
                reach: control.granted_segments.map_or_else(
                    || {
                        Reach::Node(
                            control
                                .hold_at_node_id
                                .or(control.allow_enter_node_id)
                                .unwrap_or_default(),
                        )
                    },
                    Reach::Segments,
                ),
                expires_at: control
                    .reservation_window
                    .map(|window| window.end_at)
                    .or(expires_at)
                    .unwrap_or(self.now),
            })),
        };
        Ok(Incoming {
            id: message_id,
            sent_at,
            expires_at,
            receipt,
            command: Some(command),
        })
    }

    fn send_v1(&mut self, payload: FromRobot, is_fact: bool, correlation_id: Option<String>) {
        let (robot_id, ts, r#type) = (
            self.config.robot_id.clone(),
            Some(self.now),
            payload.message_type().to_owned(),
        );
        self.publish(payload.kind(), is_fact, |message_id| Envelope {
            schema_version: 1,
            r#type,
            robot_id,
            message_id,
            ts,
            correlation_id,
            expires_at: None,
            payload,
        });
    }

    pub(super) fn say_v1(&mut self, notice: Notice) {
        let fact = match notice {
            Notice::Identity => FromRobot::Identity(IdentityReport {
                display_name: self.config.display_name.clone(),
                vendor: self.config.vendor.clone(),
                model: self.config.model.clone(),
                firmware_version: Some(env!("CARGO_PKG_VERSION").into()),
                capabilities: self.config.capabilities.clone(),
            }),
            Notice::Settings => FromRobot::SettingsReport(self.settings.0.clone()),
            Notice::Status { changed } => {
                return self.send_v1(FromRobot::Status(self.status_v1()), changed, None);
            }
            Notice::Telemetry => return self.telemetry_v1(),
            Notice::Axes { answers } => {
                return self.send_v1(FromRobot::TeachState(self.teach_state()), true, answers);
            }
            Notice::Alarm { severity, code } => FromRobot::Alarm(AlarmEvent {
                severity: severity.into(),
                code: code.into(),
                message: None,
            }),
            Notice::Ack {
                command_id,
                for_settings,
                outcome,
            } => {
                let ack = Ack {
                    command_id: command_id.clone(),
                    status: if outcome.is_ok() {
                        AckStatus::Ok
                    } else {
                        AckStatus::Error
                    },
                    error: outcome.err(),
                };
                return self.send_v1(
                    if for_settings {
                        FromRobot::SettingsAck(ack)
                    } else {
                        FromRobot::CommandAck(ack)
                    },
                    true,
                    Some(command_id),
                );
            }
            Notice::Progress => match self.progress_v1() {
                Some(progress) => progress,
                None => return,
            },
            Notice::Ended(task_id, Outcome::Done) => FromRobot::TaskDone(TaskRef { task_id }),
            Notice::Ended(task_id, Outcome::Canceled) => FromRobot::TaskProgress(TaskProgress {
                task_id,
                status: "CANCELED".into(),
                ..TaskProgress::default()
            }),
            Notice::Ended(task_id, Outcome::Failed { code, message }) => {
                FromRobot::TaskFailed(TaskFailed {
                    task_id,
                    error_code: code,
                    error_message: Some(message),
                })
            }
            Notice::RouteWanted => match self.route_request() {
                Some(request) => {
                    return self.send_v1(
                        FromRobot::RouteRequest(request),
                        true,
                        self.route_request_id(),
                    );
                }
                None => return,
            },
        };
        self.send_v1(fact, true, None);
    }

    fn progress_v1(&self) -> Option<FromRobot> {
        let run = self.run.as_ref()?;
        let Some(task_id) = run.task_id.clone() else {
            return Some(FromRobot::TeachState(self.teach_state()));
        };
        if let Some(reason) = self.safety.forced_stop() {
            return Some(FromRobot::TaskDelayed(TaskDelayed {
                task_id,
                reason_code: reason.into(),
                reason_message: None,
            }));
        }
        Some(FromRobot::TaskProgress(TaskProgress {
            task_id,
            status: if self.is_held() { "PAUSED" } else { "RUNNING" }.into(),
            step: run.step().map(|step| step.step_id.clone()),
            progress: Some(rounded(run.index as f64 / run.steps.len().max(1) as f64, 4)),
            eta_seconds_remaining: None,
        }))
    }

    /// The same for all requests of one move, so that no answer is taken for that of another.
    fn route_request_id(&self) -> Option<String> {
        let run = self.run.as_ref()?;
        Some(format!("{}:{}", run.task_id.as_ref()?, run.index))
    }

    fn route_request(&self) -> Option<RouteRequest> {
        let run = self.run.as_ref()?;
        let (to, map_version_id) = (&run.step()?.payload, run.map_version_id.clone()?);
        let destination = Destination {
            point_id: to.point_id.clone(),
            x: to.x,
            y: to.y,
            node_id: None,
        };
        let constraints = to.speed_mps.map(|speed| RouteConstraints {
            max_speed_mps: Some(speed),
            ..RouteConstraints::default()
        });
        Some(RouteRequest {
            task_id: run.task_id.clone(),
            map_id: map_version_id.clone(),
            map_version_id,
            start: self.reported_pose(),
            destination,
            actions_at_destination_seconds: None,
            constraints,
        })
    }

    fn teach_state(&self) -> TeachState {
        let [hoist_mm, telescope_mm, rotate_deg, grip_mm] =
            Actuator::ALL.map(|actuator| self.reported_position(actuator));
        let step_id = self
            .run
            .as_ref()
            .and_then(|run| Some(run.step()?.step_id.clone()));
        TeachState {
            mode: self.mode.into(),
            actuator: ActuatorState {
                hoist_mm,
                telescope_mm,
                rotate_deg,
                grip_mm,
            },
            replay: self
                .replay
                .clone()
                .map(|replay| ReplayState { step_id, ..replay }),
            pose: Some(self.reported_pose()),
        }
    }

    fn status_v1(&self) -> StatusReport {
        let fitted = MOTORS
            .into_iter()
            .enumerate()
            .filter(|(_, name)| Actuator::named(name).is_none_or(|actuator| self.has(actuator)));
        let motors = fitted.map(|(index, name)| {
            let error = Some(self.safety.motor_errors[index]).filter(|code| *code != 0);
            let state = if error.is_some() {
                "ERROR"
            } else if self.condition.running[index] {
                "RUNNING"
            } else {
                "OFF"
            };
            MotorStatus {
                motor: name.into(),
                state: state.into(),
                error_code: error.map(|code| code.to_string()),
                error_message: None,
                updated_at: Some(self.now.to_rfc3339()),
            }
        });
        StatusReport {
            mode: self.mode.into(),
            status: self.safety.status().into(),
            estop: self.safety.estop,
            safety_stop_active: Some(self.safety.forced_stop().is_some()),
            safety_stop_reason: self.safety.stop_reason().map(Into::into),
            obstacle_detected: Some(self.safety.obstacle_detected),
            motors: Some(motors.collect()),
            battery_percent: Some(rounded(self.inputs.battery_pct, 1))
                .filter(|_| !self.safety.plc_offline),
            localized: Some(!self.safety.plc_offline),
            localization_confidence: Some(self.localization.confidence()),
            current_map_id: self.config.map_version_id.clone(),
            current_map_version_id: self.config.map_version_id.clone(),
            plc: Some(PlcConnection {
                connected: self.plc.is_connected(),
                mock: self.plc.on_mock,
                last_seen_at: None,
                last_error: self.plc.last_error.clone(),
            }),
            ..StatusReport::default()
        }
    }

    fn telemetry_v1(&mut self) {
        let (pose, linear_mps) = (self.reported_pose(), rounded(self.drive.linear_mps, 3));
        let nearest = self.config.lidar.nearest(&self.inputs);
        self.send_v1(
            FromRobot::Telemetry(TelemetryReport {
                pose,
                velocity: Velocity {
                    linear_mps,
                    angular_rps: rounded(self.drive.angular_rps, 3),
                },
                lidar: Some(LidarStatus {
                    obstacle_detected: Some(self.safety.obstacle_detected),
                    nearest_obstacle_meters: nearest,
                    ..LidarStatus::default()
                }),
                qr: self.localization.last_code.map(|code| QrScan {
                    barcode_type: Some("QR".into()),
                    code: code.to_string(),
                    ..QrScan::default()
                }),
                localization: Some(LocalizationStatus {
                    localized: Some(!self.safety.plc_offline),
                    method: Some(
                        if self.localization.last_code.is_some() {
                            "FUSION"
                        } else {
                            "ODOMETRY"
                        }
                        .into(),
                    ),
                    confidence: Some(self.localization.confidence()),
                    last_fix_at: None,
                }),
            }),
            false,
            None,
        );
        let Some((route, index)) = self.segment() else {
            return;
        };
        let state = TrafficState {
            map_version_id: self.run.as_ref().and_then(|run| run.map_version_id.clone()),
            pose,
            velocity_mps: Some(linear_mps),
            current_node_id: Some(route.segments[index].from_node_id.clone()),
            current_path_id: Some(route.segments[index].path_id.clone()),
            route_id: Some(route.id.clone()),
            braking_distance_meters: Some(rounded(
                linear_mps * linear_mps / (2.0 * self.drive.limits.decel),
                3,
            )),
            ..TrafficState::default()
        };
        self.send_v1(FromRobot::TrafficState(state), false, None);
    }
}
