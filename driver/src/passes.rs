//! Our passes as steps of a [`Pipeline`](crate::Pipeline), for any IR that implements their traits.

use gpu_waitcnt::{ApplyWaits, WaitFunction, WaitInserter};

use crate::{Context, Pass, PassError};

/// Inserts waits, with [`WaitInserter`].
#[derive(Debug, Default)]
pub struct WaitCnt {
    options: gpu_waitcnt::Options,
    inserter: Option<WaitInserter>,
}

impl WaitCnt {
    /// The pass, with `options`.
    pub fn new(options: gpu_waitcnt::Options) -> Self {
        Self { options, inserter: None }
    }

    /// The inserter for `target`. It is kept, with its buffers, until the target changes.
    pub(crate) fn inserter(&mut self, target: &gpu_targets::Target) -> &mut WaitInserter {
        self.inserter.take_if(|kept| (kept.target().name, kept.target().wave_size) != (target.name, target.wave_size));
        self.inserter.get_or_insert_with(|| WaitInserter::new(target).with_options(self.options))
    }
}

impl<Ir: WaitFunction + ApplyWaits> Pass<Ir> for WaitCnt {
    fn name(&self) -> &'static str {
        "waitcnt"
    }

    fn run(&mut self, ir: &mut Ir, context: &mut Context<'_>) -> Result<(), PassError> {
        let waits = self.inserter(context.target).run(ir)?;
        ir.apply_waits(&waits);
        Ok(())
    }
}
