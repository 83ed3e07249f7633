//! The page's links, and their targets.

use maud::{Markup, html};

use crate::report::Position;

/// The names of one function's rows and loops within the page.
#[derive(Clone, Copy)]
pub(super) struct Anchors(pub usize);

impl Anchors {
    pub fn section(self) -> String {
        format!("f{}", self.0)
    }

    pub fn id(self, row: usize) -> String {
        format!("f{}-{row}", self.0)
    }

    pub fn loop_id(self, index: usize) -> String {
        format!("f{}-loop{index}", self.0)
    }

    pub fn link(self, row: usize) -> String {
        format!("#{}", self.id(row))
    }

    /// The number of a row as a link, which says so if the row is a guess.
    pub fn number(self, Position { row, is_exact }: Position) -> Markup {
        const GUESS: &str = "A guess: the instruction was removed or replaced, and its neighbours are around here.";
        html! {
            @if is_exact { a href=(self.link(row)) { (row) } }
            @else { a.guess href=(self.link(row)) title=(GUESS) { "near " (row) } }
        }
    }
}
