//! A function behind the wait pass's trait.

use gpu_flow::Inst;
use gpu_targets::waits::{Operation, Wait};
use gpu_waitcnt::{Listing, Marks, Operand, Properties, WaitFunction};

use super::addresses::are_apart;
use super::alias::{Aliases, share_a_pointer};
use super::facts::Facts;
use super::immediates::{immediates, marks};
use crate::code::Code;

/// A function as a [`WaitFunction`]. [`Facts::view`] makes one.
#[derive(Debug)]
pub struct View<'c, C> {
    facts: &'c Facts,
    code: &'c C,
    aliases: Aliases,
}

impl Facts {
    /// `code`, which must be the function that was read, as a [`WaitFunction`].
    #[inline]
    pub fn view<'c, C: Code>(&'c self, code: &'c C) -> View<'c, C> {
        View { facts: self, code, aliases: Aliases::default() }
    }
}

crate::code::has_the_blocks_of_its_code!(View);

impl<C: Code> WaitFunction for View<'_, C> {
    #[inline]
    fn operation(&self, inst: Inst) -> Operation {
        self.facts.operation(inst)
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.facts.operands(inst)
    }

    fn listing(&self) -> Option<Listing<'_>> {
        let tables = &self.facts.tables;
        Listing::new(&tables.operations, &tables.operands.starts, &tables.operands.touched)
    }

    fn properties(&self) -> Properties {
        self.facts.properties
    }

    fn vgprs_needed(&self) -> u16 {
        self.facts.tables.operands.vgprs
    }

    fn wait(&self, inst: Inst) -> Wait {
        self.facts.wait(self.code, inst).unwrap_or_default()
    }

    fn marks(&self, inst: Inst) -> Marks {
        marks(self.code.operands(inst), self.operation(inst) == Operation::WaitForMarks).unwrap_or(Marks::ALL)
    }

    #[inline]
    fn is_interlocked(&self, inst: Inst) -> bool {
        self.code.is_interlocked(inst)
    }

    fn barrier(&self, inst: Inst) -> Option<i32> {
        // `s_barrier_wait` has a 16-bit immediate, which may be written without its sign.
        immediates(self.code.operands(inst)).next().map(|barrier| i32::from(barrier as i16))
    }

    fn may_alias_copy(&self, copy: Inst, access: Inst) -> bool {
        self.aliases.may_alias_copy(self.code, copy, access) && !are_apart(self.code, self.facts, copy, access)
    }

    fn overwrites_scalar_load(&self, load: Inst, store: Inst) -> bool {
        share_a_pointer(self.code, load, store)
    }
}
