//! This crate's own container of instructions, for callers that have none and for the back end.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_isa::{Description, Flags, Isa, Opcode, Operand, OperandKind, Span, VirtReg, op};
use gpu_regalloc::function::{Unit, Value, ValueInfo};
use smallvec::SmallVec;

use crate::accesses::{Accesses, AliasScope, Entry, access_to_any_address};
use crate::code::{Code, EditCode, MemoryAccess, ReorderCode, ScopeList, explicit_operands, with_hidden};

/// Where an instruction came from, in terms that the maker of the function chose: a line, or an index into a table of
/// its own. An instruction that a pass inserts has the origin of the one that it stands before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(pub u32);

#[derive(Clone, Copy, Debug)]
struct Instruction {
    description: Description,
    first_operand: u32,
    origin: Origin,
    accesses: Option<Entry>,
    num_operands: u16,
    is_glued: bool,
}

#[derive(Clone, Debug)]
struct BlockData {
    insts: InstRange,
    successors: SmallVec<[Block; 2]>,
    parameters: Vec<Value>,
    /// For the first successors, what their parameters get. The others have none.
    arguments: Vec<Vec<Option<Unit>>>,
}

/// A function of AMD instructions, with virtual or physical registers. It is built in layout order.
///
/// ```
/// use gpu_amdgpu::{Code, Function};
/// use gpu_flow::{ControlFlow, Inst};
/// use gpu_isa::{Bank, Isa, Operand, PhysReg, op};
///
/// let isa = Isa::of(&gpu_targets::GFX942).unwrap();
/// let mut function = Function::default();
/// function.start_block();
/// let v0 = PhysReg::new(Bank::Vgpr, 0, 1);
/// let inst = function.push(isa.describe(op::V_MOV_B32_e32).unwrap(), &[Operand::write(v0), Operand::immediate(7)]);
/// assert_eq!(function.operands(inst)[2].as_physical(), Some(PhysReg::EXEC));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Function {
    blocks: Vec<BlockData>,
    instructions: Vec<Instruction>,
    operands: Vec<Operand>,
    text: String,
    accesses: Accesses,
    virtual_registers: Vec<ValueInfo>,
    /// The origin of the instructions that are pushed next.
    origin: Origin,
    insertions: Vec<(Block, Inst, Instruction)>,
    removals: Vec<Inst>,
}

impl Function {
    /// The same function as `code`, with each instruction's number in `code` as its origin, and without alias
    /// scopes. The error is the first instruction whose opcode `isa` does not have, or that names a virtual register
    /// which is not declared.
    pub fn copy_of<C: Code>(code: &C, isa: Isa) -> Result<Self, Inst> {
        let mut function = Self::default();
        let unknown = ValueInfo::new(gpu_targets::FileId::VGPR, 1, 1);
        let registers = (0..code.num_virtual_registers()).map(|index| code.virtual_register(VirtReg::new(index)));
        // A number that the IR does not use need not be declared there.
        function.virtual_registers.extend(registers.map(|info| info.unwrap_or(unknown)));
        for block in code.blocks() {
            function.start_block();
            let (successors, own) = (code.successors(block), &mut function.blocks[block.index()]);
            (own.successors, own.parameters) = (successors.into(), code.block_params(block).into());
            own.arguments = (0..successors.len()).map(|index| code.branch_args(block, index).into()).collect();
            for inst in code.block_insts(block).iter() {
                let description = code.opcode(inst).and_then(|opcode| isa.describe(opcode)).ok_or(inst)?;
                let mut operands: SmallVec<[Operand; 16]> = code.operands(inst).into();
                for operand in &mut operands {
                    match &mut operand.kind {
                        OperandKind::Text(span) | OperandKind::RegisterMask(span) => {
                            *span = function.add_text(code.text(*span));
                        }
                        OperandKind::Virtual(register, _) if code.virtual_register(*register).is_none() => {
                            return Err(inst);
                        }
                        _ => {}
                    }
                }
                function.set_origin(Origin(inst.as_u32()));
                let hidden = description.hidden_operands().filter(|_| !C::LISTS_HIDDEN_OPERANDS);
                let copy = function.push_listed(description, with_hidden(&operands, hidden));
                function.instructions[copy.index()].is_glued = code.is_glued(inst);
                if code.memory_accesses(inst).next().is_some() {
                    let own = |access: MemoryAccess| {
                        let pointer = access.pointer.map(|name| function.add_text(code.text(name)));
                        MemoryAccess { pointer, scopes: None, noalias: None, ..access }
                    };
                    let accesses: SmallVec<[_; 2]> = code.memory_accesses(inst).map(own).collect();
                    function.set_memory_accesses(copy, accesses, code.is_ordered(inst));
                }
            }
        }
        Ok(function)
    }

