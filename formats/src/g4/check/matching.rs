//! Pairs the instructions of the two kernels, and lowers them to [`Step`]s.
//!
//! NoMask moves and scratch messages are not paired: each is a copy on its own side. So an allocator may
//! add, drop and repeat them, and nothing has to tell its moves from the input's. Everything else must
//! appear in both kernels in the same order, apart from copies that were coalesced and arithmetic whose
//! result is never used.

use super::rules::{Pair, validate_copy};
use super::steps::{Action, CONSTANT_BITS, Certainty, Lanes, Layout, Program, Side, Step};
use crate::g4::Error;
use crate::g4::footprint::{Footprint, PlainMove};
use crate::g4::kernel::{
    Base, GRF_BYTES, Instruction, Kernel, Mode, Operand, PREEMPTION_REGISTERS, REGISTER_BITS, Use,
};
use crate::g4::message::ScratchBlock;
use crate::g4::opcode::{Kind, Type};
use crate::g4::pointers::Pointers;
use gpu_targets::FileId;
use hashbrown::HashMap;

pub(super) fn lower<'k>(before: &'k Kernel<'k>, after: &'k Kernel<'k>) -> Result<Program<'k>, Error> {
    if (before.name, before.simd) != (after.name, after.simd) {
        let message =
            format!("this is {} at SIMD{}, not {} at SIMD{}", after.name, after.simd, before.name, before.simd);
        return Err(Error::at(after.line, message));
    }
    before.validate().map_err(|error| in_input(after, &error))?;
    after.validate_allocated()?;
    let layout = Layout::of(before);
    let program = Program {
        input: before,
        end: layout.constants,
        layout,
        steps: Vec::new(),
        blocks: Vec::new(),
        line: after.line,
    };
    let mut matcher = Matcher {
        after,
        program,
        file_bytes: u32::from(after.grf_mode()) * GRF_BYTES,
        counterparts: counterparts(before, after)?,
        pointers: Pointers::of(before),
        homes: homes(after)?,
        constants: HashMap::new(),
    };
    matcher.implied_copy_of_r0();
    for (index, block) in after.blocks.iter().enumerate() {
        let start = matcher.program.blocks.last().map_or(0, |(steps, _)| steps.end);
        let old = matcher.counterparts[index].map_or(0..0, |old| before.blocks[old].insts.clone());
        let line = after.insts[..block.insts.end].last().map_or(after.line, |inst| inst.line);
        matcher.block(&before.insts[old], &after.insts[block.insts.clone()], line)?;
        matcher.program.blocks.push((start..matcher.program.steps.len(), after.exit(index)));
    }
    matcher.spares_preemption_registers()?;
    Ok(matcher.program)
}

fn in_input(after: &Kernel, error: &Error) -> Error {
    Error::at(after.line, format!("in the input, {error}"))
}

/// For each block of `after`, its block in `before`. IGC adds empty blocks before loops.
fn counterparts(before: &Kernel, after: &Kernel) -> Result<Vec<Option<usize>>, Error> {
    let mut old = before.blocks.iter().enumerate().peekable();
    let matched = after.blocks.iter().map(|new| old.next_if(|(_, old)| old.label == new.label).map(|(index, _)| index));
    let matched = matched.collect();
    match old.next() {
        Some((_, old)) => Err(Error::at(after.line, format!("the input's block `{}` is missing", old.label))),
        None => Ok(matched),
    }
}

/// The byte at which each variable lies whose address `after` takes.
fn homes<'k>(after: &'k Kernel) -> Result<HashMap<&'k str, u32>, Error> {
    let mut homes = HashMap::new();
    for inst in &after.insts {
        for operand in after.operands_of(inst) {
            let (Mode::Address { home: Some(home) }, Base::Variable(index)) = (operand.mode, operand.base) else {
                continue;
            };
            let name = after.variables[index as usize].name;
            if *homes.entry(name).or_insert(home.into()) != u32::from(home) {
                return Err(Error::at(inst.line, format!("`{name}` has two addresses")));
            }
        }
    }
    Ok(homes)
}

/// An immediate: the type that it is converted to, its own, and its bits.
type Constant = (Option<Type>, Option<Type>, Option<u32>);

