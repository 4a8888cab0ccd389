//! Registering, presence, what is stored, and a broker with TLS.

use std::process::Command;

use nix::sys::signal::Signal;
use tempfile::TempDir;

use super::wire::WireVehicle;
use crate::harness::*;

#[tokio::test]
async fn vehicles_register_under_ids_of_their_own_and_only_a_state_shows_them_there() {
    let broker = Mosquitto::start().await;
    let tap = MqttTap::on(&broker.url()).await;
    let mut first = WireVehicle::new(&tap, "SN.1");
    first.say("connection", json!({"connectionState": "ONLINE"}));
    let mut node = Node::with(&["--mqtt-url", &broker.url()]).await;

    first.instant_action("stateRequest").await;
    assert_has(
        &node.get("/robots/Acme_SN-1").await,
        json!({"connected": false}),
    );
    first.report(json!({}));
    node.until_reporting("Acme_SN-1").await;

    // The id that this one would get stays taken, also for a new leader.
    node.restart(Signal::SIGKILL);
    let mut second = WireVehicle::new(&tap, "SN:1");
    second.say("connection", json!({"connectionState": "ONLINE"}));
    second.instant_action("stateRequest").await;
    second.report(json!({}));
    let expected = json!({"connected": true, "vehicle": {"serialNumber": "SN:1"}});
    node.until("/robots/Acme_SN-1-2", expected).await;

    second.say("connection", json!({"connectionState": "CONNECTIONBROKEN"}));
    node.until("/robots/Acme_SN-1-2", json!({"connected": false}))
        .await;
    assert_has(
        &node.get("/robots/Acme_SN-1").await,
        json!({"connected": true}),
    );
}

#[tokio::test]
async fn each_message_is_stored_once_whatever_it_is_and_whoever_is_away() {
    let broker = Mosquitto::start().await;
    let tap = MqttTap::on(&broker.url()).await;
    let mut servers = Servers::start(1).await;
    let node = servers.node(&["--mqtt-url", &broker.url()]).await;
    let peer = servers.node(&["--mqtt-url", &broker.url()]).await;
    for bridge in [&node, &peer] {
        eventually(async || {
            bridge
                .metric("retrace_mqtt_up")
                .await
                .filter(|&up| up == 1.0)
                .ok_or(())
        })
        .await;
    }
    let mut vehicle = WireVehicle::new(&tap, "1");
    vehicle.report(json!({}));
    node.until_reporting("Acme_1").await;

    servers.stop_postgres(Signal::SIGINT).await;
    tap.publish(&vehicle.topic("state"), "{not json");
    tap.publish(&vehicle.topic("state"), "x".repeat(2_000_000));
    tap.publish("uagv/v1/Acme/1/state", &vehicle.state);
    vehicle.report(json!({"batteryState": {"batteryCharge": 80}}));
    vehicle.report(json!({"OperatingMode": "manual", "operatingMode": null}));
    vehicle.say("visualization", json!({"agvPosition": {"x": 5, "y": 0}}));
    servers.start_postgres().await;

    node.until(
        "/robots/Acme_1",
        json!({"x": 5.0, "battery": 80.0, "activity": "MANUAL"}),
    )
    .await;
    node.until_ingested().await;
    for fault in ["not JSON%", "%too large%", "%only v2 and v3%"] {
        assert_eq!(
            node.count(&format!("facts WHERE fault LIKE '{fault}'"))
                .await,
            1,
            "{fault}"
        );
    }
    let changes_of_state = "facts WHERE kind = 'state' AND fault IS NULL";
    assert!((2..=3).contains(&node.count(changes_of_state).await));
    assert_eq!(node.count("facts WHERE kind = 'visualization'").await, 0);
}

#[tokio::test]
async fn a_broker_may_ask_for_tls_and_a_client_certificate() {
    let folder = TempDir::new().unwrap();
    let file = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let (certificate, key) = (file("both.pem"), file("both.key"));
    let made = Command::new("openssl")
        .args([
            "req",
            "-x509",
            "-nodes",
            "-newkey",
            "rsa:2048",
            "-subj",
            "/CN=localhost",
        ])
        .args(["-addext", "subjectAltName=IP:127.0.0.1"])
        .args(["-addext", "basicConstraints=critical,CA:FALSE"])
        .args(["-keyout", &key, "-out", &certificate])
        .output();
    assert!(made.unwrap().status.success());
    let broker = Mosquitto::with(&format!(
        "cafile {certificate}\ncertfile {certificate}\nkeyfile {key}\n\
         require_certificate true\nuse_identity_as_username true"
    ))
    .await;
    let url = format!("mqtts://127.0.0.1:{}", broker.port);
    let trusting = ["--mqtt-url", &url, "--mqtt-ca", &certificate];
    let identified = [
        &trusting[..],
        &["--mqtt-cert", &certificate, "--mqtt-key", &key],
    ]
    .concat();

    let node = Node::with(&identified).await;
    let mut simulation = retrace();
    simulation
        .args(["sim", "--dialect=vda5050", "--log=error"])
        .args(&identified);
    let _vehicle = Process::spawn(&mut simulation);

    node.until_reporting("Retrace_sim-001").await;
    let (code, printed) = node.cli(&[&["doctor"], &trusting[..]].concat()).await;
    assert!(
        code != 0 && printed.contains("check --mqtt-url"),
        "{printed}"
    );
}
