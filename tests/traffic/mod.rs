//! Robots that share a floor, over NATS.
//!
//! A map is drawn as rows of cells that are 1 m apart: `.` is a node, a letter is a node with a
//! point of that name, and `T` is a wall. A cell is written `(x, y)`, and `y` counts the rows from
//! the top. Whether robots kept apart is judged by the poses that they themselves report.

mod disturbances;
mod fleet;
mod holds;
mod passing;
pub(crate) mod poses;

pub(crate) use poses::assert_apart;
