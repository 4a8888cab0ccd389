//! A customer's Postgres: with other settings, fewer rights, read-only, or behind a pooler.

use std::{fs, os::unix::process::CommandExt, process::Command};

use nix::{
    sys::signal::Signal,
    unistd::{User, geteuid},
};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use url::Url;

use crate::harness::*;

/// Runs each statement by itself, in a session that may write.
async fn run_sql(url: &str, statements: &[&str]) {
    let mut connection = PgConnection::connect(url).await.unwrap();
    for statement in ["SET default_transaction_read_only = off"]
        .iter()
        .chain(statements)
    {
        let run = sqlx::raw_sql(statement).execute(&mut connection);
        run.await.unwrap();
    }
}

async fn count_relations(url: &str) -> i64 {
    let mut connection = PgConnection::connect(url).await.unwrap();
    let count = sqlx::query_scalar("SELECT count(*) FROM pg_class");
    count.fetch_one(&mut connection).await.unwrap()
}

fn with_database(url: &str, name: &str) -> String {
    let mut url = Url::parse(url).unwrap();
    url.set_path(name);
    url.into()
}

#[tokio::test]
async fn no_default_of_the_database_costs_an_acknowledged_command() {
    const COMMANDS: usize = 30;
    let mut servers = Servers::start(1).await;
    let settings = [
        "ALTER SYSTEM SET wal_writer_delay = '10s'",
        "SELECT pg_reload_conf()",
        "CREATE SCHEMA elsewhere",
        "ALTER DATABASE postgres SET synchronous_commit = off",
        "ALTER DATABASE postgres SET default_transaction_isolation = serializable",
        "ALTER DATABASE postgres SET search_path = elsewhere",
        "ALTER DATABASE postgres SET idle_session_timeout = '2s'",
    ];
    run_sql(&servers.database_url, &settings).await;
    let node = servers.node(&[]).await;

    for number in 0..COMMANDS {
        node.draft(&format!("M{number}"), json!([])).await;
    }
    servers.stop_postgres(Signal::SIGQUIT).await;
    servers.start_postgres().await;

    node.until_readiness(json!({"ready": true})).await;
    assert_eq!(node.items("/missions").await.len(), COMMANDS);
}

#[tokio::test]
async fn a_disk_that_fails_is_an_outage_and_no_fault_of_the_request() {
    let node = Node::start().await;
    node.sql(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN RAISE io_error; END';
         CREATE TRIGGER fail BEFORE INSERT ON events EXECUTE FUNCTION fail()",
    )
    .await;

    let answer = node.try_post("/missions", json!({"name": "Later"})).await;

    answer.refused(503, "database_unavailable");
}

#[tokio::test]
async fn a_node_is_not_ready_while_postgres_is_read_only_and_leads_again_afterwards() {
    let end_sessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
                        WHERE application_name = 'retrace'";
    let reload = "SELECT pg_reload_conf()";
    // The server's setting changes open sessions. That of a database stays with each session.
    let ways = [("SYSTEM", reload), ("DATABASE postgres", end_sessions)];
    let servers = Servers::start(1).await;
    let node = servers.node(&[]).await;
    let robot = node.run_robot(json!({"robotId": "r1"})).await;

    for (scope, take_effect) in ways {
        // A read model that is behind when writes end can't catch up, and then refuses reads. So
        // the robot keeps quiet at that moment.
        robot.signal(Signal::SIGSTOP);
        node.until_ingested().await;
        node.get("/robots/r1").await;
        let forbid = format!("ALTER {scope} SET default_transaction_read_only = on");
        run_sql(&servers.database_url, &[&forbid, take_effect]).await;
        node.until_readiness(json!({"writable": false})).await;
        robot.signal(Signal::SIGCONT);

        let read_only =
            json!({"ready": false, "database": true, "writable": false, "leader": false});
        node.until_readiness(read_only).await;
        node.get("/robots/r1").await;
        node.try_post("/missions", json!({"name": "Refused"}))
            .await
            .refused(503, "database_unavailable");

        let allow = format!("ALTER {scope} RESET default_transaction_read_only");
        run_sql(&servers.database_url, &[&allow, reload]).await;

        node.until_readiness(json!({"ready": true})).await;
        let mission = node.mission(scope, json!([wait_step(0.1)])).await;
        let execution = node.run(&mission, "r1").await;
        assert_eq!(node.ended(&execution).await["status"], "DONE");
    }
}

