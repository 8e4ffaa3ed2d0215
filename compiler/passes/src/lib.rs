//! Analyses and transformations that know nothing of work-groups.
