//! Schedules through the real binary. The domain's tests cover the nights when the clocks change.

use nix::sys::signal::Signal;

use super::orders::{aisle, transport};
use crate::harness::*;

fn schedule(cron: &str, task: Value) -> Value {
    json!({"name": "Refill", "cron": cron, "timeZone": "Europe/Berlin", "task": task})
}

#[tokio::test]
async fn each_time_makes_one_task_across_a_kill_and_on_two_nodes() {
    let mut node = Node::start().await;
    aisle(&node).await;
    let _peer = node.peer(&[]).await;
    let every_second = schedule("* * * * * *", transport("A", "B", json!({})));
    let id = id_of(&node.post("/schedules", every_second).await, "scheduleId");
    let its_tasks = format!("/tasks?scheduleId={id}");
    let count_of = |list: &Value| list["items"].as_array().unwrap().len();
    let before = node
        .until_that(&its_tasks, |list| count_of(list) >= 2)
        .await;

    node.restart(Signal::SIGKILL);
    node.until_that(&its_tasks, |list| count_of(list) >= count_of(&before) + 3)
        .await;
    node.call("DELETE", &format!("/schedules/{id}"), Value::Null)
        .await
        .ok();

    let tasks = node.items(&its_tasks).await;
    let mut seconds: Vec<String> = tasks
        .iter()
        .map(|task| id_of(task, "createdAt")[..19].to_owned())
        .collect();
    seconds.dedup();
    assert_eq!(seconds.len(), tasks.len());
    assert!(node.items("/schedules").await.is_empty());
}

#[tokio::test]
async fn a_schedule_that_cannot_work_is_refused_or_raises_an_alert() {
    let node = Node::start().await;
    aisle(&node).await;
    let order = transport("A", "B", json!({}));
    for (request, code) in [
        (schedule("at noon", order.clone()), "invalid_value"),
        (schedule("0 0 31 2 *", order.clone()), "invalid_value"),
        (
            schedule("0 0 * * *", transport("A", "Z", json!({}))),
            "point_not_found",
        ),
        (
            schedule("0 0 * * *", transport("A", "B", json!({"externalId": "x"}))),
            "unknown_field",
        ),
    ] {
        node.try_post("/schedules", request)
            .await
            .refused(422, code);
    }

    let (user, operator) = node.user("night shift", "Operator").await;
    let created = operator
        .post("/schedules", schedule("* * * * * *", order))
        .await;
    node.call("PATCH", &user, json!({"isDisabled": true}))
        .await
        .ok();

    let alert = node.get(&node.alert("task_failed").await).await;
    assert_eq!(alert["scheduleId"], created["scheduleId"]);
}
