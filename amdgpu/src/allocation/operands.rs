//! The register operands of a function as the allocator sees them. They are picked out once, since most of an
//! instruction's operands are modifiers or hidden registers that no later step need look at.

use std::ops::Range;

use gpu_isa::{self as isa, Description, Flags, Kind, OperandFlags, OperandKind, OperandSets};
use gpu_regalloc::Reg;
use gpu_regalloc::function::{Access, Class, Constraint, Freedom, Operand, Overlap, Role, Shape, Subject, Value};
use gpu_targets::FileId;

use super::roles::{FileChoice, access, is_shown};
use crate::code::Code;
use crate::registers::reg;

bitflags::bitflags! {
    /// What sets an operand apart from a plain use of a virtual register.
    #[derive(Clone, Copy, Debug)]
    pub(super) struct Traits: u8 {
        const PHYSICAL = 1;
        const EARLY_CLOBBER = 1 << 1;
        const UNALIGNED = 1 << 2;
        const CROSS_LANE = 1 << 3;
        /// It has the constraint [`Constraint::Form`].
        const SELECTS_FORM = 1 << 4;
        /// It may lie in either file of its group.
        const IN_EITHER_FILE = 1 << 5;
        /// It names a virtual register, or a part of one, that does not consist of whole registers.
        const HALF = 1 << 6;
        /// Its virtual register is declared as pinned.
        const PINNED = 1 << 7;
    }
}

/// An [`Operand`] in a third of the room, with the place where it stands in the code.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shown {
    /// The number of the virtual register, or that of the physical one in its file.
    number: u32,
    /// Its index among [`Code::operands`], or past their end if it is a hidden one that the code does not list.
    pub index: u16,
    pub file: FileId,
    pub first: u8,
    pub len: u8,
    pub access: Access,
    pub traits: Traits,
}

impl Shown {
    /// Its virtual register, if it names one.
    #[inline]
    pub fn value(&self) -> Option<Value> {
        (!self.traits.contains(Traits::PHYSICAL)).then(|| Value::from_u32(self.number))
    }

    #[inline]
    pub fn is_vector(&self) -> bool {
        matches!(self.file, FileId::VGPR | FileId::AGPR)
    }

    #[inline(always)]
    pub fn operand(&self) -> Operand {
        let has = |wanted| self.traits.contains(wanted);
        Operand {
            subject: match self.value() {
                Some(value) => Subject::Value { value, first: self.first },
                None => Subject::Fixed(Reg::new(self.file, self.number as u16)),
            },
            len: self.len,
            access: self.access,
            overlap: if has(Traits::EARLY_CLOBBER) { Overlap::Never } else { Overlap::Any },
            constraint: match () {
                () if !self.traits.intersects(Traits::SELECTS_FORM | Traits::IN_EITHER_FILE) => Constraint::OfValue,
                () if has(Traits::SELECTS_FORM) => Constraint::Form,
                () => Constraint::Class(Class::Group(self.file)),
            },
            cross_lane: has(Traits::CROSS_LANE),
            unaligned: has(Traits::UNALIGNED),
        }
    }
}

/// The operands of all instructions in turn.
#[derive(Clone, Debug)]
pub(super) struct Operands(Vec<Shown>);

impl Operands {
    pub fn with_room_for(insts: usize) -> Self {
        Self(gpu_flow::with_room(3 * insts))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, indices: Range<usize>) -> &[Shown] {
        &self.0[indices]
    }

    /// Appends those of an instruction's `operands` that the allocator sees, as far as their own flags and the table
    /// describe them. The error is the index of a virtual register whose class is not known.
    #[inline(always)]
    pub fn read<C: Code>(
        &mut self,
        code: &C,
        description: Description,
        operands: &[isa::Operand],
    ) -> Result<(), usize> {
        let sets = description.operand_sets();
        for (index, operand) in operands.iter().enumerate() {
            match operand.kind {
                // Most operands name all of a virtual register of 32 bits, and say no more than whether they write it.
                OperandKind::Virtual(register, None)
                    if !operand.flags.intersects(OperandFlags::UNDEF | OperandFlags::EARLY_CLOBBER)
                        && sets.early_clobbers == 0
                        && let Some(info) = code.virtual_register(register)
                        && matches!((info.shape, info.freedom), (Shape::Registers { count: 1, .. }, Freedom::Free)) =>
                {
                    let (number, index, file) = (register.as_u32(), index as u16, info.class.file());
                    let access = if operand.is_def() { Access::Write } else { Access::Read };
                    self.0.push(Shown { number, index, file, first: 0, len: 1, access, traits: Traits::empty() });
                }
                OperandKind::Virtual(..) => self.push(code, sets, index, operand).ok_or(index)?,
                OperandKind::Physical(register) if reg(register).is_some() => {
                    self.push(code, sets, index, operand).ok_or(index)?
                }
                _ => {}
            }
        }
        if !C::LISTS_HIDDEN_OPERANDS {
            for operand in description.hidden_operands().filter(is_shown) {
                self.push(code, sets, operands.len(), &operand).ok_or(operands.len())?;
            }
        }
        Ok(())
    }

