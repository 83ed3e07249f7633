//! Has a value computed in the place where its last reader wants it: in a tuple, or in the result that it is tied to.
//!
//! That is safe if the value is defined in the same block and is read nowhere after that reader, since its registers
//! then hold nothing else that is needed. Each block is walked backwards, so the reader's own place is already final.

use gpu_amdgpu::allocation::Unsupported;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst, Loops};
use gpu_formats::mir;
use gpu_isa::{Description, Isa, Kind, Operand, op};

use super::opcodes::describe;
use super::ties::{ties, untied_form};
use super::tuples::members;
use super::values::{Slice, Values, virtual_register};

/// Sets the home of each root. Returns, rising, the instructions whose tied source is still needed after them and that
/// have a form without the tie.
pub(super) fn place(
    mir: &mir::Function<'_>,
    isa: Isa,
    loops: &Loops,
    values: &mut Values,
) -> Result<Vec<Inst>, Unsupported> {
    let mut walk = Walk { read_later: vec![0; values.len()], values, loops, block: Block::ENTRY };
    let mut untied = Vec::new();
    for block in mir.blocks().rev() {
        walk.block = block;
        for inst in mir.block_insts(block).iter().rev() {
            let (description, operands) = (describe(mir, isa, inst)?, mir.operands(inst));
            let result = operands.first().filter(|first| first.is_def()).and_then(virtual_register);
            if description.kind() == Kind::Debug || result.is_some_and(|result| walk.values.is_gone(result)) {
                continue;
            }
            match description.opcode() {
                op::PHI => continue,
                op::REG_SEQUENCE | op::INSERT_SUBREG => walk.place_members(mir, inst)?,
                _ if !walk.place_tied_sources(description, operands, || untied_form(isa, description).is_some()) => {
                    untied.push(inst);
                }
                _ => {}
            }
            for slice in operands.iter().filter(|it| !it.is_def()).filter_map(|it| walk.values.source_of(it)) {
                if walk.values[slice.value].block == block {
                    walk.read_later[slice.value.index()] |= slice.mask();
                }
            }
        }
    }
    untied.reverse();
    Ok(untied)
}

struct Walk<'a> {
    values: &'a mut Values,
    loops: &'a Loops,
    block: Block,
    /// For each root, the halves that its own block reads after the current instruction.
    read_later: Vec<u64>,
}

impl Walk<'_> {
    fn place_members(&mut self, mir: &mir::Function<'_>, inst: Inst) -> Result<(), Unsupported> {
        let members = members(mir, inst, self.values)?;
        // What `INSERT_SUBREG` inserts overwrites a part of its first member, and so cannot be there early.
        let replaces = |first: Slice| members[1..].iter().any(|later| later.to.mask() & first.mask() != 0);
        if let Some(first) = members.first().filter(|first| replaces(first.to)) {
            self.place(first.from, first.to);
        } else {
            members.iter().for_each(|member| self.place(member.from, member.to));
        }
        Ok(())
    }

    /// Returns whether the instruction keeps its ties.
    fn place_tied_sources(
        &mut self,
        description: Description,
        operands: &[Operand],
        can_untie: impl Fn() -> bool,
    ) -> bool {
        for (source, result) in ties(description, operands) {
            let [Some(from), Some(to)] = [source, result].map(|index| self.values.source_of(&operands[index])) else {
                continue;
            };
            let reads = operands.iter().filter(|it| !it.is_def()).filter_map(|it| self.values.source_of(it));
            let is_read_twice = reads.filter(|it| it.value == from.value && it.mask() & from.mask() != 0).count() > 1;
            let must_be_kept =
                !self.ends_here(from) || (is_read_twice && description.operand_sets().early_clobbers != 0);
            if !must_be_kept {
                self.place(from, to);
            } else if can_untie() {
                return false;
            }
        }
        true
    }

    /// Whether the current instruction is known to be the last that reads `slice`.
    fn ends_here(&self, slice: Slice) -> bool {
        let root = &self.values[slice.value];
        if root.block == self.block {
            return (root.escaping | self.read_later[slice.value.index()]) & slice.mask() == 0;
        }
        // A value from outside a loop is read again in the next iteration.
        let is_made_afresh = self.loops.innermost(self.block).is_none_or(|it| self.loops.contains(it, root.block));
        is_made_afresh && root.read_again & slice.mask() == 0
    }

    fn place(&mut self, from: Slice, to: Slice) {
        let (root, home) = (self.values[from.value], self.values.home_of(to));
        let is_free = root.home == from && !root.is_parameter && root.constant_register.is_none();
        if is_free && root.block == self.block && self.ends_here(from) && self.values.admit(home, from.value) {
            self.values[from.value].home = home;
        }
    }
}
