//! Time travel, traces, replay, rebuilds, and moving a history.

use std::{cell::Cell, collections::BTreeMap};

use nix::sys::signal::Signal;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use crate::harness::*;

/// A node whose robot has been taught and has run, and is now gone. Also returns the execution.
async fn after_a_run() -> (Node, Value) {
    let node = Node::with(&["--robot-timeout=3s"]).await;
    let robot = node.simulate("sim", 1, &[]).await;
    let session = node.recording("sim-001").await;
    node.post(&format!("{session}/points"), Value::Null).await;
    node.post(
        &format!("{session}/save-mission"),
        json!({"missionName": "Taught"}),
    )
    .await;
    let mission = node
        .mission(
            "Drive",
            json!([{"type": "moveToPoint", "payload": {"x": 4, "y": 0}}]),
        )
        .await;
    let execution = node.ended(&node.run(&mission, "sim-001").await).await;
    drop(robot);
    node.until("/robots/sim-001", json!({"connected": false}))
        .await;
    (node, execution)
}

/// The answer to each GET on what exists.
async fn answers(api: &Api) -> BTreeMap<String, Value> {
    let mut paths = vec!["/events?limit=1000".to_owned()];
    let below = [
        ("/missions", "missionId", &["/versions", "/used-by"][..]),
        (
            "/teach/sessions",
            "teachSessionId",
            &["/points", "/samples"],
        ),
        ("/executions", "executionId", &[]),
        ("/tasks", "taskId", &[]),
        ("/users", "userId", &[]),
        (
            "/robots",
            "robotId",
            &[
                "/state",
                "/telemetry",
                "/session",
                "/settings",
                "/alarms",
                "/messages?limit=1000",
            ],
        ),
    ];
    for (list, field, routes) in below {
        paths.push(list.into());
        for id in api.items(list).await.iter().map(|item| id_of(item, field)) {
            paths.extend(
                ["", "/events"]
                    .iter()
                    .chain(routes)
                    .map(|route| format!("{list}/{id}{route}")),
            );
            paths.push(format!("/traces/{id}"));
        }
    }
    let mut answers = BTreeMap::new();
    for path in paths {
        answers.insert(path.clone(), api.get(&path).await);
    }
    answers
}

#[tokio::test]
async fn as_of_gives_the_answers_that_were_given_then() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let (mut random, mut paths, mut recorded) = (
        SmallRng::seed_from_u64(6),
        vec![node.session("sim-001").await],
        Vec::new(),
    );
    for name in ["A", "B"] {
        paths.push(format!(
            "/missions/{}",
            node.draft(name, json!([wait_step(0.1)])).await
        ));
    }
    for n in 0..60 {
        let (session, mission) = (paths[0].clone(), paths[random.random_range(1..3)].clone());
        let (method, path, body) = match random.random_range(0..8) {
            0 => (
                "PUT",
                format!("{mission}/draft"),
                json!({"steps": [wait_step(f64::from(n) / 500.0)]}),
            ),
            1 => (
                "POST",
                format!(
                    "{mission}/{}",
                    ["archive", "restore", "restore"][random.random_range(0..3)]
                ),
                Value::Null,
            ),
            2 => ("PATCH", mission, json!({"description": n.to_string()})),
            3 | 4 => ("POST", format!("{mission}/publish"), Value::Null),
            5 => (
                "POST",
                format!(
                    "{session}/{}",
                    ["start", "points", "stop"][random.random_range(0..3)]
                ),
                Value::Null,
            ),
            _ => (
                "POST",
                "/executions".into(),
                json!({"missionId": mission.rsplit('/').next()}),
            ),
        };
        let answer = node.call(method, &path, body).await;
        if path == "/executions" && answer.status == 201 {
            paths.push(answer.header("location")["/api/v1".len()..].into());
        }
        // A moment counts if nothing was committed between the readings around it.
        let path = &paths[random.random_range(0..paths.len())];
        let (before, time, position) = (
            node.get(path).await,
            chrono::Utc::now(),
            node.count("events").await,
        );
        node.draft(&format!("barrier {n}"), json!([])).await;
        if node.get(path).await == before {
            recorded.push((path.clone(), time, position, before));
        }
    }
    assert!(recorded.len() > 30);
    for (path, time, position, then) in recorded {
        for as_of in [position.to_string(), time.to_rfc3339()] {
            assert_eq!(
                node.get(&format!("{path}?asOf={as_of}")).await,
                then,
                "{path} at {as_of}"
            );
        }
    }
    let early = node
        .try_get(&format!("{}?asOf=2020-01-01 14:03", paths[1]))
        .await;
    assert_eq!(
        (early.status, early.header("retrace-assumed-zone")),
        (404, "UTC")
    );
}

