//! Postgres and NATS that outlive any node, and that a test can take away.

// The binary's own code is included, so that Postgres starts just as under `retrace serve`.
#[allow(dead_code, unused_imports)]
#[path = "../../cli/src/private/mod.rs"]
pub(super) mod private;

use std::{
    fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use async_nats::jetstream;
use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, Uid},
};
use serde_json::json;
use tempfile::TempDir;

use super::{
    Clock, Node, Process, eventually, node::Environment, process::free_port, run_retrace,
    template::new_data_dir,
};

const SHUTDOWN_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// One Postgres and one or more NATS servers, which run until this is dropped.
pub(crate) struct Servers {
    data: private::DataDir,
    nats: Vec<Process>,
    pub(crate) database_url: String,
    pub(crate) nats_urls: Vec<String>,
    /// The data directory, which the nodes on these servers share.
    pub(crate) folder: Arc<TempDir>,
}

impl Servers {
    /// Starts Postgres and this many NATS servers. More than one make a cluster.
    pub(crate) async fn start(nats_servers: usize) -> Self {
        let folder = Arc::new(new_data_dir());
        let mut data = private::DataDir::try_claim(folder.path()).unwrap().unwrap();
        let nats_urls = configure_nats(folder.path(), nats_servers);

        let database_url = data.start_postgres().await.unwrap();
        let mut servers = Self {
            data,
            nats: Vec::new(),
            database_url,
            nats_urls,
            folder,
        };
        for number in 0..nats_servers {
            let process = servers.spawn_nats(number);
            servers.nats.push(process);
        }

        servers.until_cluster_has_formed().await;
        servers
    }

    /// Connects to NATS, and waits for it if it is down.
    pub(crate) async fn client(&self) -> async_nats::Client {
        eventually(async || async_nats::connect(self.nats_urls.clone()).await).await
    }

    /// JetStream, on a new connection.
    pub(crate) async fn jetstream(&self) -> jetstream::Context {
        let client = self.client().await;
        jetstream::new(client)
    }

    /// Starts a node on these servers, with further flags of `retrace serve`.
    pub(crate) async fn node(&self, flags: &[&str]) -> Node {
        self.node_on(&self.database_url, flags).await
    }

    /// Starts a node on these NATS servers and on the given database.
    pub(crate) async fn node_on(&self, database_url: &str, flags: &[&str]) -> Node {
        self.start_node(database_url, flags, Vec::new()).await
    }

    /// Starts a node on these servers that goes by the given clock.
    pub(crate) async fn node_with_clock(&self, clock: &Clock, flags: &[&str]) -> Node {
        self.start_node(&self.database_url, flags, clock.environment())
            .await
    }

    async fn start_node(
        &self,
        database_url: &str,
        flags: &[&str],
        environment: Environment,
    ) -> Node {
        let nats_url = self.nats_urls.join(",");
        let replicas = self.nats_urls.len().to_string();
        let mut all_flags = vec![
            "--database-url",
            database_url,
            "--nats-url",
            &nats_url,
            "--nats-replicas",
            &replicas,
        ];
        all_flags.extend(flags);
        Node::in_environment(self.folder.clone(), "serve", &all_flags, environment).await
    }

    /// Runs `doctor`, or a `serve` that is to fail, on these NATS servers and the given database.
    /// Returns the exit code, and all that it printed.
    pub(crate) async fn run(&self, command: &str, database_url: &str) -> (i32, String) {
        let nats_url = self.nats_urls.join(",");
        let mut arguments = vec![
            command,
            "--database-url",
            database_url,
            "--nats-url",
            &nats_url,
        ];
        if command == "serve" {
            arguments.push("--listen=127.0.0.1:0");
        }
        run_retrace(&arguments).await
    }

    /// Stops Postgres, and waits until it is gone. `SIGINT` is a fast shutdown. `SIGQUIT` is an
    /// immediate one, after which Postgres has to recover.
    pub(crate) async fn stop_postgres(&self, signal: Signal) {
        // It may have given up by itself.
        if let Some(postmaster) = self.postmaster() {
            let _ = kill(postmaster, signal);
        }
        eventually(async || match self.postmaster() {
            Some(still_running) => Err(still_running),
            None => Ok(()),
        })
        .await;
    }

