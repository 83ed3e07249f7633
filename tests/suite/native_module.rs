//! What `compile --native` writes around the instructions, against the code object of `llc` and `ld.lld`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gpu_formats::source_lines::{Address, in_code_object};
use gpu_passes::amdgpu::object::{Function, Map, NamedAddress, ObjectFile, Pointer, SymbolKind, Value};
use gpu_passes::files::{Compiled, Emit, Error, Input, Options, check_hazards, compile};
use gpu_passes::isa::{Instruction, Isa, OperandKind, op};
use gpu_passes::testing::{Frames, unlike_fields};
use gpu_targets::{FileCounts, FileId, GFX90A, GFX942, GFX950, GFX1201, GFX1250, Target};
use rayon::prelude::*;

use crate::corpus;
use crate::llvm::{kernel, llc_bytes, options, path, run};

/// What a code object says, by topic.
type Facts = BTreeMap<&'static str, BTreeSet<String>>;

fn case(name: &str) -> Input {
    Input::read(&path(&format!("cases/{name}"))).unwrap()
}

fn natively(input: &Input, target: &Target, emit: Emit) -> Result<Compiled, Error> {
    let mut options = Options { native: true, emit, verify: false, ..options(target) };
    // A module that names wave sizes of its own is given none.
    options.target.wave_size.take_if(|_| input.text().unwrap().contains("+wavefrontsize"));
    compile(std::slice::from_ref(input), &options)
}

fn code_object(input: &Input, target: &Target) -> Vec<u8> {
    natively(input, target, Emit::Object).unwrap_or_else(|error| panic!("{}: {error}", target.id())).bytes
}

/// Runs `program` on a file with `content`, after `arguments`.
fn on_file(program: &str, arguments: &[&str], content: &[u8], stdin: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    run(program, &[arguments, &[file.path().to_str().unwrap()]].concat(), stdin.as_bytes())
}

fn linked(object: &[u8]) -> Vec<u8> {
    on_file("ld.lld-22", &["-shared", "-o", "-"], object, "")
}

fn by_llvm(input: &Input, target: &Target) -> Vec<u8> {
    linked(&llc_bytes(target, &["-filetype=obj"], &input.bytes))
}

/// The instructions of `function`, each with its address.
fn instructions(file: &ObjectFile<'_>, function: &Function<'_>) -> Vec<(u64, Instruction)> {
    let (isa, mut offset) = (Isa::of(file.target_of(function)).unwrap(), 0);
    let next = || {
        let (instruction, length) = isa.decode(&function.bytes[offset..]).ok()?;
        offset += length;
        Some((function.address + (offset - length) as u64, instruction))
    };
    std::iter::from_fn(next).collect()
}

/// What lies at `address`, in words that do not depend on the layout.
fn place(file: &ObjectFile<'_>, address: u64) -> String {
    let holder = file.symbols().iter().filter(|it| (it.address..it.address + it.size).contains(&address));
    let pointer = || file.references().unwrap().into_iter().find(|reference| reference.address == address);
    match holder.map(|symbol| format!("{}+{}", symbol.name, address - symbol.address)).min() {
        Some(name) => name,
        None if let Some(pointer) = pointer() => format!("a pointer to {}", referent(file, &pointer.referent)),
        None => format!("{:02x?}", file.bytes_at(address).and_then(|bytes| bytes.get(..4))),
    }
}

fn referent(file: &ObjectFile<'_>, pointer: &Pointer<'_>) -> String {
    match pointer {
        Pointer::Address(address) => place(file, *address),
        Pointer::External(name, addend) => format!("{name}+{addend}"),
    }
}

