//! Turning a session's points into a mission's steps.

use retrace_domain::{
    Faults, Refusal, TeachSessionId,
    map::MapName,
    mission::{self, Details, Mission},
    teach::*,
};
use serde_json::Value;

use crate::{Context, Fleet, Result, Versioned, new_id, unit_of_work::UnitOfWork};

impl Fleet {
    /// Adds to the draft that the session was opened for, or else makes a new mission, and says whether it did.
    /// A session that still records is stopped first.
    pub async fn save_mission(
        &self,
        context: &Context,
        id: TeachSessionId,
        name: Option<&str>,
        metadata: Option<&Value>,
    ) -> Result<(Versioned<Mission>, bool)> {
        if UnitOfWork::new(&self.log, context)
            .get::<TeachSession>(&id)
            .await
            .is_ok_and(|session| {
                session.status == TeachStatus::Recording && !session.points.is_empty()
            })
        {
            self.stop_session(&context.preparatory(), id).await?;
            return self
                .save_stopped(
                    &Context {
                        if_match: None,
                        ..context.clone()
                    },
                    id,
                    name,
                    metadata,
                )
                .await;
        }
        self.save_stopped(context, id, name, metadata).await
    }

    async fn save_stopped(
        &self,
        context: &Context,
        id: TeachSessionId,
        name: Option<&str>,
        metadata: Option<&Value>,
    ) -> Result<(Versioned<Mission>, bool)> {
        context
            .run(&self.log, |unit| async move {
                let session = unit.get::<TeachSession>(&id).await?;
                let (steps, version_id) = (session.steps()?, new_id());
                let mut faults = Faults::default();
                let name = name.map(|name| faults.name("/missionName", name));
                let saved = match (session.draft_mission_id, faults.or(name)?) {
                    (Some(mission_id), name) => {
                        let mission = unit.get::<Mission>(&mission_id).await?;
                        require_same_map(&unit, &mission, &session).await?;
                        let old = mission.details;
                        let details = Details {
                            name: name.unwrap_or(old.name),
                            metadata: metadata.cloned().or(old.metadata),
                            description: old.description,
                        };
                        unit.execute::<Mission>(&mission_id, mission::Command::Describe(details))
                            .await?;
                        unit.execute::<Mission>(
                            &mission_id,
                            mission::Command::AddTaught {
                                id: version_id,
                                steps,
                                session: id,
                            },
                        )
                        .await?
                    }
                    (None, Some(name)) => {
                        let (mission_id, mut faults) = (new_id(), Faults::default());
                        let details = Details {
                            name,
                            description: None,
                            metadata: metadata.cloned(),
                        }
                        .checked(&mut faults);
                        unit.create(
                            &mission_id,
                            faults.or(mission::Event::MissionCreated {
                                mission_id,
                                details,
                                version_id,
                                steps: steps.into(),
                                taught_in: Some(id),
                            })?,
                        )
                        .await?
                    }
                    (None, None) => {
                        return Err(Refusal::invalid(
                            "/missionName",
                            "missing_field",
                            "a new mission needs a name",
                        )
                        .into());
                    }
                };
                unit.execute::<TeachSession>(
                    &id,
                    Command::Save {
                        mission_id: saved.value.mission_id,
                        version_id: saved.value.newest().mission_version_id,
                    },
                )
                .await?;
                Ok((saved, session.draft_mission_id.is_none()))
            })
            .await
    }
}

/// Coordinates from two maps would make a mission that is right on neither.
async fn require_same_map(
    unit: &UnitOfWork,
    mission: &Mission,
    session: &TeachSession,
) -> Result<()> {
    let Some(taught_now) = unit.map_name(session.map_version_id).await? else {
        return Ok(());
    };
    let taught_before = unit
        .library(mission, mission.newest())
        .await?
        .maps_of(mission.newest());
    match taught_before
        .iter()
        .find(|before| MapName::new(before) != MapName::new(&taught_now))
    {
        Some(other) => {
            let detail = format!(
                "the mission was taught on the map \"{other}\", and this session is on \"{taught_now}\""
            );
            Err(Refusal::invalid("", "wrong_map", detail).into())
        }
        None => Ok(()),
    }
}
