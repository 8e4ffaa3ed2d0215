//! The option strings of builds, compilations and links.

use ferrocl_device::capabilities::Capability;
use ferrocl_device::profile::Profile;
use serde::Serialize;

/// An option string that cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidOption {
    #[error("unknown option '{0}'")]
    Unknown(String),
    #[error("the option '{0}' needs a value")]
    MissingValue(String),
    #[error("'{0}' names no language version; choose one of {all}", all = STANDARDS.join(", "))]
    UnknownStandard(String),
    #[error("'-x {0}' names no language; choose cl or clc++")]
    UnknownLanguage(String),
    #[error("a quotation mark in the options is never closed")]
    OpenQuote,
    #[error("'-enable-link-options' needs '-create-library'")]
    NotALibrary,
}

const STANDARDS: [&str; 9] =
    ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CL3.1", "CLC++", "CLC++1.0", "CLC++2021"];

/// What becomes of an option that takes no value.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// The front end does not need it.
    None,
    /// The front end gets it.
    Forwarded,
    /// The front end gets it, and it selects the relaxed forms of the math functions.
    Relaxing,
}

/// Each flag, its effect on a compilation, and whether a link takes it too.
const FLAGS: &[(&str, Effect, bool)] = &[
    ("-cl-denorms-are-zero", Effect::None, true),
    ("-cl-fast-relaxed-math", Effect::Relaxing, true),
    ("-cl-finite-math-only", Effect::Forwarded, true),
    ("-cl-fp32-correctly-rounded-divide-sqrt", Effect::None, false),
    ("-cl-kernel-arg-info", Effect::None, false),
    ("-cl-mad-enable", Effect::Forwarded, false),
    ("-cl-no-signed-zeroes", Effect::None, true),
    ("-cl-no-signed-zeros", Effect::Forwarded, true),
    ("-cl-no-subgroup-ifp", Effect::None, true),
    ("-cl-opt-disable", Effect::None, false),
    ("-cl-single-precision-constant", Effect::Forwarded, false),
    ("-cl-strict-aliasing", Effect::None, false),
    ("-cl-uniform-work-group-size", Effect::Forwarded, false),
    ("-cl-unsafe-math-optimizations", Effect::Relaxing, true),
    ("-g", Effect::None, true),
    ("-w", Effect::Forwarded, false),
    ("-O0", Effect::None, false),
    ("-O1", Effect::None, false),
    ("-O2", Effect::None, false),
    ("-O3", Effect::None, false),
];

/// The options that stay with a compiled program, since they matter when its code is made or run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct MathOptions {
    /// Whether the relaxed forms of the math functions may be used.
    pub is_relaxed: bool,
    /// Whether arithmetic takes subnormal operands and results for zero.
    pub flushes_denormals: bool,
    /// Whether division and square roots of `float` must stay correctly rounded under shaking.
    pub rounds_division_correctly: bool,
}

/// The options of `clBuildProgram` and `clCompileProgram`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileOptions {
    forwarded: Vec<String>,
    pub(crate) math: MathOptions,
    pub(crate) uniform_groups: bool,
    /// The last `-cl-std`.
    standard: Option<&'static str>,
    /// Whether `-g` is among them.
    pub(crate) debug: bool,
    /// The file that `-s` says the source is from.
    pub(crate) source_name: Option<String>,
    /// Whether the result is to be an executable, to which nothing can be linked.
    pub is_whole_program: bool,
}

impl CompileOptions {
    pub fn parse(text: &str) -> Result<Self, InvalidOption> {
        Self::from_words(split(text)?)
    }

