//! System V's shared memory, semaphores and queues, which outlast the process that makes them.
//!
//! The monitor makes each on the caller's behalf, since only then does it learn the object's id.

use std::collections::HashSet;
use std::io;

use libc::{IPC_CREAT, IPC_EXCL, IPC_PRIVATE, IPC_RMID};
use rustix::io::Errno;

use crate::confinement::linux::call::{Answer, Call, Outcome};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    Memory,
    Semaphore,
    Queue,
}

/// Those that the sandbox has made, with their ids.
#[derive(Default)]
pub struct Objects(HashSet<(Object, i32)>);

impl Objects {
    /// For `shmget`, `semget` and `msgget`.
    pub fn get(&mut self, object: Object, call: &Call) -> Answer {
        let key = call.int(0);
        let flags = call.int(if object == Object::Queue { 1 } else { 2 });
        let size = call.arguments[1];
        if key == IPC_PRIVATE || flags & IPC_CREAT != 0 {
            match object.get(key, size, flags | IPC_EXCL) {
                Ok(id) => {
                    self.0.insert((object, id));
                    return Ok(Outcome::Returns(id.into()));
                }
                Err(Errno::EXIST) if flags & IPC_EXCL == 0 => {}
                Err(error) => return Err(error),
            }
        }
        let id = object.get(key, size, flags & !IPC_CREAT)?;
        self.access(object, id)?;
        Ok(Outcome::Returns(id.into()))
    }

    pub fn access(&self, object: Object, id: i32) -> Answer {
        if self.0.contains(&(object, id)) {
            Ok(Outcome::Proceeds)
        } else {
            Err(Errno::ACCESS)
        }
    }

    /// The kernel does not soon give an id out again, so one that is already removed names nothing.
    pub fn clean_up(&mut self) {
        for (object, id) in self.0.drain() {
            // SAFETY: a removal reads and writes none of our memory.
            unsafe {
                match object {
                    Object::Memory => libc::shmctl(id, IPC_RMID, std::ptr::null_mut()),
                    Object::Semaphore => libc::semctl(id, 0, IPC_RMID),
                    Object::Queue => libc::msgctl(id, IPC_RMID, std::ptr::null_mut()),
                }
            };
        }
    }
}

impl Object {
    fn get(self, key: i32, size: u64, flags: i32) -> Result<i32, Errno> {
        // SAFETY: these take only numbers.
        let id = unsafe {
            match self {
                Self::Memory => libc::shmget(key, size as usize, flags),
                Self::Semaphore => libc::semget(key, size as i32, flags),
                Self::Queue => libc::msgget(key, flags),
            }
        };
        match id {
            0.. => Ok(id),
            _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::INVAL)),
        }
    }
}
