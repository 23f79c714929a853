//! Sorting a handful of items, such as an array's axes.

/// A stable sort in quadratic time. Each use of the standard library's sorts compiles about ten kilobytes of code.
pub fn sort_few_by_key<T, Key: PartialOrd>(items: &mut [T], key: impl Fn(&T) -> Key) {
    for end in 1..items.len() {
        let mut at = end;
        while at > 0 && key(&items[at]) < key(&items[at - 1]) {
            items.swap(at, at - 1);
            at -= 1;
        }
    }
}
