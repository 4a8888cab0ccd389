//! The plans and programs in the working set. Making one takes the log, so whoever keeps the
//! working set adds those that are missing.

use std::{collections::BTreeSet, sync::Arc};

use super::WorkingSet;
use crate::{
    Refusal, TaskId,
    mission::{Pin, Plan},
    program::{Leaf, LoadedProgram, Program, Recipe},
    task::{PartOf, Task, TaskType},
};

impl WorkingSet {
    pub fn add_plan(&mut self, pin: Pin, plan: Plan) {
        self.plans.insert(pin, plan);
    }

    pub fn add_program(&mut self, task_id: TaskId, program: Arc<LoadedProgram>) {
        self.programs.insert(task_id, program);
    }

    /// The missions that open tasks run, and whose plans have not been added.
    pub fn missing_plans(&self) -> BTreeSet<Pin> {
        self.all::<Task>()
            .filter_map(Task::pin_of_plan)
            .filter(|pin| !self.plans.contains_key(pin))
            .collect()
    }

    /// The recipes of the open tasks whose programs have not been added.
    pub fn missing_programs(&self) -> Vec<(TaskId, Arc<Recipe>)> {
        self.all::<Task>()
            .filter(|task| !self.programs.contains_key(&task.task_id))
            .filter_map(|task| Some((task.task_id, task.recipe.clone()?)))
            .collect()
    }

    pub(super) fn program_of(&self, task_id: TaskId) -> Result<&Program, Refusal> {
        match self.programs.get(&task_id) {
            Some(loaded) => Ok(&loaded.program),
            None => Err(Refusal::not_found("program of task", task_id)),
        }
    }

    /// The steps of a task. For a run, they are all that its robot may be sent.
    pub fn plan_of(&self, task: &Task) -> Result<Plan, Refusal> {
        if let Some(part_of) = &task.part_of
            && task.task_type != TaskType::Custom
        {
            return self.plan_of_stretch(part_of);
        }
        if task.recipe.is_some() {
            return Ok(self.program_of(task.task_id)?.robot_steps.clone());
        }
        if let Some(pin) = task.pin_of_plan() {
            let plan = self.plans.get(&pin).cloned();
            return plan.ok_or_else(|| Refusal::not_found("plan of mission", pin.mission_id));
        }

        let robot = self.robot_of(task);
        let has_grip = robot.is_some_and(|robot| robot.capabilities().has_grip);
        Ok(task.built_in_plan(has_grip))
    }

    fn plan_of_stretch(&self, part_of: &PartOf) -> Result<Plan, Refusal> {
        let program = self.program_of(part_of.task_id)?;
        let Some(Leaf::Stretch(stretch)) = program.leaf_at(&part_of.position) else {
            return Err(Refusal::not_found("such stretch of task", part_of.task_id));
        };
        let steps = match part_of.position.offset {
            0 => stretch.steps.clone(),
            offset => stretch.steps.get(offset..).unwrap_or_default().into(),
        };
        Ok(program.plan_of(steps))
    }

    /// Makes a task's program again if its recipe has been adapted.
    pub(super) fn keep_program_up_with(&mut self, task: &Task) {
        let Some(recipe) = &task.recipe else {
            return;
        };
        let Some(loaded) = self.programs.get(&task.task_id) else {
            return;
        };
        if Arc::ptr_eq(&loaded.recipe, recipe) || loaded.recipe == *recipe {
            return;
        }
        // With no program, nothing is sent. With the old one, a wrong place would be.
        match loaded.with_recipe(recipe.clone()) {
            Ok(adapted) => self.programs.insert(task.task_id, Arc::new(adapted)),
            Err(_) => self.programs.remove(&task.task_id),
        };
    }

    pub(super) fn forget_unused_plans(&mut self) {
        let last_tasks = self.last_tasks.values().map(Arc::as_ref);
        let mut pins = BTreeSet::new();
        let mut task_ids = BTreeSet::new();
        for task in self.all::<Task>().chain(last_tasks) {
            pins.extend(task.pin_of_plan());
            task_ids.insert(task.task_id);
        }

        let known_pins: BTreeSet<Pin> = self.plans.keys().copied().collect();
        for unused in known_pins.difference(&pins) {
            self.plans.remove(unused);
        }
        let known_ids: BTreeSet<TaskId> = self.programs.keys().copied().collect();
        for unused in known_ids.difference(&task_ids) {
            self.programs.remove(unused);
        }
    }
}
