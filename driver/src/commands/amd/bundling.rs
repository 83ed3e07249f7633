//! `compile` for several targets at once: a code object for each, in one offload bundle.

use gpu_amdgpu::object::target_id_in_header;
use gpu_formats::asm::Header;
use gpu_formats::containers::write_bundle;
use gpu_formats::mir::Ir;
use gpu_targets::Target;
use gpu_targets::amd::Settings;
use rayon::prelude::*;

use super::{routes, splice};
use crate::files::{Compiled, Emit, Error, Format, Input, Options, Statistics, TargetChoice};
use crate::toolchain::llvm::{named_feature, named_processor};

/// Compiles `inputs` to one code object, or to a bundle if `--target` lists several targets or the inputs name several.
pub(crate) fn compile(inputs: &[Input], options: &Options) -> Result<Compiled, Error> {
    let asked: Vec<_> = options.target.id.iter().flat_map(|list| list.split(',')).map(str::trim).collect();
    if asked.len() == 1 || (asked.is_empty() && inputs.len() == 1) {
        return routes::compile(inputs, options);
    }
    let named = inputs.par_iter().map(|input| named_target(input, options)).collect::<Vec<_>>();
    let named = named.into_iter().collect::<Result<Vec<_>, _>>()?;
    let targets = if asked.is_empty() { targets_of_inputs(&named) } else { listed_targets(&asked)? };
    if targets.len() < 2 {
        return routes::compile(inputs, options);
    }
    if options.emit == Emit::Asm || !options.dumps.after.is_empty() {
        return Err(Error::Usage("assembly and dumps are of one target; compile for each target alone".to_owned()));
    }
    let serves = |named: Option<&Target>, target| named.is_none_or(|named| named.links_with(target));
    if let Some((input, Some(own))) =
        inputs.iter().zip(&named).find(|(_, own)| !targets.iter().any(|it| serves(**own, it)))
    {
        return Err(input.error(format!("the code was made for {}, which --target does not list", own.id())));
    }
    let compile_for = |&target: &&'static Target| {
        let served = inputs.iter().zip(&named).filter(|(_, own)| serves(**own, target));
        let served: Vec<_> = served.map(|(input, _)| input.clone()).collect();
        if served.is_empty() {
            let advice = "add an input for it, or take it off the list";
            return Err(Error::Usage(format!(
                "--target lists {}, but every input was made for another target; {advice}",
                target.id()
            )));
        }
        let target = TargetChoice { id: Some(target.id().to_string()), ..options.target.clone() };
        routes::compile(&served, &Options { target, ..options.clone() })
    };
    let results: Vec<_> = targets.par_iter().with_max_len(1).map(compile_for).collect();
    bundle(results.into_iter().collect::<Result<_, _>>()?)
}

fn bundle(results: Vec<Compiled>) -> Result<Compiled, Error> {
    let (mut code_objects, mut all) = (Vec::new(), Statistics::default());
    for Compiled { bytes, mut statistics } in results {
        let id = target_id_in_header(&bytes).ok_or(Error::Usage("a bundle holds only code for HSA".to_owned()))?;
        if code_objects.iter().any(|(earlier, _)| *earlier == id) {
            return Err(Error::Usage(format!("two of the targets give code for {id}, and a bundle can hold only one")));
        }
        statistics.functions.iter_mut().for_each(|function| function.bundle_target = Some(id.clone()));
        all.merge(statistics);
        code_objects.push((id, bytes));
    }
    Ok(Compiled { bytes: write_bundle(&code_objects), statistics: all })
}

fn listed_targets(ids: &[&str]) -> Result<Vec<&'static Target>, Error> {
    let find = |&id: &&str| match TargetChoice::named(id).resolve(None, None)? {
        target if target.amd().is_some() => Ok(target),
        _ => Err(format!("a bundle holds only AMD's targets, and {id} is none")),
    };
    ids.iter().map(find).collect::<Result<_, _>>().map_err(Error::Usage)
}

/// The fewest targets that serve all inputs, in the inputs' order.
fn targets_of_inputs(named: &[Option<&'static Target>]) -> Vec<&'static Target> {
    let mut targets: Vec<&'static Target> = Vec::new();
    for &target in named.iter().flatten() {
        match targets.iter_mut().find(|earlier| earlier.links_with(target)) {
            Some(earlier) => *earlier = earlier.linked_with(target),
            None => targets.push(target),
        }
    }
    targets
}

/// The processor that `input` was made for, with the features of its target id, if it says.
fn named_target(input: &Input, options: &Options) -> Result<Option<&'static Target>, Error> {
    let text = splice::source_text(input, options)?;
    let find = |id: &str| TargetChoice::default().resolve(Some(id), None).map_err(|message| input.error(message));
    if input.format() == Format::Assembly {
        return Header::of_text(&text).processor.as_deref().map(find).transpose();
    }
    let ir = Ir::new(&text);
    let Some(processor) = named_processor(&ir) else { return Ok(None) };
    let (xnack, sramecc) = (named_feature(&ir, "xnack"), named_feature(&ir, "sramecc"));
    Ok(Some(find(processor)?.with_settings(Settings { xnack, sramecc, ..Settings::DEFAULT })))
}
