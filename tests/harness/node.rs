use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Arc,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tempfile::TempDir;

use super::{Api, eventually, json};

pub(crate) const PASSWORD: &str = "correct horse battery";

pub(crate) fn retrace() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_retrace"));
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("RETRACE_ADMIN_PASSWORD", PASSWORD);
    command
}

/// Below the ports that the system hands out, so that no connection takes it while its server is down.
pub(super) fn free_port() -> u16 {
    let mut candidates = std::iter::repeat_with(|| rand::random_range(10_000..20_000));
    candidates
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// A child that is stopped when the test ends.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }

    pub(crate) fn stop(&mut self, signal: Signal) {
        if self.0.try_wait().unwrap().is_none() {
            self.signal(signal);
            self.signal(Signal::SIGCONT);
        }
        self.0.wait().unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop(Signal::SIGINT);
    }
}

pub(crate) struct Node {
    pub(crate) process: Process,
    pub(crate) api: Api,
    pub(crate) folder: Arc<TempDir>,
    pub(crate) log_file: PathBuf,
    arguments: Vec<String>,
}

impl std::ops::Deref for Node {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Node {
    pub(crate) async fn start() -> Self {
        Self::with(&[]).await
    }

    /// Short waits, for tests of what happens when they run out.
    pub(crate) async fn impatient() -> Self {
        Self::with(&[
            "--ack-timeout=2s",
            "--robot-timeout=3s",
            "--task-pickup-timeout=4s",
            "--robot-lost-timeout=3s",
        ])
        .await
    }

    pub(crate) async fn with(flags: &[&str]) -> Self {
        Self::within(Arc::new(TempDir::new().unwrap()), "serve", flags).await
    }

    pub(crate) async fn within(folder: Arc<TempDir>, command: &str, flags: &[&str]) -> Self {
        let arguments: Vec<String> = [command, "--data-dir", folder.path().to_str().unwrap()]
            .iter()
            .chain(flags)
            .map(|&word| word.into())
            .collect();
        let log_file = folder
            .path()
            .join(format!("node-{}.log", uuid::Uuid::now_v7()));
        let (process, url) =
            Self::spawn(&arguments, &format!("127.0.0.1:{}", free_port()), &log_file);
        Self {
            process,
            api: Api::log_in(&url, "admin", PASSWORD).await,
            folder,
            log_file,
            arguments,
        }
    }

    fn spawn(arguments: &[String], listen: &str, log_file: &Path) -> (Process, String) {
        let log = fs::File::options()
            .create(true)
            .append(true)
            .open(log_file)
            .unwrap();
        let mut process = Process(
            retrace()
                .args(arguments)
                .args(["--listen", listen])
                .stdout(Stdio::piped())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
        let mut lines = BufReader::new(process.0.stdout.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let url =
            lines.find_map(|line| Some(line.strip_prefix("Retrace is serving at ")?.to_owned()));
        std::thread::spawn(move || lines.count());
        (
            process,
            url.unwrap_or_else(|| {
                panic!(
                    "it did not start:\n{}",
                    fs::read_to_string(log_file).unwrap()
                )
            }),
        )
    }

    /// Another node on this one's Postgres and NATS.
    pub(crate) async fn peer(&self, flags: &[&str]) -> Self {
        Self::within(
            self.folder.clone(),
            "serve",
            &[
                &[
                    "--database-url",
                    &self.database_url(),
                    "--nats-url",
                    &self.nats_url(),
                ],
                flags,
            ]
            .concat(),
        )
        .await
    }

    /// Starts it again at the same address, after `process.stop`.
    pub(crate) fn resume(&mut self) {
        self.process = Self::spawn(
            &self.arguments,
            self.api.url.trim_start_matches("http://"),
            &self.log_file,
        )
        .0;
    }

    pub(crate) fn restart(&mut self, signal: Signal) {
        self.process.stop(signal);
        self.resume();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file))
            .unwrap()
            .trim()
            .to_owned()
    }

    pub(crate) fn database_url(&self) -> String {
        self.read("database.url")
    }

    pub(crate) fn nats_url(&self) -> String {
        self.read("nats.url")
    }

    /// The process ids of its private Postgres and NATS.
    pub(crate) fn servers(&self) -> [Pid; 2] {
        ["postgres/data/postmaster.pid", "nats.pid"]
            .map(|file| Pid::from_raw(self.read(file).lines().next().unwrap().parse().unwrap()))
    }

    pub(crate) async fn database(&self) -> sqlx::PgPool {
        sqlx::PgPool::connect(&self.database_url()).await.unwrap()
    }

    pub(crate) async fn spare_database(&self) -> String {
        super::spare_database(&self.database_url()).await
    }

    pub(crate) async fn sql(&self, statements: &str) {
        sqlx::raw_sql(statements)
            .execute(&self.database().await)
            .await
            .unwrap();
    }

    pub(crate) async fn count(&self, from: &str) -> i64 {
        sqlx::query_scalar(&format!("SELECT count(*) FROM {from}"))
            .fetch_one(&self.database().await)
            .await
            .unwrap()
    }

    pub(crate) async fn until_count(&self, from: &str, wanted: i64) {
        eventually(async || {
            let count = self.count(from).await;
            if count == wanted {
                Ok(())
            } else {
                Err((from, count))
            }
        })
        .await;
    }

    /// Runs a command on its data, and returns the exit code and all that was printed.
    pub(crate) async fn cli(&self, arguments: &[&str]) -> (i32, String) {
        let output = tokio::process::Command::from(retrace())
            .args(arguments)
            .arg("--data-dir")
            .arg(self.folder.path())
            .output()
            .await
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        )
    }

    pub(crate) async fn cli_ok(&self, arguments: &[&str]) -> String {
        let (code, printed) = self.cli(arguments).await;
        assert_eq!(code, 0, "{printed}");
        printed
    }

    /// Starts simulated robots `PREFIX-001` and on, and waits until they are known.
    pub(crate) async fn simulate(&self, prefix: &str, robots: usize, flags: &[&str]) -> Process {
        let arguments = [
            "sim",
            "--nats-url",
            &self.nats_url(),
            "--prefix",
            prefix,
            "--robots",
            &robots.to_string(),
            "--log=error",
        ];
        let process = Process(retrace().args(arguments).args(flags).spawn().unwrap());
        for number in 1..=robots {
            self.await_robot(&format!("{prefix}-{number:03}")).await;
        }
        process
    }

    /// Runs `retrace robot` with this config.
    pub(crate) async fn run_robot(&self, mut config: super::Value) -> Process {
        let id = config["robotId"].as_str().unwrap().to_owned();
        let file = self.folder.path().join(format!("{id}.json"));
        config["natsUrl"] = config
            .get("natsUrl")
            .cloned()
            .unwrap_or_else(|| json!(self.nats_url()));
        fs::write(&file, config.to_string()).unwrap();
        let process = Process(
            retrace()
                .args(["robot", "--log=error", "--config"])
                .arg(file)
                .spawn()
                .unwrap(),
        );
        self.await_robot(&id).await;
        process
    }

    async fn await_robot(&self, id: &str) {
        self.until_that(&format!("/robots/{id}"), |robot| {
            robot["connected"] == true && robot["x"].is_number() && robot["battery"].is_number()
        })
        .await;
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "--- the node's log ---\n{}",
                fs::read_to_string(&self.log_file).unwrap_or_default()
            );
        }
    }
}
