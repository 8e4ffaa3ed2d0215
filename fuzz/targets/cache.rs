//! The libFuzzer target of [`ferrocl_fuzz::CACHE`].
#![no_main]

ferrocl_fuzz::target!(ferrocl_fuzz::CACHE);
