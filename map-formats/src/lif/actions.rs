//! Reads the actions that a node offers a type of vehicle.

use serde_json::{Map, Value};

use super::json::Json;
use crate::means_charging;

/// LIF writes every value as text, and VDA 5050 wants these as numbers.
const NUMERIC_KEYS: [&str; 2] = ["height", "depth"];

pub(super) fn has_charging(node_properties: Json<'_>) -> bool {
    node_properties
        .list("actions")
        .iter()
        .filter_map(|action| action.text("actionType"))
        .any(|action_type| means_charging(&action_type))
}

/// The parameters of each action that has any, as an object.
pub(super) fn parameters_by_type(node_properties: Json<'_>) -> Vec<(String, Value)> {
    let mut by_type = Vec::new();
    for action in node_properties.list("actions") {
        let listed = action.list("actionParameters").into_iter();
        let parameters: Map<String, Value> = listed.filter_map(parameter).collect();
        if let Some(action_type) = action.text("actionType")
            && !parameters.is_empty()
        {
            by_type.push((action_type, parameters.into()));
        }
    }
    by_type
}

fn parameter(source: Json<'_>) -> Option<(String, Value)> {
    let key = source.text("key")?;
    let value = source.field("value");
    let text = value
        .as_text()
        .filter(|_| NUMERIC_KEYS.contains(&key.as_str()));
    let number = text.and_then(|text| text.parse::<f64>().ok());
    Some((key, number.map_or(value.value().clone(), Value::from)))
}
