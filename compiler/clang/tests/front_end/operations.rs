//! Operations that the importer spells out, against LLVM's own constant folding.

use fastrand::Rng;
use ferrocl_ir::Module;
use ferrocl_llvm::Context;

use crate::assert_has;

/// Imports LLVM IR as it is, and again after LLVM has simplified it.
fn import(text: &str) -> [Module; 2] {
    let mut context = Context::new();
    let unit = context.parse(text).unwrap();
    let direct = ferrocl_clang::import(unit).unwrap();
    ferrocl_ir::verify(&direct).unwrap();
    // SAFETY: parsing has verified the module.
    unsafe { unit.run_passes("scalarizer,instcombine<no-verify-fixpoint>") }.unwrap();
    [direct, ferrocl_clang::import(unit).unwrap()]
}

/// Functions with no parameters, whose results must not depend on who folds them.
#[derive(Default)]
struct Cases(Vec<String>);

impl Cases {
    fn add(&mut self, result: &str, before: &str, instruction: String) {
        let name = self.0.len();
        self.0.push(format!(
            "define {result} @f{name}() {{\n{before}\n%r = {instruction}\nret {result} %r\n}}\n"
        ));
    }

    fn check(self) {
        let [direct, folded] = import(&self.0.concat());
        for (number, text) in self.0.iter().enumerate() {
            let [direct, folded] =
                [&direct, &folded].map(|module| &module.functions[&*format!("f{number}")]);
            assert_eq!(folded.insts().count(), 0, "LLVM does not fold {text}");
            assert_eq!(
                ferrocl_idioms::evaluate(direct),
                ferrocl_idioms::evaluate(folded),
                "{text}"
            );
        }
    }
}

/// A number of so many bits, often near an end of the signed or unsigned range.
fn integer(rng: &mut Rng, bits: u32) -> i128 {
    let spare = 128 - bits;
    let bits = match rng.u8(..3) {
        0 => rng.i128(-2..3),
        1 => (1i128 << (bits - 1)).wrapping_add(rng.i128(-2..2)),
        _ => rng.i128(..),
    };
    bits << spare >> spare
}

const WIDTHS: [u32; 12] = [1, 2, 8, 13, 16, 24, 32, 33, 64, 65, 96, 128];
const ROUNDS: usize = 12;

fn each_width(mut add: impl FnMut(&mut Cases, &mut Rng, u32)) {
    let (mut cases, mut rng) = (Cases::default(), Rng::with_seed(1));
    for bits in WIDTHS.repeat(ROUNDS) {
        add(&mut cases, &mut rng, bits);
    }
    cases.check();
}

#[test]
fn integer_operators_work_at_every_width() {
    each_width(|cases, rng, bits| {
        let (ty, a, b) = (&format!("i{bits}"), integer(rng, bits), integer(rng, bits));
        let divides = bits <= 64 && b != 0 && b != -1;
        let divisions = ["sdiv", "udiv", "srem", "urem"].into_iter().filter(|_| divides);
        for op in ["add", "sub", "mul", "and", "or", "xor"].into_iter().chain(divisions) {
            cases.add(ty, "", format!("{op} {ty} {a}, {b}"));
        }
        let amount = rng.u32(..bits);
        for op in ["shl", "lshr", "ashr"] {
            cases.add(ty, "", format!("{op} {ty} {a}, {amount}"));
            cases.add(ty, &format!("%n = xor {ty} {amount}, 0"), format!("{op} {ty} {a}, %n"));
        }
        for predicate in ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"] {
            cases.add("i1", "", format!("icmp {predicate} {ty} {a}, {b}"));
        }
        for other in WIDTHS.into_iter().chain([200]).filter(|&other| other != bits) {
            let op = if other < bits { "trunc" } else { ["zext", "sext"][rng.usize(..2)] };
            cases.add(&format!("i{other}"), "", format!("{op} {ty} {a} to i{other}"));
        }
    });
}

#[test]
fn integer_intrinsics_work_at_every_width() {
    each_width(|cases, rng, bits| {
        let ty = &format!("i{bits}");
        let [a, b, c] = [(); 3].map(|()| format!("{ty} {}", integer(rng, bits)));
        let mut call = |result: &str, names: &str, operands: &str| {
            for name in names.split(' ') {
                let before = format!("%n = xor {c}, 0");
                cases.add(result, &before, format!("call {result} @llvm.{name}.{ty}({operands})"));
            }
        };
        call(ty, "smin smax umin umax", &format!("{a}, {b}"));
        call("i8", "scmp.i8 ucmp.i8", &format!("{a}, {b}"));
        if bits > 64 {
            return;
        }
        call(ty, "sadd.sat uadd.sat ssub.sat usub.sat", &format!("{a}, {b}"));
        let checked = ["sadd", "uadd", "ssub", "usub", "smul", "umul"]
            .map(|op| format!("{op}.with.overflow"));
        call(&format!("{{{ty}, i1}}"), &checked.join(" "), &format!("{a}, {b}"));
        call(ty, "abs ctlz cttz", &format!("{a}, i1 false"));
        call(ty, if bits % 16 == 0 { "ctpop bitreverse bswap" } else { "ctpop bitreverse" }, &a);
        for (low, amount) in [(&b, &c), (&b, &format!("{ty} %n"))] {
            call(ty, "fshl fshr", &format!("{a}, {low}, {amount}"));
            call(ty, "fshl fshr", &format!("{a}, {a}, {amount}"));
        }
    });
}

