//! VDMA's Layout Interchange Format (LIF), which is JSON with lengths in m.
//!
//! Its *edges* are directed, and its *stations* are our points. What it has no field for, an export
//! keeps in an *extension* under the key `retrace`, so that importing the export gives the same
//! map.

mod actions;
mod choice;
mod document;
mod export;
mod extension;
mod import;
mod json;
mod kept;
mod levels;
mod properties;
mod resources;
mod service;
mod unparsed;

pub use export::export_lif;
pub(crate) use import::read;
