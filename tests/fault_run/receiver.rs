//! The far end of a webhook, which is told of every task that ends.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{Router, body::Bytes, routing::post};
use tokio::{net::TcpListener, task::JoinSet, time::sleep};

use crate::harness::*;

const TYPES: [&str; 3] = ["task.completed", "task.failed", "task.canceled"];
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Receiver {
    /// Those of the items, in the order in which they came, with any repeats.
    positions: Arc<Mutex<Vec<i64>>>,
    _server: JoinSet<std::io::Result<()>>,
}

impl Receiver {
    pub(super) async fn subscribe(api: &Api) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());

        let positions: Arc<Mutex<Vec<i64>>> = Arc::default();
        let received = positions.clone();
        let receive = async move |body: Bytes| {
            let item: Value = serde_json::from_slice(&body).unwrap();
            received
                .lock()
                .unwrap()
                .push(item["position"].as_i64().unwrap());
        };
        let mut server = JoinSet::new();
        server.spawn(axum::serve(listener, Router::new().route("/", post(receive))).into_future());

        api.post("/webhooks", json!({"url": url, "types": TYPES}))
            .await;
        Self {
            positions,
            _server: server,
        }
    }

    /// Every item of the feed comes, and for the first time in the feed's order.
    pub(super) async fn check_deliveries(&self, api: &Api) -> Vec<String> {
        let due = positions_in_feed(api).await;
        let started = Instant::now();
        while self.first_arrivals().last() < due.last() && started.elapsed() < PATIENCE {
            sleep(POLL_INTERVAL).await;
        }

        let arrived = self.first_arrivals();
        println!(
            "{} of {} items came to the webhook",
            arrived.len(),
            due.len()
        );
        if arrived == due {
            return Vec::new();
        }
        let first_wrong = due
            .iter()
            .zip(&arrived)
            .find(|(due, arrived)| due != arrived);
        vec![format!(
            "the first position that was due and the one that came are {first_wrong:?}"
        )]
    }

    /// Makes it seem that the first item never came.
    pub(super) fn forget_an_item(&self) {
        let mut positions = self.positions.lock().unwrap();
        let first = positions[0];
        positions.retain(|&position| position != first);
    }

    fn first_arrivals(&self) -> Vec<i64> {
        let mut positions = self.positions.lock().unwrap().clone();
        let mut seen = BTreeSet::new();
        positions.retain(|&position| seen.insert(position));
        positions
    }
}

async fn positions_in_feed(api: &Api) -> Vec<i64> {
    let mut positions = Vec::new();
    let mut after = 0;
    loop {
        let page = api
            .get(&format!("/feed?after={after}&types={}", TYPES.join(",")))
            .await;
        let items = page["items"].as_array().unwrap();
        positions.extend(items.iter().map(|item| item["position"].as_i64().unwrap()));
        if page["position"] == after {
            return positions;
        }
        after = page["position"].as_i64().unwrap();
    }
}
