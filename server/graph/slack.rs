//! Gives back the room that a long list has grown into and not filled.

/// The allocator would not move a block for `shrink_to_fit`. Some room stays, so that a few more items move nothing.
pub(super) fn trim<T>(list: &mut Vec<T>) {
    if list.capacity() > list.len() + list.len() / 8 {
        let mut tight = Vec::with_capacity(list.len() + list.len() / 16);
        tight.append(list);
        *list = tight;
    }
}
