//! A machine function behind the wait pass's trait.

use gpu_flow::{Block, ControlFlow, Inst, InstRange};
use gpu_targets::waits::{Operation, Stages, Wait};
use gpu_waitcnt::{Marks, Operand, Properties, WaitFunction};

use super::Facts;
use super::addresses::{are_apart, is_descriptor};
use super::alias::{self, Aliases};
use super::facts::{immediates, marks};
use super::operands::Operands;
use crate::mir::{self, Function};

/// A machine function as a [`WaitFunction`]. [`Facts::view`] makes one.
#[derive(Debug)]
pub struct View<'f, 'a> {
    facts: &'f Facts,
    function: &'f Function<'a>,
    aliases: Aliases,
}

impl<'f, 'a> View<'f, 'a> {
    pub(super) fn new(facts: &'f Facts, function: &'f Function<'a>) -> Self {
        Self { facts, function, aliases: Aliases::default() }
    }

    #[cold]
    fn refine(&self, inst: Inst, operation: Operation) -> Operation {
        let operands = self.function.operands(inst);
        let first = immediates(operands).next();
        match operation {
            Operation::LdsCopy if self.is_asynchronous(inst) => Operation::AsyncLdsCopy,
            Operation::ColorExport => first.map_or(Operation::Unknown, |target| Operation::export(target as u32)),
            Operation::Message => first.map_or(Operation::Unknown, |message| Operation::message(message as u16)),
            Operation::SleepForever => first.map_or(operation, |time| Operation::sleep(time as u16)),
            _ if self.facts.without_lds || !alias::may_reach_lds(self.function.memory_operands(inst)) => {
                operation.outside_lds()
            }
            _ => operation,
        }
    }

    /// Newer LLVM gives a copy one more immediate than LLVM 22 does, which is 1 if it is asynchronous.
    fn is_asynchronous(&self, inst: Inst) -> bool {
        let operands = explicit(self.function.operands(inst));
        let has_flag = match operands.iter().position(is_descriptor) {
            // Scalar offset, offset, cache policy and swizzle.
            Some(descriptor) => operands.len() - (descriptor + 1) == 5,
            // Offset and cache policy.
            None => immediates(operands).count() == 3,
        };
        has_flag && immediates(operands).next_back() == Some(1)
    }
}

fn explicit(operands: &[mir::Operand]) -> &[mir::Operand] {
    &operands[..operands.iter().position(mir::Operand::is_implicit).unwrap_or(operands.len())]
}

#[cold]
fn kept_half(operands: &[mir::Operand]) -> Option<&mir::Operand> {
    let [result, .., last] = explicit(operands) else { return None };
    (result.kind == last.kind).then_some(last)
}

impl ControlFlow for View<'_, '_> {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.function.num_blocks()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.function.block_insts(block)
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.function.successors(block)
    }
}

impl WaitFunction for View<'_, '_> {
    #[inline]
    fn operation(&self, inst: Inst) -> Operation {
        let facts = self.facts.of(self.function, inst);
        if facts.depends_on_operands { self.refine(inst, facts.operation) } else { facts.operation }
    }

    #[inline(always)]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        let (all, facts) = (self.function.operands(inst), self.facts.of(self.function, inst));
        let kept = if facts.keeps_half { kept_half(all) } else { None };
        Operands { rest: all.iter(), filter: facts.filter, kept, aliases: &self.facts.aliases }
            .chain(facts.writes_exec.then_some(Operand::write(gpu_waitcnt::Registers::EXEC)))
    }

    fn properties(&self) -> Properties {
        self.facts.properties
    }

    fn wait(&self, inst: Inst) -> Wait {
        self.facts.wait(self.function, inst).unwrap_or_default()
    }

    fn marks(&self, inst: Inst) -> Marks {
        let has_count = self.operation(inst) == Operation::WaitForMarks;
        marks(self.function.operands(inst), has_count).unwrap_or(Marks { keep: 0, stages: Stages::ALL })
    }

    fn barrier(&self, inst: Inst) -> Option<i32> {
        // `s_barrier_wait` has a 16-bit immediate, which may be printed without its sign.
        immediates(self.function.operands(inst)).next().map(|barrier| i32::from(barrier as i16))
    }

    fn may_alias_copy(&self, copy: Inst, access: Inst) -> bool {
        self.aliases.may_alias_copy(self.function, copy, access) && !are_apart(self.function, copy, access)
    }

    fn overwrites_scalar_load(&self, load: Inst, store: Inst) -> bool {
        alias::share_a_pointer(self.function, load, store)
    }
}
