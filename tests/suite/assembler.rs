//! Our assembler and linker against `llvm-mc` and `ld.lld`, and `compile` on assembly.

use std::path::{Path, PathBuf};

use gpu_formats::asm::Header;
use gpu_formats::assembler::assemble;
use gpu_passes::amdgpu::object::{ObjectFile, link};
use gpu_passes::files::{Emit, Input, Options, TargetChoice, Tools, check_hazards, compile};
use gpu_targets::Target;
use rayon::prelude::*;

use crate::corpus;
use crate::llvm::{llc, path, run};

fn target_of(text: &str) -> &'static Target {
    let header = Header::of_text(text);
    Target::find(&header.processor.unwrap(), header.wave_size).unwrap()
}

fn by_llvm(text: &str, target: &Target) -> Vec<u8> {
    let mut features = TargetChoice::named(target.id().to_string()).features().unwrap();
    features.push(format!("+wavefrontsize{}", target.wave_size));
    features.extend((is_newer(text) && target.name.starts_with("gfx12")).then(|| "+real-true16".to_owned()));
    let text = if is_newer(text) { for_llvm_22(text, target) } else { text.to_owned() };
    let (processor, features) = (format!("-mcpu={}", target.name), format!("-mattr={}", features.join(",")));
    let object =
        run("llvm-mc-22", &["-triple=amdgcn-amd-amdhsa", &processor, &features, "-filetype=obj"], text.as_bytes());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, object).unwrap();
    run("ld.lld-22", &["-shared", file.path().to_str().unwrap(), "-o", "-"], &[])
}

/// Whether Triton 3.9 wrote `text`. Its LLVM is newer than 22, and spells the target in another way.
fn is_newer(text: &str) -> bool {
    text.contains(".amdgcn_target \"amdgpu")
}

/// Such a text as LLVM 22 reads it. `instprefsize` is written out, up to the largest value of its 8 bits on gfx12. The
/// halves of a VOPD instruction may read one VGPR, which LLVM 22 takes only on gfx1250. That has the same encoding, so
/// these instructions become the bytes that `llvm-mc` gives for them there.
fn for_llvm_22(text: &str, target: &Target) -> String {
    let shares_source = |(x, y): (&str, &str)| {
        x.split(',').zip(y.split(',')).skip(1).any(|(x, y)| x.trim() == y.trim() && x.trim().starts_with('v'))
    };
    let is_dual = |line: &&str| {
        target.name == "gfx1201" && line.starts_with("\tv_dual_") && line.split_once("::").is_some_and(shares_source)
    };
    let duals: String = text.split_inclusive('\n').filter(is_dual).collect();
    let listing =
        run("llvm-mc-22", &["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-show-encoding"], duals.as_bytes());
    let listing = String::from_utf8(listing).unwrap();
    let mut encodings = listing.lines().filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'));
    let line = |line: &str| match line.split_once("instprefsize(").and_then(|(_, rest)| rest.split_once(')')) {
        Some((size, _)) => {
            line.replace(&format!("instprefsize({size})"), &format!("(0-max(0-alignto({size},128)/128,-255))"))
        }
        None if is_newer(line) => format!(".amdgcn_target \"amdgcn-amd-amdhsa--{}\"\n", target.id()),
        None if is_dual(&line) => format!(".byte {}\n", encodings.next().unwrap()),
        None => line.to_owned(),
    };
    text.split_inclusive('\n').map(line).collect()
}

/// The debug information in words, without what depends on how it is encoded.
fn debug_information(object: &[u8]) -> Vec<String> {
    let text =
        String::from_utf8(run("llvm-dwarfdump-22", &["--debug-info", "--debug-line", "--debug-frame", "-"], object));
    let is_encoding =
        |line: &&str| line.contains("_length: ") || line.contains("DW_CFA_nop") || line.contains("DW_CFA_adv");
    let meaning = |line: &str| line.split_once(" FDE ").map_or(line, |(_, frame)| frame).to_owned();
    text.unwrap().lines().filter(|line| !is_encoding(line)).map(meaning).collect()
}

