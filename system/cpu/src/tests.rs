use std::hint::black_box;

use crate::{FlushingFloatMode, Level, NeutralFloatMode, copy_streaming, escape};

#[test]
fn levels_are_found_by_their_names() {
    for level in Level::ALL {
        assert_eq!(Level::named(&level.to_string()), Some(level));
    }
    assert_eq!(Level::named("avx3"), None);
}

#[test]
fn float_modes_nest() {
    let halved = || (black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits();
    let flushing = FlushingFloatMode::enter();
    let neutral = NeutralFloatMode::enter();
    assert_eq!(halved(), 1 << 22);
    drop(neutral);
    assert_eq!(halved(), 0);
    drop(flushing);
    assert_eq!(halved(), 1 << 22);
}

#[test]
fn an_escape_skips_the_rest_of_the_body() {
    let (mut stack, mut steps) = (0, 0);
    let stack = &raw mut stack;
    let mut body = || {
        steps += 1;
        if black_box(true) {
            // SAFETY: this is the body, and it owns nothing.
            unsafe { escape::leave(*stack) }
        }
        steps += 1;
    };
    // SAFETY: `stack` is a local variable.
    unsafe { escape::enter(stack, &mut body) };
    assert_eq!(steps, 1);
}

#[test]
fn any_length_is_copied_at_any_alignment_and_nothing_else() {
    let from: Vec<u8> = (1..=255).collect();
    for (start, length) in (0..70).flat_map(|start| (0..200).map(move |length| (start, length))) {
        let (mut to, mut expected) = ([0; 300], [0; 300]);
        expected[start..][..length].copy_from_slice(&from[3..][..length]);
        // SAFETY: both arrays are long enough.
        unsafe { copy_streaming(from[3..].as_ptr(), to[start..].as_mut_ptr(), length) };
        assert_eq!(to, expected);
    }
}
