//! A report's rows as a table. A nested figure gets a column such as `leadSeconds.p95`.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

use serde_json::{Value, json};

use super::Report;
use crate::export::csv_file::text_cell;

/// These come first, if the rows have them.
const LEADING_COLUMNS: [&str; 5] = ["key", "from", "to", "robotId", "pointId"];

type Cells = BTreeMap<String, Value>;

impl Report {
    /// The names of the columns, and then each row. The total is no row, so that columns add up.
    pub fn to_csv(&self) -> io::Result<Vec<u8>> {
        let report = json!(self);
        let rows: Vec<Cells> = report["rows"]
            .as_array()
            .into_iter()
            .flatten()
            .map(cells_of)
            .collect();
        let columns = columns_of(&rows, &cells_of(&report["total"]));

        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(columns.iter().map(|column| text_cell(column)))?;
        for row in &rows {
            writer.write_record(columns.iter().map(|column| match row.get(column) {
                None | Some(Value::Null) => String::new(),
                Some(Value::String(text)) => text_cell(text),
                Some(number) => number.to_string(),
            }))?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }
}

fn columns_of(rows: &[Cells], total: &Cells) -> Vec<String> {
    let mut others: BTreeSet<&str> = BTreeSet::from(["key"]);
    for cells in rows.iter().chain([total]) {
        others.extend(cells.keys().map(String::as_str));
    }
    let mut columns = LEADING_COLUMNS.to_vec();
    columns.retain(|column| others.remove(column));
    columns
        .into_iter()
        .chain(others)
        .map(str::to_owned)
        .collect()
}

fn cells_of(figures: &Value) -> Cells {
    let mut cells = Cells::new();
    for (name, value) in figures.as_object().into_iter().flatten() {
        if value.is_object() {
            let inner = cells_of(value).into_iter();
            cells.extend(inner.map(|(part, value)| (format!("{name}.{part}"), value)));
        } else {
            cells.insert(name.clone(), value.clone());
        }
    }
    cells
}
