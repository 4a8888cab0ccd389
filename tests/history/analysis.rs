//! Looking into a past run: the fleet at a moment, traces, messages, exports and replay.

use retrace_domain::DateTime;
use retrace_eventlog::Log;

use super::scenario::{assert_nothing_was_sent, node_after_a_run, tap_robot_subjects};
use crate::harness::*;

/// The run that the analyst looks into.
struct PastRun {
    execution_id: String,
    task_id: String,
    started_at: DateTime,
    finished_at: DateTime,
}

impl PastRun {
    fn of(execution: &Value) -> Self {
        Self {
            execution_id: id_of(execution, "executionId"),
            task_id: id_of(execution, "taskId"),
            started_at: time_of(execution, "startedAt"),
            finished_at: time_of(execution, "finishedAt"),
        }
    }

    /// The moment halfway through, in RFC 3339.
    fn midpoint(&self) -> String {
        let duration = self.finished_at - self.started_at;
        (self.started_at + duration / 2).to_rfc3339()
    }
}

fn time_of(resource: &Value, field: &str) -> DateTime {
    id_of(resource, field).parse().unwrap()
}

#[tokio::test]
async fn an_analyst_sees_the_fleet_the_causes_and_the_messages_of_a_past_moment() {
    let (node, execution) = node_after_a_run().await;
    let run = PastRun::of(&execution);

    let midpoint_pose = the_fleet_state_shows_the_robot_under_way(&node, &run).await;
    the_trace_leads_from_the_request_to_the_end(&node, &run).await;
    the_shell_shows_the_execution_as_it_was(&node, &run).await;

    // None of this may reach a robot.
    let tap = tap_robot_subjects(&node.nats_url()).await;
    let messages = messages_are_paged_in_order_and_filtered(&node).await;
    the_shell_prints_the_same_messages(&node, &messages).await;
    an_mcap_export_has_the_same_messages(&node, &messages).await;
    a_replay_plays_on_from_the_midpoint(&node, &run, &midpoint_pose).await;
    assert_nothing_was_sent(&tap).await;

    a_csv_export_escapes_formulas(&node, &tap).await;
    expired_telemetry_leaves_the_last_state_and_a_valid_log(&node, &run).await;
}

/// Returns the robot's pose at the midpoint.
async fn the_fleet_state_shows_the_robot_under_way(node: &Node, run: &PastRun) -> Value {
    let midpoint = run.midpoint();
    let fleet = node.get(&format!("/fleet/state?asOf={midpoint}")).await;

    assert_has(
        &fleet,
        json!({
            "telemetryExpired": false,
            "robots": [{
                "connected": true,
                "activity": "WORKING",
                "isLoaded": false,
                "state": {"mode": "AUTO"},
                "task": {"status": "RUNNING", "executionId": run.execution_id},
            }],
        }),
    );

    // It drove from x = 0 to x = 4.
    let pose = &fleet["robots"][0]["pose"];
    let x = pose["x"].as_f64().unwrap();
    assert!((0.5..3.5).contains(&x), "{fleet}");
    pose.clone()
}

async fn the_trace_leads_from_the_request_to_the_end(node: &Node, run: &PastRun) {
    let tree = node.cli_ok(&["trace", &run.execution_id]).await;

    // Each of these caused the next, so the tree indents each further than the one before.
    let chain_of_causes = [
        "runMission  [admin",
        "TaskAssigned",
        "to robot: robots.task.assign.sim-001",
        "from robot: robots.task.done.sim-001",
        "ExecutionCompleted  [robot:sim-001",
    ];
    let columns = chain_of_causes.map(|entry| column_of(entry, &tree));
    assert!(
        columns.is_sorted_by(|cause, effect| cause < effect),
        "{tree}"
    );

    // The task and its execution are part of the same trace.
    let by_task = node.get(&format!("/traces/{}", run.task_id)).await;
    let by_execution = node.get(&format!("/traces/{}", run.execution_id)).await;
    assert_eq!(by_task["roots"], by_execution["roots"]);
}

/// The column at which an entry first appears in a printed tree.
fn column_of(entry: &str, tree: &str) -> usize {
    for line in tree.lines() {
        if let Some((before, _)) = line.split_once(entry) {
            return before.chars().count();
        }
    }
    panic!("no {entry} in\n{tree}");
}

async fn the_shell_shows_the_execution_as_it_was(node: &Node, run: &PastRun) {
    let id = &run.execution_id;
    let midpoint = run.midpoint();

    let printed = node
        .cli_ok(&["history", "execution", id, "--as-of", &midpoint])
        .await;

    assert!(printed.contains("\"RUNNING\""), "{printed}");
}