/// Each variable with its section, its bytes and its pointers.
fn variables(file: &ObjectFile<'_>) -> BTreeSet<String> {
    let references = file.references().unwrap();
    let variables = file.symbols().iter().filter(|it| it.kind == SymbolKind::Object && !it.name.ends_with(".kd"));
    let describe = |symbol: &NamedAddress<'_>| {
        let (start, end) = (symbol.address, symbol.address + symbol.size);
        let section = file.sections().iter().rfind(|section| section.address <= start).unwrap();
        let bytes = section.bytes.get((start - section.address) as usize..(end - section.address) as usize);
        let own = references.iter().filter(|reference| (start..end).contains(&reference.address));
        let pointers: Vec<_> = own.map(|it| (it.address - start, referent(file, &it.referent))).collect();
        format!("{} in {}: {bytes:02x?}, {pointers:?}", symbol.name, section.name)
    };
    variables.map(describe).collect()
}

/// The places whose addresses each function works out from the program counter.
fn addresses(file: &ObjectFile<'_>) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for function in file.functions() {
        let mut pc = None;
        for (address, instruction) in instructions(file, function) {
            let opcode = instruction.description.opcode();
            let first = |index: usize| Some(instruction.operands.get(index)?.as_physical()?.first);
            // Another addition may have been scheduled between the two.
            let is_addition = matches!(opcode, op::S_ADD_U32 | op::S_ADD_U64);
            if opcode == op::S_GETPC_B64 {
                pc = Some((address + 4, first(0)));
            } else if let Some((pc, _)) = pc.take_if(|(_, register)| is_addition && *register == first(1)) {
                let distance = match instruction.operands[2].kind {
                    OperandKind::Literal(low) | OperandKind::Literal64([low, _]) => low as i32,
                    _ => instruction.operands[2].as_constant().unwrap() as i32,
                };
                let goal = pc.wrapping_add_signed(distance.into());
                // A far branch of LLVM's stays within its function.
                let is_branch = (function.address + 1..function.address + function.bytes.len() as u64).contains(&goal);
                found.extend((!is_branch).then(|| format!("{} takes {}", function.name, place(file, goal))));
            }
        }
    }
    found
}

/// The type, the binding and the visibility of each symbol that names code or data, or that is undefined.
fn symbols(object: &[u8]) -> BTreeSet<String> {
    let table = String::from_utf8(run("llvm-readelf-22", &["--symbols", "--wide", "-"], object)).unwrap();
    let describe = |line: &str| match &line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, kind @ ("FUNC" | "OBJECT"), binding, visibility, _, name @ ..]
        | [_, _, _, kind, binding, visibility, "UND", name @ ..] => {
            Some(format!("{} {kind} {binding} {visibility}", name.join(" ")))
        }
        _ => None,
    };
    table.lines().filter_map(describe).collect()
}

/// For each store to global memory, its line with all the calls that it was inlined through, and the same for loads.
fn lines(object: &[u8], file: &ObjectFile<'_>) -> BTreeSet<String> {
    // Elsewhere spills are accesses to a buffer too.
    let has_own_buffers = file.target().amd().unwrap().features.architected_scratch;
    let direction = |(address, instruction): (u64, Instruction)| {
        let (space, rest) = instruction.description.mnemonic()?.split_once('_')?;
        let direction = ["load", "store"].into_iter().find(|direction| rest.starts_with(direction))?;
        (space == "global" || space == "buffer" && has_own_buffers).then_some((address, direction))
    };
    let accesses: Vec<_> =
        file.functions().iter().flat_map(|it| instructions(file, it)).filter_map(direction).collect();
    if file.section_named(".debug_line").is_none() {
        return BTreeSet::new();
    }
    let asked: String = accesses.iter().map(|(address, _)| format!("{address:#x}\n")).collect();
    let answers = String::from_utf8(on_file("llvm-symbolizer-22", &["--obj"], object, &asked)).unwrap();
    // `check` and `report` have a reader of their own.
    let addresses: Vec<_> = accesses.iter().map(|&(address, _)| Address { section: None, address }).collect();
    let both = answers.split("\n\n").zip(in_code_object(object, &addresses).unwrap());
    both.zip(&accesses).map(|((stack, own), (_, direction))| format!("{direction}: {stack}\n{own:?}")).collect()
}

