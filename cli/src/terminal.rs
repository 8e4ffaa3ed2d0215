//! Colours and figures for people. The streams drop the colours unless they lead to a terminal.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use clap::builder::Styles;

pub const STRONG: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const ASIDE: Style = AnsiColor::Cyan.on_default().bold();

pub const HELP: Styles = Styles::styled().header(GOOD).usage(GOOD).literal(ASIDE);

/// Writes to standard error. If that is closed, there is nobody to tell.
pub fn tell(text: impl Display) {
    _ = write!(anstream::stderr(), "{text}");
}

pub fn complain(text: impl Display) {
    tell(format_args!("{BAD}ferrocl:{BAD:#} {text}\n"));
}

pub fn warn(text: impl Display) {
    tell(format_args!("{DOUBTFUL}ferrocl:{DOUBTFUL:#} {text}\n"));
}

/// A number of things, such as `1 report` or `2 reports`.
pub fn count(number: usize, [one, many]: [&str; 2]) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

pub fn duration(microseconds: f64) -> String {
    match microseconds {
        ..1e3 => format!("{microseconds:.1} us"),
        ..1e6 => format!("{:.1} ms", microseconds / 1e3),
        _ => format!("{:.2} s", microseconds / 1e6),
    }
}
