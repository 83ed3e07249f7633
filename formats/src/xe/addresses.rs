//! Which registers an indirect operand touches.
//!
//! A comment `reaches r8-r11` settles that. Otherwise each element of `a0` is followed through the blocks, as far as it
//! is a constant, or a constant plus an index. The constant is then taken for the start of an array, whose end only the
//! author knows.

use std::ops::Range;

use gpu_flow::{Block, ControlFlow, Direction, EntityRef, Graph, Worklist};
use gpu_scoreboard::{Access, MAX_REGISTERS, Operand, Reach};

use super::instruction::Instruction;
use super::operand::{Argument, Place, numbered};
use super::{Error, Kernel};

/// What is known of one element of `a0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Address {
    /// No path has given it a value yet.
    Unset,
    Constant(u16),
    /// Somewhere in the array that starts at this byte.
    InArray(u16),
    /// Somewhere in one of several arrays.
    InSomeArray,
    Unknown,
}

impl Address {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Unset, known) | (known, Self::Unset) => known,
            (Self::Unknown, _) | (_, Self::Unknown) => Self::Unknown,
            _ => Self::InSomeArray,
        }
    }
}

type Addresses = [Address; 16];

/// Adds to the operands of each instruction of `kernel` the registers that its indirect ones may touch.
pub(super) fn resolve(kernel: &mut Kernel) -> Result<(), Error> {
    let is_indirect = |argument: &Argument| matches!(argument.place, Place::Indirect { .. });
    if !kernel.insts.iter().any(|inst| inst.arguments.iter().any(is_indirect)) {
        return Ok(());
    }
    let graph = Graph::of(&kernel.blocks).map_err(|error| Error::at(1, error.to_string()))?;
    let mut at_end = vec![[Address::Unset; 16]; graph.num_blocks()];
    let at_start = |block: Block, at_end: &[Addresses]| {
        let ends = graph.predecessors(block).iter().map(|predecessor| at_end[predecessor.index()]);
        ends.fold([Address::Unset; 16], |all, end| std::array::from_fn(|element| all[element].or(end[element])))
    };
    Worklist::default().solve(&graph, Direction::Forward, |block| {
        let mut addresses = at_start(block, &at_end);
        kernel.insts[kernel.blocks.block_insts(block).indices()].iter().for_each(|inst| run(inst, &mut addresses));
        let old = at_end[block.index()];
        at_end[block.index()] = std::array::from_fn(|element| old[element].or(addresses[element]));
        at_end[block.index()] != old
    });

    for block in kernel.blocks.blocks() {
        let mut addresses = at_start(block, &at_end);
        for inst in &mut kernel.insts[kernel.blocks.block_insts(block).indices()] {
            if inst.arguments.iter().any(is_indirect) {
                let start = kernel.operands.len();
                kernel.operands.extend_from_within(inst.operands.clone());
                for (index, argument) in inst.arguments.iter().enumerate() {
                    let access = if index == 0 { Access::Write } else { Access::Read };
                    add_targets(inst, argument, access, &addresses, &mut kernel.operands)?;
                }
                inst.operands = start..kernel.operands.len();
            }
            run(inst, &mut addresses);
        }
    }
    Ok(())
}

/// Updates `addresses` if `inst` writes `a0`.
fn run(inst: &Instruction, addresses: &mut Addresses) {
    let [result @ Argument { place: Place::Address(start), .. }, sources @ ..] = &inst.arguments[..] else { return };
    let constant =
        sources.iter().find_map(|source| if let Place::Immediate(value) = source.place { value } else { None });
    let adds_to_itself = sources.iter().any(|source| matches!(source.place, Place::Address(_)));
    let written = result.at(Access::Write, *start, inst.info.lanes.count.into()).bytes;
    for (_, address) in addresses.iter_mut().enumerate().filter(|(element, _)| written >> (2 * element) & 3 != 0) {
        let value = match constant.filter(|_| result.size == 2) {
            Some(constant) if inst.is_move => Address::Constant(constant as u16),
            _ if inst.is_add && adds_to_itself => address.or(Address::InSomeArray),
            Some(constant) if inst.is_add => Address::InArray(constant as u16),
            _ => Address::Unknown,
        };
        *address = if inst.info.lanes.predicate.is_some() { address.or(value) } else { value };
    }
}

fn add_targets(
    inst: &Instruction,
    argument: &Argument,
    access: Access,
    addresses: &Addresses,
    operands: &mut Vec<Operand>,
) -> Result<(), Error> {
    let Place::Indirect { element, displacement } = argument.place else { return Ok(()) };
    if let Some(arrays) = stated_arrays(inst)? {
        operands.extend(arrays.into_iter().map(|registers| Operand::registers(access, registers)));
        return Ok(());
    }
    let lanes = u32::from(inst.info.lanes.count);
    let row = lanes / argument.addresses(lanes);
    let anywhere = |reach| Operand { reach, ..Operand::registers(access, 0..MAX_REGISTERS) };
    let at = |byte: i32, lanes| {
        let operand = argument.at(access, u32::try_from(byte).ok()?, lanes);
        (operand.first + operand.len <= MAX_REGISTERS).then_some(operand)
    };
    let mut found = Vec::new();
    for &address in addresses.iter().skip(element as usize).take(argument.addresses(lanes) as usize) {
        match address {
            Address::Constant(byte) => {
                found.push(at(i32::from(byte) + displacement, row).unwrap_or(anywhere(Reach::Unbounded)))
            }
            Address::InArray(byte) => found.extend(at(byte.into(), 1).into_iter().chain([anywhere(Reach::Possible)])),
            Address::InSomeArray => found.push(anywhere(Reach::Possible)),
            Address::Unset | Address::Unknown => found.push(anywhere(Reach::Unbounded)),
        }
    }
    found.sort_unstable();
    found.dedup();
    operands.append(&mut found);
    Ok(())
}

/// Reads `reaches r8-r11 r20` from the comment of `inst`.
fn stated_arrays(inst: &Instruction) -> Result<Option<Vec<Range<u16>>>, Error> {
    let Some((_, list)) = inst.comment.split_once("// reaches ") else { return Ok(None) };
    let register = |text: &str| if let ("r", number, 0) = numbered(text)? { Some(number as u16) } else { None };
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(register(first)?..register(last)? + 1).filter(|range| !range.is_empty())
    };
    let arrays: Option<Vec<_>> = list.split_ascii_whitespace().map(range).collect();
    let arrays = arrays.filter(|arrays| !arrays.is_empty());
    arrays
        .map(Some)
        .ok_or_else(|| Error::at(inst.site.line, "expected registers after `reaches`, such as `r8-r11 r20`"))
}
