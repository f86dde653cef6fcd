//! The one list of functions, from which calls are bound and SHOW FUNCTIONS and the manual are written.
//!
//! The built-ins are static tables, one in each module, so a registry costs nothing to make.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::{Aggregate, Argument, Call, Context, Error, Generator, Result, Scalar};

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

/// How a function is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One value for each row: [`Function::bind_scalar`].
    Scalar,
    /// One value for each group: [`Function::bind_aggregate`].
    Aggregate,
    /// Rows for each row: [`Function::bind_generator`].
    Generator,
    /// A form that the binder carries out itself, such as `case` or `rank`. It is listed here to be described.
    Syntax,
}

#[derive(Clone, Copy)]
enum Binder {
    Scalar(fn(&Call) -> Result<Scalar>),
    Aggregate(fn(&Call) -> Result<Aggregate>),
    Generator(fn(&Call) -> Result<Generator>),
    Syntax,
}

/// A row of a module's table of functions.
pub(crate) struct Builtin {
    name: &'static str,
    aliases: &'static [&'static str],
    usage: &'static str,
    description: &'static str,
    binder: Binder,
}

type Doc = &'static str;

impl Builtin {
    pub(crate) const fn scalar(name: Doc, usage: Doc, description: Doc, bind: fn(&Call) -> Result<Scalar>) -> Self {
        Self { name, aliases: &[], usage, description, binder: Binder::Scalar(bind) }
    }

    pub(crate) const fn aggregate(
        name: Doc,
        usage: Doc,
        description: Doc,
        bind: fn(&Call) -> Result<Aggregate>,
    ) -> Self {
        Self { name, aliases: &[], usage, description, binder: Binder::Aggregate(bind) }
    }

    pub(crate) const fn generator(
        name: Doc,
        usage: Doc,
        description: Doc,
        bind: fn(&Call) -> Result<Generator>,
    ) -> Self {
        Self { name, aliases: &[], usage, description, binder: Binder::Generator(bind) }
    }

    pub(crate) const fn syntax(name: Doc, usage: Doc, description: Doc) -> Self {
        Self { name, aliases: &[], usage, description, binder: Binder::Syntax }
    }

    pub(crate) const fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.aliases = aliases;
        self
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

fn builtins() -> impl Iterator<Item = &'static Builtin> {
    SECTIONS.iter().flat_map(|(_, tables)| tables.iter().copied().flatten())
}

type Bind<T> = Box<dyn Fn(&Call) -> Result<T> + Send + Sync>;

enum UserBinder {
    Scalar(Bind<Scalar>),
    Aggregate(Bind<Aggregate>),
    Generator(Bind<Generator>),
}

struct User {
    usage: String,
    description: String,
    binder: UserBinder,
}

#[derive(Clone)]
enum Source {
    Builtin(&'static Builtin),
    User(Arc<User>),
}

/// A built-in function, or one of the user's.
#[derive(Clone)]
pub struct Function(Source);

impl Function {
    /// A scalar function of the user's. `usage` shows a call, such as `shout(text)`, and begins with the name.
    pub fn scalar(
        usage: &str,
        description: &str,
        bind: impl Fn(&Call) -> Result<Scalar> + Send + Sync + 'static,
    ) -> Self {
        Self::user(usage, description, UserBinder::Scalar(Box::new(bind)))
    }

    /// An aggregate function of the user's.
    pub fn aggregate(
        usage: &str,
        description: &str,
        bind: impl Fn(&Call) -> Result<Aggregate> + Send + Sync + 'static,
    ) -> Self {
        Self::user(usage, description, UserBinder::Aggregate(Box::new(bind)))
    }

    /// A generator of the user's.
    pub fn generator(
        usage: &str,
        description: &str,
        bind: impl Fn(&Call) -> Result<Generator> + Send + Sync + 'static,
    ) -> Self {
        Self::user(usage, description, UserBinder::Generator(Box::new(bind)))
    }

    fn user(usage: &str, description: &str, binder: UserBinder) -> Self {
        Self(Source::User(Arc::new(User { usage: usage.into(), description: description.into(), binder })))
    }

    /// The main name, whichever alias found it.
    pub fn name(&self) -> &str {
        match &self.0 {
            Source::Builtin(builtin) => builtin.name,
            Source::User(user) => user.usage.split('(').next().unwrap_or_default().trim(),
        }
    }

