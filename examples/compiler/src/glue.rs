//! All that the two passes ask of the IR: for each, a trait to read it and a trait to edit it.

use gpu_passes::flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_passes::regalloc::function::{Access, InstInfo, MaskEffect, Operand, Role, Value, ValueInfo};
use gpu_passes::regalloc::output::{Edit, Place, Point, Slot};
use gpu_passes::regalloc::{Allocation, Function, Reg, Rewrite};
use gpu_passes::targets::FileId;
use gpu_passes::targets::waits::{Operation, Syntax, Wait};
use gpu_passes::waitcnt::{self, ApplyWaits, Change, WaitFunction, Waits};

use crate::ir::Arg::{Both, Def, Label, Number, Offset, Use, Word};
use crate::ir::{Arg, Kernel, Op, Regs};

/// The offset of a scratch instruction is below this.
const SCRATCH_OFFSETS: u32 = 4096;

/// Spill code keeps the rest of a larger address here, so the allocator must be told that it is reserved.
pub const SCRATCH_BASE: Reg = Reg::new(FileId::SGPR, 3);

impl ControlFlow for Kernel {
    fn num_blocks(&self) -> usize {
        self.successors.len()
    }

    fn block_insts(&self, block: Block) -> InstRange {
        InstRange::new(
            self.ops.partition_point(|op| op.block < block),
            self.ops.partition_point(|op| op.block <= block),
        )
    }

    fn successors(&self, block: Block) -> &[Block] {
        &self.successors[block.index()]
    }
}

impl Function for Kernel {
    fn num_values(&self) -> usize {
        self.values.len()
    }

    fn value(&self, value: Value) -> ValueInfo {
        let (file, len) = self.values[value.index()];
        ValueInfo::new(file, len, len.next_power_of_two().min(if file == FileId::SGPR { 4 } else { 2 }))
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.ops[inst.index()].args.iter().filter_map(|arg| match *arg {
            Def(regs) => Some(operand(Access::Write, regs)),
            Use(regs) => Some(operand(Access::Read, regs)),
            Both(regs) => Some(operand(Access::Modify, regs)),
            _ => None,
        })
    }

    fn info(&self, inst: Inst) -> InstInfo {
        let op = &self.ops[inst.index()];
        match (op.name, &op.args[..]) {
            ("copy", _) => Role::Copy.into(),
            ("v_mov_b32" | "s_mov_b32", [_, Number(_)]) => Role::Constant.into(),
            ("s_endpgm", _) | (_, [Label(_)]) => Role::Terminator.into(),
            ("s_and_saveexec_b64", _) => InstInfo { mask: MaskEffect::Narrows, ..Role::Terminator.into() },
            ("s_or_b64", [Word("exec"), ..]) => MaskEffect::Restores.into(),
            _ => InstInfo::default(),
        }
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        let last = self.ops[self.block_insts(block).indices()].last()?;
        if let ("s_cbranch_execz", &[Label(join)]) = (last.name, &last.args[..]) { Some(join) } else { None }
    }
}

fn operand(access: Access, Regs { file, value, first, len }: Regs) -> Operand {
    match value {
        Some(value) => Operand::value(access, Value::from_u32(value), first as u8, len),
        None => Operand::fixed(access, Reg::new(file, first), len),
    }
}

impl Rewrite for Kernel {
    fn assign(&mut self, inst: Inst, places: &[Place]) {
        let args = self.ops[inst.index()].args.iter_mut();
        let all = args.filter_map(|arg| if let Def(regs) | Use(regs) | Both(regs) = arg { Some(regs) } else { None });
        all.zip(places).for_each(|(regs, place)| *regs = Regs::physical(place.reg.file, place.reg.index, regs.len));
    }