fn facts(object: &[u8]) -> Facts {
    let file = ObjectFile::parse(object).unwrap();
    Facts::from([
        ("header", [format!("{:?}", (&object[..24], &object[48..52]))].into()),
        ("symbol", symbols(object)),
        ("variable", variables(&file)),
        ("address", addresses(&file)),
        ("line", lines(object, &file)),
    ])
}

/// The descriptors, by the names of their kernels, and the metadata.
fn fields(object: &[u8]) -> String {
    let file = ObjectFile::parse(object).unwrap();
    let descriptor =
        |it: &Function<'_>| Some((it.name.to_string(), it.descriptor?.display(file.target_of(it), "").to_string()));
    let descriptors: BTreeMap<_, _> = file.functions().iter().filter_map(descriptor).collect();
    let notes = String::from_utf8(run("llvm-readelf-22", &["--notes", "-"], object)).unwrap();
    descriptors.into_values().chain([notes]).collect()
}

/// The metadata without the counts that follow from the allocation.
fn metadata(object: &[u8]) -> Option<Map> {
    let mut root = ObjectFile::parse(object).unwrap().metadata().unwrap()?;
    if let Some(Value::Array(kernels)) = root.get_mut("amdhsa.kernels") {
        for kernel in kernels {
            let Value::Map(keys) = kernel else { panic!("{kernel:?}") };
            keys.retain(|key, _| !key.ends_with("_count") && key != ".private_segment_fixed_size");
        }
    }
    Some(root)
}

fn differences(ours: &[u8], llvms: &[u8], frames: Frames) -> Vec<String> {
    let mut faults = unlike_fields(&fields(ours), &fields(llvms), frames);
    faults.extend((metadata(ours) != metadata(llvms)).then(|| "the metadata differs".to_owned()));
    for ((topic, ours), llvms) in facts(ours).into_iter().zip(facts(llvms).into_values()) {
        faults.extend(ours.difference(&llvms).map(|fact| format!("only we have the {topic} {fact}")));
        faults.extend(llvms.difference(&ours).map(|fact| format!("only llc has the {topic} {fact}")));
    }
    faults
}

