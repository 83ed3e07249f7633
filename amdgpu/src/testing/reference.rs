//! What a program means.

use super::program::{Lanes, Less, MAX_LANES, PRIVATE_WORDS, Product, Program, Source, Statement};

/// Runs the last of `programs` as a kernel of one wavefront.
pub(super) fn run_kernel(programs: &[Program], lanes: usize, memory: &mut [u32]) {
    let Some(kernel) = programs.last() else { return };
    let (row, all) = (kernel.words_for_a_lane(), u64::MAX >> (MAX_LANES - lanes));
    let vectors = (0..kernel.vectors).map(|index| std::array::from_fn(|lane| memory[lane * row + index])).collect();
    let vectors = run(programs, vectors, memory[0], all, memory);
    for (index, values) in vectors.iter().enumerate() {
        each(all).for_each(|lane| memory[lane * row + index] = values[lane]);
    }
}

/// Runs the last of `programs` in the lanes of `mask`, and returns its vector variables.
fn run(programs: &[Program], vectors: Vec<Lanes>, scalar: u32, mask: u64, memory: &mut [u32]) -> Vec<Lanes> {
    let program = &programs[programs.len() - 1];
    let scalars = (0..program.scalars as u32).map(|index| scalar.wrapping_mul(multiplier(index))).collect();
    let private = [vectors[0]; PRIVATE_WORDS];
    let mut state = State { programs, vectors, scalars, private, memory, left: 0 };
    state.run(&program.body, mask);
    let folded = state.scalars.iter().fold(0, |sum, scalar| sum ^ scalar);
    state.vectors[0].iter_mut().for_each(|value| *value ^= folded);
    state.vectors
}

/// What the variable with this `index` starts as a multiple of.
pub(super) fn multiplier(index: u32) -> u32 {
    index.wrapping_mul(0x9E37_79BA) | 1
}

fn each(mask: u64) -> impl Iterator<Item = usize> {
    (0..MAX_LANES).filter(move |lane| mask >> lane & 1 == 1)
}

struct State<'a> {
    programs: &'a [Program],
    vectors: Vec<Lanes>,
    scalars: Vec<u32>,
    private: [Lanes; PRIVATE_WORDS],
    memory: &'a mut [u32],
    /// The lanes that have left the innermost loop by a break.
    left: u64,
}

