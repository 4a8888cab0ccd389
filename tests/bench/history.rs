//! Makes a long history quickly. The aggregates decide its events, and the log appends them in
//! large batches, with no use case in between.

use chrono::TimeDelta;
use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use retrace_contracts::Subject;
use retrace_domain::{
    DateTime, ElementId, Entity, Reason, Stamp, Stamped, UserId,
    execution::{self, Execution, NewExecution},
    mission::Mission,
    robot::TaskUpdate,
    task::{self, NewTask, Task, TaskParameters, TaskType},
};
use retrace_eventlog::{Append, Batch, Fact, Log, Metadata, NewEvent, Sample, Stream, now};
use uuid::Uuid;

use crate::{
    missions,
    swarm::{Swarm, robot_id},
};

/// This many runs are under way at once, so that their events interleave.
const CONCURRENT_RUNS: usize = 100;
const RUNS_PER_MISSION: usize = 2;
const EDITS_PER_MISSION: usize = 2;
const STEPS_PER_MISSION: u8 = 3;
const TRANSPORTS_PER_BATCH: usize = 1000;
const CARRYING_ROBOTS: usize = 20;
/// A task that nobody has asked for would count as that of a simulation.
const CALLER: UserId = UserId(Uuid::nil());
const POINTS: usize = 60;
const DRIVING_ROBOTS: usize = 10;
/// Ingestion stores telemetry twice a second.
const TICKS_PER_BATCH: usize = 25;

/// Publishes missions and runs them until the log has at least this many events. Returns how many
/// it then has.
pub(crate) async fn write_events(log: &Log, events: usize) -> usize {
    loop {
        let append = batch_of_runs();
        let position = log.append(append).await.unwrap() as usize;
        if position >= events {
            return position;
        }
    }
}

/// Stores transports that end evenly over this long, up to the time that it returns.
pub(crate) async fn write_transports(log: &Log, count: usize, duration: TimeDelta) -> DateTime {
    let end = now();
    let interval = duration / count as i32;
    let points: Vec<ElementId> = (0..POINTS).map(|_| Uuid::now_v7().into()).collect();
    let mut random = SmallRng::seed_from_u64(1);
    let mut append = Append::default();
    for number in 0..count {
        let ended_at = end - duration + interval * number as i32;
        add_transport(&mut append, ended_at, &points, &mut random);
        if (number + 1) % TRANSPORTS_PER_BATCH == 0 || number + 1 == count {
            log.append(std::mem::take(&mut append)).await.unwrap();
        }
    }
    end
}

fn add_transport(
    append: &mut Append,
    ended_at: DateTime,
    points: &[ElementId],
    random: &mut SmallRng,
) {
    let assigned_at = ended_at - TimeDelta::milliseconds(random.random_range(20_000..200_000));
    let created_at = assigned_at - TimeDelta::milliseconds(random.random_range(50..300_000));
    let parameters = TaskParameters {
        from_point_id: points.choose(random).copied(),
        to_point_id: points.choose(random).copied(),
        ..TaskParameters::default()
    };
    let id = Uuid::now_v7();
    let task = NewTask::new(id.into(), TaskType::PickDrop, parameters, id.into());
    let assigned = task::Event::TaskAssigned {
        robot_id: robot_id(random.random_range(0..CARRYING_ROBOTS))
            .parse()
            .unwrap(),
        map_version_id: None,
    };

    let metadata = Metadata {
        actor: "system".into(),
        correlation_id: id.into(),
        ..Metadata::default()
    };
    let life = [
        (created_at, task::Event::TaskCreated(task)),
        (assigned_at, assigned),
        (ended_at, task::Event::TaskCompleted {}),
    ];
    let stored = |(at, change)| {
        NewEvent::new(
            &Stamped {
                at,
                by: Some(CALLER),
                change,
            },
            &metadata,
        )
        .unwrap()
    };
    append.streams.push(Stream {
        aggregate_type: Task::TYPE,
        aggregate_id: id.into(),
        expected: 0,
        events: life.map(stored).into(),
    });
}

/// Stores what a few robots said while they drove for this long, up to now. Returns the middle of
/// that time.
pub(crate) async fn write_messages(log: &Log, duration: TimeDelta) -> DateTime {
    let end = now();
    let mut swarm = Swarm::new(DRIVING_ROBOTS, end - duration);
    while swarm.now < end {
        let append = batch_of_messages(&mut swarm);
        log.append(append).await.unwrap();
    }
    end - duration / 2
}

/// The events of some new missions, and of their runs from the request to the end.
fn batch_of_runs() -> Append {
    let mut append = Append::default();

    let mut missions = Vec::new();
    for _ in 0..CONCURRENT_RUNS / RUNS_PER_MISSION {
        missions.push(publish_mission(&mut append));
    }

    let mut runs = Vec::new();
    for mission in missions.iter().cycle().take(CONCURRENT_RUNS) {
        runs.push(Run::request(&mut append, mission));
    }

    for stage in Stage::ALL {
        for (robot_number, run) in runs.iter_mut().enumerate() {
            run.task.execute(&mut append, stage.command(robot_number));
            let follow = execution::Command::Follow(run.task.entity.clone());
            run.execution.execute(&mut append, follow);
        }
    }
    append
}

