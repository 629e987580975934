//! Remembers answers that are costly to look up.

use std::cell::RefCell;
use std::collections::BTreeMap;

pub struct Memo<Key, Value>(RefCell<BTreeMap<Key, Value>>);

impl<Key, Value> Default for Memo<Key, Value> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<Key: Ord, Value: Clone> Memo<Key, Value> {
    /// `look_up` runs only the first time, and may itself ask for other keys.
    pub fn get(&self, key: Key, look_up: impl FnOnce() -> Value) -> Value {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let value = look_up();
        self.0.borrow_mut().insert(key, value.clone());
        value
    }
}
