//! The fuzzer's checks, on a fixed sequence of mutations.

use std::panic::catch_unwind;
use std::path::Path;

use ferrocl_fuzz::{PARSERS, Parser, configure};

/// The mutated input for each parser, so that those with large seeds get fewer rounds.
const BYTES: usize = 1 << 20;

/// A failing input is left in a file, which the parser's target can be given.
fn accepts(parser: &Parser, input: &[u8]) -> bool {
    catch_unwind(|| (parser.check)(input)).unwrap_or_else(|_| {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("failed-{}", parser.name));
        std::fs::write(&path, input).unwrap();
        panic!("the input is in {}", path.display())
    })
}

#[test]
fn every_parser_refuses_a_mutated_seed_or_keeps_its_properties() {
    let cache = tempfile::tempdir().unwrap();
    // SAFETY: this is the only test of its process.
    unsafe { configure(Some(&cache.path().join("cache"))) };
    // Checks add to the cache, so its seeds are taken first.
    for (seeds, parser) in PARSERS.map(|parser| ((parser.seeds)(), parser)) {
        assert!(seeds.iter().all(|seed| accepts(&parser, seed)), "{}", parser.name);
        let (mut random, mut outcomes, mut bytes) = (fastrand::Rng::with_seed(1), [0; 2], 0);
        while bytes < BYTES {
            let mut input = random.choice(&seeds).unwrap().clone();
            bytes += input.len();
            (0..random.u8(1..3)).for_each(|_| (parser.mutate)(&mut input, &mut random));
            outcomes[usize::from(accepts(&parser, &input))] += 1;
        }
        assert!(outcomes.iter().all(|&count| count >= 20), "{}: {outcomes:?}", parser.name);
    }
}
