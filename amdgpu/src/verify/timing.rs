//! Checks the waits and the wait states of decoded code, along the branches that its bytes have.

use gpu_flow::{Block, BlockList, ControlFlow, EntityRef, Inst, InstRange};
use gpu_isa::{Description, Flags, Opcode, Operand, Span, op};
use gpu_targets::waits::Operation;
use gpu_waitcnt::{Entry, Properties};

use super::claim::Claim;
use super::decode::{Decoded, position};
use super::fault::{Fault, Mismatch};
use crate::code::{Code, MemoryAccess};
use crate::function::{Function, falls_through};
use crate::wait_states::Finisher;
use crate::waits;

pub(super) fn check(
    claim: Claim<'_>,
    code: &[Decoded],
    reader: &mut waits::Reader,
    finisher: &mut Finisher,
) -> Result<(), Mismatch> {
    let (target, is_kernel) = (&claim.routine.target, !claim.routine.is_callable());
    let function = &claim.routine.function;
    let listing = Listing { code, blocks: blocks(code)?, function, encoded: encoded_accesses(function, code) };
    let offset = |inst: Inst| code.get(inst.index()).map_or(0, |inst| inst.offset);

    let entry = if is_kernel { Entry::Kernel } else { Entry::Callee };
    let facts = reader.read(&listing, target, Properties { entry, finished: true, ..Properties::default() });
    let facts = facts.map_err(|error| Fault::Wait(error.to_string()).at(error.inst().map_or(0, offset)))?;
    let findings = gpu_waitcnt::check(target, &facts.view(&listing));
    if let Some(finding) = findings.map_err(|error| Fault::Wait(error.to_string()).at(0))?.first() {
        return Err(Fault::Wait(finding.fault.to_string()).at(offset(finding.inst)));
    }
    compare_waits(claim, code)?;

    finisher.set_allocated_vgprs(Some(claim.usage.vgprs));
    let findings = finisher.check(&listing, target, is_kernel);
    match findings.map_err(|error| Fault::WaitStates(error.to_string()).at(0))?.first() {
        Some(finding) => Err(Fault::WaitStates(finding.to_string()).at(offset(finding.consumer))),
        None => Ok(()),
    }
}

/// Gives each instruction of `code` that takes an index the tuple that it ranges over, as implicit operands. The bytes do not
/// say that, so it is taken from the instruction in the same place of `function`, which was encoded.
pub(super) fn list_indexed_ranges(function: &Function, code: &mut [Decoded]) {
    fn takes_index(is_in_index_mode: &mut bool, description: Description) -> bool {
        match description.opcode() {
            op::S_SET_GPR_IDX_ON => *is_in_index_mode = true,
            op::S_SET_GPR_IDX_OFF => *is_in_index_mode = false,
            _ => return description.has(Flags::INDEXED) || (*is_in_index_mode && description.has(Flags::VALU)),
        }
        false
    }
    let [mut encoded_mode, mut decoded_mode] = [false; 2];
    let insts = (0..function.num_insts()).map(Inst::new);
    let encoded = insts.filter(|&inst| takes_index(&mut encoded_mode, function.description(inst)));
    for (decoded, inst) in code.iter_mut().filter(|it| takes_index(&mut decoded_mode, it.description)).zip(encoded) {
        let is_range = |it: &&Operand| it.is_implicit() && it.as_physical().is_some_and(|it| it.bank.is_vector());
        decoded.operands.extend(function.operands(inst).iter().filter(is_range).copied());
    }
}

