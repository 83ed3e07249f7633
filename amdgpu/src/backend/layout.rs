//! Orders the blocks so that as many as possible fall through, and writes the branches that the order needs.
//!
//! Blocks are joined into chains along the edges that gain most, as Pettis and Hansen do (PLDI 1990). That also rotates
//! a loop whose exit is not at its bottom. It runs after allocation, when it is known which blocks are empty.

use std::cmp::Reverse;

use gpu_flow::{Block, BlockOrder, ControlFlow, EntityRef, Graph, Inst, Loops};
use gpu_isa::{Isa, Opcode, Operand, OperandKind, op};

use crate::code::{Code, EditCode};
use crate::function::{Function, falls_through};

/// The conditional branches, each beside the one that is taken when it is not.
const OPPOSITES: [[Opcode; 2]; 3] = [
    [op::S_CBRANCH_SCC0, op::S_CBRANCH_SCC1],
    [op::S_CBRANCH_VCCZ, op::S_CBRANCH_VCCNZ],
    [op::S_CBRANCH_EXECZ, op::S_CBRANCH_EXECNZ],
];

/// What has become of the blocks of a function, which are named here by the numbers that they had.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The blocks in their new order. One that did nothing but lead to another stands directly before that one.
    pub order: Vec<Block>,
    /// The new number of each block, or that of the block to which it led.
    pub numbers: Vec<Block>,
}

/// How a block ends.
#[derive(Clone, Copy)]
struct Exit {
    /// A conditional branch that can be inverted, and its target.
    branch: Option<(Inst, Block)>,
    /// The `s_branch` that ends the block.
    jump: Option<Inst>,
    /// Where the block leads unless a conditional branch is taken.
    next: Option<Block>,
}

/// Lays out the blocks of `function`, whose pseudos are lowered and whose branches all lead to its own blocks. Blocks
/// that only lead to another are removed. The entry stays first.
pub fn lay_out(function: &mut Function, isa: Isa) -> Layout {
    let mut exits: Vec<Exit> = function.blocks().map(|block| exit(function, block)).collect();
    let Some(graph) = (exits.len() > 1).then(|| Graph::of(function).ok()).flatten() else {
        return Layout { order: function.blocks().collect(), numbers: function.blocks().collect() };
    };
    let destinations = bypass_empty_blocks(function, &mut exits);
    let kept = chain(&graph, &exits, &destinations);
    for (position, &block) in kept.iter().enumerate() {
        write_branches(function, isa, block, exits[block.index()], kept.get(position + 1).copied());
    }
    function.commit();

    let mut numbers = vec![Block::ENTRY; exits.len()];
    kept.iter().enumerate().for_each(|(position, block)| numbers[block.index()] = Block::new(position));
    let numbers: Vec<Block> = destinations.iter().map(|block| numbers[block.index()]).collect();
    let mut order: Vec<Block> = function.blocks().collect();
    order.sort_unstable_by_key(|&block| (numbers[block.index()], destinations[block.index()] == block, block));
    function.rearrange_blocks(&kept, &numbers);
    Layout { order, numbers }
}

fn opposite(branch: Opcode) -> Option<Opcode> {
    OPPOSITES.iter().find_map(|pair| Some(pair[1 - pair.iter().position(|&own| own == branch)?]))
}

fn exit(function: &Function, block: Block) -> Exit {
    let target = |inst: Inst| match function.operands(inst).first()?.kind {
        OperandKind::Block(target) => Some(target),
        _ => None,
    };
    let mut insts = function.block_insts(block).iter().rev().peekable();
    let runs_on = insts.peek().is_none_or(|&last| falls_through(function.description(last)));
    let jump = insts.next_if(|&last| function.description(last).opcode() == op::S_BRANCH);
    let branch = insts.next_if(|&last| opposite(function.description(last).opcode()).is_some());
    Exit {
        branch: branch.and_then(|branch| Some((branch, target(branch)?))),
        jump,
        next: jump.and_then(target).or(runs_on.then(|| Block::new(block.index() + 1))),
    }
}

