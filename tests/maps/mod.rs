//! Editing, importing and exporting maps, and the routes over them.

mod editing;
mod formats;
mod large;
mod public_files;
mod routing;
mod slips;
