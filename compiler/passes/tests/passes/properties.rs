//! Passes in any order keep a function's meaning, and each keeps its promise.

use std::fmt::Write;

use fastrand::Rng;
use ferrocl_ir::{Function, Module, Op, Terminator, parse, verify};
use ferrocl_passes::{Cfg, Dominators, Loops, is_reducible};

use crate::PASSES;
use crate::generate::{self, MEMORY_BYTES};
use crate::interpret::{Lanes, call};

fn apply(module: &mut Module, name: &str) {
    PASSES.iter().find(|pass| pass.0 == name).unwrap().1(module);
    verify(module).unwrap_or_else(|error| panic!("after {name}: {error}"));
    for function in module.functions.values() {
        let cfg = Cfg::new(function);
        let blocks = || cfg.order().iter().map(|&block| &function.blocks[block]);
        let mut insts = blocks().flat_map(|data| &data.insts);
        let is_vector = |value| function.ty(value).is_vector();
        let holds = match name {
            "canonicalise_loops" => is_canonical(function, &cfg),
            "make_reducible" => is_reducible(&cfg, &Dominators::new(&cfg)),
            "lower_switches" => {
                blocks().all(|b| !matches!(b.terminator, Terminator::Switch { .. }))
            }
            "expand_memory_ops" => !insts.any(|inst| matches!(inst.op, Op::Copy(_) | Op::Fill(_))),
            "scalarise" => !blocks().flat_map(|b| b.uses().chain(b.definitions())).any(is_vector),
            "simplify" => insts.count() == function.insts().count(),
            _ => true,
        };
        assert!(holds, "{name} gave {function}");
    }
}

fn is_canonical(function: &Function, cfg: &Cfg) -> bool {
    let loops = Loops::new(function, cfg, &Dominators::new(cfg));
    let blocks = || cfg.order().iter().map(|&block| (block, &function.blocks[block]));
    let only_jumps = |block| {
        let data = &function.blocks[block];
        data.insts.is_empty() && matches!(data.terminator, Terminator::Jump(_))
    };
    let loops_are_canonical = loops.all().all(|each| {
        let inside = loops.blocks(each).iter().flat_map(|&b| function.blocks[b].definitions());
        let inside: Vec<_> = inside.collect();
        let outside = blocks().filter(|&(block, _)| !loops.contains(each, block));
        matches!(*cfg.predecessors(loops.header(each)), [a, b] if only_jumps(a) && only_jumps(b))
            && outside.flat_map(|(_, data)| data.uses()).all(|value| !inside.contains(&value))
    });
    let edges: usize = blocks().map(|(_, data)| data.terminator.edges().len()).sum();
    let ends = blocks().map(|(_, data)| &data.terminator).filter(|end| end.edges().is_empty());
    loops_are_canonical
        && edges == blocks().map(|(block, _)| cfg.predecessors(block).len()).sum()
        && matches!(ends.collect::<Vec<_>>()[..], [] | [Terminator::Return(_)])
}

fn outcome(module: &Module, seed: u64) -> (Lanes, Vec<u8>) {
    let mut rng = Rng::with_seed(seed);
    let mut memory = vec![0; MEMORY_BYTES];
    rng.fill(&mut memory);
    let args = [0, rng.u64(..4), rng.u64(..9), rng.u64(..1 << 32), rng.u64(..1 << 32)];
    (call(module, "main", &args, &mut memory), memory)
}

#[test]
fn passes_keep_the_meaning_of_random_functions() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let mut module = generate::module(&mut rng);
        let expected = outcome(&module, seed);
        // Inlined slots keep their contents between calls, so they are promoted first.
        let mut names = vec!["promote"];
        for _ in 0..8 {
            let (name, _) = rng.choice(PASSES).unwrap();
            names.extend((*name == "canonicalise_loops").then_some("make_reducible"));
            names.push(name);
        }
        for name in names {
            let before = module.clone();
            apply(&mut module, name);
            assert!(outcome(&module, seed) == expected, "seed {seed}: {name} broke\n{before}");
        }
        let text = module.to_string();
        let parsed = parse(&text).unwrap();
        assert_eq!((parsed.to_string(), outcome(&parsed, seed)), (text, expected));
    }
}

#[test]
fn dominators_agree_with_their_definition() {
    for seed in 0..200 {
        let function = &generate::module(&mut Rng::with_seed(seed)).functions["main"];
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        for &a in cfg.order() {
            let mut cut = function.clone();
            cut.blocks[a].terminator = Terminator::Unreachable;
            let without = Cfg::new(&cut);
            for &b in cfg.order() {
                assert_eq!(dominators.dominates(a, b), a == b || !without.is_reachable(b));
            }
        }
    }
}

/// A chain of loops with early exits, as deep in the dominator tree as it is long.
#[test]
fn a_huge_function_fits_a_small_stack() {
    const STEPS: usize = 10_000;
    let mut text =
        "function @step internal returns i32 {\nentry(x: i32):\n  y: i32 = add x, i32 1\n  \
        return y\n}\nfunction @main external returns i32 {\n  slot s size 4 align 4\n\
        entry(limit: i32):\n  p: ptr = slot_address s\n  jump b0\n"
            .to_owned();
    for n in 0..STEPS {
        let (next, more) = (n + 1, format!("c{n}: bool = ult y{n}, i32 {}", 2 * (n + 1)));
        writeln!(
            text,
            "b{n}:\n x{n}: i32 = load align 4 p\n y{n}: i32 = call @step x{n}\n store align 4 p, y{n}\n\
             {more}\n branch c{n}, b{n}, t{n}\n\
             t{n}:\n d{n}: bool = ult y{n}, limit\n branch d{n}, b{next}, b{STEPS}"
        )
        .unwrap();
    }
    writeln!(text, "b{STEPS}:\n  r: i32 = load align 4 p\n  return r\n}}").unwrap();
    let work = move || {
        let mut module = parse(&text).unwrap();
        for name in ["inline", "promote", "simplify", "make_reducible", "canonicalise_loops"] {
            PASSES.iter().find(|pass| pass.0 == name).unwrap().1(&mut module);
        }
        verify(&module).unwrap();
        call(&module, "main", &[15_001], &mut Vec::new())
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap();
    assert_eq!(thread.join().unwrap(), [15_002]);
}
