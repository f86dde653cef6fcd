//! A recursive-descent parser. This file has the cursor over the tokens; each other file has a part of the grammar.

mod alter;
mod atom;
mod create;
mod expr;
mod insert;
mod keywords;
mod query;
mod relation;
mod show;
mod statement;
mod terminal;
mod window;

use crate::SyntaxError;
use crate::ast::{Expr, Query, Span, Statement};
use crate::lexer::{Token, TokenKind, tokenize};
use crate::literal::quote_name;

/// How deep parentheses, calls and subqueries may be nested.
pub const MAX_NESTING: usize = 200;

/// How deep a tree may be, counting also each link of a chain such as `a + b + c` or a row of joins. Chains of AND,
/// OR, `||` and UNION ALL are flat, and so have no limit.
pub const MAX_DEPTH: usize = 1000;

type Result<T> = std::result::Result<T, SyntaxError>;

/// The settings that change the grammar. The default is Hive's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// `hive.support.quoted.identifiers=none`: backquotes in a select list hold a pattern of column names.
    pub column_patterns: bool,
    /// `hive.support.sql11.reserved.keywords=false`: `date`, `user` and the like may be declared without backquotes.
    pub reserved_words_as_names: bool,
}

impl Dialect {
    /// Parses one statement, with or without its semicolon.
    pub fn parse_statement(self, text: &str) -> Result<Statement> {
        Parser::new(text, self)?.whole(Parser::statement)
    }

    /// Parses one query.
    pub fn parse_query(self, text: &str) -> Result<Query> {
        Parser::new(text, self)?.whole(Parser::query)
    }

    /// A query's text with `database` before each table that has none, so that it means the same anywhere.
    pub fn qualify_tables(self, query: &str, database: &str) -> Result<String> {
        let starts = Parser::new(query, self)?.whole(|parser| parser.query().map(|_| parser.bare_tables.clone()))?;
        let cuts: Vec<_> = [0].into_iter().chain(starts).chain([query.len()]).collect();
        let parts: Vec<_> = cuts.windows(2).map(|cut| &query[cut[0]..cut[1]]).collect();
        Ok(parts.join(&format!("{}.", quote_name(database))))
    }
}

/// Parses one statement in the default dialect.
pub fn parse_statement(text: &str) -> Result<Statement> {
    Dialect::default().parse_statement(text)
}

/// Parses one query in the default dialect.
pub fn parse_query(text: &str) -> Result<Query> {
    Dialect::default().parse_query(text)
}

/// Parses one expression.
pub fn parse_expression(text: &str) -> Result<Expr> {
    Parser::new(text, Dialect::default())?.whole(Parser::expr)
}

