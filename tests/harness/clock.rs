//! A wall clock that can be made to jump for one process, with libfaketime.

use std::{
    fs,
    path::{Path, PathBuf},
};

const LIBRARY: &str = "faketime/libfaketimeMT.so.1";

pub(crate) struct Clock {
    offset_file: PathBuf,
}

impl Clock {
    pub(crate) fn in_folder(folder: &Path) -> Self {
        let clock = Self {
            offset_file: folder.join(format!("clock-{}", uuid::Uuid::now_v7())),
        };
        clock.set_ahead_by(0);
        clock
    }

    /// The process sees the change within a second.
    pub(crate) fn set_ahead_by(&self, seconds: i64) {
        // It must never read a file that is half written.
        let draft = self.offset_file.with_extension("new");
        fs::write(&draft, format!("{seconds:+}\n")).unwrap();
        fs::rename(draft, &self.offset_file).unwrap();
    }

    /// What makes a process go by this clock. Its timers don't jump, as on a real machine.
    pub(crate) fn environment(&self) -> Vec<(&'static str, String)> {
        vec![
            ("LD_PRELOAD", library().display().to_string()),
            (
                "FAKETIME_TIMESTAMP_FILE",
                self.offset_file.display().to_string(),
            ),
            ("FAKETIME_CACHE_DURATION", "1".into()),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
        ]
    }
}

/// It lies in `/usr/lib`, `/usr/lib64`, or a folder for the processor in the first of those.
fn library() -> PathBuf {
    let mut folders = vec![PathBuf::from("/usr/lib"), PathBuf::from("/usr/lib64")];
    folders.extend(
        fs::read_dir("/usr/lib")
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    let mut files = folders.iter().map(|folder| folder.join(LIBRARY));
    files
        .find(|file| file.exists())
        .expect("libfaketime is missing; scripts/test installs it")
}
