//! Which sockets a sandbox may reach: its own. To it, another program's port is one that nobody listens on.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::mem::offset_of;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, AF_UNSPEC, mmsghdr, msghdr};
use rustix::io::Errno;

use super::Monitor;
use super::socket_tables::{self, Protocol};
use crate::confinement::Namespaces;
use crate::confinement::linux::call::{Answer, Call, LastLink, Outcome};

/// The kernel sends no more than this in one call.
const MOST_MESSAGES: u64 = 1024;

pub struct Sockets {
    has_own_network: bool,
    /// The inodes of those that may have got an address.
    own: HashSet<u64>,
}

#[derive(Debug, PartialEq, Eq)]
enum Address {
    /// It names no other socket.
    None,
    File(PathBuf),
    Abstract(Vec<u8>),
    Internet(SocketAddr),
}

impl Sockets {
    pub fn new(namespaces: Namespaces) -> Self {
        Self {
            has_own_network: namespaces != Namespaces::None,
            own: HashSet::new(),
        }
    }

    /// Notes the socket that is a call's first argument.
    fn note(&mut self, call: &Call) {
        if let Ok(metadata) = call.link_of(call.int(0)).metadata() {
            self.own.insert(metadata.ino());
        }
    }

    fn reach_port(&self, protocol: Protocol, wanted: SocketAddr) -> Answer {
        let host = wanted.ip().to_canonical();
        if !is_this_machine(host) {
            return Err(Errno::NETUNREACH);
        }
        let answers_to = |bound: IpAddr| match bound.to_canonical() {
            bound if bound.is_unspecified() => bound.is_ipv6() || host.is_ipv4(),
            bound if host.is_unspecified() => bound.is_loopback(),
            bound => bound == host,
        };
        let mut receivers = socket_tables::on_port(protocol, wanted.port());
        match receivers.find(|receiver| answers_to(receiver.host)) {
            Some(receiver) if self.own.contains(&receiver.inode) => Ok(Outcome::Proceeds),
            _ => Err(Errno::CONNREFUSED),
        }
    }
}

