//! What goes wrong, and for how long.

use std::time::Duration;

use nix::sys::signal::Signal;
use rand::{RngExt, rngs::SmallRng, seq::SliceRandom};
use sqlx::{Connection, Executor, PgConnection};
use tokio::time::sleep;

use super::Installation;

/// A lease lasts 4 s.
const PAST_THE_LEASE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy)]
enum Fault {
    KillNode,
    PauseNode,
    RestartPostgres,
    CrashPostgres,
    CutConnections,
    KillNats,
}

/// Each kind comes once in every six. The next may come before the last has been got over.
pub(super) async fn inflict(site: &mut Installation, random: &mut SmallRng, count: usize) {
    use Fault::*;
    let mut kinds = [
        KillNode,
        PauseNode,
        RestartPostgres,
        CrashPostgres,
        CutConnections,
        KillNats,
    ];
    for number in 0..count {
        if number % kinds.len() == 0 {
            kinds.shuffle(random);
        }
        let [calm, outage] =
            [2500, 1500].map(|most| Duration::from_millis(random.random_range(0..most)));
        let (fault, hits_leader, nats) = (
            kinds[number % kinds.len()],
            random.random_bool(0.75),
            random.random_range(0..site.servers.nats_urls.len()),
        );
        sleep(calm).await;
        println!(
            "{} fault {} of {count}: {fault:?}",
            chrono::Utc::now().format("%T%.3f"),
            number + 1
        );
        let second_leads = site.nodes[1].metric("retrace_leader").await == Some(1.0);
        let node = &mut site.nodes[usize::from(second_leads == hits_leader)];
        match fault {
            KillNode => {
                node.process.stop(Signal::SIGKILL);
                sleep(outage).await;
                node.resume();
            }
            PauseNode => {
                node.process.signal(Signal::SIGSTOP);
                sleep(PAST_THE_LEASE + outage).await;
                node.process.signal(Signal::SIGCONT);
            }
            RestartPostgres | CrashPostgres => {
                let signal = if matches!(fault, CrashPostgres) {
                    Signal::SIGQUIT
                } else {
                    Signal::SIGINT
                };
                site.servers.stop_postgres(signal).await;
                sleep(outage).await;
                site.servers.start_postgres().await;
            }
            CutConnections => {
                let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'retrace'";
                PgConnection::connect(&site.servers.database_url)
                    .await
                    .unwrap()
                    .execute(cut)
                    .await
                    .unwrap();
            }
            KillNats => {
                site.servers.kill_nats(nats);
                sleep(outage).await;
                site.servers.start_nats(nats);
            }
        }
    }
}
