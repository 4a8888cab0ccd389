//! Reads an archive, into the database or only to verify it, and checks each line on the way.

use std::io::{BufRead, Read};

use futures::future::BoxFuture;
use retrace_eventlog::{Extent, Head, Importer, Verification, VerificationReport};

use super::{Entry, Line, Progress, checksum_after, format_of};
use crate::{Error, Result, without_byte_order_mark};

/// Bounds the memory that a file without line ends can take.
const MAX_LINE_BYTES: u64 = 256 * 1024 * 1024;

/// The checkpoints to set in the same commit, given where the logs end.
type Checkpoints = fn(&Head) -> Vec<(&'static str, i64)>;

/// Takes the whole file into the database, or nothing.
pub fn read_archive<'a>(
    importer: Importer,
    file: impl BufRead + Send + 'a,
    checkpoints: Checkpoints,
    progress: impl Fn() + Send + Sync + 'a,
) -> BoxFuture<'a, Result<Head>> {
    let lines = LineReader::new(Box::new(file), format_of(importer.extent()));
    read_records(importer, lines, checkpoints, Box::new(progress))
}

/// Checks every chain of an export, with no database.
pub fn verify_archive(
    file: impl BufRead + Send,
    mut verification: Verification,
    progress: impl Fn(),
) -> Result<VerificationReport> {
    let mut lines = LineReader::new(Box::new(file), format_of(Extent::History));
    while let Some(CheckedEntry { entry, .. }) = lines.next_entry()? {
        if let Entry::Record(record) = entry {
            verification.check(&record);
        }
        progress();
    }
    Ok(verification.finish())
}

fn read_records<'a>(
    mut importer: Importer,
    mut lines: LineReader<'a>,
    checkpoints: Checkpoints,
    progress: Progress<'a>,
) -> BoxFuture<'a, Result<Head>> {
    Box::pin(async move {
        while let Some(CheckedEntry { entry, size_bytes }) = lines.next_entry()? {
            match entry {
                Entry::Record(record) => {
                    let added = importer.add(record, size_bytes).await;
                    added.map_err(|error| lines.refusal(&error.to_string()))?;
                }
                Entry::Format(_) | Entry::End(_) => {}
            }
            progress();
        }

        let checkpoints = checkpoints(importer.head());
        let committed = importer.commit(&checkpoints).await;
        committed.map_err(|error| lines.refusal(&error.to_string()))
    })
}

/// An entry whose checksum was right.
struct CheckedEntry {
    entry: Entry,
    /// The length of its line.
    size_bytes: usize,
}

/// Reads the entries of an archive, and refuses one that is damaged or incomplete.
struct LineReader<'a> {
    file: Box<dyn BufRead + Send + 'a>,
    /// What the first line must say.
    format: &'static str,
    /// The line that was read last, and its number from 1.
    line: Vec<u8>,
    line_number: usize,
    /// That of the last entry. It is empty before the first.
    checksum: String,
    has_seen_end: bool,
}

impl<'a> LineReader<'a> {
    fn new(file: Box<dyn BufRead + Send + 'a>, format: &'static str) -> Self {
        Self {
            file,
            format,
            line: Vec::new(),
            line_number: 0,
            checksum: String::new(),
            has_seen_end: false,
        }
    }

    /// Returns `None` at the end of a complete file. Blank lines are skipped.
    fn next_entry(&mut self) -> Result<Option<CheckedEntry>> {
        while self.read_line()? {
            if !self.text().is_empty() {
                return self.check_line().map(Some);
            }
        }

        if !self.has_seen_end {
            let reason = "the file ends too early: it was cut off";
            return Err(Error::Line(self.line_number + 1, reason.into()));
        }
        Ok(None)
    }

    /// Says whether there was another line.
    fn read_line(&mut self) -> Result<bool> {
        self.line.clear();
        let mut bounded = self.file.by_ref().take(MAX_LINE_BYTES);
        if bounded.read_until(b'\n', &mut self.line)? == 0 {
            return Ok(false);
        }
        self.line_number += 1;
        Ok(true)
    }

    /// The current line, without what an editor may have put around it.
    fn text(&self) -> &[u8] {
        without_byte_order_mark(&self.line).trim_ascii()
    }

    fn check_line(&mut self) -> Result<CheckedEntry> {
        if self.has_seen_end {
            return Err(self.refusal("there is more after the end of the export"));
        }
        let Line { entry, check } = self.parse_line()?;

        let is_first = self.checksum.is_empty();
        let names_our_format = matches!(&entry, Entry::Format(format) if format == self.format);
        if is_first && !names_our_format {
            let reason = format!("the file does not start as a {} export", self.format);
            return Err(self.refusal(&reason));
        }

        self.checksum = checksum_after(&self.checksum, &entry);
        if self.checksum != check {
            return Err(self.refusal("this line was edited, or the one before it is missing"));
        }

        self.has_seen_end = matches!(entry, Entry::End(_));
        Ok(CheckedEntry {
            entry,
            size_bytes: self.text().len(),
        })
    }

    fn parse_line(&self) -> Result<Line> {
        match serde_json::from_slice(self.text()) {
            Ok(line) => Ok(line),
            Err(error) if error.is_eof() => Err(self.refusal("the line is cut off")),
            Err(error) => {
                // The parser sees one line at a time, so the line number that it gives is wrong.
                let reason = format!("not a line of a log export: {error}");
                Err(self.refusal(&reason.replace(" at line 1 ", " at ")))
            }
        }
    }

    /// An error that points at the current line.
    fn refusal(&self, reason: &str) -> Error {
        Error::Line(self.line_number, reason.to_owned())
    }
}
