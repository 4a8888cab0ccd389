//! `retrace schemas` writes the documents that describe the HTTP API, events and messages.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::Args;
use retrace_contracts::Dialect;
use retrace_replay_tools::Catalogue;

#[derive(Args)]
pub(crate) struct SchemasArgs {
    folder: PathBuf,
}

pub(super) fn run(args: &SchemasArgs) -> Result<()> {
    fs::create_dir_all(&args.folder)?;
    let openapi = format!("{:#}\n", retrace_api::openapi());
    fs::write(args.folder.join("openapi.json"), openapi)?;

    let catalogue = Catalogue::of_all_events();
    let event_schemas = format!("{:#}\n", catalogue.to_json());
    fs::write(args.folder.join("events.json"), event_schemas)?;
    fs::write(args.folder.join("events.md"), catalogue.to_markdown())?;

    write_message_schemas(Dialect::V1, &args.folder.join("v1"))?;
    write_message_schemas(Dialect::Classic, &args.folder.join("classic"))
}

fn write_message_schemas(dialect: Dialect, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for (message_type, schema) in dialect.schemas() {
        let file = folder.join(format!("{message_type}.json"));
        fs::write(file, format!("{:#}\n", schema.as_value()))?;
    }
    Ok(())
}
