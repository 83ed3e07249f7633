//! Which keys the metadata must have, and of what kind each known key's value is.
//!
//! The tables follow "Code Object V3 and Above Metadata" in LLVM's AMDGPU guide. Other keys may hold anything.

use super::arguments::{Hidden, VISIBLE_KINDS};
use super::root::{KERNELS, PRINTF, TARGET, VERSION};
use super::{Map, MetadataError, Value};

#[derive(Clone, Copy)]
enum Kind {
    Number,
    Numbers(usize),
    Boolean,
    Text,
    Texts,
    OneOf(&'static [&'static str]),
    Argument,
    Maps,
}

/// A key, the kind of its value, and whether it is required.
type Row = (&'static str, Kind, bool);

const ROOT: &[Row] = &[
    (VERSION, Kind::Numbers(2), true),
    (TARGET, Kind::Text, false),
    (PRINTF, Kind::Texts, false),
    (KERNELS, Kind::Maps, true),
];

const KERNEL: &[Row] = &[
    (".name", Kind::Text, true),
    (".symbol", Kind::Text, true),
    (".kernarg_segment_size", Kind::Number, true),
    (".kernarg_segment_align", Kind::Number, true),
    (".group_segment_fixed_size", Kind::Number, true),
    (".private_segment_fixed_size", Kind::Number, true),
    (".wavefront_size", Kind::Number, true),
    (".sgpr_count", Kind::Number, true),
    (".vgpr_count", Kind::Number, true),
    (".max_flat_workgroup_size", Kind::Number, true),
    (".agpr_count", Kind::Number, false),
    (".sgpr_spill_count", Kind::Number, false),
    (".vgpr_spill_count", Kind::Number, false),
    (".args", Kind::Maps, false),
    (".language", Kind::OneOf(&["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"]), false),
    (".language_version", Kind::Numbers(2), false),
    (".reqd_workgroup_size", Kind::Numbers(3), false),
    (".workgroup_size_hint", Kind::Numbers(3), false),
    (".vec_type_hint", Kind::Text, false),
    (".device_enqueue_symbol", Kind::Text, false),
    (".uses_dynamic_stack", Kind::Boolean, false),
    (".uniform_work_group_size", Kind::Number, false),
];

const ACCESS: Kind = Kind::OneOf(&["read_only", "write_only", "read_write"]);

const ARGUMENT: &[Row] = &[
    (".offset", Kind::Number, true),
    (".size", Kind::Number, true),
    (".value_kind", Kind::Argument, true),
    (".name", Kind::Text, false),
    (".type_name", Kind::Text, false),
    (".pointee_align", Kind::Number, false),
    (".address_space", Kind::OneOf(&["private", "global", "constant", "local", "generic", "region"]), false),
    (".access", ACCESS, false),
    (".actual_access", ACCESS, false),
    (".is_const", Kind::Boolean, false),
    (".is_restrict", Kind::Boolean, false),
    (".is_volatile", Kind::Boolean, false),
    (".is_pipe", Kind::Boolean, false),
];

impl Kind {
    fn admits(self, value: &Value) -> bool {
        let all = |test: fn(&Value) -> bool| value.as_array().is_some_and(|items| items.iter().all(test));
        match self {
            Self::Number => matches!(value, Value::Unsigned(_)),
            Self::Numbers(count) => {
                all(|item| Self::Number.admits(item)) && value.as_array().is_some_and(|items| items.len() == count)
            }
            Self::Boolean => matches!(value, Value::Boolean(_)),
            Self::Text => value.as_str().is_some(),
            Self::Texts => all(|item| Self::Text.admits(item)),
            Self::OneOf(names) => value.as_str().is_some_and(|name| names.contains(&name)),
            Self::Argument => {
                let is_hidden = |name| name == "hidden_none" || Hidden::named(name).is_some();
                Self::OneOf(VISIBLE_KINDS).admits(value) || value.as_str().is_some_and(is_hidden)
            }
            Self::Maps => all(|item| item.as_map().is_some()),
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Number => "a number that is not negative".into(),
            Self::Numbers(count) => format!("a list of {count} numbers"),
            Self::Boolean => "`true` or `false`".into(),
            Self::Text => "text".into(),
            Self::Texts => "a list of texts".into(),
            Self::OneOf(names) => format!("one of {}", names.join(", ")),
            Self::Argument => format!("one of {}, or a known hidden kind", VISIBLE_KINDS.join(", ")),
            Self::Maps => "a list of maps".into(),
        }
    }
}

fn verify(map: &Map, rows: &[Row], owner: impl Fn() -> String) -> Result<(), MetadataError> {
    rows.iter().try_for_each(|&(key, kind, is_required)| match map.get(key) {
        None if is_required => Err(MetadataError::Missing { owner: owner(), key }),
        Some(value) if !kind.admits(value) => {
            Err(MetadataError::Invalid { owner: owner(), key, expected: kind.describe() })
        }
        _ => Ok(()),
    })
}

/// The maps in the list `key` of `map`.
pub(super) fn maps<'a>(map: &'a Map, key: &str) -> impl Iterator<Item = &'a Map> + use<'a> {
    map.get(key).and_then(Value::as_array).unwrap_or_default().iter().filter_map(Value::as_map)
}

pub(super) fn verify_kernel(kernel: &Map) -> Result<(), MetadataError> {
    let name = kernel.get(".name").and_then(Value::as_str);
    let owner = || name.map_or_else(|| "a kernel".to_owned(), |name| format!("the kernel `{name}`"));
    verify(kernel, KERNEL, owner)?;
    let mut arguments = maps(kernel, ".args").zip(1..);
    arguments
        .try_for_each(|(argument, number)| verify(argument, ARGUMENT, || format!("argument {number} of {}", owner())))
}

/// Checks that the whole `metadata` has every key that a runtime needs, and that known keys have values of their kind.
pub fn verify_metadata(metadata: &Map) -> Result<(), MetadataError> {
    verify(metadata, ROOT, || "the metadata".to_owned())?;
    maps(metadata, KERNELS).try_for_each(verify_kernel)
}
