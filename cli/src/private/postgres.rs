//! A private Postgres server.

use std::{
    fs::{self, File},
    os::{
        fd::AsRawFd,
        unix::fs::{MetadataExt, chown},
    },
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    unistd::{User, geteuid},
};
use sqlx::Connection;
use tokio::process::Command;

use super::{
    DataDir,
    process::{Server, find, has_argument, stop_leftover},
};

const OLDEST: u32 = 15;

/// The folder of Postgres's programs: those that made the data, or else the newest.
fn programs(data: &Path) -> Result<PathBuf> {
    let made_by = fs::read_to_string(data.join("PG_VERSION"))
        .ok()
        .and_then(|version| version.trim().parse::<u32>().ok());
    let versions = made_by.into_iter().chain((OLDEST..40).rev());
    let folders = versions
        .flat_map(|version| {
            [
                format!("/usr/lib/postgresql/{version}/bin"),
                format!("/usr/pgsql-{version}/bin"),
            ]
        })
        .map(PathBuf::from);
    let initdb = find("initdb", folders).context("Postgres 15 or later is not installed. Install it (Debian: apt-get install postgresql), or give --database-url")?;
    Ok(initdb.canonicalize()?.with_file_name(""))
}

/// How Postgres is run, and the path by which it knows its folder.
struct Launcher {
    programs: PathBuf,
    user: Option<User>,
    home: PathBuf,
    _handle: File,
}

impl Launcher {
    /// Postgres refuses to run as root, and its user may be unable to walk to a folder under root's home. So it
    /// inherits the open folder, and reaches it through that.
    fn new(home: &Path) -> Result<Self> {
        fs::create_dir_all(home)?;
        let (programs, handle) = (programs(&home.join("data"))?, File::open(home)?);
        if !geteuid().is_root() {
            return Ok(Self {
                programs,
                user: None,
                home: home.to_owned(),
                _handle: handle,
            });
        }
        let owner =
            User::from_uid(handle.metadata()?.uid().into())?.filter(|owner| !owner.uid.is_root());
        let user = owner
            .or(User::from_name("postgres")?)
            .or(User::from_name("nobody")?)
            .context("as root, a user named postgres or nobody is needed")?;
        chown(home, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
        fcntl(&handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
        Ok(Self {
            programs,
            user: Some(user),
            home: format!("/proc/self/fd/{}", handle.as_raw_fd()).into(),
            _handle: handle,
        })
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir("/").env("LC_ALL", "C");
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }

    /// Builds beside the final place, so that a kill leaves no half-made database.
    async fn initialise(&self, password: &str) -> Result<()> {
        let (draft, password_file) = (self.home.join("new"), self.home.join("password"));
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        fs::set_permissions(
            &self.home,
            std::os::unix::fs::PermissionsExt::from_mode(0o700),
        )?;
        fs::write(&password_file, password)?;
        if let Some(user) = &self.user {
            chown(&password_file, Some(user.uid.as_raw()), None)?;
        }
        let output = self
            .command("initdb")
            .args([
                "--username=retrace",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--locale=C",
                "--pwfile",
            ])
            .arg(&password_file)
            .arg("-D")
            .arg(&draft)
            .output()
            .await?;
        fs::remove_file(password_file)?;
        ensure!(
            output.status.success(),
            "initdb failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(fs::rename(draft, self.home.join("data"))?)
    }
}

impl DataDir {
    /// Returns its URL.
    pub(crate) async fn start_postgres(&mut self) -> Result<String> {
        let home = self.folder.join("postgres");
        let pid_file = home.join("data/postmaster.pid");
        stop_leftover(&pid_file, "Postgres", |pid| has_argument(pid, &home)).await?;
        // Postgres would take an unreaped or reused process id in it for a server that still runs.
        let _ = fs::remove_file(&pid_file);
        let (address, password) = self.endpoint("database.url", None)?;
        let url = format!("postgres://retrace:{password}@{address}/postgres");
        self.write_private("database.url", &url)?;
        let launcher = Launcher::new(&home)?;
        if !home.join("data").exists() {
            launcher.initialise(&password).await?;
        }
        let mut command = launcher.command("postgres");
        command.arg("-D").arg(launcher.home.join("data")).args([
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-p",
            &address.port().to_string(),
        ]);
        // The last setting only marks the process as this folder's.
        for setting in [
            "shared_buffers=256MB",
            "max_connections=200",
            "max_wal_size=2GB",
            &format!("retrace.home={}", home.display()),
        ] {
            command.args(["-c", setting]);
        }
        self.servers.push(Server::spawn(
            "Postgres",
            &mut command,
            self.folder.join("postgres.log"),
        )?);
        let server = self.servers.last_mut().context("no server")?;
        server
            .ready(async || sqlx::PgConnection::connect(&url).await.is_ok())
            .await?;
        Ok(url)
    }
}