    /// Reads options that a shell has split already.
    pub fn from_words(words: Vec<String>) -> Result<Self, InvalidOption> {
        let mut options = Self::default();
        let (mut words, mut is_cxx) = (words.into_iter(), false);
        while let Some(word) = words.next() {
            if let Some(&(_, effect, _)) = FLAGS.iter().find(|flag| flag.0 == word) {
                options.math.is_relaxed |= effect == Effect::Relaxing;
                options.math.flushes_denormals |= word == "-cl-denorms-are-zero";
                options.debug |= word == "-g";
                options.uniform_groups |= word == "-cl-uniform-work-group-size";
                options.math.rounds_division_correctly |=
                    word == "-cl-fp32-correctly-rounded-divide-sqrt";
                options.forwarded.extend((effect != Effect::None).then_some(word));
            } else if let Some(flag) = ["-D", "-I", "-U"].into_iter().find(|f| word.starts_with(f))
            {
                let value = if word == flag { words.next() } else { Some(word[2..].to_owned()) };
                let value = value.filter(|value| !value.is_empty());
                let value = value.ok_or(InvalidOption::MissingValue(word))?;
                let value = if flag == "-D" { quote_header(value) } else { value };
                options.forwarded.extend([flag.to_owned(), value]);
            } else if word == "-s" || word == "-x" {
                match (&*word, words.next().filter(|value| !value.is_empty())) {
                    (_, None) => return Err(InvalidOption::MissingValue(word)),
                    ("-s", name) => options.source_name = name,
                    (_, Some(language)) if language == "cl" => is_cxx = false,
                    (_, Some(language)) if language == "clc++" => is_cxx = true,
                    (_, Some(language)) => return Err(InvalidOption::UnknownLanguage(language)),
                }
            } else if let Some(standard) = word.strip_prefix("-cl-std=") {
                let known = STANDARDS.iter().find(|known| known.eq_ignore_ascii_case(standard));
                let known = known.ok_or(InvalidOption::UnknownStandard(word))?;
                options.forwarded.push(format!("-cl-std={known}"));
                options.standard = Some(known);
            } else if word.starts_with("-W") && word.len() > 2 && !word.contains(',') {
                options.forwarded.push(word);
            } else {
                return Err(InvalidOption::Unknown(word));
            }
        }
        if is_cxx && options.standard.is_none_or(|name| !name.contains("++")) {
            // Each version of C++ for OpenCL rests on one of OpenCL C.
            let is_third = options.standard.is_some_and(|name| name.starts_with("CL3"));
            let standard = if is_third { "CLC++2021" } else { "CLC++1.0" };
            options.forwarded.push(format!("-cl-std={standard}"));
            options.standard = Some(standard);
        }
        Ok(options)
    }

    /// Has the front end write its log with a terminal's colour codes.
    pub fn colour_the_log(&mut self) {
        self.forwarded.push("-fcolor-diagnostics".into());
    }

    /// Whether source that is compiled so needs uniform work-groups, as all before OpenCL C 2.0 does.
    pub(crate) fn source_needs_uniform_groups(&self) -> bool {
        self.uniform_groups || self.standard.is_none_or(|name| name.starts_with("CL1."))
    }

    /// What the options ask for that the device lacks.
    pub(crate) fn refusal(&self, profile: &Profile) -> Option<String> {
        let mut known: Vec<_> = profile.languages.iter().map(|it| format!("CL{it}")).collect();
        let cxx = STANDARDS.iter().filter(|name| profile.takes_cxx && name.contains("++"));
        known.extend(cxx.map(|name| name.to_string()));
        if let Some(standard) = self.standard.filter(|name| !known.iter().any(|it| it == name)) {
            return Some(format!(
                "the device does not take -cl-std={standard}, only {}",
                known.join(", ")
            ));
        }
        (self.math.rounds_division_correctly && !profile.rounds_division_correctly())
            .then(|| "the device does not take -cl-fp32-correctly-rounded-divide-sqrt".to_owned())
    }

    /// The front end's arguments: what describes the device, and then the user's.
    pub(crate) fn front_end_arguments(&self, profile: &Profile) -> Vec<String> {
        let offered = profile.extensions.iter().chain(&profile.features);
        let mut extensions = String::from("-cl-ext=-all");
        for Capability { name, .. } in offered.filter(|capability| capability.is_macro) {
            extensions.extend([",+", name]);
        }
        let version = profile.version;
        let mut arguments =
            vec![extensions, format!("-D__OPENCL_VERSION__={}{}0", version.major, version.minor)];
        // Clang defines some macros for every device of its target.
        let images = profile.offers("__opencl_c_images");
        arguments.push(if images { "-D__IMAGE_SUPPORT__=1" } else { "-U__IMAGE_SUPPORT__" }.into());
        // In 2.0 sub-groups were an extension, which a profile may lack although it has the feature.
        if self.standard == Some("CL2.0") && profile.offers("__opencl_c_subgroups") {
            arguments.push("-D__opencl_c_subgroups=1".into());
        }
        if profile.is_embedded {
            arguments.push("-D__EMBEDDED_PROFILE__=1".into());
        }
        if self.standard.is_none() && !profile.is_at_least(1, 2) {
            arguments.push(format!("-cl-std=CL{}", profile.language_before(2)));
        }
        arguments.extend_from_slice(&self.forwarded);
        arguments
    }
}

