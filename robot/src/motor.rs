//! The five motors of a robot, which are the drive and four actuators, and a value for each of
//! them.

use std::ops::{Index, IndexMut};

use retrace_contracts::v1;

const MM_PER_METER: f64 = 1000.0;

/// Positions are in mm, but in degrees for `Rotate`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Actuator {
    Hoist,
    Telescope,
    Rotate,
    Grip,
}

impl Actuator {
    pub(crate) const ALL: [Self; 4] = [Self::Hoist, Self::Telescope, Self::Rotate, Self::Grip];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Hoist => "hoist",
            Self::Telescope => "telescope",
            Self::Rotate => "rotate",
            Self::Grip => "grip",
        }
    }

    /// Reads a name in any case.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|actuator| actuator.name().eq_ignore_ascii_case(name))
    }

    /// Turns a speed of the settings or of a jog into the unit of positions. The hoist and the
    /// telescope have their speeds in m/s, and their positions in mm.
    pub(crate) fn speed_scale(self) -> f64 {
        match self {
            Self::Hoist | Self::Telescope => MM_PER_METER,
            Self::Rotate | Self::Grip => 1.0,
        }
    }

    pub(crate) fn is_fitted(self, capabilities: &v1::Capabilities) -> bool {
        match self {
            Self::Hoist => capabilities.has_hoist,
            Self::Telescope => capabilities.has_telescope,
            Self::Rotate => capabilities.has_rotate,
            Self::Grip => capabilities.has_grip,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Motor {
    Drive,
    Actuator(Actuator),
}

impl Motor {
    /// In the order of the PLC's registers and of reports.
    pub(crate) const ALL: [Self; 5] = [
        Self::Drive,
        Self::Actuator(Actuator::Hoist),
        Self::Actuator(Actuator::Telescope),
        Self::Actuator(Actuator::Rotate),
        Self::Actuator(Actuator::Grip),
    ];

    /// Its name in the settings and in error messages.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Drive => "move",
            Self::Actuator(actuator) => actuator.name(),
        }
    }
}

/// One value for each actuator.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct PerActuator<T> {
    pub(crate) hoist: T,
    pub(crate) telescope: T,
    pub(crate) rotate: T,
    pub(crate) grip: T,
}

impl<T> PerActuator<T> {
    pub(crate) fn map<U>(&self, convert: impl Fn(&T) -> U) -> PerActuator<U> {
        PerActuator {
            hoist: convert(&self.hoist),
            telescope: convert(&self.telescope),
            rotate: convert(&self.rotate),
            grip: convert(&self.grip),
        }
    }

    pub(crate) fn any(&self, test: impl Fn(&T) -> bool) -> bool {
        test(&self.hoist) || test(&self.telescope) || test(&self.rotate) || test(&self.grip)
    }
}

impl<T> Index<Actuator> for PerActuator<T> {
    type Output = T;

    fn index(&self, actuator: Actuator) -> &T {
        match actuator {
            Actuator::Hoist => &self.hoist,
            Actuator::Telescope => &self.telescope,
            Actuator::Rotate => &self.rotate,
            Actuator::Grip => &self.grip,
        }
    }
}

impl<T> IndexMut<Actuator> for PerActuator<T> {
    fn index_mut(&mut self, actuator: Actuator) -> &mut T {
        match actuator {
            Actuator::Hoist => &mut self.hoist,
            Actuator::Telescope => &mut self.telescope,
            Actuator::Rotate => &mut self.rotate,
            Actuator::Grip => &mut self.grip,
        }
    }
}

/// One value for each motor.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct PerMotor<T> {
    pub(crate) drive: T,
    pub(crate) actuators: PerActuator<T>,
}

impl<T> PerMotor<T> {
    pub(crate) fn map<U>(&self, convert: impl Fn(&T) -> U) -> PerMotor<U> {
        PerMotor {
            drive: convert(&self.drive),
            actuators: self.actuators.map(convert),
        }
    }
}

impl<T> Index<Motor> for PerMotor<T> {
    type Output = T;

    fn index(&self, motor: Motor) -> &T {
        match motor {
            Motor::Drive => &self.drive,
            Motor::Actuator(actuator) => &self.actuators[actuator],
        }
    }
}

impl<T> IndexMut<Motor> for PerMotor<T> {
    fn index_mut(&mut self, motor: Motor) -> &mut T {
        match motor {
            Motor::Drive => &mut self.drive,
            Motor::Actuator(actuator) => &mut self.actuators[actuator],
        }
    }
}
