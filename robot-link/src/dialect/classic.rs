//! The `classic` dialect.

use retrace_contracts::{
    Dialect,
    classic::{self, AckStatus, FromRobot, ToRobot},
    mission::{ActuateMode, Step},
};
use retrace_domain::{
    Refusal, TeachSessionId,
    control::{Abilities, Adapter, GrantTerm, Message, Received, Sending},
    mission::{self, Action},
    robot::*,
};
use uuid::Uuid;

use super::{
    alike, clean, envelope::Heading, grant::traffic_schedule, segments, task_update, word,
};

pub(super) const NAME: &str = "classic";

pub(super) struct Classic;

impl Adapter for Classic {
    fn abilities(&self) -> Abilities {
        Abilities {
            asks_for_routes: false,
            sets_teach_mode_apart: false,
            answers_snapshot_requests: false,
            grants: GrantTerm::Lapsing,
        }
    }

    fn decode(&self, kind: &str, body: &[u8]) -> Result<Received, String> {
        let envelope = FromRobot::decode(kind, body).map_err(|error| error.to_string())?;
        // There is no message id, so a repeat is known by what it says. Without a time, equal words may be news.
        let message_id = match envelope
            .timestamp
            .filter(|_| !kind.starts_with("telemetry"))
        {
            Some(time) => {
                let content =
                    serde_json::to_vec(&(&envelope.correlation_id, time, &envelope.payload));
                Uuid::new_v5(&Uuid::nil(), &content.unwrap_or_default()).to_string()
            }
            None => String::new(),
        };
        Ok(Received {
            report: report(envelope.payload, &envelope.correlation_id),
            robot_id: envelope.robot_id,
            message_id,
            correlation_id: Some(envelope.correlation_id),
            robot_time: envelope.timestamp,
        })
    }

    fn encode(
        &self,
        order: &RobotCommand,
        sending: &mut Sending<'_>,
    ) -> Result<Vec<Message>, Refusal> {
        let RobotCommand::ApplySettings(settings) = order else {
            return Ok(Vec::from_iter(
                payload(order, sending)?.map(|payload| seal(payload, order, sending)),
            ));
        };
        let parts = settings_payloads(settings, &sending.robot.reported)?.into_iter();
        Ok(parts
            .map(|(payload, part)| Message {
                settings: Some(part),
                ..seal(payload, order, sending)
            })
            .collect())
    }
}

fn seal(payload: ToRobot, order: &RobotCommand, sending: &mut Sending<'_>) -> Message {
    let heading = Heading::new(Dialect::Classic, payload.kind(), order, sending);
    let envelope = classic::Envelope {
        robot_id: sending.robot.robot_id.to_string(),
        correlation_id: heading.message_id.clone(),
        timestamp: Some(sending.now),
        source: "backend".into(),
        expires_at: heading.expires_at,
        payload,
    };
    heading.seal(sending, &envelope)
}

