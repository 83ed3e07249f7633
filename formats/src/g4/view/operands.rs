//! Turns the operands of G4 instructions into the allocator's.

use super::kills::{Effect, Kills, Touch};
use super::{Binding, END_OF_THREAD_REGISTERS, View, ViewError};
use crate::g4::Error;
use crate::g4::footprint::Footprint;
use crate::g4::kernel::{self, Base, GRF_BYTES, Instruction, Mode, Use};
use crate::g4::opcode::Kind;
use crate::g4::pointers::Pointers;
use gpu_flow::{EntityRef, Inst};
use gpu_regalloc::Reg;
use gpu_regalloc::function::{Access, Class, Constraint, InstInfo, Operand, Overlap, Role, Shape, Subject, Value};
use gpu_targets::FileId;

const UNTOUCHED: Touch = Touch { unit: 0, len: 0, effect: Effect::None, cells: [0; 2] };

/// The registers of `file` that `footprint` lies in, as the first and their number, and its cells there.
#[inline]
fn span(file: FileId, footprint: &Footprint) -> (u32, u32, [u32; 2]) {
    // Both as powers of two, in bits.
    let (unit, cell) = match file {
        FileId::GRF => (8, 3),
        _ => (4, 0),
    };
    let (first, end) = (footprint.start >> unit, footprint.end());
    let len = ((end - 1) >> unit) + 1 - first;
    let run = |start: u32, bits: u32| u64::MAX >> (64 - (bits >> cell)) << ((start - (first << unit)) >> cell);
    let cells = match len {
        3.. => return (first, len, [u32::MAX; 2]),
        _ if footprint.is_dense() => run(footprint.start, end - footprint.start),
        _ => (0..footprint.count).fold(0, |cells, index| cells | run(footprint.element(index), footprint.bits)),
    };
    let per_unit = 1 << (unit - cell);
    (first, len, [(cells & ((1 << per_unit) - 1)) as u32, (cells >> per_unit) as u32])
}

/// Builds the operands of a [`View`], instruction by instruction.
struct Describer<'v, 'k, 't> {
    view: &'v mut View<'k, 't>,
    pointers: &'v Pointers,
    /// One for each operand of the view.
    touches: Vec<Touch>,
}

impl View<'_, '_> {
    pub(super) fn describe_instructions(&mut self, units: u32) -> Result<(), ViewError> {
        let kernel = self.kernel;
        let pointers = Pointers::of(kernel);
        let mut kills = Kills::new(units);
        let mut describer =
            Describer { touches: Vec::with_capacity(kernel.operands.len()), view: self, pointers: &pointers };
        for block in &kernel.blocks {
            kills.start_block();
            for inst in &kernel.insts[block.insts.clone()] {
                let start = describer.touches.len();
                describer.instruction(inst)?;
                describer.touches[start..].iter().rev().for_each(|touch| kills.survey(touch));
            }
        }
        let touches = describer.touches;
        self.operand_starts.push(touches.len() as u32);
        for block in kernel.blocks.iter().rev() {
            kills.start_block();
            block.insts.clone().rev().for_each(|inst| self.settle(inst, &touches, &mut kills));
        }
        Ok(())
    }

    /// Decides what needs the whole kernel to be known: which writes kill, and which moves are special.
    fn settle(&mut self, index: usize, touches: &[Touch], kills: &mut Kills) {
        let (inst, range) = (&self.kernel.insts[index], self.operand_range(index));
        let (operands, touches) = (&mut self.operands[range.clone()], &touches[range]);
        for (operand, touch) in operands.iter_mut().zip(touches) {
            if kills.kills(touch) && matches!(touch.effect, Effect::Writes { .. } | Effect::MayWrite { .. }) {
                operand.access = Access::Write;
            }
        }
        if inst.kind == Kind::Send && inst.num_operands >= 5 {
            // A register that holds nothing could lie under the other payload, which the hardware forbids.
            for (operand, touch) in operands.iter_mut().zip(touches) {
                if touch.effect == Effect::Reads && kills.has_unwritten_register(touch) {
                    (operand.access, operand.overlap) = (Access::Modify, Overlap::Never);
                }
            }
        }
        if inst.kind == Kind::Move && operands.first().is_some_and(|first| first.access == Access::Write) {
            self.infos[index].role = self.move_role(inst, index);
        }
    }

