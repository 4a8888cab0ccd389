//! What each robot has reported, kept in memory as it comes in, so that no controller waits for a read model.

use std::sync::{Arc, LazyLock};

use chrono::TimeDelta;
use imbl::OrdMap;

use super::Received;
use crate::{
    DateTime, RobotId,
    map::Spot,
    robot::{Reading, Report, RobotState},
};

/// Robots that are heard beyond this many are not kept track of, whether they are registered or not.
const MAX_ROBOTS: usize = 50_000;
/// A robot's clock that is off by more than this says nothing about when a pose was measured.
const PLAUSIBLE_CLOCK_ERROR: TimeDelta = TimeDelta::minutes(5);
/// A pose from before the last one is a late copy if it comes this soon after. Otherwise the clock was set back.
const REORDERING: TimeDelta = TimeDelta::seconds(5);
/// Grants and commands expire by the clock, so one that is off by more than this matters.
const TOLERATED_SKEW: TimeDelta = TimeDelta::milliseconds(1500);
/// Poses come from two robots if they jump this far to and fro, this often, each time within this long of the last.
const JUMP_METERS: f64 = 0.5;
const JUMPS_OF_A_DUPLICATE: u32 = 8;
const JUMP_INTERVAL: TimeDelta = TimeDelta::milliseconds(2200);

#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub state: RobotState,
    /// When NATS last received a message from it.
    pub heard_at: Option<DateTime>,
    pub(super) task_mentioned_at: Option<DateTime>,
    pub(super) skew: Option<ClockSkew>,
    /// When its last pose was measured. By its own clock if that is earlier, because its grants lapse by that.
    pub(super) pose_measured_at: Option<DateTime>,
    pose_robot_time: Option<DateTime>,
    jumps: Jumps,
}

/// Every message since some time has been stamped too far from when it arrived.
#[derive(Debug, Clone, Copy)]
pub(super) struct ClockSkew {
    pub(super) since: DateTime,
    pub(super) robot_is_ahead_by: TimeDelta,
}

#[derive(Debug, Clone, Default)]
struct Jumps {
    last_spot: Option<Spot>,
    before_last_jump: Option<Spot>,
    /// How often in a row it has jumped back to where it was before the last jump, and when last.
    returns: u32,
    returned_at: Option<DateTime>,
}

impl Jumps {
    fn follow(&mut self, at: DateTime, spot: Spot) {
        let Some(last) = self.last_spot.replace(spot) else {
            return;
        };
        let jump = last.distance(spot);
        if jump < JUMP_METERS {
            return;
        }
        if self
            .before_last_jump
            .is_some_and(|before| before.distance(spot) < jump / 2.0)
        {
            let is_in_a_row = self
                .returned_at
                .is_some_and(|earlier| at - earlier < JUMP_INTERVAL);
            self.returns = if is_in_a_row { self.returns + 1 } else { 1 };
            self.returned_at = Some(at);
        }
        self.before_last_jump = Some(last);
    }
}

impl Observation {
    pub fn spot(&self) -> Option<Spot> {
        self.state.pose.map(|(_, pose)| pose.into())
    }

    /// When its poses last looked like those of two robots.
    pub(super) fn seen_twice_at(&self) -> Option<DateTime> {
        self.jumps
            .returned_at
            .filter(|_| self.jumps.returns >= JUMPS_OF_A_DUPLICATE)
    }

    fn take_reading(&mut self, at: DateTime, robot_time: Option<DateTime>, mut reading: Reading) {
        if reading.pose.is_some() && self.is_late_copy(at, robot_time) {
            reading.pose = None;
            reading.linear_mps = None;
            reading.route_id = None;
        }
        if reading.pose.is_some() && self.state.pose.is_none_or(|(known_at, _)| known_at <= at) {
            let plausible = robot_time.filter(|time| at - *time < PLAUSIBLE_CLOCK_ERROR);
            self.pose_measured_at = Some(plausible.map_or(at, |time| time.min(at)));
            self.pose_robot_time = robot_time;
        }
        self.state.observe(at, reading);
    }

    fn is_late_copy(&self, at: DateTime, robot_time: Option<DateTime>) -> bool {
        let is_older = robot_time
            .zip(self.pose_robot_time)
            .is_some_and(|(own, last)| own < last);
        is_older
            && self
                .state
                .pose
                .is_some_and(|(known_at, _)| at - known_at < REORDERING)
    }

    fn compare_clocks(&mut self, at: DateTime, robot_time: DateTime) {
        let robot_is_ahead_by = robot_time - at;
        let since = self.skew.map_or(at, |skew| skew.since);
        self.skew = (robot_is_ahead_by.abs() > TOLERATED_SKEW).then_some(ClockSkew {
            since,
            robot_is_ahead_by,
        });
    }
}

