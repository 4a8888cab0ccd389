//! Faults in which a person restarts, carries or pushes a robot.
//!
//! A robot is only moved where traffic control has a fair chance: with room for the others to
//! brake, and with the backend and the links nearby working.

use std::{f64::consts::TAU, ops::Range};

use rand::RngExt;
use retrace_domain::{map::Spot, robot::Pose};

use super::SETTLING_TIME;
use crate::world::World;

/// A person puts a robot down no nearer to another than this, which is what one at full speed needs
/// to be told and to brake. No traffic control can help with less, or while its messages don't get
/// through.
const ROOM_METERS: f64 = 2.6;
/// The robots within this distance of a spot are those that may have to be told.
const NEIGHBOURHOOD_METERS: f64 = 12.0;
const PUSH_METERS: Range<f64> = 0.1..0.8;
/// The share of restarts that a robot's memory survives.
const KEEPS_MEMORY_CHANCE: f64 = 0.5;
/// At how many spots each straight piece of a route is tried as a place to put a robot down.
const SPOTS_PER_PIECE: u32 = 10;

impl World<'_> {
    pub(super) fn restart_robot(&mut self, robot: usize) {
        if self.now < self.robots[robot].link.protected_until {
            return;
        }
        let spot = self.robots[robot].believed_spot();
        self.switch_on_at(robot, spot);
    }

    /// Switches a robot on ahead of one that drives, on space that this has been granted.
    pub(super) fn carry_into_a_grant(&mut self, robot: usize) {
        let driver = self.random.random_range(0..self.robots.len());
        if driver == robot {
            return;
        }
        let Some(spot) = self.spot_ahead_of(driver) else {
            return;
        };
        if !self.can_be_put_at(robot, spot) {
            return;
        }

        let carried = &self.robots[robot];
        let Spot { x, y, .. } = carried.believed_spot();
        let former_pose = Pose {
            x,
            y,
            heading_rad: 0.0,
        };
        self.guards
            .former_poses
            .insert(carried.id.clone(), former_pose);
        self.switch_on_at(robot, spot);
    }

    pub(super) fn push_robot(&mut self, robot: usize) {
        let direction_rad = self.random.random_range(0.0..TAU);
        let meters = self.random.random_range(PUSH_METERS);
        let from = self.robots[robot].believed_spot();
        let spot = Spot {
            x: from.x + meters * direction_rad.cos(),
            y: from.y + meters * direction_rad.sin(),
            z: from.z,
        };

        if self.can_be_put_at(robot, spot) {
            let pushed = &mut self.robots[robot];
            let pose = pushed.pose_at(spot);
            pushed.runtime.push_to(pose);
            pushed.handled_at = self.now;
        }
    }

    /// Nobody carries a robot to another level, or into a doorway, a cabin or a limited zone.
    fn can_be_put_at(&mut self, robot: usize, spot: Spot) -> bool {
        spot.is_level_with(self.robots[robot].believed_spot())
            && !self.checker.is_near_restriction(spot)
            && self.make_room_around(robot, spot)
    }

    /// Whether the others have room to brake for a robot at a spot. If so, nothing else goes wrong
    /// around there for a moment.
    pub(crate) fn make_room_around(&mut self, robot: usize, spot: Spot) -> bool {
        if !self.is_backend_up() || self.now < self.faults.leader_settled_at {
            return false;
        }

        let room_meters = ROOM_METERS + self.robots[robot].extra_radius_meters();
        let mut involved = Vec::new();
        for (index, other) in self.robots.iter().enumerate() {
            let meters = other.believed_spot().distance(spot);
            let is_neighbour = index != robot && meters < NEIGHBOURHOOD_METERS;
            if is_neighbour && meters < room_meters + other.extra_radius_meters() {
                return false;
            }
            if is_neighbour || index == robot {
                let has_link_settled = self.now >= other.link.stalled_until + SETTLING_TIME;
                if !has_link_settled {
                    return false;
                }
                involved.push(index);
            }
        }

        let protected_until = self.now + SETTLING_TIME;
        self.faults.backend_protected_until = protected_until;
        for index in involved {
            self.robots[index].link.protected_until = protected_until;
        }
        true
    }

    fn switch_on_at(&mut self, robot: usize, spot: Spot) {
        let keeps_memory = self.random.random_bool(KEEPS_MEMORY_CHANCE);
        let robot = &mut self.robots[robot];
        let pose = robot.pose_at(spot);
        robot.runtime = robot.runtime.restarted(pose, keeps_memory, self.now);
        robot.link.drop_packets();
        robot.handled_at = self.now;
    }

    /// The first spot on a robot's route, past its current segment, that leaves it room to stop.
    fn spot_ahead_of(&self, driver: usize) -> Option<Spot> {
        let driver = &self.robots[driver];
        let task = self.log.fleet.active_task_of(&driver.id)?;
        let route = self.log.fleet.route_of(task)?;
        let here = driver.believed_spot();
        let current_segment = route.progress(here)?.segment;

        let pieces_ahead = route.segments[current_segment + 1..]
            .iter()
            .flat_map(|segment| segment.checkpoints.windows(2));
        for piece in pieces_ahead {
            for step in 0..SPOTS_PER_PIECE {
                let share = f64::from(step) / f64::from(SPOTS_PER_PIECE);
                let spot = interpolate(piece[0], piece[1], share);
                if spot.distance(here) >= ROOM_METERS {
                    return Some(spot);
                }
            }
        }
        None
    }
}

fn interpolate(from: Spot, to: Spot, share: f64) -> Spot {
    Spot {
        x: from.x + share * (to.x - from.x),
        y: from.y + share * (to.y - from.y),
        z: from.z,
    }
}
