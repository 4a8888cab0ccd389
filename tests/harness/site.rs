use std::collections::HashMap;

use super::{Api, Cell, Node, Process, Value, id_of, json};

/// A published map, with the ids of its elements by name.
pub(crate) struct Site {
    pub(crate) id: String,
    pub(crate) named: HashMap<String, Value>,
}

impl Site {
    pub(crate) async fn import(api: &Api, file: String) -> Self {
        let id = id_of(
            &Api::send(api.request("POST", "/maps/import").body(file))
                .await
                .ok(),
            "mapVersionId",
        );
        api.post(&format!("/maps/{id}/publish"), Value::Null).await;
        let mut named = HashMap::new();
        for kind in ["node", "path", "point"] {
            named.extend(
                api.items(&format!("/maps/{id}/{kind}s?limit=1000"))
                    .await
                    .into_iter()
                    .map(|element| {
                        (
                            id_of(&element, "name"),
                            element[format!("{kind}Id")].clone(),
                        )
                    }),
            );
        }
        Self { id, named }
    }

    /// Publishes a copy that lacks the elements with these names, and returns its id.
    pub(crate) async fn next_version(&self, api: &Api, lacking: &[(&str, &str)]) -> String {
        let id = id_of(
            &api.post(&format!("/maps/{}/clone", self.id), json!({}))
                .await,
            "mapVersionId",
        );
        for (kind, name) in lacking {
            let element = self.named[*name].as_str().unwrap();
            api.call(
                "DELETE",
                &format!("/maps/{id}/{kind}/{element}"),
                Value::Null,
            )
            .await
            .ok();
        }
        api.post(&format!("/maps/{id}/publish"), Value::Null).await;
        id
    }

    pub(crate) async fn activate(&self, api: &Api) {
        api.post(&format!("/maps/{}/activate", self.id), Value::Null)
            .await;
    }

    /// Holds a node or a path, by the field `nodeId` or `pathId`. Returns the hold's path.
    pub(crate) async fn hold(&self, api: &Api, field: &str, name: &str) -> String {
        let hold = json!({"mapVersionId": self.id, field: self.named[name], "reason": "a spill"});
        format!(
            "/traffic/holds/{}",
            id_of(&api.post("/traffic/holds", hold).await, "holdId")
        )
    }

    /// Runs our runtime on a cell of this map.
    pub(crate) async fn robot_at(&self, node: &Node, id: &str, (x, y): Cell) -> Process {
        let config = json!({"robotId": id, "mapVersionId": self.id, "telemetryHz": 10, "startPose": {"x": x, "y": y}});
        node.run_robot(config).await
    }

    pub(crate) async fn admit(&self, api: &Api, robot: &str) {
        api.call(
            "PATCH",
            &format!("/robots/{robot}"),
            json!({"mapVersionId": self.id}),
        )
        .await
        .ok();
    }

    /// Returns the task's path.
    pub(crate) async fn task(
        &self,
        api: &Api,
        robot: Option<&str>,
        r#type: &str,
        points: &[&str],
    ) -> String {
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
            &format!(
                "/maps/{}/paths/{}/maintenance",
                self.id,
                self.named[path].as_str().unwrap()
            ),
            json!({"isMaintenance": true}),
        )
        .await;
    }
}
