//! Allocates the register groups in turn, those first that spill into another, and sums up what they take.

use crate::analysis::analysed::Analysed;
use crate::analysis::import::Import;
use crate::analysis::layout::Layout;
use crate::assign::affinities::Request;
use crate::assign::marks::MarkRequest;
use crate::collections::bits::WideBits;
use crate::diagnosis;
use crate::dump::Dump;
use crate::emit::{Emitter, hosts};
use crate::error::Error;
use crate::files::{Files, Reg};
use crate::ir::space::Space;
use crate::rounds::limits::{Hosts, Needs, Waves};
use crate::rounds::task::{Outcome, Task};
use crate::rounds::{self, Buffers};
use gpu_targets::{Lanes, MAX_FILES, SpillHome};

/// One register group of the function.
#[derive(Debug)]
pub struct Group {
    pub space: Space,
    pub input: Analysed,
    pub requests: Vec<Request>,
    pub marks: Option<MarkRequest>,
    /// The registers that whole-wave values have to themselves.
    pub set_aside: WideBits,
    /// For each block, whether the group's edits there run with all lanes on. It is empty if none do.
    pub whole_wave_blocks: Vec<bool>,
}

impl Group {
    pub fn new(space: Space) -> Self {
        Self {
            space,
            input: Analysed::default(),
            requests: Vec::new(),
            marks: None,
            set_aside: WideBits::EMPTY,
            whole_wave_blocks: Vec::new(),
        }
    }

    /// Makes the group ready for another function, keeping its buffers.
    pub fn reset(&mut self, space: Space) {
        (self.space, self.marks, self.set_aside) = (space, None, WideBits::EMPTY);
        self.requests.clear();
        self.whole_wave_blocks.clear();
    }
}

/// What the groups of a function share.
pub struct Groups<'a> {
    pub files: &'a Files<'a>,
    pub layout: &'a Layout,
    pub import: &'a Import,
    pub emitter: &'a mut Emitter,
    pub buffers: &'a mut Buffers,
    pub dump: &'a mut Dump,
    /// The occupancy that the caller asked for.
    pub waves: Option<u32>,
    pub max_iterations: u32,
    pub allows_whole_wave_edits: bool,
    pub reload_distance: u8,
}

