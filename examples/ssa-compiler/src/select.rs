//! Instruction selection. This is all that the compiler knows of GPUs, and all its glue to the back end.

use std::collections::HashMap;

use gpu_passes::amdgpu::kernel::{Arg, Argument, Fence, Input, Kernel, Next, Result, Value};
use gpu_passes::isa::{Opcode, op};
use gpu_passes::targets::{Launch, Target};

use crate::ir::{Op, Region, Source, Statement, Var};

/// A product of matrices of halves on CDNA3, RDNA3, RDNA4 and gfx1250. The last sums 32 terms, and the others 16.
const PRODUCTS: [Opcode; 4] = [
    op::V_MFMA_F32_16X16X16F16_e64,
    op::V_WMMA_F32_16X16X16_F16_threeaddr_w32,
    op::V_WMMA_F32_16X16X16_F16_w32_threeaddr,
    op::V_WMMA_F32_16X16X32_F16_w32_threeaddr,
];

/// `body` in the instructions of `target`.
pub fn kernel(name: &str, body: &Region, target: &Target, launch: Launch) -> Result<Kernel> {
    let mut k = Kernel::new(name, target, launch);
    let (buffer, shared) = (k.argument(Argument::Global), Arg::offset(k.lds(4 * launch.workgroup_size, 4)?.into()));
    let product = PRODUCTS.into_iter().find(|&opcode| k.has(opcode)).unwrap_or(PRODUCTS[0]);
    Scope { buffer, shared, product, values: HashMap::new() }.region(&mut k, body, &[])?;
    Ok(k)
}

#[derive(Clone)]
struct Scope {
    buffer: Value,
    shared: Arg,
    product: Opcode,
    values: HashMap<Var, Value>,
}

impl Scope {
    fn region(&self, k: &mut Kernel, region: &Region, arguments: &[Value]) -> Result<Vec<Value>> {
        let mut inner = self.clone();
        inner.values.extend(region.parameters.iter().zip(arguments));
        for statement in &region.statements {
            let results = inner.statement(k, statement)?;
            inner.values.extend(statement.results.iter().zip(&results));
        }
        Ok(region.yields.iter().map(|var| inner.values[var]).collect())
    }

    fn statement(&self, k: &mut Kernel, Statement { op, sources, .. }: &Statement) -> Result<Vec<Value>> {
        let value = |source: &Source| if let Source::Var(var) = source { Some(self.values[var]) } else { None };
        let values: Vec<_> = sources.iter().filter_map(value).collect();
        let arg = |source: &Source| match *source {
            Source::Var(var) => Arg::from(self.values[&var]),
            Source::Number(number) => Arg::from(number),
        };
        let args: Vec<_> = sources.iter().map(arg).collect();
        let (buffer, at) = (self.buffer, |offset: u32| Arg::offset(offset.into()));
        let result = match op {
            Op::Item => k.input(Input::LocalIdX),
            Op::Copy => k.op(op::V_MOV_B32_e32, args)?,
            Op::Add => k.op(op::V_ADD_U32_e64, args)?,
            Op::Subtract => k.op(op::V_SUB_U32_e64, args)?,
            Op::Multiply => k.op(op::V_MUL_LO_U32_e64, args)?,
            Op::And => k.op(op::V_AND_B32_e64, args)?,
            Op::ShiftRight => k.op(op::V_LSHRREV_B32_e64, args)?,
            Op::Less => k.op(op::V_CMP_LT_U32_e64, args)?,
            Op::Load(offset) => k.op(op::GLOBAL_LOAD_DWORD_SADDR, (args[0], buffer, at(*offset)))?,
            Op::Store(offset) => {
                return none(k.effect(op::GLOBAL_STORE_DWORD_SADDR, (args[0], args[1], buffer, at(*offset))));
            }
            Op::LoadShared => k.op(op::DS_READ_B32_gfx9, (args[0], self.shared))?,
            Op::StoreShared => return none(k.effect(op::DS_WRITE_B32_gfx9, (args[0], args[1], self.shared))),
            Op::Barrier => {
                k.barrier(Fence::workgroup());
                return Ok(Vec::new());
            }
            Op::LoadMatrix(offset) => {
                let words = k.sources(self.product)?[0].1.registers(k.target().wave_size);
                let load = |word: u32| k.op(op::GLOBAL_LOAD_DWORDX2_SADDR, (args[0], buffer, at(offset + 4 * word)));
                let pairs = (0..words.into()).step_by(2).map(load).collect::<Result<Vec<_>>>()?;
                k.tuple(&pairs)?
            }
            Op::MultiplyMatrices => k.op(self.product, (args[0], args[1], 0))?,
            Op::FirstElement => k.op(op::V_CVT_I32_F32_e64, values[0].part(0, 1).expect("a product has elements"))?,
            Op::If(a, b) => return k.if_else(values[0], |k| self.region(k, a, &[]), |k| self.region(k, b, &[])),
            Op::Loop(body) => {
                return k.repeat(values, |k, carried| {
                    let yields = self.region(k, body, &carried)?;
                    Ok(Next::while_(yields[0], yields[1..].to_vec()))
                });
            }
        };
        Ok(vec![result])
    }
}

fn none(done: Result<()>) -> Result<Vec<Value>> {
    done.map(|()| Vec::new())
}
