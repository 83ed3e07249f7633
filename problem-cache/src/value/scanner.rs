//! Turns JSON in any spelling into its one canonical spelling, without building a tree.
//!
//! Two values are equal for MIGraphX exactly when their canonical texts are the same bytes, so
//! everything else in the crate compares and hashes text. The spelling is MIGraphX's own: no white
//! space, members sorted by name (the last of a repeated name stays), only the escapes that JSON
//! demands, and floats as nlohmann prints them. Stored keys and digests depend on it: it never changes.
//!
//! The one exception is an integer past 64 bits. MIGraphX rounds it to a double, so that its neighbours
//! become the same problem; here it keeps its digits.

use std::io::Write;

use super::input::Input;
use super::members::{self, Member};

/// The deepest nesting of one value. With a file's own levels it stays under serde_json's 128.
pub(crate) const MAX_DEPTH: usize = 100;
pub(super) const TOO_DEEP: &str = "nested more than 100 levels deep";

/// Text that nests deeper still is not worth following to its end.
const MAX_SKIPPED_DEPTH: usize = 1_000_000;

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// What is wrong, and at which byte of the input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault {
    pub at: usize,
    pub what: &'static str,
}

/// What `-0.0` becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Zero {
    /// `0.0`, which it equals: for keys.
    Unsigned,
    /// Itself: for solutions, which are handed back.
    Signed,
}

/// A position in JSON text.
pub(crate) struct Scanner<'a> {
    pub input: Input<'a>,
    zero: Zero,
    /// The members of the objects that are open.
    members: Vec<Member>,
    /// Whether the object that closed last had exactly a string `name` and a `problem`.
    pub closed_a_key: bool,
    /// A value that is unusable, though the text after it can still be read.
    pub flaw: Option<Fault>,
}