    /// Makes every write of Postgres to a file fail, as on a full disk, until it is started again.
    pub(crate) fn fill_disk_of_postgres(&self) {
        let postmaster = self.postmaster().unwrap();
        let children = fs::read_to_string(format!("/proc/{postmaster}/task/{postmaster}/children"));
        let pids = format!("{postmaster} {}", children.unwrap());
        for pid in pids.split_whitespace() {
            let mut limit = Command::new("prlimit");
            limit.args(["--fsize=0", "--pid", pid]);
            if Uid::effective().is_root() {
                // In a container, root may lack the right to limit another user's process.
                let owner = fs::metadata(format!("/proc/{postmaster}")).unwrap();
                limit.uid(owner.uid()).gid(owner.gid());
            }
            let is_limited = limit.stderr(Stdio::null()).status().unwrap().success();
            assert!(is_limited || pid != postmaster.to_string());
        }
    }

    /// Starts Postgres again, after [`Servers::stop_postgres`].
    pub(crate) async fn start_postgres(&mut self) {
        self.data.start_postgres().await.unwrap();
    }

    /// Kills one NATS server. They are numbered from 0.
    pub(crate) fn kill_nats(&mut self, number: usize) {
        self.nats[number].stop(Signal::SIGKILL);
    }

    /// Starts a NATS server again, after [`Servers::kill_nats`]. Does not wait until it is ready.
    pub(crate) fn start_nats(&mut self, number: usize) {
        self.nats[number] = self.spawn_nats(number);
    }

    fn spawn_nats(&self, number: usize) -> Process {
        nats_server(&nats_configuration_file(self.folder.path(), number))
    }

    /// A cluster has formed once it can place a stream on every server.
    async fn until_cluster_has_formed(&self) {
        let jetstream = self.jetstream().await;
        let trial = jetstream::stream::Config {
            name: "TRIAL".into(),
            num_replicas: self.nats.len(),
            ..Default::default()
        };
        eventually(async || jetstream.create_stream(&trial).await).await;
    }

    /// The id of the main process of Postgres, for as long as it runs.
    fn postmaster(&self) -> Option<Pid> {
        let pid_file = self.folder.path().join("postgres/data/postmaster.pid");
        let text = fs::read_to_string(pid_file).ok()?;
        let pid = text.lines().next()?.parse().ok()?;
        Some(Pid::from_raw(pid))
    }

    fn postgres_is_running(&self) -> bool {
        self.postmaster().is_some_and(|pid| kill(pid, None).is_ok())
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        if let Some(pid) = self.postmaster() {
            let _ = kill(pid, Signal::SIGQUIT);
        }
        while self.postgres_is_running() {
            std::thread::sleep(SHUTDOWN_POLL_INTERVAL);
        }
    }
}

/// The URL of a new, empty database on the same server as `url`.
pub(crate) async fn spare_database(url: &str) -> String {
    let name = format!("spare{}", uuid::Uuid::now_v7().simple());
    let server = sqlx::PgPool::connect(url).await.unwrap();
    sqlx::raw_sql(&format!("CREATE DATABASE {name}"))
        .execute(&server)
        .await
        .unwrap();

    let (server_url, _database) = url.rsplit_once('/').unwrap();
    format!("{server_url}/{name}")
}

/// Starts `nats-server` with this configuration file. Does not wait until it is ready.
pub(crate) fn nats_server(configuration: &Path) -> Process {
    let search_path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
    let mut command = Command::new("nats-server");
    command
        .env("PATH", search_path)
        .arg("-c")
        .arg(configuration)
        .stdout(Stdio::null());
    Process::spawn(&mut command)
}

/// Writes a configuration file for each NATS server, and returns the URLs for clients.
fn configure_nats(folder: &Path, server_count: usize) -> Vec<String> {
    let client_ports: Vec<u16> = (0..server_count).map(|_| free_port()).collect();
    let cluster_ports: Vec<u16> = (0..server_count).map(|_| free_port()).collect();

    for number in 0..server_count {
        let mut settings = json!({
            "server_name": format!("n{number}"),
            "host": "127.0.0.1",
            "port": client_ports[number],
            "log_file": folder.join(format!("nats-{number}.log")),
            "jetstream": {"store_dir": folder.join(format!("nats-{number}"))},
        });
        if server_count > 1 {
            settings["cluster"] = json!({
                "name": "test",
                "host": "127.0.0.1",
                "port": cluster_ports[number],
                // Otherwise a client would find a way round a proxy.
                "no_advertise": true,
                "routes": local_nats_urls(&cluster_ports),
            });
        }
        let file = nats_configuration_file(folder, number);
        fs::write(file, format!("{settings:#}")).unwrap();
    }

    // `Node::nats_url` reads this file.
    let urls = local_nats_urls(&client_ports);
    fs::write(folder.join("nats.url"), urls.join(",")).unwrap();
    urls
}

fn nats_configuration_file(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("nats-{number}.conf"))
}

fn local_nats_urls(ports: &[u16]) -> Vec<String> {
    ports
        .iter()
        .map(|port| format!("nats://127.0.0.1:{port}"))
        .collect()
}
