//! With a checkpoint that was kept elsewhere, no forgery of any chain goes unnoticed.

use std::{fs, path::Path};

use nix::sys::signal::Signal;

use crate::harness::*;

const RECOMPUTE_HASHES: &str = include_str!("forge.sql");
const FORGED_TABLES: [&str; 7] = [
    "events",
    "facts",
    "telemetry_batches",
    "telemetry_chunks",
    "audit",
    "log_head",
    "audit_head",
];

struct Chain {
    name: &'static str,
    table: &'static str,
    /// An assignment that changes a row.
    change: &'static str,
}

const CHAINS: [Chain; 4] = [
    Chain {
        name: "events",
        table: "events",
        change: r#"metadata = '{"actor":"x","correlationId":"x"}'"#,
    },
    Chain {
        name: "facts",
        table: "facts",
        change: "body = 'x'",
    },
    Chain {
        name: "telemetry",
        table: "telemetry_batches",
        change: "messages = messages + 1",
    },
    Chain {
        name: "audit",
        table: "audit",
        change: r#"entry = entry || '{"outcome": "DENIED"}'"#,
    },
];

impl Chain {
    /// Changes a row, removes one, swaps two, and cuts off the end.
    fn forgeries(&self) -> [String; 4] {
        let Self { table, change, .. } = self;
        let mut columns = vec![(*table, "position")];
        if self.name == "telemetry" {
            columns.push(("telemetry_chunks", "batch"));
        }

        let mut remove = String::new();
        let mut swap = String::new();
        let mut cut_off = String::new();
        // Positions are unique, so rows move in two steps.
        for (table, column) in columns {
            remove += &format!(
                "DELETE FROM {table} WHERE {column} = 2;
                 UPDATE {table} SET {column} = -{column} WHERE {column} > 2;
                 UPDATE {table} SET {column} = -{column} - 1 WHERE {column} < 0;"
            );
            swap += &format!(
                "UPDATE {table} SET {column} = -{column} WHERE {column} IN (2, 3);
                 UPDATE {table} SET {column} = 5 + {column} WHERE {column} < 0;"
            );
            cut_off += &format!("DELETE FROM {table} WHERE {column} > 2;");
        }
        [
            format!("UPDATE {table} SET {change} WHERE position = 2;"),
            remove,
            swap,
            cut_off,
        ]
    }
}

fn path_in(node: &Node, name: &str) -> String {
    node.folder.path().join(name).to_str().unwrap().to_owned()
}

async fn fill_all_chains(node: &Node) {
    let robot = WireRobot::connect(node, "r1").await;
    for name in ["A", "B", "C"] {
        node.draft(name, json!([])).await;
        robot
            .say("alarm", json!({"severity": "INFO", "code": name}))
            .await;
    }
    let has_batches = |note: &Value| note["chains"]["telemetry"]["position"].as_i64() > Some(3);
    node.until_that("/log/checkpoint", has_batches).await;
}

#[tokio::test]
async fn a_kept_checkpoint_shows_any_forgery_of_any_chain() {
    let servers = Servers::start(1).await;
    let database = ["--database-url", &servers.database_url];
    let mut node = Node::with(&database).await;
    fill_all_chains(&node).await;
    let checkpoint = path_in(&node, "checkpoint.json");
    fs::write(&checkpoint, node.get("/log/checkpoint").await.to_string()).unwrap();
    // From here on the chains stand still.
    node.process.stop(Signal::SIGINT);

    let pool = sqlx::PgPool::connect(&servers.database_url).await.unwrap();
    let as_superuser = async |statements: &str| {
        let sql = format!("SET session_replication_role = replica; {statements}");
        sqlx::raw_sql(&sql).execute(&pool).await.unwrap();
    };
    let key = path_in(&node, "signing.key.pub");
    let proof = ["--checkpoint", &checkpoint, "--public-key", &key];
    let verify = async |flags: &[&str]| {
        run_retrace(&[&["log", "verify"], &database[..], flags].concat()).await
    };

    let mut restore = String::new();
    for table in FORGED_TABLES {
        as_superuser(&format!("CREATE TABLE kept_{table} AS TABLE {table}")).await;
        restore += &format!("DELETE FROM {table}; INSERT INTO {table} TABLE kept_{table};");
    }
    // The forger's hashes are the true ones, so they alone give nothing away.
    as_superuser(RECOMPUTE_HASHES).await;
    assert_eq!(verify(&proof).await.0, 0);

    for chain in CHAINS {
        for forgery in chain.forgeries() {
            for cover_up in ["", RECOMPUTE_HASHES] {
                as_superuser(&format!("{restore} {forgery} {cover_up}")).await;

                let (exit_code, printed) = verify(&proof).await;
                let is_named = printed.contains(&format!("{}, position", chain.name));
                assert!(exit_code == 1 && is_named, "{forgery}: {printed}");
            }
        }
        // What was cut off and covered up is whole in itself.
        assert_eq!(verify(&[]).await.0, 0, "{}", chain.name);
    }
}

#[tokio::test]
async fn an_export_is_verified_with_no_database_against_older_checkpoints() {
    let folder = tempfile::tempdir().unwrap();
    let notes = folder.path().join("notes");
    let mut node = Node::with(&["--checkpoint-dir", notes.to_str().unwrap()]).await;
    let early_export = path_in(&node, "early.jsonl");
    node.cli_ok(&["log", "export", &early_export]).await;
    fill_all_chains(&node).await;
    let checkpoint = node.cli_ok(&["log", "checkpoint"]).await;
    fs::write(notes.join("later.json"), &checkpoint).unwrap();
    node.draft("After the checkpoint", json!([])).await;
    let export = path_in(&node, "export.jsonl");
    node.cli_ok(&["log", "export", &export]).await;
    node.process.stop(Signal::SIGINT);

    let key = id_of(&checkpoint.parse().unwrap(), "publicKey");
    assert_eq!(fs::read_dir(&notes).unwrap().count(), 2);
    let (exit_code, printed) = verify_file(&export, &notes, &key).await;
    assert_eq!(exit_code, 0, "{printed}");

    let (_, printed) = verify_file(&early_export, &notes, &key).await;
    assert!(printed.contains("its tail was cut off"), "{printed}");

    let text = fs::read_to_string(&export).unwrap();
    fs::write(
        &early_export,
        text.replace("createMission", "deleteMission"),
    )
    .unwrap();
    let (_, printed) = verify_file(&early_export, &notes, &key).await;
    assert!(printed.contains("this line was edited"), "{printed}");

    let mut forged: Value = checkpoint.parse().unwrap();
    forged["chains"]["audit"]["position"] = json!(1);
    fs::write(notes.join("later.json"), forged.to_string()).unwrap();
    let (_, printed) = verify_file(&export, &notes, &key).await;
    assert!(
        printed.contains("was not signed with this key"),
        "{printed}"
    );
}

async fn verify_file(export: &str, notes: &Path, key: &str) -> (i32, String) {
    let notes = notes.to_str().unwrap();
    run_retrace(&[
        "log",
        "verify",
        "--file",
        export,
        "--checkpoint",
        notes,
        "--public-key",
        key,
    ])
    .await
}
