//! Plays a replay session to one client, by the session's own clock.

use retrace_domain::{
    DateTime, ReplaySessionId, Root,
    replay::{ReplaySession, ReplayStatus},
    robot::Robot,
};
use retrace_eventlog::now;
use retrace_replay_tools::{Cursor, History, MessageQuery};
use serde::Serialize;
use serde_json::{Value, json};

use super::protocol::Envelope;
use crate::{http::Result, robot::RobotStateView};

const MAX_MESSAGES_PER_TICK: usize = 1000;

/// One stretch of playing. A seek or a restart begins another.
pub(super) struct Playback {
    session: ReplaySession,
    /// The recorded moment at which the stretch began.
    from: DateTime,
    /// Before any message, the client gets the robot's state at that moment.
    has_sent_state: bool,
    last_sent: Option<Cursor>,
    /// Every message up to this recorded moment has been sent.
    sent_until: DateTime,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReplayEvent<'a> {
    replay_session_id: ReplaySessionId,
    timestamp: DateTime,
    /// The message's subject, or `robot.state.snapshot` for the state at the start of a stretch.
    subject: &'a str,
    payload: Value,
}

impl Playback {
    pub(super) fn new(session: ReplaySession) -> Self {
        Self::starting_at(session.cursor_at(now()), session)
    }

    fn starting_at(from: DateTime, session: ReplaySession) -> Self {
        Self {
            session,
            from,
            has_sent_state: false,
            last_sent: None,
            sent_until: from,
        }
    }

    /// Takes up the session as it stands after a change.
    pub(super) fn follow(&mut self, session: ReplaySession, was_moved: bool) {
        let was_restarted = session.cursor < self.session.cursor;
        if was_moved || was_restarted {
            *self = Self::starting_at(session.cursor, session);
        } else {
            self.session = session;
        }
    }

    /// Adds the frames that are due by now.
    pub(super) async fn advance(
        &mut self,
        history: &History,
        outbox: &mut Vec<String>,
    ) -> Result<()> {
        if !self.has_sent_state {
            if let Some(state) = self.state_at_start(history).await? {
                outbox.push(self.frame(self.from, "robot.state.snapshot", json!(state)));
            }
            self.has_sent_state = true;
        }

        let until = self.session.cursor_at(now());
        if until <= self.sent_until || self.session.status == ReplayStatus::Stopped {
            return Ok(());
        }
        let query = MessageQuery {
            robot_id: self.session.robot_id.to_string(),
            from: Some(self.from),
            to: Some(until),
            after: self.last_sent,
            ..MessageQuery::default()
        };
        let messages = history.messages(&query, MAX_MESSAGES_PER_TICK).await?;
        if messages.len() < MAX_MESSAGES_PER_TICK {
            self.sent_until = until;
        }

        for message in messages {
            let payload = match message.payload {
                Some(json) => json,
                None => json!({"base64": message.payload_base64}),
            };
            outbox.push(self.frame(message.timestamp, &message.subject, payload));
            self.last_sent = Some(message.cursor);
        }
        Ok(())
    }

    /// There is none if the robot was not yet registered then.
    async fn state_at_start(&self, history: &History) -> Result<Option<RobotStateView>> {
        let log = &history.log;
        let position = log.position_at(self.from).await?;
        let robot_id = self.session.robot_id.as_str();
        let loaded = log.load_at::<Root<Robot>>(robot_id, position).await?;
        let Some(robot) = loaded.aggregate.into_entity() else {
            return Ok(None);
        };
        let state = history.views.state(&robot, Some(self.from)).await?;
        Ok(Some(RobotStateView::of(&robot, &state)))
    }

    fn frame(&self, timestamp: DateTime, subject: &str, payload: Value) -> String {
        let event = ReplayEvent {
            replay_session_id: self.session.replay_session_id,
            timestamp,
            subject,
            payload,
        };
        let envelope = Envelope::now().about(&self.session.robot_id);
        envelope.frame("replay.event", &event)
    }
}
