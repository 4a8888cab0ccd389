//! Connecting to NATS: a customer's own server, TLS and permissions, and a third party's robot.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use async_nats::{
    ConnectOptions,
    jetstream::{self, stream},
};
use tokio::{process::Command, sync::mpsc, time::timeout};

use super::{assert_r1_runs_a_mission, server};
use crate::{docs, harness::*};

#[tokio::test]
async fn a_customers_streams_are_used_or_named_as_clashing() {
    let folder = Arc::new(tempfile::tempdir().unwrap());
    let (_server, address) = server(folder.path(), "authorization { token: s3cret }").await;
    let url = format!("nats://s3cret@{address}");
    let client = ConnectOptions::with_token("s3cret".into())
        .connect(&address)
        .await
        .unwrap();
    let jetstream = jetstream::new(client);

    let error = startup_error(folder.path(), &format!("nats://wrong@{address}")).await;
    assert!(error.contains("authorization violation"));

    // A stream with only some robots' alarms can neither be used nor have another beside it.
    let partial = customer_stream("robots.alarm.r7");
    jetstream.create_stream(partial).await.unwrap();
    let error = startup_error(folder.path(), &url).await;
    let clash = "`robots.alarm.r7` of stream THEIRS covers only a part of `robots.alarm.*`";
    assert!(error.contains(clash));

    // A stream with all the subjects is used as it is.
    let complete = customer_stream("robots.>");
    jetstream.update_stream(complete).await.unwrap();
    let node = Node::within(folder, "serve", &["--nats-url", &url]).await;
    let _robot = node
        .run_robot(json!({"robotId": "r1", "natsUrl": url}))
        .await;
    assert_r1_runs_a_mission(&node).await;
}

fn customer_stream(subject: &str) -> stream::Config {
    stream::Config {
        name: "THEIRS".into(),
        subjects: vec![subject.into()],
        ..stream::Config::default()
    }
}

