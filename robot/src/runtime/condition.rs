//! The part of a robot's state that is published at once when it changes.

use retrace_contracts::mission::CamSide;

use crate::{mode::Mode, motor::PerMotor, safety::Safety};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Condition {
    pub(super) safety: Safety,
    pub(super) mode: Mode,
    pub(super) is_teaching: bool,
    pub(super) on_mock: bool,
    pub(super) cam_side: CamSide,
    /// Which motors turn.
    pub(crate) running: PerMotor<bool>,
}
