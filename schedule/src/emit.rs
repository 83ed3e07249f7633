//! Turns the edited program into a [`Schedule`].

use gpu_flow::{Block, EntityRef, Inst};
use smallvec::SmallVec;

use crate::output::{Placement, Schedule, Step};
use crate::program::{Node, Program};

pub fn schedule(program: &Program) -> Schedule {
    let mut schedule = Schedule::default();
    let has_copies = program.values.keys().next_back().is_some_and(|last| program.is_new(last));
    let mut numbers = vec![None; if has_copies { program.values.len() } else { 0 }];
    let debug = debug_instructions(program);
    for (block, order) in program.blocks.iter().enumerate().filter(|&(block, _)| program.is_changed[block]) {
        let mut steps = Vec::with_capacity(order.len());
        for &node in order {
            let mut renames = SmallVec::new();
            for value in program
                .refs(node)
                .iter()
                .filter(|_| has_copies)
                .map(|r| program.value_of(r.atom))
                .filter(|&it| program.is_new(it))
            {
                let origin = program.values[value].origin;
                let number = *numbers[value.index()].get_or_insert_with(|| {
                    schedule.new_values.push(origin);
                    schedule.new_values.len() as u32 - 1
                });
                if !renames.contains(&(origin, number)) {
                    renames.push((origin, number));
                }
            }
            let placement = match program.nodes[node] {
                data if data.is_copy => Placement::Repeats,
                data if data.info.role.is_boundary() => Placement::Stays,
                _ => Placement::Moves,
            };
            if let Some(inst) = program.nodes[node].inst {
                steps.push(Step { inst, placement, renames });
            }
            if debug.is_empty() {
                continue;
            }
            let following = debug[debug.partition_point(|it| it.0 < node)..].iter().take_while(|it| it.0 == node);
            steps.extend(following.map(|&(_, inst)| Step {
                inst,
                placement: Placement::Moves,
                renames: SmallVec::new(),
            }));
        }
        schedule.blocks.push((Block::new(block), steps));
    }
    schedule
}

/// The debug instructions by the node that they follow. If that has been removed, it is the last one before it that has not.
fn debug_instructions(program: &Program) -> Vec<(Node, Inst)> {
    if program.debug.is_empty() {
        return Vec::new();
    }
    let mut kept: Vec<Node> = program.blocks.iter().flatten().copied().collect();
    kept.sort_unstable();
    let anchored = program.debug.iter().map(|&(node, inst)| (kept[kept.partition_point(|&it| it <= node) - 1], inst));
    let mut debug: Vec<_> = anchored.collect();
    debug.sort_unstable();
    debug
}
