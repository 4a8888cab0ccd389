//! Streams that are lost or foreign, and servers that ask for credentials.

use std::{process::Stdio, sync::Arc};

use async_nats::jetstream::{self, stream::Config};

use nix::sys::signal::Signal;

use crate::harness::*;

#[tokio::test]
async fn a_deleted_consumer_stores_nothing_twice_and_a_new_stream_shows_as_a_gap() {
    let node = Node::start().await;
    let robot = WireRobot::connect(&node, "r1").await;
    let streams = jetstream::new(robot.tap.client.clone());
    let raise = async |count: usize| {
        let alarm = json!({"payload": {"severity": "INFO", "code": count.to_string()}}).to_string();
        eventually(async || {
            streams
                .publish("robots.alarm.r1", alarm.clone().into())
                .await
                .unwrap()
                .await
        })
        .await;
        node.until_that("/robots/r1/alarms", |alarms| {
            alarms["items"][count - 1]["code"].as_str() == Some(&count.to_string())
        })
        .await;
    };
    raise(1).await;
    streams
        .delete_consumer_from_stream("retrace", "RETRACE_FACTS")
        .await
        .unwrap();
    raise(2).await;
    assert_eq!(node.get("/ops/ingestion").await["gaps"], json!([]));
    streams.delete_stream("RETRACE_FACTS").await.unwrap();
    raise(3).await;
    assert_has(
        &node.get("/ops/ingestion").await["gaps"],
        json!([{"stream": "RETRACE_FACTS", "reason": "the stream was made anew"}]),
    );
    assert_eq!(node.count("facts WHERE kind = 'alarm'").await, 3);
}

#[tokio::test]
async fn neither_downtime_nor_a_backlog_changes_who_is_online() {
    let mut node = Node::impatient().await;
    let _steady = WireRobot::connect(&node, "steady").await;
    let tap = Tap::on(&node.nats_url(), &[]).await;
    node.process.stop(Signal::SIGKILL);
    tap.publish(
        "robots.identity.gone",
        r#"{"payload": {"capabilities": {}}}"#,
    )
    .await;
    // The point of the test is that the robot timeout passes while no backend runs.
    tokio::time::sleep(std::time::Duration::from_secs(4)).await;
    node.resume();
    node.until("/robots/gone", json!({"dialect": "v1"})).await;
    drop(WireRobot::connect(&node, "witness").await);
    node.until("/robots/witness", json!({"connected": false}))
        .await;
    assert_eq!(
        node.count(
            "events WHERE (aggregate_id, event_type) IN (('gone', 'RobotCameOnline'), ('steady', 'RobotWentOffline'))"
        )
        .await,
        0
    );
}

/// A NATS server with this configuration, and its address.
pub(crate) async fn server(folder: &std::path::Path, configuration: &str) -> (Process, String) {
    let (file, log) = (folder.join("own.conf"), folder.join("own.log"));
    std::fs::write(
        &file,
        format!(
            "host: 127.0.0.1\nport: -1\nlog_file: {log:?}\njetstream {{ store_dir: {:?} }}\n{configuration}",
            folder.join("own")
        ),
    )
    .unwrap();
    let process = nats_server(&file);
    let address = eventually(async || {
        let log = std::fs::read_to_string(&log).unwrap_or_default();
        log.lines()
            .find_map(|line| Some(line.split_once("client connections on ")?.1.to_owned()))
            .ok_or(log)
    })
    .await;
    (process, address)
}

