//! Random programs with any control flow, which can be run as they stand and printed as LLVM IR.
//!
//! A program has a few variables of each type. Every block starts with a `phi` for each of them, so SSA form comes for free.

use std::fmt::Write;

use fastrand::Rng;

/// Integers. The first [`UNIFORM`] start with the same value in every lane.
const WORDS: usize = 8;
const UNIFORM: usize = 4;
/// The words of the buffer that belong to one lane: the integers, two vectors of four, and four floats or truth values.
pub const WORDS_FOR_A_LANE: usize = 32;
/// How many branches backwards a lane may take.
const FUEL: u32 = 5;

#[derive(Clone, Copy)]
enum Statement {
    Subtract(usize, usize, usize),
    Xor(usize, usize, u32),
    Constant(usize, u32),
    Move(usize, usize),
    Compare(usize, usize, usize),
    Select(usize, usize, usize, usize),
    Insert(usize, usize, usize, usize),
    Extract(usize, usize, usize),
    Shuffle(usize, [usize; 4]),
    /// Adds a product to one float, and gives the sum to the same or the other.
    Accumulate(usize, usize),
}

struct Block {
    statements: Vec<Statement>,
    /// The truth value that decides, and where it leads if it holds. Otherwise the next block follows.
    branch: Option<(usize, usize)>,
}

pub struct Program(Vec<Block>);

#[derive(Clone, Default)]
struct State<W, V, F, B> {
    words: [W; WORDS],
    vectors: [V; 2],
    floats: [F; 2],
    truths: [B; 2],
    fuel: W,
}

impl Program {
    pub fn random(rng: &mut Rng) -> Self {
        let count = rng.usize(2..10);
        let block = |index: usize| Block {
            statements: (0..rng.usize(0..7)).map(|_| statement(rng)).collect(),
            branch: (rng.usize(..4) > 0).then(|| (rng.usize(..2), rng.usize(..=count))).filter(|it| it.1 != index + 1),
        };
        Self((0..count).map(block).collect())
    }

    /// Changes the `words` of one lane as the kernel must. `first` are those with which the first lane starts.
    pub fn run(&self, words: &mut [u32], first: &[u32]) {
        let factors = [words[16], words[17]].map(|word| f32::from_bits(word & 0x807F_F000 | 0x3F80_0000));
        let mut state = State {
            words: std::array::from_fn(|index| if index < UNIFORM { first[index] } else { words[index] }),
            vectors: [8, 12].map(|start| std::array::from_fn::<_, 4, _>(|index| words[start + index])),
            floats: factors,
            truths: [first[0] < first[1], words[4] < words[5]],
            fuel: FUEL,
        };
        let mut current = 0;
        while let Some(block) = self.0.get(current) {
            let State { words, vectors, floats, truths, fuel } = &mut state;
            for &statement in &block.statements {
                match statement {
                    Statement::Subtract(to, a, b) => words[to] = words[a].wrapping_sub(words[b]),
                    Statement::Xor(to, a, constant) => words[to] = words[a] ^ constant,
                    Statement::Constant(to, constant) => words[to] = constant,
                    Statement::Move(to, from) => words[to] = words[from],
                    Statement::Compare(to, a, b) => truths[to] = words[a] < words[b],
                    Statement::Select(to, truth, a, b) => words[to] = words[if truths[truth] { a } else { b }],
                    Statement::Insert(to, from, word, at) => {
                        vectors[to] = vectors[from];
                        vectors[to][at] = words[word];
                    }
                    Statement::Extract(to, from, at) => words[to] = vectors[from][at],
                    Statement::Shuffle(to, picks) => vectors[to] = picks.map(|pick| vectors[pick / 4][pick % 4]),
                    Statement::Accumulate(to, from) => floats[to] = factors[0].mul_add(factors[1], floats[from]),
                }
            }
            current = match block.branch {
                Some((truth, target)) if target > current && truths[truth] => target,
                Some((truth, target)) if target <= current && truths[truth] && *fuel > 0 => {
                    *fuel -= 1;
                    target
                }
                _ => current + 1,
            };
        }
        words[..8].copy_from_slice(&state.words);
        words[8..16].copy_from_slice(state.vectors.as_flattened());
        words[16..18].copy_from_slice(&state.floats.map(f32::to_bits));
        words[18..20].copy_from_slice(&state.truths.map(|holds| if holds { 77 } else { 1234 }));
    }

