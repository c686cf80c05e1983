//! Go's classes of characters, and its changes of case, which keep one character one.

use icu_properties::{
    CodePointMapData,
    props::{GeneralCategory as Category, GeneralCategoryGroup as Group},
};

fn category(c: char) -> Category {
    CodePointMapData::<Category>::new().get(c)
}

/// `unicode.IsPrint`
pub fn is_print(c: char) -> bool {
    if c.is_ascii() { matches!(c, ' '..='~') } else { !Group::Other.union(Group::Separator).contains(category(c)) }
}

/// `unicode.IsLetter`
pub fn is_letter(c: char) -> bool {
    Group::Letter.contains(category(c))
}

pub(crate) fn is_letter_or_digit(c: char) -> bool {
    is_letter(c) || category(c) == Category::DecimalNumber
}

pub(crate) fn is_punctuation(c: char) -> bool {
    Group::Punctuation.contains(category(c))
}

pub(crate) fn is_upper(c: char) -> bool {
    category(c) == Category::UppercaseLetter
}

pub(crate) fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(c) } else { c }
}

pub(crate) fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}
