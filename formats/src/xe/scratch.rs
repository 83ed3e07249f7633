//! The messages that spill and fill.

/// A message that spills registers to scratch memory or fills them from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScratchBlock {
    pub writes: bool,
    /// In registers.
    pub slot: u32,
    /// 1, 2, 4 or 8.
    pub registers: u32,
}

impl ScratchBlock {
    const IS_SCRATCH: u32 = 1 << 18;

    /// The message with `descriptor` to the unit `unit`, if it is one of these.
    pub fn of(unit: &str, descriptor: u32) -> Option<Self> {
        (descriptor & Self::IS_SCRATCH != 0 && unit == "dc0").then(|| Self {
            writes: descriptor >> 17 & 1 == 1,
            slot: descriptor & 0xfff,
            registers: 1 << (descriptor >> 12 & 3),
        })
    }

    /// The byte of scratch memory at which it ends.
    pub fn end(self) -> u32 {
        (self.slot + self.registers) * gpu_scoreboard::REGISTER_BYTES
    }

    /// The message with a header of one register. A write honours the mask dword by dword.
    pub fn descriptor(self) -> u32 {
        let direction = if self.writes { 3 << 16 } else { self.registers << 20 };
        1 << 25 | 1 << 19 | Self::IS_SCRATCH | direction | self.registers.ilog2() << 12 | self.slot
    }

    /// The payload's length, and the number of the `dc0` unit.
    pub fn extended_descriptor(self) -> u32 {
        self.registers << 6 | 0xa
    }
}