    fn move_role(&self, inst: &Instruction, index: usize) -> Role {
        let Some(plain) = self.kernel.plain_move(inst) else { return Role::Plain };
        let bytes = u32::from(inst.lanes) * plain.to.element_bytes();
        let is_whole = |operand: &kernel::Operand, bytes_of: fn(&kernel::Variable, u32, u32) -> bool| {
            matches!(operand.base, Base::Variable(index) if self.needs[index as usize].home.is_none()
                && bytes_of(&self.kernel.variables[index as usize], operand.offset, bytes))
        };
        let fills_variable = |variable: &kernel::Variable, offset, bytes| offset == 0 && bytes == variable.extent;
        let fills_registers = |variable: &kernel::Variable, offset: u32, bytes: u32| {
            variable.file == FileId::GRF && (offset | bytes).is_multiple_of(GRF_BYTES)
        };
        match self.operands[self.operand_range(index)] {
            // The checker can follow a constant to another place only if the mask has no part in it.
            [Operand { subject: Subject::Value { value, .. }, .. }]
                if inst.no_mask && plain.from.immediate().is_some() =>
            {
                let is_only_write = self.needs[value.index()].writes == 1;
                if is_only_write && is_whole(plain.to, fills_variable) { Role::Constant } else { Role::Plain }
            }
            [_, _] if is_whole(plain.to, fills_registers) && is_whole(plain.from, fills_registers) => Role::Copy,
            _ => Role::Plain,
        }
    }
}

