//! The `v1` dialect.

mod grant;
mod read;
mod settings;
mod write;

use chrono::TimeDelta;
use retrace_domain::{
    Refusal,
    control::{Abilities, Adapter, GrantTerm, Message, Received, SendContext},
    robot::RobotCommand,
};

pub(super) use grant::read_grant;

pub(super) struct V1;

impl Adapter for V1 {
    fn abilities(&self) -> Abilities {
        Abilities {
            asks_for_routes: true,
            sets_teach_mode_apart: true,
            answers_snapshot_requests: true,
            takes_custom_tasks: true,
            grants: GrantTerm::Lapsing,
            usual_silence: TimeDelta::zero(),
        }
    }

    fn decode(&self, kind: &str, body: &[u8]) -> Result<Received, String> {
        read::decode(kind, body)
    }

    fn encode(
        &self,
        command: &RobotCommand,
        context: &mut SendContext<'_>,
    ) -> Result<Vec<Message>, Refusal> {
        write::encode(command, context)
    }
}
