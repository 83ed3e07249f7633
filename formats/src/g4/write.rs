//! Writes G4 IR in the grammar of IGC's dumps.

use super::kernel::{Base, GRF_BYTES, Instruction, Kernel, Mode, Operand, Region, UNRELOCATED, Use};
use super::opcode::{COALESCED, CONDITIONS, Kind, MODIFIERS, SPECIAL_REGISTERS};
use gpu_targets::FileId;
use std::fmt::{self, Display, Formatter};

/// The register at `byte` of `file`, as in `r5.4`. Its elements have `unit` bytes.
pub(super) fn register(file: FileId, byte: u32, unit: u32) -> impl Display {
    let (prefix, size) = match file {
        FileId::GRF => ('r', GRF_BYTES),
        FileId::FLAG => ('f', 4),
        _ => ('a', 32),
    };
    fmt::from_fn(move |f| write!(f, "{prefix}{}.{}", byte / size, byte % size / unit))
}

impl Display for Region {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Absent => Ok(()),
            Self::Stride(h) => write!(f, "<{h}>"),
            Self::Rows(v, w, h) => write!(f, "<{v};{w},{h}>"),
            Self::Ternary(v, h) => write!(f, "<{v};{h}>"),
            Self::Gathered(w, h) => write!(f, "<{w},{h}>"),
        }
    }
}

impl Kernel<'_> {
    /// What `operand` names, without region or type.
    pub(super) fn place(&self, operand: &Operand) -> impl Display {
        let (offset, unit) = (operand.offset, operand.offset_unit());
        fmt::from_fn(move |f| match operand.base {
            Base::Null => f.write_str("null"),
            Base::Register(file) => register(file, offset, unit).fmt(f),
            Base::Special { name, number } => {
                write!(f, "{}{number}.{}", SPECIAL_REGISTERS[usize::from(name)], offset / unit)
            }
            Base::Immediate([low, high]) => write!(f, "{:#x}", u64::from(high) << 32 | u64::from(low)),
            Base::Symbol { index, is_high } => {
                let (half, name) = (if is_high { "_HI" } else { "" }, self.symbols[index as usize]);
                write!(f, "@R_SYM_ADDR_32{half}(\"{name}\",{UNRELOCATED:#X})")
            }
            Base::Block(block) => f.write_str(self.blocks[block as usize].label),
            Base::Variable(variable) => {
                let name = self.variables[variable as usize].name;
                match operand.usage {
                    Use::Condition | Use::Predicate { .. } => write!(f, "{name}.{}", offset / 2),
                    _ if offset % unit != 0 => write!(f, "{name}_{offset}(0,0)"),
                    _ => write!(f, "{name}({},{})", offset / GRF_BYTES, offset % GRF_BYTES / unit),
                }
            }
        })
    }

    /// `operand` as a destination or a source, which Xe assembly spells alike.
    pub(super) fn operand(&self, operand: &Operand) -> impl Display {
        fmt::from_fn(move |f| {
            f.write_str(MODIFIERS[usize::from(operand.modifier)])?;
            match (operand.mode, operand.base, operand.usage) {
                (Mode::Address { home }, Base::Variable(variable), _) => {
                    let variable = &self.variables[variable as usize];
                    write!(f, "&{}", variable.name)?;
                    if let Some(home) = home {
                        let home = register(FileId::GRF, home.into(), variable.element.bytes());
                        write!(f, "({home}:{})", variable.element.name())?;
                    }
                    write!(f, "{:+}", operand.offset.cast_signed())?;
                }
                (Mode::Indirect { displacement }, ..) => write!(f, "r[{}, {displacement}]", self.place(operand))?,
                (_, Base::Register(_), Use::Payload { .. } | Use::Result { .. })
                    if operand.region == Region::Absent && operand.offset.is_multiple_of(GRF_BYTES) =>
                {
                    write!(f, "r{}", operand.offset / GRF_BYTES)?
                }
                _ => self.place(operand).fmt(f)?,
            }
            operand.region.fmt(f)?;
            operand.element.map_or(Ok(()), |element| write!(f, ":{}", element.name()))
        })
    }

    /// The `(W&!f0.0)` before an instruction, with `not` for the inversion.
    pub(super) fn write_prefix(&self, f: &mut Formatter, inst: &Instruction, not: &str) -> fmt::Result {
        let predicate = self.operands_of(inst).iter().find_map(|operand| match operand.usage {
            Use::Predicate { group, any } => Some((operand, group, any)),
            _ => None,
        });
        let Some((flag, group, any)) = predicate else {
            return f.write_str(if inst.no_mask { "(W) " } else { "    " });
        };
        let (no_mask, not) = (if inst.no_mask { "W&" } else { "" }, if flag.modifier == 0 { "" } else { not });
        write!(f, "({no_mask}{not}{}", self.place(flag))?;
        if group > 1 {
            write!(f, ".{}{group}h", if any { "any" } else { "all" })?;
        }
        f.write_str(") ")
    }

    /// The `(lt)f0.0` of an instruction. A selection names a flag that it does not write.
    pub(super) fn write_condition(&self, f: &mut Formatter, inst: &Instruction, name: &str) -> fmt::Result {
        match self.operands_of(inst).iter().find(|operand| operand.usage == Use::Condition) {
            Some(flag) => write!(f, " ({name}){}", self.place(flag)),
            None => write!(f, " ({name})f0.0"),
        }
    }

    /// The operands that stand after the condition.
    pub(super) fn listed_operands(&self, inst: &Instruction) -> impl Iterator<Item = &Operand> {
        let operands = self.operands_of(inst).iter();
        operands.filter(|operand| !matches!(operand.usage, Use::Condition | Use::Predicate { .. }))
    }

    /// `inst` up to its comment.
    pub(super) fn write_code(&self, f: &mut Formatter, inst: &Instruction) -> fmt::Result {
        self.write_prefix(f, inst, "!")?;
        f.write_str(inst.mnemonic)?;
        match (inst.kind, inst.first_lane) {
            (Kind::Pause, _) if inst.mnemonic == "wait" => f.write_str(" null:ud")?,
            (Kind::Pause, _) => {}
            (_, 0) => write!(f, " ({})", inst.lanes)?,
            (_, first) => write!(f, " ({}|M{first})", inst.lanes)?,
        }
        if let Some(condition) = inst.condition {
            self.write_condition(f, inst, CONDITIONS[usize::from(condition)].0)?;
        }
        for operand in self.listed_operands(inst) {
            match (inst.kind, operand.base) {
                (Kind::Call | Kind::Return, Base::Variable(_)) => continue,
                (Kind::Return, _) => f.write_str("  null<1>:ud")?,
                _ => {}
            }
            f.write_str(if inst.saturates && operand.is_written() { "  (sat)" } else { "  " })?;
            self.operand(operand).fmt(f)?;
        }
        if inst.options.is_empty() { Ok(()) } else { write!(f, " {{{}}}", inst.options) }
    }

    fn write_instruction(&self, f: &mut Formatter, inst: &Instruction) -> fmt::Result {
        if inst.kind == Kind::Coalesced {
            f.write_str(COALESCED)?;
        }
        self.write_code(f, inst)?;
        match self.scratch_block(inst).filter(|_| inst.comment.is_empty()) {
            Some(block) => {
                let (what, result, payload) =
                    if block.writes { ("spill", 0, block.registers) } else { ("fill", block.registers, 0) };
                let slot = block.slot;
                writeln!(
                    f,
                    " // dstLen={result}, src0Len=1, src1Len={payload}; scratch space {what}: offset[{slot}x32]"
                )
            }
            None if inst.comment.is_empty() => f.write_str("\n"),
            None => writeln!(f, " //{}", inst.comment),
        }
    }
}

