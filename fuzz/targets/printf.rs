//! The libFuzzer target of [`ferrocl_fuzz::PRINTF`].
#![no_main]

ferrocl_fuzz::target!(ferrocl_fuzz::PRINTF);
