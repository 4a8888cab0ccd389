//! Query parameters: those that a route declares, and reading a request's against them.

use std::collections::HashMap;

use super::{Problem, Result};

/// A query parameter that a route takes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Param {
    pub(crate) name: &'static str,
    pub(super) description: &'static str,
    pub(super) kind: ParamKind,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum ParamKind {
    Text,
    Integer,
    /// One or more of these words, joined by commas.
    Words(&'static [&'static str]),
}

impl Param {
    pub(crate) const AS_OF: Self = Self::text(
        "asOf",
        "A time or a log position. A time with no offset is UTC, and `15m` is 15 minutes ago",
    );
    pub(crate) const ORDER: Self = Self::words("order", &["asc", "desc"]);
    pub(crate) const FROM: Self = Self::text("from", "The earliest time");
    pub(crate) const TO: Self = Self::text("to", "The latest time");
    pub(crate) const LIMIT: Self = Self::integer("limit", "1 to 1,000. The default is 100");
    pub(crate) const CURSOR: Self = Self::text("cursor", "The last page's `nextCursor`");

    pub(crate) const fn text(name: &'static str, description: &'static str) -> Self {
        Self {
            name,
            description,
            kind: ParamKind::Text,
        }
    }

    /// A filter that has to match exactly.
    pub(crate) const fn exact(name: &'static str) -> Self {
        Self::text(name, "An exact match")
    }

    pub(crate) const fn integer(name: &'static str, description: &'static str) -> Self {
        Self {
            name,
            description,
            kind: ParamKind::Integer,
        }
    }

    pub(crate) const fn words(name: &'static str, words: &'static [&'static str]) -> Self {
        Self {
            name,
            description: "In any letter case",
            kind: ParamKind::Words(words),
        }
    }
}

/// The value of each parameter that is given. One with an empty value counts as not given.
pub(super) fn read(declared: &[Param], query: &str) -> Result<HashMap<&'static str, String>> {
    let mut values: HashMap<&'static str, String> = HashMap::new();
    for (name, given) in url::form_urlencoded::parse(query.as_bytes()) {
        if given.is_empty() {
            continue;
        }
        let Some(param) = declared.iter().find(|param| param.name == name) else {
            return Err(unknown_parameter(&name, declared));
        };
        if given.contains('\0') {
            return Err(Problem::parameter(param.name, "must not hold NUL"));
        }

        let earlier = values.get(param.name);
        let value = match (param.kind, earlier) {
            (ParamKind::Text | ParamKind::Integer, None) => given.into_owned(),
            (ParamKind::Text | ParamKind::Integer, Some(_)) => {
                return Err(Problem::parameter(param.name, "is given twice"));
            }
            (ParamKind::Words(words), None) => respell(param, words, &given)?,
            (ParamKind::Words(words), Some(earlier)) => {
                let more = respell(param, words, &given)?;
                format!("{more},{earlier}")
            }
        };
        values.insert(param.name, value);
    }
    Ok(values)
}

/// Puts a list of words into the letter case in which they are declared.
fn respell(param: &Param, words: &[&str], given: &str) -> Result<String> {
    let mut spelled = Vec::new();
    for given_word in given.split(',').map(str::trim) {
        let known = words
            .iter()
            .find(|word| word.eq_ignore_ascii_case(given_word));
        let Some(&word) = known else {
            let detail = format!("expected one of {}", words.join(", "));
            return Err(Problem::parameter(param.name, detail));
        };
        spelled.push(word);
    }
    Ok(spelled.join(","))
}

fn unknown_parameter(name: &str, declared: &[Param]) -> Problem {
    let names: Vec<&str> = declared.iter().map(|param| param.name).collect();
    let detail = format!("unknown parameter; this route takes [{}]", names.join(", "));
    Problem::parameter(&name.replace('\0', ""), detail)
}
