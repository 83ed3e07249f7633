//! Writes an allocated kernel as Xe assembly, for `iga64 -a -p=12p71`.

use super::Error;
use super::arrays::Arrays;
use super::kernel::{Base, Exit, GRF_BYTES, Instruction, Kernel, Mode, Operand, Region, UNRELOCATED, Use};
use super::opcode::{CONDITIONS, Kind};
use gpu_flow::{Block, EntityRef, Inst};
use gpu_scoreboard::{Line, Marks, NewInst, Origin, Until};
use gpu_targets::waits::{DG2_SCOREBOARD, PipeId};
use std::fmt::{self, Display, Formatter};

/// The element types that the factors of a `dpas` may have, as vISA and as Xe assembly spell them.
const PRECISIONS: [(&str, &str); 8] =
    [("hf", "hf"), ("bf", "bf"), ("u8", "ub"), ("s8", "b"), ("u4", "u4"), ("s4", "s4"), ("u2", "u2"), ("s2", "s2")];

/// The types of the two factors as indices into [`PRECISIONS`], from `precision=hf.hf` in the comment of a `dpas`.
pub(super) fn precisions(inst: &Instruction) -> Option<[usize; 2]> {
    let (_, stated) = inst.comment.split_once("precision=")?;
    let (first, second) = stated.split([' ', ';', ',']).next()?.split_once('.')?;
    let index = |name: &str| PRECISIONS.iter().position(|&(known, _)| known == name);
    Some([index(first)?, index(second)?])
}

/// What the encoding of an instruction leaves out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note<'t> {
    /// Its immediate is half of the address of a program's variable, which the loader fills in.
    Relocation {
        /// The variable.
        symbol: &'t str,
        /// Whether it is the high half.
        is_high: bool,
    },
    /// Its comment in the assembly, which [`xe`](crate::xe) reads.
    Comment(String),
}

impl<'t> Kernel<'t> {
    /// The kernel as Xe assembly, with its scoreboard marks if that pass has run. Its labels start with `k{number}_`,
    /// so that several kernels can share a file.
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
        Ok(Assembly::new(self, number).to_string())
    }

    /// How many instructions its [`assembly`](Self::assembly) has.
    pub fn num_machine_instructions(&self) -> usize {
        (0..self.blocks.len()).map(|block| self.lines(block).count()).sum()
    }

    /// The notes on the instructions of the [`assembly`](Self::assembly), each with its instruction's number there.
    pub fn notes(&self) -> Vec<(usize, Note<'t>)> {
        let (arrays, lines) = (Arrays::of(self), (0..self.blocks.len()).flat_map(|block| self.lines(block)));
        let note = |line: Line| if let Origin::Original(inst) = line.inst { self.note(inst, &arrays) } else { None };
        lines.enumerate().filter_map(|(number, (_, line))| Some((number, note(line)?))).collect()
    }

    /// The machine instructions of `block`, each with its index among the lines of the marking, or without one among
    /// the instructions.
    pub(super) fn lines(&self, block: usize) -> impl Iterator<Item = (usize, Line)> {
        let marking = self.marking.as_ref();
        let positions = marking.map_or(self.blocks[block].insts.clone(), |it| it.lines_of(Block::new(block)));
        let plain = |inst| Line { inst: Origin::Original(Inst::new(inst)), marks: Marks::default() };
        let lines = positions.map(move |at| (at, marking.map_or_else(|| plain(at), |marking| marking.lines[at])));
        lines.filter(|(_, line)| !matches!(line.inst, Origin::Original(inst) if self.insts[inst.index()].kind == Kind::Coalesced))
    }

    fn note(&self, inst: Inst, arrays: &Arrays) -> Option<Note<'t>> {
        let inst = &self.insts[inst.index()];
        let operands = self.operands_of(inst);
        if inst.kind == Kind::Send && self.descriptor(inst).is_none() {
            let lengths = operands.iter().filter_map(|operand| match operand.usage {
                Use::Result { registers } | Use::Payload { registers } => Some(registers),
                _ => None,
            });
            let lengths: Vec<_> = lengths.chain([0]).collect();
            return Some(Note::Comment(format!("wr:{}+{}, rd:{}", lengths[1], lengths[2], lengths[0])));
        }
        if let Some(&Operand { base: Base::Symbol { index, is_high }, .. }) = operands.last() {
            return Some(Note::Relocation { symbol: self.symbols[index as usize], is_high });
        }
        let indirect = (inst.first_operand..).zip(operands).filter(|(_, it)| matches!(it.mode, Mode::Indirect { .. }));
        let reached = indirect.flat_map(|(index, _)| arrays.reached_by(self, index));
        let reached: String =
            reached.map(|registers| format!(" r{}-r{}", registers.start, registers.end - 1)).collect();
        (!reached.is_empty()).then(|| Note::Comment(format!("reaches{reached}")))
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

