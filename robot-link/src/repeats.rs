//! Tells a fact that a robot sends again from a new one under an id that it has used before.

use chrono::TimeDelta;
use retrace_domain::robot::Report;
use retrace_eventlog::Fact;

use crate::read;

/// After this long, an id that comes again is news whatever it says.
pub(crate) const REPEAT_WINDOW: TimeDelta = TimeDelta::minutes(10);

/// A repeat has the same id and the same content, within a bounded time.
pub(crate) fn repeats(fact: &Fact, earlier: &Fact) -> bool {
    let has_same_id = fact.message_id == earlier.message_id && fact.subject == earlier.subject;
    if !has_same_id || fact.received_at - earlier.received_at > REPEAT_WINDOW {
        return false;
    }
    if fact.body == earlier.body {
        return true;
    }
    // A robot may stamp a message anew each time that it sends it.
    match read(&fact.subject, &fact.body) {
        Some(report @ (Report::Alarm(_) | Report::Ack { .. } | Report::Task { .. })) => {
            read(&earlier.subject, &earlier.body) == Some(report)
        }
        // These say how things are now, so under a new time they are news, as after a restart.
        Some(
            Report::Identity(..) | Report::State(_) | Report::Settings(_) | Report::RouteRequest(_),
        )
        | None => false,
    }
}

#[cfg(test)]
mod tests {
    use retrace_domain::DateTime;

    use super::*;

    fn fact(kind: &str, second: i64, payload: &str) -> Fact {
        Fact {
            subject: format!("robots.{kind}.r1"),
            message_id: Some("1".into()),
            received_at: DateTime::UNIX_EPOCH + TimeDelta::seconds(second),
            body: format!(
                r#"{{"ts": "2026-03-01T00:00:{:02}Z", "payload": {payload}}}"#,
                second % 60
            )
            .into(),
            ..Fact::default()
        }
    }

    const HOT: &str = r#"{"severity": "ERROR", "code": "HOT"}"#;
    const RUNNING: &str = r#"{"mode": "AUTO", "status": "RUNNING"}"#;

    #[test]
    fn the_same_id_and_content_is_a_repeat_however_it_is_stamped() {
        assert!(repeats(&fact("alarm", 0, HOT), &fact("alarm", 0, HOT)));
        assert!(repeats(&fact("alarm", 5, HOT), &fact("alarm", 0, HOT)));
    }

    #[test]
    fn the_same_id_with_other_content_is_news() {
        assert!(!repeats(
            &fact("alarm", 5, r#"{"severity": "ERROR", "code": "COLD"}"#),
            &fact("alarm", 0, HOT)
        ));
    }

    #[test]
    fn a_state_under_a_new_time_is_news() {
        assert!(!repeats(
            &fact("status", 5, RUNNING),
            &fact("status", 0, RUNNING)
        ));
    }

    #[test]
    fn an_id_is_forgotten_in_time() {
        assert!(!repeats(&fact("alarm", 660, HOT), &fact("alarm", 0, HOT)));
    }
}
