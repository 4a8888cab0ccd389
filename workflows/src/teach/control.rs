//! Driving a robot by hand during a session.

use retrace_domain::{
    DateTime, MissionId, Refusal, TeachSessionId,
    map::MapName,
    mission::{Arguments, Call, Mission, Plan},
    program::Work,
    robot::{Robot, RobotCommand, TeachMode},
    teach::TeachSession,
};
use retrace_eventlog::now;

use super::{Teaching, ownership::note_driving, recording_robot};
use crate::{
    Context, Result,
    command::UnitOfWork,
    map::{map_name, map_of_robot},
    mission::default_version,
    robot::{CommandAck, SentCommand},
};

/// What an operator can tell the robot of a session.
pub enum Control {
    SetMode(TeachMode),
    /// A jog or a move to a pose.
    Drive(RobotCommand),
    /// Makes sure that the robot's state is fresh.
    Snapshot,
    Replay(Replay),
    /// Halts the robot. The session goes on.
    Stop,
}

/// Plays a mission.
pub struct Replay {
    pub mission_id: MissionId,
    /// The default is the published one.
    pub version: Option<u32>,
    pub arguments: Arguments,
}

/// A control that is stored first and sent after.
enum Instruction<'a> {
    Command(RobotCommand),
    /// Becomes a command once the mission's plan is loaded and checked.
    Replay(&'a Replay),
}

impl Teaching {
    /// Returns once the robot has acknowledged the control.
    pub async fn control(
        &self,
        context: &Context,
        id: TeachSessionId,
        control: &Control,
        expires_at: Option<DateTime>,
    ) -> Result<CommandAck> {
        let instruction = match control {
            Control::Stop => return self.halt(context, id, expires_at).await,
            Control::Snapshot => return self.snapshot(context, id).await,
            Control::SetMode(mode) => Instruction::Command(RobotCommand::SetTeachMode(*mode, id)),
            Control::Drive(command) => Instruction::Command(command.clone()),
            Control::Replay(replay) => Instruction::Replay(replay),
        };

        let sent = context
            .run(&self.log, |unit| {
                self.send(unit, id, &instruction, expires_at)
            })
            .await?;
        self.messenger.wait_for_ack(sent).await
    }

    async fn snapshot(&self, context: &Context, id: TeachSessionId) -> Result<CommandAck> {
        let robot_id = self.observe(context, id).await?.robot.robot_id;
        context
            .without_idempotency()
            .run(&self.log, |unit| async move {
                note_driving(&unit, &self.rules, id).await
            })
            .await?;
        let correlation_id = context.correlation_id.clone();
        Ok(CommandAck::new(robot_id, correlation_id, now()))
    }

    async fn send(
        &self,
        unit: UnitOfWork,
        id: TeachSessionId,
        instruction: &Instruction<'_>,
        expires_at: Option<DateTime>,
    ) -> Result<SentCommand> {
        let robot = recording_robot(&unit, id).await?;
        let command = match instruction {
            Instruction::Command(command) => command.clone(),
            Instruction::Replay(replay) => {
                let plan = self.plan_to_replay(&unit, replay, &robot).await?;
                require_plan_fits(&unit, &plan, &robot, id).await?;
                RobotCommand::Replay(plan)
            }
        };

        note_driving(&unit, &self.rules, id).await?;
        self.messenger
            .send(&unit, &robot, &command, expires_at)
            .await
    }

    async fn plan_to_replay(
        &self,
        unit: &UnitOfWork,
        replay: &Replay,
        robot: &Robot,
    ) -> Result<Plan> {
        let mission = unit.get::<Mission>(&replay.mission_id).await?;
        mission.require_active()?;
        let call = Call {
            mission_id: replay.mission_id,
            version: replay.version.unwrap_or(default_version(&mission).version),
            arguments: replay.arguments.clone(),
        };

        let map = map_of_robot(unit, robot).await?;
        let loaded = self
            .plans
            .program_for(unit, Work::Mission(call), map.as_ref())
            .await?;
        let Some(plan) = loaded.program.as_one_plan() else {
            let detail = "the mission has steps that the backend runs itself; start an execution";
            return Err(Refusal::invalid("/missionId", "not_replayable", detail).into());
        };
        Ok(plan.clone())
    }
}

/// Refuses a plan that the robot can't carry out, or that was taught on another map. A robot with
/// no map of its own is taken to be on the session's.
async fn require_plan_fits(
    unit: &UnitOfWork,
    plan: &Plan,
    robot: &Robot,
    session_id: TeachSessionId,
) -> Result<()> {
    plan.fits(robot)?;

    let session = unit.get::<TeachSession>(&session_id).await?;
    let map = map_name(unit, robot.map().or(session.map_version_id)).await?;
    let map = map.as_deref().map(MapName::new);
    plan.require_map(map.as_ref())?;
    Ok(())
}
