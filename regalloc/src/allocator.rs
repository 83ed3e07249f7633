//! The entry point: the phases in order.

use crate::analysis::import::{Import, Sink};
use crate::analysis::layout::Layout;
use crate::assign::affinities::Request;
use crate::assign::marks::MarkRequest;
use crate::dump::{Dump, Phase};
use crate::emit::cost::Cost;
use crate::emit::{Emitter, whole_wave_edits};
use crate::error::Error;
use crate::files::{Files, Reg, RegSet};
use crate::function::{Function, Preference, Unit};
use crate::groups::{self, Group, Groups};
use crate::ir::program::{Mobility, OpKind, Program};
use crate::ir::space::Space;
use crate::output::{Allocation, Edit};
use crate::prepare::coalescing::{self, Scope};
use crate::prepare::inactive_lanes::{LanePolicy, Protection};
use crate::prepare::lane_flow::{self, LaneFlow};
use crate::prepare::{block_params, kept_apart, long_lived, pieces, strictness, whole_wave};
use crate::rounds::Buffers;
use crate::{diagnosis, verify};
use gpu_flow::{Block, EntityRef};
use gpu_targets::{Lanes, MAX_FILES, Registers, SpillHome};
use smallvec::SmallVec;

/// What the caller asks of an allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// Keep to the registers that allow this many waves, spilling if need be, and do not aim higher.
    /// Without it the allocator aims at the best step that needs no spill.
    pub waves: Option<u32>,
    /// The most rounds for each register group, at least 1. The last one is fail-safe, also when it is
    /// the first: it gives up occupancy and speed to get a complete result.
    pub max_iterations: u32,
    /// Fill in [`Allocation::whereabouts`].
    pub track_values: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { waves: None, max_iterations: 10, track_values: false }
    }
}

/// The register allocator. It keeps its buffers, so use one for many functions.
#[derive(Debug, Default)]
pub struct Allocator {
    layout: Layout,
    import: Import,
    /// How the lanes of packed registers move, once a group has needed that.
    packed_flow: Option<LaneFlow>,
    groups: Vec<Group>,
    /// Room in which a phase can build a changed program.
    spare: Program,
    preferences: Vec<Preference>,
    buffers: Buffers,
    emitter: Emitter,
    dump: Dump,
    reload_distance: u8,
}

/// What came of running the phases under one [`LanePolicy`].
struct Attempt {
    result: Result<Allocation, Error>,
    /// Whether values were held in place, and the function failed, spilled to memory or lost occupancy.
    may_suffer_from_holding: bool,
}

impl Allocator {
    /// An allocator with empty buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes each later run print its program after these `phases`. [`dump`](Self::dump) has the text.
    pub fn dump_after(&mut self, phases: &[Phase]) {
        self.dump.phases = phases.to_vec();
    }

    /// Makes each later run reload from scratch memory up to `distance` instructions ahead of the use, where that evicts
    /// nothing which is needed sooner. Successive reloads then have registers of their own and can overlap, for a little
    /// more traffic. The default is 0.
    pub fn reload_ahead(&mut self, distance: u8) {
        self.reload_distance = distance;
    }

    /// What the latest run printed, whether or not it succeeded.
    pub fn dump(&self) -> &str {
        &self.dump.text
    }

    /// Gives every operand of `function` a register among `files`. The same input gives the same result.
    pub fn run(&mut self, function: &impl Function, files: &Files, options: &Options) -> Result<Allocation, Error> {
        let _span = tracing::debug_span!("regalloc", insts = function.num_insts()).entered();
        self.dump.text.clear();
        check_settings(&files.target.registers, options)?;
        self.layout.compute(function)?;
        let scope = if function.coalesces_copies() { Scope::ParamsAndCopies } else { Scope::Params };
        match self.keep_lanes(function, files, options, scope) {
            // In a full file, operands that coalescing has made parts of one tuple may not fit where two values would.
            Err(Error::Pressure { .. } | Error::Incomplete { .. })
                if scope == Scope::ParamsAndCopies || self.import.has_params() =>
            {
                self.keep_lanes(function, files, options, Scope::Nothing)
            }
            result => result,
        }
    }

    /// Holding a value in place keeps its inactive lanes for free. Only where that hurts are the other policies tried.
    fn keep_lanes(
        &mut self,
        function: &impl Function,
        files: &Files,
        options: &Options,
        scope: Scope,
    ) -> Result<Allocation, Error> {
        let held = self.attempt(function, files, options, (LanePolicy::HoldInPlace, scope))?;
        if !held.may_suffer_from_holding {
            return held.result;
        }
        let can_keep_apart = |group: &Group| kept_apart::candidates(&group.input.program, &self.layout).is_some();
        let others = [
            self.groups.iter().any(can_keep_apart).then_some(LanePolicy::KeepApart),
            function.allows_whole_wave_edits().then_some(LanePolicy::WholeWaveEdits),
        ];
        others.into_iter().flatten().fold(held.result, |best, policy| {
            match (best, self.attempt(function, files, options, (policy, scope)).and_then(|other| other.result)) {
                (Ok(best), Ok(other)) => Ok(std::cmp::min_by_key(best, other, |allocation| self.cost(allocation))),
                // Of several errors, that with whole-wave edits says best what does not fit.
                (best, Err(_)) if policy == LanePolicy::KeepApart => best,
                (best, other) => best.or(other),
            }
        })
    }

