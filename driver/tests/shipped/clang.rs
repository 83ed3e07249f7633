//! Containers and debug information as Clang and LLVM's tools write them.

use serde_json::Value;

use crate::folder::{Folder, assert_has, each};

const CLANG: &str = "clang-22 -x hip -nogpulib -nogpuinc -O3 -include launch.h";

fn with_source() -> Folder {
    let launch = "struct dim3 { unsigned x, y, z; };\n\
                  extern \"C\" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);\n";
    let folder = Folder::new();
    folder.write("launch.h", launch).write("src/hazard.hip", include_str!("hazard.hip"));
    folder
}

/// Each of `files` has the one hazard, between the right lines.
#[track_caller]
fn assert_cite_their_lines(files: &Value, count: usize) {
    assert_eq!(each(files, "/findings/0/at/source/line"), vec!["6"; count], "{files:#}");
    assert_eq!(each(files, "/findings/0/causes/0/at/source/line"), vec!["5"; count]);
    assert!(
        each(files, "/findings/0/at/source/file")
            .iter()
            .all(|it| it.starts_with('/') && it.ends_with("/src/hazard.hip"))
    );
}

#[test]
#[ignore = "needs LLVM 22 and clang-offload-bundler"]
fn clangs_objects_are_opened_alone_in_an_archive_and_in_a_shared_library() {
    let folder = with_source();
    let compile = format!("{CLANG} -g -fPIC -c src/hazard.hip --offload-arch=gfx906 --offload-arch=gfx950:xnack-");
    folder.tool(&format!("{compile} -o plain.o"));
    folder.tool(&format!("env COMPRESSED_BUNDLE_FORMAT_VERSION=2 {compile} -Dk=k2 --offload-compress -o v2.o"));
    folder.tool(&format!("{compile} -Dk=k3 --offload-compress -o v3.o"));
    folder.tool("llvm-ar-22 rc libk.a plain.o v2.o v3.o");
    folder.tool("ld.lld-22 -shared plain.o v2.o v3.o -o libk.so");
    for (file, count) in [("plain.o", 1), ("libk.a", 3), ("libk.so", 3)] {
        let json = folder.json(1, &format!("check {file}"));
        assert_cite_their_lines(&json["files"], count);
        assert_eq!(each(&json["files"], "/target_id"), vec!["gfx950:xnack-"; count]);
        assert_eq!(each(&json["skipped"], "/target"), vec!["gfx906"; count]);
    }
    assert_has(&folder.run(1, "check libk.so").output, &[" src/hazard.hip:6:", "2 more like this"]);

    for driver in ["--no-offload-new-driver", "--offload-new-driver"] {
        folder.tool(&format!("{compile} -fgpu-rdc {driver} -o unfinished.o"));
        assert_has(&folder.run(2, "check unfinished.o").errors, &["LLVM bitcode", "gfx906, gfx950:xnack-"]);
    }
    folder.tool("llvm-ar-22 rcT thin.a plain.o");
    assert_has(&folder.run(2, "check thin.a").errors, &["a thin archive"]);
}

#[test]
#[ignore = "needs LLVM 22 and clang-offload-bundler"]
fn source_lines_are_read_from_every_form_of_the_same_code() {
    let folder = with_source();
    folder.write(
        "src/hazard.hip",
        format!("{}\nextern \"C\" __attribute__((global)) void z() {{}}\n", include_str!("hazard.hip")),
    );
    let device = format!("{CLANG} --cuda-device-only --no-gpu-bundle-output --offload-arch=gfx950 -ffunction-sections");
    for version in [4, 5] {
        folder.tool(&format!("{device} -gdwarf-{version} -S src/hazard.hip -o k.s"));
        let assemble =
            format!("llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx950 -dwarf-version={version} -filetype=obj k.s");
        folder.tool(&format!("{assemble} -o unlinked.o"));
        folder.tool(&format!("{assemble} --compress-debug-sections=zlib -o zlib.o"));
        folder.tool("ld.lld-22 -shared unlinked.o --compress-debug-sections=zstd -o zstd.co");
        folder.tool(
            "clang-offload-bundler-22 --type=o --compress --input=/dev/null --input=zstd.co --output=k.hipfb \
             --targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx950",
        );
        assert_cite_their_lines(&folder.json(1, "check unlinked.o zlib.o zstd.co k.hipfb")["files"], 4);
        assert_has(&folder.run(1, "check k.s").output, &["src/hazard.hip:6:", "src/hazard.hip:5:"]);
    }
}
