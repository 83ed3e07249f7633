//! What a function's variables in local memory ask of its launch. Selection notes that, and MIR does not say it, so
//! it is read from the IR again.

use std::collections::{HashMap, HashSet};

use gpu_formats::mir::{Function, Ir, MetadataId, Module, global_names};

use super::patches::{EmbeddedIr, Patch, range_of};

const NAMED_BARRIER: &str = "target(\"amdgcn.named.barrier\"";

/// A variable in local memory, as `llc` prints it.
struct Variable<'a> {
    /// With its `@`.
    name: &'a str,
    is_external: bool,
    /// Its type, and the rest of its line.
    declaration: &'a str,
}

/// The lines of `ir` that come before its functions.
fn preamble<'a>(ir: &Ir<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    ir.text().lines().map(str::trim_start).take_while(|line| !line.starts_with("define "))
}

fn variables<'a>(ir: &Ir<'a>) -> impl Iterator<Item = Variable<'a>> + use<'a> {
    preamble(ir).filter(|line| line.starts_with('@')).filter_map(|line| {
        let name = global_names(line).next()?;
        let (modifiers, rest) = line[name.len()..].split_once(" addrspace(3) ")?;
        let rest = rest.trim_start_matches("externally_initialized ");
        let declaration = rest.strip_prefix("global ").or_else(|| rest.strip_prefix("constant "))?;
        Some(Variable { name, is_external: modifiers.starts_with(" = external"), declaration })
    })
}

/// Counts the scalars in a type. A named barrier and a vector each count as one.
struct Types<'a> {
    named: HashMap<&'a str, &'a str>,
}

impl<'a> Types<'a> {
    fn of(ir: &Ir<'a>) -> Self {
        Self {
            named: preamble(ir).filter(|line| line.starts_with('%')).filter_map(|l| l.split_once(" = type ")).collect(),
        }
    }

    /// The scalars and the named barriers in the type that `text` starts with, and the text after the type.
    fn count(&self, text: &'a str) -> Option<([u64; 2], &'a str)> {
        if let Some(array) = text.strip_prefix('[') {
            let (length, element) = array.split_once(" x ")?;
            let (length, (counts, rest)) = (length.parse::<u64>().ok()?, self.count(element)?);
            return Some((counts.map(|count| count.saturating_mul(length)), rest.strip_prefix(']')?));
        }
        if let Some(mut rest) = text.strip_prefix('{').or_else(|| text.strip_prefix("<{")) {
            let mut total = [0u64; 2];
            loop {
                rest = rest.trim_start_matches([' ', ',']);
                if let Some(after) = rest.strip_prefix(if text.starts_with('<') { "}>" } else { "}" }) {
                    return Some((total, after));
                }
                let (counts, after) = self.count(rest)?;
                (total, rest) = ([0, 1].map(|index| total[index].saturating_add(counts[index])), after);
            }
        }
        let length = match text.as_bytes() {
            [b'%', b'"', ..] => text[2..].find('"')? + 3,
            [b'<', ..] => text.find('>')? + 1,
            _ if text.starts_with("target(") || text.starts_with("ptr addrspace(") => text.find(')')? + 1,
            _ => text.find([' ', ',', ']', '}']).unwrap_or(text.len()),
        };
        let (word, rest) = text.split_at(length);
        match self.named.get(word) {
            Some(definition) => Some((self.count(definition)?.0, rest)),
            None => (length > 0).then_some(([1, word.starts_with(NAMED_BARRIER).into()], rest)),
        }
    }
}

/// Tells `llc` which kernels use local memory whose size is set at launch, so that it lists the argument
/// `hidden_dynamic_lds_size`. It looks for the variable that it makes itself when a kernel's callee uses such memory.
pub(crate) fn declare_dynamic(embedded: &EmbeddedIr<'_>, module: &Module<'_>) -> Option<Patch> {
    let (ir, types) = (&embedded.ir, Types::of(&embedded.ir));
    let is_empty =
        |variable: &Variable<'_>| types.count(variable.declaration).is_some_and(|([scalars, _], _)| scalars == 0);
    let dynamic: Vec<_> = variables(ir).filter(|variable| variable.is_external && is_empty(variable)).collect();
    if dynamic.is_empty() || !ir.triple()?.ends_with("amdhsa") {
        return None;
    }
    // MIR has the greatest alignment of the variables that selection met. That tells nothing of one which may be
    // aligned to a byte, so there a mention in the IR counts as a use.
    let is_aligned = |variable: &&Variable<'_>| {
        variable.declaration.split(", ").any(|part| part.starts_with("align ") && part != "align 1")
    };
    let unaligned: HashSet<_> =
        dynamic.iter().filter(|variable| !is_aligned(variable)).map(|variable| variable.name).collect();
    let user = |function: &Function<'_>| {
        let kernel = ir.function(function.name()).filter(|function| function.is_entry())?;
        let has_met_one = function.info("dynLDSAlign").is_some_and(|alignment| alignment != "1");
        (has_met_one || global_names(kernel.text()).any(|name| unaligned.contains(name))).then_some(kernel)
    };
    let declared: HashSet<_> = dynamic.iter().map(|variable| variable.name[1..].trim_matches('"')).collect();
    let names =
        module.functions().iter().filter_map(user).map(|kernel| format!("llvm.amdgcn.{}.dynlds", kernel.name()));
    let missing = names.filter(|name| !declared.contains(name.as_str()));
    let lines: String = missing.map(|name| format!("@\"{name}\" = external addrspace(3) global [0 x i8]\n")).collect();
    Some(embedded.append(&lines))
}

/// For each variable that holds named barriers, the number of its last one. They are numbered from 1.
fn last_barriers<'a>(ir: &Ir<'a>) -> HashMap<&'a str, u64> {
    let types = Types::of(ir);
    let last = |variable: Variable<'a>| {
        let range = variable.declaration.split_once("!absolute_symbol !")?.1.split(',').next()?.trim().parse().ok()?;
        let address: u64 = ir.tuple(MetadataId(range))?.next()?.split(' ').nth(1)?.parse().ok()?;
        let ([_, barriers], _) = types.count(variable.declaration)?;
        // Bits 8:4 of the address are the number of the first barrier.
        Some((variable.name, (address >> 4 & 0x1f) + barriers.checked_sub(1)?))
    };
    variables(ir).filter_map(last).collect()
}

/// Patches the counts of named barriers in `assembly`, which `llc` made from `ir` and in which they are all 0.
///
/// Each function has a line `.set NAME.num_named_barrier, max(OWN, CALLEE.num_named_barrier, ...)`, and the descriptor
/// before a kernel's line has the result in blocks of four.
pub(crate) fn count_named_barriers(assembly: &str, ir: &Ir<'_>, emitted: &[String]) -> Vec<Patch> {
    const OF_MODULE: &str = "amdgpu.max_num_named_barrier";
    let barriers = last_barriers(ir);
    if barriers.is_empty() {
        return Vec::new();
    }
    let own = |name: &String| {
        let function = ir.function(name)?;
        let last = global_names(function.text()).filter_map(|name| barriers.get(name)).max();
        Some((last.copied().unwrap_or(0), function.is_entry()))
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
