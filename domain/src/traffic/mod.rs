//! Who may move where. Each robot gets time windows on what it needs, between those of the others.
//!
//! Only the *order* of the windows is enforced, so a delay costs time and never safety. A plan
//! always ends where its robot can stay, and time only runs forward, so no robots wait for each
//! other in a circle. Beneath that, every grant is checked against where the other robots really
//! are.
//!
//! A *plan* is a row of steps, and a *step* is a leg with its times. A *grant* is the first few
//! steps of a plan, which the robot may drive now. A robot is *parked* where its plan ends. Each
//! tick of the [`Planner`] has two phases:
//!
//! 1. Planning. `making_way` plans one robot at a time. It uses `search` to find steps between the `windows` of the
//!    others, and `way` to find who must move if there are none. In a `crowd`, plans reach only a few seconds ahead.
//! 2. Granting. `timetable` reserves the steps that are next in order, and `clearance` cuts back what is obstructed.
//!
//! Sizes and zones are resources like nodes and edges: `needs` says what a robot takes of them, and
//! `berths` shares out the room in zones. Doors and lifts only hold a grant back, in `gates`.

mod agent;
mod berths;
mod clearance;
mod closures;
mod crowd;
mod gates;
mod ground;
pub mod hold;
pub mod incident;
mod lanes;
mod layout;
mod leg;
mod making_way;
mod needs;
mod planner;
mod position;
mod runs;
mod scene;
mod search;
mod timetable;
mod way;
mod windows;

pub use agent::{Intent, NoWay};
pub(crate) use gates::{Demand, Opening, Urgency};
pub(crate) use layout::Layout;
pub use planner::{PlanStatus, Planner};

use crate::map::AT_NODE_METERS;

/// The true centres of robots that have no footprint are kept this far apart.
pub const CLEARANCE_METERS: f64 = 0.7;
/// The clearance holds as long as every reported pose is true to within this.
pub const POSE_ERROR_METERS: f64 = 0.1;
/// Grants reach this far ahead, so that a robot need not brake between them.
pub const LOOK_AHEAD_METERS: f64 = 3.0;
/// Other robots are kept off every node this close to one that is being taught.
pub const TEACH_LOCK_METERS: f64 = 2.0;

/// The time from a robot's leaving a resource until the next has heard that it may take it.
const HANDOVER_SECONDS: f64 = 0.2;
/// Keeps rounding from closing lanes that just fit.
const ROUNDING_ALLOWANCE_METERS: f64 = 0.001;
/// Reported poses must stay this far apart for the true centres to keep their clearance.
const REPORTED_GAP_METERS: f64 =
    CLEARANCE_METERS + 2.0 * POSE_ERROR_METERS - ROUNDING_ALLOWANCE_METERS;
/// Plans keep this far from a node that is held, because its robot may stand beside it.
pub(crate) const PLANNED_GAP_METERS: f64 = REPORTED_GAP_METERS + AT_NODE_METERS;
/// A robot that stands off the nodes is placed anew when it has moved this far.
const DRIFT_METERS: f64 = 0.05;
/// Plans keep this far from a robot that stands off the nodes, because it may have drifted.
const STANDING_GAP_METERS: f64 = REPORTED_GAP_METERS + DRIFT_METERS;