    /// A kernel named `test` that takes the buffer. `attributes` are added to its own.
    pub fn ir(&self, attributes: &str) -> String {
        let mut printer = Printer::default();
        let entry = printer.entry();
        let mut bodies = vec![std::mem::take(&mut printer.text)];
        // For each block, its predecessors with what they pass.
        let mut edges = vec![Vec::new(); self.0.len() + 1];
        edges[0].push(("entry".to_owned(), entry));
        for (index, block) in self.0.iter().enumerate() {
            let mut names = Names::of_parameters(index);
            block.statements.iter().for_each(|&statement| printer.statement(statement, &mut names));
            if let Some((truth, target)) = block.branch {
                let (mut condition, mut taken) = (names.truths[truth].clone(), names.clone());
                if target <= index {
                    let has_fuel = printer.define(format!("icmp ne i32 {}, 0", names.fuel));
                    condition = printer.define(format!("and i1 {condition}, {has_fuel}"));
                    taken.fuel = printer.define(format!("add i32 {}, -1", names.fuel));
                }
                printer.line(format!("br i1 {condition}, label %b{target}, label %b{}", index + 1));
                edges[target].push((format!("b{index}"), taken));
            } else {
                printer.line(format!("br label %b{}", index + 1));
            }
            edges[index + 1].push((format!("b{index}"), names));
            bodies.push(std::mem::take(&mut printer.text));
        }
        printer.exit(&Names::of_parameters(self.0.len()));
        bodies.push(printer.text);

        let mut ir = format!("define amdgpu_kernel void @test(ptr addrspace(1) %buffer) #0 {{\nentry:\n{}", bodies[0]);
        for (index, (edges, body)) in edges.iter().zip(&bodies[1..]).enumerate() {
            writeln!(ir, "b{index}:").unwrap();
            for (variable, (ty, name)) in Names::of_parameters(index).all().into_iter().enumerate() {
                let incoming = edges.iter().map(|(from, names)| format!("[ {}, %{from} ]", names.all()[variable].1));
                writeln!(ir, "  {name} = phi {ty} {}", incoming.collect::<Vec<_>>().join(", ")).unwrap();
            }
            ir += body;
        }
        ir + &format!("}}\nattributes #0 = {{ \"amdgpu-flat-work-group-size\"=\"1,64\" {attributes} }}\n")
    }
}

fn statement(rng: &mut Rng) -> Statement {
    // Most statements stay among the uniform variables or among the others, so that some remain uniform.
    let range = [0..UNIFORM, UNIFORM..WORDS, UNIFORM..WORDS, 0..WORDS][rng.usize(..4)].clone();
    let [to, a, b] = [(); 3].map(|()| rng.usize(range.clone()));
    let ([x, y], at) = ([(); 2].map(|()| rng.usize(..2)), rng.usize(..4));
    match rng.usize(..13) {
        0..=1 => Statement::Subtract(to, a, b),
        2 => Statement::Xor(to, a, rng.u32(..)),
        3 => Statement::Constant(to, rng.u32(..)),
        4 => Statement::Move(to, a),
        5..=6 => Statement::Compare(usize::from(range.end > UNIFORM), a, b),
        7 => Statement::Select(to, usize::from(range.end > UNIFORM), a, b),
        8..=9 => Statement::Insert(x, y, a, at),
        10 => Statement::Extract(rng.usize(UNIFORM..WORDS), x, at),
        11 => Statement::Shuffle(x, [(); 4].map(|()| rng.usize(..8))),
        _ => Statement::Accumulate(x, y),
    }
}

/// The value of the IR that each variable has.
type Names = State<String, String, String, String>;

impl Names {
    fn of_parameters(block: usize) -> Self {
        let name = |kind: char, index: usize| format!("%{kind}{index}.{block}");
        Self {
            words: std::array::from_fn(|index| name('w', index)),
            vectors: [0, 1].map(|index| name('v', index)),
            floats: [0, 1].map(|index| name('f', index)),
            truths: [0, 1].map(|index| name('t', index)),
            fuel: name('n', 0),
        }
    }

    /// Each variable's type and value.
    fn all(&self) -> Vec<(&'static str, String)> {
        let fuel = std::slice::from_ref(&self.fuel);
        let types = [
            ("i32", &self.words[..]),
            (VECTOR, &self.vectors),
            ("float", &self.floats),
            ("i1", &self.truths),
            ("i32", fuel),
        ];
        types.into_iter().flat_map(|(ty, names)| names.iter().map(move |name| (ty, name.clone()))).collect()
    }
}

const VECTOR: &str = "<4 x i32>";

