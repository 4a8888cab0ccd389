//! Reads the environment variables that are not Retrace's own, such as `DATABASE_URL`.

/// A variable that is empty counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
