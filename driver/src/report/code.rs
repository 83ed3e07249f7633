//! The finished code of a function, as the page lists it.

use std::ops::Range;

use gpu_flow::{BlockList, ControlFlow, EntityRef, Graph, Inst, Loop, Loops};

/// A wait links to at most this many instructions for each counter or token.
pub(crate) const MOST_LINKS: usize = 6;

/// Loops that lie deeper are not drawn. Each may have a stretch for every block.
pub(super) const DEEPEST_LOOP: u32 = 8;

/// A function's rows, in blocks.
#[derive(Default)]
pub(crate) struct Code {
    pub blocks: BlockList,
    /// For each block; empty where it has none.
    pub labels: Vec<String>,
    pub rows: Vec<Row>,
}

/// One instruction.
pub(crate) struct Row {
    pub text: String,
    pub kind: Kind,
    /// The instruction from before allocation that it is.
    pub source: Option<Inst>,
    /// For a wait, what it waits for.
    pub awaited: Vec<Awaited>,
}

/// What allocation has to do with a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    Spill,
    Reload,
}

/// One counter or token of a wait.
pub(crate) struct Awaited {
    pub why: String,
    /// The rows that must have finished, the nearest first. Of those past [`MOST_LINKS`], one is enough.
    pub rows: Vec<usize>,
    /// Whether the search for them was given up before its end.
    pub is_partial: bool,
}

impl Code {
    pub(super) fn count(&self, is_counted: impl Fn(&Row) -> bool) -> usize {
        self.rows.iter().filter(|row| is_counted(row)).count()
    }

    /// How many loops hold each block.
    pub(super) fn depths(&self) -> Vec<u32> {
        let loops = Graph::of(&self.blocks).ok().map(|graph| Loops::of(&graph));
        self.blocks.blocks().map(|block| loops.as_ref().map_or(0, |loops| loops.depth(block))).collect()
    }

    /// The rows of each loop that is drawn, with its depth. A loop whose blocks lie apart has several stretches.
    pub(super) fn loops(&self) -> Vec<(Range<usize>, u32)> {
        let Ok(graph) = Graph::of(&self.blocks) else { return Vec::new() };
        let loops = Loops::of(&graph);
        let mut stretches: Vec<(Range<usize>, u32)> = Vec::new();
        // For each loop, the innermost one around it that is drawn. A loop's number is below its parent's.
        let mut drawn: Vec<Loop> = loops.iter().collect();
        for id in loops.iter().rev().filter(|&id| loops.depth(loops.header(id)) > DEEPEST_LOOP) {
            drawn[id.index()] = loops.parent(id).map_or(id, |parent| drawn[parent.index()]);
        }
        // The loops around the last block, the outermost first, each with its stretch.
        let mut open: Vec<(Loop, usize)> = Vec::new();
        for block in self.blocks.blocks().filter(|&block| !self.blocks.block_insts(block).is_empty()) {
            let start = self.blocks.block_insts(block).indices().start;
            let innermost = loops.innermost(block).map(|id| drawn[id.index()]);
            let mut around: Vec<_> = std::iter::successors(innermost, |&id| loops.parent(id)).collect();
            around.reverse();
            let shared = open.iter().zip(&around).take_while(|((open, _), own)| open == *own).count();
            open.drain(shared..).for_each(|(_, stretch)| stretches[stretch].0.end = start);
            for &id in &around[shared..] {
                open.push((id, stretches.len()));
                stretches.push((start..self.rows.len(), open.len() as u32));
            }
        }
        stretches
    }

    /// For each instruction of `source`, its row. One that has none, being removed or replaced, is placed
    /// between its neighbours.
    pub(super) fn rows_of(&self, source: &impl ControlFlow) -> Vec<usize> {
        let mut own = vec![None; source.num_insts()];
        for (index, row) in self.rows.iter().enumerate() {
            row.source.into_iter().for_each(|inst| own[inst.index()] = Some(index));
        }
        let mut rows: Vec<usize> = Vec::with_capacity(own.len());
        for block in source.blocks() {
            let mut before = None;
            for run in own[source.block_insts(block).indices()].split_inclusive(Option::is_some) {
                let after = run.last().copied().flatten();
                let block_of = |row: usize| self.blocks.block_insts(self.blocks.block_of(Inst::new(row))).indices();
                let start = before.or(after.map(|row| block_of(row).start)).or(rows.last().copied()).unwrap_or(0);
                let end = after.or(before.map(|row| block_of(row).end - 1)).unwrap_or(start);
                let place = |step: usize| start.min(end) + (end.saturating_sub(start) * step).div_ceil(run.len());
                rows.extend((1..=run.len()).map(place));
                before = after;
            }
        }
        rows
    }
}
