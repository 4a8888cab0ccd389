//! One robot: our runtime on its simulated PLC, with a link, and with a pose that is never quite true.

use std::f64::consts::TAU;

use rand::{RngExt, rngs::SmallRng};
use retrace_contracts::{Dialect, mission::Pose};
use retrace_domain::{DateTime, MapVersionId, RobotId, map::Spot, traffic::POSE_ERROR_METERS};
use retrace_robot::{Config, Runtime};

use crate::link::{Lane, Link, Packet};

pub(crate) struct Body {
    pub(crate) id: RobotId,
    pub(crate) dialect: Dialect,
    pub(crate) runtime: Runtime,
    pub(crate) link: Link,
    /// How far it really is from where it believes it is. This is all the error that the guarantee allows for.
    pose_error: Spot,
    /// When a person last moved it, or last restarted it.
    pub(crate) handled_at: DateTime,
}

impl Body {
    pub(crate) fn new(
        number: usize,
        start: Spot,
        map: MapVersionId,
        now: DateTime,
        random: &mut SmallRng,
    ) -> Self {
        let mut config = Config::default();
        config.robot_id = format!("r{number:03}");
        config.dialect = if number.is_multiple_of(2) {
            Dialect::V1
        } else {
            Dialect::Classic
        };
        config.start_pose = Pose {
            x: start.x,
            y: start.y,
            heading_rad: 0.0,
        };
        config.map_version_id = Some(map.to_string());
        let direction = random.random_range(0.0..TAU);
        Self {
            id: config
                .robot_id
                .parse()
                .expect("a letter and digits are an id"),
            dialect: config.dialect,
            runtime: Runtime::new(config, now)
                .expect("only a state file can be refused, and it has none"),
            link: Link::default(),
            pose_error: Spot {
                x: POSE_ERROR_METERS * direction.cos(),
                y: POSE_ERROR_METERS * direction.sin(),
            },
            handled_at: DateTime::UNIX_EPOCH,
        }
    }

    pub(crate) fn believed_spot(&self) -> Spot {
        let pose = self.runtime.true_pose();
        Spot {
            x: pose.x,
            y: pose.y,
        }
    }

    pub(crate) fn true_spot(&self) -> Spot {
        let believed = self.believed_spot();
        Spot {
            x: believed.x + self.pose_error.x,
            y: believed.y + self.pose_error.y,
        }
    }

    pub(crate) fn pose_at(&self, spot: Spot) -> Pose {
        Pose {
            x: spot.x,
            y: spot.y,
            ..self.runtime.true_pose()
        }
    }

    pub(crate) fn step(&mut self, now: DateTime, random: &mut SmallRng) {
        if self.link.is_cut && now >= self.link.stalled_until {
            self.link.is_cut = false;
            self.runtime.announce();
        }
        for packet in self.link.arriving_at_robot(now) {
            self.runtime.receive(&packet.subject, &packet.body, now);
        }
        self.runtime.step(now);
        for message in self.runtime.take_outgoing() {
            let lane = if message.fact_id.is_some() {
                Lane::Facts
            } else {
                Lane::Telemetry
            };
            self.link.send(
                lane,
                Packet {
                    subject: message.subject,
                    body: message.body,
                },
                now,
                random,
            );
        }
    }
}
