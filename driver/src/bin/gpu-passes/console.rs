//! What the user sees: results, warnings, errors and the progress bar. Colour reaches only a terminal.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style};
use gpu_passes::files::{Error, Event, Listener};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::words::printable;

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// Writes `text` to standard output. A reader that has gone away is no error, so the exit status stays true.
pub fn print(text: impl Display) -> Result<(), Error> {
    match anstream::stdout().write_all(text.to_string().as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::io("standard output".as_ref())(error)),
        _ => Ok(()),
    }
}

/// Writes `text` to standard error. If that fails there is nowhere left to say so.
pub fn note(text: impl Display) {
    let _ = anstream::stderr().write_all(text.to_string().as_bytes());
}

fn labelled(label: &str, colour: AnsiColor, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    // A tool's message has several lines. They are indented, so that no name in one can pass for a line of ours.
    let lines: Vec<_> = message.to_string().split('\n').map(|line| printable(line).into_owned()).collect();
    note(format_args!("{style}{label}:{style:#} {}\n", lines.join("\n  ")));
}

pub fn error(message: impl Display) {
    labelled("error", AnsiColor::Red, message);
}

pub fn warning(message: impl Display) {
    labelled("warning", AnsiColor::Yellow, message);
}

/// Prints warnings, and on a terminal shows a bar during long work. Dropping it clears the bar.
pub fn listener() -> Listener {
    let bar = std::io::stderr().is_terminal().then(progress_bar);
    Arc::new(move |event| match (event, &bar) {
        (Event::Warning(message), Some(bar)) => bar.suspend(|| warning(message)),
        (Event::Warning(message), None) => warning(message),
        (Event::Progress(line), Some(bar)) => bar.suspend(|| note(format_args!("{line}\n"))),
        (Event::Progress(line), None) => note(format_args!("{line}\n")),
        (Event::Planned(steps), Some(bar)) => bar.inc_length(steps as u64),
        (Event::Finished(name), Some(bar)) => {
            bar.set_message(printable(name).into_owned());
            bar.inc(1);
        }
        (_, None) => {}
    })
}

fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{elapsed:>4} [{bar:30}] {pos}/{len} {wide_msg}");
    let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden())
        .with_style(style.expect("the template is valid").progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear);
    let later = bar.downgrade();
    std::thread::spawn(move || {
        std::thread::sleep(PATIENCE);
        if let Some(bar) = later.upgrade() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(PATIENCE / 2);
        }
    });
    bar
}
