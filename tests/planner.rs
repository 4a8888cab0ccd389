//! The traffic planner alone, in simulated time.
//!
//! A map is drawn as rows of cells that are 1 m apart: `.` is a node and `T` is a wall. A cell is
//! written `(x, y)`, and `y` counts the rows from the top.

use std::sync::Arc;

use retrace_domain::{
    RobotId,
    map::{Place, Spot},
    traffic::{Intent, PlanStatus, Planner},
};

use crate::harness::*;

/// Robots that stand on the cells of a grid, and are known by their number.
struct Floor {
    planner: Planner,
    starts: Vec<Cell>,
}

fn robot_id(robot: usize) -> RobotId {
    format!("r{robot}").parse().unwrap()
}

fn spot((x, y): Cell) -> Spot {
    Spot::new(x.into(), y.into())
}

impl Floor {
    /// Robot 0 stands on the first of `starts`, robot 1 on the second, and so on.
    fn new(rows: &[&str], starts: &[Cell]) -> Self {
        Self::with_path_fields(rows, starts, |_| json!({}))
    }

    /// `fields` gives the settings of a path, from the cells at its ends.
    fn with_path_fields(
        rows: &[&str],
        starts: &[Cell],
        fields: impl Fn([Cell; 2]) -> Value,
    ) -> Self {
        let map = with_paths(&grid(rows, 1.0), fields);
        let mut floor = Self {
            planner: Planner::new(Arc::new(graph_of(&map))),
            starts: starts.to_vec(),
        };
        for (robot, cell) in starts.iter().enumerate() {
            floor.place(robot, spot(*cell));
        }
        floor
    }

    fn place(&mut self, robot: usize, spot: Spot) {
        self.planner.place(&robot_id(robot), spot);
    }

    /// Gives a robot a cell to drive to, and runs a tick.
    fn send(&mut self, robot: usize, goal: Cell) {
        self.send_to_place(robot, Place::Near(spot(goal)));
    }

    fn send_to_place(&mut self, robot: usize, goal: Place) {
        let intent = Intent {
            braking_meters: 0.0,
            goal: Some(goal),
            ..Intent::default()
        };
        self.planner.set_intent(&robot_id(robot), intent);
        self.tick(0.0);
    }

    fn tick(&mut self, now_seconds: f64) {
        self.planner.plan(now_seconds, &|| false);
        self.planner.grant();
    }

    fn plan_status(&self, robot: usize) -> PlanStatus {
        self.planner.plan_status(&robot_id(robot)).unwrap()
    }

    /// Where the space that a robot holds ends.
    fn reserved_to(&self, robot: usize) -> Cell {
        self.cell_after(robot, self.plan_status(robot).reserved)
    }

    /// Where a robot's plan ends.
    fn planned_to(&self, robot: usize) -> Cell {
        self.cell_after(robot, self.plan_status(robot).planned)
    }

    fn cell_after(&self, robot: usize, steps: usize) -> Cell {
        let segments = self.planner.segments(&robot_id(robot));
        match segments[..steps].last() {
            Some(segment) => (segment.end().x as i32, segment.end().y as i32),
            None => self.starts[robot],
        }
    }
}

#[test]
fn a_robot_that_appears_on_a_grant_cuts_it_back() {
    struct Case {
        appears_at: Cell,
        permitted_steps: usize,
    }
    #[rustfmt::skip]
    let cases = [
        Case { appears_at: (3, 0), permitted_steps: 2 },
        Case { appears_at: (2, 0), permitted_steps: 1 },
        Case { appears_at: (1, 0), permitted_steps: 0 },
        // This one is in the next lane, and so in nobody's way.
        Case { appears_at: (2, 1), permitted_steps: 3 },
    ];

    for case in cases {
        let mut floor = Floor::new(&["......", "......"], &[(0, 0)]);
        floor.send(0, (5, 0));
        assert_eq!(floor.plan_status(0).permitted, 3);

        floor.place(1, spot(case.appears_at));
        floor.tick(0.1);

        assert_eq!(
            floor.plan_status(0).permitted,
            case.permitted_steps,
            "with a robot at {:?}",
            case.appears_at
        );
    }
}

