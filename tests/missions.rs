//! Missions, their versions, and running them.

use crate::harness::*;

fn call(mission: &str, version: u32) -> Value {
    json!({"type": "missionRef", "payload": {"missionId": mission, "version": version}})
}

fn hoist(target: f64) -> Value {
    json!({"type": "hoist", "payload": {"targetMm": target}})
}

async fn republish(api: &Api, mission: &str, steps: Value) -> (u16, Value) {
    api.put(
        &format!("/missions/{mission}/draft"),
        json!({"steps": steps}),
    )
    .await;
    let answer = api
        .try_post(&format!("/missions/{mission}/publish"), Value::Null)
        .await;
    (answer.status, answer.body)
}

#[tokio::test]
async fn a_pin_holds_while_its_mission_moves_on_and_a_cycle_is_refused_with_its_path() {
    let node = Node::start().await;
    let b = node
        .mission("B", json!([hoist(10.0), wait_step(2.0)]))
        .await;
    let a = node.mission("A", json!([call(&b, 1), call(&b, 1)])).await;
    let top = node.mission("Top", json!([call(&a, 1)])).await;
    assert_has(
        &node.get(&format!("/missions/{top}/versions/1")).await,
        json!({"requiredHasHoist": true, "requiredHasGrip": false, "estimatedActionTimeSeconds": 4}),
    );
    let expanded = node
        .get(&format!("/missions/{a}/versions/1/expanded"))
        .await;

    assert_eq!(republish(&node, &b, json!([hoist(99.0)])).await.0, 200);
    assert_has(
        &json!(node.items(&format!("/missions/{b}/versions")).await),
        json!([{"status": "SUPERSEDED"}, {"status": "PUBLISHED"}]),
    );
    assert_eq!(
        node.get(&format!("/missions/{a}/versions/1/expanded"))
            .await,
        expanded
    );
    let robot = WireRobot::connect(&node, "r1").await;
    node.run(&a, "r1").await;
    assert_eq!(
        robot.assignment().await["mission"]["steps"][0]["payload"]["targetMm"],
        10.0
    );
    assert_has(
        &node
            .get(&format!("/missions/{b}/versions/2/diff?against=1"))
            .await["changes"],
        json!([{"change": "REMOVED", "stepId": "step-2"}, {"change": "CHANGED", "stepId": "step-1"}]),
    );
    assert_has(
        &json!(node.items(&format!("/missions/{b}/used-by")).await),
        json!([{"name": "A", "depth": 1, "pinnedVersion": 1, "behind": true}, {"name": "Top", "depth": 2, "via": [{"missionId": a}]}]),
    );

    let (status, problem) = republish(&node, &b, json!([call(&top, 1)])).await;
    assert_eq!((status, &problem["code"]), (422, &json!("mission_cycle")));
    assert_has(
        &problem["errors"][0]["path"],
        json!([{"name": "B", "version": 3}, {"name": "Top"}, {"name": "A"}, {"name": "B", "version": 1}]),
    );

    let draft = format!("/missions/{b}/draft");
    assert_has(
        &node.call("DELETE", &draft, Value::Null).await.ok(),
        json!({"version": 2, "draftVersion": null}),
    );
    assert_has(
        &node.post(&draft, json!({"fromVersion": 1})).await,
        json!({"draftVersion": 3, "steps": [{"type": "hoist"}, {"type": "wait"}]}),
    );
    let versions = node.items(&format!("/missions/{b}/versions")).await;
    assert_eq!(
        versions[2]["derivedFromMissionVersionId"],
        versions[0]["missionVersionId"]
    );

    node.post(&format!("/missions/{b}/archive"), Value::Null)
        .await;
    node.try_post("/executions", json!({"missionId": b}))
        .await
        .refused(409, "mission_archived");
    node.post("/executions", json!({"missionId": a})).await;
    assert_eq!(
        node.post(&format!("/missions/{b}/restore"), Value::Null)
            .await["status"],
        "PUBLISHED"
    );

    let wide = node.mission("Wide", json!(vec![wait_step(1.0); 100])).await;
    let (_, problem) = republish(&node, &top, json!(vec![call(&wide, 1); 100])).await;
    assert_has(
        &problem,
        json!({"code": "mission_too_large", "errors": [{"value": 10_000, "limit": 5000}]}),
    );
}

