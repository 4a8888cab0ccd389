//! `retrace demo`: simulated robots, and a first mission that is taught, nested and run.

mod client;
mod warehouse;

use anyhow::{Context, Result, ensure};
use clap::Args;
use retrace_api::Tokens;
use retrace_contracts::Dialect;
use retrace_robot_link::Credentials;
use retrace_workflows::Fleet;
use serde_json::{Value, json};

use crate::{output::say, robots};
use client::{Client, text};

const TAUGHT: &str = "Fetch a tote";
const NESTING: &str = "Fetch and return";

#[derive(Args)]
pub(crate) struct DemoArgs {
    /// How many simulated robots
    #[arg(long, env = "RETRACE_ROBOTS", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    robots: u16,
    /// Stop after the first mission
    #[arg(long, env = "RETRACE_EXIT")]
    exit: bool,
}

pub(crate) async fn run(
    args: DemoArgs,
    fleet: &Fleet,
    credentials: &Credentials,
    url: &str,
    announce: impl Fn() -> Result<()>,
) -> Result<()> {
    let _robots = robots::launch(
        credentials,
        (1..=args.robots).map(|number| robots::simulated("sim", number, Dialect::V1)),
        1.0,
    )
    .await?;
    let user = fleet
        .users
        .named("admin")
        .await?
        .context("the demo needs the user admin")?;
    let api = Client {
        http: reqwest::Client::builder().no_proxy().build()?,
        url: url.to_owned(),
        tokens: Tokens::load(&fleet.log).await?,
        user,
    };
    let outcome = async {
        if api.get("/executions?limit=1").await?["items"] == json!([]) {
            return first_mission(
                &api,
                if args.robots > 1 {
                    "sim-002"
                } else {
                    "sim-001"
                },
            )
            .await;
        }
        say("The demo's missions and their history are here from an earlier start.")
    }
    .await;
    // Also after a failure, because a generated password is shown only once.
    announce()?;
    outcome?;
    if args.exit {
        return Ok(());
    }
    // The first robot stays free, for whoever wants to teach it.
    let workers: Vec<String> = (2..=args.robots)
        .map(|number| robots::simulated("sim", number, Dialect::V1).robot_id)
        .collect();
    warehouse::open(&api, &workers).await?;
    say("The other robots now carry totes in the \"Demo warehouse\". sim-001 is yours to teach.")?;
    warehouse::keep_busy(&api, workers.len()).await;
    Ok(())
}

async fn first_mission(api: &Client, runner: &str) -> Result<()> {
    for robot in ["sim-001", runner] {
        api.until(&format!("/robots/{robot}"), |robot| {
            robot["connected"] == true && robot["x"].is_number()
        })
        .await?;
    }
    let taught = match published(api, TAUGHT).await? {
        Some(id) => id,
        None => teach(api).await?,
    };
    let nesting = match published(api, NESTING).await? {
        Some(id) => id,
        None => {
            let steps = json!([
                {"stepId": "fetch", "type": "missionRef", "payload": {"missionId": taught, "version": 1}},
                {"stepId": "lower", "type": "hoist", "payload": {"targetMm": 0}},
                {"stepId": "return", "type": "moveToPoint", "payload": {"x": 0, "y": 2}},
            ]);
            api.post("/missions", json!({"name": NESTING, "steps": steps}))
                .await?;
            say(format_args!(
                "Nested it in \"{NESTING}\", and published that."
            ))?;
            published(api, NESTING)
                .await?
                .context("the mission is gone")?
        }
    };
    let estimate = api
        .post(
            &format!("/missions/{nesting}/dry-run"),
            json!({"robotId": runner}),
        )
        .await?;
    say(format_args!(
        "Running it on {runner}. The dry run expects {:.1} s.",
        estimate["totalSeconds"].as_f64().unwrap_or(0.0)
    ))?;
    let execution = api
        .post(
            "/executions",
            json!({"missionId": nesting, "robotId": runner}),
        )
        .await?;
    let id = text(&execution, "executionId");
    let ended = api
        .until(&format!("/executions/{id}"), |execution| {
            !execution["finishedAt"].is_null()
        })
        .await?;
    ensure!(
        ended["status"] == "DONE",
        "the run ended {}: {}",
        ended["status"],
        ended["errorMessage"]
    );
    let time = |field| text(&ended, field).parse::<retrace_domain::DateTime>();
    say(format_args!(
        "The execution is DONE after {:.1} s. To see why each thing happened: retrace trace {id}",
        (time("finishedAt")? - time("startedAt")?).as_seconds_f64()
    ))
}

/// Finds a mission, and publishes it if that is still to do. So a demo that was interrupted carries on.
async fn published(api: &Client, name: &str) -> Result<Option<String>> {
    let found = api.get(&format!("/missions?name={name}")).await?;
    let Some(mission) = found["items"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|mission| mission["name"] == name)
    else {
        return Ok(None);
    };
    let id = text(mission, "missionId");
    if mission["publishedVersion"].is_null() {
        api.post(&format!("/missions/{id}/publish"), json!({}))
            .await?;
    }
    Ok(Some(id.to_owned()))
}

async fn teach(api: &Client) -> Result<String> {
    for open in api.get("/teach/sessions?robotId=sim-001").await?["items"]
        .as_array()
        .into_iter()
        .flatten()
    {
        api.post(
            &format!("/teach/sessions/{}/stop", text(open, "teachSessionId")),
            json!({}),
        )
        .await?;
    }
    let session = format!(
        "/teach/sessions/{}",
        text(
            &api.post("/teach/sessions", json!({"robotId": "sim-001"}))
                .await?,
            "teachSessionId"
        )
    );
    api.post(&format!("{session}/start"), json!({})).await?;
    say("Teaching sim-001:")?;
    for (label, x, y, hoist_mm, grip) in [
        ("approach", 1.5, 0.0, 0.0, "OPEN"),
        ("pick", 2.5, 0.0, 300.0, "CLOSE"),
        ("carry", 4.0, 1.0, 150.0, "CLOSE"),
    ] {
        api.post(
            &format!("{session}/control"),
            json!({"action": "goToPose", "x": x, "y": y, "headingRad": 0}),
        )
        .await?;
        api.post(
            "/robots/sim-001/commands/hoist",
            json!({"target": hoist_mm}),
        )
        .await?;
        api.post("/robots/sim-001/commands/grip", json!({"state": grip}))
            .await?;
        let near = |value: &Value, wanted: f64| {
            value
                .as_f64()
                .is_some_and(|value| (value - wanted).abs() < 0.02)
        };
        api.until("/robots/sim-001/state", |state| {
            let at_rest = state["motors"]
                .as_array()
                .is_some_and(|motors| motors.iter().all(|motor| motor["state"] == "OFF"));
            at_rest
                && near(&state["pose"]["x"], x)
                && near(&state["pose"]["headingRad"], 0.0)
                && near(&state["actuators"]["hoistPosition"], hoist_mm)
        })
        .await?;
        api.post(&format!("{session}/points"), json!({"label": label}))
            .await?;
        say(format_args!(
            "  recorded \"{label}\" at ({x}, {y}), with the hoist at {hoist_mm} mm"
        ))?;
    }
    api.post(&format!("{session}/stop"), json!({})).await?;
    api.post(
        &format!("{session}/save-mission"),
        json!({"missionName": TAUGHT}),
    )
    .await?;
    say(format_args!(
        "Saved the points as \"{TAUGHT}\", and published it."
    ))?;
    published(api, TAUGHT).await?.context("the mission is gone")
}
