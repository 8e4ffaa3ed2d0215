//! Our five parsers, each with its seeds, a way to mutate them, and what must hold for any input.
//!
//! `fuzz/run` drives them with libFuzzer, and `tests/seeded.rs` with a fixed random sequence.

mod checks;
mod mutate;
mod program;
mod seeds;

use std::path::Path;

use fastrand::Rng;

pub struct Parser {
    pub name: &'static str,
    /// Inputs that it accepts. Some need the helper, and the cache in the settings' folder.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Changes an input in a way that often keeps it well formed.
    pub mutate: fn(&mut Vec<u8>, &mut Rng),
    /// Tells whether the input was accepted, and panics if a property fails.
    pub check: fn(&[u8]) -> bool,
}

pub const OPTIONS: Parser = Parser {
    name: "options",
    seeds: seeds::options,
    mutate: mutate::bytes,
    check: checks::options,
};
pub const BINARY: Parser =
    Parser { name: "binary", seeds: seeds::binaries, mutate: mutate::text, check: checks::binary };
pub const CACHE: Parser =
    Parser { name: "cache", seeds: seeds::entries, mutate: mutate::bytes, check: checks::entry };
pub const SPIRV: Parser =
    Parser { name: "spirv", seeds: seeds::spirv, mutate: mutate::words, check: checks::spirv };
pub const PRINTF: Parser =
    Parser { name: "printf", seeds: seeds::formats, mutate: mutate::bytes, check: checks::printf };

pub const PARSERS: [Parser; 5] = [OPTIONS, BINARY, CACHE, SPIRV, PRINTF];

/// Has launches compiled in this process, and cached in this folder or nowhere.
///
/// # Safety
/// No other thread uses the environment meanwhile.
pub unsafe fn configure(cache: Option<&Path>) {
    // SAFETY: the caller's promise.
    unsafe {
        std::env::set_var("FERROCL_TIER", "cranelift");
        std::env::set_var("FERROCL_CACHE_DIR", cache.unwrap_or("off".as_ref()));
    }
}

/// Defines a libFuzzer target, which uses libFuzzer's mutations and the parser's own in turn.
#[macro_export]
macro_rules! target {
    ($parser:expr) => {
        libfuzzer_sys::fuzz_target!(
            // SAFETY: libFuzzer has started no thread yet.
            init: unsafe { $crate::configure(None) },
            |input: &[u8]| { ($parser.check)(input); }
        );

        libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], size: usize, limit: usize, seed: u32| {
            let mut random = fastrand::Rng::with_seed(seed.into());
            if random.bool() {
                return libfuzzer_sys::fuzzer_mutate(room, size, limit);
            }
            let mut input = room[..size].to_vec();
            ($parser.mutate)(&mut input, &mut random);
            input.truncate(limit);
            room[..input.len()].copy_from_slice(&input);
            input.len()
        });
    };
}
