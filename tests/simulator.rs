//! The controllers, the adapters and the runtimes together, in the fleet simulator.

use retrace_simulator::{Rule, Scenario, Site, run};

use crate::harness::*;

const HALL: [&str; 8] = [".........."; 8];

fn hall() -> Site {
    simulated_site(&grid(&HALL, 1.0))
}

fn assert_no_rule_breaks(site: &Site, robots: usize, seconds: f64, seeds: u64) {
    for seed in 0..seeds {
        let outcome = run(site, Scenario::with_faults(seed, robots, seconds));
        assert!(
            outcome.breaches.is_empty(),
            "{robots} robots, seed {seed}: {:#?}",
            outcome.breaches
        );
        assert!(
            outcome.open.is_empty(),
            "{robots} robots, seed {seed}: {:#?}",
            outcome.open
        );
        assert!(outcome.completed + outcome.failed + outcome.canceled > 0);
    }
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn with_all_faults_no_rule_breaks_on_the_public_maps() {
    assert_no_rule_breaks(
        &simulated_site(&public_map("opentcs/Demo-01.xml")),
        4,
        120.0,
        3,
    );
    assert_no_rule_breaks(
        &simulated_site(&public_grid("grid/kiva-21x35.map")),
        12,
        60.0,
        2,
    );
    assert_no_rule_breaks(
        &simulated_site(&public_grid("grid/warehouse-10-20-10-2-1.map")),
        12,
        60.0,
        1,
    );
}

/// In these, a route is lost or taken for another task's, a robot says twice in a row that it is done, and one is
/// pushed off its path beside a node that another then takes.
#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn rare_coincidences_break_no_rule() {
    let plant = simulated_site(&public_map("opentcs/Demo-01.xml"));
    let hall = hall();
    for (site, robots, seed) in [
        (&plant, 4, 77),
        (&plant, 4, 481),
        (&plant, 4, 716),
        (&hall, 6, 29),
        (&hall, 6, 58),
        (&hall, 6, 236),
    ] {
        let outcome = run(site, Scenario::with_faults(seed, robots, 60.0));
        assert!(
            outcome.breaches.is_empty() && outcome.open.is_empty(),
            "seed {seed}: {outcome:#?}"
        );
    }
}

/// In the first, a robot's route has no segments and its goal lies off the node. In the second, a resumption is lost
/// while the last that was heard of the robot is that it moves.
#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn rare_coincidences_leave_no_task_open() {
    for (map, robots, seed) in [
        ("grid/kiva-21x35.map", 12, 941),
        ("grid/warehouse-10-20-10-2-1.map", 8, 356),
    ] {
        let outcome = run(
            &simulated_site(&public_grid(map)),
            Scenario::with_faults(seed, robots, 60.0),
        );
        assert!(
            outcome.breaches.is_empty() && outcome.open.is_empty(),
            "seed {seed}: {outcome:#?}"
        );
    }
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn a_long_queue_behind_a_working_robot_raises_no_alert() {
    let plant = simulated_site(&public_map("opentcs/Demo-01.xml"));
    assert_eq!(run(&plant, Scenario::undisturbed(0, 4, 300.0)).alerts, 0);
}

#[test]
fn with_all_faults_no_rule_breaks_in_a_small_hall() {
    assert_no_rule_breaks(&hall(), 6, 60.0, 4);
}

#[test]
fn following_distances_and_rest_paths_lock_nobody_up() {
    let aisles = [
        "............",
        ".TT.TTTT.TT.",
        "............",
        "T.TT.TT.TT.T",
        "T.TT.TT.TT.T",
    ];
    for (rows, robots, has_bays) in [(&aisles[..], 5, true), (&HALL, 8, false)] {
        let paths = |[(_, from_row), (_, to_row)]: [Cell; 2]| match from_row.max(to_row) {
            3.. if has_bays => json!({"isRestPath": true, "restCapacity": 1}),
            _ => json!({"minFollowingDistanceMeters": 2.5}),
        };
        assert_no_rule_breaks(
            &simulated_site(&with_paths(&grid(rows, 1.0), paths)),
            robots,
            60.0,
            2,
        );
    }
}

#[test]
fn the_same_seed_gives_the_same_run() {
    let site = hall();
    let [first, again, other] =
        [1, 1, 2].map(|seed| run(&site, Scenario::with_faults(seed, 4, 30.0)).digest);
    assert_eq!(first, again);
    assert_ne!(first, other);
}

#[test]
fn a_healthy_shift_fails_no_task_and_raises_no_alert() {
    let outcome = run(&hall(), Scenario::undisturbed(0, 6, 180.0));
    assert!(outcome.breaches.is_empty(), "{:#?}", outcome.breaches);
    assert_eq!((outcome.failed, outcome.alerts), (0, 0));
    assert!(outcome.completed >= 12, "{outcome:?}");
}

#[test]
fn the_checker_catches_each_rule_whose_guard_is_removed() {
    let site = hall();
    for rule in Rule::ALL {
        let is_caught = (0..40).any(|seed| {
            let unguarded = Scenario {
                unguarded: Some(rule),
                ..Scenario::with_faults(seed, 4, 120.0)
            };
            run(&site, unguarded)
                .breaches
                .iter()
                .any(|breach| breach.rule == rule)
        });
        assert!(is_caught, "{rule:?}");
    }
}
