//! G4 IR in shapes that make many lanes wait, or many variables live.

/// The variables of every shape but [`live`].
const FEW: usize = 8;

fn each(count: usize, code: impl FnMut(usize) -> String) -> String {
    (0..count).map(code).collect()
}

/// `code` between the writes and the stores of `count` variables.
fn kernel(count: usize, code: &str) -> String {
    let declarations = each(count, |i| format!("//.declare V{i} ({}) rf=r size=64 type=d align=16 words\n", 40 + i));
    let writes = each(count, |i| format!("add (16) V{i}(0,0)<1>:d r2.0<1;1,0>:d 0x1:w\n"));
    let stores = each(count, |i| format!("sends.dc1 (16) null:w r2.0 V{i}(0,0) 0x8c:ud 0x4025e00:ud // src1Len=2\n"));
    format!(
        ".kernel k
{declarations}//.declare P (37) rf=f16 size=2 type=uw align=1 words
//.declare End (38) rf=r size=32 type=d align=16 words
// simdSize = 16
{writes}{code}{stores}(W) mov (8) End(0,0)<1>:ud R0_Copy0(0,0)<1;1,0>:ud
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {{EOT}}
"
    )
}

fn add(i: usize, count: usize) -> String {
    format!("add (16) V{0}(0,0)<1>:d V{0}(0,0)<1;1,0>:d V{1}(0,0)<1;1,0>:d\n", i % count, (7 * i + 3) % count)
}

/// Some lanes go to the second of the `labels`, and the thread goes to the first if no lane is left.
fn branch(i: usize, count: usize, labels: &str) -> String {
    format!("cmp (16) (lt)P.0 null<1>:d V{}(0,0)<1;1,0>:d 0x0:w\n(P.0) goto.fwd (16) {labels}\nt{i}:\n", i % count)
}

fn branches(n: usize, count: usize) -> String {
    kernel(
        count,
        &each(n, |i| branch(i, count, &format!("j{i} j{i}")) + &add(i, count) + &format!("j{i}:\njoin (16)\n")),
    )
}

pub fn ifs(n: usize) -> String {
    branches(n, FEW)
}

pub fn live(n: usize) -> String {
    branches(n, n)
}

pub fn nest(n: usize) -> String {
    let outer = |i: usize| i.checked_sub(1).map(|outer| format!("j{outer}")).unwrap_or_default();
    let joins: String = (0..n).rev().map(|i| format!("j{i}:\njoin (16) {}\n", outer(i)) + &add(i, FEW)).collect();
    kernel(FEW, &(each(n, |i| branch(i, FEW, &format!("j{i} j{i}")) + &add(i, FEW)) + &joins))
}

pub fn switch(n: usize) -> String {
    let case = |i: usize| {
        let next = if i + 1 < n { format!("c{}", i + 1) } else { "done".to_owned() };
        format!("c{i}:\njoin (16) {next}\n{}goto.fwd (16) {next} done\n", add(i, FEW))
    };
    let tests = each(n, |i| branch(i, FEW, &format!("c0 c{i}")));
    kernel(FEW, &format!("{tests}goto.fwd (16) c0 done\n{}done:\njoin (16)\n", each(n, case)))
}

pub fn else_ifs(n: usize) -> String {
    let arm = |i| {
        branch(i, FEW, &format!("e{i} e{i}"))
            + &add(i, FEW)
            + &format!("goto.fwd (16) e{i} done\ne{i}:\njoin (16) done\n")
    };
    kernel(FEW, &(each(n, arm) + "done:\njoin (16)\n"))
}
