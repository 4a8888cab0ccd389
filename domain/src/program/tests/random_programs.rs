//! A property test: with a crash and a repeated report at every step, a robot is sent exactly what
//! it is sent in an undisturbed run. Both do what a plain recursive evaluation of the program does.

use std::collections::HashMap;

use proptest::{
    collection::vec,
    prelude::{Just, ProptestConfig, Strategy, any},
    prop_oneof, proptest,
    test_runner::RngSeed,
};

use super::*;
use crate::mission::tests::call;

const MAX_TICKS: usize = 2000;

#[derive(Debug, Clone)]
enum Tree {
    /// It fails the first so many times that it is run.
    Plain {
        failures: u32,
    },
    Action {
        failures: u32,
    },
    /// No signal comes, so it fails.
    WaitInVain,
    If {
        holds: bool,
        then: Vec<Tree>,
        otherwise: Vec<Tree>,
    },
    Repeat {
        times: u32,
        steps: Vec<Tree>,
    },
    Try {
        attempts: u32,
        continues: bool,
        steps: Vec<Tree>,
        on_failure: Vec<Tree>,
    },
    Call(Vec<Tree>),
}

fn trees() -> impl Strategy<Value = Vec<Tree>> {
    let leaf = prop_oneof![
        14 => Just(Tree::Plain { failures: 0 }),
        3 => (1..3u32).prop_map(|failures| Tree::Plain { failures }),
        3 => (0..2u32).prop_map(|failures| Tree::Action { failures }),
        1 => Just(Tree::WaitInVain),
    ];
    let tree = leaf.prop_recursive(3, 24, 3, |inner| {
        let some = vec(inner.clone(), 1..4);
        let maybe = vec(inner, 0..3);
        prop_oneof![
            1 => (any::<bool>(), some.clone(), maybe.clone()).prop_map(|(holds, then, otherwise)| Tree::If { holds, then, otherwise }),
            1 => (0..3u32, some.clone()).prop_map(|(times, steps)| Tree::Repeat { times, steps }),
            3 => (1..4u32, any::<bool>(), some.clone(), maybe).prop_map(|(attempts, continues, steps, on_failure)| Tree::Try { attempts, continues, steps, on_failure }),
            1 => some.prop_map(Tree::Call),
        ]
    });
    vec(tree, 1..5)
}

/// Writes trees as missions. The id of each leaf is unique, and ends on how often it fails.
#[derive(Default)]
struct Author {
    library: Library,
    count: u128,
}

impl Author {
    fn write_all(&mut self, trees: &[Tree]) -> Vec<Value> {
        trees.iter().map(|tree| self.write(tree)).collect()
    }

    fn write(&mut self, tree: &Tree) -> Value {
        self.count += 1;
        let number = self.count;
        let id = format!("s{number}");
        match tree {
            Tree::Plain { failures } => plain(&format!("{id}-{failures}")),
            Tree::Action { failures } => step(
                &id,
                "action",
                json!({"actionType": format!("{id}-{failures}")}),
            ),
            Tree::WaitInVain => wait_for(&id),
            Tree::If {
                holds,
                then,
                otherwise,
            } => {
                let condition = json!({"left": {"signal": "answer"}, "op": "EQ", "right": holds});
                let payload = json!({"condition": condition, "then": self.write_all(then), "else": self.write_all(otherwise)});
                step(&id, "if", payload)
            }
            Tree::Repeat { times, steps } => step(
                &id,
                "repeat",
                json!({"times": times, "steps": self.write_all(steps)}),
            ),
            Tree::Try {
                attempts,
                continues,
                steps,
                on_failure,
            } => {
                let payload = json!({
                    "attempts": attempts,
                    "continue": continues,
                    "steps": self.write_all(steps),
                    "onFailure": self.write_all(on_failure),
                });
                step(&id, "try", payload)
            }
            Tree::Call(steps) => {
                let called = draft(number + 1, self.write_all(steps));
                publish(&mut self.library, called).unwrap();
                call(number + 1, 1)
            }
        }
    }
}

/// What the robot does with steps, and a record of that.
#[derive(Default)]
struct Worker {
    begun: Vec<String>,
    run_counts: HashMap<String, u32>,
}

impl Worker {
    /// A step that fails gives its own id as the code.
    fn run(&mut self, flat_id: &str) -> Result<(), String> {
        let id = flat_id.rsplit('/').next().unwrap().to_owned();
        let failures: u32 = id.rsplit('-').next().unwrap().parse().unwrap();
        self.begun.push(id.clone());

        let run_count = self.run_counts.entry(id.clone()).or_default();
        *run_count += 1;
        if *run_count <= failures {
            Err(id)
        } else {
            Ok(())
        }
    }

