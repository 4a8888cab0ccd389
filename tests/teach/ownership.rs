//! Who drives in a session, what happens when nobody does, and changing its points.

use crate::harness::*;

fn jog() -> Value {
    json!({"action": "jog", "axis": "hoist", "direction": 1, "speed": 0.01, "durationMs": 50})
}

#[tokio::test]
async fn another_operator_may_stop_a_session_and_drives_only_after_taking_it_over() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let (_, first) = node.user("first", "Operator").await;
    let (_, second) = node.user("second", "Operator").await;
    let session = first.recording("sim-001").await;
    let control = format!("{session}/control");

    let refused_to_others = [
        (control.clone(), jog()),
        (format!("{session}/points"), json!({})),
        (
            "/robots/sim-001/commands/hoist".to_owned(),
            json!({"target": 5}),
        ),
    ];
    for (path, body) in refused_to_others {
        second.try_post(&path, body).await.refused(409, "not_owner");
    }
    second.post(&control, json!({"action": "stop"})).await;
    assert_eq!(second.get(&session).await["ownerName"], "first");

    let taken = second
        .post(&format!("{session}/take-over"), Value::Null)
        .await;

    assert_has(
        &taken,
        json!({"ownerName": "second", "status": "RECORDING"}),
    );
    second.post(&control, jog()).await;
    first
        .try_post(&control, jog())
        .await
        .refused(409, "not_owner");
    first.post(&format!("{session}/stop"), Value::Null).await;
}

#[tokio::test]
async fn a_session_lives_while_it_is_driven_and_frees_its_robot_when_it_is_left() {
    let node = Node::with(&["--teach-idle-timeout=3s"]).await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let mission = node.mission("Next", json!([wait_step(0.1)])).await;
    let session = node.recording("sim-001").await;
    let queued = node.run(&mission, "sim-001").await;

    // Touches are noted 0.3 s apart at the least, so these span more than the timeout.
    let touches = format!("{session}/events?eventType=TeachSessionTouched");
    while node.items(&touches).await.len() < 15 {
        node.post(&format!("{session}/control"), jog()).await;
    }

    node.until(
        &session,
        json!({"status": "FAILED", "errorCode": "teach_idle"}),
    )
    .await;
    assert_eq!(node.ended(&queued).await["status"], "DONE");
}

#[tokio::test]
async fn a_point_is_renamed_recorded_again_and_removed_until_the_session_is_saved() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &["--speed=5"]).await;
    let session = node.recording("sim-001").await;
    let record = async || {
        let point = node
            .post(&format!("{session}/points"), json!({"label": "first try"}))
            .await;
        format!("{session}/points/{}", id_of(&point, "teachPointId"))
    };
    let slip = record().await;
    let kept = record().await;

    node.call("DELETE", &slip, Value::Null).await.ok();
    node.call("PATCH", &kept, json!({"label": "lifted"}))
        .await
        .ok();
    node.post("/robots/sim-001/commands/hoist", json!({"target": 40}))
        .await;
    node.until(
        "/robots/sim-001/state",
        json!({"actuators": {"hoistPosition": 40}}),
    )
    .await;
    node.post(&format!("{kept}/record"), Value::Null).await;

    let save = format!("{session}/save-mission");
    let with_no_map = json!({"missionName": "M", "relativeTo": "Shelf"});
    node.try_post(&save, with_no_map)
        .await
        .refused(422, "map_needed");
    assert_eq!(node.get(&session).await["status"], "RECORDING");

    let mission = node.post(&save, json!({"missionName": "M"})).await;
    assert_has(
        &mission["steps"][1],
        json!({"name": "lifted", "payload": {"targetMm": 40}}),
    );
    node.call("DELETE", &kept, Value::Null)
        .await
        .refused(409, "wrong_state");
}