pub(super) struct Assembly<'k> {
    kernel: &'k Kernel<'k>,
    number: usize,
    arrays: Arrays,
}

impl Display for Assembly<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let kernel = self.kernel;
        writeln!(f, "// kernel {}, SIMD{}, {} GRFs", kernel.name, kernel.simd, kernel.grf_mode())?;
        for (index, block) in kernel.blocks.iter().enumerate() {
            if !block.label.is_empty() {
                writeln!(f, "k{}_{index}: // {}", self.number, block.label)?;
            }
            for (position, line) in kernel.lines(index) {
                self.code(f, index, position, line)?;
                match line.inst {
                    Origin::Original(inst) => self.comment(f, inst, index)?,
                    Origin::New(new) => f.write_str(purpose(new))?,
                }
                f.write_str("\n")?;
            }
        }
        Ok(())
    }
}

/// Writes what stands between the braces.
pub(super) fn write_options(f: &mut Formatter, options: &str, marks: Marks) -> fmt::Result {
    let separator = if options.is_empty() || marks.is_empty() { "" } else { "," };
    if options.is_empty() && marks.is_empty() {
        return Ok(());
    }
    write!(f, " {{{options}{separator}{}}}", marks.display(&DG2_SCOREBOARD))
}

/// The comment on an instruction that the scoreboard pass has added.
fn purpose(new: NewInst) -> &'static str {
    match new {
        NewInst::Sync | NewInst::SyncAll(..) => "",
        NewInst::CommitFence { .. } => " // memory fence commit",
        NewInst::ClearAddresses => " // for the lanes that are off",
        NewInst::Nop => " // Wa_16013338947",
        NewInst::DummySelect(_) => " // Wa_14016880151",
        NewInst::TouchFactor { .. } => " // ends read suppression",
        NewInst::DummyProduct { .. } => " // Wa_18023229625",
    }
}

impl<'k> Assembly<'k> {
    pub fn new(kernel: &'k Kernel<'k>, number: usize) -> Self {
        Self { kernel, number, arrays: Arrays::of(kernel) }
    }

    /// Writes `line`, which is at `position` in `block`, up to its comment.
    pub fn code(&self, f: &mut Formatter, block: usize, position: usize, line: Line) -> fmt::Result {
        let options = match line.inst {
            Origin::Original(inst) => {
                let inst = &self.kernel.insts[inst.index()];
                self.instruction(f, inst, block)?;
                inst.options
            }
            Origin::New(new) => {
                self.added(f, new, position)?;
                ""
            }
        };
        write_options(f, options, line.marks)
    }

    /// Writes what follows the code of an instruction.
    fn comment(&self, f: &mut Formatter, id: Inst, block: usize) -> fmt::Result {
        let inst = &self.kernel.insts[id.index()];
        match self.kernel.note(id, &self.arrays) {
            Some(Note::Comment(comment)) => write!(f, " // {comment}"),
            Some(Note::Relocation { symbol, is_high }) => {
                write!(f, " // R_SYM_ADDR_32{}: {symbol}", if is_high { "_HI" } else { "" })
            }
            None if is_last_join(inst) => write!(f, "\nk{}_{block}_joined:", self.number),
            None => Ok(()),
        }
    }

