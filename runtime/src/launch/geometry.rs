//! The shape of a launch: its checks, a local size when none is given, and its tiles.

use ferrocl_compiler::Kernel;
use ferrocl_device::limits;
use ferrocl_device::profile::Warps;
use ferrocl_vectoriser::{Traits, suits_merging};

use super::error::{LaunchError, admit};

/// An ND-range as the application gives it. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

/// A checked range, cut into groups and tiles.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub local: [u64; 3],
    pub groups: [u64; 3],
    pub tile: [u64; 3],
    pub tiles: [u64; 3],
    /// Whether all groups have the same size.
    pub is_uniform: bool,
    /// Whether the groups are small or thin, and so many that each thread can run several at once.
    pub may_merge: bool,
    pub items: u64,
    pub items_per_thread: u64,
}

/// Enough tiles for each thread that uneven ones even out.
const TILES_PER_THREAD: u64 = 8;

/// Merging groups leaves each thread at least this many pieces of work.
const MERGED_TILES_PER_THREAD: u64 = 2;

/// The number of threads that the groups of a shaken launch are chosen for.
const SHAKEN_THREADS: u64 = 2;

/// The vectoriser's largest packet: its lanes, its rows, and the one layer that it has.
const PACKET: [u64; 3] = [64, 16, 1];

/// In the order of the code's loops. The depth serves code with another order that takes over.
const LARGEST_TILE: [u64; 3] = [ferrocl_ir::abi::MAX_TILE_LENGTH, 64, 16];

/// The largest group that we choose: what programs written for GPUs are used to.
const CHOSEN_GROUP_SIZE: u64 = 256;

fn count(sizes: [u64; 3], parts: [u64; 3]) -> [u64; 3] {
    [0, 1, 2].map(|dimension| sizes[dimension].div_ceil(parts[dimension]))
}

impl Range {
    /// The number of work-items, if the device can count them and their ids.
    fn items(&self, kernel: &Kernel) -> Result<u64, LaunchError> {
        let Self { offset, global, .. } = *self;
        let bits = kernel.profile().limits.address_bits;
        let largest = u64::MAX >> (64 - bits);
        for (dimension, (offset, size)) in offset.into_iter().zip(global).enumerate() {
            admit!(
                size <= largest,
                GlobalSize,
                "global_work_size[{dimension}] ({size}) does not fit {bits} bits"
            );
            admit!(
                offset <= largest - size,
                GlobalOffset,
                "global_work_offset[{dimension}] ({offset}) and global_work_size[{dimension}] \
                 ({size}) together do not fit {bits} bits"
            );
        }
        let items = global.into_iter().try_fold(1, u64::checked_mul);
        admit!(
            items.is_some() || global.contains(&0),
            GlobalSize,
            "global_work_size {global:?} has more work-items than 64 bits can count"
        );
        Ok(items.unwrap_or(0))
    }

    /// Checks the size of its groups, and tells whether that divides it.
    fn check_local(&self, kernel: &Kernel, local: [u64; 3]) -> Result<bool, LaunchError> {
        let (profile, signature) = (kernel.profile(), kernel.signature());
        let (name, used) =
            (ferrocl_system::symbols::shown(&signature.name), ..self.dimensions as usize);
        let (subject, shown) = match self.local {
            Some(_) => ("local_work_size", &local[used]),
            None => ("the kernel's reqd_work_group_size", &local[..]),
        };
        for (dimension, (size, limit)) in
            local.into_iter().zip(profile.limits.item_sizes).enumerate()
        {
            admit!(
                size <= limit,
                ItemSize,
                "{subject}[{dimension}] ({size}) is more than \
                 CL_DEVICE_MAX_WORK_ITEM_SIZES[{dimension}] ({limit})"
            );
        }
        let (items, limit) = (local.iter().product::<u64>(), kernel.max_group_size()?);
        admit!(
            items <= limit || items > kernel.max_group_size_by_memory()?,
            Resources,
            "{subject} {shown:?} has {items} work-items, and kernel '{name}' needs about {} registers \
             for each, so the device has room for {limit} (CL_KERNEL_WORK_GROUP_SIZE)",
            Warps::registers_for(kernel.summary()?.live_words)
        );
        admit!(
            (1..=limit).contains(&items),
            GroupSize,
            "{subject} {shown:?} has {items} work-items, and kernel '{name}' takes 1 to {limit} \
             (CL_KERNEL_WORK_GROUP_SIZE)"
        );
        let required = signature.required_group_size.map_or(local, |size| size.map(u64::from));
        admit!(
            required == local,
            GroupSize,
            "{subject} {shown:?} is not the reqd_work_group_size {required:?} of kernel '{name}'"
        );
        if let Some(required) = signature.required_sub_groups {
            let count = items.div_ceil(kernel.summary()?.traits.sub_group_size.into());
            admit!(
                count == u64::from(required),
                GroupSize,
                "{subject} {shown:?} has {count} sub-groups, and kernel '{name}' requires {required}"
            );
        }
        let divides = self.global.iter().zip(local).all(|(size, part)| size.is_multiple_of(part));
        let must_divide = signature.uniform_groups || !profile.has_non_uniform_groups;
        admit!(
            divides || !must_divide || self.global.contains(&0),
            GroupSize,
            "{subject} {shown:?} does not divide global_work_size {:?}, as it must for {}",
            &self.global[used],
            if profile.has_non_uniform_groups {
                "the kernel's build options"
            } else {
                "this device"
            }
        );
        Ok(divides)
    }
}

