//! Signed checkpoints, the chained audit trail, and erasure.

mod checkpoints;
mod erasure;
