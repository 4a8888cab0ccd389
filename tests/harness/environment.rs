//! What a test learns from where it runs.

use std::path::{Path, PathBuf};

/// The number in an environment variable, or `default` if the variable is not set.
pub(crate) fn setting(name: &str, default: u64) -> u64 {
    let Ok(value) = std::env::var(name) else {
        return default;
    };
    value
        .parse()
        .unwrap_or_else(|_| panic!("{name} must be a number"))
}

/// The root folder of the repository.
pub(crate) fn repository() -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().unwrap().to_owned()
}
