//! What both dialects share: geometry, route segments, and the flat steps of a mission.

words! {
    /// `OK` or `ERROR`. `classic` spells them `ACK` and `NAK`.
    AckStatus as "UPPERCASE" {
        #[serde(alias = "ACK", alias = "ACCEPTED")]
        Ok,
        #[serde(alias = "NAK", alias = "REJECTED")]
        Error,
    }
    GripState as "UPPERCASE" { Open, Close }
    CamSide as "UPPERCASE" { Center, Left, Right }
    ActuateMode as "UPPERCASE" { Target, Delta }
    TaskAction as "UPPERCASE" { Pause, Resume, Cancel }
    RuntimeMode as "UPPERCASE" { Live, Sim }
    Direction as "UPPERCASE" { Forward, Reverse }
}

records! {
    #[derive(Copy)]
    Point { x: f64, y: f64 }
    #[derive(Copy)]
    Pose { x: f64, y: f64, #[serde(default)] heading_rad: f64 }

    RouteSegment {
        path_id: String,
        from_node_id: String,
        to_node_id: String,
        direction: Direction,
        length_meters: f64,
        speed_limit_mps?: f64,
        /// In the order of travel.
        points: Vec<Point>,
    }

    Step {
        /// Unique in the run.
        step_id: String,
        /// `moveToPoint`, `hoist`, `telescope`, `rotate`, `grip`, `wait` or `assert` in `v1`.
        /// `NAVIGATE`, `ACTUATE`, `WAIT` or `ASSERT` in `classic`.
        r#type: String,
        payload: StepPayload,
        required_time_seconds?: f64,
        /// The state that the robot must be in after the step, or the task fails there.
        verification?: Verification,
    }
    /// Each type of step uses the fields that apply to it.
    StepPayload {
        x?: f64,
        y?: f64,
        heading_rad?: f64,
        speed_mps?: f64,
        point_id?: String,
        /// For `ACTUATE`: `hoist`, `telescope`, `rotate`, `grip` or `cam`.
        axis?: String,
        target_mm?: f64,
        target_deg?: f64,
        state?: GripState,
        cam_side?: CamSide,
        seconds?: f64,
        expected?: Expected,
        tolerance?: Tolerance,
    }
    Verification { expected: Expected, #[serde(default)] tolerance: Tolerance }
    Expected { pose?: ExpectedPose, hoist_mm?: f64, telescope_mm?: f64, rotate_deg?: f64, grip_mm?: f64 }
    ExpectedPose { x: f64, y: f64, heading_rad?: f64 }
    Tolerance { meters?: f64, rad?: f64, mm?: f64, deg?: f64 }
}
