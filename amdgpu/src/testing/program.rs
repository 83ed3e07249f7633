//! A small imperative language, whose variables are numbered and hold 32 bits.

use gpu_isa::{Opcode, op};

use super::formulas::Formula;
use super::matrix::Shape;

pub(super) const MAX_LANES: usize = 64;
/// A register's value in each lane.
pub(super) type Lanes = [u32; MAX_LANES];
/// The words of the private array that a program uses, at the array's end.
pub(super) const PRIVATE_WORDS: usize = 4;

/// A kernel starts with its vector variables loaded from memory, and ends by storing them. A function starts with them
/// made from its parameters, and returns their hash. In both the scalar variables come from one scalar, and are folded
/// into the first vector variable at the end.
#[derive(Clone, Debug)]
pub(super) struct Program {
    pub vectors: usize,
    pub scalars: usize,
    /// The bytes of its private array, if it has one. A large one puts the spills beyond an immediate offset.
    pub private_bytes: u32,
    pub body: Vec<Statement>,
}

impl Program {
    /// A lane's row of the buffer holds its vector variables, and then four words through which tuples pass.
    pub fn words_for_a_lane(&self) -> usize {
        self.vectors + 4
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    Vector(usize),
    Scalar(usize),
    Constant(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operator {
    Add,
    Subtract,
    Xor,
    Multiply,
}

impl Operator {
    pub const ALL: [Self; 4] = [Self::Add, Self::Subtract, Self::Xor, Self::Multiply];

    pub fn apply(self, a: u32, b: u32) -> u32 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Xor => a ^ b,
            Self::Multiply => a.wrapping_mul(b),
        }
    }

    /// The vector opcode and the scalar one.
    pub fn opcodes(self) -> (Opcode, Opcode) {
        match self {
            Self::Add => (op::V_ADD_U32_e64, op::S_ADD_U32),
            Self::Subtract => (op::V_SUB_U32_e64, op::S_SUB_U32),
            Self::Xor => (op::V_XOR_B32_e64, op::S_XOR_B32),
            Self::Multiply => (op::V_MUL_LO_U32_e64, op::S_MUL_I32),
        }
    }
}

/// Whether the first is less than the second, without signs. It is uniform if neither is a vector variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Less(pub Source, pub Source);

impl Less {
    pub fn is_uniform(self) -> bool {
        !matches!(self, Self(Source::Vector(_), _) | Self(_, Source::Vector(_)))
    }
}

/// The first number of most variants is the variable that is assigned. Scalar variables are assigned, and lanes see
/// each other, only where all lanes run together.
#[derive(Clone, Debug)]
pub(super) enum Statement {
    Vector(usize, Operator, Source, Source),
    Scalar(usize, Operator, Source, Source),
    Select(usize, Less, Source, Source),
    Assign(usize, Source),
    /// Exchanges two vector variables, which takes no instruction but makes cycles of copies on edges.
    Exchange(usize, usize),
    /// Joins a half of each of two vector variables: the high one where the flag is set.
    Pack(usize, [(usize, bool); 2]),
    /// Gives a scalar variable one lane of a vector one.
    ReadLane(usize, usize, u32),
    /// Stores vector variables as one tuple, and loads it into others.
    Tuple {
        from: Vec<usize>,
        to: Vec<usize>,
    },
    /// Stores a vector variable in the word of the private array that a source chooses.
    StorePrivate(usize, Source),
    LoadPrivate(usize, Source),
    /// Gives a vector variable, through LDS, the value that it has in the lane whose number differs in these bits.
    Shuffle(usize, u32),
    /// Adds to a vector variable, by DPP, what another has in the lane whose number differs in these two low bits.
    AddNeighbour(usize, usize, u32),
    /// A formula, and the condition of its branches.
    Formula(Formula, Less),
    Product(Product),
    /// Calls the function before this one with two vector variables and a scalar one.
    Call(usize, [usize; 3]),
    If(Less, Vec<Statement>, Vec<Statement>),
    /// Runs its body one more time than the two low bits of `trips` say. Unless it is uniform, lanes may leave it at
    /// different times.
    Loop {
        trips: Source,
        is_uniform: bool,
        body: Vec<Statement>,
    },
    Break(Less),
    Continue(Less),
    /// A cycle of two blocks with two entries. It starts at the first if the condition holds, and ends once the second
    /// has run twice.
    Cycle(Less, Vec<Statement>, Vec<Statement>),
}

/// Adds the product of two matrices to a third `trips` times, in a loop if that is more than once. Each list names vector
/// variables.
#[derive(Clone, Debug)]
pub(super) struct Product {
    pub shape: Shape,
    pub factors: [Vec<usize>; 2],
    /// Without it the sum starts as the constant 0.
    pub addend: Option<Vec<usize>>,
    pub to: Vec<usize>,
    pub trips: u32,
    /// The first result is pinned to the AGPRs from a0 on.
    pub is_pinned: bool,
}
