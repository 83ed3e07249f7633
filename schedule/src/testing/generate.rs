//! Random programs with nested branches and loops, uniform and divergent, whose values are written once or many times.

use fastrand::Rng;
use gpu_flow::{Block, ControlFlow, EntityRef};

use super::listing::{Branch, Listing};
use crate::function::{Access, Bank, Function, InstInfo, Operand, Role, Spaces, Timing, Value};

struct Generator<'r> {
    rng: &'r mut Rng,
    listing: Listing,
    /// The values that are written on every path to the present point.
    defined: Vec<Value>,
    condition_code: Value,
}

/// A program of about `size` instructions.
pub fn program(rng: &mut Rng, size: usize) -> Listing {
    let mut listing = Listing::default();
    listing.start_block();
    let condition_code = listing.compute(InstInfo::default(), (Bank::Fixed, 1), &[]);
    let defined = [Bank::Vector, Bank::Scalar].map(|bank| listing.compute(InstInfo::default(), (bank, 1), &[])).into();
    let mut generator = Generator { rng, listing, defined, condition_code };
    generator.statements(size, 0);
    for _ in 0..size / 4 + 1 {
        let operands = generator.sources();
        generator.listing.push(InstInfo { stores: Spaces(1), ..InstInfo::default() }, operands);
    }
    generator.listing
}

impl Generator<'_> {
    fn statements(&mut self, size: usize, depth: u32) {
        let end = self.listing.num_insts() + size;
        while self.listing.num_insts() < end {
            match self.rng.u32(..30) {
                0 if depth < 3 => self.conditional(size / 3, depth + 1),
                1 | 2 if depth < 3 => self.repetition(size / 3, depth + 1),
                _ => self.instruction(),
            }
        }
    }

    fn last_block(&self) -> Block {
        Block::new(self.listing.num_blocks() - 1)
    }

    fn conditional(&mut self, size: usize, depth: u32) {
        let (is_divergent, defined) = (self.rng.bool(), self.defined.len());
        let head = self.end_block(is_divergent);
        let arm = self.listing.start_block();
        self.statements(size, depth);
        self.defined.truncate(defined);
        let (last, join) = (self.last_block(), self.listing.start_block());
        self.listing.set_branch(last, Branch::Jump([join]));
        self.branch(head, [arm, join], is_divergent);
    }

    fn repetition(&mut self, size: usize, depth: u32) {
        let (before, header, is_divergent) = (self.last_block(), self.listing.start_block(), self.rng.bool());
        self.listing.set_branch(before, Branch::Jump([header]));
        self.statements(size, depth);
        let latch = self.end_block(is_divergent);
        let exit = self.listing.start_block();
        self.branch(latch, [header, exit], is_divergent);
    }

    fn end_block(&mut self, is_divergent: bool) -> Block {
        let role = if is_divergent { Role::ChangesMask } else { Role::Boundary };
        let condition = self.part(Access::Read);
        self.listing.push(InstInfo { role, ..InstInfo::default() }, vec![condition]);
        self.last_block()
    }

    fn branch(&mut self, from: Block, to: [Block; 2], is_divergent: bool) {
        self.listing.set_branch(from, if is_divergent { Branch::Divergent(to) } else { Branch::Uniform(to) });
        if is_divergent {
            self.listing.push(InstInfo { role: Role::ChangesMask, ..InstInfo::default() }, Vec::new());
        }
    }

    /// Some registers of a value, which is as often a recent or one of the first as it is any.
    fn part(&mut self, access: Access) -> Operand {
        let count = self.defined.len();
        let choices = [0..count, count.saturating_sub(4)..count, 0..count.min(4)];
        let choice = choices[self.rng.usize(..3)].clone();
        let value = self.defined[self.rng.usize(choice)];
        let registers = self.listing.value(value).registers;
        let first = self.rng.u8(..registers);
        Operand::new(access, value, first, self.rng.u8(1..=registers - first))
    }

    fn sources(&mut self) -> Vec<Operand> {
        (0..self.rng.u32(1..=2)).map(|_| self.part(Access::Read)).collect()
    }

    fn instruction(&mut self) {
        let timing = Timing { issue: 1, matrix: 0, latency: self.rng.u16(1..6) };
        let (mut info, mut operands) = (InstInfo { timing, ..InstInfo::default() }, self.sources());
        let mut result = Some((Bank::Vector, [1, 1, 1, 2, 4][self.rng.usize(..5)]));
        let space = Spaces(self.rng.u8(1..4));
        match self.rng.u32(..27) {
            0..=11 => info.role = Role::Repeatable,
            12 => (info.loads, info.timing.latency) = (space, 40),
            13 => (info.loads, info.timing.latency, info.role) = (space, 40, Role::Repeatable),
            14 | 15 => (info.stores, result) = (space, None),
            16..=18 => {
                result = Some((Bank::Scalar, 1));
                let access = [Access::Write, Access::Write, Access::Read, Access::Modify][self.rng.usize(..4)];
                operands.push(self.listing.whole(access, self.condition_code));
            }
            19 | 20 => {
                let access = if self.rng.bool() { Access::Write } else { Access::Modify };
                operands.push(self.part(access));
                result = None;
            }
            21 => (info.ignores_mask, info.timing.matrix) = (true, 4),
            22 => info.role = Role::Boundary,
            23 => (info.role, result) = (if self.rng.bool() { Role::KeepAlive } else { Role::Debug }, None),
            24 => (info.stores, operands, result) = (Spaces(u8::MAX), Vec::new(), None),
            25 => return self.tuple(info),
            _ => return self.tuple(InstInfo { loads: space, ..info }),
        }
        if let Some((bank, registers)) = result {
            let value = self.listing.add_value(bank, registers);
            operands.push(self.listing.whole(Access::Write, value));
            self.defined.push(value);
        }
        self.listing.push(info, operands);
    }

    /// A value that is written register by register.
    fn tuple(&mut self, info: InstInfo) {
        let value = self.listing.add_value(Bank::Vector, 3);
        for (first, access) in [(1, Access::Begin), (0, Access::Write), (2, Access::Write)] {
            let mut operands = self.sources();
            operands.push(Operand::new(access, value, first, 1));
            self.listing.push(InstInfo { role: Role::Repeatable, ..info }, operands);
        }
        self.defined.push(value);
    }
}
