//! Instructions with virtual registers.
//!
//! `gpu-isa` parses and checks only physical registers. So each virtual register is replaced by a physical stand-in of
//! its kind and width, and the line is parsed twice with different stand-ins. The operands that differ are the virtual
//! ones, whatever physical registers the line names itself.

use std::fmt::Write;
use std::sync::atomic::Ordering;

use gpu_amdgpu::forms::accumulating_in_place;
use gpu_amdgpu::kernel::{Fence, Kernel, Scope};
use gpu_amdgpu::numbers::depends_on_extension;
use gpu_amdgpu::{Code, Function};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::{
    Bank, Description, Flags, Half, Instruction, Isa, Opcode, Operand, OperandFlags, OperandKind, PhysReg, SubReg,
    Unit, VirtReg, op,
};
use gpu_regalloc::function::ValueInfo;
use gpu_targets::FileId;
use smallvec::SmallVec;

use super::blocks::Body;
use super::registers::{
    Registers, Sort, declared, halves, info_of, keep_below, physical, register_name, virtual_register,
};
use crate::assembler::cursor::Cursor;
use crate::assembler::{Assembler, Problem};

/// How far the second stand-ins lie from the first.
const SHIFT: u16 = 4;

/// The words that may stand before an operand of `.op`.
pub(super) const FLAGS: [(&str, OperandFlags); 4] = [
    ("implicit", OperandFlags::IMPLICIT),
    ("def", OperandFlags::DEF),
    ("undef", OperandFlags::UNDEF),
    ("early_clobber", OperandFlags::EARLY_CLOBBER),
];

/// `code` as an instruction whose [`Text`](OperandKind::Text) operands lie in the returned text.
pub(super) fn parse(
    file: &mut Assembler<'_>,
    function: &Function,
    registers: &Registers,
    code: &str,
) -> Result<(Instruction, String), Problem> {
    let mut stand_ins = SmallVec::<[(VirtReg, PhysReg); 4]>::new();
    let (mut texts, mut next, mut rest) = ([String::new(), String::new()], [0, 0], code);
    while let Some(at) = next_register(rest) {
        let mut cursor = Cursor::new(&rest[at..]);
        let (register, part) = registers.operand(file, function, &mut cursor)?;
        let info = info_of(function, register);
        let whole = stand_ins.iter().find(|each| each.0 == register).map(|each| each.1).unwrap_or_else(|| {
            let is_vector = Sort::of(&info).is_per_lane();
            let (bank, next) = (if is_vector { Bank::Vgpr } else { Bank::Sgpr }, &mut next[usize::from(is_vector)]);
            let whole = PhysReg::new(bank, *next, info.shape.registers());
            *next = next.saturating_add(u16::from(whole.count).next_multiple_of(4)).min(1024);
            whole
        });
        stand_ins.push((register, whole));
        let part = part.unwrap_or(SubReg { first_half: 0, halves: halves(&info) });
        let half = (part.halves == 1).then_some(if part.first_half % 2 == 0 { Half::Low } else { Half::High });
        for (text, shift) in texts.iter_mut().zip([0, SHIFT]) {
            let first = whole.first + u16::from(part.first_half / 2) + shift;
            let stand_in = PhysReg { half, ..PhysReg::new(whole.bank, first, part.halves.div_ceil(2)) };
            let _ = write!(text, "{}{} ", &rest[..at], stand_in.assembly());
        }
        rest = cursor.rest();
    }
    texts.iter_mut().for_each(|text| *text += rest);
    let mut parse =
        |text: &str| file.parse_instruction(text)?.map_err(|error| Problem::from(format!("in `{code}`: {error}")));
    let (mut instruction, shifted) = (parse(&texts[0])?, parse(&texts[1])?);
    if instruction.description != shifted.description || instruction.description.has(Flags::VOPD | Flags::INDEXED) {
        return Err("the back end forms pairs itself, and virtual registers cannot be indexed".into());
    }
    let description = tied_form(file.isa, &instruction).unwrap_or(instruction.description);
    for (operand, other) in instruction.operands.iter_mut().zip(&shifted.operands) {
        let Some(named) = operand.as_physical().filter(|&named| Some(named) != other.as_physical()) else { continue };
        let found = stand_ins.iter().find(|(_, whole)| whole.overlaps(PhysReg { half: None, ..named }));
        let &(register, whole) = found.ok_or("a virtual register cannot stand here")?;
        let first_half = 2 * named.first.saturating_sub(whole.first) as u8 + u8::from(named.half == Some(Half::High));
        let part = SubReg { first_half, halves: if named.half.is_some() { 1 } else { 2 * named.count } };
        operand.kind = OperandKind::Virtual(
            register,
            Some(part).filter(|part| part.halves != halves(&info_of(function, register))),
        );
    }
    instruction.description = description;
    protect_sources(file, &mut instruction)?;
    let [text, _] = texts;
    Ok((instruction, text))
}

