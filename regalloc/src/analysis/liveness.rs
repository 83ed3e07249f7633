//! Which units are live at the start of each block.
//!
//! Only variables that some block reads before writing take part. Their units are packed into *chunks*
//! of 64, in order of appearance, and each chunk is propagated backwards on its own through just the
//! blocks where it is live. So the work is bit-parallel, and yet does not grow with blocks times variables.

use super::layout::Layout;
use crate::collections::bits::Units;
use crate::collections::table::{Table, refill};
use crate::ir::ids::UnitId;
use crate::ir::program::{Program, Var};
use gpu_flow::{Block, Direction, EntityRef, Worklist};

/// Some units of one chunk.
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub index: u32,
    pub bits: u64,
}

impl Chunk {
    /// `units` of the variable whose unit 0 is `first`.
    #[inline]
    pub fn of(first: UnitId, units: Units) -> Self {
        Self { index: first.chunk(), bits: units << first.bit() }
    }

    /// Its units, rising.
    #[inline]
    pub fn units(self) -> impl Iterator<Item = UnitId> {
        crate::collections::bits::ones(self.bits).map(move |bit| UnitId::new(64 * self.index as usize).plus(bit))
    }

    #[inline]
    pub fn masked(self, mask: u64) -> Self {
        Self { bits: self.bits & mask, ..self }
    }
}

/// A set of units that is cheap to clear and to list.
#[derive(Debug, Default)]
pub struct ChunkSet {
    words: Vec<u64>,
    listed: Vec<bool>,
    touched: Vec<u32>,
}

impl ChunkSet {
    pub fn new(chunks: usize) -> Self {
        Self { words: vec![0; chunks], listed: vec![false; chunks], touched: Vec::new() }
    }

    #[inline]
    pub fn get(&self, index: u32) -> u64 {
        self.words[index as usize]
    }

    #[inline]
    pub fn meets(&self, chunk: Chunk) -> bool {
        self.get(chunk.index) & chunk.bits != 0
    }

    #[inline]
    pub fn units_from(&self, first: UnitId) -> Units {
        self.get(first.chunk()) >> first.bit()
    }

    #[inline]
    pub fn add(&mut self, Chunk { index, bits }: Chunk) {
        if !std::mem::replace(&mut self.listed[index as usize], true) {
            self.touched.push(index);
        }
        self.words[index as usize] |= bits;
    }

    #[inline]
    pub fn add_all(&mut self, chunks: &[Chunk]) {
        chunks.iter().for_each(|&chunk| self.add(chunk));
    }

    #[inline]
    pub fn remove(&mut self, Chunk { index, bits }: Chunk) {
        self.words[index as usize] &= !bits;
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.touched.is_empty()
    }

    /// Stops listing the chunks that have become empty.
    pub fn prune(&mut self) {
        self.touched.retain(|&index| {
            self.listed[index as usize] = self.words[index as usize] != 0;
            self.listed[index as usize]
        });
    }

    /// Every chunk that was added to, even with no bits.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Chunk> {
        self.touched.iter().map(|&index| Chunk { index, bits: self.get(index) })
    }

    #[inline]
    pub fn clear(&mut self) {
        for index in self.touched.drain(..) {
            (self.words[index as usize], self.listed[index as usize]) = (0, false);
        }
    }
}

/// What one block does with the units of one variable or chunk.
#[derive(Clone, Copy, Debug)]
struct Summary {
    block: Block,
    exposed: u64,
    killed: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Solving {
    killed: u64,
    live: u64,
}

/// Stands for the first unit of a variable that lives within single blocks, and so has no number.
const LOCAL: UnitId = UnitId::new(u32::MAX as usize);

#[derive(Debug, Default)]
pub struct Liveness {
    /// For each variable, its unit 0, or `LOCAL`.
    first_units: Vec<UnitId>,
    /// For each unit, its variable.
    owners: Vec<Var>,
    /// For each chunk, the bits at which a variable starts.
    heads: Vec<u64>,
    pub live_in: Table<Chunk>,
    /// For each variable, the units that something writes, and what the latest block to name it does.
    latest: Vec<(Units, Summary)>,
    summaries: Vec<(u32, Summary)>,
    by_chunk: Table<Summary>,
    solving: Vec<Solving>,
    worklist: Worklist,
    touched: Vec<Block>,
    found: Vec<(u32, Chunk)>,
}

impl Liveness {
    /// Liveness along the wavefront's edges.
    pub fn compute(&mut self, program: &mut Program, layout: &Layout) {
        self.summarise(program, layout);
        self.solve(layout, |block| layout.graph.predecessors(block));
    }