    /// An empty function with room for about this many `instructions`, and for what the back end adds to them.
    pub fn with_capacity(instructions: usize) -> Self {
        Self {
            blocks: Vec::with_capacity(instructions / 8),
            instructions: Vec::with_capacity(2 * instructions),
            operands: Vec::with_capacity(12 * instructions),
            virtual_registers: Vec::with_capacity(instructions),
            ..Self::default()
        }
    }

    /// Starts a block after the last one. It has no successor yet.
    pub fn start_block(&mut self) -> Block {
        let end = self.instructions.len();
        let (successors, parameters, arguments) = Default::default();
        self.blocks.push(BlockData { insts: InstRange::new(end, end), successors, parameters, arguments });
        Block::new(self.blocks.len() - 1)
    }

    /// Says where the wavefront may go after `block`, falling through included.
    pub fn set_successors(&mut self, block: Block, successors: impl IntoIterator<Item = Block>) {
        self.blocks[block.index()].successors = successors.into_iter().collect();
    }

    /// The blocks that the instructions of `block` lead to: the targets of its branches, and then the next block if it
    /// falls through.
    pub fn destinations(&self, block: Block) -> SmallVec<[Block; 2]> {
        let insts = self.block_insts(block).iter().rev().filter(|&inst| !self.description(inst).has(Flags::META));
        let branches = insts.clone().filter(|&inst| self.description(inst).has(Flags::BRANCH)).rev();
        let targets = branches.filter_map(|inst| match self.operands(inst).first()?.kind {
            OperandKind::Block(target) => Some(target),
            _ => None,
        });
        let runs_on = insts.clone().next().is_none_or(|last| falls_through(self.description(last)));
        let mut blocks: SmallVec<_> = targets.chain(runs_on.then(|| Block::new(block.index() + 1))).collect();
        blocks.dedup();
        blocks
    }

    /// Keeps only the blocks of `order`, in that order. `numbers` has, for each old block, the new one that a branch to it
    /// is to lead to. The successors become the [destinations](Self::destinations), and no edit may be queued.
    pub(crate) fn rearrange_blocks(&mut self, order: &[Block], numbers: &[Block]) {
        let (blocks, room) = (std::mem::take(&mut self.blocks), Vec::with_capacity(self.instructions.capacity()));
        let instructions = std::mem::replace(&mut self.instructions, room);
        for old in order {
            let block = self.start_block();
            self.instructions.extend_from_slice(&instructions[blocks[old.index()].insts.indices()]);
            self.blocks[block.index()].insts.end = Inst::new(self.instructions.len());
            for inst in self.block_insts(block).iter() {
                if self.description(inst).has(Flags::BRANCH)
                    && let Some(OperandKind::Block(target)) = self.operands_mut(inst).first_mut().map(|it| &mut it.kind)
                {
                    *target = numbers[target.index()];
                }
            }
            self.blocks[block.index()].successors = self.destinations(block);
        }
    }

    /// Gives `block` parameters, which each edge into it writes.
    pub fn set_parameters(&mut self, block: Block, parameters: impl IntoIterator<Item = VirtReg>) {
        self.blocks[block.index()].parameters =
            parameters.into_iter().map(|register| Value::new(register.index())).collect();
    }

    /// Says what `block` passes to the parameters of its `successor`th successor: for each, a virtual register from one
    /// of its registers on, or nothing if the parameter is undefined along this edge.
    pub fn set_arguments(
        &mut self,
        block: Block,
        successor: usize,
        arguments: impl IntoIterator<Item = Option<(VirtReg, u8)>>,
    ) {
        let unit = |(register, offset): (VirtReg, u8)| Unit { value: Value::new(register.index()), offset };
        let lists = &mut self.blocks[block.index()].arguments;
        lists.resize_with(lists.len().max(successor + 1), Vec::new);
        lists[successor] = arguments.into_iter().map(|argument| argument.map(unit)).collect();
    }

    /// Forgets the virtual registers and the blocks' parameters, once an allocation has taken their place.
    pub fn clear_virtual_registers(&mut self) {
        self.virtual_registers.clear();
        for block in &mut self.blocks {
            block.parameters.clear();
            block.arguments.clear();
        }
    }

    /// Appends an instruction to the last block, and adds its hidden operands.
    ///
    /// # Panics
    /// If there is no block.
    #[inline]
    pub fn push(&mut self, description: Description, operands: &[Operand]) -> Inst {
        let instruction = self.create_with_hidden(description, operands, self.origin);
        self.append(instruction)
    }

