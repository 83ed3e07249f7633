//! Says which instructions each wait for a token is for.

use std::collections::VecDeque;

use gpu_flow::{Block, EntityRef, Graph};

use crate::{Line, Link, Marking, NewInst, Origin, TokenMark, Until};

/// Each token that `line` waits for, whether by a mark, by its operand or by setting the token.
fn waits(line: &Line) -> impl Iterator<Item = (u8, Until)> + use<> {
    let listed =
        if let Origin::New(NewInst::SyncAll(tokens, until)) = line.inst { Some((tokens, until)) } else { None };
    let listed = listed.into_iter().flat_map(|(tokens, until)| tokens.iter().map(move |token| (token, until)));
    listed.chain(line.marks.token.map(|mark| match mark {
        TokenMark::Set(token) => (token, Until::Finished),
        TokenMark::Wait(token, until) => (token, until),
    }))
}

/// The links of `marking`. Setting a token has one only if the token may be busy.
pub(super) fn links(marking: &Marking, graph: &Graph) -> Vec<Link> {
    // For each block, the last search that has been through it.
    let mut searched = vec![0; graph.num_blocks()];
    let (mut links, mut search) = (Vec::new(), 0);
    for block in (0..graph.num_blocks()).map(Block::new) {
        for line in marking.lines_of(block) {
            for (token, until) in waits(&marking.lines[line]) {
                search += 1;
                let is_new = |block: Block| std::mem::replace(&mut searched[block.index()], search) != search;
                let holders = holders(marking, graph, (block, line), token, is_new);
                if !holders.is_empty() || marking.lines[line].marks.token != Some(TokenMark::Set(token)) {
                    links.push(Link { line, token, until, holders });
                }
            }
        }
    }
    links
}

/// Searches backwards from a line for those that set `token`, as far as a wait that leaves the token idle.
fn holders(
    marking: &Marking,
    graph: &Graph,
    from: (Block, usize),
    token: u8,
    mut is_new: impl FnMut(Block) -> bool,
) -> Vec<usize> {
    let (mut holders, mut queue) = (Vec::new(), VecDeque::from([from]));
    while let Some((block, end)) = queue.pop_front().filter(|_| holders.len() < Link::MAX_HOLDERS) {
        let mut earlier = (marking.lines_of(block).start..end).rev();
        match earlier.find(|&line| waits(&marking.lines[line]).any(|wait| wait == (token, Until::Finished))) {
            Some(line) => {
                holders.extend((marking.lines[line].marks.token == Some(TokenMark::Set(token))).then_some(line))
            }
            None => {
                let predecessors = graph.predecessors(block).iter().rev().filter(|&&block| is_new(block));
                queue.extend(predecessors.map(|&block| (block, marking.lines_of(block).end)));
            }
        }
    }
    holders
}
