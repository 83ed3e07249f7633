//! The rules of dg2 that `iga64` does not enforce.

use crate::g4::Error;
use crate::g4::footprint::Footprint;
use crate::g4::kernel::{
    Base, END_OF_THREAD_REGISTERS, GRF_BYTES, Instruction, Kernel, Mode, Operand, REGISTER_BITS, Use,
};
use crate::g4::opcode::Kind;
use crate::g4::write::register;
use gpu_targets::FileId;
use std::ops::Range;

fn intersect(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start < b.end && b.start < a.end
}

/// What `operand` touches, if it names general registers directly.
fn general(inst: &Instruction, operand: &Operand) -> Option<Footprint> {
    (operand.base == Base::Register(FileId::GRF) && operand.mode == Mode::Direct).then(|| operand.footprint(inst))?
}

fn bits(footprint: Footprint) -> Range<u32> {
    footprint.start..footprint.end()
}

impl Kernel<'_> {
    /// The general registers of an allocated kernel's thread: as the text states, or else as the place of
    /// its last message shows.
    pub fn grf_mode(&self) -> u16 {
        let ends_high = |inst: &Instruction| {
            let is_high =
                |payload: Footprint| payload.start >= u32::from(256 - END_OF_THREAD_REGISTERS) * REGISTER_BITS;
            inst.ends_thread && self.operands_of(inst).iter().filter_map(|operand| general(inst, operand)).any(is_high)
        };
        self.grfs.unwrap_or_else(|| if self.insts.iter().any(ends_high) { 256 } else { 128 })
    }

    /// Finds what dg2 cannot run wherever the variables are put.
    pub fn validate(&self) -> Result<(), Error> {
        self.insts.iter().try_for_each(|inst| self.operands_fit(inst, 256).map_err(|fault| Error::at(inst.line, fault)))
    }

    /// Holds an allocated kernel to the rules that need no input to compare with.
    pub(super) fn validate_allocated(&self) -> Result<(), Error> {
        let grfs = self.grf_mode().into();
        for inst in self.insts.iter().filter(|inst| inst.kind != Kind::Coalesced) {
            self.require_registers(inst)?;
            let rules = self.operands_fit(inst, grfs).and_then(|()| self.payloads_fit(inst, grfs));
            rules.map_err(|fault| Error::at(inst.line, fault))?;
        }
        Ok(())
    }

    fn operands_fit(&self, inst: &Instruction, grfs: u32) -> Result<(), String> {
        // A kernel of one lane is explicit SIMD, which runs with all lanes on.
        if inst.is_masked() && self.simd > 1 && inst.first_lane + inst.lanes > self.simd {
            return Err(format!("lane {} is outside a SIMD{} thread", inst.first_lane + inst.lanes - 1, self.simd));
        }
        for operand in self.operands_of(inst) {
            let is_arithmetic = matches!(operand.usage, Use::Destination | Use::Source);
            let fault = |what: &str| Err(format!("`{}` {what}", self.operand(operand)));
            if is_arithmetic && operand.element_bytes() == 8 {
                return fault("has a 64-bit type, and dg2 has no 64-bit arithmetic");
            }
            let (Some(file), Some(footprint)) = (self.file_of(operand), operand.footprint(inst)) else { continue };
            let home = match operand.base {
                Base::Variable(variable) => self.variables[variable as usize].home,
                _ => Some(0),
            };
            let offset = operand.offset + home.unwrap_or(0);
            let footprint = Footprint { start: footprint.start + 8 * home.unwrap_or(0), ..footprint };
            let end = footprint.end();
            match file {
                FileId::GRF if is_arithmetic && footprint.registers() > 2 => {
                    return fault(&format!("spans {} registers, and the most is two", footprint.registers()));
                }
                FileId::GRF if !is_arithmetic && !offset.is_multiple_of(GRF_BYTES) => {
                    return fault("must start a register");
                }
                FileId::GRF if home.is_some() && end > grfs * REGISTER_BITS => {
                    return fault(&format!(
                        "reaches r{}, and the thread has {grfs} registers",
                        (end - 1) / REGISTER_BITS
                    ));
                }
                FileId::FLAG if end > offset / 4 * 32 + 32 => {
                    let lanes = inst.first_lane..inst.first_lane + inst.lanes;
                    return fault(&format!("has no bits for lanes {} to {}", lanes.start, lanes.end - 1));
                }
                FileId::ADDRESS if end > REGISTER_BITS => return fault("reaches past the end of a0"),
                _ => {}
            }
        }
        self.payloads_are_apart(inst).map_err(str::to_owned)
    }

    fn payloads_are_apart(&self, inst: &Instruction) -> Result<(), &'static str> {
        let place = |index: usize| {
            let operand = self.listed_operands(inst).nth(index).filter(|it| self.file_of(it) == Some(FileId::GRF))?;
            let Range { start, end } = bits(operand.footprint(inst)?);
            Some(match operand.base {
                Base::Variable(variable) if let Some(home) = self.variables[variable as usize].home => {
                    (Base::Register(FileId::GRF), 8 * home + start..8 * home + end)
                }
                base => (base, start..end),
            })
        };
        let meet = |a, b| place(a).zip(place(b)).is_some_and(|(a, b)| a.0 == b.0 && intersect(&a.1, &b.1));
        let start = |index| place(index).map(|(_, bits)| bits.start);
        match inst.kind {
            Kind::Matrix if meet(0, 2) => Err("the result of `dpas` overlaps its src1"),
            Kind::Matrix if meet(0, 1) && start(0) != start(1) => Err("the result of `dpas` overlaps its src0 in part"),
            Kind::Send if meet(1, 2) => Err("the two payloads of the send overlap"),
            _ => Ok(()),
        }
    }

    fn payloads_fit(&self, inst: &Instruction, grfs: u32) -> Result<(), String> {
        if inst.kind != Kind::Send {
            return Ok(());
        }
        let operands: Vec<_> = self.listed_operands(inst).collect();
        let range = |index: usize| operands.get(index).and_then(|operand| general(inst, operand)).map_or(0..0, bits);
        let last_registers = grfs - u32::from(END_OF_THREAD_REGISTERS);
        let is_low = |index| !range(index).is_empty() && range(index).start < last_registers * REGISTER_BITS;
        let length = |index| range(index).len() as u32 / REGISTER_BITS;
        let lengths = |data: u32, writes: bool| if writes { [0, 1, data] } else { [data, 1, 0] };
        Err(match (self.scratch_block(inst), operands.last()) {
            _ if inst.ends_thread && (is_low(1) || is_low(2)) => {
                format!("the payload of an EOT send must lie in r{last_registers} to r{}", grfs - 1)
            }
            (Some(block), _) if [0, 1, 2].map(length) != lengths(block.registers, block.writes) => {
                format!("this scratch message must have a header and move {} registers", block.registers)
            }
            (_, Some(Operand { base: Base::Register(_), offset: 1.., .. })) => "a descriptor must be in a0.0".into(),
            _ => return Ok(()),
        })
    }
}

