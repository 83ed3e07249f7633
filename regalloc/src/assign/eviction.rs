//! Finds homes for the variables that cannot be split, by a search with eviction. It is the last resort.
//!
//! The greedy [colouring](super::colour) never takes a home back. In a file that is full to the last register, one
//! badly placed variable or host can therefore leave no room for the operands of some instruction, although an
//! allocation exists. The [splitter](crate::split) can move or spill everything else. So what must be solved is: place
//! the hosts and the unsplittable variables so that the operands of every single op fit beside them.
//!
//! Each of those is an *item*. An item takes the home at which it conflicts least, and the items in its way are
//! evicted and queued again. An item grows heavier each time, so that the search does not go round in circles. This
//! is min-conflicts search with the weights of Morris's breakout method (AAAI 1993).

use super::matrix::Matrix;
use crate::analysis::analysed::Analysed;
use crate::analysis::ranges::Segment;
use crate::collections::bits::{Bits, Units, WideBits, span};
use crate::collections::table::Table;
use crate::ir::ids::Position;
use crate::ir::program::{Mobility, OpKind, Ref, RefFlags, Source, Var};
use crate::ir::space::Space;
use gpu_flow::EntityRef;
use std::collections::VecDeque;

/// The search gives up after this many times the work of placing every item once. In a large function it gives up
/// sooner, once it has looked at so many more conflicts and homes.
const PASSES: usize = 64;
const MOST_EXTRA_WORK: usize = 1 << 23;

/// Where the hosts and the unsplittable variables go.
pub struct Solution {
    pub homes: Vec<(Var, u16)>,
    pub hosts: WideBits,
}

/// The registers that the search may hand out.
pub struct Registers {
    pub usable: WideBits,
    /// Those among them that can be hosts, and how many hosts there are.
    pub for_hosts: WideBits,
    pub hosts: u32,
}

#[derive(Clone, Copy)]
enum Owner {
    Host,
    Var(Var),
    /// One operand of a variable that can be split. Its place only proves that there is room.
    Operand,
}

struct Item {
    owner: Owner,
    /// The homes that its class, its alignment, the fixed registers and the calls allow.
    domain: WideBits,
}

/// The time over which some units of an item take registers. An op at position `p` reads at time `2p - 1` and writes
/// at time `2p`, so that the results of one op do not meet the sources of the next.
#[derive(Clone, Copy)]
struct Span {
    item: u32,
    units: Units,
    start: u32,
    end: u32,
}

/// What the item that lists this must observe about `other`.
#[derive(Clone, Copy)]
enum Conflict {
    /// Its `own` units must not share a register with the other's.
    Overlap { other: u32, own: Units, others: Units },
    /// Both select the form of one instruction, and so must be in one file.
    File { other: u32 },
}

struct Problem<'a> {
    input: &'a Analysed,
    space: &'a Space,
    items: Vec<Item>,
    spans: Vec<Span>,
    conflicts: Vec<(u32, Conflict)>,
}

/// Whether the search decides the home of `var`. A variable that must not be spilled could be moved, but there is
/// not always a register to move it to, so it gets one home if any suits all its operands.
pub fn is_decided(input: &Analysed, var: Var) -> bool {
    let (data, range) = (&input.program.vars[var], input.ranges.of(var));
    input.is_unsplittable(var) || (data.mobility == Mobility::NoSpill && range.area.holds(range.area.start, data.width))
}

/// Returns nothing if the search runs out of its budget, or if some item has no home at all.
pub fn search(input: &Analysed, space: &Space, registers: &Registers) -> Option<Solution> {
    let mut problem = Problem { input, space, items: Vec::new(), spans: Vec::new(), conflicts: Vec::new() };
    problem.add_items(registers);
    problem.add_overlaps();
    let homes = problem.solve()?;
    let mut solution = Solution { homes: Vec::new(), hosts: WideBits::EMPTY };
    for (item, home) in problem.items.iter().zip(homes) {
        match item.owner {
            Owner::Host => solution.hosts.insert(home),
            Owner::Var(var) => solution.homes.push((var, home)),
            Owner::Operand => {}
        }
    }
    Some(solution)
}

