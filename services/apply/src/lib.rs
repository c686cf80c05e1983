//! The apply service of Capstan.
