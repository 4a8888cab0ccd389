//! One robot: our runtime on its simulated PLC, with a link, and with a pose that is never quite
//! true.

use std::f64::consts::TAU;

use rand::{RngExt, rngs::SmallRng};
use retrace_contracts::mission::Pose;
use retrace_domain::{
    DateTime, MapVersionId, RobotId,
    map::Spot,
    robot::Footprint,
    traffic::{CLEARANCE_METERS, POSE_ERROR_METERS},
};
use retrace_robot::{BatteryConfig, Config, Protocol, Runtime, VehicleConfig};

use crate::{
    Scenario, Workload,
    link::{Lane, Link, Packet},
    site::MAP_NAME,
};

const SERIAL_NUMBER: &str = "agv";
const VERSIONS: [&str; 3] = ["2.0", "2.1", "3.0"];

pub(crate) struct SimRobot {
    pub(crate) id: RobotId,
    pub(crate) dialect: Protocol,
    pub(crate) runtime: Runtime,
    pub(crate) link: Link,
    /// Where a lift has truly taken it. Its runtime knows no levels.
    pub(crate) elevation_meters: f64,
    /// With none, it is a disc as wide as the clearance.
    pub(crate) footprint: Option<Footprint>,
    /// How far it really is from where it believes it is. This is all the error that the guarantee
    /// allows for.
    pose_error: Spot,
    /// When a person last moved it, or last restarted it.
    pub(crate) handled_at: DateTime,
    /// The id of each action by which a vehicle has truly picked a load.
    pub(crate) picks: Vec<String>,
}

impl SimRobot {
    pub(crate) fn new(
        number: usize,
        dialect: Protocol,
        start: Spot,
        map: MapVersionId,
        battery: BatteryConfig,
        now: DateTime,
        random: &mut SmallRng,
    ) -> Self {
        let mut config = Config::default();
        config.dialect = dialect;
        let mut name = format!("r{number:03}");
        config.robot_id.clone_from(&name);
        if dialect == Protocol::Vda5050 {
            // Its id is made of both, and so sorts among the others by its number.
            config.robot_id = SERIAL_NUMBER.into();
            config.vda5050 = VehicleConfig {
                manufacturer: name.clone(),
                version: VERSIONS[number % VERSIONS.len()].into(),
                interface: None,
                map_id: MAP_NAME.into(),
            };
            name = format!("{name}_{SERIAL_NUMBER}");
        }
        config.start_pose = Pose {
            x: start.x,
            y: start.y,
            heading_rad: 0.0,
        };
        config.battery = battery;
        config.map_version_id = Some(map.to_string());

        let id = name.parse().expect("letters and digits are an id");
        let runtime =
            Runtime::new(config, now).expect("only a state file can be refused, and it has none");
        let error_direction_rad = random.random_range(0.0..TAU);
        Self {
            id,
            dialect,
            runtime,
            link: Link::default(),
            elevation_meters: start.z,
            footprint: None,
            picks: Vec::new(),
            pose_error: Spot::new(
                POSE_ERROR_METERS * error_direction_rad.cos(),
                POSE_ERROR_METERS * error_direction_rad.sin(),
            ),
            handled_at: DateTime::UNIX_EPOCH,
        }
    }

    pub(crate) fn is_vehicle(&self) -> bool {
        self.dialect == Protocol::Vda5050
    }

    /// Where its runtime has it, which knows nothing of the pose error.
    pub(crate) fn believed_spot(&self) -> Spot {
        let pose = self.runtime.true_pose();
        Spot::new(pose.x, pose.y).at_elevation(self.elevation_meters)
    }

    pub(crate) fn true_spot(&self) -> Spot {
        let believed = self.believed_spot();
        Spot {
            x: believed.x + self.pose_error.x,
            y: believed.y + self.pose_error.y,
            z: believed.z,
        }
    }

    /// How much farther it reaches than a robot of the default size.
    pub(crate) fn extra_radius_meters(&self) -> f64 {
        let radius_meters = self.footprint.map_or(0.0, Footprint::radius_meters);
        (radius_meters - CLEARANCE_METERS / 2.0).max(0.0)
    }

    /// Its pose if it were put at a spot without being turned.
    pub(crate) fn pose_at(&self, spot: Spot) -> Pose {
        Pose {
            x: spot.x,
            y: spot.y,
            ..self.runtime.true_pose()
        }
    }

    pub(crate) fn step(&mut self, now: DateTime, random: &mut SmallRng) {
        let has_reconnected = self.link.is_cut && now >= self.link.stalled_until;
        if has_reconnected {
            self.link.is_cut = false;
            self.runtime.announce();
        }

        for packet in self.link.arriving_at_robot(now) {
            self.runtime.receive(&packet.subject, &packet.body, now);
        }
        let had_load = self.runtime.load_picked_by().is_some();
        self.runtime.step(now);
        if let Some(pick) = self.runtime.load_picked_by().filter(|_| !had_load) {
            self.picks.push(pick.to_owned());
        }

        for message in self.runtime.take_outgoing() {
            let lane = match message.fact_id {
                _ if self.is_vehicle() => Lane::FromVehicle,
                Some(_) => Lane::Facts,
                None => Lane::Telemetry,
            };
            let packet = Packet {
                subject: message.subject,
                body: message.body,
            };
            self.link.send(lane, packet, now, random);
        }
    }
}

/// The dialects take turns.
pub(crate) fn dialect_of(number: usize, scenario: &Scenario) -> Protocol {
    let dialects: &[Protocol] = if matches!(scenario.workload, Workload::Given { .. }) {
        &[Protocol::V1]
    } else if scenario.has_vehicles {
        &[
            Protocol::Vda5050,
            Protocol::V1,
            Protocol::Vda5050,
            Protocol::Classic,
        ]
    } else {
        &[Protocol::V1, Protocol::Classic]
    };
    dialects[number % dialects.len()]
}

/// Finds a robot among robots that are in order of id.
pub(crate) fn index_of(robots: &[SimRobot], id: &RobotId) -> Option<usize> {
    robots.binary_search_by(|robot| robot.id.cmp(id)).ok()
}
