//! The conventions that every route shares.

use futures::future::join_all;

use crate::harness::*;

const MAX_BODY_BYTES: usize = 2 * 1024 * 1024;

#[tokio::test]
async fn a_malformed_request_gets_a_problem_that_names_the_cause() {
    let node = Node::start().await;

    wrong_fields_are_pointed_out(&node).await;
    unreadable_bodies_are_refused(&node).await;
    wrong_query_parameters_are_refused(&node).await;
    unknown_paths_and_methods_are_refused(&node).await;
}

/// JSON that is no valid mission, and the problem that it gets.
struct InvalidBody {
    body: Value,
    code: &'static str,
    errors: Value,
}

async fn wrong_fields_are_pointed_out(node: &Node) {
    let cases = [
        InvalidBody {
            body: json!({"name": "M", "colour": 1, "size": 2}),
            code: "unknown_field",
            errors: json!([{"pointer": "/colour"}, {"pointer": "/size"}]),
        },
        InvalidBody {
            body: json!({"name": 7}),
            code: "invalid_value",
            errors: json!([{"pointer": "/name"}]),
        },
        InvalidBody {
            body: json!({}),
            code: "missing_field",
            errors: json!([{"pointer": "/name"}]),
        },
        InvalidBody {
            body: json!({"name": "x".repeat(201)}),
            code: "too_long",
            errors: json!([{"value": 201, "limit": 200}]),
        },
    ];
    for case in cases {
        let answer = node.try_post("/missions", case.body).await;

        let problem = answer.refused(422, case.code);
        assert_has(&problem["errors"], case.errors);
    }
}

