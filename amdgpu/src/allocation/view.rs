//! AMD code through the allocator's trait.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::VirtReg;
use gpu_regalloc::RegSet;
use gpu_regalloc::function::{Function, InstInfo, MarkRole, Marking, Operand, Preference, Unit, Value, ValueInfo};
use gpu_targets::FileId;

use super::facts::Facts;
use super::operands::Shown;
use super::{dual_issue, padding};
use crate::code::Code;

/// A function as the allocator reads it. Its instructions keep their numbers.
pub struct View<'a, C> {
    code: &'a C,
    facts: &'a Facts<'a>,
}

impl Facts<'_> {
    /// Shows `code`, which these facts were read from, to the allocator.
    pub fn view<'a, C: Code>(&'a self, code: &'a C) -> View<'a, C> {
        View { code, facts: self }
    }
}

impl<'a, C: Code> View<'a, C> {
    /// The facts that it shows.
    pub fn facts(&self) -> &'a Facts<'a> {
        self.facts
    }

    /// For each listed operand of `inst` that the allocator sees, its index among [`Code::operands`].
    pub fn operand_indices(&self, inst: Inst) -> impl Iterator<Item = usize> {
        let listed = self.code.operands(inst).len();
        self.facts.operands(inst).iter().map(|shown| shown.index.into()).filter(move |&index| index < listed)
    }
}

crate::code::has_the_blocks_of_its_code!(View);

impl<C: Code> Function for View<'_, C> {
    fn num_values(&self) -> usize {
        self.code.num_virtual_registers()
    }

    #[inline(always)]
    fn value(&self, value: Value) -> ValueInfo {
        let register = VirtReg::from_u32(value.as_u32());
        // `Facts::read` has refused every function in which an operand has no class.
        let info = self.code.virtual_register(register).unwrap_or(ValueInfo::new(FileId::VGPR, 1, 1));
        ValueInfo { freedom: self.facts.restriction(register).unwrap_or(info.freedom), ..info }
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.facts.operands(inst).iter().map(Shown::operand)
    }

    #[inline]
    fn info(&self, inst: Inst) -> InstInfo {
        self.facts.inst(inst).info
    }

    #[inline]
    fn clobbers(&self, inst: Inst) -> Option<&RegSet> {
        self.facts.clobbers(inst)
    }

    #[inline]
    fn writes_inactive_lanes(&self, inst: Inst) -> bool {
        self.facts.inst(inst).writes_inactive_lanes
    }

    fn allows_whole_wave_edits(&self) -> bool {
        true
    }

    #[inline]
    fn block_params(&self, block: Block) -> &[Value] {
        self.code.block_params(block)
    }

    #[inline]
    fn branch_args(&self, block: Block, successor: usize) -> &[Option<Unit>] {
        self.code.branch_args(block, successor)
    }

    fn coalesces_copies(&self) -> bool {
        self.code.coalesces_copies()
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        self.facts.parks[block.index()]
    }

    fn preferences(&self, preferences: &mut Vec<Preference>) {
        dual_issue::preferences(self.code, self.facts, preferences);
        padding::preferences(self.facts, preferences);
        // Code that LLVM has coalesced has also been given `KILL`s for this.
        if self.code.coalesces_copies() {
            padding::replay_preferences(self.facts, preferences);
        }
    }

    fn marking(&self) -> Option<Marking> {
        padding::marking(self.facts)
    }

    #[inline]
    fn mark_role(&self, inst: Inst) -> MarkRole {
        padding::mark_role(self.facts, inst)
    }
}