#[tokio::test]
async fn a_customers_streams_are_used_or_named_as_clashing() {
    let folder = Arc::new(tempfile::tempdir().unwrap());
    let (_server, address) = server(folder.path(), "authorization { token: s3cret }").await;
    let (url, client) = (
        format!("nats://s3cret@{address}"),
        async_nats::ConnectOptions::with_token("s3cret".into())
            .connect(&address)
            .await
            .unwrap(),
    );
    let streams = jetstream::new(client);
    let theirs = |subject: &str| Config {
        name: "THEIRS".into(),
        subjects: vec![subject.into()],
        ..Config::default()
    };
    let refusal = async |url: &str| {
        let output = tokio::process::Command::from(retrace())
            .args([
                "serve",
                "--listen=127.0.0.1:0",
                "--nats-url",
                url,
                "--data-dir",
            ])
            .arg(folder.path())
            .output()
            .await
            .unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(
        refusal(&format!("nats://wrong@{address}"))
            .await
            .contains("authorization violation")
    );
    streams
        .create_stream(theirs("robots.alarm.r7"))
        .await
        .unwrap();
    assert!(
        refusal(&url)
            .await
            .contains("`robots.alarm.r7` of stream THEIRS covers only a part of `robots.alarm.*`")
    );
    streams.update_stream(theirs("robots.>")).await.unwrap();
    let node = Node::within(folder, "serve", &["--nats-url", &url]).await;
    let _robot = node
        .run_robot(json!({"robotId": "r1", "natsUrl": url}))
        .await;
    assert_eq!(
        node.ended(
            &node
                .run(&node.mission("M", json!([wait_step(0.1)])).await, "r1")
                .await
        )
        .await["status"],
        "DONE"
    );
}

#[tokio::test]
async fn the_documented_permissions_confine_a_robot_and_tls_works() {
    let folder = Arc::new(tempfile::tempdir().unwrap());
    let [certificate, key] = ["cert.pem", "key.pem"].map(|name| folder.path().join(name));
    output_of(
        tokio::process::Command::new("openssl")
            .args([
                "req",
                "-x509",
                "-newkey",
                "rsa:2048",
                "-nodes",
                "-subj",
                "/CN=localhost",
                "-addext",
                "subjectAltName=IP:127.0.0.1",
            ])
            .args(["-addext", "basicConstraints=critical,CA:FALSE", "-out"])
            .arg(&certificate)
            .arg("-keyout")
            .arg(&key),
    )
    .await;
    let permissions = crate::docs::blocks("robots.md", "text")
        .into_iter()
        .find(|block| block.contains("authorization"))
        .unwrap();
    let (_server, address) = server(
        folder.path(),
        &format!("tls {{ cert_file: {certificate:?}, key_file: {key:?} }}\n{permissions}"),
    )
    .await;
    let trust = format!("--nats-ca={}", certificate.display());
    let node = Node::within(
        folder.clone(),
        "serve",
        &[
            "--nats-url",
            &format!("nats://retrace:backend-secret@{address}"),
            &trust,
        ],
    )
    .await;

    let config = folder.path().join("r1.json");
    std::fs::write(
        &config,
        json!({"robotId": "r1", "natsUrl": format!("nats://r1:r1-secret@{address}")}).to_string(),
    )
    .unwrap();
    let _robot = Process(
        retrace()
            .args(["robot", &trust, "--config"])
            .arg(config)
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    node.until("/robots/r1", json!({"connected": true})).await;
    assert_eq!(
        node.ended(
            &node
                .run(&node.mission("M", json!([wait_step(0.1)])).await, "r1")
                .await
        )
        .await["status"],
        "DONE"
    );

    let (errors, mut refusals) = tokio::sync::mpsc::unbounded_channel();
    let client =
        async_nats::ConnectOptions::with_user_and_password("r1".into(), "r1-secret".into())
            .add_root_certificates(certificate)
            .event_callback(move |event| {
                let _ = errors.send(event.to_string());
                std::future::ready(())
            })
            .connect(&address)
            .await
            .unwrap();
    let _other = client.subscribe("robots.cmd.r2").await.unwrap();
    for subject in [
        "robots.identity.r2",
        "robots.cmd.r2",
        "robots.task.assign.r1",
        "$JS.API.STREAM.DELETE.RETRACE_FACTS",
    ] {
        client.publish(subject, "{}".into()).await.unwrap();
    }
    let mut refused = 0;
    while refused < 5 {
        refused += usize::from(
            tokio::time::timeout(std::time::Duration::from_secs(30), refusals.recv())
                .await
                .unwrap()
                .unwrap()
                .contains("Permissions Violation"),
        );
    }
}

#[tokio::test]
async fn the_python_robot_of_the_docs_runs_a_mission() {
    let node = Node::with(&["--nats-listen=127.0.0.1:0"]).await;
    let _robot = python_tool("python")
        .arg("-c")
        .arg(&crate::docs::blocks("robots.md", "python")[0])
        .env("NATS_URL", node.nats_url())
        .spawn()
        .unwrap();
    node.until("/robots/py-1", json!({"connected": true})).await;
    let execution = node
        .run(
            &node
                .mission(
                    "M",
                    json!([{"type": "moveToPoint", "payload": {"x": 3, "y": 4}}]),
                )
                .await,
            "py-1",
        )
        .await;
    assert_eq!(node.ended(&execution).await["status"], "DONE");
    node.until("/robots/py-1", json!({"x": 3, "y": 4})).await;
}

/// The node is paused with more on its way than one pull takes, so that its consumer is behind at the purge.
#[tokio::test]
async fn a_purge_of_one_subject_costs_no_message_of_another() {
    const MESSAGES: i64 = 25_000;
    let node = Node::start().await;
    let (tap, pose) = (
        Tap::on(&node.nats_url(), &[]).await,
        r#"{"payload": {"pose": {"x": 0, "y": 0}}}"#,
    );
    tap.publish("robots.telemetry.purged", pose).await;
    node.until_count("telemetry_batches", 1).await;
    node.process.signal(Signal::SIGSTOP);
    for _ in 0..MESSAGES {
        tap.publish("robots.telemetry.kept", pose).await;
    }
    let jetstream = async_nats::jetstream::new(tap.client.clone());
    jetstream
        .publish("robots.telemetry.purged", pose.into())
        .await
        .unwrap()
        .await
        .unwrap();
    let stream = jetstream.get_stream("RETRACE_TELEMETRY").await.unwrap();
    stream
        .purge()
        .filter("robots.telemetry.purged")
        .keep(1)
        .await
        .unwrap();
    node.process.signal(Signal::SIGCONT);
    node.until_count(
        "telemetry_batches, generate_series(1, messages)",
        MESSAGES + 2,
    )
    .await;
}

/// Moving the cursor stands in for a replica that counts differently.
#[tokio::test]
async fn a_replicated_stream_that_is_renumbered_has_each_message_stored_once() {
    let servers = Servers::start(3).await;
    let (mut node, streams, mut sent) = (servers.node(&[]).await, servers.jetstream().await, 0);
    for drift in [0, -3, 3] {
        node.process.stop(Signal::SIGINT);
        node.sql(&format!("UPDATE checkpoints SET position = position + {drift} WHERE name = 'stream:RETRACE_FACTS'"))
            .await;
        for _ in 0..5 {
            sent += 1;
            let alarm =
                json!({"messageId": sent.to_string(), "payload": {"severity": "INFO", "code": "A"}}).to_string();
            streams
                .publish("robots.alarm.r1", alarm.into())
                .await
                .unwrap()
                .await
                .unwrap();
        }
        node.resume();
        node.until_count(&format!("facts WHERE message_id = '{sent}'"), 1)
            .await;
        assert_eq!(
            (node.count("facts").await, node.count("stream_gaps").await),
            (sent, 0)
        );
    }
}

#[tokio::test]
async fn grants_have_their_own_stream_unless_the_telemetry_stream_already_has_them() {
    for (first_format, home) in [(false, "RETRACE_GRANTS"), (true, "RETRACE_TELEMETRY")] {
        let servers = Servers::start(1).await;
        let jetstream = servers.jetstream().await;
        if first_format {
            let subjects = [
                "robots.telemetry.*",
                "robots.traffic.*.*",
                "robot.*.telemetry.*",
                "robot.*.presence.heartbeat",
                "robot.*.state.snapshot",
                "robot.*.route.progress",
                "robot.*.traffic.schedule",
            ];
            let subjects = subjects.map(String::from).into();
            let config = async_nats::jetstream::stream::Config {
                name: home.into(),
                subjects,
                ..Default::default()
            };
            jetstream.create_stream(config).await.unwrap();
        }

        servers.node(&[]).await.until_ingested().await;

        assert_eq!(
            jetstream
                .stream_by_subject("robots.traffic.control.r1")
                .await
                .unwrap(),
            home
        );
    }
}
