//! Chooses the packets for a function, and the dimension that their rows follow.
//!
//! A function gets up to two versions. The *fast* one takes whole packets, often several registers
//! wide or several rows high, and may have guards. The *general* one is a register wide and takes
//! whatever is left: the edges of a tile, and the packets that fail a guard.

use std::cmp::Ordering;
use std::fmt;

use ferrocl_ir::{Inst, Op, Value};

use super::cost::{Costs, estimate, rests_on_data};
use super::shape::Certainty;
use super::{Analysis, Geometry, Packet, PacketConfig};
use crate::definitions::Definitions;
use crate::item::{Input, ItemFunction};
use crate::{Packing, Rival, Target};

/// The most instructions that the fast version may come to, counted in registers.
const FAST_SIZE: u32 = 6000;

/// What an access with no exact stride counts for in that size, since it is spelt out by lane.
const IRREGULAR_SIZE: u32 = 24;

/// From this size on, a fast version is left out if the general one is as wide and about as fast.
const LEAST_SPARED: u32 = 200;

/// The length that is assumed for the rows of a tile whose size is not known.
const USUAL_ROW: u32 = 1024;

pub struct Choice {
    /// The versions to write, or the reason for width 1.
    pub packets: Result<Packets, &'static str>,
    /// The estimate for one work-item, in the estimated packing.
    pub cycles: f64,
    pub rivals: Vec<Rival>,
}

impl Choice {
    /// Width 1 in every packing.
    pub fn narrow(reason: &'static str, cycles: f64) -> Self {
        Self { packets: Err(reason), cycles, rivals: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Packets {
    pub fast: Option<PacketConfig>,
    pub general: Option<PacketConfig>,
}

impl Packets {
    fn items(&self) -> u32 {
        self.fast.or(self.general).map_or(1, |main| main.packet.items())
    }
}

impl fmt::Display for Packets {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(PacketConfig { packet, geometry, .. }) = self.fast.or(self.general) else {
            return Ok(());
        };
        match geometry.is_merged {
            true => write!(out, "{} lanes, one for each group", packet.lanes)?,
            false => write!(out, "{} lanes along dimension {}", packet.lanes, geometry.axes[0])?,
        }
        match packet.rows {
            1 => Ok(()),
            rows => write!(out, ", {rows} rows along dimension {}", geometry.axes[1]),
        }
    }
}

/// What bounds the choice, besides the function and the tile.
#[derive(Clone, Copy)]
pub struct PacketLimits<'a> {
    pub target: &'a Target,
    pub small_objects: bool,
    /// The most work-items in a packet.
    pub items: u32,
    /// The sub-group size, if packets must be sub-groups.
    pub sub_group: Option<u16>,
    /// The size of the source's widest vectors, if they stay whole.
    pub record_bits: Option<u32>,
    pub packing: Packing,
}

impl PacketLimits<'_> {
    /// How many work-items fill a register: their whole vectors, or else 32 bits each.
    fn register_lanes(&self) -> u32 {
        (self.target.vector_bits / self.record_bits.unwrap_or(0).max(32).next_power_of_two()).max(1)
    }

    /// The lanes of a register, or fewer if a row of the tile is shorter.
    fn natural_lanes(&self, geometry: &Geometry) -> u16 {
        let row = geometry.longest(0).map_or(u32::MAX, u32::next_power_of_two);
        self.sub_group.unwrap_or(self.register_lanes().max(2).min(row).min(self.items) as u16)
    }

    fn config(&self, geometry: Geometry, lanes: u16, rows: u16) -> PacketConfig {
        let (packet, small_objects) = (Packet { lanes, rows }, self.small_objects);
        PacketConfig { packet, geometry, small_objects, speculate: true, partial: false }
    }

    /// A packet of one register.
    pub fn natural(&self, geometry: Geometry) -> PacketConfig {
        self.config(geometry, self.natural_lanes(&geometry).max(2), 1)
    }

    /// The general version's packet, in which a region also calls the versions of kept functions.
    pub fn general(&self, geometry: Geometry) -> PacketConfig {
        self.general_of(geometry, self.natural_lanes(&geometry).max(2))
    }

    fn general_of(&self, geometry: Geometry, lanes: u16) -> PacketConfig {
        let partial = geometry.extent(0).is_none_or(|extent| extent % u32::from(lanes) != 0);
        PacketConfig { speculate: false, partial, ..self.config(geometry, lanes, 1) }
    }

    fn cycles(&self, item: &ItemFunction, config: &PacketConfig) -> (f64, Analysis) {
        let analysis = Analysis::new(item, config);
        (estimate(item, &analysis, Some(config.packet), self.target), analysis)
    }
}

