//! The controllers, the adapters and the runtimes together, in the fleet simulator.
//!
//! A run is determined by its seed. The simulator checks the safety rules as it goes, and reports
//! each breach and each task that never ended.

use retrace_simulator::{Matching, Rule, Scenario, Site, Workload, run};

use crate::harness::*;

const HALL: [&str; 8] = [".........."; 8];

/// An open floor of 10 by 8 nodes.
fn hall() -> Site {
    simulated_site(&grid(&HALL, 1.0))
}

/// The demo plant of openTCS.
fn plant() -> Site {
    simulated_site(&public_map("opentcs/Demo-01.xml"))
}

fn kiva() -> Site {
    simulated_site(&public_grid("grid/kiva-21x35.map"))
}

fn warehouse() -> Site {
    simulated_site(&public_grid("grid/warehouse-10-20-10-2-1.map"))
}

/// Runs with all faults on, one for each of the first few seeds.
struct FaultyRuns {
    robots: usize,
    seconds: f64,
    seeds: u64,
}

fn assert_no_rule_breaks(site: &Site, runs: FaultyRuns) {
    for seed in 0..runs.seeds {
        let outcome = run(site, Scenario::with_faults(seed, runs.robots, runs.seconds));

        let case = format!("{} robots, seed {seed}", runs.robots);
        let breaches = &outcome.breaches;
        assert!(breaches.is_empty(), "{case}: {breaches:#?}");
        assert!(outcome.open.is_empty(), "{case}: {:#?}", outcome.open);
        assert_eq!(outcome.figures.loads_left, 0, "{case}");
        assert_eq!(outcome.figures.picks_while_loaded, 0, "{case}");
        let ended_tasks = outcome.completed + outcome.failed + outcome.canceled;
        assert!(ended_tasks > 0);
    }
}

/// A minute with all faults on, whose seed is known to make some of them coincide.
struct Coincidence<'a> {
    site: &'a Site,
    robots: usize,
    seed: u64,
}

fn assert_ends_cleanly(case: Coincidence<'_>) {
    let scenario = Scenario::with_faults(case.seed, case.robots, 60.0);
    let outcome = run(case.site, scenario);
    assert!(
        outcome.breaches.is_empty() && outcome.open.is_empty(),
        "seed {}: {outcome:#?}",
        case.seed
    );
}

/// Three rows of shelves, with aisles that are one robot wide.
fn store() -> Site {
    let aisle = "...............";
    let shelves = "..TTT.TTT.TTT..";
    let rows = [
        aisle, aisle, shelves, aisle, shelves, aisle, shelves, aisle, aisle,
    ];
    simulated_site(&grid(&rows, 1.0))
}

#[test]
fn with_all_faults_no_rule_breaks_in_a_crowd() {
    let runs = FaultyRuns {
        robots: 16,
        seconds: 60.0,
        seeds: 2,
    };
    assert_no_rule_breaks(&store(), runs);
}