/// An instruction of the input, and what it has become.
pub(super) struct Pair<'k> {
    pub before: &'k Kernel<'k>,
    pub after: &'k Kernel<'k>,
    pub old: &'k Instruction<'k>,
    pub new: &'k Instruction<'k>,
}

impl<'k> Pair<'k> {
    pub fn operands(&self) -> impl Iterator<Item = (&'k Operand, &'k Operand)> + use<'k> {
        self.before.operands_of(self.old).iter().zip(self.after.operands_of(self.new))
    }

    /// Holds the registers of the new instruction to what the variables of the old one ask.
    pub fn validate(&self) -> Result<(), Error> {
        self.alignment().and_then(|()| self.overlap()).map_err(|fault| Error::at(self.new.line, fault))
    }

    fn alignment(&self) -> Result<(), String> {
        for (old, new) in self.operands() {
            let Base::Variable(index) = old.base else { continue };
            let variable = &self.before.variables[index as usize];
            let start = match new.mode {
                _ if variable.file != FileId::GRF || variable.home.is_some() => continue,
                Mode::Address { home } => home.unwrap_or(0).into(),
                _ => new.offset.wrapping_sub(old.offset),
            };
            let uses_accumulator = old.usage == Use::Destination && self.before.aligns_destination(self.old);
            let is_whole = variable.bytes >= GRF_BYTES || uses_accumulator;
            let align = if is_whole { GRF_BYTES } else { variable.align.min(GRF_BYTES) };
            if !start.is_multiple_of(align) {
                return Err(format!("{} must start at a multiple of {align} bytes", self.before.variable_name(index)));
            }
            if !is_whole && start % GRF_BYTES + variable.bytes > GRF_BYTES {
                return Err(format!("{} lies across two registers", self.before.variable_name(index)));
            }
        }
        Ok(())
    }

    /// An operand of two registers is done in halves, so it must be on the other operand or off it.
    fn overlap(&self) -> Result<(), String> {
        let mut operands = self.operands().filter(|(old, _)| matches!(old.usage, Use::Destination | Use::Source));
        let Some((old_result, result)) = operands.next() else { return Ok(()) };
        let Some(written) = general(self.new, result) else { return Ok(()) };
        for (old_source, source) in operands {
            let Some(read) = general(self.new, source) else { continue };
            let spans = [written, read].map(|footprint| (footprint.start / REGISTER_BITS, footprint.registers()));
            let is_split = spans.iter().any(|&(_, registers)| registers > 1);
            let is_as_in_input = old_result.base == old_source.base
                && old_result.offset.wrapping_sub(old_source.offset) == result.offset.wrapping_sub(source.offset);
            if is_split && spans[0] != spans[1] && !is_as_in_input && intersect(&bits(written), &bits(read)) {
                return Err(partial_overlap(result, source));
            }
        }
        Ok(())
    }
}

fn partial_overlap(result: &Operand, source: &Operand) -> String {
    let [result, source] =
        [result, source].map(|operand| register(FileId::GRF, operand.offset, operand.element_bytes()));
    format!("the destination {result} overlaps the source {source} in part, so one half destroys the other")
}

/// Holds a copy that only the allocated kernel has to the rule of halves.
pub(super) fn validate_copy(inst: &Instruction, to: &Operand, from: &Operand) -> Result<(), Error> {
    match (general(inst, to), general(inst, from)) {
        (Some(written), Some(read))
            if written.registers() > 1 && read.start < written.start && written.start < read.end() =>
        {
            Err(Error::at(inst.line, partial_overlap(to, from)))
        }
        _ => Ok(()),
    }
}
