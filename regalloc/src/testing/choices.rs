//! The decisions that make a random program, drawn from bytes so that a fuzzer can steer them.

/// Once the bytes run out every choice is the first, and the simplest.
pub(super) struct Choices<'b>(pub std::slice::Iter<'b, u8>);

impl Choices<'_> {
    /// A number below `count`, or 0 if there is none.
    pub fn below(&mut self, count: usize) -> usize {
        let mut byte = || usize::from(self.0.next().copied().unwrap_or(0));
        match count {
            0 | 1 => 0,
            2..=256 => byte() % count,
            _ => (byte() << 8 | byte()) % count,
        }
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}