impl<'a> Scanner<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self { input, zero: Zero::Signed, members: Vec::new(), closed_a_key: false, flaw: None }
    }

    /// The offset of the next token.
    pub fn position(&mut self) -> usize {
        self.peek();
        self.input.at
    }

    /// The first byte of the next token.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = self.input.byte()?;
            if !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some(byte);
            }
            self.input.at += 1;
            // Half of an indented file is runs of spaces.
            while let Some(word) = self.input.word() {
                let others = word ^ (ONES * u64::from(b' '));
                if others != 0 {
                    self.input.at += others.trailing_zeros() as usize / 8;
                    break;
                }
                self.input.at += 8;
            }
        }
    }

    /// Steps over `byte` if it is next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.input.at += usize::from(found);
        found
    }

    /// Inside an array or object that ends with `close`: whether another item follows.
    #[inline(always)]
    pub fn more(&mut self, close: u8, first: bool) -> Result<bool, Fault> {
        if self.eat(close) {
            Ok(false)
        } else if first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.fault(if close == b']' { "expected `,` or `]`" } else { "expected `,` or `}`" }))
        }
    }

    /// Appends a member's quoted name, and steps over the colon.
    pub fn name(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        if self.peek() != Some(b'"') {
            return Err(self.fault("expected a member's name in double quotes"));
        }
        self.string(out)?;
        if self.eat(b':') { Ok(()) } else { Err(self.fault("expected `:`")) }
    }

    /// Appends the next value.
    pub fn value(&mut self, out: &mut Vec<u8>, zero: Zero) -> Result<(), Fault> {
        self.zero = zero;
        self.nested(out, 0)
    }

    /// Appends the one value that the input holds, as it would stand inside `depth` arrays or objects.
    pub fn whole(&mut self, out: &mut Vec<u8>, zero: Zero, depth: usize) -> Result<(), Fault> {
        self.zero = zero;
        let scanned = self.nested(out, depth).and_then(|()| self.end());
        self.flaw.map_or(scanned, Err)
    }

    /// Checks that the input is used up.
    pub fn end(&mut self) -> Result<(), Fault> {
        match self.peek() {
            None => Ok(()),
            Some(_) => Err(self.fault("text follows the value")),
        }
    }

    #[cold]
    fn fault(&mut self, what: &'static str) -> Fault {
        Fault { at: self.input.at, what: if self.input.byte().is_some() { what } else { "the text ends early" } }
    }

    fn nested(&mut self, out: &mut Vec<u8>, depth: usize) -> Result<(), Fault> {
        match self.peek() {
            Some(b'"') => self.string(out),
            Some(b'-' | b'0'..=b'9') => self.number(out),
            Some(b'[' | b'{') if depth > MAX_DEPTH => self.too_deep(out),
            Some(b'[') => self.array(out, depth),
            Some(b'{') => self.object(out, depth),
            first => {
                let word = ["null", "true", "false"].into_iter().find(|word| word.bytes().next() == first);
                let word = word.filter(|word| word.bytes().all(|letter| self.input.step_if(|byte| byte == letter)));
                out.extend_from_slice(word.ok_or_else(|| self.fault("expected a JSON value"))?.as_bytes());
                Ok(())
            }
        }
    }

    /// Passes over a value by counting its brackets, so that the records after it are still read.
    #[cold]
    fn too_deep(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        let fault = Fault { at: self.input.at, what: TOO_DEEP };
        let mut open = 0usize;
        loop {
            match self.peek().ok_or(fault)? {
                b'"' => {
                    self.string(&mut Vec::new())?;
                    continue;
                }
                b'[' | b'{' if open == MAX_SKIPPED_DEPTH => return Err(fault),
                b'[' | b'{' => open += 1,
                b']' | b'}' => open -= 1,
                _ => {}
            }
            self.input.at += 1;
            if open == 0 {
                self.flaw = Some(fault);
                out.push(b'0');
                return Ok(());
            }
        }
    }

    fn array(&mut self, out: &mut Vec<u8>, depth: usize) -> Result<(), Fault> {
        self.input.at += 1;
        out.push(b'[');
        let mut first = true;
        while self.more(b']', first)? {
            if !std::mem::take(&mut first) {
                out.push(b',');
            }
            self.nested(out, depth + 1)?;
        }
        out.push(b']');
        Ok(())
    }

    fn object(&mut self, out: &mut Vec<u8>, depth: usize) -> Result<(), Fault> {
        self.input.at += 1;
        out.push(b'{');
        let base = self.members.len();
        while self.more(b'}', self.members.len() == base)? {
            if self.members.len() > base {
                out.push(b',');
            }
            let start = out.len();
            self.name(out)?;
            let name_end = out.len() - 1;
            out.push(b':');
            self.nested(out, depth + 1)?;
            self.members.push(Member { text: start..out.len(), name_end });
        }
        members::sort(&mut self.members, base, out);
        self.closed_a_key = matches!(&self.members[base..], [name, problem]
            if out[name.text.start..].starts_with(b"\"name\":\"") && problem.name(out) == b"problem");
        self.members.truncate(base);
        out.push(b'}');
        Ok(())
    }

    fn string(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        let start = self.input.at;
        let (mut canonical, mut ascii) = (true, true);
        self.input.at += 1;
        loop {
            while let Some(word) = self.input.word() {
                // The lowest byte with its top bit set is a quote, a backslash, a control or not ASCII.
                let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
                let special = (equal(b'"') | equal(b'\\') | word.wrapping_sub(ONES * 0x20) | word) & (ONES * 0x80);
                if special != 0 {
                    self.input.at += special.trailing_zeros() as usize / 8;
                    break;
                }
                self.input.at += 8;
            }
            let Some(byte) = self.input.byte() else {
                return Err(Fault { at: start, what: "a string is never closed" });
            };
            self.input.at += 1;
            match byte {
                b'"' => break,
                b'\\' => {
                    canonical &= matches!(self.input.byte(), Some(b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't'));
                    self.input.step_if(|_| true);
                }
                0..0x20 => canonical = false,
                _ => ascii &= byte.is_ascii(),
            }
        }
        let text = self.input.since(start);
        if canonical && (ascii || str::from_utf8(text).is_ok()) {
            out.extend_from_slice(text);
        } else {
            let decoded: String = serde_json::from_slice(text).unwrap_or_else(|_| {
                let what = "a string has a bad escape, a raw control character or bytes that are not UTF-8";
                self.flaw = Some(Fault { at: start, what });
                String::new()
            });
            serde_json::to_writer(out, &decoded).expect("memory takes any string");
        }
        Ok(())
    }

    fn number(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        let start = self.input.at;
        self.input.step_if(|byte| byte == b'-');
        let leading_zero = self.input.byte() == Some(b'0');
        let digits = self.digits()?;
        if leading_zero && digits > 1 {
            return Err(Fault { at: start, what: "a number starts with a needless 0" });
        }
        let integer_end = self.input.at;
        if self.input.step_if(|byte| byte == b'.') {
            self.digits()?;
        }
        if self.input.step_if(|byte| matches!(byte, b'e' | b'E')) {
            self.input.step_if(|byte| matches!(byte, b'+' | b'-'));
            self.digits()?;
        }
        let text = self.input.since(start);
        let as_str = || str::from_utf8(text).expect("a number is ASCII");
        let integer = self.input.at == integer_end;
        if integer && leading_zero {
            out.push(b'0');
        } else if integer && (digits <= f64::MAX_10_EXP as usize || as_str().parse().is_ok_and(f64::is_finite)) {
            out.extend_from_slice(text);
        } else {
            match as_str().parse::<f64>() {
                Ok(float) if float.is_finite() => write_float(out, float, self.zero),
                _ => {
                    self.flaw = Some(Fault { at: start, what: "a number is too large for a double" });
                    out.push(b'0');
                }
            }
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<usize, Fault> {
        let start = self.input.at;
        while self.input.step_if(|byte| byte.is_ascii_digit()) {}
        let count = self.input.at - start;
        if count == 0 { Err(self.fault("expected a digit")) } else { Ok(count) }
    }
}

/// The shortest digits that read back: `1.0` and `0.0001` in the middle range, else `1e-05` and `1e+15`.
pub(super) fn write_float(out: &mut Vec<u8>, float: f64, zero: Zero) {
    let float = if float == 0.0 && zero == Zero::Unsigned { 0.0 } else { float };
    let written = if float == 0.0 || (1e-4..1e15).contains(&float.abs()) {
        write!(out, "{float:?}")
    } else {
        let text = format!("{float:e}");
        let (digits, exponent) = text.split_once('e').expect("`{:e}` prints an exponent");
        let (sign, exponent) = exponent.strip_prefix('-').map_or(('+', exponent), |rest| ('-', rest));
        write!(out, "{digits}e{sign}{exponent:0>2}")
    };
    written.expect("memory takes any number");
}
