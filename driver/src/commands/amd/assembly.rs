//! Gets an input into the form that the assembly reader takes, through LLVM's tools where it must.

use gpu_formats::asm::{Assembly, Function, Header, Object, Parsed, ReadError};
use gpu_formats::assembler::{Assembled, Surroundings, assemble_in};
use gpu_targets::Target;

use super::sites::Sites;
use crate::files::{Error, Event, Input, Options, TargetChoice, Tool};
use crate::pipeline::mir::module::amd_target;

/// An input as the reader saw it.
pub(crate) struct Loaded<'a> {
    pub assembly: Assembly<'a>,
    pub text: &'a str,
    pub target: &'static Target,
    pub form: Form,
}

impl<'a> Loaded<'a> {
    /// Reads `text`, which was made from `input`.
    pub fn made(input: &Input, text: &'a str, target: &'static Target, form: Form) -> Result<Self, Error> {
        Self::made_with(input, text, target, form, Parsed::default())
    }

    /// The same, where some of its instructions are `parsed`.
    pub fn made_with(
        input: &Input,
        text: &'a str,
        target: &'static Target,
        form: Form,
        parsed: Parsed,
    ) -> Result<Self, Error> {
        Self::read(text, target, form, parsed).map_err(|error| input.error(error))
    }

    /// The same, with the reader's own error.
    pub fn read(text: &'a str, target: &'static Target, form: Form, parsed: Parsed) -> Result<Self, ReadError> {
        let assembly = match form {
            Form::Compiled => Assembly::read_compiled(text, target),
            _ => Assembly::read_parsed(text, target, parsed),
        }?;
        Ok(Self { assembly, text, target, form })
    }

    /// For each line of the text, the line of the input, if the text was expanded and those were traced.
    pub fn lines(&self) -> Option<&[usize]> {
        match &self.form {
            Form::Expanded(lines) => lines.as_deref(),
            Form::Own | Form::Compiled => None,
        }
    }

    pub(super) fn sites<'f>(&'f self, function: &'f Function<'f>) -> Sites<'f> {
        Sites { function, lines: self.lines() }
    }
}

/// How the text relates to the input.
pub(crate) enum Form {
    /// It is the input.
    Own,
    /// `llc` made it.
    Compiled,
    /// `llvm-mc` expanded the input. For each line, this is the input's line, if those were asked for.
    Expanded(Option<Vec<usize>>),
}

/// Reads assembly, and hands it to `work`. Line numbers are traced through an expansion if
/// `trace_lines` is set, which leaves debug directives in the text.
pub(crate) fn with_assembly<T>(
    input: &Input,
    options: &Options,
    trace_lines: bool,
    work: impl FnOnce(Loaded<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    if input.bytes.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") || input.bytes.starts_with(b"CCOB") {
        return Err(
            input.error("this is an offload bundle; take the code object out with `clang-offload-bundler --unbundle`")
        );
    }
    let text = input.text()?;
    let header = Header::of_text(text);
    let target = target_of_code(input, options, header.processor.as_deref(), header.wave_size)?;
    // With debug directives of its own, the text keeps the assembler from adding any.
    let trace_lines = || trace_lines && !text.contains(".file") && !text.contains(".loc");
    let expand = || expand(input, text, target, options, trace_lines());
    let mut read = Assembly::read(text, target);
    // Only an assembler knows what the symbols in an operand stand for.
    if read.as_ref().is_ok_and(|assembly| assembly.first_symbolic_line().is_some() && !assembly.is_disassembly())
        && let Ok(assembled) = assemble_in(text, target, Surroundings { folder: Some(input.folder()), known: None })
    {
        refuse_virtual_registers(input, &assembled)?;
        read = Assembly::read_parsed(text, target, assembled.parsed);
    }
    let expanded = match read {
        Ok(assembly) => match assembly.first_symbolic_line().filter(|_| !assembly.is_disassembly()).map(|_| expand()) {
            Some(Ok(expanded)) => expanded,
            failure => {
                if let Some(Err(error)) = failure {
                    options.tell(Event::Warning(&format!("{}: some operands need llvm-mc, but {error}", input.name)));
                }
                return work(Loaded { assembly, text, target, form: Form::Own });
            }
        },
        Err(error @ ReadError::NeedsAssembler { .. }) => {
            expand().map_err(|failure| input.error_at(error.line(), format_args!("{error}, but {failure}")))?
        }
        Err(error) => return Err(input.error_at(error.line(), error)),
    };
    work(Loaded::made(input, &expanded, target, Form::Expanded(trace_lines().then(|| source_lines(&expanded))))?)
}

