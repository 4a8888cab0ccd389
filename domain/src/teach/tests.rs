//! The rules of a teach session, as given, when, then.

use serde_json::json;

use super::*;
use crate::{
    Reason,
    entity::testing::{given, id, when},
    robot::{Pose, Snapshot},
};

/// A session that has sent its robot the message `start`, and has accepted `commands` since.
fn starting_session(commands: impl IntoIterator<Item = Command>) -> TeachSession {
    let created = Event::TeachSessionCreated {
        teach_session_id: id(1),
        robot_id: "r1".parse().unwrap(),
        map_version_id: None,
        draft_mission_id: None,
        draft_mission_version_id: None,
    };
    let start = Command::Start {
        message_id: "start".into(),
        correlation_id: String::new(),
    };
    given(created, [start].into_iter().chain(commands))
}

fn confirm(message_id: &str) -> Command {
    Command::Confirm {
        message_id: message_id.into(),
    }
}

fn record_point(number: u128, x: f64, hoist_mm: f64) -> Command {
    let snapshot = Snapshot {
        pose: Some(Pose {
            x,
            ..Pose::default()
        }),
        hoist_mm: Some(hoist_mm),
        grip_mm: Some(0.0),
        ..Snapshot::default()
    };
    Command::Record {
        id: id(number),
        label: None,
        snapshot,
        capture: None,
    }
}

#[test]
fn a_late_ack_does_not_restart_a_failed_session() {
    let mut session = starting_session([Command::Fail {
        reason: Reason::new("robot_no_response", ""),
        release: "release".into(),
    }]);

    let events = when(&mut session, confirm("start"));

    assert_eq!(events, Ok(vec![]));
    assert_eq!(session.status, TeachStatus::Failed);
    assert_eq!(session.claims(), vec![]);
}

#[test]
fn a_stop_overtakes_a_start_that_is_still_unanswered() {
    let mut session = starting_session([Command::Stop {
        message_id: "stop".into(),
        correlation_id: String::new(),
    }]);

    let after_start_ack = when(&mut session, confirm("start"));
    let after_stop_ack = when(&mut session, confirm("stop"));

    assert_eq!(after_start_ack, Ok(vec![]));
    assert_eq!(after_stop_ack, Ok(vec!["RecordingStopped".into()]));
}

#[test]
fn the_first_point_sets_every_axis_and_later_ones_what_changed() {
    let session = starting_session([
        confirm("start"),
        record_point(1, 0.0, 0.0),
        record_point(2, 0.001, 80.0),
        record_point(3, 2.0, 80.1),
    ]);

    let steps = session.steps(None).unwrap();

    let types: Vec<_> = steps
        .iter()
        .map(|step| json!(step)["type"].take())
        .collect();
    let verified: Vec<_> = steps
        .iter()
        .map(|step| step.verification.is_some())
        .collect();
    assert_eq!(
        types,
        ["moveToPoint", "hoist", "grip", "hoist", "moveToPoint"]
    );
    assert_eq!(verified, [false, false, true, true, true]);
}
