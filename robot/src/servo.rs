//! Moves one motor within its speed, acceleration and travel limits.

/// An actuator is at its target within this many mm or degrees.
const ARRIVAL_TOLERANCE: f64 = 0.2;

/// The limits of one motor, in seconds and in its own unit of position: meters for the drive, and
/// mm or degrees for an actuator.
#[derive(Clone, Copy, Default)]
pub(crate) struct Limits {
    pub(crate) min_position: f64,
    pub(crate) max_position: f64,
    pub(crate) speed: f64,
    pub(crate) accel: f64,
    pub(crate) decel: f64,
    /// How far ahead braking looks, so that late feedback causes no overshoot.
    pub(crate) lag_seconds: f64,
}

impl Limits {
    /// The highest speed from which the motor can still stop within a distance.
    ///
    /// It solves `distance = speed * lag + speed² / (2 * decel)` for the speed.
    pub(crate) fn speed_to_stop_within(&self, distance: f64) -> f64 {
        let lag_speed = self.decel * self.lag_seconds;
        (lag_speed * lag_speed + 2.0 * self.decel * distance.max(0.0)).sqrt() - lag_speed
    }

    /// The speed after one tick on the way from `current` to `wanted`.
    pub(crate) fn ramp(&self, current: f64, wanted: f64, tick_seconds: f64) -> f64 {
        let wanted = wanted.clamp(-self.speed, self.speed);
        let is_braking = wanted.abs() < current.abs() || wanted * current < 0.0;
        let rate = if is_braking { self.decel } else { self.accel };
        let max_change = tick_seconds * rate;
        current + (wanted - current).clamp(-max_change, max_change)
    }
}

/// Whether the motors may pursue their goals.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Motion {
    Allowed,
    /// They come to rest, and keep their goals for later.
    Held,
}

/// What an actuator is told to do.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Setpoint {
    #[default]
    Rest,
    Position(f64),
    Jog {
        speed: f64,
        seconds_left: f64,
    },
}

/// The controller of one actuator.
#[derive(Default)]
pub(crate) struct Servo {
    pub(crate) limits: Limits,
    pub(crate) setpoint: Setpoint,
    /// The speed that goes to the PLC, in mm or degrees a second.
    pub(crate) speed: f64,
}

impl Servo {
    pub(crate) fn is_busy(&self) -> bool {
        self.setpoint != Setpoint::Rest || self.speed != 0.0
    }

    /// Sets the speed for the next tick, given where the actuator is.
    pub(crate) fn step(&mut self, position: f64, motion: Motion, tick_seconds: f64) {
        let toward_setpoint = self.pursue_setpoint(position, tick_seconds);
        let within_travel = self.limit_to_travel(toward_setpoint, position);
        let wanted = match motion {
            Motion::Allowed => within_travel,
            Motion::Held => 0.0,
        };
        self.speed = self.limits.ramp(self.speed, wanted, tick_seconds);
    }

    /// The speed that the setpoint asks for. One that is reached, or has run out, becomes `Rest`.
    fn pursue_setpoint(&mut self, position: f64, tick_seconds: f64) -> f64 {
        match &mut self.setpoint {
            Setpoint::Position(target) => {
                let remaining = *target - position;
                if remaining.abs() < ARRIVAL_TOLERANCE {
                    self.setpoint = Setpoint::Rest;
                    return 0.0;
                }
                self.limits
                    .speed_to_stop_within(remaining.abs())
                    .copysign(remaining)
            }
            Setpoint::Jog {
                speed,
                seconds_left,
            } if *seconds_left > 0.0 => {
                *seconds_left -= tick_seconds;
                *speed
            }
            Setpoint::Jog { .. } | Setpoint::Rest => {
                self.setpoint = Setpoint::Rest;
                0.0
            }
        }
    }

    /// Lowers a speed so that the actuator can stop before either end of its travel.
    fn limit_to_travel(&self, speed: f64, position: f64) -> f64 {
        let limits = &self.limits;
        let toward_min = limits.speed_to_stop_within(position - limits.min_position);
        let toward_max = limits.speed_to_stop_within(limits.max_position - position);
        speed.clamp(-toward_min, toward_max)
    }
}
