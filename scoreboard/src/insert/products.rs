//! Forms chains of matrix products, and adds the workarounds that they need.
//!
//! The products of a chain are issued back to back and read their common src1 once. All but the last are `{Atomic}`,
//! the waits come before the first, and the last sets the one token.

use gpu_flow::{Block, Inst};
use gpu_targets::waits::{Errata, PipeId};

use super::program::{ChainLink, Op, Program};
use crate::{Access, Error, Execution, Lanes, MAX_REGISTERS, NewInst, Operand, Options, Origin, Product};

/// The registers that a dummy product writes.
pub const DUMMY_PRODUCT_REGISTERS: u16 = 8;

/// The depth that the products of a chain must have.
const CHAIN_DEPTH: u8 = 8;

/// A matrix product and its place.
pub(super) struct ProductSite {
    /// In [`Program::ops`].
    pub index: usize,
    pub block: Block,
    pub inst: Inst,
    pub product: Product,
    pub lanes: Lanes,
}

/// Rewrites `program`, whose products are `sites`.
pub(super) fn arrange(
    program: &mut Program,
    sites: &[ProductSite],
    errata: &Errata,
    diverges: bool,
    registers: u16,
    options: &Options,
) -> Result<(), Error> {
    let spare = spare_registers(program, registers, options);
    let old = std::mem::take(&mut program.ops);
    // For each chain, its block and how many instructions were added before it.
    let mut added = Vec::new();
    let (mut copied, mut rest, mut previous) = (0, sites, &sites[..0]);
    while let Some(first) = rest.first() {
        let chain;
        (chain, rest) = rest.split_at(chain_length(program, &old, rest));
        let between = &old[copied..first.index];
        program.ops.extend_from_slice(between);
        let start = program.ops.len();
        let starts_block = previous.last().is_none_or(|last| last.block != first.block);

        let follows_predicated_load = between.iter().any(|op| is_predicated_load(program, op));
        if errata.stale_factor_after_divergence && diverges && (starts_block || follows_predicated_load) {
            touch_factor(program, first.product.factor);
        }
        let head = program.ops.len();
        let repeats_factor = matches!(previous, [only] if only.product.factor == first.product.factor);
        let is_exposed = starts_block || chain.len() > 1 || repeats_factor;
        if errata.dummy_product && (first.product.depth, first.product.rows) == (8, 8) && is_exposed {
            let register = spare.ok_or(Error::NoSpareRegisters(first.inst))?;
            program.ops.push(Op::new(
                Origin::New(NewInst::DummyProduct { register }),
                old[first.index].execution,
                0..0,
            ));
        }
        added.push((first.block, program.ops.len() - start));

        copied = first.index + chain.len();
        program.ops.extend_from_slice(&old[first.index..copied]);
        link(&mut program.ops[head..], old[first.index].touches.start);
        previous = chain;
    }
    program.ops.extend_from_slice(&old[copied..]);

    let (mut added, mut total) = (added.into_iter().peekable(), 0);
    for (block, end) in (0..).map(Block::from_u32).zip(&mut program.block_ends) {
        while let Some((_, count)) = added.next_if(|&(of, _)| of == block) {
            total += count as u32;
        }
        *end += total;
    }
    Ok(())
}

/// How many of `sites`, from the first on, can form a chain.
fn chain_length(program: &Program, ops: &[Op], sites: &[ProductSite]) -> usize {
    let first = &sites[0];
    let (mut read, mut written) = ([false; MAX_REGISTERS as usize], [false; MAX_REGISTERS as usize]);
    let mut fits = |(position, site): (usize, &ProductSite)| {
        let is_alike = (site.index, site.block, site.lanes) == (first.index + position, first.block, first.lanes)
            && Product { rows: first.product.rows, ..site.product } == first.product
            && site.product.depth == CHAIN_DEPTH;
        let touches = program.touches_in(&ops[site.index].touches).iter();
        let accesses = touches.flat_map(|touch| touch.registers().map(|it| (usize::from(it), touch.slot.is_write())));
        let accesses: Vec<_> = accesses.collect();
        let is_independent =
            accesses.iter().all(|&(register, writes)| !(written[register] || (writes && read[register])));
        for (register, writes) in accesses {
            (if writes { &mut written } else { &mut read })[register] = true;
        }
        is_alike && is_independent
    };
    sites.iter().enumerate().take_while(|&site| fits(site)).count().max(1)
}

/// Makes one chain of `ops`, whose touches lie in one run from `first_touch` on.
fn link(ops: &mut [Op], first_touch: u32) {
    if let [first, middle @ .., last] = ops {
        (first.link, first.touches, last.link) = (ChainLink::First, first_touch..last.touches.end, ChainLink::Last);
        middle.iter_mut().for_each(|op| op.link = ChainLink::Middle);
    }
}

fn is_predicated_load(program: &Program, op: &Op) -> bool {
    let touches = program.touches_in(&op.touches);
    matches!(op.execution, Execution::Message(_))
        && touches.iter().any(|touch| !touch.outlasts_issue())
        && touches.iter().any(|touch| touch.slot.is_write())
}

fn touch_factor(program: &mut Program, register: u8) {
    let operands =
        [Access::Write, Access::Read].map(|it| Operand::registers(it, register.into()..u16::from(register) + 1));
    let (new, touches) = (Origin::New(NewInst::TouchFactor { register }), program.add_touches(operands));
    let op = Op::new(new, Execution::InOrder(PipeId::Integer), touches);
    program.ops.push(Op { source_pipe: Some(PipeId::Integer), ..op });
}

/// The first of the highest run of registers that is long enough for a dummy product, and that nothing touches.
fn spare_registers(program: &Program, registers: u16, options: &Options) -> Option<u8> {
    let mut is_used = vec![false; MAX_REGISTERS.into()];
    // The hardware uses r0 and r1 when it preempts a thread.
    let at_entry = options.entry.in_flight.iter().flat_map(|(_, operand)| operand.first..operand.first + operand.len);
    let touched = program.touches.iter().flat_map(|touch| touch.registers());
    touched.chain(at_entry).chain(0..2).for_each(|register| is_used[usize::from(register)] = true);
    let mut runs = is_used[..registers.into()].windows(DUMMY_PRODUCT_REGISTERS.into());
    runs.rposition(|run| !run.contains(&true)).map(|first| first as u8)
}
