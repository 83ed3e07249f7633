//! Finds the marks that a function lacks. It shares the target's table with the pass, and no analysis.
//!
//! The state at a point is the set of operands whose instructions may be unfinished there, each with its token or its
//! distance in its pipe. Marks take operands out of the set, instructions put theirs in, and paths meet by union. Since
//! the marks are given, the sets only grow until they settle. A last walk then holds each instruction against its set.

mod code;
mod findings;
mod flight;
mod hazards;

use std::collections::HashSet;
use std::ops::Range;

use gpu_flow::{Block, Direction, EntityRef, Graph, Inst, Worklist};
use gpu_targets::Target;

use crate::error::scoreboard_of;
use crate::{Access, Distance, Edge, Error, Execution, MarkedFunction, Marks, Pipes, TokenMark, Tokens, Traits, Until};
use code::{Code, Instruction};
pub use findings::{Dependence, Doubt, Fault, Finding, Register};
use flight::{Flight, Role, State, Tracker, What};

/// What may go wrong when `function` runs on `target`, in the order of the instructions. Nothing is unfinished at the
/// entry, nor at a block that nothing reaches.
pub fn check(function: &impl MarkedFunction, target: &Target) -> Result<Vec<Finding>, Error> {
    let graph = Graph::of(function)?;
    let code = Code::of(function, scoreboard_of(target)?)?;
    let mut at_start = vec![State::default(); graph.num_blocks()];
    let mut worklist = Worklist::default();
    worklist.reset(at_start.len(), Direction::Forward);
    (0..at_start.len()).for_each(|block| worklist.push(block));
    while let Some(block) = worklist.pop().map(Block::new) {
        let mut walk = Walk { code: &code, state: at_start[block.index()].clone(), report: None };
        walk.block(function.block_insts(block).indices());
        for &next in graph.successors(block) {
            let edge = function.edge(block, next);
            if at_start[next.index()].merge(&walk.state, |flight| carry(flight, block, next, edge)) {
                worklist.push(next.index());
            }
        }
    }

    let mut report = Report::default();
    for (block, state) in function.blocks().zip(at_start) {
        Walk { code: &code, state, report: Some(&mut report) }.block(function.block_insts(block).indices());
    }
    report.findings.sort_by_key(|finding| finding.inst);
    Ok(report.findings)
}

/// `flight` as it is after the thread has gone from one block to the next.
fn carry(flight: Flight, from: Block, to: Block, edge: Edge) -> Flight {
    let idle_until = match edge {
        Edge::WithLanes => None,
        Edge::WithoutLanes { until } => Some(until),
        Edge::IdleJoin => flight.idle_until.filter(|&until| until > from),
    };
    let doubt = match flight.what.tracker {
        Tracker::Pipe(_) => (to.index() != from.index() + 1).then_some(Doubt::TakenJump),
        Tracker::Token(_) => (edge == Edge::IdleJoin && idle_until.is_none()).then_some(Doubt::JoinWithLanes),
    };
    Flight { what: What { doubt: flight.what.doubt.or(doubt), ..flight.what }, idle_until, ..flight }
}

/// The findings so far.
#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    /// Each earlier instruction is blamed once for its sources and once for its result, as an error and as a warning.
    /// One missing mark would otherwise be found again at every later use.
    blamed: HashSet<(Inst, Access, bool)>,
}

/// One trip through a block.
struct Walk<'a> {
    code: &'a Code,
    state: State,
    report: Option<&'a mut Report>,
}

