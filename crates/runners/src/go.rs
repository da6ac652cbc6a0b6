//! `go test`. The user's command builds the tests, and a script that stands in for running them keeps the binaries.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use faultloc_core::runner::{Error, Result, Runner, Version};
use faultloc_core::{Failure, FileId, Frame, Program, Verdict};
use faultloc_exec::{Finished, write_script};
use faultloc_instrument::braces::{Spelling, go_tests};
use faultloc_syntax::languages::go::Go;
use faultloc_syntax::{Language, Source};

use crate::invocation::{program_of, words};
use crate::staged::launch::Job;
use crate::staged::log::Record;
use crate::staged::stage::Stage;
use crate::staged::{Audience, Staged, Toolchain};
use crate::{Invocation, Kind};

const PROBE: &str = "faultlocprobe";
/// What the probe has an example print in place of running.
const LEFT_OUT: &str = "got:\nleft out by faultloc\n";
/// Keeps the binary, and notes its folder and its arguments.
const KEEPER: &str = r#"kept=$(mktemp -d "$(dirname "$0")/XXXXXX") && cp "$1" "$kept/test" && shift && printf '%s\0' "$PWD" "$@" >"$kept/call""#;

pub struct GoTest;

struct Tools {
    words: Vec<String>,
    module: String,
    root: PathBuf,
    packages: Vec<Package>,
}

#[derive(Clone)]
struct Package {
    name: String,
    binary: PathBuf,
    folder: String,
    arguments: Vec<String>,
}

impl Kind for GoTest {
    fn usual_command(&self) -> &'static str {
        "go test ./..."
    }

    fn languages(&self) -> &'static [&'static dyn Language] {
        &[&Go]
    }

    fn recognizes(&self, words: &[String]) -> bool {
        program_of(words) == "go" && words.get(1).is_some_and(|word| word == "test")
    }

    fn detect(&self, folder: &Path) -> Option<Vec<String>> {
        folder
            .join("go.mod")
            .is_file()
            .then(|| words(self.usual_command()))
    }

    fn root(&self, _words: &[String], folder: &Path) -> Result<PathBuf> {
        let root = folder
            .ancestors()
            .find(|above| above.join("go.mod").is_file());
        root.map(Path::to_owned).ok_or_else(|| {
            Error::CannotRun("there is no go.mod here or above; start inside one module".to_owned())
        })
    }

    fn runner(&self, invocation: Invocation) -> Result<Box<dyn Runner>> {
        let manifest = fs::read_to_string(invocation.root.join("go.mod"))?;
        let module = manifest.lines().find_map(|line| {
            line.trim_start_matches('\u{feff}')
                .trim()
                .strip_prefix("module")?
                .split_whitespace()
                .next()
        });
        let module = module
            .ok_or_else(|| Error::CannotRun("go.mod names no module".to_owned()))?
            .trim_matches('"')
            .to_owned();
        // We read the tests' own output, and rival coverage would only slow them.
        let is_kept = |word: &&String| {
            !["-json", "-cover"]
                .iter()
                .any(|own| word.starts_with(own) && (word.contains('=') || *word == own))
        };
        let words = invocation.words.iter().filter(is_kept).cloned().collect();
        Staged::runner(
            Tools {
                words,
                module,
                root: invocation.root.clone(),
                packages: Vec::new(),
            },
            &invocation,
        )
    }
}

impl Tools {
    /// What imports the probe into a file, and what makes sure that it is used. Another module can't import it.
    fn import(&self, path: &str) -> Option<[String; 2]> {
        let mut folders = Path::new(path)
            .ancestors()
            .skip(1)
            .filter(|folder| !folder.as_os_str().is_empty());
        let is_own = !folders.any(|folder| self.root.join(folder).join("go.mod").exists());
        is_own.then(|| {
            [
                format!("; import __fl \"{}/{PROBE}\"", self.module),
                "\nvar _ = __fl.H\n".to_owned(),
            ]
        })
    }
}

