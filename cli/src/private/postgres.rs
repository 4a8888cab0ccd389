//! A private Postgres server.

use std::{
    fs::{self, File, Permissions},
    ops::Range,
    os::{
        fd::AsRawFd,
        unix::fs::{MetadataExt, PermissionsExt, chown},
    },
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    unistd::{User, geteuid},
};
use sqlx::{Connection, PgConnection};
use tokio::process::Command;

use super::{
    data_dir::{DataDir, Endpoint, OWNER_ONLY_FOLDER},
    process::{Server, find_program, stop_leftover},
};

const NAME: &str = "Postgres";
/// The major versions to look for: from the oldest that works to well beyond the newest.
const VERSIONS: Range<u32> = 15..40;

impl DataDir {
    /// Other processes find the database through this file in the folder.
    pub(crate) const DATABASE_URL_FILE: &str = "database.url";

    /// Returns the server's URL once it takes connections.
    pub(crate) async fn start_postgres(&mut self) -> Result<String> {
        let home = self.folder.join("postgres");
        let pid_file = home.join("data/postmaster.pid");
        stop_leftover(NAME, &pid_file, &home).await?;
        // Postgres would take an unreaped or reused process id in it for a server that still runs.
        let _ = fs::remove_file(&pid_file);

        let Endpoint { address, password } = self.choose_endpoint(Self::DATABASE_URL_FILE, None)?;
        let url = format!("postgres://retrace:{password}@{address}/postgres");
        self.write_secret(Self::DATABASE_URL_FILE, &url)?;

        let launcher = Launcher::new(&home)?;
        if !home.join("data").exists() {
            launcher.create_database(&password).await?;
        }

        let mut command = launcher.server_command(address.port());
        // This setting only marks the process as this folder's, for `stop_leftover`.
        command.args(["-c", &format!("retrace.home={}", home.display())]);
        let server = Server::spawn(NAME, &mut command, self.folder.join("postgres.log"))?;
        self.adopt(server)
            .wait_until_ready(async || PgConnection::connect(&url).await.is_ok())
            .await?;
        Ok(url)
    }
}

/// Runs Postgres's programs, as a user that they accept.
struct Launcher {
    program_folder: PathBuf,
    /// `None` runs them as ourselves.
    user: Option<User>,
    /// The path by which the programs know their folder.
    home: PathBuf,
    /// `home` may lead through this handle, so it stays open.
    _home_handle: File,
}

impl Launcher {
    fn new(home: &Path) -> Result<Self> {
        fs::create_dir_all(home)?;
        let program_folder = find_program_folder(&home.join("data"))?;
        let home_handle = File::open(home)?;
        if !geteuid().is_root() {
            return Ok(Self {
                program_folder,
                user: None,
                home: home.to_owned(),
                _home_handle: home_handle,
            });
        }

        // Postgres refuses to run as root.
        let user = unprivileged_user(&home_handle)?;
        chown(home, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;

        // That user may be unable to walk to a folder under root's home. So Postgres inherits the
        // open folder, and reaches it through that.
        fcntl(&home_handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
        Ok(Self {
            program_folder,
            user: Some(user),
            home: format!("/proc/self/fd/{}", home_handle.as_raw_fd()).into(),
            _home_handle: home_handle,
        })
    }

    /// Builds beside the final place, so that a kill leaves no half-made database.
    async fn create_database(&self, password: &str) -> Result<()> {
        let new_data = self.home.join("new");
        if new_data.exists() {
            fs::remove_dir_all(&new_data)?;
        }
        let password_file = self.write_password_file(password)?;

        let output = self
            .command("initdb")
            .arg("--username=retrace")
            .arg("--auth=scram-sha-256")
            .arg("--encoding=UTF8")
            .arg("--locale=C")
            .arg("--pwfile")
            .arg(&password_file)
            .arg("-D")
            .arg(&new_data)
            .output()
            .await?;
        fs::remove_file(password_file)?;
        ensure!(
            output.status.success(),
            "initdb failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );

        fs::rename(new_data, self.home.join("data"))?;
        Ok(())
    }

    fn write_password_file(&self, password: &str) -> Result<PathBuf> {
        fs::set_permissions(&self.home, Permissions::from_mode(OWNER_ONLY_FOLDER))?;
        let file = self.home.join("password");
        fs::write(&file, password)?;
        if let Some(user) = &self.user {
            chown(&file, Some(user.uid.as_raw()), None)?;
        }
        Ok(file)
    }

    /// The server listens on loopback only, and on no Unix socket.
    fn server_command(&self, port: u16) -> Command {
        let mut command = self.command("postgres");
        command
            .arg("-D")
            .arg(self.home.join("data"))
            .args(["-h", "127.0.0.1"])
            .args(["-k", ""])
            .args(["-p", &port.to_string()])
            .args(["-c", "shared_buffers=256MB"])
            .args(["-c", "max_connections=200"])
            .args(["-c", "max_wal_size=2GB"]);
        command
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.program_folder.join(program));
        command.current_dir("/").env("LC_ALL", "C");
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }
}

/// The folder of Postgres's programs: those that made the data, or else the newest.
fn find_program_folder(data: &Path) -> Result<PathBuf> {
    let mut versions: Vec<u32> = VERSIONS.rev().collect();
    if let Some(version) = version_of_data(data) {
        versions.insert(0, version);
    }

    let mut folders = Vec::new();
    for version in versions {
        folders.push(PathBuf::from(format!("/usr/lib/postgresql/{version}/bin")));
        folders.push(PathBuf::from(format!("/usr/pgsql-{version}/bin")));
    }

    let initdb = find_program("initdb", folders).context(
        "Postgres 15 or later is not installed. \
         Install it (Debian: apt-get install postgresql), or give --database-url",
    )?;
    Ok(initdb.canonicalize()?.with_file_name(""))
}

fn version_of_data(data: &Path) -> Option<u32> {
    let text = fs::read_to_string(data.join("PG_VERSION")).ok()?;
    text.trim().parse().ok()
}

/// The folder's owner unless that is root, or else `postgres`, or else `nobody`.
fn unprivileged_user(folder: &File) -> Result<User> {
    let owner_id = folder.metadata()?.uid();
    let owner = User::from_uid(owner_id.into())?;
    let postgres = User::from_name("postgres")?;
    let nobody = User::from_name("nobody")?;
    owner
        .filter(|owner| !owner.uid.is_root())
        .or(postgres)
        .or(nobody)
        .context("as root, a user named postgres or nobody is needed")
}
