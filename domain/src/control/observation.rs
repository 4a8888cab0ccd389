//! What each robot has reported. It is kept in memory as it comes in, so that no controller waits
//! for a read model.

use std::sync::{Arc, LazyLock};

use chrono::TimeDelta;
use imbl::OrdMap;

use super::{Received, VehicleIds, VehicleName};
use crate::{
    DateTime, RobotId,
    device::{DeviceObservation, DeviceReport},
    map::Spot,
    robot::{Reading, Report, RobotState},
    vehicle_order::Presence,
};

/// No more robots than this are kept track of, whether they are registered or not.
const MAX_ROBOTS: usize = 50_000;
/// Of more devices than this, the one that has been silent for longest is forgotten.
const MAX_DEVICES: usize = 10_000;
/// A robot's clock that is off by more than this says nothing about when a pose was measured.
const MAX_PLAUSIBLE_CLOCK_ERROR: TimeDelta = TimeDelta::minutes(5);
/// A pose that is stamped before the last one is a late copy if it comes this soon after that.
/// Otherwise the robot's clock was set back.
const REORDERING_WINDOW: TimeDelta = TimeDelta::seconds(5);
/// Grants and commands expire by the clock, so one that is off by more than this matters.
const TOLERATED_SKEW: TimeDelta = TimeDelta::milliseconds(1500);

/// Two poses in a row that are at least this far apart are a jump.
const JUMP_METERS: f64 = 0.5;
/// Poses come from two robots if they jump back this many times in a row.
const RETURNS_OF_A_DUPLICATE: u32 = 8;
/// Two such returns are in a row if less than this lies between them.
const MAX_RETURN_INTERVAL: TimeDelta = TimeDelta::milliseconds(2200);

/// All that is known from one robot's messages.
#[derive(Debug, Clone, Default)]
pub struct Observation {
    pub state: RobotState,
    /// When NATS last received a message from it.
    pub heard_at: Option<DateTime>,
    /// When it last reported on a task, or asked for a route.
    pub(super) task_mentioned_at: Option<DateTime>,
    /// When it last announced itself.
    pub(super) announced_at: Option<DateTime>,
    /// When the broker last said that its connection has ended.
    pub(super) left_at: Option<DateTime>,
    pub(super) skew: Option<ClockSkew>,
    /// When its last pose was measured. This goes by its own clock if that is earlier, because its
    /// grants lapse by that.
    pub(super) pose_measured_at: Option<DateTime>,
    /// The time that the robot stamped on its last pose.
    pose_robot_time: Option<DateTime>,
    duplicate_detector: DuplicateDetector,
}

/// Every message since some time has been stamped too far from when it arrived.
#[derive(Debug, Clone, Copy)]
pub(super) struct ClockSkew {
    pub(super) since: DateTime,
    pub(super) robot_is_ahead_by: TimeDelta,
}

/// Finds two robots that report under one id, by their poses jumping to and fro.
#[derive(Debug, Clone, Default)]
struct DuplicateDetector {
    last_spot: Option<Spot>,
    spot_before_last_jump: Option<Spot>,
    /// How often in a row the pose has jumped back to where it was before the last jump.
    returns: u32,
    returned_at: Option<DateTime>,
}

impl DuplicateDetector {
    fn observe(&mut self, at: DateTime, spot: Spot) {
        let Some(last_spot) = self.last_spot.replace(spot) else {
            return;
        };
        let jump_meters = last_spot.distance(spot);
        if jump_meters < JUMP_METERS {
            return;
        }

        if let Some(before) = self.spot_before_last_jump
            && before.distance(spot) < jump_meters / 2.0
        {
            self.count_return(at);
        }
        self.spot_before_last_jump = Some(last_spot);
    }

    fn count_return(&mut self, at: DateTime) {
        let is_in_a_row = self
            .returned_at
            .is_some_and(|earlier| at - earlier < MAX_RETURN_INTERVAL);
        self.returns = if is_in_a_row { self.returns + 1 } else { 1 };
        self.returned_at = Some(at);
    }
}

impl Observation {
    pub fn spot(&self) -> Option<Spot> {
        self.state.pose.map(|(_, pose)| pose.into())
    }

    /// When its poses last looked like those of two robots.
    pub(super) fn seen_twice_at(&self) -> Option<DateTime> {
        if self.duplicate_detector.returns < RETURNS_OF_A_DUPLICATE {
            return None;
        }
        self.duplicate_detector.returned_at
    }

