//! How the JSON Schemas of the messages are generated.

use schemars::{SchemaGenerator, generate::SchemaSettings};

/// Writes each schema out in full, because tools such as Foxglove follow no references.
pub(crate) fn inlining_generator() -> SchemaGenerator {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.into_generator()
}
