//! A cursor over the text form, which reads words, numbers, strings and punctuation.

use std::str::FromStr;

use super::words::{Word, is_word_byte, type_from_word};
use crate::{Name, Type};

/// Text that is not a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

pub(super) type Result<T> = std::result::Result<T, ParseError>;

/// Always stands at the start of a token, at the end of a line, or at the end of the text.
#[derive(Clone)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self { rest: text, line: 1 };
        lexer.advance(0);
        lexer.skip_empty_lines();
        lexer
    }

    pub fn error(&self, message: impl Into<String>) -> ParseError {
        ParseError { line: self.line, message: message.into() }
    }

    pub fn expected(&self, what: &str) -> ParseError {
        let found: String = self.rest.chars().take_while(|&c| c != '\n').take(24).collect();
        self.error(format!("expected {what}, found `{found}`"))
    }

    fn advance(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with(';') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    fn skip_empty_lines(&mut self) {
        while self.eat('\n') {
            self.line += 1;
        }
    }

    pub fn is_finished(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn end_line(&mut self) -> Result<()> {
        if !self.is_finished() && !self.sees('\n') {
            return Err(self.expected("the end of the line"));
        }
        self.skip_empty_lines();
        Ok(())
    }

    pub fn sees(&self, punctuation: char) -> bool {
        self.rest.starts_with(punctuation)
    }

    pub fn eat(&mut self, punctuation: char) -> bool {
        let found = self.sees(punctuation);
        if found {
            self.advance(punctuation.len_utf8());
        }
        found
    }

    pub fn expect(&mut self, punctuation: char) -> Result<()> {
        self.eat(punctuation)
            .then_some(())
            .ok_or_else(|| self.expected(&format!("`{punctuation}`")))
    }

    /// The next word, which is empty if something else comes next.
    pub fn peek(&self) -> &'a str {
        &self.rest[..self.rest.bytes().take_while(|&byte| is_word_byte(byte)).count()]
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.peek() == word;
        if found {
            self.advance(word.len());
        }
        found
    }

    /// Reads a word that `convert` accepts.
    pub fn read<T>(&mut self, what: &str, convert: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let word = self.peek();
        let item = Some(word).filter(|word| !word.is_empty()).and_then(convert);
        let item = item.ok_or_else(|| self.expected(what))?;
        self.advance(word.len());
        Ok(item)
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.read(what, Some)
    }

    pub fn keyword<T: Word>(&mut self, what: &str) -> Result<T> {
        self.read(what, T::from_word)
    }

    pub fn ty(&mut self) -> Result<Type> {
        self.read("a type", type_from_word)
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.read("a number in range", |word| word.parse().ok())
    }

    /// Reads a label and the number after it.
    pub fn labelled<T: FromStr>(&mut self, label: &str) -> Result<T> {
        if !self.eat_word(label) {
            return Err(self.expected(&format!("`{label}`")));
        }
        self.number()
    }

    /// Reads `[1, 2, 3]`.
    pub fn numbers<T: FromStr>(&mut self) -> Result<Vec<T>> {
        self.expect('[')?;
        let numbers = self.list(Self::number)?;
        self.expect(']')?;
        Ok(numbers)
    }

    /// Reads items that start with a word and have commas between them; perhaps none.
    pub fn list<T, C: Default + Extend<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        let mut items = C::default();
        let mut has_more = self.rest.bytes().next().is_some_and(is_word_byte);
        while has_more {
            items.extend([item(self)?]);
            has_more = self.eat(',');
        }
        Ok(items)
    }

    pub fn string(&mut self) -> Result<String> {
        let body = self.rest.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let body = body.filter(|(body, _)| !body.contains('\n'));
        let (body, _) = body.ok_or_else(|| self.expected("a string"))?;
        let mut pieces = body.split('\\');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let code = piece.get(..2).and_then(|code| u8::from_str_radix(code, 16).ok());
            text.push(code.ok_or_else(|| self.error("an escape needs two hex digits"))?.into());
            text.push_str(&piece[2..]);
        }
        self.advance(body.len() + 2);
        Ok(text)
    }

    pub fn name(&mut self) -> Result<Name> {
        self.expect('@')?;
        Ok(if self.sees('"') { self.string()?.into() } else { self.word("a name")?.into() })
    }
}
