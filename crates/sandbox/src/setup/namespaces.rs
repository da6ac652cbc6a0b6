//! The mounts and the network of a sandbox, in namespaces that end with its last process.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use fs_err as fs;
use rustix::fs::{Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::{Overlay, Setup};

const TEMP: &str = "/tmp";
const SHARED_MEMORY: &str = "/dev/shm";

/// On whose authority we mount. The two differ in which options an overlay takes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Authority {
    Administrator,
    UserNamespace,
}

/// A folder that is held open, so that it can still be named once an overlay covers its path. That name also holds
/// no comma or colon, which a mount's options would take for separators.
struct Held(OwnedFd);

/// The folders of an [`Overlay`].
struct Layers {
    /// The topmost first.
    lower: Vec<Held>,
    upper_and_work: Option<[Held; 2]>,
}

/// Returns the folders outside the repository that are now private to this process and its descendants.
pub fn enter(setup: &Setup) -> io::Result<Vec<PathBuf>> {
    let Some(overlay) = &setup.overlay else {
        return Ok(Vec::new());
    };
    let authority = unshare(setup, &overlay.top)?;
    // Our mounts must not spread to the namespace that we came from.
    mount::mount_change(
        "/",
        MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
    )?;

    let layers = Layers::hold(overlay)?;
    let mut uncovered = Vec::new();
    for folder in &setup.uncovered {
        uncovered.push((Held::open(folder)?, folder));
    }
    let mut private = Vec::new();
    // Without these two, a test can only not write there.
    if let Some(store) = &setup.temp_store {
        if cover_temp(store, authority).is_ok() {
            private.push(TEMP.into());
        }
        let is_used = |folder: &Path| folder.starts_with(SHARED_MEMORY);
        if !is_used(store) && !is_used(&overlay.top) {
            let _ = mount_memory(Path::new(SHARED_MEMORY));
        }
    }
    layers.mount(&overlay.top, authority)?;
    for (held, folder) in uncovered {
        mount::mount_bind(held.name(), folder)?;
    }
    if setup.has_own_network {
        start_loopback()?;
    }
    Ok(private)
}

fn unshare(setup: &Setup, top: &Path) -> io::Result<Authority> {
    let mut kinds = UnshareFlags::NEWNS;
    kinds.set(UnshareFlags::NEWNET, setup.has_own_network);
    // SAFETY: the table of open files stays shared, and this process has one thread.
    let attempt = |kinds| unsafe { rustix::thread::unshare_unsafe(kinds) };
    if attempt(kinds).is_ok() {
        return Ok(Authority::Administrator);
    }
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    // Inside, only our own ids exist, and an overlay cannot take over a file that has others.
    let owner = fs::metadata(top)?;
    if owner.uid() != user || owner.gid() != group {
        return Err(io::Error::other(
            "the repository belongs to another user or group",
        ));
    }
    attempt(kinds | UnshareFlags::NEWUSER)
        .map_err(|error| io::Error::other(format!("user namespaces are denied: {error}")))?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    Ok(Authority::UserNamespace)
}

/// Puts an overlay on `/tmp`. An upper layer may not lie inside its lower one, so this one is in memory.
fn cover_temp(store: &Path, authority: Authority) -> io::Result<()> {
    mount_memory(store)?;
    let upper = store.join("upper");
    let work = store.join("work");
    fs::create_dir(&upper)?;
    fs::create_dir(&work)?;
    fs::set_permissions(&upper, std::fs::Permissions::from_mode(0o1777))?;
    let layers = Layers {
        lower: vec![Held::open(Path::new(TEMP))?],
        upper_and_work: Some([Held::open(&upper)?, Held::open(&work)?]),
    };
    layers.mount(Path::new(TEMP), authority)
}

fn mount_memory(folder: &Path) -> io::Result<()> {
    Ok(mount::mount(
        "tmpfs",
        folder,
        "tmpfs",
        MountFlags::NOSUID,
        c"size=2g",
    )?)
}

/// A new network has its loopback device switched off.
fn start_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: a zeroed `ifreq` is valid, and the call only reads it.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    if result == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

impl Held {
    fn open(folder: &Path) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        rustix::fs::open(folder, flags, Mode::empty())
            .map(Self)
            .map_err(|error| io::Error::other(format!("{}: {error}", folder.display())))
    }

    fn name(&self) -> String {
        format!("/proc/self/fd/{}", self.0.as_raw_fd())
    }
}

impl Layers {
    fn hold(overlay: &Overlay) -> io::Result<Self> {
        let lower = overlay.lower.iter().chain([&overlay.top]);
        let upper_and_work = match &overlay.upper {
            Some(upper) => Some([Held::open(&upper.files)?, Held::open(&upper.work)?]),
            None => None,
        };
        Ok(Self {
            lower: lower
                .map(|folder| Held::open(folder))
                .collect::<io::Result<_>>()?,
            upper_and_work,
        })
    }

    fn mount(&self, point: &Path, authority: Authority) -> io::Result<()> {
        let lower: Vec<String> = self.lower.iter().map(Held::name).collect();
        // We write into layers ourselves, so they must be plain files with no index of them.
        let mut options = format!("lowerdir={},index=off,metacopy=off", lower.join(":"));
        if let Some([upper, work]) = &self.upper_and_work {
            // Without `volatile`, every sandbox would end by flushing the whole disk.
            options += &format!(
                ",upperdir={},workdir={},volatile",
                upper.name(),
                work.name()
            );
        }
        options += match authority {
            // This lets tests rename the repository's folders.
            Authority::Administrator => ",redirect_dir=on",
            Authority::UserNamespace => ",userxattr",
        };
        let options = CString::new(options)?;
        mount::mount("overlay", point, "overlay", MountFlags::empty(), &*options)
            .map_err(|error| io::Error::other(format!("an overlay cannot be mounted: {error}")))
    }
}
