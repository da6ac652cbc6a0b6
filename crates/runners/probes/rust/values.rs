//! Reads a value by its type's name. Only the standard library's types are looked into, and a project's type can't
//! pass for one of them, as its name begins with its crate's.

use std::fmt::Debug;
use std::sync::atomic::Ordering::Relaxed;

use crate::config::Mode;
use crate::line::Line;
use crate::session::Session;

/// So many values of a site are reported whatever they are.
const SAMPLES_PER_SITE: u64 = 16;
const MOST_LETTERS_OF_TEXT: usize = 2000;
const MOST_LETTERS_OF_NAME: usize = 128;
/// A letter takes at most four bytes.
const LINE_BYTES: usize = 4 * (MOST_LETTERS_OF_TEXT + 2 * MOST_LETTERS_OF_NAME);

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
    let Some(session) = crate::listening() else {
        return;
    };
    let mode = session.config.mode;
    let is_watched = matches!(mode, Mode::Sample | Mode::Trace);
    let Some(state) = session.site(site).filter(|_| is_watched) else {
        return;
    };
    let mut letter = [0; 4];
    // SAFETY: as the caller promises.
    let reading = unsafe { read(name, value, variant, &mut letter) };
    let is_new = state.mark(reading.shape());
    if state.count.fetch_add(1, Relaxed) < SAMPLES_PER_SITE || is_new || mode == Mode::Trace {
        reading.send(session, site);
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
    fn send(&self, session: &Session, site: u32) {
        let mut line = Line::<LINE_BYTES>::new(session.process, "value");
        line.number(site);
        line.text(format_args!("{}", self.kind), MOST_LETTERS_OF_NAME);
        match self.number {
            Some(number) => line.text(format_args!("{number:e}"), MOST_LETTERS_OF_NAME),
            None => line.word(b""),
        };
        match self.length {
            Some(length) => line.number(length as u64),
            None => line.word(b""),
        };
        if let Some(text) = self.text {
            line.text(format_args!("{text}"), MOST_LETTERS_OF_TEXT);
        } else if let Some(shown) = self.shown {
            line.text(format_args!("{shown:?}"), MOST_LETTERS_OF_TEXT);
        }
        session.observe(&mut line);
    }
}
