//! A data directory whose Postgres is set up already. Copying it takes a tenth of the time that
//! `initdb` and PostGIS do, and nearly every test needs one.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    thread,
};

use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use url::Url;

use super::{free_port, servers::private::DataDir};

/// It is made once in each run of the tests, and has nothing of Retrace's in it.
static TEMPLATE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("postgres-template");
    let _ = fs::remove_dir_all(&folder);
    // The test that comes first is in a runtime already, which can't hold another.
    thread::scope(|scope| {
        scope.spawn(|| {
            tokio::runtime::Runtime::new()
                .unwrap()
                .block_on(set_up(&folder))
        });
    });
    folder
});

async fn set_up(folder: &Path) {
    let mut data = DataDir::try_claim(folder).unwrap().unwrap();
    let url = data.start_postgres().await.unwrap();
    let mut database = PgConnection::connect(&url).await.unwrap();
    // Retrace works without it too.
    let _ = sqlx::raw_sql("CREATE EXTENSION postgis")
        .execute(&mut database)
        .await;
    database.close().await.unwrap();
    data.stop().await;
}

pub(super) fn new_data_dir() -> TempDir {
    let folder = TempDir::new().unwrap();
    let copied = Command::new("cp")
        .arg("-a")
        .arg(TEMPLATE.join("postgres"))
        .arg(folder.path())
        .status();
    assert!(copied.unwrap().success());

    // The password must stay, and each copy needs a port of its own.
    let url = fs::read_to_string(TEMPLATE.join("database.url")).unwrap();
    let mut url = Url::parse(url.trim()).unwrap();
    url.set_port(Some(free_port())).unwrap();
    fs::write(folder.path().join("database.url"), url.as_str()).unwrap();
    folder
}
