//! What the descriptor of a message says.

use super::scratch::ScratchBlock;
use super::words::is_fence;

/// A `send` whose descriptor is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Message<'t> {
    /// The unit that it goes to, such as `ugm`.
    pub unit: &'t str,
    /// Its descriptor.
    pub descriptor: u32,
}

impl Message<'_> {
    /// If it spills or fills, the byte of scratch memory at which it ends.
    pub fn scratch_end(self) -> Option<u32> {
        Some(ScratchBlock::of(self.unit, self.descriptor)?.end())
    }

    /// The same, but of a message to the sampler only the numbers of its surface and its sampler are kept.
    #[must_use]
    pub fn without_layout(self) -> Self {
        Self { descriptor: if self.unit == "smpl" { self.descriptor & 0xfff } else { self.descriptor }, ..self }
    }

    /// Whether it is a memory fence.
    pub fn is_fence(self) -> bool {
        is_fence(self.unit, self.descriptor)
    }
}