    /// Writes an instruction of the scoreboard pass's, which is the line at `position`.
    fn added(&self, f: &mut Formatter, new: NewInst, position: usize) -> fmt::Result {
        match new {
            NewInst::Sync => f.write_str("(W) sync.nop null"),
            NewInst::SyncAll(tokens, Until::Finished) => write!(f, "(W) sync.allwr {tokens}"),
            NewInst::SyncAll(tokens, Until::SourcesRead) => write!(f, "(W) sync.allrd {tokens}"),
            NewInst::CommitFence { register } => write!(f, "(W) mov (8|M0) null<1>:ud r{register}.0<1;1,0>:ud"),
            NewInst::ClearAddresses => f.write_str("(W) mov (16|M0) a0.0<1>:uw 0x0:uw"),
            NewInst::Nop => f.write_str("    nop"),
            NewInst::DummySelect(pipe) => {
                let (place, element) = if pipe == PipeId::Float { ("r1.4", "f") } else { ("r1.0", "w") };
                let source = format!("{place}<1;0>:{element}");
                write!(f, "(W) csel (4|M0) (eq)f0.0 {place}<1>:{element} {source} {source} {place}<1>:{element}")
            }
            NewInst::TouchFactor { register } => {
                write!(f, "    mov (8|M0) r{register}.0<1>:ud r{register}.0<1;1,0>:ud")
            }
            NewInst::DummyProduct { register } => {
                let later = self.kernel.marking.iter().flat_map(|marking| &marking.lines[position..]);
                let mut later = later.filter_map(|line| match line.inst {
                    Origin::Original(inst) => Some(&self.kernel.insts[inst.index()]),
                    Origin::New(_) => None,
                });
                let model = later.find(|inst| inst.kind == Kind::Matrix).ok_or(fmt::Error)?;
                self.kernel.write_prefix(f, model, "~")?;
                write!(f, "{} ({}|M{})", model.mnemonic, model.lanes, model.first_lane)?;
                self.matrix_operands(f, model, Some(register))
            }
        }
    }

    /// Writes `inst` up to its braces.
    fn instruction(&self, f: &mut Formatter, inst: &Instruction, block: usize) -> fmt::Result {
        let kernel = self.kernel;
        kernel.write_prefix(f, inst, "~")?;
        match (inst.kind, inst.mnemonic) {
            (Kind::Pause, "wait") => return f.write_str("sync.bar null"),
            (Kind::Pause, "nop") => return f.write_str("nop"),
            (Kind::Pause, sync) => return write!(f, "{} null", sync.replace('_', ".")),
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
            Kind::Send => self.message_operands(f, inst),
            Kind::Matrix => self.matrix_operands(f, inst, None),
            _ if is_last_join(inst) => write!(f, " k{}_{block}_joined", self.number),
            _ => self.operands(f, inst),
        }
    }

    fn operands(&self, f: &mut Formatter, inst: &Instruction) -> fmt::Result {
        for (index, operand) in self.kernel.listed_operands(inst).enumerate() {
            f.write_str(if inst.saturates && index == 0 { " (sat)" } else { " " })?;
            match (operand.base, operand.mode, operand.region) {
                (Base::Block(block), ..) => write!(f, "k{}_{block}", self.number)?,
                (Base::Symbol { .. }, ..) => write!(f, "{UNRELOCATED:#x}:ud")?,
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

    /// Writes the operands of a `dpas`, or those of its dummy on the registers from `spare` on.
    fn matrix_operands(&self, f: &mut Formatter, inst: &Instruction, spare: Option<u8>) -> fmt::Result {
        let factors = precisions(inst).unwrap_or_default().map(|index| PRECISIONS[index].1);
        for (index, &operand) in self.kernel.listed_operands(inst).enumerate() {
            let operand = &match spare {
                Some(_) if index == 1 => Operand { base: Base::Null, ..operand },
                Some(spare) => Operand { offset: u32::from(spare) * GRF_BYTES, ..operand },
                None => operand,
            };
            match index {
                0 | 1 => write!(f, " {}:{}", whole_register(operand), operand.element.map_or("f", |sum| sum.name()))?,
                2 => write!(f, " {}:{}", whole_register(operand), factors[0])?,
                _ => write!(f, " {}.0:{}", whole_register(operand), factors[1])?,
            }
        }
        Ok(())
    }
}

/// Whether `inst` is a `join` without a label, which in assembly needs that of the next instruction.
fn is_last_join(inst: &Instruction) -> bool {
    inst.kind == Kind::Join && inst.num_operands == 0
}

fn whole_register(operand: &Operand) -> impl Display {
    fmt::from_fn(|f| match operand.base {
        Base::Null => f.write_str("null"),
        _ => write!(f, "r{}", operand.offset / GRF_BYTES),
    })
}
