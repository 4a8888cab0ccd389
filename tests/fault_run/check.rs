//! Compares the installation with the ledger and with NATS, through SQL, HTTP and the command
//! line. Each check returns a line for every violation that it finds.

use std::{collections::HashMap, fs};

use async_nats::jetstream::{
    self,
    consumer::{AckPolicy, pull},
};
use futures::StreamExt;
use retrace_contracts::{MapAnchors, Subject, classic, v1};
use retrace_domain::{
    DateTime,
    robot::{Report, TaskUpdate},
};
use retrace_vda5050::{BridgedSubject, Passage};
use sqlx::PgPool;

use super::{
    installation::Installation,
    ledger::Ledger,
    work,
    workload::{MISSION_ROBOTS, PROBE_ROBOT, Round, STEP_IDS},
};
use crate::harness::*;

const STREAMS: [&str; 3] = ["RETRACE_FACTS", "RETRACE_TASKS", "RETRACE_TELEMETRY"];
const MESSAGES_PER_FETCH: usize = 1000;

/// The ways in which a guarantee can be broken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Breach {
    /// A command was acknowledged and is not there exactly once, or it got an answer that no fault
    /// excuses.
    Command,
    /// A robot's message was lost, or was stored twice.
    Message,
    /// The log's hash chain does not verify.
    Chain,
    /// A read model differs from what the log gives.
    Projection,
    /// An execution or a transport never ended.
    OpenWork,
    /// Too few of them ended well.
    FailedWork,
    /// A load was not delivered exactly once.
    Load,
    /// Two robots came too close.
    Distance,
    /// A webhook missed an item, or got them out of order.
    Webhook,
    /// A task went back a step, or was run by two robots.
    TaskRunTwice,
    /// A motion command was obeyed after it had expired, or reached its robot twice.
    Motion,
}

/// Runs every check, and returns each breach with its description.
pub(super) async fn check(installation: &Installation, round: &Round) -> Vec<(Breach, String)> {
    let node = installation.node();
    let database = node.database().await;
    node.until_ingested().await;

    let commands = check_commands(&database, &round.ledger).await;
    let messages = check_messages(installation, &round.ledger).await;
    let chain = check_with_cli(node, &["log", "verify"]).await;
    let projections = check_with_cli(node, &["projections", "check"]).await;
    let open_work = work::check_all_has_ended(node).await;
    let failed_work = work::check_most_is_done(node).await;
    let loads = work::check_loads(node).await;
    let distances = round.floor.check_distances();
    let deliveries = round.receiver.check_deliveries(node).await;
    let task_runs = check_task_runs(&database).await;
    let motions = check_motions(&database).await;

    let mut findings = Vec::new();
    for (breach, descriptions) in [
        (Breach::Command, commands),
        (Breach::Command, wrong_answers(installation, &round.ledger)),
        (Breach::Message, messages),
        (Breach::Chain, chain),
        (Breach::Projection, projections),
        (Breach::OpenWork, open_work),
        (Breach::FailedWork, failed_work),
        (Breach::Load, loads),
        (Breach::Distance, distances),
        (Breach::Webhook, deliveries),
        (Breach::TaskRunTwice, task_runs),
        (Breach::Motion, motions),
    ] {
        for description in descriptions {
            findings.push((breach, description));
        }
    }
    findings
}

/// A subcommand that checks the data must succeed.
async fn check_with_cli(node: &Node, arguments: &[&str]) -> Vec<String> {
    let (code, printed) = node.cli(arguments).await;
    if code == 0 { Vec::new() } else { vec![printed] }
}

/// Each acknowledged command is stored exactly once, as an event or as a message to a robot.
async fn check_commands(database: &PgPool, ledger: &Ledger) -> Vec<String> {
    let rows: Vec<(String, Option<String>, i64)> = sqlx::query_as(
        "SELECT correlation_id, event_type, count(*) FROM history.events GROUP BY 1, 2
         UNION ALL
         SELECT request_id, NULL, count(*) FROM facts WHERE request_id IS NOT NULL GROUP BY 1",
    )
    .fetch_all(database)
    .await
    .unwrap();
    let mut counts = HashMap::new();
    for (correlation_id, event_type, count) in &rows {
        counts.insert((correlation_id, event_type.as_deref()), *count);
    }
    println!(
        "{} acknowledged commands, after {} retries",
        ledger.commands.len(),
        ledger.retries
    );

    let mut findings = Vec::new();
    for command in &ledger.commands {
        let id = &command.correlation_id;
        let event_type = command.event_type;
        let count = counts.get(&(id, event_type)).copied().unwrap_or(0);
        if count != 1 {
            findings.push(format!("{id} ({event_type:?}) is there {count} times"));
        }
    }
    findings
}

