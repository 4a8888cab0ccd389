//! A running node: starting and restarting it, and reaching its database, command line and robots.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
};

use nix::{sys::signal::Signal, unistd::Pid};
use serde_json::{Value, json};
use sqlx::PgPool;
use tempfile::TempDir;

use super::{
    Api, Cell, PASSWORD, Process, eventually, id_of, process::free_port, retrace, run_retrace,
    spare_database, template::new_data_dir,
};

/// A node prints this, and then its address, once it accepts requests.
const SERVING_AT: &str = "Retrace is serving at ";

/// A node that runs until this is dropped. If the test fails, the node's log is printed.
///
/// It derefs to its administrator's [`Api`], so `node.get("/robots")` works.
pub(crate) struct Node {
    pub(crate) process: Process,
    /// A client that is logged in as `admin`.
    pub(crate) api: Api,
    /// The data directory, which is deleted once nothing shares it.
    pub(crate) folder: Arc<TempDir>,
    pub(crate) log_file: PathBuf,
    /// The command line but for `--listen`, which is kept for restarts.
    arguments: Vec<String>,
    environment: Environment,
}

pub(super) type Environment = Vec<(&'static str, String)>;

impl std::ops::Deref for Node {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Node {
    /// Starts a node with the default settings, and with a Postgres and a NATS of its own.
    pub(crate) async fn start() -> Self {
        Self::with(&[]).await
    }

    /// Starts a node with short timeouts, for tests of what happens when they run out.
    pub(crate) async fn impatient() -> Self {
        Self::with(&[
            "--ack-timeout=2s",
            "--robot-timeout=3s",
            "--task-pickup-timeout=4s",
            "--robot-lost-timeout=3s",
        ])
        .await
    }

    /// Starts a node whose private NATS server is also the broker for vehicles.
    pub(crate) async fn with_mqtt_listener() -> Self {
        Self::with(&["--mqtt-listen", &format!("127.0.0.1:{}", free_port())]).await
    }

    /// Starts a node with these flags of `retrace serve`.
    pub(crate) async fn with(flags: &[&str]) -> Self {
        let folder = Arc::new(new_data_dir());
        Self::within(folder, "serve", flags).await
    }

    /// Starts a subcommand that serves HTTP, with `folder` as its data directory.
    pub(crate) async fn within(folder: Arc<TempDir>, command: &str, flags: &[&str]) -> Self {
        Self::in_environment(folder, command, flags, Vec::new()).await
    }

    /// The same, with further environment variables.
    pub(crate) async fn in_environment(
        folder: Arc<TempDir>,
        command: &str,
        flags: &[&str],
        environment: Environment,
    ) -> Self {
        let mut words = vec![command, "--data-dir", folder.path().to_str().unwrap()];
        words.extend(flags);
        let arguments: Vec<String> = words.into_iter().map(str::to_owned).collect();

        let log_name = format!("node-{}.log", uuid::Uuid::now_v7());
        let log_file = folder.path().join(log_name);
        let address = format!("127.0.0.1:{}", free_port());

        let mut process = spawn(&arguments, &environment, &address, &log_file);
        let url = wait_until_serving(&mut process, &log_file);
        let api = Api::log_in(&url, "admin", PASSWORD).await;
        Self {
            process,
            api,
            folder,
            log_file,
            arguments,
            environment,
        }
    }

    /// Starts another node on this one's Postgres and NATS.
    pub(crate) async fn peer(&self, flags: &[&str]) -> Self {
        let database_url = self.database_url();
        let nats_url = self.nats_url();
        let mut all_flags = vec!["--database-url", &database_url, "--nats-url", &nats_url];
        all_flags.extend(flags);
        Self::within(self.folder.clone(), "serve", &all_flags).await
    }

    /// Starts the node again at the same address, after `process.stop`.
    pub(crate) fn resume(&mut self) {
        let address = self.api.url.trim_start_matches("http://");
        let mut process = spawn(&self.arguments, &self.environment, address, &self.log_file);
        wait_until_serving(&mut process, &self.log_file);
        self.process = process;
    }

    /// Stops the node with a signal, and starts it again at the same address.
    pub(crate) fn restart(&mut self, signal: Signal) {
        self.process.stop(signal);
        self.resume();
    }

    /// The URL of the database that belongs to the data directory.
    pub(crate) fn database_url(&self) -> String {
        self.read_data_file("database.url")
    }

    /// The URL of the NATS that belongs to the data directory.
    pub(crate) fn nats_url(&self) -> String {
        self.read_data_file("nats.url")
    }

    /// The URL of the private NATS server's MQTT listener.
    pub(crate) fn mqtt_url(&self) -> String {
        self.read_data_file("mqtt.url")
    }

    /// The process ids of the node's private Postgres and NATS, in that order.
    pub(crate) fn servers(&self) -> [Pid; 2] {
        let postgres = self.read_pid_file("postgres/data/postmaster.pid");
        let nats = self.read_pid_file("nats.pid");
        [postgres, nats]
    }

    /// Connects to the node's database.
    pub(crate) async fn database(&self) -> PgPool {
        PgPool::connect(&self.database_url()).await.unwrap()
    }

    /// The URL of a new, empty database on the node's Postgres.
    pub(crate) async fn spare_database(&self) -> String {
        spare_database(&self.database_url()).await
    }

    /// Runs one or more SQL statements on the node's database.
    pub(crate) async fn sql(&self, statements: &str) {
        let database = self.database().await;
        sqlx::raw_sql(statements).execute(&database).await.unwrap();
    }

    /// Counts rows. `from` is what follows `FROM`, such as `facts WHERE kind = 'alarm'`.
    pub(crate) async fn count(&self, from: &str) -> i64 {
        let database = self.database().await;
        sqlx::query_scalar(&format!("SELECT count(*) FROM {from}"))
            .fetch_one(&database)
            .await
            .unwrap()
    }

    /// Waits until [`Node::count`] gives exactly `wanted`.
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

    /// Runs a subcommand on the node's data. Returns the exit code, and the standard output
    /// followed by the standard error.
    pub(crate) async fn cli(&self, arguments: &[&str]) -> (i32, String) {
        let data_dir = ["--data-dir", self.folder.path().to_str().unwrap()];
        run_retrace(&[arguments, &data_dir].concat()).await
    }

    /// Runs a subcommand that must succeed on the node's data, and returns all that it printed.
    pub(crate) async fn cli_ok(&self, arguments: &[&str]) -> String {
        let (code, printed) = self.cli(arguments).await;
        assert_eq!(code, 0, "{printed}");
        printed
    }

    /// Starts simulated robots named `PREFIX-001` and on, and waits until each has reported.
    pub(crate) async fn simulate(&self, prefix: &str, robots: usize, flags: &[&str]) -> Process {
        let mut command = retrace();
        command
            .arg("sim")
            .args(["--nats-url", &self.nats_url()])
            .args(["--prefix", prefix])
            .args(["--robots", &robots.to_string()])
            .arg("--log=error")
            .args(flags);
        let process = Process::spawn(&mut command);

        for number in 1..=robots {
            self.until_reporting(&format!("{prefix}-{number:03}")).await;
        }
        process
    }

    /// Runs `retrace robot` with this config, and waits until the robot has reported. It connects
    /// to the node's NATS, unless the config has a `natsUrl`.
    pub(crate) async fn run_robot(&self, mut config: Value) -> Process {
        if config.get("natsUrl").is_none() {
            config["natsUrl"] = json!(self.nats_url());
        }
        let process = self.spawn_robot(&config);
        self.until_reporting(&id_of(&config, "robotId")).await;
        process
    }

    /// Runs our runtime as the VDA 5050 vehicle `Retrace_<serial number>`, on the map `Grid`.
    pub(crate) async fn run_vehicle(
        &self,
        broker_url: &str,
        serial: &str,
        version: &str,
        (x, y): Cell,
    ) -> Process {
        let process = self.spawn_robot(&json!({
            "robotId": serial,
            "dialect": "vda5050",
            "mqttUrl": broker_url,
            "vda5050": {"version": version, "mapId": "Grid"},
            "startPose": {"x": x, "y": y},
            "telemetryHz": 10,
        }));
        self.until_reporting(&format!("Retrace_{serial}")).await;
        process
    }

    fn spawn_robot(&self, config: &Value) -> Process {
        let id = id_of(config, "robotId");
        let config_file = self.folder.path().join(format!("{id}.json"));
        fs::write(&config_file, config.to_string()).unwrap();

        let mut command = retrace();
        command
            .args(["robot", "--log=error", "--config"])
            .arg(config_file);
        Process::spawn(&mut command)
    }

    /// Waits until a robot is connected, and its position and battery are known.
    pub(crate) async fn until_reporting(&self, id: &str) {
        self.until_that(&format!("/robots/{id}"), |robot| {
            robot["connected"] == true && robot["x"].is_number() && robot["battery"].is_number()
        })
        .await;
    }

    fn read_data_file(&self, name: &str) -> String {
        let text = fs::read_to_string(self.folder.path().join(name)).unwrap();
        text.trim().to_owned()
    }

    fn read_pid_file(&self, name: &str) -> Pid {
        let text = self.read_data_file(name);
        let first_line = text.lines().next().unwrap();
        Pid::from_raw(first_line.parse().unwrap())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = fs::read_to_string(&self.log_file).unwrap_or_default();
            eprintln!("--- the node's log ---\n{log}");
        }
    }
}

fn spawn(
    arguments: &[String],
    environment: &Environment,
    address: &str,
    log_file: &Path,
) -> Process {
    let log = fs::File::options()
        .create(true)
        .append(true)
        .open(log_file)
        .unwrap();

    let mut command = retrace();
    command
        .envs(environment.clone())
        .args(arguments)
        .args(["--listen", address])
        .stdout(Stdio::piped())
        .stderr(log);
    Process::spawn(&mut command)
}

/// Blocks until the node says that it is serving, and returns its URL.
fn wait_until_serving(Process(child): &mut Process, log_file: &Path) -> String {
    let stdout = BufReader::new(child.stdout.take().unwrap());
    let mut lines = stdout.lines().map_while(Result::ok);
    let url = lines.find_map(|line| line.strip_prefix(SERVING_AT).map(str::to_owned));

    // The rest is read and discarded, so that the node never writes to a full or closed pipe.
    std::thread::spawn(move || lines.count());

    url.unwrap_or_else(|| {
        let log = fs::read_to_string(log_file).unwrap();
        panic!("it did not start:\n{log}")
    })
}