impl Describer<'_, '_, '_> {
    fn instruction(&mut self, inst: &Instruction) -> Result<(), ViewError> {
        let kernel = self.view.kernel;
        let start = self.touches.len();
        let operands = kernel.operands_of(inst);
        let mut overlap = if inst.kind == Kind::Matrix { Overlap::Never } else { Overlap::Any };
        let mut sources = 0;
        for (index, operand) in operands.iter().enumerate() {
            let Some(file) = kernel.file_of(operand) else { continue };
            let len = self.operand(inst, operand, index as u8, file)?;
            if let Mode::Indirect { .. } = operand.mode {
                self.pointees(inst, operand)?;
                overlap = Overlap::Never;
            }
            if file == FileId::GRF && matches!(operand.usage, Use::Destination | Use::Source) {
                sources += u32::from(operand.usage == Use::Source);
                // Two registers are done in two halves, and the first half's write must spare the second's reads.
                if len > 1 && overlap == Overlap::Any {
                    overlap = Overlap::Exact;
                }
            }
        }
        if overlap != Overlap::Any {
            let written = self.view.operands[start..].iter_mut().filter(|operand| operand.access.writes());
            written.for_each(|operand| operand.overlap = overlap);
        }
        if sources == 3 {
            self.view.ternary.push(Inst::new(self.view.infos.len()));
        }
        if let Some(&kernel::Operand { base: Base::Variable(variable), usage: Use::Destination, .. }) = operands.first()
            && kernel.aligns_destination(inst)
        {
            let needs = &mut self.view.needs[variable as usize];
            needs.align = needs.align.max(GRF_BYTES as u8);
        }

        let is_send = inst.kind == Kind::Send;
        if is_send && kernel.scratch_block(inst).is_some() {
            return Err(Error::at(inst.line, "the kernel has spill code, so it is allocated already").into());
        }
        let branches = inst.kind.is_branch() && (inst.kind != Kind::Join || !operands.is_empty());
        self.view.operand_starts.push(start as u32);
        self.view.infos.push(InstInfo {
            role: if branches { Role::Terminator } else { Role::Plain },
            glued: inst.kind == Kind::Join,
            holds_sources: is_send,
            writes_late: is_send,
            ..InstInfo::default()
        });
        Ok(())
    }

    /// Describes one operand, and returns how many registers it has.
    #[inline]
    fn operand(
        &mut self,
        inst: &Instruction,
        operand: &kernel::Operand,
        index: u8,
        file: FileId,
    ) -> Result<u32, ViewError> {
        let Some(mut footprint) = operand.footprint(inst) else {
            if let Base::Variable(variable) = operand.base {
                self.whole_variable(inst, variable, Effect::None, Binding { index, first: 0 })?;
            }
            return Ok(0);
        };
        let effect = match (operand.is_written() && operand.mode == Mode::Direct, inst.is_masked()) {
            (false, _) => Effect::Reads,
            (true, masked) if inst.always_writes() => Effect::Writes { masked },
            (true, masked) => Effect::MayWrite { masked },
        };
        let access = if effect == Effect::Reads { Access::Read } else { Access::Modify };
        let home = match operand.base {
            Base::Variable(variable) => self.home(inst, variable)?,
            _ => Some(0),
        };
        footprint.start += 8 * home.unwrap_or(0);
        let (first, len, cells) = span(file, &footprint);
        let (Base::Variable(variable), None) = (operand.base, home) else {
            self.fixed(inst, access, Reg::new(file, first as u16), len, operand.base)?;
            return Ok(len);
        };

        let needs = &mut self.view.needs[variable as usize];
        needs.align = needs.align.max(operand.offset_unit() as u8);
        needs.writes = (needs.writes + u8::from(access != Access::Read)).min(2);
        let touch = Touch { unit: needs.first_unit + first, len: len as u8, effect, cells };
        let value = Value::from_u32(variable);
        let mut described = Operand::value(access, value, first as u8, len as u8);
        let within = |start, end| Constraint::Class(Class::Range { file, start, end });
        match operand.usage {
            Use::Payload { .. } | Use::Result { .. } => {
                needs.is_whole = true;
                if inst.ends_thread {
                    described.constraint = within(self.view.grfs - END_OF_THREAD_REGISTERS, self.view.grfs);
                }
            }
            Use::Descriptor if index + 1 == inst.num_operands => described.constraint = within(0, 2),
            _ if matches!(inst.kind, Kind::Call | Kind::Return) && file == FileId::GRF => {
                (needs.is_whole, needs.is_stationary) = (true, true);
            }
            _ => {}
        }
        self.push(described, touch, Binding { index, first: first as u8 });
        if matches!(operand.usage, Use::Condition | Use::Predicate { .. }) && inst.first_lane >= 16 {
            // Lanes 16 to 31 can only use the upper half of a flag register.
            self.push(Operand::value(Access::Mention, value, 0, 2), UNTOUCHED, Binding::NONE);
        }
        Ok(len)
    }

    /// Describes what an indirect operand does to the variables that it may reach.
    fn pointees(&mut self, inst: &Instruction, operand: &kernel::Operand) -> Result<(), ViewError> {
        let effect = if operand.is_written() { Effect::MayWrite { masked: inst.is_masked() } } else { Effect::Reads };
        let targets = self.pointers.targets(inst, operand)?;
        targets.iter().try_for_each(|&variable| self.whole_variable(inst, variable, effect, Binding::NONE))
    }

    /// Describes a use of all of a variable whose address is taken.
    fn whole_variable(
        &mut self,
        inst: &Instruction,
        variable: u32,
        effect: Effect,
        binding: Binding,
    ) -> Result<(), ViewError> {
        let access = match effect {
            Effect::None => Access::Mention,
            Effect::Reads => Access::Read,
            Effect::Writes { .. } | Effect::MayWrite { .. } => Access::Modify,
        };
        let bytes = self.view.kernel.variables[variable as usize].extent.max(1);
        if let Some(home) = self.home(inst, variable)? {
            let first = Reg::new(FileId::GRF, (home / GRF_BYTES) as u16);
            return self.fixed(
                inst,
                access,
                first,
                (home % GRF_BYTES + bytes).div_ceil(GRF_BYTES),
                Base::Variable(variable),
            );
        }
        let needs = &mut self.view.needs[variable as usize];
        (needs.is_whole, needs.is_stationary, needs.writes) = (true, true, 2);
        let len = bytes.div_ceil(GRF_BYTES) as u8;
        let touch = Touch { unit: needs.first_unit, len, effect, cells: [u32::MAX; 2] };
        self.push(Operand::value(access, Value::from_u32(variable), 0, len), touch, binding);
        Ok(())
    }

    /// The byte at which `variable` is fixed, if it is. One that is too large to be a value is given
    /// registers of its own, below those of the thread's last message.
    #[inline]
    fn home(&mut self, inst: &Instruction, variable: u32) -> Result<Option<u32>, ViewError> {
        let view = &mut *self.view;
        let bytes = view.kernel.variables[variable as usize].extent;
        let home = &mut view.needs[variable as usize].home;
        if home.is_none() && bytes > u32::from(Shape::MAX_REGISTERS) * GRF_BYTES {
            let registers = bytes.div_ceil(GRF_BYTES);
            let Some(start) = u32::from(view.large_from).checked_sub(registers).filter(|&start| start >= 32) else {
                let name = view.kernel.variable_name(variable);
                return Err(ViewError::NoRoom(Error::at(
                    inst.line,
                    format!("there is no room for the {registers} registers of {name}"),
                )));
            };
            view.large_from = start as u16;
            *home = Some(start * GRF_BYTES);
        }
        Ok(*home)
    }

    /// Describes the use of an input. The registers that the view gives out itself are not tracked.
    fn fixed(&mut self, inst: &Instruction, access: Access, first: Reg, len: u32, base: Base) -> Result<(), ViewError> {
        let is_input = match base {
            Base::Variable(variable) => {
                variable != kernel::Kernel::THREAD_HEADER
                    && self.view.kernel.variables[variable as usize].home.is_some()
            }
            _ => true,
        };
        if !is_input {
            return Ok(());
        }
        let end = u32::from(first.index) + len;
        if first.file == FileId::GRF && end > self.view.large_from.into() {
            let message = format!("r{} is too high for an input; is the kernel allocated already?", end - 1);
            return Err(Error::at(inst.line, message).into());
        }
        self.push(Operand::fixed(access, first, len as u8), UNTOUCHED, Binding::NONE);
        Ok(())
    }

    #[inline]
    fn push(&mut self, operand: Operand, touch: Touch, binding: Binding) {
        self.view.operands.push(operand);
        self.view.bindings.push(binding);
        self.touches.push(touch);
    }
}
