//! A server as a child process.

use std::{
    fs::{self, File},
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
const POLL: Duration = Duration::from_millis(25);

pub(super) struct Server {
    name: &'static str,
    child: Child,
    log: PathBuf,
}

/// The first of these folders, and then of `PATH`, that has the program.
pub(super) fn find(program: &str, first: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    first
        .into_iter()
        .chain(std::env::split_paths(&path))
        .map(|folder| folder.join(program))
        .find(|file| file.is_file())
}

/// Stops a server that outlived a `kill -9` of ours. Its process id may since have gone to a stranger.
pub(super) async fn stop_leftover(
    pid_file: &Path,
    name: &str,
    is_ours: impl Fn(i32) -> bool,
) -> Result<()> {
    let Some(pid) = fs::read_to_string(pid_file)
        .ok()
        .and_then(|text| text.lines().next()?.trim().parse().ok())
    else {
        return Ok(());
    };
    let deadline = Instant::now() + STOP_TIMEOUT;
    if is_ours(pid) {
        kill(Pid::from_raw(pid), Signal::SIGINT)?;
    }
    while is_ours(pid) {
        if Instant::now() > deadline {
            bail!("an earlier {name} (process {pid}) does not stop");
        }
        sleep(POLL).await;
    }
    Ok(())
}

/// Whether a living process has this among its arguments.
pub(super) fn has_argument(pid: i32, wanted: &Path) -> bool {
    let arguments = fs::read(format!("/proc/{pid}/cmdline")).or_else(|_| {
        std::process::Command::new("ps")
            .args(["-o", "args=", "-p", &pid.to_string()])
            .output()
            .map(|ps| ps.stdout)
    });
    arguments.is_ok_and(|arguments| {
        String::from_utf8_lossy(&arguments).contains(&*wanted.to_string_lossy())
    })
}

impl Server {
    /// In a process group of its own, so that Ctrl-C reaches it only after we have finished with it.
    pub(super) fn spawn(name: &'static str, command: &mut Command, log: PathBuf) -> Result<Self> {
        let out = File::create(&log)?;
        let child = command
            .stdin(Stdio::null())
            .stdout(out.try_clone()?)
            .stderr(out)
            .process_group(0)
            .spawn()?;
        Ok(Self { name, child, log })
    }

    pub(super) async fn ready(&mut self, probe: impl AsyncFn() -> bool) -> Result<()> {
        let answers = timeout(START_TIMEOUT, async {
            while !probe().await {
                sleep(POLL).await;
            }
        });
        let (name, log) = (self.name, self.log.clone());
        tokio::select! {
            answered = answers => answered.map_err(|_| anyhow!("{name} did not start in time; see {}", log.display())),
            error = self.ended() => Err(error),
        }
    }

    pub(super) async fn ended(&mut self) -> anyhow::Error {
        let _ = self.child.wait().await;
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let tail: Vec<&str> = log.lines().rev().take(5).collect();
        anyhow!(
            "the private {} ended; {} closes with:\n{}",
            self.name,
            self.log.display(),
            tail.into_iter().rev().collect::<Vec<_>>().join("\n")
        )
    }

    pub(super) async fn stop(mut self) {
        if let Some(pid) = self.child.id() {
            let _ = kill(Pid::from_raw(pid as i32), Signal::SIGINT);
        }
        if timeout(STOP_TIMEOUT, self.child.wait()).await.is_err() {
            let _ = self.child.kill().await;
        }
    }
}
