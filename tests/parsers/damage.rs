//! Damages sound input at random. Most damage keeps the syntax, so that it gets past a parser's
//! first check.

use std::ops::Range;

use rand::{RngExt, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

use crate::harness::*;

const MAX_DAMAGES_PER_CASE: usize = 3;
const MAX_SPAN_BYTES: usize = 40;

const ODD_WORDS: &[&str] = &[
    "0",
    "-0",
    "-1",
    "1e-320",
    "1e30",
    "1e308",
    "-1e308",
    "1e999",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "NaN",
    "inf",
    "null",
    "true",
    "[]",
    "{}",
    "",
    "\\u0000",
    "\\ud800",
    "Größe\u{202e}",
    "0000-01-01T00:00:00Z",
    "9999-12-31T23:59:59Z",
];

pub(super) struct Damage {
    random: SmallRng,
}

impl Damage {
    pub(super) fn seeded() -> Self {
        Self {
            random: SmallRng::seed_from_u64(setting("RETRACE_FUZZ_SEED", 1)),
        }
    }

    /// So many damaged copies, or a multiple of that in a longer run.
    pub(super) fn copies_of(&mut self, sound: &[u8], count: u64) -> Vec<Vec<u8>> {
        let count = count * setting("RETRACE_FUZZ_SCALE", 1);
        (0..count).map(|_| self.copy_of(sound)).collect()
    }

    fn copy_of(&mut self, sound: &[u8]) -> Vec<u8> {
        let mut bytes = sound.to_vec();
        for _ in 0..self.random.random_range(1..=MAX_DAMAGES_PER_CASE) {
            if bytes.is_empty() {
                break;
            }
            match self.random.random_range(0..16) {
                0..=5 => self.put_in_an_odd_word(&mut bytes),
                6..=8 => self.repeat_another_word(&mut bytes),
                9..=12 => self.change_the_structure(&mut bytes),
                13 => self.change_a_byte(&mut bytes),
                14 => self.cut_out_a_span(&mut bytes),
                _ => bytes.truncate(self.random.random_range(0..bytes.len())),
            }
        }
        bytes
    }

    /// It takes the place of a number more often than of a name.
    fn put_in_an_odd_word(&mut self, bytes: &mut Vec<u8>) {
        let mut words = words_in(bytes);
        if self.random.random_bool(0.7) {
            words.retain(|word| bytes[word.clone()].iter().any(u8::is_ascii_digit));
        }
        if let Some(word) = words.choose(&mut self.random) {
            let odd = ODD_WORDS.choose(&mut self.random).unwrap();
            bytes.splice(word.clone(), odd.bytes());
        }
    }

    /// This makes things share a name, or refer to themselves.
    fn repeat_another_word(&mut self, bytes: &mut [u8]) {
        let words = words_in(bytes);
        if let Some(source) = words.choose(&mut self.random) {
            let is_alike = |word: &&Range<usize>| word.len() == source.len();
            let alike: Vec<&Range<usize>> = words.iter().filter(is_alike).collect();
            let target = alike.choose(&mut self.random).unwrap();
            bytes.copy_within(source.clone(), target.start);
        }
    }

    /// Leaves out or repeats a value of some JSON, or else a line.
    fn change_the_structure(&mut self, bytes: &mut Vec<u8>) {
        if let Ok(mut json) = serde_json::from_slice::<Value>(bytes) {
            self.change_a_value(&mut json);
            *bytes = json.to_string().into_bytes();
            return;
        }
        let mut lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
        self.leave_out_or_repeat(&mut lines);
        *bytes = lines.concat();
    }

    fn change_a_value(&mut self, json: &mut Value) {
        let goes_deeper = self.random.random_bool(0.8);
        match json {
            Value::Object(fields) if !fields.is_empty() => {
                let index = self.random.random_range(0..fields.len());
                let key = fields.keys().nth(index).unwrap().clone();
                if goes_deeper {
                    self.change_a_value(&mut fields[&key]);
                } else {
                    fields.remove(&key);
                }
            }
            Value::Array(items) if !items.is_empty() => {
                if goes_deeper {
                    let index = self.random.random_range(0..items.len());
                    self.change_a_value(&mut items[index]);
                } else {
                    self.leave_out_or_repeat(items);
                }
            }
            _ => {
                let odd = *ODD_WORDS.choose(&mut self.random).unwrap();
                *json = odd.parse().unwrap_or(json!(odd));
            }
        }
    }

    fn leave_out_or_repeat<T: Clone>(&mut self, items: &mut Vec<T>) {
        let index = self.random.random_range(0..items.len());
        if self.random.random_bool(0.5) {
            items.remove(index);
        } else {
            items.insert(index, items[index].clone());
        }
    }

    fn change_a_byte(&mut self, bytes: &mut [u8]) {
        let index = self.random.random_range(0..bytes.len());
        bytes[index] = self.random.random();
    }

    fn cut_out_a_span(&mut self, bytes: &mut Vec<u8>) {
        let start = self.random.random_range(0..bytes.len());
        let length = self.random.random_range(1..=MAX_SPAN_BYTES);
        bytes.drain(start..bytes.len().min(start + length));
    }
}

/// A word is a number, a name, an id or a time.
fn words_in(bytes: &[u8]) -> Vec<Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-._".contains(byte);
    let mut words = Vec::new();
    let mut start = 0;
    for word in bytes.split(|byte| !is_in_word(byte)) {
        if !word.is_empty() {
            words.push(start..start + word.len());
        }
        start += word.len() + 1;
    }
    words
}

/// Keeps a case that has failed, and says where.
pub(super) fn kept(case: &[u8]) -> String {
    let file = tempfile::NamedTempFile::with_prefix("retrace-fuzz-").unwrap();
    std::fs::write(&file, case).unwrap();
    let (_, path) = file.keep().unwrap();
    format!("the case is in {}", path.display())
}
