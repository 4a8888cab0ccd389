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

use super::wire::Heading;
use crate::{http::Result, robot::view::RobotStateView};

const MESSAGES_PER_TICK: usize = 1000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReplayEvent<'a> {
    replay_session_id: ReplaySessionId,
    timestamp: DateTime,
    /// The message's subject, or `robot.state.snapshot` for the state at the start and after a seek.
    subject: &'a str,
    payload: Value,
}

pub(super) struct Playback {
    session: ReplaySession,
    /// Where this stretch of playing began, whether the state there is still owed, and how far it has come.
    from: DateTime,
    owes_state: bool,
    last_sent: Option<Cursor>,
    sent_until: DateTime,
}

impl Playback {
    pub(super) fn new(session: ReplaySession) -> Self {
        Self::at(session.cursor_at(now()), session)
    }

    fn at(from: DateTime, session: ReplaySession) -> Self {
        Self {
            session,
            from,
            owes_state: true,
            last_sent: None,
            sent_until: from,
        }
    }

    pub(super) fn follow(&mut self, session: ReplaySession, moved: bool) {
        let restarted = session.cursor < self.session.cursor;
        if moved || restarted {
            *self = Self::at(session.cursor, session)
        } else {
            self.session = session
        }
    }

    pub(super) async fn advance(
        &mut self,
        history: &History,
        outbox: &mut Vec<String>,
    ) -> Result<()> {
        let (robot_id, replay_session_id) = (
            self.session.robot_id.to_string(),
            self.session.replay_session_id,
        );
        let heading = Heading::now(Some(robot_id.clone()), None);
        let mut send = |timestamp, subject: &str, payload| {
            outbox.push(heading.frame(
                "replay.event",
                &ReplayEvent {
                    replay_session_id,
                    timestamp,
                    subject,
                    payload,
                },
            ))
        };
        if self.owes_state {
            if let Some(robot) = history
                .log
                .load_at::<Root<Robot>>(&robot_id, history.log.position_at(self.from).await?)
                .await?
                .aggregate
                .0
            {
                send(
                    self.from,
                    "robot.state.snapshot",
                    json!(RobotStateView::of(
                        &robot,
                        &history.views.state(&robot, Some(self.from)).await?
                    )),
                );
            }
            self.owes_state = false;
        }
        let until = self.session.cursor_at(now());
        if until <= self.sent_until || self.session.status == ReplayStatus::Stopped {
            return Ok(());
        }
        let query = MessageQuery {
            robot_id,
            from: Some(self.from),
            to: Some(until),
            after: self.last_sent,
            ..MessageQuery::default()
        };
        let messages = history.messages(&query, MESSAGES_PER_TICK).await?;
        if messages.len() < MESSAGES_PER_TICK {
            self.sent_until = until;
        }
        for message in messages {
            self.last_sent = Some(message.cursor);
            send(
                message.timestamp,
                &message.subject,
                message
                    .payload
                    .unwrap_or_else(|| json!({"base64": message.payload_base64})),
            );
        }
        Ok(())
    }
}
