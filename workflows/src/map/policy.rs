//! The charging and parking policy, which all versions of a map share.

use retrace_domain::{
    MapVersionId,
    map::{MapName, MapVersion},
    policy::{MapPolicy, Policy},
};

use super::Maps;
use crate::{Context, Result, command::UnitOfWork};

impl Maps {
    pub async fn policy(&self, id: MapVersionId) -> Result<Policy> {
        let unit = UnitOfWork::unscoped(&self.log);
        let policy_id = MapPolicy::id_for(&name_of(&unit, id).await?);
        let stored = unit.find::<MapPolicy>(&policy_id).await?;
        Ok(stored.map(|stored| stored.policy).unwrap_or_default())
    }

    pub async fn set_policy(
        &self,
        context: &Context,
        id: MapVersionId,
        policy: Policy,
    ) -> Result<Policy> {
        context
            .run(&self.log, |unit| async move {
                let map = name_of(&unit, id).await?;
                let policy_id = MapPolicy::id_for(&map);
                let stored = match unit.find::<MapPolicy>(&policy_id).await? {
                    Some(_) => unit.execute::<MapPolicy>(&policy_id, policy).await?,
                    None => {
                        unit.create(&policy_id, MapPolicy::set(map, policy)?)
                            .await?
                    }
                };
                Ok(stored.value.policy)
            })
            .await
    }
}

async fn name_of(unit: &UnitOfWork, id: MapVersionId) -> Result<MapName> {
    let map = unit.get::<MapVersion>(&id).await?;
    Ok(MapName::new(&map.header.name))
}
