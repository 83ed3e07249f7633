//! Kernels that are written in a naive order, through the back end.

use std::sync::atomic::Ordering;
use std::sync::mpsc;

use gpu_amdgpu::backend::{Backend, Compiled};
use gpu_amdgpu::kernel::{Arg, Argument, Fence, Input, Kernel, Next, Result, Value};
use gpu_amdgpu::memory_model::Scope;
use gpu_amdgpu::schedule::View;
use gpu_amdgpu::{Code, Function};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::{Flags, Isa, op};
use gpu_schedule::model;
use gpu_targets::{GFX942, GFX1201, Launch, Target};

/// The compiled kernel, and its finished code.
fn compile(backend: Backend, kernel: Kernel) -> (Compiled, Function) {
    let (sender, receiver) = mpsc::channel();
    let mut backend = backend.after_each(move |_, function| sender.send(function.clone()).unwrap());
    (backend.compile(kernel).unwrap(), receiver.try_iter().last().unwrap())
}

fn cycles(target: &Target, (compiled, function): &(Compiled, Function)) -> u64 {
    model::cycles(&View::for_model(function, Isa::of(target).unwrap()).unwrap()).unwrap().shared_by(compiled.waves)
}

/// A product of `tiles` by `tiles` accumulators, which loads each operand just before its first use.
fn gemm(target: &Target, tiles: usize, launch: Launch) -> Result<Kernel> {
    let mut k = Kernel::new("gemm", target, launch);
    let (memory, trips, lane) =
        (k.argument(Argument::Global), k.argument(Argument::Value(4)), k.input(Input::LocalIdX));
    let (multiply, load, width) = match k.has(op::V_MFMA_F32_16X16X16F16_e64) {
        true => (op::V_MFMA_F32_16X16X16F16_e64, op::GLOBAL_LOAD_DWORDX2_SADDR, 4),
        false => (op::V_WMMA_F32_16X16X16_F16_w32_twoaddr, op::GLOBAL_LOAD_DWORDX4_SADDR, 8),
    };
    let offset = k.op(op::V_LSHLREV_B32_e64, (4, lane))?;
    let mut carried: Vec<Value> = (0..tiles * tiles).map(|_| k.vector(&[0; 8][..width])).collect();
    carried.extend([offset, trips]);
    let mut carried = k.repeat(carried, |k, mut carried| {
        let [sums @ .., offset, trips] = &mut carried[..] else { unreachable!() };
        for step in 0..2 {
            let mut operands = vec![None; 2 * tiles];
            for (index, sum) in sums.iter_mut().enumerate() {
                let [row, column] = [index / tiles, tiles + index % tiles];
                for at in [row, column].into_iter().filter(|&at| operands[at].is_none()).collect::<Vec<_>>() {
                    operands[at] = Some(k.op(load, (*offset, memory, Arg::offset(16 * (2 * at + step) as i64)))?);
                }
                *sum = k.op(multiply, (operands[row].unwrap(), operands[column].unwrap(), *sum))?;
            }
        }
        (*offset, *trips) = (k.op(op::V_ADD_U32_e64, (1024, *offset))?, k.op(op::S_SUB_U32, (*trips, 1))?);
        Ok(Next::while_(k.op(op::S_CMP_LG_U32, (*trips, 0))?, carried))
    })?;
    carried.truncate(tiles * tiles);
    let parts = carried.iter().flat_map(|sum| (0..width as u8 / 4).filter_map(|part| sum.part(4 * part, 4)));
    for (index, part) in (0..).zip(parts) {
        k.effect(op::GLOBAL_STORE_DWORDX4_SADDR, (offset, part, memory, Arg::offset(16 * index)))?;
    }
    Ok(k)
}

#[test]
fn the_loads_of_a_naive_product_overlap_at_the_same_occupancy() {
    for target in [&GFX942, &GFX1201] {
        let build = |backend| compile(backend, gemm(target, 3, Launch::workgroup(256)).unwrap());
        let (scheduled, given) = (build(Backend::default()), build(Backend::default().unscheduled()));
        let (ours, theirs) = (cycles(target, &scheduled), cycles(target, &given));
        println!("{}: {ours} cycles at {} waves, from {theirs} at {}", target.name, scheduled.0.waves, given.0.waves);
        assert!(scheduled.0.waves >= given.0.waves && scheduled.0.usage.scratch_bytes == 0 && 5 * ours < 4 * theirs);
    }
}

/// How many reloads there are, and how many of them the very next instruction waits for.
fn reloads(function: &Function) -> (usize, usize) {
    let descriptions: Vec<_> = (0..function.num_insts()).map(|index| function.description(Inst::new(index))).collect();
    let is_reload = |&at: &usize| descriptions[at].flags().contains(Flags::SCRATCH | Flags::MAY_LOAD);
    let is_awaited = |&at: &usize| {
        let count = function.operands(Inst::new(at + 1)).first().and_then(|count| count.as_constant());
        descriptions[at + 1].opcode() == op::S_WAIT_LOADCNT && count == Some(0)
    };
    let all = (0..descriptions.len()).filter(is_reload);
    (all.clone().count(), all.filter(is_awaited).count())
}

#[test]
fn a_product_that_cannot_fit_waits_for_fewer_reloads_at_once() {
    let build = |backend| compile(backend, gemm(&GFX1201, 6, Launch::workgroup(256)).unwrap());
    let (scheduled, given) = (build(Backend::default()), build(Backend::default().unscheduled()));
    let ((all, awaited), (all_before, awaited_before)) = (reloads(&scheduled.1), reloads(&given.1));
    println!("{awaited} of {all} reloads are waited for at once, from {awaited_before} of {all_before}");
    assert!(awaited < awaited_before && cycles(&GFX1201, &scheduled) < cycles(&GFX1201, &given));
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
    let (_, function) = compile(Backend::default(), k);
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
