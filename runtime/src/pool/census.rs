//! A record of which thread touched which shared word in a job. Only this crate's tests keep it.

/// What a thread did, with the seat that it did it to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deed {
    Wake(usize),
    /// A write to the count that holds a seat open.
    Count(usize),
    /// A write to a share.
    Take(usize),
    /// A look at another seat's share.
    Probe,
}

#[derive(Default)]
pub struct Census {
    #[cfg(test)]
    pub deeds: ferrocl_system::sync::Mutex<Vec<(usize, Deed)>>,
}

impl Census {
    #[inline]
    pub fn note(&self, _seat: usize, _deed: Deed) {
        #[cfg(test)]
        self.deeds.lock().push((_seat, _deed));
    }
}
