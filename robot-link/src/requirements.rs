//! Checks a NATS against all that Retrace needs of it. It leaves nothing there but the probe's
//! stream, and no robot hears of it.

use std::time::Duration;

use async_nats::jetstream::stream::{Info, RetentionPolicy, StorageType};
use futures::TryStreamExt;
use retrace_contracts::{Dialect, Subject, classic, v1};
use retrace_domain::DateTime;
use retrace_eventlog::{Check, now};
use retrace_vda5050::BridgedSubject;
use tokio::time::timeout;

use crate::{
    Credentials, Result,
    account::Account,
    connection::Connection,
    consumer,
    cursor::to_micros,
    nats,
    probe::{self, ProbeOutcome},
    streams::StreamPlan,
};

/// The default of NATS. The route across a large site is a good part of it.
const MIN_PAYLOAD_BYTES: usize = 1 << 20;
/// A server never delivers a message with this reply subject, which is reserved for itself.
const RESERVED_REPLY: &str = "_R_.retrace";
const COMPLAINT_TIMEOUT: Duration = Duration::from_secs(2);

/// `replicas` is how many servers are to keep each of our streams.
pub async fn check_nats(
    credentials: &Credentials,
    replicas: usize,
    has_bridge: bool,
) -> Vec<Check> {
    let name = "NATS connection";
    let connection = match credentials.connect_to_jetstream().await {
        Ok(connection) => connection,
        Err(error) => {
            let detail = format!("{error}; check --nats-url and the credentials");
            return vec![Check::problem(name, detail)];
        }
    };
    if !connection.is_connected() {
        let detail = "nothing answers, so no robot can be reached; check --nats-url";
        return vec![Check::warning(name, detail)];
    }

    let mut checks = vec![
        check_version(&connection, replicas),
        check_payload(&connection),
        check_permissions(&connection, has_bridge).await,
    ];
    if let Err(error) = check_jetstream(&connection, replicas, has_bridge, &mut checks).await {
        // A cluster does not answer while it elects a leader.
        let may_pass = connection.client.server_info().jetstream;
        checks.push(if may_pass {
            Check::warning("NATS JetStream", error.to_string())
        } else {
            Check::problem("NATS JetStream", error.to_string())
        });
    }
    checks
}

fn check_version(connection: &Connection, replicas: usize) -> Check {
    let name = "NATS version";
    let client = &connection.client;
    let version = client.server_info().version;
    if !client.is_server_compatible(2, 9, 0) {
        return Check::problem(name, format!("it is {version}; use 2.9 or later"));
    }
    if replicas > 1 && !client.is_server_compatible(2, 10, 0) {
        let detail =
            "a cluster of NATS 2.9 can lose or repeat messages after a crash; use 2.10 or later";
        return Check::warning(name, detail);
    }
    Check::ok(name, format!("it is {version}"))
}

fn check_payload(connection: &Connection) -> Check {
    let name = "NATS message size";
    let bytes = connection.client.server_info().max_payload;
    if bytes < MIN_PAYLOAD_BYTES {
        let detail = format!(
            "it takes {bytes} bytes, so a task with a long route or mission fails; set \
             `max_payload` to 1MB"
        );
        return Check::warning(name, detail);
    }
    Check::ok(name, format!("it takes {bytes} bytes"))
}

async fn check_permissions(connection: &Connection, has_bridge: bool) -> Check {
    let name = "NATS rights";
    if !connection.client.server_info().auth_required {
        return Check::ok(name, "it asks for no login");
    }

    let mut forbidden = Vec::new();
    for subject in subjects_that_we_publish_to(has_bridge) {
        match may_publish(connection, &subject).await {
            Ok(true) => {}
            Ok(false) => forbidden.push(subject),
            Err(error) => return Check::warning(name, format!("can't be checked: {error}")),
        }
    }
    if forbidden.is_empty() {
        return Check::ok(name, "Retrace may publish all that it sends");
    }
    let detail = format!(
        "allow Retrace's user to publish to {}",
        forbidden.join(", ")
    );
    Check::warning(name, detail)
}

/// With `ID` in the place of a robot's id.
fn subjects_that_we_publish_to(has_bridge: bool) -> Vec<String> {
    let dialects = [
        (Dialect::V1, v1::ToRobot::KINDS),
        (Dialect::Classic, classic::ToRobot::KINDS),
    ];
    let mut subjects = vec![probe::SUBJECT.to_owned()];
    for (dialect, kinds) in dialects {
        for kind in kinds {
            let subject = Subject {
                dialect,
                kind,
                robot_id: "ID",
            };
            subjects.push(subject.to_string());
        }
    }
    if has_bridge {
        let patterns = BridgedSubject::INBOUND
            .iter()
            .chain([&BridgedSubject::OUTBOUND]);
        subjects.extend(patterns.map(|pattern| pattern.replace('*', "ID")));
    }
    subjects.sort();
    subjects.dedup();
    subjects
}

