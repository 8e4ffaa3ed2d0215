//! The libFuzzer target of [`ferrocl_fuzz::SPIRV`].
#![no_main]

ferrocl_fuzz::target!(ferrocl_fuzz::SPIRV);
