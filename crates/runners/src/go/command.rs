//! The user's `go test` command, read as `go` reads it.

use std::path::{Path, PathBuf};

use faultloc_harness::CommandLine;

use crate::kind::program_of;

/// The flags of `go test` that take a value, which may be the next word.
const WITH_VALUE: &str = "asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count covermode \
    coverpkg coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix ldflags \
    list memprofile memprofilerate mod modfile mutexprofile mutexprofilefraction o outputdir overlay p parallel pgo \
    pkgdir run shuffle skip tags timeout toolexec trace vet";
/// Its other flags. Any further one belongs to the tests.
const WITHOUT_VALUE: &str = "a artifacts asan benchmem buildvcs c cover failfast fullpath json linkshared modcacherw \
    msan n race short trimpath v work x";
/// On the command line these would override ours in `GOFLAGS`. Our stand-ins and our overlay serve them instead.
const TAKEN_OVER: [&str; 3] = ["exec", "overlay", "toolexec"];

#[derive(Debug, Default)]
pub struct GoCommand {
    /// Where `go` works, which `-C` may have changed.
    pub folder: PathBuf,
    pub program: String,
    flags: Vec<Flag>,
    /// Those of `GOFLAGS`.
    defaults: Vec<Flag>,
    pub packages: Vec<String>,
    /// What `go` passes on to each test binary.
    pub for_tests: Vec<String>,
}

#[derive(Debug, PartialEq)]
struct Flag {
    name: String,
    value: Option<String>,
}

impl GoCommand {
    /// Gives nothing for another command than `go test`.
    pub fn parse(words: &[String], folder: &Path) -> Option<Self> {
        let name = program_of(words);
        // golang.org/dl installs other versions under names such as `go1.22.0`.
        if name != "go" && !name.starts_with("go1.") {
            return None;
        }
        let mut command = Self {
            folder: folder.to_owned(),
            program: words[0].clone(),
            ..Self::default()
        };
        if command.program.contains('/') {
            command.program = folder.join(&words[0]).to_string_lossy().into_owned();
        }
        let (action, rest) = command.change_folder(&words[1..]).split_first()?;
        if action != "test" {
            return None;
        }
        let rest = command.change_folder(rest);
        command.read_arguments(rest);
        Some(command)
    }

    /// Takes in a `-C` at the start, and gives the words after it.
    fn change_folder<'a>(&mut self, words: &'a [String]) -> &'a [String] {
        let flag = words.first().and_then(|word| Flag::parse(word));
        let (folder, rest) = match (flag.filter(|flag| flag.name == "C"), words) {
            (
                Some(Flag {
                    value: Some(folder),
                    ..
                }),
                [_, rest @ ..],
            ) => (folder, rest),
            (Some(_), [_, folder, rest @ ..]) => (folder.clone(), rest),
            _ => return words,
        };
        let folder = self.folder.join(folder);
        self.folder = folder.canonicalize().unwrap_or(folder);
        rest
    }

    fn read_arguments(&mut self, words: &[String]) {
        let is_among =
            |names: &str, name: &str| names.split_whitespace().any(|known| known == name);
        let mut words = words.iter();
        let mut takes_packages = true;
        let mut may_be_value = false;
        while let Some(word) = words.next() {
            let is_value = std::mem::take(&mut may_be_value);
            match Flag::parse(word) {
                None if takes_packages => self.packages.push(word.clone()),
                None if is_value => self.for_tests.push(word.clone()),
                Some(mut flag)
                    if is_among(WITH_VALUE, &flag.name) || is_among(WITHOUT_VALUE, &flag.name) =>
                {
                    if flag.value.is_none() && is_among(WITH_VALUE, &flag.name) {
                        flag.value = words.next().cloned();
                    }
                    self.flags.push(flag);
                    takes_packages &= self.packages.is_empty();
                }
                Some(flag) if !matches!(flag.name.as_str(), "args" | "") => {
                    self.for_tests.push(word.clone());
                    may_be_value = flag.value.is_none();
                    takes_packages = false;
                }
                flag => {
                    // A plain word ends the flags as this does, but only where it stood.
                    if flag.is_none() {
                        self.for_tests.push("-args".to_owned());
                    }
                    self.for_tests.push(word.clone());
                    self.for_tests.extend(words.by_ref().cloned());
                }
            }
        }
    }

    pub fn set_defaults(&mut self, goflags: &str) {
        let words = shlex::split(goflags).unwrap_or_default();
        self.defaults = words.iter().filter_map(|word| Flag::parse(word)).collect();
    }

    /// The value that a flag ends up with. That of a flag which needs none is `true`.
    pub fn value(&self, name: &str) -> Option<&str> {
        let flag = self
            .defaults
            .iter()
            .chain(&self.flags)
            .rfind(|flag| flag.name == name)?;
        Some(flag.value.as_deref().unwrap_or("true"))
    }

    /// The command with its own flags, to which packages are still to be added.
    pub fn with_flags(&self) -> CommandLine {
        let own = self
            .flags
            .iter()
            .filter(|flag| !TAKEN_OVER.contains(&flag.name.as_str()));
        self.go(["test"]).args(own.map(Flag::word))
    }

    /// Another command of the same `go`, in the same folder.
    pub fn go<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> CommandLine {
        CommandLine::new([&self.program], &self.folder).args(arguments)
    }

    /// Whether it names the files of a package, which may have others, in place of packages.
    pub fn names_files(&self) -> bool {
        self.packages.iter().any(|package| package.ends_with(".go"))
    }
}

