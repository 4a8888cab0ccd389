//! One door, lift or station, with its link. A lift truly carries whoever stands in its cabin.

use chrono::TimeDelta;
use rand::rngs::SmallRng;
use retrace_contracts::{decode, device as wire};
use retrace_domain::{
    DateTime,
    control::DeviceMessage,
    map::{Device, DeviceKind, MapVersion, Spot},
};
use retrace_robot::SimulatedDevice;
use retrace_robot_link::device::fact_of_request;

use crate::{
    duration_of,
    link::{Lane, Link, Packet},
    robot::SimRobot,
};

/// A device is ready in this share of the wait that its map expects.
const SHARE_OF_EXPECTED_WAIT: f64 = 0.5;
/// A robot that is this close to a cabin's node is wholly in the cabin.
pub(crate) const IN_CABIN_METERS: f64 = 0.6;

pub(crate) struct SimDevice {
    pub(crate) name: String,
    pub(crate) machine: SimulatedDevice,
    pub(crate) link: Link,
    /// Where a lift's cabin is on each level.
    cabins: Vec<Spot>,
    /// Where a lift is, or has last been.
    pub(crate) elevation_meters: Option<f64>,
    pub(crate) rides: usize,
}

impl SimDevice {
    pub(crate) fn new(device: &Device, map: &MapVersion) -> Self {
        let time_to_get_ready: TimeDelta =
            duration_of(device.wait_seconds() * SHARE_OF_EXPECTED_WAIT);
        Self {
            name: device.name.clone(),
            machine: SimulatedDevice::new(time_to_get_ready),
            link: Link::default(),
            cabins: cabins_of(device, map),
            elevation_meters: None,
            rides: 0,
        }
    }

    pub(crate) fn send(&mut self, message: &DeviceMessage, now: DateTime, random: &mut SmallRng) {
        let fact = fact_of_request(message);
        let packet = Packet {
            subject: fact.subject,
            body: fact.body,
        };
        self.link.send(Lane::ToDevice, packet, now, random);
    }

    pub(crate) fn step(
        &mut self,
        map: &MapVersion,
        robots: &mut [SimRobot],
        now: DateTime,
        random: &mut SmallRng,
    ) {
        for packet in self.link.arriving_at_robot(now) {
            let request = decode(&packet.body).expect("the backend has written it");
            self.machine.receive(request, now);
        }
        self.machine.step(now);

        let statuses = self.machine.take_outgoing();
        if !statuses.is_empty()
            && let Some(level) = self.machine.level()
        {
            self.move_to(map.elevation_of(Some(level)), robots);
        }
        for status in statuses {
            let packet = Packet {
                subject: wire::state_subject(&self.name),
                body: serde_json::to_vec(&status).expect("texts and words are JSON"),
            };
            self.link.send(Lane::FromDevice, packet, now, random);
        }
    }

    fn move_to(&mut self, elevation_meters: f64, robots: &mut [SimRobot]) {
        let former = self.elevation_meters.replace(elevation_meters);
        if former == self.elevation_meters {
            return;
        }
        for robot in robots {
            let spot = robot.believed_spot();
            let is_in = |cabin: &Spot| cabin.distance_from_above(spot) <= IN_CABIN_METERS;
            if former == Some(spot.z) && self.cabins.iter().any(is_in) {
                robot.elevation_meters = elevation_meters;
                self.rides += 1;
            }
        }
    }
}

/// The ends of a lift's paths. No other device has any.
pub(crate) fn cabins_of(device: &Device, map: &MapVersion) -> Vec<Spot> {
    if device.kind != DeviceKind::Lift {
        return Vec::new();
    }
    let paths = device.path_ids.iter().filter_map(|&id| map.path(id));
    let ends = paths.flat_map(|path| [path.from_node_id, path.to_node_id]);
    ends.filter_map(|id| Some(map.spot_of_node(map.node(id)?)))
        .collect()
}