    /// The other names of a built-in.
    pub fn aliases(&self) -> &[&'static str] {
        match &self.0 {
            Source::Builtin(builtin) => builtin.aliases,
            Source::User(_) => &[],
        }
    }

    /// A call with its parameters named, such as `substr(text, start[, length])`.
    pub fn usage(&self) -> &str {
        match &self.0 {
            Source::Builtin(builtin) => builtin.usage,
            Source::User(user) => &user.usage,
        }
    }

    /// What it returns, in a sentence.
    pub fn description(&self) -> &str {
        match &self.0 {
            Source::Builtin(builtin) => builtin.description,
            Source::User(user) => &user.description,
        }
    }

    /// Whether it is one of skep's own.
    pub fn is_builtin(&self) -> bool {
        matches!(self.0, Source::Builtin(_))
    }

    /// Which of the `bind_` methods applies.
    pub fn kind(&self) -> Kind {
        match &self.0 {
            Source::Builtin(builtin) => match builtin.binder {
                Binder::Scalar(_) => Kind::Scalar,
                Binder::Aggregate(_) => Kind::Aggregate,
                Binder::Generator(_) => Kind::Generator,
                Binder::Syntax => Kind::Syntax,
            },
            Source::User(user) => match user.binder {
                UserBinder::Scalar(_) => Kind::Scalar,
                UserBinder::Aggregate(_) => Kind::Aggregate,
                UserBinder::Generator(_) => Kind::Generator,
            },
        }
    }

    /// Binds a call of a [`Kind::Scalar`].
    pub fn bind_scalar(&self, arguments: &[Argument], context: &Context) -> Result<Scalar> {
        let call = self.call(arguments, context);
        match (self.builtin_binder(), self.user_binder()) {
            (Some(Binder::Scalar(bind)), _) => bind(&call),
            (_, Some(UserBinder::Scalar(bind))) => bind(&call),
            _ => Err(self.is_not("a scalar function")),
        }
    }

    /// Binds a call of a [`Kind::Aggregate`]. `count(*)` has no arguments.
    pub fn bind_aggregate(&self, arguments: &[Argument], distinct: bool, context: &Context) -> Result<Aggregate> {
        let call = Call { distinct, ..self.call(arguments, context) };
        match (self.builtin_binder(), self.user_binder()) {
            (Some(Binder::Aggregate(bind)), _) => bind(&call),
            (_, Some(UserBinder::Aggregate(bind))) => bind(&call),
            _ => Err(self.is_not("an aggregate function")),
        }
    }

    /// Binds a call of a [`Kind::Generator`].
    pub fn bind_generator(&self, arguments: &[Argument], context: &Context) -> Result<Generator> {
        let call = self.call(arguments, context);
        match (self.builtin_binder(), self.user_binder()) {
            (Some(Binder::Generator(bind)), _) => bind(&call),
            (_, Some(UserBinder::Generator(bind))) => bind(&call),
            _ => Err(self.is_not("a function that generates rows, such as explode")),
        }
    }

    fn builtin_binder(&self) -> Option<Binder> {
        if let Source::Builtin(builtin) = self.0 { Some(builtin.binder) } else { None }
    }

    fn user_binder(&self) -> Option<&UserBinder> {
        if let Source::User(user) = &self.0 { Some(&user.binder) } else { None }
    }

    fn call<'a>(&'a self, arguments: &'a [Argument], context: &'a Context) -> Call<'a> {
        Call { name: self.name(), usage: self.usage(), arguments, distinct: false, context }
    }

    fn is_not(&self, kind: &str) -> Error {
        Error::Arguments(format!("{} is not {kind}; write {}", self.name(), self.usage()))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.usage())
    }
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
        self.named.get(&name).cloned().or_else(|| builtin().map(|builtin| Function(Source::Builtin(builtin))))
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
        SECTIONS.iter().map(|(title, tables)| {
            (*title, tables.iter().copied().flatten().map(|builtin| Function(Source::Builtin(builtin))).collect())
        })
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

    /// Carries out `CREATE FUNCTION name AS 'class'`.
    pub fn alias(&mut self, name: &str, class: &str) -> Result<()> {
        let function = self.find_class(class).ok_or_else(|| {
            Error::Arguments(format!(
                "skep runs no Java, and nothing stands in for the class {class}; in the init file, define a macro \
                 named `{class}`, or register a Rust function under that name through the library"
            ))
        })?;
        self.register(name, function);
        Ok(())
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
    Some(Function(Source::Builtin(builtin)))
}
