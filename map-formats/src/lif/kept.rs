//! What LIF says of an element and a map has no field for. An import keeps it in the element's
//! metadata under `lif`, and an export writes it back.

use serde_json::{Map, Value, json};

use super::json::Json;

const METADATA_KEY: &str = "lif";
pub(super) const NODE_PROPERTIES: &str = "vehicleTypeNodeProperties";
pub(super) const EDGE_PROPERTIES: &str = "vehicleTypeEdgeProperties";
pub(super) const TYPE_KEY: &str = "vehicleTypeId";
/// An export gives properties for this type to what is for all robots.
pub(super) const ANY_VEHICLE_TYPE: &str = "Retrace";

/// The fields of one element that are kept.
#[derive(Default)]
pub(super) struct Kept(Map<String, Value>);

impl Kept {
    pub(super) fn from_metadata(metadata: Option<&Value>) -> Self {
        let kept = metadata.and_then(|metadata| metadata[METADATA_KEY].as_object());
        Self(kept.cloned().unwrap_or_default())
    }

    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub(super) fn keep(&mut self, source: Json<'_>, key: &str) {
        let value = source.field(key).value();
        if !value.is_null() {
            self.0.insert(key.to_owned(), value.clone());
        }
    }

    /// Keeps the properties for each vehicle type, if any says more than the map does. A trajectory
    /// has become the line of its path.
    pub(super) fn keep_properties(&mut self, source: Json<'_>, list_key: &str) {
        let mut list = Vec::new();
        for properties in source.list(list_key) {
            let mut fields = properties.value().as_object().cloned().unwrap_or_default();
            fields.retain(|key, _| !key.eq_ignore_ascii_case("trajectory"));
            list.push(fields);
        }
        if list.iter().any(|fields| fields.len() > 1) {
            self.0.insert(list_key.to_owned(), json!(list));
        }
    }

    /// Those that were kept for one vehicle type.
    pub(super) fn properties_for(&self, list_key: &str, vehicle_type: &str) -> Map<String, Value> {
        let list = self.get(list_key).and_then(Value::as_array);
        let mut all = list.into_iter().flatten();
        let own = all.find(|properties| properties[TYPE_KEY] == vehicle_type);
        own.and_then(Value::as_object).cloned().unwrap_or_default()
    }

    pub(super) fn add_to(self, metadata: &mut Map<String, Value>) {
        if !self.0.is_empty() {
            metadata.insert(METADATA_KEY.into(), self.0.into());
        }
    }

    pub(super) fn into_metadata(self) -> Option<Value> {
        (!self.0.is_empty()).then(|| json!({ METADATA_KEY: self.0 }))
    }
}

/// The types that an element lists properties for. There are none if it is for all.
pub(super) fn vehicle_types(source: Json<'_>, list_key: &str) -> Vec<String> {
    let listed = source.list(list_key).into_iter();
    let types: Vec<String> = listed
        .filter_map(|properties| properties.text(TYPE_KEY))
        .collect();
    if types.iter().any(|id| id == ANY_VEHICLE_TYPE) {
        return Vec::new();
    }
    types
}