async fn unreadable_bodies_are_refused(node: &Node) {
    let post_text = async |text: &str| {
        let request = node.request("POST", "/missions").body(text.to_owned());
        Api::send(request).await
    };

    let unfinished = "{";
    let with_nul_character = r#"{"name": "a\u0000"}"#;
    let with_repeated_key = r#"{"name": "a", "name": "b"}"#;
    let nested_arrays = "[".repeat(70) + &"]".repeat(70);
    let too_deep = format!(r#"{{"name": "M", "metadata": {{"a": {nested_arrays}}}}}"#);
    for text in [unfinished, with_nul_character, with_repeated_key, &too_deep] {
        post_text(text).await.refused(400, "malformed");
    }

    let too_large = " ".repeat(MAX_BODY_BYTES + 1);
    post_text(&too_large).await.refused(413, "too_large");
}

async fn wrong_query_parameters_are_refused(node: &Node) {
    let queries = [
        "limit=0",
        "limit=1001",
        "status=maybe",
        "colour=red",
        "cursor=x",
        "from=01/02/2026",
    ];
    for query in queries {
        let answer = node.try_get(&format!("/missions?{query}")).await;
        answer.refused(400, "invalid_parameter");
    }
}

async fn unknown_paths_and_methods_are_refused(node: &Node) {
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
    let create_with_one_key = async |name: &str| {
        let request = node
            .request("POST", "/missions")
            .header("Idempotency-Key", "k")
            .header("X-Correlation-Id", "c-1")
            .json(&json!({"name": name}));
        Api::send(request).await
    };

    // Eight copies of a request arrive at once, and all get the answer of the one that took effect.
    let answers = join_all((0..8).map(|_| create_with_one_key("Once"))).await;
    let created = &answers[0];
    for answer in &answers {
        assert_eq!(answer.status, 201, "{answers:?}");
        assert_eq!(answer.body, created.body, "{answers:?}");
        assert_eq!(answer.header("retrace-position"), "2", "{answers:?}");
    }

    // The key is not good for another request.
    let answer = create_with_one_key("Other").await;
    answer.refused(422, "idempotency_key_reused");

    let mission = &created.header("location")["/api/v1".len()..];
    let events = node.items(&format!("{mission}/events")).await;
    assert_has(
        &json!(events),
        json!([{"eventType": "MissionCreated", "correlationId": "c-1"}]),
    );

    one_of_two_changes_with_the_same_etag_wins(&node, mission, created.header("etag")).await;
}

async fn one_of_two_changes_with_the_same_etag_wins(node: &Node, mission: &str, etag: &str) {
    let rename = async |name: &str| {
        let request = node
            .request("PATCH", mission)
            .header("If-Match", etag)
            .json(&json!({"name": name}));
        Api::send(request).await.status
    };

    let mut statuses = join_all([rename("A"), rename("B")]).await;

    statuses.sort();
    assert_eq!(statuses, [200, 412]);
    assert_eq!(node.try_get(mission).await.header("etag"), "\"2\"");
}

#[tokio::test]
async fn lists_are_paged_and_filtered_and_text_stays_text() {
    let node = Node::with(&["--cors-origin", "https://app.example"]).await;

    missions_are_paged_and_filtered(&node).await;
    only_the_configured_origin_is_allowed(&node).await;
    public_pages_forbid_content_sniffing(&node).await;
}

async fn missions_are_paged_and_filtered(node: &Node) {
    // `%`, `_` and `'` mean something in SQL, and must mean nothing in a name or a filter.
    let draft_names = [
        "Pick 100%",
        "Pick_1",
        "Über'; DROP TABLE events; --",
        "Drop",
    ];
    for name in draft_names {
        node.draft(name, json!([])).await;
    }
    node.mission("Live", json!([wait_step(1.0)])).await;

    // This reads every page, however small the limit.
    let names = async |query: &str| -> Vec<String> {
        let missions = node.items(&format!("/missions?{query}")).await;
        missions.iter().map(|item| id_of(item, "name")).collect()
    };
    assert_eq!(names("limit=2").await.len(), 5);
    assert_eq!(names("limit=1&order=DESC&status=draft").await[0], "Drop");
    assert_eq!(names("name=%25").await, ["Pick 100%"]);
    assert_eq!(names("name=über'").await.len(), 1);
    assert_eq!(names("status=published").await, ["Live"]);
    assert!(names("to=2020-01-01").await.is_empty());
}

async fn only_the_configured_origin_is_allowed(node: &Node) {
    const ALLOW_ORIGIN: &str = "access-control-allow-origin";
    let get_from = async |origin: &str| {
        let request = node.request("GET", "/missions").header("Origin", origin);
        Api::send(request).await
    };

    let allowed = get_from("https://app.example").await;
    assert_eq!(allowed.header(ALLOW_ORIGIN), "https://app.example");

    let foreign = get_from("https://other.example").await;
    assert!(!foreign.headers.contains_key(ALLOW_ORIGIN));
}

async fn public_pages_forbid_content_sniffing(node: &Node) {
    for page in ["healthz", "readyz", "metrics", "docs", "openapi.json"] {
        let answer = Api::send(node.http.get(format!("{}/{page}", node.url))).await;

        assert_eq!(answer.status, 200, "{page}");
        assert_eq!(answer.header("x-content-type-options"), "nosniff", "{page}");
    }
}

#[tokio::test]
async fn schemathesis_finds_no_500_and_no_answer_that_breaks_the_document() {
    // It makes webhooks with any URL that it can think of.
    let node = Node::with(&["--ack-timeout=1s", "--webhook-allow=127.0.0.1"]).await;
    let _robot = node.simulate("sim", 1, &[]).await;

    // A finished run and an open session give the lists something to return.
    let mission = node.mission("M", json!([wait_step(0.1)])).await;
    let execution = node.run(&mission, "sim-001").await;
    node.ended(&execution).await;
    let session = node.recording("sim-001").await;
    node.post(&format!("{session}/points"), Value::Null).await;

    fuzz_with_schemathesis(&node).await;

    // The count of 422s shows that its requests got past the login.
    let answer = Api::send(node.http.get(format!("{}/metrics", node.url))).await;
    let metrics = answer.body.as_str().unwrap();
    assert!(metrics.contains(r#"status="422""#));
    assert!(!metrics.contains(r#"status="500""#));
}

/// Sends requests generated from the OpenAPI document, and fails on an answer that breaks it.
async fn fuzz_with_schemathesis(node: &Node) {
    let document_url = format!("{}/openapi.json", node.url);
    let authorization = format!("Authorization: Bearer {}", node.token);
    let checks = "status_code_conformance,content_type_conformance,response_schema_conformance";

    let mut schemathesis = python_tool("schemathesis");
    schemathesis
        .current_dir(node.folder.path())
        .args(["run", &document_url])
        .args(["--seed=1", "--max-examples=8", "--phases=fuzzing"])
        .args(["--checks", checks])
        .args(["-H", &authorization])
        .arg("--suppress-health-check=all")
        // These would end the login that it runs under.
        .args(["--exclude-operation-id-regex", "logout|setUser|updateUser"]);
    output_of(&mut schemathesis).await;
}
