//! Pages of a list.

use retrace_domain::DateTime;

/// Where a page starts, and how long it is.
#[derive(Debug, Clone, Copy, Default)]
pub struct Page {
    /// The ordinal of the last row before the page.
    pub cursor: Option<i64>,
    pub limit: usize,
    pub newest_first: bool,
    /// The earliest time to include.
    pub from: Option<DateTime>,
    /// The latest time to include.
    pub to: Option<DateTime>,
}

impl Page {
    /// The SQL operator that holds between the page's rows and its cursor.
    pub(crate) fn past_cursor(&self) -> &'static str {
        if self.newest_first { "<" } else { ">" }
    }

    /// The direction for `ORDER BY`.
    pub(crate) fn direction(&self) -> &'static str {
        if self.newest_first { "DESC" } else { "ASC" }
    }
}