impl Groups<'_> {
    /// Emits all `groups`. Returns whether they reached the occupancy that their demand allows.
    pub fn allocate(&mut self, groups: &[Group]) -> Result<bool, Error> {
        let best = self.waves.unwrap_or_else(|| groups.iter().fold(self.files.max_waves, best_waves));
        let mut waves = best;
        // For each file, how many spilled registers of earlier groups it hosts, and how many fit in one host.
        let mut hosted = [(0_u32, 1); MAX_FILES];
        let statistics = &mut self.emitter.result.statistics;
        (statistics.used, statistics.iterations) = (self.import.fixed_counts, 1);
        for group in groups {
            let (slots, positions) = hosted[group.space.group.main.index()];
            let pages = slots.div_ceil(positions);
            if group.input.program.refs.is_empty() && pages == 0 && group.set_aside.is_empty() {
                continue;
            }
            self.emitter.used = group.set_aside;
            self.emitter.first_slot = match group.space.group.spill_home {
                SpillHome::Scratch => self.emitter.result.scratch_slots,
                SpillHome::Hosted { file, .. } => hosted[file.index()].0,
            };
            let first_edit = self.emitter.result.edits.len();
            let (outcome, hosts) = self.run_rounds(group, waves, pages)?;
            if !group.whole_wave_blocks.is_empty() {
                self.emitter.run_with_all_lanes(first_edit, &group.whole_wave_blocks);
            }
            waves = self.waves.unwrap_or(waves.min(outcome.limit.waves));
            let slots = self.emitter.first_slot + outcome.slots;
            match group.space.group.spill_home {
                SpillHome::Scratch => self.emitter.result.scratch_slots = slots,
                SpillHome::Hosted { file, positions } => hosted[file.index()] = (slots, positions.into()),
            }
            if pages > 0 {
                self.place_hosts(group, &outcome, hosts, pages);
            }
            self.record(group, &outcome);
        }
        Ok(waves >= best)
    }

    /// Allocates `group` with a host for each of the `pages`. If that leaves too few registers and the pages can go
    /// through scratch memory, it tries ever fewer hosts, and last a single one that calls may clobber.
    fn run_rounds(&mut self, group: &Group, waves: u32, pages: u32) -> Result<(Outcome, Hosts), Error> {
        let can_page = self.allows_whole_wave_edits && group.space.group.lanes == Lanes::Private;
        let mut hosts = Hosts { count: pages, outlast_calls: pages > 0 };
        loop {
            let task = Task {
                files: self.files,
                input: &group.input,
                space: &group.space,
                layout: self.layout,
                import: self.import,
                requests: &group.requests,
                marks: group.marks.as_ref(),
                reload_distance: self.reload_distance,
                waves: Waves { most: waves, least: self.waves.unwrap_or(0) },
                hosts,
                max_iterations: self.max_iterations,
            };
            match rounds::run(task, self.buffers, self.emitter, self.dump) {
                Err(Error::Pressure { .. } | Error::Incomplete { .. }) if can_page && hosts.outlast_calls => {
                    let half = hosts.count.min(group.space.allocatable.count()) / 2;
                    hosts = Hosts { count: half.max(1), outlast_calls: half > 0 };
                }
                result => return result.map(|outcome| (outcome, hosts)),
            }
        }
    }

    /// Gives the hosts the lowest registers that the finished group leaves alone.
    fn place_hosts(&mut self, group: &Group, outcome: &Outcome, wanted: Hosts, pages: u32) {
        let (space, emitter) = (&group.space, &mut *self.emitter);
        let unused = (outcome.limit.usable | outcome.limit.hosts) - emitter.used;
        let eligible = Needs::of(&group.input, space, wanted).for_hosts(space, unused);
        let chosen = || eligible.iter().take(wanted.count as usize);
        chosen().for_each(|host| emitter.used.insert(host));
        let (registers, result): (Vec<Reg>, _) = (chosen().map(|host| space.reg(host)).collect(), &mut emitter.result);
        match registers.split_last() {
            Some((&reg, resident)) if wanted != (Hosts { count: pages, outlast_calls: true }) => {
                let window =
                    hosts::Window { reg, outlasts_calls: wanted.outlast_calls, first_slot: result.scratch_slots };
                hosts::page(result, resident, &window);
                result.scratch_slots += pages - resident.len() as u32;
            }
            _ => hosts::assign(&mut result.edits, space.group.main, &registers),
        }
        result.hosts.extend(registers);
    }

    fn record(&mut self, group: &Group, outcome: &Outcome) {
        let (space, statistics) = (&group.space, &mut self.emitter.result.statistics);
        for file in space.group.files() {
            let area = space.file_area(file);
            let highest = (self.emitter.used & area.registers()).last().map_or(0, |last| last + 1 - area.start);
            statistics.used[file.index()] = highest.max(self.import.fixed_counts[file.index()]);
        }
        let demand = group.input.ranges.demand.units + group.input.program.units_in_memory;
        statistics.demand[space.group.main.index()] = demand.try_into().unwrap_or(u16::MAX);
        statistics.iterations = statistics.iterations.max(outcome.iterations);
        statistics.budget_ran_out |= outcome.iterations == self.max_iterations;
    }
}

/// The most waves, up to `most`, that the demand of `group` allows.
fn best_waves(most: u32, Group { space, input, .. }: &Group) -> u32 {
    if space.group.steps.len() == 1 {
        return most;
    }
    let best = Needs::of(input, space, Hosts::default()).roomy_limits(input, space, Waves { most, least: 0 }).next();
    most.min(best.map_or(rounds::limits::last_step(space, 0), |limit| limit.waves))
}

/// Refuses a spill area of `slots` registers if it is larger than the function's scratch memory.
pub fn check_scratch(groups: &[Group], files: &Files, slots: u32) -> Result<(), Error> {
    let in_scratch = groups.iter().filter(|group| group.space.group.spill_home == SpillHome::Scratch);
    let Some(Group { space, input, .. }) = in_scratch.max_by_key(|group| group.input.ranges.demand.units) else {
        return Ok(());
    };
    let demand = u64::from(slots) * u64::from(space.group.register_bytes);
    if demand <= files.scratch_bytes.into() {
        return Ok(());
    }
    Err(Error::Scratch {
        inst: diagnosis::inst_at(input, input.ranges.demand.position),
        demand,
        budget: files.scratch_bytes,
    })
}
