//! Converts between records, one for each lane, and vectors, one for each component.

use ferrocl_ir::{BinaryOp, Conversion, Op, Scalar, Value};

use super::Widener;
use super::address::Addresses;
use super::memory::Site;

impl Widener<'_> {
    pub(super) fn permute(&mut self, vector: Value, lanes: impl IntoIterator<Item = u16>) -> Value {
        let lanes: Vec<u16> = lanes.into_iter().collect();
        let is_identity = lanes.iter().copied().eq(0..self.builder.ty(vector).lanes);
        if is_identity { vector } else { self.builder.shuffle(vector, vector, lanes) }
    }

    /// Joins vectors of one type, with padding at the end unless their number is a power of two.
    pub(super) fn concatenate(&mut self, mut parts: Vec<Value>) -> Value {
        while parts.len() > 1 {
            let lanes = 2 * self.builder.ty(parts[0]).lanes;
            let join =
                |pair: &[Value]| self.builder.shuffle(pair[0], pair[pair.len() - 1], 0..lanes);
            parts = parts.chunks(2).map(join).collect();
        }
        parts[0]
    }

    /// The components of records that lie one after another. Halving takes the fewest shuffles.
    pub(super) fn deinterleave(&mut self, records: Value, components: u16) -> Vec<Value> {
        let total = self.builder.ty(records).lanes;
        let ways = if components.is_multiple_of(2) { 2 } else { components };
        let parts: Vec<Value> =
            (0..ways).map(|way| self.permute(records, (way..total).step_by(ways.into()))).collect();
        if ways == components {
            return parts;
        }
        let [even, odd] = [parts[0], parts[1]].map(|part| self.deinterleave(part, components / 2));
        even.into_iter().zip(odd).flat_map(<[Value; 2]>::from).collect()
    }

    /// The opposite of [`Widener::deinterleave`].
    pub(super) fn interleave(&mut self, components: &[Value]) -> Value {
        let mut parts = components.to_vec();
        if parts.len() > 2 && parts.len().is_multiple_of(2) {
            let half =
                |first| components.iter().copied().skip(first).step_by(2).collect::<Vec<_>>();
            parts = vec![self.interleave(&half(0)), self.interleave(&half(1))];
        }
        let (ways, length) = (parts.len() as u16, self.builder.ty(parts[0]).lanes);
        let all = self.concatenate(parts);
        self.permute(all, (0..ways * length).map(|at| at % ways * length + at / ways))
    }

    /// Transposes each square of blocks that as many vectors as a block has components make.
    fn transpose_blocks(&mut self, mut vectors: Vec<Value>) -> Vec<Value> {
        let (side, lanes) = (vectors.len() as u16, self.lanes);
        for _ in 0..side.ilog2() {
            let mut next = Vec::new();
            for parity in 0..2 {
                let pick = |lane: u16| {
                    let (block, index) = (lane - lane % side, 2 * (lane % side) + parity);
                    index / side * lanes + block + index % side
                };
                next.extend(
                    vectors
                        .chunks(2)
                        .map(|pair| self.builder.shuffle(pair[0], pair[1], (0..lanes).map(pick))),
                );
            }
            vectors = next;
        }
        vectors
    }

    /// Loads each lane's record in blocks of `side` components, and transposes those.
    pub(super) fn load_records(
        &mut self,
        site: Site,
        addresses: Addresses,
        side: u16,
    ) -> Vec<Value> {
        let starts = self.lane_addresses(addresses);
        let length = side.min(site.ty.lanes);
        let mut components = Vec::new();
        for first in block_starts(site.ty.lanes, side) {
            let mut vectors = vec![Vec::new(); side.into()];
            for (lane, &start) in starts.iter().enumerate() {
                let address = self.builder.offset_bytes(start, site.component_offset(first).into());
                let block = self.builder.value(
                    Op::Load(site.access),
                    &[address],
                    site.ty.with_lanes(length),
                );
                vectors[lane % usize::from(side)]
                    .push(self.permute(block, (0..side).map(|at| at.min(length - 1))));
            }
            let vectors = vectors.into_iter().map(|blocks| self.concatenate(blocks)).collect();
            components.truncate(first.into());
            components.extend(self.transpose_blocks(vectors).into_iter().take(length.into()));
        }
        components
    }

    /// The opposite of [`Widener::load_records`].
    pub(super) fn store_records(
        &mut self,
        site: Site,
        addresses: Addresses,
        side: u16,
        components: &[Value],
    ) {
        let length = side.min(site.ty.lanes);
        let mut blocks = Vec::new();
        for first in block_starts(site.ty.lanes, side) {
            let vectors = (0..side).map(|at| components[usize::from(first + at.min(length - 1))]);
            blocks.push((first, self.transpose_blocks(vectors.collect())));
        }
        for (lane, start) in (0..).zip(self.lane_addresses(addresses)) {
            let index = lane - lane % side;
            for (first, vectors) in &blocks {
                let block = self.permute(vectors[usize::from(lane % side)], index..index + length);
                let address =
                    self.builder.offset_bytes(start, site.component_offset(*first).into());
                self.builder.effect(Op::Store(site.access), &[address, block]);
            }
        }
    }

    /// The narrow components in vectors of 32-bit words.
    pub(super) fn unpack(&mut self, words: &[Value], component: Scalar) -> Vec<Value> {
        let integer = Scalar::integer(component.bits()).expect("components are 8 or 16 bits");
        let mut components = Vec::new();
        for &word in words {
            for shift in (0..32).step_by(component.bits() as usize) {
                let bits = self.builder.binary_constant(BinaryOp::LShr, word, shift);
                let bits = self.builder.resize(Conversion::Truncate, bits, integer);
                components.push(self.builder.convert(
                    Conversion::Bitcast,
                    bits,
                    self.wide(component),
                ));
            }
        }
        components
    }

    /// The opposite of [`Widener::unpack`].
    pub(super) fn pack(&mut self, components: &[Value]) -> Vec<Value> {
        let bits = self.builder.ty(components[0]).scalar.bits();
        let integer = self.wide(Scalar::integer(bits).expect("components are 8 or 16 bits"));
        let mut words = Vec::new();
        for parts in components.chunks((32 / bits) as usize) {
            let mut word = self.builder.constant(self.wide(Scalar::I32), 0);
            for (&part, shift) in parts.iter().zip((0..).step_by(bits as usize)) {
                let part = self.builder.convert(Conversion::Bitcast, part, integer);
                let part = self.builder.resize(Conversion::ZeroExtend, part, Scalar::I32);
                let part = self.builder.binary_constant(BinaryOp::Shl, part, shift);
                word = self.builder.binary(BinaryOp::Or, word, part);
            }
            words.push(word);
        }
        words
    }
}

/// The first component of each block of a record. The last block may overlap the one before.
fn block_starts(components: u16, side: u16) -> impl Iterator<Item = u16> {
    (0..components)
        .step_by(side.into())
        .map(move |first| first.min(components.saturating_sub(side)))
}
