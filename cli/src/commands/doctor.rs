//! `retrace doctor` checks a Postgres and a NATS against all that Retrace needs.

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use retrace_eventlog::{Check, Verdict};
use serde_json::json;

use crate::{
    output::{print_json, print_line},
    servers::{ServerArgs, Servers},
    signals::StopSignals,
};

#[derive(Args)]
pub(crate) struct DoctorArgs {
    #[command(flatten)]
    servers: ServerArgs,
    /// Report as JSON
    #[arg(long, env = "RETRACE_JSON")]
    json: bool,
}

pub(super) async fn run(args: DoctorArgs) -> Result<()> {
    let checks = start_and_check(&args.servers).await?;
    let findings = checks.iter().filter(|check| check.verdict != Verdict::Ok);
    let finding_count = findings.count();

    if args.json {
        print_json(&json!({"ok": finding_count == 0, "checks": checks}))?;
    } else {
        for check in &checks {
            print_line(format_args!("{:8} {check}", label_of(check.verdict)))?;
        }
    }
    ensure!(finding_count == 0, "{finding_count} of the checks failed");
    Ok(())
}

async fn start_and_check(args: &ServerArgs) -> Result<Vec<Check>> {
    let mut stop_signals = StopSignals::listen()?;
    let mut servers = Servers::claim_if_free(args)?;
    let checking = async {
        let endpoints = servers.start(args).await?;
        Ok(endpoints.check(args).await)
    };
    let outcome = tokio::select! {
        outcome = checking => outcome,
        () = stop_signals.received() => Err(anyhow!("interrupted")),
    };
    servers.stop().await;
    outcome
}

fn label_of(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Warning => "warning",
        Verdict::Problem => "PROBLEM",
    }
}
