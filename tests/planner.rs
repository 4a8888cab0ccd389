//! The traffic planner alone, in simulated time.

use std::sync::Arc;

use retrace_domain::{
    RobotId,
    map::{Place, Spot},
    traffic::{Intent, Planner},
};

use crate::harness::*;

/// Robots that stand on the cells of a grid, and are known by their number.
struct Given {
    planner: Planner,
    starts: Vec<Cell>,
}

fn robot(number: usize) -> RobotId {
    format!("r{number}").parse().unwrap()
}

fn spot((x, y): Cell) -> Spot {
    Spot {
        x: x.into(),
        y: y.into(),
    }
}

impl Given {
    fn new(rows: &[&str], paths: impl Fn([Cell; 2]) -> Value, starts: &[Cell]) -> Self {
        let graph = Arc::new(graph_of(&with_paths(&grid(rows, 1.0), paths)));
        let mut planner = Planner::new(graph);
        for (number, cell) in starts.iter().enumerate() {
            planner.place(&robot(number), spot(*cell));
        }
        Self {
            planner,
            starts: starts.to_vec(),
        }
    }

    fn send(&mut self, number: usize, goal: Cell) {
        let intent = Intent {
            goal: Some(Place::Near(spot(goal))),
            ..Intent::default()
        };
        self.planner.direct(&robot(number), intent);
        self.tick(0.0);
    }

    fn tick(&mut self, now: f64) {
        self.planner.plan(now);
        self.planner.grant();
    }

    /// Where the space that it holds ends, and where its plan does.
    fn ends(&self, number: usize) -> [Cell; 2] {
        let standing = self.planner.standing(&robot(number)).unwrap();
        let segments = self.planner.segments(&robot(number));
        [standing.reserved, standing.planned].map(|count| match segments[..count].last() {
            Some(segment) => (segment.end().x as i32, segment.end().y as i32),
            None => self.starts[number],
        })
    }

    fn permitted(&self, number: usize) -> usize {
        self.planner.standing(&robot(number)).unwrap().permitted
    }
}

#[test]
fn a_robot_that_appears_on_a_grant_cuts_it_back() {
    for (intruder, permitted) in [((3, 0), 2), ((2, 0), 1), ((1, 0), 0), ((2, 1), 3)] {
        let mut given = Given::new(&["......", "......"], |_| json!({}), &[(0, 0)]);
        given.send(0, (5, 0));
        assert_eq!(given.permitted(0), 3);
        given.planner.place(&robot(1), spot(intruder));
        given.tick(0.1);
        assert_eq!(
            given.permitted(0),
            permitted,
            "with a robot at {intruder:?}"
        );
    }
}

#[test]
fn an_idle_robot_beside_a_node_makes_way_for_a_last_stretch_from_that_node() {
    let mut given = Given::new(&["......"], |_| json!({}), &[(0, 0)]);
    given.planner.place(&robot(1), Spot { x: 2.6, y: 0.0 });
    let goal = Some(Place::Exactly(Spot { x: 3.2, y: 0.3 }));

    given.planner.direct(
        &robot(0),
        Intent {
            goal,
            ..Intent::default()
        },
    );
    given.tick(0.0);

    assert!(given.planner.standing(&robot(1)).unwrap().planned > 0);
}

#[test]
fn a_robot_that_hems_in_one_that_must_make_way_goes_first() {
    let mut given = Given::new(&["......"; 4], |_| json!({}), &[(5, 3)]);
    given.planner.place(&robot(1), Spot { x: 2.3, y: 1.3 });
    given.planner.place(&robot(2), Spot { x: 1.3, y: 1.3 });

    given.send(0, (3, 1));

    assert!(given.planner.standing(&robot(2)).unwrap().planned > 0);
}

#[test]
fn a_grant_ends_the_following_distance_short_of_the_robot_ahead() {
    for (meters, granted_to) in [(0.0, 3), (1.0, 3), (1.5, 2), (3.0, 1), (4.0, 0)] {
        let lane = |_| json!({"minFollowingDistanceMeters": meters});
        let mut given = Given::new(&["............"], lane, &[(4, 0), (0, 0)]);
        given.send(0, (11, 0));
        given.send(1, (6, 0));
        assert_eq!(given.ends(1), [(granted_to, 0), (6, 0)], "{meters} m");
    }
}

#[test]
fn a_silent_robot_keeps_its_space_and_the_others_go_round_it() {
    let mut given = Given::new(
        &["......", ".TTTT.", "......"],
        |_| json!({}),
        &[(1, 0), (0, 0)],
    );
    given.send(0, (5, 1));
    given.send(1, (5, 0));
    assert_eq!(
        [given.ends(0), given.ends(1)],
        [[(4, 0), (5, 1)], [(0, 0), (5, 0)]]
    );
    // One tick finds that the plan behind it can no longer be kept, and the next makes another.
    given.tick(11.0);
    given.tick(11.1);
    assert_eq!(
        [given.ends(0), given.ends(1)],
        [[(4, 0); 2], [(1, 2), (5, 0)]]
    );
}

#[test]
fn a_robot_is_followed_round_a_bend_but_not_into_a_siding() {
    for (first_row, granted_to) in [("...TTT", 0), ("......", 2)] {
        let lane = |_| json!({"minFollowingDistanceMeters": 3});
        let mut given = Given::new(
            &[first_row, "TT.TTT", "TT.TTT", "TT.TTT", "TT.TTT"],
            lane,
            &[(2, 1), (0, 0)],
        );
        given.send(0, (2, 4));
        given.send(1, (2, 0));
        assert_eq!(given.ends(1), [(granted_to, 0), (2, 0)], "{first_row}");
    }
}

#[test]
fn an_idle_robot_makes_way_onto_a_rest_path_if_that_has_room() {
    let (siding, bay, back_of_bay) = ((2, 1), (6, 1), (6, 2));
    for (capacity, resting, expected) in [
        (None, None, bay),
        (Some(0), None, siding),
        (Some(1), None, bay),
        (Some(1), Some(back_of_bay), siding),
        (Some(2), Some(back_of_bay), bay),
    ] {
        let paths = |[from, to]: [Cell; 2]| json!({"isRestPath": from == bay || to == bay, "restCapacity": capacity});
        let starts = Vec::from_iter([(0, 0), (3, 0)].into_iter().chain(resting));
        let mut given = Given::new(&[".........", "TT.TTT.TT", "TTTTTT.TT"], paths, &starts);
        given.send(0, (8, 0));
        assert_eq!(
            [given.ends(0)[1], given.ends(1)[1]],
            [(8, 0), expected],
            "{capacity:?} with {resting:?}"
        );
    }
}

#[test]
fn any_one_full_rest_path_closes_a_place_to_rest() {
    let (siding, bay) = ((2, 1), (6, 1));
    for beyond_full in [(6, 0), (6, 2)] {
        let paths = |ends: [Cell; 2]| json!({"isRestPath": ends.contains(&bay), "restCapacity": if ends.contains(&beyond_full) { 0 } else { 2 }});
        let mut given = Given::new(
            &[".........", "TT.TTT.TT", "TTTTTT.TT"],
            paths,
            &[(0, 0), (3, 0), (6, 2)],
        );
        given.send(0, (8, 0));
        assert_eq!(given.ends(1)[1], siding, "{beyond_full:?}");
    }
}
