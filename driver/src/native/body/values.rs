//! What is known of each of LLVM's SSA values: its class, where it is read, and where it lives.
//!
//! A value is a *root* unless [`forwarding`](super::forwarding) has made it another name for a part of one.
//! [`placement`](super::placement) then gives some roots a *home* inside others.

use gpu_amdgpu::Code;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_formats::mir;
use gpu_isa::{Operand, OperandKind, PhysReg, VirtReg, op};
use gpu_regalloc::function::{Class, Shape, ValueInfo};
use gpu_targets::FileId;

use super::waterfall::Carried;

/// Some consecutive 16-bit halves of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slice {
    pub value: VirtReg,
    pub first: u8,
    pub halves: u8,
}

impl Slice {
    /// A bit for each of its halves.
    pub fn mask(self) -> u64 {
        (u64::MAX >> (64 - self.halves)) << self.first
    }

    /// `halves` of its halves, from its `first`th on.
    pub fn part(self, first: u8, halves: u8) -> Self {
        Self { first: self.first + first, halves, ..self }
    }

    pub fn has_whole_registers(self) -> bool {
        (self.first | self.halves).is_multiple_of(2)
    }
}

/// What is known of one virtual register of the MIR.
#[derive(Clone, Copy)]
pub(super) struct Value {
    /// Its class, narrowed to what all that share its registers need.
    pub info: Option<ValueInfo>,
    /// The part of a root that it is another name for, or all of itself.
    pub source: Slice,
    /// Where a root lives: in itself, or in the root in which it has been placed.
    pub home: Slice,
    /// The block that defines it.
    pub block: Block,
    /// The register that it is a copy of, if nothing ever writes that.
    pub constant_register: Option<PhysReg>,
    /// The number that it is, if it has one register and a move of that number defines it.
    pub constant: Option<i32>,
    pub is_undefined: bool,
    pub is_parameter: bool,
    /// Whether a `PHI` reads it.
    pub is_passed: bool,
    /// The halves of a root that are read, that are read more than once, and that are read outside its block.
    pub read: u64,
    pub read_again: u64,
    pub escaping: u64,
}

pub(super) struct Values(Vec<Value>);

impl std::ops::Index<VirtReg> for Values {
    type Output = Value;

    fn index(&self, register: VirtReg) -> &Value {
        &self.0[register.index()]
    }
}

impl std::ops::IndexMut<VirtReg> for Values {
    fn index_mut(&mut self, register: VirtReg) -> &mut Value {
        &mut self.0[register.index()]
    }
}

impl Values {
    /// Each virtual register of `mir` as a root that nothing reads.
    pub fn unread(mir: &mir::Function<'_>) -> Self {
        Self((0..mir.num_virtual_registers()).map(|index| blank(mir, VirtReg::new(index))).collect())
    }

    /// Narrows the class of a root so that `slice` of it suits the value `guest`, if any class does.
    pub fn admit(&mut self, slice: Slice, guest: VirtReg) -> bool {
        let (Some(mut host), Some(info)) = (self[slice.value].info, self[guest].info) else { return false };
        let is_all = slice == self.whole(slice.value);
        let Some(class) = meet(host.class, info.class, is_all) else { return false };
        if slice.halves != self.whole(guest).halves {
            return false;
        }
        if let (Shape::Registers { align: host_align, .. }, Shape::Registers { align, .. }) =
            (&mut host.shape, info.shape)
        {
            if !slice.first.is_multiple_of(2 * align) {
                return false;
            }
            *host_align = align.max(*host_align);
        }
        self[slice.value].info = Some(ValueInfo { class, hint: host.hint.or(info.hint.filter(|_| is_all)), ..host });
        true
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The class and the shape of `register`, which an operand names.
    pub fn info(&self, register: VirtReg) -> ValueInfo {
        self[register].info.expect("each class that an operand names has been checked")
    }

    /// All of `register`.
    pub fn whole(&self, register: VirtReg) -> Slice {
        Slice { value: register, first: 0, halves: self[register].source.halves }
    }

    /// Whether nothing need be written for `register`, since it is undefined or another name for a part of a root.
    pub fn is_gone(&self, register: VirtReg) -> bool {
        self[register].is_undefined || self[register].source.value != register
    }

    /// The part of a root that `operand` names, unless it is no virtual register or reads nothing that is defined.
    pub fn source_of(&self, operand: &Operand) -> Option<Slice> {
        let OperandKind::Virtual(register, part) = operand.kind else { return None };
        let Value { source, is_undefined, .. } = self[register];
        let is_defined = operand.is_def() || !(is_undefined || operand.is_undef());
        is_defined.then(|| part.map_or(source, |part| source.part(part.first_half, part.halves)))
    }

    /// Where `slice` of a root lives.
    pub fn home_of(&self, slice: Slice) -> Slice {
        self[slice.value].home.part(slice.first, slice.halves)
    }

    /// The physical register that every reader of the root `register` can name in its place.
    pub fn constant_register(&self, register: VirtReg) -> Option<PhysReg> {
        let value = &self[register];
        let takes_any_scalar = || value.info.is_some_and(|info| info.class == Class::Group(FileId::SGPR));
        value.constant_register.filter(|_| takes_any_scalar() && !value.is_passed)
    }
}

fn blank(mir: &mir::Function<'_>, register: VirtReg) -> Value {
    let info = Code::virtual_register(mir, register);
    let halves = match info.map(|info| info.shape) {
        Some(Shape::Registers { count, .. }) => 2 * count,
        _ => 1,
    };
    let all = Slice { value: register, first: 0, halves };
    Value {
        info,
        source: all,
        home: all,
        block: Block::ENTRY,
        constant_register: None,
        constant: None,
        is_undefined: false,
        is_parameter: false,
        is_passed: false,
        read: 0,
        read_again: 0,
        escaping: 0,
    }
}

/// The class of a value of the class `host` that holds one of the class `guest`, as a part or as all of it.
fn meet(host: Class, guest: Class, is_all: bool) -> Option<Class> {
    let group = |file| if file == FileId::AGPR { FileId::VGPR } else { file };
    match (host, guest) {
        _ if host == guest => Some(host),
        (_, Class::Group(file)) => (group(host.file()) == file).then_some(host),
        (Class::Group(file), Class::File(other)) => (group(other) == file).then_some(guest),
        (Class::Range { file, .. }, Class::File(other)) => (file == other).then_some(host),
        // A limit on the numbers would spread over the whole tuple.
        (Class::File(file) | Class::Group(file), Class::Range { file: other, .. }) => {
            (file == other && is_all).then_some(guest)
        }
        _ => None,
    }
}

pub(super) fn virtual_register(operand: &Operand) -> Option<VirtReg> {
    if let OperandKind::Virtual(register, _) = operand.kind { Some(register) } else { None }
}

/// The `PHI`s of `block`.
pub(super) fn all_phis(mir: &mir::Function<'_>, block: Block) -> impl Iterator<Item = Inst> {
    mir.block_insts(block).iter().take_while(|&inst| Code::opcode(mir, inst) == Some(op::PHI))
}

/// Those that become its parameters.
pub(super) fn phis(mir: &mir::Function<'_>, block: Block) -> impl Iterator<Item = Inst> {
    all_phis(mir, block).filter(|&phi| Carried::by(mir, phi).is_none())
}
