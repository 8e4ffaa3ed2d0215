//! Widens loads and stores, by the shape of the address.
//!
//! A vector of the source, such as a `float4`, becomes one wide vector for each component.

use ferrocl_ir::{Access, Inst, Op, Scalar, Type, Value};

use super::address::Addresses;
use super::{Form, Widener, at};
use crate::vector::shape::{Certainty, Shape};

/// How the lanes of an access lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// One address for the whole row.
    Flat,
    /// One element after another, upward or downward.
    Dense {
        reversed: bool,
    },
    /// This many components apart, which is near enough to load everything in between.
    Spaced(u16),
    Scattered,
}

impl Pattern {
    /// The pattern that the shape has, or is likely to have, for an access of this type.
    pub fn of(shape: Shape, ty: Type) -> Self {
        let (size, component) = (i64::from(ty.bytes()), i64::from(ty.scalar.bytes()));
        let spacing = shape.stride / component;
        let is_near = shape.stride % component == 0 && spacing <= 4.max(2 * i64::from(ty.lanes));
        match shape.stride {
            _ if shape.certainty == Certainty::Varying => Self::Scattered,
            0 => Self::Flat,
            stride if stride.abs() == size => Self::Dense { reversed: stride < 0 },
            stride if stride > size && is_near => Self::Spaced(spacing as u16),
            _ => Self::Scattered,
        }
    }
}

/// One row's part of an access.
#[derive(Clone, Copy)]
struct Site {
    /// What one work-item loads or stores.
    ty: Type,
    access: Access,
    mask: Option<Value>,
}

impl Site {
    fn new(ty: Type, access: Access, mask: Option<Value>) -> Self {
        Self { ty, access: Access { align: access.align.min(ty.scalar.bytes()), ..access }, mask }
    }

    fn component_offset(&self, component: u16) -> u32 {
        u32::from(component) * self.ty.scalar.bytes()
    }
}

