//! Robots on a map in simulated time. They hear grants late or never, dawdle and stop, and a checker sees only
//! where they truly are.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use retrace_domain::{
    ElementId, RobotId, Stamp,
    map::{Constraints, ElementKind, Graph, Place, Segment, Spot},
    traffic::Traffic,
};

const TICK: f64 = 0.25;
pub(crate) const ROBOT_WIDTH: f64 = 0.5;
const HANDLING_SECONDS: f64 = 2.0;

#[derive(Clone, Copy)]
pub(crate) struct Scenario {
    pub(crate) robots: usize,
    pub(crate) tasks: usize,
    pub(crate) seed: u64,
    pub(crate) controlled: bool,
    pub(crate) faults: bool,
    /// It ends here, or when every task has.
    pub(crate) seconds: f64,
}

#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub(crate) ended: usize,
    pub(crate) collisions: usize,
    pub(crate) seconds: f64,
    pub(crate) planning: Duration,
}

struct Body {
    id: RobotId,
    spot: Spot,
    heading: f64,
    at: ElementId,
    goal: Option<ElementId>,
    /// The corners that it may drive to, each with its speed, and how many segments it has been granted in all.
    corners: VecDeque<(Spot, f64)>,
    granted: usize,
    busy_until: f64,
    works_until: f64,
    /// Grants on their way: when each arrives, the number of its first segment, and the segments.
    inbox: VecDeque<(f64, usize, Vec<Segment>)>,
    /// A pose on its way back.
    outbox: VecDeque<(f64, Spot)>,
}

impl Body {
    fn take(&mut self, segments: impl IntoIterator<Item = Segment>) {
        for segment in segments {
            self.corners.extend(segment.checkpoints.iter().skip(1).map(|corner| (*corner, segment.speed_mps)));
            (self.granted, self.at) = (self.granted + 1, segment.to_node_id);
        }
    }

    /// It turns on the spot at 90°/s, and then drives.
    fn drive(&mut self, mut seconds: f64) {
        while let Some(&(corner, speed)) = self.corners.front().filter(|_| seconds > 1e-9) {
            let (distance, course) =
                (self.spot.distance(corner), (corner.y - self.spot.y).atan2(corner.x - self.spot.x));
            let turn =
                (course - self.heading + std::f64::consts::PI).rem_euclid(std::f64::consts::TAU) - std::f64::consts::PI;
            let turning = (turn.abs() / std::f64::consts::FRAC_PI_2).min(seconds);
            self.heading += (turning * std::f64::consts::FRAC_PI_2).copysign(turn);
            let meters = distance.min((seconds - turning) * speed);
            self.spot = Spot { x: self.spot.x + meters * course.cos(), y: self.spot.y + meters * course.sin() };
            seconds -= turning + meters / speed;
            if meters >= distance {
                self.spot = corner;
                self.corners.pop_front();
            }
        }
    }
}

pub(crate) fn simulate(graph: &Arc<Graph>, scenario: Scenario) -> Outcome {
    let (mut random, mut chance) = (SmallRng::seed_from_u64(scenario.seed), SmallRng::seed_from_u64(!scenario.seed));
    let mut happens = |odds: f64| scenario.faults && chance.random_bool(odds);
    let nodes: Vec<ElementId> = graph.map.of_kind(ElementKind::Node).keys().copied().collect();
    let (mut traffic, mut free, mut outcome, mut begun, constraints) =
        (Traffic::new(graph.clone()), nodes.clone(), Outcome::default(), 0, Constraints::default());
    let mut bodies: Vec<Body> = (0..scenario.robots)
        .map(|n| {
            let at = free.swap_remove(random.random_range(0..free.len()));
            let (id, spot) = (format!("r{n}").parse().unwrap(), graph.map.node(at).unwrap().spot());
            traffic.place(&id, spot);
            Body {
                id,
                spot,
                heading: 0.0,
                at,
                goal: None,
                corners: VecDeque::new(),
                granted: 0,
                busy_until: 0.0,
                works_until: 0.0,
                inbox: VecDeque::new(),
                outbox: VecDeque::new(),
            }
        })
        .collect();
    while outcome.ended < scenario.tasks && outcome.seconds < scenario.seconds {
        outcome.seconds += TICK;
        let now = outcome.seconds;
        for body in &mut bodies {
            while let Some((_, first, segments)) = body.inbox.pop_front_if(|(arrives, ..)| *arrives <= now) {
                body.take(segments.into_iter().skip(body.granted - first));
            }
            if happens(0.002) {
                body.busy_until = now + if happens(0.1) { 25.0 } else { 3.0 };
            }
            if now >= body.busy_until {
                body.drive(if happens(0.2) { TICK / 3.0 } else { TICK });
            }
            if !happens(0.2) {
                body.outbox.push_back((now + if happens(0.1) { 1.5 } else { 0.0 }, body.spot));
            }
            let is_settled =
                || !scenario.controlled || traffic.orders(&body.id).is_some_and(|orders| orders.planned.is_empty());
            if body.goal == Some(body.at) && body.corners.is_empty() && is_settled() {
                (body.goal, body.works_until, outcome.ended) = (None, now + HANDLING_SECONDS, outcome.ended + 1);
            }
            if body.goal.is_none() && now >= body.works_until && begun < scenario.tasks {
                let goal = nodes[random.random_range(0..nodes.len())];
                let route = graph.plan(
                    uuid::Uuid::nil().into(),
                    Vec::new(),
                    Place::Element(body.at),
                    Place::Element(goal),
                    constraints.clone(),
                    Stamp { at: Default::default(), by: None },
                );
                (body.goal, begun) = (Some(goal), begun + 1);
                if !scenario.controlled {
                    body.take(route.unwrap().segments);
                }
            }
        }
        for (index, body) in bodies.iter().enumerate() {
            outcome.collisions += bodies[..index]
                .iter()
                .filter(|other| {
                    (other.spot.x - body.spot.x).abs() < ROBOT_WIDTH && other.spot.distance(body.spot) < ROBOT_WIDTH
                })
                .count();
        }
        if !scenario.controlled {
            bodies.iter_mut().for_each(|body| body.outbox.clear());
            continue;
        }

        let started = Instant::now();
        for body in &mut bodies {
            while let Some((_, spot)) = body.outbox.pop_front_if(|(arrives, _)| *arrives <= now) {
                traffic.observe(&body.id, spot);
            }
            traffic.direct(&body.id, body.goal, &constraints, now < body.works_until);
        }
        traffic.tick(now);
        for body in &mut bodies {
            let orders = traffic.orders(&body.id).unwrap();
            if !happens(0.2) {
                body.inbox.push_back((
                    now + if happens(0.1) { 1.5 } else { 0.0 },
                    orders.done,
                    traffic.segments(&body.id, orders.granted),
                ));
            }
        }
        outcome.planning += started.elapsed();
    }
    outcome
}
