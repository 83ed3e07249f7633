//! Turns the operands of G4 instructions into the allocator's.

use super::tables::{Arrays, Binding, Needs, Tables, ViewError};
use crate::g4::Error;
use crate::g4::kernel::{
    self, Base, END_OF_THREAD_REGISTERS, GRF_BYTES, Instruction, Kernel, Mode, Reach, Use, unit_shift,
};
use crate::g4::opcode::Kind;
use crate::g4::pointers::Pointers;
use gpu_flow::{EntityRef, Inst};
use gpu_regalloc::Reg;
use gpu_regalloc::function::{Access, Class, Constraint, InstInfo, Operand, Overlap, Role, Shape, Subject, Value};
use gpu_scoreboard::DUMMY_PRODUCT_REGISTERS;
use gpu_targets::FileId;
use hashbrown::HashMap;

/// Large variables and spillable arrays leave at least this many registers to the inputs and to other values.
const LEAST_FREE_REGISTERS: u16 = 32;

/// How the operands of one instruction lie in the general registers.
#[derive(Clone, Copy, Default)]
struct Layout {
    /// One takes more than a register.
    has_pair: bool,
    /// One is not two registers at an even distance from the start of a value.
    has_other: bool,
    is_indirect: bool,
}

/// Builds the operands of a [`View`], instruction by instruction.
pub(super) struct Describer<'v, 't> {
    kernel: &'v Kernel<'t>,
    view: &'v mut Tables,
    pointers: &'v Pointers,
    /// The moves that may turn out to be copies or constants, and the sends with two payloads.
    special: Vec<usize>,
    /// For [`Arrays::Spillable`].
    addresses: Option<Addresses>,
}

/// The first register of each spillable array.
#[derive(Default)]
struct Addresses {
    given: HashMap<u32, u16>,
    latest: u16,
}

impl Addresses {
    /// Arrays lie side by side down from `top`, and start there again when the room runs out.
    fn of(&mut self, variable: u32, len: u16, top: u16) -> u16 {
        *self.given.entry(variable).or_insert_with(|| {
            let end = if self.latest >= LEAST_FREE_REGISTERS + len { self.latest } else { top };
            self.latest = end.saturating_sub(len) & !1;
            self.latest
        })
    }
}

/// Fills in the operands and the facts of each instruction of `kernel`.
pub(super) fn describe_instructions(kernel: &Kernel, tables: &mut Tables, arrays: Arrays) -> Result<(), ViewError> {
    let pointers = &Pointers::of(kernel);
    let addresses = (arrays == Arrays::Spillable).then(Addresses::default);
    let mut describer = Describer { kernel, view: tables, pointers, special: Vec::new(), addresses };
    if kernel.has_square_product {
        describer.view.large_from -= DUMMY_PRODUCT_REGISTERS;
    }
    describer.place_large_variables()?;
    kernel.insts.iter().try_for_each(|inst| describer.instruction(inst))?;
    let special = describer.special;
    tables.operand_starts.push(tables.operands.len() as u32);
    super::kills::infer(kernel, tables);
    for index in special {
        match kernel.insts[index].kind {
            Kind::Move => tables.infos[index].role = move_role(kernel, tables, index),
            _ => keep_payloads_apart(tables, index),
        }
    }
    Ok(())
}

/// A register that holds nothing could lie under the other payload, which the hardware forbids.
fn keep_payloads_apart(tables: &mut Tables, index: usize) {
    let range = tables.operand_range(index);
    for operand in tables.operands[range].iter_mut().filter(|operand| operand.access == Access::Read) {
        if let Subject::Value { value, first } = operand.subject
            && registers(first.into(), operand.len.into()) & !tables.needs[value.index()].written != 0
        {
            (operand.access, operand.overlap) = (Access::Modify, Overlap::Never);
        }
    }
}

/// The registers `first..first + len` of a value, as a mask.
#[inline]
fn registers(first: u32, len: u32) -> u64 {
    u64::MAX >> (64 - len) << first
}