impl Problem<'_> {
    fn add_items(&mut self, registers: &Registers) {
        let Analysed { program, ranges, .. } = self.input;
        let mut buffer = Vec::new();
        let clobbers = clobber_matrix(self.input, &mut buffer);
        for _ in 0..registers.hosts {
            self.add(Owner::Host, (registers.for_hosts, 1), [(1, 0, u32::MAX)]);
        }
        let mut item_of = vec![None; program.vars.len()];
        for (var, data) in
            program.vars.iter().filter(|&(var, _)| self.input.is_named(var) && is_decided(self.input, var))
        {
            let mut domain = self.space.starts(registers.usable, ranges.of(var).area, data.width)
                & Bits::aligned(self.input.alignment(var), data.offset);
            domain &= data.pin.map_or(domain, Bits::single);
            let spans = self.spans_of(var);
            // A call clobbers after it reads, and before it writes its results, which are fixed registers.
            for &(units, start, end) in spans.iter().filter(|_| data.source != Source::Fixed) {
                let (first, last) = (start.div_ceil(2), end.div_ceil(2));
                domain = if first < last {
                    domain
                        - clobbers
                            .taken(Position::new(first as usize), Position::new(last as usize))
                            .blocked_bases(units)
                } else {
                    domain
                };
            }
            item_of[var.index()] = Some(self.add(Owner::Var(var), (domain, data.width), spans));
        }
        // A marker that only keeps its operands alive is removed if they do not fit.
        for position in
            program.all_positions().iter().filter(|&position| program.op(position).kind != OpKind::KeepAlive)
        {
            let mut first_of_form = None;
            for r in program.refs_at(position) {
                let item = item_of[r.var.index()].unwrap_or_else(|| self.add_operand(r, position, registers.usable));
                if r.flags.has(RefFlags::FORM)
                    && let other = *first_of_form.get_or_insert(item)
                    && other != item
                {
                    self.conflicts.extend([(item, Conflict::File { other }), (other, Conflict::File { other: item })]);
                }
            }
        }
    }

    /// The segments of `var` in time. A segment stands for whole positions, so it overstates two things: an early
    /// clobber takes its registers only when its op reads, and a result that nothing reads only when its op writes.
    fn spans_of(&self, var: Var) -> Vec<(Units, u32, u32)> {
        let (program, mut spans) = (&self.input.program, Vec::new());
        let own = |position: Position| program.refs_at(position).iter().find(|r| r.var == var);
        for &Segment { units, start, end, .. } in self.input.ranges.segments(var) {
            let dead = own(start).filter(|_| end == start + 1).map_or(0, |r| r.writes & !r.after) & units;
            let next = (end == start + 1 && program.all_positions().contains(end)).then(|| own(end)).flatten();
            let early = next.map_or(0, |r| r.inputs() & !r.before()) & units;
            let (start, end) = (start.as_u32(), end.as_u32());
            let middle = 2 * start + 1;
            spans.extend([
                (dead, 2 * start, middle),
                (early, middle, 2 * end),
                (units & !dead & !early, 2 * start, 2 * end),
            ]);
        }
        spans
    }

    fn add_operand(&mut self, r: &Ref, position: Position, usable: WideBits) -> u32 {
        let program = &self.input.program;
        let [inputs, outputs] = [r.inputs(), r.defines()].map(|units| units >> r.lo);
        let survivors = (r.inputs() & r.after & !r.kills()) >> r.lo;
        let domain =
            self.space.starts(usable, r.area, r.hi - r.lo) & Bits::aligned(r.align, program.vars[r.var].offset + r.lo);
        let domain = domain - program.clobbered_at(position).blocked_bases(survivors);
        let now = 2 * position.as_u32();
        self.add(Owner::Operand, (domain, r.hi - r.lo), [(inputs, now - 1, now), (outputs | survivors, now, now + 1)])
    }

    /// Adds an item of `width` units. The hosts must come first.
    fn add(
        &mut self,
        owner: Owner,
        (domain, width): (WideBits, u8),
        spans: impl IntoIterator<Item = (Units, u32, u32)>,
    ) -> u32 {
        let (item, first_span) = (self.items.len() as u32, self.spans.len());
        let spans = spans.into_iter().filter(|&(units, ..)| units != 0);
        self.spans.extend(spans.map(|(units, start, end)| Span { item, units, start, end }));
        // A unit that never holds anything may lie over another variable, but not over a host.
        let idle = self.spans[first_span..].iter().fold(span(0, width), |idle, span| idle & !span.units);
        let hosts = self.items.iter().take_while(|it| idle != 0 && matches!(it.owner, Owner::Host));
        for host in 0..hosts.count() as u32 {
            self.conflicts.extend([
                (item, Conflict::Overlap { other: host, own: idle, others: 1 }),
                (host, Conflict::Overlap { other: item, own: 1, others: idle }),
            ]);
        }
        self.items.push(Item { owner, domain });
        item
    }

    /// Sweeps over time, and records a conflict for each two spans that meet.
    fn add_overlaps(&mut self) {
        self.spans.sort_by_key(|span| span.start);
        let mut open: Vec<Span> = Vec::new();
        for &span in &self.spans {
            open.retain(|earlier| earlier.end > span.start);
            for &earlier in open.iter().filter(|earlier| earlier.item != span.item) {
                let against =
                    |a: Span, b: Span| (a.item, Conflict::Overlap { other: b.item, own: a.units, others: b.units });
                self.conflicts.extend([against(span, earlier), against(earlier, span)]);
            }
            open.push(span);
        }
    }

    /// The home of each item.
    fn solve(&self) -> Option<Vec<u16>> {
        let conflicts = Table::of(self.items.len(), &self.conflicts);
        let (mut homes, mut weights) = (vec![None; self.items.len()], vec![1_u64; self.items.len()]);
        let mut queue: VecDeque<usize> = (0..self.items.len()).collect();
        let first_pass =
            self.conflicts.len() + self.items.iter().map(|item| item.domain.count() as usize).sum::<usize>();
        let (mut budget, mut costs) =
            (first_pass + MOST_EXTRA_WORK.min(PASSES * first_pass), [0; WideBits::SIZE as usize]);
        while let Some(item) = queue.pop_front() {
            let (domain, own) = (self.items[item].domain, conflicts.row(item));
            budget = budget.checked_sub(own.len() + domain.count() as usize)?;
            domain.iter().for_each(|home| costs[usize::from(home)] = 0);
            for (other, ruled_out) in own.iter().filter_map(|conflict| self.ruled_out(conflict, &homes)) {
                (ruled_out & domain).iter().for_each(|home| costs[usize::from(home)] += weights[other]);
            }
            // An item first takes the lowest of equally good homes, which packs. Once evicted, it varies its choice.
            let salt = if weights[item] == 1 { 0 } else { budget as u32 | 1 };
            let shuffled = |home: u16| (u32::from(home) + 1).wrapping_mul(salt).wrapping_mul(0x9e37_79b9);
            let home = domain.iter().min_by_key(|&home| (costs[usize::from(home)], shuffled(home)))?;
            for conflict in own {
                if let Some((other, _)) = self.ruled_out(conflict, &homes).filter(|(_, set)| set.contains(home)) {
                    homes[other] = None;
                    weights[other] += 1;
                    queue.push_front(other);
                }
            }
            homes[item] = Some(home);
        }
        homes.into_iter().collect()
    }

    /// The other item of `conflict`, if it has a home, and the homes that this rules out.
    fn ruled_out(&self, conflict: &Conflict, homes: &[Option<u16>]) -> Option<(usize, WideBits)> {
        let (Conflict::Overlap { other, .. } | Conflict::File { other }) = *conflict;
        let home = homes[other as usize]?;
        let set = match *conflict {
            Conflict::Overlap { own, others, .. } => Bits::placed(others, home).blocked_bases(own),
            Conflict::File { .. } => Bits::ALL - self.space.file_around(home).registers(),
        };
        Some((other as usize, set))
    }
}

fn clobber_matrix<'m>(input: &Analysed, buffer: &'m mut Vec<u64>) -> Matrix<'m, 16> {
    let mut matrix = Matrix::new(buffer, input.program.ops.len());
    matrix.take_clobbers(&input.program);
    matrix
}
