//! Gives each interval its registers.
//!
//! The search goes round the file, so a register is used again as late as may be. That spares the scoreboard waits for
//! messages that still read it.

use std::ops::Range;

use gpu_regalloc::output::Statistics;
use gpu_targets::{DG2, FileId};

use super::intervals::{Interval, Intervals};
use crate::g4::kernel::{Base, END_OF_THREAD_REGISTERS, GRF_BYTES, Kernel, PREEMPTION_REGISTERS};
use crate::g4::opcode::Kind;

/// One register file.
struct File {
    /// For each register, the position from which it is free.
    free_from: Vec<u32>,
    /// Where the next search starts.
    cursor: usize,
    /// For each position, by how much the number of registers in use changes there.
    changes: Vec<i16>,
    used: usize,
}

impl File {
    fn new(free_from: Vec<u32>, positions: usize) -> Self {
        Self { free_from, cursor: 0, changes: vec![0; positions + 1], used: 0 }
    }

    /// The first of `len` registers within `range` that are free from `start` on. It is `phase` more than a multiple of
    /// `step`, which is a power of two.
    #[inline]
    fn find(&mut self, range: Range<usize>, len: usize, (step, phase): (usize, usize), start: u32) -> Option<usize> {
        let aligned = |from: usize| from + (phase.wrapping_sub(from) & (step - 1));
        let cursor = self.cursor.max(range.start);
        for (from, before) in [(cursor, range.end), (range.start, cursor)] {
            let mut first = aligned(from);
            while first < before && first + len <= range.end {
                match self.free_from[first..first + len].iter().rposition(|&free_from| free_from > start) {
                    Some(busy) => first = aligned(first + busy + 1),
                    None => {
                        self.cursor = first + len;
                        return Some(first);
                    }
                }
            }
        }
        None
    }

    /// Takes `registers` for `positions`.
    #[inline]
    fn claim(&mut self, registers: Range<usize>, positions: Range<u32>) {
        self.changes[positions.start as usize] += registers.len() as i16;
        self.changes[positions.end as usize] -= registers.len() as i16;
        self.used = self.used.max(registers.end);
        self.free_from[registers].iter_mut().for_each(|free_from| *free_from = positions.end);
    }

    fn record(&self, file: FileId, statistics: &mut Statistics) {
        let (_, peak) =
            self.changes.iter().fold((0, 0), |(live, peak), change| (live + change, peak.max(live + change)));
        (statistics.used[file.index()], statistics.demand[file.index()]) = (self.used as u16, peak as u16);
    }
}

/// The register that is being filled with variables that are smaller than one.
struct SharedRegister {
    register: usize,
    next_byte: u32,
    positions: Range<u32>,
}

struct Placer<'k, 't> {
    kernel: &'k Kernel<'t>,
    general: File,
    flags: File,
    /// The general registers that may be given out.
    range: Range<usize>,
    shared: Option<SharedRegister>,
    coalesced: Vec<u32>,
}

/// Fills in the homes of `intervals`. Returns the figures, and the copies whose two sides have got one place.
pub(super) fn place(kernel: &Kernel, intervals: &mut Intervals, grfs: u16) -> Option<(Statistics, Vec<u32>)> {
    let (positions, range) = (2 * kernel.insts.len(), usize::from(PREEMPTION_REGISTERS)..usize::from(grfs) - 1);
    let mut general = File::new(vec![0; range.end], positions);
    for (register, &end) in intervals.inputs_end.iter().enumerate().skip(range.start).filter(|&(_, &end)| end > 0) {
        general.claim(register..register + 1, 0..end);
    }
    let flags = File::new(vec![0; DG2.registers.file(FileId::FLAG).count.into()], positions);
    let mut placer = Placer { kernel, general, flags, range, shared: None, coalesced: Vec::new() };
    for &variable in &intervals.order {
        intervals.variables[variable as usize].home = placer.home(variable, &intervals.variables)? as u16;
    }
    placer.close_shared_register();

    let mut statistics = Statistics::default();
    placer.general.record(FileId::GRF, &mut statistics);
    placer.flags.record(FileId::FLAG, &mut statistics);
    Some((statistics, placer.coalesced))
}

