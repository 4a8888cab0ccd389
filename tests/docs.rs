//! The examples in the docs work, and the files that are generated or kept as fixtures are current.
//!
//! A block that is fenced as `sh` is run. One that is fenced as `shell` can't be, because it
//! installs something or needs another machine.

use std::{collections::BTreeSet, fs, path::Path};

use cqrs_es::DomainEvent;
use retrace_domain::{
    Entity, Stamped,
    activity::RobotActivity,
    alert::Alert,
    device::DeviceRequests,
    execution::Execution,
    map::{MapVersion, Route},
    mission::Mission,
    policy::MapPolicy,
    replay::ReplaySession,
    robot::Robot,
    schedule::Schedule,
    sim::SimSession,
    study::Study,
    task::Task,
    teach::TeachSession,
    traffic::{hold::TrafficHold, incident::TrafficIncident},
    user::User,
    vehicle_order::VehicleOrders,
    webhook::Webhook,
};
use strum::VariantNames;
use tokio::process::Command;

use crate::harness::*;

/// The examples of these pages work one after the other on the same server.
const PAGES_THAT_SHARE_A_SERVER: [&str; 14] = [
    "buildings.md",
    "glossary.md",
    "history.md",
    "maps.md",
    "alerts.md",
    "architecture.md",
    "console.md",
    "operations.md",
    "performance.md",
    "proof.md",
    "reports.md",
    "runtime.md",
    "security.md",
    "traffic.md",
];

/// Each of these puts a robot on a map of its own, from where the robot starts.
const PAGES_THAT_NEED_A_FRESH_SERVER: [&str; 5] = [
    "commissioning.md",
    "integration.md",
    "missions.md",
    "tasks.md",
    "teaching.md",
];

struct FencedBlock {
    language: String,
    code: String,
}

fn fenced_blocks(page: &str) -> Vec<FencedBlock> {
    let text = fs::read_to_string(repository().join("docs").join(page)).unwrap();
    let between_fences = text.split("```").skip(1).step_by(2);
    between_fences
        .map(|block| {
            let (language, code) = block.split_once('\n').unwrap();
            FencedBlock {
                language: language.to_owned(),
                code: code.to_owned(),
            }
        })
        .collect()
}

/// The code of a page's fenced blocks in one language.
pub(crate) fn blocks(page: &str, language: &str) -> Vec<String> {
    fenced_blocks(page)
        .into_iter()
        .filter(|block| block.language == language)
        .map(|block| block.code)
        .collect()
}

/// Runs all of a page's shell examples as one script, after the login of `api.md`.
async fn run_shell_examples(node: &Node, page: &str) {
    let login = blocks("api.md", "sh").concat();
    let script = login + &blocks(page, "sh").concat();
    let binaries = Path::new(env!("CARGO_BIN_EXE_retrace")).parent().unwrap();
    let search_path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());

    let mut shell = Command::new("bash");
    shell
        .args(["-euo", "pipefail", "-c", &script])
        .current_dir(node.folder.path())
        .env("PATH", search_path)
        .env("RETRACE", &node.url)
        .env("PASSWORD", PASSWORD)
        .env("RETRACE_DATABASE_URL", node.database_url())
        .env("DATA", node.folder.path())
        .env("no_proxy", "*");
    output_of(&mut shell).await;
}

#[tokio::test]
async fn the_shell_and_sql_examples_run() {
    let node = Node::start().await;
    let _robots = node.simulate("sim", 2, &["--speed=3"]).await;

    for page in PAGES_THAT_SHARE_A_SERVER {
        run_shell_examples(&node, page).await;
    }

    for query in blocks("history.md", "sql") {
        let subquery = format!("({}) example", query.trim().trim_end_matches(';'));
        assert!(node.count(&subquery).await > 0, "{query}");
    }
}

#[tokio::test]
async fn the_examples_that_set_up_a_site_run() {
    for page in PAGES_THAT_NEED_A_FRESH_SERVER {
        let node = Node::start().await;
        let _robots = node.simulate("sim", 2, &["--speed=3"]).await;
        run_shell_examples(&node, page).await;
    }
}

#[tokio::test]
async fn the_example_that_connects_a_vehicle_runs() {
    let node = Node::with(&["--mqtt-listen", &format!("127.0.0.1:{}", free_port())]).await;
    run_shell_examples(&node, "vda5050.md").await;
}

#[test]
fn every_page_opens_with_an_example_that_a_test_runs() {
    for entry in fs::read_dir(repository().join("docs")).unwrap() {
        let page = entry.unwrap().file_name().into_string().unwrap();
        if !page.ends_with(".md") {
            continue;
        }
        let first_language = fenced_blocks(&page).remove(0).language;

        let is_run = match page.as_str() {
            // Every other page's script begins with this one's.
            "api.md" => first_language == "sh",
            "vda5050.md" => first_language == "sh",
            // The tests of NATS run its robot.
            "robots.md" => first_language == "python",
            other => {
                let is_listed = PAGES_THAT_SHARE_A_SERVER.contains(&other)
                    || PAGES_THAT_NEED_A_FRESH_SERVER.contains(&other);
                is_listed && first_language == "sh"
            }
        };
        assert!(is_run, "{page}");
    }
}

