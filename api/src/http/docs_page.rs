//! Shows the OpenAPI document as plain HTML. It has no script, so it works offline.

use serde_json::Value;

const PAGE_HEAD: &str = "<!doctype html><html lang=en>\
    <meta charset=utf-8>\
    <meta name=viewport content='width=device-width'>\
    <title>Retrace API</title>\
    <style>\
    :root{color-scheme:light dark}\
    body{font:15px/1.5 system-ui;max-width:60rem;margin:2rem auto;padding:0 1rem}\
    details,section{border-top:1px solid #8884;padding:.4rem 0}\
    summary{cursor:pointer}\
    i{opacity:.7}\
    code{font-weight:600}\
    </style>\
    <h1>Retrace API</h1>\
    <p>Generated from <a href=\"/openapi.json\">/openapi.json</a>. \
    Errors are a <a href=\"#Problem\">Problem</a>.</p>";

pub(crate) fn docs_page(document: &Value) -> String {
    let mut page = PAGE_HEAD.to_owned();
    for (path, operations) in members(&document["paths"]) {
        for (method, operation) in members(operations) {
            page += &operation_html(&method.to_uppercase(), path, operation);
        }
    }

    page += "<h2>Types</h2>";
    for (name, schema) in members(&document["components"]["schemas"]) {
        let description = escaped(&schema["description"]);
        let outline = schema_html(schema);
        page += &format!(
            "<section id=\"{name}\"><code>{name}</code> <i>{description}</i> {outline}</section>"
        );
    }
    page
}

fn operation_html(method: &str, path: &str, operation: &Value) -> String {
    let summary = escaped(&operation["summary"]);
    let role = escaped(&operation["x-role"]);
    let mut html =
        format!("<details><summary><code>{method} {path}</code> {summary} <i>{role}</i></summary>");

    html += "<ul>";
    for parameter in elements(&operation["parameters"]) {
        if parameter["in"] == "query" {
            let name = escaped(&parameter["name"]);
            html += &field_html(&name, &parameter["schema"], &parameter["description"]);
        }
    }
    html += "</ul>";

    if let Some(request) = operation.get("requestBody") {
        html += &body_html("Body", request);
    }
    if let Some((status, response)) = members(&operation["responses"]).next() {
        html += &body_html(status, response);
    }
    html + "</details>"
}

fn body_html(label: &str, body: &Value) -> String {
    let outline = schema_html(&body["content"]["application/json"]["schema"]);
    format!("<div>{label}: {outline}</div>")
}

fn field_html(label: &str, schema: &Value, description: &Value) -> String {
    let outline = schema_html(schema);
    let description = escaped(description);
    format!("<li><b>{label}</b> {outline} <i>{description}</i></li>")
}

/// A schema in a line or two, with links to the named ones.
fn schema_html(schema: &Value) -> String {
    if let Some(reference) = schema["$ref"].as_str() {
        let name = reference.trim_start_matches("#/components/schemas/");
        format!("<a href=\"#{name}\">{name}</a>")
    } else if schema["items"].is_object() {
        format!("[{}]", schema_html(&schema["items"]))
    } else if schema["properties"].is_object() {
        object_html(schema)
    } else if let Some(words) = schema["enum"].as_array() {
        joined(words, escaped, " | ")
    } else if let Some(alternatives) = schema["oneOf"].as_array() {
        joined(alternatives, schema_html, " | ")
    } else if let Some(parts) = schema["allOf"].as_array() {
        joined(parts, schema_html, " and ")
    } else if let Some(types) = schema["type"].as_array() {
        joined(types, escaped, " | ")
    } else if schema["type"].is_null() {
        "any".to_owned()
    } else {
        escaped(&schema["type"])
    }
}

fn object_html(schema: &Value) -> String {
    let mut html = "<ul>".to_owned();
    for (name, field) in members(&schema["properties"]) {
        let is_required = elements(&schema["required"]).any(|required| required == name);
        let mark = if is_required { "" } else { "?" };
        html += &field_html(&format!("{name}{mark}"), field, &field["description"]);
    }
    html + "</ul>"
}

fn joined(values: &[Value], show: fn(&Value) -> String, separator: &str) -> String {
    let shown: Vec<String> = values.iter().map(show).collect();
    shown.join(separator)
}

fn escaped(text: &Value) -> String {
    text.as_str()
        .unwrap_or_default()
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn elements(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
