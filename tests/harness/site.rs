//! A published map whose elements a test refers to by name.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Api, Cell, Node, Process, grid, id_of};

/// A published version of a map.
pub(crate) struct Site {
    /// The id of the map version.
    pub(crate) id: String,
    /// The id of each node, path and point, by its name.
    pub(crate) named: HashMap<String, Value>,
}

impl Site {
    /// Imports and publishes a map file, such as one from [`super::grid`]. Does not activate it.
    pub(crate) async fn import(api: &Api, file: String) -> Self {
        let request = api.request("POST", "/maps/import").body(file);
        let map = Api::send(request).await.ok();
        let id = id_of(&map, "mapVersionId");
        api.post(&format!("/maps/{id}/publish"), Value::Null).await;

        let mut named = HashMap::new();
        for kind in ["node", "path", "point"] {
            let id_field = format!("{kind}Id");
            let elements = api.items(&format!("/maps/{id}/{kind}s?limit=1000")).await;
            for element in elements {
                named.insert(id_of(&element, "name"), element[&id_field].clone());
            }
        }
        Self { id, named }
    }

    /// Activates a grid whose stations take pallets from the floor.
    pub(crate) async fn with_pallets(api: &Api, rows: &[&str], meters: f64) -> Self {
        let mut file: Value = serde_json::from_str(&grid(rows, meters)).unwrap();
        let parameters = json!([
            {"key": "stationType", "value": "floor"},
            {"key": "loadType", "value": "EPAL"},
            {"key": "height", "value": "0.2"},
            {"key": "duration", "value": 1},
        ]);
        for node in file["layouts"][0]["nodes"].as_array_mut().unwrap() {
            let actions = &mut node["vehicleTypeNodeProperties"][0]["actions"];
            if actions[0]["actionType"] == "pick" {
                *actions = json!([
                    {"actionType": "pick", "actionParameters": parameters},
                    {"actionType": "drop", "actionParameters": parameters},
                ]);
            }
        }
        let site = Self::import(api, file.to_string()).await;
        site.activate(api).await;
        site
    }

    /// Publishes a copy that lacks some elements, and returns its id. Each element is given by its
    /// collection and its name, such as `("points", "A")`.
    pub(crate) async fn next_version(&self, api: &Api, lacking: &[(&str, &str)]) -> String {
        let clone_path = format!("/maps/{}/clone", self.id);
        let copy = api.post(&clone_path, json!({})).await;
        let id = id_of(&copy, "mapVersionId");

        for (collection, name) in lacking {
            let element = format!("/maps/{id}/{collection}/{}", self.element_id(name));
            api.call("DELETE", &element, Value::Null).await.ok();
        }

        api.post(&format!("/maps/{id}/publish"), Value::Null).await;
        id
    }

    /// Makes this the active version of its map.
    pub(crate) async fn activate(&self, api: &Api) {
        api.post(&format!("/maps/{}/activate", self.id), Value::Null)
            .await;
    }

    /// Puts a traffic hold on a node or a path, and returns the hold's path. `field` is `nodeId`
    /// or `pathId`.
    pub(crate) async fn hold(&self, api: &Api, field: &str, name: &str) -> String {
        let request = json!({
            "mapVersionId": self.id,
            field: self.named[name],
            "reason": "a spill",
        });
        let hold = api.post("/traffic/holds", request).await;
        format!("/traffic/holds/{}", id_of(&hold, "holdId"))
    }

    /// Closes the path of this name for maintenance.
    pub(crate) async fn close(&self, api: &Api, path: &str) {
        let path_id = self.element_id(path);
        let maintenance = format!("/maps/{}/paths/{path_id}/maintenance", self.id);
        api.put(&maintenance, json!({"isMaintenance": true})).await;
    }

    /// Runs `retrace robot` on this map, starting at `(x, y)` in metres.
    pub(crate) async fn robot_at(&self, node: &Node, id: &str, (x, y): Cell) -> Process {
        let config = json!({
            "robotId": id,
            "mapVersionId": self.id,
            "telemetryHz": 10,
            "startPose": {"x": x, "y": y},
        });
        node.run_robot(config).await
    }

    /// The same in a dialect of NATS. An Admin puts it on the map, which a `classic` one can't name.
    pub(crate) async fn robot_speaking(
        &self,
        node: &Node,
        id: &str,
        dialect: &str,
        (x, y): Cell,
    ) -> Process {
        let config = json!({
            "robotId": id,
            "dialect": dialect,
            "telemetryHz": 10,
            "startPose": {"x": x, "y": y},
        });
        let process = node.run_robot(config).await;
        self.admit(node, id).await;
        process
    }

    /// Assigns a registered robot to this map.
    pub(crate) async fn admit(&self, api: &Api, robot: &str) {
        let path = format!("/robots/{robot}");
        let change = json!({"mapVersionId": self.id});
        api.call("PATCH", &path, change).await.ok();
    }

    /// Creates a task, and returns its path. `points` names its target, or the two ends of a
    /// transport. Without a `robot`, the dispatcher chooses one.
    pub(crate) async fn task(
        &self,
        api: &Api,
        robot: Option<&str>,
        task_type: &str,
        points: &[&str],
    ) -> String {
        let parameters = match points {
            [from, to] => json!({"fromPointId": self.named[*from], "toPointId": self.named[*to]}),
            _ => json!({"pointId": self.named[points[0]]}),
        };
        let request = json!({
            "taskType": task_type,
            "robotId": robot,
            "mapVersionId": self.id,
            "parameters": parameters,
        });
        let task = api.post("/tasks", request).await;
        format!("/tasks/{}", id_of(&task, "taskId"))
    }

    fn element_id(&self, name: &str) -> &str {
        self.named[name].as_str().unwrap()
    }
}
