//! A system call that waits for the monitor's answer, and what its arguments mean.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// The kernel gives up after so many links in one path.
const MOST_LINKS: usize = 40;
const USUAL_STRING: usize = 512;
/// The kernel's limit for an argument of a program.
const LONGEST_STRING: usize = 128 << 10;

/// Where the filter's notifications arrive.
pub struct Listener(OwnedFd);

pub struct Call {
    id: u64,
    pub thread: u32,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

/// What becomes of a call. An error is what it fails with.
pub type Answer = Result<Outcome, Errno>;

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The kernel carries it out.
    Proceeds,
    /// The monitor has carried it out, with this result.
    Returns(i64),
}

/// What a path or a descriptor leads to.
#[derive(Debug, PartialEq, Eq)]
pub enum Target {
    /// It is absolute and has no link in it, but for a last one that is not followed. It need not exist.
    Path(PathBuf),
    /// A pipe, a socket, or a file that has no name any more.
    Nameless,
}

/// Whether a call follows a link that is the last part of its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastLink {
    Follow,
    Keep,
}

impl Listener {
    pub fn new(descriptor: OwnedFd) -> io::Result<Self> {
        let listener = Self(descriptor);
        // No call has this id. A kernel that cannot let calls proceed complains of that first.
        match listener.send(0, &Ok(Outcome::Proceeds)) {
            Err(error) if error.raw_os_error() != Some(libc::ENOENT) => return Err(error),
            _ => {}
        }
        let own_folder = std::fs::read_link("/proc/self")?;
        if own_folder != Path::new(&std::process::id().to_string()) {
            return Err(io::Error::other("/proc shows other processes than ours"));
        }
        Ok(listener)
    }

    /// Waits for the next call. There is none once every process with the filter has ended.
    pub fn receive(&self) -> Option<Call> {
        loop {
            let mut waiting = [PollFd::new(&self.0, PollFlags::IN)];
            if poll(&mut waiting, None).is_err() {
                continue;
            }
            if !waiting[0].revents().contains(PollFlags::IN) {
                return None;
            }
            // SAFETY: a zeroed notification is valid, and is what the kernel wants to fill.
            let (result, notice) = unsafe {
                let mut notice: libc::seccomp_notif = std::mem::zeroed();
                let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
                (
                    libc::ioctl(self.0.as_raw_fd(), request, &mut notice),
                    notice,
                )
            };
            // It fails if the caller has been killed meanwhile.
            if result == 0 {
                return Some(Call {
                    id: notice.id,
                    thread: notice.pid,
                    number: notice.data.nr.into(),
                    arguments: notice.data.args,
                });
            }
        }
    }

    pub fn answer(&self, call: &Call, answer: &Answer) {
        // It fails only if the caller no longer waits.
        let _ = self.send(call.id, answer);
    }

