//! A whole installation's history as JSON Lines. Each line carries a digest of itself and all before it.

use std::io::{BufRead, Read, Write};

use retrace_eventlog::{Head, Log, Record};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Error, Result};

const FORMAT: &str = "retrace-log/1";
const MAX_LINE: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[allow(clippy::large_enum_variant)]
enum Entry {
    Format(String),
    Record(Record),
    /// Counts the records. Without it, the file was cut off.
    End(u64),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    entry: Entry,
    check: String,
}

/// Covers what a line means, not how it is spaced, and so also the claims and the audit trail, which no chain does.
fn check_after(previous: &str, entry: &Entry) -> String {
    let digest = Sha256::new()
        .chain_update(previous)
        .chain_update(serde_json::to_vec(entry).unwrap_or_default())
        .finalize();
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Returns the head of what was written. Passwords and keys are not part of it.
pub async fn export_log(log: &Log, mut out: impl Write, progress: impl Fn()) -> Result<Head> {
    let (mut check, mut head, mut records) = (String::new(), Head::default(), 0);
    let mut write = |entry: Entry| -> Result<()> {
        check = check_after(&check, &entry);
        serde_json::to_writer(
            &mut out,
            &Line {
                entry,
                check: check.clone(),
            },
        )
        .map_err(std::io::Error::from)?;
        Ok(out.write_all(b"\n")?)
    };
    write(Entry::Format(FORMAT.into()))?;
    log.scan(|record| {
        if let Record::Head { head: scanned, .. } = &record {
            head = scanned.clone();
        }
        records += 1;
        progress();
        write(Entry::Record(record))
    })
    .await?;
    write(Entry::End(records))?;
    out.flush()?;
    Ok(head)
}

/// Takes the whole file into an empty database, or nothing. The followers that it names skip the imported facts.
pub async fn import_log(
    log: &Log,
    mut file: impl BufRead,
    fact_followers: &[&str],
    progress: impl Fn(),
) -> Result<Head> {
    let mut importer = log.importer().await?;
    let (mut check, mut number, mut ended, mut bytes) = (String::new(), 0, false, Vec::new());
    loop {
        bytes.clear();
        if file.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        number += 1;
        let refuse = |reason: String| Error::Line(number, reason);
        let text = bytes
            .strip_prefix(b"\xEF\xBB\xBF")
            .unwrap_or(&bytes)
            .trim_ascii();
        if text.is_empty() {
            continue;
        }
        if ended {
            return Err(refuse("there is more after the end of the export".into()));
        }
        let line: Line = serde_json::from_slice(text).map_err(|error| {
            refuse(if error.is_eof() {
                "the line is cut off".into()
            } else {
                format!("not a line of a log export: {error}").replace(" at line 1 ", " at ")
            })
        })?;
        if check.is_empty() && !matches!(&line.entry, Entry::Format(format) if format == FORMAT) {
            return Err(refuse(format!(
                "the file does not start as a {FORMAT} export"
            )));
        }
        check = check_after(&check, &line.entry);
        if check != line.check {
            return Err(refuse(
                "this line was edited, or the one before it is missing".into(),
            ));
        }
        match line.entry {
            Entry::Format(_) => {}
            Entry::Record(record) => importer
                .add(record, text.len())
                .await
                .map_err(|error| refuse(error.to_string()))?,
            Entry::End(_) => ended = true,
        }
        progress();
    }
    if !ended {
        return Err(Error::Line(
            number + 1,
            "the file ends too early: it was cut off".into(),
        ));
    }
    importer
        .commit(fact_followers)
        .await
        .map_err(|error| Error::Line(number, error.to_string()))
}
