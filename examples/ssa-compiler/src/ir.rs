//! The IR: SSA with structured control flow, for a kernel that works on one buffer of 32-bit words.

/// A value, by a number that one statement or one region defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(usize);

/// What a statement reads.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// A value.
    Var(Var),
    /// A constant.
    Number(u32),
}

impl From<Var> for Source {
    fn from(var: Var) -> Self {
        Self::Var(var)
    }
}

impl From<u32> for Source {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

/// What a statement does. Integers have no sign, and addresses count bytes.
#[derive(Debug)]
pub enum Op {
    /// The work-item's number in its workgroup.
    Item,
    /// Its source.
    Copy,
    /// The sum of two integers.
    Add,
    /// The first integer less the second.
    Subtract,
    /// The product of two integers.
    Multiply,
    /// The bits that two integers have in common.
    And,
    /// The second integer, shifted right by the first.
    ShiftRight,
    /// Whether the first integer is less than the second.
    Less,
    /// The word at this offset from an address in the buffer.
    Load(u32),
    /// Stores its second source there.
    Store(u32),
    /// The word at an address in the workgroup's shared memory, which has one for each work-item.
    LoadShared,
    /// Stores its second source there.
    StoreShared,
    /// Waits for the whole workgroup, and for what it has stored.
    Barrier,
    /// The work-item's share of a 16 by 16 matrix in half precision, from this offset from an address in the buffer. It has
    /// at most 32 bytes, and whoever fills the buffer must know the layout.
    LoadMatrix(u32),
    /// The work-item's share of the product of two such matrices.
    MultiplyMatrices,
    /// The first element of a share of a product, as an integer.
    FirstElement,
    /// What the first region yields where the source holds, and what the second yields elsewhere.
    If(Region, Region),
    /// Runs the region with the sources as its parameters. It yields a condition and then the next parameters, which are
    /// the results once the condition fails.
    Loop(Region),
}

/// An operation with its sources and its results.
#[derive(Debug)]
pub struct Statement {
    /// What it does.
    pub op: Op,
    /// What it reads.
    pub sources: Vec<Source>,
    /// What it defines.
    pub results: Vec<Var>,
}

/// Statements in a row.
#[derive(Debug, Default)]
pub struct Region {
    /// What it is given.
    pub parameters: Vec<Var>,
    /// What it does.
    pub statements: Vec<Statement>,
    /// What it gives back.
    pub yields: Vec<Var>,
}

/// Writes regions.
#[derive(Debug, Default)]
pub struct Writer {
    statements: Vec<Statement>,
    vars: usize,
}

impl Writer {
    fn fresh<const N: usize>(&mut self) -> [Var; N] {
        self.vars += N;
        std::array::from_fn(|index| Var(self.vars - N + index))
    }

    /// Adds a statement with `N` results.
    pub fn statement<const N: usize>(&mut self, op: Op, sources: &[Source]) -> [Var; N] {
        let results = self.fresh();
        self.statements.push(Statement { op, sources: sources.into(), results: results.into() });
        results
    }

    /// Adds a statement with one source and one result.
    pub fn unary(&mut self, op: Op, source: impl Into<Source>) -> Var {
        self.statement::<1>(op, &[source.into()])[0]
    }

    /// Adds a statement with two sources and one result.
    pub fn binary(&mut self, op: Op, a: impl Into<Source>, b: impl Into<Source>) -> Var {
        self.statement::<1>(op, &[a.into(), b.into()])[0]
    }

    /// The region that `body` writes, given its parameters. It returns what the region yields.
    pub fn region<const N: usize>(&mut self, body: impl FnOnce(&mut Self, [Var; N]) -> Vec<Var>) -> Region {
        let (outer, parameters) = (std::mem::take(&mut self.statements), self.fresh());
        let yields = body(self, parameters);
        Region { parameters: parameters.into(), statements: std::mem::replace(&mut self.statements, outer), yields }
    }
}