impl Walk<'_> {
    fn block(&mut self, mut insts: Range<usize>) {
        while !insts.is_empty() {
            let chain = self.code.chain(insts.start, insts.end);
            insts.start = chain.end;
            if self.code.insts[chain.start].info.execution != Execution::Nothing {
                self.chain(chain);
            }
        }
    }

    /// Runs one instruction, or a chain of products. A chain's waits must all come before its first product.
    fn chain(&mut self, chain: Range<usize>) {
        let code = self.code;
        self.require_drain(chain.start);
        self.wait(&code.insts[chain.start]);
        if let Some(report) = &mut self.report {
            let mut flights = Vec::new();
            for index in chain.clone() {
                code.local_faults(index, &chain, &mut report.findings);
                report.conflicts(code, index, &self.state.flights, |_| true);
                // Nothing can wait within a chain, so no product may read the result of an earlier one.
                let is_read = |fault| matches!(fault, Fault::Hazard(_, Dependence::ReadAfterWrite));
                report.conflicts(code, index, &flights, is_read);
                if index + 1 < chain.end && !code.insts[index].has(Traits::DUMMY) {
                    flights.extend(flights_of(code, index, Tracker::Token(0)));
                }
            }
        }
        code.insts[chain.clone()][1..].iter().for_each(|inst| self.wait(inst));

        let last = &code.insts[chain.end - 1];
        let tracker = match (last.info.execution, last.marks.token) {
            (Execution::InOrder(pipe), _) => {
                self.state.advance(pipe, code.scoreboard.alu_latency);
                Tracker::Pipe(pipe)
            }
            (_, Some(TokenMark::Set(token))) => {
                self.state.follow(token, hazards::role_of(last));
                Tracker::Token(token)
            }
            _ => return,
        };
        self.state.flights.extend(chain.flat_map(|index| flights_of(code, index, tracker)));
    }

    /// Applies the rules by which an instruction needs `A@1` because of the one before it.
    fn require_drain(&mut self, index: usize) {
        let (inst, state) = (&self.code.insts[index], &mut self.state);
        let this_if = |holds: bool| holds.then(|| Inst::new(index));
        let control = std::mem::replace(&mut state.after_control_register, this_if(inst.has(Traits::CONTROL_REGISTER)));
        let indirect = state.after_indirect_read.take_if(|_| inst.drains() || !inst.has(Traits::SYNC));
        if inst.has(Traits::READS_INDIRECTLY) && self.code.scoreboard.errata.drain_after_indirect_read {
            state.after_indirect_read = this_if(true);
        }
        let Some(report) = self.report.as_mut().filter(|_| !inst.drains()) else { return };
        let faults = [
            (control, Fault::MissingDrain("the instruction after one that names a control register")),
            (indirect, Fault::Erratum("the instruction after an indirect read needs `A@1` (Wa_16012061344)")),
        ];
        let cure = Some(Marks { distance: Some(Distance::DRAIN), ..Marks::default() });
        for (cause, fault) in faults.into_iter().filter(|(cause, _)| cause.is_some()) {
            report.findings.push(Finding { inst: Inst::new(index), fault, cause, cure, doubt: None });
        }
    }

    fn wait(&mut self, inst: &Instruction) {
        if let Some(Distance { pipes, count }) = inst.marks.distance {
            let is_meant = |pipe| match pipes {
                Pipes::All => true,
                Pipes::One(named) => pipe == named,
                Pipes::Implied => Some(pipe) == inst.info.source_pipe,
            };
            self.state.wait_for_pipes(is_meant, count);
        }
        if let Some((tokens, until)) = inst.awaited {
            tokens.iter().for_each(|token| self.state.wait_for_token(token, until));
        }
        match inst.marks.token {
            Some(TokenMark::Set(token)) => self.state.wait_for_token(token, Until::Finished),
            Some(TokenMark::Wait(token, until)) => self.state.wait_for_token(token, until),
            None => {}
        }
    }
}

fn flights_of(code: &Code, index: usize, tracker: Tracker) -> impl Iterator<Item = Flight> {
    let role = hazards::role_of(&code.insts[index]);
    let (distance, inst) = ((role == Role::InOrder).into(), Inst::new(index));
    let what = move |operand| What { tracker, operand, role, doubt: None };
    let flight = move |&operand| Flight { what: what(operand), distance, idle_until: None, followers: Tokens(0), inst };
    code.operands(index).iter().map(flight)
}

impl Report {
    /// Adds the conflicts of the instruction at `index` with `flights`, as far as `counts` their faults.
    fn conflicts(&mut self, code: &Code, index: usize, flights: &[Flight], counts: impl Fn(Fault) -> bool) {
        for flight in flights {
            if let Some(finding) = hazards::conflict(code, index, flight).filter(|finding| counts(finding.fault))
                && self.blamed.insert((flight.inst, flight.what.operand.access, finding.doubt.is_some()))
            {
                self.findings.push(finding);
            }
        }
    }
}
