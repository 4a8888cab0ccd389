//! Holds the installation against the ledger and against NATS, through SQL, HTTP and the command line.

use std::collections::{BTreeMap, HashMap};

use async_nats::jetstream::consumer::pull::OrderedConfig;
use futures::StreamExt;
use retrace_contracts::{Subject, classic, v1};
use retrace_domain::robot::{Report, TaskUpdate};
use sqlx::PgPool;

use super::{
    Installation,
    workload::{BY_HAND, Ledger, PROBE, STEPS, WORKERS},
};
use crate::harness::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Breach {
    /// It was acknowledged and is not there exactly once, or it got an answer that no fault excuses.
    Command,
    Message,
    Chain,
    Projection,
    OpenExecution,
    TaskRunTwice,
    /// It was obeyed after it had expired, or reached its robot twice.
    Motion,
}

pub(super) async fn check(site: &Installation, ledger: &Ledger) -> Vec<(Breach, String)> {
    let (node, database) = (&site.nodes[0], site.nodes[0].database().await);
    node.until_ingested().await;
    let fails = async |command: [&str; 2]| {
        let (code, printed) = node.cli(&command).await;
        Vec::from_iter((code != 0).then_some(printed))
    };
    let findings = [
        (Breach::Command, commands(&database, ledger).await),
        (Breach::Message, messages(site, ledger).await),
        (Breach::Chain, fails(["log", "verify"]).await),
        (Breach::Projection, fails(["projections", "check"]).await),
        (Breach::OpenExecution, executions(node).await),
        (Breach::TaskRunTwice, runs(&database).await),
        (Breach::Motion, motions(&database).await),
    ];
    findings
        .into_iter()
        .flat_map(|(breach, all)| all.into_iter().map(move |text| (breach, text)))
        .collect()
}

async fn commands(database: &PgPool, ledger: &Ledger) -> Vec<String> {
    let counts: Vec<(String, Option<String>, i64)> = sqlx::query_as(
        "SELECT correlation_id, event_type, count(*) FROM history.events GROUP BY 1, 2
          UNION ALL SELECT request_id, NULL, count(*) FROM facts WHERE request_id IS NOT NULL GROUP BY 1",
    )
    .fetch_all(database)
    .await
    .unwrap();
    let counts: HashMap<_, _> = counts
        .iter()
        .map(|(key, event, count)| ((key, event.as_deref()), *count))
        .collect();
    println!(
        "{} acknowledged commands, after {} retries",
        ledger.commands.len(),
        ledger.retries
    );
    let miscounted = ledger.commands.iter().filter_map(|(key, event)| {
        let count = counts.get(&(key, *event)).copied().unwrap_or(0);
        (count != 1).then(|| format!("{key} ({event:?}) is there {count} times"))
    });
    miscounted.chain(ledger.wrong_answers.clone()).collect()
}

