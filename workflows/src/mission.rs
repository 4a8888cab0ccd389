//! Drafting, publishing, trying out and carrying missions.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use retrace_domain::{
    Claim, Faults, MissionId, RobotId, map::MapName, mission::*, robot::Robot, teach::TeachSession,
};
use retrace_projections::Query;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Context, Fleet, Result, Versioned, new_id, unit_of_work::UnitOfWork};

/// A version that reaches the mission in question.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Usage {
    pub mission_id: MissionId,
    pub name: String,
    pub version: u32,
    pub status: VersionStatus,
    /// 1 if it pins the mission itself, 2 if through one other, and so on.
    pub depth: usize,
    /// The version of the mission in question that it runs.
    pub pinned_version: u32,
    /// Whether a newer version than that is published.
    pub behind: bool,
    /// The versions in between, outermost first.
    pub via: Vec<Pin>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ImportReport {
    pub mission_id: Option<MissionId>,
    pub created: Vec<Pin>,
    /// Versions that were already here, with the same steps.
    pub unchanged: Vec<Pin>,
}

impl UnitOfWork {
    /// Loads what a version refers to.
    pub(crate) async fn library(&self, mission: &Mission, version: &Version) -> Result<Library> {
        let mut library = Library {
            missions: [(mission.mission_id, mission.clone())].into(),
            ..Library::default()
        };
        for _ in 0..MAX_DEPTH {
            let lacking = library.reach(version).1;
            if lacking.is_empty() {
                break;
            }
            let found = try_join_all(lacking.iter().map(|id| self.peek::<Mission>(id))).await?;
            library.missions.extend(
                found
                    .into_iter()
                    .flatten()
                    .map(|mission| (mission.mission_id, mission)),
            );
        }
        for id in version.steps.iter().filter_map(Step::teach_point) {
            if library.teach_points.contains_key(&id) {
                continue;
            }
            let Some(session) = self
                .log
                .claim_owner(&Claim::TeachPoint(id).key())
                .await?
                .and_then(|owner| owner.parse().ok())
            else {
                continue;
            };
            let Some(session) = self.find::<TeachSession>(&session).await? else {
                continue;
            };
            let map = self.map_name(session.map_version_id).await?;
            for (point, _) in session.points {
                library
                    .teach_point_maps
                    .extend(map.clone().map(|map| (point.teach_point_id, map)));
                library
                    .teach_points
                    .insert(point.teach_point_id, point.snapshot);
            }
        }
        for session in library.sessions_with_unknown_maps(version) {
            let map_version = self
                .peek::<TeachSession>(&session)
                .await?
                .and_then(|session| session.map_version_id);
            library
                .session_maps
                .extend(self.map_name(map_version).await?.map(|map| (session, map)));
        }
        Ok(library)
    }

    /// A version's flat steps. A draft is reviewed as if for publishing.
    async fn review(
        &self,
        mission: &Mission,
        version: &Version,
        faults: &mut Faults,
    ) -> Result<Option<Plan>> {
        let library = self.library(mission, version).await?;
        Ok(if version.is_released() {
            Some(library.expand(mission, version.version, &version.steps)?)
        } else {
            library.review(mission, version, faults).1
        })
    }
}

impl Fleet {
    /// What a published version expands to never changes, so it is cached.
    pub(crate) async fn plan(&self, unit: &UnitOfWork, pin: Pin) -> Result<Plan> {
        if let Some(plan) = self.plans.get(&pin) {
            return Ok(plan);
        }
        let mission = unit.get::<Mission>(&pin.mission_id).await?;
        let version = mission.released(pin.version)?;
        let plan =
            unit.library(&mission, version)
                .await?
                .expand(&mission, pin.version, &version.steps)?;
        self.plans.insert(pin, plan.clone());
        Ok(plan)
    }

    pub async fn mission_plan(&self, pin: Pin) -> Result<Plan> {
        self.plan(&UnitOfWork::new(&self.log, &Context::system()), pin)
            .await
    }

    pub async fn create_mission(
        &self,
        context: &Context,
        details: Details,
        steps: Vec<Value>,
    ) -> Result<Versioned<Mission>> {
        let (mut faults, mission_id) = (Faults::default(), new_id());
        let (details, steps) = (
            details.checked(&mut faults),
            read_steps(steps, &mut faults).into(),
        );
        let event = &faults.or(Event::MissionCreated {
            mission_id,
            details,
            version_id: new_id(),
            steps,
            taught_in: None,
        })?;
        context
            .run(&self.log, |unit| async move {
                unit.create(&mission_id, event.clone()).await
            })
            .await
    }

