//! Makes a kernel from a seed: its range, its arrays and variables, and the frame of its body.
//!
//! The generator aims at valid code but takes risks, such as bare indices and conversions without
//! saturation, because that is what optimisers reason about. The evaluation finds each statement
//! whose risk went wrong, and that statement is dropped.

mod collectives;
mod components;
mod expressions;
mod grids;
mod images;
mod indices;
mod loops;
mod overflow;
mod pointers;
mod small_groups;
mod statements;
mod synchronisation;
#[cfg(test)]
mod tests;

use clap::ValueEnum;
use fastrand::Rng;

use crate::arithmetic::{from_integer, from_real};
use crate::case::Case;
use crate::flatten::Undefined;
use crate::image::Image;
use crate::syntax::{Array, Expr, Home, Kernel, Kind, Op, Range, Stmt, Variable, locate};
use crate::types::{Class, Type};
use pointers::Pointers;

/// What only some kernels have. A kernel with few features has more of each.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Feature {
    Pointers,
    Components,
    Overflow,
    Locks,
    Waits,
    Atomics,
    Macros,
    Half,
    Images,
    SubGroups,
    LongLoops,
    Grids,
    SmallGroups,
}

/// With no features given, the seed chooses them.
pub fn case(seed: u64, size: u8, features: &[Feature]) -> Case {
    let mut kernel = Generator::new(seed, size, features).kernel();
    loop {
        match Case::new(&kernel) {
            Ok(case) => return case,
            Err(Undefined(index)) => {
                let (list, position) =
                    locate(&mut kernel.body, index).expect("the statement exists");
                list.remove(position);
            }
        }
    }
}

/// What a variable is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Any value, different for each work-item.
    Data,
    /// Any value that the whole group agrees on.
    Uniform,
    /// A small number that the whole group agrees on, and that no random statement assigns.
    UniformIndex,
    /// The same, but different for each work-item.
    Index,
    /// Only the statements that declared it use it.
    Reserved,
}

/// What the statements at some point may do.
#[derive(Clone, Copy)]
struct Scope {
    depth: u8,
    /// Whether the whole group gets here together, so a barrier may stand here.
    is_uniform: bool,
    may_break: bool,
    may_continue: bool,
    may_return: bool,
    /// The first of the two labels that may be jumped to.
    labels: Option<usize>,
}

impl Scope {
    const KERNEL: Self = Self {
        depth: 0,
        is_uniform: true,
        may_break: false,
        may_continue: false,
        may_return: true,
        labels: None,
    };
}

/// An array in which each work-item owns `stride` elements, from `stride * first` on.
#[derive(Clone)]
struct Owned {
    array: usize,
    stride: u8,
    first: Expr,
}

struct Generator {
    rng: Rng,
    kernel: Kernel,
    features: Vec<Feature>,
    roles: Vec<Role>,
    /// The types that this kernel mostly computes with.
    palette: Vec<Type>,
    /// The type of most ids and indices.
    index_type: Type,
    /// Each dimension of the range, with the global id along it, from zero.
    coordinates: Vec<(usize, Expr)>,
    /// The linear global id, from zero.
    id: Expr,
    /// The linear local id and the size of the group, if the kernel may ask for them.
    group: Option<(Expr, Expr)>,
    has_barriers: bool,
    /// The arrays that may be read at any index.
    readable: Vec<usize>,
    outputs: Vec<Owned>,
    images: Vec<(usize, Image)>,
    pointers: Option<Pointers>,
    /// What each work-item stores at the end, after a barrier if the kernel has any.
    late_values: Vec<Expr>,
    /// How many more statements there may be.
    budget: u8,
    /// From 0 to 3: how many types and arrays there are, and how deep expressions go.
    richness: u8,
    labels: usize,
}

