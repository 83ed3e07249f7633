//! What is in flight at one point of a block.
//!
//! Each class has a clock that ticks when a member issues, and everything in flight has a stamp from its
//! class's clock. Its age is the difference, so ageing costs nothing. A wait moves the class's `done` mark,
//! and whatever is stamped at or before that is complete; stale entries are cleared when next met.

use std::cmp::Reverse;

use gpu_targets::waits::{Class, ClassSet, Counter};

use super::guards::{Guards, Stamp};
use super::order::Sequence;
use super::plan::{OLDEST_AGE, Plan, Step, Tracks, members};
use super::snapshot::{Flight, Heights, Snapshot, Subject};
use crate::Operand;

const NEVER: u32 = u32::MAX;

/// Something in flight that is not a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Note {
    pub subject: Subject,
    pub class: Class,
    pub stamp: Stamp,
}

/// The clocks' value at the top of a block: above every age, so that each can be a stamp.
const START: u32 = 256;

/// With more copies or scalar loads than this in flight, the oldest are taken to alias everything.
const MOST_ACCESSES: usize = 128;

#[derive(Clone, Debug)]
pub(super) struct State {
    pending: ClassSet,
    clocks: [u32; Class::COUNT],
    done: [u32; Class::COUNT],
    heights: Heights,
    tracks_heights: bool,
    /// Whether a finished load is assumed to end the replay of the stores before it.
    loads_end_replays: bool,
    guards: Guards,
    /// Sorted by subject and class.
    notes: Vec<Note>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            pending: ClassSet::EMPTY,
            clocks: [START; Class::COUNT],
            done: [START; Class::COUNT],
            heights: Heights::default(),
            tracks_heights: false,
            loads_end_replays: false,
            guards: Guards::default(),
            notes: Vec::new(),
        }
    }
}

#[inline(always)]
fn is_pending(done: &[u32; Class::COUNT], class: Class, stamp: Stamp) -> bool {
    stamp.time > done[class as usize] && stamp.next_load > done[Class::Load as usize]
}

impl State {
    pub fn configure(&mut self, plan: &Plan, tracks_heights: bool) {
        self.guards.configure(plan);
        self.tracks_heights = tracks_heights;
        self.loads_end_replays = plan.rules.mode().assumptions.finished_loads_free_stores;
    }

    /// Forgets everything: nothing is in flight.
    pub fn clear(&mut self) {
        self.guards.release(Tracks::MAX);
        (self.pending, self.heights) = (ClassSet::EMPTY, Heights::default());
        (self.clocks, self.done) = ([START; Class::COUNT], [START; Class::COUNT]);
        self.notes.clear();
    }

    /// Adds what another path brings: pending sets unite, and ages take the minimum.
    pub fn join(&mut self, snapshot: &Snapshot, flights: &[Flight]) {
        (snapshot.pending - self.pending).iter().for_each(|class| self.done[class as usize] = 0);
        self.pending |= snapshot.pending;
        if self.tracks_heights {
            self.heights = std::array::from_fn(|index| self.heights[index].max(snapshot.heights[index]));
        }
        for flight in &flights[snapshot.flights.clone()] {
            let is_ended_by_loads =
                flight.class == Class::VectorReplay && (self.loads_end_replays || flight.loads_since > 0);
            let next_load = if is_ended_by_loads { START + 1 - u32::from(flight.loads_since) } else { NEVER };
            let stamp = Stamp { time: START - u32::from(flight.age), origin: flight.origin, next_load };
            match flight.subject {
                Subject::Register { unit, track } => {
                    let (unit, track) = (usize::from(unit), usize::from(track));
                    let known = self.guards.get(unit, track);
                    self.guards.set(unit..unit + 1, track, known.map_or(stamp, |known| known.or(stamp)));
                }
                subject => self.keep_note(Note { subject, class: flight.class, stamp }),
            }
        }
    }

