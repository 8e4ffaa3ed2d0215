//! The state of a [`Lowering`] and the results of its analyses as text, for file tests.
//!
//! Values and blocks have the numbers that the IR's text form gives them.

use std::fmt::{self, Display, Formatter, from_fn};

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Cfg, Function};

use crate::item::{Input, ItemFunction};
use crate::lowering::{Candidate, Lowering};
use crate::regions::{limits, scalar_cycles};
use crate::vector::{self, Analysis, Certainty, PacketConfig, Shape};

/// The module, the functions outside it, and the remarks so far.
pub fn ir(lowering: &Lowering) -> impl Display {
    from_fn(|f| {
        match &lowering.kernel {
            None => lowering.module.fmt(f)?,
            Some(kernel) => {
                for (name, function) in &lowering.module.functions {
                    write!(f, "function @{name} {function}")?;
                }
                if lowering.candidates.is_empty() {
                    kernel.callees.iter().try_for_each(|it| write_item(f, &it.name, &it.item))?;
                    write_item(f, "kernel", &kernel.item)?;
                }
            }
        }
        lowering.candidates.iter().try_for_each(|candidate| write_candidate(f, candidate))?;
        remarks(lowering).fmt(f)
    })
}

fn write_item(f: &mut Formatter, name: &str, item: &ItemFunction) -> fmt::Result {
    let inputs = item.inputs.iter().map(|input| match input {
        Input::Argument { position, part: 0, .. } => format!("Argument({position})"),
        Input::Argument { position, part, .. } => format!("Argument({position}).{part}"),
        _ => format!("{input:?}"),
    });
    writeln!(f, "; inputs: {}", inputs.collect::<Vec<_>>().join(", "))?;
    write!(f, "function @{name} {}", item.function)
}

fn write_candidate(f: &mut Formatter, candidate: &Candidate) -> fmt::Result {
    let Candidate { style, private_bytes, kept_bytes, shared_bytes, .. } = candidate;
    write!(f, "; candidate {style:?}, axes {:?}, ", candidate.geometry.axes)?;
    writeln!(f, "bytes: {private_bytes} private, {kept_bytes} kept, {shared_bytes} shared")?;
    candidate.callees.iter().try_for_each(|it| write_item(f, &it.name, &it.item))?;
    for (name, function) in &candidate.outlined {
        write!(f, "function @{name} {function}")?;
    }
    for (index, region) in candidate.regions.iter().enumerate() {
        if region.successors != [0] {
            writeln!(f, "; followed by {:?}", region.successors)?;
        }
        if !region.is_wide() {
            write_item(f, &format!("region_{index}"), &region.item)?;
        }
        for (name, version) in [("fast", &region.fast), ("general", &region.general)] {
            if let Some(version) = version {
                write!(f, "function @region_{index}_{name} {}", version.function)?;
            }
        }
    }
    Ok(())
}

pub fn remarks(lowering: &Lowering) -> impl Display {
    from_fn(|f| lowering.remarks.iter().try_for_each(|it| writeln!(f, "; remark: {it}")))
}

/// The functions that tell how far along an axis the work-items of each region have work.
pub fn reach(lowering: &Lowering) -> impl Display {
    from_fn(|f| {
        for (index, region) in lowering.candidates.iter().flat_map(|it| &it.regions).enumerate() {
            if region.reach.iter().all(Option::is_none) {
                writeln!(f, "; region {index} runs for every work-item")?;
            }
            for (axis, item) in region.reach.iter().enumerate() {
                let name = format!("region_{index}_axis_{axis}");
                item.iter().try_for_each(|item| write_item(f, &name, item))?;
            }
        }
        Ok(())
    })
}

/// The axes of each candidate, and the packets and rivals that each of its regions has been given.
pub fn choices(lowering: &Lowering) -> impl Display {
    from_fn(|f| {
        for Candidate { style, geometry, regions, .. } in &lowering.candidates {
            writeln!(f, "candidate {style:?}, axes {:?}", geometry.axes)?;
            for choice in regions.iter().filter_map(|region| region.choice.as_ref()) {
                let rivals: Vec<_> = choice.rivals.iter().map(|rival| rival.packing).collect();
                match &choice.packets {
                    Ok(packets) => writeln!(f, "  {packets}; rivals {rivals:?}")?,
                    Err(reason) => writeln!(f, "  width 1, as {reason}; rivals {rivals:?}")?,
                }
            }
        }
        Ok(())
    })
}