    /// Liveness along any edges, for the program that was last [summarised](Self::summarise).
    pub fn solve<'a>(&mut self, layout: &Layout, predecessors: impl Fn(Block) -> &'a [Block]) {
        let mut found = std::mem::take(&mut self.found);
        found.clear();
        for index in 0..self.chunks() as u32 {
            self.solve_chunk(layout, Chunk { index, bits: u64::MAX }, &predecessors, |_, _| true, &mut found);
        }
        self.live_in.fill(layout.num_blocks(), &found);
        self.found = found;
    }

    /// Appends to `found` each block's number with those of `units` that are live at its start. `goes_on` hears of the
    /// units that turn out to live through a block, and may end the search early.
    #[inline]
    pub fn solve_chunk<'a>(
        &mut self,
        layout: &Layout,
        units: Chunk,
        predecessors: impl Fn(Block) -> &'a [Block],
        mut goes_on: impl FnMut(Block, u64) -> bool,
        found: &mut Vec<(u32, Chunk)>,
    ) {
        // Each search leaves these states as it found them.
        self.solving.resize(layout.num_blocks(), Solving::default());
        let summaries = self.by_chunk.row(units.index as usize);
        self.worklist.reset(layout.num_blocks(), Direction::Backward);
        for &Summary { block, exposed, killed } in summaries {
            let (state, exposed) = (&mut self.solving[block.index()], exposed & units.bits);
            if exposed != 0 && state.live == 0 {
                self.worklist.push(layout.order.position(block));
                self.touched.push(block);
            }
            (state.killed, state.live) = (state.killed | killed, state.live | exposed);
        }
        'search: while let Some(rank) = self.worklist.pop() {
            let block = layout.order.blocks()[rank];
            let live = self.solving[block.index()].live;
            for &before in predecessors(block) {
                let state = &mut self.solving[before.index()];
                let new = live & !state.killed & !state.live;
                if new != 0 {
                    self.touched.extend((state.live == 0).then_some(before));
                    state.live |= new;
                    self.worklist.push(layout.order.position(before));
                    if !goes_on(before, new) {
                        break 'search;
                    }
                }
            }
        }
        for block in self.touched.drain(..) {
            let bits = std::mem::take(&mut self.solving[block.index()].live);
            found.push((block.as_u32(), Chunk { bits, ..units }));
        }
        summaries.iter().for_each(|summary| self.solving[summary.block.index()].killed = 0);
    }

    /// The variables of chunk `index`, each with where its unit 0 lies in the chunk.
    pub fn vars_of(&self, index: u32) -> impl Iterator<Item = (Var, u32)> {
        Chunk { index, bits: self.heads[index as usize] }.units().map(|unit| (self.owners[unit.index()], unit.bit()))
    }

    pub fn chunks(&self) -> usize {
        self.owners.len().div_ceil(64)
    }

    #[inline]
    pub fn live_in(&self, block: Block) -> &[Chunk] {
        self.live_in.row(block.index())
    }

    /// The units that are live at the end of `block`, by rising chunk. They may be put together in `buffer`.
    #[inline]
    pub fn live_out<'a>(&'a self, layout: &Layout, block: Block, buffer: &'a mut Vec<Chunk>) -> &'a [Chunk] {
        let (first, rest) = match layout.graph.successors(block) {
            [] => return &[],
            &[only] => return self.live_in(only),
            [first, rest @ ..] => (first, rest),
        };
        buffer.clear();
        buffer.extend_from_slice(self.live_in(*first));
        for &next in rest {
            let mut at = 0;
            for &chunk in self.live_in(next) {
                at += buffer[at..].iter().take_while(|known| known.index < chunk.index).count();
                match buffer.get_mut(at) {
                    Some(known) if known.index == chunk.index => known.bits |= chunk.bits,
                    _ => buffer.insert(at, chunk),
                }
            }
        }
        buffer
    }

    /// Unit 0 of `var`, if it can be live between blocks.
    #[inline]
    pub fn first_unit(&self, var: Var) -> Option<UnitId> {
        Some(self.first_units[var.index()]).filter(|&bit| bit != LOCAL)
    }

    /// The bits of `units` of `var`, if it can be live between blocks.
    #[inline]
    pub fn chunk_of(&self, var: Var, units: Units) -> Option<Chunk> {
        Some(Chunk::of(self.first_unit(var)?, units))
    }

    /// The variables that have a unit in `chunk`: each with those units, and where unit 0 lies in the chunk.
    #[inline]
    pub fn vars(&self, mut chunk: Chunk) -> impl Iterator<Item = (Var, Units, u32)> {
        std::iter::from_fn(move || {
            let bit = (chunk.bits != 0).then(|| chunk.bits.trailing_zeros())?;
            let var = self.owners[(chunk.index * 64 + bit) as usize];
            let shift = self.first_units[var.index()].bit();
            let later = self.heads[chunk.index as usize] & (!1 << bit);
            let own = chunk.bits & (later.wrapping_sub(1) & !later);
            chunk.bits ^= own;
            Some((var, own >> shift, shift))
        })
    }

    /// The variables that are live at the start of `block`, with their live units.
    pub fn vars_into(&self, block: Block) -> impl Iterator<Item = (Var, Units)> {
        self.live_in(block).iter().flat_map(|&chunk| self.vars(chunk)).map(|(var, units, _)| (var, units))
    }

    /// Calls `visit` with each variable's units that are in just one of `a` and `b`, which go by rising chunk.
    #[inline]
    pub fn differences<'a>(&self, mut a: &'a [Chunk], mut b: &'a [Chunk], mut visit: impl FnMut(Var, Units)) {
        let first = |chunks: &[Chunk]| chunks.first().map_or(u32::MAX, |chunk| chunk.index);
        while !a.is_empty() || !b.is_empty() {
            let mut changed = Chunk { index: first(a).min(first(b)), bits: 0 };
            for side in [&mut a, &mut b].into_iter().filter(|side| first(side) == changed.index) {
                changed.bits ^= side[0].bits;
                *side = &side[1..];
            }
            self.vars(changed).for_each(|(var, units, _)| visit(var, units));
        }
    }

    /// Numbers the variables that some block reads before writing, and notes what each block does with them.
    pub fn summarise(&mut self, program: &mut Program, layout: &Layout) {
        let nothing = |block| Summary { block, exposed: 0, killed: 0 };
        refill(&mut self.first_units, program.vars.len(), LOCAL);
        self.latest.clear();
        gpu_flow::make_room(&mut self.latest, program.vars.len());
        self.latest.extend(program.vars.values().map(|data| (data.written, nothing(Block::ENTRY))));
        self.owners.clear();
        self.heads.clear();
        self.summaries.clear();
        let mut globals = Vec::new();
        for block in layout.blocks() {
            let indices = program.ref_indices(program.positions(block));
            for r in &mut program.refs[indices] {
                let (written, summary) = &mut self.latest[r.var.index()];
                if summary.block != block {
                    let earlier = std::mem::replace(summary, nothing(block));
                    if earlier.exposed | earlier.killed != 0 {
                        self.summaries.push((r.var.as_u32(), earlier));
                    }
                }
                if r.reads != 0 && r.reads & !(*written & summary.killed) != 0 {
                    if r.reads & *written != 0 {
                        r.reads &= *written;
                    }
                    summary.exposed |= r.reads & !summary.killed;
                    if summary.exposed != 0 && self.first_units[r.var.index()] == LOCAL {
                        let first = pack(&mut self.owners, r.var, program.vars[r.var].width);
                        self.first_units[r.var.index()] = first;
                        self.heads.resize(self.owners.len().div_ceil(64), 0);
                        self.heads[first.chunk() as usize] |= first.mask();
                        globals.push(r.var);
                    }
                }
                if r.writes != 0 {
                    summary.killed |= r.kills();
                }
            }
        }
        self.summaries.extend(globals.into_iter().map(|var| (var.as_u32(), self.latest[var.index()].1)));
        self.summaries.retain_mut(|(key, summary)| {
            let (first, all) = (self.first_units[*key as usize], program.vars[Var::from_u32(*key)].all());
            (summary.exposed, summary.killed) = (summary.exposed << first.bit(), (summary.killed & all) << first.bit());
            *key = first.chunk();
            first != LOCAL
        });
        let chunks = self.chunks();
        self.by_chunk.fill(chunks, &self.summaries);
    }

    /// Numbers the units of every variable, the local ones after those of the chunks. Returns each variable's first
    /// unit and each unit's variable.
    pub fn number_all(&self, program: &Program) -> (Vec<UnitId>, Vec<Var>) {
        let mut owners = self.owners.clone();
        owners.resize(self.chunks() * 64, Var::new(0));
        let number = |(var, data): (Var, &crate::ir::program::VarData)| {
            self.first_unit(var).unwrap_or_else(|| pack(&mut owners, var, data.width))
        };
        let first_units = program.vars.iter().map(number).collect();
        owners.resize(owners.len().next_multiple_of(64), Var::new(0));
        (first_units, owners)
    }
}

/// Appends `width` bits for `var`, all in one chunk, and returns the first.
fn pack(owners: &mut Vec<Var>, var: Var, width: u8) -> UnitId {
    let fits = owners.len() % 64 + usize::from(width) <= 64;
    let first = if fits { owners.len() } else { owners.len().next_multiple_of(64) };
    owners.resize(first + usize::from(width), var);
    UnitId::new(first)
}
