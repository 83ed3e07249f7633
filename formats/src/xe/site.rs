//! Where an instruction stands.

/// An instruction's place and text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site<'t> {
    /// Its line, counted from 1.
    pub line: u32,
    /// Its address, if the text is a listing with addresses.
    pub address: Option<u32>,
    /// Its text, without its comment.
    pub text: &'t str,
}
