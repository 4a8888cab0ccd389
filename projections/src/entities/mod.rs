//! One table for each type of aggregate: a row holds its state, and the columns that it is listed
//! by.
//!
//! Generic code is compiled for each type of aggregate, so here it only decodes and applies. The
//! SQL works from an [`EntityTable`], which describes a table without naming its type.

mod columns;
mod projection;
mod query;

use retrace_domain::{Entity, UserId};

pub(crate) use projection::EntityProjection;
pub use query::{Query, Row};

use crate::{projection::Spec, source::Source};

/// An aggregate that has a table.
pub trait Listed: Entity {
    const TABLE: &'static str;
    /// Raise it when the aggregate's state or its columns change.
    const VERSION: i32 = 1;
    const COLUMNS: &'static [Column<Self>];
    /// Each is a column, and the value that a list takes for its filter if none is given.
    const DEFAULT_FILTERS: &'static [(&'static str, &'static str)] = &[];
}

/// Something that a list of aggregates can be filtered by.
pub struct Column<E> {
    /// The name of its filter.
    pub name: &'static str,
    pub matching: Match,
    /// `None` is null, which no filter matches.
    value: fn(&E) -> Option<String>,
}

/// How a filter matches a column's value.
#[derive(Debug, Clone, Copy)]
pub enum Match {
    Exact,
    /// One of these words, given in any case.
    Word(&'static [&'static str]),
    /// Any part of the text, in any case.
    Substring,
    /// The value is a list, joined by spaces, and matches by any of its items.
    Any,
}

/// What SQL needs to know of a [`Listed`] type.
struct EntityTable {
    /// Its name is the name of the table.
    spec: Spec,
    /// Whether a limited user sees only some of the rows.
    is_confined: bool,
    columns: Vec<TableColumn>,
}

struct TableColumn {
    name: &'static str,
    matching: Match,
}

impl EntityTable {
    fn of<E: Listed>() -> Self {
        let spec = Spec {
            name: E::TABLE,
            version: E::VERSION,
            source: Source::Events {
                aggregate_type: E::TYPE,
            },
        };
        let columns = E::COLUMNS.iter().map(|column| TableColumn {
            name: column.name,
            matching: column.matching,
        });
        Self {
            spec,
            is_confined: E::CONFINED,
            columns: columns.collect(),
        }
    }
}

/// How the `audience` column names a user. It otherwise holds a robot id, and none starts with `@`.
fn user_audience(user: UserId) -> String {
    format!("@{user}")
}
