//! The workspaces that a back end can choose from.

use std::io;
use std::path::Path;
use std::sync::Arc;

use faultloc_exec::{Cancel, project_around};
use faultloc_sandbox::{Host, Workspace};
use parking_lot::Mutex;

/// Each is made when it is first asked for, since without overlays that means a copy of the repository.
pub struct Workspaces {
    host: Host,
    main: Mutex<Option<Arc<Workspace>>>,
}

impl Workspaces {
    pub(crate) fn new(root: &Path, cancel: &Cancel) -> io::Result<Self> {
        Ok(Self {
            host: Host::detect(project_around(root), cancel)?,
            main: Mutex::new(None),
        })
    }

    pub(crate) fn can_confine(&self) -> bool {
        self.host.can_confine()
    }

    /// The one that lasts for the whole session, so that each build starts from the one before.
    pub fn main(&self) -> io::Result<Arc<Workspace>> {
        let mut main = self.main.lock();
        match &*main {
            Some(workspace) => Ok(workspace.clone()),
            None => Ok(main.insert(self.fresh()?).clone()),
        }
    }

    /// A new one, in which no build has left a probe and no test a file.
    pub fn fresh(&self) -> io::Result<Arc<Workspace>> {
        Workspace::new(&self.host).map(Arc::new)
    }

    /// The user's own tree. It is for their unchanged tests, where the build puts nothing of ours in the tree.
    pub fn in_place(&self) -> Arc<Workspace> {
        Arc::new(Workspace::in_place(&self.host))
    }

    /// For confined trials that need no file of ours in the tree and may do without writing. It costs no copy.
    pub fn for_reading(&self) -> io::Result<Arc<Workspace>> {
        if self.host.has_overlays() {
            self.main()
        } else {
            Ok(self.in_place())
        }
    }
}
