//! Running programs: the binary under test, and the clients that are not written in Rust.

use std::{
    net::TcpListener,
    ops::Range,
    process::{Child, Command},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{PATIENCE, repository};

/// The password of `admin`, and of every user that the harness adds.
pub(crate) const PASSWORD: &str = "correct horse battery";

/// These are below the ports that the system hands out, so no connection takes a server's port
/// while the server is down.
const SERVER_PORTS: Range<u16> = 10_000..20_000;

/// A child process that is stopped when this is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    /// Starts a command.
    pub(crate) fn spawn(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    /// The operating system's id for the process.
    pub(crate) fn id(&self) -> u32 {
        self.0.id()
    }

    /// Sends a signal, and does not wait for its effect.
    pub(crate) fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.id() as i32);
        kill(pid, signal).unwrap();
    }

    /// Sends a signal, unless the process has ended already, and waits for it to end.
    pub(crate) fn stop(&mut self, signal: Signal) {
        let is_running = self.0.try_wait().unwrap().is_none();
        if is_running {
            self.signal(signal);
            // A paused process has to run again to act on the signal.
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

/// The binary under test. Of the developer's environment it sees only `PATH`.
pub(crate) fn retrace() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_retrace"));
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("RETRACE_ADMIN_PASSWORD", PASSWORD);
    command
}

/// Runs the binary to its end. Returns the exit code, and the standard output followed by the
/// standard error.
pub(crate) async fn run_retrace(arguments: &[&str]) -> (i32, String) {
    let mut command = tokio::process::Command::from(retrace());
    command.args(arguments).kill_on_drop(true);
    let output = tokio::time::timeout(PATIENCE, command.output()).await;
    let output = output.expect("it did not end").unwrap();

    let code = output.status.code().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    (code, String::from_utf8_lossy(&printed).into_owned())
}

/// A program from the Python environment that `scripts/test` makes.
pub(crate) fn python_tool(name: &str) -> tokio::process::Command {
    let program = repository().join("target/venv/bin").join(name);
    assert!(
        program.exists(),
        "{} is missing; scripts/test installs it",
        program.display()
    );

    let mut command = tokio::process::Command::new(program);
    command.kill_on_drop(true);
    command
}

/// Runs a command that must succeed, and returns its standard output.
pub(crate) async fn output_of(command: &mut tokio::process::Command) -> String {
    let output = command.output().await.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{command:?} failed:\n{printed}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    printed
}

/// Runs a browser script of `tests/clients` against the console, and returns what it printed.
pub(crate) async fn browse(url: &str, script: &str) -> String {
    let script = repository().join("tests/clients").join(script);
    let mut command = tokio::process::Command::new("node");
    command.arg(script).args([url, PASSWORD]).kill_on_drop(true);
    output_of(&mut command).await
}

/// A local port that nothing listens on.
pub(crate) fn free_port() -> u16 {
    loop {
        let port = rand::random_range(SERVER_PORTS);
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}
