//! `report` for dg2: the allocated kernels, with the scoreboard marks that `iga64` gives them.

mod tokens;

use std::collections::HashMap;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::g4::{Kernel, Purpose, View};
use gpu_targets::DG2;

use super::allocation::Allocated;
use super::{allocate_all, assembler, located};
use crate::files::report::{Code, Kind, Pressure, Row, Section, Source};
use crate::files::{Activity, Error, Input, Options, Statistics};

pub(in crate::files) fn report(input: &Input, options: &Options) -> Result<(Vec<Section>, Statistics), Error> {
    let (mut sections, mut record) = (Vec::new(), Statistics::default());
    for Allocated { before, kernel, statistics, .. } in allocate_all(std::slice::from_ref(input), options, true)? {
        record.merge(statistics);
        sections.extend(before.map(|before| section(input, before, &kernel, options, &mut record)).transpose()?);
    }
    Ok((sections, record))
}

fn section(
    input: &Input,
    mut before: Kernel<'_>,
    after: &Kernel<'_>,
    options: &Options,
    record: &mut Statistics,
) -> Result<Section, Error> {
    let listed = before.listing().into_iter().flat_map(|block| block.instructions);
    let texts: HashMap<u32, String> = listed.map(|inst| (inst.line, inst.text)).collect();
    let grfs = after.grf_mode();
    let view = View::new(&mut before, grfs).map_err(|error| input.error(error))?;

    let mut code = code(after, &view);
    let assembly = after.assembly(0).map_err(located(input));
    let marked =
        assembly.and_then(|assembly| record.time(Activity::Iga64, || assembler::with_marks(&assembly, options)));
    let marked = marked.and_then(|marked| {
        tokens::apply(&code, &marked).ok_or_else(|| input.error("iga64's instructions are not those that it was given"))
    });
    let has_waits = marked.is_ok();
    match marked {
        Ok(marked) => code = marked,
        Err(error) => record.warn(options, format!("the report shows no waits for {}: {error}", after.name())),
    }

    let files = view.files();
    let source = Source {
        function: &view,
        files: &files,
        name: &|value| view.name(value).replace('`', ""),
        text: &|inst| texts.get(&view.line(inst)).cloned().unwrap_or_default(),
    };
    let mut pressures = Pressure::of(&source, &code, |group| files.budget[group.main.index()])
        .map_err(|error| input.error(format!("in {}: {error}", after.name())))?;
    if let Some(general) = pressures.last_mut() {
        general.set_aside("r0, r1, the copy of r0, large arrays", files.reserved.iter().count() as u32);
    }
    Ok(Section {
        name: after.name().to_owned(),
        target: &DG2,
        width: format!("SIMD{}, {grfs} GRFs", after.simd()),
        max_waves: DG2.max_waves(),
        code,
        has_waits,
        pressures,
        notes: Vec::new(),
    })
}

fn code(kernel: &Kernel<'_>, source: &View<'_, '_>) -> Code {
    let by_line: HashMap<u32, Inst> = (0..source.num_insts()).map(Inst::new).map(|it| (source.line(it), it)).collect();
    let mut code = Code::default();
    for block in kernel.listing() {
        code.blocks.push(block.instructions.len(), block.successors);
        code.labels.push(block.label.to_owned());
        code.rows.extend(block.instructions.into_iter().map(|inst| Row {
            kind: match inst.purpose {
                Purpose::Spill => Kind::Spill,
                Purpose::Fill => Kind::Reload,
                Purpose::Recompute | Purpose::Other => Kind::Plain,
            },
            source: by_line.get(&inst.line).copied().filter(|_| inst.purpose == Purpose::Other),
            text: inst.text,
            awaited: Vec::new(),
        }));
    }
    code
}
