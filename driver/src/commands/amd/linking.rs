//! Joins what each of `compile`'s inputs became into one code object.
//!
//! The linker is ours. `ld.lld` is run only for what ours refuses as unsupported: lists of constructors, and code for
//! another runtime than HSA.

use std::borrow::Cow;
use std::path::PathBuf;

use gpu_amdgpu::object::{self, Binding, Definition, LinkError, ReadError, Relocatable, Version};
use gpu_formats::assembler::{Assembled, SourceMap};
use gpu_targets::Target;

use crate::files::{Activity, Compiled, Error, Input, Options, Statistics, Tool};
use crate::toolchain::processes::temporary_folder;

/// What one input became.
pub(super) struct Part<'a> {
    pub input: &'a Input,
    pub product: Product<'a>,
    pub statistics: Statistics,
}

pub(super) enum Product<'a> {
    Text(String),
    Object(Box<Object<'a>>),
}

/// A relocatable object.
pub(super) struct Object<'a> {
    /// What our assembler made, unless it could not.
    assembled: Option<Assembled>,
    /// Whether the lines of that are the input's.
    has_own_lines: bool,
    elf: Elf<'a>,
}

/// The same object as a file.
enum Elf<'a> {
    Made(Vec<u8>),
    /// `llvm-mc` would make it of this text, with these arguments.
    Recipe(Cow<'a, str>, Vec<String>),
}

impl<'a> Object<'a> {
    pub fn of_assembly(
        assembled: Option<Assembled>,
        text: Cow<'a, str>,
        arguments: Vec<String>,
        has_own_lines: bool,
    ) -> Self {
        Self { assembled, has_own_lines, elf: Elf::Recipe(text, arguments) }
    }

    pub fn of_elf(bytes: Vec<u8>) -> Self {
        Self { assembled: None, has_own_lines: false, elf: Elf::Made(bytes) }
    }
}

impl Elf<'_> {
    fn bytes(&mut self, input: &Input, options: &Options) -> Result<&[u8], Error> {
        match self {
            Self::Made(bytes) => Ok(bytes),
            Self::Recipe(text, arguments) => {
                let arguments = arguments.iter().map(String::as_str).chain(["-filetype=obj"]);
                let made = options.tools.run(Tool::Mc, arguments, text.trim_start_matches('\u{feff}').as_bytes());
                *self = Self::Made(made.map_err(|error| input.error(error))?.0);
                self.bytes(input, options)
            }
        }
    }
}

/// The relocatable object of `part` as a file, or its text.
pub(super) fn unlinked(
    Part { input, product, mut statistics }: Part<'_>,
    options: &Options,
) -> Result<Compiled, Error> {
    let bytes = match product {
        Product::Text(text) => text.into_bytes(),
        Product::Object(mut object) => {
            statistics.time(Activity::Assemble, || object.elf.bytes(input, options).map(<[u8]>::to_vec))?
        }
    };
    Ok(Compiled { bytes, statistics })
}

/// The code object of `parts`, or their text.
pub(super) fn join(parts: Vec<Part<'_>>, options: &Options) -> Result<Compiled, Error> {
    let (mut bytes, mut statistics, mut objects) = (Vec::new(), Statistics::default(), Vec::new());
    for part in parts {
        statistics.merge(part.statistics);
        match part.product {
            Product::Text(text) => bytes.extend(text.into_bytes()),
            Product::Object(object) => objects.push((part.input, *object)),
        }
    }
    if !objects.is_empty() {
        let mut warnings = Vec::new();
        bytes = statistics.time(Activity::Link, || match link(&mut objects, options, &mut warnings)? {
            Some(bytes) => Ok(bytes),
            None => link_with_lld(&mut objects, options),
        })?;
        warnings.into_iter().for_each(|warning| statistics.warn(options, warning));
    }
    Ok(Compiled { bytes, statistics })
}

