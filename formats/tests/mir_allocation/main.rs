//! Allocated MIR, judged by reading it back and by running it.

mod corpus;
mod edited;
mod inactive_lanes;
mod interpreter;
mod moves;
mod operand_rules;
mod storage;

use gpu_formats::mir::regalloc::Facts;
use gpu_formats::mir::{Module, readback};
use gpu_regalloc::{Allocator, Files, Options};
use gpu_targets::Target;

/// `text` with the registers of every function allocated, after `limit` has had its say on them.
fn allocate(text: &str, target: &Target, limit: impl Fn(&mut Files)) -> Result<String, String> {
    let (mut module, mut allocator) = (Module::parse(text).unwrap(), Allocator::new());
    for function in module.functions_mut() {
        let mut facts = Facts::read(function, target).unwrap();
        limit(facts.files_mut());
        let options = Options { track_values: facts.has_debug_values(), ..Options::default() };
        let allocation = allocator.run(&facts.view(function).unwrap(), facts.files(), &options);
        let allocation = allocation.map_err(|error| format!("`{}` is not allocated: {error}", function.name()))?;
        facts.apply(function, &allocation);
    }
    Ok(module.to_string())
}

/// The first finding of the checker, which reads the allocation back from `after`.
fn read_back(
    before: &Module,
    after: &Module,
    target: &Target,
    limit: impl Fn(&mut Files),
) -> Result<(), readback::Finding> {
    readback::pair_functions(before, after)?.try_for_each(|(before, after)| {
        let mut facts = Facts::read(before, target).unwrap();
        limit(facts.files_mut());
        readback::check(before, &facts, after)
    })
}

/// How many instructions the interpreter covered, unless it saw a difference.
fn interpret(before: &Module, after: &Module) -> Result<usize, String> {
    before.functions().iter().zip(after.functions()).map(|(before, after)| interpreter::compare(before, after)).sum()
}
