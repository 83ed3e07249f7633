//! MIR for gfx950, from before allocation, in shapes that are hard for a dataflow analysis.

const HEADER: &str = "tracksRegLiveness: true
machineFunctionInfo:
  isEntryFunction: true
  stackPtrOffsetReg: '$sgpr32'
  scratchRSrcReg: '$private_rsrc_reg'
body: |
  bb.0:
    liveins: $vgpr0, $sgpr0_sgpr1, $sgpr2
    %0:sgpr_64 = COPY $sgpr0_sgpr1
    %1:vgpr_32 = COPY $vgpr0
    %2:sreg_32 = COPY $sgpr2
";

fn named(name: &str, code: &str) -> String {
    format!("---\nname: {name}\n{HEADER}{code}    S_ENDPGM 0\n...\n")
}

fn kernel(code: &str) -> String {
    named("k", code)
}

fn each(count: usize, code: impl FnMut(usize) -> String) -> String {
    (0..count).map(code).collect()
}

fn load(value: usize) -> String {
    format!(
        "    %{value}:vgpr_32 = GLOBAL_LOAD_DWORD_SADDR %0, %1, 0, 0, implicit $exec :: (load (s32), addrspace 1)\n"
    )
}

fn store(value: usize) -> String {
    format!("    GLOBAL_STORE_DWORD_SADDR %1, %{value}, %0, 0, 0, implicit $exec :: (store (s32), addrspace 1)\n")
}

fn xor(value: usize, source: usize) -> String {
    format!("    %{value}:vgpr_32 = V_XOR_B32_e32 %{source}, %{value}, implicit $exec\n")
}

fn branch(to: usize) -> String {
    format!("    S_CMP_EQ_U32 %2, {to}, implicit-def $scc\n    S_CBRANCH_SCC1 %bb.{to}, implicit $scc\n")
}

fn block(number: usize) -> String {
    format!("  bb.{number}:\n")
}

/// `code` between the loads and the stores of `count` values from `%10` on.
fn with_values(count: usize, code: &str) -> String {
    kernel(&(each(count, |i| load(10 + i)) + code + &each(count, |i| store(10 + i))))
}

/// Another of `count` values than number `i`.
fn other(i: usize, count: usize) -> usize {
    10 + (7 * i + 3) % count
}

/// `n` branches, each of which skips one `arm`.
fn branches(n: usize, arm: impl Fn(usize) -> String) -> String {
    each(n, |i| block(1 + 2 * i) + &branch(3 + 2 * i) + &block(2 + 2 * i) + &arm(i)) + &block(2 * n + 1)
}

pub fn live(n: usize) -> String {
    with_values(n, &branches(n, |i| xor(10 + i, other(i, n))))
}

pub fn live_in_loop(n: usize) -> String {
    with_values(n, &(branches(n, |i| xor(10 + i, other(i, n))) + &branch(1) + &block(2 * n + 2)))
}

pub fn scalars_live(n: usize) -> String {
    let loads = each(n, |i| format!("    %{}:sreg_32_xm0_xexec = S_LOAD_DWORD_IMM %0, {}, 0\n", 10 + i, 4 * i));
    let arm = |i| format!("    %{0} = S_XOR_B32 %{0}, %{1}, implicit-def dead $scc\n", 10 + i, other(i, n));
    kernel(&(loads + &branches(n, arm) + &each(n, |i| xor(1, 10 + i)) + &store(1)))
}

/// Loops `n` deep, with the code of each one's header and latch.
fn loops(n: usize, header: impl Fn(usize) -> String, latch: impl Fn(usize) -> String) -> String {
    let latches = each(n, |i| block(n + 1 + i) + &latch(n - 1 - i) + &branch(n - i));
    kernel(&(load(3) + &each(n, |i| block(1 + i) + &header(i)) + &latches + &block(2 * n + 1) + &store(3)))
}

