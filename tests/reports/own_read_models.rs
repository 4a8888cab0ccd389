//! Read models that a user writes in SQL, and the role that may only read.

use std::fs;

use crate::harness::*;

const MISSION_NAMES: &str = "
    CREATE TABLE mission_names (id text PRIMARY KEY, name text NOT NULL);
    -- fold
    INSERT INTO mission_names
    SELECT aggregate_id, data #>> '{details,name}' FROM history.batch WHERE event_type = 'MissionCreated';";

/// It divides by zero at the mission called `Second`.
const BRITTLE: &str = "
    CREATE TABLE brittle (quotient int);
    -- fold
    INSERT INTO brittle
    SELECT 1 / (length(data #>> '{details,name}') - 6) FROM history.batch WHERE event_type = 'MissionCreated';";

async fn add(node: &Node, file_name: &str, sql: &str) -> (i32, String) {
    let file = node.folder.path().join(file_name);
    fs::write(&file, sql).unwrap();
    node.cli(&["projections", "add", file.to_str().unwrap()])
        .await
}

#[tokio::test]
async fn a_read_model_follows_the_log_and_one_that_fails_stops_only_itself() {
    let node = Node::start().await;
    node.draft("First", json!([])).await;
    let as_windows_saves_it = format!("\u{feff}{}", MISSION_NAMES.replace('\n', "\r\n"));
    assert_eq!(add(&node, "Names.SQL", &as_windows_saves_it).await.0, 0);
    assert_eq!(
        add(&node, "brittle.sql", &BRITTLE.replace('\n', "\r"))
            .await
            .0,
        0
    );

    node.draft("Second", json!([])).await;
    node.draft("Third", json!([])).await;

    node.until_count("read.mission_names", 3).await;
    eventually(async || {
        let (_, status) = node.cli(&["projections", "status"]).await;
        status
            .contains("division by zero")
            .then_some(())
            .ok_or(status)
    })
    .await;
    assert_eq!(node.count("read.brittle").await, 1);
    assert_eq!(node.items("/missions").await.len(), 3);
    node.until_readiness(json!({"ready": true})).await;

    node.sql("DELETE FROM read.mission_names WHERE name = 'First'")
        .await;
    let (exit_code, differences) = node.cli(&["projections", "check", "names"]).await;
    assert!(
        exit_code == 1 && differences.contains("First"),
        "{differences}"
    );
    node.cli_ok(&["projections", "rebuild", "names"]).await;
    assert_eq!(node.count("read.mission_names").await, 3);

    node.cli_ok(&["projections", "remove", "brittle"]).await;
    node.cli_ok(&["projections", "status"]).await;
    assert_eq!(node.count("pg_tables WHERE tablename = 'brittle'").await, 0);
}

#[tokio::test]
async fn a_file_that_cannot_work_is_refused_and_leaves_nothing() {
    let node = Node::start().await;

    for (file_name, sql, cause) in [
        ("a.sql", "CREATE TABLE a (x int);", "-- fold"),
        ("a.sql", "CREATE TABEL a (x int);\n-- fold", "syntax error"),
        (
            "a.sql",
            "CREATE TABLE a (x int);\n-- fold\nINSERT INTO b VALUES (1)",
            "\"b\" does not exist",
        ),
        (
            "a.sql",
            "CREATE TABLE public.a (x int);\n-- fold",
            "no schema",
        ),
        (
            "a.sql",
            "CREATE TABLE tasks (x int);\n-- fold",
            "already exists",
        ),
        ("tasks.sql", "CREATE TABLE a (x int);\n-- fold", "already"),
        (
            "a b.sql",
            "CREATE TABLE a (x int);\n-- fold",
            "must be a letter",
        ),
    ] {
        let (exit_code, printed) = add(&node, file_name, sql).await;
        assert!(
            exit_code == 1 && printed.contains(cause),
            "{sql}: {printed}"
        );
    }

    assert_eq!(node.count("own_read_models").await, 0);
    assert_eq!(node.count("pg_tables WHERE tablename = 'a'").await, 0);
    assert_eq!(node.cli(&["projections", "remove", "tasks"]).await.0, 1);
}

#[tokio::test]
async fn a_reader_sees_history_and_read_models_and_neither_secrets_nor_a_way_to_write() {
    let node = Node::start().await;
    node.draft("First", json!([])).await;
    let printed = node
        .cli_ok(&["db", "reader", "Analyst's tool", "--json"])
        .await;
    let role: Value = printed.parse().unwrap();
    assert_eq!(add(&node, "names.sql", MISSION_NAMES).await.0, 0);
    node.cli_ok(&["projections", "rebuild"]).await;

    let options: sqlx::postgres::PgConnectOptions = node.database_url().parse().unwrap();
    let options = options
        .username("Analyst's tool")
        .password(&id_of(&role, "password"));
    let reader = sqlx::PgPool::connect_with(options).await.unwrap();

    for table in [
        "history.events",
        "history.facts",
        "read.missions",
        "read.mission_names",
    ] {
        let query = format!("SELECT count(*) FROM {table}");
        sqlx::raw_sql(&query).execute(&reader).await.unwrap();
    }
    for forbidden in [
        "TABLE secrets",
        "TABLE audit_addresses",
        "BEGIN READ WRITE; DELETE FROM read.missions",
    ] {
        let error = sqlx::raw_sql(forbidden).execute(&reader).await.unwrap_err();
        assert!(
            error.to_string().contains("permission denied"),
            "{forbidden}: {error}"
        );
    }
}
