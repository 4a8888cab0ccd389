//! Reads the text files that commands are given. A byte-order mark decides their encoding.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_SMALL_FILE_BYTES: usize = 1024 * 1024;

pub(crate) fn open_text(file: &Path) -> Result<impl BufRead + Send + use<>> {
    let bytes = File::open(file).with_context(|| format!("can't read {}", file.display()))?;
    let text = DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .utf8_passthru(true)
        .build(bytes);
    Ok(BufReader::new(text))
}

/// For a file that is small.
pub(crate) fn read_text(file: &Path) -> Result<String> {
    let mut text = String::new();
    let mut bounded = open_text(file)?.take(MAX_SMALL_FILE_BYTES as u64 + 1);
    let length = bounded
        .read_to_string(&mut text)
        .with_context(|| format!("can't read {}", file.display()))?;
    ensure!(
        length <= MAX_SMALL_FILE_BYTES,
        "{} is larger than 1 MiB",
        file.display()
    );
    Ok(text)
}
