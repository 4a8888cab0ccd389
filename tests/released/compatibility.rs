//! Finds the changes between two OpenAPI documents that would break a client of the older one.
//!
//! A request may come to allow more, and a response to promise more. Either may gain fields and
//! enum values. Every other change to what the old document has is a break.

use std::collections::BTreeSet;

use crate::{access::ROLES, harness::*};

/// The first document gave these in a form that no generator could read. Their JSON is the same as
/// then, which the test with a generated client shows.
const RESTATED: [&str; 1] = ["Step"];

/// Describes each breaking change, a line for each.
pub(super) fn breaking_changes(old: &Value, new: &Value) -> Vec<String> {
    let documents = Documents { old, new };
    let mut breaks = Vec::new();
    for (path, old_operations) in members(&old["paths"]) {
        for (method, old_operation) in members(old_operations) {
            let new_operation = &new["paths"][path][method];
            for found in documents.compare_operations(old_operation, new_operation) {
                breaks.push(format!("{method} {path}: {found}"));
            }
        }
    }
    breaks
}

/// Which way the data of a schema travels.
#[derive(Clone, Copy)]
enum Direction {
    Request,
    Response,
}

/// The whole documents, in which references are looked up.
///
/// Each method compares a part of the old one with the same part of the new one, which is `null` if
/// it is gone, and returns the breaks. `location` names the part in those messages.
struct Documents<'a> {
    old: &'a Value,
    new: &'a Value,
}

impl Documents<'_> {
    fn compare_operations(&self, old: &Value, new: &Value) -> Vec<String> {
        let mut breaks = Vec::new();
        if old["operationId"] != new["operationId"] {
            breaks.push("operationId has changed".to_owned());
        }
        if role_rank(new) > role_rank(old) {
            breaks.push("x-role has risen".to_owned());
        }

        let old_body = &old["requestBody"];
        let new_body = &new["requestBody"];
        if new_body["required"] == true && old_body["required"] != true {
            breaks.push("a body is now required".to_owned());
        }

        breaks.extend(self.compare_schemas(
            "parameters",
            &parameters_as_schema(old),
            &parameters_as_schema(new),
            Direction::Request,
        ));
        for (status, old_response) in members(&old["responses"]) {
            let new_response = &new["responses"][status];
            let found =
                self.compare_bodies(status, old_response, new_response, Direction::Response);
            breaks.extend(found);
        }
        breaks.extend(self.compare_bodies("body", old_body, new_body, Direction::Request));
        breaks
    }

    /// Compares a request body or a response, in each of its media types.
    fn compare_bodies(
        &self,
        location: &str,
        old: &Value,
        new: &Value,
        direction: Direction,
    ) -> Vec<String> {
        let mut breaks = Vec::new();
        if new.is_null() && !old.is_null() {
            breaks.push(format!("{location} is gone"));
        }
        for (media_type, old_content) in members(&old["content"]) {
            let old_schema = &old_content["schema"];
            let new_schema = &new["content"][media_type]["schema"];
            breaks.extend(self.compare_schemas(location, old_schema, new_schema, direction));
        }
        breaks
    }

    fn compare_schemas(
        &self,
        location: &str,
        old: &Value,
        new: &Value,
        direction: Direction,
    ) -> Vec<String> {
        // A schema may contain itself, so the location records each one that has been entered.
        let mut location = location.to_owned();
        if let Some(name) = referenced_name(old) {
            let marker = format!("({name})");
            if location.contains(&marker) {
                return Vec::new();
            }
            location.push_str(&marker);
        }

        let is_restated = referenced_name(old).is_some_and(|name| RESTATED.contains(&name))
            && resolve(self.old, old)["allOf"].is_array()
                != resolve(self.new, new)["allOf"].is_array();
        if is_restated {
            return Vec::new();
        }

        let old = resolve(self.old, old);
        let new = resolve(self.new, new);
        if old.is_null() {
            return Vec::new();
        }
        if new.is_null() {
            return vec![format!("{location} is gone")];
        }

        let mut breaks = Vec::new();
        for constraint in broken_constraints(old, new, direction) {
            breaks.push(format!("{location} has changed {constraint}"));
        }
        breaks.extend(self.compare_children(&location, old, new, direction));
        breaks.extend(self.compare_compositions(&location, old, new, direction));
        breaks
    }

    /// Compares the fields of an object, and the items of an array or a map.
    fn compare_children(
        &self,
        location: &str,
        old: &Value,
        new: &Value,
        direction: Direction,
    ) -> Vec<String> {
        let mut breaks = Vec::new();
        for (name, old_field) in members(&old["properties"]) {
            let location = format!("{location}.{name}");
            let new_field = &new["properties"][name];
            breaks.extend(self.compare_schemas(&location, old_field, new_field, direction));
        }
        for key in ["items", "additionalProperties"] {
            if old[key].is_object() {
                let location = format!("{location}[]");
                breaks.extend(self.compare_schemas(&location, &old[key], &new[key], direction));
            }
        }
        breaks
    }

    /// The parts of a `oneOf` or an `allOf` have no names, so each old part is held to the new part
    /// that is closest to it.
    fn compare_compositions(
        &self,
        location: &str,
        old: &Value,
        new: &Value,
        direction: Direction,
    ) -> Vec<String> {
        let mut breaks = Vec::new();
        for key in ["oneOf", "allOf"] {
            for old_part in elements(&old[key]) {
                // Whatever fits exactly one of the parts also fits any of them.
                let widened = elements(&new["anyOf"]).filter(|_| key == "oneOf");
                let fewest_breaks = elements(&new[key])
                    .chain(widened)
                    .map(|new_part| self.compare_schemas(location, old_part, new_part, direction))
                    .min_by_key(Vec::len);
                match fewest_breaks {
                    Some(found) => breaks.extend(found),
                    None => breaks.push(format!("{location} has changed its shape")),
                }
            }
        }
        breaks
    }
}

