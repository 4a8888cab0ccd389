//! A replay session: a stretch of one robot's messages, played back to people and never to robots.
//!
//! Playing writes no events. The session stores where the cursor stood at its last change, and
//! [`ReplaySession::cursor_at`] works out the rest from the time.

use std::ops::RangeInclusive;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    Audience, DateTime, Entity, Faults, Refusal, ReplaySessionId, RobotId, Stamp, UnknownWord,
    UserId,
};

const PLAYBACK_SPEEDS: RangeInclusive<f64> = 0.01..=1000.0;
const MICROSECONDS_PER_SECOND: f64 = 1e6;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplaySession {
    pub replay_session_id: ReplaySessionId,
    pub robot_id: RobotId,
    pub from_time: DateTime,
    pub to_time: DateTime,
    /// As a multiple of real time.
    pub playback_speed: f64,
    pub status: ReplayStatus,
    /// The moment that playback had reached at `updatedAt`.
    pub cursor: DateTime,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
    pub updated_at: DateTime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum ReplayStatus {
    Created,
    Playing,
    Paused,
    // Final, unlike `Completed`, from which it can be played again.
    Stopped,
    Completed,
}

#[derive(Clone, Copy)]
pub enum Command {
    /// Plays on from the cursor, or from the beginning if that is at the end. With no speed, it
    /// keeps the one that it has.
    Start {
        playback_speed: Option<f64>,
    },
    Pause,
    Seek(DateTime),
    Stop,
    /// Ends the session if playback has reached its end.
    Complete,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames, ToSchema)]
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

impl ReplaySession {
    /// Checks a new session, and returns its first event.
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

        faults.into_result(Event::ReplayCreated {
            replay_session_id,
            robot_id,
            from_time,
            to_time,
            playback_speed,
        })
    }

    /// The moment that playback has reached. Every node works out the same one, so none has to own
    /// the session.
    pub fn cursor_at(&self, now: DateTime) -> DateTime {
        let speed = if self.is_playing() {
            self.playback_speed
        } else {
            0.0
        };
        let elapsed_seconds = (now - self.updated_at).as_seconds_f64();
        let remaining_seconds = (self.to_time - self.cursor).as_seconds_f64();

        // The cap keeps the sum from overflowing. Its extra second lets the cursor reach the end
        // in spite of rounding.
        let played_seconds = (elapsed_seconds * speed).clamp(0.0, remaining_seconds + 1.0);
        let played = TimeDelta::microseconds((played_seconds * MICROSECONDS_PER_SECOND) as i64);
        (self.cursor + played).min(self.to_time)
    }

    fn is_playing(&self) -> bool {
        self.status == ReplayStatus::Playing
    }

    fn require_not_stopped(&self) -> Result<(), Refusal> {
        if self.status == ReplayStatus::Stopped {
            return Err(Refusal::conflict("wrong_state", "the replay was stopped"));
        }
        Ok(())
    }

    fn start(&self, playback_speed: Option<f64>, now: DateTime) -> Result<Vec<Event>, Refusal> {
        self.require_not_stopped()?;

        let playback_speed = playback_speed.unwrap_or(self.playback_speed);
        let mut faults = Faults::default();
        check_speed(playback_speed, &mut faults);
        faults.require_none()?;

        let mut cursor = self.cursor_at(now);
        if cursor == self.to_time {
            cursor = self.from_time;
        }
        Ok(vec![Event::ReplayStarted {
            cursor,
            playback_speed,
        }])
    }

    fn pause(&self, now: DateTime) -> Result<Vec<Event>, Refusal> {
        self.require_not_stopped()?;
        if !self.is_playing() {
            return Ok(Vec::new());
        }
        let cursor = self.cursor_at(now);
        Ok(vec![Event::ReplayPaused { cursor }])
    }

    fn seek(&self, cursor: DateTime) -> Result<Vec<Event>, Refusal> {
        self.require_not_stopped()?;
        if !(self.from_time..=self.to_time).contains(&cursor) {
            let detail = "must lie between fromTime and toTime";
            return Err(Refusal::invalid("/time", "out_of_range", detail));
        }
        Ok(vec![Event::ReplayMoved { cursor }])
    }

    fn stop(&self, now: DateTime) -> Vec<Event> {
        if self.status == ReplayStatus::Stopped {
            return Vec::new();
        }
        let cursor = self.cursor_at(now);
        vec![Event::ReplayStopped { cursor }]
    }

    fn complete(&self, now: DateTime) -> Vec<Event> {
        if self.is_playing() && self.cursor_at(now) == self.to_time {
            vec![Event::ReplayCompleted {}]
        } else {
            Vec::new()
        }
    }
}

fn check_speed(speed: f64, faults: &mut Faults) {
    faults.check_range("/playbackSpeed", speed, PLAYBACK_SPEEDS);
}

impl Entity for ReplaySession {
    const TYPE: &'static str = "ReplaySession";
    const CONFINED: bool = true;
    type Id = ReplaySessionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, stamp: Stamp) -> Option<Self> {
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
            created_by: stamp.by,
            created_at: stamp.at,
            updated_at: stamp.at,
        })
    }

    fn decide(&self, command: Command, now: DateTime) -> Result<Vec<Event>, Refusal> {
        match command {
            Command::Start { playback_speed } => self.start(playback_speed, now),
            Command::Pause => self.pause(now),
            Command::Seek(cursor) => self.seek(cursor),
            Command::Stop => Ok(self.stop(now)),
            Command::Complete => Ok(self.complete(now)),
        }
    }

    fn evolve(&mut self, event: Event, stamp: Stamp) {
        self.updated_at = stamp.at;
        match event {
            Event::ReplayCreated { .. } => {}
            Event::ReplayStarted {
                cursor,
                playback_speed,
            } => {
                self.status = ReplayStatus::Playing;
                self.cursor = cursor;
                self.playback_speed = playback_speed;
            }
            Event::ReplayPaused { cursor } => {
                self.status = ReplayStatus::Paused;
                self.cursor = cursor;
            }
            Event::ReplayMoved { cursor } => {
                if self.status == ReplayStatus::Completed {
                    self.status = ReplayStatus::Paused;
                }
                self.cursor = cursor;
            }
            Event::ReplayStopped { cursor } => {
                self.status = ReplayStatus::Stopped;
                self.cursor = cursor;
            }
            Event::ReplayCompleted {} => {
                self.status = ReplayStatus::Completed;
                self.cursor = self.to_time;
            }
        }
    }

    fn id(&self) -> ReplaySessionId {
        self.replay_session_id
    }

    fn audience(&self) -> Audience<'_> {
        Audience {
            robot_id: Some(&self.robot_id),
            owner: None,
        }
    }
}
