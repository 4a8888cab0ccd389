//! Many robot runtimes that drive all the time, stepped together by whoever needs their messages.

use std::time::Duration;

use chrono::TimeDelta;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::DateTime;
use retrace_robot::{Config, Outgoing, Runtime, TICK_SECONDS};
use tokio::time::{Instant, interval};

use crate::harness::*;

const TELEMETRY_HZ: f64 = 10.0;
/// A swarm of over 1,000 robots reports less often, so that it stays within this.
const MAX_POSES_PER_SECOND: f64 = 10_000.0;
/// The robots share these out. Each takes about a minute, and only small swarms drive for long.
const WAYPOINTS: usize = 2000;
const MIN_WAYPOINTS_PER_ROBOT: usize = 10;
const FLOOR_WIDTH_METERS: f64 = 160.0;
const FLOOR_DEPTH_METERS: f64 = 60.0;
/// Real robots don't report in step, so their starts are spread over this many ticks.
const STAGGER_TICKS: usize = 50;

pub(crate) struct Swarm {
    robots: Vec<Runtime>,
    /// The simulated time.
    pub(crate) now: DateTime,
}

impl Swarm {
    /// Sets robots off on random routes, which are the same in every run.
    pub(crate) fn new(robot_count: usize, now: DateTime) -> Self {
        let telemetry_hz = TELEMETRY_HZ.min(MAX_POSES_PER_SECOND / robot_count as f64);
        let waypoints = (WAYPOINTS / robot_count).max(MIN_WAYPOINTS_PER_ROBOT);
        let mut random = SmallRng::seed_from_u64(1);

        let mut robots = Vec::with_capacity(robot_count);
        for number in 0..robot_count {
            let mut config = Config::default();
            config.robot_id = robot_id(number);
            config.telemetry_hz = telemetry_hz;
            let mut robot = Runtime::new(config, now).unwrap();

            let subject = format!("robots.task.assign.{}", robot_id(number));
            let assignment = random_assignment(waypoints, &mut random);
            robot.receive(&subject, assignment.as_bytes(), now);

            for _ in 0..number % STAGGER_TICKS {
                robot.step(now);
            }
            robots.push(robot);
        }
        Self { robots, now }
    }

    /// Moves on by one tick of simulated time, and returns what the robots have to send.
    pub(crate) fn step(&mut self) -> Vec<Outgoing> {
        self.now += TimeDelta::from_std(tick()).unwrap();

        let mut messages = Vec::new();
        for robot in &mut self.robots {
            robot.step(self.now);
            messages.extend(robot.take_outgoing());
        }
        messages
    }

    /// Runs in real time, and publishes each message just after `before_publish` has seen it.
    pub(crate) async fn drive(
        &mut self,
        client: &async_nats::Client,
        duration: Duration,
        mut before_publish: impl FnMut(&Outgoing),
    ) {
        let end = Instant::now() + duration;
        let mut ticks = interval(tick());
        while ticks.tick().await < end {
            for message in self.step() {
                before_publish(&message);
                client
                    .publish(message.subject, message.body.into())
                    .await
                    .unwrap();
            }
        }
    }
}

/// The id of a swarm's robot. They are numbered from 0.
pub(crate) fn robot_id(number: usize) -> String {
    format!("swarm-{number:04}")
}

pub(crate) fn is_pose(message: &Outgoing) -> bool {
    message.subject.starts_with("robots.telemetry.")
}

fn tick() -> Duration {
    Duration::from_secs_f64(TICK_SECONDS)
}

/// The message that assigns a mission through random points of the floor.
fn random_assignment(waypoints: usize, random: &mut SmallRng) -> String {
    let mut steps = Vec::new();
    for step in 0..waypoints {
        let x = random.random_range(0.0..FLOOR_WIDTH_METERS);
        let y = random.random_range(0.0..FLOOR_DEPTH_METERS);
        steps.push(json!({
            "stepId": step.to_string(),
            "type": "moveToPoint",
            "payload": {"x": x, "y": y},
        }));
    }

    let mission = json!({"missionId": "roam", "version": 1, "steps": steps});
    json!({"payload": {"taskId": "roam", "taskType": "MISSION", "mission": mission}}).to_string()
}
