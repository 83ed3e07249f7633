//! Random control flow, in the shapes that AMD's and Intel's compilers emit.

use super::instructions::Builder;
use crate::function::{Access, MaskEffect, Operand, Role, Value};
use crate::text::BasicBlock;
use gpu_flow::{Block, EntityRef};
use gpu_targets::Lanes;

const MAX_DEPTH: usize = 4;
const MAX_INSTS: usize = 250;

/// The blocks whose lanes leave the innermost divergent loop early, if there is such a loop.
type Breaks<'a> = Option<&'a mut Vec<usize>>;

impl Builder<'_, '_> {
    pub(super) fn function(&mut self) {
        self.block();
        for _ in 0..self.choices.below(4) {
            self.argument();
        }
        // Now and then enough values are live to cost a step of occupancy.
        let live = self.choices.pick(&[12, 12, 12, 16, 100]);
        for _ in 0..self.choices.below(live) {
            self.computation(None);
        }
        for _ in 0..=self.choices.below(3) {
            self.region(0, None);
        }
        for _ in 0..self.choices.below(2 * live) {
            let group = self.choices.pick(&self.groups().iter().collect::<Vec<_>>());
            let operands = self.source(group).into_iter().collect();
            self.push(Role::Plain, MaskEffect::Keeps, operands);
        }
        self.branch();
    }

    fn is_packed(&self) -> bool {
        self.groups().iter().any(|group| group.lanes == Lanes::Packed)
    }

    fn current(&self) -> usize {
        self.program.blocks.len() - 1
    }

    /// Starts a block that nothing leads to yet.
    fn block(&mut self) -> usize {
        self.program.blocks.push(BasicBlock { start: self.program.insts.len(), ..BasicBlock::default() });
        self.current()
    }

    /// Starts a block that the current one leads to.
    fn next_block(&mut self) -> usize {
        let (from, to) = (self.current(), self.block());
        self.edge(from, to);
        to
    }

    fn edge(&mut self, from: usize, to: usize) {
        self.program.blocks[from].successors.push(Block::new(to));
    }

    /// Lets lanes wait at `to`, where the wavefront goes if none is left.
    fn park(&mut self, from: usize, to: usize) {
        self.edge(from, to);
        self.program.blocks[from].parks_at = Some(Block::new(to));
    }

    /// Lets lanes wait at `to` while the wavefront goes on. `all` of them do, or some.
    fn park_apart(&mut self, from: usize, to: usize, all: bool) {
        let block = &mut self.program.blocks[from];
        let others = block.successors.iter().copied().filter(|_| !all);
        block.lane_successors = Some(others.chain([Block::new(to)]).collect());
        block.parks_at = Some(Block::new(to));
    }

    /// Ends the current block with a branch that leaves the mask alone, and returns that block.
    fn branch(&mut self) -> usize {
        let condition = self.source(&self.groups()[0]).into_iter().collect();
        self.push(Role::Terminator, MaskEffect::Keeps, condition);
        self.current()
    }

    /// Ends the current block with a branch that splits the lanes. Returns the block and the saved mask.
    fn split(&mut self) -> (usize, Option<Value>) {
        if self.is_packed() {
            return (self.branch(), None);
        }
        let role = self.choices.pick(&[Role::Terminator, Role::Terminator, Role::Plain]);
        let mask = self.narrow(role);
        self.push(Role::Terminator, MaskEffect::Keeps, Vec::new());
        (self.current(), Some(mask))
    }

    fn narrow(&mut self, role: Role) -> Value {
        let (scalars, count) = (&self.groups()[0], self.program.files.target.wave_size as u8 / 32);
        let condition = self.source(scalars);
        let mask = self.value_of(scalars, count);
        let save = self.whole(Access::Write, mask);
        if role == Role::Plain || self.choices.one_in(8) {
            self.push(role, MaskEffect::Narrows, [save].into_iter().chain(condition).collect());
        } else {
            self.push(Role::Plain, MaskEffect::Keeps, vec![save]);
            self.push(role, MaskEffect::Narrows, condition.into_iter().collect());
        }
        mask
    }

    /// Switches the lanes of `mask` on again, perhaps after some scalar code or in a later block.
    fn restore(&mut self, mask: Option<Value>) {
        let Some(mask) = mask else { return };
        if self.choices.one_in(6) {
            self.computation(Some(&self.groups()[0]));
        }
        if self.choices.one_in(10) {
            self.next_block();
        }
        let operands: Vec<Operand> = vec![self.whole(Access::Read, mask)];
        self.push(Role::Plain, MaskEffect::Restores, operands);
    }

    fn straight(&mut self) {
        let most = self.choices.pick(&[3, 6, 12]);
        for _ in 0..self.choices.below(most) {
            self.statement();
        }
    }

