//! What `sched_barrier`, `sched_group_barrier` and `iglp_opt` ask for.
//!
//! Their masks have a bit for each kind of instruction, and three bits that stand for several kinds. LLVM's *User Guide for
//! AMDGPU Backend* lists them with the intrinsics.

use gpu_flow::Inst;
use gpu_isa::{Description, Flags, Kind, Operand, Unit, op};
use gpu_schedule::function::Group;

const VALU: u16 = 0x2;
const SALU: u16 = 0x4;
const MATRIX: u16 = 0x8;
const VMEM_READ: u16 = 0x20;
const VMEM_WRITE: u16 = 0x40;
const DS_READ: u16 = 0x100;
const DS_WRITE: u16 = 0x200;
const TRANSCENDENTAL: u16 = 0x400;
/// What no mask names, such as a scalar load, a fence or a wait.
const OTHER: u16 = 0x800;
const ALL: u16 = VALU | SALU | MATRIX | VMEM_READ | VMEM_WRITE | DS_READ | DS_WRITE | TRANSCENDENTAL | OTHER;

const UNIONS: [(u16, u16); 3] =
    [(0x1, VALU | SALU | MATRIX | TRANSCENDENTAL), (0x10, VMEM_READ | VMEM_WRITE), (0x80, DS_READ | DS_WRITE)];

/// Whether the instruction is a request of the author's about the order, or about the priority, of the code around it.
#[inline]
pub(super) fn is_directive(description: Description) -> bool {
    matches!(description.opcode(), op::SCHED_BARRIER | op::SCHED_GROUP_BARRIER | op::IGLP_OPT | op::S_SETPRIO)
}

/// Whether it asks for a pattern of the instructions in its region.
pub(super) fn arranges_its_region(description: Description) -> bool {
    matches!(description.opcode(), op::SCHED_GROUP_BARRIER | op::IGLP_OPT)
}

/// The kinds of an instruction. A copy or a marker has none.
pub(super) fn kinds(description: Description) -> u16 {
    let accesses = |read: u16, write: u16| match (description.has(Flags::MAY_LOAD), description.has(Flags::MAY_STORE)) {
        (true, false) => read,
        (false, true) => write,
        _ => read | write,
    };
    match description.unit() {
        _ if description.kind() == Kind::Copy || description.opcode() == op::IMPLICIT_DEF => 0,
        _ if arranges_its_region(description) || description.kind() == Kind::Debug => 0,
        Unit::Valu => VALU,
        Unit::Transcendental => TRANSCENDENTAL,
        Unit::Matrix => MATRIX,
        Unit::Salu if !description.has(Flags::SIDE_EFFECTS) => SALU,
        Unit::VectorMemory => accesses(VMEM_READ, VMEM_WRITE),
        Unit::Lds => accesses(DS_READ, DS_WRITE),
        _ => OTHER,
    }
}

fn constant(operands: &[Operand], index: usize) -> u32 {
    operands.get(index).and_then(Operand::as_constant).map_or(0, |constant| constant as u32)
}

/// The kinds that the mask of a directive names.
fn named_kinds(operands: &[Operand]) -> u16 {
    let mask = constant(operands, 0) as u16;
    UNIONS.iter().filter(|union| mask & union.0 != 0).fold(mask, |all, union| all | union.1) & ALL & !OTHER
}

/// For a `sched_barrier` that lets some kinds pass: those that it holds back.
pub(super) fn held_back(description: Description, operands: &[Operand]) -> Option<u16> {
    (description.opcode() == op::SCHED_BARRIER).then(|| ALL & !named_kinds(operands)).filter(|&held| held != ALL)
}

/// The group of the `sched_group_barrier` at `inst`. All groups follow one another, which meets any of their sync IDs.
pub(super) fn group(inst: Inst, operands: &[Operand]) -> Group {
    Group { inst, kinds: named_kinds(operands), size: constant(operands, 1) }
}

/// The groups for each matrix instruction that the `iglp_opt` at `inst` stands for. Its strategies 0 and 1 put accesses to
/// LDS between the matrix instructions, and 2 and 3 put transcendental instructions there.
pub(super) fn interleaving(inst: Inst, operands: &[Operand]) -> [Group; 2] {
    let (kinds, size) = if constant(operands, 0) < 2 { (DS_READ | DS_WRITE, 2) } else { (TRANSCENDENTAL, 1) };
    [Group { inst, kinds, size }, Group { inst, kinds: MATRIX, size: 1 }]
}
