//! Putting load on a node: as fast as it answers, or at a steady pace.

use std::time::{Duration, Instant};

use tokio::{task::JoinSet, time::interval};

use crate::{
    figures::{Samples, time_ms},
    harness::*,
};

/// How long [`rate`] keeps its clients at work.
const RATE_DURATION: Duration = Duration::from_secs(5);
const MOTION_INTERVAL: Duration = Duration::from_millis(200);

/// A client that keeps its connections, unlike the tests' own, so it is cheap enough for load.
pub(crate) fn pooled_client(node: &Node) -> Api {
    Api {
        http: reqwest::Client::builder().no_proxy().build().unwrap(),
        ..node.api.clone()
    }
}

/// How many times a second the work gets done, when each client repeats it without a pause.
pub(crate) async fn rate<F: Future<Output = ()> + Send>(
    clients: usize,
    work: impl Fn() -> F + Clone + Send + 'static,
) -> f64 {
    let started = Instant::now();
    let mut tasks = JoinSet::new();
    for work in std::iter::repeat_n(work, clients) {
        tasks.spawn(async move {
            let mut done = 0;
            while started.elapsed() < RATE_DURATION {
                work().await;
                done += 1;
            }
            done
        });
    }

    let done_by_client = tasks.join_all().await;
    let done: u32 = done_by_client.into_iter().sum();
    f64::from(done) / started.elapsed().as_secs_f64()
}

/// Starts the work once in each period, however long it takes, and records its durations. It runs
/// until it is dropped.
pub(crate) async fn pace<F: Future<Output = ()> + Send + 'static>(
    period: Duration,
    durations_ms: Samples,
    work: impl Fn() -> F,
) {
    let mut ticks = interval(period);
    let mut running = JoinSet::new();
    loop {
        ticks.tick().await;
        let work = work();
        let durations_ms = durations_ms.clone();
        running.spawn(async move {
            let took_ms = time_ms(work).await;
            durations_ms.push(took_ms);
        });

        // Work that has panicked fails the benchmark.
        while let Some(outcome) = running.try_join_next() {
            outcome.unwrap();
        }
    }
}

/// Keeps sending a manual command to the robot `sim-001`. Each is timed from the request until the
/// robot's ack is stored.
pub(crate) async fn pace_motion_commands(api: Api, durations_ms: Samples) {
    pace(MOTION_INTERVAL, durations_ms, move || {
        move_hoist(api.clone())
    })
    .await;
}

async fn move_hoist(api: Api) {
    let answer = api
        .try_post("/robots/sim-001/commands/hoist", json!({"target": 0}))
        .await;
    // One that times out counts with the 5 s that it took.
    assert!([200, 504].contains(&answer.status), "{answer:?}");
}
