//! Many robot runtimes that drive all the time, stepped together by whoever needs their messages.

use std::time::Duration;

use chrono::TimeDelta;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::DateTime;
use retrace_robot::{Config, Outgoing, Runtime, TICK_SECONDS};
use tokio::time::{Instant, interval};

use crate::harness::*;

const TELEMETRY_HZ: f64 = 10.0;
/// A swarm of over 1,000 robots reports less often, and so sends no more poses than this a second.
const MAX_POSES: f64 = 10_000.0;
/// Each takes about a minute. Only small swarms drive for long.
const WAYPOINTS: usize = 2000;

pub(crate) struct Swarm {
    robots: Vec<Runtime>,
    pub(crate) now: DateTime,
}

pub(crate) fn robot_id(number: usize) -> String {
    format!("swarm-{number:04}")
}

impl Swarm {
    pub(crate) fn new(robots: usize, now: DateTime) -> Self {
        let mut random = SmallRng::seed_from_u64(1);
        let start = |number| {
            let mut config = Config::default();
            (config.robot_id, config.telemetry_hz) = (
                robot_id(number),
                TELEMETRY_HZ.min(MAX_POSES / robots as f64),
            );
            let mut robot = Runtime::new(config, now).unwrap();
            let steps = Vec::from_iter((0..(WAYPOINTS / robots).max(10)).map(|step| {
                let [x, y] = [160.0, 60.0].map(|meters| random.random_range(0.0..meters));
                json!({"stepId": step.to_string(), "type": "moveToPoint", "payload": {"x": x, "y": y}})
            }));
            let mission = json!({"missionId": "roam", "version": 1, "steps": steps});
            let assignment =
                json!({"payload": {"taskId": "roam", "taskType": "MISSION", "mission": mission}});
            robot.receive(
                &format!("robots.task.assign.{}", robot_id(number)),
                assignment.to_string().as_bytes(),
                now,
            );
            // Real robots don't report in step.
            (0..number % 50).for_each(|_| robot.step(now));
            robot
        };
        Self {
            robots: (0..robots).map(start).collect(),
            now,
        }
    }

    /// Moves on by one tick of simulated time.
    pub(crate) fn step(&mut self) -> Vec<Outgoing> {
        self.now += TimeDelta::from_std(Duration::from_secs_f64(TICK_SECONDS)).unwrap();
        let said = self.robots.iter_mut().flat_map(|robot| {
            robot.step(self.now);
            robot.take_outgoing()
        });
        said.collect()
    }

    /// Runs by the clock. `sending` sees each message just before it is published.
    pub(crate) async fn drive(
        &mut self,
        client: &async_nats::Client,
        lasting: Duration,
        mut sending: impl FnMut(&Outgoing),
    ) {
        let (end, mut ticks) = (
            Instant::now() + lasting,
            interval(Duration::from_secs_f64(TICK_SECONDS)),
        );
        while ticks.tick().await < end {
            for message in self.step() {
                sending(&message);
                client
                    .publish(message.subject, message.body.into())
                    .await
                    .unwrap();
            }
        }
    }
}

pub(crate) fn is_pose(message: &Outgoing) -> bool {
    message.subject.starts_with("robots.telemetry.")
}