fn vector(rng: &mut Rng, lanes: u32, bits: u32) -> String {
    let values: Vec<_> = (0..lanes).map(|_| format!("i{bits} {}", integer(rng, bits))).collect();
    format!("<{lanes} x i{bits}> <{}>", values.join(", "))
}

#[test]
fn vectors_of_any_lanes_are_packed_reduced_and_indexed() {
    each_width(|cases, rng, bits| {
        let lanes = [1, 2, 3, 4, 8, 16, 70][rng.usize(..7)];
        if bits > 64 || lanes * bits > 256 {
            return;
        }
        let (ty, lane, whole) =
            (&format!("<{lanes} x i{bits}>"), &format!("i{bits}"), &format!("i{}", lanes * bits));
        let value = vector(rng, lanes, bits);
        cases.add(whole, "", format!("bitcast {value} to {whole}"));
        let number = integer(rng, (lanes * bits).min(128));
        cases.add(ty, "", format!("bitcast {whole} {number} to {ty}"));
        for op in ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"] {
            cases.add(
                lane,
                "",
                format!("call {lane} @llvm.vector.reduce.{op}.v{lanes}{lane}({value})"),
            );
        }
        let index = format!("%n = xor i32 {}, 0", rng.u32(..lanes));
        cases.add(lane, &index, format!("extractelement {value}, i32 %n"));
        cases.add(ty, &index, format!("insertelement {value}, {lane} -1, i32 %n"));
        let mask =
            format!("<2 x i32> <i32 {}, i32 {}>", rng.u32(..2 * lanes), rng.u32(..2 * lanes));
        cases.add(
            &format!("<2 x {lane}>"),
            "",
            format!("shufflevector {value}, {}, {mask}", vector(rng, lanes, bits)),
        );
    });
}

#[test]
fn floats_are_compared_classified_and_saturated() {
    let magnitudes =
        [0.0, f64::MIN_POSITIVE / 2.0, f64::MIN_POSITIVE, 1.5, 5000.0, f64::INFINITY, f64::NAN];
    let numbers: Vec<_> = magnitudes.into_iter().flat_map(|number| [number, -number]).collect();
    let literal = |number: f64| format!("0x{:016X}", number.to_bits());
    let (mut cases, mut rng) = (Cases::default(), Rng::with_seed(2));
    for &first in &numbers {
        let a = literal(first);
        for mask in (0..10)
            .map(|bit| 1 << bit)
            .chain([0, 0x207, 0x3ff])
            .chain((0..8).map(|_| rng.u32(..1024)))
        {
            cases.add("i1", "", format!("call i1 @llvm.is.fpclass.f64(double {a}, i32 {mask})"));
        }
        for (op, ty) in [("fptosi", "i13"), ("fptoui", "i2"), ("fptosi", "i1"), ("fptoui", "i32")] {
            cases.add(ty, "", format!("call {ty} @llvm.{op}.sat.{ty}.f64(double {a})"));
        }
        for &second in &numbers {
            let b = literal(second);
            for predicate in
                "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split(' ')
            {
                cases.add("i1", "", format!("fcmp {predicate} double {a}, {b}"));
            }
            for op in ["minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"] {
                // The bits of a NaN are open, and for the first two so is the sign of a zero.
                let result = format!("%m = call double @llvm.{op}.f64(double {a}, double {b})");
                let class = if op.contains("imum") { 0x23 } else { 0x63 };
                cases.add(
                    "i1",
                    &result,
                    format!("call i1 @llvm.is.fpclass.f64(double %m, i32 {class})"),
                );
                cases.add("i1", &result, format!("fcmp oeq double %m, {a}"));
            }
        }
    }
    cases.check();
}

#[test]
fn aggregates_and_odd_integers_go_through_memory_and_phi_nodes() {
    let [module, _] = import(
        "define void @f(ptr %from, ptr %to, i2 %choice) {
           %loaded = load {i24, [2 x i1], i72}, ptr %from, align 8
           %changed = insertvalue {i24, [2 x i1], i72} %loaded, i1 true, 1, 1
           switch i2 %choice, label %other [i2 1, label %join i2 -1, label %join]
         other:
           %old = atomicrmw fadd ptr %to, float 1.0 seq_cst
           br label %join
         join:
           %value = phi {i24, [2 x i1], i72} [%loaded, %0], [%loaded, %0], [%changed, %other]
           store {i24, [2 x i1], i72} %value, ptr %to, align 8
           ret void
         }",
    );
    let function = &module.functions["f"];
    let loads = function.insts().filter(|inst| matches!(inst.op, ferrocl_ir::Op::Load(_)));
    assert!(loads.map(|load| function.ty(load.result()).bytes()).eq([2, 1, 1, 1, 8, 1]));
    let stores = function.insts().filter(|inst| matches!(inst.op, ferrocl_ir::Op::Store(_)));
    assert!(stores.map(|store| function.ty(store.args[1]).bytes()).eq([2, 1, 1, 1, 8, 1]));
    assert_has(function, "compare_exchange");
}

#[test]
fn a_disjoint_or_is_a_sum_that_cannot_wrap() {
    let [module, _] = import("define i32 @f(i32 %x) { %r = or disjoint i32 %x, 1\nret i32 %r }");
    assert_has(module, "add nsw nuw");
}
