//! The examples in the docs work, and the files that are generated or kept as fixtures are current.

use std::{collections::BTreeSet, fs};

use cqrs_es::DomainEvent;
use retrace_domain::{Entity, Stamped};
use strum::VariantNames;

use crate::harness::*;

/// A page's fenced blocks in one language.
pub(crate) fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(repository().join("docs").join(page)).unwrap();
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

#[tokio::test]
async fn the_shell_and_sql_examples_run() {
    let node = Node::start().await;
    let _robots = node.simulate("sim", 2, &["--speed=3"]).await;
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_retrace"))
        .parent()
        .unwrap();
    for page in [
        "missions.md",
        "teaching.md",
        "history.md",
        "maps.md",
        "alerts.md",
    ] {
        let script = [&blocks("api.md", "sh")[..1], &blocks(page, "sh")]
            .concat()
            .concat();
        let mut shell = tokio::process::Command::new("bash");
        shell
            .args(["-euo", "pipefail", "-c", &script])
            .current_dir(node.folder.path())
            .env(
                "PATH",
                format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()),
            );
        output_of(
            shell
                .env("RETRACE", &node.url)
                .env("PASSWORD", PASSWORD)
                .env("RETRACE_DATABASE_URL", node.database_url())
                .env("no_proxy", "*"),
        )
        .await;
    }
    for query in blocks("history.md", "sql") {
        assert!(
            node.count(&format!("({}) example", query.trim().trim_end_matches(';')))
                .await
                > 0,
            "{query}"
        );
    }
}

#[tokio::test]
async fn the_schemas_in_the_repository_are_those_of_the_code() {
    let folder = tempfile::tempdir().unwrap();
    output_of(
        tokio::process::Command::from(retrace())
            .arg("schemas")
            .arg(folder.path()),
    )
    .await;
    let differences = tokio::process::Command::new("diff")
        .arg("-rq")
        .arg(folder.path())
        .arg(repository().join("schemas"))
        .output()
        .await
        .unwrap();
    assert!(
        differences.status.success(),
        "run `retrace schemas schemas`:\n{}",
        String::from_utf8_lossy(&differences.stdout)
    );
}

/// Each stored version of each event type has a line in the fixture, and must read for ever.
#[test]
fn every_event_type_has_a_stored_fixture_that_still_reads() {
    fn check<E: Entity>(fixtures: &[Value], missing: &mut Vec<&str>) {
        let own = fixtures
            .iter()
            .filter(|fixture| fixture["aggregateType"] == E::TYPE);
        let read: BTreeSet<String> = own
            .map(|fixture| {
                let event: Stamped<E::Event> = serde_json::from_value(fixture["payload"].clone())
                    .unwrap_or_else(|error| panic!("{fixture}: {error}"));
                assert_has(&json!(event), fixture["payload"].clone());
                assert_eq!(event.event_version(), fixture["eventVersion"]);
                event.event_type()
            })
            .collect();
        missing.extend(
            E::Event::VARIANTS
                .iter()
                .filter(|name| !read.contains(**name)),
        );
    }
    use retrace_domain::{
        alert::Alert,
        execution::Execution,
        map::{MapVersion, Route},
        mission::Mission,
        replay::ReplaySession,
        robot::Robot,
        sim::SimSession,
        task::Task,
        teach::TeachSession,
        traffic::{hold::TrafficHold, incident::TrafficIncident},
        user::User,
    };
    let fixtures: Vec<Value> = include_str!("fixtures/events.jsonl")
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    let checks = [
        check::<Mission>,
        check::<TeachSession>,
        check::<Execution>,
        check::<Task>,
        check::<Robot>,
        check::<User>,
        check::<ReplaySession>,
        check::<MapVersion>,
        check::<Route>,
        check::<TrafficHold>,
        check::<TrafficIncident>,
        check::<SimSession>,
        check::<Alert>,
    ];
    assert_eq!(checks.len(), retrace_replay_tools::AGGREGATE_TYPES.len());
    let mut missing = Vec::new();
    checks
        .into_iter()
        .for_each(|check| check(&fixtures, &mut missing));
    assert_eq!(missing, [""; 0]);
}

#[tokio::test]
async fn the_files_for_deployment_name_only_flags_and_variables_that_exist() {
    let help = output_of(tokio::process::Command::from(retrace()).args(["serve", "--help"])).await;
    for file in ["deploy/retrace.service", "deploy/Containerfile"] {
        let text = fs::read_to_string(repository().join(file)).unwrap();
        let words = |line| {
            str::split(line, |c: char| {
                !c.is_ascii_alphanumeric() && !"_-".contains(c)
            })
        };
        let flags = text
            .lines()
            .flat_map(|line| words(line).skip_while(|word| *word != "serve"))
            .filter(|word| word.starts_with("--"));
        let named: Vec<&str> = flags
            .chain(words(&text).filter(|word| word.starts_with("RETRACE_")))
            .collect();
        assert!(
            named.len() >= 2 && named.iter().all(|name| help.contains(name)),
            "{file}: {named:?}"
        );
    }
}
