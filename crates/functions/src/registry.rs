//! The one list of functions, from which calls are bound and SHOW FUNCTIONS and the manual are written.
//!
//! The built-ins are static tables, one in each module, so a registry costs nothing to make.

use std::collections::BTreeMap;

use crate::function::{Builtin, Function};

/// The built-ins under the headings of the manual.
static SECTIONS: &[(&str, &[&[Builtin]])] = &[
    ("Operators", &[crate::arithmetic::FUNCTIONS, crate::conditionals::OPERATORS]),
    ("Conditions", &[crate::conditionals::FUNCTIONS]),
    ("Conversions", &[crate::casts::FUNCTIONS]),
    ("Mathematics", &[crate::math::FUNCTIONS]),
    ("Dates and times", &[crate::dates::FUNCTIONS]),
    ("Strings", &[crate::strings::FUNCTIONS]),
    ("Regular expressions", &[crate::regexes::FUNCTIONS]),
    ("JSON and URLs", &[crate::json::FUNCTIONS, crate::urls::FUNCTIONS]),
    ("Hashes and encodings", &[crate::hashes::FUNCTIONS, crate::encodings::FUNCTIONS]),
    ("Arrays, maps and structs", &[crate::collections::FUNCTIONS]),
    ("Generators", &[crate::generators::FUNCTIONS]),
    ("Aggregates", &[crate::aggregates::FUNCTIONS, crate::aggregates::STATISTICS]),
    ("Window functions", &[crate::windows::FUNCTIONS]),
    ("The session and Java", &[crate::session::FUNCTIONS, crate::reflect::FUNCTIONS]),
];

fn builtins() -> impl Iterator<Item = &'static Builtin> {
    SECTIONS.iter().flat_map(|(_, tables)| tables.iter().copied().flatten())
}

/// The functions that a session can call. Names are found in any case, and the user's hide the built-ins.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    named: BTreeMap<String, Function>,
    classes: BTreeMap<String, Function>,
}

impl Registry {
    /// The function with this name or alias.
    pub fn find(&self, name: &str) -> Option<Function> {
        let name = name.to_lowercase();
        let builtin = || builtins().find(|builtin| builtin.names().any(|known| known == name));
        self.named.get(&name).cloned().or_else(|| builtin().map(Function::builtin))
    }

    /// Every name and alias, sorted.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = builtins().flat_map(Builtin::names).collect();
        names.extend(self.named.keys().map(String::as_str));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Up to three names that `name` may be a misspelling of, the nearest first.
    pub fn nearest(&self, name: &str) -> Vec<&str> {
        let name = name.to_lowercase();
        let allowed = (name.len() / 3).clamp(1, 3);
        let distances = self.names().into_iter().map(|known| (strsim::osa_distance(&name, known), known));
        let mut near: Vec<_> = distances.filter(|(distance, _)| *distance <= allowed).collect();
        near.sort_unstable();
        near.into_iter().take(3).map(|(_, known)| known).collect()
    }

    /// The built-ins under the headings of the manual.
    pub fn sections() -> impl Iterator<Item = (&'static str, Vec<Function>)> {
        SECTIONS
            .iter()
            .map(|(title, tables)| (*title, tables.iter().copied().flatten().map(Function::builtin).collect()))
    }

    /// Makes `function` callable as `name`.
    pub fn register(&mut self, name: &str, function: Function) {
        self.named.insert(name.to_lowercase(), function);
    }

    /// The names of the user's, with their functions.
    pub fn registered(&self) -> impl Iterator<Item = (&str, &Function)> {
        self.named.iter().map(|(name, function)| (name.as_str(), function))
    }

    /// Forgets a name of the user's, and tells whether there was one.
    pub fn remove(&mut self, name: &str) -> bool {
        self.named.remove(&name.to_lowercase()).is_some()
    }

    /// Lets `function` stand in for a Java class that scripts name in CREATE FUNCTION.
    pub fn register_class(&mut self, class: &str, function: Function) {
        self.classes.insert(class.to_owned(), function);
    }

    /// What stands in for a Java class: the user's function, or the built-in that one of Hive's own classes is.
    pub fn find_class(&self, class: &str) -> Option<Function> {
        self.classes.get(class).cloned().or_else(|| builtin_of_class(class))
    }
}

/// Hive names most of its classes after their functions: `GenericUDFConcatWS` is `concat_ws`.
fn builtin_of_class(class: &str) -> Option<Function> {
    let (package, class) = class.rsplit_once('.')?;
    if !package.starts_with("org.apache.hadoop.hive.") {
        return None;
    }
    let class = class.strip_prefix("Generic").unwrap_or(class);
    let stem = ["UDF", "UDAF", "UDTF"].iter().find_map(|prefix| class.strip_prefix(prefix))?.to_lowercase();
    let stem = match stem.as_str() {
        "json" => "getjsonobject",
        "average" => "avg",
        other => other,
    };
    let builtin = builtins().find(|builtin| builtin.names().any(|name| name.replace('_', "") == stem))?;
    Some(Function::builtin(builtin))
}
