//! The IR itself, and its side of the allocator's traits.

use crate::files::{Files, Reg, RegSet, Run};
use crate::function::{
    Function, InstInfo, MarkRole, Marking, Operand, Preference, Role, Subject, Unit, Value, ValueInfo,
};
use crate::output::{Allocation, Edit, Place, Point, Rewrite};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_targets::{FileId, Launch, Target};

/// A function with the registers that it may use, before or after allocation.
#[derive(Clone, Debug)]
pub struct Program<'t> {
    /// The registers that it may use.
    pub files: Files<'t>,
    /// The values, by number.
    pub values: Vec<ValueInfo>,
    /// The blocks in layout order.
    pub blocks: Vec<BasicBlock>,
    /// The instructions of all blocks.
    pub insts: Vec<Instruction>,
    /// Hints about register numbers.
    pub preferences: Vec<Preference>,
    /// See [`Function::allows_whole_wave_edits`].
    pub allows_whole_wave_edits: bool,
    /// See [`Function::coalesces_copies`].
    pub coalesces_copies: bool,
    /// See [`Function::marking`].
    pub marking: Option<Marking>,
    /// After allocation: [`Allocation::edits`].
    pub edits: Vec<(Point, Edit)>,
    /// After allocation: [`Allocation::whole_wave_edits`].
    pub whole_wave_edits: Vec<usize>,
    /// After allocation: [`Allocation::hosts`].
    pub hosts: Vec<Reg>,
    /// After allocation: [`Allocation::whole_wave`].
    pub whole_wave: Vec<Run>,
    /// After allocation: [`Allocation::scratch_slots`].
    pub scratch_slots: u32,
}

/// A block of a [`Program`].
#[derive(Clone, Debug, Default)]
pub struct BasicBlock {
    /// The number of its first instruction. It ends where the next block starts.
    pub start: usize,
    /// Where the wavefront may go.
    pub successors: Vec<Block>,
    /// See [`Function::block_params`].
    pub params: Vec<Value>,
    /// The [arguments](Function::branch_args) for each successor in turn. Those that are missing at the end are empty.
    pub args: Vec<Vec<Option<Unit>>>,
    /// See [`Function::parks_at`].
    pub parks_at: Option<Block>,
    /// Where a lane may go, if that differs.
    pub lane_successors: Option<Vec<Block>>,
    /// After allocation: the registers that hold something at its start.
    pub live_in: Vec<Run>,
}

/// An instruction of a [`Program`]. It has no opcode, only what allocation cares about.
#[derive(Clone, Debug, Default)]
pub struct Instruction {
    /// Its role and flags.
    pub info: InstInfo,
    /// Its operands.
    pub operands: Vec<Operand>,
    /// See [`Function::clobbers`].
    pub clobbers: Option<Box<RegSet>>,
    /// See [`Function::writes_inactive_lanes`].
    pub writes_inactive_lanes: bool,
    /// See [`Function::mark_role`].
    pub mark_role: MarkRole,
    /// An earlier constant that writes the same.
    pub equals: Option<Inst>,
    /// After allocation: the place of each operand.
    pub places: Vec<Place>,
    /// After allocation: the file of its form operands.
    pub form: Option<FileId>,
    /// After allocation: whether it is deleted.
    pub removed: bool,
}

impl<'t> Program<'t> {
    /// A program without blocks that may use all registers of `target`.
    pub fn new(target: &'t Target) -> Self {
        let files = Files::new(target, &Launch::default());
        Self {
            files: Files { budget: target.registers.counts(), max_waves: target.max_waves(), ..files },
            values: Vec::new(),
            blocks: Vec::new(),
            insts: Vec::new(),
            preferences: Vec::new(),
            allows_whole_wave_edits: false,
            coalesces_copies: false,
            marking: None,
            edits: Vec::new(),
            whole_wave_edits: Vec::new(),
            hosts: Vec::new(),
            whole_wave: Vec::new(),
            scratch_slots: 0,
        }
    }

    /// A copy of all that the allocator and the checker can see of `function`.
    pub fn capture(function: &impl Function, files: &Files<'t>) -> Self {
        let mut program = Self { files: files.clone(), ..Self::new(files.target) };
        program.allows_whole_wave_edits = function.allows_whole_wave_edits();
        program.coalesces_copies = function.coalesces_copies();
        program.marking = function.marking();
        for block in function.blocks() {
            let (successors, lanes) = (function.successors(block), function.lane_successors(block));
            program.blocks.push(BasicBlock {
                start: program.insts.len(),
                successors: successors.to_vec(),
                params: function.block_params(block).to_vec(),
                args: (0..successors.len()).map(|successor| function.branch_args(block, successor).to_vec()).collect(),
                parks_at: function.parks_at(block),
                lane_successors: (lanes != successors).then(|| lanes.to_vec()),
                live_in: Vec::new(),
            });
            program.insts.extend(function.block_insts(block).iter().map(|inst| Instruction::capture(function, inst)));
        }
        program.values = vec![Self::unnamed_value(files.target); function.num_values()];
        for value in program.named_values() {
            if let Some(info) = program.values.get_mut(value.index()) {
                *info = function.value(value);
            }
        }
        function.preferences(&mut program.preferences);
        program
    }

    /// This program with `allocation` applied.
    pub fn allocated(&self, allocation: &Allocation) -> Self {
        let mut program = Self::capture(self, &self.files);
        allocation.apply(&mut program);
        program
    }

