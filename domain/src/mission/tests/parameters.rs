//! Parameters and control flow: what publishing checks, and what a run is bound to.

use super::*;
use crate::{Fault, entity::testing::STAMP, program::Program};

fn param(name: &str) -> Value {
    json!({"param": name})
}

fn hoist(target_mm: Value) -> Value {
    json!({"type": "hoist", "payload": {"targetMm": target_mm}})
}

fn call_with(mission_number: u128, arguments: Value) -> Value {
    let mut step = call(mission_number, 1);
    step["payload"]["arguments"] = arguments;
    step
}

fn repeat(times: Value, steps: Vec<Value>) -> Value {
    json!({"type": "repeat", "payload": {"times": times, "steps": steps}})
}

fn number(name: &str) -> Value {
    json!([{"name": name, "type": "NUMBER"}])
}

/// Mission 1 lifts to `mm`, which is at most 500. Mission 2 passes it its own `height`.
fn library_of_lifts() -> Library {
    let mut library = Library::default();
    let limited = json!([{"name": "mm", "type": "NUMBER", "min": 0, "max": 500}]);
    let inner = draft_taking(1, limited, vec![hoist(param("mm"))]);
    publish(&mut library, inner).unwrap();

    let passing = call_with(1, json!({"mm": param("height")}));
    publish(
        &mut library,
        draft_taking(2, number("height"), vec![passing]),
    )
    .unwrap();
    library
}

fn bind(library: &Library, mission_number: u128, arguments: Value) -> Result<Program, Refusal> {
    let mission = &library.missions[&id(mission_number)];
    let arguments = serde_json::from_value(arguments).unwrap();
    Program::of_version(library, mission, mission.newest(), &arguments, None)
}

fn codes_and_pointers(faults: &[Fault]) -> Vec<String> {
    let described = faults
        .iter()
        .map(|fault| format!("{} {}", fault.code, fault.pointer));
    described.collect()
}

#[test]
fn an_argument_reaches_the_step_of_a_nested_mission_as_a_plain_value() {
    let program = bind(&library_of_lifts(), 2, json!({"height": 120})).unwrap();

    let step = &program.as_one_plan().unwrap().steps[0].step;
    assert_eq!(json!(step)["payload"], json!({"targetMm": 120.0}));
}

#[test]
fn an_argument_out_of_a_nested_range_is_refused_with_its_name_and_its_path() {
    let refusal = bind(&library_of_lifts(), 2, json!({"height": 501})).unwrap_err();

    let fault = &refusal.faults[0];
    let names: Vec<&str> = fault.path.iter().map(|hop| hop.name.as_str()).collect();
    assert_eq!(
        codes_and_pointers(&refusal.faults),
        ["out_of_range /arguments/height"]
    );
    assert_eq!(fault.detail, "`mm` is 501, above the limit of 500");
    assert_eq!(names, ["M2", "M1"]);
}

#[test]
fn a_missing_an_unknown_and_a_mistyped_argument_are_each_named() {
    let library = library_of_lifts();

    let misspelled = bind(&library, 2, json!({"hight": 1})).unwrap_err();
    let mistyped = bind(&library, 2, json!({"height": "1"})).unwrap_err();

    assert_eq!(
        codes_and_pointers(&misspelled.faults),
        [
            "missing_argument /arguments/height",
            "unknown_parameter /arguments/hight"
        ]
    );
    assert_eq!(
        codes_and_pointers(&mistyped.faults),
        ["wrong_type /arguments/height"]
    );
}

#[test]
fn publishing_checks_names_types_and_ranges_in_every_step() {
    let mut library = library_of_lifts();
    let parameters = json!([
        {"name": "word", "type": "TEXT"},
        {"name": "tall", "type": "NUMBER", "min": 600},
    ]);
    let comparison = json!({"left": {"robot": "hasLoad"}, "op": "EQ", "right": 1});
    let steps = vec![
        repeat(json!(2), vec![hoist(param("nobody"))]),
        hoist(param("word")),
        hoist(param("word.heightMm")),
        call_with(1, json!({"mm": param("tall")})),
        call_with(1, json!({"mm": 900})),
        call(1, 1),
        json!({"type": "if", "payload": {"condition": comparison, "then": [wait(1)]}}),
    ];

    let refusal = publish(&mut library, draft_taking(3, parameters, steps)).unwrap_err();

    assert_eq!(
        codes_and_pointers(&refusal.faults),
        [
            "unknown_parameter /steps/0/payload/steps/0/payload/targetMm",
            "wrong_type /steps/1/payload/targetMm",
            "wrong_type /steps/2/payload/targetMm",
            "out_of_range /steps/3/payload/arguments/mm",
            "out_of_range /steps/4/payload/arguments/mm",
            "missing_argument /steps/5/payload/arguments/mm",
            "wrong_type /steps/6/payload/condition",
        ]
    );
}