    /// The specification, with no stretches, positions or log.
    fn evaluate(&mut self, steps: &Value, library: &Library) -> Result<(), String> {
        for step in steps.as_array().into_iter().flatten() {
            let payload = &step["payload"];
            match step["type"].as_str().unwrap() {
                "wait" => self.run(step["stepId"].as_str().unwrap())?,
                "action" => self.run(payload["actionType"].as_str().unwrap())?,
                "waitForSignal" => return Err("signal_timeout".to_owned()),
                "if" if payload["condition"]["right"] == true => {
                    self.evaluate(&payload["then"], library)?
                }
                "if" => self.evaluate(&payload["else"], library)?,
                "repeat" => {
                    for _ in 0..payload["times"].as_u64().unwrap() {
                        self.evaluate(&payload["steps"], library)?;
                    }
                }
                "try" => self.evaluate_try(payload, library)?,
                _ => {
                    let called =
                        &library.missions[&payload["missionId"].as_str().unwrap().parse().unwrap()];
                    self.evaluate(&json!(called.newest().steps), library)?;
                }
            }
        }
        Ok(())
    }

    fn evaluate_try(&mut self, payload: &Value, library: &Library) -> Result<(), String> {
        let mut causes = Vec::new();
        for _ in 0..payload["attempts"].as_u64().unwrap() {
            match self.evaluate(&payload["steps"], library) {
                Ok(()) => return Ok(()),
                Err(cause) => causes.push(cause),
            }
        }
        let has_recovered = self.evaluate(&payload["onFailure"], library).is_ok();
        if has_recovered && payload["continue"] == true {
            return Ok(());
        }
        Err(causes.remove(0))
    }
}

#[derive(Debug, PartialEq)]
struct Outcome {
    /// The ids of the steps of each task that the robot was sent.
    sent: Vec<Vec<String>>,
    begun: Vec<String>,
    error_code: Option<String>,
}

/// A run, with or without disturbances.
struct Trial {
    site: Site,
    is_disturbed: bool,
    worker: Worker,
    /// The robot's report on the end of its task before this one.
    last_end: Option<Report>,
}

impl Trial {
    fn run(trees: &[Tree], is_disturbed: bool) -> Outcome {
        let mut trial = Self {
            site: Site::new(library_of(trees)),
            is_disturbed,
            worker: Worker::default(),
            last_end: None,
        };
        let task_id = trial.site.queue(1, None);
        trial.site.signal(task_id, "answer", json!(true));

        let mut sent = Vec::new();
        for _ in 0..MAX_TICKS {
            if !trial.site.is_open(task_id) {
                return Outcome {
                    sent,
                    begun: trial.worker.begun,
                    error_code: trial.site.task(task_id).error_code,
                };
            }
            trial.tick();
            if let Some(assignment) = trial.site.outbox.pop() {
                assert!(trial.site.outbox.is_empty());
                trial.carry_out(&assignment);
                sent.push(assignment.step_ids);
            }
        }
        panic!("the run does not end");
    }

    /// One leader dies with its decisions uncommitted, and the next just after it has committed.
    fn tick(&mut self) {
        if self.is_disturbed {
            self.site.decide();
            self.site.crash();
        }
        self.site.tick(TimeDelta::seconds(6));
        if self.is_disturbed {
            self.site.crash();
        }
    }

    fn carry_out(&mut self, assignment: &Assignment) {
        let mut end = TaskUpdate::Done;
        for step_id in &assignment.step_ids {
            self.say(report(assignment, running(step_id)));
            if let Err(code) = self.worker.run(step_id) {
                end = TaskUpdate::Failed(Reason::new(&code, ""));
                break;
            }
        }
        self.say(report(assignment, end.clone()));
        self.last_end = Some(report(assignment, end));
    }

    fn say(&mut self, report: Report) {
        self.site.hear(report.clone());
        if self.is_disturbed {
            self.site.crash();
            self.site.hear(report);
            if let Some(late_copy) = self.last_end.clone() {
                self.site.hear(late_copy);
            }
        }
    }
}

/// Mission 1 is the outermost.
fn library_of(trees: &[Tree]) -> Library {
    let mut author = Author::default();
    let steps = author.write_all(trees);
    publish(&mut author.library, draft(1, steps)).unwrap();
    author.library
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn crashes_and_repeated_reports_change_nothing_that_a_robot_is_sent(trees in trees()) {
        let library = library_of(&trees);
        let outermost = library.missions[&crate::entity::testing::id(1)].newest();
        let mut model = Worker::default();
        let expected_end = model.evaluate(&json!(outermost.steps), &library);

        let undisturbed = Trial::run(&trees, false);
        let disturbed = Trial::run(&trees, true);

        assert_eq!(undisturbed.begun, model.begun);
        assert_eq!(undisturbed.error_code, expected_end.err());
        assert_eq!(disturbed, undisturbed);
    }
}
