//! A static variable for generic code.
#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::fast::FixedState;

struct Entry {
    id: TypeId,
    value: Box<dyn Any + Send + Sync>,
    next: List,
}

type List = OnceLock<Box<Entry>>;

/// A hash table whose lists only grow, so that reading takes no lock. The compiler works out a type's place in it.
static LISTS: [List; 256] = [const { List::new() }; 256];

/// What `make` gave on the first call with its type.
#[inline]
pub fn once_for_type<V: Any + Send + Sync, Make: FnOnce() -> V>(make: Make) -> &'static V {
    let id = typeid::of::<Make>();
    let list = &LISTS[FixedState::default().hash_one(id) as usize % LISTS.len()];
    let entry = match list.get() {
        Some(first) if first.id == id => first,
        _ => find(list, id).unwrap_or_else(|| append(list, id, Box::new(make()))),
    };
    debug_assert!(entry.value.is::<V>());
    // SAFETY: the value came from a closure of this type, and that has one result type.
    unsafe { &*std::ptr::from_ref(&*entry.value).cast() }
}

fn find(list: &'static List, id: TypeId) -> Option<&'static Entry> {
    std::iter::successors(list.get(), |entry| entry.next.get()).map(Box::as_ref).find(|entry| entry.id == id)
}

/// The entry for `id`, which has this value unless another thread came first.
#[cold]
fn append(mut list: &'static List, id: TypeId, value: Box<dyn Any + Send + Sync>) -> &'static Entry {
    let mut new = Some(Box::new(Entry { id, value, next: List::new() }));
    loop {
        match list.get_or_init(|| new.take().expect("the loop ends once the entry is in the list")) {
            entry if entry.id == id => return entry,
            entry => list = &entry.next,
        }
    }
}
