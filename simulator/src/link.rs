//! The network between one robot or device and NATS. Each lane keeps its order, as a connection does, but
//! lanes overtake each other.

use std::{collections::VecDeque, ops::Range};

use chrono::TimeDelta;
use rand::{RngExt, rngs::SmallRng};
use retrace_domain::{DateTime, control::Message};

const LATENCY_MS: Range<i64> = 5..60;
const REPEAT_AFTER_MS: Range<i64> = 100..3000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    Telemetry,
    Facts,
    Grants,
    Tasks,
    Motion,
    Stops,
    /// All that a vehicle publishes, over MQTT.
    FromVehicle,
    ToVehicle,
    FromDevice,
    ToDevice,
}

impl Lane {
    const TO_NATS: [Self; 4] = [
        Self::Telemetry,
        Self::Facts,
        Self::FromVehicle,
        Self::FromDevice,
    ];
    const TO_ROBOT: [Self; 6] = [
        Self::Stops,
        Self::Grants,
        Self::Tasks,
        Self::Motion,
        Self::ToVehicle,
        Self::ToDevice,
    ];
    const COUNT: usize = Self::TO_NATS.len() + Self::TO_ROBOT.len();

    /// The share of messages that an unreliable link loses.
    fn loss_chance(self) -> f64 {
        match self {
            Self::Telemetry | Self::Grants | Self::FromDevice | Self::ToDevice => 0.1,
            Self::Facts | Self::Tasks => 0.02,
            Self::Motion | Self::Stops => 0.0,
            Self::FromVehicle | Self::ToVehicle => 0.2,
        }
    }

    /// The share of messages that an unreliable link sends twice.
    fn repeat_chance(self) -> f64 {
        match self {
            Self::Telemetry | Self::Grants => 0.005,
            Self::Facts | Self::Tasks | Self::Motion | Self::Stops | Self::FromDevice => 0.03,
            Self::FromVehicle | Self::ToVehicle | Self::ToDevice => 0.0,
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Packet {
    pub(crate) subject: String,
    pub(crate) body: Vec<u8>,
}

impl From<Message> for Packet {
    fn from(message: Message) -> Self {
        Self {
            subject: message.subject,
            body: message.body,
        }
    }
}

/// A packet that has reached NATS.
pub(crate) struct ReceivedPacket {
    pub(crate) received_at: DateTime,
    pub(crate) packet: Packet,
}

struct InFlight {
    /// It arrives later if the link stalls, or if a packet ahead of it is slower.
    due_at: DateTime,
    packet: Packet,
}

/// A copy that is to be sent again.
struct Repeat {
    due_at: DateTime,
    lane: Lane,
    packet: Packet,
}

#[derive(Default)]
pub(crate) struct Link {
    lanes: [VecDeque<InFlight>; Lane::COUNT],
    repeats: Vec<Repeat>,
    /// It loses and repeats some packets.
    pub(crate) is_unreliable: bool,
    /// Until then it loses nothing, whatever it is otherwise.
    pub(crate) protected_until: DateTime,
    /// Until then nothing arrives. What is sent meanwhile comes late, or never if the link is cut.
    pub(crate) stalled_until: DateTime,
    pub(crate) is_cut: bool,
}

impl Link {
    pub(crate) fn send(
        &mut self,
        lane: Lane,
        packet: Packet,
        now: DateTime,
        random: &mut SmallRng,
    ) {
        self.send_delayed(lane, packet, now, TimeDelta::zero(), random);
    }

    pub(crate) fn send_delayed(
        &mut self,
        lane: Lane,
        packet: Packet,
        now: DateTime,
        delay: TimeDelta,
        random: &mut SmallRng,
    ) {
        // A robot holds its facts until it is connected again.
        if self.is_cut && lane != Lane::Facts {
            return;
        }

        if self.is_unreliable && now >= self.protected_until {
            if random.random_bool(lane.repeat_chance()) {
                let pause = TimeDelta::milliseconds(random.random_range(REPEAT_AFTER_MS));
                self.repeats.push(Repeat {
                    due_at: now + pause,
                    lane,
                    packet: packet.clone(),
                });
            }
            if random.random_bool(lane.loss_chance()) {
                return;
            }
        }

        let latency = TimeDelta::milliseconds(random.random_range(LATENCY_MS));
        let due_at = now + delay + latency;
        self.lanes[lane as usize].push_back(InFlight { due_at, packet });
    }

    pub(crate) fn arriving_at_nats(&mut self, now: DateTime) -> Vec<Packet> {
        self.arriving(&Lane::TO_NATS, now)
    }

    pub(crate) fn arriving_at_robot(&mut self, now: DateTime) -> Vec<Packet> {
        self.arriving(&Lane::TO_ROBOT, now)
    }

    fn arriving(&mut self, lanes: &[Lane], now: DateTime) -> Vec<Packet> {
        let mut packets = Vec::new();
        if now < self.stalled_until {
            return packets;
        }

        for repeat in self.repeats.extract_if(.., |repeat| repeat.due_at <= now) {
            self.lanes[repeat.lane as usize].push_back(InFlight {
                due_at: now,
                packet: repeat.packet,
            });
        }
        for &lane in lanes {
            let queue = &mut self.lanes[lane as usize];
            while let Some(arrived) = queue.pop_front_if(|first| first.due_at <= now) {
                packets.push(arrived.packet);
            }
        }
        packets
    }

    /// A connection that breaks loses what was on its way.
    pub(crate) fn drop_packets(&mut self) {
        for queue in &mut self.lanes {
            queue.clear();
        }
        self.repeats.clear();
    }
}
