//! Buildings in the fleet simulator, whose checker sees where robots and lifts truly are.

use retrace_simulator::{Outcome, Rule, Scenario, Workload, run};

use crate::harness::*;

fn assert_is_clean(outcome: &Outcome) {
    assert!(
        outcome.breaches.is_empty() && outcome.open.is_empty(),
        "{outcome:#?}"
    );
}

fn has_breach(outcome: &Outcome, words: &str) -> bool {
    outcome
        .breaches
        .iter()
        .any(|breach| breach.detail.contains(words))
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn every_transport_in_the_hotel_is_done_while_devices_fail_and_leaders_restart() {
    let outcome = run(&simulated_hotel(), hotel_scenario(0, 15));

    assert_is_clean(&outcome);
    assert_eq!(outcome.completed, 15);
    assert!(outcome.rides >= 10, "{outcome:#?}");
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn with_all_faults_no_rule_breaks_in_the_hotel() {
    let scenario = Scenario {
        has_vehicles: true,
        workload: Workload::Transports { count: 8 },
        ..Scenario::with_faults(0, 4, 600.0)
    };

    assert_is_clean(&run(&simulated_hotel(), scenario));
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn the_checker_sees_a_robot_in_a_door_or_a_lift_that_nobody_has_opened() {
    let scenario = Scenario {
        unguarded: Some(Rule::OneFloor),
        seconds: 60.0,
        ..hotel_scenario(0, 4)
    };

    assert!(has_breach(
        &run(&simulated_hotel(), scenario),
        "is not open"
    ));
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn a_forklift_shares_the_plant_with_small_robots() {
    let plant = plant_with_narrow_paths();
    let with_forklift = |scenario| Scenario {
        large_footprint: Some(FORKLIFT),
        ..scenario
    };

    let healthy = run(&plant, with_forklift(Scenario::undisturbed(0, 4, 400.0)));
    let faulty = run(&plant, with_forklift(Scenario::with_faults(0, 4, 120.0)));

    assert!(
        healthy.breaches.is_empty() && healthy.completed > 0,
        "{healthy:#?}"
    );
    assert_is_clean(&faulty);
}

#[test]
fn the_checker_sees_a_forklift_overlap_others_only_if_its_size_is_kept_secret() {
    let hall = simulated_site(&grid(&[".........."; 8], 1.0));
    let known = Scenario {
        large_footprint: Some(FORKLIFT),
        ..Scenario::undisturbed(0, 5, 120.0)
    };
    let secret = Scenario {
        unguarded: Some(Rule::SpaceIsKept),
        ..known
    };

    let outcome = run(&hall, known);

    assert!(
        outcome.breaches.is_empty() && outcome.completed > 5,
        "{outcome:#?}"
    );
    assert!(has_breach(&run(&hall, secret), "overlaps"));
}

/// Two rooms, and two aisles between them. The upper one is a zone with these rules.
fn rooms_with_a_zone(mut zone: Value) -> retrace_simulator::Site {
    let rows = [".........", "..TTTTT..", "..TTTTT..", "........."];
    let corners = [(1.5, -0.5), (6.5, -0.5), (6.5, 0.5), (1.5, 0.5)];
    zone["name"] = json!("Aisle");
    zone["polygon"] = json!(corners.map(|(x, y)| json!({"x": x, "y": y})));

    let mut file: Value = grid(&rows, 1.0).parse().unwrap();
    file["retrace"] = json!({"zones": [zone]});
    simulated_site(&file.to_string())
}

#[test]
fn no_kind_of_zone_locks_robots_up() {
    for rules in [
        json!({"capacity": 1}),
        json!({"capacity": 2, "speedLimit": 0.5}),
        json!({"singleDirection": true}),
        json!({"noStopping": true}),
    ] {
        let outcome = run(&rooms_with_a_zone(rules), Scenario::with_faults(0, 4, 90.0));

        assert_is_clean(&outcome);
        assert!(outcome.completed > 0);
    }
}
