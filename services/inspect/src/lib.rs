//! The inspect service of Capstan.
