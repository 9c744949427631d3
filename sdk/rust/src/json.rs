//! As much JSON as a manifest needs.

use std::fmt::{self, Display, Write};

/// An object under construction. It displays as JSON.
#[derive(Clone, Default)]
pub struct Object(Vec<(&'static str, String)>);

impl Object {
    pub fn kind(kind: &str) -> Self {
        Self::default().text("kind", kind)
    }

    /// Sets a member to a value that displays as JSON.
    pub fn with(mut self, name: &'static str, value: impl Display) -> Self {
        self.0.retain(|member| member.0 != name);
        self.0.push((name, value.to_string()));
        self
    }

    pub fn text(self, name: &'static str, value: &str) -> Self {
        self.with(name, Text(value))
    }

    pub fn list(self, name: &'static str, values: impl IntoIterator<Item: Display>) -> Self {
        let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
        self.with(name, format_args!("[{}]", values.join(",")))
    }
}

impl Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let members: Vec<String> = self.0.iter().map(|(name, value)| format!("\"{name}\":{value}")).collect();
        write!(f, "{{{}}}", members.join(","))
    }
}

/// Displays as a JSON string.
pub struct Text<'t>(pub &'t str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", u32::from(c))?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}
