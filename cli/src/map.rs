//! `retrace map`.

use std::{fs::File, io::Read, path::PathBuf};

use anyhow::{Context as _, Result};
use clap::Subcommand;
use retrace_domain::{MapVersionId, Root, map::MapVersion};
use retrace_eventlog::Log;
use retrace_map_formats::{MAX_LAYOUT_BYTES, export_lif, read_layout};
use retrace_workflows::{
    Context,
    map::{NewDraft, create_map},
};

use crate::output::{printable, say, say_json};

#[derive(Subcommand)]
pub(crate) enum MapAction {
    /// Import a LIF or openTCS file as a draft
    Import {
        file: PathBuf,
        /// Which layout of a LIF file
        #[arg(long, env = "RETRACE_LAYOUT", value_name = "ID")]
        layout: Option<String>,
    },
    /// Print a map version as LIF
    Export { id: MapVersionId },
}

pub(crate) async fn run(log: &Log, action: MapAction, json: bool) -> Result<()> {
    match action {
        MapAction::Import { file, layout } => {
            let mut bytes = Vec::new();
            File::open(&file)
                .and_then(|open| {
                    open.take(MAX_LAYOUT_BYTES as u64 + 1)
                        .read_to_end(&mut bytes)
                })
                .with_context(|| format!("can't read {}", file.display()))?;
            let layout = read_layout(&bytes, layout.as_deref())
                .with_context(|| format!("can't import {}", file.display()))?;
            let draft = NewDraft {
                name: layout.name,
                change_summary: None,
                elements: layout.elements,
            };
            let map = create_map(log, &Context::system(), &draft).await?.value;
            if json {
                let mut answer = serde_json::json!(map);
                answer["warnings"] = serde_json::json!(layout.warnings);
                return say_json(&answer);
            }
            say(format_args!(
                "imported \"{}\" v{} as the draft {}: {} nodes, {} paths and {} points",
                map.name,
                map.version,
                map.map_version_id,
                map.node_count,
                map.path_count,
                map.point_count
            ))?;
            layout.warnings.iter().try_for_each(|warning| {
                say(printable(&format!("not imported: {}", warning.detail)))
            })
        }
        MapAction::Export { id } => say_json(&export_lif(
            &log.load::<Root<MapVersion>>(&id.to_string())
                .await?
                .aggregate
                .0
                .with_context(|| format!("there is no map version {id}"))?,
        )),
    }
}
