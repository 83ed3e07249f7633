//! The entry point: the phases in order.

use crate::analysis::analysed::Analysed;
use crate::analysis::import::{Groups, Import};
use crate::analysis::layout::Layout;
use crate::assign::affinities::Request;
use crate::collections::bits::{Bits, WideBits};
use crate::diagnosis;
use crate::emit::Emitter;
use crate::error::Error;
use crate::files::{Files, Reg, RegSet};
use crate::function::{Function, Preference, Unit};
use crate::ir::program::Program;
use crate::ir::space::Space;
use crate::output::{Allocation, Edit};
use crate::prepare::inactive_lanes;
use crate::prepare::pieces;
use crate::prepare::strictness;
use crate::prepare::strictness::LaneFlow;
use crate::prepare::whole_wave;
use crate::rounds::ladder::{Outcome, Rounds, Task};
use crate::rounds::limits::Needs;
use gpu_flow::{Block, EntityRef};
use gpu_targets::{Lanes, MAX_FILES, Registers, SpillHome};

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
    spaces: Vec<Space>,
    imported: Vec<Program>,
    groups: Vec<Analysed>,
    spare: Program,
    preferences: Vec<Preference>,
    requests: [Vec<Request>; MAX_FILES],
    rounds: Rounds,
    emitter: Emitter,
}

impl Allocator {
    /// An allocator with empty buffers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives every operand of `function` a register among `files`. The same input gives the same result.
    pub fn run(&mut self, function: &impl Function, files: &Files, options: &Options) -> Result<Allocation, Error> {
        let _span = tracing::debug_span!("regalloc", insts = function.num_insts()).entered();
        check_settings(&files.target.registers, options)?;
        self.layout.compute(function)?;
        self.read(function, files, options)?;
        let is_packed = |space: &Space| space.group.lanes == Lanes::Packed;
        let lanes = self.spaces.iter().any(is_packed).then(|| LaneFlow::of(function, &self.layout)).transpose()?;
        self.allocate(files, options, lanes.as_ref())
    }

    /// For [`demand`](crate::demand): each group with its live ranges, before pieces are packed.
    pub(crate) fn analyse(
        &mut self,
        function: &impl Function,
        files: &Files,
    ) -> Result<impl Iterator<Item = (&Space, &Analysed)>, Error> {
        check_settings(&files.target.registers, &Options::default())?;
        self.layout.compute(function)?;
        self.read(function, files, &Options::default())?;
        let lanes = LaneFlow::of(function, &self.layout)?;
        for (space, group) in self.spaces.iter().zip(&mut self.groups) {
            strictness::enforce(group, &mut self.spare, &self.layout, space.group.lanes, Some(&lanes));
            group.ranges.compute(&mut group.program, &self.layout, &group.liveness);
        }
        Ok(self.spaces.iter().zip(&self.groups))
    }

    fn read(&mut self, function: &impl Function, files: &Files, options: &Options) -> Result<(), Error> {
        let groups = files.target.registers.groups;
        self.spaces.clear();
        self.spaces.extend(groups.iter().map(|group| Space::new(files, group)));
        self.groups.resize_with(groups.len(), Analysed::default);
        self.imported.clear();
        self.imported.extend(self.groups.iter_mut().map(|group| std::mem::take(&mut group.program)));
        self.import.run(
            function,
            files,
            &self.layout,
            Groups { spaces: &self.spaces, programs: &mut self.imported },
        )?;
        self.groups.iter_mut().zip(self.imported.drain(..)).for_each(|(group, program)| group.program = program);
        self.emitter.reset(self.import.places.len(), options.track_values);

        self.preferences.clear();
        function.preferences(&mut self.preferences);
        self.requests.iter_mut().for_each(Vec::clear);
        let mut block = Block::ENTRY;
        for &Preference { inst, units, apart } in
            self.preferences.iter().filter(|preference| preference.inst.index() < function.num_insts())
        {
            if !function.block_insts(block).contains(inst) {
                block = block_of(function, inst);
            }
            let find = |unit: Unit| self.import.var_of(unit.value).map(|(group, var)| (group, (var, unit.offset)));
            if let [Some((group, a)), Some((other_group, b))] = units.map(find)
                && group == other_group
            {
                self.requests[group].push(Request {
                    inst,
                    units: [a, b],
                    apart,
                    weight: self.layout.loops.frequency(block),
                });
            }
        }
        Ok(())
    }

