//! Hashes and generators on 32- and 64-bit integers.

use super::*;

pub fn murmur() -> Launch {
    let (n, rounds) = (length(512_000), 48);
    let keys = integers(n, 1 << 30);
    let hashes = table(n, |i| {
        let hash = (0..rounds as u32).fold(0u32, |hash, round| {
            let word = (keys[i] + round).wrapping_mul(0xcc9e_2d51).rotate_left(15);
            let hash = hash ^ word.wrapping_mul(0x1b87_3593);
            hash.rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
        });
        hash ^ (hash >> 16)
    });
    launch!([n], [256]; input(&keys), output(&hashes), rounds)
}

pub fn split_mix() -> Launch {
    let (n, draws) = (length(200_000), 50);
    let sums = table(n, |i| {
        (1..=draws as u64).fold(0u64, |sum, draw| {
            let z = draw.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(i as u64);
            let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            sum.wrapping_add(z ^ (z >> 31))
        })
    });
    launch!([n], []; output(&sums), draws)
}

pub fn sha1_block() -> Launch {
    let n = length(48_000);
    let block = integers(16, 1 << 31);
    let digests = table(n, |nonce| {
        let mut w = [nonce as u32; 80];
        w[1..16].copy_from_slice(&block[1..]);
        for t in 16..80 {
            w[t] = (w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16]).rotate_left(1);
        }
        let start = [0x6745_2301u32, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476, 0xc3d2_e1f0];
        let [a, b, c, d, e] = (0..80).fold(start, |[a, b, c, d, e], t| {
            let (mixed, constant) = match t / 20 {
                0 => ((b & c) | (!b & d), 0x5a82_7999),
                1 => (b ^ c ^ d, 0x6ed9_eba1),
                2 => ((b & c) | (b & d) | (c & d), 0x8f1b_bcdc),
                _ => (b ^ c ^ d, 0xca62_c1d6),
            };
            let next = a.rotate_left(5).wrapping_add(mixed).wrapping_add(constant);
            [next.wrapping_add(e).wrapping_add(w[t]), a, b.rotate_left(30), c, d]
        });
        a ^ b ^ c ^ d ^ e
    });
    launch!([n], [64]; input(&block), output(&digests))
}

pub fn crc32() -> Launch {
    let (n, size) = (length(12_800), 300);
    let pages = bytes(n * size);
    let shifted = |crc: u32| (0..8).fold(crc, |crc, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320));
    let sum = |page: &[u8]| !page.iter().fold(!0, |crc, &byte| shifted(crc ^ u32::from(byte)));
    let sums: Vec<u32> = pages.chunks(size).map(sum).collect();
    launch!([n], [128]; input(&pages), input(&table(256, |byte| shifted(byte as u32))), output(&sums), size)
}

pub fn table_cipher() -> Launch {
    let n = length(48_000);
    let (blocks, tables) = (table(4 * n, |_| fastrand::u32(..)), table(1024, |_| fastrand::u32(..)));
    let round = |state: Vec<u32>, round: u32| {
        let term = |column: usize, row: usize| {
            tables[256 * row + usize::from(state[(column + row) % 4].to_be_bytes()[row])]
        };
        table(4, |column| (0..4).fold(round, |sum, row| sum ^ term(column, row)))
    };
    let results: Vec<u32> = blocks.chunks(4).flat_map(|block| (0..10).fold(block.to_vec(), round)).collect();
    launch!([n], [64]; input(&blocks), output(&results), input(&tables))
}