#[test]
fn planning_that_runs_out_of_time_goes_on_in_the_next_ticks() {
    const ROBOTS: usize = 40;
    const LAST_COLUMN: i32 = 99;
    let lane = ".".repeat(LAST_COLUMN as usize + 1);
    let starts: Vec<Cell> = (0..ROBOTS as i32).map(|row| (0, row)).collect();
    let mut floor = Floor::new(&[lane.as_str(); ROBOTS], &starts);
    for (robot, &(_, row)) in starts.iter().enumerate() {
        let intent = Intent {
            goal: Some(Place::Near(spot((LAST_COLUMN, row)))),
            ..Intent::default()
        };
        floor.planner.set_intent(&robot_id(robot), intent);
    }
    let count_planned = |floor: &Floor| {
        let has_plan = |&robot: &usize| floor.plan_status(robot).plan_reaches_goal;
        (0..ROBOTS).filter(has_plan).count()
    };

    floor.planner.plan(0.0, &|| true);
    let planned_at_first = count_planned(&floor);
    assert!(
        (1..ROBOTS / 2).contains(&planned_at_first),
        "{planned_at_first}"
    );

    for _ in planned_at_first..ROBOTS {
        floor.planner.plan(0.0, &|| true);
    }
    assert_eq!(count_planned(&floor), ROBOTS);
}

#[test]
fn an_idle_robot_beside_a_node_makes_way_for_a_last_stretch_from_that_node() {
    let mut floor = Floor::new(&["......"], &[(0, 0)]);
    floor.place(1, Spot::new(2.6, 0.0));

    floor.send_to_place(0, Place::Exactly(Spot::new(3.2, 0.3)));

    assert!(floor.plan_status(1).planned > 0);
}

#[test]
fn a_robot_that_hems_in_one_that_must_make_way_goes_first() {
    let mut floor = Floor::new(&["......"; 4], &[(5, 3)]);
    floor.place(1, Spot::new(2.3, 1.3));
    floor.place(2, Spot::new(1.3, 1.3));

    floor.send(0, (3, 1));

    assert!(floor.plan_status(2).planned > 0);
}

#[test]
fn a_grant_ends_the_following_distance_short_of_the_robot_ahead() {
    struct Case {
        following_meters: f64,
        reserved_to: Cell,
    }
    #[rustfmt::skip]
    let cases = [
        Case { following_meters: 0.0, reserved_to: (3, 0) },
        Case { following_meters: 1.0, reserved_to: (3, 0) },
        Case { following_meters: 1.5, reserved_to: (2, 0) },
        Case { following_meters: 3.0, reserved_to: (1, 0) },
        Case { following_meters: 4.0, reserved_to: (0, 0) },
    ];

    for case in cases {
        let meters = case.following_meters;
        let lane = |_| json!({"minFollowingDistanceMeters": meters});
        let mut floor = Floor::with_path_fields(&["............"], &[(4, 0), (0, 0)], lane);

        floor.send(0, (11, 0));
        floor.send(1, (6, 0));

        assert_eq!(floor.reserved_to(1), case.reserved_to, "{meters} m");
        assert_eq!(floor.planned_to(1), (6, 0), "{meters} m");
    }
}

#[test]
fn a_silent_robot_keeps_its_space_and_the_others_go_round_it() {
    const SILENT: usize = 0;
    const FOLLOWER: usize = 1;
    #[rustfmt::skip]
    let ring = [
        "......",
        ".TTTT.",
        "......",
    ];

    // Both plan along the top row, one behind the other.
    let mut floor = Floor::new(&ring, &[(1, 0), (0, 0)]);
    floor.send(SILENT, (5, 1));
    floor.send(FOLLOWER, (5, 0));
    assert_eq!(floor.reserved_to(SILENT), (4, 0));
    assert_eq!(floor.planned_to(SILENT), (5, 1));
    assert_eq!(floor.reserved_to(FOLLOWER), (0, 0));
    assert_eq!(floor.planned_to(FOLLOWER), (5, 0));

    // One tick finds that the plan behind it can no longer be kept, and the next makes another.
    floor.tick(11.0);
    floor.tick(11.1);

    assert_eq!(floor.reserved_to(SILENT), (4, 0));
    assert_eq!(floor.planned_to(SILENT), (4, 0));
    assert_eq!(floor.reserved_to(FOLLOWER), (1, 2));
    assert_eq!(floor.planned_to(FOLLOWER), (5, 0));
}

