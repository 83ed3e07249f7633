//! Kernels as one would first write them: each operand is loaded just before its first use, and each result is finished
//! before the next is begun. `bench/schedule` gives the same kernels to LLVM's scheduler.

use std::sync::mpsc;

use gpu_amdgpu::backend::{Backend, Compiled, Routine};
use gpu_amdgpu::kernel::{Arg, Argument, Input, Kernel, Next, Result, Value};
use gpu_amdgpu::{Code, Function};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::{Flags, Opcode, Operand, PhysReg, Unit, op};
use gpu_targets::{Launch, Target};

/// Kernels that fit, and kernels whose accumulators alone exceed the registers, each with its name.
pub fn kernels(target: &Target) -> Result<Vec<(&'static str, Kernel)>> {
    let (tiles, depth) = if target.wave_size == 64 { (12, 24) } else { (6, 12) };
    Ok(vec![
        ("gemm-small", gemm(target, 2)?),
        ("gemm", gemm(target, 4)?),
        ("gemm-spilling", gemm(target, tiles)?),
        ("attention-small", attention(target, 1, 4)?),
        ("attention", attention(target, 2, 4)?),
        ("attention-spilling", attention(target, if target.wave_size == 64 { 4 } else { 2 }, depth)?),
    ])
}

/// The compiled kernel, and its finished code.
pub fn compile(backend: Backend, routine: Routine) -> (Compiled, Function) {
    let (sender, receiver) = mpsc::channel();
    let mut backend = backend.after_each(move |_, function| sender.send(function.clone()).unwrap());
    (backend.compile(routine).unwrap(), receiver.try_iter().last().unwrap())
}

/// A target's instructions for a tile of 16 by 16.
struct Tile {
    multiply: Opcode,
    global_load: Opcode,
    lds_load: Opcode,
    /// The registers of a tile of sums. A tile of operands has half as many.
    width: u8,
}

impl Tile {
    fn of(k: &Kernel) -> Self {
        let (multiply, global_load, lds_load, width) = match k.has(op::V_MFMA_F32_16X16X16F16_e64) {
            true => (op::V_MFMA_F32_16X16X16F16_e64, op::GLOBAL_LOAD_DWORDX2_SADDR, op::DS_READ_B64_gfx9, 4),
            false => (op::V_WMMA_F32_16X16X16_F16_w32_twoaddr, op::GLOBAL_LOAD_DWORDX4_SADDR, op::DS_READ_B128_gfx9, 8),
        };
        Self { multiply, global_load, lds_load, width }
    }

    fn zero(&self, k: &mut Kernel) -> Value {
        k.vector(&[0; 8][..self.width.into()])
    }
}

fn registers(tile: Value, width: u8) -> impl Iterator<Item = Value> {
    (0..width).filter_map(move |index| tile.part(index, 1))
}

fn store(k: &mut Kernel, tiles: &[Value], width: u8, offset: Value, memory: Value) -> Result<()> {
    let parts = tiles.iter().flat_map(|tile| (0..width / 4).filter_map(|part| tile.part(4 * part, 4)));
    (0..).zip(parts).try_for_each(|(index, part)| {
        k.effect(op::GLOBAL_STORE_DWORDX4_SADDR, (offset, part, memory, Arg::offset(16 * index)))
    })
}

/// A product of `tiles` by `tiles` accumulators.
fn gemm(target: &Target, tiles: usize) -> Result<Kernel> {
    let mut k = Kernel::new("gemm", target, Launch::workgroup(256));
    let (memory, trips, lane) =
        (k.argument(Argument::Global), k.argument(Argument::Value(4)), k.input(Input::LocalIdX));
    let (tile, offset) = (Tile::of(&k), k.op(op::V_LSHLREV_B32_e64, (4, lane))?);
    let mut carried: Vec<Value> = (0..tiles * tiles).map(|_| tile.zero(&mut k)).collect();
    carried.extend([offset, trips]);
    let carried = k.repeat(carried, |k, mut carried| {
        let [sums @ .., offset, trips] = &mut carried[..] else { unreachable!() };
        for step in 0..2 {
            let mut operands = vec![None; 2 * tiles];
            for (index, sum) in sums.iter_mut().enumerate() {
                let [row, column] = [index / tiles, tiles + index % tiles];
                for at in [row, column].into_iter().filter(|&at| operands[at].is_none()).collect::<Vec<_>>() {
                    let place = Arg::offset(16 * (2 * at + step) as i64);
                    operands[at] = Some(k.op(tile.global_load, (*offset, memory, place))?);
                }
                *sum = k.op(tile.multiply, (operands[row].unwrap(), operands[column].unwrap(), *sum))?;
            }
        }
        (*offset, *trips) = (k.op(op::V_ADD_U32_e64, (1024, *offset))?, k.op(op::S_SUB_U32, (*trips, 1))?);
        Ok(Next::while_(k.op(op::S_CMP_LG_U32, (*trips, 0))?, carried))
    })?;
    store(&mut k, &carried[..tiles * tiles], tile.width, offset, memory)?;
    Ok(k)
}

