//! A target's rules, compiled into the masks that the analysis tests.
//!
//! A *track* is one way in which a class can guard a register: as a result, as a result written in order,
//! or as a source. Each register carries a bit for each track, and each operation the bits that it clashes with.

use gpu_targets::waits::{
    Class, ClassSet, Counter, Effect, Guarded, Implication, Operation, Wait, WaitOpcode, WaitRules,
};

use super::WaitError;
use crate::{Access, Contradiction, WaitInst};

/// Ages are not told apart beyond this, so no counter may hold more.
pub(super) const OLDEST_AGE: u8 = 127;

/// A set of tracks, a bit for each.
pub(super) type Tracks = u32;

/// The numbers of the set bits.
#[inline]
pub(super) fn members(bits: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut bits: u64 = bits.into();
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Track {
    pub class: Class,
    pub guard: Guard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Guard {
    Result,
    /// A result that is written in the order of this name.
    OrderedResult(Class),
    Source,
}

/// How much attention an operation needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It only reads and writes registers.
    Plain,
    /// It starts, awaits or drains something.
    Active,
    /// It emits no code, or only waits.
    Gap,
    /// It can only end a block.
    Terminator,
    /// The target lacks it, or it cannot be analysed.
    Refused,
}

/// One operation, compiled.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub role: Role,
    /// The survey has nothing to note about it.
    pub is_ordinary: bool,
    /// It is ordinary, and it matters only if it touches a register that is in flight.
    pub is_quiet: bool,
    /// Its operands can contradict it.
    pub may_be_contradicted: bool,
    pub effect: Effect,
    /// By [`Access`]: the tracks that such an operand must wait for.
    pub clashes: [Tracks; 2],
    /// By [`Access`], then by whether the register is a vector one: the tracks that such an operand joins.
    pub joins: [[Tracks; 2]; 2],
}

/// One class, compiled.
#[derive(Clone, Copy, Debug)]
pub(super) struct Queue {
    pub counter: Counter,
    pub ordered: bool,
    pub disturbed_by: ClassSet,
    /// The weakest real wait.
    pub weakest: u8,
    /// The age that proves a member complete with no wait.
    pub forced_out_at: u32,
    pub tracks: Tracks,
}

impl Queue {
    /// That of a class which the target lacks.
    const UNUSED: Queue = Queue {
        counter: Counter::Vm,
        ordered: false,
        disturbed_by: ClassSet::EMPTY,
        weakest: 0,
        forced_out_at: u32::MAX,
        tracks: 0,
    };
}

#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub rules: WaitRules,
    pub tracks: Vec<Track>,
    pub implications: Vec<Implication>,
    /// By operation. It is on the heap so that a short run does not spend its time copying it.
    steps: Box<[Step; Operation::COUNT]>,
    queues: [Queue; Class::COUNT],
    /// By counter: the instruction for a wait on it alone.
    opcodes: [Option<&'static WaitOpcode>; Counter::COUNT],
}

impl Plan {
    pub fn new(rules: WaitRules) -> Result<Self, WaitError> {
        if rules.model().counters.iter().any(|info| !(1..=OLDEST_AGE).contains(&info.limit)) {
            return Err(WaitError::Model("each counter's limit must be from 1 to 127"));
        }
        let mut opcodes = [None; Counter::COUNT];
        for info in rules.model().counters {
            let lacking = WaitError::Model("each counter needs an instruction that waits on it");
            opcodes[info.counter as usize] =
                Some(rules.model().encode(Wait::on(info.counter, 0)).next().ok_or(lacking)?.0);
        }
        let refused = Step {
            role: Role::Refused,
            is_ordinary: false,
            is_quiet: false,
            may_be_contradicted: false,
            effect: Effect::NONE,
            clashes: [0; 2],
            joins: [[0; 2]; 2],
        };
        let mut steps: Box<[Step; Operation::COUNT]> =
            vec![refused; Operation::COUNT].try_into().expect("there is a step for each operation");
        let mut tracks = Vec::with_capacity(Tracks::BITS as usize);
        let groups = rules.model().effects.iter().copied().flatten();
        for &operation in groups.flat_map(|(operations, _)| operations.iter()) {
            let Some(&effect) = rules.effect(operation) else { continue };
            let joins = joins(&rules, &effect, &mut tracks)?;
            let role = role(operation, &effect);
            let is_ordinary = matches!(role, Role::Plain | Role::Active)
                && !matches!(operation, Operation::Call | Operation::WaitForMarks | Operation::ScalarStore)
                || operation == Operation::Meta;
            let may_be_contradicted = Contradiction::is_possible(operation);
            let is_quiet = (role == Role::Plain || operation == Operation::Meta) && is_ordinary && !may_be_contradicted;
            steps[operation as usize] =
                Step { role, is_ordinary, is_quiet, may_be_contradicted, effect, clashes: [0; 2], joins };
        }
        let mut queues = [Queue::UNUSED; Class::COUNT];
        rules.classes().iter().for_each(|class| queues[class as usize] = queue(&rules, class));
        tracks.iter().enumerate().for_each(|(index, track)| queues[track.class as usize].tracks |= 1 << index);
        let (every, sources) = (select(&tracks, |_| true), select(&tracks, |track| track.guard == Guard::Source));
        let tracks_of = |classes: ClassSet| classes.iter().fold(0, |all, class| all | queues[class as usize].tracks);
        for Step { effect, clashes, .. } in steps.iter_mut() {
            let heeded = every & !tracks_of(effect.ignores);
            let in_order = |order| select(&tracks, |track| track.guard == Guard::OrderedResult(order));
            clashes[Access::Read as usize] = heeded & !sources;
            clashes[Access::Write as usize] = heeded & !effect.write_order.map_or(0, in_order);
        }
        let implications = rules.implications().copied().collect();
        Ok(Self { rules, tracks, implications, steps, queues, opcodes })
    }

