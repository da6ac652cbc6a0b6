//! One line of the file of events, built on the stack.

use std::fmt::{self, Write};

/// Room for an event whose fields are numbers.
pub const SHORT: usize = 96;

pub struct Line<const ROOM: usize> {
    bytes: [u8; ROOM],
    used: usize,
}

/// A field of text. It fails once it is full, which ends the formatting of a long value early.
struct Field<'a, const ROOM: usize> {
    line: &'a mut Line<ROOM>,
    letters_left: usize,
}

impl<const ROOM: usize> Line<ROOM> {
    /// An event of this process, about whichever test is running.
    pub fn new(process: u32, event: &str) -> Self {
        let mut line = Self {
            bytes: [0; ROOM],
            used: 0,
        };
        line.push_digits(process.into());
        line.word(b"*").word(event.as_bytes());
        line
    }

    /// Adds a field that needs no escapes.
    pub fn word(&mut self, word: &[u8]) -> &mut Self {
        self.push(b"\t");
        self.push(word);
        self
    }

    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        self.push(b"\t");
        self.push_digits(number.into());
        self
    }

    pub fn text(&mut self, text: fmt::Arguments, most_letters: usize) -> &mut Self {
        self.push(b"\t");
        let mut field = Field {
            line: self,
            letters_left: most_letters,
        };
        let _ = field.write_fmt(text);
        self
    }

    /// The whole line, with its line break.
    pub fn finish(&mut self) -> &[u8] {
        self.used = self.used.min(ROOM - 1);
        self.push(b"\n");
        self.bytes.get(..self.used).unwrap_or_default()
    }

    /// What does not fit is left out.
    fn push(&mut self, bytes: &[u8]) {
        if let Some(room) = self.bytes.get_mut(self.used..self.used + bytes.len()) {
            room.copy_from_slice(bytes);
            self.used += bytes.len();
        }
    }

    /// A trace has millions of numbers, and `fmt` would take most of its time.
    fn push_digits(&mut self, mut number: u64) {
        let count = number.checked_ilog10().unwrap_or(0) as usize + 1;
        if let Some(room) = self.bytes.get_mut(self.used..self.used + count) {
            for slot in room.iter_mut().rev() {
                *slot = b'0' + (number % 10) as u8;
                number /= 10;
            }
            self.used += count;
        }
    }
}

impl<const ROOM: usize> Write for Field<'_, ROOM> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for letter in text.chars() {
            self.letters_left = self.letters_left.checked_sub(1).ok_or(fmt::Error)?;
            match letter {
                '\\' => self.line.push(b"\\\\"),
                '\t' => self.line.push(b"\\t"),
                '\n' => self.line.push(b"\\n"),
                '\r' => self.line.push(b"\\r"),
                _ => self.line.push(letter.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        Ok(())
    }
}
