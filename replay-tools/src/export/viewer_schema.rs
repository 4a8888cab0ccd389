//! Rewrites a JSON Schema into the part of that language which Foxglove and Lichtblick read.
//!
//! They want exactly one `type` everywhere, `properties` on each object, `items` on each array, and
//! no array of arrays. What can't be said in that way is left out of the schema. It is still in the
//! messages.

use serde_json::{Map, Value, json};

/// The schema of a whole message, which is always an object.
pub(super) fn for_viewers(schema: &Value) -> Value {
    let mut properties = Map::new();
    for alternative in alternatives_of(schema) {
        for (name, field) in alternative["properties"].as_object().into_iter().flatten() {
            if let Some(field) = simplify(field) {
                properties.insert(name.clone(), field);
            }
        }
    }
    json!({"type": "object", "properties": properties})
}

fn simplify(schema: &Value) -> Option<Value> {
    let alternatives = alternatives_of(schema);
    let (first, type_name) = alternatives
        .into_iter()
        .find_map(|alternative| Some((alternative, type_of(alternative)?)))?;

    match type_name {
        "object" => Some(for_viewers(schema)),
        "array" => {
            let items = simplify(&first["items"]).filter(|items| items["type"] != "array")?;
            Some(json!({"type": "array", "items": items}))
        }
        _ => Some(json!({"type": type_name})),
    }
}

/// The schema itself, and each one that it offers as a choice.
fn alternatives_of(schema: &Value) -> Vec<&Value> {
    let mut alternatives = vec![schema];
    for keyword in ["oneOf", "anyOf"] {
        for choice in schema[keyword].as_array().into_iter().flatten() {
            alternatives.extend(alternatives_of(choice));
        }
    }
    alternatives
}

/// The first type that is not `null`.
fn type_of(schema: &Value) -> Option<&str> {
    let types = match &schema["type"] {
        Value::Array(several) => several.as_slice(),
        one => std::slice::from_ref(one),
    };
    let mut names = types.iter().filter_map(Value::as_str);
    names.find(|name| *name != "null")
}