#[tokio::test]
async fn an_analyst_sees_the_fleet_the_causes_and_the_messages_of_a_past_moment() {
    let (node, execution) = after_a_run().await;
    let [started, finished] = ["startedAt", "finishedAt"].map(|field| {
        id_of(&execution, field)
            .parse::<retrace_domain::DateTime>()
            .unwrap()
    });
    let (id, middle) = (
        id_of(&execution, "executionId"),
        (started + (finished - started) / 2).to_rfc3339(),
    );
    let fleet = node.get(&format!("/fleet/state?asOf={middle}")).await;
    assert_has(
        &fleet,
        json!({"telemetryExpired": false, "robots": [{"connected": true, "state": {"mode": "AUTO"}, "task": {"status": "RUNNING", "executionId": id}}]}),
    );
    assert!(
        (0.5..3.5).contains(&fleet["robots"][0]["pose"]["x"].as_f64().unwrap()),
        "{fleet}"
    );

    let tree = node.cli_ok(&["trace", &id]).await;
    let lines = [
        "runMission  [admin",
        "TaskAssigned",
        "to robot: robots.task.assign.sim-001",
        "from robot: robots.task.done.sim-001",
        "ExecutionCompleted  [robot:sim-001",
    ];
    let depths = lines.map(|line| {
        tree.lines()
            .find_map(|printed| Some(printed.split_once(line)?.0.chars().count()))
            .unwrap_or_else(|| panic!("no {line} in\n{tree}"))
    });
    assert!(depths.is_sorted_by(|a, b| a < b), "{tree}");
    assert_eq!(
        node.get(&format!("/traces/{}", id_of(&execution, "taskId")))
            .await["roots"],
        node.get(&format!("/traces/{id}")).await["roots"]
    );
    assert!(
        node.cli_ok(&["history", "execution", &id, "--as-of", &middle])
            .await
            .contains("\"RUNNING\"")
    );

    let tap = Tap::on(&node.nats_url(), &["robots.>", "robot.>"]).await;
    let messages = node.items("/robots/sim-001/messages?limit=7").await;
    assert_eq!(
        messages,
        node.items("/robots/sim-001/messages?limit=1000").await
    );
    assert!(messages.is_sorted_by_key(|message| {
        id_of(message, "timestamp")
            .parse::<retrace_domain::DateTime>()
            .unwrap()
    }));
    assert_has(
        &json!(
            node.items("/robots/sim-001/messages?kind=task.assign,task.done&direction=in")
                .await
        ),
        json!([{"kind": "task.done"}]),
    );
    assert_eq!(
        node.cli_ok(&["replay", "--robot=sim-001"])
            .await
            .lines()
            .map(|line| line.parse().unwrap())
            .collect::<Vec<Value>>(),
        messages
    );
    let file = node.folder.path().join("run.mcap");
    std::fs::write(
        &file,
        node.request("GET", "/robots/sim-001/messages/export?format=mcap")
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap(),
    )
    .unwrap();
    let read: Value = output_of(
        python_tool("python")
            .arg(repository().join("tests/clients/read_mcap.py"))
            .arg(file),
    )
    .await
    .parse()
    .unwrap();
    let expected: Vec<Value> = messages
        .iter()
        .map(|message| {
            json!([
                message["subject"],
                id_of(message, "timestamp")
                    .parse::<retrace_domain::DateTime>()
                    .unwrap()
                    .timestamp_nanos_opt()
            ])
        })
        .collect();
    assert_eq!(
        (&read["messages"], &read["poseSchema"]),
        (&json!(expected), &json!("foxglove.PoseInFrame"))
    );

    let replay = node
        .post(
            "/replay/sessions",
            json!({"robotId": "sim-001", "fromTime": started, "toTime": finished, "playbackSpeed": 20}),
        )
        .await;
    let (path, mut hub) = (
        format!("/replay/sessions/{}", id_of(&replay, "replaySessionId")),
        HubClient::connect(&node).await,
    );
    hub.join("JoinReplay", json!([replay["replaySessionId"]]))
        .await;
    hub.message("replay.event", json!({"subject": "robot.state.snapshot"}))
        .await;
    hub.frames.clear();
    node.post(&format!("{path}/seek"), json!({"time": middle}))
        .await;
    node.post(&format!("{path}/start"), Value::Null).await;
    hub.message(
        "replay.event",
        json!({"subject": "robots.task.done.sim-001"}),
    )
    .await;
    assert_has(
        hub.messages("replay.event")[0],
        json!({"payload": {"subject": "robot.state.snapshot", "payload": {"pose": fleet["robots"][0]["pose"]}}}),
    );
    node.until(&path, json!({"status": "COMPLETED"})).await;
    tap.sync().await;
    assert_eq!(tap.heard(), []);

    tap.publish(
        "robots.alarm.sim-001",
        r#"{"messageId": "=1+1", "payload": {"severity": "x", "code": "y"}}"#,
    )
    .await;
    eventually(async || {
        Some(
            node.cli_ok(&["replay", "--robot=sim-001", "--format=csv", "--from=1h"])
                .await,
        )
        .filter(|csv| csv.contains(",'=1+1,"))
        .ok_or(())
    })
    .await;

    let log = retrace_eventlog::Log::open(&node.database_url(), Vec::new())
        .await
        .unwrap();
    let last_state = node.get("/robots/sim-001").await;
    eventually(async || {
        log.expire_telemetry(chrono::Utc::now() + chrono::TimeDelta::days(2))
            .await
    })
    .await;
    assert_eq!(
        node.get(&format!("/fleet/state?asOf={middle}")).await["telemetryExpired"],
        true
    );
    node.sql("DELETE FROM latest_telemetry").await;
    assert_eq!(
        (
            node.count("telemetry_chunks").await,
            &node.get("/robots/sim-001").await["x"]
        ),
        (0, &last_state["x"])
    );
    node.cli_ok(&["log", "verify"]).await;
}

