//! Holds the scoreboard pass, its checker and the interpreter against each other.

use gpu_scoreboard::{ApplyMarks, Line, Marker, Marking, NewInst, Origin, TokenMark, Tokens};
use gpu_targets::DG2;

use super::kernel::Kernel;
use super::{ScoreboardView, interpret_marked, read};
use crate::xe;

/// What became of the marks that a trial removed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Removals {
    /// How many there were.
    pub tried: u32,
    /// Those to which nothing objected.
    pub needless: u32,
    /// Those that the interpreter noticed.
    pub noticed: u32,
}

/// Marks `after`, which is an allocation of `before`. Neither the checker nor the interpreter may object. Then up to
/// `removals` waits are removed in turn, and the checker must object whenever the interpreter does.
///
/// A kernel that cannot be marked or written as assembly passes, with nothing tried.
pub fn scoreboard_trial(before: &Kernel, after: &Kernel, removals: usize, seed: u64) -> Result<Removals, String> {
    let (text, mut marked, mut outcome) = (after.to_string(), after.clone(), Removals::default());
    let read_back = &read(&text).map_err(|error| error.to_string())?[0];
    let view = ScoreboardView::new(&mut marked).map_err(|error| error.to_string())?;
    let Ok(marking) = Marker::new().run(&view, &DG2, &Default::default()) else { return Ok(outcome) };
    let Some((assembly, finding)) = check(&mut marked, &marking)? else { return Ok(outcome) };
    if let Some(finding) = finding {
        return Err(format!("the checker objects to our marks: {finding}\n{assembly}"));
    }
    let interpret = |marking: &Marking| interpret_marked(before, read_back, marking, seed..seed.saturating_add(1));
    interpret(&marking)
        .map_err(|error| format!("the interpreter objects to our marks: {error}\n{text}\n{assembly}"))?;

    let weaker = marking.lines.iter().enumerate().flat_map(|(index, &line)| weakened(line).map(move |it| (index, it)));
    for (index, line) in fastrand::Rng::with_seed(seed).choose_multiple(weaker, removals) {
        let mut changed = marking.clone();
        changed.lines[index] = line;
        let (assembly, finding) = check(&mut marked, &changed)?.ok_or("a weaker mark cannot be written")?;
        match (finding, interpret(&changed)) {
            (None, Err(error)) => return Err(format!("only the interpreter objects: {error}\n{text}\n{assembly}")),
            (None, Ok(_)) => outcome.needless += 1,
            (Some(_), result) => outcome.noticed += u32::from(result.is_err()),
        }
        outcome.tried += 1;
    }
    Ok(outcome)
}

/// The assembly of `kernel` under `marking`, and the first finding in it. `None` if it is no assembly that can be read.
fn check(kernel: &mut Kernel, marking: &Marking) -> Result<Option<(String, Option<String>)>, String> {
    ScoreboardView::new(kernel).map_err(|error| error.to_string())?.apply_marks(marking.clone());
    let Ok(assembly) = kernel.assembly(0) else { return Ok(None) };
    let read = xe::read(&assembly).ok().and_then(|mut kernels| kernels.pop());
    let Some(read) = read.filter(|read| read.not_analysed().next().is_none()) else { return Ok(None) };
    let findings = gpu_scoreboard::check(&read, &DG2).map_err(|error| error.to_string())?;
    let finding = findings.first().map(|finding| format!("line {}: {}", read.site(finding.inst).line, finding.fault));
    Ok(Some((assembly, finding)))
}

/// `line` without each of its waits.
fn weakened(line: Line) -> impl Iterator<Item = Line> {
    let (mut without_distance, mut without_token) = (line, line);
    let without_distance = without_distance.marks.distance.take().map(|_| without_distance);
    let without_token =
        without_token.marks.token.take_if(|it| matches!(it, TokenMark::Wait(..))).map(|_| without_token);
    let listed =
        if let Origin::New(NewInst::SyncAll(tokens, until)) = line.inst { Some((tokens, until)) } else { None };
    let shorter = listed.into_iter().flat_map(move |(tokens, until)| {
        let sync = move |rest| if rest == 0 { NewInst::Sync } else { NewInst::SyncAll(Tokens(rest), until) };
        tokens.iter().map(move |token| Line { inst: Origin::New(sync(tokens.0 & !(1 << token))), ..line })
    });
    without_distance.into_iter().chain(without_token).chain(shorter)
}