    /// Appends what is in flight to `flights`.
    pub fn save(&self, plan: &Plan, flights: &mut Vec<Flight>) -> Snapshot {
        let start = flights.len();
        let mut push = |subject, class: Class, stamp: Stamp| {
            if self.is_pending(class, stamp) {
                flights.push(Flight {
                    subject,
                    class,
                    age: self.age(class, stamp).min(OLDEST_AGE.into()) as u8,
                    origin: stamp.origin,
                    loads_since: (self.clocks[Class::Load as usize] + 1)
                        .saturating_sub(stamp.next_load)
                        .min(OLDEST_AGE.into()) as u8,
                });
            }
        };
        self.guards.for_each(|unit, track, stamp| {
            push(Subject::Register { unit: unit as u16, track: track as u8 }, plan.tracks[track].class, stamp);
        });
        self.notes.iter().for_each(|note| push(note.subject, note.class, note.stamp));
        Snapshot { pending: self.pending, heights: self.heights, flights: start..flights.len() }
    }

    #[inline]
    pub fn pending(&self) -> ClassSet {
        self.pending
    }

    #[inline]
    pub fn is_pending(&self, class: Class, stamp: Stamp) -> bool {
        is_pending(&self.done, class, stamp)
    }

    #[inline]
    fn age(&self, class: Class, stamp: Stamp) -> u32 {
        self.clocks[class as usize] - stamp.time
    }

    /// The stamp of the youngest member of `class`, were it `origin`.
    #[inline]
    pub fn now(&self, class: Class, origin: Sequence) -> Stamp {
        Stamp { time: self.clocks[class as usize], origin, next_load: NEVER }
    }

    /// The weakest wait that proves this member of `class` complete.
    #[inline]
    pub fn count_for(&self, plan: &Plan, class: Class, stamp: Stamp) -> u8 {
        let queue = plan.queue(class);
        if queue.disturbed_by.intersects(self.pending) {
            0
        } else {
            self.age(class, stamp).min(queue.weakest.into()) as u8
        }
    }

    /// A value that `counter` cannot exceed. Unless heights are tracked, it only tells 0 from the rest.
    #[inline]
    pub fn height(&self, plan: &Plan, counter: Counter) -> u8 {
        match plan.rules.classes_of(counter).intersects(self.pending) {
            false => 0,
            true if self.tracks_heights => self.heights[counter as usize],
            true => u8::MAX,
        }
    }

    /// The index of the first of `operands` that may clash with something. It errs only towards too early.
    #[inline]
    pub fn first_blocked(&self, operands: &[Operand]) -> Option<usize> {
        if self.guards.live() == 0 {
            return None;
        }
        operands.iter().position(|&operand| self.guards.may_block(operand))
    }

    /// Calls `found` with what `operands` really clash with. Of neighbours with one stamp it names the first.
    #[inline(always)]
    pub fn find_clashes(&mut self, plan: &Plan, step: &Step, operands: &[Operand], mut found: impl FnMut(Note)) {
        if (step.clashes[0] | step.clashes[1]) & self.guards.live() == 0 {
            return;
        }
        let Self { guards, done, .. } = self;
        for &operand in operands {
            if !guards.may_block(operand) {
                continue;
            }
            for track in members(step.clashes[operand.access as usize] & guards.live()) {
                let class = plan.tracks[track].class;
                guards.retain(operand.registers.units(), track, |unit, stamp| {
                    let subject = Subject::Register { unit: unit as u16, track: track as u8 };
                    is_pending(done, class, stamp).then(|| found(Note { subject, class, stamp })).is_some()
                });
            }
        }
    }

