//! Tests of a whole robot, in simulated time.

mod commands;
mod harness;
mod modbus;
mod motion;
mod safety;
mod tasks;
