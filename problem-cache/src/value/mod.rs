//! Keys and solutions: JSON values, held as canonical text.

pub(crate) mod input;
mod members;
pub(crate) mod scanner;
mod writer;

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Error, Result};
use input::Input;
use scanner::{Fault, Scanner, Zero};

/// What was tuned: an operator's name and its problem.
///
/// Member order and the signedness of integers never matter. `1` is not `1.0`, nor `[]` `{}`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(String);

#[derive(Serialize, Deserialize)]
struct Members<N, P> {
    name: N,
    problem: P,
}

impl Key {
    /// The key of `problem` under the operator `name`. Fails on a NaN, an infinity, a map whose keys
    /// are not strings or numbers, and nesting more than 100 levels deep.
    pub fn new(name: &str, problem: &(impl Serialize + ?Sized)) -> Result<Self> {
        spell(&Members { name, problem }, Zero::Unsigned).map(Self)
    }

    /// The key of a problem that is JSON text already.
    pub fn with_json(name: &str, problem: &str) -> Result<Self> {
        let mut text = Vec::with_capacity(name.len() + problem.len() + 32);
        text.extend_from_slice(br#"{"name":"#);
        serde_json::to_writer(&mut text, name).expect("memory takes any string");
        text.extend_from_slice(br#","problem":"#);
        Scanner::new(Input::new(problem.as_bytes(), None)).whole(&mut text, Zero::Unsigned, 1).map_err(not_json)?;
        text.push(b'}');
        Ok(Self(owned(text)))
    }

    /// Reads a stored key in any spelling. Members other than `name` and `problem` are dropped.
    pub fn parse(json: &[u8]) -> Result<Self> {
        match canonical(json, Zero::Unsigned)? {
            (text, true) => Ok(Self(text)),
            (text, false) => match serde_json::from_str::<Members<String, &RawValue>>(&text) {
                Ok(members) if text.starts_with('{') => Self::new(&members.name, members.problem),
                _ => Err(Error::Value("a key needs a string `name` and a `problem`".into())),
            },
        }
    }

    pub(crate) fn from_canonical(text: &[u8]) -> Self {
        Self(owned(text.to_vec()))
    }

    /// The canonical text: `{"name":…,"problem":…}`.
    pub fn as_json(&self) -> &str {
        &self.0
    }

    /// The operator's name.
    pub fn name(&self) -> String {
        serde_json::from_str(self.split().0).expect("a key's name is a string")
    }

    /// The problem's canonical text.
    pub fn problem_json(&self) -> &str {
        self.split().1
    }

    fn split(&self) -> (&str, &str) {
        // Inside the name, a quote after a comma could only be its last, which `problem` does not follow.
        let members = &self.0[r#"{"name":"#.len()..self.0.len() - 1];
        members.split_once(r#","problem":"#).expect("a key has a problem")
    }
}

/// What tuning chose: any JSON value but null.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Solution(String);

impl Solution {
    /// The solution that `value` serializes to. Fails as [`Key::new`] does, and on null.
    pub fn new(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        Self::unless_null(spell(value, Zero::Signed)?)
    }

    /// Reads JSON text in any spelling. Null is [`Error::NullSolution`].
    pub fn parse(json: &[u8]) -> Result<Self> {
        Self::unless_null(canonical(json, Zero::Signed)?.0)
    }

    fn unless_null(text: String) -> Result<Self> {
        if text == "null" { Err(Error::NullSolution) } else { Ok(Self(text)) }
    }

    pub(crate) fn from_canonical(text: &[u8]) -> Self {
        Self(owned(text.to_vec()))
    }

    /// The canonical text.
    pub fn as_json(&self) -> &str {
        &self.0
    }

    /// The solution as a `T`.
    pub fn to<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.0).map_err(|error| Error::Value(format!("unexpected solution {self}: {error}")))
    }
}

impl fmt::Display for Solution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for Solution {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value: Value = self.to().map_err(serde::ser::Error::custom)?;
        if Self::new(&value).is_ok_and(|same| same == *self) {
            return value.serialize(serializer);
        }
        // A `Value` rounds an integer past 64 bits. Only JSON has a form for the text itself.
        serde_json::from_str::<&RawValue>(&self.0).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

/// The canonical text of one whole value, and whether that is exactly a key.
fn canonical(json: &[u8], zero: Zero) -> Result<(String, bool)> {
    let mut scanner = Scanner::new(Input::new(json, None));
    let mut text = Vec::with_capacity(json.len());
    scanner.whole(&mut text, zero, 0).map_err(not_json)?;
    let is_key = text[0] == b'{' && scanner.closed_a_key;
    Ok((owned(text), is_key))
}

fn not_json(fault: Fault) -> Error {
    Error::Value(format!("not JSON: {} at byte {}", fault.what, fault.at + 1))
}

fn owned(canonical: Vec<u8>) -> String {
    String::from_utf8(canonical).expect("canonical text is UTF-8")
}

#[inline]
fn spell(value: &(impl Serialize + ?Sized), zero: Zero) -> Result<String> {
    writer::write(value, zero).map(owned).map_err(|error| Error::Value(error.to_string()))
}