fn without_indentation(code: &str) -> String {
    let lines: Vec<&str> = code.lines().map(str::trim).collect();
    lines.join("\n")
}

/// Each of its Rust blocks begins with a comment that names a file.
#[test]
fn the_guide_for_contributors_quotes_the_code_as_it_is() {
    let quotations = blocks("../CONTRIBUTING.md", "rust");
    assert!(!quotations.is_empty());

    for quotation in quotations {
        let (comment, quoted) = quotation.split_once('\n').unwrap();
        let file = comment.trim_start_matches("// ");
        let source = fs::read_to_string(repository().join(file)).unwrap();
        let is_current = without_indentation(&source).contains(&without_indentation(quoted));
        assert!(is_current, "{quotation}");
    }
}

#[tokio::test]
async fn the_schemas_in_the_repository_are_those_of_the_code() {
    let generated = tempfile::tempdir().unwrap();
    let mut generate = Command::from(retrace());
    generate.arg("schemas").arg(generated.path());
    output_of(&mut generate).await;

    let differences = Command::new("diff")
        .arg("-rq")
        .arg(generated.path())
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

/// Reads and writes each of an aggregate's fixtures, and returns the event types that have none.
fn event_types_without_fixture<E: Entity>(fixtures: &[Value]) -> Vec<&'static str> {
    let mut types_read = BTreeSet::new();
    for fixture in fixtures {
        if fixture["aggregateType"] != E::TYPE {
            continue;
        }
        let event: Stamped<E::Event> = serde_json::from_value(fixture["payload"].clone())
            .unwrap_or_else(|error| panic!("{fixture}: {error}"));
        assert_has(&json!(event), fixture["payload"].clone());
        assert_eq!(event.event_version(), fixture["eventVersion"]);
        types_read.insert(event.event_type());
    }

    let mut missing = E::Event::VARIANTS.to_vec();
    missing.retain(|&event_type| !types_read.contains(event_type));
    missing
}

/// Each stored version of each event type has a line in the fixture, and must read for ever.
#[test]
fn every_event_type_has_a_stored_fixture_that_still_reads() {
    let fixtures: Vec<Value> = include_str!("fixtures/events.jsonl")
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();

    let missing_by_aggregate = [
        event_types_without_fixture::<Mission>(&fixtures),
        event_types_without_fixture::<TeachSession>(&fixtures),
        event_types_without_fixture::<Execution>(&fixtures),
        event_types_without_fixture::<Task>(&fixtures),
        event_types_without_fixture::<Robot>(&fixtures),
        event_types_without_fixture::<User>(&fixtures),
        event_types_without_fixture::<MapPolicy>(&fixtures),
        event_types_without_fixture::<Schedule>(&fixtures),
        event_types_without_fixture::<Webhook>(&fixtures),
        event_types_without_fixture::<VehicleOrders>(&fixtures),
        event_types_without_fixture::<DeviceRequests>(&fixtures),
        event_types_without_fixture::<ReplaySession>(&fixtures),
        event_types_without_fixture::<MapVersion>(&fixtures),
        event_types_without_fixture::<Route>(&fixtures),
        event_types_without_fixture::<TrafficHold>(&fixtures),
        event_types_without_fixture::<TrafficIncident>(&fixtures),
        event_types_without_fixture::<SimSession>(&fixtures),
        event_types_without_fixture::<Alert>(&fixtures),
        event_types_without_fixture::<RobotActivity>(&fixtures),
        event_types_without_fixture::<Study>(&fixtures),
    ];

    let aggregate_count = retrace_replay_tools::aggregate_type_names().len();
    assert_eq!(missing_by_aggregate.len(), aggregate_count);
    assert_eq!(missing_by_aggregate.concat(), [""; 0]);
}

#[tokio::test]
async fn the_catalogue_describes_every_stored_event() {
    let mut check = python_tool("python");
    check
        .current_dir(repository())
        .arg("tests/clients/catalogued_events.py")
        .args(["schemas/events.json", "tests/fixtures/events.jsonl"]);
    output_of(&mut check).await;
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    let is_part_of_a_word = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    text.split(move |letter| !is_part_of_a_word(letter))
}

/// The flags that follow `serve` on a line, and the variables anywhere.
fn flags_and_variables_in(text: &str) -> Vec<&str> {
    let mut named = Vec::new();
    for line in text.lines() {
        let after_serve = words_of(line).skip_while(|&word| word != "serve");
        named.extend(after_serve.filter(|word| word.starts_with("--")));
    }
    named.extend(words_of(text).filter(|word| word.starts_with("RETRACE_")));
    named
}

#[tokio::test]
async fn the_files_for_deployment_name_only_flags_and_variables_that_exist() {
    let help = output_of(Command::from(retrace()).args(["serve", "--help"])).await;

    for file in ["deploy/retrace.service", "deploy/Containerfile"] {
        let text = fs::read_to_string(repository().join(file)).unwrap();
        let named = flags_and_variables_in(&text);
        assert!(
            named.len() >= 2 && named.iter().all(|name| help.contains(name)),
            "{file}: {named:?}"
        );
    }
}
