//! The operations that a node offers, read from its OpenAPI document so that no test misses one.

use crate::harness::*;

pub(super) struct Operation {
    /// In upper case, as it is sent.
    pub(super) method: String,
    /// The path below `/api/v1`, with its parameters in braces: `/missions/{id}`.
    pub(super) template: String,
}

impl Operation {
    pub(super) fn has_path_parameter(&self) -> bool {
        self.template.contains('{')
    }

    /// The path with 1 for a version number, and `id` for every other parameter.
    pub(super) fn path_with(&self, id: &str) -> String {
        let segments: Vec<&str> = self
            .template
            .split('/')
            .map(|segment| match segment {
                "{n}" => "1",
                _ if segment.starts_with('{') => id,
                _ => segment,
            })
            .collect();
        segments.join("/")
    }
}

pub(super) async fn all_operations(api: &Api) -> Vec<Operation> {
    let request = api.http.get(format!("{}/openapi.json", api.url));
    let document = Api::send(request).await.ok();

    let mut operations = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            operations.push(Operation {
                method: method.to_uppercase(),
                template: path["/api/v1".len()..].to_owned(),
            });
        }
    }
    operations
}