fn assert_like_llc(cases: &[(Input, &Target)], frames: Frames) {
    let faults = |(input, target): &(Input, &Target)| {
        let faults = differences(&code_object(input, target), &by_llvm(input, target), frames);
        faults.into_iter().map(|fault| format!("{} on {}: {fault}", input.stem(), target.id())).collect::<Vec<_>>()
    };
    let faults: Vec<_> = cases.par_iter().flat_map_iter(faults).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn on_every_target(name: &str) -> Vec<(Input, &'static Target)> {
    Target::amd_representatives().map(|target| (case(name), target)).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn arguments_have_the_metadata_of_llc_in_each_version_of_the_format() {
    let in_version = |(version, target): (u32, &'static Target)| {
        let text = case("native-module/arguments.ll").text().unwrap().to_owned();
        let flag =
            format!("!llvm.module.flags = !{{!99}}\n!99 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}}}");
        (Input::new(format!("version-{version}.ll"), text + &flag), target)
    };
    let cases = [(400, &GFX1201), (500, &GFX950), (500, &GFX1250), (600, &GFX1250), (600, &GFX1201)];
    assert_like_llc(&cases.map(in_version), Frames::Same);
}

#[test]
#[ignore = "needs LLVM 22"]
fn descriptors_are_those_of_llc_on_every_target() {
    assert_like_llc(&on_every_target("native-module/descriptors.ll"), Frames::Same);
}

#[test]
#[ignore = "needs LLVM 22"]
fn kernels_with_calls_frames_and_odd_names_ask_of_their_launch_what_llc_asks() {
    // `llc` takes a function without `norecurse` for recursive, and gives its callers a stack of unknown size.
    let read = |(name, target): (&str, &'static Target)| {
        let text = std::fs::read_to_string(path(name)).unwrap();
        (Input::new(name, text.replace(" noinline", " noinline norecurse")), target)
    };
    let cases = [
        ("kernels/dynamic-lds.ll", &GFX950),
        ("cases/like-llc/odd-names.ll", &GFX1201),
        ("cases/like-llc/kernel-inputs.ll", &GFX90A),
        ("cases/like-llc/dynamic-lds-types.ll", &GFX1201),
        ("cases/compile/named-barrier-count.gfx1250.ll", &GFX1250),
        ("cases/compile/both-wave-sizes.gfx1201.ll", &GFX1201),
    ];
    assert_like_llc(&cases.map(read), Frames::MayDiffer);
}

#[test]
#[ignore = "needs LLVM 22"]
fn variables_and_the_references_to_them_are_those_of_llc() {
    let mut cases = Vec::from([&GFX950, &GFX1201, &GFX1250].map(|target| (case("native-module/data.ll"), target)));
    cases.extend(["like-llc/only-data.ll", "like-llc/nothing.ll"].map(|name| (case(name), &GFX942)));
    assert_like_llc(&cases, Frames::Same);
    let facts = facts(&code_object(&cases[0].0, &GFX950));
    assert!(
        facts["address"].contains("v0 takes table+4") && facts["address"].contains("v0 takes a pointer to maybe+0")
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_access_has_the_line_and_the_inlined_calls_that_it_has_from_llc() {
    let source = path("cases/native-module/lines.cl");
    let cases = [(&GFX950, "-gline-tables-only"), (&GFX1201, "-g")];
    let cases = cases.map(|(target, flag)| (kernel(&source, target, &[flag, "-fdebug-compilation-dir=/work"]), target));
    assert_like_llc(&cases, Frames::Same);
    for ((input, target), warnings) in cases.iter().zip([0, 1]) {
        let ours = natively(input, target, Emit::Object).unwrap();
        assert_eq!(ours.statistics.warnings.len(), warnings);
        let is_nested = |stack: &String| stack.contains("fetch\n/work/include/helpers.h:2:10\nput_sum\n");
        assert!(facts(&ours.bytes)["line"].iter().any(is_nested), "{:?}", facts(&ours.bytes)["line"]);
        run("llvm-dwarfdump-22", &["--verify", "--quiet", "-"], &ours.bytes);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_assembly_is_what_the_code_object_is_made_of() {
    let lines = kernel(&path("cases/native-module/lines.cl"), &GFX950, &["-gline-tables-only"]);
    let cases = [("data", &GFX1250), ("data", &GFX1201), ("arguments", &GFX950), ("descriptors", &GFX942)];
    let cases = cases.map(|(name, target)| (case(&format!("native-module/{name}.ll")), target));
    for (input, target) in cases.into_iter().chain([(lines, &GFX950)]) {
        // The linkers put a common symbol in different places.
        let input = Input::new(&input.name, input.text().unwrap().replace("= common ", "= weak "));
        let (text, ours) = (natively(&input, target, Emit::Asm).unwrap().bytes, code_object(&input, target));
        let processor = format!("-mcpu={}", target.name);
        let llvms = linked(&run("llvm-mc-22", &["-triple=amdgcn-amd-amdhsa", &processor, "-filetype=obj"], &text));
        assert_eq!(differences(&ours, &llvms, Frames::Same), [""; 0], "{}", input.name);
        let [ours, llvms] = [&ours, &llvms].map(|bytes| ObjectFile::parse(bytes).unwrap());
        assert!(ours.functions() == llvms.functions(), "{}", input.name);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn preloaded_arguments_are_loaded_for_firmware_that_does_not_preload() {
    let input = case("native-module/descriptors.ll");
    let [ours, llvms] = [code_object(&input, &GFX942), by_llvm(&input, &GFX942)];
    // The first dword of each load with its offset, and where the prologue's branch leads.
    let prologues = |object: &[u8]| {
        let file = ObjectFile::parse(object).unwrap();
        let preloaded = file.functions().iter().filter(|function| function.name.starts_with("preloaded"));
        let prologue = |function: &Function<'_>| {
            let mut effects = BTreeSet::new();
            for (address, it) in instructions(&file, function).iter().take_while(|it| it.0 < function.address + 256) {
                let number = |index: usize| it.operands[index].as_constant().unwrap();
                match it.operands[0].as_physical() {
                    Some(to) => effects.extend((0..i64::from(to.count)).map(|n| {
                        format!("s{} from {:?}+{}", i64::from(to.first) + n, it.operands[1].kind, number(2) + 4 * n)
                    })),
                    None if it.description.opcode() == op::S_BRANCH => {
                        effects.insert(format!("to {}", (address - function.address) as i64 + 4 + 4 * number(0)));
                    }
                    None => _ = effects.insert(it.to_string()),
                }
            }
            effects
        };
        preloaded.map(prologue).collect::<Vec<_>>()
    };
    assert_eq!(prologues(&ours), prologues(&llvms));
    assert_eq!(prologues(&ours).iter().filter(|effects| effects.contains("to 256")).count(), 3);
    let report = check_hazards(&Input::new("ours.hsaco", ours), &options(&GFX942)).unwrap();
    assert!(report.findings.is_empty(), "{report:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernel_claims_enough_registers_to_keep_to_its_most_waves() {
    for target in Target::amd_representatives() {
        let kernel = |most| {
            let limits = format!("\"amdgpu-waves-per-eu\"=\"1,{most}\" \"amdgpu-flat-work-group-size\"=\"1,32\"");
            format!("define amdgpu_kernel void @k{most}() {limits} {{\n  ret void\n}}\n")
        };
        let input = Input::new("limited.ll", [1, 2, 3, 7].map(kernel).concat());
        let waves = |object: Vec<u8>| {
            let file = ObjectFile::parse(&object).unwrap();
            let waves = |function: &Function<'_>| {
                let (mut used, total) = (FileCounts::default(), function.descriptor.unwrap().next_free_vgpr);
                let vgprs = total.min(target.registers.counts()[FileId::VGPR.index()]);
                (used[FileId::VGPR.index()], used[FileId::AGPR.index()]) = (vgprs, total - vgprs);
                target.registers.waves(used)
            };
            file.functions().iter().map(waves).collect::<Vec<_>>()
        };
        assert_eq!(waves(code_object(&input, target)), waves(by_llvm(&input, target)), "{}", target.id());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_is_not_covered_is_refused_by_name() {
    let body = "() {\n  ret void\n}";
    for (text, name) in [
        ("module asm \".set a, 1\"".to_owned(), "`module asm`"),
        ("@t = thread_local addrspace(1) global i32 0".to_owned(), "`@t`"),
        ("@wide = addrspace(1) global i256 1".to_owned(), "256 bits"),
        ("@bits = addrspace(1) global <2 x i1> <i1 true, i1 false>".to_owned(), "whole bytes"),
        ("@a = addrspace(1) global i64 sub (i64 0, i64 ptrtoint (ptr addrspace(1) @a to i64))".to_owned(), "`sub ("),
        (
            format!(
                "@llvm.global_ctors = appending global [1 x {{i32, ptr, ptr}}] [{{i32, ptr, ptr}} {{i32 1, ptr @f, ptr null}}]\ndefine void @f{body}"
            ),
            "constructors",
        ),
    ] {
        let error = natively(&Input::new("k.ll", text), &GFX950, Emit::Object).unwrap_err().to_string();
        assert!(error.contains(name) && error.contains("leave out --native"), "{name}: {error}");
    }
}

/// The smallest modules of each kind keep this short.
#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn modules_of_the_corpus_have_the_descriptors_metadata_data_and_lines_of_llc() {
    let names = ["darktable-bspline-debug", "darktable-sharpen", "triton-softmax", "triton-splitk-reduce"];
    let file =
        |target: &Target, name: &str| -> PathBuf { corpus::folder().join(target.name).join(format!("{name}.ll")) };
    let of_target = |target: &'static Target| names.map(|name| (Input::read(&file(target, name)).unwrap(), target));
    assert_like_llc([&GFX950, &GFX1201, &GFX1250].map(of_target).as_flattened(), Frames::MayDiffer);
}