/// Only `compile` takes a function in the text form.
pub(crate) fn refuse_virtual_registers(input: &Input, assembled: &Assembled) -> Result<(), Error> {
    let refusal = |line| input.error_at(Some(line), "this function has virtual registers; compile it first");
    assembled.functions.first().map_or(Ok(()), |function| Err(refusal(function.line)))
}

/// The target that `object` names. A kernel has the wavefront size of its descriptor, and other code the user's.
pub(crate) fn target_of_object(
    input: &Input,
    object: &Object<'_>,
    options: &Options,
) -> Result<&'static Target, Error> {
    let file = object.file();
    let has_kernel = file.functions().iter().any(|function| function.descriptor.is_some());
    let (id, wave_size) = (file.target().id().to_string(), has_kernel.then_some(file.target().wave_size));
    target_of_code(input, options, Some(&id), wave_size)
}

/// The target of code that names the target `id` and `wave_size`. Its own settings, such as `xnack-`, hold unless the
/// user gives some.
pub(super) fn target_of_code(
    input: &Input,
    options: &Options,
    id: Option<&str>,
    wave_size: Option<u32>,
) -> Result<&'static Target, Error> {
    let target = amd_target(input, options, id, wave_size)?;
    let is_plain = options.target.id.as_ref().is_some_and(|given| !given.contains(':'));
    Ok(id.filter(|_| is_plain).and_then(|id| Target::find(id, Some(target.wave_size)).ok()).unwrap_or(target))
}

/// `text`, which is `input` or was made from it, as `llvm-mc` prints it: without macros, and with numbers for symbols.
pub(crate) fn expand(
    input: &Input,
    text: &str,
    target: &Target,
    options: &Options,
    trace_lines: bool,
) -> Result<String, Error> {
    let mut arguments = assembler_arguments(input, text, target, options)?;
    arguments.extend(["--preserve-comments"].into_iter().chain(trace_lines.then_some("-g")).map(str::to_owned));
    let result = options.tools.run(Tool::Mc, arguments, text.trim_start_matches('\u{feff}').as_bytes());
    let (expanded, _) = result.map_err(|error| Error::Tool(error.to_string().replace("<stdin>", &input.name)))?;
    // The assembler prints this directive for each symbol that is set, and does not take it back for ELF.
    let lines = String::from_utf8_lossy(&expanded);
    Ok(lines.split_inclusive('\n').filter(|line| !line.starts_with("\t.no_dead_strip")).collect())
}

/// What `llvm-mc` must be told to read `text`.
pub(super) fn assembler_arguments(
    input: &Input,
    text: &str,
    target: &Target,
    options: &Options,
) -> Result<Vec<String>, Error> {
    let choice = Header::of_text(text).processor.map_or_else(|| options.target.clone(), TargetChoice::named);
    let mut features = choice.features().map_err(|message| input.error(message))?;
    features.push(format!("+wavefrontsize{}", target.wave_size));
    let mut arguments = vec![
        "-triple=amdgcn-amd-amdhsa".to_owned(),
        format!("-mcpu={}", target.name),
        format!("-mattr={}", features.join(",")),
        format!("-I={}", input.folder().display()),
    ];
    arguments.extend(options.check.include_folders.iter().map(|folder| format!("-I={}", folder.display())));
    arguments.extend(options.check.symbols.iter().map(|(name, value)| format!("--defsym={name}={value}")));
    Ok(arguments)
}

/// For each line of the assembler's output, the input's line by the last `.loc` directive.
fn source_lines(expanded: &str) -> Vec<usize> {
    let location = |line: &str| line.strip_prefix("\t.loc\t")?.split_ascii_whitespace().nth(1)?.parse().ok();
    let step = |current: &mut usize, line| {
        *current = location(line).unwrap_or(*current);
        Some(*current)
    };
    expanded.lines().scan(1, step).collect()
}