struct Matcher<'k> {
    after: &'k Kernel<'k>,
    program: Program<'k>,
    /// The size of the allocated kernel's general register file.
    file_bytes: u32,
    counterparts: Vec<Option<usize>>,
    pointers: Pointers,
    homes: HashMap<&'k str, u32>,
    constants: HashMap<Constant, u32>,
}

impl<'k> Matcher<'k> {
    fn push(&mut self, action: Action, at: Footprint, lanes: Lanes, line: u32) {
        self.program.steps.push(Step { action, at, lanes, line });
    }

    /// IGC adds the move that fills `R0_Copy0` only after it has dumped the allocation.
    fn implied_copy_of_r0(&mut self) {
        if let Some(home) = self.after.implied_header {
            let at = Footprint::strided(self.program.layout.general.start + 8 * home, 32, 8, 1);
            let action = Action::Copy { side: Side::Allocated, shift: -(8 * home.cast_signed()) };
            self.push(action, at, Lanes::UNMASKED, self.after.line);
        }
    }

    fn block(&mut self, mut old: &'k [Instruction<'k>], new: &'k [Instruction<'k>], end: u32) -> Result<(), Error> {
        let (before, after) = (self.program.input, self.after);
        for new in new {
            if let Some(block) = after.scratch_block(new).filter(|_| !new.predicated && !new.ends_thread) {
                self.scratch_message(new, block);
                continue;
            }
            if new.no_mask
                && let Some(plain) = after.plain_move(new)
            {
                if new.kind != Kind::Coalesced {
                    validate_copy(new, plain.to, plain.from)?;
                    self.copy(Side::Allocated, new, &plain, new.line);
                }
                continue;
            }
            if self.is_extra_arithmetic(old, new) {
                self.lower_as_unknown(new);
                continue;
            }
            loop {
                let Some(next) = old.split_off_first() else {
                    return Err(Error::at(new.line, format!("this `{}` is not in the input", new.mnemonic)));
                };
                let pair = Pair { before, after, old: next, new };
                if new.kind != Kind::Coalesced && self.is_same_instruction(&pair) {
                    self.pair(&pair)?;
                    break;
                }
                self.unpaired(next, new.line)?;
                if new.kind == Kind::Coalesced && !next.no_mask {
                    break;
                }
            }
        }
        old.iter().try_for_each(|old| self.unpaired(old, end))
    }

    /// Whether `new` is not the next instruction of `old`, and does nothing but write a register. IGC's
    /// spill code has such.
    fn is_extra_arithmetic(&self, old: &'k [Instruction<'k>], new: &'k Instruction<'k>) -> bool {
        let (before, after) = (self.program.input, self.after);
        let is_same = |old| self.is_same_instruction(&Pair { before, after, old, new });
        new.kind == Kind::Arithmetic
            && new.options.is_empty()
            && new.condition.is_none()
            && matches!(after.operands_of(new), [Operand { base: Base::Register(_), mode: Mode::Direct, .. }, ..])
            && !old.iter().find(|old| before.plain_move(old).is_none()).is_some_and(is_same)
    }

    /// Lowers such an instruction as the copy of a constant that equals no other.
    fn lower_as_unknown(&mut self, inst: &Instruction) {
        let result = &self.after.operands_of(inst)[0];
        let (Some(to), Some(at)) = (self.bit_of(result), result.footprint(inst)) else { return };
        let action = Action::Copy { side: Side::Allocated, shift: distance(to, self.program.end) };
        self.program.end += CONSTANT_BITS;
        self.push(action, Footprint { start: to, ..at }, Lanes::of(inst, true), inst.line);
    }

    /// Lowers an instruction that only the input has, which must be a move.
    fn unpaired(&mut self, old: &Instruction, line: u32) -> Result<(), Error> {
        let Some(plain) = self.program.input.plain_move(old) else {
            let message = format!(
                "expected the `{}` at line {} of the input, changed only in its registers",
                old.mnemonic, old.line
            );
            return Err(Error::at(line, message));
        };
        self.copy(Side::Input, old, &plain, line);
        Ok(())
    }

    fn is_same_instruction(&self, pair: &Pair) -> bool {
        let facts = |inst: &Instruction| {
            (inst.kind, inst.lanes, inst.first_lane, inst.no_mask, inst.saturates, inst.condition, inst.num_operands)
        };
        facts(pair.old) == facts(pair.new)
            && (pair.old.mnemonic, pair.old.options) == (pair.new.mnemonic, pair.new.options)
            && pair.operands().all(|(old, new)| self.is_same_operand(old, new))
    }

    fn is_same_operand(&self, old: &Operand, new: &Operand) -> bool {
        let before = self.program.input;
        let is_whole = matches!(old.usage, Use::Payload { .. } | Use::Result { .. } | Use::Descriptor);
        let is_same_base = match (old.mode, old.base, new.base) {
            (Mode::Address { .. }, Base::Variable(old_variable), Base::Variable(new_variable)) => {
                return old.offset == new.offset
                    && before.variables[old_variable as usize].name
                        == self.after.variables[new_variable as usize].name;
            }
            (_, Base::Block(old), Base::Block(new)) => {
                self.counterparts[new as usize..].iter().find_map(|&block| block) == Some(old as usize)
            }
            (_, Base::Symbol { index: old, is_high }, Base::Symbol { index: new, is_high: new_is_high }) => {
                (before.symbols[old as usize], is_high) == (self.after.symbols[new as usize], new_is_high)
            }
            // IGC lets an instruction work on a spilled flag or address where it lies.
            (_, Base::Variable(_) | Base::Register(_), Base::Register(file)) => {
                before.file_of(old) == Some(file) || file == FileId::GRF
            }
            _ => (old.base, old.offset) == (new.base, new.offset),
        };
        is_same_base
            && (old.usage, old.mode, old.modifier, old.element) == (new.usage, new.mode, new.modifier, new.element)
            && (is_whole || old.region == new.region)
    }

    fn bit_of(&self, operand: &Operand) -> Option<u32> {
        Some(self.program.layout.start(operand.base)?.wrapping_add(operand.offset.wrapping_mul(8)))
    }

    fn copy(&mut self, side: Side, inst: &Instruction, plain: &PlainMove, line: u32) {
        let Some(to) = self.bit_of(plain.to) else { return };
        let from = self.bit_of(plain.from).unwrap_or_else(|| {
            let end = &mut self.program.end;
            *self.constants.entry((plain.to.element, plain.from.element, plain.from.immediate())).or_insert_with(|| {
                *end += CONSTANT_BITS;
                *end - CONSTANT_BITS
            })
        });
        let at = Footprint::strided(to, 8 * plain.to.element_bytes(), inst.lanes.into(), 1);
        self.push(Action::Copy { side, shift: distance(to, from) }, at, Lanes::of(inst, true), line);
    }

    fn scratch_message(&mut self, inst: &Instruction, block: ScratchBlock) {
        let layout = &self.program.layout;
        let operands = self.after.operands_of(inst);
        let [header, data] =
            [1, if block.writes { 2 } else { 0 }].map(|index| self.bit_of(&operands[index]).unwrap_or(0));
        let slot = layout.scratch + block.slot * REGISTER_BITS;
        let (to, from) = if block.writes { (slot, data) } else { (data, slot) };
        let r0 = layout.variables[Kernel::THREAD_HEADER as usize];
        self.push(
            Action::Read { shift: distance(r0, header) },
            Footprint::strided(r0, 32, 8, 1),
            Lanes::UNMASKED,
            inst.line,
        );
        let action = Action::Copy { side: Side::Allocated, shift: distance(to, from) };
        self.push(action, Footprint::strided(to, 32, 8 * block.registers, 1), Lanes::of(inst, true), inst.line);
    }

    /// Lowers the reads of an instruction that both kernels have, and then its writes.
    fn pair(&mut self, pair: &Pair) -> Result<(), Error> {
        pair.validate()?;
        for writes in [false, true] {
            for (old, new) in pair.operands() {
                let is_indirect = matches!(old.mode, Mode::Indirect { .. });
                if writes == (old.is_written() && !is_indirect) {
                    self.operand(pair, old, new, writes);
                }
                if is_indirect && writes == old.is_written() {
                    self.pointees(pair, old)?;
                }
            }
        }
        Ok(())
    }

    fn operand(&mut self, pair: &Pair, old: &Operand, new: &Operand, writes: bool) {
        let (Some(mut at), Some(here), Some(there)) = (old.footprint(pair.old), self.bit_of(old), self.bit_of(new))
        else {
            return;
        };
        at.start += here - 8 * old.offset;
        let tied = match old.usage {
            Use::Result { .. } | Use::Payload { .. } => {
                // A message is counted in whole registers, but what lies after its variable is not part of it.
                let mut bytes = 4 * at.count;
                if let Base::Variable(variable) = old.base {
                    bytes = bytes.min(pair.before.variables[variable as usize].bytes.saturating_sub(old.offset));
                }
                let fills_rows = |element: &u32| {
                    (element * u32::from(pair.old.lanes)).is_multiple_of(GRF_BYTES) && bytes.is_multiple_of(*element)
                };
                let is_reply = writes && pair.old.kind == Kind::Send;
                let element = pair.before.result_lane_bytes(pair.old).filter(|element| is_reply && fills_rows(element));
                at = Footprint::strided(at.start, 8 * element.unwrap_or(1), bytes / element.unwrap_or(1), 1);
                element.is_some()
            }
            Use::Predicate { group: 2.., .. } | Use::Descriptor => false,
            _ => !matches!(pair.old.kind, Kind::Call | Kind::Return),
        };
        let shift = distance(here, there);
        let certainty = if pair.old.always_writes() { Certainty::Always } else { Certainty::Predicated };
        let action = if writes { Action::Write { shift, certainty } } else { Action::Read { shift } };
        self.push(action, at, Lanes::of(pair.old, tied), pair.new.line);
    }

    /// Lowers what an indirect operand may do to each variable that it can reach.
    fn pointees(&mut self, pair: &Pair, old: &Operand) -> Result<(), Error> {
        let targets = self.pointers.targets(pair.old, old).map_err(|error| in_input(self.after, &error))?;
        for &target in targets {
            let (variable, layout) = (&pair.before.variables[target as usize], &self.program.layout);
            let Some(home) = self.homes.get(variable.name).filter(|&home| home + variable.bytes <= self.file_bytes)
            else {
                return Err(Error::at(
                    pair.new.line,
                    format!("`{}` has no address inside the register file", variable.name),
                ));
            };
            let here = layout.variables[target as usize];
            let shift = distance(here, layout.general.start + 8 * home);
            let certainty = Certainty::Indirect;
            let action = if old.is_written() { Action::Write { shift, certainty } } else { Action::Read { shift } };
            let at = Footprint::strided(here, 8, variable.bytes.max(1), 1);
            self.program.steps.push(Step { action, at, lanes: Lanes::of(pair.old, false), line: pair.new.line });
        }
        Ok(())
    }

    /// A kernel that reads r0 through its copy may be preempted, which needs r0 and r1 as they were.
    fn spares_preemption_registers(&self) -> Result<(), Error> {
        let Program { input, layout, steps, .. } = &self.program;
        let kept = layout.general.start..layout.general.start + u32::from(PREEMPTION_REGISTERS) * REGISTER_BITS;
        let writer = |side: Side| {
            steps.iter().find(|step| match (step.action, side) {
                (Action::Write { shift, .. }, Side::Allocated) => {
                    kept.contains(&step.at.start.wrapping_add_signed(shift))
                }
                (Action::Write { .. }, Side::Input) => kept.contains(&step.at.start),
                (Action::Copy { side: copier, .. }, _) => copier == side && kept.contains(&step.at.start),
                (Action::Read { .. }, _) => false,
            })
        };
        let has_copy = input.operands.iter().any(|operand| operand.base == Base::Variable(Kernel::THREAD_HEADER));
        match writer(Side::Allocated) {
            Some(step) if has_copy && writer(Side::Input).is_none() => {
                Err(Error::at(step.line, "this writes r0 or r1, which a preempted thread needs"))
            }
            _ => Ok(()),
        }
    }
}

fn distance(from: u32, to: u32) -> i32 {
    to.wrapping_sub(from).cast_signed()
}
