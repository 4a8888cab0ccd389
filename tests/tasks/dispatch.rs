//! Tasks reach robots and get done: each type in each dialect, and many at once.

use futures::future::join_all;

use crate::harness::*;

#[tokio::test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
async fn a_robot_of_each_dialect_completes_each_type_of_task() {
    let node = Node::start().await;
    let steps = json!([
        {"type": "moveToPoint", "payload": {"x": 25, "y": 9}},
        wait_step(1.0),
        {"type": "moveToPoint", "payload": {"x": 25.2, "y": 3, "headingRad": 1}},
    ]);
    let mission = node.mission("M", steps).await;

    // Each robot has a copy of the plant to itself.
    let north = import_plant(&node, "North").await;
    let south = import_plant(&node, "South").await;

    tokio::join!(
        complete_each_type_of_task(&node, &north, "v1", &mission),
        complete_each_type_of_task(&node, &south, "classic", &mission),
    );
}

/// Imports the demo plant of openTCS under another name.
async fn import_plant(node: &Node, name: &str) -> Site {
    let map = public_map("opentcs/Demo-01.xml").replace("Demo-01", name);
    Site::import(node, map).await
}

async fn complete_each_type_of_task(node: &Node, site: &Site, dialect: &str, mission: &str) {
    let flags = ["--speed=20", "--dialect", dialect, "--map", &site.id];
    let _process = node.simulate(dialect, 1, &flags).await;
    let robot = format!("{dialect}-001");
    site.admit(node, &robot).await;

    let charge_at_a_shelf = json!({
        "taskType": "CHARGE",
        "mapVersionId": site.id,
        "parameters": {"pointId": site.named["Storage 01"]},
    });
    node.try_post("/tasks", charge_at_a_shelf)
        .await
        .refused(422, "wrong_point_type");

    let go = site.task(node, None, "GO_TO_POINT", &["Storage 01"]).await;
    assert_completed_at_its_goal(node, &go, &robot).await;

    let from_and_to = ["Storage 02", "Goods out 01"];
    let carry = site.task(node, None, "PICK_DROP", &from_and_to).await;
    assert_completed_at_its_goal(node, &carry, &robot).await;

    let charge = site.task(node, None, "CHARGE", &["Recharge 01"]).await;
    assert_completed_at_its_goal(node, &charge, &robot).await;
    node.until_that(&format!("/robots/{robot}"), |robot| {
        robot["battery"].as_f64() >= Some(99.0)
    })
    .await;

    let execution = node.run(mission, &robot).await;
    let ended = node.ended(&execution).await;
    assert_has(&ended, json!({"status": "DONE"}));

    // Each drive had a route: four for the tasks, and two for the mission.
    let routes = node.items(&format!("/routes?robotId={robot}")).await;
    assert!(routes.len() >= 6);
}

/// Waits until `robot` has completed the task, and stands where its last route ends.
async fn assert_completed_at_its_goal(node: &Node, task: &str, robot: &str) {
    const TOLERANCE_METERS: f64 = 0.05;

    let ended = node.ended(task).await;
    assert_has(&ended, json!({"status": "COMPLETED", "robotId": robot}));

    let route_id = id_of(&ended, "currentRouteId");
    let route = node.get(&format!("/routes/{route_id}")).await;
    let goal = &route["goal"];
    node.until_that(&format!("/robots/{robot}"), |robot| {
        let off_in_x = robot["x"].as_f64().unwrap() - goal["x"].as_f64().unwrap();
        let off_in_y = robot["y"].as_f64().unwrap() - goal["y"].as_f64().unwrap();
        off_in_x.abs() < TOLERANCE_METERS && off_in_y.abs() < TOLERANCE_METERS
    })
    .await;
}

const COMPLETIONS: &str = "events WHERE event_type = 'TaskCompleted'";
const ASSIGNMENTS: &str = "events WHERE event_type = 'TaskAssigned'";

const TASKS_THAT_ONE_ROBOT_REPORTED_ON: &str = "(
    SELECT FROM history.facts
    WHERE kind = 'task.progress' AND NOT repeated
    GROUP BY about
    HAVING count(DISTINCT robot_id) = 1
) once";

/// A robot that has one task at a time is assigned one and completes it in turns.
const SAME_EVENT_TWICE_IN_A_ROW: &str = "(
    SELECT event_type = lag(event_type) OVER (PARTITION BY robot_id ORDER BY position) AS again
    FROM history.events
    WHERE event_type IN ('TaskAssigned', 'TaskCompleted')
) turns WHERE again";

#[tokio::test]
async fn two_nodes_dispatch_1000_tasks_to_50_robots_each_once_and_one_at_a_time() {
    const TASKS: i64 = 1000;
    const CLIENTS: i64 = 8;

    let first = Node::start().await;
    let second = first.peer(&[]).await;
    let _robots = first.simulate("sim", 50, &["--telemetry-hz=1"]).await;
    let mission = first.mission("Blink", json!([wait_step(0.0)])).await;

    let clients = (0..CLIENTS).map(|client| {
        let node = if client % 2 == 0 { &first } else { &second };
        queue_tasks(node, &mission, TASKS / CLIENTS)
    });
    join_all(clients).await;

    // The wait is for progress, so that a busy machine is no failure.
    for milestone in (50..=TASKS).step_by(50) {
        until_completed(&first, milestone).await;
    }
    let nothing_left = json!({"activeTaskCount": 0, "queuedTaskCount": 0});
    second.until("/fleet/summary", nothing_left).await;

    assert_eq!(first.count(COMPLETIONS).await, TASKS);
    assert_eq!(first.count(ASSIGNMENTS).await, TASKS);
    assert_eq!(first.count(TASKS_THAT_ONE_ROBOT_REPORTED_ON).await, TASKS);
    assert_eq!(first.count(SAME_EVENT_TWICE_IN_A_ROW).await, 0);
}

async fn queue_tasks(node: &Node, mission: &str, count: i64) {
    for _ in 0..count {
        let task = json!({"taskType": "RUN_MISSION", "parameters": {"missionId": mission}});
        node.post("/tasks", task).await;
    }
}

async fn until_completed(node: &Node, at_least: i64) {
    eventually(async || {
        let completed = node.count(COMPLETIONS).await;
        if completed >= at_least {
            Ok(())
        } else {
            Err(completed)
        }
    })
    .await;
}
