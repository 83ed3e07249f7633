//! Small programs, written on one line with `|` between their instructions.

use gpu_isa::Isa;
use gpu_targets::Target;
use gpu_wait_states::{Change, Inserter, Listing, NewInst, Options};

/// `/64` after the name of the target asks for wave64.
pub fn listing(target: &str, text: &str) -> (&'static Target, Listing) {
    let (name, wave_size) = target.strip_suffix("/64").map_or((target, None), |name| (name, Some(64)));
    let target = Target::find(name, wave_size).unwrap();
    (target, Listing::parse(Isa::of(target).unwrap(), &text.replace('|', "\n")).expect(text))
}

pub fn on_one_line(function: &Listing) -> String {
    function.to_string().trim_end().replace('\n', "|")
}

pub fn run(target: &str, text: &str, options: Options) -> Vec<Change> {
    let (target, function) = listing(target, text);
    Inserter::new(target).unwrap().run(&function, options).unwrap().iter().map(|edit| edit.change).collect()
}

pub fn padding(target: &str, text: &str) -> Vec<NewInst> {
    let inserted = |change| if let Change::Insert(new) = change { new } else { panic!("{change:?} in {text}") };
    run(target, text, Options::NONE).into_iter().map(inserted).collect()
}