/// Names the constraints of a schema itself, apart from its children, that have changed in a way
/// that breaks a client.
fn broken_constraints(old: &Value, new: &Value, direction: Direction) -> Vec<&'static str> {
    // All that the sender may send must be something that the receiver accepts.
    let (sent, accepted) = match direction {
        Direction::Request => (old, new),
        Direction::Response => (new, old),
    };
    let mut broken = Vec::new();

    let accepts_any_type = accepted["type"].is_null();
    let sends_any_type = sent["type"].is_null();
    let types_fit = !sends_any_type && is_subset(&sent["type"], &accepted["type"]);
    if !accepts_any_type && !types_fit {
        broken.push("its type");
    }
    if !is_subset(&accepted["required"], &sent["required"]) {
        broken.push("what is required");
    }
    if !new["enum"].is_null() && !is_subset(&old["enum"], &new["enum"]) {
        broken.push("its words");
    }
    if old["format"] != new["format"] {
        broken.push("its format");
    }
    broken
}

/// How high the least role that may call an operation is. `None`, the lowest, needs no role.
fn role_rank(operation: &Value) -> Option<usize> {
    ROLES.iter().position(|role| operation["x-role"] == *role)
}

/// An operation's parameters as an object schema, so that they compare like the fields of a body.
fn parameters_as_schema(operation: &Value) -> Value {
    let mut properties = serde_json::Map::new();
    let mut required = Vec::new();
    for parameter in elements(&operation["parameters"]) {
        properties.insert(id_of(parameter, "name"), parameter["schema"].clone());
        if parameter["required"] == true {
            required.push(&parameter["name"]);
        }
    }
    json!({"properties": properties, "required": required})
}

/// `Task` for a reference to `#/components/schemas/Task`.
fn referenced_name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// Follows references until it comes to a schema that is not one.
fn resolve<'a>(document: &'a Value, schema: &'a Value) -> &'a Value {
    let Some(reference) = schema["$ref"].as_str() else {
        return schema;
    };
    let pointer = reference.trim_start_matches('#');
    resolve(document, document.pointer(pointer).unwrap())
}

fn is_subset(part: &Value, whole: &Value) -> bool {
    strings(part).is_subset(&strings(whole))
}

/// The strings of a list, or the one string that stands for it.
fn strings(value: &Value) -> BTreeSet<&str> {
    match value.as_str() {
        Some(only) => BTreeSet::from([only]),
        None => elements(value).filter_map(Value::as_str).collect(),
    }
}

/// The members of an object. Any other value has none.
fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The elements of an array. Any other value has none.
fn elements(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