/// Our full disk is a limit on the size of files. Postgres calls a table that can't grow for that
/// an internal error, which it doesn't on a real one. So those answers are left out.
fn wrong_answers(installation: &Installation, ledger: &Ledger) -> Vec<String> {
    let logs = installation
        .hosts
        .each_ref()
        .map(|host| fs::read_to_string(&host.node.log_file).unwrap());
    let is_about_a_table =
        |line: &&str| line.contains("File too large") && !line.contains("log file");
    let excuses: Vec<&str> = logs
        .iter()
        .flat_map(|log| log.lines())
        .filter(is_about_a_table)
        .collect();

    let mut findings = Vec::new();
    for answer in &ledger.wrong_answers {
        let correlation_id = &answer.correlation_id;
        let is_excused = excuses.iter().any(|line| line.contains(correlation_id));
        if !is_excused {
            findings.push(answer.description.clone());
        }
    }
    findings
}

/// What identifies a message, both in NATS and in the log.
#[derive(Debug, PartialEq, Eq, Hash)]
struct MessageKey {
    subject: String,
    /// The JSON, parsed and written again, so that its formatting does not matter.
    body: String,
    /// When NATS received the message, in microseconds since the epoch.
    received_at_us: i64,
}

impl MessageKey {
    /// The key of a line that `retrace replay` printed.
    fn of_replayed(message: &Value) -> Self {
        let received_at: DateTime = id_of(message, "timestamp").parse().unwrap();
        Self {
            subject: id_of(message, "subject"),
            body: message["payload"].to_string(),
            received_at_us: received_at.timestamp_micros(),
        }
    }

    fn of_retained(message: &jetstream::Message) -> Self {
        let body: Value = serde_json::from_slice(&message.payload).unwrap();
        let received_at = message.info().unwrap().published;
        Self {
            subject: message.subject.to_string(),
            body: body.to_string(),
            received_at_us: (received_at.unix_timestamp_nanos() / 1000) as i64,
        }
    }
}

/// How many times each message is in the log.
#[derive(Default)]
struct StoredMessages {
    by_key: HashMap<MessageKey, usize>,
    probes_by_id: HashMap<String, usize>,
}

/// A robot's message that a stream still has.
struct RetainedMessage {
    stream_sequence: u64,
    key: MessageKey,
}

/// No message is stored twice, and each that NATS confirmed or still has is stored.
async fn check_messages(installation: &Installation, ledger: &Ledger) -> Vec<String> {
    let stored = stored_messages(installation.node()).await;
    let mut findings = Vec::new();

    for (key, count) in &stored.by_key {
        if *count > 1 {
            findings.push(format!("{key:?} is stored twice"));
        }
    }

    for id in &ledger.confirmed_probes {
        if stored.probes_by_id.get(id) != Some(&1) {
            findings.push(format!("probe {id} is not stored once"));
        }
    }

    let jetstream = installation.servers.jetstream().await;
    let mut retained_count = 0;
    for stream in STREAMS {
        let retained = retained_messages(&jetstream, stream).await;
        retained_count += retained.len();
        for RetainedMessage {
            stream_sequence,
            key,
        } in retained
        {
            if !stored.by_key.contains_key(&key) {
                findings.push(format!("{stream} {stream_sequence}: {key:?} is not stored"));
            }
        }
    }

    println!(
        "{} stored messages, held against {retained_count} that NATS has and {} that it confirmed",
        stored.by_key.len(),
        ledger.confirmed_probes.len()
    );
    findings
}

async fn stored_messages(node: &Node) -> StoredMessages {
    let mut stored = StoredMessages::default();
    let registered = node.items("/robots").await;
    let robots = registered.iter().map(|robot| id_of(robot, "robotId"));
    for robot in robots.chain([PROBE_ROBOT.to_owned()]) {
        let replay = node.cli_ok(&["replay", "--robot", &robot]).await;
        for line in replay.lines() {
            let message: Value = serde_json::from_str(line).unwrap();
            let key = MessageKey::of_replayed(&message);
            *stored.by_key.entry(key).or_default() += 1;

            if robot == PROBE_ROBOT {
                let id = id_of(&message, "messageId");
                *stored.probes_by_id.entry(id).or_default() += 1;
            }
        }
    }
    stored
}

