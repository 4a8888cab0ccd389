//! Creating, starting and stopping a session.
//!
//! A request only asks the robot, and then watches the session. The controllers carry on from
//! there, so a crash loses nothing.

use chrono::TimeDelta;
use retrace_domain::{
    Entity, MapVersionId, MissionId, MissionVersionId, Refusal, RobotId, TeachSessionId,
    control::WorkingSet,
    mission::Mission,
    robot::Robot,
    teach::{Ask, Event, TeachSession, TeachStatus},
};
use tokio::time::timeout;

use super::Teaching;
use crate::{
    Context, Result, Versioned,
    command::{UnitOfWork, working_set::include},
    new_id,
    robot::{robot_refused, robot_silent},
    to_duration,
};

/// A start takes two answers of the robot: one to the start itself, and one to the change of mode.
const MAX_ANSWERS: i32 = 2;
/// How long the controllers get, beyond the robot's time to answer, to record the outcome.
const OUTCOME_MARGIN: TimeDelta = TimeDelta::seconds(6);

pub struct SessionRequest {
    pub robot_id: RobotId,
    /// The default is the map that the robot is on.
    pub map_version_id: Option<MapVersionId>,
    /// The mission to whose draft the session's points will be added.
    pub draft_mission_id: Option<MissionId>,
}

impl Teaching {
    pub async fn create(
        &self,
        context: &Context,
        request: &SessionRequest,
    ) -> Result<Versioned<TeachSession>> {
        context
            .run(&self.log, |unit| create_session(unit, request))
            .await
    }

    pub async fn start(
        &self,
        context: &Context,
        id: TeachSessionId,
    ) -> Result<Versioned<TeachSession>> {
        self.call_off_upkeep(context, id).await?;
        let sequence_before = context
            .run(&self.log, |unit| self.ask_to_start(unit, id))
            .await?;
        self.wait_for_outcome(context, id, sequence_before).await
    }

    pub async fn stop(
        &self,
        context: &Context,
        id: TeachSessionId,
    ) -> Result<Versioned<TeachSession>> {
        let sequence_before = context
            .run(&self.log, |unit| self.ask_to_stop(unit, id))
            .await?;
        self.wait_for_outcome(context, id, sequence_before).await
    }

    /// Returns the sequence that the session had before.
    async fn ask_to_start(&self, unit: UnitOfWork, id: TeachSessionId) -> Result<i64> {
        let mut working_set = WorkingSet::default();
        let robot = include_with_robot(&mut working_set, &unit, id).await?;
        robot.require_online()?;
        self.link.require_connected()?;
        let sequence_before = working_set.sequence::<TeachSession>(&id);

        let mut transaction = self.rules.begin(&unit, working_set);
        transaction.start_session(id, unit.correlation_id())?;
        unit.record(transaction)?;
        Ok(sequence_before)
    }

    /// Returns the sequence that the session had before.
    async fn ask_to_stop(&self, unit: UnitOfWork, id: TeachSessionId) -> Result<i64> {
        let mut working_set = WorkingSet::default();
        include_with_robot(&mut working_set, &unit, id).await?;
        let sequence_before = working_set.sequence::<TeachSession>(&id);

        let mut transaction = self.rules.begin(&unit, working_set);
        transaction.stop_session(id, unit.correlation_id())?;
        unit.record(transaction)?;
        Ok(sequence_before)
    }

    /// Waits until the robot has answered a start or a stop, or the controllers have given up on
    /// it.
    async fn wait_for_outcome(
        &self,
        context: &Context,
        id: TeachSessionId,
        sequence_before: i64,
    ) -> Result<Versioned<TeachSession>> {
        let time_limit = to_duration(self.rules.ack_timeout() * MAX_ANSWERS + OUTCOME_MARGIN);
        let Ok(settled) = timeout(time_limit, self.wait_until_settled(id)).await else {
            return Err(robot_silent("the robot has not answered yet").into());
        };
        let session = settled?;

        // The controllers appended the outcome, and the request's position must include it.
        let head = self.log.head().await?;
        context.advance_position(head.event_position);

        require_no_failure_since(&session, sequence_before)?;
        Ok(session)
    }

    /// Waits until the session asks nothing more of its robot than to leave teach mode.
    async fn wait_until_settled(&self, id: TeachSessionId) -> Result<Versioned<TeachSession>> {
        let mut session_changes = self.log.subscribe(&[TeachSession::TYPE]);
        loop {
            let unit = UnitOfWork::unscoped(&self.log);
            let session = unit.get_versioned::<TeachSession>(&id).await?;
            if matches!(session.value.ask(), None | Some(Ask::Release)) {
                return Ok(session);
            }
            session_changes.wait().await;
        }
    }
}

async fn create_session(
    unit: UnitOfWork,
    request: &SessionRequest,
) -> Result<Versioned<TeachSession>> {
    let id = new_id();
    let robot = unit.get::<Robot>(&request.robot_id).await?;
    robot.require_in_fleet()?;
    let draft_mission_version_id = match request.draft_mission_id {
        Some(mission_id) => draft_version_id(&unit, mission_id).await?,
        None => None,
    };

    let created = Event::TeachSessionCreated {
        teach_session_id: id,
        map_version_id: request.map_version_id.or(robot.map()),
        robot_id: robot.robot_id,
        draft_mission_id: request.draft_mission_id,
        draft_mission_version_id,
    };
    unit.create(&id, created).await
}

/// The id of a mission's draft, if it has one. It refuses an archived mission.
async fn draft_version_id(
    unit: &UnitOfWork,
    mission_id: MissionId,
) -> Result<Option<MissionVersionId>> {
    let mission = unit.get::<Mission>(&mission_id).await?;
    mission.require_active()?;
    Ok(mission.draft().map(|draft| draft.mission_version_id))
}

/// Adds a session and its robot, and gives the robot.
async fn include_with_robot(
    working_set: &mut WorkingSet,
    unit: &UnitOfWork,
    id: TeachSessionId,
) -> Result<Robot> {
    let session = include::<TeachSession>(working_set, unit, &id).await?;
    include::<Robot>(working_set, unit, &session.robot_id).await
}

/// A failure that came after the request's own event is the answer to that request. An older one is
/// not.
fn require_no_failure_since(
    session: &Versioned<TeachSession>,
    sequence_before: i64,
) -> Result<(), Refusal> {
    let sequence_of_request = sequence_before + 1;
    if session.value.status != TeachStatus::Failed || session.sequence <= sequence_of_request {
        return Ok(());
    }
    match &session.value.failure {
        Some(failure) if failure.code == "robot_refused" => {
            Err(robot_refused(failure.message.clone()))
        }
        Some(failure) => Err(robot_silent(&failure.message)),
        None => Ok(()),
    }
}