    #[inline]
    pub fn step(&self, operation: Operation) -> &Step {
        &self.steps[operation as usize]
    }

    /// The instruction that waits for `count` on `counter`, which must be one of the target's.
    #[inline]
    pub fn wait_on(&self, counter: Counter, count: u8) -> WaitInst {
        let opcode = self.opcodes[counter as usize].expect("only the target's counters are waited on");
        let wait = Wait::on(counter, count);
        WaitInst { opcode, immediate: opcode.immediate(wait), wait }
    }

    pub fn select(&self, wanted: impl Fn(&Track) -> bool) -> Tracks {
        select(&self.tracks, wanted)
    }

    /// `step` while expert scheduling mode is off: it neither joins, ages nor minds that mode's classes.
    #[cold]
    pub fn interlocked(&self, step: &Step) -> Step {
        let is_expert =
            |&class: &Class| self.rules.counter(self.queue(class).counter).is_some_and(|info| info.expert_only);
        let classes: ClassSet = self.rules.classes().iter().filter(is_expert).collect();
        let others = |tracks: Tracks| classes.iter().fold(tracks, |rest, class| rest & !self.queue(class).tracks);
        let effect = Effect { raises: step.effect.raises - classes, ..step.effect };
        Step { effect, clashes: step.clashes.map(others), joins: step.joins.map(|each| each.map(others)), ..*step }
    }

    #[inline]
    pub fn queue(&self, class: Class) -> &Queue {
        &self.queues[class as usize]
    }

    /// The classes whose counters tell when `operation` is complete.
    pub fn completion(&self, operation: Operation) -> impl Iterator<Item = Class> {
        let completes = |class: &Class| self.rules.class(*class).is_some_and(|info| info.sources == Guarded::Nothing);
        self.step(operation).effect.raises.iter().filter(completes)
    }
}

fn role(operation: Operation, effect: &Effect) -> Role {
    use Operation::*;
    match operation {
        Unknown | Indexed => Role::Refused,
        Meta | Wait | SoftWait | LdsCopyFence => Role::Gap,
        Branch | BranchOnVccz | IndirectJump | TailCall | Return | ReturnToEpilog | End => Role::Terminator,
        Mark | WaitForMarks | Call | Interpolation | BarrierWait => Role::Active,
        _ if (effect.awaits | effect.drains | effect.raises).is_empty() => Role::Plain,
        _ => Role::Active,
    }
}

/// The tracks that an operation's operands join. Those not met before are added to `tracks`.
fn joins(rules: &WaitRules, effect: &Effect, tracks: &mut Vec<Track>) -> Result<[[Tracks; 2]; 2], WaitError> {
    let mut joins = [[0; 2]; 2];
    for info in effect.raises.iter().filter_map(|class| rules.class(class)) {
        let result = effect.write_order.map_or(Guard::Result, Guard::OrderedResult);
        for (access, guard, guarded) in
            [(Access::Write, result, info.results), (Access::Read, Guard::Source, info.sources)]
        {
            if guarded == Guarded::Nothing {
                continue;
            }
            let track = Track { class: info.class, guard };
            let index = tracks.iter().position(|known| *known == track).unwrap_or_else(|| {
                tracks.push(track);
                tracks.len() - 1
            });
            let too_many = WaitError::Model("its classes may guard registers in 32 ways at most");
            let bit = Tracks::checked_shl(1, index as u32).ok_or(too_many)?;
            let [scalar, vector] = &mut joins[access as usize];
            *vector |= bit;
            *scalar |= if guarded == Guarded::All { bit } else { 0 };
        }
    }
    Ok(joins)
}

fn select(tracks: &[Track], wanted: impl Fn(&Track) -> bool) -> Tracks {
    tracks.iter().enumerate().filter(|(_, track)| wanted(track)).fold(0, |set, (index, _)| set | 1 << index)
}

/// The queue of `class`, without its tracks.
fn queue(rules: &WaitRules, class: Class) -> Queue {
    let Some((info, counter)) = rules.class(class).and_then(|info| Some((info, rules.counter(info.counter)?))) else {
        return Queue::UNUSED;
    };
    Queue {
        counter: info.counter,
        ordered: info.ordered,
        disturbed_by: info.disturbed_by,
        weakest: counter.limit - 1,
        forced_out_at: if info.ordered && counter.stalls_when_full { counter.limit.into() } else { u32::MAX },
        tracks: 0,
    }
}
