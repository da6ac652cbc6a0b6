//! The kernel's lists of sockets in `/proc/net`, which say who would receive what is sent to an address.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::IpAddr;

/// The state of a TCP socket that listens.
const LISTENING: &str = "0A";
/// The kernel searches its large table of connections only as far as we read, and lists the listeners first.
const ONE_LINE: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Tcp,
    Udp,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Receiver {
    pub host: IpAddr,
    port: u16,
    pub inode: u64,
}

/// The sockets that take connections or datagrams on a port.
pub fn on_port(protocol: Protocol, port: u16) -> impl Iterator<Item = Receiver> {
    let tables = match protocol {
        Protocol::Tcp => ["/proc/net/tcp", "/proc/net/tcp6"],
        Protocol::Udp => ["/proc/net/udp", "/proc/net/udp6"],
    };
    let receivers_in = move |table: File| {
        let lines = BufReader::with_capacity(ONE_LINE, table).lines().skip(1);
        lines.map_while(move |line| Receiver::parse(&line.ok()?, protocol))
    };
    let tables = tables.into_iter().flat_map(File::open);
    tables
        .flat_map(receivers_in)
        .filter(move |receiver| receiver.port == port)
}

/// The inodes of the Unix sockets that have a name which is no file's.
pub fn with_abstract_name(name: &[u8]) -> Vec<u64> {
    // The table shows every null byte as `@`.
    let shown = name.iter().map(|&byte| if byte == 0 { b'@' } else { byte });
    let ending: Vec<u8> = b" @".iter().copied().chain(shown).collect();
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let inode_of = |line: &[u8]| {
        let fields = str::from_utf8(line.strip_suffix(&ending[..])?).ok()?;
        fields.split_whitespace().nth(6)?.parse().ok()
    };
    table
        .split(|&byte| byte == b'\n')
        .filter_map(inode_of)
        .collect()
}

impl Receiver {
    /// Nothing, for a TCP socket that does not listen.
    fn parse(line: &str, protocol: Protocol) -> Option<Self> {
        let fields: Vec<&str> = line.split_whitespace().collect();
        if protocol == Protocol::Tcp && *fields.get(3)? != LISTENING {
            return None;
        }
        let (host, port) = fields.get(1)?.split_once(':')?;
        // The host is written as words of 32 bits, each in the processor's order.
        let mut bytes = Vec::new();
        for start in (0..host.len()).step_by(8) {
            let word = u32::from_str_radix(host.get(start..start + 8)?, 16).ok()?;
            bytes.extend(word.to_ne_bytes());
        }
        let host = match <[u8; 4]>::try_from(&bytes[..]) {
            Ok(short) => short.into(),
            Err(_) => <[u8; 16]>::try_from(bytes).ok()?.into(),
        };
        Some(Self {
            host,
            port: u16::from_str_radix(port, 16).ok()?,
            inode: fields.get(9)?.parse().ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, TcpListener, UdpSocket};

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use rustix::fs::fstat;

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_real_socket_is_found_with_its_address(second: u8, last in 1..255u8) {
            let host = IpAddr::from(Ipv4Addr::new(127, second, 0, last));
            let tcp = TcpListener::bind((host, 0)).unwrap();
            let udp = UdpSocket::bind((host, 0)).unwrap();
            for (protocol, port, inode) in [
                (Protocol::Tcp, tcp.local_addr().unwrap().port(), fstat(&tcp).unwrap().st_ino),
                (Protocol::Udp, udp.local_addr().unwrap().port(), fstat(&udp).unwrap().st_ino),
            ] {
                let expected = Receiver { host, port, inode };
                prop_assert!(on_port(protocol, port).any(|receiver| receiver == expected));
            }
        }
    }
}
