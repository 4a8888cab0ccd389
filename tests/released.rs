//! A client that was written against a released OpenAPI document keeps working.

mod compatibility;

use std::fs;

use compatibility::breaking_changes;

use crate::harness::*;

/// Never change one of these: add the document of each later release.
const RELEASED: [&str; 1] = ["tests/fixtures/openapi-1.json"];

fn read_document(file: &str) -> Value {
    let bytes = fs::read(repository().join(file)).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

/// Another test holds `schemas/openapi.json` to the binary.
#[test]
fn every_released_route_and_field_is_still_there() {
    let current = read_document("schemas/openapi.json");

    for file in RELEASED {
        let released = read_document(file);
        let breaks = breaking_changes(&released, &current);
        assert!(breaks.is_empty(), "{file}: {breaks:#?}");
    }
}

/// A change to one member of an object in a document.
#[derive(Debug)]
struct Edit {
    /// A JSON pointer, in which `~1` stands for a slash within a key.
    object: &'static str,
    key: &'static str,
    new_value: Value,
}

impl Edit {
    fn breaks_clients_of(&self, document: &Value) -> bool {
        let mut edited = document.clone();
        let object = edited.pointer_mut(self.object).unwrap();
        object[self.key] = self.new_value.clone();
        !breaking_changes(document, &edited).is_empty()
    }
}

#[test]
fn additions_pass_and_each_kind_of_break_is_found() {
    let released = read_document(RELEASED[0]);

    for edit in harmless_edits() {
        assert!(!edit.breaks_clients_of(&released), "{edit:?}");
    }
    for edit in breaking_edits() {
        assert!(edit.breaks_clients_of(&released), "{edit:?}");
    }
}

fn harmless_edits() -> Vec<Edit> {
    vec![
        // A field is added.
        Edit {
            object: "/components/schemas/Task/properties",
            key: "colour",
            new_value: json!({"type": "string"}),
        },
        // An operation is added.
        Edit {
            object: "/paths/~1api~1v1~1tasks",
            key: "delete",
            new_value: json!({}),
        },
        // An operation needs a lower role.
        Edit {
            object: "/paths/~1api~1v1~1tasks/post",
            key: "x-role",
            new_value: json!("Viewer"),
        },
    ]
}

fn breaking_edits() -> Vec<Edit> {
    vec![
        // An operation needs a higher role.
        Edit {
            object: "/paths/~1api~1v1~1tasks/post",
            key: "x-role",
            new_value: json!("Admin"),
        },
        // A route is gone.
        Edit {
            object: "/paths",
            key: "/api/v1/tasks",
            new_value: Value::Null,
        },
        // Parameters are gone.
        Edit {
            object: "/paths/~1api~1v1~1tasks/get",
            key: "parameters",
            new_value: json!([]),
        },
        // A field is gone.
        Edit {
            object: "/components/schemas/Task/properties",
            key: "priority",
            new_value: Value::Null,
        },
        // A field of a response may now be null.
        Edit {
            object: "/components/schemas/Task/properties/priority",
            key: "type",
            new_value: json!(["integer", "null"]),
        },
        // An enum loses values.
        Edit {
            object: "/components/schemas/TaskStatus",
            key: "enum",
            new_value: json!(["QUEUED"]),
        },
        // A request needs one more field.
        Edit {
            object: "/components/schemas/DraftSteps",
            key: "required",
            new_value: json!(["steps", "reason"]),
        },
        // A union loses its alternatives.
        Edit {
            object: "/components/schemas/Action",
            key: "oneOf",
            new_value: json!([{"type": "null"}]),
        },
    ]
}
