//! The bits that an operand touches, and the lane on whose behalf it touches each.

use super::kernel::{Instruction, Kernel, Mode, Operand, REGISTER_BITS, Reach, Region, Use, unit_shift};
use super::opcode::Kind;
use gpu_targets::FileId;

/// `count` elements in rows of `width`. Element `i` belongs to the instruction's `i`th lane, wrapping round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Footprint {
    /// The first bit, counted from the start of the operand's base.
    pub start: u32,
    /// The size of an element, a power of two.
    pub bits: u32,
    pub count: u32,
    /// A power of two, or `count`.
    pub width: u32,
    /// In elements, from row to row.
    pub vertical: u32,
    /// In elements, within a row.
    pub horizontal: u32,
}

impl Footprint {
    #[inline]
    pub fn strided(start: u32, bits: u32, count: u32, stride: u32) -> Self {
        Self { start, bits, count, width: count, vertical: 0, horizontal: stride }
    }

    /// The first bit of element `index`.
    #[inline]
    pub fn element(&self, index: u32) -> u32 {
        if index < self.width {
            return self.start + index * self.horizontal * self.bits;
        }
        self.start + (index / self.width * self.vertical + index % self.width * self.horizontal) * self.bits
    }

    /// One past the last bit.
    #[inline]
    pub fn end(&self) -> u32 {
        self.element(self.count - 1) + self.bits
    }

    /// Whether its elements follow each other without gap or repeat.
    #[inline]
    pub fn is_packed(&self) -> bool {
        self.count == 1 || (self.width == self.count && self.horizontal == 1)
    }

    /// The registers of `file` that it lies in.
    pub fn reach(&self, file: FileId) -> Reach {
        let (shift, end) = (unit_shift(file), self.end());
        let (first, after) = (self.start >> shift, ((end - 1) >> shift) + 1);
        let is_solid = self.is_packed() && self.start == first << shift;
        let spare = if is_solid { ((after << shift) - end).div_ceil(8) as u8 } else { Reach::SCATTERED };
        Reach { first: first as u16, len: (after - first).min(u8::MAX.into()) as u8, spare }
    }

    /// How many general registers it touches.
    pub fn registers(&self) -> u32 {
        (self.end() - 1) / REGISTER_BITS - self.start / REGISTER_BITS + 1
    }
}

impl Operand {
    /// What `self` touches of its base, which for an indirect operand is the address. `None` if it only
    /// takes an address.
    #[inline(always)]
    pub fn footprint(&self, inst: &Instruction) -> Option<Footprint> {
        let (start, lanes, bits) = (8 * self.offset, u32::from(inst.lanes), 8 * self.element_bytes());
        let rows = |bits: u32, vertical: u32, width: u32, horizontal: u32| match width {
            1 => Footprint::strided(start, bits, lanes, vertical),
            _ if width >= lanes || vertical == width * horizontal => Footprint::strided(start, bits, lanes, horizontal),
            _ => Footprint { start, bits, count: lanes, width, vertical, horizontal },
        };
        Some(match (self.mode, self.usage, self.region) {
            (Mode::Address { .. }, ..) => return None,
            (Mode::Indirect { .. }, _, Region::Gathered(width, _)) => rows(16, 1, width.into(), 0),
            (Mode::Indirect { .. }, ..) => rows(16, 0, 1, 0),
            (_, Use::Condition, _) => Footprint::strided(start + u32::from(inst.first_lane), 1, lanes, 1),
            (_, Use::Predicate { group, .. }, _) => {
                let first = inst.first_lane / group * group;
                Footprint::strided(start + u32::from(first), 1, lanes.max(group.into()), 1)
            }
            (_, Use::Result { registers } | Use::Payload { registers }, _) => {
                Footprint::strided(start, 32, 8 * u32::from(registers), 1)
            }
            (_, Use::Descriptor, _) => Footprint::strided(start, 32, 1, 1),
            // The address to return to, and the lanes that called.
            _ if matches!(inst.kind, Kind::Call | Kind::Return) => Footprint::strided(start, 32, 2, 1),
            (.., Region::Stride(stride)) => rows(bits, stride.into(), 1, 0),
            (.., Region::Rows(vertical, width, horizontal)) => {
                rows(bits, vertical.into(), width.into(), horizontal.into())
            }
            (.., Region::Ternary(vertical, 0)) => rows(bits, vertical.into(), 1, 0),
            (.., Region::Ternary(_, horizontal)) => rows(bits, horizontal.into(), 1, 0),
            (.., Region::Absent | Region::Gathered(..)) => rows(bits, 1, 1, 0),
        })
    }
}

impl Instruction<'_> {
    /// Whether it writes its results in every lane that runs it.
    #[inline]
    pub fn always_writes(&self) -> bool {
        !self.predicated || self.kind == Kind::Select
    }

    /// Whether lanes that are switched off write nothing.
    #[inline]
    pub fn is_masked(&self) -> bool {
        !self.no_mask && self.kind != Kind::Call
    }
}

/// A `mov` that does nothing but put unchanged bits, or a constant, in consecutive elements.
pub(super) struct PlainMove<'k> {
    pub to: &'k Operand,
    pub from: &'k Operand,
}

impl Kernel<'_> {
    pub(super) fn plain_move(&self, inst: &Instruction) -> Option<PlainMove<'_>> {
        let [to, from] = self.operands_of(inst) else { return None };
        let is_packed = |operand: &Operand| {
            operand.mode == Mode::Direct
                && self.file_of(operand).is_some()
                && operand.footprint(inst).is_some_and(|footprint| footprint.is_packed())
        };
        let is_plain = matches!(inst.kind, Kind::Move | Kind::Coalesced)
            && !inst.saturates
            && inst.options.is_empty()
            && from.modifier == 0
            && is_packed(to)
            && (from.immediate().is_some() || (to.element?.has_bits_of(from.element?) && is_packed(from)));
        is_plain.then_some(PlainMove { to, from })
    }

    /// Whether the destination of `inst` must start a register, as it must where the accumulator is used.
    pub(super) fn aligns_destination(&self, inst: &Instruction) -> bool {
        inst.kind == Kind::Accumulating || self.operands_of(inst).iter().any(|operand| operand.base.is_accumulator())
    }
}
