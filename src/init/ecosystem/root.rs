//! Reading the project's files. What cannot be read says nothing, since the result is only a file
//! to edit.

use std::path::Path;

use serde_json::Value;

use crate::files;

pub struct Root<'a>(pub &'a Path);

impl Root<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.0.join(name).is_file()
    }

    pub fn first_of<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        names.iter().copied().find(|name| self.has(name))
    }

    pub fn read(&self, name: &str) -> String {
        if !self.has(name) {
            return String::new();
        }
        files::read_document(&self.0.join(name)).unwrap_or_default()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap_or_default()
    }

    pub fn toml(&self, name: &str) -> Value {
        toml::from_str(&self.read(name)).unwrap_or_default()
    }

    /// The sorted names in a folder that have one of the endings.
    pub fn names_in(&self, folder: &str, endings: &[&str]) -> Vec<String> {
        let mut names: Vec<_> = files::entries_in(self.0.join(".").join(folder))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| endings.iter().any(|ending| name.ends_with(ending)))
            .collect();
        names.sort();
        names
    }

    /// The text of those files, joined.
    pub fn read_all(&self, folder: &str, endings: &[&str]) -> String {
        let names = self.names_in(folder, endings).into_iter();
        Vec::from_iter(names.map(|name| self.read(&format!("{folder}/{name}")))).join("\n")
    }
}
