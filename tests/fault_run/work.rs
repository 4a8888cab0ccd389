//! Checks that the work got done: all of it has ended, most of it well, and no load is lost.

use std::collections::BTreeMap;

use crate::harness::*;

/// Faults may fail some work. A fleet that kept its promises by doing none would be of no use.
const MIN_SHARE_DONE: f64 = 0.8;

/// One kind of work, and the status in which it ends well.
struct Kind {
    name: &'static str,
    list: &'static str,
    done: &'static str,
}

const KINDS: [Kind; 2] = [
    Kind {
        name: "executions",
        list: "/executions?limit=1000",
        done: "DONE",
    },
    Kind {
        name: "transports",
        list: "/tasks?taskType=PICK_DROP&limit=1000",
        done: "COMPLETED",
    },
];

pub(super) async fn check_all_has_ended(api: &Api) -> Vec<String> {
    let mut findings = Vec::new();
    for kind in KINDS {
        let mut open = api.items(kind.list).await;
        open.retain(|item| item["finishedAt"].is_null());
        findings.extend(open.iter().map(Value::to_string));
    }
    findings
}

/// What a client has canceled does not count.
pub(super) async fn check_most_is_done(api: &Api) -> Vec<String> {
    let mut findings = Vec::new();
    for Kind { name, list, done } in KINDS {
        let mut items = api.items(list).await;
        items.retain(|item| item["status"] != "CANCELED");

        let mut outcomes: BTreeMap<&str, usize> = BTreeMap::new();
        for item in &items {
            let outcome = item["errorCode"].as_str().or(item["status"].as_str());
            *outcomes.entry(outcome.unwrap()).or_default() += 1;
        }
        let summary = format!("{} {name}: {outcomes:?}", items.len());
        println!("{summary}");

        let done_count = outcomes.get(done).copied().unwrap_or(0);
        if done_count == 0 || (done_count as f64) < MIN_SHARE_DONE * items.len() as f64 {
            findings.push(summary);
        }
    }
    findings
}

/// Each load is delivered once, by its transport or by a retry, and none is left on a robot.
pub(super) async fn check_loads(api: &Api) -> Vec<String> {
    let mut deliveries: BTreeMap<String, usize> = BTreeMap::new();
    for transport in api.items("/tasks?taskType=PICK_DROP&limit=1000").await {
        let count = deliveries.entry(id_of(&transport, "loadId")).or_default();
        if transport["status"] == "COMPLETED" {
            *count += 1;
        }
    }

    let mut findings = Vec::new();
    for (load, count) in deliveries {
        if count != 1 {
            findings.push(format!("the load {load} was delivered {count} times"));
        }
    }
    for robot in api.items("/robots").await {
        if robot["load"].is_object() {
            findings.push(format!(
                "{} is left with {}",
                robot["robotId"], robot["load"]
            ));
        }
    }
    findings
}