impl Geometry {
    pub fn new(kernel: &Kernel, range: &Range, threads: usize) -> Result<Self, LaunchError> {
        let (global, items) = (range.global, range.items(kernel)?);
        let (signature, traits) = (kernel.signature(), &kernel.summary()?.traits);
        let (max_group, threads) = (kernel.max_group_size()?, threads as u64);
        let is_shaken = kernel.compiler().config().shake.is_some();
        let given = range.local.or(signature.default_group_size(traits.sub_group_size));
        let local = given.unwrap_or_else(|| {
            let (longest, limit) =
                (kernel.profile().limits.item_sizes, CHOSEN_GROUP_SIZE.min(max_group));
            let row = [longest[0], 1, 1];
            // NVIDIA's driver takes the longest row that divides the range.
            if kernel.profile().warps.is_some() && traits.observes_groups {
                return choose_local(global, limit, 1, row);
            }
            let multiple = limits::PREFERRED_GROUP_MULTIPLE;
            // A seed gives the same groups on every machine.
            let threads = if is_shaken { SHAKEN_THREADS } else { threads };
            let limit = (items / (threads * TILES_PER_THREAD)).max(multiple).min(limit);
            // Groups that are rows start in the linear order of their work-items.
            choose_local(global, limit, multiple, if traits.may_wait { row } else { longest })
        });
        let is_uniform = range.check_local(kernel, local)?;
        let groups = count(global, local);
        let tile = match traits {
            _ if items == 0 => local,
            Traits { observes_groups: true, .. } => local,
            Traits { may_wait: true, .. } if groups.iter().product::<u64>() <= threads => local,
            // Its work-items may wait for their own group, which a row would cut.
            Traits { may_wait: true, names_groups: true, .. } if local[1..] != [1, 1] => local,
            Traits { may_wait: true, .. } => {
                let row = (global[0] / (threads * TILES_PER_THREAD)).min(PACKET[0]).min(max_group);
                let groups = if is_shaken { 1 } else { (row / local[0]).max(1) };
                [local[0] << groups.ilog2(), 1, 1]
            }
            _ if is_shaken => local,
            _ => choose_tile(global, traits, threads),
        };
        let tiles = count(global, tile);
        let merged = u64::from(ferrocl_ir::abi::MERGED_GROUPS);
        let may_merge = matches!(
            traits,
            Traits { observes_groups: true, may_wait: false, calls_host: false, .. }
        ) && is_uniform
            && !is_shaken
            && suits_merging(local.map(|size| size as u32))
            && groups[0] >= merged
            && groups.iter().product::<u64>() / merged >= threads * MERGED_TILES_PER_THREAD;
        let items_per_thread = items / threads;
        Ok(Self { local, groups, tile, tiles, is_uniform, may_merge, items, items_per_thread })
    }

    /// The same range with tiles that suit loops in this order, if the kernel leaves them free.
    pub fn along(self, axes: [u8; 3], global: [u64; 3], traits: &Traits, threads: usize) -> Self {
        if traits.observes_groups || traits.may_wait || axes == [0, 1, 2] {
            return self;
        }
        let (axes, mut tile) = (axes.map(usize::from), self.tile);
        let sizes = choose_tile(axes.map(|dimension| global[dimension]), traits, threads as u64);
        axes.into_iter().zip(sizes).for_each(|(dimension, size)| tile[dimension] = size);
        Self { tile, tiles: count(global, tile), ..self }
    }
}

/// A group of at most `limit` items that divides the range, with long rows. A row is a
/// multiple of `multiple` if it can be.
fn choose_local(
    global: [u64; 3],
    mut limit: u64,
    mut multiple: u64,
    longest: [u64; 3],
) -> [u64; 3] {
    [0, 1, 2].map(|dimension| {
        let size = global[dimension];
        let most = limit.min(size).min(longest[dimension]);
        let divisors = || (1..=most).rev().filter(|&part| size.is_multiple_of(part));
        let whole_vectors = divisors().find(|part| part.is_multiple_of(multiple));
        let part = whole_vectors.or_else(|| divisors().next()).unwrap_or(1);
        (limit, multiple) = (limit / part, 1);
        part
    })
}

/// The largest box of whole packets that leaves each thread several tiles.
fn choose_tile(global: [u64; 3], traits: &Traits, threads: u64) -> [u64; 3] {
    let mut tile = [0, 1, 2].map(|dimension| {
        let size = global[dimension];
        let parts = size.div_ceil(LARGEST_TILE[dimension]);
        size.div_ceil(parts).next_multiple_of(PACKET[dimension]).min(size)
    });
    let mut shrink = |dimension: usize, granule: u64, wanted: u64| {
        while tile[dimension] > granule && count(global, tile).iter().product::<u64>() < wanted {
            tile[dimension] = (tile[dimension] / 2).next_multiple_of(granule);
        }
    };
    for dimension in [2, 1, 0] {
        shrink(dimension, PACKET[dimension], threads * TILES_PER_THREAD);
    }
    // Tiles smaller than a packet waste lanes, which only long work-items make up for.
    if traits.has_loops && threads > 1 {
        shrink(1, 1, threads * 2);
        shrink(0, limits::PREFERRED_GROUP_MULTIPLE, threads * 2);
        shrink(0, 1, threads);
    }
    tile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_group_divides_the_range_and_prefers_whole_vectors() {
        assert_eq!(choose_local([1 << 20, 1, 1], 256, 16, [256; 3]), [256, 1, 1]);
        assert_eq!(choose_local([2000, 30, 1], 256, 16, [256; 3]), [80, 3, 1]);
        assert_eq!(choose_local([1009, 64, 7], 256, 16, [256; 3]), [1, 64, 1]);
        assert_eq!(choose_local([1, 1, 512], 256, 16, [256, 256, 64]), [1, 1, 64]);
        assert_eq!(choose_local([0, 3, 1], 256, 16, [256; 3]), [1, 3, 1]);
    }
}
