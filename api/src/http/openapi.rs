//! The OpenAPI document, and the page that shows it.

use std::fmt::Write;

use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{Problem, Route, Routes};

#[derive(Default)]
pub(crate) struct Schemas(Map<String, Value>);

impl Schemas {
    /// Adds a type and all that it holds, and returns a reference to it.
    pub(crate) fn of<T: ToSchema>(&mut self) -> Value {
        let mut schemas = vec![(T::name().into_owned(), T::schema())];
        T::schemas(&mut schemas);
        for (name, schema) in schemas
            .into_iter()
            .map(|(name, schema)| (name, open(json!(schema))))
        {
            debug_assert!(
                self.0.get(&name).is_none_or(|known| *known == schema),
                "two types are named {name}"
            );
            self.0.insert(name, schema);
        }
        json!({"$ref": format!("#/components/schemas/{}", T::name())})
    }
}

/// Later versions add fields, so no client should be generated to refuse those that it does not know.
fn open(schema: Value) -> Value {
    match schema {
        Value::Object(object) => object
            .into_iter()
            .filter(|(key, value)| key != "additionalProperties" || *value != false)
            .map(|(key, value)| (key, open(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(open).collect(),
        other => other,
    }
}

impl Route {
    fn operation(&self, problem: &Value) -> Value {
        let in_path = self
            .path
            .split('/')
            .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
            .map(|name| {
                let schema = match name {
                    "n" => json!({"type": "integer", "minimum": 1}),
                    _ if ["/robots", "/traces", "/ops"]
                        .iter()
                        .any(|area| self.path.starts_with(area)) =>
                    {
                        json!({"type": "string"})
                    }
                    _ => json!({"type": "string", "format": "uuid"}),
                };
                json!({"name": name, "in": "path", "required": true, "schema": schema})
            });
        let in_query = self.params.iter().map(|param| {
            let mut schema = json!({"type": if param.is_number { "integer" } else { "string" }});
            if !param.words.is_empty() {
                schema["enum"] = param.words.into();
            }
            json!({"name": param.name, "in": "query", "description": param.about, "schema": schema})
        });
        let headers = ["Idempotency-Key", "X-Correlation-Id", "If-Match"]
            .into_iter()
            .filter(|_| !self.reads_only)
            .map(|name| json!({"name": name, "in": "header", "schema": {"type": "string"}}));
        let mut responses = json!({"default": {"description": "A problem document", "content": {"application/problem+json": {"schema": problem}}}});
        for status in self.statuses {
            responses[status.to_string()] =
                json!({"description": self.summary, "content": self.response});
        }
        let role = self.role.map_or("Anyone".into(), |role| role.to_string());
        let mut operation = json!({
            "operationId": self.name,
            "summary": self.summary,
            "description": format!("Least role: {role}."),
            "tags": [self.path.split('/').nth(1)],
            "x-role": role,
            "security": Vec::from_iter(self.role.map(|_| json!({"bearer": []}))),
            "parameters": in_path.chain(in_query).chain(headers).collect::<Vec<_>>(),
            "responses": responses,
        });
        if let Some(request) = &self.request {
            operation["requestBody"] = request.clone();
        }
        operation
    }
}

impl Routes {
    pub(crate) fn document(&mut self) -> Value {
        let (problem, mut paths) = (self.schemas.of::<Problem>(), json!({}));
        for route in &self.list {
            paths[format!("/api/v1{}", route.path)][route.method.as_str().to_lowercase()] =
                route.operation(&problem);
        }
        json!({
            "openapi": "3.1.0",
            "info": {"title": "Retrace", "version": env!("CARGO_PKG_VERSION"), "license": {"name": "MIT", "identifier": "MIT"}},
            "paths": paths,
            "components": {"schemas": self.schemas.0, "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}}},
        })
    }
}

fn escaped(value: &Value) -> String {
    value
        .as_str()
        .unwrap_or_default()
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A schema in a line or two, with links to the named ones.
fn sketch(schema: &Value) -> String {
    let joined = |key: &str, with: &str, show: fn(&Value) -> String| {
        Some(
            schema[key]
                .as_array()?
                .iter()
                .map(show)
                .collect::<Vec<_>>()
                .join(with),
        )
    };
    if let Some(name) = schema["$ref"]
        .as_str()
        .and_then(|path| path.rsplit('/').next())
    {
        return format!("<a href=\"#{name}\">{name}</a>");
    }
    if schema["items"].is_object() {
        return format!("[{}]", sketch(&schema["items"]));
    }
    if schema["properties"].is_object() {
        let optional = |name: &str| {
            if schema["required"]
                .as_array()
                .is_some_and(|required| required.contains(&name.into()))
            {
                ""
            } else {
                "?"
            }
        };
        let rows = entries(&schema["properties"]).map(|(name, field)| {
            format!(
                "<li><b>{name}{}</b> {} <i>{}</i></li>",
                optional(name),
                sketch(field),
                escaped(&field["description"])
            )
        });
        return format!("<ul>{}</ul>", rows.collect::<String>());
    }
    joined("enum", " | ", escaped)
        .or_else(|| joined("oneOf", " | ", sketch))
        .or_else(|| joined("allOf", " and ", sketch))
        .or_else(|| joined("type", " | ", escaped))
        .unwrap_or_else(|| {
            if schema["type"].is_null() {
                "any".into()
            } else {
                escaped(&schema["type"])
            }
        })
}

/// Plain HTML with no script, so that it works offline.
pub(crate) fn docs_page(document: &Value) -> String {
    let mut page = String::from(
        "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'><title>Retrace API</title>\
        <style>:root{color-scheme:light dark}body{font:15px/1.5 system-ui;max-width:60rem;margin:2rem auto;padding:0 1rem}\
        details,section{border-top:1px solid #8884;padding:.4rem 0}summary{cursor:pointer}i{opacity:.7}code{font-weight:600}</style>\
        <h1>Retrace API</h1><p>Generated from <a href=\"/openapi.json\">/openapi.json</a>. Errors are a <a href=\"#Problem\">Problem</a>.</p>",
    );
    let body = |content: &Value| sketch(&content["application/json"]["schema"]);
    for (path, method, operation) in entries(&document["paths"]).flat_map(|(path, item)| {
        entries(item).map(move |(method, operation)| (path, method, operation))
    }) {
        let params = operation["parameters"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|param| param["in"] == "query");
        let params: String = params
            .map(|param| {
                format!(
                    "<li><b>{}</b> {} <i>{}</i></li>",
                    escaped(&param["name"]),
                    sketch(&param["schema"]),
                    escaped(&param["description"])
                )
            })
            .collect();
        let request = operation
            .get("requestBody")
            .map(|request| format!("<div>Body: {}</div>", body(&request["content"])))
            .unwrap_or_default();
        let answer = entries(&operation["responses"])
            .next()
            .map(|(status, answer)| format!("<div>{status}: {}</div>", body(&answer["content"])))
            .unwrap_or_default();
        let (method, summary, role) = (
            method.to_uppercase(),
            escaped(&operation["summary"]),
            escaped(&operation["x-role"]),
        );
        let _ = write!(
            page,
            "<details><summary><code>{method} {path}</code> {summary} <i>{role}</i></summary><ul>{params}</ul>{request}{answer}</details>"
        );
    }
    page += "<h2>Types</h2>";
    for (name, schema) in entries(&document["components"]["schemas"]) {
        let _ = write!(
            page,
            "<section id=\"{name}\"><code>{name}</code> <i>{}</i> {}</section>",
            escaped(&schema["description"]),
            sketch(schema)
        );
    }
    page
}