    pub async fn describe_mission(
        &self,
        context: &Context,
        id: MissionId,
        change: &(impl Fn(Details) -> Details + Sync),
    ) -> Result<Versioned<Mission>> {
        context
            .run(&self.log, |unit| async move {
                let details = unit.get::<Mission>(&id).await?.details;
                unit.execute(&id, Command::Describe(change(details))).await
            })
            .await
    }

    pub async fn set_draft(
        &self,
        context: &Context,
        id: MissionId,
        steps: Vec<Value>,
    ) -> Result<Versioned<Mission>> {
        let mut faults = Faults::default();
        let steps = read_steps(steps, &mut faults);
        faults.or(())?;
        self.execute(context, &id, || Command::SetDraft {
            id: new_id(),
            steps: steps.clone(),
        })
        .await
    }

    pub async fn open_draft(
        &self,
        context: &Context,
        id: MissionId,
        from: Option<u32>,
    ) -> Result<Versioned<Mission>> {
        self.execute(context, &id, || Command::OpenDraft { id: new_id(), from })
            .await
    }

    pub async fn discard_draft(
        &self,
        context: &Context,
        id: MissionId,
    ) -> Result<Versioned<Mission>> {
        self.execute(context, &id, || Command::DiscardDraft).await
    }

    pub async fn archive_mission(
        &self,
        context: &Context,
        id: MissionId,
    ) -> Result<Versioned<Mission>> {
        self.execute(context, &id, || Command::Archive).await
    }

    pub async fn restore_mission(
        &self,
        context: &Context,
        id: MissionId,
    ) -> Result<Versioned<Mission>> {
        self.execute(context, &id, || Command::Restore).await
    }

    /// Limits are checked against `robot`, or else against the robot that the draft was taught on.
    pub async fn publish_mission(
        &self,
        context: &Context,
        id: MissionId,
        robot: Option<&RobotId>,
    ) -> Result<Versioned<Mission>> {
        context
            .run(&self.log, |unit| async move {
                let mission = unit.get::<Mission>(&id).await?;
                let (draft, mut faults) = (mission.require_draft()?, Faults::default());
                let library = unit.library(&mission, draft).await?;
                let (steps, plan) = library.review(&mission, draft, &mut faults);
                let robot = match (robot, draft.taught_in) {
                    (Some(robot), _) => Some(unit.get::<Robot>(robot).await?),
                    (None, Some(session)) => match unit.peek::<TeachSession>(&session).await? {
                        Some(session) => unit.peek(&session.robot_id).await?,
                        None => None,
                    },
                    (None, None) => None,
                };
                if let Some((plan, robot)) = plan.as_ref().zip(robot) {
                    plan.check(&robot, &mut faults);
                }
                let derived = faults
                    .or(plan)?
                    .map(|plan| plan.derived())
                    .unwrap_or_default();
                unit.execute(
                    &id,
                    Command::Publish {
                        steps,
                        derived,
                        taught_on: library.maps_of(draft).pop_first(),
                    },
                )
                .await
            })
            .await
    }

    pub async fn expand_mission(
        &self,
        context: &Context,
        mission: &Mission,
        version: u32,
    ) -> Result<Plan> {
        let (version, mut faults) = (mission.version(version)?, Faults::default());
        let plan = UnitOfWork::new(&self.log, context)
            .review(mission, version, &mut faults)
            .await?;
        Ok(plan.ok_or_else(|| faults.refusal(retrace_domain::RefusalKind::Invalid))?)
    }

    /// Tries a version, by default the newest, against a robot where it now stands. Nothing moves.
    pub async fn dry_run(
        &self,
        context: &Context,
        id: MissionId,
        robot: &RobotId,
        version: Option<u32>,
    ) -> Result<DryRun> {
        let (unit, mut faults) = (UnitOfWork::new(&self.log, context), Faults::default());
        let (mission, robot) = (
            unit.get::<Mission>(&id).await?,
            unit.get::<Robot>(robot).await?,
        );
        if let Err(archived) = mission.require_active() {
            faults.add("", archived.code, archived.detail);
        }
        let plan = unit
            .review(
                &mission,
                mission.version(version.unwrap_or(mission.newest().version))?,
                &mut faults,
            )
            .await?;
        let map = unit
            .map_name(robot.map())
            .await?
            .as_deref()
            .map(MapName::new);
        if let Some(Err(wrong_map)) = plan.as_ref().map(|plan| plan.runs_on(map.as_ref())) {
            faults.absorb("", wrong_map);
        }
        let start = self
            .views
            .state(&robot, None)
            .await?
            .reading()
            .snapshot(robot.capabilities());
        Ok(DryRun::of(plan.as_ref(), &robot, &start, faults))
    }

