//! What the back end demands of a routine before it starts. The later checks take these things on trust.

use gpu_flow::{Block, ControlFlow, EntityRef};
use gpu_isa::{Flags, Kind, OperandKind, op};

use crate::allocation::Unsupported;
use crate::code::Code;
use crate::routine::Routine;

pub(super) fn validate(routine: &Routine) -> Result<(), Unsupported> {
    let function = &routine.function;
    if function.num_blocks() == 0 {
        return Err(Unsupported { inst: None, cause: "the function has no block".to_owned() });
    }
    for block in function.blocks() {
        for inst in function.block_insts(block).iter() {
            let description = function.description(inst);
            let is_to_block =
                || matches!(function.operands(inst).first().map(|it| it.kind), Some(OperandKind::Block(_)));
            let cause = match description.opcode() {
                op::SI_CALL if routine.callees.is_none() => {
                    "what the callee uses is not known; give it to `Routine::add_callee`"
                }
                op::SI_CALL => continue,
                op::SI_RETURN if !routine.is_callable() => "a kernel cannot return; end it with `s_endpgm`",
                _ if description.kind() == Kind::Call || description.has(Flags::CALL) => {
                    "a call must be an `SI_CALL`, so that its arguments and its callees are known"
                }
                opcode if opcode == op::S_SETPC_B64 || (description.has(Flags::BRANCH) && !is_to_block()) => {
                    "a jump must lead to a block of its own function"
                }
                _ => continue,
            };
            return Err(Unsupported::at(inst, cause));
        }
        let (successors, destinations) = (function.successors(block), function.destinations(block));
        let cause = if destinations.iter().any(|next| next.index() >= function.num_blocks()) {
            format!("{block} leads past the end of the function")
        } else if let Some(next) = destinations.iter().find(|next| !successors.contains(next)) {
            format!("{block} leads to {next}, which is not among its successors")
        } else if successors.contains(&Block::ENTRY) {
            format!("{block} leads to the first block, where the prologue goes; add a block in front")
        } else {
            continue;
        };
        return Err(Unsupported { inst: function.block_insts(block).iter().next_back(), cause });
    }
    Ok(())
}