/// Reads a stream to its end. Messages to robots are left out, as they were stored before they
/// were sent.
async fn retained_messages(jetstream: &jetstream::Context, name: &str) -> Vec<RetainedMessage> {
    let stream = jetstream.get_stream(name).await.unwrap();
    let last_sequence = stream.cached_info().state.last_sequence;
    let reader = pull::Config {
        ack_policy: AckPolicy::None,
        inactive_threshold: PATIENCE,
        num_replicas: 1,
        ..Default::default()
    };
    let consumer = stream.create_consumer(reader).await.unwrap();

    let mut retained = Vec::new();
    let mut stream_sequence = 0;
    while stream_sequence < last_sequence {
        let request = consumer.fetch().max_messages(MESSAGES_PER_FETCH);
        let batch: Vec<_> = request.messages().await.unwrap().collect().await;
        // The last message may have been deleted.
        if batch.is_empty() {
            let progress = consumer.get_info().await.unwrap();
            assert_eq!(progress.num_pending, 0, "{name} can't be read to its end");
            break;
        }
        for message in batch {
            let message = message.unwrap();
            stream_sequence = message.info().unwrap().stream_sequence;
            if !is_to_robot(&message.subject) {
                retained.push(RetainedMessage {
                    stream_sequence,
                    key: MessageKey::of_retained(&message),
                });
            }
        }
    }
    retained
}

fn is_to_robot(subject: &str) -> bool {
    if let Some(bridged) = BridgedSubject::parse(subject) {
        return bridged.passage == Passage::Out;
    }
    let Subject { dialect, kind, .. } = Subject::parse(subject).unwrap();
    v1::ToRobot::KINDS.contains(&kind)
        || classic::ToRobot::KINDS.contains(&kind)
        || kind == MapAnchors::kind(dialect)
}

/// Who last reported on a task, and how far it had come.
struct TaskProgress {
    robot: String,
    step: usize,
}

/// By its own reports, one robot takes the mission's steps in order, and none after the end.
async fn check_task_runs(database: &PgPool) -> Vec<String> {
    let reports: Vec<(String, String, Vec<u8>)> = sqlx::query_as(
        "SELECT robot_id, subject, body
           FROM facts
          WHERE about IS NOT NULL AND NOT outgoing AND NOT repeated AND robot_id = ANY($1)
          ORDER BY position",
    )
    .bind(MISSION_ROBOTS)
    .fetch_all(database)
    .await
    .unwrap();

    let mut progress: HashMap<_, TaskProgress> = HashMap::new();
    let mut findings = Vec::new();
    for (robot, subject, body) in reports {
        let report = retrace_robot_link::read(&subject, &body);
        let Some(Report::Task { task_id, update }) = report else {
            continue;
        };
        let Some(step) = step_reached(&update) else {
            continue;
        };

        if let Some(before) = progress.get(&task_id)
            && (before.robot != robot || before.step > step)
        {
            findings.push(format!(
                "task {task_id}: {robot} is at step {step}, after ({:?}, {})",
                before.robot, before.step
            ));
        }
        progress.insert(task_id, TaskProgress { robot, step });
    }
    findings
}

/// The index of the step that an update tells of, if any. The end comes after the last step.
fn step_reached(update: &TaskUpdate) -> Option<usize> {
    match update {
        TaskUpdate::Running { step_id, .. } => {
            let step_id = step_id.as_deref();
            let index = STEP_IDS.iter().position(|id| Some(*id) == step_id);
            Some(index.unwrap_or(0))
        }
        TaskUpdate::Done | TaskUpdate::Failed(_) | TaskUpdate::Canceled => Some(STEP_IDS.len()),
        TaskUpdate::Paused | TaskUpdate::Delayed(_) => None,
    }
}

/// No motion command is acknowledged twice, or after it expired. This is enough because the robots
/// share our clock, and acknowledge every command that they don't ignore.
async fn check_motions(database: &PgPool) -> Vec<String> {
    sqlx::query_scalar(
        "SELECT command.message_id
           FROM facts command
           JOIN facts ack ON ack.correlation_id = command.message_id
          WHERE command.expires_at IS NOT NULL AND ack.kind LIKE '%ack' AND NOT ack.repeated
          GROUP BY 1
         HAVING count(*) > 1 OR bool_or(ack.robot_time > command.expires_at)",
    )
    .fetch_all(database)
    .await
    .unwrap()
}
