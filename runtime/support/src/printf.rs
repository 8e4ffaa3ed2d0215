//! The formats of OpenCL C's `printf`. Nothing here depends on the locale or is unsafe.

mod float;
#[cfg(test)]
mod tests;

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Float,
    Pointer,
}

/// A scalar or a vector, as its little-endian bytes.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    pub kind: Kind,
    pub lane_bytes: usize,
    pub bytes: &'a [u8],
}

impl Argument<'_> {
    fn lane(&self, index: usize) -> Option<u64> {
        let bytes =
            self.bytes.get(index.checked_mul(self.lane_bytes)?..)?.get(..self.lane_bytes)?;
        let bits = || bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        (1..=8).contains(&bytes.len()).then(bits)
    }

    fn float(&self, bits: u64) -> Option<f64> {
        match (self.kind, self.lane_bytes) {
            (Kind::Float, 2) => Some(f16::from_bits(bits as u16).into()),
            (Kind::Float, 4) => Some(f32::from_bits(bits as u32).into()),
            (Kind::Float, 8) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }
}

/// One conversion: `%[flags][width][.precision][vector][length]conversion`.
#[derive(Debug, Default)]
struct Specification {
    left: bool,
    plus: bool,
    space: bool,
    alternate: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
    lanes: Option<usize>,
    /// The size that the length modifier names.
    bytes: Option<usize>,
    conversion: u8,
}

/// Why a call prints nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The format is not valid, or does not fit the arguments.
    Malformed,
    TooLong,
}

/// The text of a call, of at most `limit` bytes. `string` reads the argument of a `%s`.
pub fn format<'a>(
    mut format: &[u8],
    mut arguments: impl Iterator<Item = Argument<'a>>,
    string: impl Fn(u64) -> Option<&'a [u8]>,
    limit: usize,
) -> Result<Vec<u8>, Refusal> {
    use Refusal::{Malformed, TooLong};
    let fits = |bytes: usize| if bytes <= limit { Ok(()) } else { Err(TooLong) };
    let mut text = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' || eat(&mut format, b"%") {
            text.push(byte);
            continue;
        }
        let specification = Specification::parse(&mut format, &mut arguments).ok_or(Malformed)?;
        fits(specification.width.max(specification.precision.unwrap_or(0)))?;
        let argument = arguments.next().ok_or(Malformed)?;
        for lane in 0..specification.lanes.unwrap_or(1) {
            if lane > 0 {
                text.push(b',');
            }
            let bits = argument.lane(lane).ok_or(Malformed)?;
            specification.write(&mut text, &argument, bits, &string).ok_or(Malformed)?;
            fits(text.len())?;
        }
    }
    fits(text.len()).map(|()| text)
}

fn eat(format: &mut &[u8], prefix: &[u8]) -> bool {
    format.strip_prefix(prefix).map(|rest| *format = rest).is_some()
}

fn number(format: &mut &[u8]) -> usize {
    let mut value = 0usize;
    while let [digit @ b'0'..=b'9', rest @ ..] = *format {
        value = value.saturating_mul(10).saturating_add(usize::from(digit - b'0'));
        *format = rest;
    }
    value
}

impl Specification {
    /// Reads what follows the `%`. A `*` takes its number from the arguments.
    fn parse<'a>(
        format: &mut &[u8],
        arguments: &mut impl Iterator<Item = Argument<'a>>,
    ) -> Option<Self> {
        let mut this = Self::default();
        loop {
            *match format.first()? {
                b'-' => &mut this.left,
                b'+' => &mut this.plus,
                b' ' => &mut this.space,
                b'#' => &mut this.alternate,
                b'0' => &mut this.zero,
                _ => break,
            } = true;
            format.split_off_first();
        }
        let mut amount = |format: &mut &[u8]| match eat(format, b"*") {
            true => Some(i64::from(arguments.next()?.lane(0)? as i32)),
            false => i64::try_from(number(format)).ok(),
        };
        let width = amount(format)?;
        this.left |= width < 0;
        this.width = width.unsigned_abs() as usize;
        if eat(format, b".") {
            this.precision = amount(format)?.try_into().ok();
        }
        if eat(format, b"v") {
            this.lanes = Some(Some(number(format)).filter(|n| [2, 3, 4, 8, 16].contains(n))?);
        }
        let lengths = [("hh", 1), ("hl", 4), ("h", 2), ("ll", 8), ("l", 8), ("z", 8), ("t", 8)];
        this.bytes = lengths.iter().find(|(name, _)| eat(format, name.as_bytes())).map(|row| row.1);
        this.conversion = *format.split_off_first()?;
        Some(this)
    }

    fn write<'a>(
        &self,
        text: &mut Vec<u8>,
        argument: &Argument,
        bits: u64,
        string: impl Fn(u64) -> Option<&'a [u8]>,
    ) -> Option<()> {
        match self.conversion {
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => self.integer(text, argument, bits),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                let value = argument.float(bits)?;
                let (radix, mut digits) = float::magnitude(value.abs(), self);
                let mut prefix = self.sign(value.is_sign_negative() && !value.is_nan()).to_owned();
                prefix += radix;
                if self.conversion.is_ascii_uppercase() {
                    prefix.make_ascii_uppercase();
                    digits.make_ascii_uppercase();
                }
                self.pad(text, &prefix, digits.as_bytes(), self.zero && value.is_finite());
            }
            b'c' => self.pad(text, "", &[bits as u8], false),
            b'p' => self.pad(text, "0x", format!("{bits:x}").as_bytes(), false),
            b's' if argument.kind == Kind::Pointer && self.lanes.is_none() => {
                let whole = string(bits).unwrap_or(b"(null)");
                let shown = whole.len().min(self.precision.unwrap_or(usize::MAX));
                self.pad(text, "", &whole[..shown], false);
            }
            _ => return None,
        }
        Some(())
    }

    fn integer(&self, text: &mut Vec<u8>, argument: &Argument, bits: u64) {
        let unmodified = if self.lanes.is_some() { 8 } else { 4 };
        let unused = 64 - 8 * self.bytes.unwrap_or(unmodified).min(argument.lane_bytes);
        let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let (prefix, mut digits) = match self.conversion {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => ("0x", format!("{unsigned:x}")),
            b'X' => ("0X", format!("{unsigned:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let hides_radix = prefix.starts_with('0') && !(self.alternate && unsigned != 0);
        if unsigned == 0 {
            digits.clear();
        }
        let marks_octal = self.alternate && self.conversion == b'o';
        let zeros = self.precision.unwrap_or(1).saturating_sub(digits.len());
        digits.insert_str(0, &"0".repeat(zeros.max(marks_octal.into())));
        let prefix = if hides_radix { "" } else { prefix };
        self.pad(text, prefix, digits.as_bytes(), self.zero && self.precision.is_none());
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn pad(&self, text: &mut Vec<u8>, prefix: &str, body: &[u8], with_zeros: bool) {
        let gap = self.width.saturating_sub(prefix.len() + body.len());
        let (before, between, after) = match (self.left, with_zeros) {
            (true, _) => (0, 0, gap),
            (_, true) => (0, gap, 0),
            _ => (gap, 0, 0),
        };
        text.resize(text.len() + before, b' ');
        text.extend(prefix.as_bytes());
        text.resize(text.len() + between, b'0');
        text.extend(body);
        text.resize(text.len() + after, b' ');
    }
}
