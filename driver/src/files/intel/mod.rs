//! The commands on G4 IR, for dg2.

mod allocation;
mod assembler;
mod listings;
mod report;
mod retry;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;

use gpu_formats::g4::{self, Kernel};
use gpu_targets::Vendor;
use rayon::prelude::*;

use super::{
    Activity, CodeRange, Compiled, Dg2Figures, Emit, Error, Format, Input, Options, Stage, Statistics, tuning,
};
use allocation::{Allocated, Variant};
use listings::Listings;
pub(super) use report::report;

/// Each kernel of a binary starts at a multiple of this many bytes.
const KERNEL_ALIGNMENT: usize = 64;

/// Keeps dg2 from the commands on waits.
pub(super) fn refuse_waits(input: &Input, options: &Options) -> Result<(), Error> {
    let is_named = options.target.resolve(None, None).is_ok_and(|target| target.vendor == Vendor::Intel);
    if is_named || input.format() == Format::G4 {
        return Err(input.error(
            "dg2 has no wait counters to insert or check: its instructions carry scoreboard marks, which iga64 \
             sets during `compile`",
        ));
    }
    Ok(())
}

pub(super) fn located(input: &Input) -> impl Fn(g4::Error) -> Error {
    |error| input.error_at(Some(error.line as usize), error.message)
}

pub(super) fn read<'t>(input: &'t Input, options: &Options) -> Result<Vec<Kernel<'t>>, Error> {
    options.target.resolve(Some("dg2"), None).map_err(|message| input.error(message))?;
    g4::read(input.text()?).map_err(located(input))
}

/// Allocates every kernel of `inputs`, in their order. Kernels of one name are variants, of which one is chosen.
fn allocate_all<'t>(inputs: &'t [Input], options: &Options, verify: bool) -> Result<Vec<Allocated<'t>>, Error> {
    if !options.allocation.pins.is_empty() || !options.allocation.no_spill.is_empty() {
        return Err(Error::Usage("--pin and --no-spill take MIR, not G4 IR".to_owned()));
    }
    if let Some((grfs, waves)) = options.allocation.grf.zip(options.allocation.waves)
        && retry::grfs_for(waves).is_some_and(|most| most < grfs)
    {
        return Err(Error::Usage(format!("{waves} threads do not fit with {grfs} GRFs; give --grf or --waves")));
    }
    let mut families: Vec<Vec<Variant>> = Vec::new();
    let mut by_name = HashMap::new();
    let read: Vec<_> = inputs.par_iter().map(|input| read(input, options)).collect();
    for (input, kernels) in inputs.iter().zip(read) {
        for kernel in kernels? {
            kernel.validate().map_err(located(input))?;
            let index = *by_name.entry(kernel.name()).or_insert(families.len());
            families.resize_with(families.len().max(index + 1), Vec::new);
            match families[index].iter().find(|known| known.kernel.simd() == kernel.simd()) {
                Some(known) if known.kernel.to_string() == kernel.to_string() => {}
                Some(Variant { input: first, .. }) => {
                    let (name, simd) = (kernel.name(), kernel.simd());
                    return Err(input.error(format!("{} has another {name} at SIMD{simd} already", first.name)));
                }
                None => families[index].push(Variant { input, kernel }),
            }
        }
    }
    let allocate = |family: Vec<Variant<'t>>| {
        let (mut lookup, variants) = (Statistics::default(), family.iter().map(|variant| &variant.kernel));
        let options = tuning::intel_options(family[0].input, variants.collect(), options, &mut lookup);
        let mut allocated = allocation::allocate(family, &options, verify)?;
        allocated.statistics.merge(lookup);
        Ok(allocated)
    };
    let results: Vec<_> = families.into_par_iter().map(allocate).collect();
    let mut dumps = Listings::new(options, Stage::Regalloc);
    let places: Vec<_> = results.iter().map(|it| it.as_ref().map_or(0, |it| dumps.add(it.input, &it.text))).collect();
    dumps.save("g4")?;
    let check = |(result, lines_before): (Result<Allocated<'t>, Error>, usize)| {
        result.and_then(|mut allocated| allocated.check(lines_before).map(|()| allocated))
    };
    results.into_par_iter().zip(places).map(check).collect::<Vec<_>>().into_iter().collect()
}

pub(super) fn allocate(input: &Input, options: &Options, output: &mut impl Write) -> Result<Statistics, Error> {
    let mut statistics = Statistics::default();
    for allocated in allocate_all(std::slice::from_ref(input), options, options.verify)? {
        output.write_all(allocated.text.as_bytes()).map_err(Error::io("the output".as_ref()))?;
        statistics.merge(allocated.statistics);
    }
    Ok(statistics)
}

/// The kernels one after another, as assembly or as encoded instructions.
pub(super) fn compile(inputs: &[Input], options: &Options) -> Result<Compiled, Error> {
    let mut compiled = Compiled { bytes: Vec::new(), statistics: Statistics::default() };
    let (mut dumps, mut kernels) = (Listings::new(options, Stage::Emit), Vec::new());
    for (number, Allocated { input, kernel, statistics, .. }) in
        allocate_all(inputs, options, true)?.into_iter().enumerate()
    {
        let assembly = kernel.assembly(number).map_err(located(input))?;
        dumps.add(input, &assembly);
        kernels.push((input, assembly, statistics));
    }
    dumps.save("asm")?;
    for (input, assembly, mut statistics) in kernels {
        if options.emit == Emit::Asm {
            compiled.bytes.extend(assembly.into_bytes());
        } else {
            compiled.bytes.resize(compiled.bytes.len().next_multiple_of(KERNEL_ALIGNMENT), 0);
            let (code, warnings) = statistics.time(Activity::Iga64, || assembler::assemble(&assembly, options))?;
            if !warnings.trim().is_empty() {
                statistics.warn(options, format!("{}: iga64 says:\n{}", input.name, warnings.trim()));
            }
            statistics.functions[0].allocation.code =
                Some(CodeRange { offset: compiled.bytes.len() as u32, bytes: code.len() as u32 });
            compiled.bytes.extend(code);
        }
        compiled.statistics.merge(statistics);
    }
    Ok(compiled)
}

pub(super) fn check_allocation(before: &Input, after: &Input, options: &Options) -> Result<Vec<String>, Error> {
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
    Ok(kernels.iter().map(|kernel| (kernel.name().to_owned(), allocation::figures(kernel))).collect())
}
