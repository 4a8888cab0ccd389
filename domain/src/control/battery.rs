//! The levels of charge that the controllers go by. A robot that reports none is at neither.

use crate::robot::Condition;

/// With no more charge than this, a robot gets only a task to charge.
const EMPTY_PCT: f64 = 5.0;
/// With less than this, it gets only tasks that name it.
pub(super) const LOW_PCT: f64 = 20.0;

pub(super) fn is_empty(condition: Condition<'_>) -> bool {
    condition.battery_pct().is_some_and(|pct| pct <= EMPTY_PCT)
}

pub(super) fn is_low(condition: Condition<'_>) -> bool {
    condition.battery_pct().is_some_and(|pct| pct < LOW_PCT)
}
