use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::entity::testing::*;

fn steps(inputs: Vec<Value>) -> Vec<Step> {
    let mut faults = Faults::default();
    let steps = read_steps(inputs, &mut faults);
    faults.or(steps).unwrap()
}

fn wait(seconds: u32) -> Value {
    json!({"type": "wait", "payload": {"seconds": seconds}})
}

fn call(n: u128, version: u32) -> Value {
    json!({"type": "missionRef", "payload": {"missionId": id::<MissionId>(n), "version": version}})
}

fn draft(n: u128, inputs: Vec<Value>) -> Mission {
    let details = Details {
        name: format!("M{n}"),
        description: None,
        metadata: None,
    };
    given(
        Event::MissionCreated {
            mission_id: id(n),
            details,
            version_id: id(n),
            steps: steps(inputs).into(),
            taught_in: None,
        },
        [],
    )
}

fn publish(library: &mut Library, mut mission: Mission) -> Result<(), Refusal> {
    library.missions.insert(mission.mission_id, mission.clone());
    let mut faults = Faults::default();
    let (steps, plan) = library.review(&mission, mission.require_draft()?, &mut faults);
    let derived = faults.or(plan)?.unwrap().derived();
    when(
        &mut mission,
        Command::Publish {
            steps,
            derived,
            taught_on: None,
        },
    )
    .unwrap();
    library.missions.insert(mission.mission_id, mission);
    Ok(())
}

fn redraft(library: &Library, n: u128, inputs: Vec<Value>) -> Mission {
    let mut mission = library.missions[&id(n)].clone();
    when(
        &mut mission,
        Command::SetDraft {
            id: id(99),
            steps: steps(inputs),
        },
    )
    .unwrap();
    mission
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
    assert_eq!(steps(modern), steps(classic));
}

#[test]
fn every_fault_is_reported_with_its_pointer() {
    let mut faults = Faults::default();
    read_steps(
        vec![
            json!({"type": "fly", "payload": {}}),
            json!({"type": "wait", "payload": {"seconds": -1, "colour": 1, "size": 2}}),
            json!({"type": "rotate", "payload": {"targetMm": 3}}),
            json!({"type": "wait"}),
        ],
        &mut faults,
    );
    let pointers: Vec<_> = faults
        .into_list()
        .into_iter()
        .map(|fault| fault.pointer)
        .collect();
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
    let second = redraft(&library, 1, vec![call(2, 1)]);
    let refusal = publish(&mut library, second).unwrap_err();
    assert_eq!(refusal.code, "mission_cycle");
    assert!(
        refusal.detail.ends_with("M1 v2 -> M2 v1 -> M1 v1"),
        "{}",
        refusal.detail
    );
}

#[test]
fn eight_levels_that_each_call_the_next_a_hundred_times_are_counted_not_built() {
    let mut library = Library::default();
    for n in 1..=7 {
        let mut mission = draft(
            n,
            if n == 1 {
                vec![wait(1)]
            } else {
                vec![call(n - 1, 1); 100]
            },
        );
        let steps = mission.newest().steps.clone();
        when(
            &mut mission,
            Command::Publish {
                steps,
                derived: Derived::default(),
                taught_on: None,
            },
        )
        .unwrap();
        library.missions.insert(id(n), mission);
    }
    let refusal = publish(&mut library, draft(8, vec![call(7, 1); 100])).unwrap_err();
    assert_eq!(
        (refusal.code, refusal.faults[0].value),
        ("mission_too_large", Some(1e14))
    );
}

#[test]
fn a_ninth_level_is_too_deep() {
    let mut library = Library::default();
    publish(&mut library, draft(1, vec![wait(1)])).unwrap();
    (2..=8).for_each(|n| publish(&mut library, draft(n, vec![call(n - 1, 1)])).unwrap());
    assert_eq!(
        publish(&mut library, draft(9, vec![call(8, 1)]))
            .unwrap_err()
            .code,
        "mission_too_deep"
    );
}