/// The kernel as G4 IR. Aliases are left out, since operands name their roots.
impl Display for Kernel<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, ".kernel {}", self.name)?;
        for variable in self.variables.iter().filter(|variable| !["", Self::R0].contains(&variable.name)) {
            write!(f, "//.declare {} ({})  rf=", variable.name, variable.id)?;
            match variable.file {
                FileId::GRF => f.write_str("r")?,
                FileId::FLAG => write!(f, "f{}", variable.flag_bits)?,
                _ => f.write_str("a")?,
            }
            let (bytes, element, words) = (variable.bytes, variable.element, variable.align / 2);
            write!(f, " size={bytes} type={} align={words} words", element.name())?;
            let unit = if variable.file == FileId::GRF { element.bytes() } else { 2 };
            match variable.home {
                Some(home) => writeln!(f, " ({})", register(variable.file, home, unit))?,
                None => f.write_str("\n")?,
            }
        }
        writeln!(f, "\n// simdSize = {}", self.simd)?;
        self.required_simd.map_or(Ok(()), |lanes| writeln!(f, "// reqdSubGroupSize = {lanes}"))?;
        self.grfs.map_or(Ok(()), |grfs| writeln!(f, "// numGRF = {grfs}"))?;
        self.source_digest.map_or(Ok(()), |digest| writeln!(f, "// source = {digest}"))?;
        for block in &self.blocks {
            if !block.heading.is_empty() {
                writeln!(f, "\n{}", block.heading)?;
            }
            if !block.label.is_empty() {
                writeln!(f, "{}:", block.label)?;
            }
            self.insts[block.insts.clone()].iter().try_for_each(|inst| self.write_instruction(f, inst))?;
        }
        Ok(())
    }
}
