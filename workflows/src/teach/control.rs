//! Driving a robot by hand during a session.

use retrace_domain::{
    DateTime, MissionId, TeachSessionId,
    map::MapName,
    mission::{Mission, Pin, Plan},
    robot::{Robot, RobotCommand, TeachMode},
    teach::TeachSession,
};
use retrace_eventlog::now;

use super::{Teaching, recording_robot};
use crate::{
    Context, Result,
    command::UnitOfWork,
    map::map_name,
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
    /// Plays a mission, by default its published version.
    Replay {
        mission_id: MissionId,
        version: Option<u32>,
    },
    /// Halts the robot. The session goes on.
    Stop,
}

/// A control that is stored first and sent after.
enum Instruction {
    Command(RobotCommand),
    /// Becomes a command once the mission's plan is loaded and checked.
    Replay {
        mission_id: MissionId,
        version: Option<u32>,
    },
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
            Control::Replay {
                mission_id,
                version,
            } => Instruction::Replay {
                mission_id: *mission_id,
                version: *version,
            },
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
        let correlation_id = context.correlation_id.clone();
        Ok(CommandAck::new(robot_id, correlation_id, now()))
    }

    async fn send(
        &self,
        unit: UnitOfWork,
        id: TeachSessionId,
        instruction: &Instruction,
        expires_at: Option<DateTime>,
    ) -> Result<SentCommand> {
        let robot = recording_robot(&unit, id).await?;
        let command = match instruction {
            Instruction::Command(command) => command.clone(),
            Instruction::Replay {
                mission_id,
                version,
            } => {
                let plan = self.plan_to_replay(&unit, *mission_id, *version).await?;
                require_plan_fits(&unit, &plan, &robot, id).await?;
                RobotCommand::Replay(plan)
            }
        };

        // No command may follow a stop that was decided in the meantime.
        unit.rely_on::<TeachSession>(&id).await?;
        self.messenger
            .send(&unit, &robot, &command, expires_at)
            .await
    }

    async fn plan_to_replay(
        &self,
        unit: &UnitOfWork,
        mission_id: MissionId,
        version: Option<u32>,
    ) -> Result<Plan> {
        let mission = unit.get::<Mission>(&mission_id).await?;
        mission.require_active()?;
        let pin = Pin {
            mission_id,
            version: version.unwrap_or(default_version(&mission).version),
        };
        self.plans.get(unit, pin).await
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
