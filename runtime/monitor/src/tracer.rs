//! Turns the accesses that one thread is told of into marks for its launch's footprints.

use ferrocl_device::image::Descriptor;
use ferrocl_instrument::protocol::FLOAT_COORDINATES;
use ferrocl_instrument::{Object, Plan};

use crate::footprint::{Marker, Marks, Target};
use crate::objects::{self, Objects};
use crate::setup::{Extent, Setup};
use crate::told::Row;

/// `CLK_NORMALIZED_COORDS_TRUE`.
const NORMALISED: u64 = 1;

pub struct Tracer<'a> {
    marker: Marker<'a>,
    plan: &'a Plan,
    /// One for each object of the plan.
    targets: Vec<Option<Target>>,
}

impl<'a> Tracer<'a> {
    pub fn new(marks: &'a Marks, setup: &Setup<'a>) -> Self {
        let plan = setup.plan;
        let target = |(at, (object, extent)): (usize, (&Object, &Extent))| {
            let origin = extent.start.unwrap_or(0);
            let alignment = (origin as u64 | extent.offset).trailing_zeros();
            let shift = object.usage.join(plan.foreign).granule_shift().min(alignment);
            object.is_global().then_some(Target { object: Some(at), origin, shift })
        };
        let targets = plan.objects.iter().zip(&setup.extents).enumerate().map(target).collect();
        Self { marker: Marker::new(marks, plan.sites.len()), plan, targets }
    }

    pub fn access(&mut self, objects: &Objects, tag: u64, address: usize, bytes: usize) {
        if self.marker.takes(tag as u32 as usize) {
            self.mark(objects, tag, address, bytes);
        }
    }

    /// Memory that a pointer from memory leads to, and that is in no allocation, may be a
    /// work-item's own, and is left out.
    #[inline]
    fn mark(&mut self, objects: &Objects, tag: u64, address: usize, bytes: usize) {
        let site = tag as u32 as usize;
        let foreign = || {
            let (origin, shift) = (objects.allocation(tag)?, self.plan.foreign.granule_shift());
            Some(Target { object: None, origin, shift })
        };
        if let Some(target) = self.targets.get(objects::number(tag)).map_or_else(foreign, |it| *it)
        {
            self.marker.mark(site, self.plan.sites[site].action, target, address..address + bytes);
        }
    }

    /// Notes the accesses of a row, whose first lane has this tag.
    #[inline]
    pub fn row(&mut self, objects: &Objects, row: &Row, tag: u64) {
        if self.marker.takes(tag as u32 as usize) {
            self.lanes(objects, row, tag);
        }
    }

    #[inline(never)]
    fn lanes(&mut self, objects: &Objects, row: &Row, tag: u64) {
        let bytes = self.plan.sites[tag as u32 as usize].bytes as usize;
        let address = |lane| row.get(Row::ADDRESS, lane) as usize;
        let (first, count) = (row.mask.trailing_zeros() as usize, row.mask.count_ones() as usize);
        let is_run = first + count + row.mask.leading_zeros() as usize == 64;
        if row.stride == 0 || (is_run && row.stride == bytes as i64) {
            let span = bytes + (count - 1) * row.stride as usize;
            return self.mark(objects, tag, address(first), span);
        }
        for lane in row.active() {
            self.mark(objects, row.get(Row::TAG, lane), address(lane), bytes);
        }
    }

    /// Notes an access to an image. Of the pixels that a filter reads, only the nearest is noted.
    pub fn pixel(&mut self, tag: u64, image: &Descriptor, sampler: u64, form: u64, at: [u32; 3]) {
        let (site, dimensions) = (tag as u32 as usize, (form & !FLOAT_COORDINATES) as usize);
        if !self.marker.takes(site) {
            return;
        }
        let sizes = [image.width, image.height, image.depth];
        let pixel = 1 << (image.layout >> 16 & 15);
        let steps = [pixel, image.row_pitch, image.slice_pitch];
        let offset = |axis: usize| {
            let (size, real) = (sizes[axis], f32::from_bits(at[axis]));
            let index = match () {
                () if form & FLOAT_COORDINATES == 0 => at[axis] as i32,
                () if axis >= dimensions => real.round_ties_even() as i32,
                () if sampler & NORMALISED != 0 => (real * size as f32).floor() as i32,
                () => real.floor() as i32,
            };
            // An array's layer is clamped.
            let index = if axis < dimensions { index } else { index.clamp(0, size as i32 - 1) };
            ((index as u32) < size).then(|| index as usize * steps[axis] as usize)
        };
        let Some(offset) = (0..3).map(offset).sum::<Option<usize>>() else { return };
        let origin = image.data.addr();
        let shift = steps.into_iter().fold(origin as u64, |all, step| all | step).trailing_zeros();
        let object = Some(objects::number(tag)).filter(|&at| at < self.targets.len());
        let addresses = origin + offset..origin + offset + pixel as usize;
        let action = self.plan.sites[site].action;
        self.marker.mark(site, action, Target { object, origin, shift }, addresses);
    }
}
