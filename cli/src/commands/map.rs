//! `retrace map` imports a layout file as a draft, and exports a map version.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use clap::{Args, Subcommand};
use retrace_domain::{
    MapVersionId, Root,
    map::{MapHeader, MapVersion},
};
use retrace_eventlog::Log;
use retrace_map_formats::{LayoutChoice, MAX_LAYOUT_BYTES, export_lif, read_layout};
use retrace_workflows::{
    Context,
    map::{IfNameTaken, NewDraft, create_map},
};
use serde_json::json;

use crate::{
    output::{ReportFormat, print_json, print_line, replace_control_characters},
    store::{IfMissing, StoreArgs},
};

#[derive(Args)]
pub(crate) struct MapArgs {
    #[command(flatten)]
    store: StoreArgs,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Import a LIF, openTCS, Open-RMF or grid file as a draft
    Import(ImportArgs),
    /// Print a map version as LIF
    Export { id: MapVersionId },
}

#[derive(Args)]
struct ImportArgs {
    file: PathBuf,
    /// Import only this layout of a LIF file
    #[arg(long, env = "RETRACE_LAYOUT", value_name = "ID")]
    layout: Option<String>,
    /// Import only this floor of a LIF file
    #[arg(long, env = "RETRACE_MAP_ID", value_name = "ID")]
    map_id: Option<String>,
    /// The name of the map [default: the file's]
    #[arg(long, env = "RETRACE_NAME")]
    name: Option<String>,
    /// If a map has that name: make its next version and `warn`, make a `newVersion`, or `refuse`
    #[arg(long, env = "RETRACE_IF_NAME_TAKEN", default_value = "warn")]
    if_name_taken: IfNameTaken,
}

pub(super) async fn run(args: MapArgs) -> Result<()> {
    let MapArgs { store, action } = args;
    let format = store.report_format();
    let if_missing = match action {
        Action::Import(_) => IfMissing::Create,
        Action::Export { .. } => IfMissing::Fail,
    };

    store
        .with_history(if_missing, async |history| match &action {
            Action::Import(args) => import(&history.log, args, format).await,
            Action::Export { id } => export(&history.log, *id).await,
        })
        .await
}

async fn import(log: &Log, args: &ImportArgs, format: ReportFormat) -> Result<()> {
    let file = &args.file;
    let choice = LayoutChoice {
        layout_id: args.layout.clone(),
        map_id: args.map_id.clone(),
    };
    let bytes = read_up_to_limit(file).with_context(|| format!("can't read {}", file.display()))?;
    let layout =
        read_layout(&bytes, &choice).with_context(|| format!("can't import {}", file.display()))?;

    let draft = NewDraft {
        name: args.name.clone().unwrap_or(layout.name),
        if_name_taken: args.if_name_taken,
        change_summary: None,
        elements: layout.elements,
        warnings: layout.warnings,
    };
    let map = create_map(log, &Context::system(), &draft).await?.value;

    match format {
        ReportFormat::Json => {
            let mut report = json!(map);
            report["warnings"] = json!(map.warnings);
            print_json(&report)
        }
        ReportFormat::Text => print_import(&map),
    }
}

/// Reads one byte more than a layout may have, which is enough for it to be refused.
fn read_up_to_limit(path: &Path) -> io::Result<Vec<u8>> {
    let limit_bytes = MAX_LAYOUT_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    File::open(path)?
        .take(limit_bytes)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn print_import(map: &MapHeader) -> Result<()> {
    print_line(format_args!(
        "imported \"{}\" v{} as the draft {}: {} nodes, {} paths and {} points",
        map.name, map.version, map.map_version_id, map.node_count, map.path_count, map.point_count
    ))?;
    for warning in &map.warnings {
        let detail = replace_control_characters(&warning.detail);
        print_line(format_args!("warning: {detail}"))?;
    }
    Ok(())
}

async fn export(log: &Log, id: MapVersionId) -> Result<()> {
    let loaded = log.load::<Root<MapVersion>>(&id.to_string()).await?;
    let map = loaded
        .aggregate
        .into_entity()
        .with_context(|| format!("there is no map version {id}"))?;
    print_json(&export_lif(&map))
}
