use std::collections::HashMap;

use super::{Api, Value, id_of, json};

/// A published map, with the ids of its elements by name.
pub(crate) struct Site {
    pub(crate) id: String,
    pub(crate) named: HashMap<String, Value>,
}

impl Site {
    pub(crate) async fn import(api: &Api, file: String) -> Self {
        let id = id_of(&Api::send(api.request("POST", "/maps/import").body(file)).await.ok(), "mapVersionId");
        api.post(&format!("/maps/{id}/publish"), Value::Null).await;
        let mut named = HashMap::new();
        for kind in ["node", "path", "point"] {
            named.extend(
                api.items(&format!("/maps/{id}/{kind}s?limit=1000"))
                    .await
                    .into_iter()
                    .map(|element| (id_of(&element, "name"), element[format!("{kind}Id")].clone())),
            );
        }
        Self { id, named }
    }

    pub(crate) async fn admit(&self, api: &Api, robot: &str) {
        api.call("PATCH", &format!("/robots/{robot}"), json!({"mapVersionId": self.id})).await.ok();
    }

    /// Returns the task's path.
    pub(crate) async fn task(&self, api: &Api, robot: Option<&str>, r#type: &str, points: &[&str]) -> String {
        let parameters = match points {
            [from, to] => json!({"fromPointId": self.named[*from], "toPointId": self.named[*to]}),
            _ => json!({"pointId": self.named[points[0]]}),
        };
        format!(
            "/tasks/{}",
            id_of(
                &api.post(
                    "/tasks",
                    json!({"taskType": r#type, "robotId": robot, "mapVersionId": self.id, "parameters": parameters})
                )
                .await,
                "taskId"
            )
        )
    }

    pub(crate) async fn close(&self, api: &Api, path: &str) {
        api.put(
            &format!("/maps/{}/paths/{}/maintenance", self.id, self.named[path].as_str().unwrap()),
            json!({"isMaintenance": true}),
        )
        .await;
    }
}
