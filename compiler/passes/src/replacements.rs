//! Values that stand for other values, so that a pass rewrites their uses in one sweep.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Function, Value};

#[derive(Default)]
pub struct Replacements(SecondaryMap<Value, Option<Value>>);

impl Replacements {
    /// Makes `old` stand for `new`, which may itself be replaced, now or later.
    pub fn insert(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        self.0[old] = (old != new).then_some(new);
    }

    /// The end of a value's chain of replacements.
    pub fn resolve(&mut self, mut value: Value) -> Value {
        let mut end = value;
        while let Some(&Some(next)) = self.0.get(end) {
            end = next;
        }
        while value != end {
            value = self.0[value].replace(end).unwrap_or(end);
        }
        end
    }

    pub fn apply(mut self, function: &mut Function) {
        if !self.0.is_empty() {
            function.replace_uses(|value| self.resolve(value));
        }
    }
}
