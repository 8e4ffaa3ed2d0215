//! Draws the suite's ratios as an SVG bar chart on a logarithmic axis.

const ROW: f64 = 15.0;
const TOP: f64 = 50.0;
const LEFT: f64 = 170.0;
const PLOT_WIDTH: f64 = 520.0;

/// One bar for each ratio and kernel, in the order given. Bars start at level with the peer.
pub fn svg(title: &str, ratios: &[(f64, &str)]) -> String {
    let octaves = || ratios.iter().map(|(ratio, _)| ratio.log2());
    let (low, high) =
        (octaves().fold(-1.0, f64::min).floor(), octaves().fold(1.0, f64::max).ceil());
    let x = |octave: f64| (LEFT + (octave - low) / (high - low) * PLOT_WIDTH).round();
    let bottom = TOP + ROW * ratios.len() as f64;
    let text = |x: f64, y: f64, anchor: &str, words: &str| {
        format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>"#)
    };
    let (width, height) = (LEFT + PLOT_WIDTH + 50.0, bottom + 10.0);
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="11">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(width / 2.0, 18.0, "middle", title),
    ];
    for octave in (low as i32..=high as i32).map(f64::from) {
        let (at, colour) = (x(octave), if octave == 0.0 { "black" } else { "gainsboro" });
        parts.push(format!(r#"<path d="M{at} {TOP}V{bottom}" stroke="{colour}"/>"#));
        parts.push(text(at, TOP - 6.0, "middle", &format!("{}x", octave.exp2())));
    }
    for (row, (ratio, kernel)) in ratios.iter().enumerate() {
        let (y, start, end) = (TOP + ROW * (row as f64 + 0.5), x(0.0), x(ratio.log2()));
        let colour = if *ratio < 1.0 { "darkorange" } else { "steelblue" };
        parts
            .push(format!(r#"<path d="M{start} {y}H{end}" stroke="{colour}" stroke-width="11"/>"#));
        parts.push(text(LEFT - 8.0, y + 4.0, "end", kernel));
        parts.push(text(start.max(end) + 4.0, y + 4.0, "start", &format!("{ratio:.2}")));
    }
    parts.join("\n") + "\n</svg>\n"
}
