//! One taught pick at many shelves: parameters, stations, teaching a point again, and transports.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::harness::*;

const SHELF_COUNT: usize = 20;
/// How far the taught pick drives in under its shelf.
const REACH_METERS: f64 = 0.3;

struct Shelf {
    name: String,
    x: f64,
    y: f64,
    heading_rad: f64,
    height_mm: f64,
}

/// No two have the same heading or height. They stand beside an aisle along the x axis.
fn shelf(number: usize) -> Shelf {
    let side = if number.is_multiple_of(2) { 1.0 } else { -1.0 };
    Shelf {
        name: format!("Shelf {number}"),
        x: (number / 2) as f64 + 0.1,
        y: 0.2 * side,
        heading_rad: FRAC_PI_2 * side + 0.03 * number as f64,
        height_mm: 40.0 + 8.0 * number as f64,
    }
}

/// An active map with the shelves, and a dock at the far end of the aisle.
async fn aisle(node: &Node) -> Site {
    let mut file: Value = grid(&[".........D"], 1.0).parse().unwrap();
    let stations = file["layouts"][0]["stations"].as_array_mut().unwrap();
    for shelf in (0..SHELF_COUNT).map(shelf) {
        stations.push(json!({
            "stationId": shelf.name,
            "interactionNodeIds": [format!("{},0", shelf.x.floor())],
            "stationPosition": {"x": shelf.x, "y": shelf.y, "theta": shelf.heading_rad},
            "retrace": {"metadata": {"heightMm": shelf.height_mm}},
        }));
    }
    let site = Site::import(node, file.to_string()).await;
    site.activate(node).await;
    site
}

async fn drive_by_hand(node: &Node, session: &str, x: f64, y: f64, heading_rad: f64) {
    let control = json!({"action": "goToPose", "x": x, "y": y, "headingRad": heading_rad});
    node.post(&format!("{session}/control"), control).await;
    node.until_that("/robots/sim-001/state", |state| {
        is_at(&state["pose"], x, y, heading_rad, 0.005) && state["motionState"] == "STOPPED"
    })
    .await;
}

fn is_at(pose: &Value, x: f64, y: f64, heading_rad: f64, tolerance: f64) -> bool {
    let error = |field: &str, wanted: f64| {
        pose[field]
            .as_f64()
            .map_or(f64::MAX, |value| value - wanted)
    };
    let turn_rad = (error("headingRad", heading_rad) + PI).rem_euclid(2.0 * PI) - PI;
    error("x", x).hypot(error("y", y)) < tolerance && turn_rad.abs() < tolerance
}

fn inside(shelf: &Shelf) -> (f64, f64) {
    let (sin, cos) = shelf.heading_rad.sin_cos();
    (shelf.x + REACH_METERS * cos, shelf.y + REACH_METERS * sin)
}

/// Teaches the pick at the first shelf, and publishes it with the height of its station.
async fn teach_pick(node: &Node) -> String {
    let first = shelf(0);
    let session = node.recording("sim-001").await;
    let points = format!("{session}/points");

    drive_by_hand(node, &session, first.x, first.y, first.heading_rad).await;
    node.post(&points, json!({"label": "in front"})).await;
    let (x, y) = inside(&first);
    drive_by_hand(node, &session, x, y, first.heading_rad).await;
    node.post(&points, json!({"label": "inside"})).await;

    let options = json!({"missionName": "Pick", "relativeTo": "shelf 0"});
    let mission = node.post(&format!("{session}/save-mission"), options).await;
    assert_has(
        &mission,
        json!({"parameters": [{"name": "station", "type": "POINT"}]}),
    );
    assert_eq!(mission["steps"][0]["name"], "in front");

    let height = json!({"param": "station.heightMm"});
    let mut steps = mission["steps"].as_array().unwrap().clone();
    for step in &mut steps {
        if step["type"] == "hoist" {
            step["payload"]["targetMm"] = height.clone();
        }
    }
    let id = id_of(&mission, "missionId");
    let dry_run =
        json!({"robotId": "sim-001", "steps": steps, "arguments": {"station": "Shelf 5"}});
    let half_edited = node.post(&format!("/missions/{id}/dry-run"), dry_run).await;
    assert_has(
        &half_edited["faults"][0],
        json!({"code": "verification_contradicted"}),
    );

    for step in &mut steps {
        if step["verification"].is_object() {
            step["verification"]["expected"]["hoistMm"] = height.clone();
        }
    }
    node.put(&format!("/missions/{id}/draft"), json!({"steps": steps}))
        .await;
    let published = node
        .post(&format!("/missions/{id}/publish"), Value::Null)
        .await;
    assert_eq!(published["warnings"], json!([]));
    id
}

