//! The system calls that could reach outside a sandbox, and what is done about each.

use libc::*;
use rustix::io::Errno;

use super::call::LastLink::{Follow, Keep};
use super::call::{Answer, Call};
use super::monitor::{Monitor, Object, processes, sockets};

/// The rules know every call below this one, `setxattrat`. Programs must still do without those from here on.
pub const FIRST_UNKNOWN_CALL: u32 = 463;
/// It has this number on every processor.
const SYS_FCHMODAT2: c_long = 452;
#[cfg(target_arch = "x86_64")]
const SYS_RENAMEAT: c_long = SYS_renameat;
#[cfg(target_arch = "aarch64")]
const SYS_RENAMEAT: c_long = 38;
const FS_IOC_FSSETXATTR: u32 = 0x401C_5820;
const WRITING: u32 = (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC) as u32;
const NOT_ZERO: u32 = u32::MAX;

/// One way of reaching outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// What neither namespaces nor Landlock guard, such as another process's priority.
    Always,
    /// Writing, making and removing files.
    Contents,
    /// Files' modes, owners, times and attributes.
    Metadata,
    /// Where a socket is bound, and where it connects or sends to.
    Addresses,
    /// Which sockets there may be in the machine's own network.
    Network,
    Signals,
    /// System V's shared memory, semaphores and queues.
    SystemV,
}

pub struct Rule {
    pub call: c_long,
    pub when: When,
    pub action: Action,
}

/// A test of one argument, by its index.
pub enum When {
    Always,
    Equal(usize, u32),
    AnyBit(usize, u32),
}

pub enum Action {
    Refuse(Errno),
    Ask(Check),
}

pub type Check = fn(&mut Monitor, &Call) -> Answer;

impl Concern {
    pub const ALL: [Self; 7] = [
        Self::Always,
        Self::Contents,
        Self::Metadata,
        Self::Addresses,
        Self::Network,
        Self::Signals,
        Self::SystemV,
    ];
}

pub fn of(concern: Concern) -> Vec<Rule> {
    let mut rules = match concern {
        Concern::Always => always(),
        Concern::Contents => contents(),
        Concern::Metadata => metadata(),
        Concern::Addresses => addresses(),
        Concern::Network => network(),
        Concern::Signals => signals(),
        Concern::SystemV => system_v(),
    };
    rules.extend(older_forms(concern));
    rules
}

fn ask(call: c_long, check: Check) -> Rule {
    Rule {
        call,
        when: When::Always,
        action: Action::Ask(check),
    }
}

fn refuse(call: c_long, error: Errno) -> Rule {
    Rule {
        call,
        when: When::Always,
        action: Action::Refuse(error),
    }
}

impl Rule {
    fn when(self, when: When) -> Self {
        Self { when, ..self }
    }
}

fn always() -> Vec<Rule> {
    let mut rules = vec![
        // What is submitted to a ring passes no filter.
        refuse(SYS_io_uring_setup, Errno::NOSYS),
        refuse(SYS_add_key, Errno::NOSYS),
        refuse(SYS_keyctl, Errno::NOSYS),
        // These sockets lead to a virtual machine's host from any network.
        refuse(SYS_socket, Errno::AFNOSUPPORT).when(When::Equal(0, AF_VSOCK as u32)),
        ask(SYS_setpriority, |_, call| match call.int(0) {
            0 => processes::act_on(call.int(1)),
            _ => Err(Errno::PERM),
        }),
    ];
    for call in [
        SYS_prlimit64,
        SYS_sched_setaffinity,
        SYS_sched_setattr,
        SYS_sched_setscheduler,
    ] {
        let rule = ask(call, |_, call| processes::act_on(call.int(0)));
        rules.push(rule.when(When::AnyBit(0, NOT_ZERO)));
    }
    rules
}

