//! `code-order.ld` against the binary that it orders.
#![cfg(all(feature = "cli", target_os = "linux"))]

/// Whether `name` holds each of `words`, in that order.
fn holds<'w>(name: &str, words: impl Iterator<Item = &'w str>) -> bool {
    words.into_iter().try_fold(name, |rest, word| Some(rest.split_once(word)?.1)).is_some()
}

#[test]
fn every_pattern_of_our_own_crates_matches_a_function() {
    // The names of the symbols are the strings of the file that start like a mangled name.
    let binary = std::fs::read(env!("CARGO_BIN_EXE_gpu-passes")).unwrap();
    let strings = binary.split(|&byte| byte == 0).filter(|it| it.starts_with(b"_ZN") || it.starts_with(b"_R"));
    let names: Vec<_> = strings.filter_map(|it| str::from_utf8(it).ok()).filter(|it| it.contains("gpu_")).collect();

    let words = include_str!("../code-order.ld").split([' ', '\n', '(', ')']);
    let patterns: Vec<_> =
        words.filter_map(|word| word.strip_prefix(".text.")).filter(|it| it.contains("gpu_")).collect();
    assert!(patterns.len() > 30, "{patterns:?}");
    let is_stale = |pattern: &&str| !names.iter().any(|name| holds(name, pattern.split('*')));
    assert_eq!(patterns.into_iter().filter(is_stale).collect::<Vec<_>>(), [""; 0]);
}
