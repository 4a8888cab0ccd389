//! Turning a session's points into a mission's steps.

use retrace_domain::{
    Faults, MissionId, MissionVersionId, Refusal, TeachSessionId,
    map::MapName,
    mission::{self, Details, Frame, Mission, Parameter, WrittenStep},
    teach::{Command, TeachSession, TeachStatus},
};
use serde_json::Value;

use super::Teaching;
use crate::{
    Context, Result, Versioned,
    command::UnitOfWork,
    map::{map_name, version_in_use},
    mission::load_library,
    new_id,
};

/// An existing mission keeps what is left out here. A new one needs a name.
pub struct SaveOptions {
    pub mission_name: Option<String>,
    pub metadata: Option<Value>,
    /// The name or the id of the point that every pose is to be an offset from.
    pub relative_to: Option<String>,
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
            relative_to: self.relative_to.clone(),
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
    steps: Vec<WrittenStep>,
    is_relative: bool,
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
        if let Some(session) = self.session_to_stop(&context, id).await {
            // What would be refused must not end the recording.
            session.require_owner(context.user)?;
            station_frame(&UnitOfWork::new(&self.log, &context), &session, options).await?;
            self.stop(&context.without_idempotency(), id).await?;
            // The stop has checked the caller's `If-Match`, and has changed the session since.
            context = context.without_if_match();
        }

        let (mission, is_new) = context
            .run(&self.log, |unit| save_session(unit, id, options))
            .await?;
        Ok(SavedMission { mission, is_new })
    }

    /// The session, if it is recording and has points. If it can't be read, saving it will say why,
    /// or find the receipt of an earlier request.
    async fn session_to_stop(&self, context: &Context, id: TeachSessionId) -> Option<TeachSession> {
        let unit = UnitOfWork::new(&self.log, context);
        let session = unit.get::<TeachSession>(&id).await.ok()?;
        let has_to_stop = session.status == TeachStatus::Recording && !session.points.is_empty();
        has_to_stop.then_some(session)
    }
}

/// The frame of the point that the steps are to be relative to, if there is one.
async fn station_frame(
    unit: &UnitOfWork,
    session: &TeachSession,
    options: &SaveOptions,
) -> Result<Option<Frame>> {
    let Some(name_or_id) = &options.relative_to else {
        return Ok(None);
    };
    let Some(map_id) = session.map_version_id else {
        return Err(
            Refusal::invalid("/relativeTo", "map_needed", "the session is on no map").into(),
        );
    };
    let map = version_in_use(unit, map_id).await?;
    match map.point_called(name_or_id) {
        Ok((_, point)) => Ok(Some(Frame::of(point))),
        Err(refusal) => Err(Refusal::invalid("/relativeTo", refusal.code, refusal.detail).into()),
    }
}

async fn save_session(
    unit: UnitOfWork,
    id: TeachSessionId,
    options: &SaveOptions,
) -> Result<StoredSave> {
    let session = unit.get::<TeachSession>(&id).await?;
    let station = station_frame(&unit, &session, options).await?;
    let taught = Taught {
        session_id: id,
        steps: session.steps(station)?,
        is_relative: station.is_some(),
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
        is_relative: taught.is_relative,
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
        parameters: taught
            .is_relative
            .then(Parameter::station)
            .into_iter()
            .collect(),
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
