//! Random kernels with nested divergence, NoMask writes, pieces, flags and more values than registers.

use fastrand::Rng;

use super::{allocate, judge, kernel, options, store, try_marks};

const FLAGS: usize = 6;
const SCALARS: usize = 24;

struct Generator {
    random: Rng,
    simd: u32,
    vectors: usize,
    flags: usize,
    /// Whether each vector is used only in one stretch of the code.
    is_sparse: bool,
    labels: u32,
    lines: Vec<String>,
}

impl Generator {
    /// A vector whose bytes belong to the lanes of that half of the thread.
    fn vector(&mut self, half: usize) -> String {
        let halves = self.simd as usize / 16;
        let near = (self.lines.len() / 4 + self.random.usize(..4)) % (self.vectors / halves);
        format!("V{}", if self.is_sparse { near } else { self.random.usize(..self.vectors / halves) } * halves + half)
    }

    fn instruction(&mut self) {
        let half = self.random.usize(..self.simd as usize / 16);
        let [to, a, b] = [(); 3].map(|()| self.vector(half));
        let (flag, lane) = (self.random.usize(..self.flags), 16 * half);
        let [scalar, other] = [(); 2].map(|()| self.random.usize(..SCALARS));
        let (size, linear) = (format!("(16|M{lane})"), "(0,0)<1;1,0>:d");
        self.lines.push(match self.random.usize(..18) {
            0 => format!("mov {size} {to}(0,0)<1>:d {a}{linear}"),
            1 => format!("(P{flag}.0) add {size} {to}(0,0)<1>:d {a}{linear} 0x1:w"),
            2 => format!("(!P{flag}.0) sel {size} {to}(0,0)<1>:d {a}{linear} {b}{linear}"),
            3 => format!("cmp {size} (lt)P{flag}.0 null<1>:d {a}{linear} {b}{linear}"),
            4 => format!("(W) add (1) S{scalar}(0,0)<1>:d S{other}(0,0)<0;1,0>:d 0x1:w"),
            5 => format!("(W) mov (1) S{scalar}(0,0)<1>:d {other:#x}:d"),
            6 => format!("mad {size} {to}(0,0)<1>:f {a}(0,0)<1;0>:f {b}(0,0)<1;0>:f S{scalar}(0,0)<0;0>:f"),
            7 => format!("add {size} {to}(0,{})<2>:w {a}(0,0)<2;1,0>:w 0x1:w", scalar % 2),
            8 => format!("add (8|M{}) {to}(1,0)<1>:d {a}(1,0)<1;1,0>:d 0x1:w", lane + 8),
            9 => format!("(W) mov (16) {to}(0,0)<1>:d {other:#x}:d"),
            10 => format!("(W) add (1) S{scalar}(0,0)<1>:d {a}(1,{})<0;1,0>:d 0x1:w", other % 8),
            11 => format!("send.dc1 {size} {to}(0,0)<1>:w {a}(0,0) 0x4205e00:ud"),
            12 => format!("(W) mov (1) P{flag}(0,{half})<1>:uw {other:#x}:uw"),
            13 => format!("math.inv {size} {to}(0,0)<1>:f {a}(0,0)<1;1,0>:f null<0;1,0>:f"),
            14 => format!("cmp {size} (gt)P{flag}.0 null<1>:f {a}(0,0)<1;1,0>:f {b}(0,0)<1;1,0>:f"),
            15 => store(&format!("{a}(0,0)")).replace("(16)", &size),
            _ => format!("add {size} {to}(0,0)<1>:d {a}{linear} {b}{linear}"),
        });
    }

    /// Code inside which the next join is at `outer`.
    fn region(&mut self, depth: u32, outer: &str) {
        for _ in 0..self.random.usize(1..8) {
            if depth == 0 || self.random.usize(..3) > 0 {
                self.instruction();
                continue;
            }
            self.labels += 1;
            let [start, middle, end] = ["start", "middle", "end"].map(|name| format!("{name}{}", self.labels));
            let (goto, simd) = (format!("(P{}.0) goto", self.random.usize(..self.flags)), self.simd);
            let parts = match self.random.usize(..4) {
                0 => vec![(format!("{goto}.fwd ({simd}) {end} {end}"), &end)],
                1 => vec![
                    (format!("{goto}.fwd ({simd}) {middle} {middle}"), &middle),
                    (format!("goto.fwd ({simd}) {middle} {end}\n{middle}:\njoin ({simd}) {end}"), &end),
                ],
                2 => vec![(format!("{start}:"), &end), (format!("{goto}.fwd ({simd}) {end} {end}"), &end)],
                _ => vec![(format!("{start}:"), &end)],
            };
            let closing = match (parts[0].0.ends_with(':'), parts.len()) {
                (true, 2) => format!("(W) jmpi (1) {start}\n"),
                (true, _) => format!("{goto}.bwd ({simd}) {end} {start}\n"),
                _ => String::new(),
            };
            for (opening, join) in parts {
                self.lines.push(opening);
                self.region(depth - 1, join);
            }
            self.lines.push(format!("{closing}{end}:\njoin ({simd}) {outer}"));
        }
    }
}