impl Placer<'_, '_> {
    /// The byte of its file at which `variable` is to lie.
    #[inline]
    fn home(&mut self, variable: u32, intervals: &[Interval]) -> Option<u32> {
        let (interval, bytes) = (&intervals[variable as usize], self.kernel.variables[variable as usize].extent.max(1));
        let (positions, align) = (interval.start..interval.end + 1, u32::from(interval.align));
        if interval.file == FileId::FLAG {
            let halves = if bytes > 2 { 2 } else { 1 };
            let first = self.flags.find(0..self.flags.free_from.len(), halves, (halves, 0), interval.start)?;
            self.flags.claim(first..first + halves, positions);
            return Some(2 * first as u32);
        }
        if bytes < GRF_BYTES && align < GRF_BYTES {
            return self.share_register(bytes, align, positions);
        }

        let len = bytes.div_ceil(GRF_BYTES) as usize;
        let step = if len > 1 || align > GRF_BYTES { 2 } else { 1 };
        let mut range = self.range.clone();
        if interval.ends_thread {
            range.start = range.end + 1 - usize::from(END_OF_THREAD_REGISTERS);
        } else if let Some(first) = self.dying_source(variable, intervals).filter(|first| first % step == 0) {
            self.coalesced.push(interval.start / 2);
            self.general.claim(first..first + len, interval.start + 1..positions.end);
            return Some(first as u32 * GRF_BYTES);
        }
        // Banks alternate every two registers.
        let other_bank =
            intervals.get(interval.partner as usize).map(|it| !usize::from(it.home / GRF_BYTES as u16) & 2);
        let apart = other_bank.and_then(|phase| self.general.find(range.clone(), len, (4, phase), interval.start));
        let first = apart.or_else(|| self.general.find(range, len, (step, 0), interval.start))?;
        self.general.claim(first..first + len, positions);
        Some(first as u32 * GRF_BYTES)
    }

    /// If `variable` starts as a copy of the whole of another, which ends there, the first register of that one.
    #[inline]
    fn dying_source(&self, variable: u32, intervals: &[Interval]) -> Option<usize> {
        let (kernel, start) = (self.kernel, intervals[variable as usize].start);
        let inst = Some(&kernel.insts[start as usize / 2]).filter(|inst| inst.kind == Kind::Move)?;
        let [to, from] = kernel.operands_of(inst) else { return None };
        let Base::Variable(source) = from.base else { return None };
        let (dying, bytes) = (&intervals[source as usize], u32::from(inst.lanes) * to.element_bytes());
        let is_whole = |variable: u32| kernel.variables[variable as usize].extent == bytes;
        let is_copy = (dying.end, dying.file, to.base) == (start, FileId::GRF, Base::Variable(variable))
            && dying.start < start
            && bytes.is_multiple_of(GRF_BYTES)
            && is_whole(variable)
            && is_whole(source)
            && kernel.plain_move(inst).is_some();
        is_copy.then_some(usize::from(dying.home) / GRF_BYTES as usize)
    }

    /// The byte at which a variable that is smaller than a register is to lie.
    fn share_register(&mut self, bytes: u32, align: u32, positions: Range<u32>) -> Option<u32> {
        let fits = |shared: &SharedRegister| shared.next_byte.next_multiple_of(align) + bytes <= GRF_BYTES;
        if !self.shared.as_ref().is_some_and(fits) {
            self.close_shared_register();
            let register = self.general.find(self.range.clone(), 1, (1, 0), positions.start)?;
            self.general.free_from[register] = u32::MAX;
            self.shared = Some(SharedRegister { register, next_byte: 0, positions: positions.clone() });
        }
        let shared = self.shared.as_mut()?;
        let byte = shared.next_byte.next_multiple_of(align);
        (shared.next_byte, shared.positions.end) = (byte + bytes, shared.positions.end.max(positions.end));
        Some(shared.register as u32 * GRF_BYTES + byte)
    }

    fn close_shared_register(&mut self) {
        if let Some(SharedRegister { register, positions, .. }) = self.shared.take() {
            self.general.claim(register..register + 1, positions);
        }
    }
}