#[derive(Default)]
struct Printer {
    text: String,
    values: usize,
    factors: [String; 2],
}

impl Printer {
    fn line(&mut self, line: String) {
        writeln!(self.text, "  {line}").unwrap();
    }

    fn define(&mut self, instruction: String) -> String {
        self.values += 1;
        self.line(format!("%x{} = {instruction}", self.values));
        format!("%x{}", self.values)
    }

    fn address(&mut self, word: usize) -> String {
        self.define(format!("getelementptr inbounds i32, ptr addrspace(1) %own, i32 {word}"))
    }

    fn load(&mut self, ty: &str, word: usize) -> String {
        let address = self.address(word);
        self.define(format!("load {ty}, ptr addrspace(1) {address}, align 4"))
    }

    fn store(&mut self, ty: &str, value: &str, word: usize) {
        let address = self.address(word);
        self.line(format!("store {ty} {value}, ptr addrspace(1) {address}, align 4"));
    }

    fn entry(&mut self) -> Names {
        self.line("%lane = call i32 @llvm.amdgcn.workitem.id.x()".to_owned());
        self.line(format!(
            "%own = getelementptr inbounds [{WORDS_FOR_A_LANE} x i32], ptr addrspace(1) %buffer, i32 %lane"
        ));
        let words: [String; WORDS] = std::array::from_fn(|index| match self.load("i32", index) {
            word if index < UNIFORM => self.define(format!("call i32 @llvm.amdgcn.readfirstlane.i32(i32 {word})")),
            word => word,
        });
        self.factors = [16, 17].map(|index| {
            let word = self.load("i32", index);
            let short = self.define(format!("and i32 {word}, {}", 0x807F_F000_u32.cast_signed()));
            let bits = self.define(format!("or i32 {short}, {}", 0x3F80_0000));
            self.define(format!("bitcast i32 {bits} to float"))
        });
        let truths = [0, 4].map(|index| self.define(format!("icmp ult i32 {}, {}", words[index], words[index + 1])));
        let vectors = [8, 12].map(|index| self.load(VECTOR, index));
        self.line("br label %b0".to_owned());
        Names { words, vectors, floats: self.factors.clone(), truths, fuel: FUEL.to_string() }
    }

    fn statement(&mut self, statement: Statement, Names { words, vectors, floats, truths, .. }: &mut Names) {
        match statement {
            Statement::Subtract(to, a, b) => words[to] = self.define(format!("sub i32 {}, {}", words[a], words[b])),
            Statement::Xor(to, a, bits) => {
                words[to] = self.define(format!("xor i32 {}, {}", words[a], bits.cast_signed()))
            }
            Statement::Constant(to, bits) => words[to] = bits.cast_signed().to_string(),
            Statement::Move(to, from) => words[to] = words[from].clone(),
            Statement::Compare(to, a, b) => {
                truths[to] = self.define(format!("icmp ult i32 {}, {}", words[a], words[b]))
            }
            Statement::Select(to, truth, a, b) => {
                words[to] = self.define(format!("select i1 {}, i32 {}, i32 {}", truths[truth], words[a], words[b]));
            }
            Statement::Insert(to, from, word, at) => {
                vectors[to] =
                    self.define(format!("insertelement {VECTOR} {}, i32 {}, i32 {at}", vectors[from], words[word]));
            }
            Statement::Extract(to, from, at) => {
                words[to] = self.define(format!("extractelement {VECTOR} {}, i32 {at}", vectors[from]));
            }
            Statement::Shuffle(to, picks) => {
                let (picks, [a, b]) = (picks.map(|pick| format!("i32 {pick}")).join(", "), &*vectors);
                vectors[to] = self.define(format!("shufflevector {VECTOR} {a}, {VECTOR} {b}, {VECTOR} <{picks}>"));
            }
            Statement::Accumulate(to, from) => {
                let ([a, b], c) = (&self.factors, &floats[from]);
                floats[to] = self.define(format!("call float @llvm.fma.f32(float {a}, float {b}, float {c})"));
            }
        }
    }

    fn exit(&mut self, names: &Names) {
        names.words.iter().enumerate().for_each(|(index, word)| self.store("i32", word, index));
        for index in 0..2 {
            self.store(VECTOR, &names.vectors[index], 8 + 4 * index);
            self.store("float", &names.floats[index], 16 + index);
            let word = self.define(format!("select i1 {}, i32 77, i32 1234", names.truths[index]));
            self.store("i32", &word, 18 + index);
        }
        self.line("ret void".to_owned());
    }
}
