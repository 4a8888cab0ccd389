//! A client that was written against a released OpenAPI document keeps working.

use std::collections::BTreeSet;

use crate::harness::*;

/// Never change one of these: add the document of each later release.
const RELEASED: [&str; 1] = ["tests/fixtures/openapi-1.json"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flow {
    Request,
    Answer,
}

struct Documents<'a> {
    old: &'a Value,
    new: &'a Value,
}

fn document(file: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repository().join(file)).unwrap()).unwrap()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The items of a list, or the one value that stands for it.
fn words(value: &Value) -> BTreeSet<&str> {
    value
        .as_array()
        .into_iter()
        .flatten()
        .chain([value])
        .filter_map(Value::as_str)
        .collect()
}

fn resolved<'a>(document: &'a Value, schema: &'a Value) -> &'a Value {
    schema["$ref"].as_str().map_or(schema, |pointer| {
        resolved(document, document.pointer(&pointer[1..]).unwrap())
    })
}

impl Documents<'_> {
    fn breaks(&self) -> Vec<String> {
        let mut breaks = Vec::new();
        for (path, (method, old)) in members(&self.old["paths"])
            .flat_map(|(path, all)| members(all).map(move |one| (path, one)))
        {
            let found = self.operation(old, &self.new["paths"][path][method]);
            breaks.extend(
                found
                    .into_iter()
                    .map(|what| format!("{method} {path}: {what}")),
            );
        }
        breaks
    }

    fn operation(&self, old: &Value, new: &Value) -> Vec<String> {
        let mut breaks = Vec::new();
        if old["operationId"] != new["operationId"] {
            breaks.push("operationId has changed".to_owned());
        }
        let rank = |operation: &Value| {
            crate::access::ROLES
                .iter()
                .position(|role| operation["x-role"] == *role)
        };
        if rank(new) > rank(old) {
            breaks.push("x-role has risen".to_owned());
        }
        // Parameters are compared like the fields of a body.
        let [old_parameters, new_parameters] = [old, new].map(|operation| {
            let all = || operation["parameters"].as_array().into_iter().flatten();
            let properties: Value = all()
                .map(|one| (id_of(one, "name"), one["schema"].clone()))
                .collect();
            let required: Value = all()
                .filter(|one| one["required"] == true)
                .map(|one| one["name"].clone())
                .collect();
            json!({"properties": properties, "required": required})
        });
        let mut pairs = vec![(
            "parameters".to_owned(),
            &old_parameters,
            &new_parameters,
            Flow::Request,
        )];
        if new["requestBody"]["required"] == true && old["requestBody"]["required"] != true {
            breaks.push("a body is now required".into());
        }
        let answers = members(&old["responses"]).map(|(status, old)| {
            (
                status.as_str(),
                old,
                &new["responses"][status],
                Flow::Answer,
            )
        });
        for (name, old, new, flow) in answers.chain([(
            "body",
            &old["requestBody"],
            &new["requestBody"],
            Flow::Request,
        )]) {
            breaks.extend((new.is_null() && !old.is_null()).then(|| format!("{name} is gone")));
            pairs.extend(members(&old["content"]).map(|(media, old)| {
                (
                    name.to_owned(),
                    &old["schema"],
                    &new["content"][media]["schema"],
                    flow,
                )
            }));
        }
        breaks.extend(
            pairs
                .into_iter()
                .flat_map(|(at, old, new, flow)| self.schema(&at, old, new, flow)),
        );
        breaks
    }

    /// A request may come to allow more, and an answer to promise more. Either may gain fields and words.
    fn schema(&self, at: &str, old: &Value, new: &Value, flow: Flow) -> Vec<String> {
        let name = old["$ref"]
            .as_str()
            .and_then(|pointer| pointer.rsplit('/').next())
            .map(|name| format!("({name})"));
        // A schema may contain itself.
        if name.as_ref().is_some_and(|name| at.contains(name)) {
            return Vec::new();
        }
        let at = &format!("{at}{}", name.unwrap_or_default());
        let (old, new) = (resolved(self.old, old), resolved(self.new, new));
        if old.is_null() || new.is_null() {
            return Vec::from_iter((!old.is_null()).then(|| format!("{at} is gone")));
        }
        let (narrow, wide) = if flow == Flow::Request {
            (old, new)
        } else {
            (new, old)
        };
        let rules = [
            (
                wide["type"].is_null()
                    || (!narrow["type"].is_null()
                        && words(&narrow["type"]).is_subset(&words(&wide["type"]))),
                "its type",
            ),
            (
                words(&wide["required"]).is_subset(&words(&narrow["required"])),
                "what is required",
            ),
            (
                new["enum"].is_null() || words(&old["enum"]).is_subset(&words(&new["enum"])),
                "its words",
            ),
            (old["format"] == new["format"], "its format"),
        ];
        let mut breaks: Vec<String> = rules
            .iter()
            .filter(|(kept, _)| !kept)
            .map(|(_, what)| format!("{at} has changed {what}"))
            .collect();
        for (name, field) in members(&old["properties"]) {
            breaks.extend(self.schema(
                &format!("{at}.{name}"),
                field,
                &new["properties"][name],
                flow,
            ));
        }
        for key in ["items", "additionalProperties"]
            .into_iter()
            .filter(|key| old[key].is_object())
        {
            breaks.extend(self.schema(&format!("{at}[]"), &old[key], &new[key], flow));
        }
        for key in ["oneOf", "allOf"] {
            for part in old[key].as_array().into_iter().flatten() {
                let candidates = new[key].as_array().into_iter().flatten();
                let closest = candidates
                    .map(|candidate| self.schema(at, part, candidate, flow))
                    .min_by_key(Vec::len);
                breaks
                    .extend(closest.unwrap_or_else(|| vec![format!("{at} has changed its shape")]));
            }
        }
        breaks
    }
}

