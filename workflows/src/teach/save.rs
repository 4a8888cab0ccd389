//! Turning a session's points into a mission's steps.

use retrace_domain::{
    Faults, MissionId, MissionVersionId, Refusal, TeachSessionId,
    map::MapName,
    mission::{self, Details, Mission, Step},
    teach::{Command, TeachSession, TeachStatus},
};
use serde_json::Value;

use super::Teaching;
use crate::{
    Context, Result, Versioned, command::UnitOfWork, map::map_name, mission::load_library, new_id,
};

/// An existing mission keeps what is left out here. A new one needs a name.
pub struct SaveOptions {
    pub mission_name: Option<String>,
    pub metadata: Option<Value>,
}

impl SaveOptions {
    /// The same options, with the name trimmed.
    fn checked(&self) -> Result<Self, Refusal> {
        let mut faults = Faults::default();
        let mission_name = self
            .mission_name
            .as_deref()
            .map(|name| faults.check_name("/missionName", name));
        faults.into_result(Self {
            mission_name,
            metadata: self.metadata.clone(),
        })
    }
}

pub struct SavedMission {
    pub mission: Versioned<Mission>,
    /// Whether the mission was made for this session.
    pub is_new: bool,
}

/// A [`SavedMission`] as receipts store it.
type StoredSave = (Versioned<Mission>, bool);

/// The steps that a session has recorded.
struct Taught {
    session_id: TeachSessionId,
    steps: Vec<Step>,
    /// The id for the draft that takes them, if one has to be opened.
    version_id: MissionVersionId,
}

impl Teaching {
    /// Adds to the draft that the session was opened for, or else makes a new mission. A session
    /// that still records is stopped first.
    pub async fn save_mission(
        &self,
        context: &Context,
        id: TeachSessionId,
        options: &SaveOptions,
    ) -> Result<SavedMission> {
        let mut context = context.clone();
        if self.is_recording_with_points(&context, id).await {
            self.stop(&context.without_idempotency(), id).await?;
            // The stop has checked the caller's `If-Match`, and has changed the session since.
            context = context.without_if_match();
        }

        let (mission, is_new) = context
            .run(&self.log, |unit| save_session(unit, id, options))
            .await?;
        Ok(SavedMission { mission, is_new })
    }

    /// If the session can't be read, saving it will say why, or find the receipt of an earlier
    /// request.
    async fn is_recording_with_points(&self, context: &Context, id: TeachSessionId) -> bool {
        let unit = UnitOfWork::new(&self.log, context);
        let Ok(session) = unit.get::<TeachSession>(&id).await else {
            return false;
        };
        session.status == TeachStatus::Recording && !session.points.is_empty()
    }
}

async fn save_session(
    unit: UnitOfWork,
    id: TeachSessionId,
    options: &SaveOptions,
) -> Result<StoredSave> {
    let session = unit.get::<TeachSession>(&id).await?;
    let taught = Taught {
        session_id: id,
        steps: session.steps()?,
        version_id: new_id(),
    };
    let options = options.checked()?;

    let mission = match session.draft_mission_id {
        Some(mission_id) => {
            let mission = unit.get::<Mission>(&mission_id).await?;
            require_same_map(&unit, &mission, &session).await?;
            add_to_draft(&unit, mission, taught, options).await?
        }
        None => create_mission(&unit, taught, options).await?,
    };

    let save = Command::Save {
        mission_id: mission.value.mission_id,
        version_id: mission.value.newest().mission_version_id,
    };
    unit.execute::<TeachSession>(&id, save).await?;

    let is_new = session.draft_mission_id.is_none();
    Ok((mission, is_new))
}

async fn add_to_draft(
    unit: &UnitOfWork,
    mission: Mission,
    taught: Taught,
    options: SaveOptions,
) -> Result<Versioned<Mission>> {
    let describe = mission::Command::Describe(Details {
        name: options.mission_name.unwrap_or(mission.details.name),
        description: mission.details.description,
        metadata: options.metadata.or(mission.details.metadata),
    });
    unit.execute::<Mission>(&mission.mission_id, describe)
        .await?;

    let add_steps = mission::Command::AddTaught {
        id: taught.version_id,
        steps: taught.steps,
        session: taught.session_id,
    };
    unit.execute(&mission.mission_id, add_steps).await
}

async fn create_mission(
    unit: &UnitOfWork,
    taught: Taught,
    options: SaveOptions,
) -> Result<Versioned<Mission>> {
    let Some(name) = options.mission_name else {
        let detail = "a new mission needs a name";
        return Err(Refusal::invalid("/missionName", "missing_field", detail).into());
    };
    let details = Details {
        name,
        description: None,
        metadata: options.metadata,
    };
    let mut faults = Faults::default();
    let details = details.checked(&mut faults);
    faults.require_none()?;

    let mission_id: MissionId = new_id();
    let created = mission::Event::MissionCreated {
        mission_id,
        details,
        version_id: taught.version_id,
        steps: taught.steps.into(),
        taught_in: Some(taught.session_id),
    };
    unit.create(&mission_id, created).await
}

/// Coordinates from two maps would make a mission that is right on neither.
async fn require_same_map(
    unit: &UnitOfWork,
    mission: &Mission,
    session: &TeachSession,
) -> Result<()> {
    let Some(session_map) = map_name(unit, session.map_version_id).await? else {
        return Ok(());
    };
    let newest = mission.newest();
    let library = load_library(unit, mission, newest).await?;

    for mission_map in library.maps_of(newest) {
        if MapName::new(&mission_map) != MapName::new(&session_map) {
            let detail = format!(
                "the mission was taught on the map \"{mission_map}\", and this session is on \"{session_map}\""
            );
            return Err(Refusal::invalid("", "wrong_map", detail).into());
        }
    }
    Ok(())
}