    /// Runs the phases. An error in the input is returned at once, since no other policy would cure it.
    fn attempt(
        &mut self,
        function: &impl Function,
        files: &Files,
        options: &Options,
        (policy, scope): (LanePolicy, Scope),
    ) -> Result<Attempt, Error> {
        self.import(function, files, options)?;
        self.coalesce(function, policy, scope)?;
        self.spill_long_lived();
        let holds_values = self.make_strict(function, policy)?;
        let allocated = self.prepare().and_then(|()| self.allocate(files, options, function.allows_whole_wave_edits()));
        let is_ideal = allocated == Ok(true) && self.emitter.result.scratch_slots == 0;
        let result = allocated.and_then(|_| self.finish(function, files));
        Ok(Attempt { result, may_suffer_from_holding: holds_values && !is_ideal })
    }

    /// For [`demand`](crate::demand): each group with its live ranges, before pieces are packed.
    pub(crate) fn analyse(&mut self, function: &impl Function, files: &Files) -> Result<&[Group], Error> {
        check_settings(&files.target.registers, &Options::default())?;
        self.layout.compute(function)?;
        self.import(function, files, &Options::default())?;
        self.coalesce(function, LanePolicy::HoldInPlace, Scope::Params)?;
        self.make_strict(function, LanePolicy::HoldInPlace)?;
        for Group { input, .. } in &mut self.groups {
            input.ranges.compute(&mut input.program, &self.layout, &input.liveness);
        }
        Ok(&self.groups)
    }

    /// Reads `function` into one program for each group.
    fn import(&mut self, function: &impl Function, files: &Files, options: &Options) -> Result<(), Error> {
        let described = files.target.registers.groups;
        self.groups.truncate(described.len());
        self.packed_flow = None;
        for (index, group) in described.iter().enumerate() {
            match self.groups.get_mut(index) {
                Some(old) => old.reset(Space::new(files, group)),
                None => self.groups.push(Group::new(Space::new(files, group))),
            }
        }
        let sinks = self.groups.iter_mut().map(|group| Sink::new(files.target, &group.space, &mut group.input.program));
        self.import.run(function, files, &self.layout, &mut sinks.collect::<SmallVec<[_; MAX_FILES]>>())?;
        self.emitter.reset(self.import.num_operands as usize, options.track_values);
        self.import_preferences(function);
        self.import_marking(function, files);
        for Group { space, input, .. } in &self.groups {
            debug_assert_eq!(verify::well_formed(&input.program, &self.layout), Ok(()));
            self.dump.after(Phase::Import, space, &self.layout, &input.program, &[]);
        }
        Ok(())
    }

    fn import_preferences(&mut self, function: &impl Function) {
        self.preferences.clear();
        function.preferences(&mut self.preferences);
        let mut block = Block::ENTRY;
        for &Preference { inst, units, apart } in
            self.preferences.iter().filter(|it| it.inst.index() < function.num_insts())
        {
            if !function.block_insts(block).contains(inst) {
                block = block_of(function, inst);
            }
            let find = |unit: Unit| self.import.var_of(unit.value).map(|(group, var)| (group, (var, unit.offset)));
            if let [Some((group, a)), Some((other_group, b))] = units.map(find)
                && group == other_group
            {
                let weight = self.layout.loops.frequency(block);
                self.groups[group].requests.push(Request { inst, units: [a, b], apart, weight });
            }
        }
    }

    /// A function that others call starts with every register marked, so that it has nothing to gain.
    fn import_marking(&mut self, function: &impl Function, files: &Files) {
        let Some(marking) = function.marking().filter(|_| !files.callable) else { return };
        if let Some(group) = files.target.registers.group_index(marking.file) {
            let roles = (0..function.num_insts()).map(|index| function.mark_role(gpu_flow::Inst::new(index))).collect();
            self.groups[group].marks = Some(MarkRequest { marks_pairs: marking.marks_pairs, roles });
        }
    }

