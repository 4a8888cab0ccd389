//! Each report of a shift equals a tally that is made here, from other sources.

use std::collections::BTreeMap;

use chrono::{TimeDelta, Utc};
use retrace_eventlog::Log;

use super::shift::{Shift, as_text, time_of};
use crate::harness::*;

const REPORTS: [&str; 4] = ["throughput", "utilisation", "waiting", "faults"];
const GROUPINGS: [&str; 4] = ["hour", "day", "robot", "point"];

#[tokio::test]
async fn the_reports_of_a_shift_equal_an_independent_tally_whatever_is_rebuilt_or_expires() {
    let node = Node::start().await;
    let shift = Shift::work(&node).await;
    let tasks = node.items("/tasks").await;

    throughput_is_that_of_the_tasks(&node, &shift, &tasks).await;
    utilisation_is_that_of_the_tasks_and_the_poses(&node, &shift, &tasks).await;
    waiting_is_that_of_the_events(&node, &shift).await;
    faults_are_those_of_the_tasks_and_the_alerts(&node, &shift, &tasks).await;
    timelines_cover_each_life(&node, &shift, &tasks).await;
    csv_and_the_command_line_say_the_same(&node, &shift).await;
    a_limited_user_counts_only_their_robot(&node, &shift).await;
    the_past_has_its_summary_and_its_alerts(&node, &shift).await;
    a_trace_gives_reasons_and_names(&node, &tasks).await;

    let before = all_reports(&node, &shift).await;
    node.cli_ok(&["projections", "check"]).await;
    node.cli_ok(&["projections", "rebuild"]).await;
    let log = Log::open(&node.database_url(), Vec::new()).await.unwrap();
    eventually(async || log.expire_telemetry(Utc::now() + TimeDelta::days(2)).await).await;
    assert_eq!(all_reports(&node, &shift).await, before);
}

async fn report(api: &Api, shift: &Shift, name: &str, more: &str) -> Value {
    api.get(&format!("/reports/{name}?{}{more}", shift.period()))
        .await
}

/// However the rows are grouped, the total is the same.
async fn all_reports(node: &Node, shift: &Shift) -> Vec<Value> {
    let mut reports = Vec::new();
    for name in REPORTS {
        let usual = report(node, shift, name, "").await;
        for group_by in GROUPINGS {
            let more = format!("&groupBy={group_by}&timeZone=Asia/Kolkata");
            let grouped = report(node, shift, name, &more).await;
            assert_eq!(grouped["total"], usual["total"], "{name} by {group_by}");
            reports.push(grouped);
        }
    }
    reports
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}

fn sum_of(figures: &Value) -> f64 {
    figures.as_object().unwrap().values().map(number).sum()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual} is not {expected}"
    );
}

fn seconds_between(resource: &Value, earlier: &str, later: &str) -> f64 {
    (time_of(&resource[later]) - time_of(&resource[earlier])).as_seconds_f64()
}

async fn throughput_is_that_of_the_tasks(node: &Node, shift: &Shift, tasks: &[Value]) {
    let total = &report(node, shift, "throughput", "").await["total"];
    assert_has(
        total,
        json!({"completed": 3, "failed": 1, "canceled": 1, "late": 1}),
    );

    let is_completed_order =
        |task: &&Value| task["status"] == "COMPLETED" && task["taskType"] != "MAKE_WAY";
    for (figure, end) in [
        ("queueSeconds", "assignedAt"),
        ("leadSeconds", "finishedAt"),
    ] {
        let completed = tasks.iter().filter(is_completed_order);
        let mut seconds: Vec<f64> = completed
            .map(|task| seconds_between(task, "createdAt", end))
            .collect();
        seconds.sort_by(f64::total_cmp);
        assert_near(number(&total[figure]["p50"]), seconds[1], 0.002);
        assert_near(number(&total[figure]["p95"]), seconds[2], 0.002);
    }

    let by_point = report(
        node,
        shift,
        "throughput",
        &format!("&groupBy=point&map={}", shift.site.id),
    )
    .await;
    let rows = by_point["rows"].as_array().unwrap();
    let at_b = rows.iter().find(|row| row["key"] == "B").unwrap();
    assert_has(
        at_b,
        json!({"completed": 1, "late": 1, "pointId": shift.site.named["B"]}),
    );
}

