//! Widens the accesses whose lanes do not lie close together.

use ferrocl_ir::{Op, Value};

use super::Widener;
use super::address::Addresses;
use super::memory::{Site, Transfer};
use crate::vector::pattern::block_components;

impl Widener<'_> {
    /// Tests whether a load can do without a gather, as one from a clamped column mostly can.
    pub(super) fn transfer_if_even(
        &mut self,
        site: Site,
        addresses: Addresses,
        transfer: Transfer,
    ) -> Vec<Value> {
        let is_gather =
            matches!(transfer, Transfer::Load) && site.mask.is_none() && !site.ty.is_vector();
        let Some((is_even, even)) = is_gather.then(|| self.as_progression(addresses)).flatten()
        else {
            return self.transfer_scattered(site, addresses, transfer);
        };
        self.either(is_even, |this, is_even| {
            this.transfer_by_components(site, if is_even { even } else { addresses }, transfer)
        })
    }

    pub(super) fn transfer_scattered(
        &mut self,
        site: Site,
        addresses: Addresses,
        transfer: Transfer,
    ) -> Vec<Value> {
        let is_load = matches!(transfer, Transfer::Load);
        if let (Addresses::Strided { first, stride }, Some(mask)) = (addresses, site.mask)
            && self.may_stray(site, stride, !is_load)
            && (is_load || site.ty.is_vector() && stride.abs() >= site.ty.bytes().into())
        {
            let addresses = Addresses::Strided { first: self.within_reach(site, first), stride };
            let whole = Site { mask: None, ..site };
            let loaded = self.blend_records(mask, transfer, |this, transfer| {
                this.transfer_scattered(whole, addresses, transfer)
            });
            return self.without_strays(loaded, mask);
        }
        let Some(side) = block_components(site.ty, self.lanes) else {
            let has_hardware = site.ty.scalar.bytes() >= 4
                && (self.target.has_cheap_masks
                    || self.target.has_gathers && is_load && !addresses.is_even());
            let write =
                |this: &mut Self, site| this.transfer_by_components(site, addresses, transfer);
            return if has_hardware { write(self, site) } else { self.full_or_masked(site, write) };
        };
        if is_load && let Some(valid) = site.mask.and_then(|mask| self.all_valid(addresses, mask)) {
            return self.load_records(Site { mask: None, ..site }, valid, side);
        }
        self.full_or_masked(site, |this, site| match site.mask {
            None => this.transfer_by_blocks(site, addresses, side, transfer),
            Some(_) => this.transfer_by_components(site, addresses, transfer),
        })
    }

    pub(super) fn transfer_by_blocks(
        &mut self,
        site: Site,
        addresses: Addresses,
        side: u16,
        transfer: Transfer,
    ) -> Vec<Value> {
        let Transfer::Store(values) = transfer else {
            return self.load_records(site, addresses, side);
        };
        self.store_records(site, addresses, side, values);
        Vec::new()
    }

    /// A gather or a scatter for each component. Plain accesses are quicker where the addresses
    /// need no vector.
    pub(super) fn transfer_by_components(
        &mut self,
        site: Site,
        addresses: Addresses,
        transfer: Transfer,
    ) -> Vec<Value> {
        let is_scatter_fast = self.target.has_cheap_masks && matches!(transfer, Transfer::Store(_));
        if site.mask.is_none() && addresses.is_even() && !is_scatter_fast {
            return self.transfer_by_lanes(site, addresses, transfer);
        }
        let (mask, ty) = (self.mask_or_all(site.mask), self.wide(site.ty.scalar));
        let mut loaded = Vec::new();
        for component in 0..site.ty.lanes {
            let pointers = self.pointers(addresses, site.component_offset(component));
            match transfer {
                Transfer::Load => {
                    loaded.push(self.builder.value(Op::Gather(site.access), &[pointers, mask], ty))
                }
                Transfer::Store(values) => {
                    self.builder.effect(
                        Op::Scatter(site.access),
                        &[pointers, values[usize::from(component)], mask],
                    );
                }
            }
        }
        loaded
    }

    fn transfer_by_lanes(
        &mut self,
        site: Site,
        addresses: Addresses,
        transfer: Transfer,
    ) -> Vec<Value> {
        let mut loaded = vec![Vec::new(); site.ty.lanes.into()];
        for (lane, start) in (0..).zip(self.lane_addresses(addresses)) {
            let Transfer::Store(values) = transfer else {
                let record = self.load_flat(site, start);
                loaded.iter_mut().zip(record).for_each(|(lanes, value)| lanes.push(value));
                continue;
            };
            for (component, &vector) in (0..).zip(values) {
                let address =
                    self.builder.offset_bytes(start, site.component_offset(component).into());
                let value = self.builder.extract(vector, lane);
                self.builder.effect(Op::Store(site.access), &[address, value]);
            }
        }
        loaded.iter().filter(|it| !it.is_empty()).map(|it| self.builder.build(it)).collect()
    }
}
