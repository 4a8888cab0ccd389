//! A simulation session: simulated robots do generated tasks on a map, apart from the live fleet.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::DeserializeFromStr;
use strum::{AsRefStr, Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::{
    DateTime, ElementId, Entity, Faults, MapVersionId, Refusal, RobotId, SimSessionId, Stamp,
    UnknownWord, UserId,
    map::{ElementKind, Graph, MapVersion, PointType, Spot},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum SimStatus {
    Created,
    Running,
    Paused,
    Stopped,
    Completed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum SimFaultKind {
    Estop,
    Obstacle,
    MotorError,
    HoistError,
    LostLink,
    FlatBattery,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames, DeserializeFromStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum SimDialect {
    V1,
    Classic,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SimConfig {
    pub robots: usize,
    pub tasks: usize,
    pub seed: u64,
    pub dialect: SimDialect,
    pub faults: Vec<SimFault>,
}

/// `robot` counts from 1. Times are simulated seconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SimFault {
    pub robot: usize,
    pub fault: SimFaultKind,
    #[serde(default)]
    pub after_seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_seconds: Option<f64>,
}

/// Times are simulated seconds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SimReport {
    pub seconds: f64,
    pub tasks_created: usize,
    pub tasks_completed: usize,
    pub tasks_failed: usize,
    pub tasks_per_hour: f64,
    /// How long robots with somewhere to go had no grant, in all.
    pub waiting_seconds: f64,
    /// The ten nodes with the most of that.
    pub most_congested: Vec<Congestion>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Congestion {
    pub node_id: ElementId,
    pub name: String,
    pub waiting_seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SimSession {
    pub sim_session_id: SimSessionId,
    pub map_version_id: MapVersionId,
    pub status: SimStatus,
    pub speed_multiplier: f64,
    pub config: SimConfig,
    pub robot_ids: Vec<RobotId>,
    pub report: SimReport,
    pub created_by: Option<UserId>,
    pub created_at: DateTime,
}

impl Default for SimConfig {
    fn default() -> Self {
        Self {
            robots: 2,
            tasks: 20,
            seed: 1,
            dialect: SimDialect::V1,
            faults: Vec::new(),
        }
    }
}

/// The time and the waits since the last measurement.
#[derive(Debug, Clone, Default)]
pub struct Measurement {
    pub seconds: f64,
    pub waits: BTreeMap<ElementId, Congestion>,
    /// How many of the session's tasks have not ended.
    pub open_tasks: usize,
}

#[derive(Clone)]
pub enum Command {
    Switch(SimStatus),
    AddTask,
    CountFailure,
    Measure(Measurement),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsRefStr, VariantNames)]
#[serde(rename_all_fields = "camelCase")]
pub enum Event {
    SimCreated {
        sim_session_id: SimSessionId,
        map_version_id: MapVersionId,
        speed_multiplier: f64,
        config: SimConfig,
    },
    SimSwitched {
        status: SimStatus,
    },
    SimMeasured(SimReport),
}

fn work_points(map: &MapVersion) -> Vec<ElementId> {
    map.of_kind(ElementKind::Point)
        .keys()
        .copied()
        .filter(|&id| {
            map.point(id)
                .is_some_and(|point| point.r#type == PointType::PickDrop)
        })
        .collect()
}

impl SimSession {
    pub fn create(
        sim_session_id: SimSessionId,
        map: &MapVersion,
        speed_multiplier: f64,
        config: SimConfig,
    ) -> Result<Event, Refusal> {
        map.header.require_published()?;
        let mut faults = Faults::default();
        faults.within("/speedMultiplier", speed_multiplier, 0.1..=20.0);
        faults.within(
            "/config/robots",
            config.robots as f64,
            1.0..=(map.header.node_count / 2).clamp(1, 200) as f64,
        );
        faults.within("/config/tasks", config.tasks as f64, 1.0..=100_000.0);
        for (index, fault) in config.faults.iter().enumerate() {
            faults.within(
                &format!("/config/faults/{index}/robot"),
                fault.robot as f64,
                1.0..=config.robots.max(1) as f64,
            );
        }
        faults.or(Event::SimCreated {
            sim_session_id,
            map_version_id: map.header.map_version_id,
            speed_multiplier,
            config,
        })
    }

    pub fn is_live(&self) -> bool {
        matches!(self.status, SimStatus::Running | SimStatus::Paused)
    }

    /// The Nth number of the seed's sequence, by SplitMix64.
    fn draw(&self, n: usize) -> usize {
        let mixed = self
            .config
            .seed
            .wrapping_add(0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(n as u64 + 1));
        let mixed = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)]
            .iter()
            .fold(mixed, |z, (shift, factor)| {
                (z ^ (z >> shift)).wrapping_mul(*factor)
            });
        (mixed ^ (mixed >> 31)) as usize
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status, SimStatus::Stopped | SimStatus::Completed)
    }

    /// A place for each robot to start at, as far as the map has room.
    pub fn starts(&self, graph: &Graph) -> Vec<Spot> {
        let mut draws = usize::MAX / 2..;
        graph.starting_spots(self.robot_ids.len(), &[], |choices| {
            self.draw(draws.next().unwrap_or(0)) % choices
        })
    }

    /// Where the next task picks and drops: at the map's work points, or at any nodes if it has fewer than two.
    pub fn next_task(&self, map: &MapVersion) -> Option<[ElementId; 2]> {
        let points = Some(work_points(map))
            .filter(|points| points.len() > 1)
            .unwrap_or_else(|| map.of_kind(ElementKind::Node).keys().copied().collect());
        let n = self.report.tasks_created;
        (self.status == SimStatus::Running && n < self.config.tasks)
            .then(|| [2 * n, 2 * n + 1].map(|n| points[self.draw(n) % points.len()]))
    }

    fn measured(&self, news: Measurement) -> SimReport {
        let mut report = self.report.clone();
        report.seconds += news.seconds;
        report.tasks_completed = report
            .tasks_created
            .saturating_sub(report.tasks_failed + news.open_tasks);
        report.tasks_per_hour = report.tasks_completed as f64 * 3600.0 / report.seconds.max(1.0);
        for wait in news.waits.into_values() {
            report.waiting_seconds += wait.waiting_seconds;
            match report
                .most_congested
                .iter_mut()
                .find(|place| place.node_id == wait.node_id)
            {
                Some(place) => place.waiting_seconds += wait.waiting_seconds,
                None => report.most_congested.push(wait),
            }
        }
        report
            .most_congested
            .sort_by(|a, b| b.waiting_seconds.total_cmp(&a.waiting_seconds));
        report.most_congested.truncate(10);
        report
    }
}

impl Entity for SimSession {
    const TYPE: &'static str = "SimSession";
    const CONFINED: bool = true;
    type Id = SimSessionId;
    type Command = Command;
    type Event = Event;

    fn begin(event: Event, Stamp { at, by }: Stamp) -> Option<Self> {
        let Event::SimCreated {
            sim_session_id,
            map_version_id,
            speed_multiplier,
            config,
        } = event
        else {
            return None;
        };
        let robot_ids = (1..=config.robots)
            .filter_map(|n| {
                format!("sim-{:08x}-{n:03}", sim_session_id.0.as_u128() as u32)
                    .parse()
                    .ok()
            })
            .collect();
        Some(Self {
            sim_session_id,
            map_version_id,
            status: SimStatus::Created,
            speed_multiplier,
            config,
            robot_ids,
            report: SimReport::default(),
            created_by: by,
            created_at: at,
        })
    }

    fn decide(&self, command: Command, _: DateTime) -> Result<Vec<Event>, Refusal> {
        Ok(match command {
            Command::Switch(status) if status == self.status => Vec::new(),
            Command::Switch(status)
                if self.is_live()
                    || (self.status == SimStatus::Created && status != SimStatus::Paused) =>
            {
                vec![Event::SimSwitched { status }]
            }
            Command::Switch(_) => {
                return Err(Refusal::conflict(
                    "wrong_state",
                    format!("the simulation is {}", self.status),
                ));
            }
            Command::AddTask => vec![Event::SimMeasured(SimReport {
                tasks_created: self.report.tasks_created + 1,
                ..self.report.clone()
            })],
            // What is cut short by the end of the session has not failed.
            Command::CountFailure if self.has_ended() => Vec::new(),
            Command::CountFailure => {
                vec![Event::SimMeasured(SimReport {
                    tasks_failed: self.report.tasks_failed + 1,
                    ..self.report.clone()
                })]
            }
            Command::Measure(news) => {
                let report = self.measured(news);
                let completed = self.is_live()
                    && report.tasks_completed + report.tasks_failed >= self.config.tasks;
                [Event::SimMeasured(report)]
                    .into_iter()
                    .chain(completed.then_some(Event::SimSwitched {
                        status: SimStatus::Completed,
                    }))
                    .collect()
            }
        })
    }

    fn evolve(&mut self, event: Event, _: Stamp) {
        match event {
            Event::SimCreated { .. } => {}
            Event::SimSwitched { status } => self.status = status,
            Event::SimMeasured(report) => self.report = report,
        }
    }

    fn id(&self) -> SimSessionId {
        self.sim_session_id
    }

    fn audience(&self) -> (Option<&RobotId>, Option<UserId>) {
        (None, self.created_by)
    }
}
