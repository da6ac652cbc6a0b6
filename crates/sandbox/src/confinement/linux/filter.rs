//! The seccomp filter, which sorts system calls by the [`rules`](super::rules).
//!
//! It is assembled here because `seccompiler` has no action that notifies a monitor.

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_ERRNO, SECCOMP_RET_USER_NOTIF, seccomp_data, sock_filter,
};
use rustix::io::Errno;

use super::call::Listener;
use super::rules::{self, Action, Concern, Rule, When};

/// The kernel's `AUDIT_ARCH_` number for this processor.
#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;

/// Binds this thread, and what it starts from now on.
pub fn install(gaps: &[Concern]) -> io::Result<Listener> {
    install_program(assemble(gaps))
}

/// The same, for a filter that hands over one call and lets all others be.
pub fn install_for_one_call(call: libc::c_long) -> io::Result<Listener> {
    install_program(vec![
        load(offset_of!(seccomp_data, arch)),
        jump(BPF_JEQ, ARCHITECTURE, 0, 3),
        load(offset_of!(seccomp_data, nr)),
        jump(BPF_JEQ, call as u32, 0, 1),
        give(SECCOMP_RET_USER_NOTIF),
        give(SECCOMP_RET_ALLOW),
    ])
}

fn install_program(mut instructions: Vec<sock_filter>) -> io::Result<Listener> {
    let program = libc::sock_fprog {
        len: instructions.len() as u16,
        filter: instructions.as_mut_ptr(),
    };
    let attempt = |flags: libc::c_ulong| {
        // Without this flag, older kernels slow the command down with a guard against speculation.
        let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        // SAFETY: `program` describes `instructions`, which the kernel only reads.
        match unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &program) } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the call has made this descriptor for us.
            descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }),
        }
    };
    // Since Linux 5.19, a signal need not interrupt a call that the monitor is looking at.
    let listens = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let descriptor = attempt(listens | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| attempt(listens));
    Listener::new(descriptor?)
}

fn assemble(gaps: &[Concern]) -> Vec<sock_filter> {
    // A 32-bit program numbers its calls otherwise, and a call that is newer than our rules might do anything.
    let for_unknown = match gaps {
        [] => SECCOMP_RET_ALLOW,
        _ => refusal(Errno::NOSYS),
    };
    let number = load(offset_of!(seccomp_data, nr));
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        jump(BPF_JEQ, ARCHITECTURE, 1, 0),
        give(for_unknown),
        number,
        jump(BPF_JGE, rules::FIRST_UNKNOWN_CALL, 0, 1),
        give(for_unknown),
    ];
    for concern in gaps.iter().chain([&Concern::Always]) {
        for rule in rules::of(*concern) {
            let mut block = test_and_act(&rule);
            if block.len() > 1 {
                block.push(number);
            }
            program.push(jump(BPF_JEQ, rule.call as u32, 0, block.len() as u8));
            program.extend(block);
        }
    }
    program.push(give(SECCOMP_RET_ALLOW));
    program
}

fn test_and_act(rule: &Rule) -> Vec<sock_filter> {
    let act = give(match rule.action {
        Action::Refuse(error) => refusal(error),
        Action::Ask(_) => SECCOMP_RET_USER_NOTIF,
    });
    // Both processors put an argument's lower half first.
    let argument = |index: usize| load(offset_of!(seccomp_data, args) + index * size_of::<u64>());
    match rule.when {
        When::Always => vec![act],
        When::Equal(index, value) => vec![argument(index), jump(BPF_JEQ, value, 0, 1), act],
        When::AnyBit(index, bits) => vec![argument(index), jump(BPF_JSET, bits, 0, 1), act],
    }
}

fn refusal(error: Errno) -> u32 {
    SECCOMP_RET_ERRNO | error.raw_os_error() as u32
}

fn load(offset: usize) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn give(action: u32) -> sock_filter {
    instruction(BPF_RET, action)
}

/// Compares what was loaded with `value`, and skips so many instructions.
fn jump(comparison: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter {
        jt: if_true,
        jf: if_false,
        ..instruction(BPF_JMP | comparison, value)
    }
}

fn instruction(code: u32, value: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: value,
    }
}