fn contents() -> Vec<Rule> {
    vec![
        ask(SYS_openat, |monitor, call| {
            monitor.files.open(call, call.int(0), 1)
        })
        .when(When::AnyBit(2, WRITING)),
        ask(SYS_truncate, |monitor, call| {
            monitor.files.change(call.file(0)?)
        }),
        ask(SYS_mkdirat, |monitor, call| {
            monitor.files.make(call.at(0, Keep)?)
        }),
        ask(SYS_mknodat, |monitor, call| {
            monitor.files.make(call.at(0, Keep)?)
        }),
        ask(SYS_symlinkat, |monitor, call| {
            monitor.files.make(call.at(1, Keep)?)
        }),
        ask(SYS_unlinkat, |monitor, call| {
            monitor.files.remove(call.at(0, Keep)?)
        }),
        ask(SYS_renameat2, |monitor, call| {
            monitor.files.rename(call.at(0, Keep)?, call.at(2, Keep)?)
        }),
        ask(SYS_linkat, |monitor, call| {
            let last = if call.int(4) & AT_SYMLINK_FOLLOW == 0 {
                Keep
            } else {
                Follow
            };
            monitor.files.link(call.at(0, last)?, call.at(2, Keep)?)
        }),
        ask(SYS_RENAMEAT, |monitor, call| {
            monitor.files.rename(call.at(0, Keep)?, call.at(2, Keep)?)
        }),
        // Its flags are where a filter cannot read them. Programs fall back on `openat`.
        refuse(SYS_openat2, Errno::NOSYS),
        // With these, a path would lead elsewhere for the caller than for the monitor.
        refuse(SYS_mount, Errno::PERM),
        refuse(SYS_move_mount, Errno::PERM),
        refuse(SYS_chroot, Errno::PERM),
        refuse(SYS_pivot_root, Errno::PERM),
    ]
}

fn metadata() -> Vec<Rule> {
    let of_file: Check = |monitor, call| monitor.files.change(call.file(0)?);
    let of_entry: Check = |monitor, call| monitor.files.change(call.entry(0)?);
    let of_descriptor: Check = |monitor, call| monitor.files.change(call.descriptor(0)?);
    let at: Check = |monitor, call| monitor.files.change(call.at(0, Follow)?);
    let at_with_flags: Check = |monitor, call| monitor.files.change(call.at_with_flags(0, 3)?);
    vec![
        ask(SYS_fchmod, of_descriptor),
        ask(SYS_fchmodat, at),
        ask(SYS_FCHMODAT2, at_with_flags),
        ask(SYS_fchown, of_descriptor),
        ask(SYS_fchownat, |monitor, call| {
            monitor.files.change(call.at_with_flags(0, 4)?)
        }),
        ask(SYS_utimensat, at_with_flags),
        ask(SYS_setxattr, of_file),
        ask(SYS_lsetxattr, of_entry),
        ask(SYS_fsetxattr, of_descriptor),
        ask(SYS_removexattr, of_file),
        ask(SYS_lremovexattr, of_entry),
        ask(SYS_fremovexattr, of_descriptor),
        ask(SYS_ioctl, of_descriptor).when(When::Equal(1, FS_IOC_SETFLAGS as u32)),
        ask(SYS_ioctl, of_descriptor).when(When::Equal(1, FS_IOC_FSSETXATTR)),
    ]
}

fn addresses() -> Vec<Rule> {
    vec![
        ask(SYS_bind, sockets::bind),
        ask(SYS_connect, sockets::connect),
        ask(SYS_sendto, sockets::send_to).when(When::AnyBit(5, NOT_ZERO)),
        ask(SYS_sendmsg, |monitor, call| {
            sockets::send_messages(monitor, call, 1)
        }),
        ask(SYS_sendmmsg, |monitor, call| {
            sockets::send_messages(monitor, call, call.arguments[2])
        }),
    ]
}

fn network() -> Vec<Rule> {
    vec![
        ask(SYS_socket, |_, call| sockets::open(call)),
        ask(SYS_listen, sockets::listen),
    ]
}