    /// The allocation that was applied to this program or written in its text, without statistics.
    pub fn allocation(&self) -> Allocation {
        let mut allocation = Allocation {
            edits: self.edits.clone(),
            whole_wave_edits: self.whole_wave_edits.clone(),
            hosts: self.hosts.clone(),
            whole_wave: self.whole_wave.clone(),
            scratch_slots: self.scratch_slots,
            place_starts: vec![0],
            ..Allocation::default()
        };
        for (index, instruction) in self.insts.iter().enumerate() {
            allocation.places.extend(&instruction.places);
            allocation.place_starts.push(allocation.places.len() as u32);
            allocation.forms.extend(instruction.form.map(|file| (Inst::new(index), file)));
            allocation.removed.extend(instruction.removed.then_some(Inst::new(index)));
        }
        for (block, data) in self.blocks().zip(&self.blocks) {
            allocation.live_in.extend(data.live_in.iter().map(|&run| (block, run)));
        }
        allocation
    }

    /// The values that an operand, a parameter or an argument names, each as often as it is named.
    pub(super) fn named_values(&self) -> Vec<Value> {
        let params = self.blocks.iter().flat_map(|block| block.params.iter().copied());
        let args = self.blocks.iter().flat_map(|block| block.args.iter().flatten().flatten().map(|unit| unit.value));
        self.insts.iter().flat_map(Instruction::values).chain(params).chain(args).collect()
    }

    /// What stands in for a value that no operand names.
    pub(super) fn unnamed_value(target: &Target) -> ValueInfo {
        ValueInfo::new(target.registers.groups.first().map_or(FileId(0), |group| group.main), 1, 1)
    }
}

impl Instruction {
    fn capture(function: &impl Function, inst: Inst) -> Self {
        let info = function.info(inst);
        Self {
            info,
            operands: function.operands(inst).collect(),
            clobbers: function.clobbers(inst).cloned().map(Box::new),
            writes_inactive_lanes: function.writes_inactive_lanes(inst),
            mark_role: function.marking().map_or(MarkRole::Exempt, |_| function.mark_role(inst)),
            equals: (info.role == Role::Constant).then(|| function.first_equal_constant(inst)).filter(|&to| to != inst),
            ..Self::default()
        }
    }

    /// The values that its operands name.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.operands.iter().filter_map(|operand| match operand.subject {
            Subject::Value { value, .. } => Some(value),
            Subject::Fixed(_) => None,
        })
    }
}

impl ControlFlow for Program<'_> {
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn block_insts(&self, block: Block) -> InstRange {
        let end = self.blocks.get(block.index() + 1).map_or(self.insts.len(), |next| next.start);
        InstRange::new(self.blocks[block.index()].start, end)
    }

    fn successors(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }
}

impl Function for Program<'_> {
    fn num_values(&self) -> usize {
        self.values.len()
    }

    fn value(&self, value: Value) -> ValueInfo {
        self.values[value.index()]
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.insts[inst.index()].operands.iter().copied()
    }

    fn info(&self, inst: Inst) -> InstInfo {
        self.insts[inst.index()].info
    }

    fn clobbers(&self, inst: Inst) -> Option<&RegSet> {
        self.insts[inst.index()].clobbers.as_deref()
    }

    fn writes_inactive_lanes(&self, inst: Inst) -> bool {
        self.insts[inst.index()].writes_inactive_lanes
    }

    fn allows_whole_wave_edits(&self) -> bool {
        self.allows_whole_wave_edits
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        self.blocks[block.index()].parks_at
    }

    fn lane_successors(&self, block: Block) -> &[Block] {
        let data = &self.blocks[block.index()];
        data.lane_successors.as_ref().unwrap_or(&data.successors)
    }

    fn block_params(&self, block: Block) -> &[Value] {
        &self.blocks[block.index()].params
    }

    fn branch_args(&self, block: Block, successor: usize) -> &[Option<Unit>] {
        self.blocks[block.index()].args.get(successor).map_or(&[], Vec::as_slice)
    }

    fn coalesces_copies(&self) -> bool {
        self.coalesces_copies
    }

    fn preferences(&self, preferences: &mut Vec<Preference>) {
        preferences.extend(&self.preferences);
    }

    fn marking(&self) -> Option<Marking> {
        self.marking
    }

    fn mark_role(&self, inst: Inst) -> MarkRole {
        self.insts[inst.index()].mark_role
    }

    fn first_equal_constant(&self, inst: Inst) -> Inst {
        self.insts[inst.index()].equals.unwrap_or(inst)
    }
}

impl Rewrite for Program<'_> {
    fn assign(&mut self, inst: Inst, places: &[Place]) {
        self.insts[inst.index()].places = places.to_vec();
    }

    fn select_form(&mut self, inst: Inst, file: FileId) {
        self.insts[inst.index()].form = Some(file);
    }

    fn insert(&mut self, point: Point, edit: Edit) {
        self.edits.push((point, edit));
    }

    fn insert_whole_wave(&mut self, point: Point, edits: &[Edit]) {
        self.whole_wave_edits.extend(self.edits.len()..self.edits.len() + edits.len());
        self.edits.extend(edits.iter().map(|&edit| (point, edit)));
    }

    fn remove(&mut self, inst: Inst) {
        self.insts[inst.index()].removed = true;
    }

    fn finish(&mut self, allocation: &Allocation) {
        for &(block, run) in &allocation.live_in {
            self.blocks[block.index()].live_in.push(run);
        }
        self.hosts.clone_from(&allocation.hosts);
        self.whole_wave.clone_from(&allocation.whole_wave);
        self.scratch_slots = allocation.scratch_slots;
    }
}
