//! Order, dominators and loops, on small graphs and against their definitions on random ones.

use gpu_flow::{Block, BlockList, Dominators, EntityRef, Graph, Loops};

fn graph(successors: &[&[usize]]) -> Graph {
    let mut blocks = BlockList::default();
    successors.iter().for_each(|next| _ = blocks.push(1, next.iter().map(|&index| Block::new(index))));
    Graph::of(&blocks).unwrap()
}

fn depths(successors: &[&[usize]]) -> Vec<u32> {
    let loops = Loops::of(&graph(successors));
    (0..successors.len()).map(|index| loops.depth(Block::new(index))).collect()
}

#[test]
fn an_inner_loop_is_deeper_than_the_one_around_it() {
    assert_eq!(depths(&[&[1], &[2], &[2, 3], &[1, 4], &[]]), [0, 1, 2, 1, 0]);
}

#[test]
fn a_loop_with_two_entries_is_one_loop() {
    assert_eq!(depths(&[&[1, 2], &[2], &[1, 3], &[]]), [0, 1, 1, 0]);
}

#[test]
fn a_chain_of_a_million_blocks_does_not_overflow_the_stack() {
    let (mut blocks, count) = (BlockList::default(), 1_000_000);
    (0..count).for_each(|index| _ = blocks.push(1, [Block::new((index + 1) % count)]));
    let (graph, last) = (Graph::of(&blocks).unwrap(), Block::new(count - 1));
    assert_eq!(Loops::of(&graph).depth(last), 1);
    assert_eq!(Dominators::of(&graph).immediate(last), Some(Block::new(count - 2)));
}

/// The blocks that `starts` lead to, themselves included, without passing `barred`.
fn reached(successors: &[&[usize]], starts: &[usize], barred: Option<usize>) -> Vec<bool> {
    let (mut seen, mut pending) = (vec![false; successors.len()], starts.to_vec());
    while let Some(block) = pending.pop() {
        if Some(block) != barred && !std::mem::replace(&mut seen[block], true) {
            pending.extend(successors[block]);
        }
    }
    seen
}

#[test]
fn random_graphs_meet_the_definitions() {
    for seed in 0..500 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let count = dice.usize(1..12);
        let lists: Vec<Vec<_>> =
            (0..count).map(|_| (0..dice.usize(..3)).map(|_| dice.usize(..count)).collect()).collect();
        let successors: Vec<_> = lists.iter().map(Vec::as_slice).collect();
        let (graph, reachable) = (graph(&successors), reached(&successors, &[0], None));
        let (dominators, loops) = (Dominators::of(&graph), Loops::of(&graph));
        assert!((0..count).all(|a| graph.is_reachable(Block::new(a)) == reachable[a]), "seed {seed}");
        for a in (0..count).filter(|&a| reachable[a]) {
            let is_on_cycle = reached(&successors, successors[a], None)[a];
            assert_eq!(loops.depth(Block::new(a)) > 0, is_on_cycle, "seed {seed}, block {a}");
            let without = reached(&successors, &[0], Some(a));
            for b in (0..count).filter(|&b| reachable[b]) {
                assert_eq!(dominators.dominates(Block::new(a), Block::new(b)), !without[b], "seed {seed}: {a}, {b}");
            }
        }
    }
}