async fn queue_pick(node: &Node, mission: &str, shelf: &Shelf) -> String {
    let request = json!({"missionId": mission, "arguments": {"station": shelf.name}});
    let execution = node.post("/executions", request).await;
    format!("/executions/{}", id_of(&execution, "executionId"))
}

/// Goes by where the robot says that it is, and not by the mission's own verification.
async fn assert_picked(node: &Node, execution: &str, shelf: &Shelf) {
    assert_has(
        &node.ended(execution).await,
        json!({"status": "DONE", "version": 1}),
    );
    let (x, y) = inside(shelf);
    node.until_that("/robots/sim-001/state", |state| {
        let hoist_mm = state["actuators"]["hoistPosition"]
            .as_f64()
            .unwrap_or(f64::MAX);
        is_at(&state["pose"], x, y, shelf.heading_rad, 0.05)
            && (hoist_mm - shelf.height_mm).abs() < 5.0
    })
    .await;
}

#[tokio::test]
async fn one_taught_pick_serves_twenty_shelves_and_follows_one_that_moves() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    let _robot = node.simulate("sim", 1, &["--speed=6"]).await;
    site.admit(&node, "sim-001").await;
    let mission = teach_pick(&node).await;

    for shelf in (0..SHELF_COUNT).map(shelf) {
        let execution = queue_pick(&node, &mission, &shelf).await;
        assert_picked(&node, &execution, &shelf).await;
    }

    // The run is queued before the shelf is taught again, and still goes to the new place.
    let moved = Shelf {
        x: 8.2,
        y: 0.3,
        heading_rad: 1.0,
        ..shelf(19)
    };
    let session = node.recording("sim-001").await;
    let execution = queue_pick(&node, &mission, &moved).await;
    drive_by_hand(&node, &session, moved.x, moved.y, moved.heading_rad).await;
    let path = format!(
        "/maps/{}/points/{}",
        site.id,
        site.named[&moved.name].as_str().unwrap()
    );
    let point = node
        .post(&format!("{path}/reteach"), json!({"robotId": "sim-001"}))
        .await;
    assert_eq!(point["attachedNodeId"], site.named["8,0"]);
    let new_map = node
        .get(&format!("/maps/{}", id_of(&point, "mapVersionId")))
        .await;
    assert_has(&new_map, json!({"version": 2, "isActive": true}));

    node.post(&format!("{session}/stop"), Value::Null).await;
    assert_picked(&node, &execution, &moved).await;
    assert_eq!(node.items("/alerts").await, [Value::Null; 0]);
}

/// Publishes and activates a copy of the map in which one point has these fields changed.
async fn try_to_change_point(node: &Node, site: &Site, name: &str, fields: Value) -> Answer {
    let copy = node
        .post(&format!("/maps/{}/clone", site.id), json!({}))
        .await;
    let map = format!("/maps/{}", id_of(&copy, "mapVersionId"));
    let path = format!("{map}/points/{}", site.named[name].as_str().unwrap());
    let mut point = node.get(&path).await;
    for (field, value) in fields.as_object().unwrap() {
        point[field] = value.clone();
    }
    node.put(&path, point).await;

    let published = node.try_post(&format!("{map}/publish"), Value::Null).await;
    if published.status != 200 {
        return published;
    }
    node.try_post(&format!("{map}/activate"), Value::Null).await
}

/// It goes to its station, and lifts to that station's height.
async fn written_pick(node: &Node) -> String {
    let request = json!({
        "name": "Pick",
        "parameters": [{"name": "station", "type": "POINT"}],
        "steps": [
            {"stepId": "in", "type": "moveToPoint", "payload": {"point": {"param": "station"}, "offset": {"x": REACH_METERS}}},
            {"stepId": "up", "type": "hoist", "payload": {"targetMm": {"param": "station.heightMm"}}},
        ],
    });
    let id = id_of(&node.post("/missions", request).await, "missionId");
    node.post(&format!("/missions/{id}/publish"), Value::Null)
        .await;
    id
}

