//! Fills a working set with the few aggregates that one request touches.

use retrace_domain::control::{Tracked, WorkingSet};
use retrace_projections::{Listed, Query, Views};

use super::UnitOfWork;
use crate::Result;

/// Adds an aggregate that the caller may see, or fails.
pub(crate) async fn include<E: Tracked>(
    working_set: &mut WorkingSet,
    unit: &UnitOfWork,
    id: &E::Id,
) -> Result<E> {
    let found = unit.get_versioned::<E>(id).await?;
    working_set.include(found.value.clone(), found.sequence);
    Ok(found.value)
}

/// Adds an aggregate that a rule needs, whoever asks, if it exists.
pub(crate) async fn include_related<E: Tracked>(
    working_set: &mut WorkingSet,
    unit: &UnitOfWork,
    id: &E::Id,
) -> Result<Option<E>> {
    let Some(found) = unit.peek_versioned::<E>(id).await? else {
        return Ok(None);
    };
    working_set.include(found.value.clone(), found.sequence);
    Ok(Some(found.value))
}

/// Adds all that a read model lists for a query.
pub(crate) async fn include_all<E: Tracked + Listed>(
    working_set: &mut WorkingSet,
    views: &Views,
    query: Query,
) -> Result<()> {
    for row in views.all::<E>(query).await? {
        working_set.include(row.entity, row.sequence);
    }
    Ok(())
}
