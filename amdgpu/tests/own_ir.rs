//! Every step of the back end runs alone on an IR that is not ours, and a routine that is made by hand is validated.

use gpu_amdgpu::backend::{self, Backend, FrameLayout, Interface, Routine};
use gpu_amdgpu::kernel::{Arg, Argument, Input, Kernel, Result};
use gpu_amdgpu::object::{CodeObject, KernelHeader, MachineCode, Usage};
use gpu_amdgpu::wait_states::Finisher;
use gpu_amdgpu::{Code, EditCode, Function, Origin, allocation, explicit_operands, waits};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_isa::{Bank, Description, Isa, Opcode, Operand, OperandKind, PhysReg, VirtReg, op};
use gpu_regalloc::function::{Unit, Value, ValueInfo};
use gpu_regalloc::{Allocator, Files};
use gpu_targets::{GFX942, GFX1100, GFX1250, Launch, Target};
use gpu_waitcnt::WaitInserter;

type Instruction = (Opcode, Vec<Operand>);

/// An IR that lists no hidden operands.
#[derive(Default)]
struct Own {
    instructions: Vec<Instruction>,
    blocks: Vec<OwnBlock>,
    registers: Vec<ValueInfo>,
    insertions: Vec<(Block, Inst, Instruction)>,
    removals: Vec<Inst>,
}

struct OwnBlock {
    insts: InstRange,
    successors: Vec<Block>,
    parameters: Vec<Value>,
    arguments: Vec<Vec<Option<Unit>>>,
}

impl Own {
    /// The builder stands in for a compiler's own instruction selection.
    fn of(function: &Function) -> Self {
        let instruction =
            |inst| (function.description(inst).opcode(), explicit_operands(function.operands(inst)).into());
        let block = |block| OwnBlock {
            insts: function.block_insts(block),
            successors: function.successors(block).into(),
            parameters: function.block_params(block).into(),
            arguments: (0..function.successors(block).len()).map(|n| function.branch_args(block, n).into()).collect(),
        };
        let registers = (0..function.num_virtual_registers()).map(VirtReg::new);
        Self {
            instructions: (0..function.num_insts()).map(Inst::new).map(instruction).collect(),
            blocks: function.blocks().map(block).collect(),
            registers: registers.filter_map(|register| function.virtual_register(register)).collect(),
            ..Self::default()
        }
    }
}

impl ControlFlow for Own {
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn block_insts(&self, block: Block) -> InstRange {
        self.blocks[block.index()].insts
    }

    fn successors(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }
}

impl Code for Own {
    fn opcode(&self, inst: Inst) -> Option<Opcode> {
        Some(self.instructions[inst.index()].0)
    }

    fn operands(&self, inst: Inst) -> &[Operand] {
        &self.instructions[inst.index()].1
    }

    fn num_virtual_registers(&self) -> usize {
        self.registers.len()
    }

    fn virtual_register(&self, register: VirtReg) -> Option<ValueInfo> {
        self.registers.get(register.index()).copied()
    }

    fn block_params(&self, block: Block) -> &[Value] {
        &self.blocks[block.index()].parameters
    }

    fn branch_args(&self, block: Block, successor: usize) -> &[Option<Unit>] {
        &self.blocks[block.index()].arguments[successor]
    }
}

impl EditCode for Own {
    fn operands_mut(&mut self, inst: Inst) -> &mut [Operand] {
        &mut self.instructions[inst.index()].1
    }

    fn set_opcode(&mut self, inst: Inst, description: Description) {
        self.instructions[inst.index()].0 = description.opcode();
    }

    fn replace(&mut self, inst: Inst, description: Description, operands: &[Operand]) {
        self.instructions[inst.index()] = (description.opcode(), operands.into());
    }

    fn insert(&mut self, block: Block, before: Inst, description: Description, operands: &[Operand]) {
        self.insertions.push((block, before, (description.opcode(), operands.into())));
    }

    fn remove(&mut self, inst: Inst) {
        self.removals.push(inst);
    }

    fn commit(&mut self) {
        let (old, insertions) = (std::mem::take(&mut self.instructions), std::mem::take(&mut self.insertions));
        for (index, block) in self.blocks.iter_mut().enumerate() {
            let start = self.instructions.len();
            for inst in block.insts.iter().chain([block.insts.end]) {
                let here = insertions.iter().filter(|it| (it.0.index(), it.1) == (index, inst));
                self.instructions.extend(here.map(|it| it.2.clone()));
                if inst != block.insts.end && !self.removals.contains(&inst) {
                    self.instructions.push(old[inst.index()].clone());
                }
            }
            block.insts = InstRange::new(start, self.instructions.len());
        }
        self.removals.clear();
    }
}

/// A kernel with a divergent if/else, and with more values than registers.
fn routine(target: &Target) -> Result<Routine> {
    let launch = Launch { vgprs: Some(16), agprs: Some((0, 0)), ..Launch::workgroup(64) };
    let mut k = Kernel::new("own", target, launch);
    let (pointer, id) = (k.argument(Argument::Global), k.input(Input::LocalIdX));
    let load = |n: i64| k.op(op::GLOBAL_LOAD_DWORD_SADDR, (id, pointer, Arg::offset(4 * n)));
    let values = (0..40).map(load).collect::<Result<Vec<_>>>()?;
    let mask = k.op(op::V_CMP_LT_U32_e64, (id, 7))?;
    let [first] = k.if_else(mask, |k| Ok([k.op(op::V_EXP_F32_e64, id)?]), |k| Ok([k.op(op::V_NOT_B32_e64, id)?]))?;
    let sum = values.iter().try_fold(first, |sum, &value| k.op(op::V_ADD_F32_e64, (sum, value)))?;
    k.effect(op::GLOBAL_STORE_DWORD_SADDR, (id, sum, pointer))?;
    k.finish()
}