impl Widener<'_> {
    pub(super) fn load(&mut self, inst: &Inst, access: Access) {
        let (address, ty) = (inst.args[0], self.source.ty(inst.result()));
        let shape = self.shape(address);
        let rows = self.rows_of(shape);
        let mut components = vec![Form::default(); ty.lanes.into()];
        for row in 0..rows {
            let site = Site::new(ty, access, self.row_mask(row, rows));
            if shape.is_flat() {
                let address = self.wanted_address(address, row, rows);
                for (form, value) in components.iter_mut().zip(self.load_flat(site, address)) {
                    form.scalars.push(value);
                }
            } else {
                for (form, value) in components.iter_mut().zip(self.load_row(site, address, row)) {
                    form.vectors.push(value);
                }
            }
        }
        if ty.is_vector() {
            self.loaded.insert(inst.result(), components);
        } else {
            self.forms[inst.result()] = components.remove(0);
        }
    }

    pub(super) fn store(&mut self, inst: &Inst, access: Access) {
        let (address, value) = (inst.args[0], inst.args[1]);
        let (shape, ty) = (self.shape(address), self.source.ty(value));
        let rows = self.rows_of(shape).max(self.rows_of(self.shape(value)));
        let components: Vec<Form> = (0..ty.lanes).map(|lane| self.component(value, lane)).collect();
        for row in 0..rows {
            let site = Site::new(ty, access, self.row_mask(row, rows));
            if shape.is_flat() {
                let address = self.wanted_address(address, row, rows);
                for (component, form) in (0..).zip(&components) {
                    let value = match form.scalars.is_empty() {
                        true => self.last_active(at(&form.vectors, row), site.mask),
                        false => at(&form.scalars, row),
                    };
                    let address =
                        self.builder.offset_bytes(address, site.component_offset(component).into());
                    self.builder.effect(Op::Store(site.access), &[address, value]);
                }
            } else {
                let vector = |form: &Form| match form.scalars.is_empty() {
                    true => at(&form.vectors, row),
                    false => self.builder.splat(at(&form.scalars, row), self.lanes),
                };
                let values: Vec<Value> = components.iter().map(vector).collect();
                self.store_row(site, address, row, &values);
            }
        }
    }

    /// A row's flat address, or a harmless one if the row has no lane in the mask.
    pub(super) fn wanted_address(&mut self, address: Value, row: usize, rows: usize) -> Value {
        let address = self.scalar(address, row);
        let Some(mask) = self.mask.as_ref().filter(|mask| mask.len() > 1 && rows > 1) else {
            return address;
        };
        let wanted = self.any(mask[row]);
        let slot = *self.harmless.get_or_insert_with(|| self.builder.function.add_slot(128, 8));
        let harmless = self.builder.slot_address(slot);
        self.builder.select(wanted, address, harmless)
    }

    fn load_flat(&mut self, site: Site, address: Value) -> Vec<Value> {
        let load = |component| {
            let address =
                self.builder.offset_bytes(address, site.component_offset(component).into());
            self.builder.value(Op::Load(site.access), &[address], site.ty.element())
        };
        (0..site.ty.lanes).map(load).collect()
    }

    fn load_row(&mut self, site: Site, address: Value, row: usize) -> Vec<Value> {
        let shape = self.shape(address);
        let pattern = Pattern::of(shape, site.ty);
        if shape.is_exact() && pattern != Pattern::Scattered {
            let first = self.scalar(address, row);
            return self.load_near(site, first, shape.stride, pattern);
        }
        let addresses = self.addresses(address, row);
        // An empty row would pass the test for one address with whatever lane 0 holds.
        let is_unsure =
            pattern == Pattern::Flat && self.analysis.masks_per_row && site.mask.is_some();
        if pattern == Pattern::Scattered || is_unsure {
            self.remark("gather");
            return self.gather(site, addresses);
        }
        let is_near = self.have_stride(addresses, shape.stride, site.mask);
        self.either(is_near, |this, is_near| {
            if !is_near {
                return this.gather(site, addresses);
            }
            let first = this.lane_address(addresses, 0);
            this.load_near(site, first, shape.stride, pattern)
        })
    }

    /// Whether to test for a full mask at run time rather than use a masked access.
    fn avoids_masks(&self, site: Site, pattern: Pattern, is_store: bool) -> bool {
        let is_slow = !self.target.has_cheap_masks && (is_store || site.ty.scalar.bytes() < 4);
        is_slow || site.ty.is_vector() || matches!(pattern, Pattern::Spaced(_))
    }

    fn load_near(&mut self, site: Site, first: Value, stride: i64, pattern: Pattern) -> Vec<Value> {
        match (site.mask, pattern) {
            (_, Pattern::Flat) => {
                let scalars = self.load_flat(site, first);
                scalars.into_iter().map(|scalar| self.builder.splat(scalar, self.lanes)).collect()
            }
            (Some(mask), _) if self.avoids_masks(site, pattern, false) => {
                let is_full = self.all(mask);
                self.either(is_full, |this, is_full| match pattern {
                    _ if is_full => {
                        this.load_near(Site { mask: None, ..site }, first, stride, pattern)
                    }
                    Pattern::Dense { reversed } => this.load_dense(site, first, reversed),
                    _ => {
                        let indices = this.steps(Scalar::I32, stride);
                        this.gather(site, Addresses::Indexed { base: first, indices, scale: 1 })
                    }
                })
            }
            (_, Pattern::Spaced(spacing)) => self.load_spaced(site, first, spacing),
            _ => self.load_dense(site, first, stride < 0),
        }
    }

    /// The start of a dense access, and the lane that each of its elements belongs to.
    fn dense_layout(&mut self, site: Site, first: Value, reversed: bool) -> (Value, Vec<u16>) {
        let last = self.lanes - 1;
        let below = if reversed { i64::from(last) * i64::from(site.ty.bytes()) } else { 0 };
        let lanes = (0..self.lanes).map(|lane| if reversed { last - lane } else { lane });
        (self.builder.offset_bytes(first, -below), lanes.collect())
    }

    /// A mask with each lane repeated for the components of its element.
    fn element_mask(&mut self, mask: Value, lanes: &[u16], components: u16) -> Value {
        let repeated = lanes.iter().flat_map(|&lane| std::iter::repeat_n(lane, components.into()));
        self.permute(mask, repeated.collect())
    }

    fn permute(&mut self, vector: Value, lanes: Vec<u16>) -> Value {
        let is_identity = lanes.iter().copied().eq(0..self.builder.ty(vector).lanes);
        if is_identity { vector } else { self.builder.shuffle(vector, vector, lanes) }
    }

    fn load_dense(&mut self, site: Site, first: Value, reversed: bool) -> Vec<Value> {
        let components = site.ty.lanes;
        let (start, lanes) = self.dense_layout(site, first, reversed);
        let ty = site.ty.with_lanes(self.lanes * components);
        let all = match site.mask {
            Some(mask) => {
                let mask = self.element_mask(mask, &lanes, components);
                self.builder.value(Op::MaskedLoad(site.access), &[start, mask], ty)
            }
            None => self.builder.value(Op::Load(site.access), &[start], ty),
        };
        let pick = |component| lanes.iter().map(|lane| lane * components + component).collect();
        (0..components).map(|component| self.permute(all, pick(component))).collect()
    }

    /// Loads from the first lane's element to the last one's, and not a byte more, in two halves.
    fn load_spaced(&mut self, site: Site, first: Value, spacing: u16) -> Vec<Value> {
        let half = self.lanes / 2 * spacing;
        let overlap = spacing - site.ty.lanes;
        let second = self.builder.offset_bytes(first, site.component_offset(half - overlap).into());
        let ty = site.ty.with_lanes(half);
        let [low, high] =
            [first, second].map(|at| self.builder.value(Op::Load(site.access), &[at], ty));
        let lanes = self.lanes;
        let place = |lane| lane * spacing + if lane < lanes / 2 { 0 } else { overlap };
        let pick = |component| {
            self.builder.shuffle(low, high, (0..lanes).map(|lane| place(lane) + component))
        };
        (0..site.ty.lanes).map(pick).collect()
    }

    fn gather(&mut self, site: Site, addresses: Addresses) -> Vec<Value> {
        let components = site.ty.lanes;
        if components > 2 && site.mask.is_none() {
            let lanes = self.lanes;
            let load = |lane| {
                let address = self.lane_address(addresses, lane);
                self.builder.value(Op::Load(site.access), &[address], site.ty)
            };
            let elements = (0..lanes).map(load).collect();
            let all = self.concatenate(elements);
            let pick = |component| (0..lanes).map(|lane| lane * components + component).collect();
            return (0..components).map(|component| self.permute(all, pick(component))).collect();
        }
        let mask = self.mask_or_all(site.mask);
        let gather = |component| {
            let pointers = self.pointers(addresses, site.component_offset(component));
            self.builder.value(
                Op::Gather(site.access),
                &[pointers, mask],
                self.wide(site.ty.scalar),
            )
        };
        (0..components).map(gather).collect()
    }

    /// Joins vectors of one type, with padding at the end unless their number is a power of two.
    fn concatenate(&mut self, mut parts: Vec<Value>) -> Value {
        while parts.len() > 1 {
            let lanes = 2 * self.builder.ty(parts[0]).lanes;
            let join =
                |pair: &[Value]| self.builder.shuffle(pair[0], pair[pair.len() - 1], 0..lanes);
            parts = parts.chunks(2).map(join).collect();
        }
        parts[0]
    }

    fn store_row(&mut self, site: Site, address: Value, row: usize, values: &[Value]) {
        let shape = self.shape(address);
        let pattern = Pattern::of(shape, site.ty);
        let is_near = match pattern {
            Pattern::Dense { .. } => true,
            Pattern::Spaced(_) => self.target.has_cheap_masks,
            Pattern::Flat | Pattern::Scattered => false,
        };
        if shape.is_exact() && is_near {
            let first = self.scalar(address, row);
            return self.store_near(site, first, pattern, values);
        }
        let addresses = self.addresses(address, row);
        if !is_near {
            self.remark("scatter");
            return self.scatter(site, addresses, values);
        }
        let is_near = self.have_stride(addresses, shape.stride, site.mask);
        self.either(is_near, |this, is_near| {
            if is_near {
                let first = this.lane_address(addresses, 0);
                this.store_near(site, first, pattern, values);
            } else {
                this.scatter(site, addresses, values);
            }
            Vec::new()
        });
    }

    fn store_near(&mut self, site: Site, first: Value, pattern: Pattern, values: &[Value]) {
        let components = site.ty.lanes;
        let spacing = if let Pattern::Spaced(spacing) = pattern { spacing } else { components };
        let (start, lanes) =
            self.dense_layout(site, first, pattern == Pattern::Dense { reversed: true });
        let places = || lanes.iter().flat_map(|&lane| (0..spacing).map(move |part| (lane, part)));
        let width = self.lanes;
        let all = self.concatenate(values.to_vec());
        let all = self
            .permute(all, places().map(|(lane, part)| part % components * width + lane).collect());

        let store = |this: &mut Self, mask: Option<Value>| {
            if mask.is_none() && spacing == components {
                return this.builder.effect(Op::Store(site.access), &[start, all]);
            }
            let mask = this.mask_or_all(mask);
            let never = this.builder.constant(this.wide(Scalar::Bool), 0);
            let pick = places().map(|(lane, part)| if part < components { lane } else { width });
            let mask = this.builder.shuffle(mask, never, pick);
            this.builder.effect(Op::MaskedStore(site.access), &[start, all, mask]);
        };
        match site.mask {
            Some(mask) if self.avoids_masks(site, pattern, true) => {
                let is_full = self.all(mask);
                self.either(is_full, |this, is_full| {
                    store(this, site.mask.filter(|_| !is_full));
                    Vec::new()
                });
            }
            mask => store(self, mask),
        }
    }

    fn scatter(&mut self, site: Site, addresses: Addresses, values: &[Value]) {
        if values.len() > 2 && site.mask.is_none() {
            let (all, width) = (self.concatenate(values.to_vec()), self.lanes);
            for lane in 0..width {
                let element =
                    self.permute(all, (0..site.ty.lanes).map(|part| part * width + lane).collect());
                let address = self.lane_address(addresses, lane);
                self.builder.effect(Op::Store(site.access), &[address, element]);
            }
            return;
        }
        let mask = self.mask_or_all(site.mask);
        for (component, &value) in (0..).zip(values) {
            let pointers = self.pointers(addresses, site.component_offset(component));
            self.builder.effect(Op::Scatter(site.access), &[pointers, value, mask]);
        }
    }
}
