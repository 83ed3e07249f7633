//! Writes an allocated kernel as Xe assembly, for `iga64 -a -p=12p71 -Xauto-deps`.

use super::Error;
use super::kernel::{Base, Exit, GRF_BYTES, Instruction, Kernel, Mode, Operand, Region, Use};
use super::opcode::{CONDITIONS, Kind};
use std::fmt::{self, Display, Formatter};

/// The element types that the factors of a `dpas` may have, as vISA and as Xe assembly spell them.
const PRECISIONS: [(&str, &str); 8] =
    [("hf", "hf"), ("bf", "bf"), ("u8", "ub"), ("s8", "b"), ("u4", "u4"), ("s4", "s4"), ("u2", "u2"), ("s2", "s2")];

/// The types of the two factors, from `precision=hf.hf` in the comment of a `dpas`.
fn precisions(inst: &Instruction) -> Option<[&'static str; 2]> {
    let (_, stated) = inst.comment.split_once("precision=")?;
    let (first, second) = stated.split([' ', ';', ',']).next()?.split_once('.')?;
    let spelling = |name: &str| PRECISIONS.iter().find(|&&(known, _)| known == name).map(|&(_, spelling)| spelling);
    Some([spelling(first)?, spelling(second)?])
}

impl Kernel<'_> {
    /// The kernel as Xe assembly without dependency marks. Its labels start with `k{number}_`, so that
    /// several kernels can share a file.
    ///
    /// It is an error if an operand has no register, or if a `dpas` does not say what it multiplies.
    pub fn assembly(&self, number: usize) -> Result<String, Error> {
        for inst in self.insts.iter().filter(|inst| inst.kind != Kind::Coalesced) {
            self.require_registers(inst)?;
            if inst.kind == Kind::Matrix && precisions(inst).is_none() {
                let message = "IGC's dump does not say which types this `dpas` multiplies; get the G4 with \
                               scripts/opencl-to-g4, or add them to its comment, as in `precision=hf.hf`";
                return Err(Error::at(inst.line, message));
            }
        }
        Ok(Assembly { kernel: self, number }.to_string())
    }

    pub(super) fn require_registers(&self, inst: &Instruction) -> Result<(), Error> {
        for operand in self.operands_of(inst) {
            if let (Base::Variable(variable), Mode::Direct | Mode::Indirect { .. } | Mode::Address { home: None }) =
                (operand.base, operand.mode)
            {
                return Err(Error::at(inst.line, format!("{} has no register", self.variable_name(variable))));
            }
        }
        Ok(())
    }
}

struct Assembly<'k> {
    kernel: &'k Kernel<'k>,
    number: usize,
}

impl Display for Assembly<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kernel = self.kernel;
        writeln!(f, "// kernel {}, SIMD{}, {} GRFs", kernel.name, kernel.simd, kernel.grf_mode())?;
        for (index, block) in kernel.blocks.iter().enumerate() {
            if !block.label.is_empty() {
                writeln!(f, "k{}_{index}: // {}", self.number, block.label)?;
            }
            for inst in kernel.insts[block.insts.clone()].iter().filter(|inst| inst.kind != Kind::Coalesced) {
                self.instruction(f, inst, index)?;
            }
        }
        Ok(())
    }
}

