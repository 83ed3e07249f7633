//! Keeps the functions that the IR defines in step with the machine functions, as `llc` needs when it starts from MIR.

use std::collections::{BTreeSet, HashMap, HashSet};

use gpu_formats::mir::{Ir, global_names};

use super::patches::{Patch, apply, range_of};

/// `source` with a name for each unnamed global, if a function is among them: MIR finds a function by its name.
/// The names have the form that `llc` gives such symbols.
pub(crate) fn name_unnamed(source: &str) -> Option<String> {
    let number = |name: &str| name.strip_prefix('@')?.parse::<u32>().ok();
    let is_function = |name: &str| source[range_of(name, source).end..].trim_ascii_start().starts_with('(');
    if !global_names(source).any(|name| number(name).is_some() && is_function(name)) {
        return None;
    }
    let taken: HashSet<_> = global_names(source).collect();
    let numbers: BTreeSet<_> = global_names(source).filter_map(number).collect();
    let free = (1..).map(|count| format!("@__unnamed_{count}")).filter(|name| !taken.contains(name.as_str()));
    let names: HashMap<_, _> = numbers.into_iter().zip(free).collect();
    let rename = |name| Some((range_of(name, source), names[&number(name)?].clone()));
    Some(apply(source, global_names(source).filter_map(rename).collect()))
}

/// Tells `llc` to make no code for the functions of `ir` that are not among `machine_functions`. Selection passes
/// over an internal function that nothing reaches, and a restart would crash on its empty body. `ir` is part of `mir`.
pub(crate) fn skip_unselected(mir: &str, ir: &Ir<'_>, machine_functions: &[String]) -> Vec<Patch> {
    let selected: HashSet<_> = machine_functions.iter().map(String::as_str).collect();
    let mut patches = Vec::new();
    for function in ir.functions().filter(|function| !selected.contains(&*function.symbol())) {
        let signature = function.signature();
        let Some(linkage) = signature.split(' ').nth(1).filter(|word| matches!(*word, "internal" | "private")) else {
            continue;
        };
        patches.push((range_of(linkage, mir), "available_externally".to_owned()));
        // A function without code cannot be in a comdat.
        patches.extend(comdat(signature).map(|comdat| (range_of(comdat, mir), String::new())));
    }
    patches
}

/// The words ` comdat` or ` comdat($name)` of a `define` line.
fn comdat(signature: &str) -> Option<&str> {
    let is_unquoted = |&(at, _): &(usize, &str)| signature[..at].matches('"').count().is_multiple_of(2);
    let (start, word) = signature.match_indices(" comdat").find(is_unquoted)?;
    let has_name = signature[start + word.len()..].starts_with('(');
    let end = match has_name {
        true => signature.match_indices(')').filter(|&(at, _)| at > start).find(is_unquoted)?.0 + 1,
        false => start + word.len(),
    };
    Some(&signature[start..end])
}

/// Puts the definitions of `ir` in the order of `machine_functions`, in which selection has put callees first.
/// A restart emits functions in the order of the IR. Where functions call each other in a circle, `llc` counts only
/// the registers of the callees that it has already emitted, so another order gives a kernel too few.
pub(crate) fn callees_first(mir: &str, ir: &Ir<'_>, machine_functions: &[String]) -> Vec<Patch> {
    let wanted: Vec<_> = machine_functions.iter().filter_map(|name| Some(ir.function(name)?.text())).collect();
    let mut places: Vec<_> = wanted.iter().map(|text| range_of(text, mir)).collect();
    places.sort_by_key(|place| place.start);
    let moved = places.into_iter().zip(wanted).filter(|(place, text)| *place != range_of(text, mir));
    moved.map(|(place, text)| (place, text.to_owned())).collect()
}
