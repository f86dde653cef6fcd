//! The smallest parts of the grammar: names, strings, whole numbers and types.

use std::str::FromStr;

use skep_types::HiveType;

use super::{Parser, Result, keywords};
use crate::SyntaxError;
use crate::ast::{Ident, TableName};
use crate::lexer::{Token, TokenKind};
use crate::literal::unescape;

impl Parser<'_> {
    /// Whether the next token can name something that exists.
    pub(super) fn at_name(&self) -> bool {
        let token = self.peek();
        token.kind == TokenKind::Quoted || (token.kind == TokenKind::Word && !token.is_any(keywords::STRUCTURAL))
    }

    pub(super) fn at_new_name(&self) -> bool {
        self.at_name() && (self.dialect.reserved_words_as_names || !self.peek().is_any(keywords::RESERVED))
    }

    /// The name of something that exists.
    pub(super) fn name(&mut self) -> Result<Ident> {
        if self.at_name() { self.any_name() } else { Err(self.expected_name()) }
    }

    /// A name that is being declared.
    pub(super) fn new_name(&mut self) -> Result<Ident> {
        if self.at_new_name() { self.any_name() } else { Err(self.expected_name()) }
    }

    /// A name where no keyword could stand.
    pub(super) fn any_name(&mut self) -> Result<Ident> {
        let token = self.peek();
        let name = match token.kind {
            TokenKind::Word => token.text.to_ascii_lowercase(),
            TokenKind::Quoted if token.text.len() > 2 => between_quotes(token).replace("``", "`").to_lowercase(),
            _ => return Err(self.expected("a name")),
        };
        Ok(Ident { name, span: self.advance().span })
    }

    fn expected_name(&self) -> SyntaxError {
        let token = self.peek();
        if token.kind != TokenKind::Word {
            return self.expected("a name");
        }
        let word = token.text;
        self.error(
            token.span,
            format!("expected a name, found the reserved word {word}\nhelp: as a name, write `{word}`"),
        )
    }

    pub(super) fn table_name(&mut self) -> Result<TableName> {
        let first = self.name()?;
        let (database, name) = match (self.after(".", Self::any_name)?, first.name.split_once('.')) {
            (Some(second), _) => (Some(first.name), second.name),
            // Hive's SHOW CREATE TABLE puts both parts in one pair of backquotes.
            (None, Some((database, name))) => (Some(database.to_owned()), name.to_owned()),
            (None, None) => (None, first.name),
        };
        Ok(TableName { database, name, span: self.since(first.span) })
    }

    /// A string, joined with those next to it.
    pub(super) fn string(&mut self) -> Result<String> {
        if self.peek().kind != TokenKind::String {
            return Err(self.expected("a string in quotes"));
        }
        let mut text = String::new();
        while self.peek().kind == TokenKind::String {
            text += &unescape(between_quotes(self.advance()));
        }
        Ok(text)
    }

    pub(super) fn whole_number<T: FromStr>(&mut self) -> Result<T> {
        let number = self.peek().text.parse().map_err(|_| self.expected("a whole number that is not negative"))?;
        self.advance();
        Ok(number)
    }

    /// Finds the tokens of a type, and hands them to the one parser of types without the comments among them.
    pub(super) fn data_type(&mut self) -> Result<HiveType> {
        let first = self.peek();
        if first.kind != TokenKind::Word {
            return Err(self.expected("a type"));
        }
        let mut text = self.advance().text.to_owned();
        let mut open = 0_usize;
        while self.peek().kind != TokenKind::End && (open > 0 || self.peek().is_any(&["<", "("])) {
            if self.at("comment") && self.ahead(1).kind == TokenKind::String {
                self.next += 2;
                continue;
            }
            let token = self.advance();
            open = open + usize::from(token.is_any(&["<", "("])) - usize::from(token.is_any(&[">", ")"]));
            text = text + " " + token.text;
        }
        if first.is("double") {
            self.eat("precision");
        } else if first.is("timestamp") && self.at("with") {
            return Err(self.refuse("TIMESTAMP WITH LOCAL TIME ZONE", "use TIMESTAMP, with from_utc_timestamp"));
        }
        text.parse::<HiveType>().map_err(|error| self.error(self.since(first.span), error.to_string()))
    }
}

pub(super) fn between_quotes(token: Token<'_>) -> &str {
    &token.text[1..token.text.len() - 1]
}
