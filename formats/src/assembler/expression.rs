//! The grammar of expressions. It is that of the GNU assembler, with LLVM's functions for AMD's resources.

use gpu_amdgpu::object::RelocationKind;

use super::cursor::Cursor;
use super::error::Problem;
use super::symbols::{NEXT_FREE, Place, Symbols};
use super::terms::{Binary, Expression, Function, Term, Unary};
use crate::asm::lines::integer;

/// The deepest nesting of brackets and signs.
const MOST_DEPTH: usize = 200;

/// Each operator with its precedence. One that starts another comes after it.
const OPERATORS: [(&str, Binary, u8); 20] = [
    ("+", Binary::Add, 4),
    ("-", Binary::Subtract, 4),
    ("||", Binary::LogicalOr, 1),
    ("&&", Binary::LogicalAnd, 2),
    ("==", Binary::Equal, 3),
    ("!=", Binary::NotEqual, 3),
    ("<>", Binary::NotEqual, 3),
    ("<=", Binary::LessOrEqual, 3),
    (">=", Binary::GreaterOrEqual, 3),
    ("<<", Binary::ShiftLeft, 6),
    (">>", Binary::ShiftRight, 6),
    ("<", Binary::Less, 3),
    (">", Binary::Greater, 3),
    ("|", Binary::Or, 5),
    ("!", Binary::OrNot, 5),
    ("^", Binary::Xor, 5),
    ("&", Binary::And, 5),
    ("*", Binary::Multiply, 6),
    ("/", Binary::Divide, 6),
    ("%", Binary::Remainder, 6),
];

/// Each function with the number of its arguments, where that is fixed.
const FUNCTIONS: [(&str, Function, Option<u32>); 6] = [
    ("max", Function::Max, None),
    ("or", Function::Or, None),
    ("alignto", Function::AlignTo, Some(2)),
    ("extrasgprs", Function::ExtraSgprs, Some(3)),
    ("totalnumvgprs", Function::TotalVgprs, Some(2)),
    ("occupancy", Function::Occupancy, Some(7)),
];

const SPECIFIERS: [(&str, RelocationKind); 9] = [
    ("@rel32@lo", RelocationKind::Rel32Lo),
    ("@rel32@hi", RelocationKind::Rel32Hi),
    ("@rel64", RelocationKind::Rel64),
    ("@gotpcrel32@lo", RelocationKind::GotPcRel32Lo),
    ("@gotpcrel32@hi", RelocationKind::GotPcRel32Hi),
    ("@gotpcrel", RelocationKind::GotPcRel),
    ("@abs32@lo", RelocationKind::Abs32Lo),
    ("@abs32@hi", RelocationKind::Abs32Hi),
    ("@abs64", RelocationKind::Abs64),
];

/// Takes an expression. `here` is what `.` stands for.
pub(super) fn parse(cursor: &mut Cursor<'_>, symbols: &mut Symbols, here: Place) -> Result<Expression, Problem> {
    let mut parser = Parser { cursor, symbols, here, terms: Expression::new(), depth: 0 };
    parser.operation(1)?;
    Ok(parser.terms)
}

struct Parser<'a, 'l> {
    cursor: &'a mut Cursor<'l>,
    symbols: &'a mut Symbols,
    here: Place,
    terms: Expression,
    depth: usize,
}

impl Parser<'_, '_> {
    /// Takes operands with the operators of at least the precedence `least` between them.
    fn operation(&mut self, least: u8) -> Result<(), Problem> {
        self.primary()?;
        while !matches!(self.cursor.peek(), None | Some(b',' | b')'))
            && let Some(&(token, operator, precedence)) =
                OPERATORS.iter().find(|(token, ..)| self.cursor.rest().starts_with(token))
            && precedence >= least
        {
            self.cursor.take(token.len());
            self.operation(precedence + 1)?;
            self.terms.push(Term::Binary(operator));
        }
        Ok(())
    }

    fn primary(&mut self) -> Result<(), Problem> {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(format!("an expression may nest {MOST_DEPTH} deep at most").into());
        }
        match self.cursor.peek() {
            Some(b'0'..=b'9') => self.number()?,
            Some(b'\'') => self.terms.push(Term::Number(self.cursor.character()?.into())),
            Some(b'(') => {
                self.cursor.take(1);
                self.operation(1)?;
                self.cursor.expect(")")?;
            }
            Some(sign @ (b'+' | b'-' | b'~' | b'!')) => {
                self.cursor.take(1);
                self.primary()?;
                let signs = [(b'-', Unary::Negate), (b'~', Unary::Complement), (b'!', Unary::Not)];
                self.terms.extend(signs.iter().find(|each| each.0 == sign).map(|each| Term::Unary(each.1)));
            }
            _ => self.symbol_or_call()?,
        }
        self.depth -= 1;
        Ok(())
    }

    /// Takes an integer, or a reference such as `1f` to a numbered label.
    fn number(&mut self) -> Result<(), Problem> {
        let word = self.cursor.word();
        let numbered = |suffix| word.strip_suffix(suffix)?.parse().ok();
        let term = if let Some(value) = integer(word.trim_end_matches(['u', 'U', 'l', 'L'])) {
            Term::Number(value)
        } else if let Some(number) = numbered('f') {
            Term::Symbol(self.symbols.next_numbered(number), self.specifier()?)
        } else if let Some(number) = numbered('b') {
            let symbol =
                self.symbols.last_numbered(number).ok_or_else(|| format!("no label `{number}:` comes before"))?;
            Term::Symbol(symbol, self.specifier()?)
        } else {
            return Err(format!("`{word}` is not an integer of 64 bits").into());
        };
        self.terms.push(term);
        Ok(())
    }

    fn symbol_or_call(&mut self) -> Result<(), Problem> {
        let start = *self.cursor;
        let name = self.cursor.name().map_err(|_| start.expected("an expression"))?;
        if self.cursor.peek() == Some(b'(')
            && let Some(&(_, function, wanted)) = FUNCTIONS.iter().find(|(known, ..)| *known == name)
        {
            let mut count = 0;
            while self.cursor.eat(if count == 0 { "(" } else { "," }) {
                self.operation(1)?;
                count += 1;
            }
            self.cursor.expect(")")?;
            if let Some(wanted) = wanted.filter(|&wanted| wanted != count) {
                return Err(format!("`{name}` takes {wanted} arguments, and not {count}").into());
            }
            self.terms.push(Term::Call(function, count));
        } else if let Some(counter) = NEXT_FREE.iter().position(|&counter| counter == name) {
            self.terms.push(Term::Number(self.symbols.next_free[counter]));
        } else {
            let symbol = if name == "." { self.symbols.unnamed(self.here) } else { self.symbols.named(&name) };
            let specifier = self.specifier()?;
            self.terms.push(Term::Symbol(symbol, specifier));
        }
        Ok(())
    }

    fn specifier(&mut self) -> Result<Option<RelocationKind>, Problem> {
        if self.cursor.peek() != Some(b'@') {
            return Ok(None);
        }
        let word = self.cursor.take(crate::asm::lines::split_word(self.cursor.rest()).0.len());
        let known = SPECIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        Ok(Some(known.ok_or_else(|| format!("`{word}` is not a kind of relocation"))?.1))
    }
}
