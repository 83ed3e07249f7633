//! An allocated kernel as the scoreboard pass sees it.

use gpu_flow::{BlockList, ControlFlow, EntityRef, Inst};
use gpu_scoreboard::{
    self as scoreboard, Access, ApplyMarks, Execution, InstInfo, Lanes, Marking, Product, ScoreboardFunction, Traits,
    Unit,
};
use gpu_targets::FileId;
use gpu_targets::waits::PipeId;

use super::Error;
use super::arrays::Arrays;
use super::assembly::precisions;
use super::kernel::{Base, GRF_BYTES, Instruction, Kernel, Mode, Region, Use};
use super::opcode::{Kind, is_control_register};
use super::view::blocks::Graphs;
use crate::xe;

/// A [`Kernel`] as a [`ScoreboardFunction`]. Applying the marks changes its [`assembly`](Kernel::assembly), and not its
/// G4 IR.
#[derive(Debug)]
pub struct ScoreboardView<'k, 't> {
    kernel: &'k mut Kernel<'t>,
    thread: BlockList,
    arrays: Arrays,
}

impl<'k, 't> ScoreboardView<'k, 't> {
    /// Shows `kernel`, which must be allocated.
    pub fn new(kernel: &'k mut Kernel<'t>) -> Result<Self, Error> {
        // Allocation leaves no operand without a register, so only a kernel from elsewhere is searched for one.
        if !kernel.is_allocated_here {
            let mut insts = kernel.insts.iter().filter(|inst| inst.kind != Kind::Coalesced);
            insts.try_for_each(|inst| kernel.require_registers(inst))?;
        }
        Ok(Self { thread: Graphs::of(kernel).thread, arrays: Arrays::of(kernel), kernel })
    }

    /// The line of the text at which `inst` stands, or that of the instruction which it was inserted before.
    pub fn line(&self, inst: Inst) -> u32 {
        self.kernel.line_of(inst)
    }

    /// Describes an operand that is not a direct one in the general registers.
    #[inline(never)]
    fn rare_operand(
        &self,
        inst: &Instruction,
        index: u32,
        info: &mut InstInfo,
        visit: &mut dyn FnMut(scoreboard::Operand),
    ) {
        let operand = &self.kernel.operands[index as usize];
        let access = if operand.is_written() { Access::Write } else { Access::Read };
        if let Mode::Indirect { .. } = operand.mode {
            let arrays = self.arrays.reached_by(self.kernel, index);
            arrays.into_iter().for_each(|array| visit(scoreboard::Operand::registers(access, array)));
            if access == Access::Read {
                info.traits |= Traits::READS_INDIRECTLY;
                info.traits.set(
                    Traits::GATHERS,
                    info.traits.contains(Traits::GATHERS) || matches!(operand.region, Region::Gathered(..)),
                );
            }
            return;
        }
        let Some(bits) = operand.footprint(inst).map(|footprint| footprint.start..footprint.end()) else { return };
        match operand.base {
            Base::Register(FileId::FLAG) => visit(scoreboard::Operand::flag(access, bits)),
            Base::Register(FileId::ADDRESS) if access == Access::Write => info.traits |= Traits::WRITES_ADDRESS,
            Base::Special { number, .. } if operand.base.is_accumulator() => {
                let [first, end] = [bits.start / 256, bits.end.div_ceil(256)].map(|offset| u32::from(number) + offset);
                visit(scoreboard::Operand::accumulators(access, first..end));
            }
            Base::Special { name, .. } if is_control_register(name) => info.traits |= Traits::CONTROL_REGISTER,
            _ => {}
        }
        if let Use::Predicate { group, any } = operand.usage {
            let form = operand.modifier | u8::from(any) << 1;
            info.lanes.predicate = Some((operand.offset / 2) as u8 | form << 2 | (group.ilog2() as u8) << 4);
        }
    }
}