impl State<'_> {
    fn get(&self, source: Source) -> Lanes {
        match source {
            Source::Vector(index) => self.vectors[index],
            Source::Scalar(index) => [self.scalars[index]; MAX_LANES],
            Source::Constant(value) => [value; MAX_LANES],
        }
    }

    fn holds(&self, Less(a, b): Less, mask: u64) -> u64 {
        let (a, b) = (self.get(a), self.get(b));
        each(mask).map(|lane| u64::from(a[lane] < b[lane]) << lane).sum()
    }

    fn set(&mut self, index: usize, mask: u64, value: impl Fn(usize) -> u32) {
        each(mask).for_each(|lane| self.vectors[index][lane] = value(lane));
    }

    /// Returns the lanes that reach the end of `statements`.
    fn run(&mut self, statements: &[Statement], mask: u64) -> u64 {
        statements.iter().fold(mask, |mask, statement| if mask == 0 { 0 } else { self.control(statement, mask) })
    }

    fn control(&mut self, statement: &Statement, mask: u64) -> u64 {
        match statement {
            Statement::If(condition, then, otherwise) => {
                let taken = self.holds(*condition, mask);
                return self.run(then, taken) | self.run(otherwise, mask & !taken);
            }
            Statement::Loop { trips, body, .. } => {
                let (trips, outer) = (self.get(*trips), std::mem::take(&mut self.left));
                for trip in 0..4 {
                    let running = each(mask & !self.left).map(|lane| u64::from(trip <= trips[lane] & 3) << lane).sum();
                    self.run(body, running);
                }
                self.left = outer;
            }
            Statement::Break(condition) => {
                let leaving = self.holds(*condition, mask);
                self.left |= leaving;
                return mask & !leaving;
            }
            Statement::Continue(condition) => return mask & !self.holds(*condition, mask),
            Statement::Cycle(condition, first, second) => {
                self.run(first, self.holds(*condition, mask));
                [second, first, second].into_iter().for_each(|block| _ = self.run(block, mask));
            }
            _ => self.assign(statement, mask),
        }
        mask
    }

    fn assign(&mut self, statement: &Statement, mask: u64) {
        match *statement {
            Statement::Vector(to, operator, a, b) => {
                let (a, b) = (self.get(a), self.get(b));
                self.set(to, mask, |lane| operator.apply(a[lane], b[lane]));
            }
            Statement::Scalar(to, operator, a, b) => self.scalars[to] = operator.apply(self.get(a)[0], self.get(b)[0]),
            Statement::Select(to, condition, a, b) => {
                let (taken, a, b) = (self.holds(condition, mask), self.get(a), self.get(b));
                self.set(to, mask, |lane| if taken >> lane & 1 == 1 { a[lane] } else { b[lane] });
            }
            Statement::Assign(to, from) => {
                let from = self.get(from);
                self.set(to, mask, |lane| from[lane]);
            }
            Statement::Exchange(a, b) => {
                let (old_a, old_b) = (self.vectors[a], self.vectors[b]);
                self.set(a, mask, |lane| old_b[lane]);
                self.set(b, mask, |lane| old_a[lane]);
            }
            Statement::Pack(to, halves) => {
                let [low, high] =
                    halves.map(|(from, is_high)| self.vectors[from].map(|it| it >> (16 * u32::from(is_high)) & 0xFFFF));
                self.set(to, mask, |lane| high[lane] << 16 | low[lane]);
            }
            Statement::ReadLane(to, from, lane) => self.scalars[to] = self.vectors[from][lane as usize],
            Statement::Tuple { ref from, ref to } => {
                let values: Vec<_> = from.iter().map(|&index| self.vectors[index]).collect();
                let start = self.vectors.len();
                for (word, (&to, values)) in to.iter().zip(values).enumerate() {
                    each(mask).for_each(|lane| self.memory[lane * (start + 4) + start + word] = values[lane]);
                    self.set(to, mask, |lane| values[lane]);
                }
            }
            Statement::StorePrivate(from, word) => {
                let (word, from) = (self.get(word), self.vectors[from]);
                each(mask).for_each(|lane| self.private[word[lane] as usize / 4 % PRIVATE_WORDS][lane] = from[lane]);
            }
            Statement::LoadPrivate(to, word) => {
                let (word, private) = (self.get(word), self.private);
                self.set(to, mask, |lane| private[word[lane] as usize / 4 % PRIVATE_WORDS][lane]);
            }
            Statement::Shuffle(index, bits) => {
                let old = self.vectors[index];
                self.set(index, mask, |lane| old[lane ^ bits as usize]);
            }
            Statement::AddNeighbour(to, from, bits) => {
                let (own, other) = (self.vectors[to], self.vectors[from]);
                self.set(to, mask, |lane| own[lane].wrapping_add(other[lane ^ bits as usize]));
            }
            Statement::Formula(ref formula, condition) => {
                let taken = self.holds(condition, mask);
                for lane in each(mask) {
                    let terms = formula.terms(|index| self.vectors[index][lane], taken >> lane & 1 == 1);
                    for &(to, term) in &formula.outputs {
                        let [first, second] = terms[term].map(|element| element as u32);
                        let variable = &mut self.vectors[to][lane];
                        *variable = variable.wrapping_add(first) ^ if formula.format.is_packed() { second } else { 0 };
                    }
                }
            }
            Statement::Product(Product { shape, ref factors, ref addend, ref to, trips, .. }) => {
                let values = |list: &Vec<usize>| list.iter().map(|&index| self.vectors[index]).collect::<Vec<_>>();
                let [a, b] = factors.each_ref().map(values);
                let mut sums = addend.as_ref().map_or(vec![[0; MAX_LANES]; shape.sums], values);
                (0..trips).for_each(|_| shape.accumulate(&a, &b, &mut sums));
                to.iter().zip(sums).for_each(|(&to, sum)| self.vectors[to] = sum);
            }
            Statement::Call(to, [a, b, scalar]) => {
                let callees = &self.programs[..self.programs.len() - 1];
                let start =
                    |index: usize| self.vectors[[a, b][index % 2]].map(|it| it.wrapping_mul(multiplier(index as u32)));
                let vectors = (0..callees[callees.len() - 1].vectors).map(start).collect();
                let vectors = run(callees, vectors, self.scalars[scalar], mask, &mut []);
                self.set(to, mask, |lane| vectors.iter().fold(0, |sum, values| values[lane].wrapping_sub(sum)));
            }
            _ => unreachable!("`control` runs the other statements"),
        }
    }
}