    /// Leaves SSA form, and merges the variables that moves and copies join.
    fn coalesce(&mut self, function: &impl Function, policy: LanePolicy, scope: Scope) -> Result<(), Error> {
        for index in 0..self.groups.len() {
            let (program, edges) = (&mut self.groups[index].input.program, &self.import.edges[index]);
            let mut partial = Vec::new();
            if !edges.params.is_empty() {
                partial = block_params::lower(program, &self.layout, edges, &mut self.spare)?;
                std::mem::swap(program, &mut self.spare);
            } else if scope != Scope::ParamsAndCopies || !program.ops.iter().any(|op| op.kind == OpKind::Copy) {
                continue;
            }
            // What waiting lanes need must be live here too, or a write in all lanes could be merged with it.
            self.follow_lanes(function, index, policy)?;
            let (layout, Group { space, input, requests, .. }) = (&self.layout, &mut self.groups[index]);
            input.ranges.compute(&mut input.program, layout, &input.liveness);
            let free_registers = u32::from(space.group.limit(u32::MAX)).min(space.allocatable.count());
            let merged = coalescing::run(input, layout, &partial, scope, free_registers)?;
            self.import.rebase(&merged.shifts, &merged.ties);
            merged.removed.into_iter().for_each(|inst| self.emitter.remove(inst));
            for (var, unit) in requests.iter_mut().flat_map(|request| &mut request.units) {
                let (whole, first) = merged.vars[var.index()];
                (*var, *unit) = (whole, unit.saturating_add(first));
            }
            debug_assert_eq!(verify::well_formed(&input.program, layout), Ok(()));
            self.dump.after(Phase::Coalesce, space, layout, &input.program, &[]);
        }
        Ok(())
    }

    /// In a huge function, puts values in memory that could not stay in registers. The spill code is masked, so this
    /// leaves out vector registers if any instruction reaches inactive lanes.
    fn spill_long_lived(&mut self) {
        let reaches_inactive_lanes = self.import.reads_inactive_lanes || !self.import.inactive_lane_writers.is_empty();
        for Group { space, input, .. } in &mut self.groups {
            if !(reaches_inactive_lanes && space.group.lanes == Lanes::Private) {
                long_lived::spill(input, &mut self.spare, &self.layout, space);
            }
        }
    }

    /// Makes each group's program strict, and protects its inactive lanes. Returns whether that holds a value in place.
    fn make_strict(&mut self, function: &impl Function, policy: LanePolicy) -> Result<bool, Error> {
        let mut holds_values = false;
        for index in 0..self.groups.len() {
            let protection = self.follow_lanes(function, index, policy)?;
            let Group { input, whole_wave_blocks, .. } = &mut self.groups[index];
            for var in protection.held {
                let mobility = std::mem::replace(&mut input.program.vars[var].mobility, Mobility::Stationary);
                holds_values |= mobility != Mobility::Stationary;
            }
            *whole_wave_blocks = protection.whole_wave_blocks;
        }
        Ok(holds_values)
    }

    /// Finds a group's liveness, with all that waiting lanes need, and declares what it reads unwritten.
    fn follow_lanes(
        &mut self,
        function: &impl Function,
        group: usize,
        policy: LanePolicy,
    ) -> Result<Protection, Error> {
        let (layout, import, Group { space, input, .. }) = (&self.layout, &self.import, &mut self.groups[group]);
        let policy = (import.reads_inactive_lanes || !import.inactive_lane_writers.is_empty()).then_some(policy);
        let (waiting, protection) = match space.group.lanes {
            Lanes::Uniform => (lane_flow::follow_uniform(input, layout), Protection::default()),
            Lanes::Private => lane_flow::follow_private(input, &mut self.spare, layout, policy),
            Lanes::Packed => {
                let flow = self.packed_flow.take().map_or_else(|| LaneFlow::of(function, layout), Ok)?;
                (self.packed_flow.insert(flow).follow_packed(input, layout), Protection::default())
            }
        };
        strictness::enforce(input, &mut self.spare, layout, &waiting);
        Ok(protection)
    }

    /// Packs pieces, computes live ranges, and gives whole-wave values their registers.
    fn prepare(&mut self) -> Result<(), Error> {
        let layout = &self.layout;
        for Group { space, input, set_aside, .. } in &mut self.groups {
            if input.program.vars.values().any(|data| data.piece.is_some()) {
                input.ranges.outline(&mut input.program, layout, &input.liveness);
                pieces::pack(input, layout, space, &mut self.emitter);
                input.liveness.compute(&mut input.program, layout);
            }
            input.ranges.compute(&mut input.program, layout, &input.liveness);
            diagnosis::check_pins(input, space)?;
            if input.program.vars.values().any(|data| data.whole_wave) {
                *set_aside = whole_wave::set_aside(input, layout, space, &mut self.emitter).map_err(|var| {
                    let pinned = diagnosis::pin_conflict(input, space, var);
                    pinned.unwrap_or_else(|| diagnosis::incomplete(input, &self.import, &[var], None, 1))
                })?;
                input.refresh(layout);
            }
            debug_assert_eq!(verify::prepared(input, layout), Ok(()));
            self.dump.after(Phase::Prepare, space, layout, &input.program, &[]);
        }
        Ok(())
    }

