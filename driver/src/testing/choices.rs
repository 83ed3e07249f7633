//! The source of a random kernel's decisions.

use arbitrary::Unstructured;

/// Decisions drawn from a fuzzer's bytes. Once those run out, each is the first and simplest option.
pub(super) struct Choices<'b>(pub Unstructured<'b>);

impl Choices<'_> {
    pub fn below(&mut self, count: usize) -> usize {
        self.0.choose_index(count).unwrap_or(0)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }
}
