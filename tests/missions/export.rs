//! Taking a mission, with those that it calls, from a test site to a live one.

use reqwest::RequestBuilder;

use super::{call_step, hoist_step, republish};
use crate::harness::*;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[tokio::test]
async fn an_export_imports_elsewhere_once_however_an_editor_saved_it() {
    let test_site = Node::start().await;
    let live_site = Node::start().await;

    // The name is not ASCII, and the target needs all 17 digits to come through unchanged.
    let inner = test_site.mission("Größe", json!([hoist_step(1.0)])).await;
    republish(&test_site, &inner, json!([hoist_step(0.1 + 0.2)])).await;
    let steps = json!([call_step(&inner, 2), wait_step(1.0)]);
    let outer = test_site.mission("Outer", steps).await;
    let export = test_site.get(&format!("/missions/{outer}/export")).await;

    a_name_clash_refuses_the_whole_file(&live_site, &export).await;

    // An editor on Windows has indented the file and saved it in its own way.
    let resaved = format!("{BYTE_ORDER_MARK}{export:#}").replace('\n', "\r\n");
    let answer = Api::send(import_request(&live_site, resaved)).await;
    assert_eq!(answer.status, 201);

    let expanded = format!("/missions/{outer}/versions/1/expanded");
    let imported = live_site.get(&expanded).await;
    let original = test_site.get(&expanded).await;
    assert_eq!(imported, original);

    importing_again_changes_nothing(&live_site, &export, &outer).await;
    an_edited_file_is_refused(&live_site, &export).await;
}

fn import_request(site: &Node, file: impl Into<reqwest::Body>) -> RequestBuilder {
    site.request("POST", "/missions/import").body(file)
}

/// Ends by renaming the mission that was in the way.
async fn a_name_clash_refuses_the_whole_file(site: &Node, export: &Value) {
    let namesake = site.draft("OUTER", json!([])).await;

    let answer = Api::send(import_request(site, export.to_string())).await;

    answer.refused(409, "name_clash");
    let missions = site.items("/missions").await;
    assert_eq!(missions.len(), 1, "nothing of it was taken");

    let new_name = json!({"name": "Renamed"});
    site.call("PATCH", &format!("/missions/{namesake}"), new_name)
        .await
        .ok();
}

async fn importing_again_changes_nothing(site: &Node, export: &Value, mission_id: &str) {
    let events_before = site.count("events").await;

    let with_keys_reordered = format!(
        r#"{{"version": 1, "missions": {}, "missionId": "{mission_id}", "format": {}}}"#,
        export["missions"], export["format"]
    );
    let in_utf16: Vec<u8> = format!("{BYTE_ORDER_MARK}{export}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for file in [with_keys_reordered.into_bytes(), in_utf16] {
        let outcome = Api::send(import_request(site, file)).await.ok();
        assert_has(&outcome, json!({"created": [], "unchanged": [{}, {}]}));
    }

    assert_eq!(site.count("events").await, events_before);
}

async fn an_edited_file_is_refused(site: &Node, export: &Value) {
    // A version that the site already has may not come with other content.
    let with_another_target = export.to_string().replace("0.30000000000000004", "7");
    let answer = Api::send(import_request(site, with_another_target)).await;
    answer.refused(409, "version_clash");

    let with_a_misspelt_field = export.to_string().replace("targetMm", "targetMM");
    let answer = Api::send(import_request(site, with_a_misspelt_field)).await;
    answer.refused(422, "unknown_field");
}

#[tokio::test]
async fn a_whole_number_may_be_written_with_a_decimal_point() {
    let source = Node::start().await;
    let inner = source.mission("Inner", json!([wait_step(1.0)])).await;
    let call = json!({"type": "missionRef", "payload": {"missionId": inner, "version": 1.0}});
    let outer = source.mission("Outer", json!([call])).await;
    let bundle = source.get(&format!("/missions/{outer}/export")).await;
    let respelled = bundle
        .to_string()
        .replace(r#""version":1"#, r#""version":1.0"#);

    let target = Node::start().await;
    let import =
        async |text: String| Api::send(target.request("POST", "/missions/import").body(text)).await;

    import(respelled.replace(":1.0", ":1.5"))
        .await
        .refused(422, "invalid_value");
    import(respelled).await.ok();
    assert_eq!(target.items("/missions").await.len(), 2);
}
