//! Publishes messages as a robot of either dialect would.

use serde_json::Map;
use uuid::Uuid;

use crate::harness::*;

/// The subjects of both dialects.
pub(super) const ALL_SUBJECTS: &[&str] = &["robots.>", "robot.>"];

/// How a robot writes its JSON.
#[derive(Clone, Copy)]
pub(super) enum Spelling {
    CamelCase,
    /// As .NET writes it: with a byte-order mark, keys in PascalCase, and unknown fields.
    DotNet,
}

/// Puts a payload into an envelope, and publishes it.
pub(super) async fn publish(tap: &Tap, subject: &str, spelling: Spelling, payload: Value) {
    let envelope = json!({
        "messageId": Uuid::now_v7(),
        "correlationId": Uuid::now_v7(),
        "timestamp": "2026-03-01T14:03:07.1234567+01:00",
        "payload": payload,
    });
    let text = match spelling {
        Spelling::CamelCase => envelope.to_string(),
        Spelling::DotNet => format!("\u{feff}{}", respell_for_dotnet(&envelope)),
    };
    tap.publish(subject, text).await;
}

/// Capitalises every key, and adds an unknown field to every object.
fn respell_for_dotnet(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let mut respelled = Map::new();
            for (key, field) in fields {
                let (initial, rest) = key.split_at(1);
                respelled.insert(initial.to_uppercase() + rest, respell_for_dotnet(field));
            }
            respelled.insert("Unknown".into(), Value::Null);
            Value::Object(respelled)
        }
        Value::Array(items) => items.iter().map(respell_for_dotnet).collect(),
        scalar => scalar.clone(),
    }
}

/// The payload with which a classic robot that can do everything announces itself.
pub(super) fn classic_hello() -> Value {
    json!({
        "softwareVersion": "2.1",
        "runtimeMode": "live",
        "featureFlags": {"telescopeEnabled": true},
        "capabilities": {
            "supportsCamToggle": true,
            "supportsHoist": true,
            "supportsTelescope": true,
            "supportsGrip": true,
            "supportsRotate": true,
        },
    })
}
