//! Moves one motor within its speed, acceleration and travel limits.

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Limits {
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) speed: f64,
    pub(crate) accel: f64,
    pub(crate) decel: f64,
    /// How far ahead braking looks, so that late feedback causes no overshoot.
    pub(crate) lag_seconds: f64,
}

impl Limits {
    /// The highest speed from which it can still stop within a distance.
    pub(crate) fn stoppable(&self, distance: f64) -> f64 {
        let lag = self.decel * self.lag_seconds;
        (lag * lag + 2.0 * self.decel * distance.max(0.0)).sqrt() - lag
    }

    /// The next speed on the way from `current` to `wanted`.
    pub(crate) fn ramp(&self, current: f64, wanted: f64, dt: f64) -> f64 {
        let wanted = wanted.clamp(-self.speed, self.speed);
        let braking = wanted.abs() < current.abs() || wanted * current < 0.0;
        let step = dt * if braking { self.decel } else { self.accel };
        current + (wanted - current).clamp(-step, step)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Aim {
    #[default]
    Rest,
    Position(f64),
    Jog {
        speed: f64,
        seconds: f64,
    },
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Servo {
    pub(crate) limits: Limits,
    pub(crate) aim: Aim,
    pub(crate) speed: f64,
}

impl Servo {
    /// In mm or degrees.
    const ARRIVED: f64 = 0.2;

    pub(crate) fn is_busy(&self) -> bool {
        self.aim != Aim::Rest || self.speed != 0.0
    }

    /// With `held`, it comes to rest and keeps its aim.
    pub(crate) fn step(&mut self, position: f64, held: bool, dt: f64) {
        let toward = |target: f64| {
            self.limits
                .stoppable((target - position).abs())
                .copysign(target - position)
        };
        let wanted = match &mut self.aim {
            Aim::Position(target) if (*target - position).abs() < Self::ARRIVED => {
                self.aim = Aim::Rest;
                0.0
            }
            Aim::Position(target) => toward(*target),
            Aim::Jog { speed, seconds } if *seconds > 0.0 => {
                *seconds -= dt;
                *speed
            }
            Aim::Jog { .. } | Aim::Rest => {
                self.aim = Aim::Rest;
                0.0
            }
        };
        let within_travel = wanted.clamp(
            -self.limits.stoppable(position - self.limits.min),
            self.limits.stoppable(self.limits.max - position),
        );
        self.speed = self
            .limits
            .ramp(self.speed, if held { 0.0 } else { within_travel }, dt);
    }
}
