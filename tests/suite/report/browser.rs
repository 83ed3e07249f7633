//! The page in a browser, on a narrow screen. `browser.html` holds the steps.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use gpu_passes::files::{self, Against};

use super::sources::spilling;
use super::{between, options};

#[test]
#[ignore = "needs clang, llc and chromium"]
fn the_page_zooms_sorts_follows_a_shared_link_and_fits_a_phone() {
    let folder = tempfile::tempdir().unwrap();
    let mut page = std::fs::File::create(folder.path().join("page.html")).unwrap();
    files::report_against(&spilling("gfx950"), Against::Llvm, &options("gfx950"), &mut page).unwrap();
    let steps = folder.path().join("steps.html");
    std::fs::write(&steps, include_str!("browser.html")).unwrap();

    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    chromium.args(["--disable-component-update", "--disable-sync", "--disable-quic", "--allow-file-access-from-files"]);
    // Chromium does not start as root with its sandbox on.
    chromium.args((steps.metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let output = chromium
        .args(["--window-size=900,900", "--virtual-time-budget=20000", "--dump-dom"])
        .arg(&steps)
        .output()
        .unwrap();
    let document = String::from_utf8_lossy(&output.stdout);
    let result = between(&document, "<pre>", "</pre>").next();
    assert_eq!(result.unwrap_or(&String::from_utf8_lossy(&output.stderr)), "passed");
}