    /// Issues an instruction: it ages its classes, and they guard its operands.
    pub fn issue(&mut self, plan: &Plan, step: &Step, origin: Sequence, operands: &[Operand]) {
        for class in step.effect.raises.iter() {
            let (queue, index) = (plan.queue(class), class as usize);
            // Members of an unordered class all share one time, so their age stays 0.
            self.clocks[index] += u32::from(queue.ordered || !self.pending.contains(class));
            self.done[index] = self.done[index].max(self.clocks[index].saturating_sub(queue.forced_out_at));
            if self.tracks_heights {
                // A wide scalar load counts twice.
                let height = &mut self.heights[queue.counter as usize];
                *height = (*height + if queue.ordered { 1 } else { 2 }).min(queue.weakest + 1);
            }
        }
        self.pending |= step.effect.raises;
        let is_load = step.effect.raises.contains(Class::Load);
        let mut next_load = if is_load { self.clocks[Class::Load as usize] } else { NEVER };
        if self.loads_end_replays && self.pending.contains(Class::VectorReplay) {
            if is_load && !step.effect.raises.contains(Class::VectorReplay) {
                self.skip_load(plan);
            }
            next_load = self.clocks[Class::Load as usize] + u32::from(!is_load);
        }
        if step.joins == [[0; 2]; 2] {
            return;
        }
        for operand in operands {
            for track in members(step.joins[operand.access as usize][usize::from(operand.registers.is_vector())]) {
                let class = plan.tracks[track].class;
                let (units, stamp) = (operand.registers.units(), self.now(class, origin));
                match class {
                    Class::VectorReplay if next_load != NEVER => self.hold(units, track, Stamp { next_load, ..stamp }),
                    _ => self.guards.set(units, track, stamp),
                }
            }
        }
    }

    /// Holds `units` for a replay that a load ends. Those that a store holds already stay held when it does.
    fn hold(&mut self, units: std::ops::Range<usize>, track: usize, stamp: Stamp) {
        for unit in units {
            let known = self.guards.get(unit, track);
            let known = known.filter(|&known| self.is_pending(Class::VectorReplay, known));
            self.guards.set(unit..unit + 1, track, known.map_or(stamp, |known| known.or(stamp)));
        }
    }

    /// What has just issued counts as a load but has no address, so replays must look to the one after it.
    #[cold]
    fn skip_load(&mut self, plan: &Plan) {
        let (now, tracks) = (self.clocks[Class::Load as usize], plan.queue(Class::VectorReplay).tracks);
        self.guards.change_stamps(tracks, |stamp| stamp.next_load += u32::from(stamp.next_load == now));
    }

    /// Any number of members of `classes` may be in flight, and none of them ages what is known.
    pub fn assume_pending(&mut self, plan: &Plan, classes: ClassSet) {
        for class in classes.iter() {
            self.clocks[class as usize] += u32::from(!self.pending.contains(class));
            if self.tracks_heights {
                self.heights[plan.queue(class).counter as usize] = plan.queue(class).weakest + 1;
            }
        }
        self.pending |= classes;
    }

    /// Everything of `classes` is complete.
    #[inline]
    pub fn drain(&mut self, plan: &Plan, classes: ClassSet) {
        for class in (classes & self.pending).iter() {
            let queue = plan.queue(class);
            self.done[class as usize] = self.clocks[class as usize];
            self.guards.release(queue.tracks);
            self.pending = self.pending - class.into();
            if self.tracks_heights && !plan.rules.classes_of(queue.counter).intersects(self.pending) {
                self.heights[queue.counter as usize] = 0;
            }
        }
    }

    /// Waits until `counter` is at most `count`.
    #[inline]
    pub fn wait(&mut self, plan: &Plan, counter: Counter, count: u8) {
        if plan.rules.counter(counter).is_none_or(|info| count >= info.limit) {
            return;
        }
        self.settle(plan, plan.rules.classes_of(counter), count);
        self.heights[counter as usize] = self.heights[counter as usize].min(count);
        for implication in &plan.implications {
            if implication.counter == counter && plan.rules.implies(implication, count, self.pending) {
                self.settle(plan, implication.settles.into(), count);
            }
        }
    }