impl Toolchain for Tools {
    fn name(&self) -> &'static str {
        "go test"
    }

    fn spelling(&self, program: &Program, file: FileId) -> Option<Spelling> {
        let ([opening, closing], condition) = (
            self.import(&program.file(file).path)?,
            ["__fl.C($, ".to_owned(), ")".to_owned()],
        );
        Some(Spelling {
            hit: "__fl.H($)".to_owned(),
            chosen: "__fl.M($)".to_owned(),
            condition,
            opening,
            closing,
        })
    }

    fn equip(&self, program: &Program, sites: usize, texts: &mut Version) {
        for file in program
            .files
            .iter()
            .filter(|file| file.path.ends_with("_test.go"))
        {
            if let (Some([import, using]), Some(text)) = (self.import(&file.path), &file.text) {
                texts.insert(
                    file.path.clone(),
                    Some((go_tests(&Source::parse(&Go, text), &import) + &using).into()),
                );
            }
        }
        // A round number stays the same from one build to the next, and with it the compiler's work.
        let count = format!(
            "package {PROBE}\n\nconst sites = {}\n",
            (program.elements.len() + 4096)
                .max(sites)
                .next_multiple_of(8192)
        );
        texts.insert(
            format!("{PROBE}/probe.go"),
            Some(include_str!("../probes/go/probe.go").into()),
        );
        texts.insert(format!("{PROBE}/sites.go"), Some(count.into()));
    }

    fn build(&mut self, stage: &Stage, _audience: Audience) -> Result<()> {
        let kept = stage.scratch.path().join("binaries");
        let _ = fs::remove_dir_all(&kept);
        write_script(&stage.scratch.folder("binaries")?.join("keep"), KEEPER)?;
        let own = [
            "-vet=off".to_owned(),
            "-gcflags=-e".to_owned(),
            format!("-exec='{}'", kept.join("keep").display()),
        ];
        let mut command = stage.command(&[&self.words[..2], &own, &self.words[2..]].concat());
        command.env("GOWORK", "off");
        stage.compile(command)?;
        let package = |entry: fs::DirEntry| {
            let call = fs::read_to_string(entry.path().join("call")).ok()?;
            let (folder, arguments) = call.split_once('\0')?;
            let name = format!("{}/{}", self.module, stage.relative(folder))
                .trim_end_matches('/')
                .to_owned();
            let is_kept = |word: &&str| {
                ![
                    "-test.timeout",
                    "-test.failfast",
                    "-test.shuffle",
                    "-test.count",
                    "-test.v",
                    "-test.testlogfile",
                ]
                .iter()
                .any(|own| word.starts_with(own))
            };
            let arguments = arguments
                .split_terminator('\0')
                .filter(is_kept)
                .map(str::to_owned)
                .collect();
            Some(Package {
                name,
                binary: entry.path().join("test"),
                folder: folder.to_owned(),
                arguments,
            })
        };
        self.packages = fs::read_dir(kept)?.flatten().filter_map(package).collect();
        self.packages.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }

    fn jobs(&self, _stage: &Stage, audience: Audience) -> Result<Vec<Job>> {
        let job = |package: &Package| {
            let (mut package, prefix) = (package.clone(), format!("{}::", package.name));
            if let Audience::Some(tests) | Audience::Added(tests, _) = audience {
                let names = Vec::from_iter(
                    tests
                        .iter()
                        .filter_map(|it| it.test.id.strip_prefix(&prefix)?.split('/').next()),
                );
                package.arguments.push(format!(
                    "-test.run=^({})$",
                    Some(names).filter(|names| !names.is_empty())?.join("|")
                ));
            }
            let command = move || {
                let mut command = Command::new(&package.binary);
                command
                    .args(&package.arguments)
                    .current_dir(&package.folder)
                    .env("PWD", &package.folder);
                command
            };
            Some(Job {
                prefix,
                is_bounded: !self.words.iter().any(|word| word == "-race"),
                ..Job::new(command)
            })
        };
        Ok(self.packages.iter().filter_map(job).collect())
    }

    /// Only the output has a failure's words, and the failures of examples.
    fn interpret(
        &self,
        _stage: &Stage,
        job: &Job,
        finished: &Finished,
        records: &mut Vec<Record>,
    ) -> Result<()> {
        for section in finished
            .stdout
            .split("--- FAIL: ")
            .skip(1)
            .filter(|section| !section.contains(LEFT_OUT))
        {
            let (heading, body) = section.split_once('\n').unwrap_or((section, ""));
            let id = format!(
                "{}{}",
                job.prefix,
                heading.rsplit_once(" (").map_or(heading, |(name, _)| name)
            );
            let body = Vec::from_iter(
                body.lines()
                    .take_while(|line| *line != "FAIL")
                    .map(str::trim),
            )
            .join("\n");
            if !records
                .iter()
                .any(|it| format!("{}/", it.test.id).starts_with(&format!("{id}/")))
            {
                records.push(Record::new(id.clone(), Verdict::Failed, ""));
            }
            let Some(test) = records
                .iter_mut()
                .rev()
                .map(|it| &mut it.test)
                .find(|it| it.id == id)
            else {
                continue;
            };
            if test.verdict.passes() {
                (test.verdict, test.failure) = (Verdict::Failed, Some(Failure::default()));
            }
            if let Some(failure) = test
                .failure
                .as_mut()
                .filter(|failure| failure.message.is_empty())
            {
                let place = body
                    .split_once(".go:")
                    .and_then(|(file, rest)| Some((file, rest.split_once(':')?)));
                let frame = place.and_then(|(file, (line, _))| {
                    Some(Frame {
                        file: format!("{file}.go"),
                        line: line.parse().ok()?,
                        function: String::new(),
                    })
                });
                failure.message = place
                    .filter(|_| frame.is_some())
                    .map_or(&body[..], |(_, (_, rest))| rest)
                    .trim()
                    .to_owned();
                failure.frames.extend(frame);
            }
        }
        if records.is_empty() && !finished.status.success() {
            records.push(Record::new(
                format!("{}TestMain", job.prefix),
                Verdict::Failed,
                &finished.stderr,
            ));
        }
        Ok(())
    }

    fn start_cost(&self) -> u64 {
        1
    }

    fn is_parallel(&self) -> bool {
        !self.words.windows(2).any(|pair| pair == ["-p", "1"])
            && !self.words.iter().any(|word| word == "-p=1")
    }
}
