//! Our code objects, compared with what LLVM's tools write and read.

use std::process::Command;

use gpu_amdgpu::object::{
    Argument, Arguments, CodeObject, Descriptor, Hidden, Input, KernelHeader, MachineCode, ObjectFile, Relocatable,
    Usage, link,
};
use gpu_targets::Target;

use crate::{amd_targets, object_with_every_reference};

/// Runs `tool` on files that hold `inputs`, and returns what it prints. It must not warn.
fn run(tool: &str, arguments: &[&str], inputs: &[&[u8]]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(tool);
    for (index, input) in inputs.iter().enumerate() {
        let path = folder.path().join(index.to_string());
        std::fs::write(&path, input).unwrap();
        command.arg(path);
    }
    let output = command.args(arguments).output().unwrap_or_else(|error| panic!("{tool}: {error}"));
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn compile(target: &Target, module: &str) -> Vec<u8> {
    let (cpu, wave) = (format!("-mcpu={}", target.name), format!("-mattr=+wavefrontsize{}", target.wave_size));
    let assembly = run("llc-22", &["-mtriple=amdgcn-amd-amdhsa", &cpu, &wave, "-o", "-"], &[module.as_bytes()]);
    run("llvm-mc-22", &["-triple=amdgcn-amd-amdhsa", &cpu, &wave, "-filetype=obj"], &[&assembly])
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernels_header_is_what_llc_writes() {
    let unused = "dispatch-ptr queue-ptr dispatch-id flat-scratch-init workgroup-id-y cluster-id-y workitem-id-z \
                  lds-kernel-id hostcall-ptr multigrid-sync-arg heap-ptr default-queue completion-action";
    let unused: String = unused.split_whitespace().map(|name| format!(r#" "amdgpu-no-{name}""#)).collect();
    let module = format!(
        r#"define protected amdgpu_kernel void @k(i8 %c, ptr addrspace(1) %out, i32 %n)
               "amdgpu-flat-work-group-size"="1,256" {unused} {{
             call void asm sideeffect "", "~{{v40}},~{{s30}},~{{vcc}}"()
             ret void
           }}"#
    );
    for target in amd_targets() {
        let theirs = compile(target, &module);
        let theirs = ObjectFile::parse(&theirs).unwrap();
        let function = &theirs.functions()[0];

        let mut descriptor = Descriptor::new(target);
        for input in [Input::PrivateSegmentBuffer, Input::KernargSegmentPtr, Input::WorkgroupIdZ, Input::WorkitemIdY] {
            descriptor.enable(target, input);
        }
        let mut arguments = Arguments::default();
        arguments.push(Argument::by_value(1).named("c"), 1);
        arguments.push(Argument::global_buffer().named("out"), 8);
        arguments.push(Argument::by_value(4).named("n"), 4);
        for name in ["block_count", "group_size", "remainder", "global_offset"] {
            for axis in ["x", "y", "z"] {
                arguments.add_hidden(Hidden::named(&format!("hidden_{name}_{axis}")).unwrap());
            }
        }
        arguments.add_hidden(Hidden::GridDims);
        let usage = Usage { vgprs: 41, sgprs: 31, vcc: true, code_bytes: function.bytes.len(), ..Usage::default() };
        let kernel = Some(KernelHeader::new(target, "k", descriptor, &arguments, 256, &usage));
        let code = MachineCode { name: "k".into(), bytes: function.bytes.into(), relocations: vec![], kernel };
        let bytes = CodeObject::new(target).add(&code).finish().unwrap();
        let ours = ObjectFile::parse(&bytes).unwrap();

        assert_eq!(ours.functions()[0].descriptor, function.descriptor, "{}", target.name);
        assert_eq!(ours.metadata(), theirs.metadata(), "{}", target.name);
        for section in [".note", ".text"] {
            assert_eq!(ours.section_named(section), theirs.section_named(section), "{}", target.name);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvms_readers_find_nothing_wrong() {
    for target in Target::amd_representatives() {
        let bytes = object_with_every_reference(target);
        let text =
            String::from_utf8(run("llvm-readelf-22", &["--all", "--gnu-hash-table", "--hash-symbols"], &[&bytes]))
                .unwrap();
        assert!(text.contains(".symbol:         caller.kd") && !text.contains("Invalid"), "{text}");
        assert!(text.lines().any(|line| line.contains("Flags:") && line.contains(target.name)), "{text}");
        let text = String::from_utf8(run("llvm-objdump-22", &["-D", "-j", ".rodata"], &[&bytes])).unwrap();
        assert!(text.contains(".end_amdhsa_kernel") && !text.contains("rror"), "{text}");
    }
}

const FIRST: &str = r#"
$shared = comdat any
@table = addrspace(4) constant [3 x i32] [i32 1, i32 2, i32 3]
@pointers = protected addrspace(1) global [3 x ptr] [ptr @local, ptr @other, ptr @shared]
@zeros = protected addrspace(1) global [2000 x i32] zeroinitializer
@fixed = internal addrspace(4) constant [1 x ptr] [ptr @local]
@outside = external addrspace(1) global i32
declare void @other()
define internal void @local() noinline { store volatile i32 1, ptr addrspace(1) @zeros
  ret void }
define linkonce_odr hidden void @shared() noinline comdat { ret void }
define weak hidden void @replaced() noinline { ret void }
define protected amdgpu_kernel void @k(ptr addrspace(1) %p) {
  call void @local()
  call void @other()
  call void @shared()
  call void @replaced()
  store volatile ptr addrspace(4) @table, ptr addrspace(1) %p
  store volatile ptr addrspace(4) @fixed, ptr addrspace(1) @outside
  ret void
}"#;

const SECOND: &str = r#"
$shared = comdat any
define linkonce_odr hidden void @shared() noinline comdat { ret void }
define hidden void @replaced() noinline { call void @shared()
  ret void }
define void @other() { call void @shared()
  ret void }"#;

#[test]
#[ignore = "needs LLVM 22"]
fn what_is_loaded_equals_llds_byte_for_byte() {
    for target in Target::amd_representatives() {
        // With one note, no address depends on whether notes are merged.
        let second = run("llvm-objcopy-22", &["--remove-section=.note", "-"], &[&compile(target, SECOND)]);
        let objects = [&compile(target, FIRST)[..], &second];
        let theirs = run("ld.lld-22", &["-shared", "-o", "-"], &objects);
        let inputs = objects.map(|object| Relocatable::parse(object).unwrap().0);
        let ours = link(target, Default::default(), inputs.into()).unwrap();

        let [ours_read, theirs_read] = [&ours, &theirs].map(|bytes| ObjectFile::parse(bytes).unwrap());
        assert_eq!(ours_read.sections(), theirs_read.sections(), "{}", target.name);
        let segments = 64..64 + 9 * 56;
        assert_eq!(
            (&ours[..40], &ours[48..60], &ours[segments.clone()]),
            (&theirs[..40], &theirs[48..60], &theirs[segments])
        );
    }
}