/// How our code object for `text` differs from LLVM's, if it does.
fn difference(name: &str, text: &str) -> Option<String> {
    let target = target_of(text);
    let ours = match assemble(text, target) {
        Ok(ours) => link(ours.target, ours.version, vec![ours.relocatable]).unwrap(),
        Err(error) => return Some(format!("{name}:{}: {error}", error.line.unwrap_or(0))),
    };
    let theirs = by_llvm(text, target);
    let [our_file, their_file] = [&ours, &theirs].map(|bytes| ObjectFile::parse(bytes).unwrap());
    let mut pairs = our_file.sections().iter().zip(their_file.sections());
    if let Some((our, their)) = pairs.find(|(our, their)| our != their) {
        let at = our.bytes.iter().zip(their.bytes).position(|(our, their)| our != their);
        return Some(format!("{name}: `{}` differs from `{}`, first at {at:x?}", our.name, their.name));
    }
    let symbols = |file: &ObjectFile<'_>| {
        let symbols = file.symbols().iter().filter(|symbol| symbol.name != "_DYNAMIC");
        let mut symbols: Vec<_> = symbols.map(|symbol| format!("{symbol:?}")).collect();
        symbols.sort();
        symbols
    };
    let has_debug = their_file.section_named(".debug_line").is_some();
    let checks = [
        ("headers", ours[..40] == theirs[..40] && ours[48..60] == theirs[48..60]),
        ("sections", our_file.sections().len() == their_file.sections().len()),
        ("symbols", symbols(&our_file) == symbols(&their_file)),
        ("debug sections", !has_debug || debug_information(&ours) == debug_information(&theirs)),
    ];
    checks.iter().find(|(_, are_equal)| !are_equal).map(|(what, _)| format!("{name}: the {what} differ"))
}

fn files(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut files: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.to_string_lossy().ends_with(suffix)).collect();
    files.sort_by_key(|path| (path.metadata().unwrap().len(), path.clone()));
    assert!(!files.is_empty(), "{} has no {suffix}", folder.display());
    files
}