/// Aims `exits` past the blocks that only lead to another. Returns for each block the first that does something, from
/// itself on.
fn bypass_empty_blocks(function: &Function, exits: &mut [Exit]) -> Vec<Block> {
    let mut destinations: Vec<Block> = function.blocks().collect();
    // This is a union-find forest, in which each empty block is joined to the tree of its successor.
    let find = |destinations: &mut [Block], mut block: Block| {
        while destinations[block.index()] != block {
            destinations[block.index()] = destinations[destinations[block.index()].index()];
            block = destinations[block.index()];
        }
        block
    };
    for block in function.blocks().skip(1) {
        let Exit { jump, next, .. } = exits[block.index()];
        if let Some(next) = next.filter(|_| function.block_insts(block).len() == usize::from(jump.is_some())) {
            destinations[block.index()] = find(&mut destinations, next);
        }
    }
    for block in function.blocks() {
        destinations[block.index()] = find(&mut destinations, block);
    }
    for Exit { branch, next, .. } in exits {
        let targets = branch.iter_mut().map(|(_, target)| target).chain(next);
        targets.for_each(|target| *target = destinations[target.index()]);
    }
    destinations
}

/// How much an edge gains by falling through, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gain {
    /// It is the only way out of its block.
    SavesJump,
    /// It is one of two ways out, and goes forwards.
    SavesTakenBranch,
}

/// The blocks that are their own `destinations`, in their new order.
fn chain(graph: &Graph, exits: &[Exit], destinations: &[Block]) -> Vec<Block> {
    let loops = Loops::of(graph);
    let order = BlockOrder::of(graph, &loops);
    let kept = || order.blocks().iter().copied().filter(|&block| destinations[block.index()] == block);
    let mut edges = Vec::with_capacity(2 * exits.len());
    for from in kept() {
        let Exit { branch, next, .. } = exits[from.index()];
        let taken = branch.map(|(_, target)| target).filter(|&target| Some(target) != next);
        for to in next.into_iter().chain(taken) {
            let is_forwards = order.position(to) > order.position(from);
            let gain = if taken.is_some() { Gain::SavesTakenBranch } else { Gain::SavesJump };
            // A loop that ends in a conditional branch to its top is as good as it can be.
            let matters = graph.is_reachable(from) && (is_forwards || gain == Gain::SavesJump);
            let frequency = if matters { loops.frequency(from).min(loops.frequency(to)) } else { 0 };
            let distance = order.position(to).abs_diff(order.position(from)) as u32;
            edges.push((Reverse(frequency), gain, distance, from, to));
        }
    }
    edges.sort_unstable();

    let (mut follower, mut is_led) = (vec![None; exits.len()], vec![false; exits.len()]);
    // For a block at either end of a chain, the block at its other end.
    let mut other_end: Vec<Block> = (0..exits.len()).map(Block::new).collect();
    for (.., from, to) in edges {
        let (first, last) = (other_end[from.index()], other_end[to.index()]);
        if follower[from.index()].is_none() && !is_led[to.index()] && first != to && to != Block::ENTRY {
            (follower[from.index()], is_led[to.index()]) = (Some(to), true);
            (other_end[first.index()], other_end[last.index()]) = (last, first);
        }
    }
    let heads = kept().filter(|block| !is_led[block.index()]);
    heads.flat_map(|head| std::iter::successors(Some(head), |block| follower[block.index()])).collect()
}

/// Gives `block` the fewest branches that lead where its `exit` says, when `follower` comes after it.
fn write_branches(function: &mut Function, isa: Isa, block: Block, exit: Exit, follower: Option<Block>) {
    let Some(mut next) = exit.next else { return };
    let describe = |opcode| isa.describe(opcode).expect("every target has these branches");
    let to = |target| Operand::new(OperandKind::Block(target));
    match exit.branch {
        Some((branch, target)) if target == next => function.remove(branch),
        Some((branch, target)) if Some(target) == follower => {
            let inverse = opposite(function.description(branch).opcode()).expect("`exit` takes no other branch");
            function.set_opcode(branch, describe(inverse));
            function.operands_mut(branch)[0] = to(std::mem::replace(&mut next, target));
        }
        _ => {}
    }
    match (exit.jump, Some(next) == follower) {
        (Some(jump), true) => function.remove(jump),
        (Some(jump), false) => function.operands_mut(jump)[0] = to(next),
        (None, true) => {}
        (None, false) => function.insert(block, function.block_insts(block).end, describe(op::S_BRANCH), &[to(next)]),
    }
}
