//! What stands between an instruction's braces.

use gpu_scoreboard::{Distance, Marks, Pipes, TokenMark, Until};
use gpu_targets::waits::{DG2_SCOREBOARD, PipeId};

/// The options that the scoreboard cares for.
#[derive(Default)]
pub(super) struct Options {
    pub marks: Marks,
    pub ends_thread: bool,
    pub writes_accumulator: bool,
}

impl Options {
    pub fn read(options: &str) -> Result<Self, String> {
        let mut read = Self::default();
        for option in options.split(',').map(str::trim_ascii).filter(|option| !option.is_empty()) {
            let is_repeated = match option {
                "EOT" => std::mem::replace(&mut read.ends_thread, true),
                "AccWrEn" => std::mem::replace(&mut read.writes_accumulator, true),
                "Atomic" => std::mem::replace(&mut read.marks.atomic, true),
                "Compacted" | "NoCompact" | "Uncompacted" | "Serialize" | "Breakpoint" | "NoPreempt" | "Switch"
                | "ExBSO" | "CPS" | "NoAccSBSet" => false,
                _ if let Some(token) = token_mark(option) => read.marks.token.replace(token).is_some(),
                _ if let Some(distance) = distance(option) => read.marks.distance.replace(distance).is_some(),
                _ => return Err(format!("unknown option `{option}`")),
            };
            if is_repeated {
                return Err(format!("an instruction has room for one mark like `{option}`"));
            }
        }
        Ok(read)
    }
}

fn token_mark(option: &str) -> Option<TokenMark> {
    let mark = option.strip_prefix('$')?;
    Some(match mark.split_once('.') {
        None => TokenMark::Set(mark.parse().ok()?),
        Some((token, "src")) => TokenMark::Wait(token.parse().ok()?, Until::SourcesRead),
        Some((token, "dst")) => TokenMark::Wait(token.parse().ok()?, Until::Finished),
        Some(_) => return None,
    })
}

fn distance(option: &str) -> Option<Distance> {
    let (letter, count) = option.split_once('@')?;
    let pipes = match letter {
        "" => Pipes::Implied,
        "A" => Pipes::All,
        _ => Pipes::One(PipeId::ALL[DG2_SCOREBOARD.pipes.iter().position(|pipe| letter.chars().eq([pipe.letter]))?]),
    };
    Some(Distance { pipes, count: count.parse().ok()? })
}
