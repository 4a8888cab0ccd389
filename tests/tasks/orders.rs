//! Orders as a WMS places them: by name, once, in batches, after each other, and again.

use chrono::{TimeDelta, Utc};
use futures::future::join_all;
use nix::sys::signal::Signal;

use crate::harness::*;

/// An active map with the stations A, B and D, and the charger C.
pub(super) async fn aisle(node: &Node) -> Site {
    let site = Site::import(node, grid(&["A.B.D", "....C"], 1.0)).await;
    site.activate(node).await;
    site
}

/// A robot that does what the test says, at a cell of the map.
pub(super) async fn robot_on(node: &Node, site: &Site, id: &str, cell: (f64, f64)) -> WireRobot {
    let robot = WireRobot::connect_at(node, id, cell).await;
    site.admit(node, id).await;
    robot
}

pub(super) async fn report(robot: &WireRobot, task: &str, status: &str, step_id: &str) {
    let task_id = task.trim_start_matches("/tasks/");
    let kind = match status {
        "DONE" => "task.done",
        "FAILED" => "task.failed",
        _ => "task.progress",
    };
    let payload = json!({"taskId": task_id, "status": status, "step": step_id, "errorCode": "jam"});
    robot.say(kind, payload).await;
}

pub(super) fn transport(from: &str, to: &str, more: Value) -> Value {
    let mut order = json!({"taskType": "PICK_DROP", "parameters": {"from": from, "to": to}});
    order
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    order
}

#[tokio::test]
async fn an_external_id_makes_one_task_however_often_it_is_sent() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    let order = transport(
        "a",
        " B ",
        json!({"externalId": "PO/1", "metadata": {"wave": [3]}}),
    );

    let answers = join_all((0..8).map(|_| node.try_post("/tasks", order.clone()))).await;

    let mut statuses: Vec<u16> = answers.iter().map(|answer| answer.status).collect();
    statuses.sort();
    assert_eq!(statuses, [200, 200, 200, 200, 200, 200, 200, 201]);
    let found = node.items("/tasks?externalId=PO%2F1").await;
    assert_eq!(found.len(), 1);
    let expected =
        json!({"metadata": {"wave": [3]}, "parameters": {"fromPointId": site.named["A"]}});
    assert_has(&found[0], expected);

    let another = transport("A", "D", json!({"externalId": "PO/1"}));
    node.try_post("/tasks", another)
        .await
        .refused(409, "external_id_taken");
    node.try_post("/tasks", transport("A", "Z", json!({})))
        .await
        .refused(422, "point_not_found");
    let elsewhere = transport("A", "B", json!({"map": "Annex"}));
    node.try_post("/tasks", elsewhere)
        .await
        .refused(422, "map_not_found");
    let to_a_node = json!({"taskType": "GO_TO_POINT", "parameters": {"point": "1,1"}});
    assert_eq!(
        node.post("/tasks", to_a_node).await["parameters"]["pointId"],
        site.named["1,1"]
    );
}

#[tokio::test]
async fn a_batch_is_taken_whole_or_not_at_all() {
    let node = Node::start().await;
    aisle(&node).await;
    let mut orders: Vec<Value> = (0..999)
        .map(|number| transport("A", "B", json!({"externalId": format!("o{number}")})))
        .collect();

    orders.push(transport("A", "Z", json!({})));
    let refused = node
        .try_post("/tasks/batch", json!({"tasks": orders}))
        .await;
    let problem = refused.refused(422, "point_not_found");
    assert!(
        problem.to_string().contains("/tasks/999/parameters/to"),
        "{problem}"
    );
    assert!(node.items("/tasks").await.is_empty());

    orders[999] = transport("B", "A", json!({"externalId": "last", "after": ["o0"]}));
    let first = node
        .try_post("/tasks/batch", json!({"tasks": orders}))
        .await;
    let again = node
        .try_post("/tasks/batch", json!({"tasks": orders}))
        .await;

    assert_eq!([first.status, again.status], [201, 200]);
    assert_eq!(
        again.body["items"][999]["after"],
        json!([first.body["items"][0]["taskId"]])
    );
    assert_eq!(
        node.count("events WHERE event_type = 'TaskCreated'").await,
        1000
    );
}