    /// Completes the members of `classes` whose age is at least `count`.
    #[inline]
    fn settle(&mut self, plan: &Plan, classes: ClassSet, count: u8) {
        if count == 0 {
            return self.drain(plan, classes);
        }
        for class in (classes & self.pending).iter() {
            let (queue, index) = (plan.queue(class), class as usize);
            if queue.ordered && !queue.disturbed_by.intersects(self.pending) {
                self.done[index] = self.done[index].max(self.clocks[index] - u32::from(count));
            }
        }
    }

    /// Whatever is in flight besides registers.
    #[inline]
    pub fn notes(&self) -> impl Iterator<Item = Note> {
        self.notes.iter().copied().filter(|note| self.is_pending(note.class, note.stamp))
    }

    /// The youngest member of `class` in flight that endangers `subject`.
    pub fn find(&self, subject: Subject, class: Class) -> Option<Note> {
        let Subject::Register { unit, track } = subject else {
            return self.notes().find(|note| (note.subject, note.class) == (subject, class));
        };
        let stamp = self.guards.get(unit.into(), track.into())?;
        self.is_pending(class, stamp).then_some(Note { subject, class, stamp })
    }

    /// Records that the youngest member of `class` endangers `subject`.
    pub fn note(&mut self, subject: Subject, class: Class, origin: Sequence) {
        let done = &self.done;
        self.notes.retain(|note| note.stamp.time > done[note.class as usize]);
        let stamp = self.now(class, origin);
        match self.place_of(subject, class) {
            Ok(index) => self.notes[index].stamp = stamp,
            Err(index) => self.notes.insert(index, Note { subject, class, stamp }),
        }
        self.bound_accesses();
    }

    fn place_of(&self, subject: Subject, class: Class) -> Result<usize, usize> {
        self.notes.binary_search_by_key(&(subject, class), |note| (note.subject, note.class))
    }

    fn keep_note(&mut self, note: Note) {
        match self.place_of(note.subject, note.class) {
            Ok(index) => self.notes[index].stamp = self.notes[index].stamp.max(note.stamp),
            Err(index) => self.notes.insert(index, note),
        }
    }

    /// Keeps the notes few where branches let ever more accesses stay young.
    #[inline]
    pub fn bound_accesses(&mut self) {
        if self.notes.len() > MOST_ACCESSES {
            self.generalise_accesses(MOST_ACCESSES / 2);
        }
    }

    /// Takes all but the youngest `kept` copies and scalar loads to alias everything.
    #[cold]
    pub fn generalise_accesses(&mut self, kept: usize) {
        let is_access =
            |note: &mut Note| matches!(note.subject, Subject::LdsCopy(Some(_)) | Subject::ScalarLoad(Some(_)));
        let mut accesses: Vec<_> = self.notes.extract_if(.., is_access).collect();
        accesses.sort_unstable_by_key(|note| (self.age(note.class, note.stamp), Reverse(note.stamp.origin)));
        for (rank, note) in accesses.into_iter().enumerate() {
            let subject = match note.subject {
                subject if rank < kept => subject,
                Subject::LdsCopy(_) => Subject::LdsCopy(None),
                _ => Subject::ScalarLoad(None),
            };
            self.keep_note(Note { subject, ..note });
        }
    }

    /// Appends a mark to the list of each stage in `wanted`, keeping the newest `tracked` marks.
    ///
    /// Marks are numbered from the newest, so a join aligns lists of any two lengths by itself, and a mark
    /// with nothing left to cover needs no entry.
    pub fn push_mark(&mut self, wanted: impl Fn(u8) -> bool, tracked: u16) {
        for index in (0..self.notes.len()).rev() {
            let note = self.notes[index];
            let Subject::Mark { stage, depth } = note.subject else { continue };
            let older = Note { subject: Subject::Mark { stage, depth: depth + 1 }, ..note };
            match depth {
                _ if !wanted(stage) => {}
                0 => self.notes.insert(index + 1, older),
                _ if depth < tracked => self.notes[index] = older,
                _ => drop(self.notes.remove(index)),
            }
        }
    }
}
