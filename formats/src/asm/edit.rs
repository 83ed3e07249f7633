//! Adds lines to assembly, and leaves every other byte as it was.
//!
//! Some neighbours must stay together: the members of an `s_clause`, an `s_getpc` and the additions whose
//! constants count from it, a hint and the instruction that it is about. A wait that falls among them moves
//! in front of them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::op;
use gpu_targets::waits::{Class, Mode, Operation, Wait, WaitRules};
use gpu_waitcnt::{Cause, Change, Edit, NewInst, Reason, WaitFunction, WaitInst, Waits};

use super::listing::{Gap, StatementFlags, number};
use super::{Function, Location};

/// The most statements between an `s_clause` and its last member, hints and comments included.
const LONGEST_CLAUSE: usize = 128;
/// The most statements between an `s_getpc` and the last addition to it.
pub(super) const LONGEST_ADDRESS: usize = 6;
/// A branch reaches 128 KiB, and no instruction has more than 32 bytes.
const ALWAYS_IN_REACH: usize = 4096;

/// Changes to the text of an [`Assembly`](super::Assembly).
#[derive(Clone, Debug, Default)]
pub struct Patch {
    pub(super) changes: Vec<(Range<usize>, String)>,
}

impl Patch {
    /// How often [`add_waits`](Self::add_waits) can find something to add. Each round settles at least one
    /// member of every clause, and a clause has at most 64.
    pub const MOST_ROUNDS: usize = 130;

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// `text`, which the functions were read from, with the changes.
    pub fn apply(self, text: &str) -> String {
        self.apply_and_list(text).0
    }

    /// The same, with each range that was replaced and the length of what replaced it, in the order of the text.
    pub(super) fn apply_and_list(mut self, text: &str) -> (String, Vec<(Range<usize>, usize)>) {
        let mut list = Vec::with_capacity(self.changes.len());
        self.changes.sort_by_key(|(range, _)| (range.start, range.end));
        let newline = if text.split('\n').next().is_some_and(|line| line.ends_with('\r')) { "\r\n" } else { "\n" };
        let (mut result, mut copied) = (String::with_capacity(text.len() + 32 * self.changes.len()), 0);
        for (range, new) in self.changes {
            if range.start < copied {
                continue;
            }
            result += &text[copied..range.start];
            let new = new.replace('\n', newline);
            result += &new;
            copied = range.end;
            list.push((range, new.len()));
        }
        (result + &text[copied..], list)
    }

    /// Adds what the inserter found missing in `function`; with `explain`, each wait says what it protects.
    ///
    /// A wait that moves in front of a clause no longer covers the clause's first members, so read the result
    /// and run the inserter again, until it adds nothing. A clause is split only if one member needs a wait
    /// for another.
    pub fn add_waits(&mut self, function: &Function<'_>, waits: &Waits, explain: bool) {
        if !waits.edits().is_empty() && self.split_words(function) {
            return;
        }
        let mut copies = Copies::default();
        let rules = WaitRules::new(function.body.listing.model, Mode { expert: true, ..Mode::default() });
        // The clause that was split last. What follows in it is left to the next run.
        let mut split = None;
        for edit in waits.edits().iter().filter(|edit| copies.admits(function, edit.block)) {
            let reasons = waits.reasons(edit);
            let wait = match edit.change {
                Change::Insert(NewInst::Wait(inst)) => inst.wait,
                Change::FoldExportWait(count) => Wait::on(gpu_targets::waits::Counter::Exp, count),
                Change::Insert(NewInst::RefreshVccz) => {
                    self.insert(function, edit, "s_mov_b64 vcc, vcc");
                    continue;
                }
                // The inserter makes no other edit to finished code.
                _ => continue,
            };
            let at = edit.inst.index();
            let is_inside = function.block_insts(edit.block).contains(edit.inst);
            let Some((clause, members, length)) = is_inside.then(|| clause_around(function, at)).flatten() else {
                self.insert(function, edit, &wait_text(function, wait, reasons, explain));
                continue;
            };
            if let Some(early) = hoisted(function, &rules, wait, reasons, clause + 1..at) {
                self.insert_before(function, front_of(function, clause), &wait_text(function, early, reasons, explain));
            } else if split.replace(clause) != Some(clause) {
                let heading = |members| {
                    if members > 1 { format!("s_clause {:#x}", length & !63 | (members - 1)) } else { String::new() }
                };
                self.changes.push((function.location(Inst::new(clause)).span, heading(members)));
                let lines = [wait_text(function, wait, reasons, explain), heading((length & 63) + 1 - members)];
                self.insert_before(function, at, lines.join("\n\t").trim_end());
            }
        }
    }