fn report(message: FromRobot, correlation_id: &str) -> Report {
    let text = |text: Option<String>| text.as_deref().map(clean);
    let none = Reading::default();
    Report::State(match message {
        FromRobot::CommandAck(ack) => {
            return Report::Ack {
                command_id: ack
                    .correlation_id
                    .filter(|id| !id.is_empty())
                    .unwrap_or_else(|| correlation_id.to_owned()),
                refusal: (ack.status == AckStatus::Nak)
                    .then(|| text(ack.reason).unwrap_or_else(|| "no reason given".into())),
            };
        }
        FromRobot::Hello(classic::Hello {
            software_version,
            runtime_mode,
            capabilities: has,
            feature_flags,
        }) => {
            let capabilities = Capabilities {
                has_hoist: has.supports_hoist,
                has_telescope: has.supports_telescope,
                has_rotate: has.supports_rotate,
                has_grip: has.supports_grip,
                has_cam_toggle: has.supports_cam_toggle,
            };
            let identity = Identity {
                dialect: NAME.into(),
                software_version: text(software_version),
                capabilities,
                has_radar: has.supports_radar,
                has_qr_reader: has.supports_qr_reader,
                ..Identity::default()
            };
            return Report::Identity(
                identity,
                Settings {
                    runtime_mode: alike(runtime_mode),
                    feature_flags: alike(feature_flags),
                    ..Settings::default()
                },
            );
        }
        FromRobot::TaskEvent(event) => {
            let running = TaskUpdate::Running {
                step_id: event.detail.clone(),
                progress: None,
                eta_seconds: None,
            };
            return Report::Task {
                task_id: event.task_id,
                update: task_update(&event.status, event.detail.as_deref(), running),
            };
        }
        FromRobot::Log(log) => {
            return Report::Alarm(Alarm {
                severity: word(&log.level),
                code: "LOG".into(),
                message: Some(clean(&log.message)),
                detail: text(log.detail),
            });
        }
        FromRobot::StateSnapshot(state) => reading(state, |_| true),
        FromRobot::StateEvent(event) => event_reading(event),
        FromRobot::Heartbeat(beat) => {
            // While it runs on its simulated PLC, an error is why it does.
            let plc_error = Some(text(beat.last_error.clone()).unwrap_or_default());
            Reading {
                uptime_ms: Some(beat.uptime_ms),
                error_message: text(beat.last_error),
                plc_error,
                ..none
            }
        }
        FromRobot::RouteProgress(progress) => Reading {
            route_id: Some(clean(&progress.route_id)),
            segment_index: Some(progress.segment_index),
            distance_along: Some(progress.distance_along),
            ..none
        },
        FromRobot::Battery(battery) => Reading {
            battery_pct: Some(battery.battery_pct),
            voltage: battery.voltage,
            ..none
        },
        FromRobot::Health(health) => {
            let faults = health
                .motor_faults
                .iter()
                .flatten()
                .take(16)
                .map(|motor| MotorStatus {
                    motor: clean(motor),
                    state: "ERROR".into(),
                    error_code: None,
                    error_message: None,
                });
            Reading {
                temperature: health.temperature,
                motors: Some(faults.collect()),
                error_message: text(health.last_error).or(Some(String::new())),
                ..none
            }
        }
        FromRobot::Pose(pose) => Reading {
            pose: Some(Pose {
                x: pose.x,
                y: pose.y,
                heading_rad: pose.heading.unwrap_or(0.0),
            }),
            ..none
        },
        FromRobot::Motion(motion) => Reading {
            linear_mps: Some(motion.current_linear_vel),
            target_linear_mps: motion.target_linear_vel,
            motion_state: motion.motion_state.as_deref().map(word),
            ..none
        },
        FromRobot::Radar(radar) => Reading {
            obstacle_detected: Some(radar.obstacle_detected),
            obstacle_meters: radar.distance,
            ..none
        },
        FromRobot::Qr(qr) => Reading {
            qr_code: Some(clean(&qr.qr_code)),
            ..none
        },
    })
}

/// .NET writes 0 and `false` for the members of a partial state that were never set. Such a value counts only
/// if `changedFields` names it, or names nothing.
fn event_reading(
    classic::StateEvent {
        changed_fields,
        state,
    }: classic::StateEvent,
) -> Reading {
    let changed = |field: &str| {
        changed_fields
            .iter()
            .any(|name| name.eq_ignore_ascii_case(field))
    };
    let counts = |field: &str| changed_fields.is_empty() || changed(field);
    let state = classic::State {
        current_linear_vel: state
            .current_linear_vel
            .filter(|speed| *speed != 0.0 || counts("currentLinearVel")),
        target_linear_vel: state
            .target_linear_vel
            .filter(|speed| *speed != 0.0 || counts("targetLinearVel")),
        teach_enabled: state
            .teach_enabled
            .filter(|enabled| *enabled || counts("teachEnabled")),
        ..state
    };
    reading(state, changed)
}

