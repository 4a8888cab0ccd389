//! Makes a long history quickly. The aggregates decide its events, and the log appends them.

use chrono::TimeDelta;
use retrace_domain::{
    DateTime, Entity, Faults, Reason, Stamp, Stamped,
    execution::{self, Execution, NewExecution},
    mission::{self, Mission, read_steps},
    robot::TaskUpdate,
    task::{self, NewTask, Task, TaskParameters, TaskType},
};
use retrace_eventlog::{Append, Batch, Fact, Log, Metadata, NewEvent, Sample, Stream, now};
use uuid::Uuid;

use crate::{
    commands::{details, steps},
    swarm::{Swarm, robot_id},
};

/// This many runs are under way at once, so that their events interleave.
const AT_ONCE: usize = 100;
const RUNS_PER_MISSION: usize = 2;
const ROBOTS: usize = 10;
/// Ingestion stores telemetry twice a second.
const TICKS_PER_BATCH: usize = 25;

struct Story<E> {
    entity: E,
    sequence: i64,
    metadata: Metadata,
}

impl<E: Entity> Story<E> {
    fn begin(append: &mut Append, event: E::Event) -> Self {
        let entity = E::begin(
            event.clone(),
            Stamp {
                at: now(),
                by: None,
            },
        )
        .unwrap();
        let metadata = Metadata {
            actor: "system".into(),
            correlation_id: Uuid::now_v7().into(),
            ..Metadata::default()
        };
        let mut story = Self {
            entity,
            sequence: 0,
            metadata,
        };
        story.record(append, event);
        story
    }

    fn go_on(&mut self, append: &mut Append, command: E::Command) {
        for event in self.entity.decide(command, now()).unwrap() {
            self.entity.evolve(
                event.clone(),
                Stamp {
                    at: now(),
                    by: None,
                },
            );
            self.record(append, event);
        }
    }

    fn record(&mut self, append: &mut Append, change: E::Event) {
        self.metadata.robot_id = self.entity.audience().0.map(ToString::to_string);
        let events = vec![
            NewEvent::new(
                &Stamped {
                    at: now(),
                    by: None,
                    change,
                },
                &self.metadata,
            )
            .unwrap(),
        ];
        let (aggregate_id, expected) = (self.entity.id().to_string(), self.sequence);
        append.streams.push(Stream {
            aggregate_type: E::TYPE,
            aggregate_id,
            expected,
            events,
        });
        self.sequence += 1;
    }
}

fn new_id<T: From<Uuid>>() -> T {
    Uuid::now_v7().into()
}

fn publish(append: &mut Append) -> Mission {
    let read = |variant| read_steps(steps(variant), &mut Faults::default());
    let created = mission::Event::MissionCreated {
        mission_id: new_id(),
        details: details(),
        version_id: new_id(),
        steps: read(0).into(),
        taught_in: None,
    };
    let mut story = Story::<Mission>::begin(append, created);
    (1..=2).for_each(|edit| {
        story.go_on(
            append,
            mission::Command::SetDraft {
                id: new_id(),
                steps: read(edit),
            },
        )
    });
    story.go_on(
        append,
        mission::Command::Publish {
            taught_on: None,
            steps: read(2).into(),
            derived: Default::default(),
        },
    );
    story.entity
}

fn request(append: &mut Append, mission: &Mission) -> (Story<Task>, Story<Execution>) {
    let (task_id, execution_id, mission_id) = (new_id(), new_id(), mission.mission_id);
    let execution = NewExecution {
        execution_id,
        mission_id,
        mission_version_id: mission.newest().mission_version_id,
        version: 1,
        step_count: 3,
        robot_id: None,
        task_id,
        priority: 0,
    };
    let task = NewTask {
        task_id,
        task_type: TaskType::RunMission,
        parameters: TaskParameters {
            mission_id: Some(mission_id),
            version: Some(1),
            ..TaskParameters::default()
        },
        priority: 0,
        robot_id: None,
        map_version_id: None,
        execution_id: Some(execution_id),
        correlation_id: Uuid::now_v7().into(),
    };
    (
        Story::begin(append, task::Event::TaskCreated(task)),
        Story::begin(append, execution::Event::ExecutionRequested(execution)),
    )
}

/// What happens to a task at each stage, until it is done.
fn stage(stage: usize, robot: usize) -> Option<task::Command> {
    let robot_id = robot_id(robot).parse().unwrap();
    let update = match stage {
        0 => {
            return Some(task::Command::Wait(Reason::new(
                "dispatching",
                "it is about to be given to a robot",
            )));
        }
        1 => {
            return Some(task::Command::Assign {
                robot_id,
                map_version_id: None,
            });
        }
        2..5 => TaskUpdate::Running {
            step_id: None,
            progress: Some((stage - 2) as f64 / 3.0),
            eta_seconds: None,
        },
        5 => TaskUpdate::Done,
        _ => return None,
    };
    Some(task::Command::Report {
        robot_id,
        update,
        plan: None,
    })
}

/// Publishes missions and runs them until the log has this many events, and says how many it then has.
pub(crate) async fn write_events(log: &Log, events: usize) -> usize {
    loop {
        let mut append = Append::default();
        let missions =
            Vec::from_iter((0..AT_ONCE / RUNS_PER_MISSION).map(|_| publish(&mut append)));
        let mut runs = Vec::from_iter(
            missions
                .iter()
                .cycle()
                .take(AT_ONCE)
                .map(|mission| request(&mut append, mission)),
        );
        for number in (0..).take_while(|number| stage(*number, 0).is_some()) {
            for (robot, (task, execution)) in runs.iter_mut().enumerate() {
                task.go_on(&mut append, stage(number, robot).unwrap());
                execution.go_on(&mut append, task.entity.clone());
            }
        }
        let position = log.append(append).await.unwrap() as usize;
        if position >= events {
            return position;
        }
    }
}

/// Stores what a few robots said while they drove for this long, up to now. Returns the middle of that time.
pub(crate) async fn write_messages(log: &Log, lasting: TimeDelta) -> DateTime {
    let end = now();
    let mut swarm = Swarm::new(ROBOTS, end - lasting);
    while swarm.now < end {
        let (mut facts, mut samples) = (Vec::new(), Vec::new());
        for _ in 0..TICKS_PER_BATCH {
            for message in swarm.step() {
                let subject = retrace_contracts::Subject::parse(&message.subject).unwrap();
                let (robot_id, kind) = (subject.robot_id.to_owned(), subject.kind.to_owned());
                let (subject, received_at, body) = (message.subject, swarm.now, message.body);
                match message.fact_id {
                    None => samples.push(Sample {
                        robot_id,
                        subject,
                        received_at,
                        body,
                    }),
                    message_id => facts.push(Fact {
                        robot_id,
                        subject,
                        kind,
                        message_id,
                        received_at,
                        body,
                        ..Fact::default()
                    }),
                }
            }
        }
        let telemetry = Batch::pack(samples.iter().collect()).unwrap();
        log.append(Append {
            facts,
            telemetry,
            latest: samples,
            ..Append::default()
        })
        .await
        .unwrap();
    }
    end - lasting / 2
}
