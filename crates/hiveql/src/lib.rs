//! HiveQL's lexer, parser, syntax tree and variables.
//!
//! A script passes through the steps that it does in Hive: [`Script`] cuts it into statements, [`substitute`] fills
//! in the variables of each, and each is then a [`Command`] such as SET, or is parsed into a
//! [`Statement`](ast::Statement). Nothing here knows a catalog, so names and types are checked later.
//!
//! ```
//! use skep_hiveql::ast::Statement;
//! use skep_hiveql::{Command, Script, parse_statement, substitute};
//!
//! let pieces: Vec<_> = Script::new("SET a=1; -- all of them\nSELECT * FROM ${table};").collect();
//! assert_eq!(Command::parse(pieces[0].text), Some(Command::Set("a".into(), "1".into())));
//!
//! let text = substitute(pieces[1].text, &|name| (name == "table").then(|| "visits".into()))?;
//! assert!(matches!(parse_statement(&text)?, Statement::Query(_)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod ast;
mod command;
mod error;
mod lexer;
mod literal;
mod parser;
mod script;
mod variables;

pub use command::{Command, ResourceKind, split_words};
pub use error::{Position, SyntaxError};
pub use literal::{quote_name, quote_string, unescape};
pub use parser::{Dialect, MAX_DEPTH, MAX_NESTING, parse_expression, parse_query, parse_statement};
pub use script::{Piece, Script};
pub use variables::{EndlessVariable, substitute};
