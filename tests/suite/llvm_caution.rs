//! The ways in which LLVM 22 waits longer than the hardware needs, each as a change to a target's tables.

use gpu_targets::Target;
use gpu_targets::waits::{
    Class, ClassInfo, ClassSet, Counter, CounterInfo, Dependencies, Effect, Operation, WaitModel,
};

type Caution = fn(WaitModel) -> WaitModel;

const CAUTIONS: &[(&str, Caution)] = &[
    ("accepted: a scalar load does not disturb the order of LDS", scalar_loads_disturb_lds),
    ("accepted: a full counter has forced the load out", counters_never_fill),
    ("accepted: a call has drained xcnt", calls_drain_nothing),
    ("accepted: a finished load has released the holds", finished_loads_release_nothing),
    ("accepted: a switch between scalar and vector memory drains xcnt", switches_drain_nothing),
    ("accepted: finished scalar loads have released their holds", finished_scalar_loads_release_nothing),
];

fn described(target: &Target, model: WaitModel) -> Target {
    Target { dependencies: Dependencies::Counters(Box::leak(Box::new(model))), ..*target }
}

/// Where a vector memory instruction overwrites a held register, LLVM emits no wait and goes on as if it had.
/// On this target, the checker demands that wait, and so goes on from the same belief.
pub fn with_imagined_waits(target: &Target) -> Target {
    let model = *target.dependencies.counters().unwrap();
    described(
        target,
        with_effects(model, |_, effect| Effect { ignores: effect.ignores - Class::VectorReplay.into(), ..effect }),
    )
}

/// `target` with each caution alone, and then with all of them.
pub fn cautions(target: &Target) -> Vec<(&'static str, Target)> {
    let model = *target.dependencies.counters().unwrap();
    let all = CAUTIONS.iter().fold(model, |model, (_, caution)| caution(model));
    let models = CAUTIONS.iter().map(|(name, caution)| (*name, caution(model)));
    let models = models.chain([("accepted: several of these at once", all)]);
    models.map(|(name, model)| (name, described(target, model))).collect()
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

fn calls_drain_nothing(model: WaitModel) -> WaitModel {
    with_effects(model, |operation, effect| if operation == Operation::Call { effect.draining(&[]) } else { effect })
}

fn switches_drain_nothing(model: WaitModel) -> WaitModel {
    let replays = ClassSet::of(&[Class::VectorReplay, Class::ScalarReplay]);
    with_effects(model, |_, effect| if effect.raises.intersects(replays) { effect.draining(&[]) } else { effect })
}

fn finished_scalar_loads_release_nothing(model: WaitModel) -> WaitModel {
    let others = model.implications.iter().copied().filter(|implication| implication.counter != Counter::Km);
    WaitModel { implications: Vec::leak(others.collect()), ..model }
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
