//! The whole life of a taught mission: recorded on one robot, checked, and run on another.

use crate::harness::*;

/// The state of the robot that is taught.
const TAUGHT_ROBOT_STATE: &str = "/robots/sim-001/state";

#[tokio::test]
async fn what_is_taught_on_one_robot_runs_on_another_that_is_able_to() {
    let node = Node::start().await;
    let without_hoist = json!({
        "robotId": "flat",
        "capabilities": {"hasGrip": true, "hasRotate": true, "hasTelescope": true},
    });
    let with_short_hoist = json!({"robotId": "short", "limits": {"hoist": {"maxMm": 200}}});
    let _robots = [
        node.simulate("sim", 2, &["--speed=3"]).await,
        node.run_robot(without_hoist).await,
        node.run_robot(with_short_hoist).await,
    ];

    let session = Session {
        node: &node,
        path: node.recording("sim-001").await,
    };
    jog_forward(&node, &session).await;
    drive_to_the_shelf(&node, &session).await;
    let shelf = session.post("points", json!({"label": "shelf"})).await;
    capture_a_lift(&node, &session).await;
    stop_and_resume_recording(&node, &session).await;
    let lift = save_as_mission(&node, &session).await;

    publish(&node, &lift).await;
    assert_refused_for_unable_robots(&node, &lift).await;
    run_on_another_robot(&node, &lift).await;

    let by_point = write_a_mission_to_a_taught_point(&node, &shelf).await;
    extend_in_a_new_session(&node, &by_point).await;
}

/// A teach session, with its routes below `path`.
struct Session<'a> {
    node: &'a Node,
    path: String,
}

impl Session<'_> {
    async fn post(&self, route: &str, body: Value) -> Value {
        let path = format!("{}/{route}", self.path);
        self.node.post(&path, body).await
    }
}

async fn jog_forward(node: &Node, session: &Session<'_>) {
    let jog = json!({"action": "jog", "axis": "move", "direction": 1, "speed": 0.5});
    session.post("control", jog).await;
    node.until_that(TAUGHT_ROBOT_STATE, |state| {
        state["pose"]["x"].as_f64() > Some(0.05)
    })
    .await;

    let too_long = json!({
        "action": "jog",
        "axis": "hoist",
        "direction": 1,
        "speed": 9,
        "durationMs": 501,
    });
    node.try_post(&format!("{}/control", session.path), too_long)
        .await
        .refused(422, "out_of_range");
}

async fn drive_to_the_shelf(node: &Node, session: &Session<'_>) {
    let drive = json!({"action": "goToPose", "x": 1, "y": 1, "headingRad": 1});
    session.post("control", drive).await;

    node.until_that(TAUGHT_ROBOT_STATE, |state| {
        let pose = &state["pose"];
        state["motionState"] == "STOPPED"
            && (pose["headingRad"].as_f64().unwrap() - 1.0).abs() < 0.01
            && pose["y"].as_f64() > Some(0.99)
    })
    .await;
}

/// A captured step holds the state in which the robot settled after a command.
async fn capture_a_lift(node: &Node, session: &Session<'_>) {
    node.post("/robots/sim-001/commands/grip", json!({"state": "open"}))
        .await;
    let lift = json!({"target": 300, "correlationId": "lift"});
    node.post("/robots/sim-001/commands/hoist", lift).await;

    let capture = json!({"stepName": "lifted", "commandCorrelationId": "lift", "settleMs": 1500});
    let captured = session.post("capture-step", capture).await;

    assert_has(
        &captured["capturedSteps"],
        json!([{
            "name": "lifted",
            "settledState": {"actuators": {"hoistPosition": 300, "gripPosition": 100}},
        }]),
    );
}

async fn stop_and_resume_recording(node: &Node, session: &Session<'_>) {
    for action in ["requestSnapshot", "stop"] {
        session.post("control", json!({"action": action})).await;
    }
    let stopped = session.post("stop", Value::Null).await;
    assert_eq!(stopped["status"], "STOPPED");

    // The samples that were recorded fill more than one page.
    let in_pages_of_seven = format!("{}/samples?limit=7", session.path);
    let samples = node.items(&in_pages_of_seven).await;
    assert!(samples.len() > 7);

    let resumed = session.post("start", Value::Null).await;
    assert_eq!(resumed["status"], "RECORDING");
}

/// Returns the mission's id.
async fn save_as_mission(node: &Node, session: &Session<'_>) -> String {
    let saved = session
        .post("save-mission", json!({"missionName": "Lift"}))
        .await;
    let mission = id_of(&saved, "missionId");
    assert_eq!(node.get(&session.path).await["status"], "SAVED");
    mission
}

/// Publishing for a named robot checks the mission against that robot's limits.
async fn publish(node: &Node, mission: &str) {
    let publish = format!("/missions/{mission}/publish");

    let problem = node
        .try_post(&publish, json!({"robotId": "short"}))
        .await
        .refused(422, "limit_exceeded");
    assert_has(
        &problem["errors"][0],
        json!({"pointer": "/steps/5/payload/targetMm", "value": 300, "limit": 200}),
    );

    node.post(&publish, Value::Null).await;
}

async fn assert_refused_for_unable_robots(node: &Node, mission: &str) {
    let without_hoist = json!({"missionId": mission, "robotId": "flat"});
    node.try_post("/executions", without_hoist)
        .await
        .refused(422, "capability_missing");

    let with_short_hoist = json!({"missionId": mission, "robotId": "short"});
    node.try_post("/executions", with_short_hoist)
        .await
        .refused(422, "limit_exceeded");
}

/// The other robot ends up as the taught one did.
async fn run_on_another_robot(node: &Node, mission: &str) {
    let execution = node.run(mission, "sim-002").await;
    assert_eq!(node.ended(&execution).await["status"], "DONE");

    let lifted = json!({"actuators": {"hoistPosition": 300, "gripPosition": 100}});
    let state = node.until("/robots/sim-002/state", lifted).await;
    let x = state["pose"]["x"].as_f64().unwrap();
    assert!((x - 1.0).abs() < 0.05);
}

/// A step that names a taught point is stored with that point's pose. Returns the mission's id.
async fn write_a_mission_to_a_taught_point(node: &Node, point: &Value) -> String {
    let step = json!({"type": "moveToPoint", "payload": {"teachPointId": point["teachPointId"]}});
    let mission = node.mission("By point", json!([step])).await;

    let stored = node.get(&format!("/missions/{mission}")).await;
    assert_has(
        &stored["steps"],
        json!([{"payload": {"x": point["snapshot"]["pose"]["x"], "teachPointId": null}}]),
    );
    mission
}

/// A session that is opened on a mission saves into that mission's next draft.
async fn extend_in_a_new_session(node: &Node, mission: &str) {
    let request = json!({"robotId": "sim-001", "draftMissionId": mission});
    let created = node.post("/teach/sessions", request).await;
    let session = Session {
        node,
        path: format!("/teach/sessions/{}", id_of(&created, "teachSessionId")),
    };

    session.post("start", Value::Null).await;
    let replay = json!({"action": "replayMission", "missionId": mission});
    session.post("control", replay).await;
    session.post("points", Value::Null).await;
    let saved = session.post("save-mission", Value::Null).await;

    assert_has(
        &saved,
        json!({"missionId": mission, "draftVersion": 2, "steps": [{}, {}, {}, {}, {}, {}]}),
    );
}
