//! The mounts and the network of a sandbox, in namespaces that end with its last process.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use rustix::fs::{Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use super::{ExtraOverlays, Overlay, Setup};
use crate::confinement::Namespaces;

const TEMP: &str = "/tmp";
const SHARED_MEMORY: &str = "/dev/shm";
const TERMINALS: &str = "/dev/pts";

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

/// What this process and its descendants now have to themselves.
#[derive(Default)]
pub struct Entered {
    pub extent: Namespaces,
    /// They are outside the repository.
    pub private_folders: Vec<PathBuf>,
}

pub fn enter(setup: &Setup, overlay: &Overlay) -> io::Result<Entered> {
    let authority = unshare(setup, &overlay.top)?;
    // Our mounts must not spread to the namespace that we came from.
    mount::mount_change(
        "/",
        MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
    )?;

    let layers = Layers::hold(overlay)?;
    let mut bind_mounts = Vec::new();
    for folder in &setup.bind_mounts {
        bind_mounts.push((Held::open(folder)?, folder));
    }
    let mut entered = Entered::default();
    if let Some(extra_overlays) = &setup.extra_overlays {
        entered.private_folders = mount_extra_overlays(extra_overlays, &overlay.top, authority)?;
    }
    layers.mount(&overlay.top, authority)?;
    for (held, folder) in bind_mounts {
        mount::mount_bind(held.name(), folder)?;
    }
    if let Some(confinement) = &setup.confinement {
        start_loopback()?;
        // Otherwise the terminals there are the user's. The monitor knows that too.
        let options = c"newinstance,ptmxmode=0666";
        let _ = mount::mount("devpts", TERMINALS, "devpts", MountFlags::NOSUID, options);
        let writable = confinement.writable.iter().chain(&entered.private_folders);
        // A test must be able to write to `/tmp`. If that is still the real one, only the monitor can guard it.
        let has_own_temp = writable.clone().any(|own| own == Path::new(TEMP));
        entered.extent = match has_own_temp && make_read_only_but(writable) {
            true => Namespaces::ForEverything,
            false => Namespaces::ForCommunication,
        };
    }
    Ok(entered)
}

fn unshare(setup: &Setup, top: &Path) -> io::Result<Authority> {
    let mut kinds = UnshareFlags::NEWNS;
    kinds.set(
        UnshareFlags::NEWNET | UnshareFlags::NEWIPC,
        setup.confinement.is_some(),
    );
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

/// Returns the folders that it has made private.
fn mount_extra_overlays(
    extra_overlays: &ExtraOverlays,
    top: &Path,
    authority: Authority,
) -> io::Result<Vec<PathBuf>> {
    // An upper layer may not lie inside its lower one, so these are in memory.
    mount_memory(&extra_overlays.store)?;
    let store = Held::open(&extra_overlays.store)?;
    let mut private: Vec<PathBuf> = Vec::new();
    for (number, folder) in extra_overlays.folders.iter().enumerate() {
        let layers = PathBuf::from(format!("{}/{number}", store.name()));
        let is_overlaid = private.iter().any(|above| folder.starts_with(above));
        if !is_overlaid && mount_discarding(folder, &layers, authority).is_ok() {
            private.push(folder.clone());
        }
    }
    let is_in_memory = |folder: &Path| folder.starts_with(SHARED_MEMORY);
    if !is_in_memory(&extra_overlays.store)
        && !is_in_memory(top)
        && mount_memory(Path::new(SHARED_MEMORY)).is_ok()
    {
        private.push(SHARED_MEMORY.into());
    }
    Ok(private)
}

fn mount_discarding(folder: &Path, layers: &Path, authority: Authority) -> io::Result<()> {
    let upper = layers.join("upper");
    let work = layers.join("work");
    fs::create_dir_all(&upper)?;
    fs::create_dir(&work)?;
    fs::set_permissions(&upper, fs::metadata(folder)?.permissions())?;
    let layers = Layers {
        lower: vec![Held::open(folder)?],
        upper_and_work: Some([Held::open(&upper)?, Held::open(&work)?]),
    };
    layers.mount(folder, authority)
}

/// Each of `writable` must be a mount of ours. It is false if the kernel is older than 5.12, and cannot.
fn make_read_only_but<'a>(writable: impl Iterator<Item = &'a PathBuf>) -> bool {
    // SAFETY: a zeroed `mount_attr` is valid, and changes nothing.
    let unchanged: libc::mount_attr = unsafe { std::mem::zeroed() };
    let locking = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        ..unchanged
    };
    if set_attributes(Path::new("/"), libc::AT_RECURSIVE, &locking).is_err() {
        return false;
    }
    let unlocking = libc::mount_attr {
        attr_clr: libc::MOUNT_ATTR_RDONLY,
        ..unchanged
    };
    for folder in writable {
        // It fails for one that was read-only to begin with, or that another now hides.
        let _ = set_attributes(folder, 0, &unlocking);
    }
    true
}

fn set_attributes(mount: &Path, flags: i32, attributes: &libc::mount_attr) -> io::Result<()> {
    let mount = CString::new(mount.as_os_str().as_encoded_bytes())?;
    let call = libc::SYS_mount_setattr;
    let size = size_of::<libc::mount_attr>();
    // SAFETY: the kernel only reads the path and the attributes, whose size it is told.
    match unsafe {
        libc::syscall(
            call,
            libc::AT_FDCWD,
            mount.as_ptr(),
            flags,
            attributes,
            size,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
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
        let flags = OFlags::PATH | OFlags::CLOEXEC;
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
