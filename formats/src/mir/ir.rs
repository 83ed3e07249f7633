//! The LLVM IR module that opens a MIR file. It can be most of the file, so it is searched on demand and
//! never parsed.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use gpu_targets::Target;
use gpu_targets::amd::Subtarget;
use hashbrown::HashMap;
use memchr::memmem;

use super::MetadataId;
use super::quoting::ir_string;
use super::text::{item_length, leading_number, line_start, next_line};

/// The embedded IR. It is empty when the file has none.
#[derive(Debug, Default)]
pub struct Ir<'a> {
    text: &'a str,
    // Offsets, since a reference inside a cell would keep callers from shortening `'a`.
    definitions: OnceLock<HashMap<String, usize>>,
    attribute_groups: OnceLock<HashMap<u32, Range<usize>>>,
    tuples: OnceLock<HashMap<MetadataId, Range<usize>>>,
    triple: OnceLock<Option<usize>>,
}

impl<'a> Ir<'a> {
    /// A view of LLVM IR text, embedded in MIR or not.
    pub fn new(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }

    /// All of its text.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The target triple.
    pub fn triple(&self) -> Option<&'a str> {
        let start = (*self.triple.get_or_init(|| Some(self.lines_starting("target triple").next()?.0)))?;
        self.text[start..].split('"').nth(1)
    }

    /// The processor that a triple such as `amdgpu9.50-amd-amdhsa` names.
    pub fn triple_processor(&self) -> Option<String> {
        let version = self.triple()?.strip_prefix("amdgpu")?.split('-').next()?;
        version.split_once('.').map(|(major, minor)| format!("gfx{major}{minor}"))
    }

    /// The function defined under `name`.
    pub fn function(&self, name: &str) -> Option<IrFunction<'a>> {
        self.definitions().get(name).map(|&start| self.function_at(start))
    }

    /// Every defined function, in the order of the text.
    pub fn functions(&self) -> impl Iterator<Item = IrFunction<'a>> {
        self.lines_starting("define ").map(|(start, _)| self.function_at(start))
    }

    /// The members of the metadata tuple `id`, as text.
    pub fn tuple(&self, id: MetadataId) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
        let tuples = self.tuples.get_or_init(|| {
            let mut next = 0;
            let lines = memmem::find_iter(self.text.as_bytes(), "!{").filter_map(|at| {
                let start = (at >= next).then(|| line_start(self.text, at))?;
                next = next_line(self.text, at);
                let (id, members) = tuple_definition(&self.text[start..next])?;
                Some((id, next - members.len()..next))
            });
            lines.collect()
        });
        tuples.get(&id).map(|members| tuple_members(&self.text[members.clone()]))
    }

    fn definitions(&self) -> &HashMap<String, usize> {
        let named = |(start, line)| (ir_string(defined_name(line)).into_owned(), start);
        self.definitions.get_or_init(|| self.lines_starting("define ").map(named).collect())
    }

    fn function_at(&self, start: usize) -> IrFunction<'a> {
        let signature = &self.text[start..next_line(self.text, start)];
        let groups = self.attribute_groups.get_or_init(|| {
            let group =
                |(start, line): (usize, &str)| Some((leading_number(&line[12..])?.0, start..start + line.len()));
            self.lines_starting("attributes #").filter_map(group).collect()
        });
        let group = memchr::memrchr_iter(b'#', signature.as_bytes())
            .filter(|&at| signature[..at].ends_with(' '))
            .find_map(|at| groups.get(&leading_number(&signature[at + 1..])?.0));
        IrFunction {
            signature,
            group: group.map_or("", |group| &self.text[group.clone()]),
            onwards: &self.text[start..],
        }
    }

    /// The lines that start with `word`, indentation aside, and where the word is.
    fn lines_starting(&self, word: &'static str) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        let text = self.text;
        memmem::find_iter(text.as_bytes(), word)
            .filter(move |&at| matches!(text[..at].bytes().rfind(|b| !matches!(b, b' ' | b'\t')), None | Some(b'\n')))
            .map(move |at| (at, &text[at..next_line(text, at)]))
    }
}

