//! The traffic planner alone, in simulated time.

use std::sync::Arc;

use retrace_domain::{
    RobotId,
    map::{Constraints, Graph, Spot},
    traffic::Traffic,
};

use crate::harness::{
    floor::{Scenario, simulate},
    *,
};

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn with_delays_and_lost_messages_nobody_collides_and_every_task_ends() {
    for (file, robots, seeds) in [
        (public_map("opentcs/Demo-01.xml"), 4, 5),
        (public_grid("grid/kiva-21x35.map"), 50, 3),
        (public_grid("grid/warehouse-10-20-10-2-1.map"), 200, 1),
    ] {
        let graph = Arc::new(graph_of(&file));
        let scenario =
            Scenario { robots, tasks: 200.min(robots * 10), seed: 0, controlled: true, faults: true, seconds: 7200.0 };
        for seed in 0..seeds {
            let outcome = simulate(&graph, Scenario { seed, ..scenario });
            assert_eq!((outcome.collisions, outcome.ended), (0, scenario.tasks), "{robots} robots, seed {seed}");
        }
        assert!(simulate(&graph, Scenario { controlled: false, ..scenario }).collisions > 0, "the checker can fail");
    }
}

#[test]
fn following_distances_and_rest_paths_lock_nobody_up() {
    let aisles = ["............", ".TT.TTTT.TT.", "............", "T.TT.TT.TT.T", "T.TT.TT.TT.T"];
    let hall = [".........."; 8];
    for (rows, robots, has_bays) in [(&aisles[..], 5, true), (&hall, 12, false)] {
        let paths = |[(_, a), (_, b)]: [Cell; 2]| match a.max(b) {
            3.. if has_bays => json!({"isRestPath": true, "restCapacity": 1}),
            _ => json!({"minFollowingDistanceMeters": 2.5}),
        };
        let graph = Arc::new(graph_of(&with_paths(&grid(rows, 1.0), paths)));
        for seed in 0..20 {
            let outcome =
                simulate(&graph, Scenario { robots, tasks: 40, seed, controlled: true, faults: true, seconds: 600.0 });
            assert_eq!((outcome.collisions, outcome.ended), (0, 40), "{robots} robots, seed {seed}");
        }
    }
}

/// Robots that stand on the cells of a grid, and are known by their number.
struct Given {
    graph: Arc<Graph>,
    traffic: Traffic,
}

fn robot(number: usize) -> RobotId {
    format!("r{number}").parse().unwrap()
}

fn spot((x, y): Cell) -> Spot {
    Spot { x: x.into(), y: y.into() }
}

impl Given {
    fn new(rows: &[&str], paths: impl Fn([Cell; 2]) -> Value, starts: &[Cell]) -> Self {
        let graph = Arc::new(graph_of(&with_paths(&grid(rows, 1.0), paths)));
        let mut traffic = Traffic::new(graph.clone());
        starts.iter().enumerate().for_each(|(number, cell)| traffic.place(&robot(number), spot(*cell)));
        Self { graph, traffic }
    }

    fn send(&mut self, number: usize, goal: Cell) {
        self.traffic.direct(&robot(number), self.graph.nearest(spot(goal)), &Constraints::default(), false);
        self.traffic.tick(0.0);
    }

    /// Where its grant ends, and where its plan does.
    fn ends(&self, number: usize) -> [Cell; 2] {
        let orders = self.traffic.orders(&robot(number)).unwrap();
        [orders.granted, orders.planned.len()].map(|count| {
            let node = orders.planned[..count].last().map_or(orders.at, |(_, node)| *node);
            let node = self.graph.map.node(node).unwrap();
            (node.x as i32, node.y as i32)
        })
    }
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
fn a_silent_robot_keeps_its_grant_and_the_others_go_round_it() {
    let mut given = Given::new(&["......", ".TTTT.", "......"], |_| json!({}), &[(1, 0), (0, 0)]);
    given.send(0, (5, 1));
    given.send(1, (5, 0));
    assert_eq!([given.ends(0), given.ends(1)], [[(4, 0), (5, 1)], [(0, 0), (5, 0)]]);
    given.traffic.tick(11.0);
    assert_eq!([given.ends(0), given.ends(1)], [[(4, 0); 2], [(1, 2), (5, 0)]]);
}

#[test]
fn a_robot_is_followed_round_a_bend_but_not_into_a_siding() {
    for (first_row, granted_to) in [("...TTT", 0), ("......", 2)] {
        let lane = |_| json!({"minFollowingDistanceMeters": 3});
        let mut given = Given::new(&[first_row, "TT.TTT", "TT.TTT", "TT.TTT", "TT.TTT"], lane, &[(2, 1), (0, 0)]);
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
        assert_eq!([given.ends(0)[1], given.ends(1)[1]], [(8, 0), expected], "{capacity:?} with {resting:?}");
    }
}

#[test]
fn any_one_full_rest_path_closes_a_place_to_rest() {
    let (siding, bay) = ((2, 1), (6, 1));
    for beyond_full in [(6, 0), (6, 2)] {
        let paths = |ends: [Cell; 2]| json!({"isRestPath": ends.contains(&bay), "restCapacity": if ends.contains(&beyond_full) { 0 } else { 2 }});
        let mut given = Given::new(&[".........", "TT.TTT.TT", "TTTTTT.TT"], paths, &[(0, 0), (3, 0), (6, 2)]);
        given.send(0, (8, 0));
        assert_eq!(given.ends(1)[1], siding, "{beyond_full:?}");
    }
}
