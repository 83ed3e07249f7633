//! What a finding is known by from one build to the next.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::files::{HazardFinding, Severity, names};

/// A finding without its addresses, its lines and its wording. Baselines store this, so a change to how it is made
/// needs a new version of their format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Identity {
    target: String,
    function: Option<String>,
    kind: String,
    severity: String,
    instruction: String,
    causes: Vec<String>,
}

impl Identity {
    pub fn of(finding: &HazardFinding, target: &str) -> Self {
        let causes = finding.causes.iter().filter_map(|cause| cause.at.as_ref());
        let mut causes: Vec<_> = causes.map(|site| without_numbers(&site.instruction)).collect();
        causes.sort();
        let severity = match finding.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        Self {
            target: target.to_owned(),
            function: finding.function.as_deref().map(|name| names::lasting(name).to_owned()),
            kind: finding.kind.name().to_owned(),
            severity: severity.to_owned(),
            instruction: without_numbers(&finding.at.instruction),
            causes,
        }
    }

    /// Sixteen hexadecimal digits.
    pub fn fingerprint(&self) -> String {
        let Self { target, function, kind, severity, instruction, causes } = self;
        let mut digest = Sha256::new();
        for part in
            [target, function.as_ref().unwrap_or(&String::new()), kind, severity, instruction].into_iter().chain(causes)
        {
            digest.update(part);
            digest.update([0]);
        }
        digest.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

/// `instruction` with its opcode, registers and modifiers. Each number and each label that a compiler has numbered
/// becomes `_`, since any of them may be an address or a distance.
fn without_numbers(instruction: &str) -> String {
    let mut words = instruction.split([' ', ',']).filter(|word| !word.is_empty());
    let mut text = words.next().unwrap_or_default().to_owned();
    let is_number = |word: &str| word.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit());
    for word in words {
        let is_label =
            word.starts_with(['.', '<']) || word.starts_with("label_") || word.strip_prefix('L').is_some_and(is_number);
        match word.split_once(':') {
            _ if is_number(word) || is_label => text += " _",
            // An offset of zero is not printed, so one that moves can come and go.
            Some((modifier, _)) if modifier.starts_with("offset") => {}
            _ => text.extend([" ", word]),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::without_numbers;

    #[test]
    fn addresses_and_distances_are_left_out_and_registers_stay() {
        let cases = [
            ("global_load_dwordx2 v[2:3], v0, s[4:5] offset:-16 sc0", "global_load_dwordx2 v[2:3] v0 s[4:5] sc0"),
            ("s_add_u32 s4, s4, 0xfffff1c4", "s_add_u32 s4 s4 _"),
            ("s_cbranch_vccz .LBB0_3", "s_cbranch_vccz _"),
            ("s_cbranch_vccz L12", "s_cbranch_vccz _"),
            ("s_cbranch_vccz -31 <k+0x40>", "s_cbranch_vccz _ _"),
            ("v_add_f32_e64 v1, -v2, -1.0", "v_add_f32_e64 v1 -v2 _"),
        ];
        for (instruction, expected) in cases {
            assert_eq!(without_numbers(instruction), expected);
        }
    }
}
