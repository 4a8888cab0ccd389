//! Damaged messages from robots and to them, and damaged frames on the hub.

use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::TimeDelta;
use retrace_eventlog::now;
use retrace_robot::{Config, Runtime};

use super::damage::{Damage, kept};
use crate::harness::*;

/// Reading a message costs far less than storing it.
const READ_CASES_PER_SUBJECT: u64 = 300;
const STORED_CASES_PER_SUBJECT: u64 = 12;
const CASES_PER_COMMAND: u64 = 150;
const TICKS_AFTER_A_COMMAND: i64 = 5;
const CASES_PER_FRAME: u64 = 60;

/// The longest message on each subject, and whether it went to a robot.
const MESSAGES: &str = "
    SELECT DISTINCT ON (subject) subject, body, outgoing
      FROM (SELECT subject, body, outgoing FROM facts
            UNION ALL
            SELECT subject, body, subject LIKE '%traffic.control%' OR subject LIKE '%traffic.schedule'
              FROM latest_telemetry) messages
     ORDER BY subject, length(body) DESC";

#[derive(sqlx::FromRow)]
struct Message {
    subject: String,
    body: Vec<u8>,
    outgoing: bool,
}

#[tokio::test]
async fn no_damaged_message_harms_a_node_or_a_robot() {
    let node = Node::with_mqtt_listener().await;
    let site = Site::with_pallets(&node, &["A.B..", ".....", "....."], 1.0).await;
    let messages = messages_of_three_transports(&node, &site).await;
    let mut damage = Damage::seeded();

    let tap = Tap::on(&node.nats_url(), &[]).await;
    for message in &messages {
        if message.outgoing {
            give_damaged_copies_to_a_robot(message, &messages, &mut damage);
            continue;
        }
        for case in damage.copies_of(&message.body, READ_CASES_PER_SUBJECT) {
            let read = catch_unwind(|| retrace_robot_link::read(&message.subject, &case));
            assert!(read.is_ok(), "{}; {}", message.subject, kept(&case));
        }
        for case in damage.copies_of(&message.body, STORED_CASES_PER_SUBJECT) {
            tap.publish(&message.subject, case).await;
        }
    }
    tap.sync().await;
    node.until_ingested().await;

    let _newcomer = node.simulate("new", 1, &[]).await;
    let mission = node.mission("Pause", json!([wait_step(0.1)])).await;
    let execution = node.run(&mission, "new-001").await;
    assert_has(&node.ended(&execution).await, json!({"status": "DONE"}));
    for path in ["/robots", "/fleet/state", "/fleet/summary", "/fleet/alarms"] {
        node.get(path).await;
    }
    node.cli_ok(&["projections", "check"]).await;
    let log = std::fs::read_to_string(&node.log_file).unwrap();
    assert!(!log.contains("panicked"), "{log}");
}

/// Has a robot of each dialect carry a load.
async fn messages_of_three_transports(node: &Node, site: &Site) -> Vec<Message> {
    let _robots = [
        site.robot_speaking(node, "v1", "v1", (0, 1)).await,
        site.robot_speaking(node, "classic", "classic", (1, 1))
            .await,
        node.run_vehicle(&node.mqtt_url(), "vehicle", "2.1", (2, 1))
            .await,
    ];
    for robot in ["v1", "classic", "Retrace_vehicle"] {
        let task = site.task(node, Some(robot), "PICK_DROP", &["A", "B"]).await;
        assert_has(&node.ended(&task).await, json!({"status": "COMPLETED"}));
    }
    let database = node.database().await;
    sqlx::query_as(MESSAGES).fetch_all(&database).await.unwrap()
}

/// The robot has the sound commands too, so that a damaged route or grant finds it with a task.
fn give_damaged_copies_to_a_robot(command: &Message, all: &[Message], damage: &mut Damage) {
    for case in damage.copies_of(&command.body, CASES_PER_COMMAND) {
        let Some(mut robot) = robot_that_hears(&command.subject) else {
            return;
        };
        let sound = all
            .iter()
            .filter(|other| other.outgoing && other.subject != command.subject);
        let sound: Vec<&Message> = sound.collect();
        let started = now();

        let obey = AssertUnwindSafe(|| {
            for other in sound {
                robot.receive(&other.subject, &other.body, started);
            }
            robot.receive(&command.subject, &case, started);
            for tick in 1..=TICKS_AFTER_A_COMMAND {
                robot.step(started + TimeDelta::milliseconds(20 * tick));
            }
            robot.take_outgoing();
        });
        assert!(
            catch_unwind(obey).is_ok(),
            "{}; {}",
            command.subject,
            kept(&case)
        );
    }
}

/// A robot of a NATS dialect is named after that.
fn robot_that_hears(subject: &str) -> Option<Runtime> {
    let dialect = retrace_contracts::Subject::parse(subject)?.robot_id;
    let config = json!({"robotId": dialect, "dialect": dialect});
    let config: Config = serde_json::from_value(config).ok()?;
    Runtime::new(config, now()).ok()
}

#[tokio::test]
async fn the_hub_answers_after_a_damaged_frame_or_says_why_it_closes() {
    let node = Node::start().await;
    let _robot = node.simulate("sim", 1, &[]).await;
    let mut damage = Damage::seeded();
    let frames = [
        json!({"type": 1, "invocationId": "1", "target": "JoinRobot", "arguments": ["sim-001"]}),
        json!({"type": 1, "target": "JoinReplay", "arguments": [uuid::Uuid::nil()]}),
        json!({"type": 1, "invocationId": "2", "target": "LeaveFleet", "arguments": []}),
    ];

    for frame in frames {
        for case in damage.copies_of(frame.to_string().as_bytes(), CASES_PER_FRAME) {
            let mut hub = HubClient::connect(&node).await;
            assert!(hub.reacts_after(&case).await, "{}", kept(&case));
        }
    }
}
