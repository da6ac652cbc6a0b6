//! Which files are worth searching, and what their paths say about them.

use faultloc_syntax::languages;
use rustc_hash::FxHashMap;

/// Languages that are searched alike.
pub(crate) struct Family {
    extensions: &'static str,
    keywords: &'static str,
    /// A function may be defined with no keyword before its name.
    pub bare_functions: bool,
}

const fn family(extensions: &'static str, keywords: &'static str, bare_functions: bool) -> Family {
    Family {
        extensions,
        keywords,
        bare_functions,
    }
}

/// Keywords that are English stop words already are left out.
static FAMILIES: [Family; 9] = [
    family(
        "py pyw pyx pxd pxi",
        "assert async await break class continue def del elif else except false finally global import lambda none \
         nonlocal pass raise return self true try yield",
        false,
    ),
    family(
        "rs",
        "async await break const continue crate dyn else enum extern false fn impl let loop match mod move mut pub \
         ref return self static struct super trait true type unsafe use",
        false,
    ),
    family(
        "java kt kts scala groovy cs dart swift",
        "abstract boolean break byte case catch char class continue default double else enum extends false final \
         finally float implements import instanceof int interface long new null package private protected public \
         return short static super switch synchronized throw throws true try void",
        true,
    ),
    family(
        "js mjs cjs jsx ts mts cts tsx vue svelte",
        "async await break case catch class const continue default else export extends false finally function import \
         instanceof let new null return super switch throw true try typeof undefined var void yield",
        true,
    ),
    family(
        "go",
        "break case chan const continue default defer else fallthrough false func go goto import interface map nil \
         package range return select struct switch true type var",
        false,
    ),
    family(
        "c h cc cpp cxx c++ hh hpp hxx cu m mm",
        "auto bool break case char class const continue default define double else endif enum extern false float goto \
         ifdef ifndef include inline int long namespace null nullptr private public return short signed sizeof static \
         struct switch template true typedef typename union unsigned virtual void",
        true,
    ),
    family(
        "rb php pl pm lua r jl ex exs erl hs ml clj lisp el zig nim cr fs f f90 elm sol tcl vb pas",
        "def else elsif end false function nil null return true",
        false,
    ),
    family(
        "sh bash zsh fish ps1 bat cmake",
        "done elif else esac fi function",
        true,
    ),
    family(
        "html htm css scss sass less sql jinja j2 erb hbs proto graphql tf",
        "",
        false,
    ),
];

pub(crate) fn family_of(path: &str) -> Option<usize> {
    let (_, extension) = path.rsplit_once('.')?;
    FAMILIES.iter().position(|family| {
        family
            .extensions
            .split(' ')
            .any(|own| own.eq_ignore_ascii_case(extension))
    })
}

pub(crate) fn has_bare_functions(path: &str) -> bool {
    family_of(path).is_some_and(|family| FAMILIES[family].bare_functions)
}

/// For each file, how many files its language has, as a share of those of the commonest language.
pub(crate) fn language_shares(paths: &[&str]) -> Vec<f64> {
    let families: Vec<_> = paths.iter().map(|path| family_of(path)).collect();
    let mut counts = FxHashMap::<_, f64>::default();
    families
        .iter()
        .for_each(|family| *counts.entry(family).or_default() += 1.0);
    let most = counts.values().copied().fold(1.0, f64::max);
    families
        .iter()
        .map(|family| counts[family] / most)
        .collect()
}

/// The keywords of the project's main languages. One list serves for every file and the report, or a keyword would
/// pass for a rare word wherever another language's comments use it.
pub(crate) fn keywords(paths: &[&str]) -> impl Iterator<Item = &'static str> + use<> {
    let mut is_main = [false; FAMILIES.len()];
    for (path, _) in paths
        .iter()
        .zip(language_shares(paths))
        .filter(|(_, share)| *share >= 0.25)
    {
        family_of(path)
            .into_iter()
            .for_each(|family| is_main[family] = true);
    }
    FAMILIES
        .iter()
        .zip(is_main)
        .filter(|(_, is_main)| *is_main)
        .flat_map(|(it, _)| it.keywords.split_whitespace())
}

pub(crate) fn is_markup(path: &str) -> bool {
    family_of(path).is_some_and(|family| FAMILIES[family].keywords.is_empty())
}

pub fn is_source(path: &str) -> bool {
    family_of(path).is_some()
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').skip(1)
}

/// Whether a path is that of someone else's code, or of a tool's output.
pub fn is_foreign(path: &str) -> bool {
    const FOLDERS: &str = "vendor vendored _vendor _vendored third_party third-party thirdparty 3rdparty extern \
                           node_modules bower_components site-packages __generated__";
    const STARTS: [&str; 5] = [
        "dist/",
        "target/",
        "build/lib",
        "build/generated/",
        "htmlcov/",
    ];
    const ENDS: [&str; 8] = [
        ".min.js",
        ".min.css",
        ".bundle.js",
        "_pb2.py",
        "_pb2_grpc.py",
        ".pb.go",
        ".pb.cc",
        ".pb.h",
    ];
    // Java's folders are packages, which any word may name.
    let is_package = path.contains("src/main/");
    !is_package && folders(path).any(|folder| FOLDERS.split(' ').any(|own| own == folder))
        || STARTS.iter().any(|start| path.starts_with(start))
        || ENDS.iter().any(|end| path.ends_with(end))
}

/// Whether a text is binary or minified, or opens with a comment that says that a tool wrote it.
pub fn is_machine_made(text: &str) -> bool {
    const MARKS: [&str; 8] = [
        "@generated",
        "code generated by",
        "generated by cython",
        "auto-generated by",
        "autogenerated by",
        "automatically generated by",
        "generated automatically by",
        "do not edit",
    ];
    let head = &text[..text.floor_char_boundary(8192)];
    let is_minified = head.len() > 4096
        && text.len() / (memchr::memchr_iter(b'\n', text.as_bytes()).count() + 1) > 500;
    let comments = head
        .lines()
        .take(5)
        .filter(|line| line.trim_start().starts_with(['#', '/', '*', '<', '-']));
    head.contains('\0')
        || is_minified
        || comments
            .map(str::to_lowercase)
            .any(|line| MARKS.iter().any(|mark| line.contains(mark)))
}

/// Whether a file is a test, an example or documentation.
pub(crate) fn is_auxiliary(path: &str) -> bool {
    const FOLDERS: &str =
        "tests __tests__ spec testdata example examples doc docs benches benchmarks";
    // A folder named `test` deep in a package is as often a library for its users' tests.
    let is_named = |folder: &str| FOLDERS.split(' ').any(|own| own == folder);
    let outside_packages = path.split("src/main/").next().unwrap_or(path);
    path.starts_with("test/")
        || folders(outside_packages).any(is_named)
        || languages::of(path).is_some_and(|language| language.is_test_file(path))
}
