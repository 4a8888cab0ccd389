//! Maps: opening a draft, editing it, publishing it, and putting it to use.

mod activation;
mod draft;
mod element;
mod floor_plan;
mod graph_cache;
mod lookup;
mod policy;
mod station;

use std::sync::Arc;

use retrace_domain::{
    Fault, MapVersionId,
    map::{Command, Graph, MapHeader, MapVersion},
};
use retrace_eventlog::Log;
use retrace_projections::Views;
use tokio::task::spawn_blocking;

use crate::{
    Context, Result, Versioned,
    command::{ControlRules, UnitOfWork},
    mission::PlanCache,
};

pub use activation::ActivationReport;
pub use draft::{CopyOptions, IfNameTaken, NewDraft, create_map};
pub use element::{EditedElement, MaintenanceChange, RenderElement};
pub use floor_plan::{FloorPlanUpload, read_floor_plan};
pub(crate) use graph_cache::GraphCache;
pub(crate) use lookup::{active_maps, active_version_id, map_name, map_of_robot, version_in_use};
pub use station::PointUsage;

pub struct PublishedMap {
    pub header: Versioned<MapHeader>,
    /// About what is likely a slip, such as a point that is cut off from the rest of the map.
    pub warnings: Vec<Fault>,
}

/// A [`PublishedMap`] as receipts store it.
type StoredPublication = (Versioned<MapHeader>, Vec<Fault>);

#[derive(Clone)]
pub struct Maps {
    pub(crate) log: Log,
    pub(crate) views: Views,
    pub(crate) rules: Arc<ControlRules>,
    pub(crate) plans: Arc<PlanCache>,
    pub(crate) graphs: Arc<GraphCache>,
}

impl Maps {
    /// The graph of a version as it now stands, with the sequence of that version.
    pub async fn graph(&self, id: MapVersionId) -> Result<Versioned<Arc<Graph>>> {
        self.graphs.current(&self.log, id).await
    }

    /// The graph that a robot drives on when it names this version.
    pub async fn graph_in_use(&self, named: MapVersionId) -> Result<Arc<Graph>> {
        let in_use = version_in_use(&UnitOfWork::unscoped(&self.log), named).await?;
        let graph = self.graph(in_use.header.map_version_id).await?;
        Ok(graph.value)
    }

    pub async fn publish(
        &self,
        context: &Context,
        id: MapVersionId,
        change_summary: Option<&str>,
    ) -> Result<PublishedMap> {
        let (header, warnings) = context
            .run(&self.log, |unit| {
                self.publish_draft(unit, id, change_summary)
            })
            .await?;
        Ok(PublishedMap { header, warnings })
    }

    async fn publish_draft(
        &self,
        unit: UnitOfWork,
        id: MapVersionId,
        change_summary: Option<&str>,
    ) -> Result<StoredPublication> {
        let publish = Command::Publish {
            change_summary: change_summary.map(str::to_owned),
        };
        let map = unit.execute::<MapVersion>(&id, publish).await?;
        self.check_station_missions(&unit, &map.value).await?;

        let published = map.value.clone();
        let warnings = spawn_blocking(|| Graph::new(published).warnings()).await?;
        Ok((header_of(map), warnings))
    }
}

fn header_of(map: Versioned<MapVersion>) -> Versioned<MapHeader> {
    Versioned {
        value: map.value.header,
        sequence: map.sequence,
    }
}
