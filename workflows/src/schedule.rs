//! Schedules, and placing the order of one whose time has come.

use retrace_domain::{
    Entity, Refusal, ScheduleId,
    alert::{Alert, AlertKind, Cause},
    control::{Tracked, WorkingSet},
    schedule::{Command, Definition, Schedule},
    user::{Role, User},
};
use retrace_projections::Query;

use crate::{
    Context, Error, Result, Versioned,
    command::{
        UnitOfWork,
        working_set::{include, include_all},
    },
    new_id,
    task::{TaskRequest, Tasks},
};

const MAX_SCHEDULES: usize = 1000;

#[derive(Clone)]
pub struct Schedules {
    pub(crate) tasks: Tasks,
}

impl Schedules {
    /// Refuses a schedule whose task could not be ordered now.
    pub async fn create(
        &self,
        context: &Context,
        definition: &Definition,
    ) -> Result<Versioned<Schedule>> {
        let log = &self.tasks.log;
        let existing = log
            .open_streams(Schedule::TYPE, Schedule::CLOSING_EVENTS)
            .await?;
        if existing.len() >= MAX_SCHEDULES {
            let detail = format!("there are {MAX_SCHEDULES} schedules; delete one first");
            return Err(Refusal::conflict("too_many_schedules", detail).into());
        }
        context
            .run(log, |unit| async move {
                let id = new_id();
                let created = Schedule::create(id, definition.clone(), unit.now)?;

                let never_committed = UnitOfWork::new(log, context);
                let request = definition.task.clone().into();
                let trial = self.tasks.queue_order(&never_committed, &request).await;
                trial.map_err(|error| error.within("/task"))?;

                unit.create(&id, created).await
            })
            .await
    }

    pub async fn delete(&self, context: &Context, id: ScheduleId) -> Result<Versioned<Schedule>> {
        context
            .execute(&self.tasks.log, &id, &|| Command::Delete)
            .await
    }

    /// Places the order of a schedule that is due. If that is refused, an alert says why.
    pub async fn fire(&self, schedule: &Schedule) -> Result<()> {
        match self.place_order(schedule).await {
            Err(Error::Refused(refusal)) if refusal.code == "not_due" => Ok(()),
            Err(Error::Refused(refusal)) => self.skip(schedule, &refusal).await,
            outcome => outcome,
        }
    }

    async fn place_order(&self, schedule: &Schedule) -> Result<()> {
        let id = schedule.schedule_id;
        let request = &TaskRequest {
            schedule_id: Some(id),
            ..schedule.definition.task.clone().into()
        };
        let context = self.context_of_creator(schedule).await?;
        context
            .run(&self.tasks.log, |unit| async move {
                let task = self.tasks.queue_order(&unit, request).await?;
                unit.execute::<Schedule>(&id, Command::Fire(task.value.task_id))
                    .await?;
                Ok(())
            })
            .await
    }

    /// A schedule may do what its creator may do now.
    async fn context_of_creator(&self, schedule: &Schedule) -> Result<Context> {
        let creator = match &schedule.created_by {
            Some(id) => {
                UnitOfWork::unscoped(&self.tasks.log)
                    .peek::<User>(id)
                    .await?
            }
            None => None,
        };
        let Some(creator) = creator.filter(|user| user.has(Role::Operator)) else {
            return Err(
                Refusal::conflict("not_permitted", "its creator may no longer run tasks").into(),
            );
        };
        Ok(Context {
            user: Some(creator.user_id),
            scope: self.tasks.views.scope_of(&creator).await?,
            ..Context::system()
        })
    }

    async fn skip(&self, schedule: &Schedule, refusal: &Refusal) -> Result<()> {
        let id = schedule.schedule_id;
        let message = &format!(
            "The schedule \"{}\" made no task: {}",
            schedule.definition.name, refusal.detail
        );
        Context::system()
            .run(&self.tasks.log, |unit| async move {
                let mut working_set = WorkingSet::default();
                include::<Schedule>(&mut working_set, &unit, &id).await?;
                let open_failures = Query::default()
                    .with("open", [true])
                    .with("kind", [AlertKind::TaskFailed]);
                include_all::<Alert>(&mut working_set, &self.tasks.views, open_failures).await?;

                let mut transaction = self.tasks.rules.begin(&unit, working_set);
                transaction.execute::<Schedule>(&id, Command::Skip(refusal.clone().into()))?;
                transaction.raise_alert(Cause::of_schedule(id), message.clone())?;
                unit.record(transaction)?;
                Ok(())
            })
            .await
    }
}