/// A message is known by its subject, its content, and the microsecond at which NATS received it.
async fn messages(site: &Installation, ledger: &Ledger) -> Vec<String> {
    let (mut stored, mut probes) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    for robot in WORKERS.iter().chain(&BY_HAND).chain([&PROBE]) {
        for line in site.nodes[0]
            .cli_ok(&["replay", "--robot", robot])
            .await
            .lines()
        {
            let message: Value = serde_json::from_str(line).unwrap();
            let at = id_of(&message, "timestamp")
                .parse::<retrace_domain::DateTime>()
                .unwrap()
                .timestamp_micros();
            *stored
                .entry((
                    id_of(&message, "subject"),
                    message["payload"].to_string(),
                    at,
                ))
                .or_default() += 1;
            if *robot == PROBE {
                *probes.entry(id_of(&message, "messageId")).or_default() += 1;
            }
        }
    }
    let twice = stored
        .iter()
        .filter(|(_, count)| **count > 1)
        .map(|(key, _)| format!("{key:?} is stored twice"));
    let lost = ledger
        .confirmed
        .iter()
        .filter(|id| probes.get(*id) != Some(&1));
    let mut findings: Vec<String> = twice
        .chain(lost.map(|id| format!("probe {id} is not stored once")))
        .collect();
    let (jetstream, mut kept) = (site.servers.jetstream().await, 0);
    for name in ["RETRACE_FACTS", "RETRACE_TASKS", "RETRACE_TELEMETRY"] {
        let stream = jetstream.get_stream(name).await.unwrap();
        let held = stream.cached_info().state.messages as usize;
        let consumer = stream
            .create_consumer(OrderedConfig::default())
            .await
            .unwrap();
        let mut all = consumer.messages().await.unwrap().take(held);
        while let Some(Ok(message)) = tokio::time::timeout(PATIENCE, all.next()).await.unwrap() {
            let (kind, info) = (
                Subject::parse(&message.subject).unwrap().kind,
                message.info().unwrap(),
            );
            // Ours were stored before they were sent.
            if !v1::ToRobot::KINDS.contains(&kind) && !classic::ToRobot::KINDS.contains(&kind) {
                let body = serde_json::from_slice::<Value>(&message.payload)
                    .unwrap()
                    .to_string();
                let key = (
                    message.subject.to_string(),
                    body,
                    (info.published.unix_timestamp_nanos() / 1000) as i64,
                );
                findings
                    .extend((!stored.contains_key(&key)).then(|| {
                        format!("{name} {}: {key:?} is not stored", info.stream_sequence)
                    }));
                kept += 1;
            }
            if info.pending == 0 {
                break;
            }
        }
    }
    println!(
        "{} stored messages, held against {kept} that NATS has and {} that it confirmed",
        stored.len(),
        ledger.confirmed.len()
    );
    findings
}

async fn executions(node: &Node) -> Vec<String> {
    let (all, mut ends) = (
        node.items("/executions?limit=1000").await,
        BTreeMap::<_, usize>::new(),
    );
    for execution in &all {
        let end = execution["errorCode"]
            .as_str()
            .or(execution["status"].as_str())
            .unwrap();
        *ends.entry(end).or_default() += 1;
    }
    println!("{} executions: {ends:?}", all.len());
    all.iter()
        .filter(|execution| execution["finishedAt"].is_null())
        .map(Value::to_string)
        .collect()
}

/// By its own reports, one robot takes a task's steps in order, and none after the end.
async fn runs(database: &PgPool) -> Vec<String> {
    let reports: Vec<(String, String, Vec<u8>)> = sqlx::query_as(
        "SELECT robot_id, subject, body FROM facts WHERE about IS NOT NULL AND NOT outgoing AND NOT repeated ORDER BY position",
    )
    .fetch_all(database)
    .await
    .unwrap();
    let (mut reached, mut findings) = (HashMap::new(), Vec::new());
    for (robot, subject, body) in reports {
        let Some(Report::Task { task_id, update }) = retrace_robot_link::read(&subject, &body)
        else {
            continue;
        };
        let step = match update {
            TaskUpdate::Running { step_id, .. } => STEPS
                .iter()
                .position(|id| Some(*id) == step_id.as_deref())
                .unwrap_or(0),
            TaskUpdate::Done | TaskUpdate::Failed(_) | TaskUpdate::Canceled => STEPS.len(),
            TaskUpdate::Paused | TaskUpdate::Delayed(_) => continue,
        };
        if let Some(before) = reached.insert(task_id.clone(), (robot.clone(), step))
            && (before.0 != robot || before.1 > step)
        {
            findings.push(format!(
                "task {task_id}: {robot} is at step {step}, after {before:?}"
            ));
        }
    }
    findings
}

/// The robots share our clock, and acknowledge every command that they don't ignore.
async fn motions(database: &PgPool) -> Vec<String> {
    sqlx::query_scalar(
        "SELECT command.message_id FROM facts command JOIN facts ack ON ack.correlation_id = command.message_id
          WHERE command.expires_at IS NOT NULL AND NOT ack.outgoing AND NOT ack.repeated
          GROUP BY 1 HAVING count(*) > 1 OR bool_or(ack.robot_time > command.expires_at)",
    )
    .fetch_all(database)
    .await
    .unwrap()
}