#[test]
fn an_archived_mission_serves_old_pins_and_takes_no_new_ones() {
    let mut library = Library::default();
    publish(&mut library, draft(1, vec![wait(1)])).unwrap();
    publish(&mut library, draft(2, vec![call(1, 1)])).unwrap();
    when(library.missions.get_mut(&id(1)).unwrap(), Command::Archive).unwrap();
    assert_eq!(
        publish(&mut library, draft(3, vec![call(1, 1)]))
            .unwrap_err()
            .code,
        "mission_archived"
    );
    let kept = redraft(&library, 2, vec![call(1, 1), wait(2)]);
    assert_eq!(publish(&mut library, kept), Ok(()));
}

#[test]
fn a_diff_moves_only_the_step_that_moved() {
    let version = |ids: &[(&str, u32)]| {
        let inputs = ids.iter().map(
            |(id, seconds)| json!({"stepId": id, "type": "wait", "payload": {"seconds": seconds}}),
        );
        draft(1, inputs.collect()).newest().clone()
    };
    let changes = diff(
        &version(&[("a", 1), ("b", 1), ("c", 1), ("d", 1)]),
        &version(&[("b", 1), ("c", 2), ("a", 1), ("e", 1)]),
    )
    .changes;
    let changes: Vec<_> = changes
        .iter()
        .map(|change| format!("{} {}", change.change, change.step_id))
        .collect();
    assert_eq!(changes, ["REMOVED d", "CHANGED c", "MOVED a", "ADDED e"]);
}

fn naive(library: &Library, steps: &[Step]) -> Vec<Action> {
    steps
        .iter()
        .flat_map(|step| match step.pin() {
            Some(pin) => naive(
                library,
                &library.missions[&pin.mission_id].versions[&pin.version].steps,
            ),
            None => vec![step.action.clone()],
        })
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn random_commands_keep_the_invariants(
        moves in prop::collection::vec((0..4u128, 0..9u8, prop::collection::vec((0..8u128, 1..3u32), 1..4)), 1..80),
    ) {
        let mut library = Library { missions: (0..4).map(|n| (id(n), draft(n, vec![wait(1)]))).collect(), ..Library::default() };
        let mut released = BTreeMap::new();
        for (n, action, picks) in moves {
            let mission = library.missions.get_mut(&id(n)).unwrap();
            let inputs = picks.iter().map(|&(other, version)| if other < 4 { call(other, version) } else { wait(version) }).collect();
            let command = match action {
                0 | 1 => Some(Command::SetDraft { id: id(9), steps: steps(inputs) }),
                2 => Some(Command::OpenDraft { id: id(9), from: Some(picks[0].1) }),
                3 => Some(Command::DiscardDraft),
                4 => Some(if picks[0].0 == 0 { Command::Archive } else { Command::Restore }),
                _ => None,
            };
            match (command, mission.clone()) {
                (Some(command), _) => drop(when(mission, command)),
                (None, mission) => drop(publish(&mut library, mission)),
            }
            let mission = &library.missions[&id(n)];
            let count = |status| mission.versions.values().filter(|version| version.status == status).count();
            prop_assert!(count(VersionStatus::Draft) <= 1);
            prop_assert_eq!(count(VersionStatus::Published), usize::from(mission.published().is_some()));
            for version in mission.versions.values().filter(|version| version.is_released()) {
                released.entry(Pin { mission_id: id(n), version: version.version }).or_insert(version.steps.clone());
            }
        }
        for (pin, first_steps) in released {
            let (mission, version) = library.released(pin).unwrap();
            prop_assert_eq!(&version.steps, &first_steps);
            let plan = library.expand(mission, pin.version, &version.steps).unwrap();
            prop_assert_eq!(plan.steps.iter().map(|flat| flat.step.action.clone()).collect::<Vec<_>>(), naive(&library, &version.steps));

            let file: Bundle = serde_json::from_str(&json!(library.bundle(mission, version)).to_string()).unwrap();
            let mut site = Library::default();
            for (mission_id, details, version) in file.unpack(&Library::default(), STAMP, Faults::default()).unwrap() {
                match site.missions.get_mut(&mission_id) {
                    Some(known) => drop(when(known, Command::Import(version)).unwrap()),
                    None => drop(site.missions.insert(mission_id, given(Event::MissionImported { mission_id, details, version }, []))),
                }
            }
            let (mission, version) = site.released(pin).unwrap();
            prop_assert_eq!(site.expand(mission, pin.version, &version.steps).unwrap(), plan);
        }
    }
}
