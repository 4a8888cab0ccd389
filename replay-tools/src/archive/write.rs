//! Writes the log to an archive.

use std::io::{self, Write};

use futures::future::BoxFuture;
use retrace_eventlog::{Extent, Head, Log, Record, Verifier};

use super::{Entry, Line, Progress, checksum_after, format_of};
use crate::{Error, Result};

/// Writes the database as of one moment, and returns its head.
///
/// A backup fails on a log that is not whole, because it could not be restored. An export does not,
/// because it may be the evidence of that.
pub fn write_archive<'a>(
    log: &'a Log,
    extent: Extent,
    out: impl Write + Send + 'a,
    progress: impl Fn() + Send + Sync + 'a,
) -> BoxFuture<'a, Result<Head>> {
    let lines = LineWriter::new(Box::new(out));
    write_records(log, extent, lines, Box::new(progress))
}

fn write_records<'a>(
    log: &'a Log,
    extent: Extent,
    mut lines: LineWriter<'a>,
    progress: Progress<'a>,
) -> BoxFuture<'a, Result<Head>> {
    Box::pin(async move {
        lines.write(Entry::Format(format_of(extent).into()))?;

        let mut verifier = (extent == Extent::Installation).then(Verifier::default);
        let mut written_head = Head::default();
        let mut record_count = 0;
        log.scan(extent, |record| {
            if let Some(verifier) = &mut verifier
                && let Some(finding) = verifier.check(&record)
            {
                return Err(Error::Damaged(finding));
            }
            if let Record::Head { head, .. } = &record {
                written_head = head.clone();
            }
            record_count += 1;
            progress();
            lines.write(Entry::Record(record))
        })
        .await?;
        if let Some(finding) = verifier.and_then(|verifier| verifier.check_ends().pop()) {
            return Err(Error::Damaged(finding));
        }

        lines.write(Entry::End(record_count))?;
        lines.out.flush()?;
        Ok(written_head)
    })
}

/// Writes each entry as a line, with its checksum.
struct LineWriter<'a> {
    out: Box<dyn Write + Send + 'a>,
    /// That of the last line. It is empty before the first.
    checksum: String,
}

impl<'a> LineWriter<'a> {
    fn new(out: Box<dyn Write + Send + 'a>) -> Self {
        Self {
            out,
            checksum: String::new(),
        }
    }

    fn write(&mut self, entry: Entry) -> Result<()> {
        self.checksum = checksum_after(&self.checksum, &entry);
        let line = Line {
            entry,
            check: self.checksum.clone(),
        };

        let json = serde_json::to_vec(&line).map_err(io::Error::from)?;
        self.out.write_all(&json)?;
        self.out.write_all(b"\n")?;
        Ok(())
    }
}
