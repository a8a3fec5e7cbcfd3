//! The judge, the rules and the patch reader, on objects in memory: no binary, no git, no files.

mod budgets;
mod build_scripts;
mod dependencies;
mod hints;
mod judge;
mod line_counts;
mod patches;
mod rules;
mod secrets;
mod support;
mod target;
mod test_files;
mod unlocks;