impl Generator {
    fn new(seed: u64, size: u8, features: &[Feature]) -> Self {
        // The generator's own seeds are a counter, so neighbours must be spread first.
        let mut rng = Rng::with_seed(Rng::with_seed(seed).u64(..));
        let mut features = features.to_vec();
        if features.is_empty() {
            let count = [1, 1, 2, 2, 3][rng.usize(..5)];
            features = rng.choose_multiple(Feature::value_variants().iter().copied(), count);
        }
        rng.shuffle(&mut features);
        let range = range(&mut rng, &features);
        let required_sub_group_size =
            rng.choice([None, None, Some(8), Some(16), Some(32)]).flatten();
        let required_sub_group_size =
            required_sub_group_size.filter(|_| features.contains(&Feature::SubGroups));
        let (variables, arrays, body) = (Vec::new(), Vec::new(), Vec::new());
        let budget = rng.u8(1..=size);
        Self {
            kernel: Kernel { seed, range, required_sub_group_size, variables, arrays, body },
            features,
            roles: Vec::new(),
            palette: Vec::new(),
            index_type: [Type::INT, Type::INT, Type::UINT, Type::ULONG, Type::LONG][rng.usize(..5)],
            coordinates: Vec::new(),
            id: Expr::number(Type::INT, 0),
            group: None,
            has_barriers: false,
            readable: Vec::new(),
            outputs: Vec::new(),
            images: Vec::new(),
            pointers: None,
            late_values: Vec::new(),
            budget,
            richness: (budget / 4).min(3),
            labels: 0,
            rng,
        }
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn items(&self) -> usize {
        self.kernel.range.global.iter().product()
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// Whether the kernel has statements that a whole group must meet.
    fn has_meetings(&self) -> bool {
        self.has_barriers || self.has(Feature::SubGroups)
    }

    /// The work-items in a group that is not cut short.
    fn group_size(&self) -> usize {
        self.kernel.range.local.iter().flatten().product()
    }

    fn any_type(&mut self) -> Type {
        let class = self.pick(&[Class::Signed, Class::Unsigned, Class::Unsigned, Class::Float]);
        let floats = &[32, 32, 64, 16, 16][..3 + 2 * usize::from(self.has(Feature::Half))];
        let sizes: &[u8] = if class == Class::Float { floats } else { &[8, 16, 32, 32, 64] };
        let lanes = &[2, 2, 3, 4, 3, 4, 4, 8, 4, 16][..4 + 2 * usize::from(self.richness)];
        let lanes = if self.one_in(5) { self.pick(lanes) } else { 1 };
        Type::scalar(class, self.pick(sizes)).with_lanes(lanes)
    }

    fn usual_type(&mut self) -> Type {
        self.palette[self.rng.usize(..self.palette.len())]
    }

    /// The bits of a number: mostly small, sometimes at an edge, sometimes anything.
    fn bits(&mut self, ty: Type) -> u64 {
        match (ty.is_float(), self.rng.u8(..16)) {
            (true, 0) => from_real(ty, self.pick(&[-0.0, 1e-40, 1e-6, 3e38, -1e10, f64::INFINITY])),
            (true, 1..8) => from_real(ty, self.rng.f64() * 200.0 - 100.0),
            (true, _) => from_real(ty, f64::from(self.rng.i8(-16..=16)) / 4.0),
            (false, 0) => from_integer(ty, (1 << self.rng.u8(..=ty.bits)) - self.rng.i128(0..2)),
            (false, 1..5) => from_integer(ty, self.rng.u64(..).into()),
            (false, _) => from_integer(ty, self.rng.i128(-4..20)),
        }
    }

    fn array(&mut self, home: Home, ty: Type, length: usize) -> usize {
        let ty = ty.with_lanes(1);
        let period: Vec<_> = (0..length.min(509)).map(|_| self.bits(ty)).collect();
        let data = period.into_iter().cycle().take(length).collect();
        self.kernel.arrays.push(Array { home, ty, data });
        self.kernel.arrays.len() - 1
    }

    fn local_array(&mut self, ty: Type, length: usize) -> usize {
        let home = self.pick(&[Home::LocalArgument, Home::LocalVariable]);
        self.array(home, ty, length)
    }

    fn variable(&mut self, role: Role, ty: Type, argument: Option<u64>) -> Expr {
        self.roles.push(role);
        self.kernel.variables.push(Variable { ty, argument });
        Expr::new(Op::Variable(self.roles.len() - 1), ty, [])
    }

    /// A new variable, assigned at the end of the body so far.
    fn define(&mut self, role: Role, value: Expr) -> Expr {
        let variable = self.variable(role, value.ty, None);
        self.kernel.body.push(Stmt::assign(variable.clone(), value));
        variable
    }

    fn output(&mut self, home: Home, ty: Type, stride: u8) -> Owned {
        let array = self.array(home, ty, (self.items() + 9) * usize::from(stride));
        Owned { array, stride, first: self.permuted_id() }
    }

    fn declare_arrays(&mut self) {
        for _ in 0..self.rng.u8(1..3) {
            let qualifiers = self.pick(&["global", "global const", "global const", "constant"]);
            let ty = self.usual_type();
            // Twins, so that a kernel can choose between two pointers.
            self.readable.push(self.kernel.arrays.len());
            for _ in 0..2 {
                self.array(Home::Input(qualifiers), ty, 4096);
            }
        }
        for _ in 0..self.rng.u8(1..3) {
            let ty = self.usual_type();
            let stride = self.pick(&[1, 1, 2, 3, 4, 5, 8]).max(ty.lanes);
            let output = self.output(Home::Output, ty, stride);
            self.outputs.push(output);
        }
        let (homes, length): (&[_], _) = match self.rng.u8(..8) {
            0 => (&[Home::Private], self.pick(&[2, 4, 5, 8, 16, 33])),
            1 if self.richness > 0 => (&[Home::Field; 3], self.rng.usize(1..4)),
            _ => (&[], 0),
        };
        for &home in homes {
            let ty = if self.rng.bool() { self.usual_type() } else { self.any_type() };
            let array = self.array(home, ty, length);
            self.readable.push(array);
        }
    }

    fn kernel(mut self) -> Kernel {
        for _ in 0..=self.richness {
            let ty = if self.one_in(3) { Type::UINT } else { self.any_type() };
            self.palette.push(ty);
        }
        if self.has(Feature::Half) {
            self.palette[0] = Type::HALF.with_lanes(self.any_type().lanes);
        }
        self.define_ids();
        self.declare_arrays();
        if self.has(Feature::Images) {
            self.start_images();
        }
        let (small, ty) = (self.rng.u64(1..7), self.usual_type().with_lanes(1));
        self.variable(Role::UniformIndex, Type::INT, Some(small));
        let bits = self.bits(ty);
        self.variable(Role::Uniform, ty, Some(bits));
        let mut data = Vec::new();
        for ty in self.palette.clone() {
            let value = self.expr(ty, self.richness / 2, false);
            data.push(self.define(Role::Data, value));
        }

        if self.has(Feature::Pointers) {
            self.start_pointers();
        }

        let mut body = self.start_local_memory();
        let mut unused = self.features.clone();
        while self.budget > 0 || !unused.is_empty() {
            body.extend(match unused.pop_if(|_| self.budget == 0 || self.rng.bool()) {
                Some(feature) => self.with_feature(feature, Scope::KERNEL),
                None => self.statement(Scope::KERNEL),
            });
        }
        if self.has_barriers && !self.late_values.is_empty() {
            body.push(Stmt::new(Kind::Barrier, []));
        }
        let mut ending = self.read_back_arrays();
        for value in data.into_iter().chain(self.late_values.clone()) {
            let output = self.output(Home::Output, value.ty, value.ty.lanes);
            let own = self.owned_element(&output, value.ty.lanes);
            ending.push(Stmt::assign(own.clone(), value.to(own.ty)));
        }
        if self.one_in(30) {
            let output = self.output(Home::Loose, Type::FLOAT, 1);
            let name = self.pick(&["exp", "log", "sin", "tanh", "rsqrt", "cbrt", "native_cos"]);
            let value =
                Expr::new(Op::Inexact(name), Type::FLOAT, [self.expr(Type::FLOAT, 1, false)]);
            ending.push(Stmt::assign(self.owned_element(&output, 1), value));
        }
        if self.has(Feature::Grids) && !self.has_meetings() && !self.one_in(4) {
            body = self.within_grid(body.into_iter().chain(ending.drain(..)).collect());
        } else if self.one_in(3) {
            let guarded = if self.has_meetings() { &mut ending } else { &mut body };
            *guarded = self.guard(std::mem::take(guarded));
        }
        self.kernel.body.extend(body.into_iter().chain(ending));
        self.kernel
    }
}

/// Sub-groups depend on the size of a group, and in several dimensions so does the order of work-items.
fn needs_groups(features: &[Feature], dimensions: usize) -> bool {
    features.contains(&Feature::SubGroups) || (features.contains(&Feature::Waits) && dimensions > 1)
}

fn range(rng: &mut Rng, features: &[Feature]) -> Range {
    if features.contains(&Feature::Grids) && !needs_groups(features, 2) {
        return grids::range(rng);
    }
    if features.contains(&Feature::SmallGroups) {
        return small_groups::range(rng);
    }
    let dimensions = [1, 1, 1, 2, 2, 3][rng.usize(..6)];
    let shapes: &[[usize; 3]] = match dimensions {
        1 => &[1, 2, 3, 7, 8, 13, 16, 24, 32, 33, 64, 64, 100, 128].map(|size| [size, 1, 1]),
        2 => &[[8, 8], [16, 4], [4, 16], [1, 17], [5, 3], [32, 2], [2, 2], [19, 2], [16, 16]]
            .map(|[x, y]| [x, y, 1]),
        _ => &[[4, 4, 4], [8, 2, 2], [3, 2, 5], [1, 1, 9], [16, 1, 2], [2, 8, 1]],
    };
    // Only where work-items run one at a time are the passes of their loops vectorised.
    let is_alone = features.contains(&Feature::LongLoops) && rng.u8(..4) > 0;
    let local = if is_alone { [1; 3] } else { shapes[rng.usize(..shapes.len())] };
    let has_groups = is_alone || needs_groups(features, dimensions) || rng.u8(..3) > 0;
    let is_ragged = rng.u8(..6) == 0;
    let mut range =
        Range { dimensions, offset: [0; 3], global: local, local: has_groups.then_some(local) };
    let offsets: &[usize] = match rng.u8(..10) {
        0 | 1 => &[0, 1, 3, 8, 17],
        2 => &[0, 250, 65530, (1 << 31) - 5, (1 << 32) - 9, 1 << 40],
        _ => &[0],
    };
    for (axis, &size) in local[..dimensions].iter().enumerate() {
        let room = 300 / range.global.iter().product::<usize>().min(300);
        range.global[axis] *= rng.usize(1..=room.min(5));
        if is_ragged || (!has_groups && rng.bool()) {
            range.global[axis] -= rng.usize(..size);
        }
        range.offset[axis] = offsets[rng.usize(..offsets.len())];
    }
    range
}
