//! Keeps the text of a program's files in its module, for reports, coverage and debuggers.

use std::path::{Component, Path};

use ferrocl_ir::Module;

/// A `#line` directive may skip this many lines at most.
const MAX_LINES: usize = 1 << 20;

/// Gives each file of a module its text, from the names and texts that the compiler read.
///
/// What follows a `#line` directive is kept under the name and the numbers that it gives.
pub fn attach<'a>(module: &mut Module, files: impl IntoIterator<Item = (&'a Path, &'a [u8])>) {
    let texts: Vec<_> =
        files.into_iter().map(|(path, text)| (path, String::from_utf8_lossy(text))).collect();
    for index in 0..module.files.len() {
        let name = Path::new(&module.files[index]);
        let parts = name.components().skip_while(|part| *part == Component::CurDir);
        let name = parts.collect::<std::path::PathBuf>();
        let exact = texts.iter().position(|(path, _)| *path == name);
        let own = exact.or_else(|| texts.iter().position(|(path, _)| path.ends_with(&name)));
        let mut lines = Vec::new();
        for (at, (_, text)) in texts.iter().enumerate() {
            collect(&mut lines, text, own == Some(at), &module.files[index]);
        }
        if !lines.is_empty() {
            module.set_file_text(index, &(lines.join("\n") + "\n"));
        }
    }
}

/// Gives a file of a module another name.
pub fn rename(module: &mut Module, old: &str, new: &str) {
    for file in module.files.iter_mut().filter(|file| file.split('\0').next() == Some(old)) {
        file.replace_range(..old.len(), new);
    }
}

/// Puts the lines of a text that count as those of the file `name` in their places.
fn collect<'a>(lines: &mut Vec<&'a str>, text: &'a str, mut is_ours: bool, name: &str) {
    let mut next = 0;
    for line in text.lines() {
        if is_ours && next < MAX_LINES {
            lines.resize(lines.len().max(next + 1), "");
            lines[next] = line;
        }
        next += 1;
        if let Some((number, file)) = directive(line) {
            (next, is_ours) = (number.saturating_sub(1), file.map_or(is_ours, |file| file == name));
        }
    }
}

/// The number and the name in `#line 12 "name"` or `# 12 "name"`.
fn directive(line: &str) -> Option<(usize, Option<String>)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start();
    let number = rest.strip_prefix("line").unwrap_or(rest).split_whitespace().next()?;
    Some((number.parse::<u32>().ok()? as usize, rest.split_once('"').map(|it| literal(it.1))))
}

/// The text of a string literal up to its closing quote, with `\\` and `\"` resolved.
fn literal(text: &str) -> String {
    let mut rest = text.chars();
    let next = || match rest.next()? {
        '"' => None,
        '\\' => rest.next(),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_found_under_a_name_with_escapes() {
        let (text, mut lines) = ("a\n#line 2 \"C:\\\\my \\\"k\\\".cl\" // \"x\"\nb", Vec::new());
        collect(&mut lines, text, false, r#"C:\my "k".cl"#);
        assert_eq!(lines, ["", "b"]);
    }
}
