//! What the job's file `config` asks of this probe.

use crate::system::File;

/// The settings that concern a probe come first in the file, before the lists of tests.
const READ_BYTES: usize = 512;

/// How much is reported of what the code does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Cover,
    Count,
    Sample,
    Trace,
}

pub struct Config {
    pub mode: Mode,
    pub sites: usize,
    pub step_limit: u64,
    pub mutant: Option<Mutant>,
    pub flip: Option<Flip>,
}

#[derive(Clone, Copy)]
pub struct Mutant {
    pub position: u32,
    pub switch: u32,
}

#[derive(Clone, Copy)]
pub struct Flip {
    pub site: u32,
    pub evaluation: u64,
}

impl Config {
    /// Gives nothing where the job wants no measurements.
    pub fn read(job: &[u8]) -> Option<Self> {
        let mut buffer = [0; READ_BYTES];
        let file = File::for_reading(job, b"config")?;
        let text = file.read(&mut buffer);
        file.close();
        let setting = |name: &[u8]| {
            let mut lines = text.split(|byte| *byte == b'\n');
            lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(b"\t"))
        };
        let number = |name: &[u8], position: usize| -> Option<u64> {
            let field = setting(name)?.split(|byte| *byte == b'\t').nth(position)?;
            std::str::from_utf8(field).ok()?.parse().ok()
        };
        let pair = |name: &[u8]| number(name, 0).zip(number(name, 1));
        Some(Self {
            mode: match setting(b"mode")? {
                b"cover" => Mode::Cover,
                b"count" => Mode::Count,
                b"sample" => Mode::Sample,
                b"trace" => Mode::Trace,
                _ => return None,
            },
            sites: number(b"sites", 0)? as usize,
            step_limit: number(b"steps", 0).unwrap_or(u64::MAX),
            mutant: pair(b"mutant").map(|(position, switch)| Mutant {
                position: position as u32,
                switch: switch as u32,
            }),
            flip: pair(b"flip").map(|(site, evaluation)| Flip {
                site: site as u32,
                evaluation,
            }),
        })
    }
}
