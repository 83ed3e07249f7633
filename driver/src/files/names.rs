//! The names of functions, as people read them and as they last from build to build.

/// Demangling takes time and stack in proportion to a name, and even Composable Kernel's stay well below this.
const MAX_MANGLED_BYTES: usize = 16 << 10;

/// A few substitutions can stand for any amount of text.
const MAX_DEMANGLED_BYTES: usize = 64 << 10;

/// `symbol` as C++ spells it, if it is a mangled name.
pub(crate) fn demangle(symbol: &str) -> Option<String> {
    struct Bounded(String);

    impl std::fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0 += text;
            if self.0.len() > MAX_DEMANGLED_BYTES { Err(std::fmt::Error) } else { Ok(()) }
        }
    }

    let mangled = Some(lasting(symbol)).filter(|name| name.starts_with("_Z") && name.len() <= MAX_MANGLED_BYTES)?;
    let mut text = Bounded(String::new());
    cpp_demangle::Symbol::new(mangled).ok()?.structured_demangle(&mut text, &Default::default()).ok()?;
    Some(text.0)
}

/// `symbol` without the hash that Clang and ThinLTO append to the name of a static function in each build.
pub(crate) fn lasting(symbol: &str) -> &str {
    let end = [".intern.", ".static.", ".llvm."].into_iter().filter_map(|suffix| symbol.find(suffix)).min();
    &symbol[..end.unwrap_or(symbol.len())]
}
