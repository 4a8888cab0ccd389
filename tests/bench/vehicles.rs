//! Whether the node keeps up with many VDA 5050 vehicles.

use std::time::{Duration, Instant};

use retrace_vda5050::{Broker, Connection, TlsFiles, Topic};
use tokio::time::{interval, sleep};

use crate::{
    figures::{Row, elapsed_ms, maximum, median, peak_mib},
    harness::*,
};

const VEHICLES: u32 = 500;
const STATE_INTERVAL: Duration = Duration::from_secs(1);
/// A vehicle passes a node in one state of so many, which makes that a fact.
const STATES_PER_NODE: u32 = 3;
const WARM_UP: Duration = Duration::from_secs(15);
const PHASE_DURATION: Duration = Duration::from_secs(40);
const PROBE_INTERVAL: Duration = Duration::from_millis(500);

/// The time from a state to the API in the last of three phases, against that in the first.
pub(crate) async fn lag() -> Row {
    let broker = Mosquitto::start().await;
    let node = Node::with(&["--mqtt-url", &broker.url()]).await;
    let site = Site::import(&node, grid(&[".".repeat(100).as_str(); 20], 2.0)).await;
    site.activate(&node).await;
    let reporting = tokio::spawn(report_all(connect(&broker).await));
    sleep(WARM_UP).await;

    let mut probe = Probe {
        connection: connect(&broker).await,
        number: 0,
    };
    let first_ms = probe.measure(&node).await;
    probe.measure(&node).await;
    let last_ms = probe.measure(&node).await;
    let robots = node.items("/robots?limit=1000").await;
    reporting.abort();

    Row {
        ours: median(&last_ms),
        baseline: median(&first_ms),
        unit: "ms",
        details: json!({
            "slowestMs": maximum(&[first_ms, last_ms].concat()),
            "online": robots.iter().filter(|robot| robot["connected"] == true).count(),
            "peakMiB": peak_mib(node.process.id()),
        }),
    }
}

async fn connect(broker: &Mosquitto) -> Connection {
    let broker = Broker::new(&broker.url(), &TlsFiles::default()).unwrap();
    broker.connect(&["unused".into()], None).await.unwrap()
}

async fn report_all(connection: Connection) {
    let mut ticks = interval(STATE_INTERVAL / VEHICLES);
    for count in 0.. {
        ticks.tick().await;
        let vehicle = count % VEHICLES;
        let round = count / VEHICLES;
        let x = f64::from(vehicle % 50 * 4) + f64::from(round % 2) * 0.02;
        let y = f64::from(vehicle / 50 * 4);
        let last_node = (round + vehicle) / STATES_PER_NODE;
        report(&connection, &vehicle.to_string(), last_node, [x, y]);
    }
}

fn report(connection: &Connection, serial_number: &str, last_node: u32, [x, y]: [f64; 2]) {
    let state = json!({
        "headerId": 0,
        "timestamp": chrono::Utc::now(),
        "version": "2.1.0",
        "manufacturer": "Acme",
        "serialNumber": serial_number,
        "orderId": "",
        "orderUpdateId": 0,
        "lastNodeId": last_node.to_string(),
        "lastNodeSequenceId": 0,
        "nodeStates": [],
        "edgeStates": [],
        "actionStates": [],
        "driving": false,
        "operatingMode": "AUTOMATIC",
        "errors": [],
        "batteryState": {"batteryCharge": 90, "charging": false},
        "safetyState": {"eStop": "NONE", "fieldViolation": false},
        "agvPosition": {"x": x, "y": y, "theta": 0, "mapId": "Grid", "positionInitialized": true},
    });
    let topic = Topic::parse(&format!("uagv/v2/Acme/{serial_number}/state")).unwrap();
    connection
        .publish(&topic, state.to_string().into())
        .unwrap();
}

/// One more vehicle, which says a new place each time.
struct Probe {
    connection: Connection,
    number: u32,
}

impl Probe {
    async fn measure(&mut self, node: &Node) -> Vec<f64> {
        let mut lags_ms = Vec::new();
        let phase_began_at = Instant::now();
        while phase_began_at.elapsed() < PHASE_DURATION {
            self.number += 1;
            let x = f64::from(self.number) * 0.01;
            let sent_at = Instant::now();
            report(&self.connection, "probe", self.number, [x, -10.0]);
            while node.try_get("/robots/Acme_probe").await.body["x"] != x {}
            lags_ms.push(elapsed_ms(sent_at));
            sleep(PROBE_INTERVAL).await;
        }
        lags_ms
    }
}
