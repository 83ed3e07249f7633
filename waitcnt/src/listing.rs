//! A function's operations and operands in flat arrays.

use gpu_flow::{EntityRef, Inst};
use gpu_targets::waits::Operation;

use crate::Operand;

/// Every answer of [`operation`](crate::WaitFunction::operation) and of [`operands`](crate::WaitFunction::operands)
/// for one function. The inserter works on this form, since it can then pass over a run of ALU instructions with one
/// loop over their operands.
#[derive(Clone, Copy, Debug)]
pub struct Listing<'a> {
    pub(crate) operations: &'a [Operation],
    pub(crate) starts: &'a [u32],
    pub(crate) operands: &'a [Operand],
}

impl<'a> Listing<'a> {
    /// The listing in which instruction `i` does `operations[i]` to `operands[starts[i]..starts[i + 1]]`. None if one
    /// of those ranges does not exist.
    ///
    /// ```
    /// use gpu_targets::waits::Operation::{End, Valu};
    /// use gpu_waitcnt::{Listing, Operand, Registers};
    ///
    /// let operands = [Operand::write(Registers::VCC)];
    /// assert!(Listing::new(&[Valu, End], &[0, 1, 1], &operands).is_some());
    /// for bad in [&[0, 1][..], &[0, 1, 0], &[0, 1, 2]] {
    ///     assert!(Listing::new(&[Valu, End], bad, &operands).is_none());
    /// }
    /// ```
    pub fn new(operations: &'a [Operation], starts: &'a [u32], operands: &'a [Operand]) -> Option<Self> {
        let (&end, earlier) = starts.split_last()?;
        // A fold is turned into vector code, and a search that stops early is not.
        let is_sorted =
            earlier.iter().zip(&starts[1..]).fold(true, |is_sorted, (start, end)| is_sorted & (start <= end));
        (is_sorted && earlier.len() == operations.len() && end as usize <= operands.len()).then_some(Self {
            operations,
            starts,
            operands,
        })
    }

    #[inline]
    pub(crate) fn operands(&self, inst: Inst) -> &'a [Operand] {
        &self.operands[self.starts[inst.index()] as usize..self.starts[inst.index() + 1] as usize]
    }
}
