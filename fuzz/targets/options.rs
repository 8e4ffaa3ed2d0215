//! The libFuzzer target of [`ferrocl_fuzz::OPTIONS`].
#![no_main]

ferrocl_fuzz::target!(ferrocl_fuzz::OPTIONS);
