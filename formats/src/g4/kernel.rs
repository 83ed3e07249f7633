//! A kernel in G4 IR, before or after allocation.

use super::opcode::{Kind, Type};
use gpu_flow::{EntityRef, Inst};
use gpu_scoreboard::Marking;
use gpu_targets::FileId;
use std::ops::Range;

/// The size of a general register.
pub(super) const GRF_BYTES: u32 = 32;
pub(super) const REGISTER_BITS: u32 = 8 * GRF_BYTES;

/// The registers at the end of the file, in one of which the thread's last message must lie.
pub(super) const END_OF_THREAD_REGISTERS: u16 = 16;
/// The registers at the start of the file that a preempted thread needs.
pub(super) const PREEMPTION_REGISTERS: u16 = 2;

/// What IGC puts where the loader will write an address.
pub(super) const UNRELOCATED: u32 = 0x6E10_CA2E;

/// The size of the register that the allocator counts in `file`.
#[inline]
pub(super) fn unit_bytes(file: FileId) -> u32 {
    if file == FileId::GRF { GRF_BYTES } else { 2 }
}

/// The same in bits, as a power of two.
#[inline]
pub(super) fn unit_shift(file: FileId) -> u32 {
    if file == FileId::GRF { REGISTER_BITS.ilog2() } else { 4 }
}

/// One kernel with its subroutines. It borrows the text that it was read from.
#[derive(Clone, Debug, Default)]
pub struct Kernel<'t> {
    pub(super) name: &'t str,
    pub(super) line: u32,
    pub(super) simd: u8,
    pub(super) required_simd: Option<u8>,
    pub(super) grfs: Option<u16>,
    pub(super) source_digest: Option<&'t str>,
    /// In IGC's dump after allocation, the byte of the copy of r0, which no instruction there fills.
    pub(super) implied_header: Option<u32>,
    /// Whether any operand is indirect or an address.
    pub(super) has_pointers: bool,
    /// Whether any `dpas` is 8x8.
    pub(super) has_square_product: bool,
    /// Root variables only: the reader resolves aliases. The first is [`Kernel::THREAD_HEADER`].
    pub(super) variables: Vec<Variable<'t>>,
    pub(super) blocks: Vec<BasicBlock<'t>>,
    pub(super) insts: Vec<Instruction<'t>>,
    pub(super) operands: Vec<Operand>,
    /// The names that [`Base::Symbol`] refers to.
    pub(super) symbols: Vec<&'t str>,
    /// Whether its registers come from an allocation, and not from its text.
    pub(super) is_allocated_here: bool,
    /// Once it is allocated here, each indirect operand with a variable that it may reach, in the order of the operands.
    pub(super) pointees: Vec<(u32, u32)>,
    /// The instructions as the scoreboard pass has marked them, once it has run.
    pub(super) marking: Option<Marking>,
}

/// A declared variable that is no alias.
#[derive(Clone, Copy, Debug)]
pub(super) struct Variable<'t> {
    pub name: &'t str,
    /// IGC's number for it.
    pub id: u32,
    pub file: FileId,
    pub element: Type,
    /// For a flag, its declared width.
    pub flag_bits: u8,
    pub bytes: u32,
    /// The bytes that operands touch, if that is more: a message takes whole registers.
    pub extent: u32,
    /// In bytes.
    pub align: u32,
    /// The byte of its file at which it lies throughout: an input's place, or the result of allocation.
    pub home: Option<u32>,
}

/// A run of instructions of which only the last can branch.
#[derive(Clone, Debug, Default)]
pub(super) struct BasicBlock<'t> {
    /// IGC's `BB3 Preds: ...` line, which is kept for the reader of the text but never believed.
    pub heading: &'t str,
    pub label: &'t str,
    pub insts: Range<usize>,
}

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction<'t> {
    pub kind: Kind,
    /// With its suffix, as in `math.inv`.
    pub mnemonic: &'t str,
    pub lanes: u8,
    pub first_lane: u8,
    /// `(W)`: it runs in all its lanes, whatever the execution mask.
    pub no_mask: bool,
    pub predicated: bool,
    pub saturates: bool,
    pub ends_thread: bool,
    /// An index into [`CONDITIONS`](super::opcode::CONDITIONS).
    pub condition: Option<u8>,
    /// What stands between the braces.
    pub options: &'t str,
    /// What follows `//`.
    pub comment: &'t str,
    pub line: u32,
    /// Its operands in [`Kernel::operands`]: those that it writes, then those that it reads.
    pub first_operand: u32,
    pub num_operands: u8,
}