    /// The same, for `operands` among which the hidden ones are already listed.
    #[inline]
    pub fn push_listed(&mut self, description: Description, operands: impl IntoIterator<Item = Operand>) -> Inst {
        let instruction = self.create(description, operands, self.origin);
        self.append(instruction)
    }

    #[inline]
    fn append(&mut self, instruction: Instruction) -> Inst {
        self.instructions.push(instruction);
        self.blocks.last_mut().expect("a block has been started").insts.end = Inst::new(self.instructions.len());
        Inst::new(self.instructions.len() - 1)
    }

    /// Forbids insertions directly before `inst`.
    pub fn glue(&mut self, inst: Inst) {
        self.instructions[inst.index()].is_glued = true;
    }

    /// Says what memory `inst` touches, and whether it is [volatile or atomic](Code::is_ordered). That lets the scheduler
    /// move it further, and the wait pass wait for less. The instruction keeps it through every edit, and so do its copies.
    ///
    /// A pointer is [text](Self::add_text) of this function, and a list of scopes is one [that it keeps](Self::add_scope_list).
    pub fn set_memory_accesses(
        &mut self,
        inst: Inst,
        accesses: impl IntoIterator<Item = MemoryAccess>,
        is_ordered: bool,
    ) {
        self.instructions[inst.index()].accesses = Some(self.accesses.add(accesses, is_ordered));
    }

    /// Keeps a list of alias scopes, for a [`MemoryAccess`] to refer to.
    pub fn add_scope_list(&mut self, scopes: Vec<AliasScope>) -> ScopeList {
        self.accesses.add_scope_list(scopes)
    }

    /// Sets the origin of the instructions that are pushed from now on.
    pub fn set_origin(&mut self, origin: Origin) {
        self.origin = origin;
    }

    /// Where `inst` came from.
    #[inline]
    pub fn origin(&self, inst: Inst) -> Origin {
        self.instructions[inst.index()].origin
    }

    /// What the table says about `inst`.
    #[inline]
    pub fn description(&self, inst: Inst) -> Description {
        self.instructions[inst.index()].description
    }

    /// Keeps `text`, such as the name of a symbol, for an operand to refer to.
    pub fn add_text(&mut self, text: &str) -> Span {
        self.text.push_str(text);
        Span::new(self.text.len() - text.len(), self.text.len())
    }

    /// Declares a virtual register.
    pub fn add_virtual_register(&mut self, info: ValueInfo) -> VirtReg {
        self.virtual_registers.push(info);
        VirtReg::new(self.virtual_registers.len() - 1)
    }

    /// What is declared of `register`, to change.
    pub fn virtual_register_mut(&mut self, register: VirtReg) -> &mut ValueInfo {
        &mut self.virtual_registers[register.index()]
    }

    #[inline]
    fn create(
        &mut self,
        description: Description,
        operands: impl IntoIterator<Item = Operand>,
        origin: Origin,
    ) -> Instruction {
        let first = self.operands.len();
        self.operands.extend(operands);
        let num_operands = (self.operands.len() - first) as u16;
        Instruction { description, first_operand: first as u32, num_operands, origin, accesses: None, is_glued: false }
    }

    fn create_with_hidden(&mut self, description: Description, operands: &[Operand], origin: Origin) -> Instruction {
        let (first, (explicit, implicit)) = (self.operands.len(), operands.split_at(explicit_operands(operands).len()));
        self.operands.extend_from_slice(explicit);
        description.hidden_operands().for_each(|operand| self.operands.push(operand));
        self.operands.extend_from_slice(implicit);
        let num_operands = (self.operands.len() - first) as u16;
        Instruction { description, first_operand: first as u32, num_operands, origin, accesses: None, is_glued: false }
    }

    #[inline]
    fn operand_range(&self, inst: Inst) -> std::ops::Range<usize> {
        let Instruction { first_operand, num_operands, .. } = self.instructions[inst.index()];
        first_operand as usize..first_operand as usize + usize::from(num_operands)
    }
}

/// Whether the instruction after one of this `description` can run next.
pub fn falls_through(description: Description) -> bool {
    !description.has(Flags::BARRIER | Flags::RETURN) && description.opcode() != op::S_SETPC_B64
}

impl ControlFlow for Function {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.blocks[block.index()].insts
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    #[inline]
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }
}

impl Code for Function {
    const LISTS_HIDDEN_OPERANDS: bool = true;

