//! Wait instructions and their immediates.

use super::{Counter, Wait};

/// Where one counter's value sits in an immediate. All ones means "do not wait".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitField {
    /// The counter.
    pub counter: Counter,
    /// The immediate's bits that hold the value, whose lowest bit goes in the lowest of them.
    pub bits: u16,
}

impl WaitField {
    /// The value that waits for nothing.
    #[inline]
    pub const fn all_ones(self) -> u8 {
        ((1u32 << self.bits.count_ones()) - 1) as u8
    }

    /// This field's value in `immediate`.
    #[inline]
    pub fn extract(self, immediate: u16) -> u8 {
        self.runs().fold(0, |value, (run, shift)| value | ((immediate & run) >> shift) as u8)
    }

    /// `immediate` with `value` in this field.
    #[inline]
    pub fn insert(self, immediate: u16, value: u8) -> u16 {
        self.runs().fold(immediate & !self.bits, |all, (run, shift)| all | u16::from(value) << shift & run)
    }

    /// Each run of adjacent bits, and how far left of its place in the value it lies.
    #[inline]
    fn runs(self) -> impl Iterator<Item = (u16, u32)> {
        let (mut rest, mut taken) = (self.bits, 0);
        core::iter::from_fn(move || {
            let lowest = (rest != 0).then(|| rest.trailing_zeros())?;
            let run = rest & !rest.wrapping_add(1 << lowest);
            let shift = lowest - taken;
            rest &= !run;
            taken += run.count_ones();
            Some((run, shift))
        })
    }
}

/// An instruction that waits on counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitOpcode {
    /// Its name in assembly.
    pub mnemonic: &'static str,
    /// Its name in MIR. The soft form, if there is one, adds `_soft`.
    pub mir_name: &'static str,
    /// Bits 31:16 of the machine word; the immediate is bits 15:0.
    pub encoding: u16,
    /// The immediate's fields. With none, and no `other_bits`, it waits for 0 on every counter, whatever its immediate.
    pub fields: &'static [WaitField],
    /// The immediate's bits outside `fields`, when it waits for nothing else.
    pub other_bits: u16,
    /// What assembly puts before a counter's name, as in `depctr_va_vdst(0)`. None if it takes a number.
    pub field_prefix: Option<&'static str>,
}

impl WaitOpcode {
    /// A wait whose operand is a plain number that holds only `fields`.
    pub const fn numeric(
        mnemonic: &'static str,
        mir_name: &'static str,
        encoding: u16,
        fields: &'static [WaitField],
    ) -> Self {
        Self { mnemonic, mir_name, encoding, fields, other_bits: 0, field_prefix: None }
    }

    /// Whether it has the SOPK format, and so a register before its immediate, as in `s_waitcnt_vscnt null, 0`.
    /// The hardware adds the two, so the count is known only if the register is `null`.
    #[inline]
    pub const fn takes_register(&self) -> bool {
        matches!(self.encoding, 0xB000..0xBE80)
    }

    /// The immediate that waits for as much of `wait` as this opcode can.
    #[inline]
    pub fn immediate(&self, wait: Wait) -> u16 {
        self.fields.iter().fold(self.other_bits, |immediate, field| match wait.get(field.counter) {
            None => immediate | field.bits,
            Some(0) => immediate,
            Some(count) => field.insert(immediate, count.min(field.all_ones())),
        })
    }
}