/// Returns all of the robot's messages.
async fn messages_are_paged_in_order_and_filtered(node: &Node) -> Vec<Value> {
    let in_small_pages = node.items("/robots/sim-001/messages?limit=7").await;
    let in_large_pages = node.items("/robots/sim-001/messages?limit=1000").await;
    assert_eq!(in_small_pages, in_large_pages);
    assert!(in_small_pages.is_sorted_by_key(|message| time_of(message, "timestamp")));

    // Of these two kinds, only one comes in from the robot.
    let filtered = node
        .items("/robots/sim-001/messages?kind=task.assign,task.done&direction=in")
        .await;
    assert_has(&json!(filtered), json!([{"kind": "task.done"}]));

    in_small_pages
}

async fn the_shell_prints_the_same_messages(node: &Node, messages: &[Value]) {
    let json_lines = node.cli_ok(&["replay", "--robot=sim-001"]).await;

    let printed: Vec<Value> = json_lines
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    assert_eq!(printed, messages);
}

/// The file is read back by the `mcap` package for Python, which shares no code with us.
async fn an_mcap_export_has_the_same_messages(node: &Node, messages: &[Value]) {
    let request = node.request("GET", "/robots/sim-001/messages/export?format=mcap");
    let response = request.send().await.unwrap();
    let bytes = response.bytes().await.unwrap();
    let file = node.folder.path().join("run.mcap");
    std::fs::write(&file, bytes).unwrap();

    let script = repository().join("tests/clients/read_mcap.py");
    let printed = output_of(python_tool("python").arg(script).arg(file)).await;
    let contents: Value = printed.parse().unwrap();

    let mut subjects_and_times = Vec::new();
    for message in messages {
        let nanoseconds = time_of(message, "timestamp").timestamp_nanos_opt();
        subjects_and_times.push(json!([message["subject"], nanoseconds]));
    }
    assert_eq!(contents["messages"], json!(subjects_and_times));
    assert_eq!(contents["poseSchema"], "foxglove.PoseInFrame");
}

async fn a_replay_plays_on_from_the_midpoint(node: &Node, run: &PastRun, midpoint_pose: &Value) {
    let request = json!({
        "robotId": "sim-001",
        "fromTime": run.started_at,
        "toTime": run.finished_at,
        "playbackSpeed": 20,
    });
    let replay = node.post("/replay/sessions", request).await;
    let replay_id = id_of(&replay, "replaySessionId");
    let replay_path = format!("/replay/sessions/{replay_id}");

    // A client that joins is given the robot's state.
    let mut hub = HubClient::connect(node).await;
    hub.join("JoinReplay", json!([replay_id])).await;
    hub.message("replay.event", json!({"subject": "robot.state.snapshot"}))
        .await;
    hub.frames.clear();

    let midpoint = json!({"time": run.midpoint()});
    node.post(&format!("{replay_path}/seek"), midpoint).await;
    node.post(&format!("{replay_path}/start"), Value::Null)
        .await;
    let end_of_the_run = json!({"subject": "robots.task.done.sim-001"});
    hub.message("replay.event", end_of_the_run).await;

    // After a seek, the first thing that it gets is the state at that moment.
    let first_event = hub.messages("replay.event")[0];
    assert_has(
        first_event,
        json!({"payload": {"subject": "robot.state.snapshot", "payload": {"pose": midpoint_pose}}}),
    );
    node.until(&replay_path, json!({"status": "COMPLETED"}))
        .await;
}

/// A spreadsheet would run a cell that begins with `=`, so the export puts a quote before it.
async fn a_csv_export_escapes_formulas(node: &Node, tap: &Tap) {
    let alarm = r#"{"messageId": "=1+1", "payload": {"severity": "x", "code": "y"}}"#;
    tap.publish("robots.alarm.sim-001", alarm).await;

    eventually(async || {
        let csv = node
            .cli_ok(&["replay", "--robot=sim-001", "--format=csv", "--from=1h"])
            .await;
        if csv.contains(",'=1+1,") {
            Ok(())
        } else {
            Err(csv)
        }
    })
    .await;
}

async fn expired_telemetry_leaves_the_last_state_and_a_valid_log(node: &Node, run: &PastRun) {
    let log = Log::open(&node.database_url(), Vec::new()).await.unwrap();
    let robot_before = node.get("/robots/sim-001").await;

    // Telemetry is kept by the day, and a cutoff two days ahead takes all of it.
    eventually(async || {
        let cutoff = chrono::Utc::now() + chrono::TimeDelta::days(2);
        log.expire_telemetry(cutoff).await
    })
    .await;

    let midpoint = run.midpoint();
    let fleet = node.get(&format!("/fleet/state?asOf={midpoint}")).await;
    assert_eq!(fleet["telemetryExpired"], true);

    // The robot's last position is still known, even without the table of latest reports.
    node.sql("DELETE FROM latest_telemetry").await;
    assert_eq!(node.count("telemetry_chunks").await, 0);
    let robot_after = node.get("/robots/sim-001").await;
    assert_eq!(robot_after["x"], robot_before["x"]);

    node.cli_ok(&["log", "verify"]).await;
}