/// Turns the definition `H=</a/b.h>` into `H="/a/b.h"`. Both name the same header, but the first is
/// read as tokens, so `//` would start a comment and a folder's name could be taken for a macro.
fn quote_header(definition: String) -> String {
    let parts = definition.strip_suffix('>').and_then(|rest| rest.split_once('='));
    match parts.and_then(|(name, body)| Some((name, body.strip_prefix("</")?))) {
        Some((name, path)) if !path.contains(['"', '>']) => format!("{name}=\"/{path}\""),
        _ => definition,
    }
}

/// The options of `clLinkProgram`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LinkOptions {
    pub create_library: bool,
}

impl LinkOptions {
    pub fn parse(text: &str) -> Result<Self, InvalidOption> {
        let (mut create_library, mut enable_link_options) = (false, false);
        for word in split(text)? {
            match word.as_str() {
                "-create-library" => create_library = true,
                "-enable-link-options" => enable_link_options = true,
                // The math options permit a linker to change results, and this one does not.
                _ if FLAGS.iter().any(|&(flag, _, links)| links && flag == word) => {}
                _ => return Err(InvalidOption::Unknown(word)),
            }
        }
        if enable_link_options && !create_library {
            return Err(InvalidOption::NotALibrary);
        }
        Ok(Self { create_library })
    }
}

/// Splits options at blanks outside quotation marks.
///
/// This is not a shell's grammar, because macro bodies are C and paths come unquoted: `#` starts
/// no comment, a character constant keeps its marks, an apostrophe within a name is a letter, and
/// a backslash escapes only a blank or a quotation mark.
fn split(text: &str) -> Result<Vec<String>, InvalidOption> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (before, after) = (&text[..text.len() - rest.len()], &rest[first.len_utf8()..]);
        let mut used = first.len_utf8();
        let so_far = word.as_deref().unwrap_or_default();
        let constant = character_constant(rest).filter(|_| quote.is_none() && so_far.contains('='));
        let opens = match first {
            '"' => true,
            '\'' if ["", "-D", "-I", "-U"].contains(&so_far) => true,
            '\'' => !before.ends_with(char::is_alphanumeric) && after.contains('\''),
            _ => false,
        };
        // As in '/home/o'brien/my headers', where a later apostrophe ends the quotation.
        let is_within_name = first == '\''
            && before.ends_with(char::is_alphanumeric)
            && after.starts_with(char::is_alphanumeric)
            && after.contains('\'');
        let mut keep = |text: &str| word.get_or_insert_default().push_str(text);
        if first == '\\' && after.starts_with([' ', '"', '\'']) {
            used = 2;
            keep(&after[..1]);
        } else if let Some(constant) = constant {
            used = constant.len();
            keep(constant);
        } else if quote == Some(first) && !is_within_name {
            quote = None;
        } else if quote.is_none() && opens {
            quote = Some(first);
            keep("");
        } else if quote.is_none() && first.is_ascii_whitespace() {
            words.extend(word.take());
        } else {
            keep(&rest[..used]);
        }
        rest = &rest[used..];
    }
    words.extend(word);
    if quote.is_some() { Err(InvalidOption::OpenQuote) } else { Ok(words) }
}