    /// Appends the `operand` at `index`, unless it is a register that is not understood.
    #[inline(never)]
    fn push(&mut self, code: &impl Code, sets: &OperandSets, index: usize, operand: &isa::Operand) -> Option<()> {
        let mut traits = Traits::empty();
        let (number, file, (first, len)) = if let OperandKind::Virtual(register, part) = operand.kind {
            let info = code.virtual_register(register)?;
            traits.set(
                Traits::HALF,
                part.map_or(matches!(info.shape, Shape::Piece { .. }), |part| {
                    part.halves % 2 == 1 || part.first_half % 2 == 1
                }),
            );
            traits.set(Traits::PINNED, matches!(info.freedom, Freedom::Pinned(_)));
            let registers = part.map_or((0, info.shape.registers()), |part| {
                (part.first_half / 2, (part.first_half % 2 + part.halves).div_ceil(2))
            });
            (register.as_u32(), info.class.file(), registers)
        } else {
            let register = operand.as_physical()?;
            let first = reg(register)?;
            traits = Traits::PHYSICAL;
            (first.index.into(), first.file, (0, register.count))
        };
        let own = if operand.is_implicit() { 0 } else { 1_u32.unbounded_shl(index as u32) };
        let is_early = operand.flags.contains(OperandFlags::EARLY_CLOBBER) || sets.early_clobbers & own != 0;
        traits.set(Traits::EARLY_CLOBBER, is_early && operand.is_def());
        // The loads that transpose 6-bit data, for one, take any start.
        traits.set(Traits::UNALIGNED, len > 1 && sets.aligned & own == 0);
        self.0.push(Shown { number, index: index as u16, file, first, len, access: access(operand), traits });
        Some(())
    }

    /// Adds what a particular instruction allows or demands of its operands, which are those from `first` on.
    pub fn refine(&mut self, first: usize, description: Description, particulars: Particulars) {
        let (kind, writes_one_lane) = (description.kind(), description.opcode() == isa::op::V_WRITELANE_B32);
        for shown in &mut self.0[first..] {
            if shown.value().is_some() {
                particulars.constrain(shown, kind);
            }
            // A pseudo such as a spill is lowered in pieces.
            if kind != Kind::Plain && shown.len > 1 {
                shown.traits |= Traits::UNALIGNED;
            }
            // It changes one lane of its result, whatever EXEC is, and keeps the others.
            if writes_one_lane && shown.access.writes() {
                shown.access = Access::Modify;
            }
            if kind == Kind::Bundle {
                (shown.access, shown.traits) = (Access::Mention, shown.traits - Traits::EARLY_CLOBBER);
            }
        }
    }
}

/// What sets an instruction apart from those whose operands need no more than their values' classes.
#[derive(Clone, Copy)]
pub(super) struct Particulars {
    pub role: Role,
    pub choice: FileChoice,
    pub reads_inactive_lanes: bool,
    /// It is a scalar load that a page fault can make run again.
    pub is_replayed_load: bool,
}

impl Particulars {
    /// The flags of the plain instructions that have any.
    pub const FLAGS: Flags = Flags::READS_INACTIVE_LANES.union(Flags::WRITES_INACTIVE_LANES);

    /// Applies them to an operand that is a virtual register.
    #[inline]
    fn constrain(self, shown: &mut Shown, kind: Kind) {
        let is_vector = shown.is_vector();
        let is_among = |operands: u8| is_vector && shown.index < 8 && operands >> shown.index & 1 == 1;
        if is_among(self.choice.selects_form) {
            shown.traits |= Traits::SELECTS_FORM;
        } else if is_among(self.choice.either) || matches!(self.role, Role::Copy | Role::Undefined | Role::KeepAlive) {
            // VCC is a class of its own to those that ask for numbered SGPRs, but it is as good to copy.
            shown.traits |= Traits::IN_EITHER_FILE;
        }
        shown.traits.set(Traits::CROSS_LANE, self.reads_inactive_lanes && is_vector && shown.access.reads());
        // The first run may have written a part of the result. Only a load of one dword may overwrite its own address
        // (CDNA3 manual, section 8.2.1.1).
        if self.is_replayed_load && shown.access.writes() && shown.len > 1 {
            shown.traits |= Traits::EARLY_CLOBBER;
        }
        if kind == Kind::SetInactive && !is_vector && shown.access == Access::Mention {
            shown.access = Access::Read;
        }
    }
}
