//! Both dialects that robots speak, in literal JSON.
//!
//! A `v1` robot uses the subjects `robots.KIND.ID`, and a classic one `robot.ID.KIND`.

mod effects;
mod incoming;
mod messages;
mod mixed_fleet;
mod outgoing;
