//! Running git with a private `GIT_DIR` and a cleared environment, so that nothing configured runs.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::rc::Rc;

use bstr::{BString, ByteSlice};
use patchgate_core::error::Failure;
use patchgate_core::git::tree::Edits;
use patchgate_core::git::{Entry, FileMode, HashKind, ObjectId, Store, TreeId};

use super::watchdog::{NEEDS, output};
use crate::local::Local;

const SAVED_INDEX: &str = "index-at-start";

pub struct PrivateGit {
    pub folder: PathBuf,
    pub work_tree: PathBuf,
    pub settings: Vec<String>,
    pub hash: HashKind,
    checkouts_folder: PathBuf,
    shallow_list: PathBuf,
    /// The checkout's index when this was made.
    index_stamp: Option<Stamp>,
}

/// Git replaces a file with a new one, which shows in these.
type Stamp = (u64, i64, i64);

fn stamp(path: &Path) -> Option<Stamp> {
    let about = path.metadata().ok()?;
    Some((about.ino(), about.ctime(), about.ctime_nsec()))
}

impl PrivateGit {
    /// Borrows the checkout's objects, and copies its ignore and attribute lists.
    pub fn create(
        repo: &Local,
        folder: PathBuf,
        work_tree: PathBuf,
        settings: Vec<String>,
    ) -> Result<Self, Failure> {
        Self::prepare(repo, &folder)
            .map_err(|error| Failure::io("prepare a private Git folder", &error))?;
        Ok(Self {
            folder,
            work_tree,
            settings,
            hash: repo.hash(),
            checkouts_folder: repo.git_dir().into(),
            shallow_list: repo.common_dir().join("shallow"),
            index_stamp: stamp(&repo.git_dir().join("index")),
        })
    }

    fn prepare(repo: &Local, folder: &Path) -> std::io::Result<()> {
        for name in ["objects/info", "refs", "info"] {
            std::fs::create_dir_all(folder.join(name))?;
        }
        let objects = repo.common_dir().join("objects").canonicalize()?;
        std::fs::write(
            folder.join("objects/info/alternates"),
            objects.as_os_str().as_encoded_bytes(),
        )?;
        std::fs::write(folder.join("HEAD"), "ref: refs/heads/none\n")?;
        let format = repo.hash();
        std::fs::write(
            folder.join("config"),
            format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n"),
        )?;
        for name in ["info/exclude", "info/attributes"] {
            copy(&repo.common_dir().join(name), &folder.join(name))?;
        }
        Ok(())
    }

    /// Makes the objects that `other` writes readable here too.
    pub fn borrow_objects_of(&self, other: &Self) -> Result<(), Failure> {
        let objects = other.folder.join("objects");
        std::fs::File::options()
            .append(true)
            .open(self.folder.join("objects/info/alternates"))
            .and_then(|mut list| list.write_all(&[b"\n", objects.as_os_str().as_bytes()].concat()))
            .map_err(|error| Failure::io("share Git's objects", &error))
    }

    pub fn on_disk(&self, path: &[u8]) -> PathBuf {
        self.work_tree.join(OsStr::from_bytes(path))
    }

    /// A file or a link, and no folder.
    pub fn has_file(&self, path: &[u8]) -> bool {
        self.on_disk(path)
            .symlink_metadata()
            .is_ok_and(|about| !about.is_dir())
    }

    pub fn is_off(&self, key: &str) -> bool {
        self.settings.contains(&format!("{key}=false"))
    }

    pub fn has_new_checkouts_index(&self) -> bool {
        stamp(&self.checkouts_folder.join("index")) != self.index_stamp
    }

    /// Makes the checkout's index ours, if it has one.
    pub fn copy_checkouts_index(&self) -> Result<bool, Failure> {
        for entry in std::fs::read_dir(&self.checkouts_folder)
            .map_err(cannot_copy)?
            .flatten()
        {
            let name = entry.file_name();
            if name == "index" || name.as_encoded_bytes().starts_with(b"sharedindex.") {
                copy(&entry.path(), &self.folder.join(name)).map_err(cannot_copy)?;
            }
        }
        Ok(self.checkouts_folder.join("index").is_file())
    }