#[test]
#[ignore = "needs LLVM 22"]
fn assembly_as_people_write_it_gives_the_bytes_of_llvm_mc_and_lld() {
    let differs = |file: PathBuf| difference(&file.to_string_lossy(), &std::fs::read_to_string(&file).unwrap());
    let differences: Vec<_> = files(&path("cases/assembler"), ".s").into_iter().filter_map(differs).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_symbols_for_the_processors_version_are_those_of_llvm_mc() {
    let text = ".byte .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_minor, .amdgcn.gfx_generation_stepping\n";
    for target in Target::all().iter().copied().filter(|target| target.amd().is_some()) {
        let printed = run("llvm-mc-22", &["-triple=amdgcn-amd-amdhsa", "-mcpu", target.name], text.as_bytes());
        let printed = String::from_utf8(printed).unwrap();
        let theirs: Vec<u8> = printed.lines().filter_map(|line| line.strip_prefix("\t.byte\t")?.parse().ok()).collect();
        assert_eq!(assemble(text, target).unwrap().relocatable.sections[0].bytes, theirs, "{}", target.name);
    }
}

/// `ASSEMBLER_SAMPLE=1` takes every file, and `ASSEMBLER_TARGET` names one processor. `GPU_LISTINGS` names a folder in
/// which `bench/compare.py` has kept the assembly of `llc`, such as the corpus's `.llvm`, so that `llc` is not run.
#[test]
#[ignore = "needs LLVM 22 and the corpus"]
fn the_assembly_of_llc_and_of_triton_gives_the_bytes_of_llvm_mc_and_lld() {
    let step = std::env::var("ASSEMBLER_SAMPLE").map_or(20, |step| step.parse().unwrap());
    let chosen = std::env::var("ASSEMBLER_TARGET").ok();
    let mut sources = Vec::new();
    let targets =
        Target::amd_representatives().filter(|target| std::ptr::eq(*target, Target::find(target.name, None).unwrap()));
    for (index, target) in
        targets.enumerate().filter(|(_, target)| chosen.as_ref().is_none_or(|name| name == target.name))
    {
        let kept = std::env::var_os("GPU_LISTINGS").map(|folder| (folder.into(), ".straight.s"));
        for (folder, suffix) in [kept.unwrap_or((corpus::folder(), ".ll")), (corpus::folder(), ".triton.s")] {
            let files = files(&folder.join(target.name), suffix);
            sources.extend(files.into_iter().skip(index % step.min(4)).step_by(step).map(|file| (target, file)));
        }
    }
    let differs = |(target, file): &(&Target, PathBuf)| {
        let text = std::fs::read_to_string(file).unwrap();
        let is_ir = file.extension().is_some_and(|extension| extension == "ll");
        difference(&file.to_string_lossy(), &if is_ir { llc(target, &[], text.as_bytes()) } else { text })
    };
    let differences: Vec<_> = sources.par_iter().filter_map(differs).collect();
    println!("{} files were compared", sources.len());
    assert!(!sources.is_empty() && differences.is_empty(), "{}", differences.join("\n"));
}

/// Options under which any run of an outside tool fails.
fn without_tools() -> Options {
    Options { tools: Tools::in_folder(path("cases/assembler")), ..Options::default() }
}

fn scale() -> String {
    std::fs::read_to_string(path("cases/assembler/kernel.gfx1201.s")).unwrap()
}

fn code_of(inputs: &[Input], options: &Options) -> Vec<u8> {
    let bytes = compile(inputs, options).unwrap().bytes;
    ObjectFile::parse(&bytes).unwrap().functions()[0].bytes.to_vec()
}

#[test]
fn compile_changes_nothing_in_assembly_that_has_its_waits() {
    let text = scale();
    let compiled = compile(&[Input::new("k.s", text.clone())], &without_tools()).unwrap();
    let assembled = assemble(&text, target_of(&text)).unwrap();
    assert_eq!(compiled.bytes, link(assembled.target, assembled.version, vec![assembled.relocatable]).unwrap());
    assert_eq!(compiled.statistics.warnings, [""; 0]);
    let [function] = &compiled.statistics.functions[..] else { panic!() };
    assert_eq!((&*function.name, function.waits, function.kernel.unwrap().vgprs), ("scale", Some(3), 6));
}

#[test]
fn compile_adds_a_missing_wait_where_registers_have_names() {
    let lacking = [Input::new("k.s", scale().replace("    s_wait_loadcnt 0\n", ""))];
    assert_eq!(code_of(&lacking, &without_tools()), code_of(&[Input::new("k.s", scale())], &without_tools()));
    let text = compile(&lacking, &Options { emit: Emit::Asm, ..without_tools() }).unwrap().bytes;
    assert!(String::from_utf8_lossy(&text).contains("v[VALUE]"), "the names stay");
    assert_eq!(check_hazards(&Input::new("k.s", text), &without_tools()).unwrap().findings.len(), 0);
}

#[test]
fn a_file_gives_the_same_code_object_however_it_was_saved() {
    let object = |text: String| compile(&[Input::new("k.s", text)], &without_tools()).unwrap().bytes;
    let text = scale();
    for saved in
        [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.replace('\n', " \n\n"), text.trim_end().into()]
    {
        assert_eq!(object(saved), object(text.clone()));
    }
}

#[test]
fn an_empty_file_is_refused() {
    let options = Options { target: TargetChoice::named("gfx942"), ..without_tools() };
    let error = compile(&[Input::new("k.s", "; nothing\n")], &options).unwrap_err();
    assert_eq!(error.to_string(), "k.s: there is no code and no data in it");
}

#[test]
fn several_inputs_share_symbols_and_one_note() {
    let first = scale().replace("factor: .float 0.5", "");
    let second = scale().replace("scale", "other").replace("factor:", ".globl factor\nfactor:");
    let inputs = [Input::new("a.s", first), Input::new("b.s", second)];
    let bytes = compile(&inputs, &without_tools()).unwrap().bytes;
    let kernels = ObjectFile::parse(&bytes).unwrap().kernel_metadata().unwrap();
    assert_eq!(kernels.iter().map(|kernel| &*kernel.name).collect::<Vec<_>>(), ["scale", "other"]);

    let error = |inputs: &[Input]| compile(inputs, &without_tools()).unwrap_err().to_string();
    assert_eq!(error(&inputs[..1]), "a.s:17: the reference to `factor` finds no definition");
    assert_eq!(error(&[inputs[0].clone(), Input::new("c.s", scale())]), "c.s:12: `scale` is defined twice");
}

#[test]
fn a_branch_that_new_waits_put_out_of_reach_goes_through_a_branch_island() {
    let body = "s_nop 0\n".repeat(32_763);
    let text = format!("k:\ns_cbranch_scc1 end\nds_read_b32 v1, v0\nv_not_b32 v1, v1\n{body}s_nop 0\nend:\ns_endpgm\n");
    let options = Options { target: TargetChoice::named("gfx942"), emit: Emit::Asm, ..without_tools() };
    let compiled = String::from_utf8(compile(&[Input::new("k.s", text)], &options).unwrap().bytes).unwrap();
    assert!(compiled.contains("s_waitcnt lgkmcnt(0)") && compiled.contains("s_branch"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn macros_and_rare_debug_directives_go_through_llvm_mc() {
    let expected = code_of(&[Input::new("k.s", scale())], &without_tools());
    let lacking = scale().replace("    s_wait_loadcnt 0\n", "");
    let with_macro = lacking.replace("    s_mov_b32 s4, 3\n", ".macro three to\ns_mov_b32 \\to, 3\n.endm\nthree s4\n");
    let with_frame =
        lacking.replace("scale:\n", "scale:\n.cfi_startproc\n").replace(".size scale", ".cfi_endproc\n.size scale");
    for text in [with_macro, with_frame] {
        let inputs = [Input::new("k.s", text)];
        let message = compile(&inputs, &without_tools()).unwrap_err().to_string();
        assert!(message.starts_with("k.s:1") && message.contains("llvm-mc"), "{message}");
        // Only the distance to the constant may differ.
        let code = code_of(&inputs, &Options::default());
        assert_eq!((&code[..24], &code[28..]), (&expected[..24], &expected[28..]));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn ir_links_with_assembly_and_with_constructors() {
    let options = Options { target: TargetChoice::named("gfx1201"), ..Options::default() };
    let factor = "@factor = protected addrspace(4) constant float 2.0\n";
    let constructor = "@llvm.global_ctors = appending addrspace(1) global [1 x { i32, ptr, ptr }] \
        [{ i32, ptr, ptr } { i32 1, ptr @start, ptr null }]\ndefine void @start() { ret void }\n";
    for (module, section) in [(factor.to_owned(), ".rodata"), (format!("{factor}{constructor}"), ".init_array")] {
        let inputs = [Input::new("a.s", scale().replace("factor: .float 0.5", "")), Input::new("b.ll", module)];
        let bytes = compile(&inputs, &options).unwrap().bytes;
        let file = ObjectFile::parse(&bytes).unwrap();
        assert!(file.section_named(section).is_some() && file.symbols().iter().any(|symbol| symbol.name == "factor"));
    }
}

#[test]
fn the_example_in_assembly_gets_its_two_waits() {
    let compiled = compile(&[Input::read(&path("../examples/double.s")).unwrap()], &without_tools()).unwrap();
    assert_eq!((compiled.statistics.functions[0].waits, compiled.statistics.warnings.len()), (Some(2), 0));
}

#[test]
#[ignore = "needs HIP's headers and library"]
fn the_example_that_launches_a_kernel_compiles_and_links() {
    let (folder, source) = (tempfile::tempdir().unwrap(), path("../examples/launch.cpp"));
    let program = folder.path().join("launch");
    let [source, output] = [&source, &program].map(|path| path.to_str().unwrap());
    run("c++", &["-Wall", "-Werror", "-D__HIP_PLATFORM_AMD__", source, "-lamdhip64", "-o", output], &[]);
    assert!(program.exists());
}

#[test]
fn the_text_form_compiles_beside_ordinary_assembly_and_sees_its_data() {
    let options = Options { target: TargetChoice::named("gfx942"), ..without_tools() };
    let read = |name| std::fs::read_to_string(path(name)).unwrap();
    // The ordinary kernel lacks its waits, so the file is assembled twice.
    let text = [read("../examples/gemm.s"), read("../examples/double.s"), read("cases/assembler/masks.text-form")];
    let compiled = compile(&[Input::new("k.s", text.concat())], &options).unwrap();
    let file = ObjectFile::parse(&compiled.bytes).unwrap();
    let kernels = file.kernel_metadata().unwrap();
    let sizes: Vec<_> = kernels.iter().map(|kernel| (&*kernel.name, kernel.group_segment_fixed_size)).collect();
    assert_eq!(sizes, [("double", 0), ("gemm", 2 * 32 * 144), ("masks", 0)]);
    assert_eq!(file.functions()[2].descriptor.unwrap().float_denorm_mode_32, 0);
    assert!(compiled.statistics.functions.iter().all(|function| function.waits > Some(0) && function.kernel.is_some()));

    let listing =
        compile(&[Input::new("k.s", text.concat())], &Options { emit: Emit::Asm, ..options.clone() }).unwrap();
    let again = compile(&[Input::new("listing.s", listing.bytes)], &options).unwrap();
    let again = ObjectFile::parse(&again.bytes).unwrap();
    assert!(again.functions().iter().map(|it| it.bytes).eq(file.functions().iter().map(|it| it.bytes)));
    assert_eq!(again.kernel_metadata().unwrap(), kernels);
}