    fn send(&self, id: u64, answer: &Answer) -> io::Result<()> {
        let mut response = libc::seccomp_notif_resp {
            id,
            val: 0,
            error: 0,
            flags: 0,
        };
        match answer {
            Ok(Outcome::Proceeds) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Outcome::Returns(value)) => response.val = *value,
            Err(error) => response.error = -error.raw_os_error(),
        }
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: the kernel only reads the response.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), request, &response) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Call {
    /// An argument that is an `int`.
    pub fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }

    /// The file that a path names, through any link.
    pub fn file(&self, path: usize) -> Result<Target, Errno> {
        self.resolve(libc::AT_FDCWD, &self.path(path)?, LastLink::Follow)
    }

    /// The entry that a path names, even if that is a link.
    pub fn entry(&self, path: usize) -> Result<Target, Errno> {
        self.resolve(libc::AT_FDCWD, &self.path(path)?, LastLink::Keep)
    }

    /// For the calls that take a folder's descriptor and then a path.
    pub fn at(&self, folder: usize, last: LastLink) -> Result<Target, Errno> {
        self.resolve(self.int(folder), &self.path(folder + 1)?, last)
    }

    /// The same, where one of the call's flags says that a link is not followed.
    pub fn at_with_flags(&self, folder: usize, flags: usize) -> Result<Target, Errno> {
        match self.int(flags) & libc::AT_SYMLINK_NOFOLLOW {
            0 => self.at(folder, LastLink::Follow),
            _ => self.at(folder, LastLink::Keep),
        }
    }

    /// The file that an open descriptor is of.
    pub fn descriptor(&self, index: usize) -> Result<Target, Errno> {
        self.resolve(self.int(index), Path::new(""), LastLink::Follow)
    }

    /// The link in `/proc` that leads to what a descriptor is of.
    pub fn link_of(&self, descriptor: i32) -> PathBuf {
        match descriptor {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread).into(),
            _ => format!("/proc/{}/fd/{descriptor}", self.thread).into(),
        }
    }

    /// Up to so many bytes of the caller's memory.
    pub fn read(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let memory = File::open(format!("/proc/{}/mem", self.thread)).map_err(|_| Errno::ACCESS)?;
        let mut bytes = vec![0; length];
        let count = memory.read_at(&mut bytes, address);
        bytes.truncate(count.map_err(|_| Errno::FAULT)?);
        Ok(bytes)
    }

    /// A null pointer is an empty path, which names the descriptor that comes with it.
    pub fn path(&self, index: usize) -> Result<PathBuf, Errno> {
        let address = self.arguments[index];
        if address == 0 {
            return Ok(PathBuf::new());
        }
        Ok(OsStr::from_bytes(&self.string(address)?).into())
    }

    /// For an argument that is a list of strings with a null pointer at its end.
    pub fn strings(&self, index: usize) -> Result<Vec<Vec<u8>>, Errno> {
        let mut strings = Vec::new();
        for place in (self.arguments[index]..).step_by(size_of::<u64>()) {
            let pointer = self.read(place, size_of::<u64>())?;
            match u64::from_ne_bytes(pointer.try_into().map_err(|_| Errno::FAULT)?) {
                0 => break,
                address => strings.push(self.string(address)?),
            }
        }
        Ok(strings)
    }

    fn string(&self, address: u64) -> Result<Vec<u8>, Errno> {
        for length in [USUAL_STRING, LONGEST_STRING] {
            let mut bytes = self.read(address, length)?;
            if let Some(end) = bytes.iter().position(|&byte| byte == 0) {
                bytes.truncate(end);
                return Ok(bytes);
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// Follows a path as the kernel would for the caller.
    pub fn resolve(&self, folder: i32, path: &Path, last: LastLink) -> Result<Target, Errno> {
        let text = path.as_os_str().as_bytes();
        let names_folder = text.is_empty() || text.ends_with(b"/") || text.ends_with(b"/.");
        let last = if names_folder { LastLink::Follow } else { last };
        follow(&self.link_of(folder).join(path), last, self.thread)
    }
}

/// `canonicalize` will not do: the path may not exist yet, and `/proc/self` is to mean `thread`.
fn follow(path: &Path, last: LastLink, thread: u32) -> Result<Target, Errno> {
    let mut rest = path.to_owned();
    let mut resolved = PathBuf::new();
    let mut links = 0;
    loop {
        let mut parts = rest.components();
        match parts.next() {
            None => return Ok(Target::Path(resolved)),
            Some(Component::ParentDir) => _ = resolved.pop(),
            Some(Component::CurDir) => {}
            Some(part) => resolved.push(part),
        }
        rest = parts.as_path().to_owned();
        if ["/proc/self", "/proc/thread-self"]
            .map(Path::new)
            .contains(&resolved.as_path())
        {
            resolved.set_file_name(thread.to_string());
        }
        if rest.as_os_str().is_empty() && last == LastLink::Keep {
            continue;
        }
        let Ok(target) = std::fs::read_link(&resolved) else {
            continue;
        };
        if resolved.starts_with("/proc") && is_nameless(&resolved, &target) {
            // No path leads on from there, but for `..` from a folder that has been removed.
            return match rest.as_os_str().is_empty() {
                true => Ok(Target::Nameless),
                false => Err(Errno::NOENT),
            };
        }
        links += 1;
        if links > MOST_LINKS {
            return Err(Errno::LOOP);
        }
        resolved.pop();
        rest = target.components().chain(rest.components()).collect();
    }
}

/// For a link in `/proc`, whose target is a description such as `pipe:[7]` where there is no path.
fn is_nameless(link: &Path, target: &Path) -> bool {
    let is_described = target.is_relative() && target.as_os_str().as_bytes().contains(&b':');
    is_described || link.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_descriptor_leads_to_its_file_for_as_long_as_that_has_a_name() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let link = format!("/dev/fd/{}", file.as_raw_fd());
        let target = || follow(Path::new(&link), LastLink::Follow, std::process::id());
        let path = file.path().canonicalize().unwrap();
        assert_eq!(target(), Ok(Target::Path(path.clone())));
        std::fs::remove_file(path).unwrap();
        assert_eq!(target(), Ok(Target::Nameless));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_path_leads_where_the_kernel_follows_it(
            links in prop::collection::vec(("(a/)?[lm]", "/?(a|l|m|\\.\\.)(/(a|l|m|\\.\\.)){0,2}"), 0..4),
            path in "(a|l|m|\\.|\\.\\.)(/(a|l|m|\\.|\\.\\.)){0,4}",
        ) {
            let folder = tempfile::tempdir().unwrap();
            let top = folder.path().canonicalize().unwrap();
            std::fs::create_dir_all(top.join("a/a")).unwrap();
            for (link, target) in links {
                let target = target.strip_prefix('/').map_or(PathBuf::from(&target), |inside| top.join(inside));
                let _ = std::os::unix::fs::symlink(target, top.join(link));
            }
            let path = top.join(path);
            if let Ok(real) = path.canonicalize() {
                prop_assert_eq!(follow(&path, LastLink::Follow, 1), Ok(Target::Path(real.clone())));
                prop_assert_eq!(follow(&path.join("l"), LastLink::Keep, 1), Ok(Target::Path(real.join("l"))));
            }
        }
    }
}
