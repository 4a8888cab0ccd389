//! What goes wrong during a round, and for how long.

use std::{ops::Range, time::Duration};

use nix::sys::signal::Signal;
use rand::{
    RngExt,
    rngs::SmallRng,
    seq::{IndexedRandom, SliceRandom},
};
use sqlx::{Connection, Executor, PgConnection};
use tokio::time::sleep;

use super::{
    installation::{Host, Installation},
    proxy::Proxy,
};
use crate::harness::*;

/// A lease lasts 4 s, so a leader that is paused for this long loses it.
const PAST_THE_LEASE: Duration = Duration::from_secs(5);
const DELAY_MS: Range<u64> = 0..2500;
const OUTAGE_MS: Range<u64> = 0..1500;
/// Some partitions are over within a lease, and some outlast it.
const PARTITION_MS: Range<u64> = 500..7000;
const CLOCK_JUMPS_SECONDS: [i64; 6] = [-60, -10, -3, 3, 10, 60];
/// A clock is wrong for at least this long, so that its node notices.
const WRONG_CLOCK_FOR: Duration = Duration::from_secs(2);
/// How likely a fault of a node is to hit the leader.
const LEADER_PROBABILITY: f64 = 0.75;

#[derive(Debug, Clone, Copy)]
enum FaultKind {
    KillNode,
    PauseNode,
    RestartPostgres,
    CrashPostgres,
    CutConnections,
    KillNats,
    KillBroker,
    CutOffFromPostgres,
    CutOffFromNats,
    CutOffFromBoth,
    FillDisk,
    JumpClock,
}

impl FaultKind {
    const ALL: [Self; 12] = [
        Self::KillNode,
        Self::PauseNode,
        Self::RestartPostgres,
        Self::CrashPostgres,
        Self::CutConnections,
        Self::KillNats,
        Self::KillBroker,
        Self::CutOffFromPostgres,
        Self::CutOffFromNats,
        Self::CutOffFromBoth,
        Self::FillDisk,
        Self::JumpClock,
    ];
}

/// One fault. Every field is drawn for every kind, whether or not the kind uses it.
#[derive(Debug)]
struct Fault {
    kind: FaultKind,
    /// The time from the end of the previous fault until this one.
    delay: Duration,
    outage: Duration,
    partition: Duration,
    clock_jump_seconds: i64,
    hits_leader: bool,
    nats_server: usize,
}

/// Injects faults one after another. Each kind comes once in every twelve, and the next may come
/// before the installation has recovered from the last.
pub(super) async fn inject(installation: &mut Installation, random: &mut SmallRng, count: usize) {
    let nats_servers = installation.servers.nats_urls.len();
    let mut kinds = FaultKind::ALL;
    for number in 0..count {
        let turn = number % kinds.len();
        if turn == 0 {
            kinds.shuffle(random);
        }
        let fault = Fault::draw(kinds[turn], nats_servers, random);

        sleep(fault.delay).await;
        let time = chrono::Utc::now().format("%T%.3f");
        println!("{time} fault {} of {count}: {fault:?}", number + 1);
        fault.apply(installation).await;
    }
}

impl Fault {
    fn draw(kind: FaultKind, nats_servers: usize, random: &mut SmallRng) -> Self {
        Self {
            kind,
            delay: Duration::from_millis(random.random_range(DELAY_MS)),
            outage: Duration::from_millis(random.random_range(OUTAGE_MS)),
            partition: Duration::from_millis(random.random_range(PARTITION_MS)),
            clock_jump_seconds: *CLOCK_JUMPS_SECONDS.choose(random).unwrap(),
            hits_leader: random.random_bool(LEADER_PROBABILITY),
            nats_server: random.random_range(0..nats_servers),
        }
    }

    /// Breaks something, and brings it back after the outage.
    async fn apply(&self, installation: &mut Installation) {
        let Installation {
            hosts,
            servers,
            broker,
        } = installation;
        let Host {
            node,
            clock,
            link_to_postgres,
            link_to_nats,
        } = self.target_host(hosts).await;
        match self.kind {
            FaultKind::KillNode => {
                node.process.stop(Signal::SIGKILL);
                sleep(self.outage).await;
                node.resume();
            }
            FaultKind::PauseNode => {
                node.process.signal(Signal::SIGSTOP);
                sleep(PAST_THE_LEASE + self.outage).await;
                node.process.signal(Signal::SIGCONT);
            }
            FaultKind::RestartPostgres => self.interrupt_postgres(servers, Signal::SIGINT).await,
            FaultKind::CrashPostgres => self.interrupt_postgres(servers, Signal::SIGQUIT).await,
            FaultKind::CutConnections => cut_connections(&servers.database_url).await,
            FaultKind::KillNats => {
                servers.kill_nats(self.nats_server);
                sleep(self.outage).await;
                servers.start_nats(self.nats_server);
            }
            FaultKind::KillBroker => broker.restart().await,
            FaultKind::CutOffFromPostgres => self.cut(&[link_to_postgres]).await,
            FaultKind::CutOffFromNats => self.cut(&[link_to_nats]).await,
            FaultKind::CutOffFromBoth => self.cut(&[link_to_postgres, link_to_nats]).await,
            FaultKind::FillDisk => {
                servers.fill_disk_of_postgres();
                sleep(self.outage).await;
                servers.stop_postgres(Signal::SIGQUIT).await;
                servers.start_postgres().await;
            }
            FaultKind::JumpClock => {
                clock.set_ahead_by(self.clock_jump_seconds);
                sleep(WRONG_CLOCK_FOR + self.outage).await;
                clock.set_ahead_by(0);
            }
        }
    }

    /// The first node counts as the leader, unless the second says that it leads.
    async fn target_host<'a>(&self, hosts: &'a mut [Host; 2]) -> &'a mut Host {
        let [first, second] = hosts;
        let second_leads = second.node.metric("retrace_leader").await == Some(1.0);
        if second_leads == self.hits_leader {
            second
        } else {
            first
        }
    }

    async fn cut(&self, links: &[&Proxy]) {
        links.iter().for_each(|link| link.cut());
        sleep(self.partition).await;
        links.iter().for_each(|link| link.mend());
    }

    async fn interrupt_postgres(&self, servers: &mut Servers, signal: Signal) {
        servers.stop_postgres(signal).await;
        sleep(self.outage).await;
        servers.start_postgres().await;
    }
}

/// Ends every connection that the nodes have to Postgres.
async fn cut_connections(database_url: &str) {
    let terminate = "SELECT pg_terminate_backend(pid)
                       FROM pg_stat_activity
                      WHERE application_name = 'retrace'";
    let mut connection = PgConnection::connect(database_url).await.unwrap();
    connection.execute(terminate).await.unwrap();
}
