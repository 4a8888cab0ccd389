//! The fixed time step of the runtime.

/// How much time passes in one step.
pub const TICK_SECONDS: f64 = 0.02;

/// The span of one step, in seconds of the robot's uptime.
#[derive(Clone, Copy)]
pub(crate) struct Tick {
    start: f64,
    pub(crate) end: f64,
}

impl Tick {
    pub(crate) fn starting_at(start: f64) -> Self {
        Self {
            start,
            end: start + TICK_SECONDS,
        }
    }

    pub(crate) fn contains(self, uptime_seconds: f64) -> bool {
        (self.start..self.end).contains(&uptime_seconds)
    }

    /// Whether something that happens once every period is due in this tick.
    pub(crate) fn is_due(self, period_seconds: f64) -> bool {
        (self.start / period_seconds).floor() != (self.end / period_seconds).floor()
    }
}