fn move_role(kernel: &Kernel, tables: &Tables, index: usize) -> Role {
    let inst = &kernel.insts[index];
    let operands = &tables.operands[tables.operand_range(index)];
    let [Operand { subject: Subject::Value { value, .. }, access: Access::Write, .. }, source @ ..] = operands else {
        return Role::Plain;
    };
    let (needs, [to, from]) = (&tables.needs[value.index()], kernel.operands_of(inst)) else { return Role::Plain };
    let is_general = |value: &Value| tables.needs[value.index()].file == FileId::GRF;
    let role = match source {
        // The checker can follow a constant to another place only if the mask has no part in it.
        [] if inst.no_mask && from.immediate().is_some() && needs.writes == 1 => {
            let bytes = u32::from(inst.lanes) * to.element_bytes();
            if bytes == kernel.variables[value.index()].extent { Role::Constant } else { Role::Plain }
        }
        [Operand { subject: Subject::Value { value: other, .. }, .. }]
            if (to.reach.spare, from.reach.spare) == (0, 0) && is_general(value) && is_general(other) =>
        {
            Role::Copy
        }
        _ => Role::Plain,
    };
    if role != Role::Plain && kernel.plain_move(inst).is_some() { role } else { Role::Plain }
}

impl Describer<'_, '_> {
    /// Gives each variable that is too large to be a value registers of its own, below those of the
    /// thread's last message.
    fn place_large_variables(&mut self) -> Result<(), ViewError> {
        let is_large = |needs: &Needs| needs.units > Shape::MAX_REGISTERS && needs.home.is_none();
        if !self.view.needs.iter().any(is_large) {
            return Ok(());
        }
        for inst in &self.kernel.insts {
            for operand in self.kernel.operands_of(inst) {
                let Base::Variable(variable) = operand.base else { continue };
                let needs = &mut self.view.needs[variable as usize];
                if is_large(needs) {
                    let count = self.kernel.variables[variable as usize].extent.div_ceil(GRF_BYTES);
                    let start = u32::from(self.view.large_from).saturating_sub(count);
                    if start < LEAST_FREE_REGISTERS.into() {
                        let message = format!(
                            "there is no room for the {count} registers of {}",
                            self.kernel.variable_name(variable)
                        );
                        return Err(ViewError::NoRoom(Error::at(inst.line, message)));
                    }
                    (self.view.large_from, needs.home, needs.is_reserved) =
                        (start as u16, Some((start * GRF_BYTES) as u16), true);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, inst: &Instruction) -> Result<(), ViewError> {
        let (index, start) = (self.view.infos.len(), self.view.operands.len());
        let operands = self.kernel.operands_of(inst);
        let mut layout = Layout::default();
        let mut uses_accumulator = inst.kind == Kind::Accumulating;
        for (position, operand) in operands.iter().enumerate() {
            match operand.base {
                Base::Variable(variable) if self.view.needs[variable as usize].home.is_none() => {
                    self.value(inst, operand, (variable, position as u8), &mut layout);
                }
                Base::Variable(_) | Base::Register(_) => self.fixed(inst, operand, &mut layout)?,
                base => {
                    uses_accumulator |= base.is_accumulator();
                    continue;
                }
            }
            if let Mode::Indirect { .. } = operand.mode {
                self.pointees(inst, position, operand)?;
                layout.is_indirect = true;
            }
        }
        self.limit_overlap(inst, layout, start);
        if uses_accumulator && let Some(&kernel::Operand { base: Base::Variable(variable), .. }) = operands.first() {
            let needs = &mut self.view.needs[variable as usize];
            needs.align = needs.align.max(GRF_BYTES as u8);
        }

        let mut info = InstInfo::default();
        match inst.kind {
            Kind::Move if operands.len() == 2 => self.special.push(index),
            Kind::Send if self.kernel.scratch_block(inst).is_some() => {
                return Err(Error::at(inst.line, "the kernel has spill code, so it is allocated already").into());
            }
            Kind::Coalesced => {
                return Err(Error::at(inst.line, "the kernel has a coalesced copy, so it is allocated already").into());
            }
            Kind::Send => {
                (info.holds_sources, info.writes_late) = (true, true);
                self.special.extend((operands.len() >= 5).then_some(index));
            }
            Kind::Join if operands.is_empty() => info.glued = true,
            kind if kind.is_branch() => (info.role, info.glued) = (Role::Terminator, kind == Kind::Join),
            _ if matches!(operands, [.., third, _, _] if third.usage == Use::Source) => {
                self.view.ternary.push(Inst::new(index))
            }
            _ => {}
        }
        self.view.operand_starts.push(start as u32);
        self.view.infos.push(info);
        Ok(())
    }

    /// Says how the results of an instruction, whose operands are those from `start` on, may overlap its sources.
    #[inline]
    fn limit_overlap(&mut self, inst: &Instruction, layout: Layout, start: usize) {
        let Tables { operands, needs, .. } = &mut *self.view;
        let overlap = match inst.kind {
            _ if layout.is_indirect => Overlap::Never,
            Kind::Matrix => Overlap::Never,
            _ if !layout.has_pair || inst.kind == Kind::Send => return,
            // Pairs that start at even registers meet exactly or not at all.
            _ if !layout.has_other => {
                for operand in &operands[start..] {
                    if let Subject::Value { value, .. } = operand.subject
                        && let needs @ Needs { file: FileId::GRF, .. } = &mut needs[value.index()]
                    {
                        needs.align = 2 * GRF_BYTES as u8;
                    }
                }
                return;
            }
            // Two registers are done in two halves, and the first half's write must spare the second's reads.
            _ => Overlap::Exact,
        };
        let written = operands[start..].iter_mut().filter(|operand| operand.access.writes());
        written.for_each(|operand| operand.overlap = overlap);
    }

    /// Describes an operand that names a value.
    #[inline]
    fn value(
        &mut self,
        inst: &Instruction,
        operand: &kernel::Operand,
        (variable, position): (u32, u8),
        layout: &mut Layout,
    ) {
        let Reach { first, len, spare } = operand.reach;
        if len == 0 {
            return self.whole_value(variable, Access::Mention, Binding { position, first: 0 });
        }
        let (needs, first) = (&mut self.view.needs[variable as usize], first as u8);
        needs.align = needs.align.max(operand.element.map_or(1, |element| element.bytes()) as u8);
        if needs.file == FileId::GRF {
            layout.has_pair |= len > 1;
            layout.has_other |= len != 2 || first % 2 == 1;
        }

        let mut access = Access::Read;
        if operand.is_written() && operand.mode == Mode::Direct {
            let covers = spare == 0 || (spare <= needs.spare && first + len == needs.units);
            access = if covers && inst.always_writes() { Access::Write } else { Access::Modify };
            needs.note_write(access, inst.is_masked(), registers(first.into(), len.into()));
        }
        let (file, value) = (needs.file, Value::from_u32(variable));
        let within = |start, end| Constraint::Class(Class::Range { file, start, end });
        let mut constraint = Constraint::OfValue;
        match operand.usage {
            Use::Source | Use::Destination if !matches!(inst.kind, Kind::Call | Kind::Return) => {}
            Use::Source | Use::Destination => (needs.is_whole, needs.is_stationary) = (true, true),
            Use::Payload { .. } | Use::Result { .. } => {
                needs.is_whole = true;
                if inst.ends_thread {
                    constraint = within(self.view.grfs - END_OF_THREAD_REGISTERS, self.view.grfs);
                }
            }
            Use::Descriptor if position + 1 == inst.num_operands => constraint = within(0, 2),
            Use::Condition | Use::Predicate { .. } if inst.first_lane >= 16 => {
                // Lanes 16 to 31 can only use the upper half of a flag register.
                self.push(Operand::value(Access::Mention, value, 0, 2), Binding::NONE);
            }
            _ => {}
        }
        self.push(Operand { constraint, ..Operand::value(access, value, first, len) }, Binding { position, first });
    }

    /// Describes an operand whose registers are settled.
    #[inline(never)]
    fn fixed(&mut self, inst: &Instruction, operand: &kernel::Operand, layout: &mut Layout) -> Result<(), ViewError> {
        if let Base::Variable(_) = operand.base {
            self.view.settled.push(Inst::new(self.view.infos.len()));
        }
        let (Some(file), Some(footprint)) = (self.kernel.file_of(operand), operand.footprint(inst)) else {
            return Ok(());
        };
        let access = if operand.is_written() && operand.mode == Mode::Direct { Access::Modify } else { Access::Read };
        let len = self.input(inst, access, (operand.base, file), footprint.start..footprint.end())?;
        if file == FileId::GRF {
            (layout.has_pair, layout.has_other) = (layout.has_pair || len > 1, true);
        }
        Ok(())
    }

    /// Describes the use of some bits of an input, and returns how many registers they lie in. The
    /// registers that the view gives out itself are not tracked.
    fn input(
        &mut self,
        inst: &Instruction,
        access: Access,
        (base, file): (Base, FileId),
        bits: std::ops::Range<u32>,
    ) -> Result<u32, ViewError> {
        let needs = if let Base::Variable(variable) = base { Some(&self.view.needs[variable as usize]) } else { None };
        let home = 8 * u32::from(needs.and_then(|needs| needs.home).unwrap_or(0));
        let [first, last] = [bits.start, bits.end - 1].map(|bit| (home + bit) >> unit_shift(file));
        if inst.ends_thread && file == FileId::GRF && first < (self.view.grfs - END_OF_THREAD_REGISTERS).into() {
            let message = format!("the payload of this EOT send is tied to r{first}; copy it to a variable of its own");
            return Err(Error::at(inst.line, message).into());
        }
        if !needs.is_some_and(|needs| needs.is_reserved) {
            if file == FileId::GRF && last >= self.view.large_from.into() {
                let message = format!("r{last} is too high for an input; is the kernel allocated already?");
                return Err(Error::at(inst.line, message).into());
            }
            self.push(Operand::fixed(access, Reg::new(file, first as u16), (last + 1 - first) as u8), Binding::NONE);
        }
        Ok(last + 1 - first)
    }

    /// Describes what an indirect operand does to the variables that it may reach.
    #[inline(never)]
    fn pointees(&mut self, inst: &Instruction, position: usize, operand: &kernel::Operand) -> Result<(), ViewError> {
        let access = if operand.is_written() { Access::Modify } else { Access::Read };
        for &variable in self.pointers.targets(inst, operand)? {
            self.view.pointees.push((inst.first_operand + position as u32, variable));
            let needs = &mut self.view.needs[variable as usize];
            if needs.home.is_some() {
                let bits = 0..8 * self.kernel.variables[variable as usize].extent.max(1);
                self.input(inst, access, (Base::Variable(variable), FileId::GRF), bits)?;
                continue;
            }
            if operand.is_written() {
                needs.note_write(access, inst.is_masked(), u64::MAX);
            }
            self.whole_value(variable, access, Binding::NONE);
        }
        Ok(())
    }

    /// Describes a use of all of a variable whose address is taken.
    fn whole_value(&mut self, variable: u32, access: Access, binding: Binding) {
        let needs = &mut self.view.needs[variable as usize];
        (needs.is_whole, needs.writes) = (true, 2);
        let mut operand = Operand::value(access, Value::from_u32(variable), 0, needs.units);
        match &mut self.addresses {
            None => needs.is_stationary = true,
            Some(addresses) => {
                let start = addresses.of(variable, needs.units.into(), self.view.large_from);
                let end = start + u16::from(needs.units);
                operand.constraint = Constraint::Class(Class::Range { file: FileId::GRF, start, end });
            }
        }
        self.push(operand, binding);
    }

    #[inline]
    fn push(&mut self, operand: Operand, binding: Binding) {
        self.view.operands.push(operand);
        self.view.bindings.push(binding);
    }
}