/// Where the next virtual register starts. A `%` before a blank is the operator.
pub(super) fn next_register(code: &str) -> Option<usize> {
    let mut signs = code.match_indices('%').map(|(at, _)| at);
    signs.find(|&at| register_name(&mut Cursor::new(&code[at..])).is_ok())
}

/// A matrix instruction's result may overlap no source, unless it replaces its accumulator. That is another opcode
/// with the same bytes.
fn tied_form(isa: Isa, instruction: &Instruction) -> Option<Description> {
    accumulating_in_place(isa, instruction.description).filter(|tied| tied.validate(&instruction.operands).is_ok())
}

/// Marks a result that must not overlap the sources, and refuses one that does.
fn protect_sources(file: &Assembler<'_>, instruction: &mut Instruction) -> Result<(), Problem> {
    let (description, rows) = (instruction.description, instruction.description.operands());
    let Some((result, sources)) = instruction.operands.split_first_mut().filter(|(result, _)| result.is_def()) else {
        return Ok(());
    };
    // After a page fault a scalar load runs again, although a part of its result may have been written.
    let may_replay = file.amd.features.xnack && file.amd.settings.xnack != Some(false);
    if description.unit() == Unit::ScalarMemory && rows[0].class.halves > 2 && may_replay {
        result.flags |= OperandFlags::EARLY_CLOBBER;
    }
    let overlaps = |source: &Operand| match (result.kind, source.kind) {
        (OperandKind::Virtual(a, Some(x)), OperandKind::Virtual(b, Some(y))) => {
            a == b && x.first_half < y.first_half + y.halves && y.first_half < x.first_half + x.halves
        }
        _ => virtual_register(result).is_some_and(|register| virtual_register(source) == Some(register)),
    };
    let is_early = rows[0].is_early_clobber || result.flags.contains(OperandFlags::EARLY_CLOBBER);
    if is_early && sources.iter().zip(&rows[1..]).any(|(source, row)| row.tied_to.is_none() && overlaps(source)) {
        return Err("this instruction's result must not overlap its sources; give it a register of its own".into());
    }
    Ok(())
}

impl Body {
    pub fn declare(
        &mut self,
        file: &mut Assembler<'_>,
        directive: &str,
        cursor: &mut Cursor<'_>,
    ) -> Result<(), Problem> {
        let name = register_name(cursor)?;
        self.add_register(name, declared(file, directive, cursor)?).map(drop)
    }

    pub fn add_register(&mut self, name: &str, info: ValueInfo) -> Result<VirtReg, Problem> {
        let register = self.routine.function.add_virtual_register(info);
        self.registers.name(name, register).map(|()| register)
    }

    /// An instruction in the syntax of assembly.
    pub fn instruction(&mut self, file: &mut Assembler<'_>, code: &str) -> Result<(), Problem> {
        let (mut instruction, text) = self.parse_and_declare(file, code)?;
        let (description, vgprs) = (instruction.description, file.target.registers.counts()[FileId::VGPR.index()]);
        for (operand, row) in instruction.operands.iter_mut().zip(description.operands()) {
            match operand.kind {
                OperandKind::Text(span) if description.has(Flags::BRANCH) => {
                    *operand = self.target(&text[span.range()])
                }
                OperandKind::Text(span) => {
                    let advice = "is not a number that is set before this; `address` gives the address of a symbol";
                    return Err(format!("`{}` {advice}", &text[span.range()]).into());
                }
                OperandKind::Virtual(register, _) if row.class.vector_limit < vgprs => {
                    let info = self.routine.function.virtual_register_mut(register);
                    if Sort::of(info).is_per_lane() {
                        keep_below(info, row.class.vector_limit);
                    }
                }
                _ => {}
            }
        }
        self.push(description, &instruction.operands)
    }

