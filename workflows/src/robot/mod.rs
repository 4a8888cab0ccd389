//! Robots: the registry, and commands that are given by hand.

mod messenger;
mod settings;

use std::sync::Arc;

use retrace_domain::{
    Faults, MapVersionId, Refusal, RobotId,
    program::Program,
    robot::{Command, Footprint, Registration, Robot, RobotCommand, Service},
};
use retrace_eventlog::Log;
use retrace_robot_link::adapter_for;

use crate::{
    Context, Result, Versioned,
    command::{ControlRules, UnitOfWork},
    map::map_of_robot,
    teach::note_driving_of,
};

pub use messenger::CommandAck;
pub(crate) use messenger::{Messenger, SentCommand, robot_refused, robot_silent};

/// What may be changed of a robot at once. `None` leaves a field as it is, and `Some(None)` clears
/// it.
#[derive(Clone)]
pub struct RobotUpdate {
    pub name: Option<Option<String>>,
    pub ip: Option<Option<String>>,
    pub site_id: Option<Option<String>>,
    pub map_version_id: Option<Option<MapVersionId>>,
    pub footprint: Option<Option<Footprint>>,
    pub loaded_footprint: Option<Option<Footprint>>,
    pub vehicle_type: Option<Option<String>>,
    pub service: Option<Service>,
    /// The name of the level of its map that it is on.
    pub level: Option<String>,
}

impl RobotUpdate {
    fn applied_to(self, old: Registration) -> Registration {
        Registration {
            name: self.name.unwrap_or(old.name),
            ip: self.ip.unwrap_or(old.ip),
            site_id: self.site_id.unwrap_or(old.site_id),
            map_version_id: self.map_version_id.unwrap_or(old.map_version_id),
            footprint: self.footprint.unwrap_or(old.footprint),
            loaded_footprint: self.loaded_footprint.unwrap_or(old.loaded_footprint),
            vehicle_type: self.vehicle_type.unwrap_or(old.vehicle_type),
        }
    }
}

#[derive(Clone)]
pub struct Robots {
    pub(crate) log: Log,
    pub(crate) rules: Arc<ControlRules>,
    pub(crate) messenger: Arc<Messenger>,
}

impl Robots {
    /// The id of a retired robot can be registered again, and keeps its history.
    pub async fn register(
        &self,
        context: &Context,
        id: &RobotId,
        registration: &Registration,
        level: Option<&str>,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| {
                register_robot(unit, id, registration, level)
            })
            .await
    }

    pub async fn update(
        &self,
        context: &Context,
        id: &RobotId,
        update: &RobotUpdate,
    ) -> Result<Versioned<Robot>> {
        context
            .run(&self.log, |unit| update_robot(unit, id, update))
            .await
    }

    /// Declares that a silent robot was carried away, and its space is free.
    pub async fn remove_from_floor(
        &self,
        context: &Context,
        id: &RobotId,
    ) -> Result<Versioned<Robot>> {
        context
            .execute(&self.log, id, &|| Command::RemoveFromFloor)
            .await
    }

    /// Says that a person has taken the robot's load off.
    pub async fn remove_load(&self, context: &Context, id: &RobotId) -> Result<Versioned<Robot>> {
        context
            .execute(&self.log, id, &|| Command::RemoveLoad)
            .await
    }

    pub async fn retire(&self, context: &Context, id: &RobotId) -> Result<Versioned<Robot>> {
        context.execute(&self.log, id, &|| Command::Retire).await
    }

    /// Sends a command, and waits for the robot to acknowledge it.
    pub async fn command(
        &self,
        context: &Context,
        id: &RobotId,
        command: &RobotCommand,
    ) -> Result<CommandAck> {
        let sent = context
            .run(&self.log, |unit| async move {
                let robot = unit.get::<Robot>(id).await?;
                if command.is_manual_motion() {
                    note_driving_of(&unit, &self.rules, id).await?;
                }
                self.messenger.send(&unit, &robot, command, None).await
            })
            .await?;
        self.messenger.wait_for_ack(sent).await
    }
}

/// Adds a fault for each step of a program that a robot can't carry out.
pub(crate) fn check_program(program: &Program, robot: &Robot, faults: &mut Faults) {
    let takes_custom_actions = adapter_for(robot).abilities().takes_custom_tasks;
    program.check(robot, takes_custom_actions, faults);
}

async fn register_robot(
    unit: UnitOfWork,
    id: &RobotId,
    registration: &Registration,
    level: Option<&str>,
) -> Result<Versioned<Robot>> {
    if !unit.context.scope.admits_robot(id.as_str()) {
        let detail = "that id is outside your access";
        return Err(Refusal::invalid("/robotId", "invalid_value", detail).into());
    }

    let registration = registration.clone();
    let is_known = unit.peek::<Robot>(id).await?.is_some();
    let robot = if is_known {
        unit.execute(id, Command::Reinstate(registration)).await?
    } else {
        let registered = Robot::register(id.clone(), registration)?;
        unit.create(id, registered).await?
    };
    put_on_level(&unit, robot, level).await
}

async fn update_robot(
    unit: UnitOfWork,
    id: &RobotId,
    update: &RobotUpdate,
) -> Result<Versioned<Robot>> {
    let robot = unit.get::<Robot>(id).await?;
    let registration = update.clone().applied_to(robot.registration);

    if let Some(service) = update.service {
        unit.execute::<Robot>(id, Command::SetService(service))
            .await?;
    }
    let robot = unit.execute(id, Command::Register(registration)).await?;
    put_on_level(&unit, robot, update.level.as_deref()).await
}

/// With no level, the robot stays where it is.
async fn put_on_level(
    unit: &UnitOfWork,
    robot: Versioned<Robot>,
    level: Option<&str>,
) -> Result<Versioned<Robot>> {
    let Some(name) = level else {
        return Ok(robot);
    };
    let Some(map) = map_of_robot(unit, &robot.value).await? else {
        let detail = "the robot is on no published map";
        return Err(Refusal::invalid("/level", "unknown_level", detail).into());
    };
    let level = map.require_level("/level", name)?;
    let command = Command::SetLevel(Some(level.into()));
    unit.execute(&robot.value.robot_id, command).await
}