fn generate(seed: u64) -> String {
    generate_with(seed, false)
}

/// A sparse kernel has two flags, and vectors that are neither set at its start nor stored at its end.
fn generate_with(seed: u64, is_sparse: bool) -> String {
    let mut random = Rng::with_seed(seed);
    let (simd, vectors) = ([16, 32][random.usize(..2)], 2 * random.usize(4..40));
    let (flags, throughout) = if is_sparse { (2, 0) } else { (FLAGS, vectors) };
    let mut generator = Generator { random, simd, vectors, flags, is_sparse, labels: 0, lines: Vec::new() };
    let lanes = |index: usize| format!("(16|M{})", 16 * (index % (simd as usize / 16)));
    generator
        .lines
        .extend((0..throughout).map(|index| format!("add {} V{index}(0,0)<1>:d r2.0<1;1,0>:d 0x1:w", lanes(index))));
    let width = if simd == 32 { "ud" } else { "uw" };
    // The other flags are undefined on some paths.
    let defined = generator.random.usize(..=flags);
    generator.lines.extend((0..defined).map(|flag| format!("(W) mov (1) P{flag}(0,0)<1>:{width} 0x0:{width}")));
    (0..3).for_each(|_| generator.region(3, ""));
    generator
        .lines
        .extend((0..throughout).map(|index| store(&format!("V{index}(0,0)")).replace("(16)", &lanes(index))));
    let variables = (0..vectors).map(|index| format!("V{index}:64 "));
    let variables = variables.chain((0..FLAGS).map(|index| format!("P{index}:f{simd} ")));
    let variables: String = variables.chain((0..SCALARS).map(|index| format!("S{index}:4 "))).collect();
    kernel(simd, &variables, &generator.lines.join("\n"))
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("GPU_SEEDS").map_or(24, |count| count.parse().unwrap())
}

#[test]
fn random_kernels_are_allocated_rightly() {
    let mut spilling = 0;
    for seed in seeds() {
        let (before, budget) = (generate(seed), [None, Some(1)][seed as usize % 2]);
        let (_, function) = allocate(&before, &options(Some(128), budget))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{before}"));
        spilling += u32::from(function.allocation["spills"] > 0);
    }
    assert!(spilling > 0);
}

#[test]
fn the_checker_rejects_every_changed_register_that_the_interpreter_notices() {
    let (mut noticed, mut tried) = (0, 0);
    for seed in seeds().step_by(3) {
        let before = generate(seed);
        let (after, _) = allocate(&before, &options(Some(128), None)).unwrap();
        let code = after.find("// simdSize").unwrap();
        let registers: Vec<_> = after[code..].match_indices("  r").map(|(at, _)| code + at + 3).collect();
        let mut random = Rng::with_seed(seed);
        for _ in 0..4 {
            let at = registers[random.usize(..registers.len())];
            let rest = after[at..].trim_start_matches(|c: char| c.is_ascii_digit());
            let changed = format!("{}{}{rest}", &after[..at], random.usize(2..40));
            let [checker, interpreter] = judge(&before, &changed);
            assert!(checker.is_some() || interpreter.is_none(), "seed {seed}: {interpreter:?}\n{changed}");
            (noticed, tried) = (noticed + u32::from(interpreter.is_some()), tried + 1);
        }
    }
    assert!(2 * noticed > tried, "{noticed} of {tried}");
}

#[test]
fn the_scan_allocates_kernels_with_registers_to_spare_rightly() {
    let mut scanned = 0;
    for seed in seeds() {
        let before = generate_with(seed, true);
        let mut after = gpu_formats::g4::read(&before).unwrap().remove(0);
        if after.allocate_by_scan(128).is_some() {
            assert_eq!(judge(&before, &after.to_string()), [None, None], "seed {seed}\n{before}");
            scanned += 1;
        }
    }
    assert!(2 * scanned > seeds().end, "{scanned}");
}

#[test]
fn marks_pass_both_judges_and_the_checker_objects_to_every_removal_that_the_interpreter_notices() {
    let outcomes: Vec<_> = seeds().map(|seed| try_marks(&generate_with(seed, seed % 2 == 0), 128, 4, seed)).collect();
    let [tried, noticed, needless] =
        outcomes.iter().fold([0; 3], |[a, b, c], it| [a + it.tried, b + it.noticed, c + it.needless]);
    assert!(4 * noticed > tried && 50 * needless <= tried, "{noticed} noticed and {needless} needless of {tried}");
}