/// What an operand is to its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Destination,
    /// The flag that a comparison sets.
    Condition,
    /// Each lane is governed by the bit or by a group of `group` bits, `any` or all of them.
    Predicate {
        group: u8,
        any: bool,
    },
    Source,
    /// The registers that a message or a matrix product fills.
    Result {
        registers: u8,
    },
    /// The registers that a message or a matrix product takes.
    Payload {
        registers: u8,
    },
    Descriptor,
    Target,
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    Null,
    Variable(u32),
    /// A whole file; the offset says where in it.
    Register(FileId),
    /// A register that is not allocated, by its index in [`SPECIAL_REGISTERS`](super::opcode::SPECIAL_REGISTERS).
    Special {
        name: u8,
        number: u8,
    },
    /// The low and the high half of a bit pattern.
    Immediate([u32; 2]),
    /// Half of the address of a program's variable, which the loader fills in.
    Symbol {
        index: u32,
        is_high: bool,
    },
    Block(u32),
}

impl Base {
    #[inline]
    pub fn is_accumulator(self) -> bool {
        matches!(self, Self::Special { name: 0, .. })
    }
}

/// How an operand uses what it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Direct,
    /// `r[A0(0,1), displacement]`: it names the address, and touches the bytes that this points at.
    Indirect {
        displacement: i16,
    },
    /// `&V+offset`: the byte address of a variable, which after allocation lies at `home`.
    Address {
        home: Option<u16>,
    },
}

/// Which elements the lanes of an operand take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Region {
    Absent,
    /// `<h>`
    Stride(u8),
    /// `<v;w,h>`
    Rows(u8, u8, u8),
    /// `<v;h>`, of a three-source instruction.
    Ternary(u8, u8),
    /// `<w,h>`: an address for each `w` lanes.
    Gathered(u8, u8),
}

/// The registers of a variable that an operand names, as its offset and region spell them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Reach {
    pub first: u16,
    /// 0 if it only takes the variable's address.
    pub len: u8,
    /// If it has every bit from the start of the first register on: the bytes that it leaves of the last.
    pub spare: u8,
}

impl Reach {
    /// The `spare` of an operand that has gaps, or starts inside a register.
    pub const SCATTERED: u8 = u8::MAX;
}

/// One operand, flags and labels among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operand {
    pub usage: Use,
    pub base: Base,
    /// In bytes from the start of the base.
    pub offset: u32,
    pub mode: Mode,
    pub region: Region,
    pub element: Option<Type>,
    /// An index into [`MODIFIERS`](super::opcode::MODIFIERS). A predicate that is not 0 is inverted.
    pub modifier: u8,
    /// Only where the base is a variable.
    pub reach: Reach,
}

impl Operand {
    pub fn new(usage: Use, base: Base, offset: u32, region: Region, element: Option<Type>) -> Self {
        Self { usage, base, offset, mode: Mode::Direct, region, element, modifier: 0, reach: Reach::default() }
    }

    #[inline]
    pub fn element_bytes(&self) -> u32 {
        self.element.map_or(4, Type::bytes)
    }

    /// The size of the elements in which its offset is written.
    pub fn offset_unit(&self) -> u32 {
        match (self.usage, self.mode) {
            (Use::Condition | Use::Predicate { .. }, _) | (_, Mode::Indirect { .. }) => 2,
            _ => self.element_bytes(),
        }
    }

    #[inline]
    pub fn is_written(&self) -> bool {
        matches!(self.usage, Use::Destination | Use::Condition | Use::Result { .. })
    }

    pub fn immediate(&self) -> Option<u32> {
        if let Base::Immediate([low, _]) = self.base { Some(low) } else { None }
    }
}

/// How control leaves a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    FallsThrough,
    /// Lanes that take it wait at `target`. If none is left, the thread goes on at `skip`.
    Forward {
        skip: usize,
        target: usize,
        conditional: bool,
    },
    /// Lanes that do not take it wait at the next block.
    Backward {
        target: usize,
        conditional: bool,
    },
    /// If no lane is on after it, the thread goes on at `skip`.
    Join {
        skip: usize,
    },
    /// The whole thread jumps, or none of it.
    Jump {
        target: usize,
        conditional: bool,
    },
    /// Lanes that do not take it wait at the next block.
    Call {
        target: usize,
        conditional: bool,
    },
    Return,
    End,
}

