//! One function, built in or the user's: its names, its description, and how a call of it is bound.

use std::fmt;
use std::sync::Arc;

use crate::{Aggregate, Argument, Call, Context, Error, Generator, Result, Scalar};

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

    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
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

    pub(crate) fn builtin(builtin: &'static Builtin) -> Self {
        Self(Source::Builtin(builtin))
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