    #[inline]
    fn opcode(&self, inst: Inst) -> Option<Opcode> {
        Some(self.description(inst).opcode())
    }

    #[inline]
    fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.operand_range(inst)]
    }

    fn text(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    #[inline]
    fn is_glued(&self, inst: Inst) -> bool {
        self.instructions[inst.index()].is_glued
    }

    fn memory_accesses(&self, inst: Inst) -> impl Iterator<Item = MemoryAccess> {
        let (known, assumed) = match self.instructions[inst.index()].accesses {
            Some(entry) => (self.accesses.get(entry).0, None),
            None => (&[][..], access_to_any_address(self.description(inst))),
        };
        known.iter().copied().chain(assumed)
    }

    fn excludes(&self, noalias: ScopeList, scopes: ScopeList) -> bool {
        self.accesses.excludes(noalias, scopes)
    }

    /// Unless [more has been said](Function::set_memory_accesses), an access with a cache policy may be volatile or atomic.
    /// One that needs no policy for that is kept in its place by a `WAVE_BARRIER` on each side.
    fn is_ordered(&self, inst: Inst) -> bool {
        if let Some(entry) = self.instructions[inst.index()].accesses {
            return self.accesses.get(entry).1;
        }
        let policy = self.description(inst).position(gpu_isa::Role::Cpol).and_then(|at| self.operands(inst).get(at));
        policy.is_some_and(|policy| policy.as_constant() != Some(0))
    }

    #[inline]
    fn block_params(&self, block: Block) -> &[Value] {
        &self.blocks[block.index()].parameters
    }

    #[inline]
    fn branch_args(&self, block: Block, successor: usize) -> &[Option<Unit>] {
        self.blocks[block.index()].arguments.get(successor).map_or(&[], Vec::as_slice)
    }

    fn num_virtual_registers(&self) -> usize {
        self.virtual_registers.len()
    }

    #[inline]
    fn virtual_register(&self, register: VirtReg) -> Option<ValueInfo> {
        self.virtual_registers.get(register.index()).copied()
    }
}

impl EditCode for Function {
    #[inline]
    fn operands_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let range = self.operand_range(inst);
        &mut self.operands[range]
    }

    #[inline]
    fn set_opcode(&mut self, inst: Inst, description: Description) {
        self.instructions[inst.index()].description = description;
    }

    fn replace(&mut self, inst: Inst, description: Description, operands: &[Operand]) {
        let Instruction { origin, accesses, is_glued, first_operand, num_operands, .. } =
            self.instructions[inst.index()];
        let mut new = self.create_with_hidden(description, operands, origin);
        // Most replacements are shorter, and can have the old one's room.
        if new.num_operands <= num_operands {
            self.operands.copy_within(new.first_operand as usize.., first_operand as usize);
            self.operands.truncate(std::mem::replace(&mut new.first_operand, first_operand) as usize);
        }
        self.instructions[inst.index()] = Instruction { accesses, is_glued, ..new };
    }

    fn insert(&mut self, block: Block, before: Inst, description: Description, operands: &[Operand]) {
        let insts = self.block_insts(block);
        assert!(insts.start <= before && before <= insts.end, "{before} is not in {block}");
        let neighbour = if before < insts.end { Some(before) } else { insts.iter().next_back() };
        let origin = neighbour.map_or(self.origin, |inst| self.origin(inst));
        let new = self.create_with_hidden(description, operands, origin);
        self.insertions.push((
            block,
            before,
            Instruction { is_glued: before < insts.end && self.is_glued(before), ..new },
        ));
    }

    fn remove(&mut self, inst: Inst) {
        self.removals.push(inst);
    }

    fn commit(&mut self) {
        let ranges = self.blocks.iter_mut().map(|block| &mut block.insts);
        gpu_flow::splice(&mut self.instructions, ranges, &mut self.insertions, &mut self.removals);
    }
}

impl ReorderCode for Function {
    fn add_register_like(&mut self, register: VirtReg) -> VirtReg {
        self.add_virtual_register(self.virtual_registers[register.index()])
    }

    fn insert_again(&mut self, block: Block, before: Inst, inst: Inst) {
        self.insertions.push((block, before, self.instructions[inst.index()]));
    }

    fn insert_copy(&mut self, block: Block, before: Inst, inst: Inst) -> &mut [Operand] {
        let first = self.operands.len();
        self.operands.extend_from_within(self.operand_range(inst));
        let copy = Instruction { first_operand: first as u32, ..self.instructions[inst.index()] };
        self.insertions.push((block, before, copy));
        &mut self.operands[first..]
    }
}