    fn region(&mut self, depth: usize, mut breaks: Breaks) {
        self.straight();
        for _ in 0..self.choices.below(if depth < 2 { 3 } else { 2 }) {
            if depth == MAX_DEPTH || self.program.insts.len() > MAX_INSTS {
                break;
            }
            let breaks = breaks.as_deref_mut();
            match self.choices.below(12) {
                0..=3 => self.divergent_if(depth + 1, breaks),
                4 | 5 => self.divergent_loop(depth + 1),
                6 => self.uniform_if(depth + 1, breaks),
                7 => self.uniform_loop(depth + 1, breaks),
                8 => self.irreducible_loop(depth + 1),
                9 if self.divergence == 0 => self.dead_end(),
                _ => match breaks {
                    Some(breaks) => {
                        breaks.push(self.branch());
                        self.next_block();
                    }
                    None if self.is_packed() => _ = self.next_block(),
                    None => self.narrowed_stretch(),
                },
            }
            self.straight();
        }
    }

    fn divergent_region(&mut self, depth: usize, breaks: Breaks) {
        self.divergence += 1;
        self.region(depth, breaks);
        self.divergence -= 1;
    }

    fn divergent_if(&mut self, depth: usize, mut breaks: Breaks) {
        let (mut head, mut mask) = self.split();
        self.next_block();
        self.divergent_region(depth, breaks.as_deref_mut());
        if self.choices.one_in(2) {
            if self.is_packed() {
                let (then, otherwise) = (self.branch(), self.next_block());
                self.park(head, otherwise);
                self.divergent_region(depth, breaks);
                let join = self.next_block();
                return self.park_apart(then, join, true);
            }
            let flow = self.next_block();
            self.park(head, flow);
            if let Some(saved) = mask.filter(|_| self.choices.one_in(3)) {
                // The `else` of one instruction, which uses the mask that the `if` has saved.
                let role = self.choices.pick(&[Role::Terminator, Role::Plain]);
                self.push(role, MaskEffect::Inverts, vec![self.whole(Access::Read, saved)]);
                self.push(Role::Terminator, MaskEffect::Keeps, Vec::new());
                head = flow;
            } else {
                self.restore(mask);
                if self.choices.one_in(3) {
                    self.straight();
                }
                (head, mask) = self.split();
            }
            self.next_block();
            self.divergent_region(depth, None);
        }
        if !self.is_packed() && self.choices.one_in(6) {
            // An inner region whose lanes are restored only with the outer one's.
            let (inner, _) = self.split();
            self.next_block();
            self.divergent_region(MAX_DEPTH, None);
            let join = self.next_block();
            self.park(inner, join);
        }
        let join = self.next_block();
        self.park(head, join);
        self.restore(mask);
    }

    fn divergent_loop(&mut self, depth: usize) {
        let (header, mut breaks) = (self.next_block(), Vec::new());
        self.divergent_region(depth, self.is_packed().then_some(&mut breaks));
        let (latch, mask) = self.split();
        let exit = self.block();
        self.edge(latch, header);
        self.park(latch, exit);
        breaks.into_iter().for_each(|from| self.park_apart(from, exit, false));
        self.restore(mask);
    }

    /// A waterfall loop, or code that some lanes skip without a branch.
    fn narrowed_stretch(&mut self) {
        let header = self.choices.one_in(2).then(|| self.next_block());
        if header.is_some() {
            self.computation(None);
        }
        let mask = self.narrow(Role::Plain);
        if header.is_some() && !self.choices.one_in(4) {
            self.next_block();
        }
        for _ in 0..=self.choices.below(2) {
            self.computation(None);
        }
        if let Some(header) = header {
            self.push(Role::Terminator, MaskEffect::Narrows, vec![self.whole(Access::Read, mask)]);
            let (latch, exit) = (self.current(), self.block());
            self.edge(latch, header);
            self.park(latch, exit);
        }
        self.restore(Some(mask));
    }

    fn uniform_if(&mut self, depth: usize, mut breaks: Breaks) {
        let mut skip = self.branch();
        self.next_block();
        self.region(depth, breaks.as_deref_mut());
        if self.choices.one_in(2) {
            let (then, otherwise) = (self.current(), self.block());
            self.edge(skip, otherwise);
            self.region(depth, breaks);
            skip = then;
        }
        let join = self.next_block();
        self.edge(skip, join);
    }

    fn uniform_loop(&mut self, depth: usize, mut breaks: Breaks) {
        let header = self.next_block();
        self.region(depth, breaks.as_deref_mut());
        let early = self.choices.one_in(3).then(|| self.branch());
        if early.is_some() {
            self.next_block();
            self.region(depth, breaks);
        }
        let (latch, exit) = (self.branch(), self.next_block());
        self.edge(latch, header);
        early.into_iter().for_each(|from| self.edge(from, exit));
    }

    /// Two regions that lead to each other, either of which may come first.
    fn irreducible_loop(&mut self, depth: usize) {
        let (head, first) = (self.branch(), self.next_block());
        self.region(depth, None);
        let second = self.next_block();
        self.edge(head, second);
        self.region(depth, None);
        let latch = self.branch();
        self.edge(latch, first);
        self.next_block();
    }

    /// An early return, or a block that nothing reaches.
    fn dead_end(&mut self) {
        let (head, is_reached) = (self.branch(), self.choices.one_in(2));
        if is_reached {
            self.next_block()
        } else {
            self.block()
        };
        self.straight();
        let after = if is_reached { self.block() } else { self.next_block() };
        self.edge(head, after);
    }
}
