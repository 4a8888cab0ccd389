//! The conventions that every route shares.

use futures::future::join_all;

use crate::harness::*;

#[tokio::test]
async fn a_malformed_request_gets_a_problem_that_names_the_cause() {
    let node = Node::start().await;
    let raw = async |body: Vec<u8>| Api::send(node.request("POST", "/missions").body(body)).await;
    let problem = node
        .try_post("/missions", json!({"name": "M", "colour": 1, "size": 2}))
        .await
        .refused(422, "unknown_field");
    assert_has(
        &problem["errors"],
        json!([{"pointer": "/colour"}, {"pointer": "/size"}]),
    );
    assert_has(
        &node
            .try_post("/missions", json!({"name": 7}))
            .await
            .refused(422, "invalid_value")["errors"],
        json!([{"pointer": "/name"}]),
    );
    assert_has(
        &node
            .try_post("/missions", json!({}))
            .await
            .refused(422, "missing_field")["errors"],
        json!([{"pointer": "/name"}]),
    );
    assert_has(
        &node
            .try_post("/missions", json!({"name": "x".repeat(201)}))
            .await
            .refused(422, "too_long")["errors"],
        json!([{"value": 201, "limit": 200}]),
    );
    let deep = format!(
        r#"{{"name": "M", "metadata": {{"a": {}{}}}}}"#,
        "[".repeat(70),
        "]".repeat(70)
    );
    for body in [
        "{",
        r#"{"name": "a\u0000"}"#,
        r#"{"name": "a", "name": "b"}"#,
        &deep,
    ] {
        raw(body.into()).await.refused(400, "malformed");
    }
    raw(vec![b' '; (2 << 20) + 1])
        .await
        .refused(413, "too_large");
    for query in [
        "limit=0",
        "limit=1001",
        "status=maybe",
        "colour=red",
        "cursor=x",
        "from=01/02/2026",
    ] {
        node.try_get(&format!("/missions?{query}"))
            .await
            .refused(400, "invalid_parameter");
    }
    for path in ["/missions/nonsense", "/nowhere"] {
        node.try_get(path).await.refused(404, "not_found");
    }
    node.call("DELETE", "/missions", Value::Null)
        .await
        .refused(405, "method_not_allowed");
}

#[tokio::test]
async fn a_retry_takes_effect_once_and_a_stale_etag_is_refused() {
    let node = Node::start().await;
    let create = |name: &str| {
        Api::send(
            node.request("POST", "/missions")
                .header("Idempotency-Key", "k")
                .header("X-Correlation-Id", "c-1")
                .json(&json!({"name": name})),
        )
    };
    let answers = join_all((0..8).map(|_| create("Once"))).await;
    assert!(
        answers.iter().all(|answer| answer.status == 201
            && answer.body == answers[0].body
            && answer.header("retrace-position") == "2"),
        "{answers:?}"
    );
    create("Other").await.refused(422, "idempotency_key_reused");
    let path = &answers[0].header("location")["/api/v1".len()..];
    assert_has(
        &json!(node.items(&format!("{path}/events")).await),
        json!([{"eventType": "MissionCreated", "correlationId": "c-1"}]),
    );

    let rename = |name: &str| {
        Api::send(
            node.request("PATCH", path)
                .header("If-Match", answers[0].header("etag"))
                .json(&json!({"name": name})),
        )
    };
    let mut statuses = join_all([rename("A"), rename("B")])
        .await
        .iter()
        .map(|answer| answer.status)
        .collect::<Vec<_>>();
    statuses.sort();
    assert_eq!(statuses, [200, 412]);
    assert_eq!(node.try_get(path).await.header("etag"), "\"2\"");
}

#[tokio::test]
async fn lists_are_paged_and_filtered_and_text_stays_text() {
    let node = Node::with(&["--cors-origin", "https://app.example"]).await;
    for name in [
        "Pick 100%",
        "Pick_1",
        "Über'; DROP TABLE events; --",
        "Drop",
    ] {
        node.draft(name, json!([])).await;
    }
    node.mission("Live", json!([wait_step(1.0)])).await;
    let names = async |query: &str| {
        node.items(&format!("/missions?{query}"))
            .await
            .iter()
            .map(|mission| id_of(mission, "name"))
            .collect::<Vec<_>>()
    };
    assert_eq!(names("limit=2").await.len(), 5);
    assert_eq!(names("limit=1&order=DESC&status=draft").await[0], "Drop");
    assert_eq!(names("name=%25").await, ["Pick 100%"]);
    assert_eq!(names("name=über'").await.len(), 1);
    assert_eq!(names("status=published").await, ["Live"]);
    assert!(names("to=2020-01-01").await.is_empty());

    let from = async |origin: &str| {
        Api::send(node.request("GET", "/missions").header("Origin", origin)).await
    };
    assert_eq!(
        from("https://app.example")
            .await
            .header("access-control-allow-origin"),
        "https://app.example"
    );
    assert!(
        !from("https://other.example")
            .await
            .headers
            .contains_key("access-control-allow-origin")
    );
    for page in ["healthz", "readyz", "metrics", "docs", "openapi.json"] {
        let answer = Api::send(node.http.get(format!("{}/{page}", node.url))).await;
        assert_eq!(
            (answer.status, answer.header("x-content-type-options")),
            (200, "nosniff")
        );
    }
}

#[tokio::test]
async fn schemathesis_finds_no_500_and_no_answer_that_breaks_the_document() {
    let node = Node::with(&["--ack-timeout=1s"]).await;
    let _robot = node.simulate("sim", 1, &[]).await;
    node.ended(
        &node
            .run(&node.mission("M", json!([wait_step(0.1)])).await, "sim-001")
            .await,
    )
    .await;
    let session = node.recording("sim-001").await;
    node.post(&format!("{session}/points"), Value::Null).await;
    let checks = "status_code_conformance,content_type_conformance,response_schema_conformance";
    output_of(
        python_tool("schemathesis")
            .current_dir(node.folder.path())
            .args([
                "run",
                &format!("{}/openapi.json", node.url),
                "--seed=1",
                "--max-examples=8",
                "--phases=fuzzing",
            ])
            .args([
                "--checks",
                checks,
                "-H",
                &format!("Authorization: Bearer {}", node.token),
                "--suppress-health-check=all",
            ])
            // These would end the login that it runs under.
            .args(["--exclude-operation-id-regex", "logout|setUser|updateUser"]),
    )
    .await;
    let metrics = Api::send(node.http.get(format!("{}/metrics", node.url)))
        .await
        .body
        .to_string();
    assert!(metrics.contains("status=\\\"422\\\"") && !metrics.contains("status=\\\"500\\\""));
}