/// A copy costs next to nothing, and is not changed by what comes in later.
#[derive(Debug, Clone, Default)]
pub struct Observations {
    by_robot: OrdMap<RobotId, Arc<Observation>>,
}

impl Observations {
    pub fn of(&self, robot: &RobotId) -> &Observation {
        static NOTHING: LazyLock<Observation> = LazyLock::new(Observation::default);
        self.by_robot.get(robot).map_or(&NOTHING, Arc::as_ref)
    }

    pub fn robots(&self) -> impl Iterator<Item = &RobotId> {
        self.by_robot.keys()
    }

    fn change(&mut self, robot: &str, change: impl FnOnce(&mut Observation)) {
        if let Some(observation) = self.by_robot.get_mut(robot) {
            change(Arc::make_mut(observation));
        } else if let Ok(robot) = robot.parse()
            && self.by_robot.len() < MAX_ROBOTS
        {
            let mut observation = Observation::default();
            change(&mut observation);
            self.by_robot.insert(robot, Arc::new(observation));
        }
    }

    /// Notes a message that takes no effect, such as a repeat or a dead letter.
    pub fn hear(&mut self, robot: &str, at: DateTime) {
        self.change(robot, |observation| {
            observation.heard_at = observation.heard_at.max(Some(at))
        });
    }

    /// Takes in a message that NATS received at some time. Each comes here once, on its way to the log.
    pub fn record(&mut self, robot: &str, at: DateTime, message: Received) {
        self.change(robot, |observation| {
            observation.heard_at = observation.heard_at.max(Some(at));
            if let Some(robot_time) = message.robot_time {
                observation.compare_clocks(at, robot_time);
            }
            match message.report {
                Report::State(reading) => {
                    if let Some(pose) = reading.pose {
                        observation.jumps.follow(at, pose.into());
                    }
                    observation.take_reading(at, message.robot_time, reading);
                }
                Report::Task { .. } | Report::RouteRequest(_) => {
                    observation.task_mentioned_at = observation.task_mentioned_at.max(Some(at));
                }
                Report::Identity(..)
                | Report::Settings(_)
                | Report::Ack { .. }
                | Report::Alarm(_) => {}
            }
        });
    }

    /// Takes in a state ahead of [`Self::record`], which may be held up by the database.
    pub fn preview(&mut self, robot: &str, at: DateTime, message: Received) {
        if let Report::State(reading) = message.report {
            self.change(robot, |observation| {
                observation.take_reading(at, message.robot_time, reading)
            });
        }
    }

    /// Takes in what the log knew of a robot before this leader began.
    pub fn recall(&mut self, robot: &RobotId, state: RobotState) {
        self.change(robot.as_str(), |observation| observation.state.merge(state));
    }

    pub fn forget(&mut self, robot: &RobotId) {
        self.by_robot.remove(robot);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::robot::Pose;

    fn at(milliseconds: i64) -> DateTime {
        DateTime::UNIX_EPOCH + TimeDelta::milliseconds(milliseconds)
    }

    fn pose(x: f64, robot_time: DateTime) -> Received {
        Received {
            robot_id: String::new(),
            message_id: String::new(),
            correlation_id: None,
            robot_time: Some(robot_time),
            report: Report::State(Reading {
                pose: Some(Pose {
                    x,
                    ..Pose::default()
                }),
                ..Reading::default()
            }),
        }
    }

    fn after_poses(xs: impl Iterator<Item = f64>) -> Observation {
        let mut observations = Observations::default();
        for (nth, x) in (0..).zip(xs) {
            observations.record("r1", at(nth * 100), pose(x, at(nth * 100)));
        }
        observations.of(&"r1".parse().unwrap()).clone()
    }

    #[test]
    fn poses_that_jump_to_and_fro_are_two_robots() {
        assert!(
            after_poses([0.0, 8.0].into_iter().cycle().take(20))
                .seen_twice_at()
                .is_some()
        );
    }

    #[test]
    fn a_fast_robot_with_rare_poses_is_one_robot() {
        let there_and_back = (0..10)
            .chain((0..10).rev())
            .cycle()
            .take(60)
            .map(|step| f64::from(step) * 3.0);
        assert!(after_poses(there_and_back).seen_twice_at().is_none());
    }

    #[test]
    fn a_late_copy_of_a_pose_does_not_move_the_robot_back() {
        let mut observations = Observations::default();
        observations.record("r1", at(1000), pose(2.0, at(1000)));
        observations.record("r1", at(1100), pose(1.0, at(300)));
        assert_eq!(
            observations.of(&"r1".parse().unwrap()).spot(),
            Some(Spot { x: 2.0, y: 0.0 })
        );
    }
}
