//! One robot and the real controllers, with a log in memory from which a leader can start anew.

use std::sync::Arc;

use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::{
    DateTime, Entity, Refusal, Stamp, Stamped, TaskId,
    control::{
        Abilities, Adapter, Decision, Delivery, Dispatcher, Entry, Fact, GrantTerm, Inputs,
        Message, Received, SendContext, Settings, Transaction, Vehicles, WatchedSpan, WorkingSet,
        advance_runs,
    },
    entity::testing::id,
    mission::{Call, Library, Pin},
    program::{LoadedProgram, StepHistory, Work},
    robot::{self, Identity, Report, Robot, RobotCommand, RobotDialect},
    task::{Event, NewTask, Run, Task, TaskParameters, TaskType},
};

const ROBOT: &str = "r1";

/// Writes an assignment as the list of its steps' ids. An action is one step.
struct StepListAdapter;

impl Adapter for StepListAdapter {
    fn abilities(&self) -> Abilities {
        Abilities {
            asks_for_routes: true,
            sets_teach_mode_apart: false,
            answers_snapshot_requests: false,
            takes_custom_tasks: true,
            grants: GrantTerm::Lapsing,
            usual_silence: chrono::TimeDelta::zero(),
        }
    }

    fn decode(&self, _kind: &str, _body: &[u8]) -> Result<Received, String> {
        Err("the tests hand reports over as they are".to_owned())
    }

    fn encode(
        &self,
        command: &RobotCommand,
        context: &mut SendContext<'_>,
    ) -> Result<Vec<Message>, Refusal> {
        let RobotCommand::Assign(task, plan) = command else {
            return Ok(Vec::new());
        };
        let mut step_ids: Vec<&String> = plan.steps.iter().map(|flat| &flat.step.step_id).collect();
        step_ids.extend(&task.parameters.action_type);
        Ok(vec![Message {
            robot_id: context.robot.robot_id.clone(),
            subject: String::new(),
            kind: "assign",
            message_id: String::new(),
            correlation_id: String::new(),
            about: Some(task.task_id.to_string()),
            delivery: Delivery::Durable,
            sent_at: context.now,
            expires_at: None,
            body: json!(step_ids).to_string().into_bytes(),
            settings: None,
        }])
    }
}

pub(super) struct Assignment {
    pub(super) task_id: String,
    pub(super) step_ids: Vec<String>,
}

struct StoredEvent {
    aggregate_type: &'static str,
    id: String,
    sequence: i64,
    payload: String,
}

pub(super) struct Site {
    library: Arc<Library>,
    log: Vec<StoredEvent>,
    pub(super) outbox: Vec<Assignment>,
    now: DateTime,
    seed: u64,

    // What a crash loses.
    fleet: WorkingSet,
    dispatcher: Dispatcher,
    vehicles: Vehicles,
}

impl Site {
    /// Its robot is online, and can do anything.
    pub(super) fn new(library: Library) -> Self {
        let mut site = Self {
            library: Arc::new(library),
            log: Vec::new(),
            outbox: Vec::new(),
            now: DateTime::UNIX_EPOCH,
            seed: 0,
            fleet: WorkingSet::default(),
            dispatcher: Dispatcher::default(),
            vehicles: Vehicles::default(),
        };
        let mut identity = Identity {
            dialect: RobotDialect::V1,
            ..Identity::default()
        };
        identity.capabilities.has_grip = true;
        site.hear(Report::Identity(identity, robot::Settings::default()));
        site
    }

    /// Queues version 1 of a mission, to be run by the backend from the start or from a failure.
    pub(super) fn queue(&mut self, mission_number: u128, resuming: Option<&Task>) -> TaskId {
        let call = Call::without_arguments(Pin {
            mission_id: id(mission_number),
            version: 1,
        });
        let loaded =
            LoadedProgram::for_new_work(self.library.clone(), Work::Mission(call), None).unwrap();
        let step_count = loaded.program.step_count;
        let run = match resuming {
            Some(failed) => Run::resuming(failed, step_count),
            None => Run::from_the_start(step_count),
        };

        let task_id = self.inputs().begin(None).new_id();
        let task = NewTask {
            recipe: Some(loaded.recipe),
            run: Some(Box::new(run)),
            ..NewTask::new(
                task_id,
                TaskType::RunMission,
                TaskParameters::default(),
                String::new(),
            )
        };
        self.request(|transaction| transaction.create::<Task>(Event::TaskCreated(task)));
        task_id
    }