/// Runs a node that is expected to refuse to start, and returns what it printed as the reason.
async fn startup_error(data_dir: &Path, nats_url: &str) -> String {
    let output = Command::from(retrace())
        .args(["serve", "--listen=127.0.0.1:0"])
        .args(["--nats-url", nats_url])
        .arg("--data-dir")
        .arg(data_dir)
        .output()
        .await
        .unwrap();
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn the_documented_permissions_confine_a_robot_and_tls_works() {
    let folder = Arc::new(tempfile::tempdir().unwrap());
    let certificate = folder.path().join("cert.pem");
    let key = folder.path().join("key.pem");
    write_self_signed_certificate(&certificate, &key).await;

    let permissions = documented_permissions();
    let configuration =
        format!("tls {{ cert_file: {certificate:?}, key_file: {key:?} }}\n{permissions}");
    let (_server, address) = server(folder.path(), &configuration).await;

    // The permissions allow all that the backend and a robot need.
    let ca_flag = format!("--nats-ca={}", certificate.display());
    let backend_url = format!("nats://retrace:backend-secret@{address}");
    let flags = ["--nats-url", &backend_url, &ca_flag];
    let node = Node::within(folder.clone(), "serve", &flags).await;
    let _robot = start_r1(folder.path(), &address, &ca_flag);
    node.until("/robots/r1", json!({"connected": true})).await;
    assert_r1_runs_a_mission(&node).await;

    assert_r1_is_confined(&address, certificate).await;
}

async fn write_self_signed_certificate(certificate: &Path, key: &Path) {
    let mut openssl = Command::new("openssl");
    openssl
        .args(["req", "-x509", "-newkey", "rsa:2048", "-nodes"])
        .args(["-subj", "/CN=localhost"])
        .args(["-addext", "subjectAltName=IP:127.0.0.1"])
        .args(["-addext", "basicConstraints=critical,CA:FALSE"])
        .arg("-out")
        .arg(certificate)
        .arg("-keyout")
        .arg(key);
    output_of(&mut openssl).await;
}

/// The NATS configuration in the docs, which has the users `retrace` and `r1`.
fn documented_permissions() -> String {
    docs::blocks("robots.md", "text")
        .into_iter()
        .find(|block| block.contains("authorization"))
        .unwrap()
}

/// Runs our runtime as the NATS user `r1`.
fn start_r1(folder: &Path, address: &str, ca_flag: &str) -> Process {
    let config = json!({"robotId": "r1", "natsUrl": format!("nats://r1:r1-secret@{address}")});
    let config_file = folder.join("r1.json");
    fs::write(&config_file, config.to_string()).unwrap();

    let child = retrace()
        .args(["robot", ca_flag, "--config"])
        .arg(config_file)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    Process(child)
}

/// The user `r1` can neither hear nor speak for another robot, give orders, or delete a stream.
async fn assert_r1_is_confined(address: &str, certificate: PathBuf) {
    const FORBIDDEN_TO_PUBLISH: [&str; 4] = [
        "robots.identity.r2",
        "robots.cmd.r2",
        "robots.task.assign.r1",
        "$JS.API.STREAM.DELETE.RETRACE_FACTS",
    ];

    // NATS reports a violation as an event of the connection, and not as the call's result.
    let (event_sender, mut events) = mpsc::unbounded_channel();
    let client = ConnectOptions::with_user_and_password("r1".into(), "r1-secret".into())
        .add_root_certificates(certificate)
        .event_callback(move |event| {
            let _ = event_sender.send(event.to_string());
            std::future::ready(())
        })
        .connect(address)
        .await
        .unwrap();

    let _forbidden_subscription = client.subscribe("robots.cmd.r2").await.unwrap();
    for subject in FORBIDDEN_TO_PUBLISH {
        client.publish(subject, "{}".into()).await.unwrap();
    }

    let attempts = 1 + FORBIDDEN_TO_PUBLISH.len();
    let mut violations = 0;
    while violations < attempts {
        let received = timeout(Duration::from_secs(30), events.recv()).await;
        let event = received.unwrap().unwrap();
        if event.contains("Permissions Violation") {
            violations += 1;
        }
    }
}

#[tokio::test]
async fn the_python_robot_of_the_docs_runs_a_mission() {
    let node = Node::with(&["--nats-listen=127.0.0.1:0"]).await;
    let examples = docs::blocks("robots.md", "python");
    let _robot = python_tool("python")
        .arg("-c")
        .arg(&examples[0])
        .env("NATS_URL", node.nats_url())
        .spawn()
        .unwrap();
    node.until("/robots/py-1", json!({"connected": true})).await;

    let steps = json!([{"type": "moveToPoint", "payload": {"x": 3, "y": 4}}]);
    let mission = node.mission("M", steps).await;
    let execution = node.run(&mission, "py-1").await;

    assert_eq!(node.ended(&execution).await["status"], "DONE");
    node.until("/robots/py-1", json!({"x": 3, "y": 4})).await;
}

#[tokio::test]
async fn jetstream_is_reached_in_its_domain_through_a_leaf_node() {
    let folder = Arc::new(tempfile::tempdir().unwrap());
    let leaf_port = free_port();
    let hub_settings = format!("leafnodes {{ listen: \"127.0.0.1:{leaf_port}\" }}");
    let (_hub, _) = super::server_with_store(folder.path(), "domain: plant", &hub_settings).await;

    let address = format!("127.0.0.1:{}", free_port());
    let leaf_file = folder.path().join("leaf.conf");
    let remote = format!("{{ url: \"nats://127.0.0.1:{leaf_port}\" }}");
    let leaf_settings = format!("listen: \"{address}\"\nleafnodes {{ remotes: [{remote}] }}");
    fs::write(&leaf_file, leaf_settings).unwrap();
    let _leaf = nats_server(&leaf_file);
    eventually(async || {
        let client = async_nats::connect(&address).await.map_err(drop)?;
        let answer = client.request("$JS.plant.API.INFO", "".into()).await;
        answer.map_err(drop)
    })
    .await;

    let url = format!("nats://{address}");
    let error = startup_error(folder.path(), &url).await;
    assert!(error.contains("--nats-domain"), "{error}");

    let flags = ["--nats-url", &url, "--nats-domain", "plant"];
    let node = Node::within(folder, "serve", &flags).await;
    let _robot = node
        .run_robot(json!({"robotId": "r1", "natsUrl": url}))
        .await;
    assert_r1_runs_a_mission(&node).await;
}

#[tokio::test]
async fn a_port_that_another_nats_server_holds_is_refused_with_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, address) = server(folder.path(), "").await;
    let data_dir = folder.path().to_str().unwrap();

    let (code, printed) = run_retrace(&[
        "serve",
        "--listen=127.0.0.1:0",
        "--data-dir",
        data_dir,
        "--nats-listen",
        &address,
    ])
    .await;

    assert_eq!(code, 1);
    assert!(printed.contains("another NATS server"), "{printed}");
    assert!(printed.contains("systemctl disable --now"), "{printed}");
}
