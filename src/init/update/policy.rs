//! What today's policy has and a user's lacks. Its values are the user's to choose, so none is changed.

use toml::{Table, Value};

/// Each as a line with a dotted key. An empty list says nothing.
pub fn lacking(today: &str, users: &str) -> Vec<String> {
    let [today, users] = [today, users].map(|text| text.parse::<Table>().unwrap_or_default());
    let mut lines = Vec::new();
    collect("", &today, &users, &mut lines);
    lines
}

fn collect(path: &str, today: &Table, users: &Table, lines: &mut Vec<String>) {
    for (key, value) in today {
        match (value, users.get(key)) {
            (Value::Table(inner), found) => {
                let none = Table::new();
                let found = found.and_then(Value::as_table).unwrap_or(&none);
                collect(&format!("{path}{key}."), inner, found, lines);
            }
            (Value::Array(items), None) if items.is_empty() => {}
            (_, None) => lines.push(format!("{path}{key} = {value}")),
            (_, Some(_)) => {}
        }
    }
}
