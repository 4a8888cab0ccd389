//! Reads an archive into an empty database, and checks each line on the way.

use std::io::{BufRead, Read};

use futures::future::BoxFuture;
use retrace_eventlog::{Head, Log};

use super::{Entry, FORMAT, Line, Progress, checksum_after};
use crate::{Error, Result, without_byte_order_mark};

/// Bounds the memory that a file without line ends can take.
const MAX_LINE_BYTES: u64 = 256 * 1024 * 1024;

/// Takes the whole file into an empty database, or nothing. The followers named in
/// `fact_followers` skip the imported facts.
pub fn import_log<'a>(
    log: &'a Log,
    file: impl BufRead + Send + 'a,
    fact_followers: &'a [&str],
    progress: impl Fn() + Send + Sync + 'a,
) -> BoxFuture<'a, Result<Head>> {
    let lines = LineReader::new(Box::new(file));
    read_archive(log, lines, fact_followers, Box::new(progress))
}

fn read_archive<'a>(
    log: &'a Log,
    mut lines: LineReader<'a>,
    fact_followers: &'a [&str],
    progress: Progress<'a>,
) -> BoxFuture<'a, Result<Head>> {
    Box::pin(async move {
        let mut importer = log.importer().await?;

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

        let committed = importer.commit(fact_followers).await;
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
    /// The line that was read last, and its number from 1.
    line: Vec<u8>,
    line_number: usize,
    /// That of the last entry. It is empty before the first.
    checksum: String,
    has_seen_end: bool,
}

impl<'a> LineReader<'a> {
    fn new(file: Box<dyn BufRead + Send + 'a>) -> Self {
        Self {
            file,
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
        let names_our_format = matches!(&entry, Entry::Format(format) if format == FORMAT);
        if is_first && !names_our_format {
            return Err(self.refusal(&format!("the file does not start as a {FORMAT} export")));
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
