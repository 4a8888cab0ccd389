//! Turns the time that has really passed into a number of ticks.

use tokio::time::Instant;

use crate::tick::TICK_SECONDS;

/// A process that was held up does not make up for more time than this.
const MAX_CATCH_UP_SECONDS: f64 = 1.0;

pub(super) struct Pacer {
    /// How much faster than the clock the robot lives.
    speed: f64,
    last_asked: Instant,
    /// The robot's time that has passed, and that it has not yet been stepped through.
    owed_seconds: f64,
}

impl Pacer {
    pub(super) fn new(speed: f64) -> Self {
        Self {
            speed,
            last_asked: Instant::now(),
            owed_seconds: 0.0,
        }
    }

    /// How many ticks have fallen due since the last call. A part of one is carried over.
    pub(super) fn ticks_due(&mut self) -> u64 {
        let now = Instant::now();
        let elapsed_seconds = now.duration_since(self.last_asked).as_secs_f64();
        self.last_asked = now;
        self.owed_seconds += elapsed_seconds.min(MAX_CATCH_UP_SECONDS) * self.speed;

        let mut ticks = 0;
        while self.owed_seconds >= TICK_SECONDS {
            self.owed_seconds -= TICK_SECONDS;
            ticks += 1;
        }
        ticks
    }
}