#[test]
fn a_robot_is_followed_round_a_bend_but_not_into_a_siding() {
    struct Case {
        top_row: &'static str,
        reserved_to: Cell,
    }
    let bend = Case {
        top_row: "...TTT",
        reserved_to: (0, 0),
    };
    let siding = Case {
        top_row: "......",
        reserved_to: (2, 0),
    };

    for case in [bend, siding] {
        let top_row = case.top_row;
        let rows = [top_row, "TT.TTT", "TT.TTT", "TT.TTT", "TT.TTT"];
        let lane = |_| json!({"minFollowingDistanceMeters": 3});
        let mut floor = Floor::with_path_fields(&rows, &[(2, 1), (0, 0)], lane);

        floor.send(0, (2, 4));
        floor.send(1, (2, 0));

        assert_eq!(floor.reserved_to(1), case.reserved_to, "{top_row}");
        assert_eq!(floor.planned_to(1), (2, 0), "{top_row}");
    }
}

/// A lane with two places to get out of the way: a siding, and a bay that is two cells deep.
#[rustfmt::skip]
const LANE_WITH_SIDING_AND_BAY: [&str; 3] = [
    ".........",
    "TT.TTT.TT",
    "TTTTTT.TT",
];
const SIDING: Cell = (2, 1);
const MOUTH_OF_BAY: Cell = (6, 0);
const BAY: Cell = (6, 1);
const BACK_OF_BAY: Cell = (6, 2);

#[test]
fn an_idle_robot_makes_way_onto_a_rest_path_if_that_has_room() {
    #[derive(Debug)]
    struct Case {
        capacity: Option<u32>,
        /// Where a third robot already rests.
        resting: Option<Cell>,
        makes_way_to: Cell,
    }
    #[rustfmt::skip]
    let cases = [
        Case { capacity: None, resting: None, makes_way_to: BAY },
        Case { capacity: Some(0), resting: None, makes_way_to: SIDING },
        Case { capacity: Some(1), resting: None, makes_way_to: BAY },
        Case { capacity: Some(1), resting: Some(BACK_OF_BAY), makes_way_to: SIDING },
        Case { capacity: Some(2), resting: Some(BACK_OF_BAY), makes_way_to: BAY },
    ];

    for case in cases {
        let mut starts = vec![(0, 0), (3, 0)];
        if let Some(cell) = case.resting {
            starts.push(cell);
        }
        let paths = |ends: [Cell; 2]| {
            let is_rest_path = ends.contains(&BAY);
            json!({"isRestPath": is_rest_path, "restCapacity": case.capacity})
        };
        let mut floor = Floor::with_path_fields(&LANE_WITH_SIDING_AND_BAY, &starts, paths);

        floor.send(0, (8, 0));

        assert_eq!(floor.planned_to(0), (8, 0), "{case:?}");
        assert_eq!(floor.planned_to(1), case.makes_way_to, "{case:?}");
    }
}

#[test]
fn any_one_full_rest_path_closes_a_place_to_rest() {
    // Of the rest paths on either side of the bay, those toward this cell have no room.
    for full_toward in [MOUTH_OF_BAY, BACK_OF_BAY] {
        let paths = |ends: [Cell; 2]| {
            let capacity = if ends.contains(&full_toward) { 0 } else { 2 };
            json!({"isRestPath": ends.contains(&BAY), "restCapacity": capacity})
        };
        let starts = [(0, 0), (3, 0), BACK_OF_BAY];
        let mut floor = Floor::with_path_fields(&LANE_WITH_SIDING_AND_BAY, &starts, paths);

        floor.send(0, (8, 0));

        assert_eq!(floor.planned_to(1), SIDING, "{full_toward:?}");
    }
}
