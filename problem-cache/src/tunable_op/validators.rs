//! A TunableOp file's validators, which are the version of each of its entries.

use std::collections::BTreeMap;

/// The validator that names the GPU.
pub(super) const ARCHITECTURE: &str = "GCN_ARCH_NAME";

/// Values by name.
pub(super) type Validators = BTreeMap<String, String>;

/// `NAME=VALUE` for each validator, sorted by name and joined by `;`.
pub(super) fn to_version(validators: &Validators) -> String {
    validators.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(";")
}

/// The validators that `version` lists, if they include the one without which PyTorch loads no file.
pub(super) fn of_version(version: &str) -> Option<Validators> {
    let validator = |text: &str| {
        let (name, value) = text.split_once('=').filter(|(name, _)| is_field(name) && !text.contains(['\r', '\n']))?;
        Some((name.to_owned(), value.to_owned()))
    };
    version.split(';').map(validator).collect::<Option<Validators>>().filter(|all| all.contains_key("PT_VERSION"))
}

/// Whether `text` comes back unchanged from between two commas, for PyTorch and for our reader.
pub(super) fn is_field(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && !text.contains([',', '"', '\r', '\n'])
}