impl<'t> Kernel<'t> {
    /// The variable `R0_Copy0`, through which the code reads r0.
    pub(super) const THREAD_HEADER: u32 = 0;

    /// The line of the text at which `inst` stands. Past the last instruction, it is the kernel's own line.
    pub(super) fn line_of(&self, inst: Inst) -> u32 {
        self.insts.get(inst.index()).map_or(self.line, |inst| inst.line)
    }

    /// The name of r0 itself, which is never declared.
    pub(super) const R0: &'static str = "BuiltInR0";

    /// Its name.
    pub fn name(&self) -> &'t str {
        self.name
    }

    /// The lanes in one of its threads.
    pub fn simd(&self) -> u32 {
        self.simd.into()
    }

    /// The sub-group size that its source requires, from a `// reqdSubGroupSize = N` line.
    pub fn required_simd(&self) -> Option<u32> {
        self.required_simd.map(u32::from)
    }

    /// The general registers that it was made or allocated for, from a `// numGRF = N` line.
    pub fn grfs(&self) -> Option<u16> {
        self.grfs
    }

    /// The SHA-256 of the SPIR-V that it was compiled from, from a `// source = DIGEST` line.
    pub fn source_digest(&self) -> Option<&'t str> {
        self.source_digest
    }

    /// Whether it reaches registers through addresses.
    pub fn has_pointers(&self) -> bool {
        self.has_pointers
    }

    /// Says that it has `grfs` general registers, whatever its text says.
    pub fn set_grfs(&mut self, grfs: u16) {
        self.grfs = Some(grfs.clamp(128, 256));
    }

    /// The name of a variable, quoted for a message.
    pub(super) fn variable_name(&self, variable: u32) -> String {
        match self.variables.get(variable as usize).map_or("", |variable| variable.name) {
            "" => "a return address".into(),
            name => format!("`{name}`"),
        }
    }

    #[inline]
    pub(super) fn operands_of(&self, inst: &Instruction) -> &[Operand] {
        &self.operands[inst.first_operand as usize..][..inst.num_operands.into()]
    }

    /// The file of the variable or the register that `operand` names.
    #[inline]
    pub(super) fn file_of(&self, operand: &Operand) -> Option<FileId> {
        match operand.base {
            Base::Variable(variable) => Some(self.variables[variable as usize].file),
            Base::Register(file) => Some(file),
            _ => None,
        }
    }

    pub(super) fn exit(&self, block: usize) -> Exit {
        let Some(last) = self.insts[self.blocks[block].insts.clone()].last() else { return Exit::FallsThrough };
        let mut targets = self.operands_of(last).iter().filter_map(|operand| match operand.base {
            Base::Block(block) => Some(block as usize),
            _ => None,
        });
        let Some(first) = targets.next() else {
            return match last.kind {
                Kind::Return => Exit::Return,
                _ if last.ends_thread => Exit::End,
                _ => Exit::FallsThrough,
            };
        };
        let target = targets.next().unwrap_or(first);
        // A branch that is narrower than the thread leaves the other lanes where they are.
        let conditional = last.predicated || (last.lanes > 1 && last.lanes < self.simd);
        match last.kind {
            Kind::Goto if target > block => Exit::Forward { skip: first, target, conditional },
            Kind::Goto => Exit::Backward { target, conditional },
            Kind::Join => Exit::Join { skip: target },
            Kind::Call => Exit::Call { target, conditional },
            _ => Exit::Jump { target, conditional: last.predicated },
        }
    }

    /// Each call, as its block and the first block of its subroutine.
    pub(super) fn calls(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.blocks.len()).filter_map(|block| match self.exit(block) {
            Exit::Call { target, .. } => Some((block, target)),
            _ => None,
        })
    }
}

/// The first block of the subroutine that holds `block`, given the kernel's [`calls`](Kernel::calls).
pub(super) fn subroutine_of(calls: &[(usize, usize)], block: usize) -> Option<usize> {
    calls.iter().map(|&(_, entry)| entry).filter(|&entry| entry <= block).max()
}
