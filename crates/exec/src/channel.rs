//! Lines of text to and from a child, over a socket in a scratch folder.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::Cancel;

pub struct Listener(UnixListener);

pub struct Channel(BufReader<UnixStream>);

impl Listener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        let listener = UnixListener::bind(path).map_err(|error| {
            let advice = "Set TMPDIR to a folder with a short path";
            io::Error::new(
                error.kind(),
                format!("cannot listen on {}: {error}. {advice}", path.display()),
            )
        })?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    /// A connection that is waiting, if there is one.
    pub fn accept(&self) -> io::Result<Option<Channel>> {
        match self.0.accept() {
            Ok((stream, _)) => {
                stream.set_nonblocking(false)?;
                stream.set_read_timeout(Some(Duration::from_millis(50)))?;
                Ok(Some(Channel(BufReader::new(stream))))
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Channel {
    pub fn send(&mut self, line: &str) -> io::Result<()> {
        self.0
            .get_mut()
            .write_all(&[line.as_bytes(), b"\n"].concat())
    }

    /// The next line. It is an error if the other end closes, `limit` passes or the work is cancelled.
    pub fn receive(&mut self, limit: Duration, cancel: &Cancel) -> io::Result<Vec<u8>> {
        let (start, mut line) = (Instant::now(), Vec::new());
        while !cancel.is_cancelled() {
            match self.0.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => return Ok(line),
                Ok(_) => return Err(ErrorKind::UnexpectedEof.into()),
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                Err(_) if start.elapsed() > limit => return Err(ErrorKind::TimedOut.into()),
                Err(_) => {}
            }
        }
        Err(ErrorKind::Interrupted.into())
    }
}
