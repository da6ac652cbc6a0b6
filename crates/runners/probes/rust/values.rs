//! Reads a value by its type's name. Only the standard library's types are looked into, and a project's type can't
//! pass for one of them, as its name begins with its crate's.

use std::fmt::{Debug, Write as _};
use std::sync::atomic::Ordering::Relaxed;

use crate::layout::*;

#[derive(Default)]
struct Reading<'a> {
    kind: &'a str,
    number: Option<f64>,
    length: Option<usize>,
    /// Shown as it is, without quotes.
    text: Option<&'a str>,
    shown: Option<&'a dyn Debug>,
}

/// # Safety
/// `value` must lead to a value of the type called `name`, and `variant` to its discriminant.
#[allow(improper_ctypes_definitions)]
pub unsafe extern "C" fn report(site: u32, name: &str, value: *const (), variant: *const isize) {
    let Some(tape) = crate::listening().filter(|tape| tape.get(MODE) >= SAMPLE) else {
        return;
    };
    let Some((count, shapes)) = tape.counters(site) else {
        return;
    };
    let mut letter = [0; 4];
    // SAFETY: as the caller promises.
    let reading = unsafe { read(name, value, variant, &mut letter) };
    let is_new = shapes.fetch_or(reading.shape(), Relaxed) & reading.shape() == 0;
    if count.fetch_add(1, Relaxed) < SAMPLES_PER_SITE || is_new || tape.get(MODE) == TRACE {
        reading.write(|bytes| tape.append_value(site, bytes));
    }
}

unsafe fn read<'a>(
    name: &'a str,
    value: *const (),
    variant: *const isize,
    letter: &'a mut [u8; 4],
) -> Reading<'a> {
    let (mut name, mut value, mut direct) = (name, value, true);
    // SAFETY: each cast is to the type that the name spells out, or, for a length alone, to one of the same layout.
    unsafe {
        macro_rules! at {
            ($kind:ty) => {
                &*value.cast::<$kind>()
            };
        }
        // The value as a `$wrap` of one of the commonest types, if `$element` names one.
        macro_rules! shown {
            ($element:expr, $wrap:ident) => {
                shown!($element, $wrap, "u8" u8, "u16" u16, "u32" u32, "u64" u64, "usize" usize, "i32" i32, "i64" i64,
                    "isize" isize, "f64" f64, "bool" bool, "char" char, "&str" &str, "alloc::string::String" String)
            };
            ($element:expr, $wrap:ident, $($name:literal $kind:ty),*) => {
                match $element {
                    $($name => Some(at!($wrap<$kind>) as &dyn Debug),)*
                    _ => None,
                }
            };
        }
        macro_rules! numbers {
            ($($kind:ident)*) => {$(
                if name == stringify!($kind) {
                    let number = at!($kind);
                    return Reading { kind: name, number: Some(*number as f64), shown: Some(number), ..Reading::default() };
                }
            )*};
        }
        type Slice<'a, T> = &'a [T];
        let string = |kind, text: &'a str| Reading {
            kind,
            length: Some(text.len()),
            text: Some(text),
            ..Reading::default()
        };

        while let Some(target) = name
            .strip_prefix("&mut ")
            .or_else(|| name.strip_prefix('&'))
        {
            if target == "str" {
                return string("str", at!(&str));
            }
            if let Some(element) = inside(target, "[", "]").filter(|element| !is_array(element)) {
                let length = Some(at!(&[()]).len());
                return Reading {
                    kind: "slice",
                    length,
                    shown: shown!(element, Slice),
                    ..Reading::default()
                };
            }
            // A wide pointer begins with a thin one, and nothing below is read through one.
            (name, value, direct) = (target, *at!(*const ()), false);
        }
        numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);
        let named = |kind| Reading {
            kind,
            ..Reading::default()
        };
        let variant = |kinds: [&'a str; 2], unknown| {
            if direct {
                kinds[usize::from(*variant != 0)]
            } else {
                unknown
            }
        };
        if let Some(element) = inside(name, "alloc::vec::Vec<", ">")
            .filter(|element| !has_outside_brackets(element, ','))
        {
            Reading {
                length: Some(at!(Vec<u8>).len()),
                shown: shown!(element, Vec),
                ..named("Vec")
            }
        } else if let Some(element) = inside(name, "core::option::Option<", ">") {
            Reading {
                shown: shown!(element, Option),
                ..named(variant(["None", "Some"], "Option"))
            }
        } else if name.starts_with("core::result::Result<") {
            named(variant(["Ok", "Err"], "Result"))
        } else {
            match name {
                "bool" => Reading {
                    shown: Some(at!(bool)),
                    ..named(name)
                },
                "char" => Reading {
                    text: Some(at!(char).encode_utf8(letter)),
                    ..named(name)
                },
                "alloc::string::String" => string("String", at!(String)),
                "alloc::borrow::Cow<str>" | "alloc::borrow::Cow<'_, str>" => {
                    string("Cow", at!(std::borrow::Cow<str>))
                }
                "()" => named(name),
                _ if name.starts_with('(') => named("tuple"),
                _ if name.starts_with('[') => named("array"),
                _ => named(
                    name.split('<')
                        .next()
                        .and_then(|path| path.rsplit("::").next())
                        .unwrap_or(name),
                ),
            }
        }
    }
}

