//! Widens loads and stores, by the shape of the address.
//!
//! What one work-item accesses is a *record* of one or more components, such as a `float4`. Unless
//! it stays [`whole`](super::whole), it becomes one wide vector for each component.

use ferrocl_ir::{Access, Inst, Op, Scalar, Type, Value};

use super::address::Addresses;
use super::{Form, Widener, at};
use crate::vector::pattern::{Pattern, block_components, in_words};
use crate::vector::shape::{Certainty, Shape};

/// One row's part of an access.
#[derive(Clone, Copy)]
pub(super) struct Site {
    /// The type of a record.
    pub ty: Type,
    pub access: Access,
    pub mask: Option<Value>,
    /// The start of the local object that it is in, if that is known.
    pub local: Option<Value>,
}

impl Site {
    fn new(ty: Type, access: Access, mask: Option<Value>) -> Self {
        let access = Access { align: access.align.min(ty.scalar.bytes()), ..access };
        Self { ty, access, mask, local: None }
    }

    pub fn component_offset(&self, component: u16) -> u32 {
        u32::from(component) * self.ty.scalar.bytes()
    }
}

/// Whether records are loaded, or these components stored.
#[derive(Clone, Copy)]
pub(super) enum Transfer<'a> {
    Load,
    Store(&'a [Value]),
}