fn publish_mission(append: &mut Append) -> Mission {
    let mut mission = StreamWriter::<Mission>::begin(append, missions::created(Uuid::now_v7()));
    for edit in 1..=EDITS_PER_MISSION {
        mission.execute(append, missions::edit(edit));
    }
    mission.execute(append, missions::publish(EDITS_PER_MISSION));
    mission.entity
}

/// One run of a mission.
struct Run {
    task: StreamWriter<Task>,
    execution: StreamWriter<Execution>,
}

impl Run {
    fn request(append: &mut Append, mission: &Mission) -> Self {
        let task_id = Uuid::now_v7().into();
        let execution_id = Uuid::now_v7().into();
        let execution = NewExecution {
            execution_id,
            mission_id: mission.mission_id,
            mission_version_id: mission.newest().mission_version_id,
            version: 1,
            step_count: STEPS_PER_MISSION.into(),
            robot_id: None,
            task_id,
            priority: 0,
            arguments: Default::default(),
            resumes: None,
        };
        let parameters = TaskParameters {
            mission_id: Some(mission.mission_id),
            version: Some(1),
            ..TaskParameters::default()
        };
        let task = NewTask {
            execution_id: Some(execution_id),
            ..NewTask::new(
                task_id,
                TaskType::RunMission,
                parameters,
                Uuid::now_v7().into(),
            )
        };
        Self {
            task: StreamWriter::begin(append, task::Event::TaskCreated(task)),
            execution: StreamWriter::begin(append, execution::Event::ExecutionRequested(execution)),
        }
    }
}

/// What happens to a task between its creation and its end.
#[derive(Clone, Copy)]
enum Stage {
    Waiting,
    Assigned,
    Running { steps_done: u8 },
    Done,
}

impl Stage {
    const ALL: [Self; 6] = [
        Self::Waiting,
        Self::Assigned,
        Self::Running { steps_done: 0 },
        Self::Running { steps_done: 1 },
        Self::Running { steps_done: 2 },
        Self::Done,
    ];

    /// The command that brings a task to this stage.
    fn command(self, robot_number: usize) -> task::Command {
        let robot_id = robot_id(robot_number).parse().unwrap();
        match self {
            Self::Waiting => {
                let reason = Reason::new("dispatching", "it is about to be given to a robot");
                task::Command::Wait(reason)
            }
            Self::Assigned => task::Command::Assign {
                robot_id,
                map_version_id: None,
            },
            Self::Running { steps_done } => task::Command::Report {
                robot_id,
                update: TaskUpdate::Running {
                    step_id: None,
                    progress: Some(f64::from(steps_done) / f64::from(STEPS_PER_MISSION)),
                    eta_seconds: None,
                },
                plan: None,
            },
            Self::Done => task::Command::Report {
                robot_id,
                update: TaskUpdate::Done,
                plan: None,
            },
        }
    }
}

/// An aggregate in memory, which adds each of its events to a pending append.
struct StreamWriter<E> {
    entity: E,
    /// How many events it has written.
    sequence: i64,
    metadata: Metadata,
}

impl<E: Entity> StreamWriter<E> {
    fn begin(append: &mut Append, event: E::Event) -> Self {
        let entity = E::begin(event.clone(), stamp()).unwrap();
        let metadata = Metadata {
            actor: "system".into(),
            correlation_id: Uuid::now_v7().into(),
            ..Metadata::default()
        };
        let mut writer = Self {
            entity,
            sequence: 0,
            metadata,
        };
        writer.record(append, event);
        writer
    }

    fn execute(&mut self, append: &mut Append, command: E::Command) {
        for event in self.entity.decide(command, now()).unwrap() {
            self.entity.evolve(event.clone(), stamp());
            self.record(append, event);
        }
    }

    fn record(&mut self, append: &mut Append, change: E::Event) {
        let robot_id = self.entity.audience().robot_id;
        self.metadata.robot_id = robot_id.map(ToString::to_string);

        let stamped = Stamped {
            at: now(),
            by: None,
            change,
        };
        let event = NewEvent::new(&stamped, &self.metadata).unwrap();
        append.streams.push(Stream {
            aggregate_type: E::TYPE,
            aggregate_id: self.entity.id().to_string(),
            expected: self.sequence,
            events: vec![event],
        });
        self.sequence += 1;
    }
}

fn stamp() -> Stamp {
    Stamp {
        at: now(),
        by: None,
    }
}

/// Drives the swarm on, and packs its messages as ingestion would.
fn batch_of_messages(swarm: &mut Swarm) -> Append {
    let mut facts = Vec::new();
    let mut samples = Vec::new();
    for _ in 0..TICKS_PER_BATCH {
        for message in swarm.step() {
            let subject = Subject::parse(&message.subject).unwrap();
            let robot_id = subject.robot_id.to_owned();
            let kind = subject.kind.to_owned();

            if message.fact_id.is_some() {
                facts.push(Fact {
                    robot_id,
                    subject: message.subject,
                    kind,
                    message_id: message.fact_id,
                    received_at: swarm.now,
                    body: message.body,
                    ..Fact::default()
                });
            } else {
                samples.push(Sample {
                    robot_id,
                    subject: message.subject,
                    received_at: swarm.now,
                    body: message.body,
                });
            }
        }
    }

    let telemetry = Batch::pack(samples.iter().collect()).unwrap();
    Append {
        facts,
        telemetry,
        latest: samples,
        ..Append::default()
    }
}