/// Lets rows follow another dimension than the first if that is much better, as when the kernel
/// takes its column from `get_global_id(1)`.
pub fn choose_geometry(
    items: &[&ItemFunction],
    usual: Geometry,
    thin: [bool; 3],
    limits: &PacketLimits,
) -> Geometry {
    let is_long = |&dimension: &u8| match usual.size {
        Some(size) => size[usize::from(dimension)] > 1,
        None => {
            !thin[usize::from(dimension)]
                && items.iter().any(|item| item.inputs.contains(&Input::Position(dimension)))
        }
    };
    let orders = [[0, 1, 2], [1, 0, 2], [2, 1, 0]].into_iter();
    let may_turn = !usual.flat && !usual.is_merged;
    let options = orders.filter(|axes| may_turn && is_long(&axes[0])).map(|mut axes| {
        axes.sort_by_key(|dimension| !is_long(dimension));
        Geometry { axes, ..usual }
    });
    let cycles = |(position, geometry): (usize, &Geometry)| {
        let config = limits.natural(*geometry);
        let total: f64 = items.iter().map(|item| limits.cycles(item, &config).0).sum();
        let handicap =
            if position == 0 { 1.0 - Costs::of(limits.target).saving_for_turning } else { 1.0 };
        (*geometry, handicap * total / f64::from(config.packet.items()))
    };
    match &options.collect::<Vec<_>>()[..] {
        [] => usual,
        [only] => *only,
        options => cheapest(options.iter().enumerate().map(cycles)).unwrap_or(usual),
    }
}

fn cheapest<T>(options: impl Iterator<Item = (T, f64)>) -> Option<T> {
    options.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(option, _)| option)
}

/// Chooses between packets and width 1, which takes `scalar_cycles`. `busy` tells how many
/// work-items at the start of each row have work, if that is known.
pub fn choose(
    item: &ItemFunction,
    geometry: Geometry,
    busy: Option<u32>,
    limits: &PacketLimits,
    scalar_cycles: f64,
) -> Choice {
    let natural = limits.natural_lanes(&geometry);
    if natural < 2 {
        return Choice::narrow("a packet would hold one work-item", scalar_cycles);
    }
    let Survey { options, best: (best, cycles), is_doubtful } =
        survey(item, geometry, busy, natural, limits);
    if limits.sub_group.is_some() {
        return Choice { packets: Ok(best), cycles, rivals: Vec::new() };
    }
    if cycles > scalar_cycles {
        let reason = "its gathers, scatters or divergence would cost more than vectors gain";
        let packets = if limits.packing == Packing::Wide { Ok(best) } else { Err(reason) };
        // A large kernel's packets take long to compile.
        let is_promising = is_doubtful && item.callees.is_empty();
        let rival = Rival { packing: Packing::Wide, is_promising };
        return Choice { packets, cycles: scalar_cycles, rivals: vec![rival] };
    }
    let sized = |order| {
        cheapest(options.iter().copied().filter(|it| it.0.items().cmp(&best.items()) == order))
    };
    let others = [
        (
            Packing::Narrow,
            is_doubtful.then_some(Err("this packing takes no gathers or divergence")),
        ),
        (Packing::Larger, sized(Ordering::Greater).map(Ok)),
        (Packing::Smaller, sized(Ordering::Less).map(Ok)),
    ];
    let others = others.into_iter().filter_map(|(packing, packets)| Some((packing, packets?)));
    let wanted = others.clone().find(|&(packing, _)| packing == limits.packing);
    // How many chains of results a CPU overlaps by itself differs too much for an estimate.
    let has_few_chains = best.items() <= 2 * limits.register_lanes();
    let rival = |(packing, _)| Rival {
        packing,
        is_promising: is_doubtful || packing == Packing::Larger && has_few_chains,
    };
    Choice {
        packets: wanted.map_or(Ok(best), |(_, packets)| packets),
        cycles,
        rivals: others.map(rival).collect(),
    }
}

/// The packets that a function may have, each with its cycles for one work-item.
struct Survey {
    options: Vec<(Packets, f64)>,
    best: (Packets, f64),
    /// Whether the cycles are little more than guesses.
    is_doubtful: bool,
}