#[tokio::test]
async fn a_database_that_cannot_hold_the_schema_is_refused_before_anything_changes() {
    let servers = Servers::start(1).await;
    let url = &servers.database_url;
    let setup = [
        "CREATE ROLE guest LOGIN PASSWORD 'secret'",
        "CREATE DATABASE shut",
        "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0",
        "CREATE DATABASE used",
    ];
    run_sql(url, &setup).await;
    run_sql(&with_database(url, "used"), &["CREATE SCHEMA history"]).await;
    let mut as_guest = Url::parse(&with_database(url, "shut")).unwrap();
    as_guest.set_username("guest").unwrap();
    as_guest.set_password(Some("secret")).unwrap();

    let grants = "GRANT USAGE, CREATE ON SCHEMA public TO guest; \
                  GRANT CREATE ON DATABASE shut TO guest";
    let cases = [
        (as_guest.to_string(), grants),
        (with_database(url, "latin"), "it is LATIN1"),
        (
            with_database(url, "used"),
            r#"schema "history" already exists"#,
        ),
    ];
    for (url, advice) in cases {
        let relations_before = count_relations(&url).await;
        let outcomes = [
            servers.run("serve", &url).await,
            servers.run("doctor", &url).await,
            run_retrace(&["log", "verify", "--database-url", &url]).await,
        ];

        for (code, printed) in outcomes {
            assert_eq!(code, 1);
            assert!(printed.contains(advice), "{printed}");
        }
        assert_eq!(count_relations(&url).await, relations_before);
    }

    // What the refusal advises is all that it takes.
    run_sql(&with_database(url, "shut"), &[grants]).await;
    let node = servers.node_on(as_guest.as_str(), &[]).await;
    let _robot = node.run_robot(json!({"robotId": "r1"})).await;
    Site::import(&node, grid(&["A.B"], 1.0)).await;
    node.until_readiness(json!({"ready": true})).await;
}

#[tokio::test]
async fn the_doctor_passes_sound_servers_and_names_a_setting_that_is_not() {
    let servers = Servers::start(1).await;
    let (code, report) = servers.run("doctor", &servers.database_url).await;
    assert_eq!(code, 0, "{report}");

    let unsafe_setting = ["ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()"];
    run_sql(&servers.database_url, &unsafe_setting).await;

    let (code, report) = servers.run("doctor", &servers.database_url).await;
    assert_eq!(code, 1);
    assert!(report.contains("warning  Postgres settings: turn `fsync` on"));
    let node = servers.node(&[]).await;
    assert!(
        fs::read_to_string(&node.log_file)
            .unwrap()
            .contains("turn `fsync` on")
    );
}

/// PgBouncer in front of a database, with its default settings but for the mode.
struct Pooler {
    url: String,
    _process: Process,
    _folder: TempDir,
}

impl Pooler {
    async fn start(database_url: &str, mode: &str) -> Self {
        let mut url = Url::parse(database_url).unwrap();
        let server_port = url.port().unwrap();
        let password = url.password().unwrap().to_owned();
        let port = free_port();

        let folder = TempDir::new().unwrap();
        let file = folder.path().join("pgbouncer.ini");
        let settings = format!(
            "[databases]\n\
             * = host=127.0.0.1 port={server_port} user=retrace password={password}\n\
             [pgbouncer]\n\
             listen_addr = 127.0.0.1\n\
             listen_port = {port}\n\
             unix_socket_dir =\n\
             auth_type = any\n\
             pool_mode = {mode}\n"
        );
        fs::write(&file, settings).unwrap();

        let mut command = Command::new("pgbouncer");
        command.arg("--quiet").arg(file);
        // It refuses to run as root.
        if geteuid().is_root() {
            command.uid(User::from_name("nobody").unwrap().unwrap().uid.as_raw());
        }
        let process = Process::spawn(&mut command);
        eventually(async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await).await;

        url.set_port(Some(port)).unwrap();
        Self {
            url: url.into(),
            _process: process,
            _folder: folder,
        }
    }
}

#[tokio::test]
async fn a_node_works_through_pgbouncer_in_session_mode() {
    let servers = Servers::start(1).await;
    let pooler = Pooler::start(&servers.database_url, "session").await;

    let (_, report) = servers.run("doctor", &pooler.url).await;
    assert!(
        report.contains("raise the pooler's `default_pool_size`"),
        "{report}"
    );

    let node = servers.node_on(&pooler.url, &[]).await;
    let site = Site::import(&node, grid(&["A.B"], 1.0)).await;
    let _robot = site.robot_at(&node, "r1", (0, 0)).await;
    let task = site.task(&node, None, "GO_TO_POINT", &["B"]).await;
    assert_eq!(node.ended(&task).await["status"], "COMPLETED");
    node.until_readiness(json!({"ready": true})).await;
    assert_eq!(node.metric("retrace_leader_terms_total").await, Some(1.0));
}

#[tokio::test]
async fn pgbouncer_in_transaction_mode_is_refused() {
    let servers = Servers::start(1).await;
    let pooler = Pooler::start(&servers.database_url, "transaction").await;

    let (code, printed) = servers.run("serve", &pooler.url).await;

    assert_eq!(code, 1);
    assert!(printed.contains("`pool_mode` to `session`"), "{printed}");
}
