//! With two nodes on one database, positions have no gaps and follow the order of commits.

use std::cell::RefCell;

use futures::future::join_all;

use crate::harness::*;

const CLIENTS: usize = 64;
const ROUNDS: usize = 5;
/// Clients compete in pairs, and each pair creates one mission in a round.
const MISSIONS: usize = CLIENTS / 2 * ROUNDS;

#[tokio::test]
async fn with_64_clients_on_two_nodes_there_are_no_gaps_and_one_of_two_rivals_wins() {
    let first = Node::start().await;
    let second = first.peer(&[]).await;

    // The two rivals of a pair ask different nodes for names that differ only in case.
    let mut clients = Vec::new();
    for pair in 0..CLIENTS / 2 {
        clients.push(Rival {
            pair,
            name_suffix: "same",
            own_node: &first,
            other_node: &second,
        });
        clients.push(Rival {
            pair,
            name_suffix: "SAME",
            own_node: &second,
            other_node: &first,
        });
    }
    let (wins, positions) = tokio::join!(
        join_all(clients.iter().map(Rival::compete)),
        follow_the_log(&second)
    );

    for wins_of_pair in wins.chunks(2) {
        assert_eq!(wins_of_pair.iter().sum::<usize>(), ROUNDS, "{wins:?}");
    }
    let every_position: Vec<i64> = (1..=MISSIONS as i64 + 1).collect();
    assert_eq!(positions, every_position);
    first.cli_ok(&["log", "verify"]).await;
}

struct Rival<'a> {
    pair: usize,
    name_suffix: &'static str,
    own_node: &'a Node,
    other_node: &'a Node,
}

impl Rival<'_> {
    /// Tries to create its pair's mission in each round, and returns how often it came first.
    async fn compete(&self) -> usize {
        let mut wins = 0;
        for round in 0..ROUNDS {
            let mission = json!({"name": format!("{} {round} {}", self.pair, self.name_suffix)});
            let answer = self.own_node.try_post("/missions", mission).await;
            if answer.status != 201 {
                answer.refused(409, "name_taken");
                continue;
            }
            wins += 1;

            // What one node has acknowledged, the other shows at once.
            let path = &answer.header("location")["/api/v1".len()..];
            self.other_node.get(path).await;
        }
        wins
    }
}

/// Reads the log while it grows, always from the last position seen. Returns all those it saw.
async fn follow_the_log(node: &Node) -> Vec<i64> {
    let positions = RefCell::new(Vec::new());

    eventually(async || {
        let last_seen = positions.borrow().last().copied().unwrap_or(0);
        let page = node.get(&format!("/events?after={last_seen}")).await;

        let mut positions = positions.borrow_mut();
        for event in page["items"].as_array().unwrap() {
            positions.push(event["position"].as_i64().unwrap());
        }
        if positions.len() > MISSIONS {
            Ok(())
        } else {
            Err(last_seen)
        }
    })
    .await;

    positions.into_inner()
}

/// Makes the append of an event that has "Slow" in it wait, uncommitted, for advisory lock 42.
const DELAY_SLOW_APPENDS: &str = "
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock(42); RETURN NEW; END';
    CREATE TRIGGER hold AFTER INSERT ON events FOR EACH ROW
        WHEN (NEW.payload::text LIKE '%Slow%') EXECUTE FUNCTION hold()";

#[tokio::test]
async fn an_append_that_is_held_open_is_not_skipped() {
    let first = Node::start().await;
    let second = first.peer(&[]).await;

    first.sql(DELAY_SLOW_APPENDS).await;
    let mut lock_holder = first.database().await.begin().await.unwrap();
    sqlx::query("SELECT pg_advisory_xact_lock(42)")
        .execute(&mut *lock_holder)
        .await
        .unwrap();

    let slow_append = first.draft("Slow", json!([]));
    let quick_append = async {
        until_a_session_waits_for(&first, "advisory").await;
        second.draft("Quick", json!([])).await;
    };
    let reader = async {
        // The quick append waits behind the slow one, so a reader sees neither.
        until_a_session_waits_for(&first, "transactionid").await;
        assert_eq!(second.items("/events?after=1").await.len(), 0);
        lock_holder.commit().await.unwrap();
    };
    tokio::join!(slow_append, quick_append, reader);

    let missions = second.items("/missions").await;
    assert_has(
        &json!(missions),
        json!([{"name": "Slow"}, {"name": "Quick"}]),
    );
}

/// Waits until some session of Postgres is blocked on a lock of this kind.
async fn until_a_session_waits_for(node: &Node, wait_event: &str) {
    let waiting_sessions = format!("pg_stat_activity WHERE wait_event = '{wait_event}'");
    eventually(async || match node.count(&waiting_sessions).await {
        0 => Err(wait_event),
        _ => Ok(()),
    })
    .await;
}
