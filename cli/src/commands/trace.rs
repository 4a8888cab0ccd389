//! `retrace trace` shows what led to what, as a tree.

use anyhow::{Context, Result};
use clap::Args;
use retrace_projections::Scope;
use retrace_replay_tools::{History, Trace, TraceNode};

use crate::{
    output::{ReportFormat, format_time, print_json, print_line, replace_control_characters},
    store::{IfMissing, StoreArgs},
};

#[derive(Args)]
pub(crate) struct TraceArgs {
    #[command(flatten)]
    store: StoreArgs,
    id: String,
}

pub(super) async fn run(args: TraceArgs) -> Result<()> {
    args.store
        .with_history(IfMissing::Fail, async |history| show(&history, &args).await)
        .await
}

async fn show(history: &History, args: &TraceArgs) -> Result<()> {
    // Whoever can open the database can read all of it.
    let is_admin = true;
    let trace = history
        .trace(&Scope::All, is_admin, &args.id)
        .await?
        .with_context(|| format!("nothing in the logs has the id {}", args.id))?;

    match args.store.report_format() {
        ReportFormat::Json => print_json(&trace),
        ReportFormat::Text => print_trace(&trace),
    }
}

fn print_trace(trace: &Trace) -> Result<()> {
    for root in &trace.roots {
        print_node(root, "")?;
        print_children(root, "")?;
    }
    if trace.truncated {
        print_line("(there is more)")?;
    }
    Ok(())
}

/// `indent` draws the branches that pass by on their way to later nodes.
fn print_children(parent: &TraceNode, indent: &str) -> Result<()> {
    let Some((last, earlier)) = parent.children.split_last() else {
        return Ok(());
    };
    for child in earlier {
        print_node(child, &format!("{indent}├─ "))?;
        print_children(child, &format!("{indent}│  "))?;
    }
    print_node(last, &format!("{indent}└─ "))?;
    print_children(last, &format!("{indent}   "))
}

fn print_node(node: &TraceNode, branch: &str) -> Result<()> {
    let time = format_time(node.at);
    let mut label = label_of(node);
    for (field, name) in &node.names {
        label += &format!(" {}=\"{name}\"", field.trim_end_matches("Id"));
    }
    if let Some(reason) = &node.reason {
        label += &format!(" ({reason})");
    }
    let actor = node.data["username"].as_str().unwrap_or(&node.actor);
    let line = format!("{time}  {branch}{label}  [{actor}, {}]", node.id);
    print_line(replace_control_characters(&line))
}

fn label_of(node: &TraceNode) -> String {
    let name = &node.name;
    match node.kind {
        "command" => match node.data["payload"]["type"].as_str() {
            Some(command_type) => format!("to robot: {name} {command_type}"),
            None => format!("to robot: {name}"),
        },
        "message" => format!("from robot: {name}"),
        _ => match node.data["verb"]
            .as_str()
            .filter(|verb| !name.starts_with(verb))
        {
            Some(verb) => format!("{name} {verb}"),
            None => name.clone(),
        },
    }
}
