//! Keeps a robot's load in step with its transports. Where it is not known whether the robot has
//! the load, it is taken to have it, until a person has looked.

use super::Transaction;
use crate::{
    Refusal, RobotId,
    robot::{Command, Robot, TaskUpdate, Unfitness},
    task::{Stage, Task, TaskStatus, TaskType},
};

impl Transaction {
    /// After any change to an open task.
    pub(super) fn follow_load(&mut self, task: &Task) -> Result<(), Refusal> {
        if task.task_type != TaskType::PickDrop {
            return Ok(());
        }
        let has_ended_at_the_pick = !task.is_open() && task.stage() == Stage::Picking;
        if task.picked_at.is_some() || has_ended_at_the_pick {
            self.note_load_taken(task)?;
        }
        if task.status == TaskStatus::Completed {
            self.change_load(task, Command::DropLoad)?;
        }
        Ok(())
    }

    /// A robot may have gone on before it heard that its task had ended, or had gone to another.
    pub(super) fn follow_late_report(
        &mut self,
        robot: &Robot,
        task: &Task,
        update: &TaskUpdate,
    ) -> Result<(), Refusal> {
        let is_from_failed_robot = task.failed_robots.contains(&robot.robot_id);
        if !task.picks() || (task.status == TaskStatus::Completed && !is_from_failed_robot) {
            return Ok(());
        }
        let mut as_given = task.clone();
        as_given.robot_id = Some(robot.robot_id.clone());

        let has_its_load = robot
            .load
            .as_ref()
            .is_some_and(|load| load.task_id == task.task_id);
        match update {
            TaskUpdate::Running {
                step_id: Some(step_id),
                ..
            } if Stage::at_step(step_id) >= Stage::Picking => {
                self.note_load_taken(&as_given)?;
                self.call_off_next_pick(&robot.robot_id)
            }
            TaskUpdate::Done if has_its_load => self.change_load(&as_given, Command::DropLoad),
            _ => Ok(()),
        }
    }

    /// A robot that seemed to be empty may have been sent to another pick already.
    pub(super) fn call_off_next_pick(&mut self, robot_id: &RobotId) -> Result<(), Refusal> {
        let load = self.fleet.require::<Robot>(robot_id)?.load.as_ref();
        let Some((load, task)) = load.zip(self.fleet.work_of(robot_id)) else {
            return Ok(());
        };
        if !task.picks() || task.task_id == load.task_id {
            return Ok(());
        }
        self.fail_task(task.task_id, Unfitness::Loaded.reason())
    }

    fn note_load_taken(&mut self, task: &Task) -> Result<(), Refusal> {
        let command = Command::TakeLoad {
            task_id: task.task_id,
            load_id: task.terms.load_id.clone(),
        };
        self.change_load(task, command)
    }

    /// Nobody would come to take a load off a simulation's robot, so those have none.
    fn change_load(&mut self, task: &Task, command: Command) -> Result<(), Refusal> {
        let Some(robot) = self.fleet.robot_of(task) else {
            return Ok(());
        };
        if robot.simulation.is_none() && robot.retired_at.is_none() {
            let robot_id = robot.robot_id.clone();
            self.execute::<Robot>(&robot_id, command)?;
        }
        Ok(())
    }
}
