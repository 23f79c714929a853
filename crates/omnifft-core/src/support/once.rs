//! A static variable for generic code.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;

use parking_lot::RwLock;

/// What `make` gave on the first call with its type.
pub fn once_for_type<V: Any + Send + Sync, Make: FnOnce() -> V>(make: Make) -> &'static V {
    static VALUES: RwLock<BTreeMap<TypeId, &'static (dyn Any + Send + Sync)>> = RwLock::new(BTreeMap::new());
    let known = VALUES.read().get(&typeid::of::<Make>()).copied();
    let value = known.unwrap_or_else(|| {
        let value = make();
        *VALUES.write().entry(typeid::of::<Make>()).or_insert_with(|| Box::leak(Box::new(value)))
    });
    value.downcast_ref().expect("a closure has one result type")
}
