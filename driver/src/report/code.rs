//! The finished code of a function, as the page lists it.

use std::fmt;
use std::ops::Range;

use gpu_flow::{BlockList, ControlFlow, EntityRef, Graph, Inst, Loop, Loops};
use gpu_formats::source_lines::Location;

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
#[derive(Default)]
pub(crate) struct Row {
    pub text: String,
    pub kind: Kind,
    /// For spill code, how many registers it moves. On dg2 each instruction counts as one.
    pub registers: u32,
    /// The instructions from before allocation that it is. A dual-issue instruction is two.
    pub origins: Vec<Inst>,
    pub line: Option<Line>,
    /// For a wait, what it waits for.
    pub awaited: Vec<Awaited>,
}

/// What allocation has to do with a row.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Plain,
    /// It stores registers in scratch memory.
    Spill,
    Reload,
    /// It stores a scalar register in one lane of a vector register, which costs far less.
    LaneSpill,
    LaneReload,
}

/// A line of the program's source. It prints without the file's folder.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Line {
    pub file: String,
    pub number: u32,
}

impl From<Location> for Line {
    fn from(Location { file, line, .. }: Location) -> Self {
        Self { file, number: line }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.rsplit(['/', '\\']).next().unwrap_or_default(), self.number)
    }
}

/// One counter or token of a wait.
pub(crate) struct Awaited {
    pub why: String,
    /// The rows that must have finished, the nearest first. Of those past [`MOST_LINKS`], one is enough.
    pub rows: Vec<usize>,
    /// Whether the search for them was given up before its end.
    pub is_partial: bool,
}

/// The rows of one loop.
pub(super) struct LoopRows {
    /// 1 for a loop that lies in no other.
    pub depth: u32,
    /// In ascending order. A loop whose blocks lie apart has several stretches.
    pub stretches: Vec<Range<usize>>,
}

impl LoopRows {
    /// From its first row to its last.
    pub fn span(&self) -> Range<usize> {
        self.stretches[0].start..self.stretches[self.stretches.len() - 1].end
    }

    pub fn rows(&self) -> impl Iterator<Item = usize> + Clone {
        self.stretches.iter().cloned().flatten()
    }
}

/// Where an instruction from before allocation is in the finished code.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub row: usize,
    /// Whether the row is that instruction. Otherwise it has no row, and this one lies between those of its neighbours.
    pub is_exact: bool,
}

impl Code {
    /// How many loops hold each block.
    pub(super) fn depths(&self) -> Vec<u32> {
        let loops = Graph::of(&self.blocks).ok().map(|graph| Loops::of(&graph));
        self.blocks.blocks().map(|block| loops.as_ref().map_or(0, |loops| loops.depth(block))).collect()
    }

    /// The loops that are drawn, in the order of their first rows.
    pub(super) fn loops(&self) -> Vec<LoopRows> {
        let Ok(graph) = Graph::of(&self.blocks) else { return Vec::new() };
        let loops = Loops::of(&graph);
        // For each loop, the innermost one around it that is drawn. A loop's number is below its parent's.
        let mut drawn: Vec<Loop> = loops.iter().collect();
        for id in loops.iter().rev().filter(|&id| loops.depth(loops.header(id)) > DEEPEST_LOOP) {
            drawn[id.index()] = loops.parent(id).map_or(id, |parent| drawn[parent.index()]);
        }
        let blank = |id| LoopRows { depth: loops.depth(loops.header(id)), stretches: Vec::new() };
        let mut found: Vec<_> = loops.iter().map(blank).collect();
        for block in self.blocks.blocks().filter(|&block| !self.blocks.block_insts(block).is_empty()) {
            let rows = self.blocks.block_insts(block).indices();
            let innermost = loops.innermost(block).map(|id| drawn[id.index()]);
            for id in std::iter::successors(innermost, |&id| loops.parent(id)) {
                let stretches = &mut found[id.index()].stretches;
                match stretches.last_mut().filter(|last| last.end == rows.start) {
                    Some(last) => last.end = rows.end,
                    None => stretches.push(rows.clone()),
                }
            }
        }
        found.retain(|found| !found.stretches.is_empty());
        found.sort_by_key(|found| (found.span().start, found.depth));
        found
    }

    /// The position of each instruction of `source`.
    pub(super) fn positions_of(&self, source: &impl ControlFlow) -> Vec<Position> {
        let mut own = vec![None; source.num_insts()];
        for (index, row) in self.rows.iter().enumerate() {
            row.origins.iter().for_each(|inst| own[inst.index()] = Some(index));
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
        rows.into_iter()
            .zip(own)
            .map(|(row, own)| Position { row: own.unwrap_or(row), is_exact: own.is_some() })
            .collect()
    }

    /// Spill code belongs to no line of the source. A spill is booked under the instruction before it, which as a rule
    /// wrote the value, and a reload under the one after it.
    pub(super) fn give_lines_to_spill_code(&mut self) {
        fn carry<'r>(rows: impl Iterator<Item = &'r mut Row>, kinds: &[Kind]) {
            let mut latest: Option<&Line> = None;
            for row in rows {
                if row.line.is_none() && kinds.contains(&row.kind) {
                    row.line = latest.cloned();
                } else if row.kind == Kind::Plain {
                    latest = row.line.as_ref().or(latest);
                }
            }
        }
        let (spills, reloads) = ([Kind::Spill, Kind::LaneSpill], [Kind::Reload, Kind::LaneReload]);
        carry(self.rows.iter_mut(), &spills);
        carry(self.rows.iter_mut().rev(), &[spills, reloads].concat());
        carry(self.rows.iter_mut(), &reloads);
    }
}
