//! Writes the tests with which a packet confirms its guards before it starts.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{BinaryOp, Inst, Predicate, Scalar, Terminator, Type, Value};

use super::Widener;
use crate::vector::guard::Test;

impl Widener<'_> {
    /// Returns false unless every guard holds.
    pub(super) fn check_guards(&mut self) {
        let analysis = self.analysis;
        if analysis.guards.is_empty() {
            return;
        }
        self.compute_early(analysis.guards.iter().map(|guard| guard.value).collect());
        let mut conditions = Vec::new();
        for guard in &analysis.guards {
            let inst = self.definitions.inst(guard.value).expect("guards are on instructions");
            let rows = inst.args.iter().map(|&arg| self.rows_of(self.shape(arg))).max();
            for row in 0..rows.unwrap_or(1) {
                self.test(inst, guard.test, row, &mut conditions);
            }
        }
        let builder = &mut self.builder;
        let always = builder.constant(Type::BOOL, 1);
        let holds = conditions.into_iter().fold(always, |a, b| builder.binary(BinaryOp::And, a, b));
        let [run, refuse] = [(); 2].map(|()| builder.function.add_block());
        builder.branch(holds, run, refuse);
        builder.block = refuse;
        let refused = builder.constant(Type::BOOL, 0);
        builder.terminate(Terminator::Return(vec![refused]));
        builder.block = run;
    }

    /// Computes values and all that they depend on, away from the conditions that cover them.
    fn compute_early(&mut self, mut work: Vec<Value>) {
        let mut needed = SecondaryMap::<Value, bool>::new();
        while let Some(value) = work.pop() {
            if !std::mem::replace(&mut needed[value], true) {
                work.extend(self.definitions.inst(value).iter().flat_map(|inst| &inst.args));
            }
        }
        // Under a mask, even a full one, no promise about an operand is relied on.
        let everyone = self.mask_or_all(None);
        self.mask = Some([everyone][..].into());
        let (source, analysis) = (self.source, self.analysis);
        for inst in analysis.flow.order.iter().flat_map(|&block| &source.blocks[block].insts) {
            if inst.results.first().is_some_and(|&result| needed[result]) {
                let mut inst = inst.clone();
                inst.op = inst.op.without_promises();
                self.write_inst(&inst, source.entry());
            }
        }
        self.mask = None;
    }

    /// The last lane of a strided value, from its first.
    fn last_lane(&mut self, first: Value, stride: i64) -> Value {
        match stride {
            0 => first,
            _ => self.builder.binary_constant(BinaryOp::Add, first, self.span(stride) as u64),
        }
    }

    fn span(&self, stride: i64) -> i64 {
        stride * (i64::from(self.lanes) - 1)
    }

    fn test(&mut self, inst: &Inst, test: Test, row: usize, conditions: &mut Vec<Value>) {
        if test == Test::Alive {
            let address = self.scalar(inst.args[0], row);
            let flags = self.builder.load(self.wide(Scalar::I32), address);
            let are_set = self.builder.compare_constant(Predicate::SLt, flags, 0);
            return conditions.push(self.all(are_set));
        }
        let strides: Vec<i64> = inst.args.iter().map(|&arg| self.shape(arg).stride).collect();
        let first: Vec<Value> = inst.args.iter().map(|&arg| self.scalar(arg, row)).collect();
        let last: Vec<Value> =
            first.iter().zip(&strides).map(|(&v, &s)| self.last_lane(v, s)).collect();

        // The result that the packet will use; a comparison has one for all rows.
        let assumed = self.scalar(inst.result(), row);
        let mut ends = vec![(self.scalar_op(inst, &first, false), assumed)];
        if !matches!(test, Test::NeverEqual | Test::BelowBits(_)) {
            let assumed = self.last_lane(assumed, self.shape(inst.result()).stride);
            ends.push((self.scalar_op(inst, &last, false), assumed));
        }
        for (actual, assumed) in ends {
            conditions.push(if self.builder.ty(actual) == Type::BOOL {
                let differ = self.builder.binary(BinaryOp::Xor, actual, assumed);
                self.builder.not(differ)
            } else {
                self.builder.compare(Predicate::Eq, actual, assumed)
            });
        }

        match test {
            Test::Ends | Test::Alive => {}
            Test::Monotonic { signed } => {
                let order = if signed { Predicate::SLt } else { Predicate::ULt };
                for (at, &stride) in strides.iter().enumerate().filter(|(_, stride)| **stride != 0)
                {
                    let (low, high) = if stride > 0 { (&first, &last) } else { (&last, &first) };
                    conditions.push(self.builder.compare(order, low[at], high[at]));
                }
            }
            Test::NeverEqual => {
                // The operand that rises faster starts too far below the other to reach it.
                let (ahead, behind) = if strides[0] > strides[1] { (1, 0) } else { (0, 1) };
                let gap = self.builder.binary(BinaryOp::Sub, first[ahead], first[behind]);
                let reach = self.span(strides[behind] - strides[ahead]);
                let reach = self.builder.constant(self.builder.ty(gap), reach as u64);
                conditions.push(self.builder.compare(Predicate::ULt, reach, gap));
            }
            Test::LowMask(at) => {
                let above = self.builder.binary_constant(BinaryOp::Add, first[at], 1);
                let common = self.builder.binary(BinaryOp::And, first[at], above);
                conditions.push(self.builder.compare_constant(Predicate::Eq, common, 0));
            }
            Test::BelowBits(at) => {
                let varies = self.builder.binary(BinaryOp::Xor, first[1 - at], last[1 - at]);
                let less = self.builder.binary_constant(BinaryOp::Sub, first[at], 1);
                let clear = self.builder.not(first[at]);
                let below = self.builder.binary(BinaryOp::And, less, clear);
                conditions.push(self.builder.compare(Predicate::ULe, varies, below));
            }
        }
    }
}
