//! The runs of LLVM's programs that surround our passes.

use gpu_formats::mir::Ir;
use gpu_targets::Target;

use super::tools::Tool;
use crate::files::{Activity, Error, Input, Options, Statistics};
use crate::pipeline::mir::module::function_target;

const DEFAULT_TRIPLE: &str = "amdgcn-amd-amdhsa";

/// LLVM's programs, set up for one input.
pub(crate) struct Llvm<'a> {
    pub input: &'a Input,
    pub options: &'a Options,
    /// The target of the first function. The others have the same processor.
    pub target: &'static Target,
    triple: String,
    features: Vec<String>,
    /// The functions' own `target-features`, which the assembler cannot see in the assembly.
    written_features: Option<String>,
}

impl<'a> Llvm<'a> {
    /// Sets up for the target that the options and `ir` name.
    pub fn new(input: &'a Input, ir: &Ir<'_>, options: &'a Options) -> Result<Self, Error> {
        let triple = ir.triple().filter(|triple| !triple.is_empty()).unwrap_or(DEFAULT_TRIPLE);
        if ir.triple_processor().is_some() {
            return Err(input.error(format!(
                "the triple `{triple}` is from an LLVM newer than 22, which `compile` runs; \
                 `regalloc`, `waitcnt` and `check` do read that LLVM's MIR"
            )));
        }
        if !triple.starts_with("amdgcn") {
            return Err(input.error(format!("the triple is `{triple}`; build the module for {DEFAULT_TRIPLE}")));
        }
        let processor = named_processor(ir);
        if let Some((first, other)) = processor.zip(named_processors(ir).find(|&name| Some(name) != processor)) {
            return Err(input.error(format!(
                "this module has functions for {first} and for {other}; make a module for each processor"
            )));
        }
        let first = ir.functions().next();
        let target = function_target(input, options, processor, first)?;
        let mut has_one_wave_size = true;
        for function in ir.functions() {
            has_one_wave_size &=
                function_target(input, options, processor, Some(function))?.wave_size == target.wave_size;
        }
        let mut features = options.target.features().map_err(Error::Usage)?;
        for name in ["xnack", "sramecc"] {
            let Some(written) = named_feature(ir, name).map(|is_on| format!("{}{name}", if is_on { '+' } else { '-' }))
            else {
                continue;
            };
            match features.iter().find(|asked| asked.ends_with(name)) {
                Some(asked) if *asked != written => {
                    return Err(input.error(format!("the code was made for {written}, but --target asks for {asked}")));
                }
                Some(_) => {}
                None => features.push(written),
            }
        }
        // `-mattr` applies to every function, even to one whose attributes name the other size.
        if has_one_wave_size && Target::find(target.name, None).is_ok_and(|usual| usual.wave_size != target.wave_size) {
            features.push(format!("+wavefrontsize{}", target.wave_size));
        }
        let written_features = first.and_then(|function| function.attribute("target-features")).map(str::to_owned);
        Ok(Self { input, options, target, triple: triple.to_owned(), features, written_features })
    }

    fn target_arguments(&self, triple_flag: &str) -> Vec<String> {
        let mut arguments = vec![format!("{triple_flag}={}", self.triple), format!("-mcpu={}", self.target.name)];
        arguments.extend((!self.features.is_empty()).then(|| format!("-mattr={}", self.features.join(","))));
        arguments
    }

    /// Runs the part of `llc` that `flags` choose on `code`, and books its time under `stage`.
    pub fn llc(&self, stage: Activity, flags: &[&str], code: &str, record: &mut Statistics) -> Result<String, Error> {
        let output = self.llc_bytes(stage, flags, code, record)?;
        self.text_from(Tool::Llc, output)
    }

