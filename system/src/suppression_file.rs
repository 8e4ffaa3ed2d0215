//! The file of `FERROCL_SUPPRESS`: a line for each sort of report that is set aside.

use std::path::Path;

use wildmatch::WildMatch;

/// What a new file starts with.
pub const HEADING: &str = "\
# Reports that Ferrocl sets aside. Each line has a kind, a kernel and a source path.
# A * stands for any text. A path may leave out the folders at its start.
";

/// The kinds that can be set aside, each with the name of its check.
const KINDS: [[&str; 2]; 10] = [
    ["out-of-bounds", "bounds"],
    ["barrier-divergence", "barrier"],
    ["data-race", "race"],
    ["uninitialized", "uninitialized"],
    ["alignment", "alignment"],
    ["undefined", "undefined"],
    ["mapping", "mapping"],
    ["order", "order"],
    ["api-misuse", "api"],
    ["printf-overflow", "printf-overflow"],
];

#[derive(Clone, Debug)]
struct Rule {
    /// `None` for every kind.
    kind: Option<&'static str>,
    kernel: WildMatch,
    source: WildMatch,
}

#[derive(Clone, Debug, Default)]
pub struct Rules(Vec<Rule>);

/// The first word of a text, and the rest.
fn word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

impl Rule {
    fn parse(line: &str) -> Result<Self, String> {
        let (kind, rest) = word(line);
        let (kernel, source) = word(rest);
        let named = KINDS.iter().find(|names| names.iter().any(|it| it.eq_ignore_ascii_case(kind)));
        if named.is_none() && kind != "*" {
            let kinds = KINDS.map(|[kind, _]| kind).join(", ");
            return Err(format!("'{kind}' is not a kind of report; those are {kinds} and *"));
        }
        if source.is_empty() {
            return Err("a line needs a kind, a kernel and a source path; write * for any".into());
        }
        let source = WildMatch::new(source.trim_start_matches("./"));
        Ok(Self { kind: named.map(|names| names[0]), kernel: WildMatch::new(kernel), source })
    }
}

/// The text of a file's bytes: UTF-8, or what its byte order mark says.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The line that sets one sort of report aside. What a line cannot hold becomes a wildcard.
pub fn line(kind: &str, kernel: &str, source: &str) -> String {
    let pattern = |text: &str, is_special: fn(char) -> bool| match text.trim() {
        "" => "*".into(),
        trimmed if trimmed != text => format!("*{}*", trimmed.replace(is_special, "?")),
        _ => text.replace(is_special, "?"),
    };
    let kernel = pattern(kernel, |it| it.is_whitespace() || it.is_control() || it == '#');
    format!("{kind} {kernel} {}\n", pattern(source, |it| it.is_control() || it == '#'))
}

impl Rules {
    /// The error names the file, and the line if one is at fault.
    pub fn load(path: &Path) -> Result<Self, String> {
        let bytes = std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
        Self::parse(&decode(&bytes), path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let (text, mut rules) = (text.replace("\r\n", "\n"), Vec::new());
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let starts_word = |&at: &usize| at == 0 || line[..at].ends_with(char::is_whitespace);
            let comment = line.match_indices('#').map(|(at, _)| at).find(starts_word);
            let line = line[..comment.unwrap_or(line.len())].trim();
            if !line.is_empty() {
                let located = |fault| format!("{}:{number}: {fault}", path.display());
                rules.push(Rule::parse(line).map_err(located)?);
            }
        }
        Ok(Self(rules))
    }

    pub fn cover(&self, kind: &str, kernel: &str, source: &str) -> bool {
        let tails = source.match_indices('/').map(|(at, _)| &source[at + 1..]).chain([source]);
        self.0.iter().any(|rule| {
            rule.kind.is_none_or(|own| own == kind)
                && rule.kernel.matches(kernel)
                && tails.clone().any(|tail| rule.source.matches(tail))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Rules, String> {
        Rules::parse(text, Path::new("known.txt"))
    }

    #[test]
    fn a_rule_covers_its_kind_its_kernels_and_the_paths_that_end_with_its_own() {
        let rules = parse("# why\n\nRace\tscan_*  my lib/a#1.cl # ticket\n* * vendor/*").unwrap();
        for (kind, kernel, source, is_covered) in [
            ("data-race", "scan_up", "/home/my lib/a#1.cl", true),
            ("data-race", "scan_up", "/home/dummy lib/a#1.cl", false),
            ("data-race", "sort", "my lib/a#1.cl", false),
            ("uninitialized", "scan_up", "my lib/a#1.cl", false),
            ("uninitialized", "sort", "./vendor/deep/b.cl", true),
        ] {
            assert_eq!(rules.cover(kind, kernel, source), is_covered, "{kind} {kernel} {source}");
        }
    }

    #[test]
    fn a_file_reads_alike_however_it_was_saved() {
        let text = "\u{feff}# known\r\nundefined blur é.cl  \r\n";
        let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [text.as_bytes(), &wide, text.replace('\n', "").as_bytes()] {
            assert!(parse(&decode(bytes)).unwrap().cover("undefined", "blur", "é.cl"));
        }
    }

    #[test]
    fn a_written_line_covers_what_it_was_written_for() {
        for (kernel, source) in [("a b", "x #y\nz.cl"), ("#k", " padded "), ("k", ""), ("k", "./a")]
        {
            let rules = parse(&line("undefined", kernel, source)).unwrap();
            assert!(
                rules.cover("undefined", kernel, source) && !rules.cover("undefined", "o", source)
            );
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        assert!(
            parse("\r\nraces k *").unwrap_err().starts_with("known.txt:2: 'races' is not a kind")
        );
        assert!(parse("\n\nrace k # *").unwrap_err().starts_with("known.txt:3: a line needs"));
    }
}
