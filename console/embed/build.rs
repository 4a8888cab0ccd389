//! Builds the console for embedding, so that `cargo install` gives a whole product. Without Node,
//! a page that says how to get the console takes its place.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

const SOURCES: [&str; 5] = [
    "src",
    "index.html",
    "package.json",
    "package-lock.json",
    "vite.config.js",
];

const PAGE_WITHOUT_CONSOLE: &str = "<!doctype html><title>Retrace</title><h1>Retrace</h1>\
    <p>This binary was built without the console. To get it, install Node.js 20.19 or later with \
    npm, and build Retrace afresh.</p>\
    <p>The API is described at <a href=\"/docs\">/docs</a>.</p>";

fn main() -> io::Result<()> {
    for source in SOURCES {
        println!("cargo:rerun-if-changed={source}");
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));

    // Clippy has an output folder of its own, and never looks at the console.
    if cfg!(clippy) {
        return write_placeholder(&out_dir.join("dist"));
    }

    if let Err(error) = build_console(&out_dir) {
        println!("cargo:warning=the console is left out, because npm could not build it: {error}");
        write_placeholder(&out_dir.join("dist"))?;
    }
    Ok(())
}

/// It builds a copy, because a build script must not write to its sources.
fn build_console(out_dir: &Path) -> io::Result<()> {
    for source in SOURCES {
        copy_tree(Path::new(source), &out_dir.join(source))?;
    }
    // The linters and the type checker are most of the download, and the build needs neither.
    run_npm(out_dir, &["ci", "--omit=dev", "--no-audit", "--no-fund"])?;
    run_npm(out_dir, &["run", "build"])?;
    fs::remove_dir_all(out_dir.join("node_modules"))
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        fs::copy(from, to)?;
        return Ok(());
    }
    // A file that an earlier build copied may have been removed since.
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy_tree(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(())
}

fn run_npm(folder: &Path, arguments: &[&str]) -> io::Result<()> {
    let output = Command::new("npm")
        .args(arguments)
        .current_dir(folder)
        .output()?;
    if output.status.success() {
        return Ok(());
    }
    // Cargo shows only the first line of a warning.
    let complaint = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
    Err(io::Error::other(complaint))
}

fn write_placeholder(dist: &Path) -> io::Result<()> {
    fs::create_dir_all(dist)?;
    fs::write(dist.join("index.html"), PAGE_WITHOUT_CONSOLE)?;
    fs::write(dist.join("console.js"), "")?;
    fs::write(dist.join("console.css"), "")
}