pub fn nest(n: usize) -> String {
    loops(n, |i| load(10 + i) + &xor(3, 10 + i), |_| xor(3, 1))
}

pub fn nest_with_values(n: usize) -> String {
    loops(n, |i| load(10 + i), |i| xor(3, 10 + i))
}

/// `n` cases that meet at one join, inside a loop.
pub fn switch(n: usize) -> String {
    const VALUES: usize = 300;
    let (join, tests) = (2 * n + 2, each(n, |i| block(1 + i) + &branch(n + 2 + i)));
    let jump = format!("    S_BRANCH %bb.{join}\n");
    let cases = each(n, |i| block(n + 2 + i) + &xor(10 + i % VALUES, other(i, VALUES)) + &jump);
    with_values(VALUES, &(tests + &block(n + 1) + &jump + &cases + &block(join) + &branch(1) + &block(join + 1)))
}

pub fn functions(n: usize) -> String {
    each(n, |i| named(&format!("k{i}"), &(load(3) + &xor(3, 1) + &store(3))))
}

pub fn short_lives(n: usize) -> String {
    kernel(&each(n, |i| load(10 + i) + &xor(10 + i, 1) + &store(10 + i)))
}

pub fn wide(n: usize) -> String {
    with_values(n, &each(n, |i| xor(10 + i, other(i, n))))
}

/// Each block branches back to the one before it.
pub fn ladder(n: usize) -> String {
    let rung = |i: usize| block(1 + i) + &load(100 + i) + &xor(10 + i % 20, 100 + i) + &branch(i.max(1));
    with_values(20, &(each(n, rung) + &block(n + 1)))
}

/// Each block branches to any other.
pub fn irreducible(n: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let code =
        |i| block(1 + i) + &xor(10 + i % 20, 10 + (i + 3) % 20) + &load(10 + (i + 7) % 20) + &branch(rng.usize(1..=n));
    with_values(20, &(each(n, code) + &block(n + 1)))
}

fn copy(to: usize, from: usize) -> String {
    format!("    %{to}:vgpr_32 = COPY %{from}\n") + &xor(to, 1)
}

pub fn copies(n: usize) -> String {
    kernel(&(load(10) + &each(n, |i| copy(11 + i, 10 + i)) + &store(10 + n)))
}

pub fn fan_of_copies(n: usize) -> String {
    kernel(&(load(9) + &each(n, |i| copy(11 + i, 9) + &store(11 + i))))
}

pub fn divergent_nest(n: usize) -> String {
    let open = |i: usize| {
        let [condition, saved, mask] = [10, 11, 12].map(|first| first + 3 * i);
        format!(
            "    %{condition}:sreg_64 = V_CMP_NE_U32_e64 {}, %3, implicit $exec
    %{saved}:sreg_64 = COPY $exec, implicit-def $exec
    %{mask}:sreg_64 = S_AND_B64 %{saved}, %{condition}, implicit-def dead $scc
    $exec = S_MOV_B64_term %{mask}
    S_CBRANCH_EXECZ %bb.{}, implicit $exec\n",
            i % 64,
            2 * n - i
        ) + &block(1 + i)
    };
    let close =
        |i| block(n + 1 + i) + &format!("    $exec = S_OR_B64 $exec, %{}, implicit-def $scc\n", 11 + 3 * (n - 1 - i));
    kernel(&(load(3) + &each(n, |i| open(i) + &xor(3, 1)) + &each(n, |i| close(i) + &xor(3, 1)) + &store(3)))
}

/// One block of five instructions for each of `n` addresses and `n` loaded values, which are all live at once.
pub fn crowded(n: usize) -> String {
    let address = |i| format!("    %{}:vgpr_32 = V_XOR_B32_e32 {i}, %1, implicit $exec\n", 10 + n + i);
    let stores = each(n, |i| store(10 + n + i));
    with_values(n, &(each(n, address) + &stores + &stores))
}
