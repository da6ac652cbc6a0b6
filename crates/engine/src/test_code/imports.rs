//! Which of a project's files a file imports, as far as its lines tell without a build system.

use std::collections::HashMap;

use faultloc_core::SourceFile;
use faultloc_syntax::languages;

pub(super) struct Import {
    /// A position in the list of files.
    pub file: usize,
    /// It is compiled only for tests.
    pub is_for_tests: bool,
}

/// How a language names what it imports. Java needs none: its source sets say what is a test.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Style {
    Python,
    JavaScript,
    Rust,
    Go,
    C,
}

/// The files of each module, by the path that an import resolves to.
pub(super) struct Modules(HashMap<(Style, String), Vec<usize>>);

impl Style {
    fn of(path: &str) -> Option<Self> {
        match languages::of(path)?.name() {
            "Python" => Some(Self::Python),
            "JavaScript" | "TypeScript" | "TSX" => Some(Self::JavaScript),
            "Rust" => Some(Self::Rust),
            "Go" => Some(Self::Go),
            "C" | "C++" => Some(Self::C),
            _ => None,
        }
    }
}

impl Modules {
    pub fn new(files: &[SourceFile]) -> Self {
        let mut modules: HashMap<_, Vec<usize>> = HashMap::new();
        for (position, file) in files.iter().enumerate() {
            let Some(style) = Style::of(&file.path) else {
                continue;
            };
            let stem = without_extension(&file.path);
            let stands_for_folder =
                matches!(stem.rsplit('/').next(), Some("__init__" | "index" | "mod"));
            let names = match style {
                Style::C => vec![file.path.as_str()],
                Style::Go if file.is_test => vec![],
                Style::Go => vec![folder_of(stem)],
                _ if stands_for_folder => vec![stem, folder_of(stem)],
                _ => vec![stem],
            };
            for name in names {
                modules
                    .entry((style, name.to_owned()))
                    .or_default()
                    .push(position);
            }
        }
        Self(modules)
    }

    pub fn imported_by(&self, file: &SourceFile) -> Vec<Import> {
        let (Some(style), Some(text)) = (Style::of(&file.path), &file.text) else {
            return Vec::new();
        };
        let folder = folder_of(&file.path);
        let mut for_tests = Vec::new();
        let always = match style {
            Style::Python => python(folder, text),
            Style::JavaScript => javascript(folder, text),
            Style::Rust => rust(&file.path, text, &mut for_tests),
            Style::Go => go(text),
            Style::C => c(folder, text),
        };
        let mut imports = Vec::new();
        for (names, is_for_tests) in [(always, false), (for_tests, true)] {
            for name in names {
                for &file in self.0.get(&(style, name)).into_iter().flatten() {
                    imports.push(Import { file, is_for_tests });
                }
            }
        }
        imports
    }
}

fn python(folder: &str, text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut lines = text.lines().map(str::trim);
    while let Some(line) = lines.next() {
        let mut modules = Vec::new();
        if let Some(list) = line.strip_prefix("import ") {
            modules.extend(first_words(list).map(str::to_owned));
        } else if let Some(rest) = line.strip_prefix("from ")
            && let Some((package, list)) = rest.split_once(" import ")
        {
            let mut list = list.to_owned();
            while list.starts_with('(')
                && !list.contains(')')
                && let Some(more) = lines.next()
            {
                list += more;
            }
            // Each name may be a module of the package.
            let joint = if package.ends_with('.') { "" } else { "." };
            let names = first_words(list.trim_matches(['(', ')']));
            modules.extend(names.map(|name| format!("{package}{joint}{name}")));
        }
        for module in modules {
            let name = module.trim_start_matches('.');
            let bases: Vec<&str> = match module.len() - name.len() {
                0 => upward(folder).chain(["src", "lib"]).collect(),
                dots => upward(folder).nth(dots - 1).into_iter().collect(),
            };
            // Importing a module imports the packages around it.
            let name = name.replace('.', "/");
            for package in upward(&name).filter(|package| !package.is_empty()) {
                paths.extend(bases.iter().map(|base| join(base, package)));
            }
        }
    }
    paths
}

fn javascript(folder: &str, text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for line in text.lines() {
        if ["import", "from ", "require("]
            .iter()
            .any(|word| line.contains(word))
        {
            for name in quoted(line).filter(|name| name.starts_with('.')) {
                let path = join(folder, name);
                paths.push(without_extension(&path).to_owned());
                paths.push(path);
            }
        }
    }
    paths
}

/// The modules that a file declares. Those under `#[cfg(test)]` go to `for_tests` instead.
fn rust(path: &str, text: &str, for_tests: &mut Vec<String>) -> Vec<String> {
    let stem = without_extension(path);
    let parent = match stem.rsplit('/').next() {
        Some("lib" | "main" | "mod") => folder_of(stem),
        _ => stem,
    };
    let mut paths = Vec::new();
    let mut attributes = String::new();
    // An indented declaration belongs to an inline module, whose attributes we have not followed.
    for line in text
        .lines()
        .filter(|line| !line.starts_with([' ', '\t', '/']))
    {
        if line.starts_with("#[") {
            attributes += line;
        }
        if let Some(declaration) = line.trim_end().strip_suffix(';')
            && let [name, "mod", ..] = declaration.rsplit(' ').collect::<Vec<_>>()[..]
        {
            if attributes.contains("#[cfg(test)]") {
                for_tests.push(join(parent, name));
            } else if !attributes.contains("test") {
                paths.push(join(parent, name));
            }
        }
        if !line.trim_end().ends_with(']') {
            attributes.clear();
        }
    }
    paths
}

/// An import names the module and then the folder. Any of its endings may be that folder.
fn go(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for line in text.lines().take_while(|line| !line.starts_with("func ")) {
        for name in quoted(line) {
            let endings = name.match_indices('/').map(|(slash, _)| &name[slash + 1..]);
            paths.extend(endings.map(str::to_owned));
        }
    }
    paths
}

fn c(folder: &str, text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for line in text.lines().filter(|line| line.starts_with("#include")) {
        for name in quoted(line) {
            let bases = upward(folder).chain(["include", "src"]);
            paths.extend(bases.map(|base| join(base, name)));
        }
    }
    paths
}

/// The first word of each item in a list such as `a as b, c`.
fn first_words(list: &str) -> impl Iterator<Item = &str> {
    list.split(',')
        .filter_map(|item| item.split_whitespace().next())
}

fn quoted(line: &str) -> impl Iterator<Item = &str> {
    line.split(['"', '\'']).skip(1).step_by(2)
}

pub(super) fn without_extension(path: &str) -> &str {
    match path.rsplit_once('.') {
        Some((stem, extension)) if !extension.contains('/') => stem,
        _ => path,
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// A folder and those above it. The last is the root, which is empty.
fn upward(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |below| {
        (!below.is_empty()).then(|| folder_of(below))
    })
}

/// Joins two paths, and resolves `.` and `..`.
fn join(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            name => parts.push(name),
        }
    }
    parts.join("/")
}
