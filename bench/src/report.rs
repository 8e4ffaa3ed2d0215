//! The columns that the benchmarks print: one figure for each device, and their ratio.

use std::collections::BTreeMap;

use clap::ValueEnum;

use crate::devices::Vendor;

/// A device that failed or did not run has no entry.
pub type Figures = BTreeMap<Vendor, f64>;

/// How many times smaller Ferrocl's figure is than the better peer's.
pub fn speed_up(figures: &Figures) -> Option<f64> {
    let peers = figures.iter().filter(|(vendor, _)| **vendor != Vendor::Ferrocl);
    Some(peers.map(|(_, figure)| *figure).reduce(f64::min)? / figures.get(&Vendor::Ferrocl)?)
}

pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

fn row(cell: impl Fn(&Vendor) -> Option<String>, last: Option<String>) -> String {
    let cells = Vendor::value_variants().iter().map(cell).chain([last]);
    cells.map(|cell| format!("{:>10}", cell.as_deref().unwrap_or("-"))).collect()
}

pub fn header() -> String {
    row(|vendor| Some(vendor.title().into()), Some("ratio".into()))
}

/// For figures of which less is better.
pub fn cells(costs: &Figures) -> String {
    with_ratio(costs, speed_up(costs))
}

/// For figures of which more is better.
pub fn rate_cells(rates: &Figures) -> String {
    with_ratio(
        rates,
        speed_up(&rates.iter().map(|(vendor, rate)| (*vendor, rate.recip())).collect()),
    )
}

fn with_ratio(figures: &Figures, ratio: Option<f64>) -> String {
    let ratio = ratio.map(|ratio| format!("{ratio:.2}x"));
    row(|vendor| figures.get(vendor).map(|figure| format!("{figure:.2}")), ratio)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_to_the_better_peer_and_needs_both_sides() {
        let all = [(Vendor::Ferrocl, 2.0), (Vendor::Pocl, 8.0), (Vendor::Intel, 6.0)];
        let ratio = |figures: &[(Vendor, f64)]| speed_up(&figures.iter().copied().collect());
        assert_eq!(
            [&all[..], &all[..2], &all[..1], &all[1..]].map(ratio),
            [Some(3.0), Some(4.0), None, None]
        );
    }
}
