//! Webhooks, received by the program in the manual, which checks every signature.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use futures::{StreamExt, stream};
use nix::sys::signal::Signal;
use tokio::time::sleep;

use super::{quick_order, service_account};
use crate::{docs::blocks, harness::*};

const ORDERS: usize = 1000;
const KILLS: usize = 3;

struct Receiver {
    webhook: String,
    port: u16,
    secret: String,
    /// It prints each item that it accepts to this file.
    output: PathBuf,
}

impl Receiver {
    /// Nothing listens until it is started.
    async fn subscribe(node: &Node, types: &[&str]) -> Self {
        let port = free_port();
        let request = json!({"url": format!("http://127.0.0.1:{port}/retrace"), "types": types});
        let webhook = node.post("/webhooks", request).await;
        Self {
            webhook: format!("/webhooks/{}", id_of(&webhook, "webhookId")),
            port,
            secret: id_of(&webhook, "secret"),
            output: node.folder.path().join(format!("received-{port}")),
        }
    }

    fn start(&self) -> Process {
        let output = File::options()
            .create(true)
            .append(true)
            .open(&self.output)
            .unwrap();
        // A shell may have started the tests with the signal that ends a process ignored.
        let heeds_interrupt = "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL)\n";
        let program = heeds_interrupt.to_owned() + &blocks("integration.md", "python").concat();
        let mut python = Command::new(python_tool("python").as_std().get_program());
        python
            .args(["-c", &program])
            .env("PORT", self.port.to_string())
            .env("SECRET", &self.secret)
            .stdout(output)
            .stderr(Stdio::null());
        Process::spawn(&mut python)
    }

    fn items(&self) -> Vec<Value> {
        let text = fs::read_to_string(&self.output).unwrap();
        text.lines().filter_map(|line| line.parse().ok()).collect()
    }

    /// Each item once, in the order in which they first came.
    fn distinct_items(&self) -> Vec<Value> {
        let mut seen = BTreeSet::new();
        let mut items = self.items();
        items.retain(|item| seen.insert(id_of(item, "id")));
        items
    }

    /// It gives up only if nothing new comes for a long time.
    async fn until_distinct(&self, wanted: usize) {
        let mut count = self.distinct_items().len();
        while count < wanted {
            count = eventually(async || match self.distinct_items().len() {
                more if more > count => Ok(more),
                same => Err(same),
            })
            .await;
            sleep(Duration::from_millis(200)).await;
        }
    }
}

/// Sends an order until the node has answered it.
async fn insist(wms: &Api, order: &Value) {
    loop {
        let sent = wms.request("POST", "/tasks").json(order).send().await;
        match sent.map(|answer| answer.status()) {
            Ok(status) if status.is_success() => return,
            Ok(status) => assert!(status.is_server_error(), "{status}"),
            Err(_) => {}
        }
        sleep(Duration::from_millis(100)).await;
    }
}

async fn send_each_order_twice(wms: Api, order: Value) {
    let sendings = (0..2 * ORDERS).map(|sending| {
        let mut order = order.clone();
        order["externalId"] = json!(format!("PO-{}", sending / 2));
        order
    });
    let wms = &wms;
    stream::iter(sendings)
        .for_each_concurrent(4, |order| async move { insist(wms, &order).await })
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn every_order_runs_once_and_is_reported_in_order_through_kills() {
    let servers = Servers::start(1).await;
    let mut node = servers.node(&[]).await;
    let _robots = node.simulate("sim", 12, &[]).await;
    let (_, wms) = service_account(&node, "wms").await;
    let receiver = Receiver::subscribe(&node, &["task.completed", "task.failed"]).await;
    let mut receiving = receiver.start();

    let ordering = tokio::spawn(send_each_order_twice(wms, quick_order(&node).await));
    for kill in 0..KILLS {
        receiver.until_distinct(20 + kill * ORDERS / KILLS).await;
        receiving.stop(Signal::SIGKILL);
        node.restart(Signal::SIGKILL);
        receiving = receiver.start();
    }
    ordering.await.unwrap();
    receiver.until_distinct(ORDERS).await;

    let received = receiver.distinct_items();
    assert_eq!(
        received,
        node.items("/feed?types=task.completed&limit=1000").await
    );
    let external_ids: BTreeSet<String> = received
        .iter()
        .map(|item| id_of(&item["data"], "externalId"))
        .collect();
    assert_eq!(external_ids.len(), ORDERS);
    for event_type in ["TaskCreated", "TaskAssigned", "TaskCompleted"] {
        assert_eq!(
            node.count(&format!("events WHERE event_type = '{event_type}'"))
                .await,
            ORDERS as i64
        );
    }
}

#[tokio::test]
async fn a_dead_receiver_delays_no_other_raises_an_alert_and_catches_up() {
    let node = Node::with(&["--webhook-allow=127.0.0.1"]).await;
    let dead = Receiver::subscribe(&node, &["mission.*"]).await;
    let alive = Receiver::subscribe(&node, &["mission.*"]).await;
    let _alive = alive.start();

    node.mission("First", json!([wait_step(0.0)])).await;
    node.mission("Second", json!([wait_step(0.0)])).await;

    alive.until_distinct(2).await;
    let alert = node.alert("webhook_failing").await;
    let shown = node.get(&dead.webhook).await;
    assert!(
        shown["lastError"].is_string() && shown["secret"].is_null(),
        "{shown}"
    );

    let _revived = dead.start();
    node.post(&format!("{}/seek", dead.webhook), json!({"after": 0}))
        .await;
    node.post(&format!("{}/seek", alive.webhook), json!({"after": 0}))
        .await;
    dead.until_distinct(2).await;
    node.until_that(&alert, |alert| !alert["resolvedAt"].is_null())
        .await;
    let twice = [dead.distinct_items(), dead.distinct_items()].concat();
    eventually(async || {
        if alive.items() == twice {
            Ok(())
        } else {
            Err(alive.items())
        }
    })
    .await;

    for url in [
        "http://127.0.0.2/",
        "ftp://127.0.0.1/",
        "http://me:secret@127.0.0.1/",
    ] {
        node.try_post("/webhooks", json!({"url": url}))
            .await
            .refused(422, "invalid_value");
    }
}