/// The constant of one character that a text starts with, such as `'a'`, `'\n'` or `'\x41'`.
fn character_constant(text: &str) -> Option<&str> {
    let mut characters = text.strip_prefix('\'')?.chars();
    let rest = match characters.next()? {
        '\\' => {
            characters.next()?;
            characters.as_str().trim_start_matches(|digit: char| digit.is_ascii_hexdigit())
        }
        _ => characters.as_str(),
    };
    rest.strip_prefix('\'').map(|rest| &text[..text.len() - rest.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forwarded(text: &str) -> Vec<String> {
        CompileOptions::parse(text).unwrap().forwarded
    }

    #[test]
    fn values_may_be_joined_apart_or_quoted() {
        for text in [r#"-I"a b""#, r#"  -I "a b" "#, "-I 'a b'", r"-Ia\ b", "\t-I\n\"a\"' b'"] {
            assert_eq!(forwarded(text), ["-I", "a b"], "{text}");
        }
        assert_eq!(forwarded(r#"-DA="x y" -D B=1"#), ["-D", "A=x y", "-D", "B=1"]);
    }

    #[test]
    fn macro_bodies_stay_c() {
        for body in ["S(x)=#x", "C='a'", "C=' '", r"C='\n'", r"C='\''", "C='\"'", "C='.'"] {
            assert_eq!(forwarded(&format!("-D {body}")), ["-D", body]);
        }
        for body in [r"C='\x41'", r"C='\101'", r"C='\u00e9'", r"C='\\'", r"F(c)=c-'\x30'+'a'"] {
            assert_eq!(forwarded(&format!("-D{body} -w")), ["-D", body, "-w"]);
        }
        assert_eq!(forwarded("-DH=</a/b.h> -DN='1 + 2'"), ["-D", "H=\"/a/b.h\"", "-D", "N=1 + 2"]);
        assert_eq!(forwarded(r#"-DS=\"a\n\""#), ["-D", r#"S="a\n""#]);
    }

    #[test]
    fn an_apostrophe_may_be_part_of_a_path() {
        for path in ["/ann's", "/o'brien/ann's/", "/james'/x", "/james'", "/'tis"] {
            assert_eq!(forwarded(&format!("-I {path} -w")), ["-I", path, "-w"]);
        }
        assert_eq!(forwarded("-I/ann's/a -I/ann's/b"), ["-I", "/ann's/a", "-I", "/ann's/b"]);
        for quoted in
            [r#""ann's b""#, "'ann's b'", r#"'ann'"'"'s b'"#, r"'ann'\''s b'", r"ann\'s\ b"]
        {
            assert_eq!(forwarded(&format!("-I {quoted}")), ["-I", "ann's b"], "{quoted}");
        }
    }

    #[test]
    fn cxx_takes_the_version_that_suits_the_standard() {
        let standard = |text| CompileOptions::parse(text).unwrap().standard;
        assert_eq!(standard("-x clc++"), Some("CLC++1.0"));
        assert_eq!(standard("-x clc++ -cl-std=CL3.0"), Some("CLC++2021"));
        assert_eq!(standard("-cl-std=CLC++2021 -x clc++"), Some("CLC++2021"));
        assert_eq!(standard("-x clc++ -x cl"), None);
    }

    #[test]
    fn faults_are_named() {
        let fault = |text| CompileOptions::parse(text).unwrap_err();
        assert_eq!(fault("-load x"), InvalidOption::Unknown("-load".into()));
        assert_eq!(fault("-Wp,-x"), InvalidOption::Unknown("-Wp,-x".into()));
        assert_eq!(fault("-w -D"), InvalidOption::MissingValue("-D".into()));
        assert_eq!(fault("-cl-std=CL4"), InvalidOption::UnknownStandard("-cl-std=CL4".into()));
        assert_eq!(fault("-g -s"), InvalidOption::MissingValue("-s".into()));
        assert_eq!(fault("-x spir"), InvalidOption::UnknownLanguage("spir".into()));
        assert_eq!(fault("-I \"a"), InvalidOption::OpenQuote);
        assert_eq!(LinkOptions::parse("-enable-link-options"), Err(InvalidOption::NotALibrary));
    }

    #[test]
    fn random_text_forwards_only_options_that_we_know() {
        let pieces =
            ["-D", "-I", "-w", "-x", " ", " ", "\"", "'", "\\", "é", "a", "=", "-cl-std=", "CL3.0"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String =
                (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let Ok(options) = CompileOptions::parse(&text) else { continue };
            let mut words = options.forwarded.iter();
            while let Some(word) = words.next() {
                match word.as_str() {
                    "-D" | "-I" => assert!(words.next().is_some(), "{text}"),
                    other => assert!(["-w", "-cl-std=CL3.0"].contains(&other), "{text}"),
                }
            }
        }
    }
}