fn inside<'a>(name: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    name.strip_prefix(opening)?.strip_suffix(closing)
}

fn is_array(element: &str) -> bool {
    has_outside_brackets(element, ';')
}

fn has_outside_brackets(text: &str, wanted: char) -> bool {
    let mut depth = 0;
    text.chars().any(|letter| {
        depth += i32::from("<([".contains(letter)) - i32::from(">)]".contains(letter));
        letter == wanted && depth <= 0
    })
}

impl Reading<'_> {
    /// One bit for each variant, sign and emptiness that a value of one type can have.
    fn shape(&self) -> u64 {
        let sign = self.number.map_or(0, |number| {
            number.partial_cmp(&0.0).map_or(0, |sign| sign as i8 + 2)
        });
        let variant = matches!(self.kind, "None" | "Err");
        let kind = self.kind.len() % 4;
        1 << (sign as usize
            | (usize::from(self.length == Some(0)) << 2)
            | (usize::from(variant) << 3)
            | (kind << 4))
    }

    /// Not inlined, so that only a value that is kept pays for the buffer.
    #[inline(never)]
    fn write(&self, keep: impl FnOnce(&[u8])) {
        let mut buffer = Buffer {
            bytes: [0; 4 * MAX_TEXT + 1024],
            used: 0,
            letters_left: 256,
        };
        let _ = write!(buffer, "{}\0", self.kind);
        let _ = self.number.map(|number| write!(buffer, "{number:e}"));
        let _ = buffer.write_char('\0');
        let _ = self.length.map(|length| write!(buffer, "{length}"));
        buffer.letters_left = MAX_TEXT + 1;
        let _ = self.text.map(|text| write!(buffer, "\0{text}"));
        let _ = self.shown.map(|shown| write!(buffer, "\0{shown:?}"));
        keep(&buffer.bytes[..buffer.used]);
    }
}

/// Fails once it is full, which ends the formatting of a long value early.
struct Buffer {
    bytes: [u8; 4 * MAX_TEXT + 1024],
    used: usize,
    letters_left: usize,
}

impl std::fmt::Write for Buffer {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        for letter in text.chars() {
            self.letters_left = self.letters_left.checked_sub(1).ok_or(std::fmt::Error)?;
            let room = self
                .bytes
                .get_mut(self.used..self.used + letter.len_utf8())
                .ok_or(std::fmt::Error)?;
            self.used += letter.encode_utf8(room).len();
        }
        Ok(())
    }
}
