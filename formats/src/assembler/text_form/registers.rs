//! Virtual registers: their names, their kinds and their parts.

use gpu_amdgpu::kernel::Type;
use gpu_amdgpu::{Code, Function};
use gpu_isa::{Operand, OperandKind, PhysReg, SubReg, VirtReg};
use gpu_regalloc::Reg;
use gpu_regalloc::function::{Class, Freedom, Shape, ValueInfo};
use gpu_targets::{FileId, Target};
use hashbrown::HashMap;

use crate::assembler::cursor::Cursor;
use crate::assembler::{Assembler, Problem};

/// What a declaration says, apart from its options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    Vector(u8),
    Scalar(u8),
    Mask,
    Half,
}

impl Sort {
    pub fn of(info: &ValueInfo) -> Self {
        match (info.shape, info.class) {
            (Shape::Piece { .. }, _) => Self::Half,
            (_, Class::Group(FileId::SGPR)) => Self::Mask,
            (shape, class) if matches!(class.file(), FileId::VGPR | FileId::AGPR) => Self::Vector(shape.registers()),
            (shape, _) => Self::Scalar(shape.registers()),
        }
    }

    pub fn of_type(ty: Type) -> Self {
        match ty {
            Type::Vector(count) => Self::Vector(count),
            Type::Half => Self::Half,
            Type::Scalar(count) => Self::Scalar(count),
            Type::Mask => Self::Mask,
            Type::Condition => Self::Scalar(1),
        }
    }

    pub fn info(self, target: &Target) -> ValueInfo {
        let of = |file, count| ValueInfo::new(file, count, target.tuple_alignment(file, count) as u8);
        match self {
            Self::Vector(count) => of(FileId::VGPR, count),
            Self::Scalar(count) => of(FileId::SGPR, count),
            Self::Half => ValueInfo { shape: Shape::Piece { bytes: 2, align: 2 }, ..of(FileId::VGPR, 1) },
            Self::Mask => {
                let (class, hint) = (Class::Group(FileId::SGPR), Some(Reg::new(FileId::VCC, 0)));
                ValueInfo { class, hint, ..of(FileId::SGPR, (target.wave_size / 32) as u8) }
            }
        }
    }

    pub fn is_per_lane(self) -> bool {
        matches!(self, Self::Vector(_) | Self::Half)
    }
}

/// What is declared of `register`, which `function` has.
pub(super) fn info_of(function: &Function, register: VirtReg) -> ValueInfo {
    function.virtual_register(register).expect("a register is declared when it is named")
}

/// The size of a value in 16-bit halves.
pub(super) fn halves(info: &ValueInfo) -> u8 {
    if let Shape::Registers { count, .. } = info.shape { 2 * count } else { 1 }
}

/// Takes `%NAME`, and returns the name.
pub(super) fn register_name<'l>(cursor: &mut Cursor<'l>) -> Result<&'l str, Problem> {
    let rest = cursor.rest().strip_prefix('%').unwrap_or_default();
    match rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count() {
        0 => Err(cursor.expected("a virtual register such as `%sum`")),
        length => Ok(&cursor.take(1 + length)[1..]),
    }
}

/// Takes a physical register, if one comes next.
pub(super) fn physical(cursor: &mut Cursor<'_>) -> Option<PhysReg> {
    let (register, length) = PhysReg::parse_assembly_start(cursor.rest().as_bytes())?;
    cursor.take(length);
    Some(register)
}

#[derive(Default)]
pub(super) struct Registers(HashMap<Box<str>, VirtReg>);

impl Registers {
    pub fn get(&self, name: &str) -> Option<VirtReg> {
        self.0.get(name).copied()
    }

    pub fn name(&mut self, name: &str, register: VirtReg) -> Result<(), Problem> {
        self.0.try_insert(name.into(), register).map(drop).map_err(|_| format!("`%{name}` is already declared").into())
    }