/// No register shows that the wait of a fence is needed. So the bytes must have each wait that was encoded, between the
/// same accesses.
fn compare_waits(claim: Claim<'_>, code: &[Decoded]) -> Result<(), Mismatch> {
    /// For a wait its opcode and its count, and nothing for an access.
    fn event(description: Description, operands: &[Operand]) -> Option<Option<(Opcode, Option<u16>)>> {
        let count = || operands.iter().find_map(Operand::as_constant).map(|count| count as u16);
        match description.operation() {
            Operation::Wait => Some(Some((description.opcode(), count()))),
            _ => description.has(Flags::MAY_LOAD | Flags::MAY_STORE).then_some(None),
        }
    }
    let function = &claim.routine.function;
    let insts = (0..function.num_insts()).map(Inst::new).filter(|&inst| !function.description(inst).has(Flags::META));
    let mut encoded = insts.filter_map(|inst| event(function.description(inst), function.operands(inst)));
    let mut decoded = code.iter().filter_map(|inst| Some((inst.offset, event(inst.description, &inst.operands)?)));
    let first_other = decoded.find(|&(_, found)| encoded.next() != Some(found)).map(|(offset, _)| offset);
    match first_other.or_else(|| encoded.next().map(|_| claim.bytes.len() as u32)) {
        Some(offset) => Err(Fault::Wait("the waits and accesses are not those that were encoded".into()).at(offset)),
        None => Ok(()),
    }
}

/// For each access among `code`, the one in the same place among those of `function`. The bytes do not say what an address
/// points to, so that is taken from there. [`compare_waits`] confirms that both have the same accesses.
fn encoded_accesses(function: &Function, code: &[Decoded]) -> Vec<Option<Inst>> {
    let is_access = |description: Description| {
        description.has(Flags::MAY_LOAD | Flags::MAY_STORE)
            && !description.has(Flags::META)
            && description.operation() != Operation::Wait
    };
    let mut encoded = (0..function.num_insts()).map(Inst::new).filter(|&inst| is_access(function.description(inst)));
    code.iter().map(|inst| if is_access(inst.description) { encoded.next() } else { None }).collect()
}

/// Cuts `code` at each target of a branch, and after each branch and each end.
fn blocks(code: &[Decoded]) -> Result<BlockList, Mismatch> {
    let target = |inst: &Decoded| inst.target().map(|to| position(code, to).ok_or(Fault::Layout.at(inst.offset)));
    let mut starts = gpu_flow::with_room(code.len() / 2);
    starts.extend([0, code.len()]);
    for (index, inst) in code.iter().enumerate() {
        if inst.description.has(Flags::BRANCH) || !falls_through(inst.description) {
            starts.push(index + 1);
            starts.extend(target(inst).transpose()?);
        }
    }
    starts.sort_unstable();
    starts.dedup();
    let mut blocks = BlockList::default();
    for (&start, &end) in starts.iter().zip(&starts[1..]) {
        let last = &code[end - 1];
        let next = falls_through(last.description).then_some(end);
        if next == Some(code.len()) {
            return Err(Fault::Layout.at(last.offset));
        }
        let successors = target(last).transpose()?.filter(|&to| Some(to) != next).into_iter().chain(next);
        blocks.push(end - start, successors.map(|to| Block::new(starts.partition_point(|&start| start < to))));
    }
    Ok(blocks)
}

struct Listing<'a> {
    code: &'a [Decoded],
    blocks: BlockList,
    function: &'a Function,
    /// See [`encoded_accesses`].
    encoded: Vec<Option<Inst>>,
}

impl ControlFlow for Listing<'_> {
    fn num_blocks(&self) -> usize {
        self.blocks.num_blocks()
    }

    fn block_insts(&self, block: Block) -> InstRange {
        self.blocks.block_insts(block)
    }

    fn successors(&self, block: Block) -> &[Block] {
        self.blocks.successors(block)
    }
}

impl Code for Listing<'_> {
    /// The back end jumps to an address in registers only to return, which the comparison with the source confirms.
    #[inline]
    fn opcode(&self, inst: Inst) -> Option<Opcode> {
        let opcode = self.code[inst.index()].description.opcode();
        Some(if opcode == op::S_SETPC_B64 { op::S_SETPC_B64_return } else { opcode })
    }

    #[inline]
    fn operands(&self, inst: Inst) -> &[Operand] {
        &self.code[inst.index()].operands
    }

    fn memory_accesses(&self, inst: Inst) -> impl Iterator<Item = MemoryAccess> {
        self.encoded[inst.index()].into_iter().flat_map(|encoded| self.function.memory_accesses(encoded))
    }

    fn text(&self, span: Span) -> &str {
        self.function.text(span)
    }
}
