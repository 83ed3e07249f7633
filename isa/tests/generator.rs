//! The committed table is what `scripts/isa-table` writes.

use std::path::Path;
use std::process::Command;

#[test]
#[ignore = "needs LLVM 22 with its libraries"]
fn the_committed_table_is_what_the_generator_writes() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    assert!(Command::new(root.join("../scripts/isa-table")).arg(folder.path()).status().unwrap().success());
    let diff = Command::new("diff").arg("-rq").arg(root.join("table")).arg(folder.path()).output().unwrap();
    assert!(diff.status.success(), "run scripts/isa-table:\n{}", String::from_utf8_lossy(&diff.stdout));
}
