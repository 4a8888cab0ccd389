//! Reads a grid in the format of the Moving AI benchmarks: a header, the line `map`, and then a
//! line of symbols for each row.
//!
//! A free cell becomes a node named `column,row`, with those as its x and y in metres. Two-way
//! paths join it to the free cells beside, above and below it.

use retrace_domain::{
    ElementId, Refusal,
    map::{Element, Node, Path},
};

use crate::{Layout, builder::LayoutBuilder, invalid_file};

/// A header has these keys, in any order. `type` is not read, because robots cut no corners.
const HEADER_KEYS: [&str; 3] = ["type", "height", "width"];
const END_OF_HEADER: &str = "map";

/// Whether a file begins as a grid does.
pub(crate) fn is_grid(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    HEADER_KEYS
        .iter()
        .any(|key| key.eq_ignore_ascii_case(first_word))
}

pub(crate) fn read(text: &str) -> Result<Layout, Refusal> {
    let mut lines = text
        .split(['\r', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let size = Size::read(&mut lines)?;

    let mut builder = LayoutBuilder::default();
    let mut row_count = 0;
    for (row, symbols) in lines.enumerate() {
        size.require_width(row, symbols)?;
        add_row(&mut builder, row, symbols)?;
        row_count += 1;
    }
    size.require_height(row_count)?;

    // The format has no name for the map.
    builder.finish("")
}

/// In cells.
struct Size {
    width: usize,
    height: usize,
}

impl Size {
    /// Takes the header from `lines`.
    fn read<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Result<Self, Refusal> {
        let mut width = None;
        let mut height = None;
        for line in lines.take_while(|line| !line.eq_ignore_ascii_case(END_OF_HEADER)) {
            let (key, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            match key.to_lowercase().as_str() {
                "width" => width = value.trim().parse().ok(),
                "height" => height = value.trim().parse().ok(),
                "type" => {}
                _ => {
                    let detail = "a grid's header has `type`, `height` and `width`, and then `map`";
                    return Err(invalid_file("malformed", detail));
                }
            }
        }

        let (Some(width), Some(height)) = (width, height) else {
            let detail = "a grid's header needs a whole number for `height` and for `width`";
            return Err(invalid_file("malformed", detail));
        };
        Ok(Self { width, height })
    }

    fn require_width(&self, row: usize, symbols: &str) -> Result<(), Refusal> {
        let cell_count = symbols.chars().count();
        if cell_count != self.width {
            let width = self.width;
            let detail = format!("row {row} has {cell_count} cells, and the width is {width}");
            return Err(invalid_file("malformed", detail));
        }
        Ok(())
    }

    fn require_height(&self, row_count: usize) -> Result<(), Refusal> {
        if row_count != self.height {
            let height = self.height;
            let detail = format!("the grid has {row_count} rows, and its height is {height}");
            return Err(invalid_file("malformed", detail));
        }
        Ok(())
    }
}

/// Counted from 0, at the top left of the file.
#[derive(Clone, Copy)]
struct Cell {
    column: usize,
    row: usize,
}

impl Cell {
    fn name(self) -> String {
        format!("{},{}", self.column, self.row)
    }

    fn pointer(self) -> String {
        format!("/map/{}/{}", self.row, self.column)
    }

    /// Those that come before it in the file.
    fn earlier_neighbours(self) -> impl Iterator<Item = Self> {
        let left = self.column.checked_sub(1);
        let above = self.row.checked_sub(1);
        let neighbours = [
            left.map(|column| Self { column, ..self }),
            above.map(|row| Self { row, ..self }),
        ];
        neighbours.into_iter().flatten()
    }
}

fn add_row(builder: &mut LayoutBuilder, row: usize, symbols: &str) -> Result<(), Refusal> {
    for (column, symbol) in symbols.chars().enumerate() {
        let cell = Cell { column, row };
        if is_free(cell, symbol)? {
            let node = Node::new(cell.name(), column as f64, row as f64);
            let node_id = builder.add_node(&cell.pointer(), &cell.name(), node)?;
            join_to_neighbours(builder, cell, node_id);
        }
    }
    Ok(())
}

/// A symbol that the format lacks is refused, because a wrong guess would open a wall.
fn is_free(cell: Cell, symbol: char) -> Result<bool, Refusal> {
    match symbol.to_ascii_uppercase() {
        // Ground and swamp.
        '.' | 'G' | 'S' => Ok(true),
        // Out of bounds, trees and water.
        '@' | 'O' | 'T' | 'W' => Ok(false),
        _ => {
            let detail = format!(
                "cell {} is {symbol:?}. A free cell is `.`, `G` or `S`, and a blocked one is `@`, \
                 `O`, `T` or `W`",
                cell.name()
            );
            Err(Refusal::invalid(&cell.pointer(), "invalid_value", detail))
        }
    }
}

fn join_to_neighbours(builder: &mut LayoutBuilder, cell: Cell, node_id: ElementId) {
    for neighbour in cell.earlier_neighbours() {
        let Some(neighbour_node) = builder.node(&neighbour.name()) else {
            continue;
        };
        let name = format!("{}-{}", neighbour.name(), cell.name());
        let path = Path {
            two_way: true,
            ..Path::new(name, neighbour_node.id, node_id)
        };
        builder.add(&cell.pointer(), Element::Path(path));
    }
}

#[cfg(test)]
mod tests {
    use crate::{LayoutChoice, read_layout};

    const GRID: &str = "type octile\nheight 2\nwidth 3\nmap\n.T.\n.G@\n";

    /// The names of a file's elements, or why it is refused.
    fn read(text: &str) -> Result<Vec<String>, String> {
        let layout = read_layout(text.as_bytes(), &LayoutChoice::default())
            .map_err(|refusal| refusal.detail)?;
        let names = layout.elements.iter().map(|(_, element)| element.name());
        Ok(names.map(str::to_owned).collect())
    }

    #[test]
    fn free_cells_are_joined_straight_and_never_diagonally() {
        assert_eq!(
            read(GRID).unwrap(),
            ["0,0", "2,0", "0,1", "0,0-0,1", "1,1", "0,1-1,1"]
        );
    }

    #[test]
    fn a_grid_reads_the_same_however_it_was_saved() {
        for saved in [
            format!("\u{feff}{}", GRID.replace('\n', " \r\n")),
            format!("\n{GRID}\n\n"),
            GRID.replace('\n', "\r"),
            GRID.to_uppercase(),
            GRID.to_lowercase(),
            GRID.replace("type octile\n", ""),
            GRID.replace("height 2\nwidth 3", "width\t3\n\nheight  2"),
        ] {
            assert_eq!(read(&saved), read(GRID), "{saved}");
        }
    }

    #[test]
    fn a_damaged_grid_is_refused_with_the_cause() {
        for (right, wrong, cause) in [
            (".G@\n", "", "has 1 rows, and its height is 2"),
            (".G@", ".G", "row 1 has 2 cells, and the width is 3"),
            (".G@", ".#@", "cell 1,1 is '#'"),
            ("width 3", "width three", "needs a whole number"),
            ("map\n", "", "and then `map`"),
            (".T.\n.G@", "TTT\nTTT", "has no nodes"),
        ] {
            let detail = read(&GRID.replace(right, wrong)).unwrap_err();

            assert!(detail.contains(cause), "{detail}");
        }
    }

    #[test]
    fn a_grid_with_too_many_cells_is_refused() {
        let rows = format!("{}\n", ".".repeat(500)).repeat(500);

        let detail = read(&format!("height 500\nwidth 500\nmap\n{rows}")).unwrap_err();

        assert!(detail.contains("at most 200000 nodes"), "{detail}");
    }
}
