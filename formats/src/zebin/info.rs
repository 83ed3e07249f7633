//! `.ze_info`, the YAML that says how to launch each kernel.
//!
//! The runtime reads it with a parser of its own, which takes little more than what IGC writes. So only the lines that
//! must change are rewritten, and the result is read again to see that they say what they should.

use std::fmt::Write;
use std::ops::Range;

use gpu_amdgpu::object::Value;

use super::{Error, Replacement};
use crate::yaml;

/// The minor version from which the runtime takes the size of the spill area from `spill_size`.
const SPILL_SIZE_FROM: u32 = 39;

/// What a program says of one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelInfo {
    /// Its name.
    pub name: String,
    /// The lanes in one of its threads.
    pub simd: u32,
    /// The general registers of a thread.
    pub grfs: u32,
    /// The shared local memory of a workgroup, without what is added at launch.
    pub slm_bytes: u32,
    /// Whether it is given a barrier.
    pub has_barrier: bool,
    /// The bytes of the inputs that differ from thread to thread, such as the local ids.
    pub per_thread_bytes: u32,
    /// Where each of the other inputs lies among them.
    pub arguments: Vec<Range<u32>>,
    /// The scratch memory of a thread that spills may use.
    pub scratch_bytes: u32,
    /// Whether its private variables have a part of scratch memory to themselves.
    pub has_private_scratch: bool,
    /// The memory of a thread besides that for spills, as the lines of each entry.
    other_buffers: Vec<Vec<(String, String)>>,
    has_spill_size: bool,
}

/// The entry `key` of a map. Every scalar is read as text.
fn text_of<'a>(map: &'a Value, key: &str) -> Option<&'a str> {
    map.get(key)?.as_str()
}

fn number(map: &Value, key: &str) -> u32 {
    text_of(map, key).and_then(|text| text.parse().ok()).unwrap_or(0)
}

fn list<'a>(map: &'a Value, key: &str) -> &'a [Value] {
    map.get(key).and_then(Value::as_array).unwrap_or_default()
}

pub(super) fn read(text: &str) -> Result<Vec<KernelInfo>, Error> {
    let root = yaml::parse(text.trim_end_matches('\0'), |text| text.into_owned().into());
    let root = Value::Map(root.map_err(|(line, message)| format!("line {line} of .ze_info: {message}"))?);
    let minor = text_of(&root, "version").and_then(|version| version.split_once('.')?.1.parse::<u32>().ok());
    let kernel = |kernel: &Value| {
        let environment = kernel.get("execution_env").unwrap_or(&Value::Nil);
        let place = |argument: &Value| {
            number(argument, "offset")..number(argument, "offset").saturating_add(number(argument, "size"))
        };
        let is_scratch = |buffer: &Value| text_of(buffer, "type") == Some("scratch");
        let is_for_spills = |buffer: &&Value| is_scratch(buffer) && text_of(buffer, "usage") != Some("private_space");
        let (spills, others): (Vec<_>, Vec<_>) =
            list(kernel, "per_thread_memory_buffers").iter().partition(is_for_spills);
        let lines = |buffer: &&Value| {
            buffer.as_map()?.iter().map(|(key, value)| Some((key.to_string(), value.as_str()?.to_owned()))).collect()
        };
        Some(KernelInfo {
            name: text_of(kernel, "name")?.to_owned(),
            simd: number(environment, "simd_size"),
            grfs: number(environment, "grf_count"),
            slm_bytes: number(environment, "slm_size"),
            has_barrier: number(environment, "barrier_count") > 0,
            per_thread_bytes: list(kernel, "per_thread_payload_arguments")
                .iter()
                .map(|it| place(it).end)
                .max()
                .unwrap_or(0),
            arguments: list(kernel, "payload_arguments").iter().map(place).filter(|place| !place.is_empty()).collect(),
            scratch_bytes: spills.iter().map(|buffer| number(buffer, "size")).max().unwrap_or(0),
            has_private_scratch: others.iter().any(|buffer| is_scratch(buffer)),
            other_buffers: others.iter().map(lines).collect::<Option<_>>()?,
            has_spill_size: minor >= Some(SPILL_SIZE_FROM),
        })
    };
    let kernels: Option<_> = list(&root, "kernels").iter().map(kernel).collect();
    kernels.ok_or_else(|| "a kernel in .ze_info has no name, or malformed memory buffers".into())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// `text`, which describes `kernels`, with the registers and the scratch memory of `new` for the kernel `name`.
pub(super) fn rewrite(text: &str, kernels: &[KernelInfo], name: &str, new: &Replacement) -> Result<String, Error> {
    let position =
        kernels.iter().position(|kernel| kernel.name == name).ok_or_else(|| format!("there is no kernel {name}"))?;
    let old = &kernels[position];
    let mut result = String::with_capacity(text.len() + 200);
    // The key of the current line at the top level, and that within its kernel.
    let (mut section, mut field, mut seen) = ("", "", 0);
    for line in text.split_inclusive('\n') {
        let key = line.split(':').next().unwrap_or(line).trim_ascii();
        match indent(line) {
            0 => section = key,
            2 => (field, seen) = ("", seen + usize::from(section == "kernels")),
            4 => field = key,
            _ => {}
        }
        match (field, key) {
            _ if section != "kernels" || seen != position + 1 => result += line,
            ("per_thread_memory_buffers", _) | ("execution_env", "spill_size") => {}
            ("execution_env", "execution_env") => {
                write_buffers(&mut result, old, new.scratch_bytes);
                result += line;
                if old.has_spill_size && new.scratch_bytes > 0 {
                    _ = writeln!(result, "      spill_size:      {}", new.scratch_bytes);
                }
            }
            ("execution_env", "grf_count") => _ = writeln!(result, "      grf_count:       {}", new.grfs),
            ("execution_env", "eu_thread_count") => _ = writeln!(result, "      eu_thread_count: {}", new.threads),
            _ => result += line,
        }
    }

    let mut expected = kernels.to_vec();
    (expected[position].grfs, expected[position].scratch_bytes) = (new.grfs.into(), new.scratch_bytes);
    if read(&result).is_ok_and(|found| found == expected) {
        Ok(result)
    } else {
        Err(".ze_info is not laid out as IGC writes it".into())
    }
}

/// The runtime refuses an empty list, and scratch memory of size 0.
fn write_buffers(text: &mut String, kernel: &KernelInfo, scratch_bytes: u32) {
    let usage = if kernel.other_buffers.is_empty() { "single_space" } else { "spill_fill_space" };
    let scratch = [("type", "scratch"), ("usage", usage), ("size", &scratch_bytes.to_string())];
    let scratch = scratch.map(|(key, value)| (key.to_owned(), value.to_owned())).to_vec();
    for (index, buffer) in kernel.other_buffers.iter().chain((scratch_bytes > 0).then_some(&scratch)).enumerate() {
        *text += if index == 0 { "    per_thread_memory_buffers:\n" } else { "" };
        for (line, (key, value)) in buffer.iter().enumerate() {
            _ = writeln!(text, "      {} {:<16} {value}", if line == 0 { '-' } else { ' ' }, format!("{key}:"));
        }
    }
}