/// `cleared` says of a text that is absent whether it has thereby become empty.
fn reading(state: classic::State, cleared: impl Fn(&str) -> bool) -> Reading {
    let text = |field: &str, text: Option<String>| {
        text.as_deref()
            .map(clean)
            .or(cleared(field).then(String::new))
    };
    let actuators = state.actuators.unwrap_or_default();
    Reading {
        mode: state.mode.as_deref().map(word),
        mock_plc: state
            .runtime_mode
            .as_deref()
            .map(|mode| word(mode) == "SIM"),
        motion_state: state.motion_state.as_deref().map(word),
        linear_mps: state.current_linear_vel,
        target_linear_mps: state.target_linear_vel,
        cam_side: state.cam_side.as_deref().map(word),
        safety_stop_reason: text("safetyStopReason", state.safety_stop_reason)
            .as_deref()
            .map(word),
        battery_pct: state.battery_pct,
        qr_code: state.last_qr_code.as_deref().map(clean),
        track_position: state.track_position.filter(|position| {
            position.to_string().len() <= 4096
                && position.to_string().matches(['[', '{']).count() <= 32
        }),
        teach_enabled: state.teach_enabled,
        teach_session_id: text("teachSessionId", state.teach_session_id),
        teach_step_id: text("teachStepId", state.teach_step_id),
        hoist_mm: actuators.hoist_position,
        telescope_mm: actuators.telescope_position,
        rotate_deg: actuators.rotate_position,
        grip_state: actuators.grip_state.as_deref().map(word),
        ..Reading::default()
    }
}

fn step(source: &mission::Step) -> Step {
    let mut step: Step = alike(source);
    step.payload.axis = source
        .action
        .actuation()
        .map(|(actuator, _)| actuator.to_string());
    step.r#type = match source.action {
        Action::MoveToPoint(_) => "NAVIGATE",
        Action::Hoist(_) | Action::Telescope(_) | Action::Rotate(_) | Action::Grip(_) => "ACTUATE",
        Action::CamToggle(_) => {
            step.payload.axis = Some("cam".into());
            "ACTUATE"
        }
        Action::Wait(_) => "WAIT",
        Action::Assert(_) => "ASSERT",
        Action::MissionRef(_) => "CALL_MISSION",
    }
    .into();
    step
}

/// Each message, with the part of the settings that it carries.
fn settings_payloads(
    settings: &Settings,
    reported: &Settings,
) -> Result<Vec<(ToRobot, Settings)>, Refusal> {
    let limits = settings.limits.unwrap_or_default();
    if settings.motors.is_some()
        || settings.io_config.is_some()
        || (Limits {
            r#move: None,
            schema_version: None,
            ..limits
        }) != Limits::default()
    {
        return Err(Refusal::unsupported("settings beyond the drive's limits"));
    }
    let mut messages = Vec::new();
    if limits.r#move.is_some() {
        let Motor {
            speed: Some(max_drive_speed),
            accel: Some(max_acceleration),
            decel: Some(max_deceleration),
            ..
        } = reported.overlaid(settings).drive()
        else {
            return Err(Refusal::invalid(
                "/limits/move",
                "missing_field",
                "this robot needs speed, acceleration and deceleration together",
            ));
        };
        let message = ToRobot::MotionLimits(classic::MotionLimits {
            max_drive_speed,
            max_acceleration,
            max_deceleration,
        });
        messages.push((
            message,
            Settings {
                limits: settings.limits,
                ..Settings::default()
            },
        ));
    }
    if let runtime_mode @ Some(mode) = settings.runtime_mode {
        messages.push((
            ToRobot::RuntimeMode(classic::RuntimeModeConfig {
                runtime_mode: alike(mode),
            }),
            Settings {
                runtime_mode,
                ..Settings::default()
            },
        ));
    }
    if let feature_flags @ Some(flags) = settings.feature_flags {
        messages.push((
            ToRobot::Features(alike(flags)),
            Settings {
                feature_flags,
                ..Settings::default()
            },
        ));
    }
    Ok(messages)
}