    /// Parses `code`. A register that is new is a result, and is declared as the first kind of result that fits.
    fn parse_and_declare(&mut self, file: &mut Assembler<'_>, code: &str) -> Result<(Instruction, String), Problem> {
        let mut cursor = Cursor::new(code);
        let mut sorts = Vec::new();
        for description in file.isa.find_mnemonic(&cursor.word().to_ascii_lowercase()) {
            for row in description.operands().iter().filter(|row| row.is_def) {
                let sort = match (row.class.banks.contains(Bank::Vgpr), row.class.halves) {
                    _ if row.is_lane_mask => Sort::Mask,
                    (true, 1) => Sort::Half,
                    (true, _) => Sort::Vector(row.class.registers()),
                    (false, _) => Sort::Scalar(row.class.registers()),
                };
                sorts.extend((!sorts.contains(&sort)).then_some(sort));
            }
        }
        // The results come first, and an instruction has two at most.
        let mut new = Vec::new();
        for operand in cursor.rest().split(',').take(2).filter(|_| !sorts.is_empty()) {
            let mut operand = Cursor::new(operand);
            if let Ok(name) = register_name(&mut operand)
                && !matches!(operand.peek(), Some(b'[' | b'.'))
                && self.registers.get(name).is_none()
            {
                new.push((name, self.add_register(name, sorts[0].info(file.target))?));
            }
        }
        let parse = |body: &mut Self, file: &mut Assembler<'_>, code: &str| body.parse_with(file, code, &new, &sorts);
        parse(self, file, code).or_else(|problem| self.with_moves(file, code, parse).ok_or(problem))
    }

    /// Parses `code`, with each of the `new` registers as the first of `sorts` that fits.
    fn parse_with(
        &mut self,
        file: &mut Assembler<'_>,
        code: &str,
        new: &[(&str, VirtReg)],
        sorts: &[Sort],
    ) -> Result<(Instruction, String), Problem> {
        let mut failure = None;
        for choice in 0..sorts.len().pow(new.len() as u32) {
            for (&(_, register), sort) in new.iter().zip([choice % sorts.len().max(1), choice / sorts.len().max(1)]) {
                *self.routine.function.virtual_register_mut(register) = sorts[sort].info(file.target);
            }
            let (instruction, text) = match parse(file, &self.routine.function, &self.registers, code) {
                Ok(parsed) => parsed,
                Err(problem) => {
                    failure.get_or_insert(problem);
                    continue;
                }
            };
            let rows = instruction.operands.iter().zip(instruction.description.operands());
            let reads = rows.filter(|(operand, row)| !operand.is_def() && row.tied_to.is_none());
            let is_in_doubt =
                |(read, row): (&Operand, _)| read.as_constant().is_some_and(|it| depends_on_extension(row, it));
            if !instruction.description.takes_long_literal() && reads.clone().any(is_in_doubt) {
                return Err("the hardware may extend this literal to another 64-bit number".into());
            }
            let unwritten =
                reads.clone().find_map(|(read, _)| new.iter().find(|each| virtual_register(read) == Some(each.1)));
            return match unwritten {
                Some((name, _)) => Err(unwritten_error(name)),
                None => Ok((instruction, text)),
            };
        }
        Err(failure.expect("there is at least one choice"))
    }