    fn insert(&mut self, point: Point, edit: Edit) {
        const LOADS: [&str; 4] =
            ["scratch_load_dword", "scratch_load_dwordx2", "scratch_load_dwordx3", "scratch_load_dwordx4"];
        const STORES: [&str; 4] =
            ["scratch_store_dword", "scratch_store_dwordx2", "scratch_store_dwordx3", "scratch_store_dwordx4"];
        let regs = |first: Reg, len: u16| Regs::physical(first.file, first.index, len as u8);
        let op = match edit {
            Edit::Move { to, from } => Op::new("copy", [Def(regs(to, from.len)), Use(regs(from.first, from.len))]),
            Edit::Swap(one, other) => Op::new("v_swap_b32", [Both(regs(one, 1)), Both(regs(other, 1))]),
            Edit::Store { to: Slot::Scratch(slot), from } => {
                let [base, offset] = scratch_address(self, point, slot);
                Op::new(STORES[usize::from(from.len) - 1], [Word("off"), Use(regs(from.first, from.len)), base, offset])
            }
            Edit::Load { to, from: Slot::Scratch(slot) } => {
                let [base, offset] = scratch_address(self, point, slot);
                Op::new(LOADS[usize::from(to.len) - 1], [Def(regs(to.first, to.len)), Word("off"), base, offset])
            }
            Edit::Store { to: Slot::Hosted { host, position }, from } => {
                Op::new("v_writelane_b32", [Both(regs(host, 1)), Use(regs(from.first, 1)), Number(position.into())])
            }
            Edit::Load { to, from: Slot::Hosted { host, position } } => {
                Op::new("v_readlane_b32", [Def(regs(to.first, 1)), Use(regs(host, 1)), Number(position.into())])
            }
            Edit::Recompute { to, inst } => {
                let constant = &self.ops[inst.index()];
                Op::new(constant.name, [Def(regs(to.first, to.len)), constant.args[1].clone()])
            }
            Edit::Undefined(_) => return,
        };
        self.insert_before(point.block, point.before.index(), op);
    }

    fn remove(&mut self, inst: Inst) {
        self.delete(inst.index());
    }

    fn finish(&mut self, allocation: &Allocation) {
        self.scratch_bytes = 4 * allocation.scratch_slots;
        self.commit();
    }
}

/// The scalar base and the offset that address `slot`. If a base is needed, inserts the move that sets it: unlike an
/// addition, that leaves SCC alone.
fn scratch_address(kernel: &mut Kernel, point: Point, slot: u32) -> [Arg; 2] {
    let (base, offset) = (Regs::physical(SCRATCH_BASE.file, SCRATCH_BASE.index, 1), 4 * slot % SCRATCH_OFFSETS);
    if offset == 4 * slot {
        return [Word("off"), Offset(offset)];
    }
    kernel.insert_before(
        point.block,
        point.before.index(),
        Op::new("s_mov_b32", [Def(base), Number(4 * slot - offset)]),
    );
    [Use(base), Offset(offset)]
}

impl WaitFunction for Kernel {
    fn operation(&self, inst: Inst) -> Operation {
        let op = &self.ops[inst.index()];
        match op.added {
            Some(added) => added.operation(),
            None if op.args.iter().filter_map(Arg::regs).any(|regs| regs.allocated().is_none()) => Operation::Unknown,
            None => Operation::of(op.name, Syntax::Assembly),
        }
    }

    // EXEC and SCC are left out: on gfx950 no memory instruction writes them or reads them late.
    fn operands(&self, inst: Inst) -> impl Iterator<Item = waitcnt::Operand> {
        let Op { args, added, .. } = &self.ops[inst.index()];
        let all_but = |skip: fn(&&Arg) -> bool| {
            args.iter().filter(move |arg| !skip(arg)).filter_map(|arg| arg.regs()?.allocated())
        };
        let reads = all_but(|arg| matches!(arg, Def(_))).map(waitcnt::Operand::read);
        let writes = all_but(|arg| matches!(arg, Use(_))).map(waitcnt::Operand::write);
        reads.chain(writes).chain(added.iter().flat_map(|added| added.operands()).copied())
    }

    fn wait(&self, inst: Inst) -> Wait {
        self.ops[inst.index()].added.map_or(Wait::NONE, |added| added.wait())
    }
}

impl ApplyWaits for Kernel {
    fn apply_waits(&mut self, waits: &Waits) {
        for edit in waits.edits() {
            match edit.change {
                Change::Insert(new) => {
                    self.insert_before(edit.block, edit.inst.index(), Op { added: Some(new), ..Op::new("", []) })
                }
                Change::Remove => self.delete(edit.inst.index()),
                Change::FoldExportWait(_) => unreachable!("this IR has no interpolation"),
            }
        }
        self.commit();
    }
}