/// A function definition in the IR.
#[derive(Clone, Copy, Debug)]
pub struct IrFunction<'a> {
    signature: &'a str,
    group: &'a str,
    onwards: &'a str,
}

impl<'a> IrFunction<'a> {
    /// Its name as the IR spells it, without `@` and quotes.
    pub fn name(&self) -> &'a str {
        defined_name(self.signature)
    }

    /// Its name without escapes, as [`Function::name`](super::Function::name) gives it.
    pub fn symbol(&self) -> Cow<'a, str> {
        ir_string(self.name())
    }

    /// The `define` line.
    pub fn signature(&self) -> &'a str {
        self.signature
    }

    /// All of its text, from `define` to the closing brace.
    pub fn text(&self) -> &'a str {
        let last = self.body().last().unwrap_or(self.signature.trim_ascii_end());
        let end = last.as_ptr().addr() - self.onwards.as_ptr().addr() + last.len();
        let rest = &self.onwards[end..];
        let brace = rest.trim_ascii_start().strip_prefix('}').map_or(0, |after| rest.len() - after.len());
        &self.onwards[..end + brace]
    }

    /// The lines after the `define` line, up to the closing brace.
    pub fn body(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_closed = self.signature.trim_ascii_end().ends_with('}');
        self.onwards.lines().skip(1).take_while(move |line| !is_closed && line.trim_ascii() != "}")
    }

    /// The calling convention, if it is one of AMD's or `spir_kernel`.
    pub fn calling_convention(&self) -> Option<&'a str> {
        let before_name = self.signature.split('@').next()?;
        before_name.split_ascii_whitespace().find(|word| word.starts_with("amdgpu_") || *word == "spir_kernel")
    }

    /// Whether it is a kernel or a shader, which nothing calls.
    pub fn is_entry(&self) -> bool {
        let convention = self.calling_convention();
        convention.is_some_and(|name| !name.starts_with("amdgpu_gfx") && !name.starts_with("amdgpu_cs_chain"))
    }

    /// The line of its attribute group, and a function that has nothing but that group. None if the `define` line has
    /// attributes of its own, which `llc` does not print.
    pub(super) fn group_of_all_attributes(&self) -> Option<(&'a str, Self)> {
        let signature = self.signature.as_bytes();
        let after_arguments = &signature[memchr::memrchr(b')', signature)? + 1..];
        // Only a group's number and metadata may follow the arguments.
        let has_own = memchr::memchr(b'"', signature).is_some()
            || memchr::memchr_iter(b' ', after_arguments).any(|at| {
                let word = &after_arguments[at + 1..];
                word.first().is_some_and(u8::is_ascii_alphabetic) && !word.starts_with(b"local_unnamed_addr ")
            });
        (!has_own).then_some((self.group, Self { signature: "", group: self.group, onwards: "" }))
    }

    /// The value of the string attribute `"key"="value"`; empty for a bare `"key"`.
    pub fn attribute(&self, key: &str) -> Option<&'a str> {
        // Most questions are about a rare attribute, and `contains` rules that out with no set-up.
        [self.group, self.signature].into_iter().filter(|text| text.contains(key)).find_map(|text| {
            let quoted = |&at: &usize| text[..at].ends_with(" \"") && text[at + key.len()..].starts_with('"');
            let after = &text[memmem::find_iter(text.as_bytes(), key).find(quoted)? + key.len() + 1..];
            Some(after.strip_prefix("=\"").and_then(|value| value.split('"').next()).unwrap_or_default())
        })
    }

    /// Whether it has an attribute that is a bare word, such as `optnone`.
    pub fn has_keyword(&self, keyword: &str) -> bool {
        let after_arguments = self.signature.rsplit(')').next().unwrap_or_default();
        let texts = [self.group, after_arguments].into_iter().filter(|text| text.contains(keyword));
        texts.flat_map(str::split_ascii_whitespace).any(|word| word == keyword)
    }

    /// The key and the value of each string attribute that has a value, those of its group first. Where several are
    /// wanted, this is faster than asking for each [`attribute`](Self::attribute).
    pub(super) fn valued_attributes(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        [self.group, self.signature].into_iter().flat_map(|text| {
            memchr::memchr_iter(b'=', text.as_bytes()).filter_map(move |at| {
                let (before, after) = (text[..at].strip_suffix('"')?, text[at + 1..].strip_prefix('"')?);
                let key = &before[memchr::memrchr(b'"', before.as_bytes())? + 1..];
                Some((key, &after[..memchr::memchr(b'"', after.as_bytes())?]))
            })
        })
    }

    /// Whether `"target-features"` turns `name` on or off. `None` if it does neither.
    pub fn feature(&self, name: &str) -> Option<bool> {
        if !self.group.contains(name) && !self.signature.contains(name) {
            return None;
        }
        let setting = self.attribute("target-features")?.rsplit(',').find(|setting| setting.get(1..) == Some(name))?;
        Some(setting.starts_with('+'))
    }

    /// `target` under the settings that the function's attributes choose, such as CU mode. A setting in which `target`
    /// already differs from the default stays, as `-mattr` overrides attributes in `llc`.
    pub fn subtarget<'t>(&self, target: &'t Target) -> &'t Target {
        let Some(&Subtarget { features, mut settings, .. }) = target.amd() else { return target };
        if features.xnack {
            settings.xnack = settings.xnack.or_else(|| self.feature("xnack"));
            settings.sramecc = settings.sramecc.or_else(|| self.feature("sramecc"));
        }
        if features.workgroup_processors {
            settings.cumode |= self.feature("cumode") == Some(true);
        }
        if features.variable_unnumbered_sgprs {
            settings.flat_scratch = self.attribute("amdgpu-no-flat-scratch-init").is_none()
                || self.feature("enable-flat-scratch") == Some(true);
        }
        target.with_settings(settings)
    }

    /// The wavefront size that its features ask for.
    pub fn wave_size(&self) -> Option<u32> {
        let sizes = [("wavefrontsize64", 64), ("wavefrontsize32", 32)];
        sizes.into_iter().find(|(feature, _)| self.feature(feature) == Some(true)).map(|(_, lanes)| lanes)
    }
}