fn payload(order: &RobotCommand, sending: &mut Sending<'_>) -> Result<Option<ToRobot>, Refusal> {
    let mode = |mode: Mode, teach_enabled, session: Option<TeachSessionId>| {
        ToRobot::Mode(classic::SetMode {
            mode: mode.to_string(),
            teach_enabled,
            teach_session_id: session.map(|id| id.to_string()),
        })
    };
    Ok(Some(match *order {
        RobotCommand::StartTeaching(id) | RobotCommand::SetTeachMode(TeachMode::Teach, id) => {
            mode(Mode::Manual, Some(true), Some(id))
        }
        RobotCommand::StopTeaching(_) => mode(Mode::Idle, Some(false), None),
        RobotCommand::SetTeachMode(TeachMode::Manual, _) => mode(Mode::Manual, None, None),
        RobotCommand::SetTeachMode(TeachMode::Auto, _)
        | RobotCommand::SetMode {
            mode: Mode::Auto, ..
        } => {
            return Err(Refusal::unsupported("AUTO mode"));
        }
        RobotCommand::Halt => mode(Mode::Paused, None, None),
        RobotCommand::SetMode {
            mode: wanted,
            teach_enabled,
            teach_session_id,
        } => mode(wanted, teach_enabled, teach_session_id),
        RobotCommand::Jog { .. } => return Err(Refusal::unsupported("jog")),
        RobotCommand::GoToPose(_) => return Err(Refusal::unsupported("command to go to a pose")),
        RobotCommand::Replay(_) => return Err(Refusal::unsupported("mission replay")),
        RobotCommand::ResetMotor(_) => return Err(Refusal::unsupported("motor reset")),
        RobotCommand::ResetSettings(_) => return Err(Refusal::unsupported("settings reset")),
        // It reports its state all the time, so there is nothing to ask.
        RobotCommand::RequestSnapshot | RobotCommand::ApplySettings(_) => return Ok(None),
        RobotCommand::Grant(ref grant) => {
            ToRobot::TrafficSchedule(traffic_schedule(grant, sending))
        }
        RobotCommand::Actuate {
            actuator,
            relative,
            value,
        } => {
            let command = classic::Actuate {
                mode: if relative {
                    ActuateMode::Delta
                } else {
                    ActuateMode::Target
                },
                value,
            };
            match actuator {
                Actuator::Hoist => ToRobot::Hoist(command),
                Actuator::Telescope => ToRobot::Telescope(command),
                Actuator::Rotate => ToRobot::Rotate(command),
                Actuator::Grip => return Err(Refusal::unsupported("grip width")),
            }
        }
        RobotCommand::Grip(state) => ToRobot::Grip(classic::Grip {
            action: alike(state),
        }),
        RobotCommand::ToggleCam(side) => ToRobot::CamToggle(classic::CamToggle {
            cam_side: alike(side),
        }),
        RobotCommand::Assign(ref task, ref plan) => ToRobot::TaskAssign(classic::TaskAssignment {
            task_id: task.task_id.to_string(),
            task_type: task.task_type.to_string(),
            parameters: classic::TaskParameters {
                steps: task
                    .mission_id
                    .map(|_| plan.steps.iter().map(|flat| step(&flat.step)).collect()),
                ..alike(&task.parameters)
            },
            mission_id: task.mission_id.map(|id| id.to_string()),
            map_version_id: task.map_version_id.map(|id| id.to_string()),
        }),
        RobotCommand::AnswerRoute { .. } => return Err(Refusal::unsupported("route request")),
        RobotCommand::AssignRoute(ref route) => ToRobot::RouteAssign(classic::RouteAssign {
            route_id: route.route_id.to_string(),
            map_version_id: route.map_version_id.to_string(),
            segments: segments(route),
        }),
        RobotCommand::UpdateRoute(ref route) => ToRobot::RouteUpdate(classic::RouteUpdate {
            route_id: route.route_id.to_string(),
            segments: segments(route),
        }),
        RobotCommand::ControlTask(id, action) => ToRobot::TaskControl(classic::TaskControl {
            task_id: id.to_string(),
            action: alike(action),
        }),
    }))
}
