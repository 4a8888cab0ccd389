//! Decides which stream is to hold each of our subjects.

use std::collections::BTreeSet;

use async_nats::jetstream::stream::{Info, RetentionPolicy};

use super::subjects::{Coverage, STREAMS, StreamSpec, VEHICLES, coverage, is_about_robots};
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct StreamPlan {
    pub(super) own_streams: Vec<OwnStream>,
    /// The streams that ingestion must follow, whether ours or not.
    pub(crate) ingested: BTreeSet<String>,
    /// What keeps another stream from being used, and what to change.
    clashes: Vec<String>,
}

/// One of our streams, with those of its subjects that no other stream has.
pub(super) struct OwnStream {
    pub(super) spec: &'static StreamSpec,
    pub(super) subjects: Vec<String>,
}

impl StreamPlan {
    /// The vehicles' stream is followed if another node has made it, even without `has_bridge`.
    pub(crate) fn around(existing: &[Info], has_bridge: bool) -> Result<Self> {
        let mut plan = Self::default();
        for spec in &STREAMS {
            plan.add(spec, existing);
        }
        if has_bridge
            || existing
                .iter()
                .any(|info| info.config.name == VEHICLES.name)
        {
            plan.add(&VEHICLES, existing);
        }
        for stream in existing {
            if plan.ingested.contains(&stream.config.name) {
                plan.clashes.extend(work_queue_clash(stream));
            }
        }

        if !plan.clashes.is_empty() {
            let clashes = plan.clashes.join("; ");
            return Err(Error::Clash(format!(
                "NATS streams clash with ours: {clashes}"
            )));
        }
        Ok(plan)
    }

    /// The names of our streams that have yet to be created.
    pub(crate) fn missing(&self, existing: &[Info]) -> Vec<&'static str> {
        let names = self.own_streams.iter().map(|own| own.spec.name);
        names
            .filter(|name| existing.iter().all(|stream| stream.config.name != *name))
            .collect()
    }

    /// A subject stays in the stream that already has it, even if that is another of ours.
    fn add(&mut self, spec: &'static StreamSpec, existing: &[Info]) {
        let mut own_subjects = Vec::new();
        for subject in spec.subjects() {
            let stream = match find_overlap(subject, spec.name, existing) {
                None => {
                    own_subjects.push(subject.to_owned());
                    spec.name
                }
                Some(Overlap { stream, pattern }) => {
                    if coverage(pattern, subject) == Coverage::Partial {
                        self.clashes.push(format!(
                            "`{pattern}` of stream {stream} covers only a part of `{subject}`, so \
                             widen or remove it"
                        ));
                    }
                    stream
                }
            };
            if spec.ingested.contains(&subject) {
                self.ingested.insert(stream.to_owned());
            }
        }

        if !own_subjects.is_empty() {
            self.own_streams.push(OwnStream {
                spec,
                subjects: own_subjects,
            });
        }
    }
}

/// A work queue gives each message to one reader, and then drops it. We read a stream as a whole,
/// so we would take away what is meant for somebody else.
fn work_queue_clash(stream: &Info) -> Option<String> {
    if stream.config.retention != RetentionPolicy::WorkQueue {
        return None;
    }
    let patterns = &stream.config.subjects;
    let foreign = patterns.iter().find(|pattern| !is_about_robots(pattern))?;
    Some(format!(
        "stream {} is a work queue, from which Retrace would also take `{foreign}`, so give that \
         subject a stream of its own",
        stream.config.name
    ))
}

/// A pattern of an existing stream that matches some or all of what one of our subjects does.
struct Overlap<'a> {
    stream: &'a str,
    pattern: &'a str,
}

fn find_overlap<'a>(subject: &str, own_stream: &str, existing: &'a [Info]) -> Option<Overlap<'a>> {
    let other_streams = existing
        .iter()
        .filter(|info| info.config.name != own_stream);
    for info in other_streams {
        for pattern in &info.config.subjects {
            if coverage(pattern, subject) != Coverage::Disjoint {
                return Some(Overlap {
                    stream: &info.config.name,
                    pattern,
                });
            }
        }
    }
    None
}
