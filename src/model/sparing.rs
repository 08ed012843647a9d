//! For lists of which there are very many, most with one item.

pub trait PushSparing<T> {
    /// As `push`, except that the first item does not make room for three more.
    fn push_sparing(&mut self, item: T);
}

impl<T> PushSparing<T> for Vec<T> {
    #[inline]
    fn push_sparing(&mut self, item: T) {
        if self.is_empty() {
            self.reserve_exact(1);
        }
        self.push(item);
    }
}
