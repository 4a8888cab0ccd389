//! Clients that are generated from the OpenAPI document work.

use std::fs;

use crate::harness::*;

#[tokio::test]
async fn a_generated_python_client_creates_reads_and_runs_a_mission_with_every_step() {
    let node = Node::start().await;
    // Only this dialect has a camera to toggle.
    let _robot = node
        .simulate("sim", 1, &["--dialect=classic", "--speed=3"])
        .await;
    let folder = node.folder.path();
    let settings = folder.join("generator.json");
    fs::write(&settings, r#"{"post_hooks": []}"#).unwrap();

    // It only warns of a schema that it can't use, and leaves out all that needs that.
    let mut generator = python_tool("openapi-python-client");
    generator
        .args(["generate", "--meta=none", "--fail-on-warning", "--config"])
        .arg(settings)
        .arg("--path")
        .arg(repository().join("schemas/openapi.json"))
        .arg("--output-path")
        .arg(folder.join("retrace_client"));
    output_of(&mut generator).await;

    let mut client = python_tool("python");
    client
        .arg(repository().join("tests/clients/generated_mission.py"))
        .args([&node.url, &node.token, "sim-001"])
        .env("PYTHONPATH", folder)
        .env("no_proxy", "*");
    let outcome: Value = output_of(&mut client).await.parse().unwrap();

    let every_type = &schemas()["StepType"]["enum"];
    assert_eq!(outcome, json!({"stepTypes": every_type, "status": "DONE"}));
}

fn schemas() -> Value {
    let text = fs::read_to_string(repository().join("schemas/openapi.json")).unwrap();
    let mut document: Value = text.parse().unwrap();
    document["components"]["schemas"].take()
}

/// For a flag or a number that can't be null, a client in C# sends `false` or 0 unless the schema
/// states another default.
#[test]
fn each_flag_and_number_that_may_be_left_out_states_its_default() {
    let mut without_default = Vec::new();
    for (name, schema) in schemas().as_object().unwrap() {
        for (field, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_plain = matches!(
                property["type"].as_str(),
                Some("boolean" | "number" | "integer")
            );
            let mut required = schema["required"].as_array().into_iter().flatten();
            let is_required = required.any(|required| required == field);
            // A payload is only read, and has the fields of its own type.
            if is_plain && !is_required && property["default"].is_null() && name != "StepPayload" {
                without_default.push(format!("{name}.{field}"));
            }
        }
    }

    assert_eq!(without_default, Vec::<String>::new());
    assert_eq!(schemas()["Node"]["properties"]["isActive"]["default"], true);
}
