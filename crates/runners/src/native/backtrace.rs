//! Turns the addresses that the probe saved at a crash into frames. See `probes/c/backtrace.h`.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faultloc_core::Frame;
use faultloc_exec::Cancel;
use faultloc_harness::{CommandLine, Workspace};
use parking_lot::Mutex;

const PREFIX: &str = "crash-";

/// Remembers what it has looked up, since many mutants crash in the same place. It serves one build.
pub struct Symbolizer {
    workspace: Arc<Workspace>,
    cancel: Cancel,
    known: Mutex<HashMap<Address, Vec<Frame>>>,
}

/// A place in a program or a shared library.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Address {
    module: PathBuf,
    /// Where the module's first byte was loaded.
    base: u64,
    offset: u64,
}

/// One line of `/proc/self/maps`.
struct Mapping<'a> {
    addresses: Range<u64>,
    file: &'a str,
}

/// The backtrace that a test's process has left in a job's folder. Without a writer, any test's.
pub fn saved_in(job: &Path, writer: &str) -> Option<String> {
    if !writer.is_empty() {
        return std::fs::read_to_string(job.join(format!("{PREFIX}{writer}"))).ok();
    }
    let mut entries = std::fs::read_dir(job).ok()?.flatten();
    let entry = entries.find(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX))?;
    std::fs::read_to_string(entry.path()).ok()
}

impl Symbolizer {
    pub fn new(workspace: &Arc<Workspace>, cancel: &Cancel) -> Self {
        Self {
            workspace: workspace.clone(),
            cancel: cancel.clone(),
            known: Mutex::default(),
        }
    }

    /// The frames in the project's own programs and libraries. There are none without `addr2line`.
    pub fn frames(&self, backtrace: &str) -> Vec<Frame> {
        let mut addresses = parse(backtrace);
        addresses.retain_mut(|address| self.locate(address).is_some());

        let mut known = self.known.lock();
        let mut unknown: BTreeMap<&Path, Vec<&Address>> = BTreeMap::new();
        for address in addresses
            .iter()
            .filter(|address| !known.contains_key(address))
        {
            unknown.entry(&address.module).or_default().push(address);
        }
        for (module, addresses) in unknown {
            let found = self.look_up(module, &addresses);
            known.extend(addresses.into_iter().cloned().zip(found));
        }
        let frames = addresses.iter().filter_map(|address| known.get(address));
        frames.flatten().cloned().collect()
    }

    /// Gives an address the path that we can read its module at, and the offset that the module's tables have.
    fn locate(&self, address: &mut Address) -> Option<()> {
        let users = self.workspace.original(&address.module);
        users.strip_prefix(self.workspace.top()).ok()?;
        address.module = self.workspace.find(&users)?;
        let base = std::mem::take(&mut address.base);
        if has_fixed_addresses(&address.module) {
            address.offset += base;
        }
        Some(())
    }

    /// For each address, its frames: more than one where functions were inlined.
    fn look_up(&self, module: &Path, addresses: &[&Address]) -> Vec<Vec<Frame>> {
        let has_llvm = which::which("llvm-addr2line").is_ok();
        let tool = if has_llvm {
            "llvm-addr2line"
        } else {
            "addr2line"
        };
        let command = CommandLine::new([tool, "-a", "-f", "-i", "-C", "-e"], Path::new("/"))
            .arg(module.to_string_lossy())
            .args(
                addresses
                    .iter()
                    .map(|address| format!("{:#x}", address.offset)),
            )
            // With it, the tool would ask servers for what the module lacks.
            .env_remove("DEBUGINFOD_URLS");
        match command.ask("addr2line fails", &self.cancel) {
            Ok(answer) => read_answer(&answer),
            Err(error) => {
                tracing::debug!("A crash gets no frames: {error}");
                vec![Vec::new(); addresses.len()]
            }
        }
    }
}

fn parse(backtrace: &str) -> Vec<Address> {
    let (numbers, map) = backtrace.split_once("\n\n").unwrap_or_default();
    let mappings: Vec<Mapping> = map.lines().filter_map(Mapping::parse).collect();
    let address = |line: &str| {
        let number: u64 = line.parse().ok()?;
        let own = mappings
            .iter()
            .find(|mapping| mapping.addresses.contains(&number))?;
        let first = mappings.iter().find(|mapping| mapping.file == own.file)?;
        Some(Address {
            module: own.file.into(),
            base: first.addresses.start,
            offset: number.checked_sub(first.addresses.start)?,
        })
    };
    numbers.lines().filter_map(address).collect()
}

impl<'a> Mapping<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let number = |text: &str| u64::from_str_radix(text, 16).ok();
        Some(Self {
            addresses: number(start)?..number(end)?,
            file: &line[line.find('/')?..],
        })
    }
}

/// Whether an ELF file is a program that is not position-independent.
fn has_fixed_addresses(module: &Path) -> bool {
    const TYPE: usize = 16;
    const EXECUTABLE: u8 = 2;
    let mut header = [0; TYPE + 1];
    let read = std::fs::File::open(module).and_then(|mut file| file.read_exact(&mut header));
    read.is_ok() && header[TYPE] == EXECUTABLE
}

/// Each address has a line, and then each of its frames has two: the function, and `FILE:LINE`.
fn read_answer(answer: &str) -> Vec<Vec<Frame>> {
    let mut found: Vec<Vec<Frame>> = Vec::new();
    let mut lines = answer.lines();
    while let Some(line) = lines.next() {
        if line.starts_with("0x") {
            found.push(Vec::new());
            continue;
        }
        let place = lines.next().unwrap_or_default();
        let place = place.split(" (discriminator").next().unwrap_or(place);
        if let Some((file, number)) = place.rsplit_once(':')
            && let Ok(number @ 1..) = number.parse()
            && let Some(frames) = found.last_mut()
        {
            frames.push(Frame {
                file: file.to_owned(),
                line: number,
                function: line.split('(').next().unwrap_or(line).to_owned(),
            });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn an_address_counts_from_the_first_mapping_of_its_file(base in 1..1u64 << 40, offset in 0..0x3000u64) {
            let line = |start: u64, end: u64| format!("{start:x}-{end:x} r-xp 0 0:1 7  /my build/t\n");
            let map = line(base, base + 0x1000) + &line(base + 0x1000, base + 0x3000);
            let module = PathBuf::from("/my build/t");
            prop_assert_eq!(parse(&format!("{}\n0\n\n{map}", base + offset)), [Address { module, base, offset }]);
        }
    }
}