    pub fn save_index(&self) -> Result<(), Failure> {
        copy(&self.folder.join("index"), &self.folder.join(SAVED_INDEX)).map_err(cannot_copy)
    }

    pub fn restore_index(&self) -> Result<(), Failure> {
        copy(&self.folder.join(SAVED_INDEX), &self.folder.join("index")).map_err(cannot_copy)
    }

    pub fn store(&self) -> Result<Store, Failure> {
        Ok(Rc::new(self.repository()?).store())
    }

    /// It has the objects of the checkout, and of every snapshot so far.
    pub fn repository(&self) -> Result<Local, Failure> {
        let shallow = self.folder.join("shallow");
        let _ = std::fs::remove_file(&shallow);
        copy(&self.shallow_list, &shallow).map_err(cannot_copy)?;
        Local::open(&self.folder).map_err(|error| Failure::new(error.message, NEEDS))
    }

    /// The tracked files that differ from our index, for [`raw_changes`], and the untracked ones.
    pub fn compare_with_disk(&self) -> Result<(Output, Output), Failure> {
        std::thread::scope(|threads| {
            let untracked = ["ls-files", "-z", "--others", "--exclude-standard"];
            let untracked = threads.spawn(move || self.output(&untracked, b""));
            // Any other setting would run `git status` inside each submodule, with its configuration.
            let tracked = self.output(
                &["diff-files", "-z", "--raw", "--ignore-submodules=dirty"],
                b"",
            );
            let untracked = untracked
                .join()
                .or(Err(Failure::new("cannot list new files", "Run again.")))?;
            Ok((tracked?, untracked?))
        })
    }

    /// Those of `paths` that the ignore rules match, whether they exist or not.
    pub fn ignored(&self, paths: &[&BString]) -> BTreeSet<BString> {
        // Git fails when none does.
        let matched = self.run_on(&["check-ignore", "--no-index"], paths);
        fields(&matched.unwrap_or_default())
            .map(BString::from)
            .collect()
    }

    /// Stores the files at `paths`. This empties our index.
    pub fn entries_of(&self, paths: &BTreeSet<BString>) -> Result<Edits, Failure> {
        self.run(&["read-tree", "--empty"])?;
        self.run_on(&["update-index", "--add"], &Vec::from_iter(paths))?;
        self.undoing(self.write_tree()?.0, TreeId(self.hash.empty_tree()))
    }

    pub fn set_entries(&self, edits: &Edits) -> Result<(), Failure> {
        let mut input = Vec::new();
        for (path, entry) in edits {
            let about = match entry {
                Some(entry) => format!("{} {}", entry.mode, entry.id),
                None => format!("0 {}", self.hash.null()),
            };
            input.extend([about.as_bytes(), b"\t", path, b"\0"].concat());
        }
        if !input.is_empty() {
            self.output(&["update-index", "-z", "--index-info"], &input)?;
        }
        Ok(())
    }

    pub fn write_blob(&self, data: &[u8]) -> Result<(), Failure> {
        self.output(&["hash-object", "-w", "--stdin"], data)
            .map(drop)
    }

    pub fn write_tree(&self) -> Result<TreeId, Failure> {
        // A partial clone lacks the blobs that it never checked out.
        let id = self.run(&["write-tree", "--missing-ok"])?;
        ObjectId::from_hex(id.trim())
            .map(TreeId)
            .map_err(|error| Failure::io("read git's answer", &error))
    }

    pub fn edit(&self, tree: TreeId, edits: &Edits) -> Result<TreeId, Failure> {
        if edits.is_empty() {
            return Ok(tree);
        }
        self.run(&["read-tree", &tree.to_string()])?;
        self.set_entries(edits)?;
        self.write_tree()
    }

