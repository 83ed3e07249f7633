//! Turns finished code into bytes: lays it out, and resolves branches and references to symbols.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{Description, Encoded, Flags, Isa, Operand, OperandKind, op};

use super::cursor::describe;
use super::error::Error;
use super::islands::{self, Branch};
use crate::code::{Code, explicit_operands};
use crate::function::{Function, Origin};
use crate::numbers::depends_on_extension;
use crate::object::{Relocation, RelocationKind};

/// The bytes of a function, and where its parts lie among them.
#[derive(Clone, Debug, Default)]
pub struct Encoding {
    /// The instructions.
    pub bytes: Vec<u8>,
    /// The references to symbols.
    pub relocations: Vec<Relocation>,
    /// The offset of each block.
    pub blocks: Vec<u32>,
    /// The offset of each instruction, and then that of the end.
    pub offsets: Vec<u32>,
}

impl Encoding {
    /// Each offset at which the origin changes, with the new origin. `function` is what was encoded.
    pub(super) fn origins(&self, function: &Function) -> Vec<(u32, Origin)> {
        let encoded = self.offsets.windows(2).enumerate().filter(|(_, bytes)| bytes[0] < bytes[1]);
        let mut origins: Vec<_> = encoded.map(|(index, bytes)| (bytes[0], function.origin(Inst::new(index)))).collect();
        origins.dedup_by_key(|&mut (_, origin)| origin);
        origins
    }
}

/// Encodes `code`, which has no pseudo left but markers. A branch that cannot reach its target goes there by way of
/// further branches, which take no register.
///
/// A symbol may be an operand of the `s_add_u32` and the `s_addc_u32` that follow an `s_getpc_b64`, or on gfx1250 of
/// an `s_add_nc_u64`. It stands for its distance from the address that this returned.
pub fn encode(code: &impl Code, isa: Isa) -> Result<Encoding, Error> {
    let mut bytes = Vec::with_capacity(8 * code.num_insts());
    // The offset of each instruction and of the end, before any island is added.
    let mut offsets = Vec::with_capacity(code.num_insts() + 1);
    let (mut branches, mut references) = (Vec::new(), Vec::new());
    let mut last_pc = None;
    for inst in (0..code.num_insts()).map(Inst::new) {
        offsets.push(bytes.len() as u32);
        let Some((description, encoded)) = encode_one(code, isa, inst)? else { continue };
        bytes.extend_from_slice(encoded.bytes());
        if description.opcode() == op::S_GETPC_B64 {
            last_pc = Some(inst);
        }
        let Some(fixup) = encoded.fixup else { continue };
        let refuse = |reason| Error::Lowering { inst, opcode: description.opcode(), reason };
        match (code.operands(inst)[usize::from(fixup.operand)].kind, description.opcode()) {
            (OperandKind::Block(target), _) if description.has(Flags::BRANCH) && target.index() < code.num_blocks() => {
                branches.push(Branch { inst, target: code.block_insts(target).start });
            }
            (OperandKind::Text(symbol), op::S_ADD_U32 | op::S_ADDC_U32 | op::S_ADD_U64) => {
                let kind = match (description.opcode(), fixup.size) {
                    (op::S_ADD_U32, _) => RelocationKind::Rel32Lo,
                    (op::S_ADDC_U32, _) => RelocationKind::Rel32Hi,
                    (_, 8) => RelocationKind::Rel64,
                    _ => return Err(refuse("the target has no literal of 64 bits for its symbol")),
                };
                references.push((
                    inst,
                    fixup.offset,
                    kind,
                    symbol,
                    last_pc.ok_or(refuse("no `s_getpc_b64` precedes its symbol"))?,
                ));
            }
            _ => return Err(refuse("it names a label or a symbol that the back end cannot resolve")),
        }
    }
    offsets.push(bytes.len() as u32);

    let islands = islands::plan(&offsets, &branches, |inst| can_split_before(code, isa, inst));
    let s_branch = isa.describe(op::S_BRANCH).and_then(|jump| jump.encode(&[Operand::immediate(0)]).ok());
    let too_far =
        |inst| Error::Lowering { inst, opcode: op::S_BRANCH, reason: "thousands of far branches pass this place" };
    islands
        .apply(&mut bytes, &mut offsets, &branches, s_branch.expect("every target has `s_branch`").bytes())
        .map_err(too_far)?;

    let relocation = |(inst, within, kind, symbol, pc): (Inst, u8, _, _, Inst)| {
        let offset = offsets[inst.index()] + u32::from(within);
        // `s_getpc_b64` has four bytes, and returns the address after them.
        let addend = i64::from(offset) - i64::from(offsets[pc.index()] + 4);
        Relocation { offset: offset.into(), kind, symbol: code.text(symbol).to_owned(), addend }
    };
    let start = |block: Block| offsets[code.block_insts(block).start.index()];
    Ok(Encoding {
        relocations: references.into_iter().map(relocation).collect(),
        blocks: code.blocks().map(start).collect(),
        bytes,
        offsets,
    })
}

fn encode_one(code: &impl Code, isa: Isa, inst: Inst) -> Result<Option<(Description, Encoded)>, Error> {
    let missing = || crate::allocation::Unsupported::at(inst, "the target has no such opcode");
    let description = match describe(code, isa, inst).ok_or_else(missing)? {
        marker if marker.has(Flags::META) => return Ok(None),
        found if found.opcode() == op::S_SETPC_B64_return => isa.describe(op::S_SETPC_B64).ok_or_else(missing)?,
        found => found,
    };
    let operands = explicit_operands(code.operands(inst));
    let encoded = description.encode(operands).map_err(|error| Error::Encoding(inst, error))?;
    let has_short_literal = description.size().is_some_and(|size| encoded.bytes().len() == usize::from(size) + 4);
    let is_in_doubt =
        |(row, operand): (_, &Operand)| operand.as_constant().is_some_and(|it| depends_on_extension(row, it));
    if has_short_literal && description.operands().iter().zip(operands).any(is_in_doubt) {
        let reason = "the hardware may extend its literal to another 64-bit number; move the number to registers in \
                      two halves";
        return Err(Error::Lowering { inst, opcode: description.opcode(), reason });
    }
    Ok(Some((description, encoded)))
}

/// Whether an island may stand before `inst`: not inside a bundle or a clause, nor between a delay and its instruction.
fn can_split_before(code: &impl Code, isa: Isa, inst: Inst) -> bool {
    let clause = (inst.index().saturating_sub(64)..inst.index())
        .map(Inst::new)
        .rfind(|&other| code.opcode(other) == Some(op::S_CLAUSE));
    let last_member = |clause: Inst| {
        clause.index() + 1 + code.operands(clause)[0].as_constant().map_or(63, |length| length as usize & 63)
    };
    let follows_delay = inst.index() > 0 && code.opcode(Inst::new(inst.index() - 1)) == Some(op::S_DELAY_ALU);
    describe(code, isa, inst).is_some()
        && !code.is_glued(inst)
        && !follows_delay
        && clause.is_none_or(|clause| inst.index() > last_member(clause))
}
