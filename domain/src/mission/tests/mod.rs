//! The rules of missions, as given, when, then. Missions are known by number: mission 1 is "M1".

mod parameters;
mod random_commands;

use serde_json::{Value, json};

use super::*;
use crate::{
    Faults,
    entity::testing::{given, id, when},
};

fn valid_steps(inputs: Vec<Value>) -> Vec<WrittenStep> {
    let mut faults = Faults::default();
    let steps = read_steps(inputs, &mut faults);
    faults.into_result(steps).unwrap()
}

pub(crate) fn wait(seconds: u32) -> Value {
    json!({"type": "wait", "payload": {"seconds": seconds}})
}

pub(crate) fn call(mission_number: u128, version: u32) -> Value {
    let mission_id: MissionId = id(mission_number);
    json!({"type": "missionRef", "payload": {"missionId": mission_id, "version": version}})
}

/// A new mission, whose only version is a draft with these steps.
pub(crate) fn draft(mission_number: u128, inputs: Vec<Value>) -> Mission {
    draft_taking(mission_number, json!([]), inputs)
}

pub(crate) fn draft_taking(mission_number: u128, parameters: Value, inputs: Vec<Value>) -> Mission {
    let details = Details {
        name: format!("M{mission_number}"),
        description: None,
        metadata: None,
    };
    let created = Event::MissionCreated {
        mission_id: id(mission_number),
        details,
        version_id: id(mission_number),
        parameters: serde_json::from_value(parameters).unwrap(),
        steps: valid_steps(inputs).into(),
        taught_in: None,
    };
    given(created, [])
}

/// A mission of the library, with a new draft of these steps.
fn redraft(library: &Library, mission_number: u128, inputs: Vec<Value>) -> Mission {
    let mut mission = library.missions[&id(mission_number)].clone();
    let set_draft = Command::SetDraft {
        id: id(99),
        parameters: None,
        steps: valid_steps(inputs),
    };
    when(&mut mission, set_draft).unwrap();
    mission
}

/// Puts the mission into the library, and publishes its draft if that passes the review.
pub(crate) fn publish(library: &mut Library, mut mission: Mission) -> Result<(), Refusal> {
    library.missions.insert(mission.mission_id, mission.clone());

    let mut faults = Faults::default();
    let Review { frozen, program } =
        library.review(&mission, mission.require_draft()?, &mut faults);
    faults.require_none()?;

    let program = program.unwrap();
    let command = Command::Publish {
        steps: frozen.steps,
        derived: program.derived(),
        warnings: program.contradictions(),
        taught_on: None,
    };
    when(&mut mission, command).unwrap();
    library.missions.insert(mission.mission_id, mission);
    Ok(())
}

fn publish_without_review(library: &mut Library, mut mission: Mission) {
    let command = Command::Publish {
        steps: mission.newest().steps.clone(),
        derived: Derived::default(),
        warnings: Vec::new(),
        taught_on: None,
    };
    when(&mut mission, command).unwrap();
    library.missions.insert(mission.mission_id, mission);
}

/// A version with a wait for each pair of a step id and seconds.
fn version_of_waits(waits: &[(&str, u32)]) -> Version {
    let mut inputs = Vec::new();
    for (step_id, seconds) in waits {
        inputs.push(json!({"stepId": step_id, "type": "wait", "payload": {"seconds": seconds}}));
    }
    draft(1, inputs).newest().clone()
}

#[test]
fn both_spellings_read_as_the_same_step() {
    let modern = vec![
        json!({"type": "hoist", "payload": {"targetMm": 5}}),
        json!({"type": "moveToPoint", "payload": {"x": 1, "y": 2}}),
        call(1, 1),
    ];
    let classic = vec![
        json!({"type": "ACTUATE", "payload": {"axis": "Hoist", "targetMm": 5}}),
        json!({"type": "NAVIGATE", "payload": {"x": 1, "y": 2}}),
        json!({"type": "CALL_MISSION", "payload": call(1, 1)["payload"]}),
    ];

    assert_eq!(valid_steps(modern), valid_steps(classic));
}