    fn allocate(&mut self, files: &Files, options: &Options, lanes: Option<&LaneFlow>) -> Result<Allocation, Error> {
        let groups = 0..self.spaces.len();
        let set_aside = groups.clone().map(|group| self.prepare(group, lanes)).collect::<Result<Vec<_>, _>>()?;
        let mut waves = options
            .waves
            .unwrap_or_else(|| groups.clone().fold(files.max_waves, |waves, group| self.best_waves(group, waves)));
        let mut hosts = [0; MAX_FILES];
        let statistics = &mut self.emitter.result.statistics;
        (statistics.used, statistics.iterations) = (self.import.fixed_counts, 1);
        for group in groups {
            let (space, input) = (&self.spaces[group], &self.groups[group]);
            self.emitter.used = set_aside[group];
            self.emitter.first_slot = match space.group.spill_home {
                SpillHome::Scratch => self.emitter.result.scratch_slots,
                SpillHome::Hosted { file, .. } => hosts[file.index()],
            };
            let hosted = files.target.registers.groups.iter().find_map(|earlier| match earlier.spill_home {
                SpillHome::Hosted { file, positions } if file == space.group.main => {
                    Some(hosts[file.index()].div_ceil(positions.into()))
                }
                _ => None,
            });
            if input.program.refs.is_empty() && hosted.unwrap_or(0) == 0 && set_aside[group].is_empty() {
                continue;
            }
            let task = Task {
                input,
                space,
                layout: &self.layout,
                import: &self.import,
                requests: &self.requests[group],
                waves: (waves, options.waves.unwrap_or(0)),
                hosts: hosted.unwrap_or(0),
                callable: files.callable,
                max_iterations: options.max_iterations,
            };
            let outcome = self.rounds.run(&task, &mut self.emitter)?;
            waves = options.waves.unwrap_or(waves.min(outcome.limit.waves));
            let slots = self.emitter.first_slot + outcome.slots;
            match space.group.spill_home {
                SpillHome::Scratch => self.emitter.result.scratch_slots = slots,
                SpillHome::Hosted { file, .. } => hosts[file.index()] = slots,
            }
            self.conclude(group, &outcome, files, options)?;
        }
        let mut allocation = self.emitter.finish(&self.import);
        count_edits(&mut allocation, files);
        Ok(allocation)
    }

    /// Brings a group into the form that the rounds need. Returns its whole-wave registers.
    fn prepare(&mut self, group: usize, lanes: Option<&LaneFlow>) -> Result<WideBits, Error> {
        let (layout, space, input) = (&self.layout, &mut self.spaces[group], &mut self.groups[group]);
        strictness::enforce(input, &mut self.spare, layout, space.group.lanes, lanes);
        if space.group.lanes == Lanes::Private && self.import.reads_other_lanes {
            inactive_lanes::hold_exposed_values(&mut input.program, layout);
        }
        if input.program.vars.values().any(|data| data.piece.is_some()) {
            input.ranges.outline(&mut input.program, layout, &input.liveness);
            pieces::pack(input, layout, space, &mut self.emitter);
            input.liveness.compute(&mut input.program, layout);
        }
        input.ranges.compute(&mut input.program, layout, &input.liveness);
        diagnosis::check_pins(input, space)?;
        let allocatable = space.allocatable;
        if input.program.vars.values().any(|data| data.whole_wave) {
            if let Err(var) = whole_wave::set_aside(input, layout, space, &mut self.emitter) {
                let pinned = diagnosis::pin_conflict(input, space, var);
                return Err(pinned.unwrap_or_else(|| diagnosis::incomplete(input, &self.import, &[var], None, 1)));
            }
            input.refresh(layout);
        }
        Ok(allocatable - space.allocatable)
    }

    /// The most waves, up to `most`, that a group's demand allows.
    fn best_waves(&self, group: usize, most: u32) -> u32 {
        let (space, input) = (&self.spaces[group], &self.groups[group]);
        if space.group.steps.len() == 1 {
            return most;
        }
        Needs::of(input, space, 0).limits(input, space, (most, 0)).next().map_or(most, |limit| most.min(limit.waves))
    }

    /// Gives a finished group's hosts their registers, and records what it took.
    fn conclude(&mut self, group: usize, outcome: &Outcome, files: &Files, options: &Options) -> Result<(), Error> {
        let (space, input, emitter) = (&self.spaces[group], &self.groups[group], &mut self.emitter);
        if !outcome.limit.hosts.is_empty() {
            let unused = (outcome.limit.usable | outcome.limit.hosts)
                - emitter.used
                - whole_wave::untouchable(&input.program, |_| true);
            let hosts: Vec<u16> = unused.iter().take(outcome.limit.hosts.count() as usize).collect();
            hosts.iter().for_each(|&host| emitter.used.insert(host));
            emitter.name_hosts(&hosts.into_iter().map(|host| space.reg(host)).collect::<Vec<Reg>>());
        }
        let statistics = &mut emitter.result.statistics;
        for file in space.group.files() {
            let area = space.file_area(file);
            let highest =
                (emitter.used & Bits::range(area.start, area.end)).last().map_or(0, |last| last + 1 - area.start);
            statistics.used[file.index()] = highest.max(self.import.fixed_counts[file.index()]);
        }
        statistics.demand[space.group.main.index()] = input.ranges.demand.units.try_into().unwrap_or(u16::MAX);
        statistics.iterations = statistics.iterations.max(outcome.iterations);
        statistics.budget_ran_out |= outcome.iterations == options.max_iterations;
        let demand = u64::from(emitter.result.scratch_slots) * u64::from(space.group.register_bytes);
        if space.group.spill_home == SpillHome::Scratch && demand > files.scratch_bytes.into() {
            let inst = diagnosis::inst_at(input, input.ranges.demand.position);
            return Err(Error::Scratch { inst, demand, budget: files.scratch_bytes });
        }
        Ok(())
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