#[test]
fn rounds_and_attempts_count_towards_the_size_without_being_built() {
    let mut library = Library::default();
    let many = json!(4_000_000_000_u32);
    let literal = draft(
        1,
        vec![repeat(
            many.clone(),
            vec![repeat(many.clone(), vec![wait(1)])],
        )],
    );
    let attempts = json!({"type": "try", "payload": {"attempts": 100, "steps": [repeat(json!(51), vec![wait(1)])]}});
    let nothing = repeat(json!(0), vec![wait(1)]);
    let open = draft_taking(
        3,
        number("times"),
        vec![repeat(param("times"), vec![nothing])],
    );

    let by_rounds = publish(&mut library, literal).unwrap_err();
    let by_attempts = publish(&mut library, draft(2, vec![attempts])).unwrap_err();
    publish(&mut library, open).unwrap();
    let by_argument = bind(&library, 3, json!({"times": many})).unwrap_err();

    assert_eq!(by_rounds.code, "mission_too_large");
    assert_eq!(by_attempts.faults[0].value, Some(5100.0));
    assert_eq!(by_argument.faults[0].value, Some(4e9));
}

#[test]
fn a_step_that_holds_steps_is_a_level_of_nesting() {
    let mut library = Library::default();
    let within_repeats =
        |step, count| (0..count).fold(step, |inner, _| repeat(json!(1), vec![inner]));
    publish(&mut library, draft(1, vec![within_repeats(wait(1), 4)])).unwrap();

    let eight_levels = publish(&mut library, draft(2, vec![within_repeats(call(1, 1), 2)]));
    let nine_levels = publish(&mut library, draft(3, vec![within_repeats(call(1, 1), 3)]));

    assert_eq!(eight_levels, Ok(()));
    assert_eq!(nine_levels.unwrap_err().code, "mission_too_deep");
}

#[test]
fn publishing_warns_of_a_verification_that_an_edit_has_left_behind() {
    let mut library = Library::default();
    let mut edited = hoist(json!(250));
    edited["verification"] = json!({"expected": {"hoistMm": 200, "gripMm": 10}});
    let mut open = hoist(param("mm"));
    open["verification"] = json!({"expected": {"hoistMm": 200}});

    publish(
        &mut library,
        draft_taking(1, number("mm"), vec![edited, open]),
    )
    .unwrap();

    let warnings = &library.missions[&id(1)].newest().warnings;
    assert_eq!(
        codes_and_pointers(warnings),
        ["verification_contradicted /steps/0/verification/expected/hoistMm"]
    );
}

#[test]
fn both_branches_need_their_capabilities_and_the_longer_gives_the_time() {
    let mut library = Library::default();
    let condition = json!({"left": param("n"), "op": "GT", "right": 0});
    let payload =
        json!({"condition": condition, "then": [wait(2)], "else": [hoist(json!(1)), wait(3)]});
    let steps = vec![repeat(
        json!(2),
        vec![json!({"type": "if", "payload": payload})],
    )];

    publish(&mut library, draft_taking(1, number("n"), steps)).unwrap();

    let derived = library.missions[&id(1)].newest().derived.unwrap();
    assert!(derived.required_capabilities.has_hoist);
    assert_eq!(derived.estimated_action_time_seconds, 6.0);
}

#[test]
fn a_diff_finds_the_changed_step_inside_another_and_the_changed_parameter() {
    let version = |parameter, seconds| {
        let steps = vec![repeat(json!(2), vec![wait(1), wait(seconds)])];
        draft_taking(1, number(parameter), steps).newest().clone()
    };

    let found = json!(diff(&version("a", 1), &version("b", 2)));

    assert_eq!(found["changes"].as_array().unwrap().len(), 1);
    assert_eq!(found["changes"][0]["stepId"], "step-3");
    assert_eq!(found["changes"][0]["parentStepId"], "step-1");
    assert_eq!(found["parameterChanges"][0]["change"], "REMOVED");
    assert_eq!(found["parameterChanges"][1]["change"], "ADDED");
}

#[test]
fn a_bundle_carries_parameters_and_calls_within_other_steps() {
    let mut library = library_of_lifts();
    let steps = vec![repeat(param("n"), vec![call_with(2, json!({"height": 5}))])];
    publish(&mut library, draft_taking(3, number("n"), steps)).unwrap();
    let mission = &library.missions[&id(3)];

    let file = json!(library.bundle(mission, mission.newest()));
    let bundle: Bundle = serde_json::from_value(file).unwrap();
    let unpacked = bundle
        .unpack(&Library::default(), STAMP, Faults::default())
        .unwrap();

    assert_eq!(unpacked.len(), 3);
    for (mission_id, _, imported) in unpacked {
        let original = library.missions[&mission_id].newest();
        assert_eq!(imported.steps, original.steps);
        assert_eq!(imported.parameters, original.parameters);
    }
}
