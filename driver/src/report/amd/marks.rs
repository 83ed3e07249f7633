//! Follows instructions through `llc`, which reorders them and rewrites their operands.
//!
//! Each gets a `debug-instr-number`, which changes no code. One that `llc` replaces loses it.

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Function, Module};
use gpu_isa::Unit;
use gpu_targets::Target;

use crate::toolchain::round_trip::patches::{self, Patch};

const KEYWORD: &str = "debug-instr-number ";
/// Above the numbers that the input may have of its own.
const FIRST: usize = 1_000_000_000;

/// The text of `module`, in which each instruction carries its number.
pub(super) fn marked(module: &Module<'_>, targets: &[&Target]) -> String {
    let marks = module.functions().iter().zip(targets).flat_map(|(function, target)| {
        (0..function.num_insts()).filter_map(move |index| mark(function, Inst::new(index), target))
    });
    patches::apply(module.source(), marks.collect())
}

fn mark(function: &Function<'_>, inst: Inst, target: &Target) -> Option<Patch> {
    let (span, annotations) = (function.source_span(inst)?, function.annotations(inst));
    let (text, number) = (function.text(span), FIRST + inst.index());
    let has_sources = function.operands(inst).last().is_some_and(|last| !last.is_def() || last.is_implicit());
    // `llc` refuses a number on an instruction that does not become machine code.
    if !has_sources || function.describe(inst, target)?.unit() == Unit::None {
        return None;
    }
    let (at, mark) = match annotations {
        "" => (text.find(" :: ").unwrap_or(text.len()), format!(", {KEYWORD}{number}")),
        _ if annotations.starts_with("debug-location") => (text.find(annotations)?, format!("{KEYWORD}{number}, ")),
        _ => return None,
    };
    let at = span.range().start + at;
    Some((at..at, mark))
}

/// The instruction of the marked module that `inst` is.
pub(super) fn origin(function: &Function<'_>, inst: Inst) -> Option<Inst> {
    let (_, rest) = function.annotations(inst).split_once(KEYWORD)?;
    Some(Inst::new(rest.split(',').next()?.trim().parse::<usize>().ok()?.checked_sub(FIRST)?))
}
