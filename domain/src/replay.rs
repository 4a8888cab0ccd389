//! A replay session: a stretch of one robot's messages, played back to people and never to robots.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    DateTime, Entity, Faults, Refusal, ReplaySessionId, RobotId, Stamp, UnknownWord, UserId,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum ReplayStatus {
    Created,
    Playing,
    Paused,
    Stopped,
    Completed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReplaySession {
    pub replay_session_id: ReplaySessionId,
    pub robot_id: RobotId,
    pub from_time: DateTime,
    pub to_time: DateTime,
    pub playback_speed: f64,
    pub status: ReplayStatus,
    /// The moment that playback had reached at `updatedAt`.
    pub cursor: DateTime,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub updated_at: DateTime,
}

#[derive(Clone, Copy)]
pub enum Command {
    Start {
        playback_speed: Option<f64>,
    },
    Pause,
    Seek(DateTime),
    Stop,
    /// Ends the session if playback has reached its end.
    Complete,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    ReplayCreated {
        replay_session_id: ReplaySessionId,
        robot_id: RobotId,
        from_time: DateTime,
        to_time: DateTime,
        playback_speed: f64,
    },
    ReplayStarted {
        cursor: DateTime,
        playback_speed: f64,
    },
    ReplayPaused {
        cursor: DateTime,
    },
    ReplayMoved {
        cursor: DateTime,
    },
    ReplayStopped {
        cursor: DateTime,
    },
    ReplayCompleted {},
}

fn check_speed(speed: f64, faults: &mut Faults) {
    faults.within("/playbackSpeed", speed, 0.01..=1000.0);
}

impl ReplaySession {
    pub fn create(
        replay_session_id: ReplaySessionId,
        robot_id: RobotId,
        from_time: DateTime,
        to_time: DateTime,
        playback_speed: f64,
    ) -> Result<Event, Refusal> {
        let mut faults = Faults::default();
        check_speed(playback_speed, &mut faults);
        if to_time <= from_time {
            faults.add("/toTime", "invalid_value", "must be after fromTime");
        }
        faults.or(Event::ReplayCreated {
            replay_session_id,
            robot_id,
            from_time,
            to_time,
            playback_speed,
        })
    }

    /// The moment that playback has reached. Every node works out the same one, so none has to own the session.
    pub fn cursor_at(&self, now: DateTime) -> DateTime {
        let speed = if self.status == ReplayStatus::Playing {
            self.playback_speed
        } else {
            0.0
        };
        let played = ((now - self.updated_at).as_seconds_f64() * speed)
            .clamp(0.0, (self.to_time - self.cursor).as_seconds_f64() + 1.0);
        (self.cursor + TimeDelta::microseconds((played * 1e6) as i64)).min(self.to_time)
    }
}

impl Entity for ReplaySession {
    const TYPE: &'static str = "ReplaySession";
    const CONFINED: bool = true;
    type Id = ReplaySessionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, Stamp { at, by }: Stamp) -> Option<Self> {
        let Event::ReplayCreated {
            replay_session_id,
            robot_id,
            from_time,
            to_time,
            playback_speed,
        } = event
        else {
            return None;
        };
        Some(Self {
            replay_session_id,
            robot_id,
            from_time,
            to_time,
            playback_speed,
            status: ReplayStatus::Created,
            cursor: from_time,
            created_by: by,
            created_at: at,
            updated_at: at,
        })
    }

    fn decide(&self, command: Command, now: DateTime) -> Result<Vec<Event>, Refusal> {
        let (cursor, playing, mut faults) = (
            self.cursor_at(now),
            self.status == ReplayStatus::Playing,
            Faults::default(),
        );
        let event = match command {
            Command::Complete => {
                (playing && cursor == self.to_time).then_some(Event::ReplayCompleted {})
            }
            Command::Stop => {
                (self.status != ReplayStatus::Stopped).then_some(Event::ReplayStopped { cursor })
            }
            _ if self.status == ReplayStatus::Stopped => {
                return Err(Refusal::conflict("wrong_state", "the replay was stopped"));
            }
            Command::Start { playback_speed } => {
                let playback_speed = playback_speed.unwrap_or(self.playback_speed);
                check_speed(playback_speed, &mut faults);
                Some(Event::ReplayStarted {
                    cursor: if cursor == self.to_time {
                        self.from_time
                    } else {
                        cursor
                    },
                    playback_speed,
                })
            }
            Command::Pause => playing.then_some(Event::ReplayPaused { cursor }),
            Command::Seek(cursor) => {
                if !(self.from_time..=self.to_time).contains(&cursor) {
                    faults.add(
                        "/time",
                        "out_of_range",
                        "must lie between fromTime and toTime",
                    );
                }
                Some(Event::ReplayMoved { cursor })
            }
        };
        faults.or(Vec::from_iter(event))
    }

    fn evolve(&mut self, event: Event, Stamp { at, .. }: Stamp) {
        self.updated_at = at;
        (self.status, self.cursor) = match event {
            Event::ReplayCreated { .. } => return,
            Event::ReplayStarted {
                cursor,
                playback_speed,
            } => {
                self.playback_speed = playback_speed;
                (ReplayStatus::Playing, cursor)
            }
            Event::ReplayPaused { cursor } => (ReplayStatus::Paused, cursor),
            Event::ReplayMoved { cursor } if self.status == ReplayStatus::Completed => {
                (ReplayStatus::Paused, cursor)
            }
            Event::ReplayMoved { cursor } => (self.status, cursor),
            Event::ReplayStopped { cursor } => (ReplayStatus::Stopped, cursor),
            Event::ReplayCompleted {} => (ReplayStatus::Completed, self.to_time),
        };
    }

    fn id(&self) -> ReplaySessionId {
        self.replay_session_id
    }

    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (Some(&self.robot_id), None)
    }
}
