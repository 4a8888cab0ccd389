//! A short shift of two robots in one lane, with something of everything that a report counts.

use chrono::{SecondsFormat, TimeDelta, Utc};
use retrace_domain::DateTime;

use crate::harness::*;

/// A, B, D and E are bays, and all ways between them share the middle row.
const FLOOR: [&str; 3] = ["ATTTB", ".....", "DTTTE"];

pub(super) struct Shift {
    pub(super) site: Site,
    pub(super) from: DateTime,
    pub(super) to: DateTime,
    /// The path of the task that had to wait for a closed lane.
    pub(super) blocked_task: String,
    _robots: [Process; 2],
}

impl Shift {
    pub(super) async fn work(node: &Node) -> Self {
        let site = Site::import(node, grid(&FLOOR, 1.0)).await;
        site.activate(node).await;
        let robots = [
            site.robot_at(node, "r1", (0, 0)).await,
            site.robot_at(node, "r2", (4, 2)).await,
        ];
        for robot in ["r1", "r2"] {
            until_idle(node, robot).await;
        }
        let from = Utc::now();

        carry_loads_past_each_other(node, &site).await;
        let blocked_task = wait_for_a_closed_lane(node, &site).await;
        fail_a_run(node).await;
        cancel_an_order(node, &site).await;
        for robot in ["r1", "r2"] {
            until_idle(node, robot).await;
        }

        // A span's distance is noted at its end, so the period reaches into the last, idle one.
        let to = Utc::now();
        Self {
            site,
            from,
            to,
            blocked_task,
            _robots: robots,
        }
    }

    /// The query that asks for this shift.
    pub(super) fn period(&self) -> String {
        format!("from={}&to={}", as_text(self.from), as_text(self.to))
    }

    pub(super) fn seconds(&self) -> f64 {
        (self.to - self.from).as_seconds_f64()
    }
}

pub(super) fn as_text(time: DateTime) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}

pub(super) fn time_of(value: &Value) -> DateTime {
    value.as_str().unwrap().parse().unwrap()
}

async fn until_idle(node: &Node, robot: &str) {
    let idle_note = format!(
        "(SELECT data FROM history.events
           WHERE aggregate_type = 'RobotActivity' AND aggregate_id = '{robot}'
           ORDER BY position DESC LIMIT 1) last
         WHERE data ->> 'activity' = 'IDLE' AND data ? 'mapVersionId'"
    );
    node.until_count(&idle_note, 1).await;
}

/// The first is due long before it can be done.
async fn carry_loads_past_each_other(node: &Node, site: &Site) {
    let late = node
        .order(json!({
            "taskType": "PICK_DROP",
            "robotId": "r1",
            "parameters": {"fromPointId": site.named["A"], "toPointId": site.named["B"]},
            "deadlineAt": Utc::now() + TimeDelta::seconds(2),
        }))
        .await;
    let other = site.task(node, Some("r2"), "PICK_DROP", &["E", "D"]).await;
    for task in [late, other] {
        assert_eq!(node.ended(&task).await["status"], "COMPLETED");
    }
}

async fn wait_for_a_closed_lane(node: &Node, site: &Site) -> String {
    let task = site.task(node, Some("r1"), "GO_TO_POINT", &["A"]).await;
    node.until(&task, json!({"status": "RUNNING"})).await;
    let hold = site.hold(node, "nodeId", "1,1").await;
    let noted_wait = "history.events WHERE data #>> '{wait,cause}' = 'traffic_blocked'";
    eventually(async || {
        (node.count(noted_wait).await > 0)
            .then_some(())
            .ok_or("no wait")
    })
    .await;

    node.call("DELETE", &hold, Value::Null).await.ok();
    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
    task
}

async fn fail_a_run(node: &Node) {
    let steps = json!([
        wait_step(1.0),
        {"type": "assert", "payload": {"expected": {"hoistMm": 900}}},
    ]);
    let mission = node.mission("Doomed", steps).await;
    let run = node.run(&mission, "r2").await;
    assert_eq!(node.ended(&run).await["status"], "FAILED");
    node.alert("task_failed").await;
}

async fn cancel_an_order(node: &Node, site: &Site) {
    let task = node
        .order(json!({
            "taskType": "GO_TO_POINT",
            "mapVersionId": site.id,
            "parameters": {"pointId": site.named["E"]},
            "notBefore": Utc::now() + TimeDelta::hours(1),
        }))
        .await;
    node.post(&format!("{task}/control"), json!({"action": "CANCEL"}))
        .await;
    node.ended(&task).await;
}