    /// The same, for a result that is not text.
    pub fn llc_bytes(
        &self,
        stage: Activity,
        flags: &[&str],
        code: &str,
        record: &mut Statistics,
    ) -> Result<Vec<u8>, Error> {
        let mut arguments = self.target_arguments("-mtriple");
        arguments.push(format!("-O{}", self.options.optimization.unwrap_or(2)));
        // Interprocedural allocation passes clobber masks from callee to caller in memory, and MIR loses them.
        arguments.push("-enable-ipra=false".to_owned());
        arguments.extend(self.options.verify.then(|| "-verify-machineinstrs".to_owned()));
        arguments.extend(flags.iter().map(|&flag| flag.to_owned()).chain(self.options.llc_arguments.iter().cloned()));
        self.run(stage, Tool::Llc, arguments, code.as_bytes(), record)
    }

    /// Runs `opt` with `flags` on the IR `code`, as a part of selection.
    pub fn opt(&self, flags: &[&str], code: &str, record: &mut Statistics) -> Result<String, Error> {
        let arguments =
            flags.iter().map(|&flag| flag.to_owned()).chain(["-S".to_owned(), format!("-mtriple={}", self.triple)]);
        let output = self.run(Activity::Select, Tool::Opt, arguments.collect(), code.as_bytes(), record)?;
        self.text_from(Tool::Opt, output)
    }

    fn text_from(&self, tool: Tool, output: Vec<u8>) -> Result<String, Error> {
        let is_not_text = |_| self.input.error(format!("{} printed something that is not UTF-8 text", tool.name()));
        String::from_utf8(output).map_err(is_not_text)
    }

    /// Whether the code is for the runtime of HIP and OpenCL, and not for a graphics driver.
    pub fn is_for_hsa(&self) -> bool {
        self.triple.split('-').nth(2) == Some("amdhsa")
    }

    /// Has `llvm-mc` assemble `assembly` to a relocatable object.
    pub fn assemble(&self, assembly: &str, record: &mut Statistics) -> Result<Vec<u8>, Error> {
        let mut arguments = self.assembler_arguments();
        arguments.push("-filetype=obj".to_owned());
        self.run(Activity::Assemble, Tool::Mc, arguments, assembly.as_bytes(), record)
    }

    /// What `llvm-mc` must be told to read what `llc` printed.
    pub fn assembler_arguments(&self) -> Vec<String> {
        let mut arguments = self.target_arguments("-triple");
        // `llc` has warned of the user's own assembly already, and its own directives are not the user's concern.
        arguments.push("--no-warn".to_owned());
        arguments.extend(self.written_features.iter().map(|features| format!("-mattr={features}")));
        arguments.extend(self.options.llc_arguments.iter().filter(|flag| flag.starts_with("-mattr=")).cloned());
        arguments
    }

    fn run(
        &self,
        stage: Activity,
        tool: Tool,
        arguments: Vec<String>,
        stdin: &[u8],
        record: &mut Statistics,
    ) -> Result<Vec<u8>, Error> {
        self.options.tools.locate(tool)?;
        let name = &self.input.name;
        let result = record.time(stage, || self.options.tools.run(tool, arguments, stdin));
        let (output, messages) = result.map_err(|error| {
            // Only the first run reads the user's own lines.
            let error =
                if stage == Activity::Select { error.to_string().replace("<stdin>", name) } else { error.to_string() };
            Error::Tool(format!("{name}: in the stage `{}`, {error}", stage.name()))
        })?;
        for message in messages.lines().filter(|line| !line.trim().is_empty()) {
            let warning = format!("{name}: {}: {message}", tool.name());
            if !record.warnings.contains(&warning) {
                record.warn(self.options, warning);
            }
        }
        Ok(output)
    }
}

/// The processor that the functions of `ir` were made for, if any of them says.
pub(crate) fn named_processor<'t>(ir: &Ir<'t>) -> Option<&'t str> {
    named_processors(ir).next()
}

/// The processor of each function of `ir` that names one.
fn named_processors<'t>(ir: &Ir<'t>) -> impl Iterator<Item = &'t str> {
    ir.functions().filter_map(|function| function.attribute("target-cpu").filter(|name| !name.is_empty()))
}

/// Whether the functions of `ir` have the feature `name` of a target id on or off, if any of them says.
pub(crate) fn named_feature(ir: &Ir<'_>, name: &str) -> Option<bool> {
    ir.functions().find_map(|function| function.feature(name))
}