#[tokio::test]
async fn a_transport_runs_the_mission_of_its_station_in_both_dialects() {
    for dialect in ["v1", "classic"] {
        let node = Node::start().await;
        let site = aisle(&node).await;
        let _robot = node
            .simulate("sim", 1, &["--speed=6", "--dialect", dialect])
            .await;
        site.admit(&node, "sim-001").await;
        let mission = written_pick(&node).await;
        let pick = json!({"pickMission": {"missionId": mission, "version": 1}});

        // The dock has no height.
        let at_the_dock = try_to_change_point(&node, &site, "D", pick.clone()).await;
        at_the_dock.refused(422, "missing_argument");
        let map = try_to_change_point(&node, &site, "Shelf 14", pick)
            .await
            .ok();

        let task = site
            .task(&node, None, "PICK_DROP", &["Shelf 14", "D"])
            .await;
        assert_has(&node.ended(&task).await, json!({"status": "COMPLETED"}));
        let at_the_shelfs_height = json!({"actuators": {"hoistPosition": shelf(14).height_mm}});
        node.until("/robots/sim-001/state", at_the_shelfs_height)
            .await;

        let point_id = site.named["Shelf 14"].as_str().unwrap();
        let used_by = format!(
            "/maps/{}/points/{point_id}/used-by",
            id_of(&map, "mapVersionId")
        );
        assert_has(
            &json!(node.items(&used_by).await),
            json!([{"name": "Pick", "isPickMission": true}]),
        );
    }
}

#[tokio::test]
async fn a_bad_argument_is_refused_and_a_changed_height_fails_a_queued_run() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    let _robot = node.simulate("sim", 1, &[]).await;
    site.admit(&node, "sim-001").await;
    let mission = written_pick(&node).await;
    let run_at = async |station: Value| {
        let request =
            json!({"missionId": mission, "robotId": "sim-001", "arguments": {"station": station}});
        node.try_post("/executions", request).await
    };

    let session = node.recording("sim-001").await;
    let queued = queue_pick(&node, &mission, &shelf(3)).await;
    let too_high = json!({"metadata": {"heightMm": 4000}});
    try_to_change_point(&node, &site, "Shelf 3", too_high)
        .await
        .ok();

    run_at(json!("Shelf 99"))
        .await
        .refused(422, "point_not_found");
    run_at(json!(3)).await.refused(422, "wrong_type");
    run_at(json!("D")).await.refused(422, "missing_argument");
    let problem = run_at(json!("Shelf 3"))
        .await
        .refused(422, "limit_exceeded");
    let fault = json!({"pointer": "/arguments/station", "limit": 1000, "path": [{"stepId": "up"}]});
    assert_has(&problem["errors"][0], fault);

    node.post(&format!("{session}/stop"), Value::Null).await;
    assert_has(
        &node.ended(&queued).await,
        json!({"errorCode": "map_changed", "startedAt": null}),
    );
}

#[tokio::test]
async fn a_dry_run_on_a_map_follows_its_routes() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["..", "T.", "A."], 2.0)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;
    let steps = json!([{"type": "moveToPoint", "payload": {"point": "A"}}]);
    let mission = node.mission("Round the corner", steps).await;
    node.until("/robots/r1", json!({"x": 0, "mapVersionId": site.id}))
        .await;

    let dry_run = node
        .post(
            &format!("/missions/{mission}/dry-run"),
            json!({"robotId": "r1"}),
        )
        .await;

    // 8 m at 1.5 m/s, three times a second to speed up and brake, and two quarter turns.
    assert_has(
        &dry_run,
        json!({"ok": true, "warnings": [], "totalSeconds": 10.333}),
    );
    let used_by = format!(
        "/maps/{}/points/{}/used-by",
        site.id,
        site.named["A"].as_str().unwrap()
    );
    assert_has(
        &json!(node.items(&used_by).await),
        json!([{"missionId": mission, "namesIt": true}]),
    );
}
