//! The parts of a query that the event filter and the fact filter share.

use sqlx::{Postgres, QueryBuilder};

/// Orders by position, and keeps the planner from walking the whole log by that index. With an id
/// to go by, such a walk is never the better plan.
pub(crate) const POSITION_WITHOUT_INDEX: &str = "position + 0";

/// Requires a column to have one of the values, unless there are none.
///
/// A single value is compared with `=` and not `= ANY`, because only that lets an index give the
/// order.
pub(crate) fn and_one_of<'a>(
    query: &mut QueryBuilder<'a, Postgres>,
    column: &str,
    values: &'a [String],
) {
    match values {
        [] => {}
        [value] => {
            query.push(format_args!(" AND {column} = "));
            query.push_bind(value);
        }
        _ => {
            query.push(format_args!(" AND {column} = ANY("));
            query.push_bind(values).push(")");
        }
    }
}
