//! What a function's variables in local memory ask of its launch. Selection notes that, and MIR does not say it, so
//! it is read from the IR again.

use std::collections::HashMap;

use gpu_formats::mir::declarations::{self, Declarations, Global};
use gpu_formats::mir::{Function, Ir, IrFunction, Module, global_names};

use super::patches::{EmbeddedIr, Patch, range_of};

/// The variables in local memory that bear on a launch, by their names in the IR.
pub(crate) struct LocalMemory<'a> {
    /// Those whose size is set at launch, each with whether it is aligned to more than a byte.
    dynamic: HashMap<&'a str, bool>,
    /// For each that holds named barriers, the number of its last one. They are numbered from 1.
    last_barriers: HashMap<&'a str, u64>,
}

impl<'a> LocalMemory<'a> {
    pub fn of(ir: &Ir<'a>) -> Self {
        let variables = Declarations::local_variables(ir);
        let is_dynamic = |it: &&Global<'_>| !it.symbol.is_defined && it.ty.as_ref().is_some_and(|ty| ty.size == 0);
        let last_barrier = |Global { symbol, ty, .. }: &Global<'a>| {
            let further = ty.as_ref()?.named_barriers.checked_sub(1)?;
            let address = declarations::integer(ir.tuple(symbol.attachment("absolute_symbol")?)?.next()?)?;
            // Bits 8:4 of the address are the number of the first barrier.
            Some((symbol.name, (address >> 4 & 0x1f) + further))
        };
        Self {
            dynamic: variables
                .iter()
                .filter(is_dynamic)
                .map(|it| (it.symbol.name, it.symbol.align > Some(1)))
                .collect(),
            last_barriers: variables.iter().filter_map(last_barrier).collect(),
        }
    }

    /// Whether `llc` has made the variable by which it knows that the callees of `kernel` use dynamic memory.
    fn is_marked(&self, kernel: IrFunction<'_>) -> bool {
        self.dynamic.contains_key(marker(kernel).as_str())
    }

    /// Whether the kernel `function` uses a variable whose size is set at launch.
    pub fn is_dynamic_in(&self, function: &Function<'_>) -> bool {
        let Some(kernel) = function.ir_function().filter(|it| !self.dynamic.is_empty() && it.is_entry()) else {
            return false;
        };
        // MIR has the greatest alignment of the variables that selection met. That tells nothing of one which may be
        // aligned to a byte, so there a mention in the IR counts as a use.
        let has_unaligned = self.dynamic.values().any(|&is_aligned| !is_aligned);
        function.info("dynLDSAlign").is_some_and(|alignment| alignment != "1")
            || self.is_marked(kernel)
            || has_unaligned && mentions(kernel).any(|name| self.dynamic.get(name) == Some(&false))
    }

    /// The number of the last named barrier that `function` itself names.
    fn own_barriers(&self, function: IrFunction<'_>) -> u64 {
        mentions(function).filter_map(|name| self.last_barriers.get(name).copied()).max().unwrap_or(0)
    }

    /// The named barriers that the kernel `function` needs. One that makes calls gets those of every function.
    pub fn named_barriers(&self, function: &Function<'_>) -> u64 {
        let Some(kernel) = function.ir_function().filter(|_| !self.last_barriers.is_empty()) else { return 0 };
        let has_calls = function.header().flag(&["frameInfo", "hasCalls"]);
        let callees = function.ir().functions().filter(|other| has_calls && !other.is_entry());
        callees.chain([kernel]).map(|function| self.own_barriers(function)).max().unwrap_or(0)
    }
}

fn marker(kernel: IrFunction<'_>) -> String {
    format!("llvm.amdgcn.{}.dynlds", kernel.name())
}

/// The globals that `function` names, without `@` and quotes.
fn mentions<'a>(function: IrFunction<'a>) -> impl Iterator<Item = &'a str> {
    global_names(function.text()).map(|name| name[1..].trim_matches('"'))
}

/// Tells `llc` which kernels use local memory whose size is set at launch, so that it lists the argument
/// `hidden_dynamic_lds_size`. It looks for the variable that it makes itself when a kernel's callee uses such memory.
pub(crate) fn declare_dynamic(embedded: &EmbeddedIr<'_>, module: &Module<'_>) -> Option<Patch> {
    let memory = LocalMemory::of(&embedded.ir);
    if memory.dynamic.is_empty() || !embedded.ir.triple()?.ends_with("amdhsa") {
        return None;
    }
    let users = module.functions().iter().filter(|it| memory.is_dynamic_in(it)).filter_map(Function::ir_function);
    let missing = users.filter(|&kernel| !memory.is_marked(kernel)).map(marker);
    let lines: String = missing.map(|name| format!("@\"{name}\" = external addrspace(3) global [0 x i8]\n")).collect();
    Some(embedded.append(&lines))
}

/// Patches the counts of named barriers in `assembly`, which `llc` made from `ir` and in which they are all 0.
///
/// Each function has a line `.set NAME.num_named_barrier, max(OWN, CALLEE.num_named_barrier, ...)`, and the descriptor
/// before a kernel's line has the result in blocks of four.
pub(crate) fn count_named_barriers(assembly: &str, ir: &Ir<'_>, emitted: &[String]) -> Vec<Patch> {
    const OF_MODULE: &str = "amdgpu.max_num_named_barrier";
    let memory = LocalMemory::of(ir);
    if memory.last_barriers.is_empty() {
        return Vec::new();
    }
    let own = |name: &String| {
        let function = ir.function(name)?;
        Some((memory.own_barriers(function), function.is_entry()))
    };
    let owns: Vec<_> = emitted.iter().filter_map(own).collect();
    let most_in_callees = owns.iter().filter(|(_, is_entry)| !is_entry).map(|&(own, _)| own).max().unwrap_or(0);
    let mut totals = HashMap::from([(OF_MODULE, most_in_callees)]);
    let (mut owns, mut directive, mut patches) = (owns.into_iter(), None, Vec::new());
    for line in assembly.lines() {
        directive = line.strip_prefix("\t\t.amdhsa_named_barrier_count ").or(directive);
        let Some(setting) = line.strip_prefix("\t.set ") else { continue };
        let (symbol, value) = match ["num_named_barrier, ", "num_named_barrier\", "].iter().find_map(|end| {
            let at = setting.find(end)? + end.len();
            Some((&setting[..at - 2], &setting[at..]))
        }) {
            Some(parts) => parts,
            None => continue,
        };
        let (own, _) = if symbol == OF_MODULE { (most_in_callees, false) } else { owns.next().unwrap_or_default() };
        // Callees come first, except in a circle of calls, where any function may be reached.
        let total = callee_symbols(value).map(|callee| totals.get(callee).copied().unwrap_or(most_in_callees));
        let total = total.fold(own, u64::max);
        totals.insert(symbol, total);
        patches.push((range_of(value, assembly), total.to_string()));
        patches.extend(directive.take().map(|blocks| (range_of(blocks, assembly), total.div_ceil(4).to_string())));
    }
    patches
}

/// The symbols in an expression such as `max(0, f.num_named_barrier, "a b.num_named_barrier")`.
fn callee_symbols(expression: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let words = expression.split(move |c| {
        is_quoted ^= c == '"';
        !is_quoted && matches!(c, '(' | ')' | ',' | ' ')
    });
    words.filter(|word| word.contains("num_named_barrier"))
}
