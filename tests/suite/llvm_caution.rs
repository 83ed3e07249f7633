//! The ways in which LLVM 22 waits longer than the hardware needs, each as a change to a target's tables.

use gpu_targets::Target;
use gpu_targets::waits::{
    Class, ClassInfo, ClassSet, Counter, CounterInfo, Dependencies, Effect, Operation, WaitModel,
};

type Caution = fn(WaitModel) -> WaitModel;

const CAUTIONS: &[(&str, Caution)] = &[
    ("accepted: LLVM lets scalar loads disturb the order of LDS", scalar_loads_disturb_lds),
    ("accepted: LLVM waits for what a full counter has forced out", counters_never_fill),
    ("accepted: LLVM does not count invalidations", invalidations_age_nothing),
    ("accepted: LLVM does not let barriers, messages and s_setreg drain xcnt", barriers_drain_nothing),
    ("accepted: LLVM waits before an LDS load over an LDS load", lds_writes_keep_no_order),
    ("accepted: LLVM holds the sources of finished instructions", finished_loads_release_nothing),
];

/// `target` with each caution alone, and then with all of them.
pub fn cautions(target: &Target) -> Vec<(&'static str, Target)> {
    let model = *target.dependencies.counters().unwrap();
    let all = CAUTIONS.iter().fold(model, |model, (_, caution)| caution(model));
    let models = CAUTIONS.iter().map(|(name, caution)| (*name, caution(model)));
    let with = |model| Target { dependencies: Dependencies::Counters(Box::leak(Box::new(model))), ..*target };
    models
        .chain([("accepted: LLVM's cautions, several at once", all)])
        .map(|(name, model)| (name, with(model)))
        .collect()
}

fn with_effects(model: WaitModel, change: impl Fn(Operation, Effect) -> Effect) -> WaitModel {
    let rows = model.effects.iter().copied().flatten();
    let each = rows.flat_map(|(operations, effect)| operations.chunks(1).map(|one| (one, change(one[0], *effect))));
    WaitModel { effects: vec![&*Vec::leak(each.collect())].leak(), ..model }
}

fn scalar_loads_disturb_lds(model: WaitModel) -> WaitModel {
    let disturbed = |&info: &ClassInfo| match (info.class, info.counter) {
        (Class::Lds, Counter::Lgkm) => info.disturbed_by(&[Class::FlatLds, Class::Scalar, Class::Message]),
        _ => info,
    };
    WaitModel { classes: Vec::leak(model.classes.iter().map(disturbed).collect()), ..model }
}

fn counters_never_fill(model: WaitModel) -> WaitModel {
    let counters = model.counters.iter().map(|&info| CounterInfo { stalls_when_full: false, ..info });
    WaitModel { counters: Vec::leak(counters.collect()), ..model }
}

fn invalidations_age_nothing(model: WaitModel) -> WaitModel {
    with_effects(model, |operation, effect| if operation == Operation::Invalidate { Effect::NONE } else { effect })
}

fn barriers_drain_nothing(model: WaitModel) -> WaitModel {
    use Operation::*;
    with_effects(model, |operation, effect| match operation {
        Message | ModeAccess | BarrierSignal | BarrierSignalFirst | BarrierWait => effect.draining(&[]),
        _ => effect,
    })
}

fn lds_writes_keep_no_order(model: WaitModel) -> WaitModel {
    with_effects(model, |_, effect| Effect { write_order: effect.write_order.filter(|&c| c != Class::Lds), ..effect })
}

/// Only `Class::Load` releases holds as it finishes, so loads move to a class that the target does not use.
fn finished_loads_release_nothing(model: WaitModel) -> WaitModel {
    if !model.counters.iter().any(|info| info.counter == Counter::X) {
        return model;
    }
    let moved = |class| if class == Class::Load { Class::Sample } else { class };
    let classes = model.classes.iter().map(|&info| ClassInfo { class: moved(info.class), ..info });
    with_effects(WaitModel { classes: Vec::leak(classes.collect()), ..model }, |_, effect| Effect {
        raises: effect.raises.iter().map(moved).collect::<ClassSet>(),
        ..effect
    })
}