/// Each mention of a function or a global variable in the IR `text`, with its `@` and its quotes. Strings and comments
/// are passed over.
pub fn global_names(text: &str) -> impl Iterator<Item = &str> {
    let string_end = |start: usize| text[start + 1..].find('"').map_or(text.len(), |length| start + length + 2);
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + memchr::memchr3(b'@', b'"', b';', &text.as_bytes()[at..])?;
            at = match text.as_bytes()[start..] {
                [b';', ..] => next_line(text, start),
                [b'"', ..] => string_end(start),
                [_, b'"', ..] => string_end(start + 1),
                _ => {
                    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.$".contains(byte);
                    start + 1 + text[start + 1..].bytes().take_while(is_name).count()
                }
            };
            if text[start..].starts_with('@') {
                return Some(&text[start..at]);
            }
        }
    })
}

fn defined_name(signature: &str) -> &str {
    let name = signature.split_once('@').map_or("", |(_, name)| name);
    match name.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => name.split(['(', ' ']).next(),
    }
    .unwrap_or_default()
}

/// Splits `!7 = distinct !{a, b}` into its id and what follows the opening brace.
pub(super) fn tuple_definition(line: &str) -> Option<(MetadataId, &str)> {
    let (id, value) = line.split_once('=')?;
    let value = value.trim_ascii_start();
    let members = value.strip_prefix("distinct").unwrap_or(value).trim_ascii_start().strip_prefix("!{")?;
    Some((MetadataId::parse(id)?, members))
}

pub(crate) fn tuple_members(members: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(members);
    std::iter::from_fn(move || {
        let (member, after) = rest?.split_at(item_length(rest?));
        rest = after.strip_prefix(',');
        Some(member.trim_ascii()).filter(|member| !member.is_empty())
    })
}
