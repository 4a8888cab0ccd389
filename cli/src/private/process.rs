//! A server as a child process.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Result, anyhow, bail};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::{
    process::{Child, Command},
    time::{Instant, sleep, timeout},
};

/// Recovery after a crash can take a while.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// How much of its log is shown when a server ends by itself.
const LOG_LINES_SHOWN: usize = 5;

pub(super) struct Server {
    name: &'static str,
    child: Child,
    log_file: PathBuf,
}

impl Server {
    /// Starts it in a process group of its own, so that Ctrl-C reaches it only after we have
    /// finished with it.
    pub(super) fn spawn(
        name: &'static str,
        command: &mut Command,
        log_file: PathBuf,
    ) -> Result<Self> {
        let log = File::create(&log_file)?;
        let child = command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(0)
            .spawn()?;
        Ok(Self {
            name,
            child,
            log_file,
        })
    }

    /// Fails if the server ends first, or takes too long.
    pub(super) async fn wait_until_ready(
        &mut self,
        is_ready: impl AsyncFn() -> bool,
    ) -> Result<()> {
        let poll = async {
            while !is_ready().await {
                sleep(POLL_INTERVAL).await;
            }
        };
        let outcome = tokio::select! {
            outcome = timeout(START_TIMEOUT, poll) => outcome,
            error = self.failure() => return Err(error),
        };

        if outcome.is_err() {
            bail!(
                "{} did not start in time; see {}",
                self.name,
                self.log_file.display()
            );
        }
        Ok(())
    }

    /// Returns when the server has ended, with the last lines of its log.
    pub(super) async fn failure(&mut self) -> anyhow::Error {
        let _ = self.child.wait().await;

        let log = fs::read_to_string(&self.log_file).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        let first_shown = lines.len().saturating_sub(LOG_LINES_SHOWN);
        anyhow!(
            "the private {} ended; {} closes with:\n{}",
            self.name,
            self.log_file.display(),
            lines[first_shown..].join("\n")
        )
    }

    /// Asks the server to stop, and kills it if it does not.
    pub(super) async fn stop(mut self) {
        if let Some(pid) = self.child.id() {
            let _ = kill(Pid::from_raw(pid as i32), Signal::SIGINT);
        }
        if timeout(STOP_TIMEOUT, self.child.wait()).await.is_err() {
            let _ = self.child.kill().await;
        }
    }
}

/// Looks in these folders first, and then in those of `PATH`.
pub(super) fn find_program(program: &str, mut folders: Vec<PathBuf>) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    folders.extend(env::split_paths(&path));
    folders
        .iter()
        .map(|folder| folder.join(program))
        .find(|file| file.is_file())
}

/// Stops a server that outlived a `kill -9` of ours. Its process id may since have gone to another
/// program, so the process counts as ours only with `marker` among its arguments.
pub(super) async fn stop_leftover(name: &str, pid_file: &Path, marker: &Path) -> Result<()> {
    let Some(pid) = read_pid(pid_file) else {
        return Ok(());
    };

    let deadline = Instant::now() + STOP_TIMEOUT;
    if is_running_with_argument(pid, marker) {
        kill(pid, Signal::SIGINT)?;
    }
    while is_running_with_argument(pid, marker) {
        if Instant::now() > deadline {
            bail!("an earlier {name} (process {pid}) does not stop");
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(())
}

fn read_pid(pid_file: &Path) -> Option<Pid> {
    let text = fs::read_to_string(pid_file).ok()?;
    let first_line = text.lines().next()?;
    let pid = first_line.trim().parse().ok()?;
    Some(Pid::from_raw(pid))
}

fn is_running_with_argument(pid: Pid, argument: &Path) -> bool {
    let Ok(command_line) = command_line_of(pid) else {
        return false;
    };
    let argument = argument.to_string_lossy();
    String::from_utf8_lossy(&command_line).contains(&*argument)
}

/// Where there is no `/proc`, it asks `ps`.
fn command_line_of(pid: Pid) -> io::Result<Vec<u8>> {
    if let Ok(command_line) = fs::read(format!("/proc/{pid}/cmdline")) {
        return Ok(command_line);
    }
    let output = std::process::Command::new("ps")
        .args(["-o", "args=", "-p", &pid.to_string()])
        .output()?;
    Ok(output.stdout)
}