fn survey(
    item: &ItemFunction,
    geometry: Geometry,
    busy: Option<u32>,
    natural: u16,
    limits: &PacketLimits,
) -> Survey {
    let (extent, costs) = (geometry.extent(0), Costs::of(limits.target));
    let general = limits.general(geometry);
    let (general_cycles, analysis) = limits.cycles(item, &general);
    let is_irregular = |inst: &Inst| {
        matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(..))
            && analysis.shape(inst.args[0]).certainty == Certainty::Varying
    };
    let size: u32 =
        item.function.insts().map(|inst| if is_irregular(inst) { IRREGULAR_SIZE } else { 1 }).sum();

    let leftover = |items: u32| f64::from(items.div_ceil(natural.into())) * general_cycles;
    let whole_row = geometry.longest(0).unwrap_or(USUAL_ROW);
    // The work-items of a row that packets of so many lanes visit.
    let visited = |lanes| busy.map_or(whole_row, |it| it.next_multiple_of(lanes).min(whole_row));
    let row = visited(natural.into());
    let is_stencil = item.inputs.contains(&Input::Position(geometry.axes[1]))
        && !crate::traits::has_cycle(&item.function);
    // The cycles for each work-item; the general version may need masks, which cost more.
    let mut best = (
        Packets { fast: None, general: Some(general) },
        leftover(row) / f64::from(row) * if general.partial { costs.partial_packet } else { 1.0 },
    );
    let (mut options, mut is_doubtful) = (vec![best], rests_on_data(item, &analysis));
    for packet in candidates(item, &geometry, natural, limits) {
        let share =
            f64::from(size.saturating_mul(packet.items().div_ceil(limits.register_lanes())))
                / f64::from(FAST_SIZE);
        if share > 1.0 {
            break;
        }
        let config = limits.config(geometry, packet.lanes, packet.rows);
        let (cycles, analysis) = limits.cycles(item, &config);
        let lanes = u32::from(packet.lanes);
        let refused = if analysis.guards.iter().any(|guard| guard.is_local) {
            costs.refused_packets
        } else {
            0.0
        };
        let has_borders = is_stencil && geometry.size.is_none() && !analysis.guards.is_empty();
        let borders = if has_borders { costs.packets_for_borders } else { 0.0 };
        let accepted = f64::from(visited(lanes) / lanes) - refused + borders;
        let total = accepted * cycles / f64::from(packet.rows)
            + refused * leftover(lanes)
            + leftover(visited(lanes) % lanes);
        let each = total / f64::from(row);
        let is_enough = analysis.guards.is_empty() && extent.is_some_and(|row| row % lanes == 0);
        let general = (!is_enough).then(|| limits.general_of(geometry, natural.min(packet.lanes)));
        let is_redundant = general.is_some_and(|general| general.packet == packet)
            && size >= LEAST_SPARED
            && general_cycles <= cycles * (1.0 + costs.least_saving)
            && spends_time_unaffected_by_masks(item, &analysis);
        let option = (Packets { fast: (!is_redundant).then_some(config), general }, each);
        options.push(option);
        if each < best.1 * (1.0 - costs.least_saving - costs.saving_for_size * share) {
            (best, is_doubtful) = (option, rests_on_data(item, &analysis));
        }
    }
    Survey { options, best, is_doubtful }
}

/// Whether a function has loops, and would run them no slower with some lanes switched off from the
/// start: their accesses are uniform or private, or are under a mask as it is.
fn spends_time_unaffected_by_masks(item: &ItemFunction, analysis: &Analysis) -> bool {
    let flow = &analysis.flow;
    let usual = flow.order.iter().filter(|block| !analysis.rare.contains(block));
    let repeated = usual.filter(|&&block| flow.loops.of(block).is_some());
    let converged = repeated.clone().filter(|&&block| flow.is_converged(block));
    let mut insts = converged.flat_map(|&block| &item.function.blocks[block].insts);
    let definitions = Definitions::new(&item.function);
    let is_private = |&root: &Value| item.input_of(root) == Some(Input::Private);
    let is_unaffected = |inst: &Inst| match inst.op {
        Op::Load(_) | Op::Store(_) if definitions.roots(inst.args[0]).iter().all(is_private) => {
            analysis.shape(inst.args[0]).is_exact()
        }
        _ => inst.op.is_pure() || inst.args.iter().all(|&it| analysis.shape(it).is_uniform()),
    };
    repeated.count() > 0 && insts.all(is_unaffected)
}

/// The packets that fit the tile and the limits, smallest first.
fn candidates(
    item: &ItemFunction,
    geometry: &Geometry,
    natural: u16,
    limits: &PacketLimits,
) -> Vec<Packet> {
    if item.calls_versions() {
        return Vec::new();
    }
    let longest = geometry.longest(0).unwrap_or(u32::MAX);
    let may_have_rows =
        geometry.size.is_some() || item.inputs.contains(&Input::Position(geometry.axes[1]));
    let mut packets = Vec::new();
    for lanes in [natural / 2, natural, 2 * natural, 4 * natural, 8 * natural] {
        for rows in [1, 2, 4, 8, 16] {
            let packet = Packet { lanes, rows };
            let fits_row = (2..=longest.min(64)).contains(&lanes.into());
            let fits_height = geometry.extent(1).is_none_or(|height| height % u32::from(rows) == 0);
            let is_allowed = match limits.sub_group {
                Some(size) => packet == Packet { lanes: size, rows: 1 },
                None => packet.items() <= limits.items && (rows == 1 || may_have_rows),
            };
            let registers = packet.items().div_ceil(limits.register_lanes());
            if fits_row && fits_height && is_allowed && registers <= 16 {
                packets.push(packet);
            }
        }
    }
    packets.sort_by_key(|packet| (packet.items(), packet.rows));
    packets
}