impl Assembly<'_> {
    fn instruction(&self, f: &mut Formatter, inst: &Instruction, block: usize) -> fmt::Result {
        let kernel = self.kernel;
        kernel.write_prefix(f, inst, "~")?;
        match (inst.kind, inst.mnemonic) {
            (Kind::Pause, "wait") => return f.write_str("sync.bar null\n"),
            (Kind::Pause, "nop") => return f.write_str("nop\n"),
            (Kind::Pause, sync) => return writeln!(f, "{} null", sync.replace('_', ".")),
            (Kind::Goto, _) if matches!(kernel.exit(block), Exit::Backward { .. }) => f.write_str("goto.b")?,
            (Kind::Goto, _) => f.write_str("goto")?,
            (Kind::Return, _) => f.write_str("ret")?,
            (Kind::Send, send) => f.write_str(&send.replacen("sends", "send", 1))?,
            (_, "math.sqrt") => f.write_str("math.sqt")?,
            (_, "math.rsq") => f.write_str("math.rsqt")?,
            (_, mnemonic) => f.write_str(mnemonic)?,
        }
        if inst.kind != Kind::Jump {
            write!(f, " ({}|M{})", inst.lanes, inst.first_lane)?;
        }
        if let Some(condition) = inst.condition {
            kernel.write_condition(f, inst, CONDITIONS[usize::from(condition)].1)?;
        }
        match inst.kind {
            Kind::Send => self.message_operands(f, inst)?,
            Kind::Matrix => self.matrix_operands(f, inst)?,
            Kind::Join if inst.num_operands == 0 => {
                return writeln!(f, " k{0}_{block}_joined\nk{0}_{block}_joined:", self.number);
            }
            _ => self.operands(f, inst)?,
        }
        if inst.options.is_empty() { f.write_str("\n") } else { writeln!(f, " {{{}}}", inst.options) }
    }

    fn operands(&self, f: &mut Formatter, inst: &Instruction) -> fmt::Result {
        for (index, operand) in self.kernel.listed_operands(inst).enumerate() {
            f.write_str(if inst.saturates && index == 0 { " (sat)" } else { " " })?;
            match (operand.base, operand.mode, operand.region) {
                (Base::Block(block), ..) => write!(f, "k{}_{block}", self.number)?,
                _ if inst.kind.is_branch() => self.kernel.place(operand).fmt(f)?,
                // The unused second source of `math`.
                (Base::Null, ..) if index == 2 && inst.mnemonic.starts_with("math") => {}
                (_, Mode::Address { home }, _) => {
                    write!(f, "{:#x}:uw", home.unwrap_or(0).wrapping_add(operand.offset as u16))?
                }
                (.., Region::Ternary(vertical, horizontal)) if index == 3 => {
                    let region = Region::Stride(if horizontal == 0 { vertical } else { horizontal });
                    self.kernel.operand(&Operand { region, ..*operand }).fmt(f)?
                }
                // The other sources of three cannot encode a vertical stride of 2.
                (.., Region::Ternary(2, 0)) => {
                    self.kernel.operand(&Operand { region: Region::Ternary(4, 2), ..*operand }).fmt(f)?
                }
                _ => self.kernel.operand(operand).fmt(f)?,
            }
        }
        Ok(())
    }

    fn message_operands(&self, f: &mut Formatter, inst: &Instruction) -> fmt::Result {
        let operands: Vec<_> = self.kernel.listed_operands(inst).collect();
        let (registers, descriptors) = operands.split_at(if operands.len() == 5 { 3 } else { 2 });
        write!(f, " {} {}", whole_register(registers[0]), whole_register(registers[1]))?;
        match registers.get(2).map(|payload| (payload, payload.usage)) {
            Some((payload, Use::Payload { registers })) => write!(f, " {}:{registers}", whole_register(payload))?,
            _ => f.write_str(" null:0")?,
        }
        match descriptors {
            // The unit and the payload's length, which the low bits hold, are written out already.
            [extended, _] if let Some(bits) = extended.immediate() => write!(f, " {:#x}", bits & !0x7ff)?,
            [extended, _] => write!(f, " {}", self.kernel.place(extended))?,
            _ => f.write_str(" 0x0")?,
        }
        descriptors.last().map_or(Ok(()), |descriptor| write!(f, " {}", self.kernel.place(descriptor)))
    }

    fn matrix_operands(&self, f: &mut Formatter, inst: &Instruction) -> fmt::Result {
        let factors = precisions(inst).unwrap_or_default();
        for (index, operand) in self.kernel.listed_operands(inst).enumerate() {
            match index {
                0 | 1 => write!(f, " {}:{}", whole_register(operand), operand.element.map_or("f", |sum| sum.name()))?,
                2 => write!(f, " {}:{}", whole_register(operand), factors[0])?,
                _ => write!(f, " {}.0:{}", whole_register(operand), factors[1])?,
            }
        }
        Ok(())
    }
}

fn whole_register(operand: &Operand) -> impl Display {
    fmt::from_fn(|f| match operand.base {
        Base::Null => f.write_str("null"),
        _ => write!(f, "r{}", operand.offset / GRF_BYTES),
    })
}
