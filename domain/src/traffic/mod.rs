//! Who may move where. Each robot gets time windows on what it needs, between those of the others.
//!
//! Only the *order* of the windows is enforced, so a delay costs time and never safety. A plan always ends where its
//! robot can stay, and time only runs forward, so no robots wait for each other in a circle. Beneath that, every grant
//! is checked against where the other robots really are.

mod agent;
mod clearance;
pub mod hold;
pub mod incident;
mod layout;
mod leg;
mod making_way;
mod planner;
mod search;
mod timetable;
mod windows;

pub use agent::{Intent, NoWay};
pub(crate) use layout::Layout;
pub use planner::{Planner, Standing};

/// Robots' true centres are kept this far apart.
pub const CLEARANCE_METERS: f64 = 0.7;
/// That holds as long as every reported pose is true to within this.
pub const POSE_ERROR_METERS: f64 = 0.1;
/// Grants reach this far ahead, so that a robot need not brake between them.
pub const LOOK_AHEAD_METERS: f64 = 3.0;
/// Other robots are kept off every node this close to one that is being taught.
pub const TEACH_LOCK_METERS: f64 = 2.0;

/// So reported poses must stay this far apart. The millimetre keeps rounding from closing lanes that just fit.
const REPORTED_GAP_METERS: f64 = CLEARANCE_METERS + 2.0 * POSE_ERROR_METERS - 0.001;
/// Plans keep this far from a node that is held, because its robot may stand beside it.
pub(crate) const PLANNED_GAP_METERS: f64 = REPORTED_GAP_METERS + crate::map::AT_NODE_METERS;
/// A robot that stands off the nodes is placed anew when it has moved this far.
const DRIFT_METERS: f64 = 0.05;
const STANDING_GAP_METERS: f64 = REPORTED_GAP_METERS + DRIFT_METERS;
