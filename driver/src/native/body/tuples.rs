//! What `REG_SEQUENCE` and `INSERT_SUBREG` copy where.

use gpu_amdgpu::Code;
use gpu_amdgpu::allocation::Unsupported;
use gpu_flow::Inst;
use gpu_formats::mir;
use gpu_isa::{Operand, OperandKind, SubReg, op};
use smallvec::SmallVec;

use super::values::{Slice, Values, virtual_register};

/// A part of a tuple, and the part of a root that it gets.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub to: Slice,
    pub from: Slice,
}

pub(super) type Members = SmallVec<[Member; 8]>;

/// The copies that the `REG_SEQUENCE` or `INSERT_SUBREG` `inst` stands for, in the order in which they must be made.
/// Undefined members need none, and neighbours that come from neighbours are one copy.
pub(super) fn members(mir: &mir::Function<'_>, inst: Inst, values: &Values) -> Result<Members, Unsupported> {
    read(mir, inst, values).ok_or_else(|| Unsupported::at(inst, "its members are not virtual registers with indices"))
}

fn read(mir: &mir::Function<'_>, inst: Inst, values: &Values) -> Option<Members> {
    let (result, mut sources) = mir.operands(inst).split_first()?;
    let tuple = values.whole(virtual_register(result)?);
    let mut members = Members::new();
    if Code::opcode(mir, inst) == Some(op::INSERT_SUBREG) {
        virtual_register(sources.first()?)?;
        members.extend(values.source_of(&sources[0]).map(|from| Member { to: tuple, from }));
        sources = &sources[1..];
    }
    for [source, index] in sources.as_chunks().0 {
        let part = subregister(mir, index).filter(|part| part.first_half + part.halves <= tuple.halves)?;
        virtual_register(source)?;
        let Some(from) = values.source_of(source) else { continue };
        let to = tuple.part(part.first_half, part.halves);
        match members.last_mut() {
            Some(last) if continues(*last, Member { to, from }) => {
                last.to.halves += to.halves;
                last.from.halves += from.halves;
            }
            _ => members.push(Member { to, from }),
        }
    }
    Some(members)
}

fn continues(first: Member, second: Member) -> bool {
    let follows = |a: Slice, b: Slice| a.value == b.value && a.first + a.halves == b.first;
    let is_plain = |member: Member| member.to.halves == member.from.halves;
    // Only a run of whole registers can be copied as one.
    let starts_a_register = first.to.first.is_multiple_of(2) && first.from.first.is_multiple_of(2);
    let ends_a_register = (first.to.halves + second.to.halves).is_multiple_of(2);
    follows(first.to, second.to)
        && follows(first.from, second.from)
        && is_plain(first)
        && is_plain(second)
        && starts_a_register
        && ends_a_register
}

fn subregister(mir: &mir::Function<'_>, index: &Operand) -> Option<SubReg> {
    let OperandKind::Text(name) = index.kind else { return None };
    SubReg::parse(mir.text(name).strip_prefix("%subreg.")?)
}
