//! Missions and their versions.

use retrace_domain::{
    DateTime, MissionId, MissionVersionId, RobotId, UserId, mission::*, robot::Capabilities,
    user::Role::*,
};
use retrace_workflows::{
    Versioned,
    mission::{ImportReport, Usage},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantNames;
use utoipa::ToSchema;

use crate::{
    http::{Call, IMPORT_LIMIT, List, Param, Reply, Result, Routes, patch},
    resource::{Resource, changed, created, find, find_at},
};

pub(crate) fn routes(routes: &mut Routes) {
    routes.resource::<Mission>(Viewer);
    routes
        .json(
            Operator,
            "POST /missions createMission Create a mission with a draft",
            create,
        )
        .creates();
    routes.json(
        Operator,
        "PATCH /missions/{id} updateMission Change its name, description or metadata",
        update,
    );
    routes.json(
        Operator,
        "PUT /missions/{id}/draft setDraft Set the draft's steps, opening the next version if need be",
        set_draft,
    );
    routes.json(
        Operator,
        "POST /missions/{id}/draft openDraft Open a draft as a copy of a version",
        open_draft,
    );
    routes.plain(
        Operator,
        "DELETE /missions/{id}/draft discardDraft Discard the draft",
        async |call| {
            changed(
                &call,
                call.fleet().discard_draft(&call.context, call.id()?).await,
            )
            .await
        },
    );
    routes.json(
        Planner,
        "POST /missions/{id}/publish publishMission Check the draft and publish it",
        publish,
    );
    routes.plain(
        Planner,
        "POST /missions/{id}/archive archiveMission Archive it",
        async |call| {
            changed(
                &call,
                call.fleet()
                    .archive_mission(&call.context, call.id()?)
                    .await,
            )
            .await
        },
    );
    routes.plain(
        Planner,
        "POST /missions/{id}/restore restoreMission Bring it back from the archive",
        async |call| {
            changed(
                &call,
                call.fleet()
                    .restore_mission(&call.context, call.id()?)
                    .await,
            )
            .await
        },
    );
    routes
        .plain(
            Viewer,
            "GET /missions/{id}/versions listVersions Its versions",
            versions,
        )
        .paged()
        .takes([Param::AS_OF, Param::word("status", VersionStatus::VARIANTS)]);
    routes
        .plain(
            Viewer,
            "GET /missions/{id}/versions/{n} getVersion One version",
            version,
        )
        .takes([Param::AS_OF]);
    routes.plain(
        Viewer,
        "GET /missions/{id}/versions/{n}/expanded expandVersion Its flat steps",
        expanded,
    );
    routes
        .plain(
            Viewer,
            "GET /missions/{id}/versions/{n}/diff diffVersion What changed from another version",
            compare,
        )
        .takes([Param::number(
            "against",
            "The default is the version before",
        )]);
    routes
        .plain(
            Viewer,
            "GET /missions/{id}/used-by listUsages Every version that reaches this mission",
            used_by,
        )
        .paged();
    routes
        .json(Viewer, "POST /missions/{id}/dry-run dryRun Check and time a version on a robot, moving nothing", dry_run)
        .reads_only();
    routes
        .plain(
            Viewer,
            "GET /missions/{id}/export exportMission The mission with all that it references",
            export,
        )
        .takes([Param::number("version", "The default is the published one")]);
    routes
        .json(
            Planner,
            "POST /missions/import importMissions Import an export, never overwriting",
            import,
        )
        .limited_to(IMPORT_LIMIT)
        .answers(&[200, 201]);
}

/// `version` and `steps` are those of the newest version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Mission)]
pub(crate) struct MissionView {
    pub(crate) mission_id: MissionId,
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    pub(crate) metadata: Option<Value>,
    pub(crate) status: MissionStatus,
    pub(crate) version: u32,
    pub(crate) mission_version_id: MissionVersionId,
    pub(crate) published_version: Option<u32>,
    pub(crate) draft_version: Option<u32>,
    pub(crate) steps: Vec<Step>,
    pub(crate) created_by: Option<UserId>,
    pub(crate) created_at: DateTime,
    pub(crate) updated_at: DateTime,
    pub(crate) archived_at: Option<DateTime>,
}

/// What is required, and the action time, are worked out at publishing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MissionVersion {
    mission_version_id: MissionVersionId,
    mission_id: MissionId,
    version: u32,
    status: VersionStatus,
    created_by: Option<UserId>,
    created_at: DateTime,
    published_at: Option<DateTime>,
    required_capabilities: Option<Capabilities>,
    required_has_hoist: bool,
    required_has_telescope: bool,
    required_has_rotate: bool,
    required_has_grip: bool,
    estimated_action_time_seconds: Option<f64>,
    derived_from_mission_version_id: Option<MissionVersionId>,
    steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewMission {
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metadata: Option<Value>,
    #[schema(value_type = Option<Vec<StepInput>>)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<Value>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct MissionChanges {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(deserialize_with = "patch")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    description: Option<Option<String>>,
    #[serde(deserialize_with = "patch")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metadata: Option<Option<Value>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DraftSteps {
    #[schema(value_type = Vec<StepInput>)]
    steps: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DraftSource {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    from_version: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct PublishRequest {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    robot_id: Option<RobotId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DryRunRequest {
    robot_id: RobotId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    version: Option<u32>,
}

impl From<Mission> for MissionView {
    fn from(mission: Mission) -> Self {
        let (
            newest,
            Details {
                name,
                description,
                metadata,
            },
        ) = (mission.newest(), mission.details.clone());
        let Mission {
            mission_id,
            created_by,
            created_at,
            updated_at,
            archived_at,
            ..
        } = mission;
        Self {
            status: mission.status(),
            version: newest.version,
            mission_version_id: newest.mission_version_id,
            published_version: mission.published().map(|version| version.version),
            draft_version: mission.draft().map(|version| version.version),
            steps: newest.steps.to_vec(),
            mission_id,
            name,
            description,
            metadata,
            created_by,
            created_at,
            updated_at,
            archived_at,
        }
    }
}

impl MissionVersion {
    fn new(mission_id: MissionId, source: &Version) -> Self {
        let &Version {
            mission_version_id,
            version,
            status,
            created_by,
            created_at,
            published_at,
            derived_from,
            derived,
            ..
        } = source;
        let required = derived.unwrap_or_default().required_capabilities;
        Self {
            required_capabilities: derived.map(|_| required),
            required_has_hoist: required.has_hoist,
            required_has_telescope: required.has_telescope,
            required_has_rotate: required.has_rotate,
            required_has_grip: required.has_grip,
            estimated_action_time_seconds: derived
                .map(|derived| derived.estimated_action_time_seconds),
            derived_from_mission_version_id: derived_from,
            steps: source.steps.to_vec(),
            mission_version_id,
            mission_id,
            version,
            status,
            created_by,
            created_at,
            published_at,
        }
    }
}

impl Resource for Mission {
    const PATH: &'static str = "/missions";
    type View = MissionView;
}

async fn create(
    call: Call,
    NewMission {
        name,
        description,
        metadata,
        steps,
    }: NewMission,
) -> Result<Reply<MissionView>> {
    created(
        &call,
        call.fleet()
            .create_mission(
                &call.context,
                Details {
                    name,
                    description,
                    metadata,
                },
                steps.unwrap_or_default(),
            )
            .await,
    )
    .await
}

async fn update(call: Call, changes: MissionChanges) -> Result<Reply<MissionView>> {
    let change = |old: Details| {
        let MissionChanges {
            name,
            description,
            metadata,
        } = changes.clone();
        Details {
            name: name.unwrap_or(old.name),
            description: description.unwrap_or(old.description),
            metadata: metadata.unwrap_or(old.metadata),
        }
    };
    changed(
        &call,
        call.fleet()
            .describe_mission(&call.context, call.id()?, &change)
            .await,
    )
    .await
}

async fn set_draft(call: Call, DraftSteps { steps }: DraftSteps) -> Result<Reply<MissionView>> {
    changed(
        &call,
        call.fleet()
            .set_draft(&call.context, call.id()?, steps)
            .await,
    )
    .await
}

async fn open_draft(
    call: Call,
    DraftSource { from_version }: DraftSource,
) -> Result<Reply<MissionView>> {
    changed(
        &call,
        call.fleet()
            .open_draft(&call.context, call.id()?, from_version)
            .await,
    )
    .await
}

async fn publish(
    call: Call,
    PublishRequest { robot_id }: PublishRequest,
) -> Result<Reply<MissionVersion>> {
    let Versioned {
        value: mission,
        sequence,
    } = call
        .fleet()
        .publish_mission(&call.context, call.id()?, robot_id.as_ref())
        .await?;
    Ok(Reply::new(MissionVersion::new(mission.mission_id, mission.newest())).tagged(sequence))
}

async fn versions(call: Call) -> Result<List<MissionVersion>> {
    let mission: Mission = find(&call).await?;
    let wanted = mission.versions.values().filter(|version| {
        call.text("status")
            .is_none_or(|statuses| statuses.contains(&version.status.to_string()))
    });
    Ok(
        List::slice(&call, wanted, |version| Some(version.created_at))?
            .map(|version| MissionVersion::new(mission.mission_id, version)),
    )
}

async fn version(call: Call) -> Result<Reply<MissionVersion>> {
    let (
        Versioned::<Mission> {
            value: mission,
            sequence,
        },
        _,
    ) = find_at(&call).await?;
    Ok(Reply::new(MissionVersion::new(
        mission.mission_id,
        mission.version(call.segment("n")?)?,
    ))
    .tagged(sequence))
}

async fn expanded(call: Call) -> Result<Reply<Plan>> {
    Ok(Reply::new(
        call.fleet()
            .expand_mission(&call.context, &find(&call).await?, call.segment("n")?)
            .await?,
    ))
}

async fn compare(call: Call) -> Result<Reply<Diff>> {
    let (mission, number): (Mission, u32) = (find(&call).await?, call.segment("n")?);
    let before = mission
        .versions
        .range(..number)
        .next_back()
        .map_or(number, |(before, _)| *before);
    Ok(Reply::new(diff(
        mission.version(call.param("against")?.unwrap_or(before))?,
        mission.version(number)?,
    )))
}

async fn used_by(call: Call) -> Result<List<Usage>> {
    List::slice(
        &call,
        call.fleet().used_by(&find(&call).await?).await?,
        |_| None,
    )
}

async fn dry_run(
    call: Call,
    DryRunRequest { robot_id, version }: DryRunRequest,
) -> Result<Reply<DryRun>> {
    Ok(Reply::new(
        call.fleet()
            .dry_run(&call.context, call.id()?, &robot_id, version)
            .await?,
    ))
}

async fn export(call: Call) -> Result<Reply<Bundle>> {
    Ok(Reply::new(
        call.fleet()
            .export_mission(&call.context, &find(&call).await?, call.param("version")?)
            .await?,
    ))
}

async fn import(call: Call, bundle: Bundle) -> Result<Reply<ImportReport>> {
    let report = call.fleet().import_missions(&call.context, &bundle).await?;
    Ok(if report.created.is_empty() {
        Reply::new(report)
    } else {
        Reply::new(report).created(format!("/missions/{}", bundle.mission_id))
    })
}