/// For `socket`. Only TCP and UDP have ports that the monitor can look up. Programs that ask for MPTCP fall back on TCP.
pub fn open(call: &Call) -> Answer {
    let kind = call.int(1) & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
    match (call.int(0), kind, call.int(2)) {
        (AF_UNIX, ..)
        | (AF_NETLINK, _, libc::NETLINK_ROUTE)
        | (AF_INET | AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP)
        | (AF_INET | AF_INET6, libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => Ok(Outcome::Proceeds),
        (AF_INET | AF_INET6, ..) => Err(Errno::PROTONOSUPPORT),
        _ => Err(Errno::AFNOSUPPORT),
    }
}

pub fn bind(monitor: &mut Monitor, call: &Call) -> Answer {
    monitor.sockets.note(call);
    match Address::read(call, call.arguments[1], call.int(2))? {
        Address::File(path) => {
            let entry = call.resolve(libc::AT_FDCWD, &path, LastLink::Keep)?;
            match monitor.files.make(entry) {
                Err(Errno::EXIST) => Err(Errno::ADDRINUSE),
                answer => answer,
            }
        }
        Address::Internet(address) if address.port() != 0 => {
            // With `SO_REUSEPORT` it could take some of another program's clients.
            let mut holders = socket_tables::on_port(protocol_of(call), address.port());
            match holders.all(|holder| monitor.sockets.own.contains(&holder.inode)) {
                true => Ok(Outcome::Proceeds),
                false => Err(Errno::ADDRINUSE),
            }
        }
        _ => Ok(Outcome::Proceeds),
    }
}

/// A socket that listens without being bound gets a port too.
pub fn listen(monitor: &mut Monitor, call: &Call) -> Answer {
    monitor.sockets.note(call);
    Ok(Outcome::Proceeds)
}

pub fn connect(monitor: &mut Monitor, call: &Call) -> Answer {
    let address = Address::read(call, call.arguments[1], call.int(2))?;
    reach(monitor, call, address)
}

/// A datagram that nobody listens for is lost without an error.
pub fn send_to(monitor: &mut Monitor, call: &Call) -> Answer {
    let address = Address::read(call, call.arguments[4], call.int(5))?;
    let is_datagram = matches!(address, Address::Internet(_)) && protocol_of(call) == Protocol::Udp;
    match reach(monitor, call, address) {
        Err(Errno::CONNREFUSED) if is_datagram => Ok(Outcome::Returns(call.arguments[2] as i64)),
        answer => answer,
    }
}

/// For `sendmsg` and `sendmmsg`.
pub fn send_messages(monitor: &mut Monitor, call: &Call, count: u64) -> Answer {
    for index in 0..count.min(MOST_MESSAGES) {
        let start = call.arguments[1].wrapping_add(index * size_of::<mmsghdr>() as u64);
        let header = call.read(start, size_of::<msghdr>())?;
        let name = u64::from_ne_bytes(field(&header, offset_of!(msghdr, msg_name))?);
        let length = i32::from_ne_bytes(field(&header, offset_of!(msghdr, msg_namelen))?);
        reach(monitor, call, Address::read(call, name, length)?)?;
    }
    Ok(Outcome::Proceeds)
}

fn reach(monitor: &mut Monitor, call: &Call, address: Address) -> Answer {
    if address == Address::None {
        return Ok(Outcome::Proceeds);
    }
    let sockets = &mut monitor.sockets;
    // A client's socket gets an address, which the server will answer to.
    sockets.note(call);
    match address {
        Address::File(path) => {
            let file = call.resolve(libc::AT_FDCWD, &path, LastLink::Follow)?;
            monitor.files.change(file)
        }
        Address::Abstract(name) if !sockets.has_own_network => {
            let holders = socket_tables::with_abstract_name(&name);
            // Each connection that a server has accepted is listed too.
            match holders.iter().any(|inode| sockets.own.contains(inode)) {
                true => Ok(Outcome::Proceeds),
                false => Err(Errno::CONNREFUSED),
            }
        }
        Address::Internet(address) if !sockets.has_own_network => {
            sockets.reach_port(protocol_of(call), address)
        }
        _ => Ok(Outcome::Proceeds),
    }
}

/// A machine's name often stands for an address that is not loopback's. To reach its own, it sends from that one.
fn is_this_machine(host: IpAddr) -> bool {
    let source = || {
        let any = match host {
            IpAddr::V4(_) => IpAddr::from([0; 4]),
            IpAddr::V6(_) => IpAddr::from([0u8; 16]),
        };
        // Connecting such a socket sends nothing, and only looks up the route.
        let socket = UdpSocket::bind((any, 0))?;
        socket.connect((host, 1))?;
        socket.local_addr()
    };
    host.is_loopback() || host.is_unspecified() || source().is_ok_and(|source| source.ip() == host)
}

/// Of the socket that is a call's first argument.
fn protocol_of(call: &Call) -> Protocol {
    let mut name = [0; 32];
    let socket = call.link_of(call.int(0));
    let _ = rustix::fs::getxattr(socket, "system.sockprotoname", &mut name);
    match name.starts_with(b"UDP") {
        true => Protocol::Udp,
        false => Protocol::Tcp,
    }
}

impl Address {
    fn read(call: &Call, address: u64, length: i32) -> Result<Self, Errno> {
        if address == 0 || length <= 0 {
            return Ok(Self::None);
        }
        let length = size_of::<libc::sockaddr_storage>().min(length as usize);
        Self::parse(&call.read(address, length)?)
    }

    /// From the bytes of a `sockaddr`.
    fn parse(bytes: &[u8]) -> Result<Self, Errno> {
        let family = u16::from_ne_bytes(field(bytes, 0)?);
        let with_port = |host: IpAddr| {
            let port = u16::from_be_bytes(field(bytes, 2)?);
            Ok(Self::Internet(SocketAddr::new(host, port)))
        };
        match (family.into(), &bytes[2..]) {
            (AF_INET, _) => with_port(field::<4>(bytes, 4)?.into()),
            (AF_INET6, _) => with_port(field::<16>(bytes, 8)?.into()),
            (AF_UNSPEC | AF_NETLINK, _) | (AF_UNIX, []) => Ok(Self::None),
            (AF_UNIX, [0, name @ ..]) => Ok(Self::Abstract(name.to_vec())),
            (AF_UNIX, path) => {
                let path = path.split(|&byte| byte == 0).next().unwrap_or_default();
                Ok(Self::File(OsStr::from_bytes(path).into()))
            }
            _ => Err(Errno::AFNOSUPPORT),
        }
    }
}

fn field<const SIZE: usize>(bytes: &[u8], offset: usize) -> Result<[u8; SIZE], Errno> {
    let field = bytes.get(offset..).and_then(<[u8]>::first_chunk);
    field.copied().ok_or(Errno::INVAL)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use rustix::net::addr::SocketAddrArg;

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn an_address_is_read_as_it_was_written_and_never_past_its_end(host: IpAddr, port: u16, cut in 0..8usize) {
            let address = SocketAddr::new(host, port);
            let any = address.as_any();
            // SAFETY: the pointer and the length are those of `any`.
            let bytes = unsafe { std::slice::from_raw_parts(any.as_ptr().cast::<u8>(), any.addr_len() as usize) };
            prop_assert_eq!(Address::parse(bytes), Ok(Address::Internet(address)));
            prop_assert_eq!(Address::parse(&bytes[..cut]), Err(Errno::INVAL));
        }
    }
}