impl Flag {
    fn parse(word: &str) -> Option<Self> {
        let text = word.strip_prefix('-').filter(|text| !text.is_empty())?;
        let text = text.strip_prefix('-').unwrap_or(text);
        let text = text.strip_prefix("test.").unwrap_or(text);
        let (name, value) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (text, None),
        };
        Some(Self {
            name: name.to_owned(),
            value,
        })
    }

    fn word(&self) -> String {
        match &self.value {
            Some(value) => format!("-{}={value}", self.name),
            None => format!("-{}", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::kind::words;

    fn parse(line: &str) -> Option<GoCommand> {
        GoCommand::parse(&words(line), Path::new("/nowhere"))
    }

    #[test]
    fn flags_packages_and_the_tests_own_words_are_told_apart() {
        let command =
            parse("go test -tags db -exec sudo ./a ./b -update all -race -args -v x").unwrap();
        assert_eq!(command.with_flags().words, words("go test -tags=db -race"));
        assert_eq!(command.packages, words("./a ./b"));
        assert_eq!(command.for_tests, words("-update all -args -v x"));
        assert_eq!(command.value("exec"), Some("sudo"));
    }

    #[test]
    fn the_folder_may_be_changed_before_or_after_the_word_test() {
        for line in [
            "go -C app test",
            "go test -C=app",
            "go1.22.0 test -C app ./...",
        ] {
            assert_eq!(parse(line).unwrap().folder, Path::new("/nowhere/app"));
        }
        assert!(parse("go vet").is_none() && parse("cargo test").is_none());
    }

    #[test]
    fn the_command_line_overrides_goflags() {
        let mut command = parse("go test -p 1").unwrap();
        command.set_defaults("-p=4 -race '-exec=sudo -E'");
        let values = ["p", "race", "exec", "tags"].map(|name| command.value(name));
        assert_eq!(values, [Some("1"), Some("true"), Some("sudo -E"), None]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_command_that_is_put_together_again_means_the_same(
            line in "go test( (-v|--race|-run x|-test.count=2|-own|-own=1|-args|--|./a|x)){0,7}"
        ) {
            let first = parse(&line).unwrap();
            let again = first.with_flags().args(&first.packages).args(&first.for_tests);
            let second = GoCommand::parse(&again.words, &again.folder).unwrap();
            prop_assert_eq!(first.flags, second.flags);
            prop_assert_eq!(first.packages, second.packages);
            prop_assert_eq!(first.for_tests, second.for_tests);
        }
    }
}
