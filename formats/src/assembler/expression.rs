//! Reads an expression by the grammar of `gpu-isa`, and looks its symbols up.

use gpu_amdgpu::object::RelocationKind;
use gpu_isa::ParseErrorKind;
use gpu_isa::expression::{self, Name, Term as Written};

use super::cursor::Cursor;
use super::error::Problem;
use super::symbols::{Place, Symbols};
use super::terms::{Expression, Term};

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
    let (text, mut terms, mut fault) = (cursor.rest(), Expression::new(), None);
    let length = expression::parse(text, |written| match resolve(written, symbols, here) {
        Ok(term) => terms.push(term),
        Err(problem) => _ = fault.get_or_insert(problem),
    });
    fault.map_or(Ok(()), Err)?;
    cursor.take(length.map_err(|error| match error.kind {
        ParseErrorKind::Expected(what) => Cursor::new(&text[error.span.range().start..]).expected(what),
        _ => error.to_string().into(),
    })?);
    Ok(terms)
}

#[inline]
fn resolve(written: Written<'_>, symbols: &mut Symbols, here: Place) -> Result<Term, Problem> {
    Ok(match written {
        Written::Number(number) => Term::Number(number),
        Written::Unary(sign) => Term::Unary(sign),
        Written::Binary(operator) => Term::Binary(operator),
        Written::Call(function, count) => Term::Call(function, count),
        Written::Symbol(Name::Word(name), "") if let Some(value) = symbols.predefined(name) => Term::Number(value),
        Written::Symbol(name, relocation) => {
            let symbol = match name {
                Name::Word(".") => symbols.unnamed(here),
                Name::Word(name) => symbols.named(name),
                Name::Quoted(quoted) => symbols.named(&Cursor::new(quoted).text()?),
                Name::After(number) => symbols.next_numbered(number),
                Name::Before(number) => {
                    symbols.last_numbered(number).ok_or_else(|| format!("no label `{number}:` comes before"))?
                }
            };
            Term::Symbol(symbol, (!relocation.is_empty()).then(|| specifier(relocation)).transpose()?)
        }
    })
}

fn specifier(word: &str) -> Result<RelocationKind, Problem> {
    let known = SPECIFIERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    Ok(known.ok_or_else(|| format!("`{word}` is not a kind of relocation"))?.1)
}