#[test]
fn a_crowd_does_over_half_the_work_of_robots_that_pass_through_each_other() {
    let crowd = Scenario::undisturbed(0, 18, 150.0);
    let ghosts = Scenario {
        robots_are_ghosts: true,
        ..crowd
    };

    let outcome = run(&store(), crowd);
    let unobstructed = run(&store(), ghosts);

    assert!(
        outcome.breaches.is_empty() && outcome.alerts.is_empty(),
        "{outcome:#?}"
    );
    let share = outcome.completed as f64 / unobstructed.completed as f64;
    assert!(share > 0.5, "{share}");
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn with_all_faults_no_rule_breaks_on_the_public_maps() {
    let in_plant = FaultyRuns {
        robots: 4,
        seconds: 120.0,
        seeds: 3,
    };
    assert_no_rule_breaks(&plant(), in_plant);

    let in_kiva = FaultyRuns {
        robots: 12,
        seconds: 60.0,
        seeds: 2,
    };
    assert_no_rule_breaks(&kiva(), in_kiva);

    let in_warehouse = FaultyRuns {
        robots: 12,
        seconds: 60.0,
        seeds: 1,
    };
    assert_no_rule_breaks(&warehouse(), in_warehouse);
}

/// In these, a route is lost or taken for another task's, a robot says twice in a row that it is
/// done, and one is pushed off its path beside a node that another then takes.
#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn rare_coincidences_break_no_rule() {
    let plant = plant();
    let hall = hall();

    for seed in [77, 481, 716] {
        assert_ends_cleanly(Coincidence {
            site: &plant,
            robots: 4,
            seed,
        });
    }
    for seed in [29, 58, 236] {
        assert_ends_cleanly(Coincidence {
            site: &hall,
            robots: 6,
            seed,
        });
    }
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn a_robot_that_has_missed_its_new_route_is_stopped_on_the_old_one() {
    assert_ends_cleanly(Coincidence {
        site: &kiva(),
        robots: 12,
        seed: 5,
    });
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn rare_coincidences_leave_no_task_open() {
    // A robot's route has no segments, and its goal lies off the node.
    assert_ends_cleanly(Coincidence {
        site: &kiva(),
        robots: 12,
        seed: 941,
    });

    // A resumption is lost while the last that was heard of the robot is that it moves.
    assert_ends_cleanly(Coincidence {
        site: &warehouse(),
        robots: 8,
        seed: 356,
    });
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn a_long_queue_behind_a_working_robot_raises_no_alert() {
    let outcome = run(&plant(), Scenario::undisturbed(0, 4, 300.0));

    assert!(outcome.alerts.is_empty(), "{outcome:#?}");
}

#[test]
fn with_all_faults_no_rule_breaks_in_a_small_hall() {
    let runs = FaultyRuns {
        robots: 6,
        seconds: 60.0,
        seeds: 4,
    };
    assert_no_rule_breaks(&hall(), runs);
}

#[test]
fn following_distances_and_rest_paths_lock_nobody_up() {
    const FIRST_ROW_OF_BAYS: i32 = 3;
    let aisles_with_bays = [
        "............",
        ".TT.TTTT.TT.",
        "............",
        "T.TT.TT.TT.T",
        "T.TT.TT.TT.T",
    ];
    let lane = json!({"minFollowingDistanceMeters": 2.5});
    let bay = json!({"isRestPath": true, "restCapacity": 1});
    let runs_with = |robots| FaultyRuns {
        robots,
        seconds: 60.0,
        seeds: 2,
    };

    let aisles = with_paths(&grid(&aisles_with_bays, 1.0), |ends| {
        let is_in_bay = ends.iter().any(|&(_, y)| y >= FIRST_ROW_OF_BAYS);
        if is_in_bay { bay.clone() } else { lane.clone() }
    });
    assert_no_rule_breaks(&simulated_site(&aisles), runs_with(5));

    let hall_of_lanes = with_paths(&grid(&HALL, 1.0), |_| lane.clone());
    assert_no_rule_breaks(&simulated_site(&hall_of_lanes), runs_with(8));
}

#[test]
fn the_same_seed_gives_the_same_run() {
    let site = hall();
    let digest_of = |seed| run(&site, Scenario::with_faults(seed, 4, 30.0)).digest;

    let first = digest_of(1);
    let same_seed = digest_of(1);
    let other_seed = digest_of(2);

    assert_eq!(first, same_seed);
    assert_ne!(first, other_seed);
}

#[test]
fn a_healthy_shift_fails_no_task_and_raises_no_alert() {
    let outcome = run(&hall(), Scenario::undisturbed(0, 6, 180.0));

    assert!(outcome.breaches.is_empty(), "{:#?}", outcome.breaches);
    assert_eq!(outcome.failed, 0);
    assert!(outcome.alerts.is_empty(), "{outcome:#?}");
    assert!(outcome.completed >= 12, "{outcome:?}");
}

/// Whether the checker reports a breach of a rule, in a run without the code that upholds it.
fn is_breached_without_its_guard(site: &Site, rule: Rule, seed: u64) -> bool {
    let scenario = Scenario {
        unguarded: Some(rule),
        ..Scenario::with_faults(seed, 4, 120.0)
    };
    let outcome = run(site, scenario);
    outcome.breaches.iter().any(|breach| breach.rule == rule)
}

/// Few seeds bring about the case that a guard is for, so the search begins at one that does.
fn likely_seed(rule: Rule) -> u64 {
    match rule {
        Rule::OneFloor => 1,
        Rule::OnlyFitRobots => 4,
        Rule::EvidenceBeatsReport => 3,
        Rule::StopWins => 10,
        Rule::SpaceIsKept | Rule::NoSilentWait | Rule::MissionKnowsItsMap => 0,
    }
}

#[test]
fn the_checker_catches_each_rule_whose_guard_is_removed() {
    let site = hall();

    for rule in Rule::ALL {
        let mut seeds = (likely_seed(rule)..).take(40);
        let is_caught = seeds.any(|seed| is_breached_without_its_guard(&site, rule, seed));
        assert!(is_caught, "{rule:?}");
    }
}

#[test]
fn a_fleet_that_has_to_charge_works_a_shift_unattended() {
    let site = simulated_plant(&grid(&HALL, 1.0), 10);
    let scenario = Scenario {
        workload: Workload::Shift {
            drain_pct_per_meter: 0.5,
        },
        ..Scenario::undisturbed(0, 5, 600.0)
    };

    let outcome = run(&site, scenario);

    let figures = &outcome.figures;
    assert!(
        outcome.breaches.is_empty() && outcome.alerts.is_empty(),
        "{outcome:#?}"
    );
    assert!(
        (10.0..30.0).contains(&figures.lowest_battery_pct),
        "{outcome:#?}"
    );
    assert!(
        figures.longest_idle_on_station_seconds < 15.0,
        "{outcome:#?}"
    );
    assert!(outcome.completed > 50, "{outcome:#?}");
}

#[test]
fn joint_matching_drives_less_empty_than_the_nearest_robot() {
    let site = simulated_plant(&grid(&HALL, 1.0), 15);
    let [joint, nearest] = [Matching::Joint, Matching::NearestRobot].map(|matching| {
        run(
            &site,
            Scenario {
                workload: Workload::Bursts,
                matching,
                ..Scenario::undisturbed(0, 4, 300.0)
            },
        )
    });

    assert_eq!(joint.completed, nearest.completed);
    assert!(
        joint.figures.empty_meters < nearest.figures.empty_meters,
        "{joint:#?} {nearest:#?}"
    );
}

#[test]
#[ignore = "needs the public maps in RETRACE_TEST_DATA"]
fn a_change_of_leader_does_not_lengthen_the_wait_for_a_robot_that_is_about_to_finish() {
    let scenario = Scenario {
        has_vehicles: true,
        ..Scenario::with_faults(97, 8, 60.0)
    };

    let outcome = run(&kiva(), scenario);

    assert!(outcome.breaches.is_empty(), "{outcome:#?}");
}

#[test]
fn with_all_faults_no_rule_breaks_where_half_the_grants_are_permanent() {
    let site = hall();
    // In seed 33, a vehicle picks for a task that has just ended.
    for seed in [0, 1, 2, 3, 33] {
        let scenario = Scenario {
            has_vehicles: true,
            ..Scenario::with_faults(seed, 6, 60.0)
        };

        let outcome = run(&site, scenario);

        let is_clean = outcome.breaches.is_empty() && outcome.open.is_empty();
        let wrong_picks = outcome.repeated_picks + outcome.figures.picks_while_loaded;
        let has_lost_no_load = outcome.figures.loads_left == 0 && wrong_picks == 0;
        assert!(is_clean && has_lost_no_load, "seed {seed}: {outcome:#?}");
    }
}

#[test]
fn on_a_free_lane_a_vehicle_never_brakes_for_its_base() {
    for meters_between_nodes in [1.0, 12.0] {
        let site = simulated_site(&grid(&["........"], meters_between_nodes));
        let scenario = Scenario {
            has_vehicles: true,
            ..Scenario::undisturbed(0, 1, 240.0)
        };

        let vehicle = run(&site, scenario);

        assert!(vehicle.completed > 0 && vehicle.failed == 0, "{vehicle:#?}");
        assert_eq!(vehicle.figures.slowdowns_on_the_way, 0, "{vehicle:#?}");
        assert!(vehicle.alerts.is_empty());
    }
}
