//! Lets results land, and sources be read, as late as the scoreboard marks allow.
//!
//! The interpreter tells this model of each instruction that it runs, and of each byte and flag bit that the lanes
//! which are on touch. An instruction stays unfinished until a mark forces it to finish, or its pipe pushes it out. A
//! run fails if a cell is used before then. This is one execution with real masks, where the scoreboard's checker
//! reasons about all paths, so each tests the other.

use std::collections::VecDeque;

use gpu_scoreboard::{Execution, Marks, NewInst, Origin, Pipes, TokenMark, Until};
use gpu_targets::waits::{DG2_SCOREBOARD, PipeId};

use crate::g4::kernel::Kernel;

/// One execution of an instruction.
#[derive(Clone, Copy)]
struct Run {
    line: u32,
    pipe: Option<PipeId>,
    has_read_sources: bool,
    has_finished: bool,
}

/// Who has last touched a cell, as indices into [`Timing::runs`].
#[derive(Clone, Default)]
struct Cell {
    writer: Option<u32>,
    readers: Vec<u32>,
}

/// An access that comes too early for the instruction at `line`.
pub(super) struct TooEarly {
    pub line: u32,
    pub what: &'static str,
}

/// The unfinished instructions of one thread.
pub(super) struct Timing {
    runs: Vec<Run>,
    /// The unfinished runs of each pipe, the latest first.
    pipes: [VecDeque<u32>; PipeId::ALL.len()],
    /// The runs that each token stands for: one, or a whole chain.
    holders: Vec<Vec<u32>>,
    /// The runs of a chain that has not come to its token yet.
    chain: Vec<u32>,
    cells: Vec<Cell>,
}

impl Timing {
    pub fn new(cells: usize) -> Self {
        let holders = vec![Vec::new(); DG2_SCOREBOARD.tokens.into()];
        Self {
            runs: Vec::new(),
            pipes: Default::default(),
            holders,
            chain: Vec::new(),
            cells: vec![Cell::default(); cells],
        }
    }

    /// Issues `inst` of `kernel`, once its marks let it. The accesses that follow are its own.
    pub fn issue(&mut self, kernel: &Kernel, inst: Origin, marks: Marks) {
        let (execution, line) = match inst {
            Origin::Original(inst) => {
                let inst = &kernel.insts[inst.as_u32() as usize];
                (kernel.execution(inst), inst.line)
            }
            Origin::New(NewInst::DummySelect(pipe)) => (Execution::InOrder(pipe), 0),
            Origin::New(NewInst::CommitFence { .. } | NewInst::ClearAddresses | NewInst::TouchFactor { .. }) => {
                (Execution::InOrder(PipeId::Integer), 0)
            }
            Origin::New(_) => (Execution::Uncounted, 0),
        };
        let own = if let Execution::InOrder(pipe) = execution { Some(pipe) } else { None };
        if let Origin::New(NewInst::SyncAll(tokens, until)) = inst {
            tokens.iter().for_each(|token| self.wait(token, until));
        }
        if let Some(distance) = marks.distance {
            // The pass leaves out the letter only where all operands are of one kind, and `math` is floating-point.
            let implied =
                own.unwrap_or_else(|| if has_integer_result(kernel, inst) { PipeId::Integer } else { PipeId::Float });
            let named = if let Pipes::One(pipe) = distance.pipes { pipe } else { implied };
            for pipe in PipeId::ALL.into_iter().filter(|&pipe| distance.pipes == Pipes::All || pipe == named) {
                self.shorten(pipe, usize::from(distance.count) - 1);
            }
        }
        match marks.token {
            Some(TokenMark::Set(token)) => self.wait(token, Until::Finished),
            Some(TokenMark::Wait(token, until)) => self.wait(token, until),
            None => {}
        }

        let run = self.runs.len() as u32;
        self.runs.push(Run { line, pipe: own, has_read_sources: false, has_finished: false });
        match (own, marks.token) {
            (Some(pipe), _) => self.pipes[pipe as usize].push_front(run),
            (None, Some(TokenMark::Set(token))) => {
                self.holders[usize::from(token)].extend(self.chain.drain(..).chain([run]))
            }
            (None, _) if marks.atomic => self.chain.push(run),
            (None, _) => {}
        }
    }

    /// Ends the accesses of the instruction that was issued last.
    pub fn retire(&mut self) {
        PipeId::ALL.into_iter().for_each(|pipe| self.shorten(pipe, DG2_SCOREBOARD.alu_latency.into()));
    }

    /// Finishes all but the latest `len` runs of `pipe`.
    fn shorten(&mut self, pipe: PipeId, len: usize) {
        let pipe = &mut self.pipes[pipe as usize];
        for run in pipe.drain(len.min(pipe.len())..) {
            (self.runs[run as usize].has_read_sources, self.runs[run as usize].has_finished) = (true, true);
        }
    }

    fn wait(&mut self, token: u8, until: Until) {
        let holders = &mut self.holders[usize::from(token)];
        for &run in holders.iter() {
            self.runs[run as usize].has_read_sources = true;
            self.runs[run as usize].has_finished = until == Until::Finished;
        }
        holders.retain(|_| until != Until::Finished);
    }

    /// The last instruction reads `cell`. The hardware itself holds it back for a flag or an address, and an
    /// out-of-order instruction reads those at once.
    pub fn read(&mut self, cell: usize, is_general: bool) -> Result<(), TooEarly> {
        let (runs, cell, this) = (&self.runs, &mut self.cells[cell], self.runs.len() as u32 - 1);
        if let Some(writer) = cell.writer.filter(|&writer| writer != this).map(|writer| runs[writer as usize])
            && is_general
            && !writer.has_finished
        {
            return Err(TooEarly { line: writer.line, what: "is read before the result lands" });
        }
        if (is_general || runs[this as usize].pipe.is_some()) && cell.readers.last() != Some(&this) {
            cell.readers.retain(|&reader| !runs[reader as usize].has_read_sources);
            cell.readers.push(this);
        }
        Ok(())
    }

    /// The last instruction writes `cell`, which may be done at once.
    pub fn write(&mut self, cell: usize) -> Result<(), TooEarly> {
        let (runs, cell, this) = (&self.runs, &mut self.cells[cell], self.runs.len() as u32 - 1);
        let own = runs[this as usize].pipe;
        let overtaken =
            |run: u32| Some(runs[run as usize]).filter(|it| run != this && (own.is_none() || it.pipe != own));
        if let Some(writer) = cell.writer.replace(this).and_then(overtaken).filter(|writer| !writer.has_finished) {
            return Err(TooEarly { line: writer.line, what: "is written before the result lands" });
        }
        match cell.readers.iter().copied().filter_map(overtaken).find(|reader| !reader.has_read_sources) {
            Some(reader) => Err(TooEarly { line: reader.line, what: "is written before the sources are read" }),
            None => Ok(()),
        }
    }
}

fn has_integer_result(kernel: &Kernel, inst: Origin) -> bool {
    let Origin::Original(inst) = inst else { return false };
    let result = kernel.operands_of(&kernel.insts[inst.as_u32() as usize]).first();
    result.and_then(|result| result.element).is_some_and(|element| !element.is_float())
}