#[test]
fn every_fault_is_reported_with_its_pointer() {
    let inputs = vec![
        json!({"type": "fly", "payload": {}}),
        json!({"type": "wait", "payload": {"seconds": -1, "colour": 1, "size": 2}}),
        json!({"type": "rotate", "payload": {"targetMm": 3}}),
        json!({"type": "wait"}),
    ];

    let mut faults = Faults::default();
    read_steps(inputs, &mut faults);

    let faults = faults.into_list();
    let pointers: Vec<_> = faults.iter().map(|fault| &fault.pointer).collect();
    assert_eq!(
        pointers,
        [
            "/steps/0/type",
            "/steps/1/payload/colour",
            "/steps/1/payload/size",
            "/steps/1/payload/seconds",
            "/steps/2/payload/targetDeg",
            "/steps/3/payload"
        ]
    );
}

#[test]
fn a_mission_may_not_reach_an_older_version_of_itself() {
    let mut library = Library::default();
    publish(&mut library, draft(1, vec![wait(1)])).unwrap();
    publish(&mut library, draft(2, vec![call(1, 1)])).unwrap();
    let cyclic = redraft(&library, 1, vec![call(2, 1)]);

    let Refusal { code, detail, .. } = publish(&mut library, cyclic).unwrap_err();

    assert_eq!(code, "mission_cycle");
    assert!(detail.ends_with("M1 v2 -> M2 v1 -> M1 v1"), "{detail}");
}

#[test]
fn eight_levels_that_each_call_the_next_a_hundred_times_are_counted_not_built() {
    let mut library = Library::default();
    publish_without_review(&mut library, draft(1, vec![wait(1)]));
    for level in 2..=7 {
        publish_without_review(&mut library, draft(level, vec![call(level - 1, 1); 100]));
    }

    let refusal = publish(&mut library, draft(8, vec![call(7, 1); 100])).unwrap_err();

    assert_eq!(refusal.code, "mission_too_large");
    assert_eq!(refusal.faults[0].value, Some(1e14));
}

#[test]
fn a_ninth_level_is_too_deep() {
    let mut library = Library::default();
    publish(&mut library, draft(1, vec![wait(1)])).unwrap();
    for level in 2..=8 {
        publish(&mut library, draft(level, vec![call(level - 1, 1)])).unwrap();
    }

    let refusal = publish(&mut library, draft(9, vec![call(8, 1)])).unwrap_err();

    assert_eq!(refusal.code, "mission_too_deep");
}

#[test]
fn an_archived_mission_serves_old_pins_and_takes_no_new_ones() {
    let mut library = Library::default();
    publish(&mut library, draft(1, vec![wait(1)])).unwrap();
    publish(&mut library, draft(2, vec![call(1, 1)])).unwrap();
    when(library.missions.get_mut(&id(1)).unwrap(), Command::Archive).unwrap();
    let new_caller = draft(3, vec![call(1, 1)]);
    let old_caller = redraft(&library, 2, vec![call(1, 1), wait(2)]);

    let with_new_pin = publish(&mut library, new_caller);
    let with_old_pin = publish(&mut library, old_caller);

    assert_eq!(with_new_pin.unwrap_err().code, "mission_archived");
    assert_eq!(with_old_pin, Ok(()));
}

#[test]
fn a_diff_moves_only_the_step_that_moved() {
    let before = version_of_waits(&[("a", 1), ("b", 1), ("c", 1), ("d", 1)]);
    let after = version_of_waits(&[("b", 1), ("c", 2), ("a", 1), ("e", 1)]);

    let changes = diff(&before, &after).changes;

    let changes: Vec<_> = changes
        .iter()
        .map(|change| format!("{} {}", change.change, change.step_id))
        .collect();
    assert_eq!(changes, ["REMOVED d", "CHANGED c", "MOVED a", "ADDED e"]);
}
