//! Takes the tokens of IR off a line, one after the other.

use std::str::FromStr;

/// Types and constants are read by recursion, so their nesting is limited.
const DEEPEST_NESTING: u32 = 200;

/// IR that is not understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub(super) String);

/// What is left of a line. It never starts with white space.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    rest: &'a str,
    depth: u32,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim_ascii(), depth: 0 }
    }

    /// A scanner for `text` that is nested as deeply as this one.
    pub fn over(&self, text: &'a str) -> Self {
        Self { depth: self.depth, ..Self::new(text) }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_ascii_start();
        taken
    }

    /// Takes the punctuation `token` if it comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token).then(|| self.take(token.len())).is_some()
    }

    /// Takes `word` if it is the next whole word.
    pub fn eat_word(&mut self, word: &str) -> bool {
        ({ *self }.word() == word).then(|| self.word()).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Unreadable> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Unreadable {
        Unreadable(format!("expected {what}, but found `{}`", self.rest.chars().take(40).collect::<String>()))
    }

    /// Takes a keyword, a number, or a name without quotes. It may be empty.
    pub fn word(&mut self) -> &'a str {
        self.take(self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-+.$".contains(byte)).count())
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T, Unreadable> {
        let start = *self;
        self.word().parse().map_err(|_| start.expected("a number"))
    }

    /// Takes a string in quotes, and returns what stands between them, escapes included.
    pub fn string(&mut self) -> Result<&'a str, Unreadable> {
        let length = self.rest.strip_prefix('"').and_then(|inside| inside.find('"'));
        let length = length.ok_or_else(|| self.expected("a string"))?;
        Ok(&self.take(length + 2)[1..=length])
    }

    /// Takes a name after its sigil, and returns it without quotes.
    pub fn name(&mut self) -> Result<&'a str, Unreadable> {
        if self.peek() == Some(b'"') { self.string() } else { Ok(self.word()) }
    }

    /// Takes a group in parentheses if one comes next, and returns what stands between them.
    pub fn group(&mut self) -> Option<&'a str> {
        let (mut depth, mut is_quoted) = (0u32, false);
        let closes = |byte| {
            is_quoted ^= byte == b'"';
            depth = depth + u32::from(byte == b'(' && !is_quoted) - u32::from(byte == b')' && !is_quoted);
            depth == 0
        };
        let end = self.rest.starts_with('(').then(|| self.rest.bytes().position(closes))??;
        Some(&self.take(end + 1)[1..end])
    }

    /// Takes `addrspace(N)` if it comes next. Without it, the address space is 0.
    pub fn address_space(&mut self) -> Result<u32, Unreadable> {
        if self.eat_word("addrspace") { Self::new(self.group().unwrap_or_default()).number() } else { Ok(0) }
    }

    /// Runs `read` one level deeper.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Unreadable>) -> Result<T, Unreadable> {
        if self.depth == DEEPEST_NESTING {
            return Err(Unreadable(format!("types or constants are nested more than {DEEPEST_NESTING} deep")));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}
