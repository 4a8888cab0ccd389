//! Writes the log to an archive.

use std::io::{self, Write};

use futures::future::BoxFuture;
use retrace_eventlog::{Head, Log, Record};

use super::{Entry, FORMAT, Line, Progress, checksum_after};
use crate::Result;

/// Writes the whole history, and returns its head. Passwords and keys are not part of it.
pub fn export_log<'a>(
    log: &'a Log,
    out: impl Write + Send + 'a,
    progress: impl Fn() + Send + Sync + 'a,
) -> BoxFuture<'a, Result<Head>> {
    write_archive(log, LineWriter::new(Box::new(out)), Box::new(progress))
}

fn write_archive<'a>(
    log: &'a Log,
    mut lines: LineWriter<'a>,
    progress: Progress<'a>,
) -> BoxFuture<'a, Result<Head>> {
    Box::pin(async move {
        lines.write(Entry::Format(FORMAT.into()))?;

        let mut exported_head = Head::default();
        let mut record_count = 0;
        log.scan(|record| {
            if let Record::Head { head, .. } = &record {
                exported_head = head.clone();
            }
            record_count += 1;
            progress();
            lines.write(Entry::Record(record))
        })
        .await?;

        lines.write(Entry::End(record_count))?;
        lines.out.flush()?;
        Ok(exported_head)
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
