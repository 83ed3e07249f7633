//! Text that is read a piece at a time. Fresh memory for a whole file costs more than parsing it.

use std::borrow::Cow;
use std::io::{self, Read};

const PIECE: u64 = 1 << 16;

/// A position in text. Offsets count from the start of `window`, and hold until [`Input::forget`].
pub(crate) struct Input<'a> {
    pub window: Cow<'a, [u8]>,
    pub at: usize,
    /// Set if the text ended because it could not be read.
    pub failure: Option<io::Error>,
    rest: Option<&'a mut dyn Read>,
    /// An offset and its line, so that asking for many lines costs one pass.
    counted: (usize, usize),
}

impl<'a> Input<'a> {
    /// The text of `start` and then `rest`, without a byte-order mark.
    pub fn new(start: &'a [u8], rest: Option<&'a mut dyn Read>) -> Self {
        let window = Cow::Borrowed(start.strip_prefix(b"\xef\xbb\xbf").unwrap_or(start));
        Self { window, at: 0, failure: None, rest, counted: (0, 1) }
    }

    /// The next byte.
    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.window.get(self.at).copied().or_else(|| self.read_on())
    }

    /// The next eight bytes, if they are in the window.
    #[inline]
    pub fn word(&self) -> Option<u64> {
        self.window.get(self.at..)?.first_chunk().copied().map(u64::from_le_bytes)
    }

    /// Steps over the next byte if it is `wanted`.
    #[inline]
    pub fn step_if(&mut self, wanted: impl FnOnce(u8) -> bool) -> bool {
        let found = self.byte().is_some_and(wanted);
        self.at += usize::from(found);
        found
    }

    /// The text from `start` up to here.
    #[inline]
    pub fn since(&self, start: usize) -> &[u8] {
        &self.window[start..self.at]
    }

    #[cold]
    fn read_on(&mut self) -> Option<u8> {
        match self.rest.as_mut()?.take(PIECE).read_to_end(self.window.to_mut()) {
            Ok(1..) => {}
            ended => (self.rest, self.failure) = (None, ended.err()),
        }
        self.window.get(self.at).copied()
    }

    /// Lets go of what has been read, if little text has to move for it.
    #[inline]
    pub fn forget(&mut self) {
        if self.rest.is_some() && self.at > 15 * (self.window.len() - self.at) {
            self.counted = (0, self.line(self.at));
            self.window.to_mut().drain(..std::mem::take(&mut self.at));
        }
    }

    /// The line of an offset.
    pub fn line(&mut self, at: usize) -> usize {
        let (from, line) = self.counted;
        let between = memchr::memchr_iter(b'\n', &self.window[at.min(from)..at.max(from)]).count();
        self.counted = (at, if at < from { line - between } else { line + between });
        self.counted.1
    }
}
