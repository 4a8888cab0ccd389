//! Editing, importing and exporting maps, and the routes over them.

mod editing;
mod public_files;
mod routing;
