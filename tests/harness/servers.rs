//! Postgres and NATS that outlive any node, and that a test can take away.

#[allow(dead_code)]
#[path = "../../cli/src/private/mod.rs"]
mod private;

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
};

use async_nats::jetstream;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tempfile::TempDir;

use super::{Node, Process, eventually, json, node::free_port};

pub(crate) struct Servers {
    /// It starts Postgres just as `retrace serve` does.
    data: private::DataDir,
    nats: Vec<Process>,
    pub(crate) database_url: String,
    pub(crate) nats_urls: Vec<String>,
    pub(crate) folder: Arc<TempDir>,
}

/// The URL of a new, empty database on the same server.
pub(crate) async fn spare_database(url: &str) -> String {
    let name = format!("spare{}", uuid::Uuid::now_v7().simple());
    let server = sqlx::PgPool::connect(url).await.unwrap();
    sqlx::raw_sql(&format!("CREATE DATABASE {name}"))
        .execute(&server)
        .await
        .unwrap();
    format!("{}/{name}", url.rsplit_once('/').unwrap().0)
}

pub(crate) fn nats_server(configuration: &Path) -> Process {
    let mut command = Command::new("nats-server");
    command
        .env(
            "PATH",
            format!("{}:/usr/sbin", std::env::var("PATH").unwrap()),
        )
        .stdout(Stdio::null());
    Process(command.arg("-c").arg(configuration).spawn().unwrap())
}

impl Servers {
    /// More than one NATS server make a cluster.
    pub(crate) async fn start(nats_servers: usize) -> Self {
        let folder = Arc::new(TempDir::new().unwrap());
        let mut data = private::DataDir::try_claim(folder.path()).unwrap().unwrap();
        let ports: Vec<[u16; 2]> = (0..nats_servers)
            .map(|_| [free_port(), free_port()])
            .collect();
        let routes: Vec<String> = ports
            .iter()
            .map(|[_, port]| format!("nats://127.0.0.1:{port}"))
            .collect();
        for (number, [port, cluster_port]) in ports.iter().enumerate() {
            let mut settings = json!({
                "server_name": format!("n{number}"), "host": "127.0.0.1", "port": port,
                "log_file": folder.path().join(format!("nats-{number}.log")),
                "jetstream": {"store_dir": folder.path().join(format!("nats-{number}"))},
            });
            if nats_servers > 1 {
                settings["cluster"] = json!({"name": "test", "host": "127.0.0.1", "port": cluster_port, "routes": routes});
            }
            fs::write(
                folder.path().join(format!("nats-{number}.conf")),
                format!("{settings:#}"),
            )
            .unwrap();
        }
        let nats_urls: Vec<String> = ports
            .iter()
            .map(|[port, _]| format!("nats://127.0.0.1:{port}"))
            .collect();
        fs::write(folder.path().join("nats.url"), nats_urls.join(",")).unwrap();
        let database_url = data.start_postgres().await.unwrap();
        let mut this = Self {
            data,
            nats: Vec::new(),
            database_url,
            nats_urls,
            folder,
        };
        this.nats = (0..nats_servers)
            .map(|number| this.spawn_nats(number))
            .collect();
        let jetstream = this.jetstream().await;
        // A cluster has formed once it can place a stream on every server.
        let trial = jetstream::stream::Config {
            name: "TRIAL".into(),
            num_replicas: nats_servers,
            ..Default::default()
        };
        eventually(async || jetstream.create_stream(&trial).await).await;
        this
    }

    fn spawn_nats(&self, number: usize) -> Process {
        nats_server(&self.folder.path().join(format!("nats-{number}.conf")))
    }

    pub(crate) async fn client(&self) -> async_nats::Client {
        eventually(async || async_nats::connect(self.nats_urls.clone()).await).await
    }

    pub(crate) async fn jetstream(&self) -> jetstream::Context {
        jetstream::new(self.client().await)
    }

    pub(crate) async fn node(&self, flags: &[&str]) -> Node {
        self.node_on(&self.database_url, flags).await
    }

    pub(crate) async fn node_on(&self, database_url: &str, flags: &[&str]) -> Node {
        let (nats, replicas) = (self.nats_urls.join(","), self.nats_urls.len().to_string());
        let own = [
            "--database-url",
            database_url,
            "--nats-url",
            &nats,
            "--nats-replicas",
            &replicas,
        ];
        Node::within(self.folder.clone(), "serve", &[&own, flags].concat()).await
    }

    fn postmaster(&self) -> Option<Pid> {
        let file =
            fs::read_to_string(self.folder.path().join("postgres/data/postmaster.pid")).ok()?;
        Some(Pid::from_raw(file.lines().next()?.parse().ok()?))
    }

    /// `SIGINT` is a fast shutdown, and `SIGQUIT` an immediate one, after which it has to recover.
    pub(crate) async fn stop_postgres(&self, signal: Signal) {
        kill(self.postmaster().unwrap(), signal).unwrap();
        eventually(async || self.postmaster().map_or(Ok(()), Err)).await;
    }

    pub(crate) async fn start_postgres(&mut self) {
        self.data.start_postgres().await.unwrap();
    }

    pub(crate) fn kill_nats(&mut self, number: usize) {
        self.nats[number].stop(Signal::SIGKILL);
    }

    pub(crate) fn start_nats(&mut self, number: usize) {
        self.nats[number] = self.spawn_nats(number);
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        if let Some(pid) = self.postmaster() {
            let _ = kill(pid, Signal::SIGQUIT);
        }
        while self.postmaster().is_some_and(|pid| kill(pid, None).is_ok()) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}
