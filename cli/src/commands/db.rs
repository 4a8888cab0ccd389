//! `retrace db reader` makes a role of Postgres for SQL tools.

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use retrace_workflows::user::generate_secret;
use serde_json::json;

use crate::{
    output::{ReportFormat, print_json, print_line},
    store::{IfMissing, StoreArgs},
};

const PASSWORD_LENGTH: usize = 24;
/// Postgres would cut a longer name off without a word.
const MAX_NAME_BYTES: usize = 63;

#[derive(Args)]
pub(crate) struct DbArgs {
    #[command(flatten)]
    store: StoreArgs,
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Make a role that can read the schemas `history` and `read`, and print its password
    Reader {
        #[arg(value_parser = parse_role_name)]
        name: String,
    },
}

fn parse_role_name(text: &str) -> Result<String, String> {
    if (1..=MAX_NAME_BYTES).contains(&text.len()) {
        return Ok(text.to_owned());
    }
    Err(format!("a name has 1 to {MAX_NAME_BYTES} bytes"))
}

pub(super) async fn run(args: DbArgs) -> Result<()> {
    let Action::Reader { name } = &args.action;
    let password = generate_secret(PASSWORD_LENGTH);
    args.store
        .with_history(IfMissing::Fail, async |history| {
            let created = history.log.create_reader_role(name, &password).await;
            created.with_context(|| format!("can't make the role {name}"))
        })
        .await?;

    match args.store.report_format() {
        ReportFormat::Json => print_json(&json!({"role": name, "password": password})),
        ReportFormat::Text => print_line(format_args!(
            "{name} can read `history` and `read` with the password {password} (it is shown only \
             this once)"
        )),
    }
}
