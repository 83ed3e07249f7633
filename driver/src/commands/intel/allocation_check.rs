//! `check --allocation-of` for dg2.

use std::collections::{BTreeMap, HashMap, HashSet};

use gpu_formats::g4::{self, Kernel};

use crate::files::{Dg2Figures, Error, Format, Input, Options};
use crate::pipeline::g4::kernel::{located, read};
use crate::pipeline::g4::passes::figures;

pub(crate) fn check_allocation(before: &Input, after: &Input, options: &Options) -> Result<Vec<String>, Error> {
    let (inputs, mut results) = (read(before, options)?, read(after, options)?);
    let by_name: HashMap<_, _> = inputs.iter().map(|input| ((input.name(), input.simd()), input)).collect();
    let mut findings = Vec::new();
    for result in &mut results {
        if let Some(grfs) = options.allocation.grf {
            result.set_grfs(grfs);
        }
        match by_name.get(&(result.name(), result.simd())) {
            Some(input) => {
                findings.extend(g4::check(input, result).err().map(|fault| located(after)(fault).to_string()))
            }
            None => findings.push(format!(
                "{}: {} has no {} at SIMD{}",
                after.name,
                before.name,
                result.name(),
                result.simd()
            )),
        }
    }
    let names: HashSet<_> = results.iter().map(Kernel::name).collect();
    let missing = inputs.iter().filter(|input| !names.contains(input.name()));
    findings.extend(missing.map(|input| format!("{}: the kernel {} is missing", after.name, input.name())));
    Ok(findings)
}

/// For each kernel of `input`, if that is allocated G4 IR of any origin, its spills, bank conflicts and other costs.
pub fn allocation_costs(input: &Input, options: &Options) -> Result<BTreeMap<String, Dg2Figures>, Error> {
    let kernels = if input.format() == Format::G4 { read(input, options)? } else { Vec::new() };
    Ok(kernels.iter().map(|kernel| (kernel.name().to_owned(), figures(kernel))).collect())
}