#[tokio::test]
async fn a_failed_step_ends_the_run_there_and_the_queue_goes_by_priority() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let check =
        json!({"stepId": "check", "type": "ASSERT", "payload": {"expected": {"hoistMm": 500}}});
    let inner = node
        .mission("Inner", json!([hoist(20.0), check, hoist(300.0)]))
        .await;
    let failed = node
        .ended(
            &node
                .run(
                    &node
                        .mission("Outer", json!([call(&inner, 1), hoist(400.0)]))
                        .await,
                    "sim-001",
                )
                .await,
        )
        .await;
    assert_has(
        &failed,
        json!({"status": "FAILED", "errorCode": "verification_failed", "currentStep": {"stepId": "step-1/check", "path": [{"name": "Outer"}, {"name": "Inner"}]}}),
    );
    node.until(
        "/robots/sim-001/state",
        json!({"mode": "IDLE", "actuators": {"hoistPosition": 20}}),
    )
    .await;

    let (long, short) = (
        node.mission("Long", json!([wait_step(600.0)])).await,
        node.mission("Short", json!([wait_step(0.1)])).await,
    );
    let blocking = node.run(&long, "sim-001").await;
    node.until(&blocking, json!({"status": "RUNNING"})).await;
    let low = node.run(&short, "sim-001").await;
    let high = format!(
        "/executions/{}",
        id_of(
            &node
                .post("/executions", json!({"missionId": short, "priority": 5}))
                .await,
            "executionId"
        )
    );
    node.until(
        &low,
        json!({"status": "QUEUED", "waitingReason": {"code": "robot_busy"}}),
    )
    .await;
    node.until(
        &high,
        json!({"waitingReason": {"code": "no_robot_available"}}),
    )
    .await;
    assert_eq!(
        node.post(&format!("{blocking}/cancel"), Value::Null).await["status"],
        "CANCELED"
    );
    let (low, high) = (node.ended(&low).await, node.ended(&high).await);
    assert_has(
        &json!([low, high]),
        json!([{"status": "DONE"}, {"status": "DONE", "robotId": "sim-001"}]),
    );
    assert!(id_of(&high, "finishedAt") < id_of(&low, "startedAt"));
}

#[tokio::test]
async fn a_dry_run_is_within_a_tenth_of_the_robots_time() {
    let node = Node::within(
        std::sync::Arc::new(tempfile::tempdir().unwrap()),
        "demo",
        &["--robots=1"],
    )
    .await;
    let _robots = node.simulate("own", 2, &[]).await;
    let tap = Tap::on(&node.nats_url(), &["robots.task.*.*"]).await;
    for (mission, robot) in node
        .items("/missions")
        .await
        .iter()
        .zip(["own-002", "own-001"])
    {
        let id = id_of(mission, "missionId");
        let estimate = node
            .post(
                &format!("/missions/{id}/dry-run"),
                json!({"robotId": robot}),
            )
            .await;
        assert_has(&estimate, json!({"ok": true, "faults": [], "warnings": []}));
        assert_eq!(
            node.ended(&node.run(&id, robot).await).await["status"],
            "DONE"
        );
        let time = async |kind: &str| {
            id_of(
                &tap.expect(&format!("robots.task.{kind}.{robot}"), json!({}))
                    .await,
                "ts",
            )
            .parse::<retrace_domain::DateTime>()
            .unwrap()
        };
        let real = (time("done").await - time("progress").await).as_seconds_f64();
        let estimate = estimate["totalSeconds"].as_f64().unwrap();
        println!(
            "{}: estimated {estimate:.2} s, took {real:.2} s",
            mission["name"]
        );
        assert!(
            (estimate / real - 1.0).abs() < 0.1,
            "estimated {estimate}, took {real}"
        );
    }
}

#[tokio::test]
async fn an_export_imports_elsewhere_once_however_an_editor_saved_it() {
    let (test_site, live_site) = (Node::start().await, Node::start().await);
    let inner = test_site.mission("Größe", json!([hoist(1.0)])).await;
    republish(&test_site, &inner, json!([hoist(0.1 + 0.2)])).await;
    let outer = test_site
        .mission("Outer", json!([call(&inner, 2), wait_step(1.0)]))
        .await;
    let file = test_site.get(&format!("/missions/{outer}/export")).await;
    let import = async |bytes: Vec<u8>| {
        Api::send(live_site.request("POST", "/missions/import").body(bytes)).await
    };

    let taken = live_site.draft("OUTER", json!([])).await;
    import(file.to_string().into())
        .await
        .refused(409, "name_clash");
    assert_eq!(
        live_site.items("/missions").await.len(),
        1,
        "nothing of it was taken"
    );
    live_site
        .call(
            "PATCH",
            &format!("/missions/{taken}"),
            json!({"name": "Renamed"}),
        )
        .await
        .ok();

    assert_eq!(
        import(format!("\u{feff}{file:#}").replace('\n', "\r\n").into())
            .await
            .status,
        201
    );
    let expanded = format!("/missions/{outer}/versions/1/expanded");
    assert_eq!(
        live_site.get(&expanded).await,
        test_site.get(&expanded).await
    );
    let events = live_site.count("events").await;
    let reordered = format!(
        r#"{{"version": 1, "missions": {}, "missionId": "{outer}", "format": {}}}"#,
        file["missions"], file["format"]
    );
    for bytes in [
        reordered.into_bytes(),
        format!("\u{feff}{file}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
    ] {
        assert_has(
            &import(bytes).await.ok(),
            json!({"created": [], "unchanged": [{}, {}]}),
        );
    }
    assert_eq!(live_site.count("events").await, events);
    import(file.to_string().replace("0.30000000000000004", "7").into())
        .await
        .refused(409, "version_clash");
    import(file.to_string().replace("targetMm", "targetMM").into())
        .await
        .refused(422, "unknown_field");
}
