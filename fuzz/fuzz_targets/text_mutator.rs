//! Changing bytes seldom leaves a kernel, so most changes put one line, word or name in the place of another.

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let ends = [&b"\n"[..], b"\n", b" \n", b" \n(),<>;:=.|", b""][random.usize(..5)];
    let mut parts: Vec<_> = data[..size].split_inclusive(|byte| ends.contains(byte)).collect();
    if parts.len() < 2 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let [from, to] = [(); 2].map(|()| random.usize(..parts.len()));
    match random.u8(..4) {
        0 => drop(parts.remove(to)),
        1 => parts.insert(to, parts[from]),
        _ => parts[to] = parts[from..].iter().find(|part| part.last() == parts[to].last()).unwrap_or(&parts[from]),
    }
    let changed = parts.concat();
    let size = changed.len().min(max_size);
    data[..size].copy_from_slice(&changed[..size]);
    size
}