/// Another test holds `schemas/openapi.json` to the binary.
#[test]
fn every_released_route_and_field_is_still_there() {
    for file in RELEASED {
        assert_eq!(
            Documents {
                old: &document(file),
                new: &document("schemas/openapi.json")
            }
            .breaks(),
            [""; 0],
            "{file}"
        );
    }
}

#[test]
fn additions_pass_and_each_kind_of_break_is_found() {
    let old = document(RELEASED[0]);
    let breaks = |pointer: &str, key: &str, value: Value| {
        let mut new = old.clone();
        new.pointer_mut(pointer).unwrap()[key] = value;
        !Documents {
            old: &old,
            new: &new,
        }
        .breaks()
        .is_empty()
    };
    assert!(!breaks(
        "/components/schemas/Task/properties",
        "colour",
        json!({"type": "string"})
    ));
    assert!(!breaks("/paths/~1api~1v1~1tasks", "delete", json!({})));
    assert!(!breaks(
        "/paths/~1api~1v1~1tasks/post",
        "x-role",
        json!("Viewer")
    ));
    assert!(breaks(
        "/paths/~1api~1v1~1tasks/post",
        "x-role",
        json!("Admin")
    ));
    assert!(breaks("/paths", "/api/v1/tasks", Value::Null));
    assert!(breaks(
        "/paths/~1api~1v1~1tasks/get",
        "parameters",
        json!([])
    ));
    assert!(breaks(
        "/components/schemas/Task/properties",
        "priority",
        Value::Null
    ));
    assert!(breaks(
        "/components/schemas/Task/properties/priority",
        "type",
        json!(["integer", "null"])
    ));
    assert!(breaks(
        "/components/schemas/TaskStatus",
        "enum",
        json!(["QUEUED"])
    ));
    assert!(breaks(
        "/components/schemas/DraftSteps",
        "required",
        json!(["steps", "reason"])
    ));
    assert!(breaks(
        "/components/schemas/Action",
        "oneOf",
        json!([{"type": "null"}])
    ));
}