impl Widener<'_> {
    pub(super) fn load(&mut self, inst: &Inst, access: Access) {
        let (address, ty) = (inst.args[0], self.source.ty(inst.result()));
        let shape = self.shape(address);
        let rows = self.rows_of(shape);
        if self.analysis.is_whole(inst.result()) {
            return self.load_whole(inst, access);
        }
        let mut components = vec![Form::default(); ty.lanes.into()];
        for row in 0..rows {
            let site = Site::new(ty, access, self.row_mask(row, rows));
            if shape.is_flat() {
                let address = self.wanted_address(address, row, rows);
                for (form, value) in components.iter_mut().zip(self.load_flat(site, address)) {
                    form.scalars.push(value);
                }
            } else {
                for (form, value) in
                    components.iter_mut().zip(self.transfer(site, address, row, Transfer::Load))
                {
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

    fn load_whole(&mut self, inst: &Inst, access: Access) {
        let (address, ty) = (inst.args[0], self.source.ty(inst.result()));
        let rows = self.rows_of(self.shape(address));
        let mut form = Form::default();
        for row in 0..rows {
            if self.shape(address).is_flat() {
                let site = Site::new(ty, access, None);
                let address = self.wanted_address(address, row, rows);
                form.scalars.push(self.builder.value(Op::Load(site.access), &[address], ty));
            } else {
                let site = Site::new(ty, access, self.row_mask(row, rows));
                form.vectors.extend(self.transfer_whole(site, address, row, None));
            }
        }
        self.forms[inst.result()] = form;
    }

    pub(super) fn store(&mut self, inst: &Inst, access: Access) {
        let (address, value) = (inst.args[0], inst.args[1]);
        let (shape, ty) = (self.shape(address), self.source.ty(value));
        let rows = self.rows_of(shape).max(self.rows_of(self.shape(value)));
        if self.analysis.is_whole(value) && !shape.is_flat() {
            for row in 0..rows {
                let (site, records) =
                    (Site::new(ty, access, self.row_mask(row, rows)), self.vector(value, row));
                self.transfer_whole(site, address, row, Some(records));
            }
            return;
        }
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
                self.transfer(site, address, row, Transfer::Store(&values));
            }
        }
    }

    /// Loads or stores all rows at once, as the components of one record for each lane.
    pub(super) fn access_across_rows(&mut self, inst: &Inst, record: Type, access: Access) {
        let site = Site::new(record, access, self.row_mask(0, 1));
        if let Some(&value) = inst.args.get(1) {
            let rows: Vec<Value> =
                (0..record.lanes.into()).map(|row| self.vector(value, row)).collect();
            self.transfer(site, inst.args[0], 0, Transfer::Store(&rows));
        } else {
            let vectors = self.transfer(site, inst.args[0], 0, Transfer::Load).into();
            self.forms[inst.result()] = Form { vectors, ..Form::default() };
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

    pub(super) fn load_flat(&mut self, site: Site, address: Value) -> Vec<Value> {
        let load = |component| {
            let address =
                self.builder.offset_bytes(address, site.component_offset(component).into());
            self.builder.value(Op::Load(site.access), &[address], site.ty.element())
        };
        (0..site.ty.lanes).map(load).collect()
    }

    /// Moves one row's records, at an address that is not flat, and returns what was loaded.
    fn transfer(
        &mut self,
        site: Site,
        address: Value,
        row: usize,
        transfer: Transfer,
    ) -> Vec<Value> {
        if let Some(ty) = in_words(site.ty) {
            let Transfer::Store(components) = transfer else {
                let words = self.transfer(Site { ty, ..site }, address, row, transfer);
                return self.unpack(&words, site.ty.scalar);
            };
            let words = self.pack(components);
            return self.transfer(Site { ty, ..site }, address, row, Transfer::Store(&words));
        }
        if let Some(mask) = site.mask
            && !self.target.has_cheap_masks
            && self.is_own_copy(address)
        {
            let whole = Site { mask: None, ..site };
            return self.blend_records(mask, transfer, |this, transfer| {
                this.transfer(whole, address, row, transfer)
            });
        }
        let local = self.item.local_object(&self.definitions, address);
        let site = Site { local: local.map(|object| self.scalar(object, row)), ..site };
        let shape = self.shape(address);
        let is_store = matches!(transfer, Transfer::Store(_));
        let is_regular = match Pattern::of(shape, site.ty) {
            Pattern::Dense { .. } => true,
            Pattern::Spaced(_) => {
                !is_store || self.target.has_cheap_masks || self.may_stray(site, shape.stride, true)
            }
            // An empty row would pass the test for one address with whatever lane 0 holds.
            Pattern::Flat => !is_store && (site.mask.is_none() || !self.analysis.masks_per_row),
            Pattern::Scattered => false,
        };
        if is_regular && shape.is_exact() {
            let first = self.scalar(address, row);
            return self.transfer_regular(site, first, shape.stride, transfer);
        }
        let addresses = self.addresses(address, row);
        if let Some(loaded) = self.transfer_butterfly(site, (address, addresses), row, transfer) {
            return loaded;
        }
        if !is_regular {
            self.remark_scattered(is_store);
            return match shape.certainty {
                Certainty::Likely => self.transfer_if_even(site, addresses, transfer),
                _ => self.transfer_scattered(site, addresses, transfer),
            };
        }
        let (is_regular, first) = self.have_stride(addresses, shape.stride, site.mask);
        self.either(is_regular, |this, is_regular| {
            match is_regular {
                true => this.transfer_regular(site, first, shape.stride, transfer),
                // The packets beyond the edge of an image end up here, with all lanes clamped alike.
                false if !this.config.speculate && !site.ty.is_vector() => {
                    this.transfer_if_even(site, addresses, transfer)
                }
                false => this.transfer_by_components(site, addresses, transfer),
            }
        })
    }

    /// Writes an access twice, for a mask that is full at run time and for one that is not.
    pub(super) fn full_or_masked(
        &mut self,
        site: Site,
        mut write: impl FnMut(&mut Self, Site) -> Vec<Value>,
    ) -> Vec<Value> {
        self.for_full_and_partial(site.mask, |this, mask| write(this, Site { mask, ..site }))
    }

    pub(super) fn transfer_regular(
        &mut self,
        site: Site,
        first: Value,
        stride: i64,
        transfer: Transfer,
    ) -> Vec<Value> {
        let pattern = Pattern::of(Shape::strided(stride), site.ty);
        if pattern == Pattern::Flat {
            let scalars = self.load_flat(site, first);
            return scalars
                .into_iter()
                .map(|scalar| self.builder.splat(scalar, self.lanes))
                .collect();
        }
        let is_store = matches!(transfer, Transfer::Store(_));
        let strays = !self.target.has_cheap_masks && self.may_stray(site, stride, is_store);
        let site = Site { local: site.local.filter(|_| strays), ..site };
        let first = self.within_reach(site, first);
        if let Some(mask) = site.mask.filter(|_| strays && !is_store) {
            let all = self.transfer_regular(Site { mask: None, ..site }, first, stride, transfer);
            return self.without_strays(all, mask);
        }
        let addresses = Addresses::Strided { first, stride };
        // If the CPU can shuffle across a whole register, separating even and odd lanes is faster than
        // transposing blocks. With more than two such steps, LLVM makes many more shuffles of them.
        let halves_well = self.target.has_cheap_masks && matches!(site.ty.lanes, 2 | 4);
        let is_short = site.ty.bytes() < 16;
        let side = block_components(site.ty, self.lanes).filter(|_| !halves_well && !is_short);
        let write = |this: &mut Self, site: Site| match (pattern, transfer, side) {
            (.., Some(side)) if site.mask.is_none() => {
                this.transfer_by_blocks(site, addresses, side, transfer)
            }
            (_, Transfer::Store(values), _) => {
                this.store_regular(site, first, pattern, values);
                Vec::new()
            }
            (Pattern::Spaced(spacing), ..) if site.mask.is_none() => {
                this.load_spaced(site, first, spacing)
            }
            (Pattern::Dense { reversed }, ..) => this.load_dense(site, first, reversed),
            _ => this.transfer_by_components(site, addresses, transfer),
        };
        let masks_well = self.target.has_cheap_masks
            || strays
            || (self.target.has_gathers && !is_store && site.ty.scalar.bytes() >= 4);
        let is_dense = matches!(pattern, Pattern::Dense { .. });
        if masks_well && !site.ty.is_vector() && (is_dense || strays) {
            return write(self, site);
        }
        self.full_or_masked(site, write)
    }

    /// The lowest address of a dense row.
    fn row_start(&mut self, site: Site, first: Value, reversed: bool) -> Value {
        let below =
            if reversed { i64::from(self.lanes - 1) * i64::from(site.ty.bytes()) } else { 0 };
        self.builder.offset_bytes(first, -below)
    }

    /// A vector with its lanes in the order of their addresses, or back.
    fn in_memory_order(&mut self, vector: Value, reversed: bool) -> Value {
        if reversed { self.permute(vector, (0..self.lanes).rev()) } else { vector }
    }

    /// A mask for records of `components` that start `spacing` apart.
    fn record_mask(&mut self, mask: Value, components: u16, spacing: u16) -> Value {
        if spacing == 1 {
            return mask;
        }
        let (lanes, never) = (self.lanes, self.builder.constant(self.wide(Scalar::Bool), 0));
        let pick = |at: u16| if at % spacing < components { at / spacing } else { lanes };
        self.builder.shuffle(mask, never, (0..lanes * spacing).map(pick))
    }

    fn load_dense(&mut self, site: Site, first: Value, reversed: bool) -> Vec<Value> {
        let components = site.ty.lanes;
        let (start, ty) =
            (self.row_start(site, first, reversed), site.ty.with_lanes(self.lanes * components));
        let records = match site.mask {
            Some(mask) => {
                let mask = self.in_memory_order(mask, reversed);
                let mask = self.record_mask(mask, components, components);
                self.builder.value(Op::MaskedLoad(site.access), &[start, mask], ty)
            }
            None => self.builder.value(Op::Load(site.access), &[start], ty),
        };
        let vectors = self.deinterleave(records, components);
        vectors.into_iter().map(|vector| self.in_memory_order(vector, reversed)).collect()
    }

    /// Loads from the first lane's record to the last one's, and not a byte more, in two halves.
    fn load_spaced(&mut self, site: Site, first: Value, spacing: u16) -> Vec<Value> {
        let half = self.lanes / 2 * spacing;
        let overlap = spacing - site.ty.lanes;
        let second = self.builder.offset_bytes(first, site.component_offset(half - overlap).into());
        let ty = site.ty.with_lanes(half);
        let [low, high] =
            [first, second].map(|at| self.builder.value(Op::Load(site.access), &[at], ty));
        let lanes = self.lanes;
        let start_of = |lane| lane * spacing + if lane < lanes / 2 { 0 } else { overlap };
        let pick = |component| {
            self.builder.shuffle(low, high, (0..lanes).map(|lane| start_of(lane) + component))
        };
        (0..site.ty.lanes).map(pick).collect()
    }

    fn store_regular(&mut self, site: Site, first: Value, pattern: Pattern, values: &[Value]) {
        let (components, reversed) = (site.ty.lanes, pattern == Pattern::Dense { reversed: true });
        let spacing = if let Pattern::Spaced(spacing) = pattern { spacing } else { components };
        let padded = values.iter().cycle().take(spacing.into());
        let padded: Vec<Value> =
            padded.map(|&value| self.in_memory_order(value, reversed)).collect();
        let (start, records) = (self.row_start(site, first, reversed), self.interleave(&padded));
        if site.mask.is_none() && spacing == components {
            return self.builder.effect(Op::Store(site.access), &[start, records]);
        }
        let mask = self.mask_or_all(site.mask);
        let mask = self.in_memory_order(mask, reversed);
        let mask = self.record_mask(mask, components, spacing);
        match site.local {
            Some(_) => self.blend_in(site, start, records, mask),
            None => self.builder.effect(Op::MaskedStore(site.access), &[start, records, mask]),
        }
    }
}