impl Kernel<'_> {
    /// Where `inst` runs.
    #[inline]
    pub(super) fn execution(&self, inst: &Instruction) -> Execution {
        match inst.kind {
            Kind::Coalesced => Execution::Nothing,
            Kind::Pause => Execution::Uncounted,
            Kind::Send => Execution::Message(xe::unit(inst.unit()).unwrap_or(Unit::Other(u8::MAX))),
            Kind::Matrix => Execution::Product(self.product(inst)),
            Kind::Arithmetic if inst.mnemonic.starts_with("math") => Execution::Math,
            Kind::Move | Kind::Select | Kind::Accumulating | Kind::Arithmetic => {
                let is_float = self.operands[inst.first_operand as usize].element.is_some_and(|it| it.is_float());
                Execution::InOrder(if is_float { PipeId::Float } else { PipeId::Integer })
            }
            Kind::Goto | Kind::Join | Kind::Jump | Kind::Call | Kind::Return => Execution::InOrder(PipeId::Integer),
        }
    }

    fn product(&self, inst: &Instruction) -> Product {
        let operands: Vec<_> = self.listed_operands(inst).collect();
        let digit = |from_end| inst.mnemonic.bytes().nth_back(from_end).map_or(0, |digit| digit.wrapping_sub(b'0'));
        let [result, sums] = [0, 1].map(|index| operands[index].element.map_or(0, |it| u16::from(it.number())));
        let [first, second] = precisions(inst).unwrap_or_default().map(|index| index as u16);
        let types =
            u16::from(inst.mnemonic.starts_with("dpasw")) << 14 | result << 10 | sums << 6 | first << 3 | second;
        Product { depth: digit(2), rows: digit(0), factor: (operands[2].offset / GRF_BYTES) as u8, types }
    }
}

impl ControlFlow for ScoreboardView<'_, '_> {
    gpu_flow::forward_control_flow!(thread);
}

impl ScoreboardFunction for ScoreboardView<'_, '_> {
    #[inline]
    fn describe(&self, inst: Inst, mut visit: impl FnMut(scoreboard::Operand)) -> InstInfo {
        let (kernel, inst) = (&*self.kernel, &self.kernel.insts[inst.index()]);
        let lanes = Lanes { first: inst.first_lane, count: inst.lanes, no_mask: inst.no_mask, predicate: None };
        let mut info =
            InstInfo { execution: kernel.execution(inst), source_pipe: None, lanes, traits: Traits::empty() };
        if inst.kind == Kind::Coalesced {
            return info;
        }

        // Whether any operand has an integer type, and whether any has a floating-point one.
        let mut has_type = [false; 2];
        for (index, operand) in (inst.first_operand..).zip(kernel.operands_of(inst)) {
            match operand.element {
                Some(element) => has_type[usize::from(element.is_float())] = true,
                None => has_type[0] |= operand.mode != Mode::Direct,
            }
            let access = if operand.is_written() { Access::Write } else { Access::Read };
            visit(match (operand.base, operand.usage) {
                (Base::Null | Base::Immediate(_) | Base::Block(_), _) => continue,
                (Base::Register(FileId::GRF), Use::Result { registers } | Use::Payload { registers }) => {
                    let first = (operand.offset / GRF_BYTES) as u16;
                    scoreboard::Operand::registers(access, first..first + u16::from(registers))
                }
                (Base::Register(FileId::GRF), _) if let Some(it) = operand.footprint(inst) => {
                    let region = [it.vertical, it.width, it.horizontal];
                    scoreboard::Operand::region(access, operand.offset, it.bits / 8, it.count, region)
                }
                _ => {
                    self.rare_operand(inst, index, &mut info, &mut visit);
                    continue;
                }
            });
        }

        match inst.kind {
            Kind::Send => {
                info.traits.set(Traits::ENDS_THREAD, inst.ends_thread);
                info.traits.set(Traits::FENCE, kernel.descriptor(inst).is_some_and(|it| xe::is_fence(inst.unit(), it)));
            }
            Kind::Goto => info.traits.set(Traits::DIVERGES, inst.lanes > 1),
            Kind::Call => info.traits |= Traits::CALL,
            Kind::Move | Kind::Select | Kind::Accumulating | Kind::Arithmetic => {
                // The tools disagree on what `@n` means where types are mixed.
                info.source_pipe = match has_type {
                    [true, false] => Some(PipeId::Integer),
                    [false, true] => Some(PipeId::Float),
                    _ => None,
                };
                if inst.kind == Kind::Accumulating || (!inst.options.is_empty() && inst.options.contains("AccWrEn")) {
                    let bytes = u32::from(inst.lanes) * kernel.operands_of(inst)[0].element_bytes();
                    visit(scoreboard::Operand::accumulators(Access::Write, 0..bytes.div_ceil(GRF_BYTES)));
                }
            }
            _ => {}
        }
        info
    }

    fn num_registers(&self) -> u16 {
        self.kernel.grf_mode()
    }
}

impl ApplyMarks for ScoreboardView<'_, '_> {
    fn apply_marks(&mut self, marking: Marking) {
        self.kernel.marking = Some(marking);
    }
}

impl Kernel<'_> {
    /// What the scoreboard pass has made of it, once that has run.
    pub fn marking(&self) -> Option<&Marking> {
        self.marking.as_ref()
    }
}
