//! Damaged maps, mission bundles and log exports.

use std::fs;

use super::damage::{Damage, kept};
use crate::harness::*;

const CASES_PER_MAP: u64 = 40;
const BUNDLE_CASES: u64 = 300;
const EXPORT_CASES: u64 = 25;

const PUBLIC_MAPS: [&str; 5] = [
    "lif/example-07.lif.json",
    "lif/example-10.lif.json",
    "lif/example-14.lif.json",
    "opentcs/Demo-01.xml",
    "rmf/office.building.yaml",
];
const GRID: &str = "type octile\nheight 3\nwidth 4\nmap\n....\n.@T.\n....\n";
const BUILDING_WITH_A_LIFT: &str = "
name: House
levels:
  L1:
    elevation: 0
    vertices: [[0, 0, 0, Dock, {is_charger: [4, true]}], [100, 0, 0, ''], [200, 0, 0, ''], [50, -20, 0, ''], [50, 20, 0, '']]
    lanes: [[0, 1, {bidirectional: [4, true], speed_limit: [3, 0.5]}], [1, 2, {bidirectional: [4, true]}]]
    doors: [[3, 4, {name: [1, Gate]}]]
    measurements: [[0, 1, {distance: [3, 5]}]]
    fiducials: [[0, 0, A], [100, 100, B]]
  L2:
    elevation: 4
    vertices: [[10, 10, 0, Office], [210, 10, 0, '']]
    lanes: [[0, 1, {bidirectional: [4, true]}]]
    fiducials: [[10, 10, A], [110, 110, B]]
lifts:
  Lift:
    reference_floor_name: L1
    x: 200
    y: 0
    yaw: 0
    width: 2
    depth: 2
    level_doors: {L1: [Door], L2: [Door]}
";

/// Gives the answer's body if the request has succeeded. A refusal has to name its cause.
fn taken_or_refused(answer: Answer, case: &[u8]) -> Option<Value> {
    if answer.status < 300 {
        return Some(answer.body);
    }
    let has_cause = answer.body["detail"]
        .as_str()
        .is_some_and(|cause| !cause.is_empty());
    assert!(
        answer.status < 500 && has_cause,
        "{answer:?}; {}",
        kept(case)
    );
    None
}

async fn import(api: &Api, path: &str, file: &[u8]) -> Option<Value> {
    let request = api.request("POST", path).body(file.to_vec());
    taken_or_refused(Api::send(request).await, file)
}

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn a_damaged_map_is_refused_or_else_can_be_published_and_exported() {
    let node = Node::start().await;
    let mut damage = Damage::seeded();
    let mut sound_files = PUBLIC_MAPS.map(public_map).to_vec();
    sound_files.extend([GRID.into(), BUILDING_WITH_A_LIFT.into()]);

    for sound in sound_files {
        assert!(use_as_map(&node, sound.as_bytes()).await, "{sound}");
        for case in damage.copies_of(sound.as_bytes(), CASES_PER_MAP) {
            use_as_map(&node, &case).await;
        }
    }

    node.cli_ok(&["log", "verify"]).await;
}

/// Says whether it was imported.
async fn use_as_map(api: &Api, file: &[u8]) -> bool {
    let new_map = || format!("/maps/import?name={}", uuid::Uuid::now_v7());
    let Some(map) = import(api, &new_map(), file).await else {
        return false;
    };

    let path = format!("/maps/{}", id_of(&map, "mapVersionId"));
    let publishing = api.try_post(&format!("{path}/publish"), Value::Null).await;
    taken_or_refused(publishing, file);
    let export = api.try_get(&format!("{path}/export")).await;
    assert_eq!(export.status, 200, "{export:?}; {}", kept(file));
    true
}

#[tokio::test]
async fn a_damaged_bundle_is_refused_or_else_can_be_read_and_exported_again() {
    let node = Node::start().await;
    let inner_steps = json!([
        {"type": "moveToPoint", "payload": {"x": 1.5, "y": 2, "headingRad": 0.5}},
        {"type": "hoist", "payload": {"targetMm": 300}},
    ]);
    let inner = node.mission("Inner", inner_steps).await;
    let call = json!({"type": "missionRef", "payload": {"missionId": inner, "version": 1}});
    let outer = node.mission("Outer", json!([call, wait_step(1.0)])).await;
    let bundle = node.get(&format!("/missions/{outer}/export")).await;

    let mut imported = 0;
    for case in Damage::seeded().copies_of(bundle.to_string().as_bytes(), BUNDLE_CASES) {
        let case = with_new_ids_and_names(&case, &bundle);
        let Some(outcome) = import(&node, "/missions/import", &case).await else {
            continue;
        };
        imported += 1;
        for version in outcome["created"].as_array().unwrap() {
            let export = format!("/missions/{}/export", id_of(version, "missionId"));
            let answer = node.try_get(&export).await;
            assert_eq!(answer.status, 200, "{answer:?}; {}", kept(&case));
        }
    }

    assert!(imported > 0);
    node.cli_ok(&["projections", "check"]).await;
}

/// Otherwise every case would only clash with the missions that are there.
fn with_new_ids_and_names(case: &[u8], bundle: &Value) -> Vec<u8> {
    let Ok(mut text) = String::from_utf8(case.to_vec()) else {
        return case.to_vec();
    };
    let sound = bundle.to_string();
    let ids = sound
        .split('"')
        .filter(|word| word.parse::<uuid::Uuid>().is_ok());
    for old in ids.chain(["Inner", "Outer"]) {
        text = text.replace(old, &uuid::Uuid::now_v7().to_string());
    }
    text.into_bytes()
}

#[tokio::test]
async fn a_damaged_export_is_refused_or_else_holds_the_same_history() {
    let node = Node::start().await;
    let robot = node.simulate("sim", 1, &[]).await;
    let mission = node.mission("Pause", json!([wait_step(0.1)])).await;
    node.ended(&node.run(&mission, "sim-001").await).await;
    drop(robot);
    let file = node.folder.path().join("log.jsonl");
    let path = file.to_str().unwrap();
    node.cli_ok(&["log", "export", path]).await;
    let export = fs::read(&file).unwrap();

    let original_url = node.spare_database().await;
    node.cli_ok(&["log", "import", path, "--database-url", &original_url])
        .await;
    let original = node
        .cli_ok(&["log", "verify", "--database-url", &original_url])
        .await;

    let mut empty_url = node.spare_database().await;
    for case in Damage::seeded().copies_of(&export, EXPORT_CASES) {
        fs::write(&file, &case).unwrap();
        let (code, printed) = node
            .cli(&["log", "import", path, "--database-url", &empty_url])
            .await;
        if code == 0 {
            let copy = node
                .cli_ok(&["log", "verify", "--database-url", &empty_url])
                .await;
            assert_eq!(copy, original, "{}", kept(&case));
            empty_url = node.spare_database().await;
        } else {
            let has_left_something = printed.contains("already has a history");
            assert!(
                code == 1 && !has_left_something,
                "{printed}; {}",
                kept(&case)
            );
        }
    }
}
