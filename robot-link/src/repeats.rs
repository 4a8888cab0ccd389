//! Tells a fact that a robot sends again from a new one under an id that it has used before.

use std::collections::HashMap;

use chrono::TimeDelta;
use retrace_domain::robot::Report;
use retrace_eventlog::Fact;

use crate::read;

/// After this long, an id that comes again is news whatever it says.
pub(crate) const REPEAT_WINDOW: TimeDelta = TimeDelta::minutes(10);

/// The facts that a new one may repeat.
#[derive(Default)]
pub(crate) struct EarlierFacts {
    by_id: HashMap<FactId, Vec<Fact>>,
}

/// A message id counts only within its subject.
#[derive(PartialEq, Eq, Hash)]
struct FactId {
    subject: String,
    message_id: Option<String>,
}

impl EarlierFacts {
    pub(crate) fn new(stored: Vec<Fact>) -> Self {
        let mut earlier = Self::default();
        for fact in stored {
            earlier.with_id_of(&fact).push(fact);
        }
        earlier
    }

    /// Sets `repeated` on a repeat. Any other fact is remembered, because a later one of its batch
    /// may repeat it.
    pub(crate) fn mark_if_repeated(&mut self, fact: &mut Fact) {
        if fact.message_id.is_none() {
            return;
        }
        let same_id = self.with_id_of(fact);
        fact.repeated = same_id.iter().any(|earlier| repeats(fact, earlier));
        if !fact.repeated {
            same_id.push(fact.clone());
        }
    }

    fn with_id_of(&mut self, fact: &Fact) -> &mut Vec<Fact> {
        let id = FactId {
            subject: fact.subject.clone(),
            message_id: fact.message_id.clone(),
        };
        self.by_id.entry(id).or_default()
    }
}

/// A repeat has the same id and the same content, within a bounded time.
fn repeats(fact: &Fact, earlier: &Fact) -> bool {
    let has_same_id = fact.message_id == earlier.message_id && fact.subject == earlier.subject;
    if !has_same_id || fact.received_at - earlier.received_at > REPEAT_WINDOW {
        return false;
    }
    if fact.body == earlier.body {
        return true;
    }

    let Some(report) = read(&fact.subject, &fact.body) else {
        return false;
    };
    match report {
        // A robot may stamp a message anew each time that it sends it.
        Report::Alarm(_) | Report::Ack { .. } | Report::Task { .. } | Report::Undelivered(_) => {
            read(&earlier.subject, &earlier.body) == Some(report)
        }
        // These say how things are now, so under a new time they are news, as after a restart.
        Report::Identity(..)
        | Report::State(_)
        | Report::Settings(_)
        | Report::RouteRequest(_)
        | Report::Presence(_)
        | Report::Factsheet(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use retrace_domain::DateTime;

    use super::*;

    const HOT: &str = r#"{"severity": "ERROR", "code": "HOT"}"#;
    const COLD: &str = r#"{"severity": "ERROR", "code": "COLD"}"#;
    const RUNNING: &str = r#"{"mode": "AUTO", "status": "RUNNING"}"#;

    /// Every fact has the same message id. `second` is when it is stamped and received.
    fn fact(kind: &str, second: i64, payload: &str) -> Fact {
        let stamp = format!("2026-03-01T00:00:{:02}Z", second % 60);
        Fact {
            subject: format!("robots.{kind}.r1"),
            message_id: Some("1".into()),
            received_at: DateTime::UNIX_EPOCH + TimeDelta::seconds(second),
            body: format!(r#"{{"ts": "{stamp}", "payload": {payload}}}"#).into(),
            ..Fact::default()
        }
    }

    #[test]
    fn the_same_id_and_content_is_a_repeat_however_it_is_stamped() {
        let earlier = fact("alarm", 0, HOT);
        assert!(repeats(&fact("alarm", 0, HOT), &earlier));
        assert!(repeats(&fact("alarm", 5, HOT), &earlier));
    }

    #[test]
    fn the_same_id_with_other_content_is_news() {
        let earlier = fact("alarm", 0, HOT);
        assert!(!repeats(&fact("alarm", 5, COLD), &earlier));
    }

    #[test]
    fn a_state_under_a_new_time_is_news() {
        let earlier = fact("status", 0, RUNNING);
        assert!(!repeats(&fact("status", 5, RUNNING), &earlier));
    }

    #[test]
    fn an_id_is_forgotten_in_time() {
        let earlier = fact("alarm", 0, HOT);
        assert!(!repeats(&fact("alarm", 660, HOT), &earlier));
    }
}
