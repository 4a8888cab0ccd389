//! Studies: asking for one, and gathering all that the simulator needs for it.

mod replay;

use retrace_domain::{
    Refusal, StudyId,
    map::{MapName, MapVersion},
    policy::MapPolicy,
    study::{Command, Demand, Event, Question, Setup, Study, StudyStatus},
};
use retrace_eventlog::Log;
use retrace_projections::{Query, Views};

use crate::{Context, Result, Versioned, command::UnitOfWork, new_id};

const MAX_OPEN_STUDIES: usize = 20;

#[derive(Clone)]
pub struct Studies {
    log: Log,
    views: Views,
}

impl Studies {
    /// It needs no NATS, so that a study can be run from the shell.
    pub fn new(log: Log, views: Views) -> Self {
        Self { log, views }
    }

    pub async fn request(
        &self,
        context: &Context,
        question: &Question,
    ) -> Result<Versioned<Study>> {
        context
            .run(&self.log, |unit| async move {
                checked_map(&unit, question).await?;
                if self.open().await?.len() >= MAX_OPEN_STUDIES {
                    let detail = format!("{MAX_OPEN_STUDIES} studies are waiting to be run");
                    return Err(Refusal::conflict("too_many_studies", detail).into());
                }
                let study_id = new_id();
                let question = question.clone();
                unit.create(&study_id, Event::StudyRequested { study_id, question })
                    .await
            })
            .await
    }

    pub async fn change(
        &self,
        context: &Context,
        id: StudyId,
        command: &Command,
    ) -> Result<Versioned<Study>> {
        context.execute(&self.log, &id, &|| command.clone()).await
    }

    /// Those that have not ended, oldest first.
    pub async fn open(&self) -> Result<Vec<Study>> {
        let open = Query::default().with("status", [StudyStatus::Queued, StudyStatus::Running]);
        Ok(self.views.entities(open).await?)
    }

    pub async fn has_ended(&self, id: StudyId) -> Result<bool> {
        let study = UnitOfWork::unscoped(&self.log).get::<Study>(&id).await?;
        Ok(!study.is_open())
    }

    pub async fn set_up(&self, question: &Question) -> Result<Setup> {
        let unit = UnitOfWork::unscoped(&self.log);
        let map = checked_map(&unit, question).await?;
        let policy_id = MapPolicy::id_for(&MapName::new(&map.header.name));
        let policy = unit.find::<MapPolicy>(&policy_id).await?;

        let period = question.period()?;
        let demand = match question.orders.per_hour {
            Some(per_hour) => Demand::PerHour(per_hour),
            None => Demand::Replay(replay::real_orders(&unit, &self.views, &map, period).await?),
        };
        Ok(Setup {
            map,
            policy: policy.map(|stored| stored.policy).unwrap_or_default(),
            fleet_sizes: question.robots.clone(),
            seed: question.seed,
            period,
            demand,
        })
    }
}

/// A draft may change, and then the same question would get another answer.
async fn checked_map(unit: &UnitOfWork, question: &Question) -> Result<MapVersion> {
    question.check()?;
    if question.orders.to.is_some_and(|to| to > unit.now) {
        return Err(
            Refusal::invalid("/orders/to", "invalid_value", "that time has not come yet").into(),
        );
    }
    let map = unit.get::<MapVersion>(&question.map_version_id).await?;
    map.header.require_published()?;
    Ok(map)
}
