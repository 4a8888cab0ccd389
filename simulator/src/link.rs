//! The network between one robot and NATS. Each lane keeps its order, as a connection does, but lanes overtake each other.

use std::collections::VecDeque;

use chrono::TimeDelta;
use rand::{RngExt, rngs::SmallRng};
use retrace_domain::DateTime;

const LATENCY_MS: std::ops::Range<i64> = 5..60;
const REPEAT_AFTER_MS: std::ops::Range<i64> = 100..3000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Lane {
    Telemetry,
    Facts,
    Grants,
    Tasks,
    Motion,
    Stops,
}

impl Lane {
    const UP: [Self; 2] = [Self::Telemetry, Self::Facts];
    const DOWN: [Self; 4] = [Self::Stops, Self::Grants, Self::Tasks, Self::Motion];

    /// The shares of messages that are lost, and that come twice, on an unreliable link.
    fn loss_and_repeats(self) -> (f64, f64) {
        match self {
            Self::Telemetry | Self::Grants => (0.1, 0.005),
            Self::Facts | Self::Tasks => (0.02, 0.03),
            Self::Motion | Self::Stops => (0.0, 0.03),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Packet {
    pub(crate) subject: String,
    pub(crate) body: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Link {
    /// By lane, each packet with the time from which it can arrive.
    lanes: [VecDeque<(DateTime, Packet)>; 6],
    /// Copies that are to be sent again.
    repeats: Vec<(DateTime, Lane, Packet)>,
    pub(crate) is_unreliable: bool,
    /// Until then it loses nothing, whatever it is otherwise.
    pub(crate) calm_until: DateTime,
    /// Until then nothing arrives. What is sent meanwhile comes late, or if the link is cut, never.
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
        if self.is_unreliable && now >= self.calm_until {
            let (loss, repeats) = lane.loss_and_repeats();
            if random.random_bool(repeats) {
                self.repeats.push((
                    now + TimeDelta::milliseconds(random.random_range(REPEAT_AFTER_MS)),
                    lane,
                    packet.clone(),
                ));
            }
            if random.random_bool(loss) {
                return;
            }
        }
        let arrival = now + delay + TimeDelta::milliseconds(random.random_range(LATENCY_MS));
        self.lanes[lane as usize].push_back((arrival, packet));
    }

    pub(crate) fn arriving_at_nats(&mut self, now: DateTime) -> Vec<Packet> {
        self.arriving(&Lane::UP, now)
    }

    pub(crate) fn arriving_at_robot(&mut self, now: DateTime) -> Vec<Packet> {
        self.arriving(&Lane::DOWN, now)
    }

    fn arriving(&mut self, lanes: &[Lane], now: DateTime) -> Vec<Packet> {
        let mut packets = Vec::new();
        if now < self.stalled_until {
            return packets;
        }
        for (_, lane, packet) in self.repeats.extract_if(.., |(due, ..)| *due <= now) {
            self.lanes[lane as usize].push_back((now, packet));
        }
        for &lane in lanes {
            while let Some((_, packet)) =
                self.lanes[lane as usize].pop_front_if(|(arrival, _)| *arrival <= now)
            {
                packets.push(packet);
            }
        }
        packets
    }

    /// A connection that breaks loses what was on its way.
    pub(crate) fn drop_packets(&mut self) {
        self.lanes.iter_mut().for_each(VecDeque::clear);
        self.repeats.clear();
    }
}
