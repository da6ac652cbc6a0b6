//! For each language, a probe that reports nothing and chooses no mutant.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use faultloc_core::Program;
use faultloc_instrument::{Emitter, ProbeCalls};

/// Where the probe is put, from the project's root.
pub const FOLDER: &str = "idleprobe";

const C: &str = r#"#ifndef HIT
#ifdef __cplusplus
#define AT_RUN_TIME(call, otherwise) (__builtin_is_constant_evaluated() ? (otherwise) : (call))
#else
#define AT_RUN_TIME(call, otherwise) (call)
#endif
__attribute__((weak)) int idle_zero;
#define HIT(site) ((void)AT_RUN_TIME(idle_zero, 0))
#define CHOSEN(mutant) AT_RUN_TIME(idle_zero, 0)
#define TEST_OF(site, ...) AT_RUN_TIME(idle_zero ^ !!(__VA_ARGS__), !!(__VA_ARGS__))
#endif
"#;

const GO: &str = "package idleprobe
func Hit(site int) {}
func Chosen(mutant int) bool { return false }
func Test(site int, outcome bool) bool { return outcome }
";

const JAVA: &str = "package idleprobe;
public class Idle {
    public static boolean hit(int site) { return false; }
    public static boolean chosen(int mutant) { return false; }
    public static boolean test(int site, boolean outcome) { return outcome; }
}
";

/// A function declaration is hoisted, so it is there even if imports go round in a circle.
const JAVASCRIPT: &str = "\nfunction idleProbe(site, outcome) { return outcome }\n";

const RUST: &str = "#![no_std]
pub const fn hit(_: u32) {}
pub const fn step(_: u32) {}
pub const fn tick() {}
pub const fn condition(_: u32, outcome: bool) -> bool { outcome }
pub const fn matched(_: u32, _: bool) {}
pub const fn choice(_: u32) -> u32 { 0 }
pub const fn value<T>(_: u32, _: &T) {}
pub const fn result<T>(_: u32, result: T) -> T { result }
pub struct Formatting;
pub fn formatting() -> Formatting { Formatting }
pub struct Same<T>(core::marker::PhantomData<fn(T) -> T>);
impl<T> Same<T> {
    pub const TYPE: Self = Same(core::marker::PhantomData);
    pub const fn of(self, value: T) -> T { value }
}
pub mod constant { pub use crate::*; }
";

pub fn emitter(path: &str, go_module: &str) -> Option<Emitter> {
    let calls = |hit: &str, is_chosen: &str, before_condition: &str| ProbeCalls {
        hit: hit.to_owned(),
        hit_as_false: hit.to_owned(),
        is_chosen: is_chosen.to_owned(),
        before_condition: before_condition.to_owned(),
        after_condition: ")".to_owned(),
        ..ProbeCalls::default()
    };
    let calls = match faultloc_syntax::languages::of(path)?.name() {
        "Rust" => return Some(Emitter::Rust),
        "C" | "C++" => ProbeCalls {
            prologue: "#include <idle_probe.h>\n".to_owned(),
            ..calls("HIT($)", "CHOSEN($)", "TEST_OF($, ")
        },
        "Go" => ProbeCalls {
            prologue: format!("; import idleprobe \"{go_module}/{FOLDER}\""),
            epilogue: "var _ = idleprobe.Hit\n".to_owned(),
            ..calls(
                "idleprobe.Hit($)",
                "idleprobe.Chosen($)",
                "idleprobe.Test($, ",
            )
        },
        "Java" => calls(
            "idleprobe.Idle.hit($)",
            "idleprobe.Idle.chosen($)",
            "idleprobe.Idle.test($, ",
        ),
        _ => ProbeCalls {
            after_condition: "))".to_owned(),
            epilogue: JAVASCRIPT.to_owned(),
            ..calls("idleProbe($)", "idleProbe($, false)", "(idleProbe)($, !!(")
        },
    };
    Some(Emitter::Braces(calls))
}

pub fn go_module(root: &Path) -> String {
    let manifest = fs_err::read_to_string(root.join("go.mod")).unwrap_or_default();
    let name = manifest
        .lines()
        .find_map(|line| line.strip_prefix("module "));
    name.unwrap_or_default().trim().to_owned()
}

pub fn install(root: &Path, program: &Program) -> Result<()> {
    let folder = root.join(FOLDER);
    fs_err::create_dir_all(&folder)?;
    for (name, text) in [
        ("idle_probe.h", C),
        ("idle.go", GO),
        ("Idle.java", JAVA),
        ("idle.rs", RUST),
    ] {
        fs_err::write(folder.join(name), text)?;
    }
    if program.files.iter().any(|file| file.path.ends_with(".rs")) {
        let options = [
            "--edition=2021",
            "--crate-type=lib",
            "--crate-name=__faultloc",
            "idle.rs",
        ];
        ensure!(
            Command::new("rustc")
                .args(options)
                .current_dir(&folder)
                .status()?
                .success(),
            "the probe does not build"
        );
    }
    Ok(())
}

/// Tells the tools where the probe is. A Java command names its file itself.
pub fn announce(root: &Path, command: &mut Command) {
    let folder = root.join(FOLDER);
    let library = folder.join("lib__faultloc.rlib");
    command.env("CPATH", &folder);
    if library.exists() {
        let flags = format!(
            "--cap-lints allow -L {} --extern __faultloc={}",
            folder.display(),
            library.display()
        );
        command.env("RUSTFLAGS", &flags).env("RUSTDOCFLAGS", &flags);
    }
}