#[tokio::test]
async fn a_rebuild_gives_the_same_answers_and_tells_no_robot() {
    let (node, _) = after_a_run().await;
    let (before, tap) = (
        answers(&node).await,
        Tap::on(&node.nats_url(), &["robots.>", "robot.>"]).await,
    );
    node.sql("UPDATE read.missions SET state = replace(state, 'Drive', 'Wrong'); DELETE FROM read.executions").await;
    let (code, printed) = node.cli(&["projections", "check"]).await;
    assert!(
        code == 1 && printed.contains(": differs") && printed.contains(": missing"),
        "{printed}"
    );
    tokio::join!(
        node.cli_ok(&["projections", "rebuild"]),
        node.cli_ok(&["projections", "rebuild"])
    );
    assert_eq!(answers(&node).await, before);
    node.cli_ok(&["projections", "check"]).await;
    tap.sync().await;
    assert_eq!(tap.heard(), []);
}

#[tokio::test]
async fn a_rebuild_under_load_fails_no_read() {
    let node = Node::start().await;
    let (written, done) = (Cell::new(0), Cell::new(false));
    let write = async |client| {
        while !done.get() {
            node.draft(&format!("{client} {}", uuid::Uuid::now_v7()), json!([]))
                .await;
            written.set(written.get() + 1);
        }
    };
    let read = async {
        while !done.get() {
            let at_least = written.get();
            assert!(node.items("/missions?limit=1000").await.len() >= at_least);
        }
    };
    tokio::join!(write(0), write(1), read, async {
        for _ in 0..3 {
            node.cli_ok(&["projections", "rebuild", "missions"]).await;
            assert_eq!(
                node.try_post("/ops/projections/missions/rebuild", Value::Null)
                    .await
                    .status,
                202
            );
            node.until_that("/ops/projections", |list| {
                list["items"][0]["state"] == "LIVE"
            })
            .await;
            node.cli_ok(&["projections", "check", "missions"]).await;
        }
        done.set(true);
    });
    node.cli_ok(&["projections", "check"]).await;
}