    /// Takes a declared register and its part: `%x`, `%x[2]`, `%x[0:3]`, `%x.l` or `%x[1].h`.
    pub fn operand(
        &self,
        file: &mut Assembler<'_>,
        function: &Function,
        cursor: &mut Cursor<'_>,
    ) -> Result<(VirtReg, Option<SubReg>), Problem> {
        let name = register_name(cursor)?;
        let register = self.get(name).ok_or_else(|| {
            format!("`%{name}` is neither declared nor written whole before this; declare it with `.vgpr` or `.sgpr`")
        })?;
        let info = info_of(function, register);
        let mut part = SubReg { first_half: 0, halves: halves(&info) };
        if part.halves > 1 && cursor.eat("[") {
            let end = u32::from(part.halves / 2) - 1;
            let first = bounded(file, cursor, 0, end)?;
            let last = if cursor.eat(":") { bounded(file, cursor, first, end)? } else { first };
            cursor.expect("]")?;
            part = SubReg { first_half: 2 * first as u8, halves: 2 * (last - first + 1) as u8 };
        }
        if part.halves == 2
            && Sort::of(&info).is_per_lane()
            && let Some(half) = [".l", ".h"].iter().position(|suffix| cursor.eat(suffix))
        {
            part = SubReg { first_half: part.first_half + half as u8, halves: 1 };
        }
        Ok((register, Some(part).filter(|part| part.halves != halves(&info))))
    }
}

/// Takes what follows a register's name in its declaration: `[, COUNT][, below NUMBER][, at REGISTER][, no_spill]`.
pub(super) fn declared(
    file: &mut Assembler<'_>,
    directive: &str,
    cursor: &mut Cursor<'_>,
) -> Result<ValueInfo, Problem> {
    let is_option = |mut cursor: Cursor<'_>| matches!(cursor.word(), "below" | "at" | "no_spill");
    let mut has_more = cursor.eat(",");
    let mut count = 1;
    if has_more && !is_option(*cursor) && matches!(directive, ".vgpr" | ".sgpr") {
        count = bounded(file, cursor, 1, 32)? as u8;
        has_more = cursor.eat(",");
    }
    let sort = match directive {
        ".vgpr" => Sort::Vector(count),
        ".sgpr" => Sort::Scalar(count),
        ".mask" => Sort::Mask,
        _ => Sort::Half,
    };
    let mut info = sort.info(file.target);
    while has_more {
        let start = *cursor;
        match cursor.word() {
            "no_spill" => info.freedom = Freedom::NoSpill,
            "below" if sort.is_per_lane() => keep_below(&mut info, bounded(file, cursor, count.into(), 1024)? as u16),
            "at" => {
                let first = physical(cursor).filter(|first| first.bank.is_vector() == sort.is_per_lane());
                let first = first.and_then(gpu_amdgpu::registers::reg).ok_or("expected a register of the same kind")?;
                info.freedom = Freedom::Pinned(first);
            }
            _ => return Err(start.expected("`at`, `below` or `no_spill`")),
        }
        has_more = cursor.eat(",");
    }
    Ok(info)
}

/// Keeps a vector value in the VGPRs below `limit`.
pub(super) fn keep_below(info: &mut ValueInfo, limit: u16) {
    let end = if let Class::Range { end, .. } = info.class { end.min(limit) } else { limit };
    info.class = Class::Range { file: FileId::VGPR, start: 0, end };
}

/// The virtual register that `operand` names, if it names one.
pub(super) fn virtual_register(operand: &Operand) -> Option<VirtReg> {
    if let OperandKind::Virtual(register, _) = operand.kind { Some(register) } else { None }
}

/// Takes a number from `least` to `most`.
pub(super) fn bounded(
    file: &mut Assembler<'_>,
    cursor: &mut Cursor<'_>,
    least: u32,
    most: u32,
) -> Result<u32, Problem> {
    let number = file.number(cursor)?;
    let fitting = u32::try_from(number).ok().filter(|number| (least..=most).contains(number));
    Ok(fitting.ok_or_else(|| format!("this is {number}, but must be from {least} to {most}"))?)
}
