//! The block order and the worklist.

use gpu_flow::{Block, BlockList, BlockOrder, Direction, EntityRef, Graph, Loops, Worklist};

fn graph(edges: impl IntoIterator<Item = Vec<usize>>) -> Graph {
    let mut blocks = BlockList::default();
    for successors in edges {
        blocks.push(1, successors.into_iter().map(Block::new));
    }
    Graph::of(&blocks).unwrap()
}

#[test]
fn a_loop_is_kept_together_when_its_exit_is_laid_out_inside_it() {
    let graph = graph([vec![1], vec![2, 3], vec![], vec![1], vec![2]]);
    let loops = Loops::of(&graph);
    let order = BlockOrder::of(&graph, &loops);
    assert_eq!(order.blocks(), [0, 1, 3, 2, 4].map(Block::new));
    assert_eq!(order.reachable().len(), 4);
    assert_eq!(order.position(Block::new(3)), 2);
    assert_eq!(order.positions_of(loops.iter().next().unwrap()), 1..3);
}

#[test]
fn a_fact_crosses_a_chain_of_back_edges_in_a_few_visits_to_each_block() {
    let count = 1000;
    let graph = graph((0..count).map(|block| vec![block.max(1) - 1, (block + 1).min(count - 1)]));
    for (direction, source) in [(Direction::Forward, count - 1), (Direction::Backward, 0)] {
        let (mut reached, mut visits) = (vec![false; count], 0);
        Worklist::default().solve(&graph, direction, |block| {
            visits += 1;
            // Each block is both a predecessor and a successor of its neighbours.
            let is_reached =
                block.index() == source || graph.successors(block).iter().any(|next| reached[next.index()]);
            std::mem::replace(&mut reached[block.index()], is_reached) != is_reached
        });
        assert!(reached.iter().all(|&reached| reached));
        assert!(visits <= 4 * count, "{visits}");
    }
}

#[test]
fn the_first_sweeps_follow_the_flow_and_later_ones_alternate() {
    let mut worklist = Worklist::default();
    worklist.reset(200, Direction::Backward);
    let mut sweep = |positions: [usize; 3]| {
        positions.into_iter().for_each(|position| worklist.push(position));
        std::iter::from_fn(|| worklist.pop()).collect::<Vec<_>>()
    };
    for _ in 0..3 {
        assert_eq!(sweep([0, 199, 64]), [199, 64, 0]);
    }
    assert_eq!(sweep([0, 199, 64]), [0, 64, 199]);
    assert_eq!(sweep([0, 199, 64]), [199, 64, 0]);
}
