//! The driver on dg2: retries, failed builds, assembly and the assembler.

use std::process::Command;

use gpu_passes::files::{self, Compiled, Emit, Error, Input, Options, TargetChoice};

use super::allocation::crowded;
use super::{allocate, kernel, options, sample, sample_text, store};

/// A kernel that indexes `count` tables of `registers` registers each through `pointer`, in which `#` stands
/// for a table's number.
fn indexing(simd: u32, count: usize, registers: usize, pointer: &str) -> String {
    let each = |text: &str| (0..count).map(|table| text.replace('#', &table.to_string())).collect::<String>();
    let variables = each(&format!("Table#:{} Index#:a ", 32 * registers)) + "Sum:64";
    let index = format!("add (16) {pointer}(0,0)<1>:uw r4.0<1;1,0>:uw &Table#+0\n");
    let writes = each(&format!("{index}mov (16) r[{pointer}(0,0), 0]<1>:d r2.0<1;1,0>:d\n"));
    let reads = each(&format!("{index}add (16) Sum(0,0)<1>:d r[{pointer}(0,0), 0]<1,0>:d Sum(0,0)<1;1,0>:d\n"));
    kernel(simd, &variables, &(writes + &reads + &store("Sum(0,0)")))
}

/// With one pointer for all the tables, all must be in registers at each access.
fn tables(simd: u32, count: usize, registers: usize) -> String {
    indexing(simd, count, registers, "Index0")
}

fn compile(texts: &[String], options: Options) -> Result<Compiled, Error> {
    let inputs: Vec<_> =
        texts.iter().enumerate().map(|(index, text)| Input::new(format!("{index}.g4"), &**text)).collect();
    files::compile(&inputs, &Options { emit: Emit::Asm, ..options })
}

fn chosen(compiled: &Compiled) -> (u32, u32) {
    let figures = &compiled.statistics.functions[0].allocation;
    (figures["simd"], figures["grfs"])
}

#[test]
fn a_kernel_that_only_spills_stays_as_it_is_asked_for() {
    let compiled = compile(&[crowded(70, "", "")], options(None, None)).unwrap();
    assert_eq!(chosen(&compiled), (16, 128));
    assert!(compiled.statistics.warnings.is_empty());
}

#[test]
fn a_kernel_that_does_not_fit_in_128_registers_gets_256_and_that_is_reported() {
    for before in [tables(16, 3, 50), tables(16, 1, 150)] {
        let compiled = compile(std::slice::from_ref(&before), options(None, None)).unwrap();
        assert_eq!(chosen(&compiled), (16, 256));
        let report = &compiled.statistics.warnings[0];
        assert!(report.contains("allocated at SIMD16 with 256 GRFs") && report.contains("`Table0`"), "{report}");
        assert!(allocate(&before, &options(None, None)).unwrap().0.contains("// numGRF = 256"));
    }
}

#[test]
fn a_register_count_that_the_user_fixed_is_kept() {
    let error = compile(&[tables(16, 3, 50)], options(Some(128), None)).unwrap_err().to_string();
    assert!(error.contains("the kernel test cannot be allocated") && !error.contains("256"), "{error}");
}

#[test]
fn a_register_count_that_contradicts_the_occupancy_is_refused() {
    let mut options = options(Some(256), None);
    options.allocation.waves = Some(8);
    assert!(matches!(compile(&[tables(16, 1, 8)], options), Err(Error::Usage(_))));
}

#[test]
fn arrays_are_spilled_only_when_nothing_else_is_left() {
    let before = indexing(16, 3, 50, "Index#");
    assert_eq!(chosen(&compile(std::slice::from_ref(&before), options(None, None)).unwrap()), (16, 256));
    for budget in [None, Some(1)] {
        let (_, function) = allocate(&before, &options(Some(128), budget)).unwrap();
        assert!(function.allocation["spills"] > 0 && function.failed_attempts.len() == 1);
    }
}

/// Three tables of 50 registers, each with one address. Only two are alive at a time, so demand fits in 128
/// registers; but each pair is reached through one pointer at some time, so no placement does.
fn unplaceable() -> String {
    let define = |table: usize| {
        (0..25).map(|pair| format!("mov (16) T{table}({},0)<1>:d r2.0<1;1,0>:d\n", 2 * pair)).collect::<String>()
    };
    let read = |first: usize| {
        let point = |table| format!("add (16) A{first}(0,0)<1>:uw r2.0<1;1,0>:uw &T{table}+0\n");
        let sum = format!("add (16) Sum(0,0)<1>:d r[A{first}(0,0), 0]<1,0>:d Sum(0,0)<1;1,0>:d\n");
        point(first) + &point((first + 1) % 3) + &sum
    };
    let body = [define(0), define(1), read(0), define(2), read(1), define(0), read(2), store("Sum(0,0)")];
    kernel(16, "T0:1600 T1:1600 T2:1600 A0:a A1:a A2:a Sum:64", &body.concat())
}

#[test]
fn an_incomplete_allocation_is_an_error_that_names_the_operands() {
    let error = compile(&[unplaceable()], options(Some(128), Some(2))).unwrap_err().to_string();
    assert!(error.contains("2 rounds found no registers for `T") && error.contains("` at line "), "{error}");
}

#[test]
fn an_incomplete_allocation_is_retried_with_more_iterations_and_then_more_registers() {
    let compiled = compile(&[unplaceable()], options(None, None)).unwrap();
    assert_eq!(chosen(&compiled), (16, 256));
    let failed: Vec<_> =
        compiled.statistics.functions[0].failed_attempts.iter().map(|text| text.split(':').next().unwrap()).collect();
    assert_eq!(failed, ["10", "40"].map(|budget| format!("SIMD16 with 128 GRFs and an iteration budget of {budget}")));
}

