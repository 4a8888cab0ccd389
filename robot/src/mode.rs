//! The operating mode of a robot.

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Mode {
    #[default]
    Idle,
    /// An idle robot enters this mode when it takes a task, and leaves it when that ends.
    Auto,
    /// The robot refuses a new task, and holds one that it already has.
    Manual,
    Teach,
    /// The robot takes a task, but holds it.
    Paused,
}

impl Mode {
    const ALL: [Self; 5] = [
        Self::Idle,
        Self::Auto,
        Self::Manual,
        Self::Teach,
        Self::Paused,
    ];

    /// Reads a wire name in any case. The error is the reason that the backend is given.
    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|mode| mode.wire_name().eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("there is no mode {name}"))
    }

    pub(crate) fn wire_name(self) -> &'static str {
        match self {
            Self::Idle => "IDLE",
            Self::Auto => "AUTO",
            Self::Manual => "MANUAL",
            Self::Teach => "TEACH",
            Self::Paused => "PAUSED",
        }
    }

    pub(crate) fn holds_tasks(self) -> bool {
        match self {
            Self::Manual | Self::Paused => true,
            Self::Idle | Self::Auto | Self::Teach => false,
        }
    }
}
