//! The feed, by page and as a stream.

use tokio::time::timeout;

use super::{quick_order, service_account};
use crate::harness::*;

/// A stream of server-sent events.
struct EventStream {
    response: reqwest::Response,
    unread: String,
}

impl EventStream {
    async fn open(api: &Api, path: &str, last_event_id: &Value) -> Self {
        let request = api
            .request("GET", path)
            .header("accept", "text/event-stream");
        let response = request
            .header("last-event-id", last_event_id.to_string())
            .send()
            .await
            .unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self {
            response,
            unread: String::new(),
        }
    }

    /// `None` once the server has ended the stream.
    async fn next_item(&mut self) -> Option<Value> {
        loop {
            while let Some((line, rest)) = self.unread.clone().split_once('\n') {
                self.unread = rest.to_owned();
                if let Some(data) = line.strip_prefix("data: ") {
                    return Some(data.parse().unwrap());
                }
            }
            let chunk = timeout(PATIENCE, self.response.chunk())
                .await
                .unwrap()
                .unwrap()?;
            self.unread += std::str::from_utf8(&chunk).unwrap();
        }
    }
}

fn types_of(items: &[Value]) -> Vec<String> {
    items.iter().map(|item| id_of(item, "type")).collect()
}

#[tokio::test]
async fn the_feed_has_each_step_of_a_transport_as_it_was_then() {
    let node = Node::start().await;
    let site = Site::import(&node, grid(&["AB"], 1.0)).await;
    site.activate(&node).await;
    let _robots = node.simulate("sim", 1, &["--speed=5"]).await;
    site.admit(&node, "sim-001").await;
    let start = node.get("/feed").await;
    assert_eq!(
        types_of(start["items"].as_array().unwrap()),
        ["map.activated", "robot.online"]
    );

    let wait = format!(
        "/feed?after={}&types=Task.Completed&waitSeconds=40",
        start["position"]
    );
    let (awaited, task) = tokio::join!(
        node.get(&wait),
        site.task(&node, None, "PICK_DROP", &["A", "B"])
    );

    assert_has(
        &awaited["items"][0],
        json!({"specversion": "1.0", "subject": task}),
    );
    let items = node.items("/feed?types=task.*").await;
    assert_eq!(
        types_of(&items),
        [
            "task.queued",
            "task.assigned",
            "task.picked",
            "task.completed"
        ]
    );
    assert_has(
        &items[1]["data"],
        json!({"status": "ASSIGNED", "robotId": "sim-001"}),
    );

    let mut stream = EventStream::open(&node, "/feed?types=task.*", &items[1]["position"]).await;
    assert_eq!(stream.next_item().await.as_ref(), Some(&items[2]));
    assert_eq!(stream.next_item().await.as_ref(), Some(&items[3]));
    for path in [
        "/feed?types=task.lost",
        "/feed?after=999999",
        "/feed?waitSeconds=51",
    ] {
        assert_eq!(node.try_get(path).await.status / 100, 4, "{path}");
    }
}

#[tokio::test]
async fn a_limited_key_learns_nothing_of_other_robots() {
    let node = Node::start().await;
    let _own = node.simulate("own", 1, &[]).await;
    let _hidden = node.simulate("hidden", 1, &[]).await;
    let (user, wms) = service_account(&node, "wms").await;
    node.put(
        &format!("{user}/access"),
        json!({"allowedRobotIds": ["own-001"]}),
    )
    .await;
    let order = quick_order(&node).await;
    let mut stream = EventStream::open(&wms, "/feed?types=task.completed", &json!(0)).await;

    let mut hidden_order = order.clone();
    hidden_order["robotId"] = json!("hidden-001");
    hidden_order["externalId"] = json!("hidden order");
    node.ended(&node.order(hidden_order.clone()).await).await;
    let own_task = wms.order(order.clone()).await;

    assert_eq!(stream.next_item().await.unwrap()["subject"], own_task);
    assert!(!wms.get("/feed").await.to_string().contains("hidden"));
    assert!(node.get("/feed").await.to_string().contains("hidden"));
    assert!(
        wms.items("/tasks?externalId=hidden%20order")
            .await
            .is_empty()
    );
    wms.try_post("/tasks", hidden_order)
        .await
        .refused(409, "external_id_taken");
    let mut follower = order;
    follower["after"] = json!(["hidden order"]);
    wms.try_post("/tasks", follower)
        .await
        .refused(422, "task_not_found");

    node.call("PATCH", &user, json!({"isDisabled": true}))
        .await
        .ok();
    assert_eq!(stream.next_item().await, None);
}