    /// Makes the branch on `line` reach its label in two steps. `name` is a label that the text does not
    /// have yet. Returns false if `function` has no such branch.
    pub fn add_hop(&mut self, function: &Function<'_>, line: usize, name: &str) -> bool {
        let Some((from, to)) = jumps(function).find(|&(from, _)| function.body.statements[from].line as usize == line)
        else {
            return false;
        };
        let mut middle = from.midpoint(to);
        middle = clause_around(function, middle).map_or(middle, |(clause, ..)| clause);
        let Location { span, .. } = function.location(Inst::new(from));
        let mnemonic = function.body.listing.text[span.clone()].split_ascii_whitespace().next().unwrap_or_default();
        self.changes.push((span, format!("{mnemonic} {name}")));
        self.insert_before(function, to, &format!("{name}_goal:"));
        let hop = format!("s_branch {name}_over\n{name}:\n\ts_branch {name}_goal\n{name}_over:");
        self.insert_before(function, front_of(function, middle), &hop);
        true
    }

    /// Starts a new `.long` at each instruction that shares one with the instruction before it, so that a line can go
    /// between them. Returns whether there was any.
    pub(super) fn split_words(&mut self, function: &Function<'_>) -> bool {
        let (text, known) = (function.body.listing.text, self.changes.len());
        for statement in function.body.statements.iter().filter(|statement| statement.is_decoded()) {
            let start = statement.span.start as usize;
            if let Some(before) =
                text[..start].trim_ascii_end().strip_suffix(',').filter(|_| !text[start..].starts_with('.'))
            {
                self.changes.push((before.len()..start, "\n\t.long ".to_owned()));
            }
        }
        self.changes.len() > known
    }

    fn insert(&mut self, function: &Function<'_>, edit: &Edit, lines: &str) {
        let insts = function.block_insts(edit.block);
        if insts.contains(edit.inst) {
            self.insert_before(function, front_of(function, edit.inst.index()), lines);
        } else if let Some(last) = insts.iter().next_back() {
            self.insert_after(function, last.index(), lines);
        } else {
            // The only empty block is the one that leads to each start of the function.
            for &start in function.successors(edit.block) {
                self.insert_before(function, function.block_insts(start).start.index(), lines);
            }
        }
    }

    pub(super) fn insert_before(&mut self, function: &Function<'_>, at: usize, lines: &str) {
        // A mark is a comment, and to the hardware both sides of it are the same place.
        if function.body.statements[at].is_mark() {
            return self.insert_after(function, at, lines);
        }
        let start = function.body.statements[at].span.start as usize;
        let before = &function.body.listing.text[..start];
        let indent = &before[before.trim_end_matches([' ', '\t']).len()..];
        self.changes.push((start..start, format!("{lines}\n{indent}")));
    }

    fn insert_after(&mut self, function: &Function<'_>, at: usize, lines: &str) {
        let end = function.body.statements[at].span.end as usize;
        self.changes.push((end..end, format!("\n\t{lines}")));
    }
}

/// Of the copies of a subroutine's block, which share their text, only one is edited in a round.
#[derive(Default)]
pub(super) struct Copies(BTreeMap<u32, usize>);

impl Copies {
    /// Whether `block`, by [`Function`]'s numbers, is the first copy of its text to be asked about.
    fn admits(&mut self, function: &Function<'_>, block: Block) -> bool {
        let insts = function.block_insts(block);
        insts.is_empty() || self.admits_inst(function, insts.start.index())
    }

    /// The same for the block of statement `at`.
    pub fn admits_inst(&mut self, function: &Function<'_>, at: usize) -> bool {
        if at >= function.body.statements.len() || !function.body.statements[at].is(StatementFlags::COPIED) {
            return true;
        }
        let start = block_start(function, at);
        *self.0.entry(function.body.statements[start].span.start).or_insert(start) == start
    }
}

impl Function<'_> {
    /// Whether a branch is so long that more instructions could put its label out of reach. Only the
    /// assembler can tell.
    pub fn has_far_branch(&self) -> bool {
        let first = self.body.layout.statements.start;
        let listing = self.body.listing;
        let gaps_before = |at| listing.gaps.partition_point(|gap| gap.0 <= at);
        jumps(self).any(|(from, to)| {
            let [from, to] = [from, to].map(|at| listing.original((first + at).min(listing.statements.len() - 1)));
            let between = gaps_before(from.min(to))..gaps_before(from.max(to));
            from.abs_diff(to) > ALWAYS_IN_REACH || listing.gaps[between].iter().any(|gap| gap.1 == Gap::Fill)
        })
    }

    /// A branch by a plain number, or an addition of one to the program counter, which new instructions could make wrong.
    pub fn fixed_distance(&self) -> Option<Inst> {
        let (listing, first) = (self.body.listing, self.body.layout.statements.start);
        let adds_number = |&at: &usize| {
            let operands = listing.operands_of(first + at);
            let names = |counter| operands.iter().any(|each| each.as_physical().is_some_and(|it| it.overlaps(counter)));
            matches!(self.body.statements[at].opcode(), Some(op::S_ADD_U32 | op::S_ADD_U64))
                && address_start(self, at).and_then(|start| listing.result(first + start)).is_some_and(names)
                && operands.iter().any(|operand| number(operand).is_some())
        };
        let is_fixed = |at: &usize| self.body.statements[*at].is(StatementFlags::FIXED_DISTANCE) || adds_number(at);
        self.insts().find(|inst| is_fixed(&inst.index()))
    }
}

