//! Kernels that are written in a naive order, through the back end.

mod naive;

use std::sync::atomic::Ordering;

use gpu_amdgpu::backend::{Backend, Compiled, Routine};
use gpu_amdgpu::kernel::{Arg, Argument, Fence, Input, Kernel, Result, Value};
use gpu_amdgpu::memory_model::Scope;
use gpu_amdgpu::schedule::View;
use gpu_amdgpu::{Code, EditCode, Function};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Flags, Isa, Opcode, Operand, Unit, op};
use gpu_schedule::model;
use gpu_targets::{GFX942, GFX1201, Launch, Target};

use self::naive::compile;

fn cycles(target: &Target, (compiled, function): &(Compiled, Function)) -> u64 {
    model::cycles(&View::for_model(function, Isa::of(target).unwrap()).unwrap()).unwrap().shared_by(compiled.waves)
}

#[test]
fn naive_kernels_take_fewer_cycles_at_no_lower_occupancy_and_seldom_wait_for_a_reload_at_once() {
    for target in [&GFX942, &GFX1201] {
        for (name, kernel) in naive::kernels(target).unwrap() {
            let routine = Routine::try_from(kernel).unwrap();
            let [ours, given] =
                [Backend::default(), Backend::default().unscheduled()].map(|it| compile(it, routine.clone()));
            let (reloads, awaited) = naive::reloads(&ours.1);
            let figures = [&ours, &given].map(|it| (cycles(target, it), it.0.waves));
            let context = format!("{name} on {}: {figures:?}, {awaited} of {reloads} reloads", target.name);
            assert!(figures[0].0 < figures[1].0 && figures[0].1 >= figures[1].1, "{context}");
            assert!(if name.ends_with("spilling") { 10 * awaited < reloads } else { reloads == 0 }, "{context}");
        }
    }
}

/// The final order of a kernel that loads four operands from LDS (`L`), then does four products (`M`) of other values, and
/// then four exponentials (`T`). The `directives` stand after the loads.
fn order_with(directives: &[(Opcode, &[i32])]) -> Result<String> {
    let mut k = Kernel::new("test", &GFX942, Launch::workgroup(64));
    k.lds(256, 8)?;
    let (memory, lane) = (k.argument(Argument::Global), k.input(Input::LocalIdX));
    let (factor, zero) = (k.tuple(&[lane, lane])?, k.vector(&[0; 4]));
    let late = k.op(op::GLOBAL_LOAD_DWORD_SADDR, (lane, memory))?;
    let mut results = Vec::new();
    for index in 0..12 {
        let result = match index / 4 {
            0 => k.op(op::DS_READ_B32_gfx9, (late, Arg::offset(8 * index)))?,
            1 => k.op(op::V_MFMA_F32_16X16X16F16_e64, (factor, factor, zero))?.part(0, 1).unwrap(),
            _ => k.op(op::V_EXP_F32_e64, lane)?,
        };
        results.push(result);
    }
    results.into_iter().try_for_each(|it| k.effect(op::GLOBAL_STORE_DWORD_SADDR, (lane, it, memory)))?;
    let mut routine = Routine::try_from(k)?;
    let (function, isa) = (&mut routine.function, Isa::of(&GFX942).unwrap());
    let last_load = function.block_insts(Block::ENTRY).iter().rfind(|&inst| function.description(inst).has(Flags::DS));
    for &(opcode, fields) in directives {
        let operands: Vec<_> = fields.iter().copied().map(Operand::immediate).collect();
        function.insert(
            Block::ENTRY,
            Inst::new(last_load.unwrap().index() + 1),
            isa.describe(opcode).unwrap(),
            &operands,
        );
    }
    function.commit();
    let (_, function) = compile(Backend::default(), routine);
    let letter = |index| match function.description(Inst::new(index)).unit() {
        Unit::Lds => Some('L'),
        Unit::Matrix => Some('M'),
        Unit::Transcendental => Some('T'),
        _ => None,
    };
    Ok((0..function.num_insts()).filter_map(letter).collect())
}

#[test]
fn only_the_kinds_in_its_mask_pass_a_sched_barrier() -> Result<()> {
    let before_last_load = |mask: i32| {
        let order = order_with(&[(op::SCHED_BARRIER, &[mask])])?;
        Ok(['M', 'T'].map(|letter| order[..order.rfind('L').unwrap()].contains(letter)))
    };
    let found = [0, 0x8, 0x400, 0x1].map(before_last_load).into_iter().collect::<Result<Vec<_>>>()?;
    assert_eq!(found, [[false, false], [true, false], [false, true], [true, true]]);
    Ok(())
}

#[test]
fn groups_and_iglp_opt_get_the_patterns_that_they_ask_for() -> Result<()> {
    let groups: [(_, &[_]); 3] =
        [&[0x8, 1, 0], &[0x100, 2, 0], &[0x400, 2, 0]].map(|it| (op::SCHED_GROUP_BARRIER, &it[..]));
    assert_eq!(order_with(&[groups, groups].concat())?.replace('M', ""), "LLTTLLTT");
    assert_eq!(order_with(&[&groups[..2]; 4].concat())?.replace('T', ""), "MLLMLLMM");
    assert_eq!(order_with(&[(op::IGLP_OPT, &[0])])?.replace('T', ""), "LLMLLMMM");
    assert_eq!(order_with(&[(op::IGLP_OPT, &[3])])?.replace('L', ""), "TMTMTMTM");
    Ok(())
}

/// The offsets of the two loads of a kernel whose first load waits for its address, in their final order.
fn order_of_loads(load: impl Fn(&mut Kernel, Value, i64) -> Result<Value>) -> Result<Vec<i64>> {
    let mut k = Kernel::new("test", &GFX1201, Launch::workgroup(64));
    k.lds(256, 4)?;
    let (memory, lane) = (k.argument(Argument::Global), k.input(Input::LocalIdX));
    let late = (0..8).try_fold(lane, |value, _| k.op(op::V_MUL_LO_U32_e64, (value, value)))?;
    let loaded = (load(&mut k, late, 4)?, load(&mut k, lane, 8)?);
    let sum = k.op(op::V_ADD_U32_e64, loaded)?;
    k.effect(op::GLOBAL_STORE_DWORD_SADDR, (lane, sum, memory))?;
    let (_, function) = compile(Backend::default(), k.try_into()?);
    let loads = (0..function.num_insts()).map(Inst::new).filter(|&inst| function.description(inst).has(Flags::DS));
    Ok(loads.filter_map(|inst| function.operands(inst)[2].as_constant()).collect())
}

#[test]
fn atomic_loads_and_fences_keep_their_order_where_they_need_no_instruction() -> Result<()> {
    let fence = |order| Fence { order, scope: Scope::Wavefront };
    let plain = |k: &mut Kernel, address: Value, offset| k.op(op::DS_READ_B32_gfx9, (address, Arg::offset(offset)));
    let fenced =
        |k: &mut Kernel, address, offset| plain(k, address, offset).inspect(|_| k.fence(fence(Ordering::Acquire)));
    let atomic = |k: &mut Kernel, address: Value, offset| {
        k.atomic(op::DS_READ_B32_gfx9, (address, Arg::offset(offset)), fence(Ordering::Relaxed)).map(Option::unwrap)
    };
    assert_eq!([order_of_loads(plain)?, order_of_loads(fenced)?, order_of_loads(atomic)?], [[8, 4], [4, 8], [4, 8]]);
    Ok(())
}
