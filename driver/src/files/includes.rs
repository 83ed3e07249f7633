//! Finds the files that code reads through `.include` and `.incbin`, in assembly and in the inline assembly of IR.
//!
//! No assembler is run, so conditions are not evaluated and macros are not expanded. The answer errs towards too many.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gpu_formats::mir::ir_string;

use super::{Error, FileUses, Format, Input, Options};

impl FileUses {
    /// The reads of a command that takes `inputs`, with the files that they include.
    pub fn of_inputs(inputs: &[Input], options: &Options) -> Result<Self, Error> {
        let mut uses = Self::default();
        inputs.iter().for_each(|input| uses.read(input.path(), "the input"));
        inputs.iter().try_for_each(|input| uses.read_included(input, options))?;
        Ok(uses)
    }

    /// Records the files that `input` reads through `.include` and `.incbin`, as assembly or in inline assembly, and
    /// those that they read in turn. Bitcode is disassembled for that.
    pub fn read_included(&mut self, input: &Input, options: &Options) -> Result<(), Error> {
        let folders = options.check.include_folders.iter().map(PathBuf::as_path);
        let folders: Vec<_> = [input.folder()].into_iter().chain(folders).collect();
        let input = input.disassembled(&options.tools)?;
        if matches!(input.format(), Format::Assembly | Format::Ir | Format::Mir) {
            included_files(&input, &folders).iter().for_each(|path| self.read(path, "the included file"));
        }
        Ok(())
    }
}

/// A directive that names a file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Directive {
    /// What stands between its quotes. In a macro, that may hold parameters such as `\name`.
    name: String,
    /// Whether the file is read as assembly, and so may include others.
    is_source: bool,
}

/// The files that the text `input` may include, and those that they may include in turn. An assembler looks for each
/// in the current folder, and then in `folders`.
fn included_files(input: &Input, folders: &[&Path]) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    let is_in_strings = matches!(input.format(), Format::Ir | Format::Mir);
    let mut pending = directives(&input.bytes, if is_in_strings { br"\22" } else { b"\"" });
    if pending.is_empty() {
        return files;
    }
    if is_in_strings {
        pending.iter_mut().for_each(|directive| directive.name = ir_string(&directive.name).into_owned());
    }
    let text = String::from_utf8_lossy(&input.bytes);
    let mut texts = vec![if is_in_strings { ir_string(&text).into_owned() } else { text.into_owned() }];
    let (mut seen, mut sources, mut with_parameters) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    while let Some(directive) = pending.pop() {
        if !seen.insert(directive.clone()) {
            continue;
        }
        if directive.name.contains('\\') {
            pending.extend(texts.iter().flat_map(|text| directive.with_arguments_from(text)));
            with_parameters.push(directive.clone());
        }
        let places = [Path::new("")].into_iter().chain(folders.iter().copied());
        for path in places.map(|folder| folder.join(&directive.name)).filter(|path| path.is_file()) {
            let is_new_source = directive.is_source && path.canonicalize().is_ok_and(|path| sources.insert(path));
            if let Some(Ok(included)) = is_new_source.then(|| Input::read(&path)) {
                let text = String::from_utf8_lossy(&included.bytes).into_owned();
                pending.extend(directives(&included.bytes, b"\""));
                pending.extend(with_parameters.iter().flat_map(|directive| directive.with_arguments_from(&text)));
                texts.push(text);
            }
            files.insert(path);
        }
    }
    files
}

/// Each `.include` and `.incbin` of `text`, in which a quotation mark is written as `quote`.
fn directives(text: &[u8], quote: &[u8]) -> Vec<Directive> {
    let finder = memchr::memmem::Finder::new(quote);
    let directive_at = |at: usize| {
        // IR writes a tab as an escape.
        let mut before = text[..at].trim_ascii_end();
        while let Some(earlier) = before.strip_suffix(br"\09") {
            before = earlier.trim_ascii_end();
        }
        let follows = |word: &[u8]| {
            before.len().checked_sub(word.len()).is_some_and(|start| before[start..].eq_ignore_ascii_case(word))
        };
        let is_source = follows(b".include");
        let rest = (is_source || follows(b".incbin")).then(|| &text[at + quote.len()..])?;
        Some(Directive { name: String::from_utf8_lossy(&rest[..finder.find(rest)?]).into_owned(), is_source })
    };
    finder.find_iter(text).filter_map(directive_at).collect()
}

impl Directive {
    /// What the directive becomes if all its parameters stand for one word or one string of `text`, for each of those.
    fn with_arguments_from(&self, text: &str) -> Vec<Self> {
        let mut pieces = self.name.split('\\');
        let first = pieces.next().unwrap_or_default();
        // `\()` ends a parameter's name, and stands for nothing.
        let after_parameter = |piece| str::trim_start_matches(piece, |c: char| c.is_ascii_alphanumeric() || c == '_');
        let substitute = |argument: &str| {
            let rest = pieces.clone().flat_map(|piece| match piece.strip_prefix("()") {
                Some(literal) => ["", literal],
                None => [argument, after_parameter(piece)],
            });
            Self { name: [first].into_iter().chain(rest).collect(), is_source: self.is_source }
        };
        let words = text.split(|c: char| c.is_whitespace() || matches!(c, ',' | '"' | '=' | ';'));
        let strings = text.split(['"', '\n']);
        let arguments: BTreeSet<_> = words.chain(strings).filter(|argument| !argument.contains('\\')).collect();
        arguments.into_iter().map(substitute).collect()
    }
}
