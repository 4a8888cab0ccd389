//! The log's guarantees, with two nodes on one database.

use cqrs_es::{
    EventStore,
    persist::{PersistedEventStore, SemanticVersionEventUpcaster},
};
use futures::future::join_all;
use postgres_es::PostgresEventRepository;
use retrace_domain::{Entity, Root, mission::Mission, user::User};
use retrace_eventlog::{Append, Log, Metadata, NewEvent, Stream};

use crate::harness::*;

#[tokio::test]
async fn with_64_clients_on_two_nodes_there_are_no_gaps_and_one_of_two_rivals_wins() {
    let first = Node::start().await;
    let second = first.peer(&[]).await;
    let (nodes, rounds) = ([&first.api, &second.api], 5);
    let clients = join_all((0..64).map(async |client| {
        let mut won = 0;
        for round in 0..rounds {
            let answer = nodes[client % 2]
                .try_post(
                    "/missions",
                    json!({"name": format!("{} {round} {}", client / 2, ["same", "SAME"][client % 2])}),
                )
                .await;
            if answer.status != 201 {
                answer.refused(409, "name_taken");
                continue;
            }
            won += 1;
            nodes[1 - client % 2].get(&answer.header("location")["/api/v1".len()..]).await;
        }
        won
    }));
    let follower = async {
        let seen = std::cell::RefCell::new(Vec::new());
        eventually(async || {
            let after = seen.borrow().last().copied().unwrap_or(0);
            let page = second.get(&format!("/events?after={after}")).await;
            seen.borrow_mut().extend(
                page["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|event| event["position"].as_i64().unwrap()),
            );
            if seen.borrow().len() > 32 * rounds {
                Ok(())
            } else {
                Err(after)
            }
        })
        .await;
        seen.into_inner()
    };
    let (wins, seen) = tokio::join!(clients, follower);
    assert!(
        wins.chunks(2).all(|rivals| rivals[0] + rivals[1] == rounds),
        "{wins:?}"
    );
    assert_eq!(seen, (1..=32 * rounds as i64 + 1).collect::<Vec<_>>());
    first.cli_ok(&["log", "verify"]).await;
}

#[tokio::test]
async fn an_append_that_is_held_open_is_not_skipped() {
    let first = Node::start().await;
    let second = first.peer(&[]).await;
    first.sql("CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(42); RETURN NEW; END';
               CREATE TRIGGER hold AFTER INSERT ON events FOR EACH ROW WHEN (NEW.payload::text LIKE '%Slow%') EXECUTE FUNCTION hold()").await;
    let mut gate = first.database().await.begin().await.unwrap();
    sqlx::query("SELECT pg_advisory_xact_lock(42)")
        .execute(&mut *gate)
        .await
        .unwrap();
    let waiting = async |on: &str| {
        eventually(async || {
            (first
                .count(&format!("pg_stat_activity WHERE wait_event = '{on}'"))
                .await
                > 0)
            .then_some(())
            .ok_or(on)
        })
        .await
    };
    tokio::join!(
        first.draft("Slow", json!([])),
        async {
            waiting("advisory").await;
            second.draft("Quick", json!([])).await
        },
        async {
            waiting("transactionid").await;
            assert_eq!(second.items("/events?after=1").await.len(), 0);
            gate.commit().await.unwrap();
        }
    );
    assert_has(
        &json!(second.items("/missions").await),
        json!([{"name": "Slow"}, {"name": "Quick"}]),
    );
}

#[tokio::test]
async fn the_stock_repository_loads_our_streams_and_old_events_are_upcast() {
    let node = Node::start().await;
    let id = node.mission("Stock", json!([wait_step(1.0)])).await;
    let store = PersistedEventStore::<_, Root<Mission>>::new_event_store(
        PostgresEventRepository::new(node.database().await),
    );
    assert_eq!(
        store
            .load_aggregate(&id)
            .await
            .unwrap()
            .aggregate
            .0
            .unwrap()
            .published()
            .unwrap()
            .version,
        1
    );

    let rename = |payload: Value| {
        serde_json::from_str(&payload.to_string().replace("Stock", "Upcast")).unwrap()
    };
    let log = Log::open(
        &node.database_url(),
        vec![Box::new(SemanticVersionEventUpcaster::new(
            "MissionCreated",
            "2",
            Box::new(rename),
        ))],
    )
    .await
    .unwrap();
    for loaded in [
        log.load::<Root<Mission>>(&id).await,
        log.load_at(&id, i64::MAX).await,
    ] {
        assert_eq!(loaded.unwrap().aggregate.0.unwrap().details.name, "Upcast");
    }
}

#[tokio::test]
async fn a_long_stream_is_loaded_from_a_snapshot_with_the_same_result() {
    let node = Node::start().await;
    let (id, open) = (id_of(&node.get("/auth/me").await, "userId"), async || {
        Log::open(&node.database_url(), Vec::new()).await.unwrap()
    });
    let change = retrace_domain::Stamped {
        at: chrono::Utc::now(),
        by: None,
        change: retrace_domain::user::Event::PasswordChanged {},
    };
    let append = async |expected, count| {
        let events = (0..count)
            .map(|_| NewEvent::new(&change, &Metadata::default()).unwrap())
            .collect();
        open()
            .await
            .append(Append {
                streams: vec![Stream {
                    aggregate_type: User::TYPE,
                    aggregate_id: id.clone(),
                    expected,
                    events,
                }],
                ..Append::default()
            })
            .await
            .unwrap()
    };
    let generation = async || {
        open()
            .await
            .load::<Root<User>>(&id)
            .await
            .unwrap()
            .aggregate
            .0
            .unwrap()
            .generation
    };
    append(1, 600).await;
    assert_eq!(
        (generation().await, node.count("stream_snapshots").await),
        (600, 1)
    );
    append(601, 3).await;
    assert_eq!(generation().await, 603);
    node.sql("UPDATE stream_snapshots SET state = '{}'").await;
    assert_eq!(generation().await, 603);
}

#[tokio::test]
async fn verify_names_what_was_changed_removed_inserted_reordered_or_cut_off() {
    let mut node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    for name in ["A", "B", "C"] {
        node.draft(name, json!([])).await;
        robot
            .say("alarm", json!({"severity": "INFO", "code": name}))
            .await;
    }
    eventually(async || {
        (node.count("telemetry_batches").await > 2)
            .then_some(())
            .ok_or(())
    })
    .await;
    assert!(
        sqlx::query("DELETE FROM events")
            .execute(&node.database().await)
            .await
            .unwrap_err()
            .to_string()
            .contains("append-only")
    );
    drop(robot);
    node.until_ingested().await;
    node.restart(nix::sys::signal::Signal::SIGINT);
    let head = id_of(
        &serde_json::from_str(&node.cli_ok(&["log", "verify", "--json"]).await).unwrap(),
        "head",
    );
    node.cli_ok(&["log", "verify", "--expect", &head]).await;

    let cases = [
        (
            "events",
            "UPDATE events SET payload = replace(payload::text, '\"B\"', '\"X\"')::json WHERE payload::text LIKE '%\"B\"%'",
            "events, position 6: the row does not match",
        ),
        (
            "events",
            "DELETE FROM events WHERE position = 3",
            "events, position 3: 1 row(s) are missing",
        ),
        (
            "events",
            "UPDATE events SET position = position + 100 WHERE position IN (5, 6); UPDATE events SET position = 111 - position WHERE position > 100",
            "events, position 5",
        ),
        (
            "events",
            "INSERT INTO events SELECT aggregate_type, 'x', 1, event_type, event_version, payload, metadata, 8, recorded_at, hash FROM events WHERE position = 7",
            "events, position 8",
        ),
        (
            "facts",
            "UPDATE facts SET body = 'x' WHERE position = 2",
            "facts, position 2",
        ),
        (
            "facts",
            "DELETE FROM facts WHERE position = 4",
            "facts, position 4",
        ),
        (
            "telemetry_chunks",
            "UPDATE telemetry_chunks SET data = 'x' WHERE batch = 2",
            "telemetry, position 2",
        ),
        (
            "telemetry_chunks",
            "DELETE FROM telemetry_chunks WHERE batch = 1",
            "telemetry, position 1",
        ),
    ];
    let behind_its_back = async |statements: String| {
        node.sql(&format!(
            "SET session_replication_role = replica; {statements}"
        ))
        .await
    };
    for (table, tampering, finding) in cases {
        behind_its_back(format!("CREATE TABLE kept AS TABLE {table}; {tampering}")).await;
        let (code, printed) = node.cli(&["log", "verify"]).await;
        assert!(
            code == 1 && printed.contains(finding),
            "{tampering}: {printed}"
        );
        behind_its_back(format!(
            "DELETE FROM {table}; INSERT INTO {table} TABLE kept; DROP TABLE kept"
        ))
        .await;
    }
    behind_its_back("DELETE FROM events WHERE position >= 7; UPDATE log_head SET event_position = 6, event_hash = (SELECT hash FROM events WHERE position = 6)".into()).await;
    node.cli_ok(&["log", "verify"]).await;
    assert!(
        node.cli(&["log", "verify", "--expect", &head])
            .await
            .1
            .contains("its tail was cut off")
    );
}