    pub(super) fn request<T>(&mut self, act: impl FnOnce(&mut Transaction) -> Result<T, Refusal>) {
        let mut transaction = self.inputs().begin(None);
        act(&mut transaction).unwrap();
        self.commit(transaction.finish());
    }

    pub(super) fn hear(&mut self, report: Report) {
        let fact = Fact {
            position: 0,
            robot_id: ROBOT.parse().unwrap(),
            received_at: self.now,
            correlation_id: String::new(),
            report,
            sender: None,
        };
        let inputs = self.inputs();
        let decision = self.vehicles.react(&inputs, &[fact]);
        self.commit(decision);
    }

    /// What the controllers would commit next.
    pub(super) fn decide(&mut self) -> Vec<Decision> {
        let inputs = self.inputs();
        let mut decisions = self.dispatcher.tick(&inputs);
        decisions.extend(advance_runs(&inputs));
        decisions
    }

    pub(super) fn tick(&mut self, elapsed: TimeDelta) {
        self.now += elapsed;
        for decision in self.decide() {
            self.commit(decision);
        }
    }

    /// A new leader takes over, with nothing but the log.
    pub(super) fn crash(&mut self) {
        self.fleet = WorkingSet::default();
        self.dispatcher = Dispatcher::default();
        self.vehicles = Vehicles::default();
        self.follow_log_from(0);
    }

    /// Also after it has ended.
    pub(super) fn task(&self, task_id: TaskId) -> Task {
        let mut task: Option<Task> = None;
        for (event, stamp) in self.events_of(task_id) {
            match &mut task {
                Some(task) => task.evolve(event, stamp),
                None => task = Task::begin(event, stamp),
            }
        }
        task.unwrap()
    }

    pub(super) fn is_open(&self, task_id: TaskId) -> bool {
        self.fleet.get::<Task>(&task_id).is_some()
    }

    /// The records of the steps that a task has begun.
    pub(super) fn history(&self, task_id: TaskId) -> Vec<Value> {
        let recipe = self.task(task_id).recipe.unwrap();
        let loaded = LoadedProgram::from_recipe(self.library.clone(), recipe).unwrap();
        let mut history = StepHistory::of(&loaded.program);
        for (event, stamp) in self.events_of(task_id) {
            history.apply(event, stamp.at);
        }
        history
            .into_records()
            .iter()
            .map(|record| json!(record))
            .collect()
    }

    fn events_of(&self, task_id: TaskId) -> Vec<(Event, Stamp)> {
        let id = task_id.to_string();
        let stored = self.log.iter().filter(|event| event.id == id);
        stored
            .map(|event| serde_json::from_str(&event.payload).unwrap())
            .map(|Stamped { at, by, change }| (change, Stamp { at, by }))
            .collect()
    }

    fn inputs(&mut self) -> Inputs {
        self.seed += 1 << 32;
        let adapters = |_: &Robot| -> &'static dyn Adapter { &StepListAdapter };
        let mut inputs = Inputs::new(
            self.fleet.clone(),
            Settings::default(),
            adapters,
            self.now,
            self.seed,
        );
        inputs.watched = Some(WatchedSpan {
            since: DateTime::UNIX_EPOCH,
            until: self.now,
        });
        inputs
    }

    fn commit(&mut self, decision: Decision) {
        let first_new = self.log.len();
        for (_, entry) in decision.entries {
            match entry {
                Entry::Message(message) => self.outbox.push(Assignment {
                    task_id: message.about.unwrap(),
                    step_ids: serde_json::from_slice(&message.body).unwrap(),
                }),
                Entry::DeviceMessage(message) => panic!("there is no device for {message:?}"),
                Entry::Record(record) => {
                    for (sequence, event) in (record.expected_sequence + 1..).zip(record.events) {
                        self.log.push(StoredEvent {
                            aggregate_type: record.aggregate_type,
                            id: record.aggregate_id.clone(),
                            sequence,
                            payload: event.payload,
                        });
                    }
                }
            }
        }
        self.follow_log_from(first_new);
    }

    fn follow_log_from(&mut self, first: usize) {
        for event in &self.log[first..] {
            self.fleet
                .apply(
                    event.aggregate_type,
                    &event.id,
                    event.sequence,
                    &event.payload,
                )
                .unwrap();
        }
        for (task_id, recipe) in self.fleet.missing_programs() {
            let loaded = LoadedProgram::from_recipe(self.library.clone(), recipe).unwrap();
            self.fleet.add_program(task_id, Arc::new(loaded));
        }
    }
}
