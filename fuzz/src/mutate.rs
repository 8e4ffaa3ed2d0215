//! Small changes that know the unit of a format: a byte, a word of text, or a word of SPIR-V.

use fastrand::Rng;

/// Numbers at which arithmetic and limits tend to go wrong.
fn edge(random: &mut Rng) -> u64 {
    match random.u8(..3) {
        0 => random.u64(..20),
        _ => (1u64 << random.u8(..64)).wrapping_add_signed(random.i64(-1..=0)),
    }
}

/// Removes, repeats, swaps or overwrites a few items.
fn rearrange<T: Clone>(items: &mut Vec<T>, random: &mut Rng) {
    if items.is_empty() {
        return;
    }
    let [from, to] = [(); 2].map(|()| random.usize(..items.len()));
    let run = from..items.len().min(from + random.usize(1..4));
    match random.u8(..4) {
        0 => drop(items.drain(run)),
        1 => drop(items.splice(to..to, items[run].to_vec())),
        2 => items.swap(from, to),
        _ => items[to] = items[from].clone(),
    }
}

pub fn bytes(input: &mut Vec<u8>, random: &mut Rng) {
    match random.choice(input.iter_mut()) {
        Some(byte) if random.bool() => *byte = edge(random) as u8,
        _ => rearrange(input, random),
    }
}

/// Moves lines, or puts a number at an edge, or gives a word the place of one like it.
pub fn text(input: &mut Vec<u8>, random: &mut Rng) {
    let text = String::from_utf8_lossy(input).into_owned();
    if random.u8(..4) == 0 {
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        rearrange(&mut lines, random);
        *input = lines.concat().into();
        return;
    }
    let is_gap = |letter: char| !letter.is_alphanumeric() && !"_@!".contains(letter);
    let words: Vec<_> = text.split(is_gap).filter(|word| !word.is_empty()).collect();
    let Some(word) = random.choice(&words) else { return };
    let alike: Vec<_> =
        words.iter().filter(|it| it.bytes().next() == word.bytes().next()).collect();
    let other = match random.u8(..4) {
        0 => words[random.usize(..words.len())].to_owned(),
        1 => format!("{}{}", word.trim_end_matches(char::is_numeric), edge(random)),
        _ if word.parse::<u64>().is_ok() => edge(random).to_string(),
        _ => alike[random.usize(..alike.len())].to_string(),
    };
    let start = word.as_ptr().addr() - text.as_ptr().addr();
    *input = [&text[..start], &other, &text[start + word.len()..]].concat().into();
}

/// Moves instructions, or changes an opcode or an operand.
pub fn words(input: &mut Vec<u8>, random: &mut Rng) {
    const HEADER_WORDS: usize = 5;
    let all: Vec<_> = input.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let Some((header, mut rest)) = all.split_at_checked(HEADER_WORDS) else { return };
    let next = || rest.split_off(..(*rest.first()? as usize >> 16).clamp(1, rest.len()));
    let mut instructions: Vec<_> = std::iter::from_fn(next).map(<[u32]>::to_vec).collect();
    if let Some(instruction) = random.choice(&mut instructions).filter(|_| random.u8(..5) > 0) {
        let position = random.usize(..instruction.len());
        let word = &mut instruction[position];
        *word = match (position, random.u8(..4)) {
            (0, 0) => *word & !0xffff | random.u32(..410),
            (0, _) | (_, 0) => word.wrapping_add_signed(random.i32(-6..=6)),
            (_, 1) => edge(random) as u32,
            _ => random.u32(..=header[3]),
        };
    } else {
        rearrange(&mut instructions, random);
    }
    let words = header.iter().chain(instructions.iter().flatten());
    *input = words.flat_map(|word| word.to_le_bytes()).collect();
}