/// Nothing if the objects need `ld.lld`.
fn link(
    objects: &mut [(&Input, Object<'_>)],
    options: &Options,
    warnings: &mut Vec<String>,
) -> Result<Option<Vec<u8>>, Error> {
    let (mut relocatables, mut sources, mut format) = (Vec::new(), Vec::new(), None);
    for (input, Object { assembled, has_own_lines, elf }) in objects {
        let ((relocatable, target, version), source) = match assembled.take() {
            Some(ours) => ((ours.relocatable, ours.target, ours.version), Some(ours.source).filter(|_| *has_own_lines)),
            None => match Relocatable::parse(elf.bytes(input, options)?) {
                Err(ReadError::Unsupported(_)) => return Ok(None),
                parsed => (parsed.map_err(|error| input.error(error))?, None),
            },
        };
        format = Some(agree(format, target, version).map_err(|message| input.error(message))?);
        relocatables.push(relocatable);
        sources.push((*input, source));
    }
    let (target, version) = format.expect("there is an object");
    warnings.extend(missing_from_device_libraries(&relocatables).map(|(index, name)| {
        let input = &sources[index].0.name;
        format!("{input}: no input defines `{name}`, so the code object will not load; link the device libraries first")
    }));
    match object::link(target, version, relocatables) {
        Err(LinkError::Unsupported(_)) => Ok(None),
        result => result.map(Some).map_err(|error| blame(&error, &sources)),
    }
}

/// The first symbol of ROCm's device libraries that one of `objects` uses and none defines, and that object's index.
/// The linker leaves such a symbol to the loader, which does not have those libraries.
fn missing_from_device_libraries<'a>(objects: &'a [Relocatable<'_>]) -> Option<(usize, &'a str)> {
    const PREFIXES: [&str; 3] = ["__ocml_", "__ockl_", "__oclc_"];
    let symbols = objects.iter().enumerate().flat_map(|(index, it)| it.symbols.iter().map(move |it| (index, it)));
    let symbols = symbols.filter(|(_, symbol)| PREFIXES.iter().any(|prefix| symbol.name.starts_with(prefix)));
    let (used, defined): (Vec<_>, Vec<_>) = symbols.partition(|(_, it)| it.definition == Definition::Undefined);
    let is_defined = |name| defined.iter().any(|(_, it)| it.name == name && it.binding != Binding::Local);
    let needed = used.into_iter().filter(|(_, symbol)| symbol.binding != Binding::Weak);
    needed.map(|(index, symbol)| (index, &*symbol.name)).find(|&(_, name)| !is_defined(name))
}

/// The target and the version of a code object that holds code for `target` beside that for `earlier`.
fn agree(
    earlier: Option<(&'static Target, Version)>,
    target: &'static Target,
    version: Version,
) -> Result<(&'static Target, Version), String> {
    let Some((first, first_version)) = earlier else { return Ok((target, version)) };
    if version != first_version {
        return Err(format!(
            "this is for code object version {}, but an earlier input is for {}",
            version as u8, first_version as u8
        ));
    }
    if !first.links_with(target) {
        return Err(format!("this is for {}, but an earlier input is for {}", target.id(), first.id()));
    }
    Ok((first.linked_with(target), version))
}

/// `error` with the input and the line that it is about.
fn blame(error: &LinkError, sources: &[(&Input, Option<SourceMap>)]) -> Error {
    let (input, source) = match *error {
        LinkError::Duplicate { input, .. } | LinkError::Reference { input, .. } => &sources[input],
        _ => &sources[sources.len() - 1],
    };
    input.error_at(source.as_ref().and_then(|source| source.line_of(error)), error)
}

fn link_with_lld(objects: &mut [(&Input, Object<'_>)], options: &Options) -> Result<Vec<u8>, Error> {
    let folder = temporary_folder()?;
    let mut arguments = ["-shared", "--threads=1", "-o", "-"].map(PathBuf::from).to_vec();
    for (index, (input, object)) in objects.iter_mut().enumerate() {
        let path = folder.path().join(format!("input-{}.o", index + 1));
        std::fs::write(&path, object.elf.bytes(input, options)?).map_err(Error::io(&path))?;
        arguments.push(path);
    }
    Ok(options.tools.run(Tool::Lld, arguments, &[])?.0)
}