struct Parser<'a> {
    text: &'a str,
    dialect: Dialect,
    tokens: Vec<Token<'a>>,
    /// For each opening parenthesis, the index of the token that closes it. Otherwise, that of the end.
    closers: Vec<usize>,
    next: usize,
    /// How many nested parts are open.
    nesting: usize,
    /// The depth of the tree built so far in the innermost open part.
    depth: usize,
    /// The names that WITH clauses have brought into sight.
    ctes: Vec<String>,
    /// Where each table that was named without its database starts.
    bare_tables: Vec<usize>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, dialect: Dialect) -> Result<Self> {
        let tokens = tokenize(text)?;
        let mut closers = vec![tokens.len() - 1; tokens.len()];
        let mut open = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            if token.is("(") {
                open.push(index);
            } else if token.is(")")
                && let Some(opener) = open.pop()
            {
                closers[opener] = index;
            }
        }
        Ok(Self {
            text,
            dialect,
            tokens,
            closers,
            next: 0,
            nesting: 0,
            depth: 0,
            ctes: Vec::new(),
            bare_tables: Vec::new(),
        })
    }

    fn whole<T>(mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = part(&mut self)?;
        self.eat(";");
        if self.peek().kind == TokenKind::End { Ok(parsed) } else { Err(self.expected("the end of the statement")) }
    }

    fn token(&self, index: usize) -> Token<'a> {
        self.tokens[index.min(self.tokens.len() - 1)]
    }

    fn ahead(&self, distance: usize) -> Token<'a> {
        self.token(self.next + distance)
    }

    fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        token
    }

    /// The span from `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.token(self.next.saturating_sub(1)).span)
    }

    /// Whether the keywords and symbols of `phrase`, which has spaces between them, come next.
    fn at(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(distance, word)| self.ahead(distance).is(word))
    }

    /// Takes `phrase` if all of it comes next.
    fn eat(&mut self, phrase: &str) -> bool {
        let found = self.at(phrase);
        if found {
            self.next += phrase.split(' ').count();
        }
        found
    }

    fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// Takes the first of the phrases that comes next, and gives its meaning.
    fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.eat(phrase)).map(|(_, meaning)| *meaning)
    }

    fn expect(&mut self, phrase: &str) -> Result<()> {
        for word in phrase.split(' ') {
            if !self.eat(word) {
                let is_keyword = word.starts_with(|first: char| first.is_ascii_alphabetic());
                return Err(self.expected(&if is_keyword { word.to_uppercase() } else { format!("`{word}`") }));
            }
        }
        Ok(())
    }

    /// Parses `part` if `phrase` comes next.
    fn after<T>(&mut self, phrase: &str, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat(phrase) { part(self).map(Some) } else { Ok(None) }
    }

    /// One or more of `item`, between commas.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The list after `phrase`, or nothing if that does not come next.
    fn list_after<T>(&mut self, phrase: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat(phrase) { self.list(item) } else { Ok(Vec::new()) }
    }

    fn enclosed<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let parsed = part(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    fn enclosed_list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let items = self.list(item)?;
        if self.eat(")") { Ok(items) } else { Err(self.expected("`,` or `)`")) }
    }

    /// Like [`Self::enclosed_list`], but `()` is allowed.
    fn enclosed_list_or_none<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat("( )") { Ok(Vec::new()) } else { self.enclosed_list(item) }
    }

    /// Passes over parentheses and what they hold.
    fn skip_enclosed(&mut self) -> Result<()> {
        self.expect("(")?;
        self.next = self.closers[self.next - 1];
        self.expect(")")
    }

    /// Parses a part that may hold others of its kind. Every recursion passes through here.
    fn nested<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(self.peek().span, format!("this is nested more than {MAX_NESTING} levels deep")));
        }
        self.nesting += 1;
        let siblings = std::mem::take(&mut self.depth);
        let parsed = part(self);
        self.depth = siblings.max(self.depth + 1);
        self.nesting -= 1;
        parsed
    }

    /// Counts a node that a loop wraps around what was parsed before it.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth + self.nesting > MAX_DEPTH {
            let message = format!("more than {MAX_DEPTH} operations are chained here\nhelp: split them into steps");
            return Err(self.error(self.peek().span, message));
        }
        Ok(())
    }

    fn error(&self, span: Span, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.text, span, message)
    }

    fn expected(&self, wanted: &str) -> SyntaxError {
        let token = self.peek();
        let found = match token.kind {
            TokenKind::End => "the end of the statement".to_owned(),
            TokenKind::String => "a string".to_owned(),
            TokenKind::Quoted => token.text.to_owned(),
            _ => format!("`{}`", token.text),
        };
        let help = if self.at(": :") { "\nhelp: write CAST(value AS type)" } else { "" };
        self.error(token.span, format!("expected {wanted}, found {found}{help}"))
    }

    /// Refuses a feature of Hive's that starts at the next token.
    fn refuse(&self, feature: &str, remedy: &str) -> SyntaxError {
        self.error(self.peek().span, format!("skep does not support {feature}\nhelp: {remedy}"))
    }
}