/// Attention with an online softmax, for `rows` tiles of queries and a head of `depth` tiles. Each trip takes two tiles of
/// keys from global memory, and two of values from LDS.
fn attention(target: &Target, rows: usize, depth: usize) -> Result<Kernel> {
    let mut k = Kernel::new("attention", target, Launch::workgroup(256));
    k.lds(4096, 16)?;
    let (memory, trips, lane) =
        (k.argument(Argument::Global), k.argument(Argument::Value(4)), k.input(Input::LocalIdX));
    let (tile, own) = (Tile::of(&k), k.op(op::V_LSHLREV_B32_e64, (4, lane))?);
    let place = |index: usize| Arg::offset(16 * index as i64);
    let queries = (0..rows * depth).map(|index| k.op(tile.global_load, (own, memory, place(index))));
    let queries = queries.collect::<Result<Vec<_>>>()?;
    let mut carried: Vec<Value> = (0..rows * depth).map(|_| tile.zero(&mut k)).collect();
    carried.extend((0..2 * rows).map(|_| k.vector(&[0])));
    carried.extend([own, trips]);
    let carried = k.repeat(carried, |k, mut carried| {
        let [state @ .., offset, trips] = &mut carried[..] else { unreachable!() };
        let (outputs, statistics) = state.split_at_mut(rows * depth);
        let (mut keys, mut values) = (vec![None; 2 * depth], vec![None; 2 * depth]);
        for (row, [most, total]) in statistics.as_chunks_mut().0.iter_mut().enumerate() {
            let mut scores = [tile.zero(k), tile.zero(k)];
            for (index, key) in keys.iter_mut().enumerate() {
                let key = *key.insert(key.map_or_else(|| k.op(tile.global_load, (*offset, memory, place(index))), Ok)?);
                let (query, score) = (queries[row * depth + index % depth], &mut scores[index / depth]);
                *score = k.op(tile.multiply, (key, query, *score))?;
            }
            let (weights, scale) = softmax(k, scores, tile.width, (most, total))?;
            for (column, output) in outputs[row * depth..][..depth].iter_mut().enumerate() {
                let scaled = registers(*output, tile.width).map(|old| k.op(op::V_MUL_F32_e64, (old, scale)));
                let scaled = scaled.collect::<Result<Vec<_>>>()?;
                *output = k.tuple(&scaled)?;
                for (index, &weight) in (2 * column..).zip(&weights) {
                    let value = values[index].map_or_else(|| k.op(tile.lds_load, (own, place(index))), Ok)?;
                    *output = k.op(tile.multiply, (*values[index].insert(value), weight, *output))?;
                }
            }
        }
        (*offset, *trips) = (k.op(op::V_ADD_U32_e64, (1024, *offset))?, k.op(op::S_SUB_U32, (*trips, 1))?);
        Ok(Next::while_(k.op(op::S_CMP_LG_U32, (*trips, 0))?, carried))
    })?;
    let (outputs, statistics) = carried.split_at(rows * depth);
    store(&mut k, outputs, tile.width, own, memory)?;
    for (index, &statistic) in statistics[..2 * rows].iter().enumerate() {
        k.effect(op::GLOBAL_STORE_DWORD_SADDR, (own, statistic, memory, place(128 + index)))?;
    }
    Ok(k)
}

/// Brings a row's maximum and its total up to date. Returns the weights of `scores` as tiles of operands, and the factor
/// for all that has been summed before.
fn softmax(
    k: &mut Kernel,
    scores: [Value; 2],
    width: u8,
    (most, total): (&mut Value, &mut Value),
) -> Result<(Vec<Value>, Value)> {
    const SWAP_16_LANES: i64 = 0x401f;
    let mut all = scores.iter().flat_map(|&tile| registers(tile, width));
    let own = all.try_fold(*most, |most, score| k.op(op::V_MAX_F32_e64, (most, score)))?;
    let other = k.op(op::DS_SWIZZLE_B32, (own, Arg::offset(SWAP_16_LANES)))?;
    let new = k.op(op::V_MAX_F32_e64, (own, other))?;
    let weigh =
        |k: &mut Kernel, score| k.op(op::V_SUB_F32_e64, (score, new)).and_then(|it| k.op(op::V_EXP_F32_e64, it));
    let scale = weigh(k, std::mem::replace(most, new))?;
    *total = k.op(op::V_MUL_F32_e64, (*total, scale))?;
    let mut weights = Vec::new();
    for tile in scores {
        let mut pairs = Vec::new();
        for &[low, high] in registers(tile, width).collect::<Vec<_>>().as_chunks().0 {
            let (low, high) = (weigh(k, low)?, weigh(k, high)?);
            *total = [low, high].into_iter().try_fold(*total, |total, it| k.op(op::V_ADD_F32_e64, (total, it)))?;
            pairs.push(k.op(op::V_CVT_PKRTZ_F16_F32_e64, (low, high))?);
        }
        weights.push(k.tuple(&pairs)?);
    }
    Ok((weights, scale))
}

/// How many reloads finished code has, and how many of them are waited for at once: nothing but spill code, waits and
/// padding stands between the reload and a use of it, or of a later one.
pub fn reloads(function: &Function) -> (usize, usize) {
    let (mut all, mut awaited, mut recent) = (0, 0, Vec::<PhysReg>::new());
    for inst in (0..function.num_insts()).map(Inst::new) {
        let (description, operands) = (function.description(inst), function.operands(inst));
        if description.has(Flags::SCRATCH) {
            all += usize::from(description.has(Flags::MAY_LOAD));
            recent.extend(operands[0].as_physical().filter(|_| description.has(Flags::MAY_LOAD)));
        } else if !matches!(description.unit(), Unit::None | Unit::Control) && !description.has(Flags::SOPP) {
            let is_used =
                |reload: &PhysReg| operands.iter().filter_map(Operand::as_physical).any(|it| it.overlaps(*reload));
            awaited += recent.iter().rposition(is_used).map_or(0, |last| last + 1);
            recent.clear();
        }
    }
    (all, awaited)
}
