//! Copies that go around the caches, and so need not read what they overwrite.

use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

const LINE_BYTES: usize = 64;

/// As [`std::ptr::copy_nonoverlapping`], but faster where the bytes are too many to stay cached.
///
/// # Safety
/// Both ranges are valid, and they do not overlap.
pub unsafe fn copy_streaming(from: *const u8, to: *mut u8, length: usize) {
    let start = to.align_offset(LINE_BYTES).min(length);
    let end = length - (length - start) % LINE_BYTES;
    // SAFETY: all offsets are below `length`, and those of the streaming stores are aligned.
    unsafe {
        to.copy_from_nonoverlapping(from, start);
        for at in (start..end).step_by(size_of::<__m128i>()) {
            _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
        }
        // Nothing else orders those stores before the thread's later ones.
        _mm_sfence();
        to.add(end).copy_from_nonoverlapping(from.add(end), length - end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_length_is_copied_at_any_alignment_and_nothing_else() {
        let from: Vec<u8> = (1..=255).collect();
        for (start, length) in (0..70).flat_map(|start| (0..200).map(move |length| (start, length)))
        {
            let (mut to, mut expected) = ([0; 300], [0; 300]);
            expected[start..][..length].copy_from_slice(&from[3..][..length]);
            // SAFETY: both arrays are long enough.
            unsafe { copy_streaming(from[3..].as_ptr(), to[start..].as_mut_ptr(), length) };
            assert_eq!(to, expected);
        }
    }
}
