//! Makes the OpenAPI document from the table of routes.

use serde_json::{Map, Value, json};
use utoipa::{
    ToSchema,
    openapi::{RefOr, Schema},
};

use super::{
    API_ROOT, Param, Problem, Route, Routes, handler::RequestBody, headers, query::ParamKind,
    reply::json_content,
};

/// In these areas an id is a name. Everywhere else it is a UUID.
const AREAS_WITH_TEXT_IDS: [&str; 3] = ["robots", "traces", "ops"];

/// The named schemas of the document.
#[derive(Default)]
pub(crate) struct Schemas {
    by_name: Map<String, Value>,
}

impl Schemas {
    /// Adds a type and all that it holds, and returns a reference to it.
    pub(crate) fn reference_to<T: ToSchema>(&mut self) -> Value {
        self.add(&T::name(), T::schema, T::schemas)
    }

    fn add(
        &mut self,
        name: &str,
        own_schema: fn() -> RefOr<Schema>,
        add_nested_schemas: fn(&mut Vec<(String, RefOr<Schema>)>),
    ) -> Value {
        let mut schemas = vec![(name.to_owned(), own_schema())];
        add_nested_schemas(&mut schemas);

        for (name, schema) in schemas {
            let mut schema = json!(schema);
            allow_unknown_fields(&mut schema);
            let is_unambiguous = self.by_name.get(&name).is_none_or(|known| *known == schema);
            assert!(is_unambiguous, "two types are named {name}");
            self.by_name.insert(name, schema);
        }
        json!({"$ref": format!("#/components/schemas/{name}")})
    }
}

/// Later versions add fields, so no client should be generated to refuse those it does not know.
fn allow_unknown_fields(schema: &mut Value) {
    match schema {
        Value::Object(object) => {
            object.retain(|key, value| key != "additionalProperties" || *value != false);
            object.values_mut().for_each(allow_unknown_fields);
        }
        Value::Array(items) => items.iter_mut().for_each(allow_unknown_fields),
        _ => {}
    }
}

impl Routes {
    pub(crate) fn openapi_document(&mut self) -> Value {
        let problem_schema = self.schemas.reference_to::<Problem>();
        let mut paths = json!({});
        for route in &self.list {
            let path = format!("{API_ROOT}{}", route.path);
            let method = route.method.as_str().to_lowercase();
            paths[path][method] = operation(route, &problem_schema);
        }
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Retrace",
                "version": env!("CARGO_PKG_VERSION"),
                "license": {"name": "MIT", "identifier": "MIT"},
            },
            "paths": paths,
            "components": {
                "schemas": self.schemas.by_name,
                "securitySchemes": {
                    "bearer": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
                },
            },
        })
    }
}

fn operation(route: &Route, problem_schema: &Value) -> Value {
    let least_role = match route.role {
        Some(role) => role.to_string(),
        None => "Anyone".to_owned(),
    };
    let security = match route.role {
        Some(_) => json!([{"bearer": []}]),
        None => json!([]),
    };
    let mut operation = json!({
        "operationId": route.operation_id,
        "summary": route.summary,
        "description": format!("Least role: {least_role}."),
        "tags": [route.area()],
        "x-role": least_role,
        "security": security,
        "parameters": parameters(route),
        "responses": responses(route, problem_schema),
    });
    if let Some(request_body) = request_body(&route.endpoint.request_body) {
        operation["requestBody"] = request_body;
    }
    operation
}

fn parameters(route: &Route) -> Vec<Value> {
    let mut parameters = Vec::new();
    for segment in route.path.split('/') {
        if segment.starts_with('{') {
            let name = segment.trim_matches(['{', '}']);
            parameters.push(path_parameter(route, name));
        }
    }
    parameters.extend(route.params.iter().map(query_parameter));
    if !route.reads_only {
        let command_headers = [
            headers::IDEMPOTENCY_KEY,
            headers::CORRELATION_ID,
            headers::IF_MATCH,
        ];
        for name in command_headers {
            parameters.push(json!({"name": name, "in": "header", "schema": {"type": "string"}}));
        }
    }
    parameters
}

fn path_parameter(route: &Route, name: &str) -> Value {
    let is_version_number = name == "n";
    let schema = if is_version_number {
        json!({"type": "integer", "minimum": 1})
    } else if AREAS_WITH_TEXT_IDS.contains(&route.area()) {
        json!({"type": "string"})
    } else {
        json!({"type": "string", "format": "uuid"})
    };
    json!({"name": name, "in": "path", "required": true, "schema": schema})
}

fn query_parameter(param: &Param) -> Value {
    let schema = match param.kind {
        ParamKind::Text => json!({"type": "string"}),
        ParamKind::Integer => json!({"type": "integer"}),
        ParamKind::Words(words) => json!({"type": "string", "enum": words}),
    };
    json!({"name": param.name, "in": "query", "description": param.description, "schema": schema})
}

fn request_body(body: &RequestBody) -> Option<Value> {
    match body {
        RequestBody::None => None,
        RequestBody::Json {
            schema,
            is_required,
        } => Some(json!({"required": is_required, "content": json_content(schema.clone())})),
        RequestBody::File => Some(json!({
            "required": true,
            "content": {
                "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
            },
        })),
    }
}

fn responses(route: &Route, problem_schema: &Value) -> Value {
    let mut responses = json!({
        "default": {
            "description": "A problem document",
            "content": {"application/problem+json": {"schema": problem_schema}},
        },
    });
    for status in route.success_statuses {
        responses[status.as_str()] = json!({
            "description": route.summary,
            "content": route.endpoint.response_content,
        });
    }
    responses
}
