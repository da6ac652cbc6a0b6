//! The first and last part of a stream.

use std::collections::VecDeque;

const KEPT: usize = 64 * 1024;

#[derive(Default)]
pub(crate) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(KEPT - self.head.len()));
        self.head.extend_from_slice(first);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(KEPT);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    pub(crate) fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.dropped > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_two_ends() {
        let mut capture = Capture::default();
        capture.push(b"first");
        (0..100).for_each(|_| capture.push(&[b'x'; 10_000]));
        capture.push(b"last");
        let text = capture.text();
        assert!(
            text.starts_with("first") && text.ends_with("last") && text.contains("bytes left out")
        );
        assert!(text.len() < 2 * KEPT + 100);
    }
}
