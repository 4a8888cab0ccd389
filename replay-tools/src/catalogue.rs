//! The catalogue of events: every type's fields, made from the types that are stored.

use std::collections::BTreeMap;

use heck::ToLowerCamelCase;
use retrace_domain::Entity;
use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema};

use crate::aggregate::all_event_schemas;

const INTRODUCTION: &str = "\
# Event catalogue

`retrace schemas` writes this page, and `events.json` beside it, which has the same as JSON Schema.
The fields of an event are in the column `data` of `history.events`. One that is marked with `?`
may be null or missing. A later release may add event types and fields.
";

/// What one type of aggregate stores.
pub(crate) struct EventSchemas {
    aggregate_type: &'static str,
    /// A `oneOf` of objects. Each has one property, which is named after an event type.
    events: Value,
    nested_types: Vec<(String, Value)>,
}

impl EventSchemas {
    pub(crate) fn of<E: Entity>() -> Self {
        let mut nested_types = Vec::new();
        E::Event::schemas(&mut nested_types);
        Self {
            aggregate_type: E::TYPE,
            events: as_stored(json!(E::Event::schema())),
            nested_types: nested_types
                .into_iter()
                .map(|(name, schema)| (name, as_stored(json!(schema))))
                .collect(),
        }
    }
}

/// `utoipa` does not read `rename_all_fields`, so it names the fields of a variant in snake case.
fn as_stored(mut schema: Value) -> Value {
    rename_fields(&mut schema);
    schema
}

fn rename_fields(schema: &mut Value) {
    let stored_name = |name: &str| match name.contains('_') {
        true => name.to_lower_camel_case(),
        false => name.to_owned(),
    };
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (name, property) in std::mem::take(properties) {
            properties.insert(stored_name(&name), property);
        }
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        for name in required {
            *name = stored_name(name.as_str().unwrap_or_default()).into();
        }
    }

    match schema {
        Value::Object(parts) => parts.values_mut().for_each(rename_fields),
        Value::Array(parts) => parts.iter_mut().for_each(rename_fields),
        _ => {}
    }
}

type SchemasByName = BTreeMap<String, Value>;

pub struct Catalogue {
    /// By the type of aggregate, and then by the type of event.
    events: BTreeMap<&'static str, SchemasByName>,
    nested_types: SchemasByName,
}

impl Catalogue {
    pub fn of_all_events() -> Self {
        let mut events = BTreeMap::new();
        let mut nested_types = SchemasByName::new();
        for schemas in all_event_schemas() {
            events.insert(schemas.aggregate_type, by_event_type(&schemas.events));
            for (name, schema) in schemas.nested_types {
                let is_unambiguous = nested_types.get(&name).is_none_or(|known| *known == schema);
                assert!(is_unambiguous, "two types are named {name}");
                nested_types.insert(name, schema);
            }
        }
        Self {
            events,
            nested_types,
        }
    }

    pub fn to_json(&self) -> Value {
        json!({"events": self.events, "components": {"schemas": self.nested_types}})
    }

    pub fn to_markdown(&self) -> String {
        let mut page = INTRODUCTION.to_owned();
        for (aggregate_type, events) in &self.events {
            page += &format!("\n## Events of {aggregate_type}\n");
            for (event_type, schema) in events {
                page += &section(event_type, schema);
            }
        }
        page += "\n## Types of fields\n";
        for (name, schema) in &self.nested_types {
            page += &section(name, schema);
        }
        page
    }
}

fn by_event_type(events: &Value) -> SchemasByName {
    let mut schemas = SchemasByName::new();
    for variant in items_of(&events["oneOf"]) {
        for (event_type, schema) in properties_of(variant) {
            schemas.insert(event_type.clone(), schema.clone());
        }
    }
    schemas
}

fn section(name: &str, schema: &Value) -> String {
    let mut text = format!("\n### {name}\n\n");
    if let Some(description) = schema["description"].as_str() {
        text += &format!("{description}\n\n");
    }
    if properties_of(schema).next().is_none() {
        return format!("{text}{}\n", type_in_words(schema));
    }

    text += "| Field | Type | |\n|---|---|---|\n";
    for (field, field_schema) in properties_of(schema) {
        let description = field_schema["description"].as_str().unwrap_or_default();
        text += &format!(
            "| {} | {} | {} |\n",
            field_label(schema, field),
            type_in_words(field_schema),
            description.replace('\n', " ")
        );
    }
    text
}

fn field_label(object: &Value, field: &str) -> String {
    let is_required = items_of(&object["required"])
        .iter()
        .any(|name| name == field);
    match is_required {
        true => format!("`{field}`"),
        false => format!("`{field}`?"),
    }
}

fn type_in_words(schema: &Value) -> String {
    if let Some(reference) = schema["$ref"].as_str() {
        let name = reference.trim_start_matches("#/components/schemas/");
        return format!("[{name}](#{})", name.to_lowercase());
    }
    if let Some(words) = schema["enum"].as_array() {
        let quoted: Vec<String> = words.iter().map(|word| format!("`{word}`")).collect();
        return quoted.join(" or ");
    }
    for (keyword, conjunction) in [("oneOf", " or "), ("anyOf", " or "), ("allOf", " with ")] {
        if let Some(parts) = schema[keyword].as_array() {
            return types_in_words(parts).join(conjunction);
        }
    }

    let first_of_several_types = schema["type"][0].as_str();
    match schema["type"].as_str().or(first_of_several_types) {
        Some("array") => array_in_words(schema),
        Some("object") => object_in_words(schema),
        Some("string") => schema["format"].as_str().unwrap_or("text").to_owned(),
        Some(other) => other.to_owned(),
        None => "any JSON".to_owned(),
    }
}

fn types_in_words(schemas: &[Value]) -> Vec<String> {
    let not_null = schemas.iter().filter(|schema| schema["type"] != "null");
    not_null.map(type_in_words).collect()
}

fn array_in_words(schema: &Value) -> String {
    match schema["prefixItems"].as_array() {
        Some(places) => format!("({})", types_in_words(places).join(", ")),
        None => format!("list of {}", type_in_words(&schema["items"])),
    }
}

fn object_in_words(schema: &Value) -> String {
    let value_of_any_key = &schema["additionalProperties"];
    if value_of_any_key.is_object() {
        return format!("map of {}", type_in_words(value_of_any_key));
    }
    let mut fields = Vec::new();
    for (field, field_schema) in properties_of(schema) {
        let label = field_label(schema, field);
        fields.push(format!("{label}: {}", type_in_words(field_schema)));
    }
    if fields.is_empty() {
        return "no fixed fields".to_owned();
    }
    format!("{{{}}}", fields.join(", "))
}

fn properties_of(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn items_of(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}
