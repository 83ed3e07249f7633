//! The sections of a code object, or of assembly.

use std::collections::HashMap;

use gpu_amdgpu::Code as _;
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::asm::{Assembly, Function, Object, ReadError};
use gpu_formats::source_lines::{self, Address};
use gpu_isa::{Bank, Flags, OperandKind, Role, op};
use gpu_regalloc::Files;
use gpu_targets::{FileId, Launch};

use super::{awaited, physical};
use crate::commands::amd::{target_of_object, with_assembly};
use crate::commands::intel;
use crate::files::{Error, Format, Input, KernelReport, Options, inspect};
use crate::report::{Build, Code, Kind, Line, Pressure, Row, Section, Source};

const SPILLS_ARE_INFERRED: &str = "Finished code does not say which instructions are spill code. The totals are those \
    of its metadata; marked are the accesses of scratch memory at a fixed address, and of a fixed lane.";

pub(crate) fn of_finished_code(input: &Input, options: &Options) -> Result<Build, Error> {
    if intel::is_for_dg2(input, options) {
        return Err(input.error("for dg2, `report` takes G4 IR"));
    }
    let is_object = input.format() == Format::CodeObject;
    // A piece of assembly need not have descriptors, nor even assemble.
    let kernels = inspect(input, options)
        .map(|(_, kernels)| kernels)
        .or_else(|error| if is_object { Err(error) } else { Ok(Vec::new()) })?;
    let kernels: HashMap<_, _> = kernels.iter().map(|kernel| (kernel.name.as_str(), kernel)).collect();
    let mut sections = Vec::new();
    let mut add = |assembly: &Assembly<'_>, text: Option<&str>| {
        let mut lines = source_lines(input, assembly, text).into_iter();
        sections.extend(assembly.functions().map(|function| {
            let lines: Vec<_> = (0..function.num_insts()).map(|_| lines.next().flatten()).collect();
            section(&function, function.name().and_then(|name| kernels.get(name).copied()), &lines, options)
        }));
    };
    if is_object {
        let object = Object::parse(&input.bytes).map_err(|error| input.error(error))?;
        let target = target_of_object(input, &object, options)?;
        let visited = object.visit(&object.whole(), target, |assembly| {
            add(assembly, None);
            Ok::<_, ReadError>(())
        });
        visited.map_err(|error| input.error(error))?;
    } else {
        with_assembly(input, options, false, |loaded| {
            add(&loaded.assembly, Some(loaded.text));
            Ok(())
        })?;
    }
    if sections.is_empty() {
        return Err(input.error("there is no function in it"));
    }
    Ok(Build { name: input.name.clone(), sections, quotations: HashMap::new() })
}

/// For each instruction of each function in turn. `text` is what `assembly` was read from, unless that is bytes.
fn source_lines(input: &Input, assembly: &Assembly<'_>, text: Option<&str>) -> Vec<Option<Line>> {
    let places = |function: Function<'_>| {
        (0..function.num_insts()).map(|inst| function.location(Inst::new(inst))).collect::<Vec<_>>()
    };
    let places: Vec<_> = assembly.functions().flat_map(places).collect();
    let locations = match text {
        Some(text) => source_lines::in_assembly(text, &places.iter().map(|place| place.line).collect::<Vec<_>>()),
        None => {
            let addresses =
                places.iter().map(|it| Address { section: it.section.as_deref(), address: it.address.unwrap_or(0) });
            source_lines::in_code_object(&input.bytes, &addresses.collect::<Vec<_>>()).unwrap_or_default()
        }
    };
    locations.into_iter().map(|location| location.map(Into::into)).collect()
}

