//! `back-end-time TARGET [RUNS]` builds the kernel of `kernel.ll`, compiles it and writes its code object in memory. It
//! prints the seconds of the process's first run, and those of the median run with checks, without them, and with
//! checks but without scheduling.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use gpu_amdgpu::backend::Backend;
use gpu_amdgpu::kernel::{self, Arg, Argument, Fence, Input, Kernel, Next, Value};
use gpu_amdgpu::object::CodeObject;
use gpu_isa::op;
use gpu_targets::{Launch, Target};

/// The comments count the 60 instructions that are selected. The back end adds the branches, EXEC and the waits.
fn build(target: &Target) -> kernel::Result<Kernel> {
    let mut k = Kernel::new("normalise", target, Launch::workgroup(256));
    // 4 loads of arguments, and 4 instructions for the work-item's place.
    let [x, y] = [Argument::Global; 2].map(|argument| k.argument(argument));
    let [n, steps] = [Argument::Value(4); 2].map(|argument| k.argument(argument));
    let (item, group) = (k.input(Input::LocalIdX), k.input(Input::GroupIdX));
    let first = k.op(op::S_LSHL_B32, (group, 8))?;
    let index = k.op(op::V_ADD_U32_e64, (first, item))?;
    let offset = k.op(op::V_LSHLREV_B32_e64, (4, index))?;
    let is_inside = k.op(op::V_CMP_LT_U32_e64, (index, n))?;

    // 1 load, or else 4 moves.
    let load = |k: &mut Kernel| Ok([k.op(op::GLOBAL_LOAD_DWORDX4_SADDR, (offset, x))?]);
    let [loaded] = k.if_else(is_inside, load, |k| Ok([k.vector(&[0; 4])]))?;
    let mut carried: Vec<Value> = (0..4).filter_map(|part| loaded.part(part, 1)).chain([steps]).collect();

    // 18 in the loop.
    carried = k.repeat(carried, |k, mut carried| {
        for value in &mut carried[..4] {
            let square = k.op(op::V_MUL_F32_e64, (*value, *value))?;
            let factor = k.op(op::V_FMA_F32_e64, (square, -0.5, 1.0))?;
            let next = k.op(op::V_FMA_F32_e64, (factor, *value, 0.5))?;
            *value = k.op(op::V_MAX_F32_e64, (next, square.negated()))?;
        }
        carried[4] = k.op(op::S_SUB_U32, (carried[4], 1))?;
        Ok(Next::while_(k.op(op::S_CMP_LG_U32, (carried[4], 0))?, carried))
    })?;

    // 8 for the powers, and 3 for their sum.
    let mut powers = Vec::new();
    for &value in &carried[..4] {
        let exponent = k.op(op::V_MUL_F32_e64, (1.5, value))?;
        powers.push(k.op(op::V_EXP_F32_e64, exponent)?);
    }
    let mut sum = powers[1..].iter().try_fold(powers[0], |sum, &power| k.op(op::V_ADD_F32_e64, (sum, power)))?;

    // 12 to add the sums of the other wavefronts.
    let sums = Arg::offset(k.lds(1024, 4)?.into());
    let own = k.op(op::V_LSHLREV_B32_e64, (2, item))?;
    k.effect(op::DS_WRITE_B32_gfx9, (own, sum, sums))?;
    k.barrier(Fence::workgroup());
    for distance in [256, 512, 768] {
        let place = k.op(op::V_XOR_B32_e64, (distance, own))?;
        let other = k.op(op::DS_READ_B32_gfx9, (place, sums))?;
        sum = k.op(op::V_ADD_F32_e64, (sum, other))?;
    }

    // 6 to divide and to store.
    k.if_then(is_inside, |k| {
        let scale = k.op(op::V_RCP_F32_e64, sum)?;
        let shares = powers.iter().map(|&power| k.op(op::V_MUL_F32_e64, (power, scale)));
        let shares = shares.collect::<kernel::Result<Vec<_>>>()?;
        let shares = k.tuple(&shares)?;
        k.effect(op::GLOBAL_STORE_DWORDX4_SADDR, (offset, shares, y))
    })?;
    Ok(k)
}

fn seconds(target: &Target, backend: &mut Backend) -> Result<f64, Box<dyn Error>> {
    let start = Instant::now();
    let code = backend.compile(build(target)?)?;
    black_box(CodeObject::new(target).add(&code).finish()?);
    drop(code);
    Ok(start.elapsed().as_secs_f64())
}

fn median(target: &Target, mut backend: Backend, runs: usize) -> Result<f64, Box<dyn Error>> {
    let mut all = (0..runs.max(1)).map(|_| seconds(target, &mut backend)).collect::<Result<Vec<_>, _>>()?;
    all.sort_by(f64::total_cmp);
    Ok(all[all.len() / 2])
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let target = Target::find(&arguments.next().ok_or("usage: back-end-time TARGET [RUNS]")?, None)?;
    let runs = arguments.next().map_or(Ok(501), |runs| runs.parse())?;
    let first = seconds(target, &mut Backend::default())?;
    let checked = median(target, Backend::default(), runs)?;
    let unchecked = median(target, Backend::default().unchecked(), runs)?;
    let unscheduled = median(target, Backend::default().unscheduled(), runs)?;
    println!("{first} {checked} {unchecked} {unscheduled}");
    Ok(())
}
