//! Builds the console for embedding. Without Node, a page that says how to get it takes its place.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

/// What the console is built from, relative to the repository.
const SOURCES: [&str; 6] = [
    "console/src",
    "console/index.html",
    "console/package.json",
    "console/package-lock.json",
    "console/vite.config.js",
    "schemas/openapi.json",
];
const WITHOUT_NODE: &str = "<!doctype html><title>Retrace</title><h1>Retrace</h1><p>This binary was built without the console. \
    To get it, install Node.js 20.19 or later with npm, and build Retrace afresh.</p><p>The API is described at <a href=\"/docs\">/docs</a>.</p>";

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?.try_for_each(|entry| {
            entry.and_then(|entry| copy(&entry.path(), &to.join(entry.file_name())))
        });
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to).map(drop)
}

/// In a copy, because a build script must not write to its sources.
fn build(out: &Path) -> io::Result<()> {
    SOURCES
        .iter()
        .try_for_each(|source| copy(&Path::new("..").join(source), &out.join(source)))?;
    for arguments in [
        &["ci", "--include=dev", "--no-audit", "--no-fund"][..],
        &["run", "build"],
    ] {
        let output = Command::new("npm")
            .args(arguments)
            .current_dir(out.join("console"))
            .output()?;
        if !output.status.success() {
            return Err(io::Error::other(
                String::from_utf8_lossy(&output.stderr).replace('\n', " "),
            ));
        }
    }
    fs::remove_dir_all(out.join("console/node_modules"))
}

fn main() -> io::Result<()> {
    SOURCES
        .iter()
        .for_each(|source| println!("cargo:rerun-if-changed=../{source}"));
    let out = PathBuf::from(
        env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("cargo sets OUT_DIR"))?,
    );
    if let Err(error) = build(&out) {
        println!("cargo:warning=the console is left out, because npm could not build it: {error}");
        let dist = out.join("console/dist");
        fs::create_dir_all(&dist)?;
        for (name, text) in [
            ("index.html", WITHOUT_NODE),
            ("console.js", ""),
            ("console.css", ""),
        ] {
            fs::write(dist.join(name), text)?;
        }
    }
    Ok(())
}
