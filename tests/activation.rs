//! One floor, one planner: what happens to work, holds and closures when another version of a map is activated.

use crate::harness::*;

#[tokio::test]
async fn robots_that_meet_head_on_carry_on_across_an_activation_and_a_queued_task_follows() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["A.......B", "TTTT.TTTT"], 1.0)).await;
    site.activate(&node).await;
    let next = site.next_version(&node, &[]).await;
    let _robots = [
        site.robot_at(&node, "east", (0, 0)).await,
        site.robot_at(&node, "west", (8, 0)).await,
    ];
    let poses = Tap::on(&node.nats_url(), &["robots.telemetry.*"]).await;

    let under_way = site.task(&node, Some("east"), "GO_TO_POINT", &["B"]).await;
    let queued = site.task(&node, Some("east"), "GO_TO_POINT", &["B"]).await;
    node.until_that("/robots/east", |robot| robot["x"].as_f64() > Some(0.5))
        .await;
    node.post(&format!("/maps/{next}/activate"), Value::Null)
        .await;
    let on_the_old_version = site.task(&node, Some("west"), "GO_TO_POINT", &["A"]).await;

    for task in [under_way, queued, on_the_old_version] {
        assert_has(
            &node.ended(&task).await,
            json!({"status": "COMPLETED", "mapVersionId": next}),
        );
    }
    crate::traffic::assert_apart(&poses);
}

#[tokio::test]
async fn holds_and_closures_carry_over() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["...B", "...."], 1.0)).await;
    site.activate(&node).await;
    let next = site.next_version(&node, &[]).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;
    let hold = site.hold(&node, "nodeId", "2,1").await;
    site.close(&node, "1,0>2,0").await;

    let activated = node
        .post(&format!("/maps/{next}/activate"), Value::Null)
        .await;

    let carried = json!({"robotIds": ["r1"], "holdIds": [hold.rsplit('/').next()], "closedElementIds": [site.named["1,0>2,0"]]});
    assert_has(&activated["activation"], carried);
    let task = site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;
    node.until_waiting(&task, "traffic_blocked").await;
    assert!(node.get("/robots/r1").await["x"].as_f64() < Some(1.1));
    node.call("DELETE", &hold, Value::Null).await.ok();
    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
}

#[tokio::test]
async fn a_version_that_lacks_what_is_held_is_refused_and_a_dry_run_says_so() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["...B", "...."], 1.0)).await;
    site.activate(&node).await;
    let next = site
        .next_version(&node, &[("paths", "0,1>1,1"), ("points", "B")])
        .await;
    let hold = site.hold(&node, "pathId", "0,1>1,1").await;
    let task = site.task(&node, None, "GO_TO_POINT", &["B"]).await;
    let _robot = site.robot_at(&node, "far-away", (50, 50)).await;
    let activate = format!("/maps/{next}/activate");

    let dry_run = node
        .post(&format!("{activate}?dryRun=true"), Value::Null)
        .await;
    let outlook = json!({"lost": [{"elementId": site.named["0,1>1,1"]}], "strandedTasks": [{"reason": {"code": "map_changed"}}]});
    assert_has(
        &dry_run,
        json!({"ok": false, "isActive": false, "activation": outlook}),
    );
    node.try_post(&activate, Value::Null)
        .await
        .refused(409, "hold_not_carried_over");
    assert_eq!(node.get(&task).await["status"], "QUEUED");

    node.call("DELETE", &hold, Value::Null).await.ok();
    node.post(&activate, Value::Null).await;
    assert_has(
        &node.ended(&task).await,
        json!({"status": "FAILED", "errorCode": "map_changed"}),
    );
}

#[tokio::test]
async fn a_mission_runs_only_on_the_map_that_it_was_taught_on() {
    let node = Node::start().await;
    let north = Site::import(&node, grid(&["..."], 1.0).replace("Grid", "North")).await;
    let south = Site::import(&node, grid(&["..."], 1.0).replace("Grid", "South")).await;
    let _robots = [
        north.robot_at(&node, "north", (0, 0)).await,
        south.robot_at(&node, "south", (0, 0)).await,
    ];
    north.admit(&node, "north").await;
    south.admit(&node, "south").await;
    let session = node.recording("north").await;
    node.post(&format!("{session}/points"), Value::Null).await;
    let saved = node
        .post(
            &format!("{session}/save-mission"),
            json!({"missionName": "Stay"}),
        )
        .await;
    let mission = id_of(&saved, "missionId");
    node.post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;

    let elsewhere = json!({"missionId": mission, "robotId": "south"});
    node.try_post("/executions", elsewhere)
        .await
        .refused(422, "wrong_map");
    let for_any_robot = node
        .post("/executions", json!({"missionId": mission}))
        .await;
    let ended = node
        .ended(&format!(
            "/executions/{}",
            id_of(&for_any_robot, "executionId")
        ))
        .await;
    assert_has(&ended, json!({"status": "DONE", "robotId": "north"}));
}
