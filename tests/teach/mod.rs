//! Teach sessions, and each way in which one can go wrong.

mod failures;
mod ownership;
mod recording;
