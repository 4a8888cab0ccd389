//! A person's name and address can be removed, and the log still verifies.

use std::fs;

use tokio::process::Command;

use crate::harness::*;

const USERNAME: &str = "leaving-operator";
const DISPLAY_NAME: &str = "Leaving Operator";
const ADDRESS: &str = "203.0.113.77";

const COPIES_NAMES: &str = "
    CREATE TABLE people (username text);
    -- fold
    INSERT INTO people SELECT data ->> 'username' FROM history.batch WHERE event_type = 'UserCreated';";

/// Sends a request as the proxy would for the person's own machine.
async fn post_from_their_address(api: &Api, path: &str, body: Value) -> Answer {
    let request = api.request("POST", path).json(&body);
    let request = request
        .header("x-forwarded-for", ADDRESS)
        .header("idempotency-key", uuid::Uuid::now_v7().to_string());
    Api::send(request).await
}

/// What of the person is in a dump of the database, or in an export.
async fn traces_of_the_person(node: &Node) -> Vec<&'static str> {
    let dump = output_of(Command::new("pg_dump").arg(node.database_url())).await;
    let export = node.cli_ok(&["log", "export", "-"]).await;
    let everything = (dump + &export).to_lowercase();

    let mut traces = vec![USERNAME, DISPLAY_NAME, ADDRESS];
    traces.retain(|trace| everything.contains(&trace.to_lowercase()));
    traces
}

#[tokio::test]
async fn after_erasure_neither_a_dump_nor_an_export_has_the_name_or_the_address() {
    let node = Node::with(&["--behind-proxy"]).await;
    let file = node.folder.path().join("people.sql");
    fs::write(&file, COPIES_NAMES).unwrap();
    node.cli_ok(&["projections", "add", file.to_str().unwrap()])
        .await;

    let (user, operator) = node.user(USERNAME, "Operator").await;
    let user_id = id_of(&node.get(&user).await, "userId");
    let rename = node
        .request("PATCH", &user)
        .header("idempotency-key", "rename");
    Api::send(rename.json(&json!({"displayName": DISPLAY_NAME})))
        .await
        .ok();
    for password in [PASSWORD, "a wrong password"] {
        let credentials = json!({"username": USERNAME, "password": password});
        post_from_their_address(&operator, "/auth/login", credentials).await;
    }
    let mistyped = json!({"username": "leavin-operator", "password": PASSWORD});
    post_from_their_address(&operator, "/auth/login", mistyped).await;
    let _robot = WireRobot::connect(&node, "r1").await;
    post_from_their_address(&operator, "/teach/sessions", json!({"robotId": "r1"}))
        .await
        .ok();
    post_from_their_address(&operator, "/users", json!({}))
        .await
        .refused(403, "forbidden");
    let before = node.get("/log/checkpoint").await;
    assert_eq!(traces_of_the_person(&node).await.len(), 3);

    for _ in 0..2 {
        node.post(&format!("{user}/erase"), Value::Null).await;
    }
    // Their browser is still open.
    assert_eq!(
        post_from_their_address(&operator, "/teach/sessions", json!({}))
            .await
            .status,
        401
    );

    eventually(async || {
        let traces = traces_of_the_person(&node).await;
        if traces.is_empty() {
            Ok(())
        } else {
            Err(traces)
        }
    })
    .await;
    let note = node.folder.path().join("before.json");
    fs::write(&note, before.to_string()).unwrap();
    let key = id_of(&before, "publicKey");
    node.cli_ok(&[
        "log",
        "verify",
        "--checkpoint",
        note.to_str().unwrap(),
        "--public-key",
        &key,
    ])
    .await;
    node.cli_ok(&["projections", "check"]).await;

    // What they did stays on record under their id, and their name is free again.
    let done = node
        .items(&format!("/audit?actor={user_id}&action=create&outcome=OK"))
        .await;
    assert_has(&json!(done), json!([{"targetType": "TeachSession"}]));
    node.user(USERNAME, "Viewer").await;
}

#[tokio::test]
async fn the_last_admin_cannot_be_erased() {
    let node = Node::start().await;
    let admin = id_of(&node.get("/auth/me").await, "userId");

    let answer = node
        .try_post(&format!("/users/{admin}/erase"), Value::Null)
        .await;

    answer.refused(409, "last_admin");
}
