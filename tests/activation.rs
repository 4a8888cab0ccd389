//! One floor, one planner: what happens to work, holds and closures when another version of a map
//! is activated.

use crate::{harness::*, traffic::assert_apart};

#[tokio::test]
async fn robots_that_meet_head_on_carry_on_across_an_activation_and_a_queued_task_follows() {
    // A single lane, with one bay in the middle where robots can pass each other.
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["A.......B", "TTTT.TTTT"], 1.0)).await;
    site.activate(&node).await;
    let next_version = site.next_version(&node, &[]).await;
    let _robots = [
        site.robot_at(&node, "east", (0, 0)).await,
        site.robot_at(&node, "west", (8, 0)).await,
    ];
    let poses = Tap::on(&node.nats_url(), &["robots.telemetry.*"]).await;

    // The next version is activated while one robot drives and has a second task waiting.
    let under_way = site.task(&node, Some("east"), "GO_TO_POINT", &["B"]).await;
    let queued = site.task(&node, Some("east"), "GO_TO_POINT", &["B"]).await;
    node.until_that("/robots/east", |robot| robot["x"].as_f64() > Some(0.5))
        .await;
    node.post(&format!("/maps/{next_version}/activate"), Value::Null)
        .await;

    // The other robot is sent to meet it, by a request that still names the old version.
    let on_the_old_version = site.task(&node, Some("west"), "GO_TO_POINT", &["A"]).await;

    for task in [under_way, queued, on_the_old_version] {
        let ended = node.ended(&task).await;
        assert_has(
            &ended,
            json!({"status": "COMPLETED", "mapVersionId": next_version}),
        );
    }
    assert_apart(&poses);
}

#[tokio::test]
async fn holds_and_closures_carry_over() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["...B", "...."], 1.0)).await;
    site.activate(&node).await;
    let next_version = site.next_version(&node, &[]).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;

    // Of the two lanes to B, one is held and the other is closed.
    let hold = site.hold(&node, "nodeId", "2,1").await;
    let hold_id = hold.rsplit('/').next().unwrap();
    site.close(&node, "1,0>2,0").await;

    let activate = format!("/maps/{next_version}/activate");
    let activated = node.post(&activate, Value::Null).await;
    assert_has(
        &activated["activation"],
        json!({
            "robotIds": ["r1"],
            "holdIds": [hold_id],
            "closedElementIds": [site.named["1,0>2,0"]],
        }),
    );

    // Both still bar the way on the new version.
    let task = site.task(&node, Some("r1"), "GO_TO_POINT", &["B"]).await;
    node.until_waiting(&task, "traffic_blocked").await;
    let robot = node.get("/robots/r1").await;
    assert!(robot["x"].as_f64() < Some(1.1));

    node.call("DELETE", &hold, Value::Null).await.ok();
    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
}

#[tokio::test]
async fn a_version_that_lacks_what_is_held_is_refused_and_a_dry_run_says_so() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["...B", "...."], 1.0)).await;
    site.activate(&node).await;

    // The next version lacks a path that is held, and the goal of a task. That task stays in the
    // queue, because the only robot is nowhere near a path.
    let lacking = [("paths", "0,1>1,1"), ("points", "B")];
    let next_version = site.next_version(&node, &lacking).await;
    let hold = site.hold(&node, "pathId", "0,1>1,1").await;
    let task = site.task(&node, None, "GO_TO_POINT", &["B"]).await;
    let _robot = site.robot_at(&node, "far-away", (50, 50)).await;
    let activate = format!("/maps/{next_version}/activate");

    // A dry run names both.
    let dry_run = node
        .post(&format!("{activate}?dryRun=true"), Value::Null)
        .await;
    assert_has(
        &dry_run,
        json!({
            "ok": false,
            "isActive": false,
            "activation": {
                "lost": [{"elementId": site.named["0,1>1,1"]}],
                "strandedTasks": [{"reason": {"code": "map_changed"}}],
            },
        }),
    );

    // The hold prevents the activation.
    node.try_post(&activate, Value::Null)
        .await
        .refused(409, "hold_not_carried_over");
    assert_eq!(node.get(&task).await["status"], "QUEUED");

    // The task does not: it fails.
    node.call("DELETE", &hold, Value::Null).await.ok();
    node.post(&activate, Value::Null).await;
    let ended = node.ended(&task).await;
    assert_has(
        &ended,
        json!({"status": "FAILED", "errorCode": "map_changed"}),
    );
}

#[tokio::test]
async fn a_mission_runs_only_on_the_map_that_it_was_taught_on() {
    // Two maps that differ only in name, with a robot on each.
    let node = Node::start().await;
    let north = Site::import(&node, grid(&["..."], 1.0).replace("Grid", "North")).await;
    let south = Site::import(&node, grid(&["..."], 1.0).replace("Grid", "South")).await;
    let _robots = [
        north.robot_at(&node, "north", (0, 0)).await,
        south.robot_at(&node, "south", (0, 0)).await,
    ];
    north.admit(&node, "north").await;
    south.admit(&node, "south").await;

    // The mission is taught in the north.
    let session = node.recording("north").await;
    node.post(&format!("{session}/points"), Value::Null).await;
    let name = json!({"missionName": "Stay"});
    let saved = node.post(&format!("{session}/save-mission"), name).await;
    let mission = id_of(&saved, "missionId");
    node.post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;

    let in_the_south = json!({"missionId": mission, "robotId": "south"});
    node.try_post("/executions", in_the_south)
        .await
        .refused(422, "wrong_map");

    let on_any_robot = json!({"missionId": mission});
    let created = node.post("/executions", on_any_robot).await;
    let execution = format!("/executions/{}", id_of(&created, "executionId"));
    let ended = node.ended(&execution).await;
    assert_has(&ended, json!({"status": "DONE", "robotId": "north"}));
}