    /// Every version that reaches the mission, level by level, each by its shortest way.
    pub async fn used_by(&self, mission: &Mission) -> Result<Vec<Usage>> {
        let published = mission.published().map_or(0, |version| version.version);
        // For each version of the last level: the versions of the mission that it reaches, and by which way.
        let mut level: BTreeMap<Pin, Vec<(u32, Vec<Pin>)>> = mission
            .versions
            .keys()
            .map(|&version| {
                (
                    Pin {
                        mission_id: mission.mission_id,
                        version,
                    },
                    vec![(version, Vec::new())],
                )
            })
            .collect();
        let (mut usages, mut seen) = (Vec::new(), BTreeSet::new());
        for depth in 1..=MAX_DEPTH {
            let pinned: BTreeSet<MissionId> = level.keys().map(|pin| pin.mission_id).collect();
            let below = std::mem::take(&mut level);
            for user in self
                .views
                .all::<Mission>(Query::default().with("pins", pinned))
                .await?
                .into_iter()
                .map(|row| row.entity)
            {
                for version in user.versions.values() {
                    let own = Pin {
                        mission_id: user.mission_id,
                        version: version.version,
                    };
                    for (pinned_version, via) in version
                        .pins()
                        .filter_map(|pin| below.get(&pin))
                        .flatten()
                        .cloned()
                    {
                        if !seen.insert((own, pinned_version)) {
                            continue;
                        }
                        level
                            .entry(own)
                            .or_default()
                            .push((pinned_version, [&[own][..], &via].concat()));
                        usages.push(Usage {
                            mission_id: own.mission_id,
                            name: user.details.name.clone(),
                            version: own.version,
                            status: version.status,
                            depth,
                            pinned_version,
                            behind: pinned_version < published,
                            via,
                        });
                    }
                }
            }
            if level.is_empty() {
                break;
            }
        }
        Ok(usages)
    }

    pub async fn export_mission(
        &self,
        context: &Context,
        mission: &Mission,
        version: Option<u32>,
    ) -> Result<Bundle> {
        let version = mission
            .released(version.unwrap_or(mission.published().unwrap_or(mission.newest()).version))?;
        Ok(UnitOfWork::new(&self.log, context)
            .library(mission, version)
            .await?
            .bundle(mission, version))
    }

    /// Takes all of the bundle or nothing, and never overwrites.
    pub async fn import_missions(
        &self,
        context: &Context,
        bundle: &Bundle,
    ) -> Result<ImportReport> {
        context
            .run(&self.log, |unit| async move {
                let (mut here, mut clashes) = (Library::default(), Faults::default());
                for (index, entry) in bundle.missions.iter().enumerate() {
                    here.missions.extend(
                        unit.peek::<Mission>(&entry.mission_id)
                            .await?
                            .map(|mission| (entry.mission_id, mission)),
                    );
                    let owner = unit
                        .log
                        .claim_owner(&Claim::MissionName(entry.name.trim().into()).key())
                        .await?;
                    if owner.is_some_and(|owner| owner != entry.mission_id.to_string()) {
                        clashes.add(
                            &format!("/missions/{index}/name"),
                            "name_clash",
                            format!("another mission here is named \"{}\"", entry.name),
                        );
                    }
                }
                let mut report = ImportReport {
                    mission_id: Some(bundle.mission_id),
                    ..ImportReport::default()
                };
                for (mission_id, details, version) in bundle.unpack(&here, unit.stamp(), clashes)? {
                    let pin = Pin {
                        mission_id,
                        version: version.version,
                    };
                    let known = unit.peek::<Mission>(&mission_id).await?;
                    let list = if known
                        .as_ref()
                        .is_some_and(|known| known.versions.contains_key(&pin.version))
                    {
                        &mut report.unchanged
                    } else {
                        &mut report.created
                    };
                    list.push(pin);
                    match known {
                        Some(_) => {
                            unit.execute::<Mission>(&mission_id, Command::Import(version))
                                .await?
                        }
                        None => {
                            unit.create(
                                &mission_id,
                                Event::MissionImported {
                                    mission_id,
                                    details,
                                    version,
                                },
                            )
                            .await?
                        }
                    };
                }
                Ok(report)
            })
            .await
    }
}
