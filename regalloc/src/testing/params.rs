//! Turns some values of a random program into block parameters, and plants the moves for them.
//!
//! A parameter need not be in SSA form, so any value will do: the reads of it that are there already then see it.

use super::choices::Choices;
use super::instructions::named;
use crate::analysis::layout::Layout;
use crate::function::{Freedom, Shape, Unit, Value};
use crate::output::Point;
use crate::text::{Instruction, Program};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_targets::Lanes;

/// The first and the last point of `block` at which `value` can be moved.
pub(super) fn open_gaps(program: &Program, layout: &Layout, block: Block, value: Value) -> Option<[Point; 2]> {
    let lanes = program.files.target.registers.group_of(program.values[value.index()].class.file())?.lanes;
    let insts = program.block_insts(block);
    let points = (insts.start.index()..=insts.end.index()).map(|index| Point { block, before: Inst::new(index) });
    let mut open = points.filter(|&point| match lanes {
        Lanes::Uniform => layout.gap(point).unmasked,
        Lanes::Private => layout.gap(point).masked,
        Lanes::Packed => false,
    });
    let first = open.next()?;
    Some([first, open.next_back().unwrap_or(first)])
}

pub(super) fn layout_of(program: &Program) -> Option<Layout> {
    let mut layout = Layout::default();
    layout.compute(program).ok().map(|()| layout)
}

/// Gives some blocks parameters, where plain moves can pass them.
pub(super) fn add(program: &mut Program, choices: &mut Choices) {
    program.coalesces_copies = choices.one_in(2);
    let Some(layout) = layout_of(program).filter(|_| choices.one_in(2) && !program.values.is_empty()) else { return };
    let is_waterfall = |block: Block| layout.waterfall_blocks.iter().any(|pair| pair.0 == block);
    let mut is_whole_wave = vec![false; program.values.len()];
    for block in program.blocks() {
        let insts = program.block_insts(block).iter().filter(|&before| layout.gap(Point { block, before }).whole_wave);
        let results = insts.flat_map(|inst| &program.insts[inst.index()].operands).filter(|it| it.access.writes());
        results.filter_map(named).for_each(|value| is_whole_wave[value.index()] = true);
    }
    for block in program.blocks().skip(1).filter(|&block| !is_waterfall(block)) {
        let predecessors = layout.graph.predecessors(block);
        for _ in 0..if predecessors.iter().any(|&from| is_waterfall(from)) { 0 } else { choices.pick(&[0, 2, 6]) } {
            let param = Value::new(choices.below(program.values.len()));
            let is_open = |&from: &Block| open_gaps(program, &layout, from, param).is_some();
            if is_whole_wave[param.index()]
                || !can_receive(program, &layout, block, param)
                || !predecessors.iter().all(is_open)
            {
                continue;
            }
            program.blocks[block.index()].params.push(param);
            for from in program.blocks().filter(|from| predecessors.contains(from)) {
                let arg = choose_argument(program, &layout, choices, from, param)
                    .filter(|arg| !is_whole_wave[arg.value.index()]);
                let from = &mut program.blocks[from.index()];
                from.args.resize(from.successors.len(), Vec::new());
                from.args
                    .iter_mut()
                    .zip(&from.successors)
                    .filter(|(_, to)| **to == block)
                    .for_each(|(args, _)| args.push(arg));
            }
        }
    }
}

fn can_receive(program: &Program, layout: &Layout, block: Block, param: Value) -> bool {
    let Some([first, _]) = open_gaps(program, layout, block, param) else { return false };
    let head = &program.insts[program.blocks[block.index()].start..first.before.index()];
    // Whether a lane that waits at a block has its parameters yet is not defined, so nothing may reach into them.
    let reaches_waiting_lanes = |instruction: &Instruction| {
        let mut own = instruction.operands.iter().filter(|operand| named(operand) == Some(param));
        own.any(|operand| operand.cross_lane || (instruction.writes_inactive_lanes && operand.access.writes()))
    };
    let is_ambiguous =
        layout.parks.iter().any(|park| park.1 == block) && program.insts.iter().any(reaches_waiting_lanes);
    let is_named_early = head.iter().flat_map(Instruction::values).any(|value| value == param);
    let is_movable = matches!(program.values[param.index()].freedom, Freedom::Free | Freedom::NoSpill);
    is_movable && !is_ambiguous && !is_named_early && !program.blocks[block.index()].params.contains(&param)
}

fn choose_argument(
    program: &Program,
    layout: &Layout,
    choices: &mut Choices,
    from: Block,
    param: Value,
) -> Option<Unit> {
    let group = |value: Value| program.files.target.registers.group_index(program.values[value.index()].class.file());
    let [_, last] = open_gaps(program, layout, from, param).filter(|_| !choices.one_in(4))?;
    let tail = &program.insts[last.before.index()..program.block_insts(from).end.index()];
    let results =
        || tail.iter().flat_map(|instruction| &instruction.operands).filter(|operand| operand.access.writes());
    let spare_units = |value: Value| match (program.values[param.index()].shape, program.values[value.index()].shape) {
        _ if group(value) != group(param) || results().any(|operand| named(operand) == Some(value)) => None,
        (Shape::Registers { count, .. }, Shape::Registers { count: all, .. }) => all.checked_sub(count),
        (Shape::Piece { bytes, .. }, Shape::Piece { bytes: own, .. }) => (bytes == own).then_some(0),
        _ => None,
    };
    let suitable: Vec<_> =
        (0..program.values.len()).map(Value::new).filter_map(|value| Some((value, spare_units(value)?))).collect();
    let &(value, spare) = suitable.get(choices.below(suitable.len()))?;
    Some(Unit { value, offset: choices.below(usize::from(spare) + 1) as u8 })
}