    /// The edits that take `new` back to `old`, which is a commit or a tree.
    pub fn undoing(&self, old: ObjectId, new: TreeId) -> Result<Edits, Failure> {
        let line = format!("diff-tree -r -z --raw --ignore-submodules=none {old} {new}");
        let output = self.run(&Vec::from_iter(line.split(' ')))?;
        Ok(raw_changes(&output)
            .into_iter()
            .map(|(path, old, _)| (path, old))
            .collect())
    }

    pub fn diff(&self, base: ObjectId, tree: TreeId) -> Result<Vec<u8>, Failure> {
        let options = "diff-tree -r -p --binary --full-index -M --no-ext-diff --no-textconv --ignore-submodules=none";
        let line = format!("{options} {base} {tree}");
        self.run(&Vec::from_iter(line.split(' ')))
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Failure> {
        Ok(self.output(arguments, b"")?.stdout)
    }

    pub fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Output, Failure> {
        let mut command = Command::new("git");
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir(&self.work_tree);
        command
            .env("GIT_DIR", &self.folder)
            .env("GIT_WORK_TREE", &self.work_tree);
        command.envs([
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_ATTR_NOSYSTEM", "1"),
            ("LC_ALL", "C"),
        ]);
        // The index's checksum guards against a crash that this copy would not outlive.
        let fixed = [
            "core.excludesFile=/dev/null",
            "core.attributesFile=/dev/null",
            "core.safecrlf=false",
            "core.fsync=none",
            "index.skipHash=true",
        ];
        for setting in fixed
            .into_iter()
            .chain(self.settings.iter().map(String::as_str))
        {
            command.args(["-c", setting]);
        }
        command.args(arguments);
        output(command, input, &self.work_tree)
    }

    /// Runs git with `paths` on standard input, where no name can pass for a flag or a pattern.
    pub fn run_on(
        &self,
        arguments: &[&str],
        paths: &[impl AsRef<[u8]>],
    ) -> Result<Vec<u8>, Failure> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut input = bstr::join(b"\0", paths);
        input.push(0);
        let arguments = [arguments, &["-z", "--stdin"]].concat();
        Ok(self.output(&arguments, &input)?.stdout)
    }
}

fn cannot_copy(error: std::io::Error) -> Failure {
    Failure::new(
        format!("cannot copy from the checkout's `.git`: {error}"),
        NEEDS,
    )
}

/// Git's `:OLD-MODE NEW-MODE OLD-ID NEW-ID STATUS`, then the path: the path, the old entry, the new mode.
pub fn raw_changes(output: &[u8]) -> Vec<(BString, Option<Entry>, Option<FileMode>)> {
    let parts: Vec<_> = fields(output).collect();
    let change = |pair: &[&[u8]]| {
        let words: Vec<_> = pair[0].strip_prefix(b":")?.split_str(" ").collect();
        let old = FileMode::of_leaf(words.first()?).zip(ObjectId::from_hex(words.get(2)?).ok());
        // An unmerged entry has no modes; what is on disk decides.
        let new = if words.get(4)? == b"U" {
            Some(FileMode::File)
        } else {
            FileMode::of_leaf(words.get(1)?)
        };
        Some((
            pair[1].into(),
            old.map(|(mode, id)| Entry { mode, id }),
            new,
        ))
    };
    parts.chunks_exact(2).filter_map(change).collect()
}

/// The parts of what git prints with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_str("\0").filter(|field| !field.is_empty())
}

/// Copies a regular file if there is one. Git compares an index's time with its entries', so that stays.
pub fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    let Some(about) = from.metadata().ok().filter(std::fs::Metadata::is_file) else {
        return Ok(());
    };
    let mut target = std::fs::File::create(to)?;
    std::io::copy(&mut std::fs::File::open(from)?, &mut target)?;
    target.set_modified(about.modified()?)
}
