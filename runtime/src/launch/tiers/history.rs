//! What earlier processes have learnt about a kernel, which the cache keeps.
//!
//! Processes that run side by side overwrite each other's history. That only loses advice.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ferrocl_compiler::Kernel;
use ferrocl_system::sync::Mutex;
use ferrocl_vectoriser::Packing;
use serde::{Deserialize, Serialize};

use super::variants::MAX_VARIANTS;
use crate::launch::facts::{Assumptions, Observed};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownVariant {
    pub assumed: Assumptions,
    /// The rival that has beaten its first packing.
    pub winner: Option<Packing>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The wall time of launches on Cranelift's code in processes that ended before LLVM did.
    pub time_without_code: Duration,
    /// The longest that LLVM has taken over a variant.
    pub compile_time: Duration,
    /// The variants that have been compiled, the latest last.
    variants: Vec<KnownVariant>,
    /// A bit for each packing that has lost a trial.
    pub losers: u32,
}

impl Record {
    pub fn has_variants(&self) -> bool {
        !self.variants.is_empty()
    }

    pub fn add(&mut self, variant: KnownVariant) {
        self.variants.retain(|known| known.assumed != variant.assumed);
        self.variants.push(variant);
        self.variants.drain(..self.variants.len().saturating_sub(MAX_VARIANTS));
    }
}

pub struct History {
    /// As this process found it.
    pub earlier: Record,
    /// For each of the earlier variants, whether a launch has asked for it.
    is_taken: Box<[AtomicBool]>,
    /// Only ever tried, never waited for: a fork may leave it locked.
    current: Mutex<Record>,
}

impl History {
    pub fn load(kernel: &Kernel) -> Self {
        let earlier: Record = kernel.load_notes().unwrap_or_default();
        let is_taken = earlier.variants.iter().map(|_| false.into()).collect();
        Self { current: earlier.clone().into(), earlier, is_taken }
    }

    /// The strongest of the earlier variants that suit the launch, the first time that it is so.
    pub fn take_variant(&self, launch: Observed) -> Option<&KnownVariant> {
        let all = self.earlier.variants.iter().zip(&self.is_taken);
        let suiting = all.filter(|(known, _)| launch.satisfies(&known.assumed));
        let (known, is_taken) = suiting.max_by_key(|(known, _)| known.assumed.strength())?;
        (!is_taken.load(Ordering::Relaxed) && !is_taken.swap(true, Ordering::Relaxed))
            .then_some(known)
    }

    /// Changes the record, and stores it if that made a difference.
    pub fn update(&self, kernel: &Kernel, change: impl FnOnce(&mut Record)) {
        let Some(mut record) = self.current.try_lock() else { return };
        let before = record.clone();
        change(&mut record);
        if *record != before {
            kernel.store_notes(&*record);
        }
    }
}
