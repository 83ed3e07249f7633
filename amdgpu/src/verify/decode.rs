//! Reads bytes back as instructions, with whole register numbers and absolute targets.

use gpu_isa::{Bank, Description, Flags, Isa, Operand, OperandKind, PhysReg, Role, Unit, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;
use smallvec::SmallVec;

use super::fault::{Fault, Mismatch};
use super::spelling::{Operands, lengthen_half_operation};
use crate::forms::is_lanes_access_of_lds;
use crate::indexing::involves_index;
use crate::object::{Relocation, RelocationKind};

/// An instruction, whose target, if it is a branch, is an offset among the bytes.
#[derive(Clone, Debug)]
pub(crate) struct Decoded {
    pub offset: u32,
    pub description: Description,
    pub operands: Operands,
    /// The operand of the last `s_set_vgpr_msb` before it.
    vgpr_blocks: u8,
}

impl Decoded {
    pub(super) fn is_checkpoint(&self) -> bool {
        is_checkpoint(self.description)
    }

    /// Whether running it with no lane on changes at most scalar values that belong to the code around it.
    pub(super) fn is_harmless_without_lanes(&self) -> bool {
        let operands = self.operands.iter().copied().chain(self.description.hidden_operands());
        let mut results = operands.filter(Operand::is_def).filter_map(|operand| operand.as_physical());
        let is_alu = matches!(self.description.unit(), Unit::Salu | Unit::Valu | Unit::Transcendental);
        (is_alu || is_lanes_access_of_lds(self.description, &self.operands))
            && !self.description.has(Flags::SIDE_EFFECTS | Flags::READS_INACTIVE_LANES | Flags::WRITES_INACTIVE_LANES)
            && !results.any(|register| matches!(register.bank, Bank::Exec | Bank::Mode))
    }

    pub(super) fn target(&self) -> Option<u32> {
        let is_relative = self.description.has(Flags::BRANCH);
        Some(self.operands.first().filter(|_| is_relative)?.as_constant()? as u32)
    }
}

#[inline]
/// Whether both runs must agree before and after an instruction: a branch, a call, a return, or one whose operands do not
/// show which registers it touches.
pub(super) fn is_checkpoint(description: Description) -> bool {
    description.has(Flags::BRANCH | Flags::CALL | Flags::RETURN)
        || description.opcode() == op::S_SETPC_B64
        || involves_index(description)
}

/// Whether an instruction only decides when others run, or how their registers are numbered.
#[inline]
pub(super) fn is_timing(description: Description, operands: &[Operand]) -> bool {
    use Operation::{LdsCopyFence, Mark, SoftWait, Wait, WaitForMarks};
    match description.opcode() {
        op::S_NOP | op::V_NOP_e32 | op::V_NOP_e64 | op::S_DELAY_ALU | op::S_CLAUSE | op::S_DCACHE_WB => true,
        op::S_WAITCNT_DEPCTR | op::S_SET_VGPR_MSB => true,
        op::V_CMP_EQ_U32_e64 => operands[0].as_physical().is_some_and(|result| result.bank == Bank::Null),
        op::S_SENDMSG => operands[0].as_constant() == Some(Operation::RELEASE_MESSAGE.into()),
        _ => matches!(description.operation(), Wait | SoftWait | LdsCopyFence | Mark | WaitForMarks),
    }
}

/// The number that stands for one half of the distance from a program counter to `addend` bytes past `symbol`.
pub(crate) fn distance_to(symbol: &str, kind: RelocationKind, addend: i64) -> Operand {
    let hash = symbol.bytes().fold(kind as u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    Operand::new(OperandKind::Literal(hash.wrapping_add(addend as u32)))
}

/// Every instruction among `bytes`.
pub(crate) fn decode(isa: Isa, bytes: &[u8], relocations: &[Relocation]) -> Result<Vec<Decoded>, Mismatch> {
    let mut code: Vec<Decoded> = Vec::with_capacity(bytes.len() / 4);
    let (mut offset, mut vgpr_blocks, mut pc) = (0, 0, 0);
    let (mut relocations, mut operands) = (relocations.iter().peekable(), Vec::with_capacity(16));
    while (offset as usize) < bytes.len() {
        operands.clear();
        let decoded = isa.decode_onto(&bytes[offset as usize..], &mut operands);
        let (description, length) = decoded.map_err(|_| Fault::Undecodable.at(offset))?;
        let end = offset + length as u32;
        let inst = code.push_mut(Decoded { offset, description, operands: Operands::new(), vgpr_blocks });
        inst.operands.extend_from_slice(&operands);
        if let Some(words) = inst.target() {
            inst.operands[0] = Operand::constant(i64::from(end) + 4 * i64::from(words as i16));
        }
        if let Some(relocation) = relocations.next_if(|relocation| relocation.offset < end.into()) {
            let is_literal = length == 4 + relocation.kind.bytes() && relocation.offset == u64::from(offset + 4);
            let last = inst.operands.last_mut().filter(|last| is_literal && last.as_physical().is_none());
            let addend = relocation.addend - (i64::from(offset + 4) - i64::from(pc));
            *last.ok_or(Fault::Effect.at(offset))? = distance_to(&relocation.symbol, relocation.kind, addend);
        }
        match inst.description.opcode() {
            op::S_GETPC_B64 => pc = end,
            op::S_SET_VGPR_MSB => vgpr_blocks = inst.operands[0].as_constant().unwrap_or(0) as u8,
            // Only branches lead to what follows, and each is held to the setting that its target is read with.
            op::S_ENDPGM => vgpr_blocks = 0,
            _ if vgpr_blocks != 0 => select_blocks(inst),
            _ => {}
        }
        offset = end;
    }
    Ok(code)
}

/// Leaves of `code`, whose blocks start at `blocks`, only what computes something: no waits, islands or selections of
/// VGPRs.
pub(crate) fn strip(target: &Target, isa: Isa, code: &mut Vec<Decoded>, blocks: &[u32]) -> Result<(), Mismatch> {
    if let Some(&start) = blocks.iter().find(|&&start| position(code, start).is_none()) {
        return Err(Fault::Layout.at(start));
    }
    remove_islands(code, blocks)?;
    code.retain(|inst| !is_timing(inst.description, &inst.operands));
    code.iter_mut().for_each(|inst| lengthen_half_operation(isa, &mut inst.description, &mut inst.operands));
    if target.dependencies.counters().is_some_and(|model| model.replay_mode_register.is_some()) {
        remove_entry_sequence(code);
    }
    join_far_offsets(code);
    Ok(())
}

pub(super) fn position(code: &[Decoded], offset: u32) -> Option<usize> {
    code.binary_search_by_key(&offset, |inst| inst.offset).ok()
}

/// The instructions of `code` from the offset `start` up to `end`.
pub(super) fn between(code: &[Decoded], start: u32, end: u32) -> &[Decoded] {
    let rest = &code[code.partition_point(|inst| inst.offset < start)..];
    &rest[..rest.partition_point(|inst| inst.offset < end)]
}

/// Adds to each VGPR the block of 256 that is selected for its position.
fn select_blocks(inst: &mut Decoded) {
    let description = inst.description;
    let constant_is_second = |constant, source| {
        description.position(constant).zip(description.position(source)).is_some_and(|(a, b)| a + 1 == b)
    };
    for (row, operand) in description.operands().iter().zip(&mut inst.operands) {
        let OperandKind::Physical(PhysReg { bank: Bank::Vgpr, first, .. }) = &mut operand.kind else { continue };
        let role = row.tied_to.map_or(row.role, |result| description.operands()[usize::from(result)].role);
        let field = match role {
            Role::Src1 if constant_is_second(Role::Imm, role) => 2,
            Role::Vsrc1X if constant_is_second(Role::ImmX, role) || constant_is_second(Role::Imm, role) => 2,
            Role::Vsrc1Y if constant_is_second(Role::Imm, role) => 2,
            Role::Vdata if description.has(Flags::MUBUF | Flags::MTBUF) => 3,
            Role::Src0
            | Role::Src0X
            | Role::Src0Y
            | Role::Src0Out
            | Role::Vdst1
            | Role::Vaddr
            | Role::Addr
            | Role::Vaddr0 => 0,
            Role::Src1 | Role::Vsrc1X | Role::Vsrc1Y | Role::Vdata | Role::Data0 | Role::Vaddr1 => 1,
            Role::Src2 | Role::Vsrc2X | Role::Vsrc2Y | Role::Data1 | Role::Vaddr2 => 2,
            Role::Vdst | Role::VdstX | Role::VdstY => 3,
            _ => continue,
        };
        *first += 256 * u16::from(inst.vgpr_blocks >> (2 * field) & 3);
    }
}

/// Aims each branch at where it ends up, and removes the islands: jumps over jumps, among which no block starts.
fn remove_islands(code: &mut Vec<Decoded>, blocks: &[u32]) -> Result<(), Mismatch> {
    let is_jump = |inst: &Decoded| inst.description.opcode() == op::S_BRANCH;
    let mut islands: Vec<std::ops::Range<u32>> = Vec::new();
    for (index, inst) in code.iter().enumerate().filter(|(_, inst)| is_jump(inst)) {
        let Some(end) = inst.target().filter(|&end| end > inst.offset + 4) else { continue };
        let next_block = blocks.get(blocks.partition_point(|&start| start <= inst.offset));
        if islands.last().is_none_or(|last| last.end <= inst.offset)
            && next_block.is_none_or(|&start| start >= end)
            && code[index..].iter().take_while(|inst| inst.offset < end).all(is_jump)
        {
            islands.push(inst.offset..end);
        }
    }
    let is_in_island = |offset: u32| {
        islands.get(islands.partition_point(|island| island.end <= offset)).is_some_and(|it| it.contains(&offset))
    };
    for index in 0..code.len() {
        let Some(mut to) = code[index].target().filter(|_| !is_in_island(code[index].offset)) else { continue };
        for _ in 0..islands.len() {
            let Some(next) = position(code, to).filter(|_| is_in_island(to)) else { break };
            to = code[next].target().unwrap_or(to);
        }
        let arrival = position(code, to).map(|next| &code[next]);
        if arrival.is_some_and(|next| {
            next.vgpr_blocks != code[index].vgpr_blocks && next.description.opcode() != op::S_SET_VGPR_MSB
        }) {
            return Err(Fault::VgprBlocks.at(code[index].offset));
        }
        code[index].operands[0] = Operand::constant(to.into());
    }
    if !islands.is_empty() {
        code.retain(|inst| !is_in_island(inst.offset));
    }
    Ok(())
}

/// Removes the prefetch and the choice of a replay mode with which the wait pass starts a kernel on gfx1250.
fn remove_entry_sequence(code: &mut Vec<Decoded>) {
    let mut wanted = SmallVec::from_buf([op::S_MOV_B64, op::GLOBAL_PREFETCH_B8_SADDR, op::S_SETREG_IMM32_B32]);
    for inst in code.iter().take(3) {
        wanted.retain(|opcode| *opcode != inst.description.opcode());
    }
    if wanted.is_empty() {
        code.drain(..3);
    }
}

/// `s_addc_u32`, `s_bitcmp1_b32` and `s_bitset0_b32` add an even number to the stack pointer, which is even, and leave
/// SCC as it was. They become one `s_addc_u32` with a fourth operand, which no real one has.
fn join_far_offsets(code: &mut Vec<Decoded>) {
    let mut joined = Vec::new();
    for index in 0..code.len().saturating_sub(2) {
        let [sum, test, clear] = &mut code[index..index + 3] else { continue };
        if sum.description.opcode() != op::S_ADDC_U32
            || [test.description.opcode(), clear.description.opcode()] != [op::S_BITCMP1_B32, op::S_BITSET0_B32]
        {
            continue;
        }
        let (pointer, zero) = (sum.operands[0].kind, OperandKind::Immediate(0));
        if [&test.operands[..2], &clear.operands[..2]].iter().all(|it| it[0].kind == pointer && it[1].kind == zero)
            && sum.operands[1].as_physical().and_then(crate::registers::reg) == Some(crate::convention::STACK_POINTER)
            && sum.operands[2].as_constant().is_some_and(|distance| distance % 2 == 0)
        {
            sum.operands.push(Operand::immediate(0));
            joined.extend([test.offset, clear.offset]);
        }
    }
    if !joined.is_empty() {
        code.retain(|inst| joined.binary_search(&inst.offset).is_err());
    }
}
