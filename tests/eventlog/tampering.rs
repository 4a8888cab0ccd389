//! `retrace log verify` finds what was done to the logs behind the server's back.

use nix::sys::signal::Signal;

use crate::harness::*;

/// A change to one table, and what `verify` must say of it.
struct Tampering {
    table: &'static str,
    sql: &'static str,
    finding: &'static str,
}

/// These rely on the log that `fill_all_logs` leaves, whose third event creates "B".
const TAMPERINGS: [Tampering; 8] = [
    Tampering {
        table: "events",
        sql: r#"UPDATE events SET payload = replace(payload::text, '"B"', '"X"')::json
                WHERE payload::text LIKE '%"B"%'"#,
        finding: "events, position 3: the row does not match",
    },
    Tampering {
        table: "events",
        sql: "DELETE FROM events WHERE position = 3",
        finding: "events, position 3: 1 row(s) are missing",
    },
    // Swaps events 5 and 6, in two steps because positions are unique.
    Tampering {
        table: "events",
        sql: "UPDATE events SET position = position + 100 WHERE position IN (5, 6);
              UPDATE events SET position = 111 - position WHERE position > 100",
        finding: "events, position 5",
    },
    // Adds a copy of the last event.
    Tampering {
        table: "events",
        sql: "INSERT INTO events
              SELECT aggregate_type, 'x', 1, event_type, event_version, payload, metadata,
                     position + 1, recorded_at, hash
              FROM events ORDER BY position DESC LIMIT 1",
        finding: "the row does not match",
    },
    Tampering {
        table: "facts",
        sql: "UPDATE facts SET body = 'x' WHERE position = 2",
        finding: "facts, position 2",
    },
    Tampering {
        table: "facts",
        sql: "DELETE FROM facts WHERE position = 4",
        finding: "facts, position 4",
    },
    Tampering {
        table: "telemetry_chunks",
        sql: "UPDATE telemetry_chunks SET data = 'x' WHERE batch = 2",
        finding: "telemetry, position 2",
    },
    Tampering {
        table: "telemetry_chunks",
        sql: "DELETE FROM telemetry_chunks WHERE batch = 1",
        finding: "telemetry, position 1",
    },
];

#[tokio::test]
async fn verify_names_what_was_changed_removed_inserted_reordered_or_cut_off() {
    let mut node = Node::start().await;
    let robot = fill_all_logs(&node).await;
    a_plain_delete_is_refused(&node).await;

    // From here on the logs stand still.
    drop(robot);
    node.until_ingested().await;
    node.restart(Signal::SIGINT);

    let printed = node.cli_ok(&["log", "verify", "--json"]).await;
    let report: Value = serde_json::from_str(&printed).unwrap();
    let head = id_of(&report, "head");
    node.cli_ok(&["log", "verify", "--expect", &head]).await;

    for tampering in TAMPERINGS {
        verify_finds(&node, tampering).await;
    }
    only_a_known_head_reveals_a_missing_tail(&node, &head).await;
}

/// Missions make events, alarms make facts, and the robot sends telemetry by itself.
async fn fill_all_logs(node: &Node) -> WireRobot {
    for name in ["A", "B", "C"] {
        node.draft(name, json!([])).await;
    }
    let robot = WireRobot::connect(node, "r1").await;
    for name in ["A", "B", "C"] {
        let alarm = json!({"severity": "INFO", "code": name});
        robot.say("alarm", alarm).await;
    }

    eventually(async || {
        let batches = node.count("telemetry_batches").await;
        if batches > 2 { Ok(()) } else { Err(batches) }
    })
    .await;
    robot
}

async fn a_plain_delete_is_refused(node: &Node) {
    let database = node.database().await;
    let outcome = sqlx::query("DELETE FROM events").execute(&database).await;

    let error = outcome.unwrap_err().to_string();
    assert!(error.contains("append-only"), "{error}");
}

/// Runs SQL as a superuser can, without the triggers that keep the logs append-only.
async fn sql_without_triggers(node: &Node, statements: &str) {
    let sql = format!("SET session_replication_role = replica; {statements}");
    node.sql(&sql).await;
}

/// Tampers with a table, checks the finding, and puts the table back as it was.
async fn verify_finds(node: &Node, tampering: Tampering) {
    let Tampering {
        table,
        sql,
        finding,
    } = tampering;
    sql_without_triggers(node, &format!("CREATE TABLE kept AS TABLE {table}; {sql}")).await;

    let (exit_code, printed) = node.cli(&["log", "verify"]).await;
    assert_eq!(exit_code, 1, "{sql}: {printed}");
    assert!(printed.contains(finding), "{sql}: {printed}");

    let restore = format!("DELETE FROM {table}; INSERT INTO {table} TABLE kept; DROP TABLE kept");
    sql_without_triggers(node, &restore).await;
}

/// A log that is cut short, with its head row set to match, is a valid log in itself.
async fn only_a_known_head_reveals_a_missing_tail(node: &Node, known_head: &str) {
    let cut_off_the_tail = "
        DELETE FROM events WHERE position >= 7;
        UPDATE log_head
        SET event_position = 6, event_hash = (SELECT hash FROM events WHERE position = 6)";
    sql_without_triggers(node, cut_off_the_tail).await;

    node.cli_ok(&["log", "verify"]).await;

    let (_, printed) = node.cli(&["log", "verify", "--expect", known_head]).await;
    assert!(printed.contains("its tail was cut off"), "{printed}");
}
