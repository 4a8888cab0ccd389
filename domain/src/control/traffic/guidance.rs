//! What traffic control remembers of one robot from tick to tick.
//!
//! The modules `sensing`, `levels`, `steering` and `grant` each add one phase of a tick to [`Guidance`].

use super::{base::Base, course::Course, grant::Grants, steering::SteeringTimers};
use crate::{
    DateTime, RobotId,
    control::{GrantTerm, Inputs},
    map::Spot,
    robot::{Robot, RobotLevel},
    traffic::{PlanStatus, Planner},
};

pub(super) struct Guidance {
    pub(super) robot_id: RobotId,
    /// The route that the robot's task has in the log.
    pub(super) course: Option<Course>,
    /// A route that is to replace the course, and is on its way into the log.
    pub(super) proposal: Option<Course>,
    /// The robot has made the move that its course is for.
    pub(super) has_arrived: bool,
    /// The robot has a goal, and is free to drive there.
    pub(super) is_under_way: bool,
    /// The robot may still be driving on a grant from an earlier controller.
    pub(super) has_inherited_grant: bool,
    /// The level on which the planner has the robot.
    pub(super) level: Option<RobotLevel>,
    pub(super) level_proposed_at: Option<DateTime>,
    pub(super) grants: Grants,
    /// It takes the place of `grants` where those are permanent.
    pub(super) base: Base,
    pub(super) timers: SteeringTimers,
}

impl Guidance {
    /// Puts a robot on the floor.
    pub(super) fn enrol(
        planner: &mut Planner,
        inputs: &Inputs,
        robot: &Robot,
        spot: Spot,
        took_over_at: DateTime,
    ) -> Self {
        planner.place(&robot.robot_id, spot);
        let mut guidance = Self {
            robot_id: robot.robot_id.clone(),
            course: None,
            proposal: None,
            has_arrived: false,
            is_under_way: false,
            has_inherited_grant: false,
            level: robot.level.clone(),
            level_proposed_at: None,
            grants: Grants::default(),
            base: Base::default(),
            timers: SteeringTimers::default(),
        };
        if inputs.abilities(robot).grants == GrantTerm::Lapsing {
            guidance.inherit_grant(planner, inputs, spot, took_over_at);
        }
        guidance
    }

    /// Lets the planner grant only steps that lie on every route that the robot may be following.
    pub(super) fn limit_grant(&self, planner: &mut Planner) {
        let Some(plan_status) = planner.plan_status(&self.robot_id) else {
            return;
        };
        let mut steps = self.steps_on_course(planner, &plan_status);
        if let Some(proposal) = &self.proposal {
            let on_proposal =
                proposal.steps_shared_with_plan(planner, &self.robot_id, &plan_status);
            steps = steps.min(on_proposal);
        }
        planner.limit_grant(&self.robot_id, steps);
    }

    /// How many steps of the robot's plan, from the first on, lie on its course.
    pub(super) fn steps_on_course(&self, planner: &Planner, plan_status: &PlanStatus) -> usize {
        match &self.course {
            Some(course) => course.steps_shared_with_plan(planner, &self.robot_id, plan_status),
            None => 0,
        }
    }
}
