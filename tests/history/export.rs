//! Moving a whole history to another database with `retrace log export` and `import`.

use std::fs;

use super::scenario::{all_answers, assert_nothing_was_sent, node_after_a_run, tap_robot_subjects};
use crate::harness::*;

#[tokio::test]
async fn an_export_imports_elsewhere_whole_and_silently_or_is_refused_with_its_line() {
    let (node, _) = node_after_a_run().await;
    let file = node.folder.path().join("history.jsonl");
    let file = file.to_str().unwrap();

    let printed = node.cli_ok(&["log", "export", file, "--json"]).await;
    let report: Value = printed.parse().unwrap();
    let head = id_of(&report, "head");
    let export = fs::read_to_string(file).unwrap();

    let database_url = node.spare_database().await;
    let import = async |text: &str| {
        fs::write(file, text).unwrap();
        node.cli(&["log", "import", file, "--database-url", &database_url])
            .await
    };

    for DamagedExport { text, faulty_line } in damaged_copies_of(&export) {
        let (exit_code, printed) = import(&text).await;
        assert_eq!(exit_code, 1, "{faulty_line}: {printed}");
        let mention = format!("line {faulty_line}:");
        assert!(printed.contains(&mention), "{faulty_line}: {printed}");
    }

    // A byte-order mark, Windows line ends and blank lines are no damage.
    let resaved = format!("\u{feff}{}", export.replace('\n', "\r\n\r\n"));
    let (exit_code, printed) = import(&resaved).await;
    assert_eq!(exit_code, 0, "{printed}");
    assert!(printed.contains(&head), "{printed}");

    let (_, printed) = import(&export).await;
    assert!(printed.contains("already has a history"), "{printed}");

    // A node on the copy answers as the original does, and knows which names are taken.
    let elsewhere = Node::with(&["--database-url", &database_url]).await;
    let imported_answers = all_answers(&elsewhere).await;
    let original_answers = all_answers(&node).await;
    assert_eq!(imported_answers, original_answers);
    elsewhere
        .try_post("/missions", json!({"name": "drive"}))
        .await
        .refused(409, "name_taken");
}

struct DamagedExport {
    text: String,
    /// The line that the refusal must name, counted from 1.
    faulty_line: usize,
}

fn damaged_copies_of(export: &str) -> [DamagedExport; 4] {
    let lines: Vec<&str> = export.lines().collect();

    let index_of_name = lines.iter().position(|line| line.contains("Drive"));
    let edited = DamagedExport {
        text: export.replacen("Drive", "Dance", 1),
        faulty_line: index_of_name.unwrap() + 1,
    };

    let cut_after_a_line = DamagedExport {
        text: lines[..20].join("\n"),
        faulty_line: 21,
    };

    let cut_within_the_last_line = DamagedExport {
        text: export[..export.len() - 9].to_owned(),
        faulty_line: lines.len(),
    };

    let mut all_but_the_fifth = lines;
    all_but_the_fifth.remove(4);
    let with_a_line_missing = DamagedExport {
        text: all_but_the_fifth.join("\n"),
        faulty_line: 5,
    };

    [
        edited,
        cut_after_a_line,
        cut_within_the_last_line,
        with_a_line_missing,
    ]
}

#[tokio::test]
async fn work_that_was_open_in_an_import_ends_without_a_word_to_any_robot() {
    let node = Node::start().await;
    let taught_robot = WireRobot::connect(&node, "r1").await;
    let working_robot = WireRobot::connect(&node, "r2").await;

    // The history is exported while one robot records and the other has a task.
    let session = taught_robot.recording(&node).await;
    let mission = node.mission("M", json!([wait_step(1.0)])).await;
    let execution = node.run(&mission, "r2").await;
    working_robot.assignment().await;

    let file = node.folder.path().join("open.jsonl");
    let file = file.to_str().unwrap();
    let database_url = node.spare_database().await;
    node.cli_ok(&["log", "export", file]).await;

    // The copy gets a NATS server of its own, so anything heard there comes from it.
    let (_nats_server, nats_address) = crate::nats::server(node.folder.path(), "").await;
    let tap = tap_robot_subjects(&format!("nats://{nats_address}")).await;
    node.cli_ok(&["log", "import", file, "--database-url", &database_url])
        .await;
    let imported = Node::with(&[
        "--database-url",
        &database_url,
        "--nats-url",
        &nats_address,
        "--robot-timeout=1s",
    ])
    .await;

    // Once it has noticed that a robot is silent, its controllers have had their turn.
    imported
        .until("/robots/r1", json!({"connected": false}))
        .await;

    for path in [session, execution] {
        let work = imported.get(&path).await;
        assert_has(&work, json!({"status": "FAILED", "errorCode": "imported"}));
    }
    assert_nothing_was_sent(&tap).await;
}