#[tokio::test]
async fn a_killed_or_outdated_projection_rebuilds_itself_and_a_bad_event_stops_only_its_own() {
    let mut node = Node::start().await;
    node.draft("Kept", json!([])).await;
    node.items("/missions").await;
    let mut reader = node.database().await.begin().await.unwrap();
    sqlx::query("LOCK read.missions IN ACCESS SHARE MODE")
        .execute(&mut *reader)
        .await
        .unwrap();
    let mut rebuild = Process(
        retrace()
            .args([
                "projections",
                "rebuild",
                "missions",
                "--database-url",
                &node.database_url(),
            ])
            .spawn()
            .unwrap(),
    );
    node.until_that("/ops/projections", |list| {
        list["items"][0]["rebuild"]["position"] == 2
    })
    .await;
    rebuild.stop(Signal::SIGKILL);
    reader.rollback().await.unwrap();
    node.until_that("/ops/projections", |list| {
        list["items"][0]["state"] == "LIVE"
    })
    .await;

    node.sql(
        "UPDATE projections SET version = 0 WHERE name = 'missions'; DELETE FROM read.missions",
    )
    .await;
    node.restart(Signal::SIGTERM);
    node.until("/missions", json!({"items": [{"name": "Kept"}]}))
        .await;

    node.sql("INSERT INTO events VALUES ('Mission', 'x', 1, 'FromTheFuture', '9', '{}', '{}', 3, now(), ''); UPDATE log_head SET event_position = 3, revision = revision + 1").await;
    node.draft("Behind it", json!([])).await;
    node.until_that("/ops/projections", |list| {
        list["items"][0]["error"]
            .as_str()
            .is_some_and(|error| error.starts_with("event 3 (FromTheFuture)"))
    })
    .await;
    node.try_get("/missions")
        .await
        .refused(503, "read_model_behind");
    node.user("unaffected", "Viewer").await;
    assert_eq!(node.items("/users").await.len(), 2);
    assert!(
        Api::send(node.http.get(format!("{}/metrics", node.url)))
            .await
            .body
            .as_str()
            .unwrap()
            .contains("retrace_projection_stopped_at{projection=\"missions\"} 3")
    );
}

#[tokio::test]
async fn an_export_imports_elsewhere_whole_and_silently_or_is_refused_with_its_line() {
    let (node, _) = after_a_run().await;
    let file = node.folder.path().join("history.jsonl");
    let head = id_of(
        &node
            .cli_ok(&["log", "export", file.to_str().unwrap(), "--json"])
            .await
            .parse()
            .unwrap(),
        "head",
    );
    let (text, database) = (
        std::fs::read_to_string(&file).unwrap(),
        node.spare_database().await,
    );
    let import = async |text: String| {
        std::fs::write(&file, text).unwrap();
        node.cli(&[
            "log",
            "import",
            file.to_str().unwrap(),
            "--database-url",
            &database,
        ])
        .await
    };
    let lines: Vec<&str> = text.lines().collect();
    let edited = lines
        .iter()
        .position(|line| line.contains("Drive"))
        .unwrap()
        + 1;
    for (damaged, line) in [
        (text.replacen("Drive", "Dance", 1), edited),
        (lines[..20].join("\n"), 21),
        (text[..text.len() - 9].into(), lines.len()),
        ([&lines[..4], &lines[5..]].concat().join("\n"), 5),
    ] {
        let (code, printed) = import(damaged).await;
        assert!(
            code == 1 && printed.contains(&format!("line {line}:")),
            "{line}: {printed}"
        );
    }
    let (code, printed) = import(format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"))).await;
    assert!(code == 0 && printed.contains(&head), "{printed}");
    assert!(
        import(text.clone())
            .await
            .1
            .contains("already has a history")
    );
    let elsewhere = Node::with(&["--database-url", &database]).await;
    assert_eq!(answers(&elsewhere).await, answers(&node).await);
    elsewhere
        .try_post("/missions", json!({"name": "drive"}))
        .await
        .refused(409, "name_taken");
}

#[tokio::test]
async fn work_that_was_open_in_an_import_ends_without_a_word_to_any_robot() {
    let node = Node::start().await;
    let (teacher, runner) = (
        WireRobot::connect(&node, "r1").await,
        WireRobot::connect(&node, "r2").await,
    );
    let (session, execution) = (
        teacher.recording(&node).await,
        node.run(&node.mission("M", json!([wait_step(1.0)])).await, "r2")
            .await,
    );
    runner.assignment().await;
    let (file, database) = (
        node.folder.path().join("open.jsonl"),
        node.spare_database().await,
    );
    node.cli_ok(&["log", "export", file.to_str().unwrap()])
        .await;

    let (_server, address) = crate::nats::server(node.folder.path(), "").await;
    let tap = Tap::on(&format!("nats://{address}"), &["robots.>", "robot.>"]).await;
    node.cli_ok(&[
        "log",
        "import",
        file.to_str().unwrap(),
        "--database-url",
        &database,
    ])
    .await;
    let imported = Node::with(&[
        "--database-url",
        &database,
        "--nats-url",
        &address,
        "--robot-timeout=1s",
    ])
    .await;
    imported
        .until("/robots/r1", json!({"connected": false}))
        .await;
    for path in [session, execution] {
        assert_has(
            &imported.get(&path).await,
            json!({"status": "FAILED", "errorCode": "imported"}),
        );
    }
    tap.sync().await;
    assert_eq!(tap.heard(), []);
}
