//! Teach mode, and the other modes.

use retrace_contracts::{mission::Pose, v1};

use crate::{Runtime, dialect::Notice, plc::Actuator, servo::Aim, task::Run};

/// No jog lasts longer, so a client that is lost stops the robot.
const MAX_JOG_SECONDS: f64 = 0.5;
const MODES: [&str; 5] = ["IDLE", "AUTO", "MANUAL", "TEACH", "PAUSED"];

pub(crate) enum Teach {
    Start(String),
    Stop(String),
    /// `None` is the drive, which turns if `turn` is set. The speed is signed.
    Jog {
        motor: Option<Actuator>,
        turn: bool,
        speed: f64,
        seconds: f64,
    },
    GoTo(Pose),
    Halt,
    Replay(v1::Mission),
}

impl Runtime {
    pub(crate) fn teach(&mut self, command: Teach) -> Result<(), String> {
        if matches!(
            command,
            Teach::Jog { .. } | Teach::GoTo(_) | Teach::Replay(_)
        ) {
            self.session
                .as_ref()
                .ok_or("the robot is in no teach session")?;
            self.require_free()?;
        }
        match command {
            Teach::Start(_) if self.run.as_ref().is_some_and(|run| run.task_id.is_some()) => {
                return Err("the robot is running a task".into());
            }
            Teach::Start(session) => self.session = Some(session),
            // The stop of an earlier session must not end a later one.
            Teach::Stop(session) => {
                if self.session.as_ref() == Some(&session) {
                    self.stop_teaching();
                }
            }
            Teach::Jog {
                motor,
                turn,
                speed,
                seconds,
            } => {
                self.require_motor(motor).map_err(|(_, reason)| reason)?;
                let seconds = seconds.min(MAX_JOG_SECONDS);
                match motor {
                    Some(actuator) => {
                        self.servos[actuator as usize].aim = Aim::Jog {
                            speed: speed * actuator.speed_scale(),
                            seconds,
                        }
                    }
                    None => {
                        self.drive.halt();
                        self.drive.jog = Some(if turn {
                            (0.0, speed.to_radians(), seconds)
                        } else {
                            (speed, 0.0, seconds)
                        });
                    }
                }
            }
            Teach::GoTo(pose) => {
                self.require_motor(None).map_err(|(_, reason)| reason)?;
                self.drive
                    .go_to(pose.x, pose.y, Some(pose.heading_rad), None);
            }
            Teach::Halt => self.halt_by_hand(),
            Teach::Replay(mission) => {
                self.replay = Some(v1::ReplayState {
                    mission_id: mission.mission_id,
                    mission_version: Some(mission.version),
                    step_id: None,
                    status: "RUNNING".into(),
                });
                self.run = Some(Run::new(None, mission.steps, None));
            }
        }
        Ok(())
    }

    /// Stops whatever was not a task.
    fn halt_by_hand(&mut self) {
        if self.run.as_ref().is_some_and(|run| run.task_id.is_some()) {
            return;
        }
        self.finish(crate::task::Outcome::Canceled);
        self.halt();
    }

    fn stop_teaching(&mut self) {
        self.halt_by_hand();
        (self.session, self.replay, self.mode) = (None, None, "IDLE");
        self.notify(Notice::Axes { answers: None });
    }

    pub(crate) fn set_mode(
        &mut self,
        mode: &str,
        teaching: Option<(bool, Option<String>)>,
    ) -> Result<(), String> {
        let mode = MODES
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(mode))
            .ok_or_else(|| format!("there is no mode {mode}"))?;
        match teaching {
            Some((true, session)) => self.teach(Teach::Start(session.unwrap_or_default()))?,
            Some((false, _)) if self.session.is_some() => self.stop_teaching(),
            _ if mode == "TEACH" && self.session.is_none() => {
                return Err("the robot is in no teach session".into());
            }
            _ => {}
        }
        if mode == "PAUSED" {
            self.halt_by_hand();
        }
        // A robot with a task is not idle, and a backend would take it for one that has lost its task.
        let has_task = self.run.as_ref().is_some_and(|run| run.task_id.is_some());
        let was_held = self.is_held();
        self.mode = if mode == "IDLE" && has_task {
            "AUTO"
        } else {
            mode
        };
        if self.is_held() != was_held {
            self.notify(Notice::Progress);
        }
        Ok(())
    }
}
