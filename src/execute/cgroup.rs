//! A cgroup v2 for one step, below our own. We touch no cgroup but the ones made here.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

use crate::files::entries_in;

pub struct Cgroup(PathBuf);

impl Cgroup {
    /// Fails where nothing is delegated to this user.
    pub fn create() -> io::Result<Self> {
        let parent = own().ok_or_else(|| io::Error::other("no cgroup v2 is mounted"))?;
        // Moving a process also takes the right to write to the cgroup that it leaves.
        rustix::fs::access(parent.join("cgroup.procs"), rustix::fs::Access::WRITE_OK)?;
        Ok(Self(
            tempfile::Builder::new()
                .prefix("patchgate-")
                .tempdir_in(parent)?
                .keep(),
        ))
    }

    pub fn open_members(&self) -> io::Result<File> {
        File::options()
            .write(true)
            .open(self.0.join("cgroup.procs"))
    }

    pub fn members(&self) -> Vec<Pid> {
        let lists = with_children(&self.0)
            .into_iter()
            .filter_map(|folder| std::fs::read_to_string(folder.join("cgroup.procs")).ok());
        lists
            .flat_map(|list| {
                list.lines()
                    .filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
                    .collect::<Vec<_>>()
            })
            .collect()
    }

    /// Kills every member at once. Before Linux 5.14 this fails, and the caller's signals do it.
    pub fn kill(&self) {
        let _ = std::fs::write(self.0.join("cgroup.kill"), "1");
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        for folder in with_children(&self.0).iter().rev() {
            let _ = std::fs::remove_dir(folder);
        }
    }
}

/// `root` and the cgroups that its members made below it, parents first.
fn with_children(root: &Path) -> Vec<PathBuf> {
    let mut folders = vec![root.to_owned()];
    let mut next = 0;
    while let Some(folder) = folders.get(next).cloned() {
        folders.extend(
            entries_in(folder)
                .map(|entry| entry.path())
                .filter(|path| path.is_dir()),
        );
        next += 1;
    }
    folders
}

fn own() -> Option<PathBuf> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let group = Path::new(groups.lines().find_map(|line| line.strip_prefix("0::"))?);
    let mounts = std::fs::read_to_string("/proc/self/mountinfo").ok()?;
    mounts
        .lines()
        .filter(|line| line.contains(" - cgroup2 "))
        .find_map(|line| {
            let mut fields = line.split(' ').skip(3);
            let root = fields.next()?;
            let mount = fields.next()?;
            Some(Path::new(mount).join(group.strip_prefix(root).ok()?))
        })
}