fn section(
    function: &Function<'_>,
    kernel: Option<&KernelReport>,
    lines: &[Option<Line>],
    options: &Options,
) -> Section {
    let (target, mut notes) = (function.target(), vec![physical::DEMAND_IS_PHYSICAL.to_owned()]);
    let stated_spills = kernel.and_then(|kernel| kernel.vgpr_spills.zip(kernel.sgpr_spills));
    let waits = awaited::explain(function, target, options, &HashMap::new());
    let waits = waits.inspect_err(|cause| notes.push(format!("The waits were not analysed: {cause}")));
    let (has_waits, mut waits) = (waits.is_ok(), waits.unwrap_or_default());

    // Padding and data that execution does not reach get no rows.
    let (mut code, insts): (_, Vec<_>) = (Code::default(), function.insts().collect());
    for block in function.blocks() {
        let count = function.block_insts(block).iter().filter(|inst| insts.binary_search(inst).is_ok()).count();
        code.blocks.push(count, function.successors(block).iter().copied());
        code.labels.push(String::new());
    }
    code.rows.extend(insts.iter().map(|&inst| {
        let (kind, registers) = spill_code(function, inst, stated_spills.unwrap_or_default()).unwrap_or_default();
        let awaited =
            waits.remove(&inst).map(|wait| wait.in_rows(|inst| insts.binary_search(&inst).ok())).unwrap_or_default();
        Row {
            text: function.text(inst),
            kind,
            registers,
            origins: vec![inst],
            line: lines[inst.index()].clone(),
            awaited,
        }
    }));
    code.give_lines_to_spill_code();
    notes.extend(code.rows.iter().any(|row| row.registers > 0).then(|| SPILLS_ARE_INFERRED.to_owned()));
    notes.extend(physical::note_on_calls(function.code(), target).filter(|_| kernel.is_none()));

    let measure = || -> Result<_, Box<dyn std::error::Error>> {
        // The code may take all registers that there are, whatever its launch.
        let files = Files { budget: target.registers.counts(), ..Files::new(target, &Launch::workgroup(1)) };
        let source = Source {
            function: &physical::FixedOperands(function.code()),
            files: &files,
            name: &|value| value.to_string(),
            variable: &|_| None,
            line: &|inst| lines[inst.index()].clone(),
            text: &|inst| function.text(inst),
        };
        let named = physical::registers_used(function.code());
        let granted = kernel.and_then(|kernel| u16::try_from(kernel.vgprs).ok());
        Ok(Pressure::of(&source, &code, |group| {
            granted.filter(|_| group.main == FileId::VGPR).unwrap_or_else(|| named(group))
        })?)
    };
    let pressures = measure().inspect_err(|cause| notes.push(format!("Demand was not analysed: {cause}")));
    let launch = kernel.map(|kernel| Launch {
        lds_bytes: kernel.total_lds_bytes(),
        ..kernel.workgroup_size.map_or_else(Launch::default, |size| Launch::workgroup(size.min(1 << 16)))
    });
    Section {
        name: function.name().unwrap_or("(no name)").to_owned(),
        target,
        width: format!("wave{}", target.wave_size),
        launch,
        has_waits,
        pressures: pressures.unwrap_or_default(),
        stated_spills,
        was_allocated: true,
        code,
        notes,
    }
}

/// Whether `inst` looks like spill code, in a function that spills so many vector and scalar registers.
fn spill_code(function: &Function<'_>, inst: Inst, (vector, scalar): (u32, u32)) -> Option<(Kind, u32)> {
    let description = function.description(inst)?;
    let operand = |role| Some(function.code().operands(inst).get(description.position(role)?)?.kind);
    let has_fixed_lane = || matches!(operand(Role::Src1), Some(OperandKind::Immediate(_)));
    match description.opcode() {
        op::V_WRITELANE_B32 if scalar > 0 && has_fixed_lane() => Some((Kind::LaneSpill, 1)),
        op::V_READLANE_B32 if scalar > 0 && has_fixed_lane() => Some((Kind::LaneReload, 1)),
        _ if vector > 0 && description.has(Flags::SCRATCH) && operand(Role::Vaddr).is_none() => {
            let registers = function.code().operands(inst).iter().find_map(|operand| match operand.kind {
                OperandKind::Physical(register) if matches!(register.bank, Bank::Vgpr | Bank::Agpr) => {
                    Some(register.count)
                }
                _ => None,
            });
            Some((if description.has(Flags::MAY_STORE) { Kind::Spill } else { Kind::Reload }, registers?.into()))
        }
        _ => None,
    }
}