/// Each branch, and the farthest statement that it leads to.
fn jumps<'a>(function: &'a Function<'_>) -> impl Iterator<Item = (usize, usize)> + 'a {
    function.blocks().filter_map(|block| {
        let last = function.block_insts(block).iter().next_back()?;
        let starts = function.successors(block).iter().map(|&next| function.block_insts(next).start.index());
        let to = starts.max_by_key(|to| to.abs_diff(last.index()))?;
        matches!(function.operation(last), Operation::Branch | Operation::BranchOnVccz).then_some((last.index(), to))
    })
}

/// If statement `at` is a member of a clause other than the first: the `s_clause`, how many members come
/// before `at`, and the clause's immediate.
pub(super) fn clause_around(function: &Function<'_>, at: usize) -> Option<(usize, u16, u16)> {
    let mut members = 0;
    for before in (at.saturating_sub(LONGEST_CLAUSE).max(block_start(function, at))..at).rev() {
        let statement = &function.body.statements[before];
        if statement.opcode() == Some(op::S_CLAUSE) {
            let length =
                number(function.body.listing.operands_of(function.body.layout.statements.start + before).first()?)?
                    as u16;
            return (1..=length & 63).contains(&members).then_some((before, members, length));
        }
        members += u16::from(!statement.is_mark());
    }
    None
}

/// The `s_getpc` whose address statement `at` may still be part of computing.
pub(super) fn address_start(function: &Function<'_>, at: usize) -> Option<usize> {
    let is_scalar = |&each: &usize| {
        matches!(function.operation(Inst::new(each)), Operation::Salu | Operation::Meta | Operation::Wait)
    };
    let before = (at.saturating_sub(LONGEST_ADDRESS)..at).rev().take_while(is_scalar);
    before
        .into_iter()
        .find(|&each| function.body.statements[each].opcode() == Some(op::S_GETPC_B64))
        .filter(|_| is_scalar(&at))
}

/// The first statement of the block of statement `at`.
pub(super) fn block_start(function: &Function<'_>, at: usize) -> usize {
    function.block_insts(function.body.blocks.block_of(Inst::new(at))).start.index()
}

/// The first of the statements that must stay with statement `at`, in its block. None of them raises a counter.
fn front_of(function: &Function<'_>, at: usize) -> usize {
    let first = address_start(function, at).unwrap_or(at);
    let before = (0..first).rev().take(2).map(Inst::new);
    (first - before.take_while(|&each| function.operation(each) == Operation::Meta).count())
        .max(block_start(function, at))
}

/// The wait that does, in front of the statements `passed`, what `wait` does behind them. None if it waits
/// for one of them.
fn hoisted(
    function: &Function<'_>,
    rules: &WaitRules,
    wait: Wait,
    reasons: &[Reason],
    passed: Range<usize>,
) -> Option<Wait> {
    let in_class = |class: Class| {
        let raises = move |&inst: &Inst| {
            rules.effect(function.operation(inst)).is_some_and(|effect| effect.raises.contains(class))
        };
        passed.clone().map(Inst::new).filter(raises)
    };
    reasons.iter().try_fold(wait, |early, reason| {
        let (Cause::Result { register, class } | Cause::Source { register, class }) = reason.cause else { return None };
        let is_result = matches!(reason.cause, Cause::Result { .. });
        let holds = |inst| {
            function.operands(inst).any(|each| {
                each.registers.overlaps(register) && (each.access == gpu_waitcnt::Access::Write) == is_result
            })
        };
        let count = usize::from(reason.count).saturating_sub(in_class(class).count());
        (!in_class(class).any(holds)).then(|| early.and(reason.counter, count as u8))
    })
}

fn wait_text(function: &Function<'_>, wait: Wait, reasons: &[Reason], explain: bool) -> String {
    let model = function.body.listing.model;
    let lines = model.encode(wait).map(|(opcode, immediate)| {
        let inst = WaitInst { opcode, immediate, wait: model.decode(opcode, immediate) };
        let mut line = inst.to_string();
        for reason in reasons.iter().filter(|_| explain) {
            if let Some(count) = inst.wait.get(reason.counter) {
                let _ = write!(line, " ; {}", Reason { count, ..*reason });
            }
        }
        line
    });
    lines.collect::<Vec<_>>().join("\n\t")
}
