//! Messages reach a robot by different ways, and one may overtake another. Where that matters, the time at which the
//! backend was asked decides, not the time of arrival.

use chrono::{DateTime, TimeDelta, Utc};

use crate::{command::Command, teach::Teach};

/// What is older than the last of its kind by more than this comes from a backend whose clock was set back.
const LONGEST_OVERTAKING: TimeDelta = TimeDelta::minutes(10);
/// A robot with no route gets nowhere, so a clock that was set back must not keep it from one for long.
const LONGEST_ROUTE_OVERTAKING: TimeDelta = TimeDelta::seconds(30);
/// A grant lapses sooner than this anyway.
const LONGEST_GRANT_OVERTAKING: TimeDelta = TimeDelta::seconds(5);

/// When the newest message of each kind was sent.
#[derive(Debug, Default)]
pub(crate) struct Ordering {
    stop: Option<DateTime<Utc>>,
    task_control: Option<DateTime<Utc>>,
    route: Option<DateTime<Utc>>,
    grant: Option<DateTime<Utc>>,
}

fn is_overtaken(sent_at: DateTime<Utc>, newest: Option<DateTime<Utc>>, within: TimeDelta) -> bool {
    newest.is_some_and(|newest| sent_at < newest && newest - sent_at < within)
}

/// Lets a message through unless a newer one of its kind has come.
fn keep_newest(
    sent_at: DateTime<Utc>,
    newest: &mut Option<DateTime<Utc>>,
    within: TimeDelta,
) -> Result<(), String> {
    if is_overtaken(sent_at, *newest, within) {
        return Err("a newer message has replaced it".into());
    }
    *newest = Some(sent_at);
    Ok(())
}

impl Ordering {
    /// Refuses motion that was asked for before a stop, and whatever a newer message has replaced.
    pub(crate) fn admit(
        &mut self,
        command: &Command,
        sent_at: Option<DateTime<Utc>>,
    ) -> Result<(), String> {
        let Some(sent_at) = sent_at else {
            return Ok(());
        };
        match command {
            _ if command.is_stop() => {
                // A stop is obeyed in any order.
                let _ = keep_newest(sent_at, &mut self.stop, LONGEST_OVERTAKING);
                Ok(())
            }
            Command::Teach(Teach::Jog { .. } | Teach::GoTo(_) | Teach::Replay(_))
            | Command::Actuate(..) => {
                if is_overtaken(sent_at, self.stop, LONGEST_OVERTAKING) {
                    return Err("the robot was stopped after this motion was asked for".into());
                }
                Ok(())
            }
            Command::ControlTask(_, action)
                if *action != retrace_contracts::mission::TaskAction::Cancel =>
            {
                keep_newest(sent_at, &mut self.task_control, LONGEST_OVERTAKING)
            }
            Command::Route(_) => keep_newest(sent_at, &mut self.route, LONGEST_ROUTE_OVERTAKING),
            Command::Grant(_) => keep_newest(sent_at, &mut self.grant, LONGEST_GRANT_OVERTAKING),
            _ => Ok(()),
        }
    }
}