    /// Spills, assigns and splits each group. Returns whether that reached the occupancy which the demand allows.
    fn allocate(&mut self, files: &Files, options: &Options, allows_whole_wave_edits: bool) -> Result<bool, Error> {
        let Self { layout, import, groups, buffers, emitter, dump, .. } = self;
        let Options { waves, max_iterations, .. } = *options;
        Groups {
            files,
            layout,
            import,
            emitter,
            buffers,
            dump,
            waves,
            max_iterations,
            allows_whole_wave_edits,
            reload_distance: self.reload_distance,
        }
        .allocate(groups)
    }

    /// Builds the result in the caller's terms.
    fn finish(&mut self, function: &impl Function, files: &Files) -> Result<Allocation, Error> {
        let (mut allocation, registers) = (self.emitter.finish(&self.import), &files.target.registers);
        let writers = &self.import.inactive_lane_writers;
        let writes_inactive_lanes = !(writers.is_empty() && allocation.whole_wave_edits.is_empty());
        if files.callable && writes_inactive_lanes && function.allows_whole_wave_edits() {
            whole_wave_edits::save_callers_lanes(&mut allocation, function, (&self.layout, registers), writers)?;
        }
        groups::check_scratch(&self.groups, files, allocation.scratch_slots)?;
        count_edits(&mut allocation, files);
        debug_assert_eq!(verify::finished(&allocation), Ok(()));
        Ok(allocation)
    }

    /// Orders two allocations of the current function: by occupancy, and then by the code that they insert.
    fn cost(&self, allocation: &Allocation) -> impl Ord + use<> {
        /// What switching all lanes on and back costs, in moves.
        const MASK_SWITCH: u64 = 3;
        let frequency = |&index: &usize| u64::from(self.layout.loops.frequency(allocation.edits[index].0.block));
        let switches = MASK_SWITCH * allocation.whole_wave_edits.iter().map(frequency).sum::<u64>();
        (
            std::cmp::Reverse(allocation.statistics.waves),
            Cost::of(&allocation.edits, &self.layout).in_moves() + switches,
        )
    }
}

fn check_settings(registers: &Registers, options: &Options) -> Result<(), Error> {
    let exists = |file: gpu_targets::FileId| file.index() < registers.files.len();
    let is_sound = |(index, group): (usize, &gpu_targets::RegisterGroup)| {
        let size =
            || group.files().map(|file| usize::from(registers.file(file).count).next_multiple_of(4)).sum::<usize>();
        let spills_onwards = match group.spill_home {
            SpillHome::Scratch => true,
            SpillHome::Hosted { file, positions } => {
                positions > 0 && registers.groups[index + 1..].iter().any(|later| later.main == file)
            }
        };
        let has_sizes = group.piece_bytes > 0
            && group.extra_charged_from != Some(0)
            && group.moves.align > 0
            && group.transfers.align > 0;
        group.files().all(exists)
            && size() <= RegSet::FILE_SIZE
            && !group.steps.is_empty()
            && spills_onwards
            && has_sizes
    };
    if registers.files.len().max(registers.groups.len()) > MAX_FILES
        || !registers.groups.iter().enumerate().all(is_sound)
    {
        Err(Error::Settings("the target's registers break a rule of `gpu_targets::Registers`"))
    } else if options.max_iterations == 0 || options.waves == Some(0) {
        Err(Error::Settings("the numbers of iterations and of waves must be at least 1"))
    } else {
        Ok(())
    }
}

fn block_of(function: &impl Function, inst: gpu_flow::Inst) -> Block {
    let (mut low, mut high) = (0, function.num_blocks() - 1);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) =
            if function.block_insts(Block::new(middle)).end <= inst { (middle + 1, high) } else { (low, middle) };
    }
    Block::new(low)
}

fn count_edits(allocation: &mut Allocation, files: &Files) {
    let (registers, statistics) = (&files.target.registers, &mut allocation.statistics);
    let main = |reg: Reg| registers.group_of(reg.file).map_or(reg.file, |group| group.main).index();
    for (_, edit) in &allocation.edits {
        match *edit {
            Edit::Move { .. } | Edit::Swap(..) => statistics.moves += 1,
            Edit::Store { from, .. } => statistics.spilled[main(from.first)] += u32::from(from.len),
            Edit::Load { to, .. } => statistics.reloaded[main(to.first)] += u32::from(to.len),
            Edit::Recompute { .. } => statistics.recomputed += 1,
            Edit::Undefined(_) => {}
        }
    }
    statistics.waves = registers.waves(statistics.used).min(files.max_waves);
}
