//! `report` for dg2: the allocated kernels with their scoreboard marks.

use std::collections::HashMap;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::g4::{Kernel, Purpose, View};
use gpu_scoreboard::{Link, Until};
use gpu_targets::DG2;

use super::{Awaited, Build, Code, Kind, Pressure, Row, Section, Source};
use crate::files::{Dg2Kernel, Error, Input, Options, Statistics};
use crate::pipeline::g4::kernel::Variant;
use crate::pipeline::g4::passes::{self, Finished};

pub(crate) fn report(input: &Input, options: &Options) -> Result<(Build, Statistics), Error> {
    let (mut sections, mut record) = (Vec::new(), Statistics::default());
    let kernels = Dg2Kernel::read(std::slice::from_ref(input), options)?;
    let explained = |_: &Dg2Kernel| Some(gpu_scoreboard::Options { explain: true, ..Default::default() });
    for Finished { mut kernel, statistics, .. } in passes::run_all(kernels, options, explained)? {
        record.merge(statistics);
        let Variant { original, kernel, .. } = kernel.variants.swap_remove(0);
        sections.extend(original.map(|before| section(input, before, &kernel)).transpose()?);
    }
    Ok((Build { name: input.name.clone(), sections, quotations: HashMap::new() }, record))
}

fn section(input: &Input, mut before: Kernel<'_>, after: &Kernel<'_>) -> Result<Section, Error> {
    let listed = before.listing().into_iter().flat_map(|block| block.instructions);
    let texts: HashMap<u32, String> = listed.map(|inst| (inst.line, inst.text)).collect();
    let grfs = after.grf_mode();
    let view = View::new(&mut before, grfs).map_err(|error| input.error(error))?;

    let code = code(after, &view);
    let files = view.files();
    let source = Source {
        function: &view,
        files: &files,
        name: &|value| view.name(value).replace('`', ""),
        variable: &|_| None,
        line: &|_| None,
        text: &|inst| texts.get(&view.line(inst)).cloned().unwrap_or_default(),
    };
    let mut pressures = Pressure::of(&source, &code, |group| files.budget[group.main.index()])
        .map_err(|error| input.error(format!("in {}: {error}", after.name())))?;
    if let Some(general) = pressures.last_mut() {
        general.set_aside("r0, r1, the copy of r0, large arrays, dummy products", files.reserved.iter().count() as u32);
    }
    Ok(Section {
        name: after.name().to_owned(),
        target: &DG2,
        width: format!("SIMD{}, {grfs} GRFs", after.simd()),
        launch: None,
        code,
        has_waits: true,
        pressures,
        stated_spills: None,
        was_allocated: false,
        notes: Vec::new(),
    })
}

fn code(kernel: &Kernel<'_>, source: &View<'_, '_>) -> Code {
    let by_line: HashMap<u32, Inst> = (0..source.num_insts()).map(Inst::new).map(|it| (source.line(it), it)).collect();
    let mut code = Code::default();
    // For each line of the marking that is an instruction, its index among the lines.
    let mut lines = Vec::new();
    for block in kernel.listing() {
        lines.extend(block.instructions.iter().map(|inst| inst.position));
        code.blocks.push(block.instructions.len(), block.successors);
        code.labels.push(block.label.to_owned());
        code.rows.extend(block.instructions.into_iter().map(|inst| Row {
            kind: match inst.purpose {
                Purpose::Spill => Kind::Spill,
                Purpose::Fill => Kind::Reload,
                Purpose::Recompute | Purpose::Scoreboard | Purpose::Other => Kind::Plain,
            },
            registers: 1,
            origins: Vec::from_iter(by_line.get(&inst.line).copied().filter(|_| inst.purpose == Purpose::Other)),
            text: inst.text,
            ..Row::default()
        }));
    }
    let row = |line: usize| lines.partition_point(|&position| position < line);
    for Link { line, token, until, holders } in kernel.marking().map_or(&[][..], |marking| &marking.links) {
        let what = if *until == Until::Finished { "must have finished" } else { "must have read its sources" };
        code.rows[row(*line)].awaited.push(Awaited {
            why: format!("${token}: the holder {what}"),
            rows: holders.iter().copied().map(row).collect(),
            is_partial: holders.len() == Link::MAX_HOLDERS,
        });
    }
    code
}
