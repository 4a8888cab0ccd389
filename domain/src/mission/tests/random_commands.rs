//! A property test: whatever is done to a few missions that call each other, what has been
//! published stays as it was, can be flattened, and survives export and import.

use std::{collections::BTreeMap, sync::Arc};

use proptest::{
    collection::vec,
    prelude::{ProptestConfig, Strategy},
    proptest,
    test_runner::RngSeed,
};

use super::*;
use crate::{entity::testing::STAMP, program::Program};

const MISSION_COUNT: u128 = 4;

/// One thing that a user tries on one mission.
#[derive(Debug)]
struct Attempt {
    mission_number: u128,
    /// Decides what is tried.
    roll: u8,
    /// Never empty. The first also serves as a random argument for commands that take no steps.
    steps: Vec<RandomStep>,
}

/// A call if there is a mission with this number, and otherwise a wait.
#[derive(Debug)]
struct RandomStep {
    mission_number: u128,
    version: u32,
}

fn attempts() -> impl Strategy<Value = Vec<Attempt>> {
    let step = (0..2 * MISSION_COUNT, 1..3u32).prop_map(|(mission_number, version)| RandomStep {
        mission_number,
        version,
    });
    let attempt =
        (0..MISSION_COUNT, 0..9u8, vec(step, 1..4)).prop_map(|(mission_number, roll, steps)| {
            Attempt {
                mission_number,
                roll,
                steps,
            }
        });
    vec(attempt, 1..80)
}

impl RandomStep {
    fn to_json(&self) -> Value {
        if self.mission_number < MISSION_COUNT {
            call(self.mission_number, self.version)
        } else {
            wait(self.version)
        }
    }
}

impl Attempt {
    /// Many attempts are refused, which must keep the invariants too.
    fn run(&self, library: &mut Library) {
        let mission = library.missions.get_mut(&id(self.mission_number)).unwrap();
        let first = &self.steps[0];

        let command = match self.roll {
            0 | 1 => {
                let inputs = self.steps.iter().map(RandomStep::to_json).collect();
                Command::SetDraft {
                    id: id(9),
                    parameters: None,
                    steps: valid_steps(inputs),
                }
            }
            2 => Command::OpenDraft {
                id: id(9),
                from: Some(first.version),
            },
            3 => Command::DiscardDraft,
            4 if first.mission_number == 0 => Command::Archive,
            4 => Command::Restore,
            _ => {
                let mission = mission.clone();
                let _ = publish(library, mission);
                return;
            }
        };
        let _ = when(mission, command);
    }
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn random_commands_keep_the_invariants(attempts in attempts()) {
        check_invariants(&attempts);
    }
}

fn check_invariants(attempts: &[Attempt]) {
    let mut library = Library::default();
    for number in 0..MISSION_COUNT {
        library
            .missions
            .insert(id(number), draft(number, vec![wait(1)]));
    }

    let mut steps_when_published: BTreeMap<Pin, Arc<[WrittenStep]>> = BTreeMap::new();
    for attempt in attempts {
        attempt.run(&mut library);

        let mission = &library.missions[&id(attempt.mission_number)];
        assert_version_statuses(mission);
        for version in mission.versions.values() {
            if version.is_released() {
                let pin = Pin {
                    mission_id: mission.mission_id,
                    version: version.version,
                };
                steps_when_published
                    .entry(pin)
                    .or_insert(version.steps.clone());
            }
        }
    }

    for (pin, original_steps) in steps_when_published {
        let (mission, version) = library.released(pin).unwrap();
        assert_eq!(version.steps, original_steps);

        let plan = plan_of(&library, pin);
        let actions: Vec<_> = plan
            .steps
            .iter()
            .map(|flat| WrittenStep::from(flat.step.clone()).body)
            .collect();
        assert_eq!(actions, flatten_naively(&library, &version.steps));

        let file = json!(library.bundle(mission, version)).to_string();
        let other_site = import_at_empty_site(&file);
        assert_eq!(plan_of(&other_site, pin), plan);
    }
}

/// There is one draft at most, and exactly one published version once any has been released.
fn assert_version_statuses(mission: &Mission) {
    let count = |status| {
        let versions = mission.versions.values();
        versions.filter(|version| version.status == status).count()
    };

    assert!(count(VersionStatus::Draft) <= 1);
    match mission.published() {
        Some(_) => assert_eq!(count(VersionStatus::Published), 1),
        None => assert_eq!(count(VersionStatus::Published), 0),
    }
}

fn plan_of(library: &Library, pin: Pin) -> Plan {
    let (mission, version) = library.released(pin).unwrap();
    let program = Program::of_version(library, mission, version, &Arguments::new(), None);
    program.unwrap().robot_steps
}

fn flatten_naively(library: &Library, steps: &[WrittenStep]) -> Vec<StepBody> {
    let mut actions = Vec::new();
    for step in steps {
        match step.pin() {
            Some(pin) => {
                let called = &library.missions[&pin.mission_id].versions[&pin.version];
                actions.extend(flatten_naively(library, &called.steps));
            }
            None => actions.push(step.body.clone()),
        }
    }
    actions
}

fn import_at_empty_site(file: &str) -> Library {
    let mut site = Library::default();
    let bundle: Bundle = serde_json::from_str(file).unwrap();
    let versions = bundle.unpack(&site, STAMP, Faults::default()).unwrap();

    for (mission_id, details, version) in versions {
        if let Some(mission) = site.missions.get_mut(&mission_id) {
            when(mission, Command::Import(version)).unwrap();
        } else {
            let imported = Event::MissionImported {
                mission_id,
                details,
                version,
            };
            site.missions.insert(mission_id, given(imported, []));
        }
    }
    site
}