    /// Whether its connection has ended, and nothing has come from it since.
    pub(super) fn has_left(&self) -> bool {
        self.left_at.is_some() && self.left_at >= self.heard_at
    }

    fn hear(&mut self, at: DateTime) {
        self.heard_at = self.heard_at.max(Some(at));
    }

    fn record(&mut self, at: DateTime, message: Received) {
        // A broker keeps these for long, so they do not show that the robot is there.
        let is_sign_of_life = !matches!(message.report, Report::Presence(_) | Report::Factsheet(_));
        if is_sign_of_life {
            self.hear(at);
        }
        if let Some(robot_time) = message.robot_time {
            self.compare_clocks(at, robot_time);
        }

        match message.report {
            Report::State(reading) => {
                if let Some(pose) = reading.pose {
                    self.duplicate_detector.observe(at, pose.into());
                }
                self.take_reading(at, message.robot_time, reading);
            }
            Report::Task { .. } | Report::RouteRequest(_) => {
                self.task_mentioned_at = self.task_mentioned_at.max(Some(at));
            }
            Report::Identity(..) | Report::Presence(Presence::Announced) => {
                self.announced_at = Some(at);
            }
            Report::Presence(Presence::Gone) => self.left_at = Some(at),
            Report::Settings(_)
            | Report::Factsheet(_)
            | Report::Ack { .. }
            | Report::Alarm(_)
            | Report::Undelivered(_) => {}
        }
    }

    fn take_reading(&mut self, at: DateTime, robot_time: Option<DateTime>, mut reading: Reading) {
        if self.is_outdated_status(at, &reading) {
            return;
        }
        if reading.pose.is_some() && self.is_late_copy(at, robot_time) {
            reading.pose = None;
            reading.linear_mps = None;
            reading.route_id = None;
        }

        let is_latest = self.state.pose.is_none_or(|(known_at, _)| known_at <= at);
        if reading.pose.is_some() && is_latest {
            self.pose_measured_at = match robot_time {
                Some(stamped) if at - stamped < MAX_PLAUSIBLE_CLOCK_ERROR => Some(stamped.min(at)),
                Some(_) | None => Some(at),
            };
            self.pose_robot_time = robot_time;
        }
        // A whole state only repeats the last code, however far the robot has gone since.
        let is_scan = reading.qr_code.is_some() && reading.mode.is_none();
        if is_scan && self.state.pose.is_none() && reading.pose.is_none() {
            self.pose_measured_at = Some(at);
        }
        self.state.observe(at, reading);
    }

    /// An old state would make a vehicle seem to have lost its order.
    fn is_outdated_status(&self, at: DateTime, reading: &Reading) -> bool {
        let Some(((known_at, known), offered)) =
            self.state.order.as_ref().zip(reading.order.as_ref())
        else {
            return false;
        };
        offered.sent < known.sent && at - *known_at < REORDERING_WINDOW
    }

    fn is_late_copy(&self, at: DateTime, robot_time: Option<DateTime>) -> bool {
        let Some((known_at, _)) = self.state.pose else {
            return false;
        };
        let is_stamped_earlier = robot_time.is_some() && robot_time < self.pose_robot_time;
        is_stamped_earlier && at - known_at < REORDERING_WINDOW
    }

    fn compare_clocks(&mut self, at: DateTime, robot_time: DateTime) {
        let robot_is_ahead_by = robot_time - at;
        if robot_is_ahead_by.abs() <= TOLERATED_SKEW {
            self.skew = None;
            return;
        }
        let since = self.skew.map_or(at, |skew| skew.since);
        self.skew = Some(ClockSkew {
            since,
            robot_is_ahead_by,
        });
    }
}

/// The observations of all robots. A copy costs next to nothing, and is not changed by what comes
/// in later.
#[derive(Debug, Clone, Default)]
pub struct Observations {
    by_robot: OrdMap<RobotId, Arc<Observation>>,
    by_device: OrdMap<String, DeviceObservation>,
    vehicle_ids: VehicleIds,
}

impl Observations {
    /// It is empty for a robot that has not been heard.
    pub fn of(&self, robot: &RobotId) -> &Observation {
        static NOTHING: LazyLock<Observation> = LazyLock::new(Observation::default);
        self.by_robot.get(robot).map_or(&NOTHING, Arc::as_ref)
    }

