//! The compiler of this process, configured from its settings.

use std::sync::Arc;

use ferrocl_compiler::{Compiler, Config};
use ferrocl_device::profile::{self, Profile};
use ferrocl_instrument::Options;
use ferrocl_system::cpu::Cpu;
use ferrocl_system::fork::Lazy;
use ferrocl_system::settings::{self, Checks, Settings};

/// What the settings have compiled into kernels, if anything.
pub fn instrumentation(settings: &Settings) -> Option<Options> {
    let Checks { bounds, barrier, race, uninitialized, alignment, undefined, order, .. } =
        settings.checks;
    let (timeout, coverage) = (settings.timeout.is_some(), settings.coverage.is_some());
    let options = Options {
        bounds,
        barrier,
        race,
        uninitialized,
        alignment,
        undefined,
        order,
        timeout,
        coverage,
        is_shaken: false,
    };
    (options != Options::default())
        .then_some(Options { is_shaken: settings.shake.is_some(), ..options })
}

/// The compiler that these settings ask for, for the device of this profile.
pub fn configured(settings: &Settings, profile: Profile) -> Arc<Compiler> {
    let config = Config {
        profile,
        cpu: Cpu::detect(settings.isa_cap).ok(),
        instrumentation: instrumentation(settings),
        shake: settings.shake,
        verify: settings.verify,
        debug: settings.debug == Some(true),
    };
    Arc::new(Compiler::new(config, settings.cache_dir.as_deref()))
}

/// The compiler that the API's programs share.
pub fn shared() -> &'static Arc<Compiler> {
    static COMPILER: Lazy<Arc<Compiler>> =
        Lazy::new(|| configured(settings::get(), profile::get().clone()));
    &COMPILER
}
