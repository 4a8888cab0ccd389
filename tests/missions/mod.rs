//! Missions, their versions, and running them.

mod control_flow;
mod export;
mod running;
mod stations;
mod versions;

use crate::harness::*;

/// A step that runs another mission, pinned to one of its versions.
fn call_step(mission: &str, version: u32) -> Value {
    json!({"type": "missionRef", "payload": {"missionId": mission, "version": version}})
}

fn hoist_step(target_mm: f64) -> Value {
    json!({"type": "hoist", "payload": {"targetMm": target_mm}})
}

/// The answer to a request to publish, which may be a refusal.
struct Publication {
    status: u16,
    body: Value,
}

/// Gives a mission a draft with these steps, and tries to publish that as its next version.
async fn republish(api: &Api, mission: &str, steps: Value) -> Publication {
    let draft = json!({"steps": steps});
    api.put(&format!("/missions/{mission}/draft"), draft).await;

    let publish = format!("/missions/{mission}/publish");
    let answer = api.try_post(&publish, Value::Null).await;
    Publication {
        status: answer.status,
        body: answer.body,
    }
}
