//! Writes an offload bundle, which is the form in which HIP's runtime takes code for several GPUs.

use super::kind::BUNDLE_MAGIC;

/// The runtime expects an entry for the host, which is empty. Clang gives it this id on every host.
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
const DEVICE_ID_PREFIX: &str = "hipv4-amdgcn-amd-amdhsa--";

/// The runtime maps a code object straight from the file, so each starts on a page.
const ALIGNMENT: usize = 4096;

/// An uncompressed bundle of code objects, each given with its target id, such as `gfx90a:xnack-`.
pub fn write_bundle(code_objects: &[(String, Vec<u8>)]) -> Vec<u8> {
    let devices = code_objects.iter().map(|(target, code)| (format!("{DEVICE_ID_PREFIX}{target}"), code.as_slice()));
    let entries: Vec<_> = [(HOST_ID.to_owned(), &[][..])].into_iter().chain(devices).collect();
    let number = |value: usize| (value as u64).to_le_bytes();

    let mut bundle = [BUNDLE_MAGIC, &number(entries.len())].concat();
    let mut end = bundle.len() + entries.iter().map(|(id, _)| 3 * size_of::<u64>() + id.len()).sum::<usize>();
    for (id, code) in &entries {
        let offset = end.next_multiple_of(ALIGNMENT);
        bundle.extend([offset, code.len(), id.len()].into_iter().flat_map(number).chain(id.bytes()));
        end = offset + code.len();
    }
    for (_, code) in &entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        bundle.extend_from_slice(code);
    }
    bundle
}