/// Takes `code`, which is the function of `routine` in the other IR, through every step after scheduling.
fn step_by_step(code: &mut Own, routine: &Routine) -> Result<MachineCode, Box<dyn std::error::Error>> {
    let (target, isa) = (&routine.target, Isa::of(&routine.target).unwrap());
    let Interface::Kernel { mut descriptor, ref arguments } = routine.interface else { unreachable!() };

    let mut files = Files::new(target, &routine.launch);
    let mut frame = FrameLayout::new(&mut files, false, false, 0);
    let facts = allocation::Facts::read(code, frame.for_allocator(files, descriptor.initialised_registers(target).0))?;
    let allocation = Allocator::new().run_with_retry(&facts.view(code), facts.files(), &Default::default())?;
    facts.rewrite(code, &allocation, Some(frame.add_object(4 * allocation.scratch_slots)));
    code.commit();

    backend::set_up_scratch(code, target, &frame, &mut descriptor, None);
    backend::lower_pseudos(code, target, &frame)?;
    backend::drop_known_constants(code, isa);
    backend::shrink(code, isa);
    backend::widen_moves(code, isa);
    backend::pair(code, target);
    backend::drop_short_skips(code, isa);
    let facts = waits::Facts::read(code, target, backend::wait_properties(target, true))?;
    let edits = WaitInserter::new(target).run(&facts.view(code))?;
    waits::apply(code, &edits);
    Finisher::default().run(code, target, true, Default::default())?;
    let encoding = backend::encode(code, isa)?;

    let usage = Usage { code_bytes: encoding.bytes.len(), ..backend::usage(code, target, &frame, None) };
    let kernel = KernelHeader::new(target, &routine.name, descriptor, arguments, routine.launch.workgroup_size, &usage);
    let backend::Encoding { bytes, relocations, .. } = encoding;
    Ok(MachineCode { name: routine.name.clone(), bytes, relocations, kernel: Some(kernel) })
}

#[test]
fn the_steps_alone_make_the_bytes_and_the_descriptor_of_the_back_end() {
    for target in Target::amd_representatives() {
        let routine = routine(target).unwrap();
        let mut own = Own::of(&routine.function);
        let function = Function::copy_of(&own, Isa::of(target).unwrap()).unwrap();
        let whole = Backend::default().unscheduled().compile(Routine { function, ..routine.clone() }).unwrap();
        assert!(whole.usage.scratch_bytes > 0);

        let alone = step_by_step(&mut own, &routine).unwrap();
        assert_eq!(alone.bytes, whole.bytes, "{} wave{}", target.name, target.wave_size);
        assert_eq!(alone.kernel.as_ref().unwrap().descriptor, whole.kernel.as_ref().unwrap().descriptor);
        CodeObject::new(target).add(&alone).finish().unwrap();
    }
}

/// Compiles a kernel of one instruction, from line 7, and `s_endpgm` in a block of its own.
fn by_hand(target: &Target, opcode: Opcode, operands: &[Operand]) -> Result<backend::Compiled, backend::Error> {
    let describe = |opcode| Isa::of(target).unwrap().describe(opcode).unwrap();
    let mut routine = Routine::kernel("test", target, Launch::workgroup(64));
    let function = &mut routine.function;
    let first = function.start_block();
    function.set_origin(Origin(7));
    function.push(describe(opcode), operands);
    function.set_origin(Origin(8));
    let second = function.start_block();
    function.push(describe(op::S_ENDPGM), &[Operand::immediate(0)]);
    function.set_successors(first, [second]);
    Backend::default().compile(routine)
}

#[test]
fn a_literal_whose_extension_to_64_bits_is_in_doubt_is_refused() {
    let pair = Operand::write(PhysReg::new(Bank::Sgpr, 8, 2));
    for (number, is_in_doubt) in [(-1000, true), (0x8000_0000, true), (-16, false), (0x7FFF_FFFF, false)] {
        for (target, has_long_literals) in [(&GFX942, false), (&GFX1100, false), (&GFX1250, true)] {
            let origin = by_hand(target, op::S_NOT_B64, &[pair, Operand::constant(number)]).err().map(|it| it.origin());
            assert_eq!(origin, (is_in_doubt && !has_long_literals).then_some(Some(Origin(7))), "{number}");
        }
    }
}

#[test]
fn control_flow_that_the_routine_does_not_declare_is_refused() {
    let (pair, block) = (PhysReg::new(Bank::Sgpr, 30, 2), |index| Operand::new(OperandKind::Block(Block::new(index))));
    let cases: [(_, &[Operand], _); 5] = [
        (op::S_CBRANCH_SCC0, &[block(0)], "not among its successors"),
        (op::S_BRANCH, &[block(2)], "past the end"),
        (op::S_SETPC_B64, &[Operand::read(pair)], "a block of its own function"),
        (op::S_SWAPPC_B64, &[Operand::write(pair), Operand::read(pair)], "must be an `SI_CALL`"),
        (op::SI_CALL, &[Operand::write(pair), Operand::read(pair), Operand::immediate(0)], "add_callee"),
    ];
    for (opcode, operands, words) in cases {
        let error = by_hand(&GFX942, opcode, operands).unwrap_err();
        assert!(error.to_string().contains(words) && error.origin() == Some(Origin(7)), "{opcode}: {error:?}");
    }
}

#[test]
fn a_code_object_takes_no_function_of_another_target() {
    let code = by_hand(&GFX942, op::S_NOP, &[Operand::immediate(0)]).unwrap();
    assert!(CodeObject::new(&GFX1100).add(&code).finish().unwrap_err().to_string().contains("another target"));
}