/// The server checks the subject before the reply subject. So whichever of the two it complains of
/// gives the answer, and nothing is delivered.
async fn may_publish(connection: &Connection, subject: &str) -> Result<bool> {
    let mut complaints = connection.violations.subscribe();
    connection
        .client
        .publish_with_reply(subject.to_owned(), RESERVED_REPLY, "".into())
        .await
        .map_err(nats)?;

    let candidates = [subject, RESERVED_REPLY];
    let complaint = timeout(COMPLAINT_TIMEOUT, complaints.next_about(&candidates)).await;
    Ok(complaint.map_err(nats)? == RESERVED_REPLY)
}

async fn check_jetstream(
    connection: &Connection,
    replicas: usize,
    has_bridge: bool,
    checks: &mut Vec<Check>,
) -> Result<()> {
    let existing = connection.list_streams().await?;
    let plan = match StreamPlan::around(&existing, has_bridge) {
        Ok(plan) => plan,
        Err(clash) => {
            checks.push(Check::problem("NATS streams", clash.to_string()));
            return Ok(());
        }
    };
    checks.push(check_streams(connection, &plan, &existing).await?);

    let account = connection.account(replicas).await?;
    let missing_streams = plan.missing(&existing).len();
    if let Some(max_streams) = account.max_streams() {
        // The probe must not take the last place that one of the others needs.
        let needed = (account.streams + missing_streams) as u64;
        if missing_streams > 0 && needed >= max_streams {
            checks.push(too_few_streams(needed, max_streams));
            return Ok(());
        }
    }
    check_store_and_clock(connection, &account, replicas, checks).await
}

fn too_few_streams(needed: u64, max_streams: u64) -> Check {
    let name = "NATS limits";
    let detail = format!(
        "the account may have {max_streams} streams; raise `max_streams` to {}",
        needed + 1
    );
    if needed > max_streams {
        Check::problem(name, detail)
    } else {
        Check::warning(name, detail)
    }
}

async fn check_streams(
    connection: &Connection,
    plan: &StreamPlan,
    existing: &[Info],
) -> Result<Check> {
    let mut advice = Vec::new();
    for stream in existing {
        let name = &stream.config.name;
        if !plan.ingested.contains(name) {
            continue;
        }
        if stream.config.storage == StorageType::Memory {
            advice.push(format!(
                "{name} loses its messages when NATS restarts, so keep it in files"
            ));
        }
        if stream.config.retention == RetentionPolicy::WorkQueue
            && let Some(other) = other_consumer(connection, name).await?
        {
            advice.push(format!(
                "{name} is a work queue, which only one can read, so delete its consumer {other}"
            ));
        }
    }

    let name = "NATS streams";
    if advice.is_empty() {
        let streams: Vec<&str> = plan.ingested.iter().map(String::as_str).collect();
        return Ok(Check::ok(
            name,
            format!("Retrace reads {}", streams.join(", ")),
        ));
    }
    Ok(Check::warning(name, advice.join("; ")))
}

async fn other_consumer(connection: &Connection, stream: &str) -> Result<Option<String>> {
    let stream = connection.jetstream.get_stream_no_info(stream).await;
    let names: Vec<String> = stream
        .map_err(nats)?
        .consumer_names()
        .try_collect()
        .await
        .map_err(nats)?;
    Ok(names.into_iter().find(|name| name != consumer::NAME))
}

/// A full store is only a warning, because it takes a running node to empty it.
async fn check_store_and_clock(
    connection: &Connection,
    account: &Account,
    replicas: usize,
    checks: &mut Vec<Check>,
) -> Result<()> {
    let name = "NATS store";
    let stream = connection.ensure_probe_stream(replicas).await?;
    let asked_at = now();
    if connection.probe().await? == ProbeOutcome::StoreIsFull {
        let detail = "it is full, and drops what robots publish; raise `max_file_store`";
        checks.push(Check::warning(name, detail));
        return Ok(());
    }

    let used = account.storage;
    checks.push(match account.max_storage() {
        Some(size) if used > size / 2 => {
            let detail = format!("{used} of its {size} bytes are in use; raise `max_file`");
            Check::warning(name, detail)
        }
        Some(_) | None => Check::ok(name, format!("it takes messages, and holds {used} bytes")),
    });

    let stored = stream.get_last_raw_message_by_subject(probe::SUBJECT).await;
    let stored_at = to_micros(stored.map_err(nats)?.time.unix_timestamp_nanos());
    let server_time = DateTime::from_timestamp_micros(stored_at).unwrap_or_default();
    checks.push(Check::of_clock("NATS clock", asked_at, server_time, now()));
    Ok(())
}