    pub fn of_device(&self, name: &str) -> Option<&DeviceObservation> {
        self.by_device.get(name)
    }

    /// Takes in what a device has said, unless something newer is known.
    pub fn record_device(&mut self, name: &str, heard_at: DateTime, report: DeviceReport) {
        let unchanged_since = match self.by_device.get(name) {
            Some(known) if known.heard_at > heard_at => return,
            Some(known) if known.report == report => known.unchanged_since,
            Some(_) | None => heard_at,
        };
        let observed = DeviceObservation {
            report,
            heard_at,
            unchanged_since,
        };
        self.by_device.insert(name.to_owned(), observed);

        if self.by_device.len() > MAX_DEVICES {
            let by_age = self
                .by_device
                .iter()
                .min_by_key(|(_, known)| known.heard_at);
            if let Some(oldest) = by_age.map(|(name, _)| name.clone()) {
                self.by_device.remove(&oldest);
            }
        }
    }

    pub fn robots(&self) -> impl Iterator<Item = &RobotId> {
        self.by_robot.keys()
    }

    pub fn id_of_vehicle(&self, name: &VehicleName) -> Option<&RobotId> {
        self.vehicle_ids.get(name)
    }

    /// What was heard under an id that is now free must not keep its vehicle from getting it again.
    pub fn replace_vehicle_ids(&mut self, ids: VehicleIds) {
        for dropped in self.vehicle_ids.taken_here_but_not_in(&ids) {
            self.by_robot.remove(&dropped);
        }
        self.vehicle_ids = ids;
    }

    /// Gives an id to a vehicle that has none, unless there are too many.
    pub fn name_vehicle(&mut self, name: VehicleName) -> Option<RobotId> {
        let has_spoken = |id: &RobotId| {
            let observation = self.of(id);
            observation.heard_at.is_some() || observation.state.at.is_some()
        };
        let id = self.vehicle_ids.first_free(&name, has_spoken)?;
        self.vehicle_ids.insert(name, id.clone());
        Some(id)
    }

    /// A text that is no robot id is ignored, and so is a new robot beyond the limit.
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
        self.change(robot, |observation| observation.hear(at));
    }

    /// Takes in a message that NATS received at some time. Each comes once, on its way to the log.
    pub fn record(&mut self, robot: &str, at: DateTime, message: Received) {
        self.change(robot, |observation| observation.record(at, message));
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

    fn pose_message(x: f64, robot_time: DateTime) -> Received {
        let pose = Pose {
            x,
            ..Pose::default()
        };
        let reading = Reading {
            pose: Some(pose),
            ..Reading::default()
        };
        Received {
            robot_id: String::new(),
            message_id: String::new(),
            correlation_id: None,
            robot_time: Some(robot_time),
            report: Report::State(reading),
        }
    }

    fn robot_id() -> RobotId {
        "r1".parse().unwrap()
    }

    /// The observation of a robot that has reported these places, ten a second.
    fn after_poses(places: impl Iterator<Item = f64>) -> Observation {
        let mut observations = Observations::default();
        for (index, x) in (0..).zip(places) {
            let time = at(index * 100);
            observations.record("r1", time, pose_message(x, time));
        }
        observations.of(&robot_id()).clone()
    }

    #[test]
    fn poses_that_jump_to_and_fro_are_two_robots() {
        let to_and_fro = [0.0, 8.0].into_iter().cycle().take(20);
        assert!(after_poses(to_and_fro).seen_twice_at().is_some());
    }

    #[test]
    fn a_fast_robot_with_rare_poses_is_one_robot() {
        let there_and_back = (0..10).chain((0..10).rev());
        let steps = there_and_back.cycle().take(60);
        let places = steps.map(|step| f64::from(step) * 3.0);
        assert!(after_poses(places).seen_twice_at().is_none());
    }

    #[test]
    fn a_late_copy_of_a_pose_does_not_move_the_robot_back() {
        let mut observations = Observations::default();
        observations.record("r1", at(1000), pose_message(2.0, at(1000)));
        observations.record("r1", at(1100), pose_message(1.0, at(300)));
        assert_eq!(
            observations.of(&robot_id()).spot(),
            Some(Spot::new(2.0, 0.0))
        );
    }
}