async fn utilisation_is_that_of_the_tasks_and_the_poses(
    node: &Node,
    shift: &Shift,
    tasks: &[Value],
) {
    let utilisation = report(node, shift, "utilisation", "").await;
    assert_has(&utilisation["rows"], json!([{"key": "r1"}, {"key": "r2"}]));

    for row in utilisation["rows"].as_array().unwrap() {
        let seconds = &row["secondsByActivity"];
        assert_near(sum_of(seconds), shift.seconds(), 0.01);

        // A change is seen at the next tick, and a pause of under half a second is not noted.
        let own_tasks: Vec<&Value> = tasks
            .iter()
            .filter(|task| task["robotId"] == row["key"])
            .collect();
        let busy = own_tasks
            .iter()
            .map(|task| seconds_between(task, "assignedAt", "finishedAt"));
        let reported_busy = number(&seconds["WORKING"]) + number(&seconds["WAITING"]);
        assert_near(reported_busy, busy.sum(), own_tasks.len() as f64);

        let driven = meters_driven(node, &id_of(row, "key")).await;
        let loaded = number(&row["loadedMeters"]);
        assert_near(loaded + number(&row["emptyMeters"]), driven, 0.03 * driven);
        // Its transport leads 6 m from bay to bay.
        assert_near(loaded, 6.0, 0.5);
    }
}

async fn meters_driven(node: &Node, robot: &str) -> f64 {
    node.until_ingested().await;
    let path = format!("/robots/{robot}/messages?kind=telemetry&limit=1000");
    let mut spots: Vec<(f64, f64)> = Vec::new();
    for message in node.items(&path).await {
        let pose = &message["payload"]["payload"]["pose"];
        spots.push((pose["x"].as_f64().unwrap(), pose["y"].as_f64().unwrap()));
    }
    let steps = spots.windows(2);
    steps
        .map(|pair| (pair[1].0 - pair[0].0).hypot(pair[1].1 - pair[0].1))
        .sum()
}

async fn waiting_is_that_of_the_events(node: &Node, shift: &Shift) {
    let seconds_by_cause: Vec<(String, f64)> = sqlx::query_as(
        "SELECT cause, extract(epoch FROM sum(until - since))::float8
           FROM (SELECT data #>> '{wait,cause}' AS cause, (data ->> 'since')::timestamptz AS since,
                        lead((data ->> 'since')::timestamptz)
                            OVER (PARTITION BY aggregate_id ORDER BY sequence) AS until
                   FROM history.events WHERE event_type = 'ActivityNoted') spans
          WHERE cause IS NOT NULL
          GROUP BY cause",
    )
    .fetch_all(&node.database().await)
    .await
    .unwrap();

    let waiting = report(node, shift, "waiting", "").await;
    let total = &waiting["total"];
    for (cause, seconds) in &seconds_by_cause {
        assert_near(number(&total["secondsByCause"][cause]), *seconds, 0.002);
    }
    assert_eq!(
        total["secondsByCause"].as_object().unwrap().len(),
        seconds_by_cause.len()
    );

    // One had to let the other pass, and the longest waits were at nodes of the map.
    assert!(sum_of(&total["secondsByBlocker"]) > 0.5, "{waiting}");
    assert!(
        shift
            .site
            .named
            .contains_key(&id_of(&waiting["rows"][0], "key"))
    );
}

async fn faults_are_those_of_the_tasks_and_the_alerts(node: &Node, shift: &Shift, tasks: &[Value]) {
    let total = &report(node, shift, "faults", "").await["total"];

    let failed = tasks
        .iter()
        .find(|task| task["status"] == "FAILED")
        .unwrap();
    let cause = id_of(failed, "errorCode");
    assert_has(
        total,
        json!({"failures": 1, "failuresByCause": {cause: {"count": 1}}}),
    );

    let mut counts: BTreeMap<String, u32> = BTreeMap::new();
    for alert in node
        .items(&format!("/alerts?asOf={}", as_text(shift.to)))
        .await
    {
        *counts.entry(id_of(&alert, "kind")).or_default() += 1;
    }
    assert_eq!(total["alerts"], counts.values().sum::<u32>());
    for (kind, count) in counts {
        assert_eq!(total["alertsByCause"][&kind]["count"], count, "{kind}");
    }
}