#[test]
fn the_widest_variant_that_can_be_allocated_is_chosen() {
    assert_eq!(chosen(&compile(&[tables(16, 1, 8), tables(32, 2, 8)], options(None, None)).unwrap()), (32, 128));
    let variants = [tables(16, 3, 25), tables(32, 6, 50)];
    assert_eq!(chosen(&compile(&variants, options(None, None)).unwrap()), (16, 128));
    let variants = [tables(16, 3, 25), tables(32, 3, 50)];
    assert_eq!(chosen(&compile(&variants, options(None, None)).unwrap()), (32, 256));
    assert_eq!(chosen(&compile(&variants, options(Some(128), None)).unwrap()), (16, 128));
}

#[test]
fn a_required_sub_group_size_rules_out_a_narrower_variant() {
    let (narrow, wide) = (tables(16, 3, 25), tables(32, 6, 50));
    let stated = [narrow.clone(), wide.replace("// simdSize", "// reqdSubGroupSize = 32\n// simdSize")];
    let mut asked = options(None, None);
    asked.allocation.sub_group_size = Some(32);
    for error in [compile(&stated, options(None, None)), compile(&[narrow, wide], asked)].map(Result::unwrap_err) {
        assert!(error.to_string().contains("requires a sub-group size of 32"), "{error}");
    }
}

#[test]
fn a_build_that_lacks_one_kernel_fails_as_a_whole() {
    let (good, bad) = (sample_text("subroutine.g4"), tables(16, 6, 50));
    let error = compile(&[good.clone(), bad.clone()], options(None, None)).unwrap_err().to_string();
    assert!(error.starts_with("1.g4: the kernel test cannot be allocated"), "{error}");

    let mut output = Vec::new();
    files::allocate(&Input::new("both.g4", good + &bad), &options(None, None), &mut output).unwrap_err();
    assert!(output.is_empty());
}

#[test]
fn a_repeated_variant_counts_once_and_a_different_one_is_refused() {
    let compiled = compile(&[tables(16, 1, 8), tables(16, 1, 8)], options(None, None)).unwrap();
    assert_eq!(compiled.statistics.functions.len(), 1);
    let error = compile(&[tables(16, 1, 8), tables(16, 2, 8)], options(None, None)).unwrap_err();
    assert_eq!(error.to_string(), "1.g4: 0.g4 has another test at SIMD16 already");
}

#[test]
#[ignore = "needs iga64"]
fn each_stride_of_a_three_source_instruction_is_assembled() {
    let mad = |stride| format!("mad (8) A(0,0)<1>:d r2.0<{stride};0>:w r4.0<{stride};0>:w r6.0<{stride};0>:w\n");
    let before = kernel(8, "A:32", &[0, 1, 2, 4].map(mad).concat());
    assert!(!files::compile(&[Input::new("mad.g4", before)], &options(None, None)).unwrap().bytes.is_empty());
}

#[test]
fn a_kernel_that_is_missing_from_an_allocation_is_a_finding() {
    let [first, second] = ["subroutine", "matrix"].map(|name| sample_text(&format!("{name}.g4")));
    let after = Input::new("after.g4", allocate(&first, &options(None, None)).unwrap().0);
    let findings = files::check_allocation(&Input::new("before.g4", first + &second), &after, &options(None, None));
    assert_eq!(findings.unwrap(), ["after.g4: the kernel matrix is missing"]);
}

#[test]
fn a_matrix_product_of_unknown_types_is_not_guessed() {
    let known = sample_text("matrix.g4");
    let assembly = compile(std::slice::from_ref(&known), options(None, None)).unwrap().bytes;
    let assembly = String::from_utf8(assembly).unwrap();
    let products = assembly.lines().filter(|line| line.contains("dpas") && !line.contains("Wa_"));
    assert_eq!(products.map(|line| line.matches(":hf").count()).collect::<Vec<_>>(), [2, 2]);
    let error = compile(&[known.replace("; precision=hf.hf", "")], options(None, None)).unwrap_err();
    assert!(error.to_string().contains("does not say which types this `dpas` multiplies"), "{error}");
}

#[test]
fn the_commands_on_waits_refuse_dg2() {
    let named = Options { target: TargetChoice::named("dg2"), ..Options::default() };
    for (input, options) in
        [(Input::read(&sample("matrix.g4")).unwrap(), Options::default()), (Input::new("a.s", "nop"), named)]
    {
        let error = files::insert_waits(&input, &options, &mut Vec::new()).unwrap_err();
        assert!(error.to_string().contains("dg2 has no wait counters"), "{error}");
    }
}

#[test]
#[ignore = "needs iga64"]
fn kernels_assemble_to_instructions_that_iga64_decodes_again() {
    let inputs = ["eight-predicates.g4", "subroutine.g4", "matrix.g4"].map(|name| Input::read(&sample(name)).unwrap());
    let compiled = files::compile(&inputs, &options(None, None)).unwrap();
    assert_eq!(compiled.statistics.warnings, [""; 0]);
    let file = tempfile::NamedTempFile::new().unwrap();
    for (function, mark) in compiled.statistics.functions.iter().zip(["0x020F", "ret (16|M0)", "dpas.8x8"]) {
        let [offset, bytes] = ["code_offset", "code_bytes"].map(|name| function.allocation[name] as usize);
        std::fs::write(file.path(), &compiled.bytes[offset..][..bytes]).unwrap();
        let decoded = Command::new("iga64").args(["-d", "-p=12p71"]).arg(file.path()).output().unwrap();
        let decoded = String::from_utf8(decoded.stdout).unwrap();
        assert!(
            offset % 64 == 0 && decoded.contains(mark) && decoded.contains("{EOT") && decoded.contains("$0}"),
            "{decoded}"
        );
    }
}