    /// `copy TO, FROM`, `address %TO, SYMBOL`, `barrier` and `fence ORDER, SCOPE`.
    pub fn pseudo(&mut self, file: &mut Assembler<'_>, name: &str, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        if matches!(name, "barrier" | "fence") {
            return self.synchronise(name == "barrier", cursor);
        }
        let mut result = *cursor;
        cursor.take(cursor.rest().find(',').unwrap_or(cursor.rest().len()));
        cursor.expect(",")?;
        let (opcode, sources, (is_vector, size)) = if name == "copy" {
            let source = self.register(file, cursor)?;
            (op::COPY, vec![source], self.extent(&source))
        } else {
            let symbol = Operand::new(OperandKind::Text(self.routine.function.add_text(&cursor.name()?)));
            (op::SI_PC_ADD_REL_OFFSET, vec![symbol, symbol], (false, 4))
        };
        let mut after = result;
        if let Ok(new) = register_name(&mut after)
            && after.peek() == Some(b',')
            && self.registers.get(new).is_none()
        {
            let sort = if size == 1 {
                Sort::Half
            } else if is_vector {
                Sort::Vector(size / 2)
            } else {
                Sort::Scalar(size / 2)
            };
            self.add_register(new, sort.info(file.target))?;
        }
        let written = self.register(file, &mut result)?.with(OperandFlags::DEF);
        result.expect(",")?;
        let (takes_vector, room) = self.extent(&written);
        if room != size || (is_vector && !takes_vector) || (takes_vector && name == "address") {
            return Err(format!("the result of `{name}` has the wrong width or kind").into());
        }
        self.push(self.describe(opcode)?, &[&[written], &sources[..]].concat())
    }

    /// Whether a register operand is a vector one, and its size in halves.
    pub fn extent(&self, operand: &Operand) -> (bool, u8) {
        match operand.kind {
            OperandKind::Virtual(register, part) => {
                let info = info_of(&self.routine.function, register);
                (Sort::of(&info).is_per_lane(), part.map_or(halves(&info), |part| part.halves))
            }
            OperandKind::Physical(named) => {
                (named.bank.is_vector(), if named.half.is_some() { 1 } else { 2 * named.count })
            }
            _ => (false, 0),
        }
    }

    /// Appends what the builder makes of a barrier or a fence.
    fn synchronise(&mut self, is_barrier: bool, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let mut fence = Fence::workgroup();
        if !is_barrier || !cursor.is_empty() {
            let orders =
                [("acquire", Ordering::Acquire), ("release", Ordering::Release), ("acq_rel", Ordering::AcqRel)];
            let order = orders.into_iter().chain([("seq_cst", Ordering::SeqCst)]).find(|(name, _)| cursor.eat(name));
            fence.order = order.ok_or_else(|| cursor.expected("acquire, release, acq_rel or seq_cst"))?.1;
            cursor.expect(",")?;
            let scopes = [("workgroup", Scope::Workgroup), ("agent", Scope::Agent), ("system", Scope::System)];
            let scope = scopes.into_iter().find(|(name, _)| cursor.eat(name));
            fence.scope = scope.ok_or_else(|| cursor.expected("workgroup, agent or system"))?.1;
        }
        let mut builder = Kernel::new("", &self.routine.target, self.routine.launch);
        if is_barrier {
            builder.barrier(fence)
        } else {
            builder.fence(fence)
        }
        let steps = &builder.routine_mut().function;
        (0..steps.num_insts())
            .map(Inst::new)
            .try_for_each(|step| self.push(steps.description(step), &listed(steps, step)))
    }

    pub fn describe(&self, opcode: Opcode) -> Result<Description, Problem> {
        Ok(self.isa.describe(opcode).ok_or("this target does not have the opcode")?)
    }

    /// Takes a virtual or a physical register.
    pub fn register(&mut self, file: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<Operand, Problem> {
        if let Some(register) = physical(cursor) {
            return Ok(Operand::read(register));
        }
        let (register, part) = self.registers.operand(file, &self.routine.function, cursor)?;
        Ok(Operand::new(OperandKind::Virtual(register, part)))
    }

    /// `.op OPCODE OPERAND, ...`: any opcode of MIR, with the operands of its row in the table.
    pub fn raw_instruction(&mut self, file: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let start = *cursor;
        let description =
            self.describe(Opcode::find(cursor.word()).ok_or_else(|| start.expected("an opcode of MIR"))?)?;
        let mut operands = Vec::new();
        file.list(cursor, |file, cursor| {
            let mut flags = OperandFlags::empty();
            while let Some((_, flag)) = FLAGS.iter().find(|(word, _)| cursor.eat(&format!("{word} "))) {
                flags |= *flag;
            }
            let function = &mut self.routine.function;
            let operand = match cursor.peek() {
                _ if cursor.eat("preserves ") => {
                    Operand::new(OperandKind::RegisterMask(function.add_text(&cursor.text()?)))
                }
                Some(b'"') => Operand::new(OperandKind::Text(function.add_text(&cursor.text()?))),
                Some(b'-' | b'0'..=b'9') => Operand::constant(file.number(cursor)?),
                _ if description.has(Flags::BRANCH) && operands.is_empty() => self.target(cursor.word()),
                _ => self.register(file, cursor)?,
            };
            operands.push(operand.with(flags));
            Ok(())
        })?;
        let explicit = gpu_amdgpu::explicit_operands(&operands);
        let rows = description.operands();
        let is_amiss = |(operand, row): (&Operand, &gpu_isa::OperandInfo)| operand.is_def() != row.is_def;
        if explicit.len() < rows.len() || operands.len() > 100 || explicit.iter().zip(rows).any(is_amiss) {
            let (name, results) = (description.name(), rows.iter().filter(|row| row.is_def).count());
            return Err(format!("{name} takes {} operands, and `def` before the first {results}", rows.len()).into());
        }
        self.push(description, &operands)
    }
}

fn unwritten_error(name: &str) -> Problem {
    format!("`%{name}` is read before it is written or declared").into()
}

/// The operands of `inst` without those that its opcode always has hidden.
pub(super) fn listed(function: &Function, inst: Inst) -> Vec<Operand> {
    let operands = function.operands(inst);
    let explicit = gpu_amdgpu::explicit_operands(operands).len();
    let others = operands[explicit..].iter().skip(function.description(inst).hidden_operands().count());
    operands[..explicit].iter().chain(others).copied().collect()
}