async fn timelines_cover_each_life(node: &Node, shift: &Shift, tasks: &[Value]) {
    for task in tasks {
        let timeline = node
            .get(&format!("/tasks/{}/timeline", id_of(task, "taskId")))
            .await;
        let mut reached = time_of(&task["createdAt"]);
        for phase in timeline["phases"].as_array().unwrap() {
            assert_eq!(time_of(&phase["from"]), reached, "{timeline}");
            reached = time_of(&phase["to"]);
        }
        assert_eq!(reached, time_of(&task["finishedAt"]), "{timeline}");
    }

    let timeline = node.get(&format!("{}/timeline", shift.blocked_task)).await;
    let blocked = json!({"kind": "WAITING", "reason": "traffic_blocked"});
    let phases = timeline["phases"].as_array().unwrap();
    assert!(
        phases.iter().any(|phase| has(phase, &blocked)),
        "{timeline}"
    );
}

async fn csv_and_the_command_line_say_the_same(node: &Node, shift: &Shift) {
    let from = as_text(shift.from);
    let to = as_text(shift.to);
    for name in REPORTS {
        let command = [
            "report",
            name,
            "--from",
            &from,
            "--to",
            &to,
            "--group-by",
            "robot",
        ];
        let printed = node.cli_ok(&[&command[..], &["--json"]].concat()).await;
        let answered = report(node, shift, name, "&groupBy=robot").await;
        assert_eq!(printed.parse::<Value>().unwrap(), answered);

        let path = format!(
            "/reports/{name}?{}&groupBy=robot&format=csv",
            shift.period()
        );
        let download = node.request("GET", &path).send().await.unwrap();
        let table = download.text().await.unwrap();
        assert_eq!(
            table.lines().count(),
            1 + answered["rows"].as_array().unwrap().len()
        );
        assert_eq!(
            node.cli_ok(&[&command[..], &["--format=csv"]].concat())
                .await,
            table
        );
    }
}

async fn a_limited_user_counts_only_their_robot(node: &Node, shift: &Shift) {
    let (user, viewer) = node.user("viewer", "Viewer").await;
    node.put(
        &format!("{user}/access"),
        json!({"allowedRobotIds": ["r2"]}),
    )
    .await;

    let throughput = report(&viewer, shift, "throughput", "").await;
    assert_has(
        &throughput["total"],
        json!({"completed": 1, "failed": 1, "late": 0}),
    );
    for name in REPORTS {
        let text = report(&viewer, shift, name, "&groupBy=robot").await["rows"].to_string();
        assert!(!text.contains(r#""key":"r1""#), "{text}");
    }
    let hidden = format!("{}/timeline", shift.blocked_task);
    viewer.try_get(&hidden).await.refused(404, "not_found");
}

async fn the_past_has_its_summary_and_its_alerts(node: &Node, shift: &Shift) {
    let blocked = node.get(&shift.blocked_task).await;
    let then = as_text(time_of(&blocked["startedAt"]) + TimeDelta::milliseconds(200));

    let summary = node.get(&format!("/fleet/summary?asOf={then}")).await;
    assert_eq!(summary["activeTaskCount"], 1, "{summary}");
    assert_eq!(node.get("/fleet/summary").await["activeTaskCount"], 0);

    let overview_path = format!(
        "/traffic/overview?mapVersionId={}&asOf={then}",
        shift.site.id
    );
    let overview = node.get(&overview_path).await;
    assert!(overview.to_string().contains("r1"), "{overview}");

    let alerts = node
        .items(&format!("/alerts?kind=task_failed&asOf={then}"))
        .await;
    assert_eq!(alerts.len(), 0);
}

async fn a_trace_gives_reasons_and_names(node: &Node, tasks: &[Value]) {
    let failed = tasks
        .iter()
        .find(|task| task["status"] == "FAILED")
        .unwrap();
    let id = id_of(failed, "taskId");
    let text = node.cli_ok(&["trace", &id]).await;
    let tree = node.get(&format!("/traces/{id}")).await.to_string();

    let reason = format!("{}: ", id_of(failed, "errorCode"));
    for shown in [text, tree] {
        assert!(
            shown.contains("Doomed") && shown.contains(&reason),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn a_report_refuses_what_it_cannot_read_and_is_empty_where_nothing_happened() {
    let node = Node::start().await;

    for query in [
        "timeZone=Mars/Olympus",
        "groupBy=week",
        "from=yesterday-ish",
        "from=2026-02-01&to=2026-01-01",
        "map=Nowhere",
    ] {
        let answer = node.try_get(&format!("/reports/throughput?{query}")).await;
        assert!(
            [400, 422].contains(&answer.status),
            "{query}: {}",
            answer.body
        );
    }

    let long_ago = node
        .get("/reports/throughput?from=0001-01-01&to=9999-01-01&groupBy=hour")
        .await;
    assert_has(&long_ago, json!({"total": {"completed": 0}, "rows": []}));
}
