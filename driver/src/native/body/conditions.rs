//! Shortens the detour by which LLVM negates a lane mask that a uniform branch tests.
//!
//! ```text
//! %bit = v_cndmask 0, 1, %mask;   %not = v_cmp_ne 1, %bit;   vcc = s_and exec, %not      vcc = s_andn2 exec, %mask
//! ```

use gpu_amdgpu::Code;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst, Loops};
use gpu_formats::mir;
use gpu_isa::{Bank, Operand, VirtReg, op};
use hashbrown::HashMap;

use super::output::Output;
use super::values::{Slice, Values, virtual_register};

/// A step of the detour.
#[derive(Clone, Copy)]
struct Step {
    mask: Slice,
    /// The block of the selection, and the instruction of this step.
    block: Block,
    inst: Inst,
    /// For a comparison, the selection that it reads.
    selection: Option<VirtReg>,
    /// How many of its readers are left.
    readers: u32,
}

/// The instructions that change, each with the mask that it is to negate, or with none if it is no longer needed.
#[derive(Default)]
pub(super) struct Negations(HashMap<Inst, Option<Slice>>);

impl Negations {
    pub fn find(mir: &mir::Function<'_>, loops: &Loops, values: &Values) -> Self {
        let insts = |wanted: [_; 2]| {
            let all = (0..mir.num_insts()).map(Inst::new);
            all.filter(move |&inst| Code::opcode(mir, inst).is_some_and(|opcode| wanted.contains(&opcode)))
        };
        let root = |operand: &Operand| Some(values.source_of(operand)?.value);
        let mut steps: HashMap<VirtReg, Step> = HashMap::new();
        steps.extend(insts([op::V_CNDMASK_B32_e64; 2]).filter_map(|inst| selection(mir, inst, values)));
        if steps.is_empty() {
            return Self::default();
        }
        for inst in insts([op::V_CMP_NE_U32_e64; 2]) {
            let [result, one, bit, ..] = mir.operands(inst) else { continue };
            let selection = root(bit).filter(|_| one.as_constant() == Some(1));
            if let Some((result, &step)) = root(result).zip(selection.and_then(|bit| steps.get(&bit))) {
                steps.extend(step.selection.is_none().then_some((result, Step { inst, selection, ..step })));
            }
        }
        count_readers(mir, values, &mut steps);

        let mut changes = HashMap::new();
        for inst in insts([op::S_AND_B32, op::S_AND_B64]) {
            let [_, exec, not, ..] = mir.operands(inst) else { continue };
            let mut read = root(not).filter(|_| exec.as_physical().is_some_and(|it| it.bank == Bank::Exec));
            let Some(step) = read.and_then(|not| steps.get(&not)).filter(|step| step.selection.is_some()) else {
                continue;
            };
            // After a loop, the mask is that of the last trip, while each lane has kept the bit from its own last trip.
            if loops.innermost(step.block).is_some_and(|it| !loops.contains(it, mir.block_of(inst))) {
                continue;
            }
            changes.insert(inst, Some(step.mask));
            while let Some(step) = read.and_then(|value| steps.get_mut(&value)) {
                step.readers -= 1;
                read = step.selection.filter(|_| step.readers == 0);
                changes.extend((step.readers == 0).then_some((step.inst, None)));
            }
        }
        Self(changes)
    }

    /// Appends what takes the place of `inst`, and says whether anything does.
    pub fn translate(&self, output: &mut Output<'_, '_>, inst: Inst) -> bool {
        let Some(&change) = Some(&self.0).filter(|all| !all.is_empty()).and_then(|all| all.get(&inst)) else {
            return false;
        };
        if let Some(mask) = change {
            let result = output.mir.operands(inst)[0];
            let operands = [output.operand(&result), Operand::read(output.exec()), output.read(mask)];
            output.add_by_wave([op::S_ANDN2_B32, op::S_ANDN2_B64], &operands);
        }
        true
    }
}

/// The result of `inst`, if that is 1 in the lanes of a mask and 0 in the others.
fn selection(mir: &mir::Function<'_>, inst: Inst, values: &Values) -> Option<(VirtReg, Step)> {
    let [result, a, b, c, d, mask, ..] = mir.operands(inst) else { return None };
    ([a, b, c, d].map(Operand::as_constant) == [0, 0, 0, 1].map(Some)).then_some(())?;
    // A mask that lives inside another value may be overwritten after its last reader.
    let mask = values.source_of(mask).filter(|&mask| values.home_of(mask) == mask)?;
    Some((virtual_register(result)?, Step { mask, block: mir.block_of(inst), inst, selection: None, readers: 0 }))
}

fn count_readers(mir: &mir::Function<'_>, values: &Values, steps: &mut HashMap<VirtReg, Step>) {
    let mut is_step = vec![false; values.len()];
    steps.keys().for_each(|value| is_step[value.index()] = true);
    for operands in (0..mir.num_insts()).map(|index| mir.operands(Inst::new(index))) {
        let result = operands.first().filter(|first| first.is_def()).and_then(virtual_register);
        let reads = operands.iter().filter(|operand| !operand.is_def()).filter_map(|it| values.source_of(it));
        for slice in reads.filter(|slice| is_step[slice.value.index()]) {
            if result.is_none_or(|result| !values.is_gone(result)) {
                steps.entry(slice.value).and_modify(|step| step.readers += 1);
            }
        }
    }
}
