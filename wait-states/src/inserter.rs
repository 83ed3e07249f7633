//! The passes, for one target.

use gpu_isa::{Isa, op};
use gpu_targets::Target;

use crate::edit::Edit;
use crate::function::{Error, Instructions};
use crate::insert::Padder;
use crate::program::Reader;
use crate::{banks, clauses, delays};

/// Inserts wait states, and the marks that go with them. It keeps its buffers from one function to the next.
///
/// The passes follow wait insertion and every other change to the code. Run those that you want in this order, and
/// make the edits of each before the next: [`banks`](Self::banks), [`wait_states`](Self::wait_states),
/// [`clauses`](Self::clauses), [`delays`](Self::delays). A pass returns nothing on a target that has no use for it.
#[derive(Clone, Debug)]
pub struct Inserter {
    reader: Reader,
    padder: Padder,
}

impl Inserter {
    /// The passes for `target`, which must be one of AMD's.
    pub fn new(target: &Target) -> Result<Self, Error> {
        Ok(Self { reader: Reader::new(target)?, padder: Padder::default() })
    }

    /// The target's instructions.
    pub fn isa(&self) -> Isa {
        self.reader.rules.isa
    }

    /// The `s_set_vgpr_msb` that let the instructions of `function` reach their VGPRs.
    pub fn banks(&mut self, function: &impl Instructions) -> Result<Vec<Edit>, Error> {
        if self.isa().describe(op::S_SET_VGPR_MSB).is_none() {
            return Ok(Vec::new());
        }
        self.reader.program.graph.compute(function)?;
        banks::switches(function, self.isa())
    }

    /// The padding that `function` lacks. Padding that is already there counts, and stays.
    pub fn wait_states(&mut self, function: &impl Instructions) -> Result<Vec<Edit>, Error> {
        self.reader.read(function)?;
        Ok(self.padder.run(&self.reader))
    }

    /// The `s_clause` that keep the memory instructions of `function` together. They only affect speed.
    pub fn clauses(&mut self, function: &impl Instructions) -> Result<Vec<Edit>, Error> {
        if self.reader.rules.longest_clause == 0 {
            return Ok(Vec::new());
        }
        self.reader.read(function)?;
        Ok(clauses::place(function, &self.reader))
    }

    /// The `s_delay_alu` that tell the hardware of the stalls in `function`. They only affect speed.
    pub fn delays(&mut self, function: &impl Instructions) -> Result<Vec<Edit>, Error> {
        if self.isa().describe(op::S_DELAY_ALU).is_none() {
            return Ok(Vec::new());
        }
        self.reader.read(function)?;
        Ok(delays::place(function, &self.reader))
    }
}
