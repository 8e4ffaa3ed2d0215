//! Gathers from small tables, which may end where readable memory does.

use ferrocl_ir::{Access, BinaryOp, Conversion, Module, Op, Predicate, Scalar, Type};
use rustix::mm::{MapFlags, MprotectFlags, ProtFlags, mmap_anonymous, mprotect};

use super::{compile_every_way, module_with};

/// Replaces the bytes at the output by the entries that their low bits pick. Lanes with 0 get 0.
fn looking_up(ty: Type, entries: usize) -> Module {
    module_with(|builder, table, output| {
        let picks = builder.load(ty.with_scalar(Scalar::I8), output);
        let picks = builder.convert(Conversion::ZeroExtend, picks, ty.with_scalar(Scalar::I32));
        let mask = builder.compare_constant(Predicate::Ne, picks, 0);
        let indices = builder.binary_constant(BinaryOp::And, picks, entries as u64 - 1);
        let addresses = builder.offset(table, indices, ty.scalar.bytes().into());
        let found = builder.value(Op::Gather(Access::aligned(1)), &[addresses, mask], ty);
        builder.store(output, found);
    })
}

#[test]
fn every_entry_is_found_and_nothing_beyond_the_page_is_read() {
    let (page, mut random) = (rustix::param::page_size(), fastrand::Rng::with_seed(1));
    // SAFETY: the mapping is new, and the slice is its first page.
    let memory = unsafe {
        let (null, both) = (std::ptr::null_mut(), ProtFlags::READ | ProtFlags::WRITE);
        let start = mmap_anonymous(null, 2 * page, both, MapFlags::PRIVATE).unwrap();
        mprotect(start.byte_add(page), page, MprotectFlags::empty()).unwrap();
        std::slice::from_raw_parts_mut(start.cast::<u8>(), page)
    };
    random.fill(memory);
    let shapes = [
        (Scalar::I8, 64, 256),
        (Scalar::I8, 16, 16),
        (Scalar::I16, 8, 128),
        (Scalar::F32, 32, 64),
        (Scalar::I32, 16, 128),
        (Scalar::I64, 16, 8),
    ];
    for (scalar, lanes, entries) in shapes {
        let size = scalar.bytes() as usize;
        let picks = Vec::from_iter((0..lanes).map(|lane| random.u8(..) * u8::from(lane != 3)));
        for compiled in compile_every_way(&looking_up(Type::new(scalar, lanes), entries), |_| None)
        {
            for table in [&memory[8..], &memory[page - entries * size..]] {
                let entry = |&pick: &u8| {
                    let bytes = &table[usize::from(pick) % entries * size..][..size];
                    bytes.iter().map(move |byte| byte * u8::from(pick != 0))
                };
                let mut output = picks.repeat(size);
                compiled.run(table, &mut output);
                let expected = Vec::from_iter(picks.iter().flat_map(entry));
                assert_eq!(output, expected, "{lanes} of {scalar:?}, {}", compiled.way);
            }
        }
    }
}