fn signals() -> Vec<Rule> {
    let of_first: Check = |_, call| processes::act_on(call.int(0));
    vec![
        ask(SYS_kill, |_, call| processes::kill(call)),
        ask(SYS_tkill, of_first),
        ask(SYS_tgkill, of_first),
        ask(SYS_rt_sigqueueinfo, of_first),
        ask(SYS_rt_tgsigqueueinfo, of_first),
        // A process can be signalled through the descriptor that this gives.
        ask(SYS_pidfd_open, of_first),
        ask(SYS_process_vm_writev, of_first),
        ask(SYS_ptrace, |_, call| processes::act_on(call.int(1))),
    ]
}

fn system_v() -> Vec<Rule> {
    let memory: Check = |monitor, call| monitor.objects.access(Object::Memory, call.int(0));
    let semaphore: Check = |monitor, call| monitor.objects.access(Object::Semaphore, call.int(0));
    let queue: Check = |monitor, call| monitor.objects.access(Object::Queue, call.int(0));
    vec![
        ask(SYS_shmget, |monitor, call| {
            monitor.objects.get(Object::Memory, call)
        }),
        ask(SYS_shmat, memory),
        ask(SYS_shmctl, memory),
        ask(SYS_semget, |monitor, call| {
            monitor.objects.get(Object::Semaphore, call)
        }),
        ask(SYS_semop, semaphore),
        ask(SYS_semtimedop, semaphore),
        ask(SYS_semctl, semaphore),
        ask(SYS_msgget, |monitor, call| {
            monitor.objects.get(Object::Queue, call)
        }),
        ask(SYS_msgsnd, queue),
        ask(SYS_msgrcv, queue),
        ask(SYS_msgctl, queue),
        refuse(SYS_mq_open, Errno::ACCESS),
        refuse(SYS_mq_unlink, Errno::ACCESS),
    ]
}

/// The older forms of the calls on files, which only x86 has.
#[cfg(target_arch = "x86_64")]
fn older_forms(concern: Concern) -> Vec<Rule> {
    let of_file: Check = |monitor, call| monitor.files.change(call.file(0)?);
    match concern {
        Concern::Contents => vec![
            ask(SYS_open, |monitor, call| {
                monitor.files.open(call, AT_FDCWD, 0)
            })
            .when(When::AnyBit(1, WRITING)),
            ask(SYS_creat, |monitor, call| {
                monitor.files.write_or_make(call.file(0)?)
            }),
            ask(SYS_mkdir, |monitor, call| {
                monitor.files.make(call.entry(0)?)
            }),
            ask(SYS_mknod, |monitor, call| {
                monitor.files.make(call.entry(0)?)
            }),
            ask(SYS_symlink, |monitor, call| {
                monitor.files.make(call.entry(1)?)
            }),
            ask(SYS_unlink, |monitor, call| {
                monitor.files.remove(call.entry(0)?)
            }),
            ask(SYS_rmdir, |monitor, call| {
                monitor.files.remove(call.entry(0)?)
            }),
            ask(SYS_rename, |monitor, call| {
                monitor.files.rename(call.entry(0)?, call.entry(1)?)
            }),
            ask(SYS_link, |monitor, call| {
                monitor.files.link(call.entry(0)?, call.entry(1)?)
            }),
        ],
        Concern::Metadata => vec![
            ask(SYS_chmod, of_file),
            ask(SYS_chown, of_file),
            ask(SYS_lchown, |monitor, call| {
                monitor.files.change(call.entry(0)?)
            }),
            ask(SYS_utime, of_file),
            ask(SYS_utimes, of_file),
            ask(SYS_futimesat, |monitor, call| {
                monitor.files.change(call.at(0, Follow)?)
            }),
        ],
        _ => Vec::new(),
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn older_forms(_concern: Concern) -> Vec<Rule> {
    Vec::new()
}