#[tokio::test]
async fn a_task_waits_for_its_time_and_its_predecessors_and_keeps_their_robot() {
    let mut node = Node::start().await;
    let site = aisle(&node).await;
    let robot = robot_on(&node, &site, "r1", (0.0, 0.0)).await;
    let first = node
        .order(transport("A", "B", json!({"externalId": "first"})))
        .await;
    robot.assignment().await;
    report(&robot, &first, "RUNNING", "to-pick").await;

    let not_before = Utc::now() + TimeDelta::seconds(3);
    let terms = json!({
        "externalId": "second",
        "after": ["first"],
        "sameRobot": true,
        "notBefore": not_before,
    });
    let second = node.order(transport("B", "D", terms)).await;
    let third = node
        .order(transport("D", "A", json!({"after": ["second"]})))
        .await;
    let urgent = node
        .order(transport("A", "D", json!({"priority": 9})))
        .await;
    node.until_waiting(&second, "waiting_for_tasks").await;
    report(&robot, &first, "DONE", "drop").await;

    let assigned = node
        .until(&second, json!({"status": "ASSIGNED", "robotId": "r1"}))
        .await;
    let assigned_at: chrono::DateTime<Utc> = id_of(&assigned, "assignedAt").parse().unwrap();
    assert!(assigned_at >= not_before);
    assert_has(&node.get(&urgent).await, json!({"status": "QUEUED"}));

    node.restart(Signal::SIGTERM);
    node.post(&format!("{second}/control"), json!({"action": "CANCEL"}))
        .await;
    assert_has(
        &node.ended(&third).await,
        json!({"errorCode": "predecessor_failed"}),
    );

    let after_an_old_task = node
        .order(transport("A", "B", json!({"after": ["second"]})))
        .await;
    assert_has(
        &node.ended(&after_an_old_task).await,
        json!({"errorCode": "predecessor_failed"}),
    );
}

#[tokio::test]
async fn a_new_priority_moves_a_task_and_a_new_deadline_ends_its_alert() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    let late = node
        .order(transport("A", "B", json!({"deadlineAt": Utc::now()})))
        .await;
    let promoted = node.order(transport("D", "B", json!({}))).await;
    let alert = node.alert("task_late").await;

    node.call(
        "PATCH",
        &late,
        json!({"deadlineAt": Utc::now() + TimeDelta::hours(1)}),
    )
    .await
    .ok();
    node.call("PATCH", &promoted, json!({"priority": 1}))
        .await
        .ok();
    let _robot = robot_on(&node, &site, "r1", (0.0, 0.0)).await;

    node.until(&promoted, json!({"status": "ASSIGNED"})).await;
    node.until_that(&alert, |alert| !alert["resolvedAt"].is_null())
        .await;
    assert_has(&node.get(&late).await, json!({"status": "QUEUED"}));
}

#[tokio::test]
async fn another_robot_tries_a_task_that_failed_before_its_pick() {
    let node = Node::start().await;
    let site = aisle(&node).await;
    let near = robot_on(&node, &site, "near", (0.0, 0.0)).await;
    let far = robot_on(&node, &site, "far", (4.0, 1.0)).await;
    let task = node
        .order(transport("A", "B", json!({"maxAttempts": 2})))
        .await;

    near.assignment().await;
    report(&near, &task, "FAILED", "to-pick").await;
    far.assignment().await;
    assert_has(
        &node.get(&task).await,
        json!({"robotId": "far", "attempt": 2}),
    );

    // The first robot is told to stop if it goes on after all, and is free for other work.
    report(&near, &task, "RUNNING", "to-pick").await;
    near.expect("task.cancel", "task.cancel").await;
    report(&far, &task, "FAILED", "to-pick").await;
    assert_has(&node.ended(&task).await, json!({"status": "FAILED"}));

    let retry = format!("{task}/retry");
    let again = node.post(&retry, Value::Null).await;
    assert_eq!(format!("/tasks/{}", id_of(&again, "retryOf")), task);
    assert_eq!(near.assignment().await["taskId"], again["taskId"]);
    node.try_post(&retry, Value::Null)
        .await
        .refused(409, "already_retried");
}

#[tokio::test]
async fn no_more_robots_go_to_a_station_than_can_wait_there() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["B....A...."], 1.0)).await;
    site.activate(&node).await;
    let mut robots = Vec::new();
    for x in 6..10 {
        robots.push(robot_on(&node, &site, &format!("r{x}"), (f64::from(x), 0.0)).await);
    }

    let batch = node
        .post(
            "/tasks/batch",
            json!({"tasks": vec![transport("A", "B", json!({})); 4]}),
        )
        .await;

    let last = format!("/tasks/{}", id_of(&batch["items"][3], "taskId"));
    node.until_waiting(&last, "station_full").await;
    let first = format!("/tasks/{}/control", id_of(&batch["items"][0], "taskId"));
    node.post(&first, json!({"action": "CANCEL"})).await;
    node.until(&last, json!({"status": "ASSIGNED"})).await;
}