/// Writes something about each region, for a packet of one register.
fn each_region(
    lowering: &Lowering,
    write: impl Fn(&mut Formatter, &ItemFunction, &PacketConfig) -> fmt::Result,
) -> impl Display {
    from_fn(move |f| {
        let Lowering { kernel: Some(kernel), facts, target, .. } = lowering else { return Ok(()) };
        lowering.candidates.iter().try_for_each(|candidate| {
            let config = limits(kernel, candidate.style, facts, target).natural(candidate.geometry);
            candidate.regions.iter().try_for_each(|region| write(f, &region.item, &config))
        })
    })
}

fn describe(shape: Shape) -> String {
    match (shape.certainty, shape.stride) {
        (Certainty::Varying, _) => "varying".into(),
        (Certainty::Exact, 0) => "uniform".into(),
        (Certainty::Exact, stride) => format!("stride {stride}"),
        (Certainty::Low32, stride) => format!("stride {stride} in the low 32 bits"),
        (Certainty::Likely, stride) => format!("likely stride {stride}"),
    }
}

/// Writes a function with a comment on each line that `notes` has one for. It gives a note for a
/// block's first line, for each of its instructions, and for its terminator.
fn annotate(
    f: &mut Formatter,
    function: &Function,
    notes: impl Fn(Block) -> Vec<String>,
) -> fmt::Result {
    let (text, cfg) = (function.to_string(), Cfg::new(function));
    let lines = text.lines().skip(1 + function.slots.len());
    for (line, note) in lines.zip(cfg.order().iter().flat_map(|&block| notes(block))) {
        match note.is_empty() {
            true => writeln!(f, "{line}")?,
            false => writeln!(f, "{line:<44} ; {note}")?,
        }
    }
    Ok(())
}

/// The shape of every value. With `speculate` guards are allowed, as in the fast version.
pub fn shapes(lowering: &Lowering, speculate: bool) -> impl Display {
    each_region(lowering, move |f, item, config| {
        let analysis = Analysis::new(item, &PacketConfig { speculate, ..*config });
        let list = |values: &[_]| {
            values.iter().map(|&it| describe(analysis.shape(it))).collect::<Vec<_>>().join(", ")
        };
        annotate(f, &item.function, |block| {
            let data = &item.function.blocks[block];
            let results = data.insts.iter().map(|inst| list(&inst.results));
            [list(&data.params)].into_iter().chain(results).chain([String::new()]).collect()
        })?;
        if speculate { writeln!(f, "; guards: {}", analysis.guards.len()) } else { Ok(()) }
    })
}

/// The order in which a packet visits blocks, those that run under a mask or seldom, and the
/// branches that diverge.
pub fn divergence(lowering: &Lowering) -> impl Display {
    each_region(lowering, |f, item, config| {
        let analysis = Analysis::new(item, &PacketConfig { speculate: false, ..*config });
        let (flow, mut ranks) = (&analysis.flow, SecondaryMap::new());
        flow.order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        let word = |holds: bool, word: &'static str| if holds { word } else { "" };
        annotate(f, &item.function, |block| {
            let masked = word(!flow.is_converged(block), ", masked");
            let rare = word(analysis.rare.contains(&block), ", rare");
            let mut notes = vec![format!("rank {}{masked}{rare}", ranks[block])];
            notes.extend(item.function.blocks[block].insts.iter().map(|_| String::new()));
            notes.push(word(flow.is_divergent(block), "divergent").into());
            notes
        })
    })
}

/// The estimated cycles for one work-item, at width 1 and in a packet of one register.
pub fn costs(lowering: &Lowering) -> impl Display {
    each_region(lowering, |f, item, config| {
        let (analysis, target) = (Analysis::new(item, config), &lowering.target);
        let (alone, lanes) = (scalar_cycles(item, target), config.packet.lanes);
        let packed = vector::estimate(item, &analysis, Some(config.packet), target);
        writeln!(f, "{alone:.1} cycles alone, {:.1} in {lanes} lanes", packed / f64::from(lanes))
    })
}
