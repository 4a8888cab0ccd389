//! Lets a request change the fleet by the same rules as the controllers: it gathers the aggregates that it touches into
//! a small working set, and runs a transaction on that.

use retrace_domain::{
    Refusal, TaskId, TeachSessionId,
    control::{Tracked, Transaction, WorkingSet},
    execution::Execution,
    robot::Robot,
    sim::SimSession,
    task::Task,
    teach::TeachSession,
};

use crate::{Fleet, Result, Versioned, unit_of_work::UnitOfWork};

impl UnitOfWork {
    /// Adds an aggregate that the caller may see, or fails.
    pub(crate) async fn gather<E: Tracked>(&self, fleet: &mut WorkingSet, id: &E::Id) -> Result<E> {
        let Versioned { value, sequence } = self.versioned::<E>(id).await?;
        fleet.include(value.clone(), sequence);
        Ok(value)
    }

    /// Adds an aggregate that a rule needs, whoever asks, if there is one.
    pub(crate) async fn gather_related<E: Tracked>(
        &self,
        fleet: &mut WorkingSet,
        id: Option<&E::Id>,
    ) -> Result<Option<E>> {
        let Some(id) = id else { return Ok(None) };
        let Some(Versioned { value, sequence }) = self.peek_versioned::<E>(id).await? else {
            return Ok(None);
        };
        fleet.include(value.clone(), sequence);
        Ok(Some(value))
    }

    /// A task, with all that follows its changes.
    pub(crate) async fn gather_task(&self, id: TaskId) -> Result<WorkingSet> {
        let mut fleet = WorkingSet::default();
        let task = self.gather::<Task>(&mut fleet, &id).await?;
        self.gather_related::<Execution>(&mut fleet, task.execution_id.as_ref())
            .await?;
        let robot = self
            .gather_related::<Robot>(&mut fleet, task.robot_id.as_ref())
            .await?;
        self.gather_related::<SimSession>(
            &mut fleet,
            robot.and_then(|robot| robot.simulation).as_ref(),
        )
        .await?;
        Ok(fleet)
    }

    /// A teach session, with its robot.
    pub(crate) async fn gather_session(&self, id: TeachSessionId) -> Result<WorkingSet> {
        let mut fleet = WorkingSet::default();
        let session = self.gather::<TeachSession>(&mut fleet, &id).await?;
        self.gather::<Robot>(&mut fleet, &session.robot_id).await?;
        Ok(fleet)
    }
}

/// The aggregates as a transaction has left them. The unit's own copies are older.
pub(crate) struct Decided(WorkingSet);

impl Decided {
    pub(crate) fn get<E: Tracked>(&self, id: &E::Id) -> Result<Versioned<E>> {
        Ok(Versioned {
            value: self.0.require::<E>(id)?.clone(),
            sequence: self.0.sequence::<E>(id),
        })
    }
}

impl Fleet {
    /// Runs the steps, and adds what they decide to the unit.
    pub(crate) fn decide<T>(
        &self,
        unit: &UnitOfWork,
        fleet: WorkingSet,
        steps: impl FnOnce(&mut Transaction) -> Result<T, Refusal>,
    ) -> Result<Decided> {
        let mut transaction = self.inputs(fleet).begin(unit.stamp().by);
        steps(&mut transaction)?;
        let decided = Decided(transaction.fleet().clone());
        unit.record(transaction.finish())?;
        Ok(decided)
    }
}
