//! SPIR-V under shaking.

use super::*;

#[test]
fn a_division_errs_within_its_limit() {
    in_own_process(&[("FERROCL_SHAKE", "4")], || {
        let parts = ["", "%three = OpConstant %float 3.0", "%y = OpFDiv %float %x %three"];
        let thirds: Vec<f32> = map(["%float"; 2], parts, &[21f32, 33.0, 39.0, 0.0]);
        let steps = |at: usize, exact: f32| thirds[at].to_bits().abs_diff(exact.to_bits());
        assert!(
            (0..).zip([7.0, 11.0, 13.0]).all(|(at, it)| matches!(steps(at, it), 1 | 2)),
            "{thirds:?}"
        );
        assert_eq!(thirds[3], 0.0);
    });
}
